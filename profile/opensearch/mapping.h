// The index in which OpenSearch holds a schema's documents so that the plugin reads them exactly.

#ifndef RANKEX_PROFILE_OPENSEARCH_MAPPING_H_
#define RANKEX_PROFILE_OPENSEARCH_MAPPING_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/schema/schema.h"

namespace rankex {

// Those that a document is fed with, imports or derives, less the ones named in `without`.
absl::StatusOr<std::vector<const Field*>> IndexedFields(const Schema& schema,
                                                        const std::vector<std::string>& without);

// The body of the request that creates the index, with a line for each field.
std::string IndexDefinition(const std::vector<const Field*>& fields);

}  // namespace rankex

#endif  // RANKEX_PROFILE_OPENSEARCH_MAPPING_H_
