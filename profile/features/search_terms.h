// The words that a query searches for, from its key `query` and from its YQL.

#ifndef RANKEX_PROFILE_FEATURES_SEARCH_TERMS_H_
#define RANKEX_PROFILE_FEATURES_SEARCH_TERMS_H_

#include <string>
#include <vector>

#include "search/query/query.h"
#include "search/schema/schema.h"

namespace rankex {

struct SearchTerms {
  std::string index;  // A field or a fieldset.
  std::string words;
  std::string compound;  // As in Query::TextSearch.
};

absl::StatusOr<std::vector<SearchTerms>> FindSearchTerms(const Query& query, const Schema& schema);

}  // namespace rankex

#endif  // RANKEX_PROFILE_FEATURES_SEARCH_TERMS_H_
