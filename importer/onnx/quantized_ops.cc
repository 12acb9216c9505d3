// Quantization, and the operations on quantized values that the standard and ONNX Runtime have.

#include <algorithm>

#include "importer/onnx/quantized.h"

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

// A scale or a zero point that is one for all, or one for each position along an axis of `x`.
Array Parameter(const Array& given, const Array& x, int64_t axis) {
  if (!given) return given;
  return given.size() == 1 ? Reshape(given, {}) : given.rank() == 1 ? Along(given, x, axis) : given;
}

// Each position's of those for blocks of positions along an axis.
Array PerBlock(const Array& given, const Array& x, int64_t axis, int64_t block) {
  if (!given) return given;
  return Gather(given, Iota(*x.builder, {x.dim(axis)}, 0) / static_cast<double>(block), axis);
}

// Input `i` of QuantizeLinear or DequantizeLinear.
Array LinearParameter(const Call& c, size_t i) {
  const Array given = c.Optional(i);
  if (!given || given.size() == 1) return Parameter(given, c[0], 0);
  const int axis = c[0].Axis(c.Integer("axis", 1));
  if (c.Integer("block_size", 0) == 0) return Along(given, c[0], axis);
  return PerBlock(given, c[0], axis, c.Positive("block_size"));
}

Values QuantizeLinear(const Call& c) {
  const bool has_zero = static_cast<bool>(c.Optional(2));
  return {Quantize(c[0], LinearParameter(c, 1), LinearParameter(c, 2),
                   has_zero ? c[2].type : c.Type("output_dtype", DataType::kUint8),
                   has_zero ? c.input(2).levels.bits : 8)};
}

Values DequantizeLinear(const Call& c) {
  return {Dequantize(c.input(0), LinearParameter(c, 1), LinearParameter(c, 2),
                     c.Type("output_dtype", c[1].type))};
}

// The levels, the scale and the zero point.
Values QuantizeDynamically(const Array& x) {
  const Array least = Minimum(Reduce(x, Aggregator::kMin, AllAxes(x)), 0);
  const Array most = Maximum(Reduce(x, Aggregator::kMax, AllAxes(x)), 0);
  // Widening rounds a float scalar, whose last bit decides on which side of a tie a value falls.
  const auto rounded = [&](const Array& y) { return Cast(Cast(y, DataType::kDouble), x.type); };
  const Array scale =
      Select(Equal(most, least), ScalarLike(most, 1), rounded(rounded(most - least) / 255));
  const Value zero = Quantize(-least, scale, {}, DataType::kUint8);
  return {Quantize(x, scale, zero.array, DataType::kUint8), {scale}, zero};
}

// ---- Products.

Array Multiply(const Value& a, const Array& a_zero, const Value& b, const Array& b_zero) {
  return IntegerMatMul(Centred(a, Parameter(a_zero, a.AsArray(), a.array.rank() > 1 ? -2 : 0)),
                       Centred(b, Parameter(b_zero, b.AsArray(), -1)));
}

// An int32 product, times the scales of its rows and of its columns, plus a bias that may be null.
Array Rescaled(const Array& sums, const Array& a_scale, const Array& b_scale,
               const Array& bias = {}) {
  const Array scale =
      Parameter(a_scale, sums, sums.rank() > 1 ? -2 : 0) * Parameter(b_scale, sums, -1);
  const Array x = Cast(sums, scale.type) * scale;
  return bias ? x + bias : x;
}

// By the scale that is input `i`, and the zero point after it or else 0 of the type of `like`.
Values Requantized(const Call& c, const Array& x, size_t i, const Array& like) {
  const Array zero = c.Optional(i + 1);
  return {Quantize(x, Reshape(c[i], {}), zero ? Reshape(zero, {}) : zero,
                   zero ? zero.type : like.type)};
}

Values QLinearMatMul(const Call& c) {
  return Requantized(c, Rescaled(Multiply(c.input(0), c[2], c.input(3), c[5]), c[1], c[4]), 6,
                     c[0]);
}

Array MatMulIntegerToFloat(const Call& c) {
  return Rescaled(Multiply(c.input(0), c.Optional(4), c.input(1), c.Optional(5)), c[2], c[3],
                  c.Optional(6));
}

Array DynamicQuantizeMatMul(const Call& c) {
  const Values a = QuantizeDynamically(c[0]);
  return Rescaled(Multiply(a[0], a[2].array, c.input(1), c.Optional(3)), a[1].array, c[2],
                  c.Optional(4));
}

Values QGemm(const Call& c) {
  const auto matrix = [&](size_t i, const char* flag) {
    const bool transposes = c.Flag(flag);
    const Array x =
        Centred(c.input(i), Parameter(c[i + 2], OfRank(c[i], 2, "an operand"), transposes ? 0 : 1));
    return transposes ? Transpose(x, {1, 0}) : x;
  };
  const Array sums = IntegerMatMul(matrix(0, "transA"), matrix(3, "transB"));
  const Array x = Rescaled(c.Optional(6) ? sums + c[6] : sums, c[1] * c.Number("alpha", 1), c[4]);
  return c.Optional(7) ? Requantized(c, x, 7, c[0]) : Values{{x}};
}

// The float operation of that name on these inputs, with the node's attributes.
Array Translate(Call c, absl::string_view name, const Arrays& inputs) {
  c.inputs.clear();
  for (const Array& input : inputs) c.inputs.push_back({input});
  return std::get<Array (*)(const Call&)>(FindOperation(name)->translate)(c);
}

Array QAttention(const Call& c) {
  if (c.Optional(8) || c.Flag("do_rotary")) Refuse("a past state and do_rotary are not supported");
  const Array all =
      Rescaled(Multiply(c.input(0), c.Optional(6), c.input(1), c.Optional(7)), c[3], c[4], c[2]);
  const int64_t size = all.dim(-1) / 3;
  Arrays inputs = Split(all, -1, {size, size, size});
  inputs.insert(inputs.end(), {Array(), c.Optional(5)});
  return Translate(c, "com.microsoft.MultiHeadAttention", inputs);
}

// In doubles, in which the sums are exact.
Array ConvolveLevels(const Call& c, size_t x_zero, size_t w, size_t w_zero) {
  return Translate(c, "Conv",
                   {Centred(c.input(0), Parameter(c.Optional(x_zero), c[0], 1)),
                    Centred(c.input(w), Parameter(c.Optional(w_zero), c[w], 0))});
}

Values QLinearConv(const Call& c) {
  Array sums = ConvolveLevels(c, 2, 3, 5);
  if (c.Optional(8)) sums = sums + Along(Cast(c[8], sums.type), sums, 1);
  return Requantized(c, Cast(sums, c[1].type) * (Reshape(c[1], {}) * Parameter(c[4], sums, 1)), 6,
                     c[0]);
}

// ---- Weights of a few bits.

// The levels that an initializer's bytes hold along their last axis, the first in the lowest bits.
Value Unpacked(const Call& c, size_t i, int64_t bits) {
  const NdArray* stored = c.input(i).levels.stored;
  if (stored == nullptr || stored->type != DataType::kUint8 || stored->shape.empty())
    Refuse("input ", i, " must be an initializer of packed bytes");
  if (bits != 2 && bits != 4 && bits != 8) Refuse("bits is ", bits, ", not 2, 4 or 8");
  NdArray levels = {DataType::kUint8, stored->shape};
  levels.shape.back() *= 8 / bits;
  const std::shared_ptr<void> cells = AllocateCells(CellType::kInt8, levels.size());
  const auto* from = static_cast<const uint8_t*>(stored->data.get());
  for (size_t k = 0, count = levels.size(); k < count; ++k)
    static_cast<uint8_t*>(cells.get())[k] =
        from[k * bits / 8] >> (k * bits % 8) & ((1 << bits) - 1);
  levels.data = cells;
  Value value = StoredValue(c.builder, levels, 8);
  value.levels.stored = nullptr;
  return value;
}

// One for each of the `scales`. Those of a row are packed as the levels are, or are floats.
Array BlockZeros(const Call& c, size_t i, const Array& scales, int64_t bits) {
  if (!c.Optional(i)) return c.builder.Scalar(1 << (bits - 1), DataType::kFloat);
  if (c[i].type != DataType::kUint8) return Reshape(c[i], scales.shape);
  Shape rows = scales.shape;
  rows.back() = kOpen;
  return Slice(Reshape(Unpacked(c, i, bits).array, rows), -1, 0, scales.dim(-1));
}

// Whatever accuracy_level allows, the other operand is not quantized.
Array MatMulNBits(const Call& c) {
  if (c.Optional(4)) Refuse("g_idx is not supported");
  const int64_t bits = c.Integer("bits", 4);
  const Value levels = Unpacked(c, 1, bits);
  const int64_t columns = c.Positive("N");
  if (levels.array.rank() != 3 || levels.array.dim(0) != columns ||
      levels.array.dim(2) != c.Positive("block_size"))
    Refuse("the weights have the shape ", PrintShape(c[1].shape),
           ", which does not fit N and block_size");
  const Array scales = Reshape(c[2], {columns, levels.array.dim(1)});
  const Array blocks = Dequantize(levels, WithRank(scales, 3),
                                  WithRank(BlockZeros(c, 3, scales, bits), 3), c[0].type)
                           .array;
  const Array weights = Slice(Reshape(blocks, {columns, kOpen}), 1, 0, c.Positive("K"));
  const Array product = MatMul(c[0], Transpose(weights, {1, 0}));
  return c.Optional(5) ? product + c[5] : product;
}

Array GatherBlockQuantized(const Call& c) {
  const int64_t bits = c.Integer("bits", 4);
  const bool is_packed = c.input(0).levels.bits == 8;
  const Value levels = is_packed ? Unpacked(c, 0, bits) : c.input(0);
  const Array zeros = is_packed ? BlockZeros(c, 3, c[2], bits) : c.Optional(3);
  const int axis = c[0].Axis(c.Integer("gather_axis", 0));
  const int along = c[0].Axis(c.Integer("quantize_axis", 1));
  if (axis == along) Refuse("gathering along the axis of the blocks is not supported");
  // The rows are picked first, so that the table is never widened.
  const Value picked = GatherFrom(levels, c[1], axis, Outside::kFromEnd);
  const auto parameter = [&](const Array& x) {
    if (!x || x.rank() == 0) return x;
    return PerBlock(Gather(x, c[1], axis, 0, Outside::kFromEnd), picked.array,
                    along < axis ? along : along + c[1].rank() - 1, c.Positive("block_size", 128));
  };
  return Dequantize(picked, parameter(c[2]), parameter(zeros), c[2].type).array;
}

// ---- Float operations between a dequantization and a quantization.

// Input `i`, with its scale and its zero point after it.
Array Real(const Call& c, size_t i) {
  return Dequantize(c.input(i), Reshape(c[i + 1], {}), Parameter(c.Optional(i + 2), c[i], 0),
                    c[i + 1].type)
      .array;
}

Values Unary(const Call& c, absl::string_view name) {
  return Requantized(c, Translate(c, name, {Real(c, 0)}), 3, c[0]);
}

Values QLinearSoftmax(const Call& c) {
  Call of_its_opset = c;
  of_its_opset.opset = c.Integer("opset");
  return Unary(of_its_opset, "Softmax");
}

Values QLinearConcat(const Call& c) {
  Arrays pieces;
  for (size_t i = 2; i < c.inputs.size(); i += 3) pieces.push_back(Real(c, i));
  return Requantized(c, Concat(pieces, c.Integer("axis")), 0, c[2]);
}

using C = const Call&;

constexpr Operation kQuantizedOperations[] = {
    {"ConvInteger", [](C c) { return Cast(ConvolveLevels(c, 2, 1, 3), DataType::kInt32); }},
    {"DequantizeLinear", DequantizeLinear},
    {"DynamicQuantizeLinear", [](C c) { return QuantizeDynamically(c[0]); }},
    {"MatMulInteger",
     [](C c) { return Multiply(c.input(0), c.Optional(2), c.input(1), c.Optional(3)); }},
    {"QLinearConv", QLinearConv},
    {"QLinearMatMul", QLinearMatMul},
    {"QuantizeLinear", QuantizeLinear},
    {"com.microsoft.DequantizeLinear", DequantizeLinear},
    {"com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul},
    {"com.microsoft.GatherBlockQuantized", GatherBlockQuantized},
    {"com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat},
    {"com.microsoft.MatMulNBits", MatMulNBits},
    {"com.microsoft.QAttention", QAttention},
    {"com.microsoft.QGemm", QGemm},
    {"com.microsoft.QLinearAdd",
     [](C c) { return Requantized(c, Real(c, 0) + Real(c, 3), 6, c[0]); }},
    {"com.microsoft.QLinearAveragePool", [](C c) { return Unary(c, "AveragePool"); }},
    {"com.microsoft.QLinearConcat", QLinearConcat},
    {"com.microsoft.QLinearGlobalAveragePool", [](C c) { return Unary(c, "GlobalAveragePool"); }},
    {"com.microsoft.QLinearLeakyRelu", [](C c) { return Unary(c, "LeakyRelu"); }},
    {"com.microsoft.QLinearMul",
     [](C c) { return Requantized(c, Real(c, 0) * Real(c, 3), 6, c[0]); }},
    {"com.microsoft.QLinearReduceMean", [](C c) { return Unary(c, "ReduceMean"); }},
    {"com.microsoft.QLinearSigmoid", [](C c) { return Unary(c, "Sigmoid"); }},
    {"com.microsoft.QLinearSoftmax", QLinearSoftmax},
    {"com.microsoft.QLinearWhere",
     [](C c) { return Requantized(c, Select(c[0], Real(c, 1), Real(c, 4)), 7, c[1]); }},
    {"com.microsoft.QuantizeLinear", QuantizeLinear},
};

}  // namespace

absl::Span<const Operation> QuantizedOperations() { return kQuantizedOperations; }

}  // namespace rankex::onnx
