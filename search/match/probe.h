// One leaf of a query in one field, be that an index or an attribute.

#ifndef RANKEX_SEARCH_MATCH_PROBE_H_
#define RANKEX_SEARCH_MATCH_PROBE_H_

#include <optional>
#include <vector>

#include "search/documents/documents.h"
#include "search/match/match_record.h"
#include "search/match/rows.h"
#include "search/match/value_test.h"

namespace rankex {

class Probe {
 public:
  // All three must outlive the probe.
  Probe(const QueryNode& leaf, const Field& field, const Documents& documents);

  // Whether the documents were read with the field. If not, nothing else may be called.
  bool is_ready() const { return index_ != nullptr || values_ != nullptr; }
  // Of a single word in an index; otherwise null.
  const TextIndex::Postings* word_postings() const {
    return index_ != nullptr && leaf_.op == QueryNode::Op::kWord ? &keys_[0].postings : nullptr;
  }

  // At most how many documents match, without looking at any.
  size_t Estimate() const;
  // How many documents Vespa takes to match, in the whole collection.
  uint64_t Frequency();

  // Adds those that have a matching value, among `within` or else all.
  void AddRows(const RowList* within, RowUnion& rows);
  // Fills a match that is clear.
  void Read(uint32_t row, TermMatch& match);

 private:
  struct Key {
    const std::string* term;
    int32_t weight;
    TextIndex::Postings postings;
    RowCursor cursor;
  };

  void ReadPlaces(uint32_t row, absl::Span<const uint32_t> places, TermMatch& match) const;
  void Count(int32_t query_weight, int32_t own_weight, TermMatch& match) const;

  const QueryNode& leaf_;
  const Field& field_;
  const Documents& documents_;
  const TextIndex* index_ = nullptr;
  std::vector<Key> keys_;
  const AttributeValues* values_ = nullptr;
  std::optional<ValueTest> test_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_PROBE_H_
