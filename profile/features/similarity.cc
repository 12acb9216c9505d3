// How like the query a text is, or the best element of an array: textSimilarity, elementSimilarity
// and elementCompleteness.

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "expression/parser.h"
#include "profile/features/match_feature.h"

namespace rankex {
namespace {

constexpr absl::string_view kTextOutputs = "score proximity order queryCoverage fieldCoverage";
constexpr absl::string_view kCompletenessOutputs =
    "completeness fieldCompleteness queryCompleteness elementWeight";

// An occurrence of a term, which is known by its place among those of the field.
struct Sighting {
  Occurrence at;
  size_t term = 0;
};

// Visits the sightings in each element, by position and then by term.
void ForEachElement(const std::vector<Term>& terms, MatchRecord record,
                    absl::FunctionRef<void(absl::Span<const Sighting>)> visit) {
  std::vector<Sighting> all;
  for (size_t term = 0; term < terms.size(); ++term) {
    for (const Occurrence& one : record[terms[term].slot].occurrences) all.push_back({one, term});
  }
  std::ranges::stable_sort(all, {}, [](const Sighting& one) { return one.at.place(); });
  for (size_t first = 0, end = 0; first < all.size(); first = end) {
    while (end < all.size() && all[end].at.element == all[first].at.element) ++end;
    visit(absl::MakeSpan(all).subspan(first, end - first));
  }
}

double TotalWeight(const std::vector<Term>& terms) {
  double sum = 0;
  for (const Term& term : terms) sum += term.weight();
  return sum;
}

double Nearness(double distance) {
  return distance > 8 ? 0 : 1 - (distance - 1) * (distance - 1) / 64;
}

// Proximity, order, and how much of the query and of the element is covered. Each term takes its
// first position that an earlier one has not.
std::array<double, 4> Compare(const std::vector<Term>& terms, absl::Span<const Sighting> element) {
  std::vector<bool> is_placed(terms.size());
  const Sighting* last = nullptr;
  double matches = 0;
  double nearness = 0;
  double in_order = 0;
  double weight = 0;
  for (const Sighting& one : element) {
    if (is_placed[one.term] || (last != nullptr && one.at.position == last->at.position)) continue;
    is_placed[one.term] = true;
    ++matches;
    weight += terms[one.term].weight();
    if (last != nullptr) {
      nearness += Nearness(one.at.position - last->at.position);
      in_order += one.term > last->term ? 1 : 0;
    }
    last = &one;
  }
  const double length = element[0].at.element_length;
  return {matches < 2 ? Nearness(length) : nearness / (matches - 1),
          matches < 2 ? 1 : in_order / (matches - 1), weight / TotalWeight(terms),
          matches / length};
}

// A feature that `measure` makes of each element in turn.
absl::StatusOr<MatchFeature> OverElements(
    const Feature& feature, FeatureScope& scope,
    std::function<void(const std::vector<Term>&, absl::Span<const Sighting>, absl::Span<double>)>
        measure) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  const auto start = [field, measure = std::move(measure)](
                         const QueryContext& context) -> absl::StatusOr<MatchFeature::Reader> {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms, WeightedTerms(context.matcher, *field));
    return [terms, &measure](uint32_t, MatchRecord record, absl::Span<double> out) {
      ForEachElement(terms, record, [&](auto element) { measure(terms, element, out); });
    };
  };
  return MatchFeature{{field}, start};
}

absl::StatusOr<NodeId> BindTextSimilarity(const Feature& feature, FeatureScope& scope) {
  const auto measure = [](const std::vector<Term>& terms, absl::Span<const Sighting> text,
                          absl::Span<double> out) {
    const std::array<double, 4> parts = Compare(terms, text);
    const double score = 0.35 * parts[0] + 0.15 * parts[1] + 0.30 * parts[2] + 0.20 * parts[3];
    if (score <= out[0]) return;
    out[0] = score;
    std::ranges::copy(parts, out.begin() + 1);
  };
  return AddMatchOutput(feature, kTextOutputs, scope,
                        [&] { return OverElements(feature, scope, measure); });
}

absl::StatusOr<NodeId> BindCompleteness(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(
      const double importance,
      scope.NumberProperty(absl::StrCat("elementCompleteness(", feature.arguments[0],
                                        ").fieldCompletenessImportance"),
                           0.5));
  const auto measure = [importance](const std::vector<Term>& terms,
                                    absl::Span<const Sighting> element, absl::Span<double> out) {
    std::vector<bool> is_seen(terms.size());
    double matches = 0;
    double weight = 0;
    for (const Sighting& one : element) {
      if (is_seen[one.term]) continue;
      is_seen[one.term] = true;
      ++matches;
      weight += terms[one.term].weight();
    }
    const Occurrence& any = element[0].at;
    const double of_field = std::min(matches / any.element_length, 1.0);
    const double of_query = weight / TotalWeight(terms);
    const std::array<double, 4> own = {of_field * importance + of_query * (1 - importance),
                                       of_field, of_query, static_cast<double>(any.element_weight)};
    if (own[0] * own[3] > out[0] * out[3]) std::ranges::copy(own, out.begin());
  };
  return AddMatchOutput(feature, kCompletenessOutputs, scope,
                        [&] { return OverElements(feature, scope, measure); });
}

// The measures p, o, q, f and w of each element with a match.
absl::StatusOr<NodeId> AddElementMeasures(const Field& field, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Parse("tensor(element{},measure[5])"));
  const auto compute = [&field](const QueryContext& context, RowSpan rows,
                                Column& column) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Term> terms, WeightedTerms(context.matcher, field));
    for (const uint32_t row : rows) {
      TensorBuilder measures(column.type());
      ForEachElement(terms, context.matcher.Unpack(row), [&](absl::Span<const Sighting> element) {
        const absl::Span<double> cells = measures.Subspace({absl::StrCat(element[0].at.element)});
        *std::ranges::copy(Compare(terms, element), cells.begin()).out =
            element[0].at.element_weight;
      });
      column.Append(measures.Build());
    }
    return absl::OkStatus();
  };
  return AddMatchInput(absl::StrCat("elementSimilarity(", field.name, ").measures"), type, field,
                       compute, scope);
}

// An output is a rank property such as "sum((0.5*p+0.5*o)*w)".
absl::StatusOr<NodeId> BindElementSimilarity(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  const std::string output = feature.output.empty() ? "default" : feature.output;
  const std::string property = absl::StrCat("elementSimilarity(", field->name, ").output.", output);
  const std::optional<std::string> own = scope.Property(property);
  if (!own && output != "default") return Invalid("there is no rank property ", property);
  const std::string text = own.value_or("max((0.35*p+0.15*o+0.30*q+0.20*f)*w)");
  const std::string aggregator(absl::StripAsciiWhitespace(text.substr(0, text.find('('))));
  if (aggregator.size() == text.size() ||
      (aggregator != "max" && aggregator != "sum" && aggregator != "avg")) {
    return Invalid(property, " must be the max, sum or avg of an expression in p, o, q, f and w");
  }
  std::string body = text.substr(text.find('('));
  for (size_t i = 0; i < 5; ++i) {
    body = ReplaceName(body, std::string(1, "poqfw"[i]), absl::StrCat("row{measure:", i, "}"));
  }
  RANKEX_ASSIGN_OR_RETURN(const NodeId measures, AddElementMeasures(*field, scope));
  return scope.Formula(absl::StrCat("if(count(all) > 0, reduce(map_subspaces(all, f(row)", body,
                                    "), ", aggregator, "), 0)"),
                       {{"all", measures}});
}

constexpr FeatureDefinition kSimilarityFeatures[] = {
    {"textSimilarity", 1, 1, kTextOutputs, BindTextSimilarity},
    {"elementCompleteness", 1, 1, kCompletenessOutputs, BindCompleteness},
    {"elementSimilarity", 1, 1, "*", BindElementSimilarity},
};

}  // namespace

absl::Span<const FeatureDefinition> SimilarityFeatures() { return kSimilarityFeatures; }

}  // namespace rankex
