#ifndef RANKEX_EVAL_INSTRUCTIONS_PRODUCT_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_PRODUCT_INSTRUCTIONS_H_

#include <optional>
#include <string>
#include <vector>

#include "eval/instructions/index_instructions.h"

namespace rankex {

// A sum of products of dense arrays, with what may follow it.
struct Product {
  Cells a;
  Cells b;
  Dimensions shape;  // Of the join.
  std::vector<std::string> reduced;
  CellType precision = CellType::kFloat;
  std::optional<Cells> bias;
  std::optional<ScalarOp> activation;
};

// Sorts the dimensions into shared, left, right and reduced, and picks a matrix product, dot
// products or products across lanes. Nothing if the sum is too short for any of them to pay. What
// it does of the epilogue it takes out of `product`.
std::optional<Cells> EmitProduct(Emitter& emitter, FrameId frame, Product& product);

// The number of differing bits between int8 arrays, summed over `reduced`.
Cells EmitHamming(Emitter& emitter, FrameId frame, const Product& product);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_PRODUCT_INSTRUCTIONS_H_
