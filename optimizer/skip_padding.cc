#include "optimizer/skip_padding.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "expression/operations.h"
#include "optimizer/fuse_attention.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"
#include "optimizer/token_sequences.h"

namespace rankex {
namespace {

// Models mask with -10,000 or less, and a score 104 below the highest has a weight of 0 already.
constexpr double kMaskingGap = 9000;

class Skipper {
 public:
  Skipper(Graph& graph, TokenSequences sequences)
      : graph_(graph), sequences_(std::move(sequences)) {
    for (const TokenSequence& sequence : sequences_.all)
      positions_.push_back(PositionsOf(sequence));
  }

  // The replacement is for users that want the node dense, and is dropped if there are none.
  NodeId Visit(NodeId original, NodeId id) {
    Node node = graph_[id];
    if (const auto keys = sequences_.keys.find(original); keys != sequences_.keys.end()) {
      for (const size_t i : {1, 2}) KeepTokens(original, i, keys->second, Attention::kKey, node);
      id = graph_.Add(node, *node.type);
    }
    const auto found = sequences_.uses.find(original);
    if (found == sequences_.uses.end()) return id;
    const TokenUse& use = found->second;
    for (size_t i = 0; i < use.rows.size(); ++i) {
      if (!use.rows[i].empty()) KeepTokens(original, i, use.sequence, use.rows[i], node);
    }
    if (use.dimension.empty()) return graph_.Add(node, *node.type);
    const NodeId tokens = WithRows(graph_, graph_[id], {use.dimension}, use.rows, node.operands);
    graph_.SetOrigin(tokens, graph_.origin(original));
    if (!use.elsewhere) tokens_[original] = tokens;
    return graph_.Add(
        {.op = Op::kSpread, .number = use.elsewhere.value_or(0), .operands = {tokens}}, *node.type);
  }

 private:
  // A vector along the keys, which is 1 for those that some query gives any weight.
  NodeId SeenKeys(NodeId bias) {
    const NodeId highest = *AddReduce(graph_, bias, {Aggregator::kMax, {Attention::kKey}});
    const NodeId gap =
        *AddApply(graph_, ScalarOp::kSubtract, {AddArgument(graph_, 1), AddArgument(graph_, 0)});
    const NodeId hidden =
        *AddApply(graph_, ScalarOp::kGreater, {gap, graph_.AddNumber(kMaskingGap)});
    const NodeId seen = AddJoinAs(graph_, {bias, highest},
                                  *AddApply(graph_, ScalarOp::kNot, {hidden}), CellType::kFloat);
    std::vector<std::string> others = graph_.type(seen).dimension_names();
    std::erase(others, Attention::kKey);
    return others.empty() ? seen : *AddReduce(graph_, seen, {Aggregator::kMax, others});
  }

  NodeId PositionsOf(const TokenSequence& sequence) {
    const Dimension along = {Attention::kKey, sequence.length};
    const TensorType type = *TensorType::Make(CellType::kFloat, {along});
    std::vector<double> picked(sequence.length);
    for (const size_t index : sequence.indexes) picked[index] = 1;
    std::vector<NodeId> vectors;
    vectors.reserve(sequence.attentions.size() + sequence.masks.size());
    for (const NodeId id : sequence.attentions) vectors.push_back(SeenKeys(graph_[id].operands[3]));
    for (const NodeId mask : sequence.masks) vectors.push_back(AddView(graph_, mask, {{along, 1}}));
    std::ranges::sort(vectors);
    vectors.erase(std::unique(vectors.begin(), vectors.end()), vectors.end());
    NodeId any = graph_.AddConstant(Tensor::Dense(type, picked));
    for (const NodeId vector : vectors) any = *AddApply(graph_, ScalarOp::kOr, {any, vector});
    return graph_.Add({.op = Op::kPositions, .operands = {any}},
                      *TensorType::Make(CellType::kDouble, {{Attention::kKey}}));
  }

  // Makes an operand of `node`, which stands for `original`, have only the sequence's tokens.
  void KeepTokens(NodeId original, size_t operand, size_t sequence, const std::string& dimension,
                  Node& node) {
    NodeId& id = node.operands[operand];
    if (const auto known = tokens_.find(graph_[original].operands[operand]);
        known != tokens_.end()) {
      id = known->second;
      return;
    }
    const NodeId positions =
        *AddRename(graph_, positions_[sequence], {{Attention::kKey, dimension}});
    id = graph_.Add({.op = Op::kGather,
                     .operands = {id, positions},
                     .detail = Detail::Of(GatherDimensions{dimension})},
                    WithDimension(graph_.type(id), {dimension}));
  }

  Graph& graph_;
  const TokenSequences sequences_;
  std::vector<NodeId> positions_;               // By sequence.
  absl::flat_hash_map<NodeId, NodeId> tokens_;  // The form of a node that has only its tokens.
};

}  // namespace

Graph SkipPadding(Graph graph, Report& report) {
  TokenSequences sequences = FindTokenSequences(graph);
  if (sequences.all.empty()) return graph;
  report.Count("Sequences without padding", static_cast<int>(sequences.all.size()));
  Skipper skipper(graph, std::move(sequences));
  Rewrite(graph, [&](NodeId original, NodeId id) { return skipper.Visit(original, id); });
  return graph;
}

}  // namespace rankex
