// The commands of an indexing script that make one value of another.

#ifndef RANKEX_SEARCH_DOCUMENTS_SCRIPT_STEPS_H_
#define RANKEX_SEARCH_DOCUMENTS_SCRIPT_STEPS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/documents/datum.h"

namespace rankex {

using ScriptStep = absl::StatusOr<Datum> (*)(const Datum& value,
                                             const std::vector<std::string>& arguments);

// Null for one that needs a model or linguistics, or that rankex does not know.
ScriptStep FindScriptStep(absl::string_view command);

// As Java spells it, so the double 3 is "3.0".
std::string ScriptText(const Datum& value);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_SCRIPT_STEPS_H_
