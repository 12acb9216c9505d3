#include "importer/onnx/file.h"

#include <climits>
#include <cstring>
#include <set>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/model_file.h"
#include "importer/onnx/onnx.pb.h"

namespace rankex::onnx {
namespace {

constexpr std::pair<int, DataType> kDataTypes[] = {
    {1, DataType::kFloat},   {2, DataType::kUint8},     {3, DataType::kInt8},
    {4, DataType::kUint16},  {5, DataType::kInt16},     {6, DataType::kInt32},
    {7, DataType::kInt64},   {8, DataType::kString},    {9, DataType::kBool},
    {10, DataType::kHalf},   {11, DataType::kDouble},   {12, DataType::kUint32},
    {13, DataType::kUint64}, {16, DataType::kBFloat16},
};

// Values of Attribute.type and Tensor.data_location.
constexpr int kFloatAttribute = 1;
constexpr int kIntegerAttribute = 2;
constexpr int kStringAttribute = 3;
constexpr int kExternal = 1;
// And of Tensor.data_type.
constexpr int kUnsignedNibbles = 21;
constexpr int kSignedNibbles = 22;

bool IsStandard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string OpName(const std::string& domain, const std::string& name,
                   const std::string& overload) {
  return absl::StrCat(IsStandard(domain) ? "" : domain + ".", name, overload.empty() ? "" : ":",
                      overload);
}

// Narrow types are stored in a field of wider integers, whose low bytes are the element.
template <typename Field>
FileBytes Narrowed(const Field& field, size_t size) {
  auto bytes = std::make_shared<std::string>(field.size() * size, '\0');
  for (int i = 0; i < field.size(); ++i) std::memcpy(bytes->data() + i * size, &field[i], size);
  return {*bytes, bytes};
}

ValueInfo ReadValueInfo(const wire::ValueInfo& info) {
  ValueInfo result{info.name(), Invalid("it is not a tensor")};
  if (!info.type().has_tensor_type()) return result;
  const wire::ValueInfo::TensorType& type = info.type().tensor_type();
  result.type = ToDataType(type.elem_type());
  if (!type.has_shape()) return result;
  Shape& shape = result.shape.emplace();
  for (const auto& dimension : type.shape().dim()) {
    const bool is_fixed = dimension.has_dim_value() && dimension.dim_value() >= 0;
    shape.push_back(is_fixed ? dimension.dim_value() : kOpen);
  }
  return result;
}

void FindFreeNames(Graph& graph) {
  std::set<std::string> names;
  for (const ValueInfo& output : graph.outputs) names.insert(output.name);
  for (const Node& node : graph.nodes) {
    for (std::string& name : NamesRead(node)) names.insert(std::move(name));
  }
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.outputs) names.erase(name);
  }
  for (const ValueInfo& input : graph.inputs) names.erase(input.name);
  for (const auto& [name, tensor] : graph.initializers) names.erase(name);
  graph.free_names.assign(names.begin(), names.end());
}

// Recurses into subgraphs, whose depth protobuf has bounded.
class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {}

  File Read(wire::Model& model) {
    File file{.graph = ReadGraph(*model.mutable_graph())};
    file.producer = absl::StrCat(model.producer_name(), " ", model.producer_version());
    for (const auto& opset : model.opset_import()) {
      if (IsStandard(opset.domain())) file.opset = opset.version();
    }
    for (auto& stored : *model.mutable_function()) {
      Function& function =
          file.functions[OpName(stored.domain(), stored.name(), stored.overload())];
      for (const std::string& name : stored.input()) function.body.inputs.push_back({name});
      for (const std::string& name : stored.output()) function.body.outputs.push_back({name});
      for (auto& node : *stored.mutable_node()) function.body.nodes.push_back(ReadNode(node));
      for (auto& attribute : *stored.mutable_default_attribute()) {
        function.defaults.push_back(ReadAttribute(attribute));
      }
    }
    return file;
  }

 private:
  Graph ReadGraph(wire::Graph& stored) {
    Graph graph;
    for (auto& node : *stored.mutable_node()) graph.nodes.push_back(ReadNode(node));
    for (const auto& info : stored.input()) graph.inputs.push_back(ReadValueInfo(info));
    for (const auto& info : stored.output()) graph.outputs.push_back(ReadValueInfo(info));
    for (const auto& info : stored.value_info()) graph.inner_values.push_back(ReadValueInfo(info));
    for (auto& tensor : *stored.mutable_initializer()) {
      const bool has_nibbles =
          tensor.data_type() == kUnsignedNibbles || tensor.data_type() == kSignedNibbles;
      if (has_nibbles) graph.nibbles.insert(tensor.name());
      graph.initializers.insert_or_assign(tensor.name(),
                                          has_nibbles ? ReadNibbles(tensor) : ReadTensor(tensor));
    }
    FindFreeNames(graph);
    return graph;
  }

  Node ReadNode(wire::Node& stored) {
    Node node{.name = stored.name(),
              .op = OpName(stored.domain(), stored.op_type(), stored.overload()),
              .inputs = {stored.input().begin(), stored.input().end()},
              .outputs = {stored.output().begin(), stored.output().end()}};
    if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
    for (auto& attribute : *stored.mutable_attribute()) {
      node.attributes.push_back(ReadAttribute(attribute));
    }
    return node;
  }

  Attribute ReadAttribute(wire::Attribute& stored) {
    Attribute attribute{.name = stored.name(),
                        .reference = stored.ref_attr_name(),
                        .integers = {stored.ints().begin(), stored.ints().end()},
                        .numbers = {stored.floats().begin(), stored.floats().end()},
                        .strings = {stored.strings().begin(), stored.strings().end()}};
    // A proto3 writer leaves out a zero, and the oldest files leave out the type.
    if (stored.has_i() || stored.type() == kIntegerAttribute) attribute.integers = {stored.i()};
    if (stored.has_f() || stored.type() == kFloatAttribute) attribute.numbers = {stored.f()};
    if (stored.has_s() || stored.type() == kStringAttribute) attribute.strings = {stored.s()};
    if (stored.has_t()) attribute.tensor = ReadTensor(*stored.mutable_t());
    if (stored.has_g()) attribute.graph = std::make_shared<Graph>(ReadGraph(*stored.mutable_g()));
    return attribute;
  }

  StoredTensor ReadTensor(wire::Tensor& stored) {
    RANKEX_ASSIGN_OR_RETURN(const DataType type, ToDataType(stored.data_type()));
    const Shape shape(stored.dims().begin(), stored.dims().end());
    const std::optional<int64_t> count = CountElements(shape);
    if (!count) return Invalid("its shape ", PrintShape(shape), " is not valid");
    if (type == DataType::kString) {
      if (stored.string_data_size() != *count) {
        return Invalid("it has ", stored.string_data_size(), " strings for the shape ",
                       PrintShape(shape));
      }
      return NdArray::OfStrings(shape, {stored.string_data().begin(), stored.string_data().end()});
    }
    const size_t needed = *count * Info(type).size;
    RANKEX_ASSIGN_OR_RETURN(const FileBytes data, ReadElements(stored, type, needed));
    if (data.bytes.size() != needed) {
      return Invalid("it has ", data.bytes.size(), " bytes, but ", Info(type).name, " ",
                     PrintShape(shape), " takes ", needed);
    }
    return NdArray{type, shape, {data.owner, data.bytes.data()}};
  }

  // Two to a byte, the first in the low half. Each gets a byte of its own.
  StoredTensor ReadNibbles(wire::Tensor& stored) {
    const bool is_signed = stored.data_type() == kSignedNibbles;
    NdArray array = {is_signed ? DataType::kInt8 : DataType::kUint8,
                     {stored.dims().begin(), stored.dims().end()}};
    const size_t needed = (array.size() + 1) / 2;
    RANKEX_ASSIGN_OR_RETURN(const FileBytes data, ReadElements(stored, array.type, needed));
    if (!CountElements(array.shape) || data.bytes.size() != needed)
      return Invalid("its ", data.bytes.size(), " bytes do not fit the shape ",
                     PrintShape(array.shape));
    const auto bytes = std::make_shared<std::string>(array.size(), '\0');
    for (size_t i = 0; i < bytes->size(); ++i) {
      const int nibble = data.bytes[i / 2] >> (i % 2 * 4) & 0xF;
      (*bytes)[i] = static_cast<char>(is_signed ? (nibble ^ 8) - 8 : nibble);
    }
    array.data = {bytes, bytes->data()};
    return array;
  }

  absl::StatusOr<FileBytes> ReadElements(wire::Tensor& stored, DataType type, size_t needed) {
    if (stored.data_location() == kExternal) return ReadExternal(stored, needed);
    if (stored.has_raw_data()) {
      const auto bytes = std::make_shared<std::string>(std::move(*stored.mutable_raw_data()));
      return FileBytes{*bytes, bytes};
    }
    const size_t size = Info(type).size;
    if (type == DataType::kFloat) return Narrowed(stored.float_data(), size);
    if (type == DataType::kDouble) return Narrowed(stored.double_data(), size);
    if (type == DataType::kInt64) return Narrowed(stored.int64_data(), size);
    if (type == DataType::kUint32 || type == DataType::kUint64) {
      return Narrowed(stored.uint64_data(), size);
    }
    return Narrowed(stored.int32_data(), size);
  }

  absl::StatusOr<FileBytes> ReadExternal(const wire::Tensor& stored, size_t needed) {
    std::string location;
    uint64_t offset = 0;
    uint64_t length = needed;
    for (const auto& entry : stored.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if ((entry.key() == "offset" && !absl::SimpleAtoi(entry.value(), &offset)) ||
          (entry.key() == "length" && !absl::SimpleAtoi(entry.value(), &length))) {
        return Invalid("the ", entry.key(), " of its external data is ", Quote(entry.value()));
      }
    }
    if (!external_.contains(location)) {
      RANKEX_ASSIGN_OR_RETURN(FileBytes contents, ReadCompanion(path_, location));
      external_[location] = std::move(contents);
    }
    const FileBytes& file = external_[location];
    if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
      return Invalid("its ", length, " bytes at ", offset, " lie beyond the end of ",
                     Quote(location));
    }
    return FileBytes{file.bytes.substr(offset, length), file.owner};
  }

  const std::string& path_;
  std::map<std::string, FileBytes> external_;
};

}  // namespace

absl::StatusOr<File> ParseFile(absl::string_view bytes, const std::string& path) {
  if (bytes.size() > INT_MAX) return Invalid("an ONNX file over 2 GB must use external data");
  wire::Model model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return Invalid("the ONNX file is damaged or cut short");
  }
  if (!model.has_graph()) return Invalid("the ONNX file has no graph");
  return Reader(path).Read(model);
}

absl::StatusOr<DataType> ToDataType(int64_t number) {
  for (const auto& [code, type] : kDataTypes) {
    if (code == number) return type;
  }
  return Invalid("the ONNX element type ", number, " is not supported");
}

std::vector<std::string> NamesRead(const Node& node) {
  std::vector<std::string> names = node.inputs;
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    const std::vector<std::string>& more = attribute.graph->free_names;
    names.insert(names.end(), more.begin(), more.end());
  }
  std::erase(names, "");
  return names;
}

}  // namespace rankex::onnx
