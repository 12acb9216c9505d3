// Operations on arrays, with NumPy's meaning unless a comment says otherwise. A negative axis
// counts from the end. Each checks its operands, and either carries padded axes through or refuses
// them.

#ifndef RANKEX_IMPORTER_ARRAY_OPS_H_
#define RANKEX_IMPORTER_ARRAY_OPS_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "importer/array/builder.h"

namespace rankex::array {

using Axes = std::vector<int64_t>;

// ---- Element by element (elementwise.cc). Operands broadcast, and have one type.

// Comparisons and logic give bools. On whole numbers kDivide truncates, and a result beyond the
// type wraps around (up to 16 bits) or fails a check. kMax and kMin pass NaN on.
Array Apply(ScalarOp op, const Array& x);
Array Apply(ScalarOp op, const Array& a, const Array& b);
Array Apply(ScalarOp op, const Array& a, double b);
// A formula in double precision, for what one operation cannot say.
Array Map(const Array& x, absl::FunctionRef<Expr(const Expr&)> formula);

// What fills a gap: 0, or the empty string.
double Blank(DataType type);
// A scalar of the type of `like`.
Array ScalarLike(const Array& like, double value);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator.
#define RANKEX_ARRAY_OPERATOR(symbol, op)                                                  \
  inline Array operator symbol(const Array& a, const Array& b) { return Apply(op, a, b); } \
  inline Array operator symbol(const Array& a, double b) { return Apply(op, a, b); }       \
  inline Array operator symbol(double a, const Array& b) { return Apply(op, ScalarLike(b, a), b); }
// NOLINTEND(bugprone-macro-parentheses)
RANKEX_ARRAY_OPERATOR(+, ScalarOp::kAdd)
RANKEX_ARRAY_OPERATOR(-, ScalarOp::kSubtract)
RANKEX_ARRAY_OPERATOR(*, ScalarOp::kMultiply)
RANKEX_ARRAY_OPERATOR(/, ScalarOp::kDivide)
RANKEX_ARRAY_OPERATOR(<, ScalarOp::kLess)
RANKEX_ARRAY_OPERATOR(<=, ScalarOp::kLessEqual)
RANKEX_ARRAY_OPERATOR(>, ScalarOp::kGreater)
RANKEX_ARRAY_OPERATOR(>=, ScalarOp::kGreaterEqual)
RANKEX_ARRAY_OPERATOR(&, ScalarOp::kAnd)
RANKEX_ARRAY_OPERATOR(|, ScalarOp::kOr)
#undef RANKEX_ARRAY_OPERATOR
inline Array operator-(const Array& x) { return Apply(ScalarOp::kNegate, x); }

inline Array Not(const Array& x) { return Apply(ScalarOp::kNot, x); }
inline Array Equal(const Array& a, const Array& b) { return Apply(ScalarOp::kEqual, a, b); }
inline Array Equal(const Array& a, double b) { return Apply(ScalarOp::kEqual, a, b); }
inline Array Maximum(const Array& a, const Array& b) { return Apply(ScalarOp::kMax, a, b); }
inline Array Maximum(const Array& a, double b) { return Apply(ScalarOp::kMax, a, b); }
inline Array Minimum(const Array& a, const Array& b) { return Apply(ScalarOp::kMin, a, b); }
inline Array Minimum(const Array& a, double b) { return Apply(ScalarOp::kMin, a, b); }
inline Array Abs(const Array& x) { return Apply(ScalarOp::kFabs, x); }
inline Array Exp(const Array& x) { return Apply(ScalarOp::kExp, x); }
inline Array Log(const Array& x) { return Apply(ScalarOp::kLog, x); }
inline Array Sqrt(const Array& x) { return Apply(ScalarOp::kSqrt, x); }
inline Array Relu(const Array& x) { return Apply(ScalarOp::kRelu, x); }
inline Array Sigmoid(const Array& x) { return Apply(ScalarOp::kSigmoid, x); }
inline Array Tanh(const Array& x) { return Apply(ScalarOp::kTanh, x); }

// To a whole number it truncates. Half and bfloat16 are held as float and not rounded, with a
// warning.
Array Cast(const Array& x, DataType type);
// Element by element; what is not selected has no effect, even if it is NaN.
Array Select(const Array& condition, const Array& a, const Array& b);
// One of two arrays of one shape, by a single condition. Only that one is computed.
Array If(const Array& condition, const Array& a, const Array& b);
Array FloorDivide(const Array& a, const Array& b);
// With the sign of `b`; kModulo has that of `a`.
Array FloorModulo(const Array& a, const Array& b);
// The same array, with the promise that its elements lie within `range`.
Array Bounded(Array x, Interval range);
// The same, with a check that no whole number is one beyond 2^53 that a cell has rounded.
Array Exact(const Array& x, absl::string_view what = "an operand");
// The same whole numbers, which may have left their type: wrapped around, or with a check.
Array Confined(const Array& x, Interval range);

// ---- Functions of one element (functions.cc).

Array Sign(const Array& x);
Array Round(const Array& x);  // Ties go to the even number.
Array Truncate(const Array& x);
Array IsInf(const Array& x);
Array Log1p(const Array& x);
Array Expm1(const Array& x);
Array Erfc(const Array& x);
Array ErfInverse(const Array& x);
Array NormalQuantile(const Array& p);
Array Asinh(const Array& x);
Array Acosh(const Array& x);
Array Atanh(const Array& x);
Array LogGamma(const Array& x);
Array Digamma(const Array& x);
Array Softplus(const Array& x);
Array Softsign(const Array& x);
Array LeakyRelu(const Array& x, double alpha);
Array Elu(const Array& x, double alpha = 1);
Array Selu(const Array& x, double alpha = 1.6732632423543772, double scale = 1.0507009873554805);
Array Gelu(const Array& x, bool approximate);
Array HardSigmoid(const Array& x, double alpha, double beta);

// On the two's complement of whole numbers. BitsOf() gives doubles along one more axis, the lowest
// bit first.
Array BitsOf(const Array& x, int count);
Array BitwiseAnd(const Array& a, const Array& b);
Array BitwiseOr(const Array& a, const Array& b);
Array BitwiseXor(const Array& a, const Array& b);
Array BitwiseNot(const Array& x);
// The shift is clamped to the type's width.
Array ShiftLeft(const Array& x, const Array& shift);
Array ShiftRight(const Array& x, const Array& shift);

// ---- Rearranging (layout.cc).

Shape BroadcastShapes(const Shape& a, const Shape& b);
Array BroadcastTo(const Array& x, const Shape& shape);
Array Transpose(const Array& x, const Axes& permutation);
Array MoveAxis(const Array& x, int64_t from, int64_t to);
Array ExpandDims(const Array& x, int64_t axis);
// Appends axes of size 1 until it has at least this rank.
Array WithRank(Array x, int rank);
Array Squeeze(const Array& x, const Axes& axes);
// One size may be kOpen.
Array Reshape(const Array& x, Shape shape);

// `count` elements, `step` apart. All must be in range.
struct Stride {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};
// Python's start:stop:step on an axis of `size`.
Stride ClampSlice(int64_t size, int64_t start, int64_t stop, int64_t step = 1);
Array Slice(const Array& x, const std::vector<Stride>& strides);
Array Slice(const Array& x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
// The same with a step of 1, where either scalar may depend on the data. They are not checked.
Array Slice(const Array& x, int axis, const Array& start, const Array& count);
// Python's start:stop, likewise.
Array SliceBetween(const Array& x, int64_t axis, const Array& start, const Array& stop);
// One position along an axis, without that axis.
Array Pick(const Array& x, int64_t axis, int64_t position);
Array Reverse(const Array& x, const Axes& axes);
std::vector<Array> Split(const Array& x, int64_t axis, const std::vector<int64_t>& sizes);
std::vector<Array> Unstack(const Array& x, int64_t axis);
Array Concat(const std::vector<Array>& pieces, int64_t axis);
Array Stack(const std::vector<Array>& pieces, int64_t axis);
Array Tile(const Array& x, const std::vector<int64_t>& repeats);

struct Padding {
  int64_t before = 0;
  int64_t after = 0;
};
enum class PadMode : uint8_t { kConstant, kReflect, kSymmetric, kEdge, kWrap };
// Negative padding crops. `value` is a scalar, by default Blank().
Array Pad(const Array& x, const std::vector<Padding>& padding, PadMode mode = PadMode::kConstant,
          const Array& value = {});

// Each element's position along `axis`.
Array Iota(Builder& builder, const Shape& shape, int64_t axis, DataType type = DataType::kInt64);
// The same for the elements of `x`, padded as they are.
Array Positions(const Array& x, int64_t axis);
// For each cell of the matrices in `shape`, how far it is right of the diagonal.
Array DiagonalOffsets(Builder& builder, const Shape& shape);
// The number of elements is worked out in `precision`, whose rounding can change it by one.
Array Range(const Array& start, const Array& limit, const Array& delta,
            DataType precision = DataType::kDouble);

// ---- Sizes that depend on the data (padded.cc). A `sizes` is a vector of whole numbers, of which
// those that are not known need an upper bound.

Array Length(const Array& x, int64_t axis);
Array ShapeOf(const Array& x, DataType type = DataType::kInt64);
// Only the first `length` positions along `axis` are real. Null makes them all real.
Array WithLength(Array x, int axis, const Array& length);
// The padded axes of `from` on `x`, which has its rank.
Array WithLengthsOf(Array x, const Array& from);
// The whole array, with its padding set to `fill`.
Array Unpadded(const Array& x, double fill);
// Cuts or pads an axis to `size`; a padded one stays so.
Array Resized(const Array& x, int axis, int64_t size);
// Refuses a padded array, and otherwise returns it.
Array Unvarying(const Array& x);
Array BroadcastToSizes(const Array& x, const Array& sizes);
Array ReshapeToSizes(const Array& x, const Array& sizes);
// A bound this large is only that of the number's type.
inline constexpr double kLargestSizeBound = 0x1p30;
// The upper bound of a scalar that gives a size.
int64_t SizeBound(const Array& size);

// ---- Folding axes (reduce.cc).

// No axes means no reduction. On bools kMin is "all" and kMax is "any".
Array Reduce(const Array& x, Aggregator aggregator, const Axes& axes, bool keep_dims = false);
// The axes from `first` up to `end`.
Axes AxisRange(int64_t first, int64_t end);
inline Axes AllAxes(const Array& x) { return AxisRange(0, x.rank()); }
Array All(const Array& x);
// The position of the kMax or kMin; of equal ones the first, or else the last.
Array ArgReduce(const Array& x, Aggregator aggregator, int64_t axis, bool last = false);
Array LogSumExp(const Array& x, const Axes& axes, bool keep_dims = false);
Array Softmax(const Array& x, int64_t axis);
Array LogSoftmax(const Array& x, int64_t axis);
Array MatMul(const Array& a, const Array& b);
Array Einsum(absl::string_view equation, const std::vector<Array>& operands);
// The sum of products over the labels that `result` lacks. Each operand has a label for each axis.
Array Contract(const Array& a, const Axes& a_labels, const Array& b, const Axes& b_labels,
               const Axes& result);
// What an empty reduction gives. For 64-bit numbers the extremes are at 2^53.
double Identity(Aggregator aggregator, DataType type);

// ---- Positions that the data gives (indexing.cc).

// What a position outside its axis means.
enum class Outside : uint8_t {
  kFails,      // A check fails.
  kFromEnd,    // A negative one counts from the end; any other fails a check.
  kArbitrary,  // It cannot happen, or its result is not used.
};
Array Gather(const Array& x, const Array& positions, int64_t axis, int64_t batch_dims = 0,
             Outside outside = Outside::kFails);
Array GatherNd(const Array& x, const Array& positions, int64_t batch_dims = 0,
               Outside outside = Outside::kFails);
// NumPy's take_along_axis. The result has the shape of `positions`.
Array GatherElements(const Array& x, const Array& positions, int64_t axis,
                     Outside outside = Outside::kFails);
// A position outside the depth gives `off` throughout.
Array OneHot(const Array& positions, int64_t depth, int64_t axis, const Array& on,
             const Array& off);
// Reverses the first `lengths[b]` steps of each sequence.
Array ReverseSequence(const Array& x, const Array& lengths, int64_t time_axis, int64_t batch_axis);
// How many along the last axis of `sorted` are below each value, or with `right` not above it.
// `sorted` is a vector, or has the leading axes of `values`.
Array SearchSorted(const Array& sorted, const Array& values, bool right);
// values[i] where x is keys[i], and `otherwise` elsewhere. The keys must be known, and of equal
// ones the last counts.
Array Lookup(const Array& keys, const Array& values, const Array& x, const Array& otherwise);

// ---- Sorting, running totals and scattering (order.cc). The optimizer knows how the first three
// are spelt, and runs them in linear or n log n time.

// The positions of the `k` largest or smallest, in order. Ties go to the lowest position, and NaN
// counts as the largest.
Array TopPositions(const Array& x, int64_t axis, int64_t k, bool largest = true);
// Under kSum, kProd, kMax or kMin.
Array Scan(const Array& x, Aggregator aggregator, int64_t axis, bool exclusive = false,
           bool reverse = false);
// Folds each element of `x` into the place along `axis` that `places`, broadcast to its shape,
// gives. Places outside [0, count) are dropped, and those left empty hold the Identity().
Array Scatter(const Array& x, const Array& places, int64_t axis, int64_t count,
              Aggregator aggregator);
// `base` with `updates` put in along `axis`, as above: folded in, or with no aggregator replacing
// what is there, the last one winning.
Array ScatterInto(const Array& base, const Array& updates, const Array& places, int64_t axis,
                  std::optional<Aggregator> aggregator, Outside outside = Outside::kFails);
// The same where the last axis of `places` addresses the leading axes of `base`.
Array ScatterNd(const Array& base, const Array& updates, const Array& places,
                std::optional<Aggregator> aggregator, Outside outside = Outside::kFails);
// The positions at which a vector of bools is true, padded.
Array TruePositions(const Array& mask);
// A row of coordinates for each element that is not zero, padded.
Array NonZero(const Array& x);
struct Distinct {
  Array values;     // In order of first appearance, padded.
  Array positions;  // Of each element among `values`.
};
Distinct Unique(const Array& x);

// ---- Layers (layers.cc). Images are [batch, spatial axes..., channels]; transposing is free.

// How a kernel moves along one spatial axis.
struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Padding padding;
};
// How many positions it spans, dilated.
int64_t Reach(const Window& window);
// The padding that gives ceil(extent / stride) outputs, with an odd cell after or else before.
Padding SamePadding(int64_t extent, const Window& window, bool odd_before = false);
// [batch, positions..., offsets within the window..., channels].
Array Patches(const Array& x, const std::vector<Window>& windows, double fill = 0);
// The filter is [spatial axes..., channels / groups, outputs].
Array Convolve(const Array& x, const Array& filter, const std::vector<Window>& windows);
// The gradient of Convolve() for an input with the spatial sizes `extents`.
Array ConvolveTransposed(const Array& x, const Array& filter, const std::vector<Window>& windows,
                         const Shape& extents);
// Under kMax, kSum or kAvg. Padding does not count towards an average.
Array Pool(const Array& x, Aggregator aggregator, const std::vector<Window>& windows);

struct Moments {
  Array mean;
  Array variance;
};
// The reduced axes are kept.
Moments MomentsOf(const Array& x, const Axes& axes);
// (x - mean) / sqrt(variance + epsilon) * scale + offset. The last two may be null.
Array Normalize(const Array& x, const Moments& moments, double epsilon, const Array& scale,
                const Array& offset);

struct Recurrence {
  std::vector<Array> history;  // For each part of the state: [time, batch, ...].
  std::vector<Array> last;
};
// Unrolls `step` over `inputs`, which are [time, batch, ...]; each part of the state is
// [batch, ...]. With `lengths`, one for each sequence, later steps leave the state as it is and
// have zeros in the history. More than `most_steps` are refused.
Recurrence Recur(
    const Array& inputs, std::vector<Array> state, const Array& lengths, bool reverse,
    int64_t most_steps,
    absl::FunctionRef<std::vector<Array>(const Array& input, const std::vector<Array>& state)>
        step);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_OPS_H_
