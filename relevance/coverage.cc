#include "relevance/coverage.h"

#include <set>

#include "base/status.h"

namespace rankex {
namespace {

// Whether each of the `if` nodes is true for one document.
using Decisions = std::map<NodeId, bool>;

// For each node, whether a document with these decisions needs it.
std::vector<bool> Needed(const Graph& graph, std::vector<NodeId> stack,
                         const Decisions& decisions) {
  std::vector<bool> needed(graph.size());
  while (!stack.empty()) {
    const NodeId id = stack.back();
    stack.pop_back();
    if (needed[id]) continue;
    needed[id] = true;
    const Node& node = graph[id];
    if (const auto decision = decisions.find(id); decision != decisions.end()) {
      stack.insert(stack.end(), {node.operands[0], node.operands[decision->second ? 1 : 2]});
      continue;
    }
    stack.insert(stack.end(), node.operands.begin(), node.operands.end());
    if (node.body != kNoNode) stack.push_back(node.body);
  }
  return needed;
}

}  // namespace

Coverage::Coverage(const std::shared_ptr<const Application>& application) {
  for (const ProfileName& name : application->Profiles()) {
    const absl::StatusOr<BoundProfile> bound = BindProfile(application, name, {});
    if (!bound.ok()) {
      Add(name.schema->profiles.at(name.profile)->head_range, Kind::kFunction,
          absl::StrCat("the rank profile ", name.profile, ", which does not compile,"));
      continue;
    }
    for (const auto& [function, range] : bound->functions) {
      Add(range, Kind::kFunction, absl::StrCat("function ", function));
    }
    for (std::vector<Expr> stack = bound->texts; !stack.empty();) {
      const Expr next = stack.back();
      stack.pop_back();
      stack.insert(stack.end(), next->children.begin(), next->children.end());
      if (next->kind != SyntaxKind::kReference || next->text != "if") continue;
      Add(next->range, Kind::kThen, "the true branch of this if");
      Add(next->range, Kind::kElse, "the false branch of this if");
    }
  }
}

void Coverage::Add(const SourceRange& range, Kind kind, absl::string_view description) {
  Item& item = items_[{range.source->name, range.begin, kind}];
  if (item.description.empty()) item.description = absl::StrCat(range.Place(), ": ", description);
}

void Coverage::Reach(const SourceRange& range, Kind kind) {
  const auto found = items_.find({range.source->name, range.begin, kind});
  if (found != items_.end()) found->second.reached = true;
}

absl::Status Coverage::Record(Ranker& ranker) {
  for (size_t part = 0; part < kPartCount; ++part) RANKEX_RETURN_IF_ERROR(RecordPart(ranker, part));
  return absl::OkStatus();
}

absl::Status Coverage::RecordPart(Ranker& ranker, size_t part) {
  const BoundProfile& bound = ranker.profile().bound();
  const Graph& graph = bound.graph;
  const std::vector<NodeId> roots = ValuesOf(bound, part);
  const std::vector<uint32_t> window = ranker.Window(part);
  if (roots.empty() || window.empty()) return absl::OkStatus();

  const std::vector<bool> used = Needed(graph, roots, {});
  std::vector<NodeId> ifs;
  std::vector<NodeId> conditions;
  for (const BoundBranch& branch : bound.branches) {
    const Node& node = graph[branch.node];
    if (!used[branch.node] || node.op != Op::kIf || !graph[node.operands[0]].is_closed()) continue;
    ifs.push_back(branch.node);
    conditions.push_back(node.operands[0]);
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> values, ranker.Inspect(conditions, window));
  std::set<Decisions> distinct;
  for (size_t row = 0; row < window.size(); ++row) {
    Decisions decisions;
    for (size_t i = 0; i < ifs.size(); ++i) decisions[ifs[i]] = values[i].Get(row).AsDouble() != 0;
    distinct.insert(std::move(decisions));
  }

  for (const Decisions& decisions : distinct) {
    const std::vector<bool> needed = Needed(graph, roots, decisions);
    for (const BoundCall& call : bound.calls) {
      const auto function = bound.functions.find(call.function);
      if (function == bound.functions.end() || !needed[call.value]) continue;
      Reach(function->second, Kind::kFunction);
    }
    for (const BoundBranch& branch : bound.branches) {
      if (!needed[branch.node]) continue;
      const auto decision = decisions.find(branch.node);
      if (decision == decisions.end() || decision->second) Reach(branch.range, Kind::kThen);
      if (decision == decisions.end() || !decision->second) Reach(branch.range, Kind::kElse);
    }
  }
  return absl::OkStatus();
}

std::string Coverage::Report() const {
  size_t all[2] = {};
  size_t reached[2] = {};
  std::string lines;
  for (const auto& [key, item] : items_) {
    const size_t group = std::get<Kind>(key) == Kind::kFunction ? 0 : 1;
    ++all[group];
    reached[group] += item.reached ? 1 : 0;
    if (!item.reached) absl::StrAppend(&lines, "  ", item.description, " is never reached\n");
  }
  return absl::StrCat(reached[0], " of ", all[0], " functions and ", reached[1], " of ", all[1],
                      " branches reached\n", lines);
}

}  // namespace rankex
