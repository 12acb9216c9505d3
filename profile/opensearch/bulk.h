// A feed as the body of OpenSearch's bulk request, for the index of profile/opensearch/mapping.h.

#ifndef RANKEX_PROFILE_OPENSEARCH_BULK_H_
#define RANKEX_PROFILE_OPENSEARCH_BULK_H_

#include <ostream>
#include <vector>

#include "search/store/document_store.h"

namespace rankex {

// Reads a feed into the store. An update or a remove of a document that the feed has not put is an
// error: it is meant for one that an index has, and a bulk file of whole documents would lose it.
absl::Status ReadWholeDocuments(JsonStream& stream, const Schema& schema,
                                const FeedOptions& options, DocumentStore& store);

// Writes two lines for each of the store's documents of `schema`, and returns how many documents
// those are. What the schema derives or imports is worked out here, so that a node only reads it.
absl::StatusOr<size_t> WriteBulk(const DocumentStore& store, const Schema& schema,
                                 const std::vector<const Field*>& fields,
                                 const FeedOptions& options, std::ostream& out);

}  // namespace rankex

#endif  // RANKEX_PROFILE_OPENSEARCH_BULK_H_
