// Quantized values. Those of 8 bits or fewer are held in int8 cells, and their products are spelt
// as optimizer/integer_products.h knows them.

#ifndef RANKEX_IMPORTER_ONNX_QUANTIZED_H_
#define RANKEX_IMPORTER_ONNX_QUANTIZED_H_

#include "importer/onnx/call.h"

namespace rankex::onnx {

// An initializer, which must outlive the value.
Value StoredValue(array::Builder& builder, const NdArray& stored, int bits);

// `scale` and `zero` broadcast against `x`; `zero` may be null.
Value Quantize(const Array& x, const Array& scale, const Array& zero, DataType type, int bits = 8);
Value Dequantize(const Value& levels, const Array& scale, const Array& zero, DataType type);

// The levels less their zero point, which may be null, as doubles.
Array Centred(const Value& levels, const Array& zero);
// The product of two such, as int32.
Array IntegerMatMul(const Array& a, const Array& b);

// These work on the levels of what has been dequantized, where they can.
Array MatMulOf(const Value& a, const Value& b, bool transposes_a = false,
               bool transposes_b = false);
Value GatherFrom(const Value& x, const Array& positions, int64_t axis, array::Outside outside);

}  // namespace rankex::onnx

#endif  // RANKEX_IMPORTER_ONNX_QUANTIZED_H_
