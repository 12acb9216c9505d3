// A file of queries: Vespa's query bodies or BEIR's, in JSON, or a table of ids and words.

#ifndef RANKEX_RELEVANCE_QUALITY_QUERY_FILE_H_
#define RANKEX_RELEVANCE_QUALITY_QUERY_FILE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/text_stream.h"
#include "search/query/query.h"

namespace rankex {

struct PlacedRequest {
  std::string place;  // Such as "queries.jsonl:3".
  Request request;
};

absl::StatusOr<std::vector<PlacedRequest>> ReadQueryFile(std::unique_ptr<TextStream> text);

// As ReadRequest(), but a body with BEIR's `_id`, or with `query_id`, has its words in `text`.
absl::StatusOr<Request> ReadQueryBody(JsonValue body);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_QUERY_FILE_H_
