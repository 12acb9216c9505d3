// What the features that read the match record have in common.

#ifndef RANKEX_PROFILE_FEATURES_MATCH_FEATURE_H_
#define RANKEX_PROFILE_FEATURES_MATCH_FEATURE_H_

#include <algorithm>
#include <string>
#include <vector>

#include "profile/features/scope.h"

namespace rankex {

// The input for one output of a feature. All outputs of one feature share the MatchFeature that
// `make` gives for the first of them, and so are computed together. `outputs` are as in the
// feature's definition.
absl::StatusOr<NodeId> AddMatchOutput(const Feature& feature, absl::string_view outputs,
                                      FeatureScope& scope,
                                      absl::FunctionRef<absl::StatusOr<MatchFeature>()> make);

// An input whose value `compute` finds from the terms that search a field.
NodeId AddMatchInput(const std::string& name, const TensorType& type, const Field& field,
                     decltype(InputSource::compute) compute, FeatureScope& scope);

// The field that an argument names. Errors say what it lacks.
absl::StatusOr<const Field*> SearchedField(const std::string& name, const FeatureScope& scope);
absl::StatusOr<const Field*> TextField(const std::string& name, const FeatureScope& scope);
// An argument that is the number of a term.
absl::StatusOr<size_t> TermNumber(const std::string& argument);

// A rank property that is a count.
inline uint32_t ToCount(double number) {
  return number > 0 ? std::min<double>(number, INT32_MAX) : 0;
}
// The text with another in each place where `name` stands as a whole word.
std::string ReplaceName(absl::string_view text, absl::string_view name,
                        absl::string_view replacement);

// The fields that documents need for terms on these: they themselves, and the other indexes of
// their fieldsets, over which a term's documents are counted.
std::vector<std::string> IndexesFor(const std::vector<const Field*>& fields, const Schema& schema);

// The terms that search a field and have a weight.
absl::StatusOr<std::vector<Term>> WeightedTerms(Matcher& matcher, const Field& field);

// The least distance from the end of an occurrence of one term to the start of a later one of
// another, and where the first of those is.
struct TermDistance {
  static constexpr uint32_t kNone = 1'000'000;

  uint32_t distance = kNone;
  uint32_t position = kNone;
};
TermDistance MeasureDistance(const Term& from, const Term& to, MatchRecord record,
                             std::optional<uint32_t> element_gap);

}  // namespace rankex

#endif  // RANKEX_PROFILE_FEATURES_MATCH_FEATURE_H_
