// The value that importers compute with: a NumPy-like array that stands for an expression.
//
//   absl::StatusOr<Model> model = Attempt([&] {
//     Builder builder;
//     const Array x = builder.Input("x", DataType::kFloat, {1, 128});
//     builder.Output("y", Relu(MatMul(x, builder.Constant(weights)) + 0.5));
//     return builder.Finish();
//   });
//
// Small results whose operands are known are worked out at once, so shape arithmetic needs no code
// of its own: ask for integers().

#ifndef RANKEX_IMPORTER_ARRAY_ARRAY_H_
#define RANKEX_IMPORTER_ARRAY_ARRAY_H_

#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "expression/syntax.h"
#include "importer/array/interval.h"
#include "tensor/nd_array.h"

namespace rankex::array {

// Operations nest like formulas, which a returned status would prevent. So one that cannot be done
// throws this, and Attempt() makes it a status again before it leaves the importer.
struct Refusal {
  std::string message;
};

[[noreturn]] void Throw(std::string message);

template <typename... Pieces>
[[noreturn]] void Refuse(const Pieces&... pieces) {
  Throw(absl::StrCat(pieces...));
}

template <typename T>
T OrRefuse(absl::StatusOr<T> result) {
  if (!result.ok()) Refuse(result.status().message());
  return *std::move(result);
}

template <typename Work>
auto Attempt(Work work) -> absl::StatusOr<decltype(work())> {
  try {
    return work();
  } catch (const Refusal& refusal) {
    return absl::InvalidArgumentError(refusal.message);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("there is not enough memory for the model");
  }
}

// A dimension of the language, by its place in the order d0 ... d9, da ... dz; or kNoDimension.
using Dimensions = std::vector<int>;
inline constexpr int kNoDimension = -1;
inline constexpr int kDimensionCount = 36;
std::string DimensionName(int dimension);

// A function, a constant or an input of the module to be.
struct Definition {
  size_t id = 0;
  std::string name;  // Of the model's node; Finish() makes an identifier of it.
  TensorType type;
  Expr body;                    // Of a function.
  std::optional<Tensor> value;  // Of a constant.
  std::vector<size_t> uses;     // The definitions that `body` names, once for each mention.
  // The dimensions under which a weight was first multiplied. Later products keep to them, so that
  // it is packed once.
  mutable Dimensions preferred;
};

class Builder;

// Cheap to copy, and valid as long as its builder. A default one is null: an absent operand.
struct Array {
  Builder* builder = nullptr;
  DataType type = DataType::kFloat;
  Shape shape;
  const Definition* definition = nullptr;
  // The dimension of `definition` that runs along each axis. An axis has none if its size is 1 or
  // the elements repeat along it, so transposing and broadcasting emit nothing.
  Dimensions dimensions;
  Interval range;
  // Empty unless a size depends on the data. Then there is, for each such axis, a scalar with the
  // real size; `shape` has its upper bound, and the elements between the two are arbitrary.
  std::vector<Array> lengths;
  // For a few whole numbers stacked along the last axis, the pieces, so that a shape with one
  // unknown size still has the others known.
  std::vector<Array> parts;

  explicit operator bool() const { return builder != nullptr; }
  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const;
  // Counts a negative axis from the end, and refuses one out of range.
  int Axis(int64_t axis) const;
  int64_t dim(int64_t axis) const { return shape[Axis(axis)]; }
  bool is_padded() const { return !lengths.empty(); }
  bool is_padded(int axis) const { return is_padded() && lengths[axis]; }

  // Whether the elements are known at import. If not, the next four refuse, and name the inputs
  // that they depend on.
  bool is_known() const;
  std::vector<double> values() const;
  std::vector<int64_t> integers() const;  // Clamped to 2^62 either way.
  double value() const;                   // Of the only element.
  int64_t integer() const;
};

// The same for an axis of a result that has `rank` axes.
int NormalizeAxis(int64_t axis, int rank);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_ARRAY_H_
