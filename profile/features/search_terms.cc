#include "profile/features/search_terms.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr absl::string_view kBlanks = " \t\r\n";

bool IsIndex(const Schema& schema, absl::string_view name) {
  return schema.fieldsets.contains(name) || schema.FindField(name) != nullptr;
}

// The grammars in which a user can write `title:word` and `-word`.
bool HasSyntax(absl::string_view grammar) {
  return std::ranges::any_of(
      std::array<absl::string_view, 5>{"", "all", "any", "weakAnd", "web"},
      [&](absl::string_view known) { return absl::EqualsIgnoreCase(grammar, known); });
}

void AddUserInput(absl::string_view text, const std::string& index, const Schema& schema,
                  std::vector<SearchTerms>& all) {
  const size_t plain = all.size();
  all.push_back({index});
  for (text = absl::StripAsciiWhitespace(text); !text.empty();) {
    const absl::string_view word = text.substr(0, text.find_first_of(kBlanks));
    const size_t colon = word.find(':');
    const bool names_index = colon < word.size() - 1 && IsIndex(schema, word.substr(0, colon));
    const bool is_negative = word.size() > 1 && word[0] == '-' && !absl::ascii_isdigit(word[1]);
    const size_t begin = names_index ? colon + 1 : is_negative ? 1 : 0;
    const size_t close = text[begin] == '"' ? text.find('"', begin + 1) : text.npos;
    const size_t end = close == text.npos ? word.size() : close + 1;
    const absl::string_view words = text.substr(begin, end - begin);
    if (names_index) {
      all.push_back({std::string(word.substr(0, colon)), std::string(words)});
    } else if (!is_negative) {
      absl::StrAppend(&all[plain].words, words, " ");
    }
    text = absl::StripLeadingAsciiWhitespace(text.substr(end));
  }
}

}  // namespace

absl::StatusOr<std::vector<SearchTerms>> FindSearchTerms(const Query& query, const Schema& schema) {
  std::vector<Query::TextSearch> searches = query.text_searches;
  const auto takes_its_place = [](const Query::TextSearch& search) {
    return search.is_user_input || search.parameter == "query";
  };
  if (query.has_user_query || std::ranges::none_of(searches, takes_its_place)) {
    searches.insert(searches.begin(), {.index = query.default_index,
                                       .words = query.text,
                                       .grammar = query.grammar,
                                       .is_user_input = true});
  }
  std::vector<SearchTerms> all;
  for (Query::TextSearch& search : searches) {
    if (!search.parameter.empty()) {
      const auto value = query.parameters.find(search.parameter);
      if (value == query.parameters.end()) {
        return Invalid("the YQL searches for @", search.parameter,
                       ", which the query does not set");
      }
      search.words = value->second;
    }
    if (search.index.empty()) search.index = "default";
    if (search.is_user_input && search.index != "default" && !IsIndex(schema, search.index)) {
      return Invalid("the query searches ", Quote(search.index), ", which is no field or fieldset");
    }
    if (search.is_user_input && HasSyntax(search.grammar)) {
      AddUserInput(search.words, search.index, schema, all);
    } else {
      all.push_back({search.index, search.words, search.compound});
    }
  }
  return all;
}

}  // namespace rankex
