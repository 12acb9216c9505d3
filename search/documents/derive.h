// Runs the parts of Vespa's indexing language that need no linguistics.

#ifndef RANKEX_SEARCH_DOCUMENTS_DERIVE_H_
#define RANKEX_SEARCH_DOCUMENTS_DERIVE_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "search/documents/datum.h"
#include "search/schema/script.h"

namespace rankex {

using GivenFields = absl::FunctionRef<Datum(const std::string&)>;
using EmbedStep = std::function<absl::StatusOr<Datum>(const Datum& value,
                                                      const std::vector<std::string>& arguments)>;

// The value that a derivation makes of the fields that `given` finds. For an index it passes over
// the steps that leave a text's terms as they are, such as `tokenize`.
// Without `embed`, that step is one that it cannot run.
absl::StatusOr<Datum> Derive(const Derivation& derivation, GivenFields given,
                             const EmbedStep& embed = {});

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_DERIVE_H_
