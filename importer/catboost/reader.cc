#include "importer/catboost/reader.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/catboost/booster.h"
#include "importer/catboost/statistics.h"
#include "importer/trees/feature_list.h"

namespace rankex::catboost {
namespace {

using trees::Ensemble;
using trees::Link;
using trees::Test;
using trees::TreeNode;

// Every other loss, those for ranking among them, predicts the margin itself.
constexpr std::pair<absl::string_view, Link> kLinks[] = {{"Logloss", Link::kSigmoid},
                                                         {"CrossEntropy", Link::kSigmoid},
                                                         {"Focal", Link::kSigmoid},
                                                         {"MultiLogloss", Link::kSigmoid},
                                                         {"MultiCrossEntropy", Link::kSigmoid},
                                                         {"MultiClassOneVsAll", Link::kSigmoid},
                                                         {"MultiClass", Link::kSoftmax},
                                                         {"Poisson", Link::kExp},
                                                         {"Tweedie", Link::kExp}};

bool IsBinary(absl::string_view bytes) { return absl::StartsWith(bytes, "CBM1"); }

class Converter {
 public:
  Converter(const Booster& booster, const Limits& limits)
      : booster_(booster), room_(limits.nodes), limits_(limits) {}

  absl::StatusOr<Ensemble> Convert() {
    if (booster_.has_estimated_features) {
      return Invalid(
          "the model has text or embedding features, which are not supported; train it on numbers "
          "and categories");
    }
    ensemble_.objective = booster_.loss;
    for (const auto& [loss, link] : kLinks) {
      if (loss == booster_.loss) ensemble_.link = link;
    }
    if (booster_.loss == "RMSEWithUncertainty") {
      ensemble_.warnings.emplace_back(
          "the second output is the logarithm of the standard deviation, as with RawFormulaVal");
    }
    ensemble_.base_margins = booster_.biases;
    RANKEX_RETURN_IF_ERROR(AddFeatures());
    RANKEX_RETURN_IF_ERROR(ListSplits());
    for (size_t i = 0; i < booster_.trees.size(); ++i) {
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", i), AddTree(booster_.trees[i])));
    }
    return std::move(ensemble_);
  }

 private:
  absl::Status AddFeatures() {
    const size_t count = booster_.float_features.size() + booster_.categorical_features.size();
    if (count > trees::kMaxFeatures) return Invalid("the model has ", count, " features");
    ensemble_.features.resize(count);
    const auto add = [&](int64_t column, const std::string& name, bool is_hashed) -> absl::Status {
      if (static_cast<size_t>(column) >= count || !ensemble_.features[column].name.empty()) {
        return Invalid("a feature has the column ", column, ", which is taken or beyond the last");
      }
      const bool is_numbered = name.empty() || name == absl::StrCat(column);
      ensemble_.features[column] =
          trees::NamedFeature(is_numbered ? absl::StrCat("f", column) : name);
      ensemble_.features[column].is_hashed = is_hashed;
      return absl::OkStatus();
    };
    for (const FloatFeature& feature : booster_.float_features)
      RANKEX_RETURN_IF_ERROR(add(feature.column, feature.name, false));
    for (const CategoricalFeature& feature : booster_.categorical_features)
      RANKEX_RETURN_IF_ERROR(add(feature.column, feature.name, true));
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> CategoricalColumn(int64_t feature) const {
    if (static_cast<size_t>(feature) >= booster_.categorical_features.size())
      return Invalid("the categorical feature ", feature, " does not exist");
    return static_cast<size_t>(booster_.categorical_features[feature].column);
  }

  // Its yes is CatBoost's false.
  absl::StatusOr<TreeNode> ToNode(const FloatSplit& split) const {
    if (static_cast<size_t>(split.feature) >= booster_.float_features.size())
      return Invalid("the float feature ", split.feature, " does not exist");
    const FloatFeature& feature = booster_.float_features[split.feature];
    TreeNode node = trees::AtMostFloat(feature.column, split.border);
    node.missing_is_yes = !feature.nan_is_above;
    return node;
  }

  absl::StatusOr<TreeNode> ToNode(const OneHotSplit& split) const {
    RANKEX_ASSIGN_OR_RETURN(const size_t column, CategoricalColumn(split.feature));
    return TreeNode{
        .test = Test::kMember, .feature = column, .members = {static_cast<double>(split.hash)}};
  }

  absl::StatusOr<size_t> AddRowFormula(const Counters& counters, const Placement& placement) {
    std::vector<size_t> columns;
    std::vector<TreeNode> answers;
    for (const int64_t feature : counters.categorical_features) {
      RANKEX_ASSIGN_OR_RETURN(columns.emplace_back(), CategoricalColumn(feature));
    }
    for (const FloatSplit& split : counters.float_splits) {
      RANKEX_ASSIGN_OR_RETURN(answers.emplace_back(), ToNode(split));
    }
    for (const OneHotSplit& split : counters.one_hot_splits) {
      RANKEX_ASSIGN_OR_RETURN(answers.emplace_back(), ToNode(split));
    }
    RANKEX_ASSIGN_OR_RETURN(trees::Formula formula, RowFormula(placement, columns, answers));
    return ensemble_.Add(std::move(formula));
  }

  absl::Status AddStatistic(const Statistic& statistic) {
    const Counters& counters = booster_.counters[statistic.counters];
    table_cells_ += counters.hashes.size();
    if (table_cells_ > limits_.cells) {
      return Invalid("the tables hold more than ", limits_.cells,
                     " cells; --max-cells raises that limit");
    }
    size_t& row = rows_[statistic.counters];
    Placement& placement = placements_[statistic.counters];
    if (row == 0) {
      RANKEX_ASSIGN_OR_RETURN(placement, PlaceCombinations(counters));
      RANKEX_ASSIGN_OR_RETURN(row, AddRowFormula(counters, placement));
    }
    RANKEX_ASSIGN_OR_RETURN(trees::Formula formula,
                            StatisticFormula(statistic, counters, placement, row));
    const size_t feature = ensemble_.Add(std::move(formula));
    for (const float border : statistic.borders) {
      splits_.push_back(
          {.test = Test::kLessEqual, .missing_is_yes = true, .feature = feature, .number = border});
    }
    return absl::OkStatus();
  }

  absl::Status ListSplits() {
    for (int64_t feature = 0; feature < std::ssize(booster_.float_features); ++feature) {
      for (const float border : booster_.float_features[feature].borders)
        splits_.push_back(*ToNode(FloatSplit{feature, border}));
    }
    for (const OneHotSplit& split : booster_.one_hot_splits) {
      RANKEX_ASSIGN_OR_RETURN(splits_.emplace_back(), ToNode(split));
    }
    rows_.resize(booster_.counters.size());
    placements_.resize(rows_.size());
    for (size_t i = 0; i < booster_.statistics.size(); ++i) {
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("CTR ", i), AddStatistic(booster_.statistics[i])));
    }
    return absl::OkStatus();
  }

  // A symmetric tree's nodes are numbered from 0 as in a heap.
  Node SymmetricNode(const Tree& tree, size_t id) const {
    const size_t depth = tree.splits.size();
    const size_t level = std::bit_width(id + 1) - 1;
    if (level < depth)
      return {static_cast<uint32_t>(tree.splits[depth - 1 - level]), 2 * id + 1, 2 * id + 2};
    return {.first_value =
                tree.first_value + (id + 1 - (size_t{1} << depth)) * booster_.biases.size()};
  }

  absl::StatusOr<TreeNode> ReadNode(const Node& stored, size_t output) {
    if (room_-- == 0)
      return Invalid("the trees have more than ", limits_.nodes,
                     " nodes; --max-nodes raises that limit");
    if (stored.split == Node::kLeaf) {
      if (stored.first_value + output >= booster_.leaves.size())
        return Invalid("its value is missing");
      return TreeNode{.number = booster_.scale * booster_.leaves[stored.first_value + output]};
    }
    if (stored.split >= std::ssize(splits_))
      return Invalid("its split ", stored.split, " does not exist");
    TreeNode node = splits_[stored.split];
    node.yes = static_cast<int64_t>(stored.if_false);
    node.no = static_cast<int64_t>(stored.if_true);
    if (node.test == Test::kMember) std::swap(node.yes, node.no);
    return node;
  }

  absl::Status AddTree(const Tree& stored) {
    for (size_t output = 0; output < booster_.biases.size(); ++output) {
      const auto read = [&](int64_t id) {
        return ReadNode(stored.nodes.empty() ? SymmetricNode(stored, id) : stored.nodes[id],
                        output);
      };
      RANKEX_ASSIGN_OR_RETURN(ensemble_.trees.emplace_back(), trees::ReadTree(0, SIZE_MAX, read));
      ensemble_.trees.back().output = output;
    }
    return absl::OkStatus();
  }

  const Booster& booster_;
  size_t room_;  // For nodes.
  const Limits& limits_;
  Ensemble ensemble_;
  std::vector<TreeNode> splits_;
  std::vector<size_t>
      rows_;  // The formula for each of the booster's counters; 0 until it is needed.
  std::vector<Placement> placements_;
  size_t table_cells_ = 0;
};

absl::StatusOr<Booster> Parse(absl::string_view bytes) {
  if (IsBinary(bytes)) return ParseBinary(bytes);
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  return ParseJson(text);
}

}  // namespace

bool Recognizes(absl::string_view start) {
  return IsBinary(start) || (absl::StartsWith(absl::StripLeadingAsciiWhitespace(start), "{") &&
                             (absl::StrContains(start, "\"features_info\"") ||
                              absl::StrContains(start, "\"ctr_data\"") ||
                              absl::StrContains(start, "\"oblivious_trees\"")));
}

absl::StatusOr<Ensemble> Read(const ModelFile& file, const Limits& limits) {
  RANKEX_ASSIGN_OR_RETURN(const Booster booster, Parse(file.contents.bytes));
  RANKEX_ASSIGN_OR_RETURN(Ensemble ensemble, Converter(booster, limits).Convert());
  ensemble.format = IsBinary(file.contents.bytes) ? "CatBoost model" : "CatBoost model (JSON)";
  RANKEX_RETURN_IF_ERROR(trees::ApplyFeatureList(file.path, ensemble));
  return ensemble;
}

}  // namespace rankex::catboost
