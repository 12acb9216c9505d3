// Finds the operations in JSON: Vespa's feeds, visits and results, OpenSearch's bulk files and
// hits, BEIR's corpora, and plain objects.

#ifndef RANKEX_SEARCH_DOCUMENTS_JSON_FEED_H_
#define RANKEX_SEARCH_DOCUMENTS_JSON_FEED_H_

#include <map>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "search/documents/json_stream.h"
#include "search/documents/operation.h"
#include "search/schema/schema.h"

namespace rankex {

class JsonFeed {
 public:
  using Visitor = absl::FunctionRef<absl::Status(const Operation&)>;
  // Given an error with its place, says whether to go on.
  using Failure = absl::FunctionRef<absl::Status(const absl::Status&)>;

  // A plain object's keys are fields of `schema`.
  JsonFeed(JsonStream& stream, const Schema& schema) : stream_(stream), schema_(schema) {}

  // Calls `visit` for each operation in the next object, and `fail` for each that is bad. False at
  // the end.
  absl::StatusOr<bool> Next(Visitor visit, Failure fail);

 private:
  std::optional<JsonValue> Find(JsonValue object, absl::string_view key) const;
  std::optional<JsonValue> FindList(JsonValue object) const;
  bool IsEmptyResponse(JsonValue object) const;
  std::optional<Operation> ReadAction(JsonValue object) const;
  absl::Status ReadSource(JsonValue object, Operation& operation) const;
  absl::Status ReadOperation(JsonValue object, size_t number, Operation& operation) const;
  absl::Status ReadFeatures(JsonValue object, Operation& operation);
  absl::Status AddFeatures(JsonValue features, bool logged, Operation& operation);
  absl::Status Visit(JsonValue object, size_t number, Visitor visit);

  JsonStream& stream_;
  const Schema& schema_;
  std::map<std::string, std::string, std::less<>> normal_names_;
  size_t listed_ = 0;  // The operations so far that stood in lists or after an action.
  std::optional<Operation> action_;  // The line of a bulk file whose document comes next.
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_JSON_FEED_H_
