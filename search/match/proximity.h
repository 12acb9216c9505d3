// The operators that go by positions. Each takes the matches of its words in one field.

#ifndef RANKEX_SEARCH_MATCH_PROXIMITY_H_
#define RANKEX_SEARCH_MATCH_PROXIMITY_H_

#include <optional>

#include "absl/types/span.h"
#include "search/match/match_record.h"

namespace rankex {

// These two fill a match that is clear.
void MatchPhrase(absl::Span<TermMatch* const> words, TermMatch& phrase);
void MatchEquiv(absl::Span<TermMatch* const> words, TermMatch& equiv);

// The stretches of the field, from a first place to a last, in which a near or an onear matches.
using Stretches = std::vector<std::pair<uint64_t, uint64_t>>;
Stretches MatchNear(const QueryNode& near, absl::Span<TermMatch* const> words,
                    std::optional<uint32_t> element_gap);
// Forgets the other occurrences.
void KeepWithin(const Stretches& stretches, TermMatch& word);

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_PROXIMITY_H_
