#include "optimizer/lift_generators.h"

#include <algorithm>
#include <numeric>

#include "absl/algorithm/container.h"
#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/index_map.h"
#include "optimizer/rewrite.h"
#include "tensor/address.h"

namespace rankex {
namespace {

// The dimension that stands for an index. Users cannot write this name, and it sorts first.
Dimension AxisOf(const Dimension& index) { return {"#" + index.name, index.size}; }

// The lifted form of a value that depends on indexes is a tensor of that value at every index: it
// has the value's own dimensions, and an axis for each index that makes a difference.
class Lifter {
 public:
  Lifter(Graph& graph, Report& report) : graph_(graph), report_(report) {}

  NodeId Visit(NodeId id) {
    const Node& node = graph_[id];
    maps_.Offer(graph_, id);
    if (node.indexes->empty() && node.op != Op::kGenerate) return id;
    const NodeId lifted = CanLift(node) ? Lift(node) : kNoNode;
    if (lifted == kNoNode) return id;
    if (node.op == Op::kGenerate) report_.Count("Lifted generators");
    if (node.indexes->empty()) return lifted;
    lifted_[id] = lifted;
    return id;
  }

 private:
  // kNoNode if the node has no lifted form.
  NodeId Lifted(NodeId id) const {
    if (graph_[id].indexes->empty()) return id;
    const auto entry = lifted_.find(id);
    return entry == lifted_.end() ? kNoNode : entry->second;
  }

  bool CanLift(const Node& node) const {
    auto cells = static_cast<double>(node.type->subspace_size());
    for (const Dimension& index : *node.indexes) cells *= static_cast<double>(index.size);
    // A join may be larger than the limit, since a reduce may yet make it a contraction.
    const double most = node.op == Op::kJoin ? 0x1p47 : static_cast<double>(graph_.limits().cells);
    constexpr size_t kMostAxes = 64;
    return node.type->is_dense() && cells <= most &&
           node.indexes->size() + node.type->dimensions().size() <= kMostAxes &&
           (node.op != Op::kGenerate || Lifted(node.body) != kNoNode) &&
           std::all_of(node.operands.begin(), node.operands.end(), [&](NodeId operand) {
             return graph_.type(operand).is_dense() && Lifted(operand) != kNoNode;
           });
  }

  NodeId Lift(const Node& node) {
    NodeIds operands;
    for (const NodeId operand : node.operands) operands.push_back(Lifted(operand));
    switch (node.op) {
      case Op::kIndex:
        return Iota(node.Get<Dimension>());
      case Op::kIf:
        return LiftIf(node, operands);
      case Op::kApply:
      case Op::kIn:
        return Cellwise(node, operands, IsTruthValue(node) ? CellType::kFloat : CellType::kDouble);
      case Op::kJoin:
        return AddJoinAs(graph_, operands, node.body, node.type->cell_type());
      case Op::kPeek:
        return LiftPeek(node, operands);
      case Op::kGenerate:
        return LiftGenerator(node);
      case Op::kForest:
      case Op::kReduce:
      case Op::kRename:
      case Op::kConcat:
      case Op::kCellCast: {
        Node copy = node;
        copy.operands = operands;
        return graph_.Add(std::move(copy), WithAxes(*node.type, operands));
      }
      default:
        return kNoNode;
    }
  }

  // The type with every index axis that one of the lifted operands has.
  TensorType WithAxes(const TensorType& type, const NodeIds& operands) const {
    std::vector<Dimension> all = type.dimensions();
    for (const NodeId operand : operands) {
      for (const Dimension& d : graph_.type(operand).dimensions()) {
        if (d.name[0] == '#' && !absl::c_linear_search(all, d)) all.push_back(d);
      }
    }
    return *TensorType::Make(type.cell_type(), std::move(all));
  }

  // A generator of the index itself, which costs nothing unless it is used.
  NodeId Iota(const Dimension& index) {
    const Dimension axis = AxisOf(index);
    return *AddGenerate(graph_, *TensorType::Make(CellType::kDouble, {axis}),
                        AddIndex(graph_, axis));
  }

  static bool IsTruthValue(const Node& node) {
    return node.op == Op::kIn || node.scalar_op == ScalarOp::kNot ||
           (node.scalar_op >= ScalarOp::kEqual && node.scalar_op <= ScalarOp::kOr);
  }

  bool FitsFloat(NodeId id) const {
    const Node& node = graph_[id];
    return node.op == Op::kNumber ? Narrow(CellType::kFloat, node.number) == node.number
                                  : node.type->cell_type() != CellType::kDouble;
  }

  // The node's scalar operation, on every cell.
  NodeId Cellwise(const Node& node, const NodeIds& operands, CellType cell_type) {
    Node body{.op = node.op, .scalar_op = node.scalar_op, .detail = node.detail};
    for (size_t i = 0; i < operands.size(); ++i) body.operands.push_back(AddArgument(graph_, i));
    return AddJoinAs(graph_, operands, graph_.Add(std::move(body), {}), cell_type);
  }

  NodeId LiftIf(const Node& node, NodeIds operands) {
    const bool fits_float = FitsFloat(operands[1]) && FitsFloat(operands[2]);
    const CellType cell_type =
        node.type->is_scalar() && fits_float ? CellType::kFloat : node.type->cell_type();
    if (!graph_.type(operands[0]).is_scalar()) return Cellwise(node, operands, cell_type);
    // One condition for all cells stays a branch, so that the other side need not run.
    const TensorType type = WithAxes(*node.type, operands).WithCellType(cell_type);
    for (const int side : {1, 2}) {
      std::vector<ViewAxis> axes = AxesOf(graph_.type(operands[side]));
      for (const Dimension& dimension : type.dimensions()) axes.push_back({dimension, 0});
      operands[side] =
          *AddCellCast(graph_, AddView(graph_, operands[side], axes), type.cell_type());
    }
    return *AddIf(graph_, operands[0], operands[1], operands[2]);
  }

  NodeId LiftPeek(const Node& node, const NodeIds& operands) {
    const TensorType& from = graph_.type(operands[0]);
    const std::vector<Dimension>& dimensions = from.dimensions();
    std::vector<std::optional<Digit>> digits(dimensions.size());
    std::vector<NodeId> computed(dimensions.size(), kNoNode);
    size_t next = 1;
    for (const auto& [name, literal] : node.Get<PeekAddress>()) {
      const size_t d = from.Find(name) - dimensions.data();
      if (literal) {
        digits[d] = Digit{{static_cast<int64_t>(*ParseIndex(dimensions[d], *literal))}};
      } else {
        digits[d] = maps_.Find(node.operands[next]);
        computed[d] = operands[next++];
      }
    }

    std::vector<bool> viewed(dimensions.size());
    std::vector<ViewAxis> axes;
    int64_t offset = 0;
    for (const AffineRun& run : FindAffineRuns(dimensions, digits)) {
      const auto stride = static_cast<int64_t>(from.Stride(dimensions[run.last].name));
      offset += run.position.constant * stride;
      for (const auto& [name, term] : run.position.terms) {
        axes.push_back({AxisOf({name, static_cast<size_t>(term.size)}), term.coefficient * stride});
      }
      for (size_t d = run.first; d <= run.last; ++d) viewed[d] = true;
    }
    Node gather{.op = Op::kGather, .operands = {kNoNode}};
    GatherDimensions gathered;
    for (size_t d = 0; d < dimensions.size(); ++d) {
      if (viewed[d]) continue;
      axes.push_back(AxesOf(from)[d]);
      if (computed[d] == kNoNode) continue;
      gathered.push_back(dimensions[d].name);
      gather.operands.push_back(computed[d]);
    }
    // A window over a dimension that is also gathered can span more cells than can be counted.
    double span = 1;
    for (const ViewAxis& axis : axes) span *= static_cast<double>(axis.dimension.size);
    if (span > 0x1p47) return kNoNode;
    gather.operands[0] = AddView(graph_, operands[0], axes, offset);
    if (gathered.empty()) return gather.operands[0];
    gather.detail = Detail::Of(std::move(gathered));
    const TensorType type = WithAxes(*node.type, gather.operands).WithCellType(from.cell_type());
    return graph_.Add(std::move(gather), type);
  }

  // The generator's own axes get their names, and those that the body lacks are broadcast.
  NodeId LiftGenerator(const Node& node) {
    const CellType cell_type = node.type->cell_type();
    NodeId cells = Lifted(node.body);
    if (!graph_.type(cells).is_scalar()) cells = *AddCellCast(graph_, cells, cell_type);
    std::vector<ViewAxis> axes = AxesOf(graph_.type(cells));
    for (const Dimension& dimension : node.type->dimensions()) {
      for (ViewAxis& axis : axes) {
        if (axis.dimension == AxisOf(dimension)) axis.dimension = dimension;
      }
      axes.push_back({dimension, 0});
    }
    return *AddCellCast(graph_, AddView(graph_, cells, axes), cell_type);
  }

  Graph& graph_;
  Report& report_;
  IndexMaps maps_;
  absl::flat_hash_map<NodeId, NodeId> lifted_;
};

}  // namespace

Graph LiftGenerators(Graph graph, Report& report) {
  Lifter lifter(graph, report);
  Rewrite(graph, [&](NodeId /*original*/, NodeId id) { return lifter.Visit(id); });
  return graph;
}

}  // namespace rankex
