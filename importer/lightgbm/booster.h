// What LightGBM's two file formats both hold, and what it means.

#ifndef RANKEX_IMPORTER_LIGHTGBM_BOOSTER_H_
#define RANKEX_IMPORTER_LIGHTGBM_BOOSTER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "importer/trees/document.h"
#include "importer/trees/ensemble.h"

namespace rankex::lightgbm {

// What training saw in a column.
struct Column {
  enum class Kind : uint8_t { kUnused, kNumeric, kCategorical };

  std::string name;
  Kind kind = Kind::kUnused;
  double least = 0;
  double most = 0;
};

struct Booster {
  std::string objective;  // With its parameters, as in "binary sigmoid:1".
  int64_t trees_per_iteration = 1;
  bool averages = false;
  std::vector<Column> columns;
  // The categories of each categorical column of a pandas frame. Which columns is not stored.
  std::vector<std::vector<trees::CategoryLabel>> frame_categories;
  std::vector<trees::Tree> trees;
};

// The values are those in a text model's decision_type.
enum class MissingType : uint8_t { kNone = 0, kZero = 1, kNaN = 2 };

// A split whose `yes` is the left child.
trees::TreeNode NumericSplit(double threshold, MissingType missing, bool default_left);

// A leaf of a linear tree.
absl::StatusOr<trees::TreeNode> LinearLeaf(double value, double intercept,
                                           absl::Span<const double> features,
                                           absl::Span<const double> weights);

absl::Status ReadFrameCategories(trees::Value lists, Booster& booster);

absl::StatusOr<Booster> ParseText(absl::string_view text);
absl::StatusOr<Booster> ParseDump(absl::string_view text);

}  // namespace rankex::lightgbm

#endif  // RANKEX_IMPORTER_LIGHTGBM_BOOSTER_H_
