// How TensorFlow's operations are declared. Adding one is a row in its family's table:
//
//   {"Rsqrt", [](Call& c) -> Outputs { return 1 / Sqrt(c[0]); }},

#ifndef RANKEX_IMPORTER_TENSORFLOW_OP_H_
#define RANKEX_IMPORTER_TENSORFLOW_OP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "importer/tensorflow/graph.h"
#include "importer/tensorflow/value.h"

namespace rankex::tensorflow {

// The tables are written in terms of the array operations throughout.
using namespace array;  // NOLINT(google-build-using-namespace)

class Evaluator;

// One node, with the values of its inputs.
struct Call {
  Evaluator& evaluator;
  Builder& builder;
  const Node& node;
  Values inputs;

  // Each refuses an input that is missing or of another kind.
  const Value& Input(size_t i) const;
  Array operator[](size_t i) const;
  std::vector<Array> Arrays(size_t begin, size_t end) const;
  const List& ListAt(size_t i) const;
  Resource& ResourceAt(size_t i) const;
  std::vector<std::string> Strings(size_t i) const;

  // The type that an attribute names.
  DataType Type(absl::string_view attribute, std::optional<DataType> otherwise = {}) const;
};

struct Outputs : Values {
  // Implicit, so that an operation returns what it has.
  Outputs() = default;
  Outputs(Array only) : Values{std::move(only)} {}
  Outputs(Value only) : Values{std::move(only)} {}
  Outputs(Values all) : Values(std::move(all)) {}
  Outputs(const std::vector<Array>& all) : Values(all.begin(), all.end()) {}
  Outputs(std::initializer_list<Value> all) : Values(all) {}
};

struct Op {
  enum Trait : uint8_t {
    kPlain,
    // The outputs are elements of these inputs, so their Text carries over.
    kRearranges,  // The first.
    kRearrangesAll,
    kRearrangesAllButFirst,
    kRearrangesAllButLast,
    // Is called even if inputs have problems, and passes on those that matter.
    kTolerant,
    // Gives its first input, a resource, a value. Allowed only while the model is restored.
    kInitializes,
  };

  absl::string_view names;  // Separated by blanks.
  Outputs (*import)(Call&);
  Trait trait = kPlain;
  // Needed if there are several, since functions address outputs by name. "values*N" is a list
  // whose length the attribute N gives.
  absl::string_view outputs;
};

absl::Span<const Op> MathOps();
absl::Span<const Op> ShapeOps();
absl::Span<const Op> IndexOps();
absl::Span<const Op> LayerOps();
absl::Span<const Op> SparseOps();
absl::Span<const Op> RaggedOps();
absl::Span<const Op> StateOps();
absl::Span<const Op> FeatureOps();
absl::Span<const Op> TextOps();
absl::Span<const Op> ExampleOps();
absl::Span<const Op> ForestOps();
absl::Span<const Op> ControlOps();
absl::Span<const Op> ListOps();

// Null if it is not supported.
const Op* FindOp(absl::string_view name);

// Refuses a node that has been imported without regard to an attribute that may matter.
void RefuseUnreadAttributes(const Node& node);

// Whether an operation changes a variable, a table, a queue or a file.
bool HasSideEffect(absl::string_view name);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_OP_H_
