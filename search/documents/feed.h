// Reads a file of documents, in JSON or as a table:
//
//   Feed feed(std::move(stream), *application, *schema);
//   options.AddFed(feed.Supplied());  // Then compile the profile with these options.
//   RANKEX_ASSIGN_OR_RETURN(const Documents documents, feed.Read(profile->document_needs()));

#ifndef RANKEX_SEARCH_DOCUMENTS_FEED_H_
#define RANKEX_SEARCH_DOCUMENTS_FEED_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/documents/documents.h"
#include "search/documents/json_stream.h"
#include "search/documents/needs.h"
#include "search/schema/application.h"

namespace rankex {

struct FeedOptions {
  std::string stemming;  // As for MakeStemmer().
  bool ignore_unknown_fields = false;
  // If set, a bad document is reported to it and left out. Otherwise it ends the reading.
  std::function<void(const absl::Status&)> on_bad_document;
  // Told now and then how many objects or rows have been read.
  std::function<void(size_t)> on_progress;
  EmbeddingProgress on_embedding;
};

// Whether a file of documents is a table. It is, unless one of its first lines starts as JSON does.
bool IsTable(TextStream& text);

class Feed {
 public:
  Feed(std::unique_ptr<JsonStream> stream, const Application& application, const Schema& schema)
      : stream_(std::move(stream)), application_(application), schema_(schema) {}

  // The features that the first document of the schema comes with. Call it before Read().
  std::vector<FedFeature> Supplied();

  // Most feeds have no updates, so a file is first read without keeping its fields, and starts over
  // when it turns out to need them. A pipe cannot, and so keeps those that the profiles read.
  absl::StatusOr<Documents> Read(const DocumentNeeds& needs, const FeedOptions& options = {});

 private:
  class Reading;

  std::unique_ptr<JsonStream> stream_;
  const Application& application_;
  const Schema& schema_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_FEED_H_
