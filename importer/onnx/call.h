// What the translation of one ONNX operation sees, and the tables of those translations.
//
// Translations are written on the array builder, and like it they fail through array::Refuse().

#ifndef RANKEX_IMPORTER_ONNX_CALL_H_
#define RANKEX_IMPORTER_ONNX_CALL_H_

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "importer/array/ops.h"
#include "importer/import.h"
#include "importer/onnx/file.h"

namespace rankex::onnx {

using array::Array;
using Arrays = std::vector<Array>;
using Integers = std::vector<int64_t>;

// What more is known of whole numbers of 8 bits or fewer, or of what they were dequantized into.
struct Levels {
  Array bytes;  // Doubles that come from int8 cells, or null. Unsigned levels are 128 higher.
  DataType type = DataType::kInt8;
  int bits = 8;
  const NdArray* stored = nullptr;  // Of an initializer.
  // Of a dequantized value. The zero point may be null.
  Array scale;
  Array zero;
};

// A tensor, a sequence of tensors, or neither for an optional value that is left out.
struct Value {
  Array array;
  std::optional<Arrays> sequence;
  Levels levels;

  // Each refuses a value of another kind.
  const Array& AsArray() const;
  const Arrays& AsSequence() const;
};
using Values = std::vector<Value>;

// One node with its inputs. Accessors without a default refuse what is absent.
struct Call {
  array::Builder& builder;
  const ImportOptions& options;
  int64_t opset;
  const Node& node;
  Values inputs;
  // Null if the node has no such attribute.
  std::function<const Attribute*(absl::string_view name)> find;
  // Translates a graph among the node's attributes, which sees the names around the node.
  std::function<Values(const Graph& graph, const Values& inputs)> run;

  const Value& input(size_t i) const;
  const Array& operator[](size_t i) const { return input(i).AsArray(); }
  // Null if it is left out.
  Array Optional(size_t i) const { return i < inputs.size() ? inputs[i].array : Array(); }
  Arrays AllInputs() const;
  bool Wants(size_t output) const;

  bool Has(absl::string_view name) const { return find(name) != nullptr; }
  int64_t Integer(absl::string_view name, std::optional<int64_t> otherwise = {}) const;
  int64_t Positive(absl::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool Flag(absl::string_view name, bool otherwise = false) const;
  double Number(absl::string_view name, double otherwise) const;
  std::string Text(absl::string_view name, absl::string_view otherwise) const;
  DataType Type(absl::string_view name, DataType otherwise) const;
  NdArray Tensor(absl::string_view name) const;
  const Graph& Subgraph(absl::string_view name) const;

  // Empty if the attribute is absent. Numbers may also be given as integers or as a tensor.
  Integers IntegerList(absl::string_view name) const;
  std::vector<double> NumberList(absl::string_view name) const;
  std::vector<std::string> TextList(absl::string_view name) const;
  // Exactly `count` of them, all `otherwise` if the attribute is absent.
  Integers IntegerList(absl::string_view name, size_t count, int64_t otherwise) const;

  // What older opsets give as an attribute and newer ones as an input; empty if it is neither.
  Integers AttributeOrInput(absl::string_view name, size_t input) const;

  // The value that `choices` has for a text attribute. The first is the default.
  template <typename T>
  T Choice(absl::string_view name,
           std::initializer_list<std::pair<absl::string_view, T>> choices) const {
    const std::string text = Text(name, choices.begin()->first);
    for (const auto& [spelling, value] : choices) {
      if (spelling == text) return value;
    }
    RefuseChoice(name, text);
  }
  [[noreturn]] static void RefuseChoice(absl::string_view name, absl::string_view text);
};

// Refuses an array of another rank, and otherwise returns it.
Array OfRank(const Array& x, int rank, absl::string_view what);
// The axes from `first` on.
inline array::Axes AxesFrom(const Array& x, int first) { return array::AxisRange(first, x.rank()); }
// The array as a matrix whose rows are the axes before `axis`.
Array AsMatrix(const Array& x, int axis);
// A vector laid along `axis` of `x`, ready to broadcast against it.
Array Along(const Array& vector, const Array& x, int64_t axis);

// A row of a table. Adding an operation is one row and at most one small function.
struct Operation {
  absl::string_view name;
  std::variant<Array (*)(const Call&), Arrays (*)(const Call&), Values (*)(const Call&)> translate;
};

absl::Span<const Operation> MathOperations();
absl::Span<const Operation> QuantizedOperations();
absl::Span<const Operation> LayoutOperations();
absl::Span<const Operation> LayerOperations();
absl::Span<const Operation> AttentionOperations();
absl::Span<const Operation> RecurrentOperations();
absl::Span<const Operation> ControlOperations();
absl::Span<const Operation> ClassicalOperations();

// Those of all the tables, and the one with a name, or null.
std::vector<const Operation*> Operations();
const Operation* FindOperation(absl::string_view name);

}  // namespace rankex::onnx

#endif  // RANKEX_IMPORTER_ONNX_CALL_H_
