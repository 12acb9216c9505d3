// Instructions that multiply by a packed matrix.

#ifndef RANKEX_EVAL_INSTRUCTIONS_MATRIX_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_MATRIX_INSTRUCTIONS_H_

#include "eval/instructions/hash_instructions.h"
#include "eval/instructions/product_instructions.h"

namespace rankex {

// The dimensions of a product, without those of size 1.
struct ProductShape {
  Dimensions shared;
  Dimensions left;
  Dimensions right;
  Dimensions reduced;
};

// A matrix product for each index of the shared dimensions. `product.b` is packed in its own frame
// and stage; if that is the unit frame, the rows of `frame` are more rows of the left matrix.
Cells EmitMatrixProduct(Emitter& emitter, FrameId frame, Product& product,
                        const ProductShape& shape);

// The products of each row of `product.a` in `frame` with every subspace of `product.b`, whose
// index `table` is the same for all rows: one matrix product. The result has the subspaces of the
// table for each row in turn or, with `groups`, for each group of rows after aggregating.
struct TableProduct {
  Product product;
  FrameId frame = kUnitFrame;
  Index table;
  std::optional<Groups> groups;
  Aggregator aggregator = Aggregator::kMax;
  // If `product.a` is these bits, all reduced, and the precision is float: a table of sums is used.
  std::optional<PackedBits> bits;
};
Slot EmitTableProduct(Emitter& emitter, const TableProduct& job);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_MATRIX_INSTRUCTIONS_H_
