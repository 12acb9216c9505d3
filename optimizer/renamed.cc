#include "optimizer/renamed.h"

#include <algorithm>

#include "optimizer/fused.h"

namespace rankex {
namespace {

const std::string& Lookup(const Names& names, const std::string& name) {
  const auto found = names.find(name);
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as std::max does.
  return found == names.end() ? name : found->second;
}

}  // namespace

Renamed::Renamed(const Graph& graph, NodeId id, const Names& names) : graph_(&graph), id_(id) {
  for (const Dimension& dimension : graph.type(id).dimensions()) {
    if (dimension.size != 1) names_[dimension.name] = Lookup(names, dimension.name);
  }
  while (StepIntoOperand()) {
  }
}

bool Renamed::StepIntoOperand() {
  const Node& outer = node();
  if (outer.op != Op::kRename && outer.op != Op::kView) return false;
  const TensorType& inner = graph_->type(outer.operands[0]);
  if (inner.subspace_size() != outer.type->subspace_size()) return false;
  Names names;
  for (const auto& [from, stride] : AxesOf(inner)) {
    if (from.size == 1) continue;
    if (outer.op == Op::kRename) {
      names[from.name] = names_.at(NewName(outer.Get<Renaming>(), from.name));
      continue;
    }
    const std::vector<int64_t>& strides = outer.Get<rankex::View>().strides;
    const size_t d = std::ranges::find(strides, stride) - strides.begin();
    if (d == strides.size() || outer.type->dimensions()[d].size != from.size) return false;
    names[from.name] = names_.at(outer.type->dimensions()[d].name);
  }
  id_ = outer.operands[0];
  names_ = std::move(names);
  return true;
}

size_t Renamed::SizeOf(const std::string& name) const {
  for (const auto& [own, given] : names_) {
    if (given == name) return node().type->Find(own)->size;
  }
  return 0;
}

Renamed Renamed::Operand(size_t index, const std::string& reduced) const {
  Names names = names_;
  for (const Dimension& dimension : graph_->type(node().operands[index]).dimensions()) {
    if (!reduced.empty()) names.try_emplace(dimension.name, reduced);
  }
  return {*graph_, node().operands[index], names};
}

bool Renamed::Is(ScalarOp op) const {
  if (node().op != Op::kJoin || !IsApply((*graph_)[node().body], op)) return false;
  const NodeIds& arguments = (*graph_)[node().body].operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Node& argument = (*graph_)[arguments[i]];
    if (argument.op != Op::kArgument || argument.number != static_cast<double>(i)) return false;
  }
  return arguments.size() == node().operands.size();
}

NodeId Renamed::View(Graph& graph, const Names& changes) const {
  std::vector<ViewAxis> axes;
  for (const auto& [dimension, stride] : AxesOf(*node().type)) {
    if (dimension.size == 1) continue;
    axes.push_back({{Lookup(changes, names_.at(dimension.name)), dimension.size}, stride});
  }
  return AddView(graph, id_, axes);
}

}  // namespace rankex
