#include "importer/tensorflow/graph.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace rankex::tensorflow {

std::optional<DataType> ToDataType(int64_t number) {
  constexpr std::pair<int, DataType> kTypes[] = {
      {1, DataType::kFloat},     {2, DataType::kDouble},  {3, DataType::kInt32},
      {4, DataType::kUint8},     {5, DataType::kInt16},   {6, DataType::kInt8},
      {7, DataType::kString},    {9, DataType::kInt64},   {10, DataType::kBool},
      {14, DataType::kBFloat16}, {17, DataType::kUint16}, {19, DataType::kHalf},
      {22, DataType::kUint32},   {23, DataType::kUint64}};
  // A reference to a variable has its type's number plus 100.
  for (const auto& [known, type] : kTypes) {
    if (known == number % 100) return type;
  }
  return std::nullopt;
}

const Attribute* Node::Find(absl::string_view attribute) const {
  for (const auto& [key, value] : attributes) {
    if (key != attribute) continue;
    value.was_read = true;
    return &value;
  }
  return nullptr;
}

const Attribute& Node::List(absl::string_view attribute) const {
  static const Attribute& none = *new Attribute;
  const Attribute* found = Find(attribute);
  return found != nullptr ? *found : none;
}

std::string Node::String(absl::string_view attribute, absl::string_view otherwise) const {
  const std::vector<std::string>& values = List(attribute).strings;
  return values.empty() ? std::string(otherwise) : values[0];
}

int64_t Node::Integer(absl::string_view attribute, int64_t otherwise) const {
  const std::vector<int64_t>& values = List(attribute).integers;
  return values.empty() ? otherwise : values[0];
}

double Node::Float(absl::string_view attribute, double otherwise) const {
  const std::vector<double>& values = List(attribute).floats;
  return values.empty() ? otherwise : values[0];
}

Edge Body::Resolve(absl::string_view text) const {
  Edge edge{.text = std::string(text)};
  const std::vector<absl::string_view> parts = absl::StrSplit(absl::StripPrefix(text, "^"), ':');
  if (parts.size() > 3) return edge;
  if (parts.size() > 1 && !absl::SimpleAtoi(parts.back(), &edge.index)) edge.index = -1;
  if (parts.size() == 3) edge.output = std::string(parts[1]);
  const auto found = index.find(parts[0]);
  if (found != index.end() && edge.index >= 0) edge.node = found->second;
  return edge;
}

}  // namespace rankex::tensorflow
