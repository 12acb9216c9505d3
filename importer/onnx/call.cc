#include "importer/onnx/call.h"

#include "absl/container/flat_hash_map.h"
#include "base/scalars.h"

namespace rankex::onnx {

using array::OrRefuse;
using array::Refuse;

const Array& Value::AsArray() const {
  if (!array) Refuse("expected a tensor, but got ", sequence ? "a sequence" : "nothing");
  return array;
}

const Arrays& Value::AsSequence() const {
  if (!sequence) Refuse("expected a sequence, but got ", array ? "a tensor" : "nothing");
  return *sequence;
}

const Value& Call::input(size_t i) const {
  if (i >= inputs.size() || (!inputs[i].array && !inputs[i].sequence)) {
    Refuse("input ", i, " is missing");
  }
  return inputs[i];
}

Arrays Call::AllInputs() const {
  Arrays all = {(*this)[0]};
  for (size_t i = 1; i < inputs.size(); ++i) all.push_back((*this)[i]);
  return all;
}

bool Call::Wants(size_t output) const {
  return output < node.outputs.size() && !node.outputs[output].empty();
}

int64_t Call::Integer(absl::string_view name, std::optional<int64_t> otherwise) const {
  const Attribute* attribute = find(name);
  if (!attribute && otherwise) return *otherwise;
  if (!attribute || attribute->integers.size() != 1) {
    Refuse("the attribute ", name, attribute ? " is not an integer" : " is missing");
  }
  return attribute->integers[0];
}

int64_t Call::Positive(absl::string_view name, std::optional<int64_t> otherwise) const {
  const int64_t value = Integer(name, otherwise);
  if (value < 1 || value > INT32_MAX) Refuse("the attribute ", name, " cannot be ", value);
  return value;
}

bool Call::Flag(absl::string_view name, bool otherwise) const {
  return Integer(name, otherwise ? 1 : 0) != 0;
}

double Call::Number(absl::string_view name, double otherwise) const {
  if (!Has(name)) return otherwise;
  const std::vector<double> numbers = NumberList(name);
  if (numbers.size() != 1) Refuse("the attribute ", name, " is not a number");
  return numbers[0];
}

std::string Call::Text(absl::string_view name, absl::string_view otherwise) const {
  const Attribute* attribute = find(name);
  if (!attribute) return std::string(otherwise);
  if (attribute->strings.size() != 1) Refuse("the attribute ", name, " is not a string");
  return attribute->strings[0];
}

DataType Call::Type(absl::string_view name, DataType otherwise) const {
  return Integer(name, 0) == 0 ? otherwise : OrRefuse(ToDataType(Integer(name)));
}

NdArray Call::Tensor(absl::string_view name) const {
  const Attribute* attribute = find(name);
  if (!attribute || !attribute->tensor) Refuse("the attribute ", name, " must be a tensor");
  return OrRefuse(*attribute->tensor);
}

const Graph& Call::Subgraph(absl::string_view name) const {
  const Attribute* attribute = find(name);
  if (!attribute || !attribute->graph) Refuse("the attribute ", name, " must be a graph");
  return *attribute->graph;
}

Integers Call::IntegerList(absl::string_view name) const {
  const Attribute* attribute = find(name);
  return attribute ? attribute->integers : Integers();
}

std::vector<double> Call::NumberList(absl::string_view name) const {
  const Attribute* attribute = find(name);
  if (!attribute) return {};
  std::vector<double> numbers = attribute->numbers;
  numbers.insert(numbers.end(), attribute->integers.begin(), attribute->integers.end());
  if (attribute->tensor) {
    const NdArray tensor = Tensor(name);
    for (size_t i = 0, size = tensor.size(); i < size; ++i) numbers.push_back(tensor.number(i));
  }
  return numbers;
}

std::vector<std::string> Call::TextList(absl::string_view name) const {
  const Attribute* attribute = find(name);
  return attribute ? attribute->strings : std::vector<std::string>();
}

Integers Call::IntegerList(absl::string_view name, size_t count, int64_t otherwise) const {
  Integers values = IntegerList(name);
  if (values.empty()) values.resize(count, otherwise);
  if (values.size() != count) {
    Refuse("the attribute ", name, " has ", values.size(), " values, not ", count);
  }
  return values;
}

Integers Call::AttributeOrInput(absl::string_view name, size_t input) const {
  return Optional(input) ? (*this)[input].integers() : IntegerList(name);
}

void Call::RefuseChoice(absl::string_view name, absl::string_view text) {
  Refuse("the ", name, " ", Quote(text), " is not supported");
}

Array OfRank(const Array& x, int rank, absl::string_view what) {
  if (x.rank() != rank) Refuse(what, " has the shape ", PrintShape(x.shape), ", not rank ", rank);
  return x;
}

Array AsMatrix(const Array& x, int axis) {
  const absl::Span<const int64_t> shape = x.shape;
  return Reshape(x, {CountElements(shape.first(axis)).value_or(0),
                     CountElements(shape.subspan(axis)).value_or(0)});
}

Array Along(const Array& vector, const Array& x, int64_t axis) {
  return WithRank(vector, x.rank() - x.Axis(axis));
}

std::vector<const Operation*> Operations() {
  std::vector<const Operation*> all;
  for (const auto table :
       {MathOperations(), QuantizedOperations(), LayoutOperations(), LayerOperations(),
        AttentionOperations(), RecurrentOperations(), ControlOperations(), ClassicalOperations()}) {
    for (const Operation& operation : table) all.push_back(&operation);
  }
  return all;
}

const Operation* FindOperation(absl::string_view name) {
  static const auto* const index = [] {
    auto* by_name = new absl::flat_hash_map<absl::string_view, const Operation*>;
    for (const Operation* operation : Operations()) by_name->emplace(operation->name, operation);
    return by_name;
  }();
  const auto found = index->find(name);
  return found == index->end() ? nullptr : found->second;
}

}  // namespace rankex::onnx
