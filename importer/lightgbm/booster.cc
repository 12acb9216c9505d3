#include "importer/lightgbm/booster.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/lightgbm/reader.h"

namespace rankex::lightgbm {
namespace {

using trees::Ensemble;
using trees::kZeroBand;
using trees::Link;
using trees::TreeNode;

struct Objective {
  absl::string_view name;
  Link link;
};

constexpr Objective kObjectives[] = {
    {"binary", Link::kSigmoid},
    {"cross_entropy", Link::kSigmoid},
    {"cross_entropy_lambda", Link::kSoftplus},
    {"custom", Link::kIdentity},
    {"fair", Link::kIdentity},
    {"gamma", Link::kExp},
    {"huber", Link::kIdentity},
    {"lambdarank", Link::kIdentity},
    {"mape", Link::kIdentity},
    {"multiclass", Link::kSoftmax},
    {"multiclassova", Link::kSigmoid},
    {"poisson", Link::kExp},
    {"quantile", Link::kIdentity},
    {"rank_xendcg", Link::kIdentity},
    {"regression", Link::kIdentity},
    {"regression_l1", Link::kIdentity},
    {"tweedie", Link::kExp},
    {"xentlambda", Link::kSoftplus},
    {"xentropy", Link::kSigmoid},
};

absl::Status ReadObjective(absl::string_view text, Ensemble& ensemble) {
  const std::vector<absl::string_view> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (words.empty()) {
    ensemble.warnings.emplace_back(
        "the model names no objective, so its prediction is the plain sum of the leaves");
    return absl::OkStatus();
  }
  const auto* objective = std::ranges::find(kObjectives, words[0], &Objective::name);
  if (objective == std::end(kObjectives)) {
    return Invalid("the objective ", Quote(words[0]), " is not known");
  }
  ensemble.objective = std::string(words[0]);
  ensemble.link = objective->link;
  for (absl::string_view word : words) {
    if (word == "sqrt" && ensemble.link == Link::kIdentity) ensemble.link = Link::kSignedSquare;
    if (absl::ConsumePrefix(&word, "sigmoid:") && ensemble.link == Link::kSigmoid &&
        !(absl::SimpleAtod(word, &ensemble.scale) && ensemble.scale > 0)) {
      return Invalid("the objective's sigmoid is ", Quote(word), ", not a positive number");
    }
  }
  return absl::OkStatus();
}

// Whether the column's values could be the codes of so many categories. Ordered categories are
// trained on as numbers.
bool CouldHold(const Column& column, size_t categories) {
  if (column.kind == Column::Kind::kUnused) return true;
  if (column.most >= static_cast<double>(categories)) return false;
  return column.kind == Column::Kind::kCategorical ||
         (column.least >= 0 && column.least == std::floor(column.least) &&
          column.most == std::floor(column.most));
}

// Gives each list of categories to the first column, from one end, that can take it while leaving
// a way for the others. A column of one of the `kinds` may take a list; if `covers`, every
// categorical one must. Returns each column's list or -1, or nothing if there is no way.
std::optional<std::vector<int>> Assign(const Booster& booster, bool covers, bool takes_numeric,
                                       bool from_front) {
  const size_t columns = booster.columns.size();
  const size_t lists = booster.frame_categories.size();
  const auto column_at = [&](size_t c) { return from_front ? c : columns - 1 - c; };
  const auto list_at = [&](size_t k) { return from_front ? k : lists - 1 - k; };
  // possible[c][k]: the lists from k on fit the columns from c on.
  std::vector<std::vector<bool>> possible(columns + 1, std::vector<bool>(lists + 1));
  possible[columns][lists] = true;
  const auto can_take = [&](size_t c, size_t k) {
    const Column& column = booster.columns[column_at(c)];
    return k < lists && possible[c + 1][k + 1] &&
           (takes_numeric || column.kind != Column::Kind::kNumeric) &&
           CouldHold(column, booster.frame_categories[list_at(k)].size());
  };
  for (size_t c = columns; c-- > 0;) {
    const bool must = covers && booster.columns[column_at(c)].kind == Column::Kind::kCategorical;
    for (size_t k = 0; k <= lists; ++k) {
      possible[c][k] = can_take(c, k) || (!must && possible[c + 1][k]);
    }
  }
  if (!possible[0][0]) return std::nullopt;
  std::vector<int> assignment(columns, -1);
  for (size_t c = 0, k = 0; c < columns; ++c) {
    if (can_take(c, k)) assignment[column_at(c)] = static_cast<int>(list_at(k++));
  }
  return assignment;
}

// Works out which column each list of categories belongs to. Every possible assignment lies between
// the earliest and the latest, so a column's list is certain where those two agree.
void AssignLabels(const Booster& booster, Ensemble& ensemble) {
  constexpr size_t kMaxSteps = 100'000'000;
  const size_t lists = booster.frame_categories.size();
  if (lists == 0) return;
  for (trees::TreeFeature& feature : ensemble.features) feature.labels.reset();
  if (lists * booster.columns.size() > kMaxSteps) return;
  // The usual frame first: its categorical columns are exactly those that were trained on as such.
  for (const auto& [covers, takes_numeric] :
       {std::pair{true, false}, {true, true}, {false, true}}) {
    const auto earliest = Assign(booster, covers, takes_numeric, true);
    const auto latest = Assign(booster, covers, takes_numeric, false);
    if (!earliest || !latest) continue;
    int ahead = 0;  // Lists that the earliest assignment has placed and the latest has not.
    for (size_t c = 0; c < booster.columns.size(); ++c) {
      const Column& column = booster.columns[c];
      const int list = (*earliest)[c];
      const bool is_plain =
          column.kind == Column::Kind::kNumeric && !(takes_numeric && CouldHold(column, SIZE_MAX));
      if (is_plain || (ahead == 0 && list == (*latest)[c])) {
        ensemble.features[c].labels =
            list < 0 ? std::vector<trees::CategoryLabel>() : booster.frame_categories[list];
      }
      ahead += (list >= 0 ? 1 : 0) - ((*latest)[c] >= 0 ? 1 : 0);
    }
    return;
  }
}

absl::StatusOr<Ensemble> ToEnsemble(Booster booster) {
  Ensemble ensemble;
  RANKEX_RETURN_IF_ERROR(ReadObjective(booster.objective, ensemble));
  const size_t outputs = booster.trees_per_iteration;
  if (booster.trees.size() % outputs != 0) {
    return Invalid(booster.trees.size(), " trees do not divide among ", outputs, " classes");
  }
  const size_t iterations = booster.trees.size() / outputs;
  if (booster.averages && iterations > 0) ensemble.scale /= static_cast<double>(iterations);
  ensemble.base_margins.resize(outputs);
  ensemble.trees = std::move(booster.trees);
  for (size_t i = 0; i < ensemble.trees.size(); ++i) ensemble.trees[i].output = i % outputs;
  for (const Column& column : booster.columns) ensemble.features.push_back({.name = column.name});
  AssignLabels(booster, ensemble);
  return ensemble;
}

}  // namespace

TreeNode NumericSplit(double threshold, MissingType missing, bool default_left) {
  // LightGBM reads a value in the zero band as 0, so the whole band must go where 0 goes.
  if (threshold >= -kZeroBand && threshold < kZeroBand) {
    threshold = threshold >= 0 ? kZeroBand : std::nextafter(-kZeroBand, -1.0);
  }
  const bool zero_goes_left = 0 <= threshold;
  return {.test = trees::Test::kLessEqual,
          .missing_is_yes = missing == MissingType::kNone ? zero_goes_left : default_left,
          .zero_is_missing = missing == MissingType::kZero && zero_goes_left != default_left,
          .number = threshold};
}

absl::StatusOr<TreeNode> LinearLeaf(double value, double intercept,
                                    absl::Span<const double> features,
                                    absl::Span<const double> weights) {
  if (features.size() != weights.size()) {
    return Invalid("the leaf has ", weights.size(), " weights for ", features.size(), " features");
  }
  TreeNode leaf{.number = features.empty() ? intercept : value, .intercept = intercept};
  for (size_t i = 0; i < features.size(); ++i) {
    RANKEX_ASSIGN_OR_RETURN(const size_t feature,
                            trees::ToInteger(features[i], 0, INT32_MAX, "a leaf's feature"));
    leaf.terms.push_back({feature, weights[i]});
  }
  return leaf;
}

absl::Status ReadFrameCategories(trees::Value lists, Booster& booster) {
  if (!lists) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const std::vector<trees::Value> columns, lists.Items());
  for (const trees::Value& column : columns) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<trees::Value> items, column.Items());
    std::vector<trees::CategoryLabel>& labels = booster.frame_categories.emplace_back();
    for (const trees::Value& item : items) {
      if (item.is_text()) {
        labels.emplace_back(*item.Text());
      } else {
        RANKEX_ASSIGN_OR_RETURN(labels.emplace_back(), item.Number());
      }
    }
  }
  return absl::OkStatus();
}

bool Recognizes(absl::string_view start) {
  start = absl::StripLeadingAsciiWhitespace(start);
  if (absl::StartsWith(start, "{")) {
    return absl::StrContains(start, "\"max_feature_idx\"") ||
           absl::StrContains(start, "\"tree_info\"") ||
           absl::StrContains(start, "\"average_output\"");
  }
  return absl::StartsWith(start, "tree") && absl::StrContains(start, "num_class=");
}

absl::StatusOr<Ensemble> Read(absl::string_view bytes) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  const bool is_dump = absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{");
  RANKEX_ASSIGN_OR_RETURN(Booster booster, is_dump ? ParseDump(text) : ParseText(text));
  RANKEX_ASSIGN_OR_RETURN(Ensemble ensemble, ToEnsemble(std::move(booster)));
  ensemble.format = is_dump ? "LightGBM dump (JSON)" : "LightGBM model (text)";
  return ensemble;
}

}  // namespace rankex::lightgbm
