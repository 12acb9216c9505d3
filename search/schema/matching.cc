#include "search/schema/matching.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "expression/statement.h"

namespace rankex {
namespace {

struct Setting {
  std::string name;
  std::string value;
  SourceRange range;
};

// In either spelling: `match: a, b: 1` or `match { a  b: 1 }`.
std::vector<Setting> SettingsOf(const Statement& statement) {
  std::vector<Setting> settings;
  const auto add = [&](const std::string& text, const SourceRange& range) {
    const std::vector<absl::string_view> words = SplitOutsideBrackets(text, " \t\r\n,");
    for (size_t i = 0; i < words.size(); ++i) {
      const size_t colon = words[i].find(':');
      Setting& setting =
          settings.emplace_back(Setting{std::string(words[i].substr(0, colon)), "", range});
      if (colon == absl::string_view::npos) continue;
      const bool is_apart = colon + 1 == words[i].size() && i + 1 < words.size();
      setting.value = StripQuotes(is_apart ? words[++i] : words[i].substr(colon + 1));
    }
  };
  add(statement.value, statement.value_range);
  for (const Statement& child : statement.children) {
    add(child.value.empty() ? child.head : absl::StrCat(child.head, ": ", child.value),
        child.head_range);
  }
  return settings;
}

absl::Status ReadCount(const Setting& setting, uint32_t least, uint32_t& count) {
  if (absl::SimpleAtoi(setting.value, &count) && count >= least) return absl::OkStatus();
  return ErrorAt(setting.range, absl::StrCat(setting.name, " must be a whole number from ", least));
}

// The place of the setting's name among `names`.
absl::StatusOr<size_t> Choose(const Setting& setting, const std::vector<std::string>& names) {
  const auto found = std::ranges::find(names, absl::AsciiStrToLower(setting.name));
  if (found != names.end()) return found - names.begin();
  const std::string hint = Suggest(setting.name, names);
  return ErrorAt(setting.range,
                 absl::StrCat("unknown setting '", setting.name, "'",
                              hint.empty() ? "; expected " + absl::StrJoin(names, ", ") : hint));
}

absl::Status ReadMatch(const Setting& setting, Matching& matching) {
  const std::string& name = setting.name;
  if (name == "gram-size") return ReadCount(setting, 1, matching.gram_size);
  if (name == "max-length") return ReadCount(setting, 0, matching.max_length);
  if (name == "max-occurrences") return ReadCount(setting, 0, matching.max_occurrences);
  if (name == "max-token-length") return ReadCount(setting, 0, matching.max_token_length);
  if (name == "exact-terminator" && !setting.value.empty()) matching.terminator = setting.value;
  if (name == "cased" || name == "uncased") matching.is_cased = name == "cased";
  // The last three concern only Vespa's streaming mode.
  RANKEX_ASSIGN_OR_RETURN(const size_t choice,
                          Choose(setting, {"text", "word", "exact", "gram", "cased", "uncased",
                                           "exact-terminator", "prefix", "substring", "suffix"}));
  if (choice <= static_cast<size_t>(Matching::Mode::kGram)) {
    matching.mode = static_cast<Matching::Mode>(choice);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadMatching(const Statement& statement, Matching& matching) {
  const absl::string_view keyword = statement.keyword();
  if (keyword != "match" && keyword != "stemming" && keyword != "normalizing") return {};
  for (const Setting& setting : SettingsOf(statement)) {
    if (keyword == "match") {
      RANKEX_RETURN_IF_ERROR(ReadMatch(setting, matching));
    } else if (keyword == "stemming") {
      RANKEX_ASSIGN_OR_RETURN(const size_t choice,
                              Choose(setting, {"none", "best", "multiple", "shortest", "all"}));
      using enum Matching::Stemming;
      matching.stemming = choice == 0 ? kNone : choice == 2 ? kMultiple : kOne;
    } else {
      RANKEX_ASSIGN_OR_RETURN(const size_t choice,
                              Choose(setting, {"accent", "all", "none", "codepoint", "lowercase"}));
      matching.removes_accents = choice < 2;
    }
  }
  return absl::OkStatus();
}

absl::Status ReadFieldRanking(const Statement& statement, FieldRanking& ranking) {
  const absl::string_view keyword = statement.keyword();
  const Setting whole = {std::string(keyword), statement.value, statement.value_range};
  if (keyword == "weight") return ReadCount(whole, 0, ranking.weight);
  if (keyword == "rank-type") {
    ranking.type = statement.value == "default" ? "" : absl::AsciiStrToLower(statement.value);
    return Choose({statement.value, "", whole.range},
                  {"default", "about", "identity", "tags", "empty"})
        .status();
  }
  if (keyword != "rank") return absl::OkStatus();
  for (const Setting& setting : SettingsOf(statement)) {
    if (setting.name == "filter" || setting.name == "normal") {
      ranking.is_filter = setting.name == "filter";
    } else if (setting.name == "element-gap") {
      ranking.element_gap.reset();
      if (setting.value == "infinity") continue;
      RANKEX_RETURN_IF_ERROR(ReadCount(setting, 0, ranking.element_gap.emplace()));
    } else {
      RANKEX_RETURN_IF_ERROR(
          Choose(setting, {"filter", "normal", "element-gap", "filter-threshold", "literal"})
              .status());
    }
  }
  return absl::OkStatus();
}

}  // namespace rankex
