// The way that a document takes through each tree of a model.

#ifndef RANKEX_PROFILE_RANK_TREE_PATHS_H_
#define RANKEX_PROFILE_RANK_TREE_PATHS_H_

#include <string>
#include <vector>

#include "profile/bound_profile.h"

namespace rankex {

struct TreePath {
  std::string decisions;  // Such as "price < 5: yes, stars < 4: no".
  double leaf = 0;
};

// `inputs` has the value of each of the model's.
std::vector<TreePath> FindTreePaths(const Graph& graph, const ModelUse& model,
                                    absl::Span<const double> inputs);

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_TREE_PATHS_H_
