#include "eval/lower/lower_reduction.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "eval/instructions/hash_instructions.h"
#include "eval/instructions/matrix_instructions.h"
#include "eval/instructions/sparse_dot.h"
#include "eval/lower/lower_operation.h"
#include "expression/operations.h"
#include "optimizer/fused.h"

namespace rankex {
namespace {

std::vector<std::string> Except(std::vector<std::string> names,
                                const std::vector<std::string>& dropped) {
  std::erase_if(names,
                [&](const std::string& name) { return absl::c_linear_search(dropped, name); });
  return names;
}

bool ReducesLabels(const std::optional<Index>& index, const std::vector<std::string>& reduced) {
  return index && Except(index->names, reduced).size() < index->names.size();
}

// Whether a sparse value is the same for all rows.
bool IsTable(const Value& value) { return value.index && value.index->frame == kUnitFrame; }

// Completes a fold over joined operands, across their subspaces if it reduces a mapped dimension.
Value FoldJoined(Emitter& emitter, Joined joined, Fold fold) {
  fold.operands = std::move(joined.cells);
  if (!ReducesLabels(joined.index, fold.reduced)) {
    return {EmitFold(emitter, joined.frame, std::move(fold)), joined.index};
  }
  const std::vector<std::string> kept = Except(joined.index->names, fold.reduced);
  if (kept.empty()) {
    fold.segments = Segments{joined.index->offsets, joined.index->frame};
    return {EmitFold(emitter, joined.frame, std::move(fold))};
  }
  const Groups groups = EmitGroup(emitter, *joined.index, kept);
  for (Cells& cells : fold.operands) {
    cells = emitter.Through(cells, joined.frame, groups.members, joined.frame);
  }
  fold.segments = groups.segments;
  return {EmitFold(emitter, joined.frame, std::move(fold)), groups.index};
}

class ContractionLowering {
 public:
  ContractionLowering(Emitter& emitter, FrameId frame, const Node& node,
                      std::vector<Value> operands)
      : emitter_(emitter),
        graph_(emitter.graph()),
        frame_(frame),
        node_(node),
        contraction_(node.Get<Contraction>()),
        factors_(std::move(operands)),
        then_(contraction_.then) {
    product_ = {
        .shape = JoinedType(graph_, absl::MakeConstSpan(node.operands).first(contraction_.factors))
                     .indexed_dimensions(),
        .reduced = contraction_.reduction.dimensions,
        .precision = contraction_.cell_type,
        .activation = contraction_.activation};
    if (factors_.size() > contraction_.factors) bias_ = factors_.back();
    // One with tokens is added afterwards, where its subspaces meet the product's.
    if (bias_ && !bias_->index) product_.bias = bias_->cells;
    if (bias_ && bias_->index) late_activation_ = std::exchange(product_.activation, std::nullopt);
    factors_.resize(contraction_.factors);
    kept_ = Select(product_.shape, product_.reduced, false);
  }

  Value Lower() {
    std::optional<Value> value = IsSumOfProducts(graph_, node_) ? WithTable() : std::nullopt;
    if (!value && IsSumOfProducts(graph_, node_)) value = AsSparseDot();
    if (!value) value = PairByPair();
    if (then_) return Reduce(*value, *then_, node_.type->cell_type());
    const bool adds = bias_ && (bias_->index || product_.bias);
    const std::optional<ScalarOp> activation =
        late_activation_ ? late_activation_ : product_.activation;
    if (!adds && !activation) return *value;

    // What the product's own instruction could not do of the epilogue.
    NodeId lambda = AddArgument(graph_, 0);
    std::vector<Value> operands = {*value};
    if (adds) {
      operands.push_back(*bias_);
      lambda = *AddApply(graph_, ScalarOp::kAdd, {lambda, AddArgument(graph_, 1)});
      if (activation && product_.precision == CellType::kFloat) {
        lambda = *AddApply(graph_, ScalarOp::kToFloat, {lambda});
      }
    }
    if (activation) lambda = *AddApply(graph_, *activation, {lambda});
    const Joined joined = JoinSubspaces(emitter_, frame_, operands);
    return {EmitCells(emitter_, joined.frame, lambda, joined.cells, kept_, product_.precision),
            joined.index};
  }

 private:
  // Reduces mapped dimensions of the product's result.
  Value Reduce(const Value& value, const Reduction& reduction, CellType result_type) {
    return FoldJoined(emitter_, JoinSubspaces(emitter_, frame_, {value}),
                      {.lambda = AddArgument(graph_, 0),
                       .shape = kept_,
                       .cell_type = product_.precision,
                       .aggregator = reduction.aggregator,
                       .reduced = reduction.dimensions,
                       .result_type = result_type});
  }

  // One side is the same for all rows and meets every subspace of the other: a matrix product.
  std::optional<Value> WithTable() {
    const int side = IsTable(factors_[1]) ? 1 : 0;
    const Value& table = factors_[side];
    const Value& other = factors_[1 - side];
    if (!IsTable(table) || CellsOf(product_.shape) == CellsOf(kept_) ||
        !other.cells.Varying(kept_).empty() || ReducesLabels(table.index, product_.reduced) ||
        ReducesLabels(other.index, product_.reduced) ||
        (other.index ? ReducesLabels(other.index, table.index->names) : frame_ == kUnitFrame)) {
      return std::nullopt;
    }
    const Value rows = EmitRepeat(emitter_, frame_, other);
    TableProduct job{product_, rows.index ? rows.index->subspaces : frame_, *table.index};
    job.product.a = rows.cells;
    job.product.b = table.cells;
    const Node& source = graph_[node_.operands[1 - side]];
    if (source.op == Op::kUnpackBits && product_.precision == CellType::kFloat &&
        source.type->indexed_dimensions() == Select(product_.shape, product_.reduced, true)) {
      job.bits = rows.bits;
    }
    std::optional<Index> index = rows.index;
    if (then_ && !ReducesLabels(table.index, then_->dimensions)) {
      job.groups = EmitGroup(emitter_, *index, Except(index->names, then_->dimensions));
      job.aggregator = then_->aggregator;
      index = job.groups->index;
      then_.reset();
    }
    Cells cells{.data = EmitTableProduct(emitter_, job), .cell_type = product_.precision};
    index = index ? EmitMatch(emitter_, frame_, *index, *table.index).index
                  : EmitRepeat(emitter_, frame_, table).index;
    return Value{Regroup(cells, index->subspaces, kept_), index};
  }

  // Two sparse vectors along one dimension, of which one is the same for all rows.
  std::optional<Value> AsSparseDot() {
    const int side = IsTable(factors_[1]) ? 1 : 0;
    const Value& table = factors_[side];
    const Value& other = factors_[1 - side];
    if (!IsTable(table) || !other.index || other.index->frame != frame_ || frame_ == kUnitFrame ||
        table.index->names.size() != 1 || other.index->names != table.index->names ||
        !ReducesLabels(other.index, product_.reduced) || !product_.shape.empty()) {
      return std::nullopt;
    }
    return Value{EmitSparseDot(emitter_, other, table, product_.precision)};
  }

  Value PairByPair() {
    Joined joined = JoinSubspaces(emitter_, frame_, factors_);
    const bool across = ReducesLabels(joined.index, product_.reduced);
    const CellType result_type = then_ ? product_.precision : node_.type->cell_type();
    if (const std::optional<Cells> sums = SumEachPair(joined, across)) {
      const Value value{*sums, joined.index};
      return across ? Reduce(value, contraction_.reduction, result_type) : value;
    }
    return FoldJoined(emitter_, std::move(joined),
                      {.lambda = node_.body,
                       .shape = product_.shape,
                       .cell_type = contraction_.cell_type,
                       .aggregator = contraction_.reduction.aggregator,
                       .reduced = product_.reduced,
                       .result_type = result_type});
  }

  // The sum over the indexed dimensions, if there is a kernel for it.
  std::optional<Cells> SumEachPair(const Joined& joined, bool across) {
    const size_t length = CellsOf(product_.shape) / CellsOf(kept_);
    if (joined.cells.size() != 2 || length == 1) return std::nullopt;
    Product product = product_;
    product.a = joined.cells[0];
    product.b = joined.cells[1];
    // Counts of bits are exact in float up to 2^24.
    if (contraction_.reduction.aggregator == Aggregator::kSum && length <= (size_t{1} << 21) &&
        IsCommuting(graph_, node_.body, ScalarOp::kHamming) &&
        product.a.cell_type == CellType::kInt8 && product.b.cell_type == CellType::kInt8) {
      product.precision = CellType::kFloat;
      return EmitHamming(emitter_, joined.frame, product);
    }
    if (!IsSumOfProducts(graph_, node_)) return std::nullopt;
    if (across) product.bias.reset(), product.activation.reset();
    std::optional<Cells> sums = EmitProduct(emitter_, joined.frame, product);
    if (!across) product_ = std::move(product);
    return sums;
  }

  Emitter& emitter_;
  Graph& graph_;
  FrameId frame_;
  const Node& node_;
  const Contraction& contraction_;
  std::vector<Value> factors_;
  Product product_;  // Holds as much of the epilogue as is still to do.
  std::optional<Value> bias_;
  std::optional<ScalarOp> late_activation_;
  std::optional<Reduction> then_;
  Dimensions kept_;
};

}  // namespace

Value LowerReduction(Emitter& emitter, FrameId frame, const Node& node,
                     std::vector<Value> operands) {
  if (node.op == Op::kContraction) {
    return ContractionLowering(emitter, frame, node, std::move(operands)).Lower();
  }
  const TensorType& from = emitter.graph().type(node.operands[0]);
  return FoldJoined(emitter, JoinSubspaces(emitter, frame, operands),
                    {.lambda = AddArgument(emitter.graph(), 0),
                     .shape = from.indexed_dimensions(),
                     .cell_type = from.cell_type(),
                     .aggregator = node.Get<Reduction>().aggregator,
                     .reduced = node.Get<Reduction>().dimensions,
                     .result_type = node.type->cell_type()});
}

}  // namespace rankex
