#include "eval/lower/lower_operation.h"

#include <algorithm>
#include <cstring>

#include "eval/instructions/attention_instruction.h"
#include "eval/instructions/copy_instructions.h"
#include "eval/instructions/forest_instructions.h"
#include "eval/instructions/hash_instructions.h"
#include "eval/instructions/index_instructions.h"
#include "eval/instructions/integer_product.h"
#include "eval/instructions/sequence_instructions.h"
#include "eval/instructions/token_instructions.h"
#include "eval/lower/lower_reduction.h"
#include "eval/lower/lower_rough.h"
#include "expression/operations.h"
#include "optimizer/fused.h"
#include "tensor/column.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

// What every operation's lowering is given.
struct Operation {
  Emitter& emitter;
  FrameId frame;
  const Node& node;
  std::vector<Value> operands;

  Graph& graph() const { return emitter.graph(); }
  const TensorType& type(size_t operand) const { return graph().type(node.operands[operand]); }
  Dimensions shape() const { return node.type->indexed_dimensions(); }
  CellType cell_type() const { return node.type->cell_type(); }
};

Value LowerCellwise(const Operation& op) {
  NodeId lambda = op.node.op == Op::kJoin ? op.node.body : AddArgument(op.graph(), 0);
  if (op.node.op == Op::kApply || op.node.op == Op::kIn) {
    Node body = op.node;
    for (size_t i = 0; i < body.operands.size(); ++i) body.operands[i] = AddArgument(op.graph(), i);
    lambda = op.graph().Add(std::move(body), {});
  }
  // Widening changes no value, so the cells can stay as they are stored.
  const CellType stored =
      op.operands.size() == 1 ? op.operands[0].cells.cell_type : CellType::kDouble;
  if (op.operands.size() == 1 && op.graph()[lambda].op == Op::kArgument &&
      op.cell_type() <= stored) {
    return op.operands[0];
  }
  const Joined joined = JoinSubspaces(op.emitter, op.frame, op.operands);
  return {EmitCells(op.emitter, joined.frame, lambda, joined.cells,
                    StoredOrder(op.shape(), joined.cells), op.cell_type()),
          joined.index};
}

Value LowerMerge(const Operation& op) {
  Emitter& emitter = op.emitter;
  const Value a = EmitRepeat(emitter, op.frame, op.operands[0]);
  const Value b = EmitRepeat(emitter, op.frame, op.operands[1]);
  const Pairs pairs = EmitMatch(emitter, op.frame, *a.index, *b.index);
  const Combined all = EmitUnion(emitter, *a.index, *b.index, pairs);
  const FrameId both = pairs.index.subspaces;
  const Cells merged = EmitCells(emitter, both, op.node.body,
                                 {emitter.Through(a.cells, a.index->subspaces, pairs.left, both),
                                  emitter.Through(b.cells, b.index->subspaces, pairs.right, both)},
                                 op.shape(), op.cell_type());
  return {EmitInterleave(emitter, all.index.subspaces,
                         {{a.cells, a.index->subspaces, all.first},
                          {b.cells, b.index->subspaces, all.second},
                          {merged, both, emitter.Compose(all.first, pairs.left, both)}},
                         op.shape(), op.cell_type()),
          all.index};
}

Value LowerRename(const Operation& op) {
  const auto& renaming = op.node.Get<Renaming>();
  Value value = op.operands[0];
  for (auto& [name, stride] : value.cells.strides) name = NewName(renaming, name);
  if (!value.index) return value;
  for (std::string& name : value.index->names) name = NewName(renaming, name);
  return value;
}

// Applies a view to cells that lie along `axes`, by splitting its offset and strides into digits.
// False if a step of the view would carry from one axis into the next.
bool ApplyView(const View& view, const Dimensions& shape, const Axes& axes, Cells& cells) {
  std::vector<int64_t> lowest(axes.size());
  std::vector<int64_t> highest(axes.size());
  const auto place = [&](int64_t position, int64_t least, int64_t most) {
    int64_t offset = 0;
    for (size_t d = axes.size(); d-- > 0; position /= static_cast<int64_t>(axes[d].size)) {
      const int64_t digit = d == 0 ? position : position % static_cast<int64_t>(axes[d].size);
      lowest[d] += std::min(digit * least, digit * most);
      highest[d] += std::max(digit * least, digit * most);
      offset += digit * axes[d].stride;
    }
    return offset;
  };
  cells.offset += place(view.offset, 1, 1);
  cells.strides.clear();
  for (size_t d = 0; d < shape.size(); ++d) {
    cells.strides.emplace_back(shape[d].name,
                               place(view.strides[d], 0, static_cast<int64_t>(shape[d].size) - 1));
  }
  for (size_t d = 0; d < axes.size(); ++d) {
    if (lowest[d] < 0 || highest[d] >= static_cast<int64_t>(axes[d].size)) return false;
  }
  return true;
}

Value LowerView(const Operation& op) {
  const Dimensions from = op.type(0).indexed_dimensions();
  const Cells& source = op.operands[0].cells;
  Cells cells = source;
  if (!ApplyView(op.node.Get<View>(), op.shape(), source.Collapse(from), cells)) {
    cells = Materialize(op.emitter, source, from, source.cell_type);
    ApplyView(op.node.Get<View>(), op.shape(), cells.Collapse(from), cells);
  }
  std::optional<Index> index = op.operands[0].index;
  if (index) index->names = {op.node.type->mapped_dimensions()[0].name};
  return {cells, index};
}

Value LowerForest(const Operation& op) {
  std::vector<Cells> cells;
  cells.reserve(op.operands.size());
  for (const Value& operand : op.operands) cells.push_back(operand.cells);
  return {EmitForest(op.emitter, op.frame, op.node.Get<Forest>(), cells, op.shape())};
}

Value LowerGather(const Operation& op) {
  const Joined joined = JoinSubspaces(op.emitter, op.frame, op.operands);
  std::vector<GatherAxis> axes;
  for (const std::string& name : op.node.Get<GatherDimensions>()) {
    axes.push_back({*op.type(0).Find(name), joined.cells[axes.size() + 1]});
  }
  return {EmitGather(op.emitter, joined.frame, joined.cells[0], axes, op.shape()), joined.index};
}

Value LowerAttention(const Operation& op) {
  const Joined keys = JoinSubspaces(op.emitter, op.frame, {op.operands[1], op.operands[2]});
  std::vector<Value> operands = op.operands;
  operands[1] = {keys.cells[0], keys.index};
  operands[2] = {keys.cells[1], keys.index};
  return EmitAttention(op.emitter, op.frame, op.node, std::move(operands));
}

Value LowerIntegerProduct(const Operation& op) {
  const Joined joined = JoinSubspaces(op.emitter, op.frame, op.operands);
  return {EmitIntegerProduct(op.emitter, joined.frame, op.node, joined.cells), joined.index};
}

// An index out of range leaves no subspaces at all, where in a dense tensor it leaves zeros.
Value DropOutOfRange(const Operation& op, const Value& value, const std::vector<GatherAxis>& axes) {
  Graph& graph = op.graph();
  const auto apply = [&](ScalarOp scalar_op, NodeId a, NodeId b) {
    return *AddApply(graph, scalar_op, {a, b});
  };
  NodeId inside = graph.AddNumber(1);
  std::vector<Cells> indexes;
  for (const GatherAxis& axis : axes) {
    const NodeId index = AddArgument(graph, indexes.size());
    const NodeId size = graph.AddNumber(static_cast<double>(axis.dimension.size));
    inside = apply(ScalarOp::kAnd, inside, apply(ScalarOp::kGreater, index, graph.AddNumber(-1)));
    inside = apply(ScalarOp::kAnd, inside, apply(ScalarOp::kLess, index, size));
    indexes.push_back(axis.indexes);
  }
  return KeepSubspaces(op.emitter, EmitRepeat(op.emitter, op.frame, value),
                       EmitCells(op.emitter, op.frame, inside, indexes, {}, CellType::kDouble));
}

Value LowerPeek(const Operation& op) {
  Emitter& emitter = op.emitter;
  Value value = op.operands[0];
  std::vector<GatherAxis> gathered;
  std::vector<AddressLabel> labels;
  std::vector<std::string> peeked;
  size_t next = 1;
  for (const auto& [name, literal] : op.node.Get<PeekAddress>()) {
    const Dimension& dimension = *op.type(0).Find(name);
    if (dimension.is_mapped()) {
      peeked.push_back(name);
      labels.push_back({name, literal ? emitter.Intern(*literal) : kNoLabel});
      if (!literal) labels.back().computed = op.operands[next++].cells;
    } else if (literal) {
      value.cells.offset +=
          value.cells.Stride(name) * static_cast<int64_t>(*ParseIndex(dimension, *literal));
      std::erase_if(value.cells.strides,
                    [&](const auto& stride) { return stride.first == dimension.name; });
    } else {
      gathered.push_back({dimension, op.operands[next++].cells});
    }
  }
  if (!labels.empty()) {
    const bool fixed = std::none_of(labels.begin(), labels.end(), [](const AddressLabel& label) {
      return label.computed && label.computed->frame != kUnitFrame;
    });
    const bool is_computed = std::ranges::any_of(
        labels, [](const AddressLabel& label) { return label.computed.has_value(); });
    const bool waits = is_computed && (!fixed || value.index->frame == kUnitFrame);
    const Index address = EmitAddress(emitter, fixed ? kUnitFrame : op.frame, labels,
                                      waits ? value.index->labels : kNoSlot);
    const Pairs found = EmitMatch(emitter, op.frame, *value.index, address, peeked);
    value = {
        emitter.Through(value.cells, value.index->subspaces, found.left, found.index.subspaces),
        found.index};
  }
  if (!gathered.empty()) {
    if (!op.node.type->is_dense()) value = DropOutOfRange(op, value, gathered);
    const Joined rows = JoinSubspaces(emitter, op.frame, {value});
    value = {EmitGather(emitter, rows.frame, rows.cells[0], gathered, op.shape()), rows.index};
  }
  if (labels.empty() || !op.node.type->is_dense()) return value;
  // A row has one subspace or none. The maximum of one cell is that cell, and of none it is 0.
  return {EmitFold(emitter, value.index->subspaces,
                   {.lambda = AddArgument(op.graph(), 0),
                    .operands = {value.cells},
                    .shape = op.shape(),
                    .cell_type = Decay(value.cells.cell_type),
                    .aggregator = Aggregator::kMax,
                    .reduced = peeked,
                    .segments = Segments{value.index->offsets, op.frame}})};
}

Value LowerConcat(const Operation& op) {
  const Joined joined = JoinSubspaces(op.emitter, op.frame, op.operands);
  const auto& along = op.node.Get<Dimension>();
  const size_t stride = op.node.type->Stride(along.name);
  std::vector<AssembledPart> parts;
  size_t start = 0;
  for (size_t i = 0; i < joined.cells.size(); ++i) {
    const Dimension* own = op.type(i).Find(along.name);
    const Dimension piece{along.name, own != nullptr ? own->size : 1};
    Dimensions shape = op.shape();
    std::replace(shape.begin(), shape.end(), along, piece);
    parts.push_back({joined.cells[i], std::move(shape), start, piece.size * stride});
    start += piece.size * stride;
  }
  return {EmitAssemble(op.emitter, joined.frame, parts, start, op.shape(), op.cell_type()),
          joined.index};
}

Value LowerLiteral(const Operation& op) {
  const TensorType& type = *op.node.type;
  const size_t size = type.subspace_size();
  // The labels are a constant, in which subspaces are numbered as they first appear.
  TensorBuilder skeleton(*TensorType::Make(CellType::kDouble, type.mapped_dimensions()));
  std::vector<AssembledPart> parts;
  for (const CellAddress& address : op.node.Get<std::vector<CellAddress>>()) {
    const bool is_new = !skeleton.Contains(address.labels);
    double& number = skeleton.Subspace(address.labels)[0];
    if (is_new) number = static_cast<double>(skeleton.cell_count() - 1);
    parts.push_back(
        {op.operands[parts.size()].cells, {}, static_cast<size_t>(number) * size + address.offset});
  }
  const size_t total = skeleton.cell_count() * size;
  if (type.is_dense())
    return {EmitAssemble(op.emitter, op.frame, parts, total, op.shape(), op.cell_type())};
  const Cells cells =
      EmitAssemble(op.emitter, op.frame, parts, total, {{"cells", total}}, op.cell_type());
  const Value labels =
      EmitRepeat(op.emitter, op.frame, LowerConstant(op.emitter, skeleton.Build(), "labels"));
  return {Regroup(cells, labels.index->subspaces, op.shape()), labels.index};
}

Value LowerCellOrder(const Operation& op) {
  const Value value = EmitRepeat(op.emitter, op.frame, op.operands[0]);
  return {EmitCellOrder(op.emitter, op.frame, value, *op.node.type,
                        op.node.scalar_op == ScalarOp::kMax),
          value.index};
}

Value LowerUnpackBits(const Operation& op) {
  const Joined rows = JoinSubspaces(op.emitter, op.frame, op.operands);
  const Dimensions packed = op.type(0).indexed_dimensions();
  const PackedBits bits{Materialize(op.emitter, rows.cells[0], packed, CellType::kInt8),
                        op.node.Get<BitOrder>() == BitOrder::kBig};
  return {EmitUnpackBits(op.emitter, rows.frame, bits, op.shape(), op.cell_type()), rows.index,
          bits};
}

}  // namespace

Value LowerConstant(Emitter& emitter, const Tensor& value, const std::string& name) {
  const std::string shown = !name.empty()             ? name
                            : value.cell_count() <= 4 ? PrintLiteral(value)
                                                      : "a constant";
  if (value.type().is_dense()) {
    return EmitLoad(emitter, kUnitFrame, {emitter.NewConstant(shown, value.shared_cells())},
                    value.type());
  }
  const auto column = std::make_shared<Column>(value.type());
  column->Append(value);
  emitter.listing().sparse_constants.push_back(column);
  const ColumnView view = column->view();
  return EmitLoad(emitter, kUnitFrame,
                  {emitter.NewConstant(shown, {column, view.cells}),
                   emitter.NewConstant(shown, {column, view.offsets}),
                   emitter.NewConstant(shown, {column, view.labels})},
                  value.type());
}

Joined JoinSubspaces(Emitter& emitter, FrameId frame, const std::vector<Value>& operands) {
  Joined joined{.frame = frame};
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value& next = operands[i];
    joined.cells.push_back(next.cells);
    if (!next.index || next.index == joined.index) continue;
    if (!joined.index) {
      joined.index = next.index;
      continue;
    }
    const Pairs pairs = EmitMatch(emitter, frame, *joined.index, *next.index);
    for (size_t j = 0; j <= i; ++j) {
      if (!operands[j].index) continue;
      joined.cells[j] =
          emitter.Through(joined.cells[j], (j < i ? joined.index : next.index)->subspaces,
                          j < i ? pairs.left : pairs.right, pairs.index.subspaces);
    }
    joined.index = pairs.index;
  }
  if (!joined.index) return joined;
  if (joined.index->frame != frame) {
    // Repeating cells that are their own row numbers gives the map that the others need.
    const Index old = *joined.index;
    const Value repeated = EmitRepeat(emitter, frame, {{.frame = old.subspaces}, old});
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i].index) continue;
      joined.cells[i] = emitter.Through(joined.cells[i], old.subspaces, repeated.cells.map,
                                        repeated.index->subspaces);
    }
    joined.index = repeated.index;
  }
  joined.frame = joined.index->subspaces;
  return joined;
}

Value KeepSubspaces(Emitter& emitter, const Value& value, const Cells& condition) {
  const FrameId all = value.index->subspaces;
  const FrameId kept = EmitBranch(emitter, all, condition).first;
  const Index index = EmitSubset(emitter, *value.index, kept);
  return {emitter.Through(value.cells, all, emitter.frame(kept).map, index.subspaces), index};
}

Cells Regroup(Cells cells, FrameId frame, const Dimensions& shape) {
  cells.frame = frame;
  cells.row_stride = frame == kUnitFrame ? 0 : CellsOf(shape);
  cells.LayOutRowMajor(shape);
  return cells;
}

Value LowerOperation(Emitter& emitter, FrameId frame, const Node& node,
                     std::vector<Value> operands) {
  const Operation op{emitter, frame, node, std::move(operands)};
  switch (node.op) {
    case Op::kReduce:
    case Op::kContraction:
      return LowerReduction(emitter, frame, node, op.operands);
    case Op::kMerge:
      return LowerMerge(op);
    case Op::kRename:
      return LowerRename(op);
    case Op::kConcat:
      return LowerConcat(op);
    case Op::kCellOrder:
      return LowerCellOrder(op);
    case Op::kPeek:
      return LowerPeek(op);
    case Op::kLiteral:
      return LowerLiteral(op);
    case Op::kView:
      return LowerView(op);
    case Op::kGather:
      return LowerGather(op);
    case Op::kForest:
      return LowerForest(op);
    case Op::kOrder:
    case Op::kScan:
    case Op::kScatter:
      return {EmitSequence(op.emitter, op.frame, op.node, op.operands)};
    case Op::kAttention:
      return LowerAttention(op);
    case Op::kIntegerProduct:
      return LowerIntegerProduct(op);
    case Op::kPositions:
      return EmitPositions(emitter, frame, op.operands[0].cells, op.type(0).dimensions()[0]);
    case Op::kSpread:
      return {EmitSpread(emitter, frame, op.operands[0], *node.type, node.number)};
    case Op::kRough:
      return LowerRough(emitter, frame, node, op.operands);
    case Op::kUnpackBits:
      return LowerUnpackBits(op);
    default:
      return LowerCellwise(op);
  }
}

}  // namespace rankex
