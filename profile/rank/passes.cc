#include "profile/rank/passes.h"

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/terminal.h"
#include "expression/unbind.h"
#include "optimizer/optimize.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

// In the order of Op.
constexpr absl::string_view kOpNames[] = {"number",
                                          "constant",
                                          "input",
                                          "argument",
                                          "subspace",
                                          "index",
                                          "apply",
                                          "in",
                                          "if",
                                          "join",
                                          "merge",
                                          "reduce",
                                          "rename",
                                          "concat",
                                          "cell_cast",
                                          "cell_order",
                                          "peek",
                                          "literal",
                                          "generate",
                                          "map_subspaces",
                                          "filter_subspaces",
                                          "contraction",
                                          "view",
                                          "gather",
                                          "unpack_bits",
                                          "forest",
                                          "scan",
                                          "order",
                                          "scatter",
                                          "attention",
                                          "integer_product",
                                          "positions",
                                          "spread",
                                          "rough"};
static_assert(std::size(kOpNames) == static_cast<size_t>(Op::kRough) + 1);

// A line for each node but those of cell lambdas, which are spelt where they are used.
std::string ListGraph(const Graph& graph) {
  absl::flat_hash_map<NodeId, std::string> names;
  std::vector<std::vector<std::string>> rows;
  for (const NodeId id : graph.Reachable(graph.outputs())) {
    const Node& node = graph[id];
    if (node.op == Op::kNumber) names[id] = PrintNumber(node.number);
    if (node.op == Op::kInput) names[id] = node.Get<Input>().name;
    if (node.op == Op::kIndex) names[id] = node.Get<Dimension>().name;
    if (node.uses_argument || names.contains(id)) continue;
    std::vector<std::string> operands;
    for (const NodeId operand : node.operands) operands.push_back(names[operand]);
    const absl::string_view op =
        node.op == Op::kApply ? Info(node.scalar_op).name : kOpNames[static_cast<size_t>(node.op)];
    std::string text = absl::StrCat(op, "(", absl::StrJoin(operands, ", "), ")");
    if (node.body != kNoNode)
      absl::StrAppend(
          &text, " of ",
          node.has_cell_lambda() ? PrintLambda(graph, node.body, operands) : names[node.body]);
    names[id] = absl::StrCat("%", rows.size());
    rows.push_back({names[id], std::string(StageName(node.stage)), node.type->ToString(), text});
  }
  std::vector<std::string> outputs;
  for (const NodeId id : graph.outputs()) outputs.push_back(names[id]);
  return absl::StrCat(FormatTable(rows, "llll", "    "), "    gives ", absl::StrJoin(outputs, ", "),
                      "\n");
}

}  // namespace

absl::StatusOr<std::string> ListPasses(const CompiledProfile& profile) {
  std::string text;
  for (size_t part = 0; part < kPartCount; ++part) {
    const std::vector<NodeId> values = ValuesOf(profile.bound(), part);
    if (values.empty()) continue;
    Graph graph = profile.bound().graph.Extract(values);
    std::string last = ListGraph(graph);
    absl::StrAppend(&text, kPartNames[part], "\n  as bound\n", last);
    const auto list = [&](absl::string_view pass, const Graph& rewritten) {
      const std::string before = std::exchange(last, ListGraph(rewritten));
      absl::StrAppend(&text, "  after ", pass, last == before ? ": the same\n" : "\n" + last);
    };
    Report report;
    RANKEX_RETURN_IF_ERROR(
        Optimize(std::move(graph), profile.options().compile.disabled_passes, report, list)
            .status());
  }
  return text;
}

}  // namespace rankex
