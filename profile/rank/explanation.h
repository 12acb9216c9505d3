// How one document's score came about.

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

    bool is_number() const { return value && value->type().is_scalar(); }
    // The label, with the value if that is a tensor; of a large one, only its size.
    std::string Caption() const;
  };

  std::vector<Line> lines;

  std::string ToText() const;
  // Nested objects with "label", "value", "sign" and "parts".
  std::string ToJson() const;
};

// Explains a candidate of the ranker's last search: its outcome, and each phase that it reached.
// The profile must have been compiled with ProfileOptions::outline. `tree_paths` adds the way that
// it took through each tree of a tree model.
absl::StatusOr<Explanation> Explain(Ranker& ranker, uint32_t position, bool tree_paths = false);

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_EXPLANATION_H_
