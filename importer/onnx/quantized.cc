#include "importer/onnx/quantized.h"

#include <algorithm>

namespace rankex::onnx {
namespace {

using namespace array;  // NOLINT(google-build-using-namespace): translations read as formulas.

bool IsByte(DataType type) { return type == DataType::kInt8 || type == DataType::kUint8; }
double OffsetOf(DataType type) { return type == DataType::kUint8 ? 128 : 0; }

// Whole numbers and doubles have the same cells.
Array Relabelled(Array x, DataType type) {
  x.type = type;
  return x;
}

// Whole numbers from -128 to 127, as doubles that the graph shows to come from int8 cells.
Array AsBytes(const Array& x) {
  if (x.definition->type.is_scalar()) return Cast(x, DataType::kDouble);
  Array like = Relabelled(x, DataType::kDouble);
  like.range = {-128, 127};
  return x.builder->Define(like, CellCast(Reference(x), CellType::kInt8), CellType::kInt8);
}

Value FromBytes(const Array& bytes, DataType type) {
  const double offset = OffsetOf(type);
  return {.array = Relabelled(offset == 0 ? bytes : bytes + offset, type),
          .levels = {.bytes = bytes, .type = type}};
}

Array BytesOf(const Value& levels) {
  if (levels.levels.bytes) return levels.levels.bytes;
  const Array& x = levels.AsArray();
  return AsBytes(Cast(x, DataType::kDouble) - OffsetOf(x.type));
}

// What is taken from the bytes to centre them.
Array ZeroOfBytes(const Array& zero, DataType levels, DataType type, Builder& builder) {
  return (zero ? Cast(zero, type) : builder.Scalar(0, type)) - OffsetOf(levels);
}

// As a dequantized matrix has it, or null if it changes along the axis that a product sums.
Array PerLine(const Array& parameter, const Array& x, bool transposes, int summed) {
  Array whole = BroadcastTo(parameter, x.shape);
  if (transposes) whole = MoveAxis(whole, -1, -2);
  return whole.dimensions[whole.Axis(summed)] == kNoDimension ? Slice(whole, summed, 0, 1)
                                                              : Array();
}

}  // namespace

Value StoredValue(Builder& builder, const NdArray& stored, int bits) {
  Value value;
  if (IsByte(stored.type)) {
    NdArray bytes = {DataType::kInt8, stored.shape, stored.data};
    if (stored.type == DataType::kUint8) {
      const std::shared_ptr<void> shifted = AllocateCells(CellType::kInt8, stored.size());
      const auto* from = static_cast<const uint8_t*>(stored.data.get());
      std::transform(from, from + stored.size(), static_cast<uint8_t*>(shifted.get()),
                     [](uint8_t level) { return level ^ 0x80; });
      bytes.data = shifted;
    }
    const Array constant = builder.Constant(bytes);
    if (!constant.is_known())
      value = FromBytes(Relabelled(constant, DataType::kDouble), stored.type);
  }
  if (!value.array) value.array = builder.Constant(stored);
  value.levels.stored = &stored;
  value.levels.bits = bits;
  return value;
}

Value Quantize(const Array& x, const Array& scale, const Array& zero, DataType type, int bits) {
  const double shrink = bits < 8 ? 1 << (8 - bits) : 1;
  const double lowest = Info(type).lowest / shrink;
  const double highest = (Info(type).highest + 1) / shrink - 1;
  const Array steps = Cast(x, DataType::kFloat) / Cast(scale, DataType::kFloat);
  if (!IsByte(type) || steps.definition->type.is_scalar()) {
    const Array level = zero ? Round(steps) + Cast(zero, DataType::kFloat) : Round(steps);
    return {Cast(Minimum(Maximum(level, lowest), highest), type)};
  }
  // Floats this large are whole numbers, so the first addition rounds, with ties to even.
  constexpr double kRounder = 0x1.8p23;
  const Array byte =
      steps + kRounder + (ZeroOfBytes(zero, type, DataType::kFloat, *x.builder) - kRounder);
  const double offset = OffsetOf(type);
  return FromBytes(AsBytes(Minimum(Maximum(byte, lowest - offset), highest - offset)), type);
}

Value Dequantize(const Value& levels, const Array& scale, const Array& zero, DataType type) {
  const DataType from = levels.AsArray().type;
  if (!IsByte(from)) {
    const Array x = Cast(levels.array, type);
    return {(zero ? x - Cast(zero, type) : x) * Cast(scale, type)};
  }
  const Array bytes = BytesOf(levels);
  return {.array = (Cast(bytes, type) - ZeroOfBytes(zero, from, type, *scale.builder)) *
                   Cast(scale, type),
          .levels = {.bytes = bytes, .type = from, .scale = scale, .zero = zero}};
}

Array Centred(const Value& levels, const Array& zero) {
  const Array& x = levels.AsArray();
  if (!IsByte(x.type)) Refuse("an operand is ", Info(x.type).name, ", and not int8 or uint8");
  return BytesOf(levels) - ZeroOfBytes(zero, x.type, DataType::kDouble, *x.builder);
}

Array IntegerMatMul(const Array& a, const Array& b) {
  const double most = 255.0 * 255 * static_cast<double>(a.rank() > 0 ? a.dim(-1) : 1);
  return Confined(Relabelled(MatMul(a, b), DataType::kInt32), {-most, most});
}

Array MatMulOf(const Value& a, const Value& b, bool transposes_a, bool transposes_b) {
  const auto turned = [](const Array& x, bool transposes) {
    return transposes ? MoveAxis(x, -1, -2) : x;
  };
  // Only weights are worth packing as bytes.
  const bool is_quantized = a.levels.scale && b.levels.scale && a.array.rank() >= 2 &&
                            b.array.rank() == 2 && a.array.builder->InputsOf(b.array).empty();
  const Array a_scale = is_quantized ? PerLine(a.levels.scale, a.array, transposes_a, -1) : Array();
  const Array b_scale = is_quantized ? PerLine(b.levels.scale, b.array, transposes_b, -2) : Array();
  if (!a_scale || !b_scale)
    return MatMul(turned(a.AsArray(), transposes_a), turned(b.AsArray(), transposes_b));
  const auto centred = [](const Value& x) {
    return Centred(FromBytes(x.levels.bytes, x.levels.type), x.levels.zero);
  };
  const Array sums =
      IntegerMatMul(turned(centred(a), transposes_a), turned(centred(b), transposes_b));
  return Cast(sums, a.array.type) * (Cast(a_scale, a.array.type) * Cast(b_scale, a.array.type));
}

Value GatherFrom(const Value& x, const Array& positions, int64_t axis, Outside outside) {
  const auto gather = [&](const Array& part) {
    if (!part || (part.rank() == 0 && x.AsArray().rank() > 0)) return part;
    return Gather(BroadcastTo(part, x.array.shape), positions, axis, 0, outside);
  };
  const Levels& levels = x.levels;
  if (!levels.bytes) return {Gather(x.AsArray(), positions, axis, 0, outside)};
  Value picked = FromBytes(gather(levels.bytes), levels.type);
  if (!levels.scale) return picked;
  return Dequantize(picked, gather(levels.scale), gather(levels.zero), x.array.type);
}

}  // namespace rankex::onnx
