// Krovetz's stemmer for English, which Vespa uses by default. It takes off an ending only where a
// dictionary knows the result, or where the ending is very regular: ponies -> pony, but dogs stays.

#ifndef RANKEX_SEARCH_TEXT_KSTEM_H_
#define RANKEX_SEARCH_TEXT_KSTEM_H_

#include <string>

namespace rankex {

// Leaves alone what has under 3 or over 49 letters, or anything but a to z.
void KStem(std::string& word);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_KSTEM_H_
