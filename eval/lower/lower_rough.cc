#include "eval/lower/lower_rough.h"

#include "absl/algorithm/container.h"
#include "eval/instructions/rough_instructions.h"
#include "eval/lower/lower_operation.h"
#include "optimizer/screen/rough.h"

namespace rankex {
namespace {

// The by-products of a left factor's rounding.
enum : uint8_t { kReaches, kScales };

FactorShape ShapeOf(const TensorType& factor, const Rough& rough) {
  const Dimensions all = factor.indexed_dimensions();
  return {Select(all, rough.reduced, false), Select(all, rough.reduced, true)};
}

Value LowerMatrixProduct(Emitter& emitter, FrameId frame, const Node& node,
                         const std::vector<Value>& operands) {
  const auto& rough = node.Get<Rough>();
  const Value left = EmitRepeat(emitter, frame, operands[0]);
  const Value& columns = operands[1];
  const Dimensions right = ShapeOf(emitter.graph().type(node.operands[1]), rough).kept;
  RoughProduct product = {.frame = left.index ? left.index->subspaces : frame,
                          .left = left.cells,
                          .shape = ShapeOf(emitter.graph().type(node.operands[0]), rough),
                          .packed = columns.cells.data,
                          .column_frame = columns.index ? columns.index->subspaces : kUnitFrame,
                          .columns_per_row = CellsOf(right)};
  std::optional<Index> index = left.index;
  if (rough.then) {
    std::vector<std::string> kept = index->names;
    std::erase_if(kept, [&](const std::string& name) {
      return absl::c_linear_search(rough.then->dimensions, name);
    });
    product.groups = EmitGroup(emitter, *index, kept);
    product.aggregator = rough.then->aggregator;
    index = product.groups->index;
  }
  const RoughResult result = EmitRoughProduct(emitter, product);
  if (columns.index) {
    index = index ? EmitMatch(emitter, frame, *index, *columns.index).index
                  : EmitRepeat(emitter, frame, columns).index;
  }
  return {.cells = Regroup({.data = result.products, .cell_type = CellType::kFloat},
                           index ? index->subspaces : frame, Chain(product.shape.kept, right)),
          .index = index,
          .by_products = {{result.reaches, left.index}}};
}

}  // namespace

Value LowerRough(Emitter& emitter, FrameId frame, const Node& node,
                 const std::vector<Value>& operands) {
  const auto& rough = node.Get<Rough>();
  const Value& first = operands[0];
  const FactorShape shape = ShapeOf(emitter.graph().type(node.operands[0]), rough);
  switch (rough.part) {
    case Rough::kColumns: {
      const RoundedColumns columns =
          EmitRoundColumns(emitter, first.index ? first.index->subspaces : kUnitFrame, first.cells,
                           shape, rough.in_bytes);
      return {.cells = columns.packed, .index = first.index, .by_products = {{columns.measures}}};
    }
    case Rough::kBytes: {
      const RoundedBytes rows = EmitRoundBytes(emitter, frame, first.cells, shape);
      return {.cells = rows.bytes, .by_products = {{rows.reaches}, {rows.scales}}};
    }
    case Rough::kProduct:
      if (!rough.in_bytes) return LowerMatrixProduct(emitter, frame, node, operands);
      return {EmitByteProduct(emitter, frame, {first.cells, first.by_products[kScales].cells},
                              shape, operands[1].cells.data)};
    case Rough::kReach:
      return first.by_products[kReaches];
    default:
      return {{.data = first.by_products[0].cells.data, .offset = rough.part - Rough::kCellGain}};
  }
}

}  // namespace rankex
