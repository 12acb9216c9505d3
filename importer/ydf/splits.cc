#include "importer/ydf/splits.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/trees/feature_list.h"

namespace rankex::ydf {
namespace {

using trees::Test;
using trees::TreeNode;

// The sum of an oblique split is as deep as it is long.
constexpr int kTermsPerFunction = 100;

FeatureKind KindOf(const Column& column) {
  constexpr int kNumerical = 1, kCategorical = 4, kBoolean = 7, kDiscretized = 9;
  if (column.type() == kNumerical || column.type() == kDiscretized) return FeatureKind::kNumber;
  if (column.type() == kCategorical) return FeatureKind::kCategory;
  return column.type() == kBoolean ? FeatureKind::kBoolean : FeatureKind::kOther;
}

// A column of whole numbers or of bools has them as text in its dictionary. The first label, which
// stands for all that are not in it, is in no split's set.
std::vector<trees::CategoryLabel> AsGiven(const Column& column,
                                          const std::vector<std::string>& texts) {
  constexpr int kFirstInteger = 1, kLastInteger = 8, kBool = 12;
  const int type = column.given_type();
  std::vector<trees::CategoryLabel> numbers(texts.size(), 0.0);
  bool are_numbers = (type >= kFirstInteger && type <= kLastInteger) || type == kBool;
  for (size_t code = 1; are_numbers && code < texts.size(); ++code) {
    const std::optional<double> number =
        type == kBool ? (texts[code] == "true" ? 1 : 0) : ParseNumber(texts[code]);
    are_numbers = number.has_value();
    numbers[code] = number.value_or(0);
  }
  return are_numbers ? numbers : std::vector<trees::CategoryLabel>(texts.begin(), texts.end());
}

// Its yes is the false side.
TreeNode Below(size_t feature, float threshold) {
  return {.test = Test::kLess, .feature = feature, .number = trees::FloatBoundary(threshold)};
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ReadLabels(const Column& column, size_t most) {
  const Column::Categories& categories = column.categories();
  const auto count = static_cast<size_t>(categories.count());
  if (count > most ||
      (!categories.are_codes() && count != static_cast<size_t>(categories.entries_size()))) {
    return Invalid("the column ", Quote(column.name()), " claims ", categories.count(),
                   " categories, which it does not have or is too many");
  }
  std::vector<std::string> labels(count);
  for (size_t code = 0; code < count; ++code) labels[code] = absl::StrCat(code);
  for (const Column::Categories::Entry& entry : categories.entries()) {
    const auto code = static_cast<size_t>(entry.value().code());
    if (code >= count)
      return Invalid("the column ", Quote(column.name()), " has a category beyond its last");
    labels[code] = entry.label();
  }
  return labels;
}

absl::Status Splits::AddFeature(int column) {
  if (column < 0 || column >= spec_.columns_size() || features_[column] != SIZE_MAX) {
    return Invalid("the input column ", column, " is repeated or does not exist");
  }
  const Column& stored = spec_.columns(column);
  features_[column] = forest_.kinds.size();
  forest_.kinds.push_back(KindOf(stored));
  trees::TreeFeature& feature =
      forest_.ensemble.features.emplace_back(trees::NamedFeature(stored.name()));
  feature.unknown_is_missing = false;
  if (KindOf(stored) != FeatureKind::kCategory || stored.categories().are_codes())
    return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> labels, ReadLabels(stored, INT32_MAX));
  feature.labels = AsGiven(stored, labels);
  return absl::OkStatus();
}

absl::StatusOr<size_t> Splits::Feature(int column, FeatureKind kind) const {
  if (column < 0 || column >= spec_.columns_size() || features_[column] == SIZE_MAX) {
    return Invalid("it reads the column ", column, ", which is no input");
  }
  const Column& stored = spec_.columns(column);
  if (KindOf(stored) == FeatureKind::kOther) {
    return Invalid(
        "the feature ", Quote(stored.name()),
        " is a set or a sequence; only numbers, bools and single categories are supported");
  }
  if (kind != FeatureKind::kOther && kind != KindOf(stored))
    return Invalid("its condition does not suit the feature ", Quote(stored.name()));
  return features_[column];
}

// Whatever is not in the dictionary counts as code 0, so the set holds those that go the other way.
absl::StatusOr<TreeNode> Splits::ReadSet(const proto::Node::Split& split) {
  RANKEX_ASSIGN_OR_RETURN(const size_t feature, Feature(split.column(), FeatureKind::kCategory));
  const auto& listed = split.condition().among_codes().codes();
  std::vector<int64_t> codes(listed.begin(), listed.end());
  const std::string& bits = split.condition().among_bits().bits();
  for (size_t code = 0; code < 8 * bits.size(); ++code) {
    if ((bits[code / 8] >> code % 8 & 1) != 0) codes.push_back(static_cast<int64_t>(code));
  }
  std::ranges::sort(codes);
  const int64_t count = spec_.columns(split.column()).categories().count();
  if (!codes.empty() && (codes.front() < 0 || codes.back() >= count))
    return Invalid("it names a category that does not exist");
  TreeNode node{.test = Test::kCategory, .feature = feature, .yes = 1};
  if (codes.empty() || codes.front() != 0) {
    node.members.assign(codes.begin(), codes.end());
    return node;
  }
  if (static_cast<size_t>(count) > room_)
    return Invalid("the feature has too many categories, ", count, ", for the size of the model");
  room_ -= count;
  node.yes = 0;
  for (int64_t code = 1; code < count; ++code) {
    if (!std::ranges::binary_search(codes, code)) node.members.push_back(static_cast<double>(code));
  }
  return node;
}

absl::StatusOr<TreeNode> Splits::ReadOblique(const proto::Condition::Oblique& oblique) {
  const int count = oblique.columns_size();
  if (oblique.weights_size() != count ||
      (oblique.replacements_size() != count && !oblique.replacements().empty())) {
    return Invalid("its features, weights and replacements differ in number");
  }
  std::vector<size_t> features;
  for (const int column : oblique.columns()) {
    RANKEX_ASSIGN_OR_RETURN(features.emplace_back(), Feature(column, FeatureKind::kNumber));
  }
  // Each product and each sum is rounded to float, as in the library.
  const auto write = [features, oblique](const trees::FormulaScope& scope) {
    Expr sum;
    for (int i = 0; i < std::ssize(features); ++i) {
      Expr x = scope.read_float(features[i]);
      if (!oblique.replacements().empty()) {
        x = Map(x, Lambda({"v"}, If(Apply(ScalarOp::kIsNan, Name("v")), oblique.replacements(i),
                                    Name("v"))));
      }
      if (i > 0 && i % kTermsPerFunction == 0)
        sum = scope.define(absl::StrCat("part_", i), Reduce(sum, Aggregator::kSum));
      sum = sum ? sum + x * oblique.weights(i) : x * oblique.weights(i);
    }
    return sum ? Reduce(sum, Aggregator::kSum) : Expr(0.0);
  };
  const size_t formula = forest_.ensemble.Add({"projection", features, write});
  return TreeNode{.test = Test::kLess, .feature = formula, .number = oblique.threshold()};
}

absl::StatusOr<TreeNode> Splits::ReadCondition(const proto::Node::Split& split) {
  using Kind = proto::Condition;
  const proto::Condition& condition = split.condition();
  if (condition.has_oblique()) return ReadOblique(condition.oblique());
  if (condition.has_among_codes() || condition.has_among_bits()) return ReadSet(split);
  const bool is_numeric = condition.has_at_least() || condition.has_from_bin();
  RANKEX_ASSIGN_OR_RETURN(
      const size_t feature,
      Feature(split.column(), is_numeric ? FeatureKind::kNumber : FeatureKind::kOther));
  switch (condition.kind_case()) {
    case Kind::kAtLeast:
      return Below(feature, condition.at_least().threshold());
    case Kind::kIsTrue:
      return Below(feature, 0.5);
    case Kind::kFromBin: {
      const auto& boundaries = spec_.columns(split.column()).bins().boundaries();
      const int bin = condition.from_bin().bin();
      if (bin < 1 || bin > boundaries.size()) return Invalid("its bin ", bin, " does not exist");
      return Below(feature, boundaries[bin - 1]);
    }
    case Kind::kIsMissing:
      return TreeNode{
          .test = forest_.kinds[feature] == FeatureKind::kCategory ? Test::kCategory : Test::kLess,
          .feature = feature,
          .yes = 1,
          .number = NAN};
    default:
      return Invalid("its condition is of a kind that is not known");
  }
}

absl::StatusOr<TreeNode> Splits::Read(const proto::Node::Split& split, int64_t if_false,
                                      int64_t if_true) {
  RANKEX_ASSIGN_OR_RETURN(TreeNode node, ReadCondition(split));
  const bool yes_is_true = node.yes == 1;
  node.missing_is_yes =
      split.condition().has_is_missing() || split.missing_is_true() == yes_is_true;
  // As a code, -1 says that the category is missing.
  if (node.test == Test::kCategory && node.missing_is_yes)
    node.members.push_back(trees::kNegativeCode);
  node.yes = yes_is_true ? if_true : if_false;
  node.no = yes_is_true ? if_false : if_true;
  return node;
}

}  // namespace rankex::ydf
