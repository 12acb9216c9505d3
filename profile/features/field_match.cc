// fieldMatch: how completely, closely, early and often the query occurs in a field.

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/features/match_feature.h"
#include "profile/features/segments.h"

namespace rankex {
namespace {

constexpr absl::string_view kOutputs =
    "score proximity completeness queryCompleteness fieldCompleteness orderness relatedness "
    "earliness longestSequenceRatio segmentProximity unweightedProximity absoluteProximity "
    "occurrence absoluteOccurrence weightedOccurrence weightedAbsoluteOccurrence "
    "significantOccurrence weight significance importance segments matches outOfOrder gaps "
    "gapLength longestSequence head tail segmentDistance degradedMatches";

// In that order.
// clang-format off
enum Output : uint8_t {
  kScore, kProximity, kCompleteness, kQueryCompleteness, kFieldCompleteness, kOrderness,
  kRelatedness, kEarliness, kLongestSequenceRatio, kSegmentProximity, kUnweightedProximity,
  kAbsoluteProximity, kOccurrence, kAbsoluteOccurrence, kWeightedOccurrence,
  kWeightedAbsoluteOccurrence, kSignificantOccurrence, kWeight, kSignificance, kImportance,
  kSegments, kMatches, kOutOfOrder, kGaps, kGapLength, kLongestSequence, kHead, kTail,
  kSegmentDistance, kDegradedMatches,
};
// clang-format on

struct Settings {
  const Field* field = nullptr;
  SegmentRules rules;
  double max_occurrences = 100;
  // Importances.
  double proximity_completeness = 0.9F;
  double relatedness = 0.9F;
  double earliness = 0.05F;
  double segment_proximity = 0.05F;
  double occurrence = 0.05F;
  double field_completeness = 0.05F;
};

absl::StatusOr<Settings> ReadSettings(const Feature& feature, FeatureScope& scope) {
  Settings settings;
  RANKEX_ASSIGN_OR_RETURN(settings.field, TextField(feature.arguments[0], scope));
  const std::string prefix = absl::StrCat("fieldMatch(", settings.field->name, ").");
  SegmentRules& rules = settings.rules;
  double reach = rules.reach;
  double alternatives = rules.alternatives;
  for (const auto& [name, value] :
       {std::pair("proximityLimit", &reach),
        std::pair("maxAlternativeSegmentations", &alternatives),
        std::pair("maxOccurrences", &settings.max_occurrences),
        std::pair("proximityCompletenessImportance", &settings.proximity_completeness),
        std::pair("relatednessImportance", &settings.relatedness),
        std::pair("earlinessImportance", &settings.earliness),
        std::pair("segmentProximityImportance", &settings.segment_proximity),
        std::pair("occurrenceImportance", &settings.occurrence),
        std::pair("fieldCompletenessImportance", &settings.field_completeness)}) {
    RANKEX_ASSIGN_OR_RETURN(*value, scope.NumberProperty(prefix + name, *value));
  }
  rules.reach = ToCount(reach);
  rules.alternatives = ToCount(alternatives);
  const auto table = scope.profile().List("rank-property", prefix + "proximityTable");
  if (!table.empty()) rules.proximities.clear();
  for (const Statement* entry : table) {
    const std::optional<double> proximity = ParseNumber(StripQuotes(entry->value));
    if (!proximity) return ErrorAt(entry->value_range, "expected a number");
    rules.proximities.push_back(*proximity);
  }
  if (const size_t needed = size_t{2} * rules.reach + 1; rules.proximities.size() != needed) {
    return Invalid("a proximityLimit of ", rules.reach, " needs ", needed, " lines of ", prefix,
                   "proximityTable, but there are ", rules.proximities.size());
  }
  return settings;
}

double Ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

class FieldMatch {
 public:
  // Each word of a phrase counts by itself, and is taken to be as rare as can be.
  FieldMatch(const Settings& settings, const std::vector<Term>& own, Matcher& matcher)
      : settings_(settings) {
    double weights = 0;
    double significances = 0;
    auto next = own.begin();
    const QueryNode* before = nullptr;
    for (const Term& term : matcher.terms()) {
      const bool is_own = next != own.end() && next->number == term.number;
      const TermStyle& style = term.node->style;
      const uint32_t count = is_own ? term.words() : 1;
      const double significance = count > 1 && !style.frequency && !style.significance
                                      ? 1
                                      : matcher.Significance(is_own ? *next : term);
      weights += static_cast<double>(count) * term.weight();
      significances += count * significance;
      for (uint32_t word = 0; word < count; ++word) {
        const double connectedness =
            before != nullptr ? Matcher::Connectedness(*before, *term.node) : 0.1;
        before = term.node;
        if (!is_own) continue;
        sources_.push_back({next->slot, word, static_cast<double>(term.weight()), significance});
        words_.push_back({.connectedness = connectedness});
        if (words_.size() > 1) connectedness_ += std::max(0.1, connectedness);
      }
      if (is_own) ++next;
    }
    // Vespa passes this sum on as text with six decimals.
    significances = std::round(significances * 1e6) / 1e6;
    for (size_t i = 0; i < words_.size(); ++i) {
      words_[i].weight = Ratio(sources_[i].weight, weights);
      words_[i].significance = Ratio(sources_[i].significance, significances);
    }
    connectedness_ =
        words_.size() > 1 ? connectedness_ / static_cast<double>(words_.size() - 1) : 0.1F;
  }

  void operator()(uint32_t, MatchRecord record, absl::Span<double> out) {
    uint32_t length = 0;
    for (size_t i = 0; i < words_.size(); ++i) {
      const TermMatch& match = record[sources_[i].slot];
      SegmentWord& word = words_[i];
      word.is_match = match.is_match;
      word.positions.clear();
      if (!match.is_match) continue;
      out[kMatches] += 1;
      out[kWeight] += word.weight;
      out[kDegradedMatches] += match.occurrences.empty() ? 1 : 0;
      if (length == 0) length = match.longest_element();
      for (const Occurrence& one : match.occurrences) {
        if (one.position + sources_[i].offset < length)
          word.positions.push_back(one.position + sources_[i].offset);
      }
      // The elements of an array lie on top of each other.
      std::ranges::sort(word.positions);
    }
    if (std::ranges::any_of(words_,
                            [](const SegmentWord& word) { return !word.positions.empty(); })) {
      MeasureOccurrences(length, out);
      MeasureSegments(FindSegments(words_, length, settings_.rules), length, out);
    }
    out[kQueryCompleteness] = Ratio(out[kMatches], static_cast<double>(words_.size()));
    out[kCompleteness] = out[kQueryCompleteness] * (1 - settings_.field_completeness) +
                         out[kFieldCompleteness] * settings_.field_completeness;
    out[kScore] = Score(out);
  }

 private:
  struct Source {
    size_t slot;
    uint32_t offset;  // Within its phrase.
    double weight;
    double significance;
  };

  // Words that first occur in one place are the same word, and count once.
  void MeasureOccurrences(uint32_t length, absl::Span<double> out) const {
    const double most = ToCount(settings_.max_occurrences);
    absl::flat_hash_set<uint32_t> firsts;
    double counts = 0;
    std::array<double, 2> by_weight = {};  // The weighted counts, and the weights.
    std::array<double, 2> by_significance = {};
    for (size_t i = 0; i < words_.size(); ++i) {
      const std::vector<uint32_t>& positions = words_[i].positions;
      if (positions.empty() || !firsts.insert(positions[0]).second) continue;
      const double count = std::min(static_cast<double>(positions.size()), most);
      const Source& source = sources_[i];
      counts += count;
      by_weight = {by_weight[0] + count * source.weight, by_weight[1] + source.weight};
      by_significance = {by_significance[0] + count * source.significance,
                         by_significance[1] + source.significance};
    }
    const double all = most * static_cast<double>(firsts.size());
    const double most_here = std::min<double>(most, length);
    out[kOccurrence] = Ratio(counts, std::min<double>(all, length));
    out[kAbsoluteOccurrence] = Ratio(counts, all);
    out[kWeightedOccurrence] = Ratio(by_weight[0], most_here * by_weight[1]);
    out[kWeightedAbsoluteOccurrence] = Ratio(by_weight[0], most * by_weight[1]);
    out[kSignificantOccurrence] = Ratio(by_significance[0], most_here * by_significance[1]);
  }

  void MeasureSegments(const Segmentation& way, uint32_t length, absl::Span<double> out) const {
    const auto segments = static_cast<double>(way.starts.size());
    const auto [first_start, last_start] = std::ranges::minmax(way.starts);
    out[kSegments] = segments;
    out[kMatches] = way.matches;
    out[kOutOfOrder] = way.out_of_order;
    out[kGaps] = way.gaps;
    out[kGapLength] = way.gap_length;
    out[kLongestSequence] = way.longest_sequence;
    out[kHead] = way.first;
    out[kTail] = length - way.last - 1;
    out[kSegmentDistance] = last_start - first_start + segments - 1;
    out[kWeight] = way.weight;
    out[kSignificance] = way.significance;
    out[kImportance] = (way.weight + way.significance) / 2;
    out[kFieldCompleteness] = Ratio(way.matches, length);
    out[kOrderness] = 1 - Ratio(way.out_of_order, way.pairs);
    out[kRelatedness] = 1 - Ratio(segments - 1, way.matches - 1.0);
    out[kEarliness] = 1 - Ratio(way.first, std::max(length, 6U) - 1);
    out[kLongestSequenceRatio] = Ratio(way.longest_sequence, way.matches);
    out[kSegmentProximity] = 1 - out[kSegmentDistance] / length;
    out[kUnweightedProximity] = way.pairs == 0 ? 1 : way.unweighted_proximity / way.pairs;
    out[kAbsoluteProximity] = way.absolute_proximity();
    out[kProximity] = way.absolute_proximity() / connectedness_;
  }

  double Score(absl::Span<const double> out) const {
    const Settings& share = settings_;
    const double relatedness = 1 - share.relatedness + share.relatedness * out[kRelatedness];
    const double closeness =
        relatedness * out[kProximity] * out[kCompleteness] * out[kCompleteness];
    return (share.proximity_completeness * closeness + share.earliness * out[kEarliness] +
            share.segment_proximity * out[kSegmentProximity] +
            share.occurrence * out[kOccurrence]) /
           (share.proximity_completeness + share.earliness + share.segment_proximity +
            share.occurrence);
  }

  const Settings& settings_;
  std::vector<Source> sources_;
  std::vector<SegmentWord> words_;
  double connectedness_ = 0;  // The mean.
};

absl::StatusOr<NodeId> BindFieldMatch(const Feature& feature, FeatureScope& scope) {
  return AddMatchOutput(feature, kOutputs, scope, [&]() -> absl::StatusOr<MatchFeature> {
    RANKEX_ASSIGN_OR_RETURN(const Settings settings, ReadSettings(feature, scope));
    const auto start =
        [settings](const QueryContext& context) -> absl::StatusOr<MatchFeature::Reader> {
      RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms,
                              context.matcher.TermsOn(*settings.field));
      return FieldMatch(settings, terms, context.matcher);
    };
    return MatchFeature{{settings.field}, start};
  });
}

constexpr FeatureDefinition kFieldMatchFeatures[] = {
    {"fieldMatch", 1, 1, kOutputs, BindFieldMatch}};

}  // namespace

absl::Span<const FeatureDefinition> FieldMatchFeatures() { return kFieldMatchFeatures; }

}  // namespace rankex
