#ifndef RANKEX_OPTIMIZER_OPTIMIZE_H_
#define RANKEX_OPTIMIZER_OPTIMIZE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// The passes, in the order in which they run. The last, the screen, is not run by Optimize().
std::vector<std::string> PassNames();

// Rewrites the graph's outputs by every pass but the disabled ones. Equal subexpressions need no
// pass, and neither do stages: the graph shares the one and knows the other.
absl::StatusOr<Graph> Optimize(
    Graph graph, absl::Span<const std::string> disabled, Report& report,
    const std::function<void(absl::string_view pass, const Graph&)>& after_pass = nullptr);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_OPTIMIZE_H_
