// attributeMatch: how much of the query matches an attribute, and how much of the attribute.

#include <algorithm>

#include "base/status.h"
#include "profile/features/match_feature.h"

namespace rankex {
namespace {

constexpr absl::string_view kAttributeOutputs =
    "completeness queryCompleteness fieldCompleteness normalizedWeight normalizedWeightedWeight "
    "weight significance importance matches totalWeight averageWeight maxWeight";

struct AttributeSettings {
  const Field* field = nullptr;
  double max_weight = 0;
  double field_importance = 0;
};

double Share(double part, double whole) {
  return part <= 0 ? 0 : whole <= 0 ? 1 : std::min(part / whole, 1.0);
}

class AttributeMatch {
 public:
  AttributeMatch(const AttributeSettings& settings, std::vector<Term> terms,
                 const QueryContext& context)
      : settings_(settings),
        terms_(std::move(terms)),
        values_(context.documents.FindValues(settings.field->name)) {
    for (const Term& term : context.matcher.terms()) {
      weight_ += term.weight();
      significance_ += context.matcher.Significance(term);
      const auto is_attribute = [](const Field* field) {
        return field->attribute && !field->is_text();
      };
      if (std::ranges::none_of(term.node->fields, is_attribute)) continue;
      ++attribute_terms_;
      attribute_weight_ += term.weight();
    }
    for (const Term& term : terms_) significances_.push_back(context.matcher.Significance(term));
  }

  void operator()(uint32_t row, MatchRecord record, absl::Span<double> out) const {
    const bool is_set = settings_.field->is_weighted_set();
    double weighted = 0;
    for (size_t i = 0; i < terms_.size(); ++i) {
      const TermMatch& match = record[terms_[i].slot];
      if (!match.is_match) continue;
      out[kMatches] += 1;
      out[kWeight] += weight_ > 0 ? terms_[i].weight() / weight_ : 0;
      out[kSignificance] += significance_ > 0 ? significances_[i] / significance_ : 0;
      if (!is_set) continue;
      out[kTotalWeight] += match.weight;
      out[kMaxWeight] =
          out[kMatches] == 1 ? match.weight : std::max<double>(out[kMaxWeight], match.weight);
      weighted += static_cast<double>(match.weight) * terms_[i].weight();
    }
    if (out[kMatches] == 0) return;
    double held = 0;
    for (size_t i = 0; values_ != nullptr && i < values_->codes(row).size(); ++i)
      held += values_->weight(row, i);
    const double most = settings_.max_weight;
    out[kImportance] = (out[kWeight] + out[kSignificance]) / 2;
    out[kAverageWeight] = out[kTotalWeight] / out[kMatches];
    out[kNormalizedWeight] = Share(out[kTotalWeight], most * attribute_terms_);
    out[kNormalizedWeightedWeight] = Share(weighted, most * std::max(attribute_weight_, 1.0));
    out[kQueryCompleteness] = out[kMatches] / static_cast<double>(terms_.size());
    out[kFieldCompleteness] = Share(out[is_set ? kTotalWeight : kMatches], held);
    out[kCompleteness] =
        out[kQueryCompleteness] *
        (1 - settings_.field_importance + settings_.field_importance * out[kFieldCompleteness]);
  }

 private:
  // In the order of kAttributeOutputs.
  // clang-format off
  enum Output : uint8_t {
    kCompleteness, kQueryCompleteness, kFieldCompleteness, kNormalizedWeight,
    kNormalizedWeightedWeight, kWeight, kSignificance, kImportance, kMatches, kTotalWeight,
    kAverageWeight, kMaxWeight,
  };
  // clang-format on

  AttributeSettings settings_;
  std::vector<Term> terms_;
  std::vector<double> significances_;
  const AttributeValues* values_;
  // Sums over all the query's terms, and over those that search any attribute.
  double weight_ = 0;
  double significance_ = 0;
  double attribute_terms_ = 0;
  double attribute_weight_ = 0;
};

absl::StatusOr<NodeId> BindAttributeMatch(const Feature& feature, FeatureScope& scope) {
  return AddMatchOutput(feature, kAttributeOutputs, scope, [&]() -> absl::StatusOr<MatchFeature> {
    AttributeSettings settings;
    RANKEX_ASSIGN_OR_RETURN(settings.field, scope.Attribute(feature.arguments[0]));
    const std::string prefix = absl::StrCat("attributeMatch(", settings.field->name, ").");
    RANKEX_ASSIGN_OR_RETURN(settings.max_weight, scope.NumberProperty(prefix + "maxWeight", 256));
    RANKEX_ASSIGN_OR_RETURN(settings.field_importance,
                            scope.NumberProperty(prefix + "fieldCompletenessImportance", 0.05));
    const auto start =
        [settings](const QueryContext& context) -> absl::StatusOr<MatchFeature::Reader> {
      RANKEX_ASSIGN_OR_RETURN(std::vector<Term> terms, context.matcher.TermsOn(*settings.field));
      return AttributeMatch(settings, std::move(terms), context);
    };
    return MatchFeature{{}, start};
  });
}

constexpr FeatureDefinition kAttributeMatchFeatures[] = {
    {"attributeMatch", 1, 1, kAttributeOutputs, BindAttributeMatch}};

}  // namespace

absl::Span<const FeatureDefinition> AttributeMatchFeatures() { return kAttributeMatchFeatures; }

}  // namespace rankex
