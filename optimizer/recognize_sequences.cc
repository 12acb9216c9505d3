#include "optimizer/recognize_sequences.h"

#include <cmath>

#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// Matches the body of one generator.
class SequenceMatcher {
 public:
  SequenceMatcher(Graph& graph, NodeId generator) : graph_(graph), generator_(generator) {}

  NodeId Match() {
    const Node* fold = &graph_[graph_[generator_].body];
    const bool limited =
        IsApply(*fold, ScalarOp::kMin) && graph_[fold->operands[1]].op == Op::kNumber;
    if (limited) {
      sequence_.number = graph_[fold->operands[1]].number;
      fold = &graph_[fold->operands[0]];
    }
    if (fold->op != Op::kReduce || !graph_[generator_].is_closed()) return kNoNode;
    const Node& terms = graph_[fold->operands[0]];
    if (terms.op != Op::kGenerate || terms.type->dimensions().size() != 1 ||
        terms.type->cell_type() != CellType::kDouble) {
      return kNoNode;
    }
    const Dimension& inner = terms.type->dimensions()[0];
    if (graph_.type(generator_).Find(inner.name) != nullptr) return kNoNode;
    j_ = AddIndex(graph_, inner);
    sequence_.length = inner.size;
    sequence_.aggregator = fold->Get<Reduction>().aggregator;
    return limited ? MatchOrder(graph_[terms.body]) : MatchSelection(graph_[terms.body]);
  }

 private:
  NodeId MatchOrder(const Node& term) {
    if (!IsApply(term, ScalarOp::kOr) || sequence_.aggregator != Aggregator::kSum ||
        !(sequence_.number >= 1)) {
      return kNoNode;
    }
    const Node& before = graph_[term.operands[0]];
    const Node& tie = graph_[term.operands[1]];
    if ((!IsApply(before, ScalarOp::kGreater) && !IsApply(before, ScalarOp::kLess)) ||
        !IsApply(tie, ScalarOp::kAnd)) {
      return kNoNode;
    }
    const Node& equal = graph_[tie.operands[0]];
    const Node& earlier = graph_[tie.operands[1]];
    if (!IsApply(equal, ScalarOp::kEqual) || equal.operands != before.operands ||
        !IsApply(earlier, ScalarOp::kLess) || earlier.operands[0] != j_ ||
        !TakeOuterIndex(earlier.operands[1], true)) {
      return kNoNode;
    }
    sequence_.comparison = before.scalar_op;
    const NodeId x = Operand(before.operands[0], j_);
    return x == Operand(before.operands[1], i_) ? Add(Op::kOrder, {x}) : kNoNode;
  }

  NodeId MatchSelection(const Node& term) {
    if (term.op != Op::kIf || graph_[term.operands[2]].op != Op::kNumber) return kNoNode;
    const double rest = sequence_.number = graph_[term.operands[2]].number;
    const Aggregator aggregator = sequence_.aggregator;
    const bool chooses = aggregator == Aggregator::kMax || aggregator == Aggregator::kMin;
    const bool neutral = (aggregator == Aggregator::kSum && rest == 0) ||
                         (aggregator == Aggregator::kProd && rest == 1) ||
                         (chooses && !std::isnan(rest));
    const Node& test = graph_[term.operands[0]];
    if (!neutral || test.op != Op::kApply || test.operands.size() != 2) return kNoNode;
    const ScalarOp op = sequence_.comparison = test.scalar_op;
    if (op == ScalarOp::kEqual && TakeOuterIndex(test.operands[1], false)) {
      return Add(Op::kScatter, {Operand(term.operands[1], j_), Operand(test.operands[0], j_)});
    }
    const bool orders = op >= ScalarOp::kLess && op <= ScalarOp::kGreaterEqual;
    if (!orders || test.operands[0] != j_ || !TakeOuterIndex(test.operands[1], true))
      return kNoNode;
    return Add(Op::kScan, {Operand(term.operands[1], j_)});
  }

  bool TakeOuterIndex(NodeId id, bool as_long_as_inner) {
    if (graph_[id].op != Op::kIndex || id == j_) return false;
    const Dimension& dimension = graph_[id].Get<Dimension>();
    i_ = id;
    sequence_.dimension = dimension.name;
    return !as_long_as_inner || dimension.size == sequence_.length;
  }

  // The tensor that a peek reads at `along` and at the generator's other indexes, under the
  // generator's names.
  NodeId Operand(NodeId id, NodeId along) {
    const Node& peek = graph_[id];
    if (peek.op != Op::kPeek || !graph_[peek.operands[0]].is_closed()) return kNoNode;
    const TensorType& type = graph_.type(peek.operands[0]);
    if (!type.is_dense() || peek.operands.size() != type.dimensions().size() + 1) return kNoNode;
    std::vector<ViewAxis> axes = AxesOf(type);
    for (size_t d = 0; d < axes.size(); ++d) {
      const NodeId index = peek.operands[d + 1];
      if (graph_[index].op != Op::kIndex || (index != along && (index == i_ || index == j_))) {
        return kNoNode;
      }
      const Dimension& dimension = graph_[index].Get<Dimension>();
      if (dimension.size != axes[d].dimension.size) return kNoNode;
      axes[d].dimension.name = index == along ? sequence_.dimension : dimension.name;
    }
    return AddView(graph_, peek.operands[0], axes);
  }

  NodeId Add(Op op, const NodeIds& operands) {
    if (operands.front() == kNoNode || operands.back() == kNoNode) return kNoNode;
    return graph_.Add({.op = op, .operands = operands, .detail = Detail::Of(sequence_)},
                      graph_.type(generator_));
  }

  Graph& graph_;
  NodeId generator_;
  NodeId i_ = kNoNode;
  NodeId j_ = kNoNode;
  Sequence sequence_;
};

}  // namespace

Graph RecognizeSequences(Graph graph, Report& report) {
  Rewrite(graph, [&](NodeId /*original*/, NodeId id) {
    const NodeId match =
        graph[id].op == Op::kGenerate ? SequenceMatcher(graph, id).Match() : kNoNode;
    if (match == kNoNode) return id;
    report.Count("Recognized sorts, scans and scatters");
    return match;
  });
  return graph;
}

}  // namespace rankex
