// Which stemmer a text gets.

#ifndef RANKEX_SEARCH_TEXT_STEMMER_H_
#define RANKEX_SEARCH_TEXT_STEMMER_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace rankex {

// Null stems nothing. One serves one thread at a time.
using Stemmer = std::function<void(std::string& word)>;

// `stemming` is the user's choice for all text: "none" or the name of a Snowball stemmer. If it is
// empty, `language` decides as in Vespa: a tag such as "de" or "pt-BR" may name Snowball's stemmer,
// and any other text gets KStem.
absl::StatusOr<Stemmer> MakeStemmer(const std::string& stemming, absl::string_view language = "");

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_STEMMER_H_
