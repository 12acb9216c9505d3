#include "optimizer/gather_forests.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "expression/operations.h"
#include "optimizer/forest.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

using Test = ForestNode::Test;

// With fewer splits than these, a cell program that blends the branches is as fast.
constexpr double kFewestSplits = 4;
constexpr double kFewestStumps = 16;
// A forest computes all its operands. In one smaller than this, an `if` may well be there to avoid
// that.
constexpr double kFewestSplitsOverCostlyValues = 64;

// A condition as a forest's test on some value.
struct Split {
  NodeId value = kNoNode;
  bool true_is_right = true;
  ForestNode node;
  Members members;
};

std::optional<Split> ReadComparison(const Graph& graph, const Node& condition) {
  if (condition.op == Op::kIn) {
    return Split{condition.operands[0], true, {Test::kMember}, condition.Get<Members>()};
  }
  if (IsApply(condition, ScalarOp::kIsNan)) {
    return Split{condition.operands[0],
                 true,
                 {.test = Test::kAtLeast, .nan_goes_right = true, .number = NAN}};
  }
  if (condition.op != Op::kApply || condition.operands.size() != 2) return std::nullopt;
  const bool is_flipped = graph[condition.operands[0]].op == Op::kNumber;
  const NodeId value = condition.operands[is_flipped ? 1 : 0];
  const Node& bound = graph[condition.operands[is_flipped ? 0 : 1]];
  if (bound.op != Op::kNumber || std::isnan(bound.number)) return std::nullopt;

  const ScalarOp op = condition.scalar_op;
  if (op == ScalarOp::kEqual || op == ScalarOp::kNotEqual) {
    return Split{value, op == ScalarOp::kEqual, {Test::kMember}, {bound.number}};
  }
  const bool is_less = op == ScalarOp::kLess || op == ScalarOp::kLessEqual;
  if (!is_less && op != ScalarOp::kGreater && op != ScalarOp::kGreaterEqual) return std::nullopt;
  const bool true_is_right = is_less == is_flipped;
  const bool equal_is_true = op == ScalarOp::kLessEqual || op == ScalarOp::kGreaterEqual;
  const double above =
      bound.number == INFINITY ? NAN : std::nextafter(bound.number, double{INFINITY});
  return Split{value,
               true_is_right,
               {.test = Test::kAtLeast,
                .nan_goes_right = !true_is_right,
                .number = equal_is_true == true_is_right ? bound.number : above}};
}

// `isNan(x) || x < 1`, in either order.
std::optional<Split> ReadComparisonOrNan(const Graph& graph, const Node& condition) {
  if (!IsApply(condition, ScalarOp::kOr)) return std::nullopt;
  for (const int side : {0, 1}) {
    const Node& other = graph[condition.operands[1 - side]];
    std::optional<Split> split = ReadComparison(graph, graph[condition.operands[side]]);
    if (split && split->node.test == Test::kAtLeast && IsApply(other, ScalarOp::kIsNan) &&
        other.operands[0] == split->value) {
      split->node.nan_goes_right = split->true_is_right;
      return split;
    }
  }
  return std::nullopt;
}

Split ReadCondition(const Graph& graph, NodeId condition) {
  bool is_negated = false;
  for (; IsApply(graph[condition], ScalarOp::kNot); is_negated = !is_negated) {
    condition = graph[condition].operands[0];
  }
  std::optional<Split> split = ReadComparison(graph, graph[condition]);
  if (!split) split = ReadComparisonOrNan(graph, graph[condition]);
  if (!split) split = Split{condition, false, {Test::kMember}, {0}};
  split->true_is_right = split->true_is_right != is_negated;
  return *std::move(split);
}

struct Summand {
  NodeId id;
  bool is_subtracted = false;
};

class ForestBuilder {
 public:
  // `scalings` are operations with one number, to apply to each leaf from the last to the first.
  void Add(const Graph& graph, Summand term, const std::vector<const Node*>& scalings) {
    ForestTree& tree = forest_.trees.emplace_back();
    constexpr size_t kNoParent = SIZE_MAX;
    // Nodes still to add, each with the node whose right child it is.
    std::vector<std::pair<NodeId, size_t>> pending = {{term.id, kNoParent}};
    while (!pending.empty()) {
      const auto [id, parent] = pending.back();
      pending.pop_back();
      if (parent != kNoParent) tree[parent].right = tree.size();
      const Node& node = graph[id];
      if (node.op == Op::kNumber) {
        const double value = Scaled(graph, node.number, scalings);
        tree.push_back({.number = term.is_subtracted ? -value : value});
        continue;
      }
      Split split = ReadCondition(graph, node.operands[0]);
      pending.emplace_back(node.operands[split.true_is_right ? 1 : 2], tree.size());
      pending.emplace_back(node.operands[split.true_is_right ? 2 : 1], kNoParent);
      split.node.operand = Intern(split.value, operand_ids_, operands_);
      if (split.node.test == Test::kMember)
        split.node.set = Intern(split.members, set_ids_, forest_.sets);
      tree.push_back(split.node);
    }
  }

  const std::vector<NodeId>& operands() const { return operands_; }

  NodeId Finish(Graph& graph, const std::vector<NodeId>& replacements) {
    Node node{.op = Op::kForest, .detail = Detail::Of(std::move(forest_))};
    for (const NodeId operand : operands_) node.operands.push_back(replacements[operand]);
    return graph.Add(std::move(node), {});
  }

 private:
  static double Scaled(const Graph& graph, double value, const std::vector<const Node*>& scalings) {
    for (auto step = scalings.rbegin(); step != scalings.rend(); ++step) {
      const auto side = [&](NodeId id) {
        return graph[id].op == Op::kNumber ? graph[id].number : value;
      };
      value = Info((*step)->scalar_op)
                  .evaluate(side((*step)->operands.front()), side((*step)->operands.back()));
    }
    return value;
  }

  template <typename T>
  static uint32_t Intern(const T& value, absl::flat_hash_map<T, uint32_t>& ids,
                         std::vector<T>& all) {
    const auto [place, is_new] = ids.try_emplace(value, all.size());
    if (is_new) all.push_back(value);
    return place->second;
  }

  Forest forest_;
  std::vector<NodeId> operands_;
  absl::flat_hash_map<NodeId, uint32_t> operand_ids_;
  absl::flat_hash_map<Members, uint32_t> set_ids_;
};

// What a sum is to become.
struct Plan {
  ForestBuilder forests[2];  // Of the trees that vary by document, and of the others.
  std::vector<Summand> others;
  size_t place = 0;  // Among the others, that of the last tree.
  int trees = 0;
};

class Gatherer {
 public:
  Gatherer(Graph& graph, Report& report)
      : graph_(graph),
        report_(report),
        uses_(graph),
        facts_(graph.size()),
        budget_(std::max(16 * static_cast<double>(graph.size()), 1e6)) {}

  void Run() {
    const std::vector<NodeId> nodes = graph_.Reachable(graph_.outputs());
    for (const NodeId id : nodes) Measure(id);
    for (const NodeId id : graph_.outputs()) facts_[id].is_needed = true;
    // From the top down, so that the whole of a sum is found before its parts.
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      if (facts_[*id].is_needed) Visit(*id);
    }
    if (plans_.empty()) return;
    std::vector<NodeId> replacements(graph_.size());
    Rewrite(graph_, [&](NodeId original, NodeId rebuilt) {
      const auto plan = plans_.find(original);
      return replacements[original] =
                 plan == plans_.end() ? rebuilt : Build(plan->second, replacements);
    });
  }

 private:
  struct Facts {
    // Of the tree that it is, with shared subtrees spelt out; -1 if it is none.
    double splits = -1;
    bool has_trees = false;  // Whether it is a tree, or a sum with one among its terms.
    bool is_costly = false;
    bool guards_costly = false;  // Whether a condition below its root is costly.
    bool is_needed = false;      // By something that does not vanish into a forest.
    bool is_settled = false;     // As part of a sum that has too few trees.
  };

  void Measure(NodeId id) {
    const Node& node = graph_[id];
    Facts& facts = facts_[id];
    facts.is_costly = VariesByDocument(node.stage) && node.op > Op::kIf && node.op != Op::kPeek;
    for (const NodeId operand : node.operands) facts.is_costly |= facts_[operand].is_costly;
    if (node.op == Op::kNumber) facts.splits = 0;
    if (IsApply(node, ScalarOp::kAdd) || IsApply(node, ScalarOp::kSubtract)) {
      facts.has_trees = facts_[node.operands[0]].has_trees || facts_[node.operands[1]].has_trees;
    } else if (node.op == Op::kApply) {
      facts.has_trees = facts_[Unscaled(id, scalings_)].splits > 0;
    }
    if (node.op != Op::kIf) return;
    const Facts& a = facts_[node.operands[1]];
    const Facts& b = facts_[node.operands[2]];
    if (a.splits >= 0 && b.splits >= 0) facts.splits = 1 + a.splits + b.splits;
    // Subtrees that are shared may double at each level, and are better computed once.
    if (facts.splits > 4 * static_cast<double>(graph_.size())) facts.splits = -1;
    facts.has_trees = facts.splits > 0;
    facts.guards_costly = a.is_costly || b.is_costly;
  }

  void Visit(NodeId id) {
    const Node& node = graph_[id];
    if (!facts_[id].is_settled && !node.uses_argument && MakePlan(id)) return;
    for (const NodeId operand : node.operands) facts_[operand].is_needed = true;
    if (node.body != kNoNode) facts_[node.body].is_needed = true;
  }

  // The terms from left to right. A partial sum is one term if it has other uses or no trees, so
  // that `trees + (now - then)` loses no digits.
  std::vector<Summand> Terms(NodeId root) {
    std::vector<Summand> terms;
    for (std::vector<Summand> pending = {{root}}; !pending.empty();) {
      const Summand term = pending.back();
      pending.pop_back();
      const Node& node = graph_[term.id];
      const bool subtracts = IsApply(node, ScalarOp::kSubtract);
      if ((subtracts || IsApply(node, ScalarOp::kAdd)) && facts_[term.id].has_trees &&
          (term.id == root || uses_[term.id] == 1)) {
        facts_[term.id].is_settled = true;
        pending.push_back({node.operands[1], term.is_subtracted != subtracts});
        pending.push_back({node.operands[0], term.is_subtracted});
      } else {
        terms.push_back(term);
      }
    }
    return terms;
  }

  // What is left of `id` under a few constant factors and signs.
  NodeId Unscaled(NodeId id, std::vector<const Node*>& scalings) const {
    constexpr size_t kMostScalings = 4;
    for (scalings.clear(); scalings.size() < kMostScalings;) {
      const Node& node = graph_[id];
      if (!IsApply(node, ScalarOp::kMultiply) && !IsApply(node, ScalarOp::kDivide) &&
          !IsApply(node, ScalarOp::kNegate)) {
        break;
      }
      const bool is_first = graph_[node.operands.front()].op != Op::kNumber;
      const bool is_last = graph_[node.operands.back()].op != Op::kNumber;
      if (is_first == is_last && !(is_first && node.operands.size() == 1)) break;
      scalings.push_back(&node);
      id = is_first ? node.operands.front() : node.operands.back();
    }
    return id;
  }

  bool MakePlan(NodeId root) {
    if (!facts_[root].has_trees) return false;
    const std::vector<Summand> terms = Terms(root);
    double splits = 0;
    double trees = 0;
    bool guards_costly = false;
    for (const Summand& term : terms) {
      const Facts& facts = facts_[Unscaled(term.id, scalings_)];
      if (facts.splits <= 0) continue;
      splits += facts.splits;
      ++trees;
      guards_costly = guards_costly || facts.guards_costly;
    }
    const double fewest = guards_costly     ? kFewestSplitsOverCostlyValues
                          : splits == trees ? kFewestStumps
                                            : kFewestSplits;
    if (splits < fewest || splits > budget_) return false;
    budget_ -= splits;

    Plan& plan = plans_[root];
    plan.trees = static_cast<int>(trees);
    for (const Summand& term : terms) {
      const NodeId tree = Unscaled(term.id, scalings_);
      if (facts_[tree].splits > 0) {
        plan.place = plan.others.size();
        const bool varies = VariesByDocument(graph_[tree].stage);
        plan.forests[varies ? 0 : 1].Add(graph_, {tree, term.is_subtracted}, scalings_);
      } else {
        plan.others.push_back(term);
        facts_[term.id].is_needed = true;
      }
    }
    for (const ForestBuilder& forest : plan.forests) {
      for (const NodeId operand : forest.operands()) facts_[operand].is_needed = true;
    }
    return true;
  }

  NodeId Build(Plan& plan, const std::vector<NodeId>& replacements) {
    report_.Count("Trees in forests", plan.trees);
    std::vector<Summand> terms = plan.others;
    for (Summand& term : terms) term.id = replacements[term.id];
    for (ForestBuilder& builder : plan.forests) {
      if (builder.operands().empty()) continue;
      report_.Count("Forests");
      terms.insert(terms.begin() + plan.place, {builder.Finish(graph_, replacements)});
    }
    NodeId sum = terms[0].id;
    if (terms[0].is_subtracted) sum = *AddApply(graph_, ScalarOp::kNegate, {sum});
    for (size_t i = 1; i < terms.size(); ++i) {
      const ScalarOp op = terms[i].is_subtracted ? ScalarOp::kSubtract : ScalarOp::kAdd;
      sum = *AddApply(graph_, op, {sum, terms[i].id});
    }
    return sum;
  }

  Graph& graph_;
  Report& report_;
  const Uses uses_;
  std::vector<Facts> facts_;
  // The splits that forests may still have, as a tree counts in every sum that it is part of.
  double budget_;
  absl::flat_hash_map<NodeId, Plan> plans_;
  std::vector<const Node*> scalings_;
};

}  // namespace

Graph GatherForests(Graph graph, Report& report) {
  Gatherer(graph, report).Run();
  return graph;
}

}  // namespace rankex
