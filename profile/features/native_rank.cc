// nativeRank, and its parts for how early and often terms occur, how near they are to each other,
// and how much the attribute values that they match weigh.

#include <algorithm>
#include <array>

#include "base/status.h"
#include "profile/features/boost_table.h"
#include "profile/features/match_feature.h"

namespace rankex {
namespace {

enum Aspect : uint8_t { kNativeFieldMatch, kNativeProximity, kNativeAttributeMatch };

constexpr struct {
  const char* feature;
  const char* share;  // The property of nativeRank.
  std::array<const char*, 2> tables;
  const char* importance;  // Of the first table.
} kAspects[] = {
    {"nativeFieldMatch",
     "fieldMatchWeight",
     {"firstOccurrenceTable", "occurrenceCountTable"},
     "firstOccurrenceImportance"},
    {"nativeProximity",
     "proximityWeight",
     {"proximityTable", "reverseProximityTable"},
     "proximityImportance"},
    {"nativeAttributeMatch", "attributeMatchWeight", {"weightTable", "weightTable"}, ""},
};

// How one aspect scores one field.
struct Scale {
  Aspect aspect = kNativeFieldMatch;
  const Field* field = nullptr;
  double weight = 0;
  std::array<BoostTable, 2> tables;
  std::array<double, 2> factors = {};  // Each table's importance, over the greatest score.
  double fixed_length = 0;             // If positive, every element is taken to be so long.
  std::optional<uint32_t> element_gap;
};

struct NativeSettings {
  std::vector<Scale> scales;
  std::array<double, 3> shares = {};  // By aspect. They add up to 1.
  double least_length = 6;
  double window = 4;
};

// A term in a field, or for proximity a pair of them.
struct Summand {
  const Scale* scale;
  double factor;
  Term term;
  Term next;
};

class SettingsReader {
 public:
  explicit SettingsReader(FeatureScope& scope)
      : scope_(scope), normalizes_(scope.Property("nativeRank.useTableNormalization") != "false") {}

  absl::StatusOr<NativeSettings> Read(const Feature& feature) {
    NativeSettings settings;
    RANKEX_RETURN_IF_ERROR(ReadShares(feature.name, settings));
    RANKEX_ASSIGN_OR_RETURN(settings.least_length,
                            scope_.NumberProperty("nativeFieldMatch.minFieldLength", 6));
    RANKEX_ASSIGN_OR_RETURN(settings.window,
                            scope_.NumberProperty("nativeProximity.slidingWindowSize", 4));
    std::vector<const Field*> fields;
    for (const std::string& name : feature.arguments) {
      RANKEX_ASSIGN_OR_RETURN(const Field* const field, SearchedField(name, scope_));
      if (std::ranges::count(fields, field) == 0) fields.push_back(field);
    }
    for (const auto& [name, field] : scope_.schema().fields) {
      if (feature.arguments.empty()) fields.push_back(&field);
    }
    for (const Aspect aspect : {kNativeFieldMatch, kNativeProximity, kNativeAttributeMatch}) {
      for (const Field* field : fields) {
        const FieldRanking& ranking = RankingOf(*field, scope_.bound().rankings);
        const bool fits = aspect != kNativeAttributeMatch ? field->is_text() && !ranking.is_filter
                                                          : field->attribute && !field->is_text();
        if (!fits || ranking.weight == 0 || settings.shares[aspect] == 0) continue;
        RANKEX_ASSIGN_OR_RETURN(settings.scales.emplace_back(), ReadScale(aspect, *field, ranking));
      }
    }
    return settings;
  }

 private:
  absl::Status ReadShares(const std::string& feature, NativeSettings& settings) {
    double sum = 0;
    for (const Aspect aspect : {kNativeFieldMatch, kNativeProximity, kNativeAttributeMatch}) {
      double& share = settings.shares[aspect] = feature == kAspects[aspect].feature ? 1 : 0;
      if (feature == "nativeRank") {
        RANKEX_ASSIGN_OR_RETURN(
            share, scope_.NumberProperty(absl::StrCat("nativeRank.", kAspects[aspect].share),
                                         aspect == kNativeProximity && normalizes_ ? 25 : 100));
      }
      sum += share;
    }
    for (double& share : settings.shares) share = sum > 0 ? share / sum : 0;
    return absl::OkStatus();
  }

  // The name under which the profile has a property for the field: the most particular one.
  std::string NameOf(Aspect aspect, const char* property, const Field& field) const {
    const char* feature = kAspects[aspect].feature;
    for (const std::string& name : {absl::StrCat(feature, ".", property, ".", field.name),
                                    absl::StrCat(feature, "(", field.name, ").", property)}) {
      if (scope_.Property(name)) return name;
    }
    return absl::StrCat(feature, ".", property);
  }

  absl::StatusOr<BoostTable> ReadTable(Aspect aspect, const char* property, const Field& field,
                                       const std::string& type) const {
    const std::string name = NameOf(aspect, property, field);
    // A rank-type counts as a property for its field. Vespa gives none to the text of an attribute.
    const bool is_typed = !type.empty() && (aspect == kNativeAttributeMatch || !field.attribute);
    const std::optional<std::string> own = scope_.Property(name);
    if (!own || (is_typed && !name.ends_with("." + field.name))) {
      return BoostTable::Parse(BoostTable::OfRankType(is_typed ? type : "", property));
    }
    absl::StatusOr<BoostTable> table = BoostTable::Parse(*own);
    if (table.ok()) return table;
    return ErrorAt(scope_.profile().Find("rank-property", name)->value_range,
                   table.status().message());
  }

  absl::StatusOr<Scale> ReadScale(Aspect aspect, const Field& field, const FieldRanking& ranking) {
    Scale scale = {aspect, &field, static_cast<double>(ranking.weight)};
    for (size_t i = 0; i < scale.tables.size(); ++i) {
      RANKEX_ASSIGN_OR_RETURN(scale.tables[i],
                              ReadTable(aspect, kAspects[aspect].tables[i], field, ranking.type));
    }
    RANKEX_ASSIGN_OR_RETURN(
        const double importance,
        scope_.NumberProperty(NameOf(aspect, kAspects[aspect].importance, field),
                              aspect == kNativeAttributeMatch ? 1 : 0.5));
    double most = importance * scale.tables[0].max() + (1 - importance) * scale.tables[1].max();
    if (!normalizes_ || most == 0) most = 1;
    scale.factors = {importance / most, (1 - importance) / most};
    RANKEX_ASSIGN_OR_RETURN(scale.fixed_length,
                            scope_.NumberProperty(NameOf(aspect, "averageFieldLength", field), 0));
    scale.element_gap = ranking.element_gap;
    const std::string gap = NameOf(aspect, "elementGap", field);
    if (scope_.Property(gap) == "infinity") {
      scale.element_gap.reset();
    } else if (scope_.Property(gap)) {
      RANKEX_ASSIGN_OR_RETURN(const double positions, scope_.NumberProperty(gap, 0));
      scale.element_gap = ToCount(positions);
    }
    return scale;
  }

  FeatureScope& scope_;
  const bool normalizes_;
};

// Each term with the next few. Together the pairs weigh as much as their field.
absl::Status AddPairs(const NativeSettings& settings, const Scale& scale, Matcher& matcher,
                      std::vector<Summand>& summands) {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms, matcher.TermsOn(*scale.field));
  const size_t first = summands.size();
  double sum = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    double connectedness = 1;
    for (size_t j = i + 1; j < terms.size() && j - i < ToCount(settings.window); ++j) {
      connectedness =
          std::min(connectedness, Matcher::Connectedness(*terms[j - 1].node, *terms[j].node));
      if (terms[i].weight() == 0 && terms[j].weight() == 0) continue;
      const double weight = (matcher.Significance(terms[i]) * terms[i].weight() +
                             matcher.Significance(terms[j]) * terms[j].weight()) *
                            connectedness / static_cast<double>(j - i);
      summands.push_back({&scale, weight, terms[i], terms[j]});
      sum += weight;
    }
  }
  for (size_t i = first; i < summands.size(); ++i) {
    summands[i].factor *= scale.weight / (sum > 0 ? sum : 1);
  }
  return absl::OkStatus();
}

// Each aspect is a weighted mean of its summands.
absl::StatusOr<std::vector<Summand>> ListSummands(const NativeSettings& settings,
                                                  Matcher& matcher) {
  std::vector<Summand> summands;
  std::array<double, 3> sums = {};
  for (const Scale& scale : settings.scales) {
    if (scale.aspect == kNativeProximity) {
      const size_t before = summands.size();
      RANKEX_RETURN_IF_ERROR(AddPairs(settings, scale, matcher, summands));
      if (summands.size() > before) sums[kNativeProximity] += scale.weight;
      continue;
    }
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms, WeightedTerms(matcher, *scale.field));
    for (const Term& term : terms) {
      const double significance =
          scale.aspect == kNativeFieldMatch ? matcher.Significance(term) : 1;
      summands.push_back({&scale, significance * term.weight() * scale.weight, term});
      sums[scale.aspect] += summands.back().factor;
    }
  }
  for (Summand& summand : summands) {
    const Aspect aspect = summand.scale->aspect;
    summand.factor *= settings.shares[aspect] / (sums[aspect] > 0 ? sums[aspect] : 1);
  }
  return summands;
}

double Score(const NativeSettings& settings, const Summand& summand, MatchRecord record) {
  const Scale& scale = *summand.scale;
  const TermMatch& match = record[summand.term.slot];
  std::array<size_t, 2> x = {};
  if (scale.aspect == kNativeAttributeMatch) {
    if (!match.is_match) return 0;
    const double boost = scale.tables[0][std::abs(int64_t{match.weight})];
    return summand.factor * scale.factors[0] * (match.weight < 0 ? -boost : boost);
  }
  if (scale.aspect == kNativeProximity) {
    x = {MeasureDistance(summand.term, summand.next, record, scale.element_gap).distance - 1,
         MeasureDistance(summand.next, summand.term, record, scale.element_gap).distance - 1};
  } else {
    if (match.occurrences.empty()) return 0;
    const size_t length = std::max<size_t>(
        {ToCount(settings.least_length), 2,
         scale.fixed_length > 0 ? ToCount(scale.fixed_length) : match.longest_element()});
    x = {match.occurrences[0].position * (scale.tables[0].size() - 1) / (length - 1),
         match.occurrences.size() * (scale.tables[1].size() - 1) / length};
  }
  return summand.factor *
         (scale.factors[0] * scale.tables[0][x[0]] + scale.factors[1] * scale.tables[1][x[1]]);
}

std::string Describe(const Summand& summand) {
  const std::string term = summand.term.node->ToString();
  const std::string& field = summand.scale->field->name;
  switch (summand.scale->aspect) {
    case kNativeFieldMatch:
      return absl::StrCat(term, ", by its place and count in ", field);
    case kNativeProximity:
      return absl::StrCat(term, " near ", summand.next.node->ToString(), " in ", field);
    default:
      return absl::StrCat(term, ", by its weight in ", field);
  }
}

absl::StatusOr<MatchFeature> MakeFeature(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(NativeSettings read, SettingsReader(scope).Read(feature));
  const auto settings = std::make_shared<const NativeSettings>(std::move(read));
  MatchFeature native;
  // Without arguments it reads whichever fields the query searches.
  for (const Scale& scale : settings->scales) {
    if (!feature.arguments.empty()) native.fields.push_back(scale.field);
  }
  native.start = [settings](const QueryContext& context) -> absl::StatusOr<MatchFeature::Reader> {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Summand> summands,
                            ListSummands(*settings, context.matcher));
    return [settings, summands](uint32_t, MatchRecord record, absl::Span<double> outputs) {
      for (const Summand& summand : summands) outputs[0] += Score(*settings, summand, record);
    };
  };
  native.parts = [settings](const QueryContext& context,
                            uint32_t row) -> absl::StatusOr<FeatureParts> {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Summand> summands,
                            ListSummands(*settings, context.matcher));
    const MatchRecord record = context.matcher.Unpack(row);
    FeatureParts parts;
    for (const Summand& summand : summands) {
      // Terms that do not both occur are a million positions apart, which scores next to nothing.
      const double score = Score(*settings, summand, record);
      if (std::abs(score) > 1e-30) parts.emplace_back(Describe(summand), score);
    }
    return parts;
  };
  return native;
}

absl::StatusOr<NodeId> BindNative(const Feature& feature, FeatureScope& scope) {
  return AddMatchOutput(feature, "score", scope, [&] { return MakeFeature(feature, scope); });
}

constexpr FeatureDefinition kNativeRankFeatures[] = {
    {"nativeRank", 0, SIZE_MAX, "score", BindNative},
    {"nativeFieldMatch", 0, SIZE_MAX, "score", BindNative},
    {"nativeProximity", 0, SIZE_MAX, "score", BindNative},
    {"nativeAttributeMatch", 0, SIZE_MAX, "score", BindNative},
};

}  // namespace

absl::Span<const FeatureDefinition> NativeRankFeatures() { return kNativeRankFeatures; }

}  // namespace rankex
