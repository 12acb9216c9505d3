#include "search/match/proximity.h"

#include <algorithm>

namespace rankex {
namespace {

// The first occurrence at this place or after it; or null.
const Occurrence* From(const TermMatch& word, uint64_t place) {
  const auto found = std::ranges::lower_bound(word.occurrences, place, {}, &Occurrence::place);
  return found == word.occurrences.end() ? nullptr : &*found;
}

class Window {
 public:
  Window(const QueryNode& near, absl::Span<TermMatch* const> words, std::optional<uint32_t> gap)
      : near_(near),
        words_(words.first(near.positives())),
        excluded_(words.subspan(near.positives())),
        gap_(gap) {}

  // The last occurrence of the longest match that starts with this one of a word; or null.
  const Occurrence* Extent(size_t word, const Occurrence& first) const {
    const bool is_ordered = near_.op == QueryNode::Op::kOrderedNear;
    const uint64_t end = Reach(first, near_.distance);
    const Occurrence* last = &first;
    for (size_t other = 0; other < words_.size(); ++other) {
      if (other == word) continue;
      const Occurrence* next = From(*words_[other], is_ordered ? last->place() + 1 : first.place());
      if (next == nullptr || next->place() > end) return nullptr;
      if (next->place() > last->place()) last = next;
    }
    if (IsExcluded(first, *last)) return nullptr;
    for (size_t other = is_ordered ? words_.size() - 1 : 0; other < words_.size(); ++other) {
      const std::vector<Occurrence>& all = words_[other]->occurrences;
      const auto after = std::ranges::partition_point(all, [&](const Occurrence& one) {
        return one.place() <= last->place() || (one.place() <= end && !IsExcluded(first, one));
      });
      if (other != word && after[-1].place() > last->place()) last = &after[-1];
    }
    return last;
  }

  size_t starting_words() const { return near_.op == QueryNode::Op::kNear ? words_.size() : 1; }

 private:
  // The last place within a distance of an occurrence's last word. It may lie in the next element.
  uint64_t Reach(const Occurrence& from, uint32_t distance) const {
    const uint64_t position = uint64_t{from.position} + from.words - 1 + distance;
    const uint64_t next = uint64_t{from.element_length} + gap_.value_or(0);
    const bool crosses = gap_ && position >= next;
    return (uint64_t{from.element} + (crosses ? 1 : 0)) << 32 |
           std::min<uint64_t>(position - (crosses ? next : 0), UINT32_MAX);
  }

  bool IsExcluded(const Occurrence& first, const Occurrence& last) const {
    return std::ranges::any_of(excluded_, [&](const TermMatch* word) {
      const auto near = std::ranges::partition_point(word->occurrences, [&](const Occurrence& one) {
        return Reach(one, near_.exclusion) < first.place();
      });
      return near != word->occurrences.end() && near->place() <= Reach(last, near_.exclusion);
    });
  }

  const QueryNode& near_;
  absl::Span<TermMatch* const> words_;
  absl::Span<TermMatch* const> excluded_;
  std::optional<uint32_t> gap_;
};

}  // namespace

void MatchPhrase(absl::Span<TermMatch* const> words, TermMatch& phrase) {
  for (const Occurrence& first : words[0]->occurrences) {
    size_t word = 1;
    for (; word < words.size(); ++word) {
      const Occurrence* next = From(*words[word], first.place() + word);
      if (next == nullptr || next->place() != first.place() + word) break;
    }
    if (word < words.size()) continue;
    phrase.occurrences.push_back(first);
    phrase.occurrences.back().words = words.size();
  }
  phrase.count = phrase.occurrences.size();
  phrase.is_match = phrase.count > 0;
  phrase.field_length = words[0]->field_length;
}

void MatchEquiv(absl::Span<TermMatch* const> words, TermMatch& equiv) {
  std::vector<Occurrence>& all = equiv.occurrences;
  for (const TermMatch* word : words) {
    if (!word->is_match) continue;
    equiv.weight = equiv.is_match ? equiv.weight : word->weight;
    equiv.is_match = true;
    equiv.field_length = word->field_length;
    equiv.count += word->count;  // As in Vespa, also where two forms share a place.
    all.insert(all.end(), word->occurrences.begin(), word->occurrences.end());
  }
  std::ranges::sort(all, [](const Occurrence& a, const Occurrence& b) {
    return std::pair(a.place(), b.exactness) < std::pair(b.place(), a.exactness);
  });
  const auto is_same = [](const Occurrence& a, const Occurrence& b) {
    return a.place() == b.place();
  };
  all.erase(std::unique(all.begin(), all.end(), is_same), all.end());
}

Stretches MatchNear(const QueryNode& near, absl::Span<TermMatch* const> words,
                    std::optional<uint32_t> element_gap) {
  const Window window(near, words, element_gap);
  Stretches stretches;
  for (size_t word = 0; word < window.starting_words(); ++word) {
    for (const Occurrence& first : words[word]->occurrences) {
      if (const Occurrence* last = window.Extent(word, first)) {
        stretches.emplace_back(first.place(), last->place() + last->words - 1);
      }
    }
  }
  std::ranges::sort(stretches);
  return stretches;
}

void KeepWithin(const Stretches& stretches, TermMatch& word) {
  auto stretch = stretches.begin();
  word.RemoveIf([&](const Occurrence& one) {
    while (stretch != stretches.end() && stretch->second < one.place()) ++stretch;
    return stretch == stretches.end() || one.place() < stretch->first;
  });
}

}  // namespace rankex
