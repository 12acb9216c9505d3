// Runs the parts of Vespa's indexing language that need no model and no linguistics.

#ifndef RANKEX_SEARCH_DOCUMENTS_DERIVE_H_
#define RANKEX_SEARCH_DOCUMENTS_DERIVE_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "search/documents/datum.h"
#include "search/schema/script.h"

namespace rankex {

// The value that a derivation makes of the fields that `given` finds. For an index it passes over
// the steps that leave a text's terms as they are, such as chunking.
absl::StatusOr<Datum> Derive(const Derivation& derivation,
                             absl::FunctionRef<Datum(const std::string&)> given);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_DERIVE_H_
