#include "eval/lower/lower.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "base/status.h"
#include "eval/instructions/copy_instructions.h"
#include "eval/lower/lower_operation.h"
#include "optimizer/regions.h"

namespace rankex {
namespace {

bool Binds(const Node& node) { return node.body != kNoNode && !node.has_cell_lambda(); }

// Whether `node` depends on a variable of `binder`, and so is computed once for each of its rows.
bool IsInside(const Node& node, const Node& binder) {
  if (binder.op != Op::kGenerate) return !node.is_closed();
  return std::any_of(node.indexes->begin(), node.indexes->end(), [&](const Dimension& index) {
    return binder.type->Find(index.name) != nullptr;
  });
}

// Lowers closed nodes, and recurses into the body of each generator and subspace lambda.
class Lowerer {
 public:
  Lowerer(Graph& graph, const Kernels& kernels) : graph_(graph), emitter_(graph, kernels) {
    result_.selection = emitter_.NewMap();
    emitter_.listing().slots[result_.selection].stage = Stage::kDocument;
    InheritOrigins();
  }

  absl::StatusOr<Lowered> Lower() {
    Scope top;
    LowerScope(top, graph_.outputs());
    for (const NodeId output : graph_.outputs()) {
      const TensorType& type = graph_.type(output);
      emitter_.Describe(type, graph_.origin(output));
      Value value = EmitRepeat(emitter_, kDocumentFrame, top.values.at(output));
      value.cells =
          Compact(emitter_, value.cells, value.index ? value.index->subspaces : kDocumentFrame,
                  type.indexed_dimensions(), type.cell_type());
      result_.outputs.push_back(std::move(value));
      result_.output_types.push_back(type);
    }
    RANKEX_RETURN_IF_ERROR(emitter_.status());
    result_.listing = std::move(emitter_.listing());
    return std::move(result_);
  }

 private:
  using Branches = std::pair<FrameId, FrameId>;

  struct Scope {
    Scope* parent = nullptr;
    const Node* binder = nullptr;
    FrameId frame = kUnitFrame;  // Of the binder's rows.
    Value subspace;
    std::optional<Regions> regions;
    absl::flat_hash_map<NodeId, Value> values;
    absl::flat_hash_map<std::pair<FrameId, NodeId>, Branches> branches;

    bool Owns(const Node& node) const { return binder == nullptr || IsInside(node, *binder); }
  };

  // A node that the optimizer made belongs to the function of the node that uses it.
  void InheritOrigins() {
    const std::vector<NodeId> ids = graph_.Reachable(graph_.outputs());
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
      for (const NodeId operand : graph_[*id].operands) {
        if (graph_[operand].op > Op::kIndex) graph_.SetOrigin(operand, graph_.origin(*id));
      }
    }
  }

  // The operands, and whatever a body takes from outside.
  const NodeIds& Needs(NodeId id) {
    const Node& node = graph_[id];
    if (!Binds(node)) return node.operands;
    if (const auto known = needs_.find(id); known != needs_.end()) return known->second;
    NodeIds needs = node.operands;
    Collect({node.body}, [&](NodeId part) {
      const bool inside = IsInside(graph_[part], node);
      if (!inside) needs.push_back(part);
      return inside;
    });
    return needs_[id] = std::move(needs);
  }

  // The sorted nodes that can be reached through nodes for which `enter` holds.
  std::vector<NodeId> Collect(std::vector<NodeId> pending, absl::FunctionRef<bool(NodeId)> enter) {
    absl::flat_hash_set<NodeId> seen;
    std::vector<NodeId> found;
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (!seen.insert(id).second || !enter(id)) continue;
      found.push_back(id);
      const NodeIds& needs = Needs(id);
      pending.insert(pending.end(), needs.begin(), needs.end());
    }
    std::sort(found.begin(), found.end());
    return found;
  }

  // Depth first, so that a condition comes before its branches and values die young.
  void LowerScope(Scope& scope, const std::vector<NodeId>& roots) {
    const auto owned = [&](NodeId id) { return scope.Owns(graph_[id]); };
    scope.regions.emplace(
        graph_, Collect(roots, owned), roots, [&](NodeId id) { return Needs(id); },
        [&](NodeId id) { return scope.binder != nullptr ? 0 : TierOf(graph_[id].stage); });
    const auto is_due = [&](NodeId id) { return owned(id) && !scope.values.contains(id); };
    for (std::vector<NodeId> pending(roots.rbegin(), roots.rend()); !pending.empty();) {
      const NodeId id = pending.back();
      const size_t waiting = pending.size();
      if (is_due(id)) {
        const NodeIds& needs = Needs(id);
        std::copy_if(needs.rbegin(), needs.rend(), std::back_inserter(pending), is_due);
        if (pending.size() > waiting) continue;
        Value value = LowerNode(scope, id);
        scope.values.emplace(id, std::move(value));
      }
      pending.pop_back();
    }
  }

  const Value& ValueOf(const Scope* scope, NodeId id) const {
    while (!scope->Owns(graph_[id])) scope = scope->parent;
    return scope->values.at(id);
  }

  Branches BranchesOf(Scope& scope, FrameId frame, NodeId condition) {
    const auto [entry, is_new] = scope.branches.try_emplace({frame, condition});
    if (is_new) entry->second = EmitBranch(emitter_, frame, ValueOf(&scope, condition).cells);
    return entry->second;
  }

  FrameId FrameOf(Scope& scope, int number, Stage stage) {
    if (number == 0) {
      return scope.binder != nullptr   ? scope.frame
             : VariesByDocument(stage) ? kDocumentFrame
                                       : kUnitFrame;
    }
    const Regions::Region& region = (*scope.regions)[number];
    const Branches branches =
        BranchesOf(scope, FrameOf(scope, region.parent, stage), region.condition);
    return region.taken_if ? branches.first : branches.second;
  }

  Value LowerNode(Scope& scope, NodeId id) {
    const Node& node = graph_[id];
    emitter_.Describe(*node.type, graph_.origin(id));
    if (node.op == Op::kNumber) return LowerConstant(emitter_, Tensor(node.number), "");
    if (node.op == Op::kTensor)
      return LowerConstant(emitter_, node.Get<Constant>().value, graph_.origin(id));
    if (node.op == Op::kInput) return LowerInput(node.Get<Input>());
    if (node.op == Op::kSubspace) return scope.subspace;
    if (node.op == Op::kIndex) {
      return {EmitIndexes(emitter_, scope.frame, scope.binder->type->dimensions(),
                          node.Get<Dimension>().name)};
    }
    const FrameId frame = FrameOf(scope, scope.regions->Of(id), node.stage);
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const NodeId operand : node.operands) operands.push_back(ValueOf(&scope, operand));
    if (node.op == Op::kIf) {
      return LowerIf(frame, *node.type, BranchesOf(scope, frame, node.operands[0]), operands);
    }
    if (node.op == Op::kGenerate) return LowerGenerator(scope, frame, id);
    if (Binds(node)) return LowerSubspaces(scope, frame, id, operands[0]);
    return LowerOperation(emitter_, frame, node, std::move(operands));
  }

  Value LowerInput(const Input& input) {
    const auto slot = [&] { return emitter_.NewInput(input.name, input.stage); };
    ColumnSlots slots{slot()};
    if (!input.type.is_dense()) slots = {slots.cells, slot(), slot()};
    if (input.stage == Stage::kDocument) slots.rows = result_.selection;
    const bool per_document = VariesByDocument(input.stage);
    (per_document ? result_.document_inputs : result_.query_inputs).push_back(input);
    (per_document ? result_.document_slots : result_.query_slots).push_back(slots);
    return EmitLoad(emitter_, per_document ? kDocumentFrame : kUnitFrame, slots, input.type);
  }

  Value LowerIf(FrameId frame, const TensorType& type, Branches branches,
                const std::vector<Value>& operands) {
    const Value yes = EmitRepeat(emitter_, branches.first, operands[1]);
    const Value no = EmitRepeat(emitter_, branches.second, operands[2]);
    std::vector<Strand> strands = {
        {yes.cells, branches.first, emitter_.frame(branches.first).map},
        {no.cells, branches.second, emitter_.frame(branches.second).map}};
    std::optional<Index> index;
    if (!type.is_dense()) {
      const Combined all = EmitRejoin(emitter_, frame, *yes.index, *no.index);
      strands = {{yes.cells, yes.index->subspaces, all.first},
                 {no.cells, no.index->subspaces, all.second}};
      index = all.index;
    }
    return {EmitInterleave(emitter_, index ? index->subspaces : frame, strands,
                           type.indexed_dimensions(), type.cell_type()),
            index};
  }

  Cells LowerBody(Scope& outer, NodeId id, FrameId rows, Value subspace) {
    Scope scope{&outer, &graph_[id], rows, std::move(subspace)};
    LowerScope(scope, {graph_[id].body});
    emitter_.Describe(graph_.type(id), graph_.origin(id));
    return ValueOf(&scope, graph_[id].body).cells;
  }

  // Each cell is a row, for which the body is a scalar.
  Value LowerGenerator(Scope& scope, FrameId frame, NodeId id) {
    const TensorType& type = graph_.type(id);
    const FrameId rows = EmitExpand(emitter_, frame, type.subspace_size());
    const Cells cells =
        Compact(emitter_, LowerBody(scope, id, rows, {}), rows, {}, type.cell_type());
    return {Regroup(cells, frame, type.dimensions())};
  }

  // Each subspace is a row, for which the lambda's argument is a dense tensor.
  Value LowerSubspaces(Scope& scope, FrameId frame, NodeId id, const Value& operand) {
    const Value whole = EmitRepeat(emitter_, frame, operand);
    const FrameId rows = whole.index ? whole.index->subspaces : frame;
    Cells cells = LowerBody(scope, id, rows, {whole.cells});
    if (graph_[id].op == Op::kFilterSubspaces) return KeepSubspaces(emitter_, whole, cells);
    // A scalar is a double, which the result's cells may not be.
    if (graph_.type(graph_[id].body).is_scalar()) {
      cells = Materialize(emitter_, cells, {}, graph_.type(id).cell_type());
    }
    return {cells, whole.index};
  }

  Graph& graph_;
  Emitter emitter_;
  Lowered result_;
  absl::node_hash_map<NodeId, NodeIds> needs_;
};

}  // namespace

absl::StatusOr<Lowered> Lower(Graph& graph, const Kernels& kernels) {
  return Lowerer(graph, kernels).Lower();
}

}  // namespace rankex
