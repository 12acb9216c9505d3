#include "expression/builtins.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "expression/binder.h"
#include "expression/operations.h"

namespace rankex {
namespace {

absl::StatusOr<NodeId> BindIf(const BuiltinCall& call) {
  if (call.values.size() == 4) {
    const SyntaxNode& hint = *call.syntax.children[3];
    if (hint.kind != SyntaxKind::kNumber || hint.number < 0 || hint.number > 1) {
      return Invalid("a fourth argument of if is a probability: a number from 0 to 1");
    }
  }
  return AddIf(call.graph, call.values[0], call.values[1], call.values[2]);
}

absl::StatusOr<NodeId> BindJoin(const BuiltinCall& call) {
  return AddJoin(call.graph, {call.values.begin(), call.values.end() - 1}, call.values.back());
}

absl::StatusOr<NodeId> BindMerge(const BuiltinCall& call) {
  return AddMerge(call.graph, call.values[0], call.values[1], call.values[2]);
}

absl::StatusOr<NodeId> BindReduce(const BuiltinCall& call) {
  const std::optional<Aggregator> aggregator = FindAggregator(call.names[0]);
  if (!aggregator) {
    return Invalid("unknown aggregator '", call.names[0],
                   "'; use avg, count, max, median, min, prod or sum");
  }
  return AddReduce(call.graph, call.values[0],
                   {*aggregator, {call.names.begin() + 1, call.names.end()}});
}

absl::StatusOr<NodeId> BindRename(const BuiltinCall& call) {
  const size_t count = std::max<size_t>(1, call.syntax.children[1]->children.size());
  if (call.names.size() != 2 * count) {
    return Invalid("rename has ", count, " old and ", call.names.size() - count, " new names");
  }
  Renaming renaming;
  for (size_t i = 0; i < count; ++i) renaming.emplace_back(call.names[i], call.names[count + i]);
  return AddRename(call.graph, call.values[0], std::move(renaming));
}

absl::StatusOr<NodeId> BindConcat(const BuiltinCall& call) {
  return AddConcat(call.graph, call.values[0], call.values[1], call.names[0]);
}

absl::StatusOr<NodeId> BindCellCast(const BuiltinCall& call) {
  const std::optional<CellType> type = ParseCellType(call.names[0]);
  if (!type) {
    return Invalid("unknown cell type '", call.names[0], "'; use double, float, bfloat16 or int8");
  }
  return AddCellCast(call.graph, call.values[0], *type);
}

absl::StatusOr<NodeId> BindCellOrder(const BuiltinCall& call) {
  if (call.names[0] != "max" && call.names[0] != "min") {
    return Invalid("cell_order puts either max or min first, not '", call.names[0], "'");
  }
  return AddCellOrder(call.graph, call.values[0], *FindScalarFunction(call.names[0]));
}

absl::StatusOr<NodeId> BindMapSubspaces(const BuiltinCall& call) {
  return AddMapSubspaces(call.graph, call.values[0], call.values[1]);
}

absl::StatusOr<NodeId> BindFilterSubspaces(const BuiltinCall& call) {
  return AddFilterSubspaces(call.graph, call.values[0], call.values[1]);
}

constexpr Builtin kPrimitives[] = {
    {"if", "vvv|v", "if(condition, then, otherwise)", BindIf},
    {"map", "v1", "map(tensor, f(x)(...))", BindJoin},
    {"join", "vv2", "join(a, b, f(x, y)(...))", BindJoin},
    {"merge", "vv2", "merge(a, b, f(x, y)(...))", BindMerge},
    {"reduce", "vn|n*", "reduce(tensor, aggregator, dimensions...)", BindReduce},
    {"rename", "vll", "rename(tensor, (x, y), (a, b))", BindRename},
    {"concat", "vvn", "concat(a, b, dimension)", BindConcat},
    {"cell_cast", "vn", "cell_cast(tensor, float)", BindCellCast},
    {"cell_order", "vn", "cell_order(tensor, max)", BindCellOrder},
    {"map_subspaces", "vs", "map_subspaces(tensor, f(s)(...))", BindMapSubspaces},
    {"filter_subspaces", "vs", "filter_subspaces(tensor, f(s)(...))", BindFilterSubspaces},
};

const absl::flat_hash_map<absl::string_view, Builtin>& AllBuiltins() {
  static const auto* const all = [] {
    auto* table = new absl::flat_hash_map<absl::string_view, Builtin>;
    for (const Builtin& builtin : kPrimitives) table->emplace(builtin.name, builtin);
    for (const Builtin& builtin : Composites()) table->emplace(builtin.name, builtin);
    for (const ScalarOpInfo& info : ScalarOps()) {
      if (!FindScalarFunction(info.name)) continue;
      table->emplace(info.name, Builtin{info.name, info.arity == 1 ? "v" : "vv"});
    }
    return table;
  }();
  return *all;
}

}  // namespace

bool Builtin::Takes(size_t count) const {
  const size_t required = std::min(arguments.find('|'), arguments.size());
  const size_t most = arguments.size() - (required < arguments.size() ? 1 : 0);
  return count >= required && (count <= most || absl::EndsWith(arguments, "*"));
}

char Builtin::Role(size_t argument) const {
  const size_t position = argument + (argument >= arguments.find('|') ? 1 : 0);
  return arguments[std::min(position, arguments.find_last_not_of('*'))];
}

const Builtin* FindBuiltin(absl::string_view name) {
  const auto entry = AllBuiltins().find(name);
  return entry == AllBuiltins().end() ? nullptr : &entry->second;
}

bool IsBuiltin(absl::string_view name) { return FindBuiltin(name) != nullptr; }

std::vector<std::string> BuiltinNames() {
  std::vector<std::string> names;
  for (const auto& [name, builtin] : AllBuiltins()) names.emplace_back(name);
  return names;
}

}  // namespace rankex
