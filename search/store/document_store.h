// An application's documents, kept whole so that they can be shown, changed, and read again for
// other profiles. Copies are independent, and share the documents that they have in common.

#ifndef RANKEX_SEARCH_STORE_DOCUMENT_STORE_H_
#define RANKEX_SEARCH_STORE_DOCUMENT_STORE_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "search/documents/feed.h"
#include "search/store/stored_document.h"

namespace rankex {

class DocumentStore {
 public:
  // Has the last word on a document that is about to be stored.
  using Check = absl::FunctionRef<absl::Status(const StoredDocument&)>;

  // `schema` is that of the documents whose ids name none. It may be empty if there is only one.
  static absl::StatusOr<DocumentStore> Make(std::shared_ptr<const Application> application,
                                            const std::string& schema);

  const Application& application() const { return *application_; }
  size_t size() const { return documents_.size(); }
  size_t bytes() const { return bytes_; }
  // In the order in which they were first put, by a number that none shares with an earlier one.
  const std::map<uint64_t, std::shared_ptr<const StoredDocument>>& documents() const {
    return documents_;
  }
  // Null if there is none. A Vespa id also finds a document of its type that has only its key.
  const StoredDocument* Find(absl::string_view id) const;
  absl::StatusOr<const Schema*> SchemaOf(absl::string_view id) const;

  // Adds those of a feed or a table, or of the store of another application.
  absl::Status Read(JsonStream& stream, const FeedOptions& options);
  absl::Status Read(const DocumentStore& other, const FeedOptions& options);
  // False if the operation's condition is. A failure changes nothing.
  absl::StatusOr<bool> Apply(Operation operation, bool ignore_unknown_fields, Check check);

  // As from Feed.
  std::vector<FedFeature> Supplied(const Schema& schema) const;
  absl::StatusOr<Documents> ToDocuments(const Schema& schema, const DocumentNeeds& needs,
                                        const FeedOptions& options) const;
  // Fails if ToDocuments() would, were the document among the others.
  absl::Status CheckFits(const StoredDocument& document, const DocumentNeeds& needs) const;

 private:
  absl::Status ReadJson(JsonStream& stream, const FeedOptions& options);
  absl::Status ReadTable(TextStream& text, const FeedOptions& options);
  // The first of the schema; null if there is none.
  const StoredDocument* FirstOf(const Schema& schema) const;
  void Put(StoredDocument document);
  void Remove(const StoredDocument& document);

  std::shared_ptr<const Application> application_;
  const Schema* plain_schema_ = nullptr;
  std::map<uint64_t, std::shared_ptr<const StoredDocument>> documents_;
  absl::flat_hash_map<absl::string_view, uint64_t> numbers_;  // By id.
  uint64_t next_number_ = 0;
  size_t bytes_ = 0;
};

// Gives an operation the fields of a body of Vespa's document API. They last as the parser's values
// do.
absl::Status ReadOperationBody(absl::string_view body, JsonParser& parser, Operation& operation);

}  // namespace rankex

#endif  // RANKEX_SEARCH_STORE_DOCUMENT_STORE_H_
