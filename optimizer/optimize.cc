#include "optimizer/optimize.h"

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "optimizer/flatten_concats.h"
#include "optimizer/fold_constants.h"
#include "optimizer/fuse_attention.h"
#include "optimizer/fuse_cells.h"
#include "optimizer/fuse_contractions.h"
#include "optimizer/fuse_epilogues.h"
#include "optimizer/gather_forests.h"
#include "optimizer/integer_products.h"
#include "optimizer/lift_generators.h"
#include "optimizer/narrow_rows.h"
#include "optimizer/recognize_sequences.h"
#include "optimizer/rewrite.h"
#include "optimizer/screen/screen.h"
#include "optimizer/skip_padding.h"
#include "optimizer/split_concat_products.h"
#include "optimizer/unpack_bits.h"

namespace rankex {
namespace {

struct Pass {
  absl::string_view name;
  Graph (*run)(Graph, Report&);
};

// Passes that recognize a spelling come before those that take it apart, and fuse-cells comes last
// because it hides everything inside lambdas.
constexpr Pass kPasses[] = {
    {"fold-constants", FoldConstants},
    {"gather-forests", GatherForests},
    {"unpack-bits", RecognizeBitUnpacking},
    {"recognize-sequences", RecognizeSequences},
    {"lift-generators", LiftGenerators},
    {"split-concat-products", SplitConcatProducts},
    {"flatten-concats", FlattenConcats},
    {"fuse-contractions", FuseContractions},
    {"fuse-attention", FuseAttention},
    {"integer-products", RecognizeIntegerProducts},
    {"narrow-rows", NarrowRows},
    {"fuse-epilogues", FuseEpilogues},
    {"skip-padding", SkipPadding},
    {"fuse-cells", FuseCells},
};

void CountSharing(const Graph& graph, Report& report) {
  const Uses uses(graph);
  for (const NodeId id : graph.Reachable(graph.outputs())) {
    if (uses[id] > 1 && graph[id].op > Op::kIndex && !graph[id].uses_argument) {
      report.Count("Shared subexpressions");
    }
  }
}

}  // namespace

void Report::Count(absl::string_view metric, int times) {
  for (auto& [name, count] : metrics_) {
    if (name != metric) continue;
    count += times;
    return;
  }
  metrics_.emplace_back(metric, times);
}

int Report::operator[](absl::string_view metric) const {
  for (const auto& [name, count] : metrics_) {
    if (name == metric) return count;
  }
  return 0;
}

std::vector<std::string> PassNames() {
  std::vector<std::string> names;
  for (const Pass& pass : kPasses) names.emplace_back(pass.name);
  names.emplace_back(kScreenPass);
  return names;
}

absl::StatusOr<Graph> Optimize(
    Graph graph, absl::Span<const std::string> disabled, Report& report,
    const std::function<void(absl::string_view pass, const Graph&)>& after_pass) {
  const std::vector<std::string> names = PassNames();
  for (const std::string& name : disabled) {
    if (absl::c_linear_search(names, name)) continue;
    return Invalid("there is no pass '", name, "'; the passes are ", absl::StrJoin(names, ", "));
  }
  CountSharing(graph, report);
  for (const Pass& pass : kPasses) {
    if (absl::c_linear_search(disabled, pass.name)) continue;
    graph = pass.run(std::move(graph), report);
    if (after_pass) after_pass(pass.name, graph);
  }
  return graph;
}

}  // namespace rankex
