// What both of CatBoost's file forms say. Features of each kind are numbered on their own, and
// nothing here has been checked against anything else yet.

#ifndef RANKEX_IMPORTER_CATBOOST_BOOSTER_H_
#define RANKEX_IMPORTER_CATBOOST_BOOSTER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex::catboost {

struct FloatFeature {
  int64_t column = 0;
  std::string name;
  std::vector<float> borders;
  bool nan_is_above = false;
};

struct CategoricalFeature {
  int64_t column = 0;
  std::string name;
};

// Is a float feature above a border?
struct FloatSplit {
  int64_t feature = 0;
  float border = 0;
};

// Is a categorical feature this category?
struct OneHotSplit {
  int64_t feature = 0;
  uint32_t hash = 0;
};

// In the order of the binary form.
enum class CounterKind : uint8_t {
  kBorders,
  kBuckets,
  kBinarizedMean,
  kMean,
  kCounter,
  kFrequency
};

// What training counted for each combination of some categories and answers.
struct Counters {
  CounterKind kind = CounterKind::kBorders;
  std::vector<int64_t> categorical_features;
  std::vector<FloatSplit> float_splits;
  std::vector<OneHotSplit> one_hot_splits;

  std::vector<uint64_t> hashes;  // Of the combinations.
  // `width` for each hash: the rows of each class, a sum and its rows, or just the rows.
  std::vector<double> counts;
  size_t width = 1;
  double denominator = 0;
};

// A "CTR": a number that stands for a combination, such as the share of its rows that were clicked.
struct Statistic {
  size_t counters = 0;
  int64_t target_border = 0;
  float prior_numerator = 0;
  float prior_denominator = 1;
  float shift = 0;
  float scale = 1;
  std::vector<float> borders;
};

struct Node {
  static constexpr int64_t kLeaf = -1;

  // Counted through the float features' borders, the one-hot splits and the statistics' borders.
  int64_t split = kLeaf;
  size_t if_false = 0;
  size_t if_true = 0;
  size_t first_value = 0;  // Of a leaf, in `leaves`.
};

struct Tree {
  // Of a symmetric tree: the split for each bit of a leaf's number, lowest first.
  std::vector<int64_t> splits;
  size_t first_value = 0;
  // Of any other, with the root first.
  std::vector<Node> nodes;
};

struct Booster {
  std::string loss;  // Empty if the file names none.
  std::vector<FloatFeature> float_features;
  std::vector<CategoricalFeature> categorical_features;
  std::vector<OneHotSplit> one_hot_splits;
  std::vector<Counters> counters;
  std::vector<Statistic> statistics;
  bool has_estimated_features = false;  // From text or embeddings.

  std::vector<Tree> trees;
  std::vector<double> leaves;  // A value for each output.
  double scale = 1;
  std::vector<double> biases;  // One for each output.
};

// As in CatBoost.
inline constexpr size_t kMaxSymmetricDepth = 16;

absl::StatusOr<Booster> ParseBinary(absl::string_view bytes);
absl::StatusOr<Booster> ParseJson(absl::string_view text);

}  // namespace rankex::catboost

#endif  // RANKEX_IMPORTER_CATBOOST_BOOSTER_H_
