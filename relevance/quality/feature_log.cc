#include "relevance/quality/feature_log.h"

#include <algorithm>
#include <cmath>

#include "base/scalars.h"
#include "base/status.h"
#include "importer/trees/feature_names.h"
#include "relevance/quality/trec_run.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

enum LogColumn : uint8_t { kQuery, kDocument, kGroup, kGrade, kFirstFeature };

// A string attribute comes as a tensor with the text as its label.
SheetCell ToCell(const Tensor& value) {
  if (value.type().is_scalar()) return value.AsDouble();
  return value.subspace_count() > 0 ? value.labels(0)[0] : std::string();
}

std::string ColumnName(const std::string& feature) {
  const bool is_risky = LooksLikeFormula(feature);
  return trees::EscapeFeatureName(is_risky ? absl::StrCat("(", feature, ")") : feature);
}

}  // namespace

absl::StatusOr<FeatureLogger> FeatureLogger::Make(const CompiledProfile& profile,
                                                  const std::vector<std::string>& features) {
  const BoundProfile& given = profile.bound();
  ProfileOptions options = profile.options();
  if (options.expression_alone) return Invalid("features are logged from a rank profile");
  options.match_features = features;
  RANKEX_ASSIGN_OR_RETURN(const BoundProfile bound,
                          BindProfile(given.application, given.name, options));
  std::vector<NamedNode> listed = bound.match_features;
  listed.insert(listed.end(), bound.summary_features.begin(), bound.summary_features.end());

  FeatureLogger logger;
  options.match_features.clear();
  for (const auto& [text, node] : listed) {
    if (const TensorType& type = bound.graph.type(node); !type.is_scalar()) {
      const std::string fault =
          absl::StrCat(text, " is ", type.ToString(), ", and trees take numbers");
      if (!features.empty()) return Invalid(fault, "; reduce it, or name one of its cells");
      logger.warnings_.push_back(fault + ", so it is not logged");
      continue;
    }
    const std::string name = ColumnName(NormalFeatureName(text).value_or(text));
    if (std::ranges::count(logger.names_, name) > 0) continue;
    logger.names_.push_back(name);
    const Field* field = bound.AttributeOf(node);
    const bool is_text = field != nullptr && field->type.kind == FieldType::Kind::kString;
    options.match_features.push_back(
        is_text ? absl::StrCat("tensorFromLabels(attribute(", field->name, "), text)") : text);
  }
  if (logger.names_.empty()) {
    return Invalid(given.name.ToString(), " lists no numbers under match-features or ",
                   "summary-features; name the features to log");
  }
  RANKEX_ASSIGN_OR_RETURN(logger.profile_,
                          CompiledProfile::Compile(given.application, given.name, options));
  return logger;
}

absl::StatusOr<Sheet> FeatureLogger::Log(const Collection& collection,
                                         const LogOptions& options) const {
  if (options.judged_only && !collection.is_judged()) {
    return Invalid("there are no judgments to choose the hits by");
  }
  std::vector<std::string> names = {"query_id", "doc_id", "group", "grade"};
  for (const std::string& name : names_) {
    // A function may have the name of one of the first four.
    names.push_back(
        std::ranges::count(names, name) > 0 ? absl::StrCat("rankingExpression(", name, ")") : name);
  }
  Sheet sheet = MakeSheet(names);
  Ranker ranker(profile_, options.threads);
  size_t done = 0;
  for (const Topic& topic : collection.topics()) {
    ++done;
    const auto add_rows = [&](Search& search, Query&) -> absl::Status {
      search.with_features = true;
      RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.Rank(search));
      for (const Hit& hit : ranking.hits) {
        const double grade = topic.GradeOf(hit.row);
        if (options.judged_only && std::isnan(grade)) continue;
        // Trainers refuse a grade below 0, and the measures take it for 0.
        std::vector<SheetCell> row = {topic.id, collection.NameOf(hit.row), Count(done),
                                      collection.is_judged() ? std::fmax(grade, 0) : NAN};
        for (const Tensor& value : hit.match_features) row.push_back(ToCell(value));
        AddRow(sheet, row);
      }
      return absl::OkStatus();
    };
    RANKEX_RETURN_IF_ERROR(collection.WithSearch(ranker, topic, options.hits, add_rows));
    if (options.on_progress)
      RANKEX_RETURN_IF_ERROR(options.on_progress(done, collection.topics().size()));
  }
  if (CountRows(sheet) == 0) return Invalid("no query has a hit to log");
  return sheet;
}

absl::StatusOr<std::string> ToLetor(const Sheet& log) {
  using Numbers = std::vector<double>;
  // XGBoost takes any comment line but the first for a row.
  std::string text = "#";
  std::vector<const Numbers*> features;
  for (const auto& [name, column] : absl::MakeSpan(log).subspan(kFirstFeature)) {
    features.push_back(std::get_if<Numbers>(&column));
    if (features.back() == nullptr)
      return Invalid(name, " is text, which LETOR cannot hold; use CSV");
    absl::StrAppend(&text, " ", features.size(), ":", name);
  }
  text += '\n';
  const auto word = [&](LogColumn column, size_t row) {
    return TrecWord(std::get<std::vector<std::string>>(log[column].second)[row]);
  };
  for (size_t row = 0; row < CountRows(log); ++row) {
    absl::StrAppend(&text, PrintNumber(std::fmax(std::get<Numbers>(log[kGrade].second)[row], 0)),
                    " qid:", std::get<std::vector<int64_t>>(log[kGroup].second)[row]);
    // A feature that is left out would be 0 to most readers, so a missing one is spelt NaN.
    for (size_t i = 0; i < features.size(); ++i) {
      absl::StrAppend(&text, " ", i + 1, ":", PrintNumber((*features[i])[row]));
    }
    absl::StrAppend(&text, " # ", word(kDocument, row), " ", word(kQuery, row), "\n");
  }
  return text;
}

}  // namespace rankex
