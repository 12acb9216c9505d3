#include "expression/unbind.h"

#include "absl/strings/str_cat.h"
#include "expression/printer.h"

namespace rankex {
namespace {

// Parameters get names that features and dimensions are unlikely to have.
constexpr char kSubspaceName[] = "_s";

class Speller {
 public:
  Speller(const Graph& graph, std::vector<std::string> arguments)
      : graph_(graph), arguments_(std::move(arguments)) {}

  // The node's operands and body must have been spelt.
  Expr& Add(NodeId id) {
    Expr spelling = Spell(graph_[id]);
    return spelt_[id] = std::move(spelling);
  }

 private:
  Expr Spell(const Node& node) const {
    std::vector<Expr> operands;
    operands.reserve(node.operands.size());
    for (const NodeId operand : node.operands) operands.push_back(spelt_.at(operand));
    switch (node.op) {
      case Op::kNumber:
        return node.number;
      case Op::kTensor:
        return Literal(node.Get<Constant>().value);
      case Op::kInput:
        return Name(node.Get<Input>().name);
      case Op::kArgument:
        return Name(arguments_[static_cast<size_t>(node.number)]);
      case Op::kSubspace:
        return Name(kSubspaceName);
      case Op::kIndex:
        return Name(node.Get<Dimension>().name);
      case Op::kApply:
        return Expr({.kind = SyntaxKind::kOperator, .op = node.scalar_op, .children = operands});
      case Op::kIn:
        return In(operands[0], {node.Get<Members>().begin(), node.Get<Members>().end()});
      case Op::kIf:
        return Call("if", operands);
      case Op::kJoin:
      case Op::kMerge:
        operands.push_back(Lambda({arguments_.begin(), arguments_.begin() + std::ssize(operands)},
                                  spelt_.at(node.body)));
        return Call(node.op == Op::kMerge  ? "merge"
                    : operands.size() == 2 ? "map"
                                           : "join",
                    operands);
      case Op::kReduce:
        return Reduce(operands[0], node.Get<Reduction>().aggregator,
                      node.Get<Reduction>().dimensions);
      case Op::kRename:
        return SpellRename(node.Get<Renaming>(), operands[0]);
      case Op::kConcat:
        return Concat(operands[0], operands[1], node.Get<Dimension>().name);
      case Op::kCellCast:
        return CellCast(operands[0], node.type->cell_type());
      case Op::kCellOrder:
        return Call("cell_order", {operands[0], Name(std::string(Info(node.scalar_op).name))});
      case Op::kPeek:
        return SpellPeek(node.Get<PeekAddress>(), operands);
      case Op::kLiteral:
        return Literal(*node.type, node.Get<std::vector<CellAddress>>(), operands);
      case Op::kGenerate:
        return Generate(*node.type, spelt_.at(node.body));
      default:
        return Call(node.op == Op::kMapSubspaces ? "map_subspaces" : "filter_subspaces",
                    {operands[0], Lambda({kSubspaceName}, spelt_.at(node.body))});
    }
  }

  static Expr SpellRename(const Renaming& renaming, const Expr& tensor) {
    std::vector<std::string> from;
    std::vector<std::string> to;
    for (const auto& [old_name, new_name] : renaming) {
      from.push_back(old_name);
      to.push_back(new_name);
    }
    return Rename(tensor, from, to);
  }

  static Expr SpellPeek(const PeekAddress& address, const std::vector<Expr>& operands) {
    std::vector<std::pair<std::string, Expr>> parts;
    size_t computed = 1;
    for (const auto& [dimension, label] : address) {
      Expr part = label ? Label(*label) : operands[computed++];
      // A number that is still computed is out of range, which as a literal would be an error.
      if (part->kind == SyntaxKind::kNumber) part = part + 0;
      parts.emplace_back(dimension, std::move(part));
    }
    return Peek(operands[0], parts);
  }

  const Graph& graph_;
  std::vector<std::string> arguments_;
  absl::flat_hash_map<NodeId, Expr> spelt_;
};

}  // namespace

Expr Unbind(const Graph& graph, NodeId node, Module& shared) {
  const std::vector<NodeId> ids = graph.Reachable({node});
  absl::flat_hash_map<NodeId, int> uses;
  for (const NodeId id : ids) {
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }
  Speller speller(graph, {"_a", "_b"});
  Expr last;
  for (const NodeId id : ids) {
    Expr& spelling = speller.Add(id);
    if (uses[id] > 1 && graph[id].is_closed() && !spelling->children.empty()) {
      const std::string name = absl::StrCat("_shared", id);
      shared.AddFunction({name, {}, std::exchange(spelling, Name(name))});
    }
    last = spelling;
  }
  return last;
}

std::string PrintLambda(const Graph& graph, NodeId body, const std::vector<std::string>& names) {
  // Shared parts print once for each use, so a long text is cut off part by part.
  constexpr size_t kMostOperations = 100;
  const std::vector<NodeId> ids = graph.Reachable({body});
  if (ids.size() > 10 * kMostOperations) return absl::StrCat("a formula of ", ids.size(), " parts");
  Speller speller(graph, names);
  absl::flat_hash_map<NodeId, size_t> sizes;
  Expr last;
  for (const NodeId id : ids) {
    size_t size = 1;
    for (const NodeId operand : graph[id].operands) size += sizes[operand];
    Expr& spelling = speller.Add(id);
    if (size > kMostOperations && id != body) {
      spelling = Name("...");
      size = 1;
    }
    sizes[id] = size;
    last = spelling;
  }
  return Print(last);
}

}  // namespace rankex
