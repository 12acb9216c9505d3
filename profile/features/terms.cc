// Features of single terms, counts of terms, and foreach, which gathers them.

#include <algorithm>
#include <cfloat>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/features/match_feature.h"

namespace rankex {
namespace {

constexpr absl::string_view kTermMatchOutputs =
    "firstPosition lastPosition occurrences weight exactness";
constexpr absl::string_view kDistanceOutputs =
    "forward forwardTermPosition reverse reverseTermPosition";
constexpr double kNone = TermDistance::kNone;
constexpr size_t kMaxRepeats = 1000;

using Terms = std::vector<Term>;
using TermMeasure = std::function<void(const Terms&, MatchRecord, absl::Span<double>)>;

// A feature of the terms that search the field of its first argument. Further arguments pick terms
// by their numbers, and one that does not search the field is left out.
absl::StatusOr<NodeId> AddOverTerms(const Feature& feature, absl::string_view outputs,
                                    bool needs_text, FeatureScope& scope,
                                    const TermMeasure& measure) {
  return AddMatchOutput(feature, outputs, scope, [&]() -> absl::StatusOr<MatchFeature> {
    RANKEX_ASSIGN_OR_RETURN(const Field* const field,
                            (needs_text ? TextField : SearchedField)(feature.arguments[0], scope));
    std::vector<size_t> numbers;
    for (const std::string& argument : absl::MakeSpan(feature.arguments).subspan(1)) {
      RANKEX_ASSIGN_OR_RETURN(numbers.emplace_back(), TermNumber(argument));
    }
    const auto start = [=](const QueryContext& context) -> absl::StatusOr<MatchFeature::Reader> {
      RANKEX_ASSIGN_OR_RETURN(const Terms all, context.matcher.TermsOn(*field));
      Terms terms = numbers.empty() ? all : Terms();
      for (const size_t number : numbers) {
        const auto term = std::ranges::find(all, number, &Term::number);
        if (term != all.end()) terms.push_back(*term);
      }
      return [terms, measure](uint32_t, MatchRecord record, absl::Span<double> out) {
        measure(terms, record, out);
      };
    };
    return MatchFeature{{field}, start};
  });
}

absl::StatusOr<NodeId> BindCount(const Feature& feature, FeatureScope& scope) {
  const double most = feature.name == "matches" ? 1 : INFINITY;
  return AddOverTerms(feature, "out", false, scope,
                      [most](const Terms& terms, MatchRecord record, auto out) {
                        for (const Term& term : terms)
                          out[0] = std::min(out[0] + (record[term.slot].is_match ? 1 : 0), most);
                      });
}

absl::StatusOr<NodeId> BindRawScore(const Feature& feature, FeatureScope& scope) {
  return AddOverTerms(feature, "out", false, scope,
                      [](const Terms& terms, MatchRecord record, auto out) {
                        for (const Term& term : terms) out[0] += record[term.slot].raw_score;
                      });
}

absl::StatusOr<NodeId> BindFieldLength(const Feature& feature, FeatureScope& scope) {
  return AddOverTerms(feature, "out", true, scope,
                      [](const Terms& terms, MatchRecord record, auto out) {
                        uint32_t length = 0;
                        for (const Term& term : terms)
                          length = std::max(length, record[term.slot].longest_element());
                        out[0] = length > 0 ? length : kNone;
                      });
}

void MeasureTermMatch(const Terms& terms, MatchRecord record, absl::Span<double> out) {
  out[0] = out[1] = kNone;
  if (terms.empty() || !record[terms[0].slot].is_match) return;
  const std::vector<Occurrence>& all = record[terms[0].slot].occurrences;
  out[2] = std::max<double>(static_cast<double>(all.size()), 1);
  if (!all.empty()) out[1] = 0;
  for (const Occurrence& one : all) {
    out[0] = std::min<double>(out[0], one.position);
    out[1] = std::max<double>(out[1], one.position);
    out[3] += one.element_weight;
    out[4] += one.exactness / out[2];
  }
}

absl::StatusOr<NodeId> BindTermMatch(const Feature& feature, FeatureScope& scope) {
  return AddOverTerms(feature, kTermMatchOutputs, true, scope, MeasureTermMatch);
}

absl::StatusOr<NodeId> BindTermDistance(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, TextField(feature.arguments[0], scope));
  const auto measure = [gap = RankingOf(*field, scope.bound().rankings).element_gap](
                           const Terms& terms, MatchRecord record, absl::Span<double> out) {
    for (const size_t from : {0, 1}) {
      const TermDistance found = terms.size() < 2
                                     ? TermDistance()
                                     : MeasureDistance(terms[from], terms[1 - from], record, gap);
      out[2 * from] = found.distance;
      out[2 * from + 1] = found.position;
    }
  };
  return AddOverTerms(feature, kDistanceOutputs, true, scope, measure);
}

absl::StatusOr<NodeId> BindItemRawScore(const Feature& feature, FeatureScope& scope) {
  const auto start = [label = feature.arguments[0]](
                         const QueryContext& context) -> absl::StatusOr<MatchFeature::Reader> {
    std::vector<size_t> slots;
    for (const Term& term : context.matcher.terms()) {
      if (term.node->style.label != label) continue;
      if (term.node->op == QueryNode::Op::kLabeled) slots.push_back(term.slot);
      for (const Field* field : term.node->fields) {
        RANKEX_ASSIGN_OR_RETURN(const Terms terms, context.matcher.TermsOn(*field));
        slots.push_back(std::ranges::find(terms, term.number, &Term::number)->slot);
      }
    }
    return [slots](uint32_t, MatchRecord record, absl::Span<double> out) {
      for (const size_t slot : slots) out[0] += record[slot].raw_score;
    };
  };
  return AddMatchOutput(feature, "out", scope, [&] { return MatchFeature{{}, start}; });
}

absl::StatusOr<NodeId> BindTerm(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const size_t number, TermNumber(feature.arguments[0]));
  const auto read =
      [number, output = feature.output](const QueryContext& context) -> absl::StatusOr<Tensor> {
    const absl::Span<const Term> terms = context.matcher.terms();
    if (number >= terms.size()) return Tensor(0);
    const Term& term = terms[number];
    if (output == "weight") return Tensor(term.weight());
    if (output == "connectedness") {
      return Tensor(number == 0 ? 0.1
                                : Matcher::Connectedness(*terms[number - 1].node, *term.node));
    }
    for (const Field* field : term.node->fields) {
      RANKEX_RETURN_IF_ERROR(context.matcher.TermsOn(*field).status());
    }
    return Tensor(context.matcher.Significance(term));
  };
  return scope.AddInput(feature.ToString(), TensorType(),
                        {.kind = InputSource::Kind::kQuery, .read = read, .reads_matches = true});
}

absl::StatusOr<NodeId> BindTermCount(const Feature& feature, FeatureScope& scope) {
  const auto read = [](const QueryContext& context) {
    return Tensor(static_cast<double>(context.matcher.terms().size()));
  };
  return scope.AddInput(feature.name, TensorType(),
                        {.kind = InputSource::Kind::kQuery, .read = read});
}

// What the variable of a foreach runs through.
absl::StatusOr<std::vector<std::string>> ValuesOf(const std::string& dimension,
                                                  const FeatureScope& scope) {
  std::vector<std::string> values;
  if (dimension == "terms") {
    RANKEX_ASSIGN_OR_RETURN(const double count, scope.NumberProperty("foreach.maxTerms", 16));
    if (ToCount(count) > kMaxRepeats)
      return Invalid("foreach.maxTerms is over the limit of ", kMaxRepeats);
    while (values.size() < ToCount(count)) values.push_back(absl::StrCat(values.size()));
  } else if (dimension == "fields" || dimension == "attributes") {
    for (const auto& [name, field] : scope.schema().fields) {
      const bool is_attribute =
          field.attribute && !field.is_text() && field.element().role != FieldType::Role::kPosition;
      if (dimension == "fields" ? field.is_text() : is_attribute) values.push_back(name);
    }
  } else {
    return Invalid("foreach runs through terms, fields or attributes, not ", dimension);
  }
  return values;
}

// foreach(dimension, variable, feature, condition, operation)
absl::StatusOr<NodeId> BindForeach(const Feature& feature, FeatureScope& scope) {
  // In terms of the values `x`, and of `kept`, which is 1 for those that meet the condition.
  constexpr std::pair<absl::string_view, absl::string_view> kOperations[] = {
      {"sum", "sum(KEPT(0))"},
      {"product", "prod(KEPT(1))"},
      {"average", "sum(KEPT(0)) / max(sum(kept), 1)"},
      {"max", "reduce(KEPT(-1.7976931348623157e308), max)"},
      {"min", "reduce(KEPT(1.7976931348623157e308), min)"},
      {"count", "sum(kept)"}};
  const std::vector<std::string>& arguments = feature.arguments;
  const auto* operation =
      std::ranges::find(kOperations, arguments[4], [](const auto& row) { return row.first; });
  if (operation == std::end(kOperations)) {
    return Invalid("foreach makes a sum, product, average, max, min or count, not ", arguments[4]);
  }
  const std::string& condition = arguments[3];
  const std::optional<double> limit =
      condition.empty() ? std::nullopt : ParseNumber(condition.substr(1));
  if (condition != "true" && !(limit && (condition[0] == '<' || condition[0] == '>'))) {
    return Invalid("the condition of foreach is true, \"<N\" or \">N\", not ", Quote(condition));
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> values, ValuesOf(arguments[0], scope));
  // The last cell is never kept, so there is always one.
  std::vector<NamedNode> names;
  std::string cells;
  std::string kept;
  for (const std::string& value : values) {
    const std::string text = ReplaceName(arguments[2], arguments[1], value);
    RANKEX_ASSIGN_OR_RETURN(const NodeId node, scope.BindText(SourceRange::Of("foreach", text)));
    const std::string& name =
        names.emplace_back(NamedNode{absl::StrCat("x", names.size()), node}).name;
    absl::StrAppend(&cells, name, ",");
    absl::StrAppend(&kept,
                    condition == "true" ? "1" : absl::StrCat(name, condition.substr(0, 1), "limit"),
                    ",");
  }
  names.push_back({"limit", scope.Number(limit.value_or(0))});
  const std::string shape = absl::StrCat("tensor(i[", values.size() + 1, "]):[");
  RANKEX_ASSIGN_OR_RETURN(const NodeId x, scope.Formula(absl::StrCat(shape, cells, "0]"), names));
  RANKEX_ASSIGN_OR_RETURN(const NodeId mask, scope.Formula(absl::StrCat(shape, kept, "0]"), names));
  std::string formula(operation->second);
  if (const size_t open = formula.find("KEPT("); open != std::string::npos) {
    formula.insert(formula.find(')', open), "))");
    formula.replace(open, 5, "join(x, kept, f(a,b)(if(b, a, ");
  }
  return scope.Formula(formula, {{"x", x}, {"kept", mask}});
}

constexpr FeatureDefinition kTermsFeatures[] = {
    {"fieldLength", 1, 1, "out", BindFieldLength},
    {"fieldTermMatch", 2, 2, kTermMatchOutputs, BindTermMatch},
    {"foreach", 5, 5, "value", BindForeach},
    {"itemRawScore", 1, 1, "out", BindItemRawScore},
    {"matchCount", 1, 1, "out", BindCount},
    {"matches", 1, 2, "out", BindCount},
    {"queryTermCount", 0, 0, "out", BindTermCount},
    {"rawScore", 1, 1, "out", BindRawScore},
    {"term", 1, 1, "connectedness significance weight", BindTerm},
    {"termDistance", 3, 3, kDistanceOutputs, BindTermDistance},
};

}  // namespace

absl::Span<const FeatureDefinition> TermFeatures() { return kTermsFeatures; }

}  // namespace rankex
