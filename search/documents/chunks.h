// Vespa's two ways of cutting a text into chunks. The chunks add up to the text.

#ifndef RANKEX_SEARCH_DOCUMENTS_CHUNKS_H_
#define RANKEX_SEARCH_DOCUMENTS_CHUNKS_H_

#include <vector>

#include "absl/strings/string_view.h"

namespace rankex {

// About equally long, near `length` characters at most, and ending between words where they can.
std::vector<absl::string_view> ChunkByLength(absl::string_view text, size_t length);
std::vector<absl::string_view> ChunkBySentence(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_CHUNKS_H_
