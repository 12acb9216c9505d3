// How one document's score came about, or why one document is above another.

#ifndef RANKEX_PROFILE_RANK_EXPLANATION_H_
#define RANKEX_PROFILE_RANK_EXPLANATION_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "profile/rank/ranker.h"

namespace rankex {

// A tree in which each line belongs to the nearest line before it with a smaller depth.
struct Explanation {
  struct Line {
    std::string label;
    std::optional<Tensor> value;
    int depth = 0;
    char sign = ' ';  // '+' or '-' if this and its siblings add up to the line that they belong to.
    std::optional<Tensor> other;  // Where two documents are compared, the second one's value.

    bool is_number() const { return value && value->type().is_scalar(); }
    // The label, with the value if that is a tensor; of a large one, only its size.
    std::string Caption() const;
  };

  std::vector<Line> lines;
  // Where two documents are compared: their names, and why the one is above the other.
  std::vector<std::string> names;
  std::string verdict;

  std::string ToText() const;
  // Nested objects with "label", "value", "other", "sign" and "parts".
  std::string ToJson() const;
};

// What to add for each tree model.
struct ExplainOptions {
  bool tree_paths = false;     // The way through each tree.
  bool contributions = false;  // Each feature's share of the margin.
};

// Explains a candidate of the ranker's last search: its outcome, and each phase that it reached.
// The profile must have been compiled with ProfileOptions::outline.
absl::StatusOr<Explanation> Explain(Ranker& ranker, uint32_t position, ExplainOptions options = {});

struct NamedCandidate {
  std::string name;
  uint32_t position = 0;
};

// The same for two, side by side.
absl::StatusOr<Explanation> ExplainOrder(Ranker& ranker, const NamedCandidate& first,
                                         const NamedCandidate& second, ExplainOptions options = {});

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_EXPLANATION_H_
