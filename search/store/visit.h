// Visiting a store: the documents that a selection holds for, a page at a time.

#ifndef RANKEX_SEARCH_STORE_VISIT_H_
#define RANKEX_SEARCH_STORE_VISIT_H_

#include <optional>
#include <string>
#include <vector>

#include "search/store/document_store.h"

namespace rankex {

struct VisitOptions {
  std::string document_type;
  std::string id_prefix;  // Ids that name no type need not have it.
  std::string selection;
  size_t slices = 1;
  size_t slice = 0;
  uint64_t from = 0;
  size_t most = SIZE_MAX;
};

struct Visited {
  std::vector<const StoredDocument*> documents;
  std::optional<uint64_t> next;  // Where to go on from, if there are more.
};

// A selection that is about one type of documents holds for none of another.
absl::StatusOr<Visited> Visit(const DocumentStore& store, const VisitOptions& options);

}  // namespace rankex

#endif  // RANKEX_SEARCH_STORE_VISIT_H_
