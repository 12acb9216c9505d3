// What every importer produces.

#ifndef RANKEX_IMPORTER_MODEL_H_
#define RANKEX_IMPORTER_MODEL_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expression/module.h"
#include "tensor/nd_array.h"

namespace rankex {

// An instruction for a stack of texts; text_steps.cc lists them.
struct TextStep {
  std::string name;
  std::vector<std::string> texts;
  std::vector<int64_t> numbers;

  friend bool operator==(const TextStep&, const TextStep&) = default;
};

// Work on the text of an input's elements, which the language cannot do. The host does it, with
// AppendTransformed in transform.h, and gives the result as one more input.
struct Transform {
  enum class Kind : uint8_t {
    kFingerprint,  // FarmHash Fingerprint64, modulo `buckets`.
    kNumber,       // The number that the text spells.
    kSipHash,      // SipHash-2-4 under `key`, modulo `buckets`.
    kMurmur,       // MurmurHash64A with TensorFlow's seed, modulo `buckets`.
    kCityHash,     // FirstCityHash(), modulo `buckets`.
    kText,         // HashString().
    // Of a whole number of 64 bits, for ImportOptions::is_wide. A written model has neither.
    kRemainder,  // As C's % `buckets`.
    kPlace,      // PlaceAmong(`constants`).
  };

  Kind kind = Kind::kFingerprint;
  std::string input;  // The name of the input that it reads.
  uint64_t buckets = 0;
  std::array<uint64_t, 2> key = {};
  std::vector<int64_t> constants;
  // If not negative, the input is a matrix of numbers, of which only this column is read.
  int64_t column = -1;
  // If there are any, they make the text that is transformed, from this input and perhaps others.
  std::vector<TextStep> steps;
  // If they split it, the size of one more axis, along which the pieces are padded with zeros.
  int64_t pieces = 0;

  bool reads_ids() const { return kind >= Kind::kRemainder; }

  friend bool operator==(const Transform&, const Transform&) = default;
};

// An input or an output of a model. The cells of a string port are HashString() of its elements.
struct Port {
  std::string name;  // As the model spells it.
  // In the module: the function that computes an output, or the bare name that reads an input.
  // Empty for an input that no output needs; of such a one only the name counts.
  std::string identifier;
  DataType data_type = DataType::kFloat;
  Shape shape;
  // The dimension of `type` for each axis of `shape`; empty for an axis of size 1 that has none.
  // The names ascend, so the cells are in row-major order.
  std::vector<std::string> dimensions;
  TensorType type;

  // The first axis was open and is 1 here. Given more rows, `run` scores each as a document, and
  // stacks each output along its first axis.
  bool open_batch = false;
  // A matrix of numbers may have more columns than `shape` says, and those are not read.
  bool open_columns = false;

  // For an input that may be left out: the elements of each of its rows then, as text.
  std::vector<std::string> default_row;
  // For an input: the value that the module was built for. Any other is refused.
  std::optional<std::vector<double>> fixed_value;
  // For an input that the host derives from another.
  std::optional<Transform> transform;

  // For an output whose size depends on the data, a scalar function for each axis that gives the
  // real size, or "" where that is the one in `shape`. The rest of the axis is padding.
  std::vector<std::string> lengths;
  // For an output: the original model may compute a row of it from several rows of an open batch.
  bool mixes_rows = false;

  // For an output: its values for several rows of an open batch can be stacked.
  bool has_rows() const { return !shape.empty() && shape[0] == 1 && lengths.empty(); }
};

// A condition that the language cannot raise as an error, such as an id being within its table.
struct Check {
  std::string function;  // A scalar; where it is 0 the outputs mean nothing, and the call fails.
  std::string message;
};

// A model as functions and constants in the public language, with what the language cannot say.
struct Model {
  Module module;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Check> checks;
  // The model's own strings that an output may hold, to turn their hashes back into text.
  std::vector<std::string> strings;
  std::vector<std::string> warnings;
  // It came from a graph, which unlike trees or a folder may differ at another size of the batch.
  bool is_graph = false;
  // Of a graph, a digest of the names of the nodes that the import came to.
  uint64_t nodes_reached = 0;
  // Of trees, whether each input is a feature under the name that training gave it.
  bool names_features = false;
};

// A port with the dimensions d0, d1 and so on, and the cells that suit `data_type`.
absl::StatusOr<Port> MakePort(std::string name, std::string identifier, DataType data_type,
                              Shape shape);

// The array that stands for an input with a `default_row` that was left out.
absl::StatusOr<NdArray> DefaultInput(const Port& port, const Shape& shape);

// `given` without the columns that a port with `open_columns` or a transform does not read.
NdArray WithoutExtraColumns(const Port& port, const NdArray& given);

// Null if there is none. "x" and "x:0" name the same port, as in TensorFlow.
const Port* FindPort(absl::Span<const Port> ports, absl::string_view name);

// The ports' names in quotes, for a message.
std::string ListPorts(absl::Span<const Port> ports);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_MODEL_H_
