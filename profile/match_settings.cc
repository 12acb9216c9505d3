#include "profile/match_settings.h"

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr std::pair<absl::string_view, absl::string_view> kIgnored[] = {
    {"match-phase", "every match is ranked"},
    {"diversity", "the best hits are reranked, whatever their groups"},
    {"mutate", "no document is changed"},
    {"weakand", "every word counts, however common"},
    {"significance", "it has no model of how common words are, and counts them in the documents"},
    {"filter-threshold", "common words keep their counts and positions"},
};

void WarnIfIgnored(const Statement& statement, BoundProfile& bound) {
  const Statement* use = statement.Find("use-model");
  if (use != nullptr && use->value == "false") return;
  for (const auto& [keyword, effect] : kIgnored) {
    if (statement.keyword() != keyword) continue;
    bound.warnings.push_back(absl::StrCat(statement.head_range.Place(), ": rankex does not act on ",
                                          keyword, ": ", effect));
  }
}

// Components that replace Vespa's own linguistics.
void WarnOfLinguistics(BoundProfile& bound) {
  const ApplicationFiles& files = bound.application->files();
  if (!files.Contains("services.xml")) return;
  const absl::StatusOr<SourceRange> services = files.ReadSource("services.xml");
  for (const char* name : {"LuceneLinguistics", "snowballStemmingForEnglish", "specialtokens"}) {
    if (!services.ok() || !absl::StrContains(services->text(), name)) continue;
    bound.warnings.push_back(absl::StrCat("services.xml: rankex does not act on ", name,
                                          ": text gets Vespa's default linguistics"));
  }
}

}  // namespace

absl::Status ReadMatchSettings(const RankProfile& profile, BoundProfile& bound) {
  const Schema& schema = *bound.name.schema;
  for (const auto& [name, field] : schema.fields) {
    if (profile.has_field_settings()) break;
    bound.rankings[name] = {.is_filter = field.ranking.is_filter,
                            .element_gap = field.ranking.element_gap};
  }
  for (const char* kind : {"weight", "rank-type", "rank"}) {
    for (const auto& [subject, statement] : profile.All(kind)) {
      const absl::string_view name = absl::StripSuffix(subject, "{}");
      const Field* field = schema.FindField(name);
      if (field == nullptr) {
        bound.warnings.push_back(absl::StrCat(statement->head_range.Place(), ": there is no field ",
                                              name, Suggest(name, schema.FieldNames())));
        continue;
      }
      FieldRanking& ranking = bound.rankings.try_emplace(field->name, field->ranking).first->second;
      RANKEX_RETURN_IF_ERROR(ReadFieldRanking(*statement, ranking));
      for (const Statement& setting : statement->children) WarnIfIgnored(setting, bound);
    }
  }
  for (const auto& [keyword, effect] : kIgnored) {
    if (const Statement* statement = profile.Find(keyword)) WarnIfIgnored(*statement, bound);
  }
  WarnOfLinguistics(bound);
  return absl::OkStatus();
}

}  // namespace rankex
