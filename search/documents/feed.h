// Reads Vespa's feed JSON, the output of a visit or a query, or plain objects:
//
//   Feed feed(std::move(stream), *application, *schema);
//   options.AddFed(feed.Supplied());  // Then compile the profile with these options.
//   RANKEX_ASSIGN_OR_RETURN(const Documents documents, feed.Read(profile->document_needs()));

#ifndef RANKEX_SEARCH_DOCUMENTS_FEED_H_
#define RANKEX_SEARCH_DOCUMENTS_FEED_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/documents/documents.h"
#include "search/documents/json_stream.h"
#include "search/documents/needs.h"
#include "search/schema/application.h"

namespace rankex {

struct Operation;

struct FeedOptions {
  std::string stemming;  // A Snowball language, or empty for none.
  bool ignore_unknown_fields = false;
  // If set, a bad document is reported to it and left out. Otherwise it ends the reading.
  std::function<void(const absl::Status&)> on_bad_document;
  // Told now and then how many objects have been read.
  std::function<void(size_t)> on_progress;
};

class Feed {
 public:
  Feed(std::unique_ptr<JsonStream> stream, const Application& application, const Schema& schema)
      : stream_(std::move(stream)), application_(application), schema_(schema) {}

  // The features that the first document of the schema comes with. Call it before Read().
  std::vector<FedFeature> Supplied();

  absl::StatusOr<Documents> Read(const DocumentNeeds& needs, const FeedOptions& options = {});

 private:
  using Visitor = absl::FunctionRef<absl::Status(const Schema&, const Operation&)>;

  // Calls `visit` for each operation that an object holds, and `fail` for each that is bad.
  absl::Status ForEachOperation(JsonValue object, Visitor visit,
                                absl::FunctionRef<absl::Status(const absl::Status&)> fail);
  absl::Status VisitOperation(JsonValue object, size_t number, Visitor visit);
  absl::Status ReadFeatures(JsonValue features, bool logged, Operation& operation);

  std::unique_ptr<JsonStream> stream_;
  const Application& application_;
  const Schema& schema_;
  std::map<std::string, std::string, std::less<>> normal_names_;
  size_t listed_ = 0;  // The operations so far that stood in lists.
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_FEED_H_
