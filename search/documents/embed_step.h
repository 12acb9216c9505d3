// The step `embed` of an indexing script.

#ifndef RANKEX_SEARCH_DOCUMENTS_EMBED_STEP_H_
#define RANKEX_SEARCH_DOCUMENTS_EMBED_STEP_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "search/documents/datum.h"

namespace rankex {

// Makes one text a tensor of that type with the embedder of that id.
using EmbedText = absl::FunctionRef<absl::StatusOr<Tensor>(
    const std::string& id, const std::string& text, const TensorType& type)>;

// `embed [ID [DIMENSION]]` on a string or an array of them, whose positions become labels. A blank
// string gives nothing.
absl::StatusOr<Datum> RunEmbedStep(const Datum& value, const std::vector<std::string>& arguments,
                                   const TensorType& type, EmbedText embed);

// As Java's String.isBlank.
bool IsBlank(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_EMBED_STEP_H_
