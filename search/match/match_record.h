// Where each term of a query occurred in one document. Every text feature reads this.

#ifndef RANKEX_SEARCH_MATCH_MATCH_RECORD_H_
#define RANKEX_SEARCH_MATCH_MATCH_RECORD_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "search/tree/query_tree.h"

namespace rankex {

struct Occurrence {
  uint32_t element = 0;
  uint32_t position = 0;  // Within the element. A phrase has that of its first word.
  uint32_t element_length = 0;
  int32_t element_weight = 1;
  uint32_t words = 1;
  float exactness = 1;

  // Orders occurrences through the whole field.
  uint64_t place() const { return uint64_t{element} << 32 | position; }
};

// One term in one field.
struct TermMatch {
  bool is_match = false;
  uint32_t count = 0;           // What bm25 goes by; 0 for a match without positions.
  uint32_t field_length = 0;    // Of all the elements.
  int32_t weight = 0;           // Of an attribute's matching values, or of a set's heaviest key.
  uint32_t longest_before = 0;  // The longest element before RemoveIf().
  double raw_score = 0;
  std::vector<Occurrence> occurrences;  // In order.

  // Keeps the memory.
  void Clear() {
    is_match = false;
    count = 0;
    weight = 0;
    longest_before = 0;
    raw_score = 0;
    occurrences.clear();
  }
  // `is_removed` sees the occurrences in order.
  template <typename Test>
  void RemoveIf(Test is_removed) {
    longest_before = longest_element();
    std::erase_if(occurrences, is_removed);
    count = occurrences.size();
    is_match = count > 0;
  }
  // The length of the longest element that holds the term, whether or not it counts there.
  uint32_t longest_element() const {
    uint32_t longest = longest_before;
    for (const Occurrence& one : occurrences) longest = std::max(longest, one.element_length);
    return longest;
  }
};

// By slot.
using MatchRecord = absl::Span<const TermMatch>;

// A leaf of the query that counts in ranking, as it searches one field.
struct Term {
  const QueryNode* node = nullptr;
  size_t number = 0;  // Among all the query's terms, from the left.
  size_t field = 0;   // Among the node's.
  size_t slot = 0;

  int32_t weight() const { return node->style.weight; }
  uint32_t words() const {
    return node->op == QueryNode::Op::kPhrase && !node->is_number ? node->children.size() : 1;
  }
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_MATCH_RECORD_H_
