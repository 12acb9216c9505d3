// How Keras's layers are declared. Adding one is a row in its family's table:
//
//   {"Softplus", [](Call& c) -> Values { return {Softplus(c.Numbers())}; }, Kind::kKeepsMask},

#ifndef RANKEX_IMPORTER_KERAS_CALL_H_
#define RANKEX_IMPORTER_KERAS_CALL_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "importer/array/ops.h"
#include "importer/import.h"
#include "importer/keras/layer.h"

namespace rankex::keras {

// The tables are written in terms of the array operations throughout.
using namespace array;  // NOLINT(google-build-using-namespace)

struct Value {
  Value() = default;
  // Implicit, since most values are just that.
  Value(Array tensor, Array steps = {}) : array(std::move(tensor)), mask(std::move(steps)) {}

  Array array;
  Array mask;  // Null if it has none.
  // An array holds only the hashes of strings. So for one that is made of inputs, this applies a
  // transform to those, and arranges the results as they were.
  std::function<Array(Transform)> transform;
  int arrangements = 0;
  // Shared by all uses of one tensor in Keras, since attention takes the mask off those it is
  // given.
  std::shared_ptr<bool> has_lost_mask;
};
using Values = std::vector<Value>;

// Moves the elements of values about. The result has no mask.
Value Rearranged(const Values& values,
                 const std::function<Array(const std::vector<Array>&)>& arrange);
Value Rearranged(const Value& value, const std::function<Array(const Array&)>& arrange);

struct Argument {
  std::string name;  // Empty if it is given by position.
  // Its tensors, flattened, with a null one for each None among them.
  Values tensors;
  std::vector<std::string> keys;  // If they are a dict.
  std::optional<JsonValue> json;  // If it has none.
  bool was_read = false;
};

// What all calls of one import share.
struct Context {
  Builder& builder;
  const File& file;
  const ImportOptions& options;
  std::map<const void*, Array> constants;
  size_t calls = 0;
};

struct Call {
  Context& context;
  Builder& builder;
  const Layer& layer;
  std::vector<Argument> arguments;

  bool is_keras_2() const { return context.file.version.first < 3; }
  bool is_at_least(int major, int minor) const {
    return context.file.version >= std::pair(major, minor);
  }
  // Whether the Softmax layer gives 0 where it is masked, also in a row with nothing left.
  bool softmax_zeroes_masked() const { return is_at_least(3, 10); }
  // Whether the call was passed a mask, as opposed to its input bringing one.
  bool is_given_mask() const;

  // Null if it is absent or None. `names` are separated by blanks, and -1 is no position.
  const Argument* Find(int position, absl::string_view names);
  // A plain argument, or else the option of one of these names.
  std::optional<JsonValue> Parameter(int position, absl::string_view names);
  // An argument that is one tensor; null if it is absent.
  Value Tensor(int position, absl::string_view names);
  // The tensors of the first argument, and the only one.
  const Values& Inputs();
  const Value& Input();
  // That in the type that the layer computes in.
  Array Numbers() { return Computable(Input().array); }
  Array Computable(const Array& x) const;
  DataType type() const;

  // Null if the layer has no such weight. A size may be kOpen, and {kOpen} is any shape.
  Array Weight(const std::string& name, const Shape& shape) const;
  // Applies the activation that an option names.
  Array Activate(const Array& x, absl::string_view option = "activation",
                 absl::string_view otherwise = "linear") const;
};

// Calls a layer, and names it in what is refused.
Values Invoke(Context& context, const Layer& layer, std::vector<Argument> arguments);
Values Invoke(Context& context, const Layer& layer, Values inputs);

// In the order in which the layer makes them. An empty name stands for none, "~" starts one that is
// not trained, and "part/" one that is stored under that part.
using WeightNames = std::vector<std::string>;

struct Kind {
  // Whether its output gets the mask of its input. Any other sets its outputs' masks itself.
  enum Masking : uint8_t { kOwnMask, kKeepsMask, kKeepsMaskInKeras3 };

  absl::string_view names;  // Separated by blanks.
  Values (*call)(Call&);
  Masking masking = kOwnMask;
  WeightNames (*weights)(const Layer&) = nullptr;
};

absl::Span<const Kind> ModelKinds();
absl::Span<const Kind> CoreKinds();
absl::Span<const Kind> ShapeKinds();
absl::Span<const Kind> MergingKinds();
absl::Span<const Kind> AttentionKinds();
absl::Span<const Kind> RecurrentKinds();
absl::Span<const Kind> PreprocessingKinds();
absl::Span<const Kind> OperationKinds();

// Whether later layers find the inputs of this one without their masks.
bool TakesMasksOff(const Layer& layer, const File& file);

// Null if it is not supported.
const Kind* FindKind(absl::string_view name, bool is_operation);

// What several families use.

// Null if there is none of that name.
Array ApplyActivation(absl::string_view name, const Array& x, bool is_keras_2);
// Under a mask, which may be null, a row with nothing left is uniform unless `zeroes_masked`.
Array MaskedSoftmax(const Array& x, const Axes& axes, const Array& mask, bool zeroes_masked);
Array UnitLength(const Array& x, const Axes& axes, bool is_keras_2);
// The arrays in the one type that holds them all.
std::vector<Array> Promoted(std::vector<Array> arrays);
DataType ToDataType(absl::string_view name);
// A number, or nested lists of them.
Array ToConstant(Builder& builder, JsonValue json, DataType type);
// Refuses a size or a count that is not from `least` to 2^31.
int64_t Size(int64_t size, absl::string_view what, int64_t least = 1);

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_CALL_H_
