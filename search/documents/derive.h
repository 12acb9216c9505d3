// Runs the parts of Vespa's indexing language that need no model and no linguistics.

#ifndef RANKEX_SEARCH_DOCUMENTS_DERIVE_H_
#define RANKEX_SEARCH_DOCUMENTS_DERIVE_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "search/documents/needs.h"
#include "search/schema/schema.h"

namespace rankex {

// Whether a field's attribute or index, made by this derivation, is just the value that was fed.
bool IsAsFed(const Field& field, const std::optional<Derivation>& derivation);

// The value that a derivation makes of the fields that `given` finds; it may live in `parser`.
// `for_index` passes over the steps that leave a text's terms as they are, such as chunking.
absl::StatusOr<FieldValue> Derive(const Derivation& derivation, const Schema& schema,
                                  bool for_index,
                                  absl::FunctionRef<FieldValue(const std::string&)> given,
                                  JsonParser& parser);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_DERIVE_H_
