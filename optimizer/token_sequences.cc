#include "optimizer/token_sequences.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "optimizer/fuse_attention.h"
#include "optimizer/fused.h"
#include "optimizer/integer_products.h"

namespace rankex {
namespace {

// A join or a contraction whose lambda is a number wherever one operand, a vector, is 0.
struct Masking {
  NodeId mask;
  std::string dimension;
  double number;
};

std::optional<Masking> FindMasking(const Graph& graph, const Node& node) {
  if (node.op != Op::kJoin && node.op != Op::kContraction) return std::nullopt;
  const auto operand = [&](NodeId part) {
    const Node& argument = graph[part];
    return argument.op == Op::kArgument ? node.operands[static_cast<size_t>(argument.number)]
                                        : part;
  };
  const Node& body = graph[node.body];
  NodeIds masks;
  double number = 0;
  if (IsCommuting(graph, node.body, ScalarOp::kMultiply)) {
    masks = {node.operands[1], node.operands[0]};
  } else if (body.op == Op::kIf && graph[operand(body.operands[2])].op == Op::kNumber) {
    masks = {operand(body.operands[0])};
    number = graph[operand(body.operands[2])].number;
  }
  for (const NodeId mask : masks) {
    for (const auto& [name, size] : graph.type(mask).dimensions()) {
      if (size > 1 && size == graph.type(mask).subspace_size()) return Masking{mask, name, number};
    }
  }
  return std::nullopt;
}

bool Ignores(Aggregator aggregator, double number) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return (aggregator == Aggregator::kSum && number == 0) ||
         (aggregator == Aggregator::kMax && number == -kInfinity) ||
         (aggregator == Aggregator::kMin && number == kInfinity);
}

// Goes from the outputs to the inputs, so that all the users of a node come before it. Nodes that
// share their tokens are united in a group, which becomes a sequence if an attention masks it.
class Finder {
 public:
  explicit Finder(const Graph& graph)
      : graph_(graph), is_whole_(graph.size()), leaders_(graph.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
  }

  TokenSequences Find(const std::vector<NodeId>& ids) {
    for (const NodeId output : graph_.outputs()) is_whole_[output] = true;
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) Visit(*id);
    for (const auto& [user, operand] : edges_) {
      if (HasOnlyTokens(operand)) Unite(user, operand);
    }
    for (const NodeId attention : attentions_) {
      const NodeIds& operands = graph_[attention].operands;
      if (HasOnlyTokens(operands[1]) && HasOnlyTokens(operands[2])) Unite(operands[1], operands[2]);
    }
    return Collect(ids);
  }

 private:
  NodeId Leader(NodeId id) {
    while (leaders_[id] != id) id = leaders_[id] = leaders_[leaders_[id]];
    return id;
  }
  void Unite(NodeId a, NodeId b) { leaders_[Leader(a)] = Leader(b); }

  // A node that applies a mask is whole to its users.
  bool HasOnlyTokens(NodeId id) const { return uses_.contains(id) && !masks_.contains(id); }

  // An empty name asks for all of it.
  void Want(NodeId id, const std::string& dimension) {
    if (dimension.empty() || wanted_.try_emplace(id, dimension).first->second != dimension)
      is_whole_[id] = true;
  }

  // Whether the node reads a mask's tokens only, and how.
  std::optional<TokenUse> AsMasked(NodeId id) {
    const Node& node = graph_[id];
    const std::optional<Masking> masking = FindMasking(graph_, node);
    if (!masking || !node.is_closed() || !JoinedType(graph_, node.operands).is_dense())
      return std::nullopt;
    const bool reduces = node.type->Find(masking->dimension) == nullptr;
    if (node.op == Op::kContraction &&
        !(reduces && Ignores(node.Get<Contraction>().reduction.aggregator, masking->number))) {
      return std::nullopt;
    }
    TokenUse use = {.dimension = reduces ? "" : masking->dimension, .elsewhere = masking->number};
    for (const NodeId operand : node.operands)
      use.rows.push_back(graph_.type(operand).Find(masking->dimension) ? masking->dimension : "");
    masks_[id] = masking->mask;
    is_whole_[masking->mask] = true;
    return use;
  }

  std::optional<TokenUse> AsUse(NodeId id) {
    const Node& node = graph_[id];
    if (node.stage == Stage::kConstant) return std::nullopt;
    if (is_whole_[id] || !wanted_.contains(id)) return AsMasked(id);
    std::optional<OperandRows> rows = FindOperandRows(graph_, node, wanted_[id]);
    if (!rows) return std::nullopt;
    // Its bias is read by the tokens' labels.
    if (node.op == Op::kAttention) rows->back().clear();
    return TokenUse{.rows = *std::move(rows), .dimension = wanted_[id]};
  }

  // Whether it is the least or the greatest cell of a tensor, for the zero point of a product.
  bool IsRange(NodeId id) {
    const Node& node = graph_[id];
    if (node.op == Op::kIntegerProduct) zero_points_.insert(node.operands[kLeftZero]);
    if (!zero_points_.contains(id) || node.type->subspace_size() != 1) return false;
    zero_points_.insert(node.operands.begin(), node.operands.end());
    if (node.op != Op::kReduce || !node.is_closed()) return false;
    const Aggregator aggregator = node.Get<Reduction>().aggregator;
    return (aggregator == Aggregator::kMin || aggregator == Aggregator::kMax) &&
           graph_.type(node.operands[0]).subspace_size() > 1;
  }

  void Visit(NodeId id) {
    const Node& node = graph_[id];
    if (node.body != kNoNode) is_whole_[node.body] = true;
    if (IsRange(id)) return ranges_.push_back(id);
    OperandRows rows(node.operands.size());
    if (std::optional<TokenUse> use = AsUse(id)) {
      rows = use->rows;
      for (size_t i = 0; i < rows.size(); ++i) {
        if (!rows[i].empty()) edges_.emplace_back(id, node.operands[i]);
      }
      uses_[id] = *std::move(use);
    } else if (const std::optional<Row> row = FindRowRead(graph_, node)) {
      rows[0] = row->dimension;
      indexes_.emplace_back(node.operands[0], row->index);
    }
    if (node.op == Op::kAttention && rows.size() > 3 &&
        graph_.type(node.operands[3]).Find(Attention::kKey) != nullptr) {
      rows[1] = rows[2] = Attention::kKey;
      attentions_.push_back(id);
    }
    for (size_t i = 0; i < rows.size(); ++i) Want(node.operands[i], rows[i]);
  }

  // By the leader of each group that an attention masks.
  std::map<NodeId, TokenSequence> GatherReaders(std::map<NodeId, NodeId>& keys) {
    std::map<NodeId, TokenSequence> groups;
    for (const NodeId attention : attentions_) {
      for (const NodeId operand : absl::MakeSpan(graph_[attention].operands).subspan(1, 2)) {
        if (!HasOnlyTokens(operand) || !keys.emplace(attention, Leader(operand)).second) continue;
        groups[Leader(operand)].length = graph_.type(operand).Find(Attention::kKey)->size;
        groups[Leader(operand)].attentions.push_back(attention);
      }
    }
    for (const auto& [id, mask] : masks_) {
      if (groups.contains(Leader(id))) groups[Leader(id)].masks.push_back(mask);
    }
    for (const auto& [id, index] : indexes_) {
      if (HasOnlyTokens(id) && groups.contains(Leader(id)))
        groups[Leader(id)].indexes.push_back(index);
    }
    return groups;
  }

  // Which tokens count must be known before any of them is computed, and no later than attention
  // runs: a stage's work must not move into the next.
  bool IsKnownInTime(const TokenSequence& sequence, const std::vector<bool>& follows) const {
    std::vector<NodeId> sources = sequence.masks;
    Stage earliest = Stage::kPair;
    for (const NodeId id : sequence.attentions) {
      sources.push_back(graph_[id].operands[3]);
      earliest =
          static_cast<Stage>(static_cast<int>(earliest) & static_cast<int>(graph_[id].stage));
    }
    return std::ranges::none_of(sources, [&](NodeId id) {
      return follows[id] || (graph_[id].stage | earliest) != earliest;
    });
  }

  TokenSequences Collect(const std::vector<NodeId>& ids) {
    std::map<NodeId, NodeId> keys;
    std::map<NodeId, TokenSequence> groups = GatherReaders(keys);
    std::vector<bool> follows(graph_.size());
    for (const NodeId id : ids) {
      const Node& node = graph_[id];
      follows[id] = groups.contains(Leader(id)) || (node.body != kNoNode && follows[node.body]) ||
                    std::ranges::any_of(node.operands, [&](NodeId part) { return follows[part]; });
    }
    TokenSequences found;
    std::map<NodeId, size_t> numbers;
    for (auto& [leader, sequence] : groups) {
      if (!IsKnownInTime(sequence, follows)) continue;
      numbers[leader] = found.all.size();
      found.all.push_back(std::move(sequence));
    }
    for (auto& [id, use] : uses_) {
      if (!numbers.contains(Leader(id))) continue;
      use.sequence = numbers[Leader(id)];
      found.uses[id] = std::move(use);
    }
    for (const auto& [attention, leader] : keys) {
      if (numbers.contains(leader)) found.keys[attention] = numbers[leader];
    }
    for (const NodeId id : ranges_) {
      const auto operand = found.uses.find(graph_[id].operands[0]);
      if (operand == found.uses.end() || !HasOnlyTokens(operand->first)) continue;
      found.uses[id] = {operand->second.sequence, {operand->second.dimension}};
    }
    return found;
  }

  const Graph& graph_;
  std::vector<bool> is_whole_;
  absl::flat_hash_map<NodeId, std::string> wanted_;
  absl::flat_hash_set<NodeId> zero_points_;  // And the numbers that they are made from.

  std::map<NodeId, TokenUse> uses_;
  std::vector<std::pair<NodeId, NodeId>> edges_;  // From a use to an operand that has its tokens.
  std::vector<NodeId> leaders_;
  std::vector<NodeId> attentions_;
  std::vector<NodeId> ranges_;
  std::map<NodeId, NodeId> masks_;                  // By the node that applies it.
  std::vector<std::pair<NodeId, size_t>> indexes_;  // Of the rows that are picked from a node.
};

}  // namespace

TokenSequences FindTokenSequences(const Graph& graph) {
  const std::vector<NodeId> ids = graph.Reachable(graph.outputs());
  const auto attends = [&](NodeId id) { return graph[id].op == Op::kAttention; };
  return std::ranges::any_of(ids, attends) ? Finder(graph).Find(ids) : TokenSequences();
}

}  // namespace rankex
