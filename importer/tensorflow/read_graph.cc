// Reads SavedModels, MetaGraphDefs and GraphDefs, binary or text.

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "importer/tensorflow/graph.h"
#include "importer/tensorflow/tensorflow.h"
#include "importer/tensorflow/tensorflow.pb.h"

namespace rankex::tensorflow {
namespace {

namespace pb = google::protobuf;

enum class Container : uint8_t { kSavedModel, kMetaGraph, kGraph };

constexpr absl::string_view kContainerNames[] = {"SavedModel", "MetaGraphDef", "GraphDef"};

// The field that a file in text format starts with tells its container.
std::optional<Container> TextContainer(absl::string_view bytes) {
  constexpr std::pair<absl::string_view, Container> kFields[] = {
      {"saved_model_schema_version", Container::kSavedModel},
      {"meta_graphs", Container::kSavedModel},
      {"meta_info_def", Container::kMetaGraph},
      {"graph_def", Container::kMetaGraph},
      {"node", Container::kGraph},
      {"library", Container::kGraph},
      {"versions", Container::kGraph}};
  // Without its zeros and its byte-order mark, ASCII reads the same in every Unicode encoding.
  std::string head(bytes.substr(0, 8192));
  std::erase_if(head, [](char c) { return c == 0 || !absl::ascii_isascii(c); });
  absl::string_view text = absl::StripLeadingAsciiWhitespace(head);
  while (absl::StartsWith(text, "#")) {
    text = absl::StripLeadingAsciiWhitespace(text.substr(std::min(text.find('\n'), text.size())));
  }
  for (const auto& [field, container] : kFields) {
    absl::string_view rest = text;
    if (!absl::ConsumePrefix(&rest, field)) continue;
    if (absl::StripLeadingAsciiWhitespace(rest).find_first_of("{:<") == 0) return container;
  }
  return std::nullopt;
}

class FirstError : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text.empty())
      text = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ", message);
  }

  std::string text;
};

// Reads what is packed in an Any as an asset, the only such thing that is used.
class AssetFinder : public pb::TextFormat::Finder {
  const pb::Descriptor* FindAnyType(const pb::Message&, const std::string&,
                                    const std::string& name) const override {
    return absl::EndsWith(name, "AssetFileDef") ? proto::Asset::descriptor()
                                                : proto::Named::descriptor();
  }
};

pb::Message& Part(proto::SavedModel& model, Container container) {
  if (container == Container::kSavedModel) return model;
  if (container == Container::kMetaGraph) return *model.add_meta_graphs();
  return *model.add_meta_graphs()->mutable_graph_def();
}

bool HasSoundGraph(const proto::SavedModel& model) {
  if (model.meta_graphs().empty()) return false;
  const auto& nodes = model.meta_graphs(0).graph_def().node();
  return !nodes.empty() && std::all_of(nodes.begin(), nodes.end(), [](const proto::Node& node) {
    return !node.name().empty() && !node.op().empty() &&
           std::ranges::all_of(node.op(), absl::ascii_isgraph);
  });
}

absl::StatusOr<Container> Parse(const ModelFile& file, proto::SavedModel& model) {
  const absl::string_view bytes = file.contents.bytes;
  if (bytes.size() > INT_MAX) return Invalid("a TensorFlow graph cannot be larger than 2 GB");
  if (const std::optional<Container> container = TextContainer(bytes)) {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
    FirstError error;
    const AssetFinder finder;
    pb::TextFormat::Parser parser;
    parser.AllowUnknownField(true);
    parser.SetRecursionLimit(100);
    parser.SetFinder(&finder);
    parser.RecordErrorsTo(&error);
    if (!parser.ParseFromString(text, &Part(model, *container))) return Invalid(error.text);
    if (!HasSoundGraph(model))
      return Invalid("the graph is empty, or a node lacks a name or an op");
    return *container;
  }
  // The binary forms have no mark, but none of them makes sense as another.
  for (const Container container :
       {Container::kGraph, Container::kMetaGraph, Container::kSavedModel}) {
    if (bytes[0] == '\x08' && container != Container::kSavedModel) continue;
    model.Clear();
    if (Part(model, container).ParseFromArray(bytes.data(), bytes.size()) && HasSoundGraph(model)) {
      return container;
    }
  }
  return Invalid("this is no TensorFlow graph, or it is damaged or cut short");
}

std::optional<Shape> ToShape(const proto::Shape& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  Shape sizes;
  for (const auto& axis : shape.dim()) sizes.push_back(std::max(axis.size(), kOpen));
  return sizes;
}

// Each number's low bytes are the element.
template <typename Number>
std::string Bytes(const pb::RepeatedField<Number>& numbers, size_t size) {
  std::string bytes(numbers.size() * size, '\0');
  for (int i = 0; i < numbers.size(); ++i) {
    std::memcpy(&bytes[i * size], &numbers[i], std::min(size, sizeof(Number)));
  }
  return bytes;
}

std::optional<NdArray> TakeElements(proto::Tensor& tensor) {
  const std::optional<DataType> type = ToDataType(tensor.dtype());
  if (!type) return std::nullopt;
  if (*type == DataType::kString) {
    if (!tensor.tensor_content().empty()) return std::nullopt;
    return NdArray::OfStrings({tensor.string_val_size()},
                              {tensor.string_val().begin(), tensor.string_val().end()});
  }
  const size_t size = Info(*type).size;
  const auto bytes = std::make_shared<std::string>(std::move(*tensor.mutable_tensor_content()));
  if (bytes->empty()) {
    // Only the list that belongs to the type is filled.
    *bytes = Bytes(tensor.float_val(), size) + Bytes(tensor.double_val(), size) +
             Bytes(tensor.int_val(), size) + Bytes(tensor.int64_val(), size) +
             Bytes(tensor.bool_val(), size) + Bytes(tensor.half_val(), size) +
             Bytes(tensor.uint32_val(), size) + Bytes(tensor.uint64_val(), size);
  } else if (CountElements(ToShape(tensor.tensor_shape()).value_or(Shape{})).value_or(0) * size !=
             bytes->size()) {
    return std::nullopt;
  }
  return NdArray{*type, {static_cast<int64_t>(bytes->size() / size)}, {bytes, bytes->data()}};
}

Attribute TakeAttribute(proto::Attribute& from) {
  const proto::Attribute::List& list = from.list();
  Attribute to{{list.i().begin(), list.i().end()},
               {list.f().begin(), list.f().end()},
               {list.s().begin(), list.s().end()}};
  to.integers.insert(to.integers.end(), list.b().begin(), list.b().end());
  to.integers.insert(to.integers.end(), list.type().begin(), list.type().end());
  for (const proto::Shape& shape : list.shape()) to.shapes.push_back(ToShape(shape));
  for (const proto::Named& function : list.func()) to.strings.push_back(function.name());
  if (from.has_s()) to.strings = {from.s()};
  if (from.has_func()) to.strings = {from.func().name()};
  if (from.has_i()) to.integers = {from.i()};
  if (from.has_b()) to.integers = {from.b() ? 1 : 0};
  if (from.has_type()) to.integers = {from.type()};
  if (from.has_f()) to.floats = {from.f()};
  if (from.has_shape()) to.shapes = {ToShape(from.shape())};
  if (from.has_tensor()) {
    to.shapes = {ToShape(from.tensor().tensor_shape())};
    to.elements = TakeElements(*from.mutable_tensor());
  }
  return to;
}

void TakeNodes(pb::RepeatedPtrField<proto::Node>& nodes, Body& body) {
  for (const proto::Node& node : nodes) body.nodes.push_back({node.name(), node.op()});
  for (size_t i = 0; i < body.nodes.size(); ++i) body.index[body.nodes[i].name] = i;
  for (int i = 0; i < nodes.size(); ++i) {
    Node& node = body.nodes[body.argument_count + i];
    for (const std::string& input : nodes[i].input()) {
      (absl::StartsWith(input, "^") ? node.controls : node.inputs).push_back(body.Resolve(input));
    }
    for (proto::Node::Entry& entry : *nodes[i].mutable_attr()) {
      node.attributes.emplace_back(entry.key(), TakeAttribute(*entry.mutable_value()));
    }
  }
}

Body TakeFunction(proto::Function& function) {
  Body body;
  for (const proto::Named& argument : function.signature().input_arg()) {
    body.nodes.push_back({argument.name(), "_Arg"});
  }
  body.argument_count = body.nodes.size();
  TakeNodes(*function.mutable_node_def(), body);
  absl::flat_hash_map<std::string, std::string> results;
  for (const auto& entry : function.ret()) results[entry.key()] = entry.value();
  for (const proto::Named& result : function.signature().output_arg()) {
    body.result_names.push_back(result.name());
    body.results.push_back(body.Resolve(results[result.name()]));
  }
  for (const auto& entry : function.control_ret()) {
    body.effects.push_back(body.Resolve(entry.value()));
  }
  return body;
}

std::map<std::string, SignaturePort> ToPorts(
    const pb::RepeatedPtrField<proto::Signature::Entry>& entries) {
  std::map<std::string, SignaturePort> ports;
  for (const auto& entry : entries) {
    const proto::TensorInfo& info = entry.value();
    if (!info.has_coo_sparse()) {
      ports[entry.key()] = {info.name(), info.dtype(),
                            info.has_tensor_shape() ? ToShape(info.tensor_shape()) : std::nullopt};
      continue;
    }
    const proto::TensorInfo::Sparse& sparse = info.coo_sparse();
    ports[entry.key() + "/values"] = {sparse.values_tensor_name(), info.dtype()};
    ports[entry.key() + "/indices"] = {sparse.indices_tensor_name(), proto::DT_INT64};
    ports[entry.key() + "/dense_shape"] = {sparse.dense_shape_tensor_name(), proto::DT_INT64};
  }
  return ports;
}

std::string TagSet(std::vector<std::string> tags) {
  std::ranges::sort(tags);
  return absl::StrJoin(tags, ",");
}

void ReadMetadata(const proto::MetaGraph& meta, Graph& graph) {
  graph.version = meta.meta_info_def().tensorflow_version();
  graph.restore_op = meta.saver_def().restore_op_name();
  for (const auto& entry : meta.signature_def()) {
    Signature signature{ToPorts(entry.value().inputs()), ToPorts(entry.value().outputs())};
    if (entry.key() == "__saved_model_init_op") {
      for (const auto& [name, port] : signature.outputs) graph.init_ops.push_back(port.tensor);
    } else if (entry.key() != "__saved_model_train_op") {
      graph.signatures[entry.key()] = std::move(signature);
    }
  }
  std::vector<proto::Asset> assets(meta.asset_file_def().begin(), meta.asset_file_def().end());
  for (const auto& entry : meta.collection_def()) {
    const auto& names = entry.value().node_list().value();
    if (entry.key() == "saved_model_main_op" || entry.key() == "legacy_init_op" ||
        entry.key() == "table_initializer") {
      graph.init_ops.insert(graph.init_ops.end(), names.begin(), names.end());
    }
    if (entry.key() != "saved_model_assets") continue;
    for (const pb::Any& packed : entry.value().any_list().value()) {
      if (!assets.emplace_back().ParseFromString(packed.value())) assets.pop_back();
    }
  }
  for (const proto::Asset& asset : assets) {
    graph.assets[asset.tensor_info().name()] = "assets/" + asset.filename();
  }
}

}  // namespace

std::string DataTypeName(int64_t number) {
  if (const std::optional<DataType> type = ToDataType(number)) return std::string(Info(*type).name);
  if (number <= 0 || number > INT_MAX || !proto::DataType_IsValid(number)) return "an unknown type";
  return absl::AsciiStrToLower(
      proto::DataType_Name(static_cast<proto::DataType>(number)).substr(3));
}

bool Matches(absl::string_view bytes) {
  return TextContainer(bytes) || bytes.find_first_of("\x08\x0a\x12\x22") == 0;
}

absl::StatusOr<Graph> ReadGraph(const ModelFile& file, const ImportOptions& options) {
  proto::SavedModel model;
  RANKEX_ASSIGN_OR_RETURN(const Container container, Parse(file, model));
  Graph graph{std::string(kContainerNames[static_cast<int>(container)])};
  graph.path = file.path;

  for (const proto::MetaGraph& meta : model.meta_graphs()) {
    const auto& tags = meta.meta_info_def().tags();
    graph.tag_sets.push_back(TagSet({tags.begin(), tags.end()}));
  }
  const std::string wanted = !options.tags.empty()        ? TagSet(options.tags)
                             : graph.tag_sets.size() == 1 ? graph.tag_sets[0]
                                                          : "serve";
  const auto found = std::ranges::find(graph.tag_sets, wanted);
  if (found == graph.tag_sets.end()) {
    return Invalid("no graph has exactly the tags {", wanted, "}; with --tags, choose one of {",
                   absl::StrJoin(graph.tag_sets, "}, {"), "}");
  }
  proto::MetaGraph& meta = *model.mutable_meta_graphs(found - graph.tag_sets.begin());
  ReadMetadata(meta, graph);
  proto::Graph& nodes = *meta.mutable_graph_def();
  graph.producer = nodes.versions().producer();
  TakeNodes(*nodes.mutable_node(), graph.main);
  for (proto::Function& function : *nodes.mutable_library()->mutable_function()) {
    graph.functions[function.signature().name()] = TakeFunction(function);
  }

  const std::string beside(absl::StripSuffix(file.path, ".meta"));
  struct stat status {};
  if (!options.checkpoint.empty()) {
    graph.checkpoint = options.checkpoint;
  } else if (container == Container::kSavedModel) {
    graph.checkpoint = file.path.substr(0, file.path.rfind('/') + 1) + "variables/variables";
  } else if (stat((beside + ".index").c_str(), &status) == 0) {
    graph.checkpoint = beside;
  }
  return graph;
}

}  // namespace rankex::tensorflow
