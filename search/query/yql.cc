#include "search/query/yql.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/statement.h"

namespace rankex {
namespace {

using TextSearch = Query::TextSearch;

// Words, quoted strings and single marks.
std::vector<absl::string_view> Tokenize(absl::string_view yql) {
  const auto in_word = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_.-", c); };
  std::vector<absl::string_view> tokens;
  for (size_t begin = 0, end = 0; begin < yql.size(); begin = end) {
    const char first = yql[begin];
    end = begin + 1;
    if (first == '"' || first == '\'') {
      while (end < yql.size() && yql[end] != first) end += yql[end] == '\\' ? 2 : 1;
      ++end;
    }
    while (in_word(first) && end < yql.size() && in_word(yql[end])) ++end;
    if (!absl::ascii_isspace(first)) tokens.push_back(yql.substr(begin, end - begin));
  }
  return tokens;
}

// The part of the condition that an operator or a negation applies to. It ends with the brackets
// around it, or at the next `and`, `or` or comma between them.
struct Reach {
  int depth = -1;

  bool is_open() const { return depth >= 0; }
  void Open(int at) { depth = is_open() ? depth : at; }
  void CloseAt(int now, bool at_separator) {
    if (now < depth || (now == depth && at_separator)) depth = -1;
  }
};

class YqlReader {
 public:
  YqlReader(absl::string_view yql, Query& query) : tokens_(Tokenize(yql)), query_(query) {}

  absl::Status Read() {
    for (; position_ < tokens_.size() && !Is("|"); ++position_) {
      if (Is("{")) {
        ReadAnnotations();
        continue;
      }
      depth_ += Is("(") || Is("[") ? 1 : Is(")") || Is("]") ? -1 : 0;
      const bool separates = Is("and") || Is("or") || Is(",");
      for (Reach* reach : {&text_, &unranked_}) reach->CloseAt(depth_, separates);
      if (Is("!")) unranked_.Open(depth_);
      if (depth_ == 0) ReadClause();
      RANKEX_RETURN_IF_ERROR(ReadVectorOrPlace());
      ReadText();
      // Annotations belong to the one operator after them.
      if (Is(")") || separates) annotations_.clear();
    }
    if (offset_) query_.offset = *offset_;
    if (limit_) query_.hits = *limit_ - std::min(*limit_, offset_.value_or(0));
    return absl::OkStatus();
  }

 private:
  absl::string_view Ahead(size_t count) const {
    return position_ + count < tokens_.size() ? tokens_[position_ + count] : "";
  }
  bool Is(absl::string_view word) const { return absl::EqualsIgnoreCase(Ahead(0), word); }
  bool IsCall(absl::string_view name) const { return Ahead(0) == name && Ahead(1) == "("; }

  // Up to the closing brace. The weights of a weighted set pass for annotations too.
  void ReadAnnotations() {
    for (int open = 0; position_ < tokens_.size(); ++position_) {
      open += Is("{") ? 1 : Is("}") ? -1 : 0;
      if (open == 0) break;
      if (open == 1 && Ahead(1) == ":") annotations_[StripQuotes(Ahead(0))] = StripQuotes(Ahead(2));
    }
    if (annotations_["ranked"] == "false") unranked_.Open(depth_);
  }

  void ReadClause() {
    if (Is("from") && !std::exchange(has_source_, true)) {
      const size_t source = absl::EqualsIgnoreCase(Ahead(1), "sources") ? 2 : 1;
      const bool is_single = Ahead(source) != "*" && Ahead(source + 1) != ",";
      query_.yql_source = is_single ? std::string(Ahead(source)) : "";
    }
    if (uint32_t count = 0; (Is("limit") || Is("offset")) && absl::SimpleAtoi(Ahead(1), &count)) {
      (Is("limit") ? limit_ : offset_) = count;
    }
  }

  absl::Status ReadVectorOrPlace() {
    if (IsCall("nearestNeighbor")) {
      if (Ahead(3) != "," || Ahead(5) != ")") {
        return Invalid("expected nearestNeighbor(FIELD, INPUT)");
      }
      query_.neighbor_searches.push_back(
          {StripQuotes(Ahead(2)), StripQuotes(Ahead(4)), annotations_["label"]});
    } else if (IsCall("geoLocation")) {
      const std::optional<double> latitude = ParseNumber(Ahead(4));
      const std::optional<double> longitude = ParseNumber(Ahead(6));
      if (Ahead(3) != "," || !latitude || !longitude) {
        return Invalid("expected geoLocation(FIELD, LATITUDE, LONGITUDE, RADIUS)");
      }
      query_.locations.push_back({StripQuotes(Ahead(2)), *latitude, *longitude});
    }
    return absl::OkStatus();
  }

  void ReadText() {
    if (IsCall("userQuery")) query_.has_user_query = true;
    if (unranked_.is_open()) return;
    if (!text_.is_open()) {
      if (absl::EqualsIgnoreCase(Ahead(1), "contains")) {
        search_ = {.index = StripQuotes(Ahead(0))};
      } else if (IsCall("userInput")) {
        search_ = {.index = annotations_["defaultIndex"],
                   .grammar = annotations_["grammar"],
                   .is_user_input = true};
      } else {
        return;
      }
      return text_.Open(depth_);
    }
    if (IsCall("text")) search_ = {.index = search_.index, .grammar = "raw", .is_user_input = true};
    for (const absl::string_view name : {"phrase", "equiv", "fuzzy", "sameElement", "uri"}) {
      if (IsCall(name)) search_.compound = std::string(name);
    }
    if (Is("@") || Ahead(0)[0] == '"' || Ahead(0)[0] == '\'') {
      TextSearch& search = query_.text_searches.emplace_back(search_);
      (Is("@") ? search.parameter : search.words) = StripQuotes(Ahead(Is("@") ? 1 : 0));
    }
  }

  const std::vector<absl::string_view> tokens_;
  Query& query_;
  size_t position_ = 0;
  int depth_ = 0;
  std::map<std::string, std::string> annotations_;
  bool has_source_ = false;
  std::optional<size_t> limit_;
  std::optional<size_t> offset_;
  Reach unranked_;
  Reach text_;
  TextSearch search_;  // What is known of the strings within `text_`.
};

}  // namespace

absl::Status ReadYql(absl::string_view yql, Query& query) {
  query.neighbor_searches.clear();
  query.locations.clear();
  query.text_searches.clear();
  query.has_user_query = false;
  return YqlReader(yql, query).Read();
}

}  // namespace rankex
