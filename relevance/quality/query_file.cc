#include "relevance/quality/query_file.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/csv.h"
#include "base/status.h"
#include "relevance/quality/text_table.h"
#include "search/documents/json_stream.h"

namespace rankex {
namespace {

using Requests = std::vector<PlacedRequest>;

constexpr Heading kTopicHeadings[] = {
    {"the query's id", "queryid qid topicid", "id topic num"},
    {"the query's words", "query querytext", "text question title"}};

absl::StatusOr<Requests> ReadBodies(JsonStream stream) {
  Requests requests;
  while (true) {
    RANKEX_ASSIGN_OR_RETURN(const std::optional<JsonValue> body, stream.Next());
    if (!body) return requests;
    absl::StatusOr<Request> request = ReadQueryBody(*body);
    if (!request.ok()) return At(stream.Place(), request.status());
    requests.push_back({stream.Place(), *std::move(request)});
  }
}

// A line of topics is the id, a tab, and the words as they are.
absl::StatusOr<Request> ReadTopic(absl::string_view line) {
  std::vector<std::string> cells = absl::StrSplit(line, '\t');
  // Quotes may mean a phrase, unless the line shows that they are a spreadsheet's.
  if (absl::StartsWith(line, "\"") || absl::StrContains(line, "\"\"")) {
    CsvRow row;
    SplitCsvRow(line, '\t', true, row);
    cells = std::move(row.cells);
  }
  if (cells.size() != 2) {
    return Invalid("expected a query's body in JSON, or an id, a tab and the words; any other ",
                   "table needs a header such as id,query");
  }
  for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
  return Request{{"id", cells[0]}, {"query", cells[1]}};
}

absl::StatusOr<Requests> ReadTopics(const SourceRange& file) {
  Requests requests;
  const auto place = [&](size_t line) { return absl::StrCat(file.source->name, ":", line); };
  const auto add_topic = [&](absl::string_view text, size_t line) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(Request request, ReadTopic(text));
    requests.push_back({place(line), std::move(request)});
    return absl::OkStatus();
  };
  RANKEX_ASSIGN_OR_RETURN(const auto table, HeadedTable::Find(file, kTopicHeadings));
  if (!table) {
    RANKEX_RETURN_IF_ERROR(ForEachLine(file, add_topic));
    return requests;
  }
  // Any other column is a key of the query, such as input.query(q).
  std::vector<std::string> keys = table->header();
  keys[table->columns()[0]] = "id";
  keys[table->columns()[1]] = "query";
  RANKEX_RETURN_IF_ERROR(table->ForEachRow([&](std::vector<std::string>& cells, size_t line) {
    if (cells[table->columns()[0]].empty()) return Invalid("the query has no id");
    Request request;
    for (size_t i = 0; i < cells.size(); ++i) {
      const bool is_other_id = PlainHeading(keys[i]) == "id" && i != table->columns()[0];
      if (!cells[i].empty() && !keys[i].empty() && !is_other_id)
        request.push_back({keys[i], cells[i]});
    }
    if (request.size() == 1) return Invalid("the query has no words");
    requests.push_back({place(line), std::move(request)});
    return absl::OkStatus();
  }));
  return requests;
}

}  // namespace

absl::StatusOr<Request> ReadQueryBody(JsonValue body) {
  RANKEX_ASSIGN_OR_RETURN(Request request, ReadRequest(body));
  if (!body.Find("_id") && !body.Find("query_id")) return request;
  const bool has_words = body.Find("query") || body.Find("yql");
  std::erase_if(request, [](const Parameter& parameter) {
    return parameter.key.starts_with("metadata.") ||
           (parameter.key == "title" && parameter.value.empty());
  });
  for (Parameter& parameter : request) {
    if (parameter.key == "_id") parameter.key = "id";
    if (parameter.key == "text" && !has_words) parameter.key = "query";
  }
  return request;
}

absl::StatusOr<Requests> ReadQueryFile(std::unique_ptr<TextStream> text) {
  text->Has(TextStream::kChunkBytes);
  const absl::string_view start = absl::StripLeadingAsciiWhitespace(text->rest());
  const bool is_table = start.find_first_of("{[") != 0 && !absl::StrContains(start, '\0') &&
                        start.find_first_of("\t,;|") != absl::string_view::npos;
  if (!is_table) return ReadBodies(JsonStream(std::move(text)));
  RANKEX_ASSIGN_OR_RETURN(const absl::string_view table, text->ReadAll());
  return ReadTopics(SourceRange::Of(text->name(), std::string(table)));
}

}  // namespace rankex
