#include "profile/features/match_feature.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace rankex {
namespace {

std::string DoubtWords(const Query&, const QueryTree& tree, const Documents& documents) {
  if (tree.root.op == QueryNode::Op::kAbsent) {
    return "a query has no words, so no term matches; give them under the key \"query\"";
  }
  if (documents.origin() == Documents::Origin::kResult && documents.statistics() == nullptr) {
    return "the documents are the hits of a result, so text features take the frequency of a word "
           "from those alone; give them the collection's statistics";
  }
  return "";
}

}  // namespace

absl::StatusOr<NodeId> AddMatchOutput(const Feature& feature, absl::string_view outputs,
                                      FeatureScope& scope,
                                      absl::FunctionRef<absl::StatusOr<MatchFeature>()> make) {
  const std::vector<absl::string_view> names = absl::StrSplit(outputs, ' ');
  const std::string whole = Feature{feature.name, feature.arguments}.ToString();
  std::shared_ptr<const MatchFeature>& shared = scope.match_features()[whole];
  if (shared == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(MatchFeature made, make());
    made.outputs = names.size();
    shared = std::make_shared<const MatchFeature>(std::move(made));
  }
  const size_t output = std::ranges::find(names, feature.output) - names.begin();
  return scope.AddInput(output == 0 ? whole : feature.ToString(), TensorType(),
                        {.kind = InputSource::Kind::kComputed,
                         .match = shared,
                         .match_output = output,
                         .indexes = IndexesFor(shared->fields, scope.schema()),
                         .reads_matches = true,
                         .parts = shared->parts,
                         .doubt = DoubtWords});
}

NodeId AddMatchInput(const std::string& name, const TensorType& type, const Field& field,
                     decltype(InputSource::compute) compute, FeatureScope& scope) {
  return scope.AddInput(name, type,
                        {.kind = InputSource::Kind::kComputed,
                         .compute = std::move(compute),
                         .indexes = IndexesFor({&field}, scope.schema()),
                         .reads_matches = true,
                         .doubt = DoubtWords});
}

absl::StatusOr<const Field*> SearchedField(const std::string& name, const FeatureScope& scope) {
  if (const Field* field = scope.schema().FindField(name)) return field;
  return Invalid("the schema ", scope.schema().name, " has no field ", name,
                 Suggest(name, scope.schema().FieldNames()));
}

absl::StatusOr<const Field*> TextField(const std::string& name, const FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, SearchedField(name, scope));
  if (field->is_text()) return field;
  return Invalid("the field ", name, " is not indexed text; add `index` to its indexing at ",
                 field->range.Place());
}

absl::StatusOr<size_t> TermNumber(const std::string& argument) {
  if (size_t number = 0; absl::SimpleAtoi(argument, &number)) return number;
  return Invalid("expected the number of a term, from 0, but found ", argument);
}

std::string ReplaceName(absl::string_view text, absl::string_view name,
                        absl::string_view replacement) {
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  std::string replaced;
  while (!text.empty()) {
    const size_t size = std::ranges::find_if_not(text, in_name) - text.begin();
    const absl::string_view piece = text.substr(0, std::max<size_t>(size, 1));
    absl::StrAppend(&replaced, piece == name ? replacement : piece);
    text.remove_prefix(piece.size());
  }
  return replaced;
}

std::vector<std::string> IndexesFor(const std::vector<const Field*>& fields, const Schema& schema) {
  std::set<std::string> names;
  for (const Field* field : fields) {
    if (!field->is_text()) continue;
    names.insert(field->name);
    for (const auto& [name, fieldset] : schema.fieldsets) {
      if (std::ranges::count(fieldset.fields, field->name) == 0) continue;
      for (const std::string& member : fieldset.fields) {
        const Field* other = schema.FindField(member);
        if (other != nullptr && other->is_text()) names.insert(member);
      }
    }
  }
  return {names.begin(), names.end()};
}

absl::StatusOr<std::vector<Term>> WeightedTerms(Matcher& matcher, const Field& field) {
  RANKEX_ASSIGN_OR_RETURN(std::vector<Term> terms, matcher.TermsOn(field));
  std::erase_if(terms, [](const Term& term) { return term.weight() == 0; });
  return terms;
}

TermDistance MeasureDistance(const Term& from, const Term& to, MatchRecord record,
                             std::optional<uint32_t> element_gap) {
  TermDistance best;
  const std::vector<Occurrence>& targets = record[to.slot].occurrences;
  auto next = targets.begin();
  for (const Occurrence& one : record[from.slot].occurrences) {
    const uint64_t end = one.place() + from.words() - 1;
    while (next != targets.end() && next->place() <= end) ++next;
    if (next == targets.end()) break;
    uint64_t position = next->position;
    if (next->element != one.element) {
      if (!element_gap || next->element != one.element + 1) continue;
      position += uint64_t{one.element_length} + *element_gap;
    }
    const uint64_t distance = position - (one.position + from.words() - 1);
    if (distance < best.distance) best = {static_cast<uint32_t>(distance), one.position};
  }
  return best;
}

}  // namespace rankex
