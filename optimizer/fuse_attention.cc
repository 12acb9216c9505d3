#include "optimizer/fuse_attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/renamed.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// With fewer queries or keys, a product over the whole block of documents is faster.
constexpr size_t kShortestSequence = 8;
// Adding a score to this leaves it as it is, so to choose it is to add it.
constexpr double kAbsorbing = -1e30;
// Additions and masks between the product and the softmax.
constexpr int kMostBiases = 4;

using Term = std::optional<Renamed>;

std::optional<double> NumberOf(const Renamed& x) {
  return x.node().op == Op::kNumber ? std::optional(x.node().number) : std::nullopt;
}

bool IsFloat(const Renamed& x) { return x.node().type->cell_type() == CellType::kFloat; }

// Matches from the last product back to the first.
class AttentionMatcher {
 public:
  explicit AttentionMatcher(Graph& graph) : graph_(graph) {}

  // kNoNode unless that operand of the product `id` is the weights.
  NodeId Fuse(NodeId id, size_t side) {
    const Renamed result(graph_, id);
    const Term scores = ScoresOf(result.Operand(side, Attention::kKey));
    const Term product = scores ? ProductOf(*scores, kMostBiases) : std::nullopt;
    if (!product || product->node().stage != result.node().stage) return kNoNode;
    Renamed query = Unscaled(product->Operand(0, Attention::kDepth));
    Renamed key = Unscaled(product->Operand(1, Attention::kDepth));
    if (query.SizeOf(Attention::kKey) > 0) std::swap(query, key);
    const Renamed value = result.Operand(1 - side, Attention::kKey);
    const std::optional<Names> roles = FindRoles(query, key, value);
    if (!roles || !std::isnormal(static_cast<float>(attention_.scale))) return kNoNode;

    Node fused = {.op = Op::kAttention,
                  .operands = {query.View(graph_, *roles), key.View(graph_, *roles),
                               value.View(graph_, *roles)},
                  .detail = Detail::Of(attention_)};
    if (!biases_.empty()) fused.operands.push_back(SumBiases(*roles));
    std::vector<Dimension> dimensions;
    for (const auto& [name, size] : result.node().type->dimensions())
      dimensions.push_back({roles->contains(name) ? roles->at(name) : name, size});
    const NodeId attention =
        graph_.Add(std::move(fused), *TensorType::Make(CellType::kFloat, std::move(dimensions)));
    Renaming back;
    for (const auto& [name, role] : *roles) back.emplace_back(role, name);
    std::ranges::sort(back);
    return *AddRename(graph_, attention, std::move(back));
  }

  // In float, over one dimension.
  bool IsProduct(const Node& node) const {
    if (!IsSumOfProducts(graph_, node) || !node.type->is_dense() ||
        node.type->cell_type() != CellType::kFloat) {
      return false;
    }
    const std::vector<std::string>& reduced = node.Get<Contraction>().reduction.dimensions;
    return reduced.size() == 1 && std::ranges::all_of(node.operands, [&](NodeId operand) {
             const Dimension* dimension = graph_.type(operand).Find(reduced[0]);
             return dimension != nullptr && dimension->size > 1;
           });
  }

 private:
  // Added where `condition` is as `holds` says, or everywhere if there is none.
  struct Bias {
    Renamed value;
    Term condition;
    bool holds = true;
  };

  bool IsChoice(const Renamed& x) const {
    if (x.node().op != Op::kJoin || x.node().operands.size() != 3) return false;
    const Node& body = graph_[x.node().body];
    return body.op == Op::kIf &&
           body.operands ==
               NodeIds{AddArgument(graph_, 0), AddArgument(graph_, 1), AddArgument(graph_, 2)};
  }

  // Whether `total` is `x` reduced over the keys.
  static bool Reduces(const Renamed& total, Aggregator aggregator, const Renamed& x) {
    return total.node().op == Op::kReduce &&
           total.node().Get<Reduction>().aggregator == aggregator &&
           total.Operand(0, Attention::kKey) == x;
  }

  // What `weights` is the softmax of.
  Term ScoresOf(Renamed weights) {
    Term test;
    if (IsChoice(weights) && NumberOf(weights.Operand(1)) == 0.0) {
      test = weights.Operand(0);
      weights = weights.Operand(2);
    }
    if (!weights.Is(ScalarOp::kDivide) || !IsFloat(weights)) return std::nullopt;
    const Renamed powers = weights.Operand(0);
    if (!powers.Is(ScalarOp::kExp) || !Reduces(weights.Operand(1), Aggregator::kSum, powers))
      return std::nullopt;
    const Renamed shifted = powers.Operand(0);
    if (!shifted.Is(ScalarOp::kSubtract)) return std::nullopt;
    Renamed scores = shifted.Operand(0);
    if (!Reduces(shifted.Operand(1), Aggregator::kMax, scores)) return std::nullopt;
    if (!test) return scores;
    if (test->Is(ScalarOp::kIsNan) && test->Operand(0) == weights) {
      attention_.zeros = Attention::Zeros::kAlways;
    } else if (test->Is(ScalarOp::kEqual) && test->Operand(0) == shifted.Operand(1) &&
               NumberOf(test->Operand(1)) == -std::numeric_limits<double>::infinity()) {
      attention_.zeros = Attention::Zeros::kWithoutKeys;
    } else {
      return std::nullopt;
    }
    return scores;
  }

  // Without the numbers that it is multiplied or divided by, which join the scale.
  Renamed Unscaled(Renamed x) {
    while (x.Is(ScalarOp::kMultiply) || x.Is(ScalarOp::kDivide)) {
      const bool multiplies = x.Is(ScalarOp::kMultiply);
      const size_t side = multiplies && NumberOf(x.Operand(0)) ? 0 : 1;
      const std::optional<double> number = NumberOf(x.Operand(side));
      if (!number) break;
      attention_.scale *= multiplies ? *number : 1 / *number;
      x = x.Operand(1 - side);
    }
    return x;
  }

  // The product of queries and keys under these scores. Gathers what is added to it.
  Term ProductOf(const Renamed& scores, int most_biases) {
    const bool chooses = IsChoice(scores);
    if (!IsFloat(scores)) return std::nullopt;
    if (!chooses && !scores.Is(ScalarOp::kAdd)) {
      const double scale = attention_.scale;
      Renamed product = Unscaled(scores);
      if (IsProduct(product.node())) return product;
      attention_.scale = scale;
      return std::nullopt;
    }
    for (size_t side = 0; side < 2 && most_biases > 0; ++side) {
      const Renamed inner = scores.Operand(chooses ? 1 + side : side);
      const Renamed bias = scores.Operand(chooses ? 2 - side : 1 - side);
      if (inner.names().size() != scores.names().size()) continue;
      if (chooses && !(NumberOf(bias).value_or(0) <= kAbsorbing)) continue;
      Term product = ProductOf(inner, most_biases - 1);
      if (!product) continue;
      biases_.push_back({bias, chooses ? Term(scores.Operand(0)) : std::nullopt, side == 1});
      return product;
    }
    return std::nullopt;
  }

  // The names of the dimensions of the queries and of a value's width.
  static std::optional<Names> FindRoles(const Renamed& query, const Renamed& key,
                                        const Renamed& value) {
    std::string queries;
    for (const auto& [own, name] : query.names()) {
      const bool is_its_own = key.SizeOf(name) == 0 && value.SizeOf(name) == 0;
      if (is_its_own && query.SizeOf(name) > query.SizeOf(queries)) queries = name;
    }
    Names roles = {{queries, Attention::kQuery}};
    for (const auto& [own, name] : value.names()) {
      if (key.SizeOf(name) == 0 && query.SizeOf(name) == 0) roles[name] = Attention::kWidth;
    }
    const bool fits =
        roles.size() == 2 && query.SizeOf(Attention::kKey) == 0 &&
        std::min(query.SizeOf(queries), key.SizeOf(Attention::kKey)) >= kShortestSequence;
    return fits ? std::optional(roles) : std::nullopt;
  }

  NodeId SumBiases(const Names& roles) {
    const NodeId a = AddArgument(graph_, 0);
    const NodeId zero = graph_.AddNumber(0);
    NodeId sum = kNoNode;
    for (const auto& [value, condition, holds] : biases_) {
      NodeId bias = value.View(graph_, roles);
      if (condition) {
        const NodeId choice = *AddIf(graph_, a, holds ? bias : zero, holds ? zero : bias);
        bias = AddJoinAs(graph_, {condition->View(graph_, roles)}, choice, CellType::kFloat);
      }
      sum = sum == kNoNode ? bias : *AddApply(graph_, ScalarOp::kAdd, {sum, bias});
    }
    return sum;
  }

  Graph& graph_;
  Attention attention_;
  std::vector<Bias> biases_;
};

}  // namespace

Graph FuseAttention(Graph graph, Report& report) {
  Rewrite(graph, [&](NodeId /*original*/, NodeId id) {
    if (!graph[id].is_closed() || !AttentionMatcher(graph).IsProduct(graph[id])) return id;
    for (const size_t side : {0, 1}) {
      const NodeId fused = AttentionMatcher(graph).Fuse(id, side);
      if (fused == kNoNode) continue;
      report.Count("Fused attentions");
      return fused;
    }
    return id;
  });
  return graph;
}

}  // namespace rankex
