// A tree model as rank profiles use it, behind `xgboost("f")` and its like.
//
// The host finds what each input's feature means, and binds the module over those values:
//
//   DeclaredInputs inputs;
//   for (const TreeInput& in : model.inputs) inputs.Alias(in.identifier, Find(in.feature));
//   Binder(graph, model.module, inputs).Bind(model.margin);

#ifndef RANKEX_IMPORTER_TREES_TREE_FUNCTION_H_
#define RANKEX_IMPORTER_TREES_TREE_FUNCTION_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/module.h"
#include "importer/trees/libraries.h"

namespace rankex {

struct TreeFunctionOptions {
  // An absent feature is NaN, which the trees take for a missing value unless this is set.
  bool absent_is_zero = false;
  // A model trained on a data frame's categories takes them as they were there, such as strings.
  // With this set it takes their codes instead.
  bool category_codes = false;
  size_t max_bytes = kDefaultModelBytes;  // Of the file, also once it is unpacked.
};

// A feature that the trees read. Its value must be a scalar.
struct TreeInput {
  std::string identifier;   // The bare name by which the module reads it.
  std::string feature;      // The model's name for it: a rank feature or a function, as text.
  std::string alias;        // If not empty, a second name to try.
  bool takes_text = false;  // Its categories are strings.
  bool is_hashed = false;   // The module reads CategoryHash() of it.
  size_t column = 0;
};

// The transform that gives the code of a hashed feature.
Transform CategoryHash(const std::string& input);

// Those that the ensemble reads.
absl::StatusOr<std::vector<TreeInput>> ListTreeInputs(const trees::Ensemble& ensemble,
                                                      bool category_codes);

struct TreeFunction {
  Module module;
  std::vector<TreeInput> inputs;
  // Scalars, or with several classes or targets a tensor with the one dimension `d0`.
  Expr margin;      // The base margin plus the trees.
  Expr prediction;  // The margin through the objective's link.
  std::vector<std::string> warnings;
  // Why Vespa's own import of the file would refuse it or give other scores.
  std::vector<std::string> vespa_differences;
  // From the value of each input, its share of the margin, and then the margin's mean in training.
  // It keeps the trees in memory.
  std::function<absl::StatusOr<std::vector<double>>(absl::Span<const double>)> contributions;
};

absl::StatusOr<TreeFunction> MakeTreeFunction(const trees::Ensemble& ensemble,
                                              const TreeFunctionOptions& options);

absl::StatusOr<TreeFunction> LoadTreeFunction(TreeLibrary library, const std::string& path,
                                              const TreeFunctionOptions& options = {});

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TREES_TREE_FUNCTION_H_
