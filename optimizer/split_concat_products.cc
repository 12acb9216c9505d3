#include "optimizer/split_concat_products.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_set.h"
#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// Constant parts go with the query's: they cost nothing per document.
Stage GroupOf(Stage stage) { return VariesByDocument(stage) ? stage : Stage::kQuery; }

// Whether the node only gives other names to its operand's dimensions, apart from any of size 1.
bool OnlyRenames(const Graph& graph, const Node& node, Renaming& renaming) {
  if (node.op == Op::kRename) {
    renaming = node.Get<Renaming>();
    return true;
  }
  if (node.op != Op::kView || node.Get<View>().offset != 0) return false;
  const TensorType& from = graph.type(node.operands[0]);
  for (const ViewAxis& axis : AxesOf(from)) {
    for (size_t d = 0; d < node.type->dimensions().size() && axis.dimension.size > 1; ++d) {
      const Dimension& to = node.type->dimensions()[d];
      if (to.size != axis.dimension.size || node.Get<View>().strides[d] != axis.stride) continue;
      renaming.emplace_back(axis.dimension.name, to.name);
      break;
    }
    if (axis.dimension.size > 1 &&
        (renaming.empty() || renaming.back().first != axis.dimension.name)) {
      return false;
    }
  }
  return from.subspace_size() == node.type->subspace_size();
}

class Splitter {
 public:
  explicit Splitter(Graph& graph) : graph_(graph) {}

  // kNoNode unless `reduce` is a sum of products with a concatenation of different stages.
  NodeId Split(const Node& reduce) {
    const Node& join = graph_[reduce.operands[0]];
    const auto& reduction = reduce.Get<Reduction>();
    if (reduction.aggregator != Aggregator::kSum || join.op != Op::kJoin ||
        !join.type->is_dense() || !IsCommuting(graph_, join.body, ScalarOp::kMultiply)) {
      return kNoNode;
    }
    for (const int side : {0, 1}) {
      const NodeId weights = join.operands[1 - side];
      if (VariesByDocument(graph_[weights].stage)) continue;
      for (const std::string& along : reduction.dimensions) {
        if (graph_.type(weights).Find(along) == nullptr) continue;
        const std::vector<NodeId> parts = Parts(join.operands[side], along);
        const auto differs = [&](NodeId part) {
          return GroupOf(graph_[part].stage) != GroupOf(graph_[parts[0]].stage);
        };
        if (std::any_of(parts.begin(), parts.end(), differs)) {
          return SumOfParts(reduce, parts, weights, along);
        }
      }
    }
    return kNoNode;
  }

  // Moves a bias that is added to a split product into the query's share of it.
  NodeId AbsorbBias(NodeId id) {
    const Node& add = graph_[id];
    const bool adds = add.op == Op::kJoin && IsCommuting(graph_, add.body, ScalarOp::kAdd);
    for (int side = 0; adds && side < 2; ++side) {
      const NodeId sum = add.operands[side];
      const NodeId bias = add.operands[1 - side];
      if (!with_query_share_.contains(sum) || VariesByDocument(graph_[bias].stage) ||
          graph_.type(sum) != *add.type) {
        continue;
      }
      return WithQueryShare(graph_[sum].operands[0], Add(graph_[sum].operands[1], bias));
    }
    return id;
  }

 private:
  // The stretches of a tensor along a dimension, cut wherever the stage changes. Each has all the
  // tensor's dimensions, and the values that it has in the tensor.
  std::vector<NodeId> Parts(NodeId tensor, const std::string& along) {
    std::vector<NodeId> parts;
    std::vector<NodeId> pending = {tensor};
    while (!pending.empty()) {
      const NodeId part = pending.back();
      pending.pop_back();
      const std::optional<std::array<NodeId, 2>> halves = Halves(part, along);
      if (halves) {
        pending.insert(pending.end(), halves->rbegin(), halves->rend());
      } else if (!parts.empty() &&
                 GroupOf(graph_[parts.back()].stage) == GroupOf(graph_[part].stage)) {
        parts.back() = *AddConcat(graph_, parts.back(), part, along);
      } else {
        parts.push_back(part);
      }
    }
    return parts;
  }

  // The two operands of a pair-stage concatenation along a dimension, seen through any renaming.
  std::optional<std::array<NodeId, 2>> Halves(NodeId id, const std::string& along) {
    const TensorType& type = graph_.type(id);
    if (graph_[id].stage != Stage::kPair || type.Find(along) == nullptr) return std::nullopt;
    std::vector<std::string> names = type.dimension_names();  // As the inner node knows them.
    for (Renaming step; OnlyRenames(graph_, graph_[id], step); step.clear()) {
      for (auto& [old_name, new_name] : step) std::swap(old_name, new_name);
      for (size_t d = 0; d < names.size(); ++d) {
        names[d] = type.dimensions()[d].size == 1 ? "" : NewName(step, names[d]);
      }
      id = graph_[id].operands[0];
    }
    const Node& concat = graph_[id];
    const size_t split = type.Find(along) - type.dimensions().data();
    if (concat.op != Op::kConcat || concat.Get<Dimension>().name != names[split])
      return std::nullopt;

    std::array<NodeId, 2> halves{};
    for (const int side : {0, 1}) {
      const TensorType& half = graph_.type(concat.operands[side]);
      std::vector<ViewAxis> axes;
      axes.reserve(names.size());
      for (size_t d = 0; d < names.size(); ++d) {
        axes.push_back({type.dimensions()[d], static_cast<int64_t>(half.Stride(names[d]))});
      }
      axes[split].dimension.size = half.Find(names[split]) ? half.Find(names[split])->size : 1;
      halves[side] =
          *AddCellCast(graph_, AddView(graph_, concat.operands[side], axes), type.cell_type());
    }
    return halves;
  }

  NodeId SumOfParts(const Node& reduce, const std::vector<NodeId>& parts, NodeId weights,
                    const std::string& along) {
    const Node& join = graph_[reduce.operands[0]];
    const TensorType& type = graph_.type(weights);
    std::array<NodeId, 4> sums = {kNoNode, kNoNode, kNoNode, kNoNode};  // By stage.
    size_t start = 0;
    for (const NodeId part : parts) {
      const size_t size = graph_.type(part).Find(along)->size;
      std::vector<ViewAxis> axes = AxesOf(type);
      axes[type.Find(along) - type.dimensions().data()].dimension.size = size;
      const NodeId slice =
          AddView(graph_, weights, axes, static_cast<int64_t>(start * type.Stride(along)));
      const NodeId product = AddJoinAs(graph_, {part, slice}, join.body, join.type->cell_type());
      const NodeId term = graph_.Add(
          {.op = Op::kReduce, .operands = {product}, .detail = reduce.detail}, *reduce.type);
      NodeId& sum = sums[static_cast<int>(GroupOf(graph_[part].stage))];
      sum = Add(sum, term);
      start += size;
    }
    return WithQueryShare(
        Add(sums[static_cast<int>(Stage::kDocument)], sums[static_cast<int>(Stage::kPair)]),
        sums[static_cast<int>(Stage::kQuery)]);
  }

  NodeId WithQueryShare(NodeId rest, NodeId share) {
    const NodeId sum = Add(rest, share);
    if (share != kNoNode) with_query_share_.insert(sum);
    return sum;
  }

  NodeId Add(NodeId a, NodeId b) {
    if (a == kNoNode || b == kNoNode) return a == kNoNode ? b : a;
    return *AddApply(graph_, ScalarOp::kAdd, {a, b});
  }

  Graph& graph_;
  absl::flat_hash_set<NodeId> with_query_share_;  // Sums whose second operand is the query's.
};

}  // namespace

Graph SplitConcatProducts(Graph graph, Report& report) {
  Splitter splitter(graph);
  Rewrite(graph, [&](NodeId /*original*/, NodeId id) {
    if (graph[id].op != Op::kReduce) return splitter.AbsorbBias(id);
    const NodeId split = splitter.Split(graph[id]);
    if (split == kNoNode) return id;
    report.Count("Split concat products");
    return split;
  });
  return graph;
}

}  // namespace rankex
