#include "search/match/probe.h"

#include <algorithm>
#include <cmath>

namespace rankex {
namespace {

using Op = QueryNode::Op;

constexpr double kKmPerMillionthDegree = 0.00011119508;

}  // namespace

Probe::Probe(const QueryNode& leaf, const Field& field, const Documents& documents)
    : leaf_(leaf), field_(field), documents_(documents) {
  if (!field.is_text()) {
    values_ = documents.FindValues(field.name);
    if (values_ != nullptr) test_.emplace(leaf, field, *values_);
    return;
  }
  index_ = documents.FindIndex(field.name);
  if (index_ == nullptr) return;
  const auto add = [&](const std::string& term, int32_t weight) {
    const TextIndex::Postings postings = index_->Find(term);
    keys_.push_back({&term, weight, postings, RowCursor(postings.rows)});
  };
  if (leaf.op == Op::kWord) add(leaf.text, 1);
  for (const QueryNode::Key& key : leaf.keys) add(key.text, key.weight);
}

size_t Probe::Estimate() const {
  if (test_) return test_->named_values() > 0 ? documents_.size() : 0;
  size_t sum = 0;
  for (const Key& key : keys_) sum += key.postings.rows.size();
  return sum;
}

uint64_t Probe::Frequency() {
  const Statistics* statistics = documents_.statistics();
  const uint64_t all = documents_.collection_size();
  if (!test_) {
    if (statistics == nullptr) return Estimate();
    const auto& terms = statistics->fields.at(field_.name).terms;
    uint64_t sum = 0;
    for (const Key& key : keys_) {
      if (const auto found = terms.find(*key.term); found != terms.end()) sum += found->second;
    }
    return sum;
  }
  // Without a dictionary of its values, Vespa knows only whether a string is there at all.
  if (!field_.has_fast_search) return test_->named_values() > 0 ? all : 0;
  uint64_t count = 0;
  for (size_t row = 0; row < documents_.size(); ++row) {
    const size_t values = std::ranges::count_if(
        values_->codes(row), [&](int64_t code) { return test_->WeightOf(code).has_value(); });
    count += leaf_.op == Op::kWord ? std::min<size_t>(values, 1) : values;
  }
  return count * all / std::max<size_t>(documents_.size(), 1);
}

void Probe::AddRows(const RowList* within, RowUnion& rows) {
  for (const Key& key : keys_) {
    within != nullptr ? rows.Add(Intersect(key.postings.rows, *within))
                      : rows.Add(key.postings.rows);
  }
  if (!test_ || test_->named_values() == 0) return;
  RowList found;
  for (size_t i = 0, end = within != nullptr ? within->size() : documents_.size(); i < end; ++i) {
    const uint32_t row = within != nullptr ? (*within)[i] : i;
    if (std::ranges::any_of(values_->codes(row),
                            [&](int64_t code) { return test_->WeightOf(code).has_value(); })) {
      found.push_back(row);
    }
  }
  rows.Add(std::move(found));
}

void Probe::ReadPlaces(uint32_t row, absl::Span<const uint32_t> places, TermMatch& match) const {
  match.field_length = index_->length(row);
  const absl::Span<const TextIndex::Element> elements = index_->elements(row);
  const TextIndex::Element* element = elements.begin();
  for (const uint32_t place : places) {
    Occurrence occurrence = {0, place, match.field_length, 1, 1, leaf_.exactness};
    if (!elements.empty()) {
      element = std::partition_point(element, elements.end(),
                                     [&](TextIndex::Element one) { return one.end <= place; });
      const uint32_t begin = element == elements.begin() ? 0 : element[-1].end;
      occurrence.element = element - elements.begin();
      occurrence.position -= begin;
      occurrence.element_length = element->end - begin;
      occurrence.element_weight = element->weight;
    }
    match.occurrences.push_back(occurrence);
  }
}

// Takes in one matching key or value.
void Probe::Count(int32_t query_weight, int32_t own_weight, TermMatch& match) const {
  if (leaf_.op == Op::kDotProduct || leaf_.op == Op::kWand) {
    match.raw_score += static_cast<double>(query_weight) * own_weight;
    match.weight = 1;
  } else if (leaf_.keys.empty()) {
    match.weight = std::clamp<int64_t>(int64_t{match.weight} + own_weight, INT32_MIN, INT32_MAX);
  } else {
    match.weight = match.is_match ? std::max(match.weight, query_weight) : query_weight;
  }
  match.is_match = true;
}

void Probe::Read(uint32_t row, TermMatch& match) {
  for (Key& key : keys_) {
    if (!key.cursor.Find(row)) continue;
    const size_t first = match.occurrences.size();
    ReadPlaces(row, key.postings.Places(key.cursor.place()), match);
    Count(key.weight, match.occurrences[first].element_weight, match);
  }
  match.count = match.occurrences.size();
  if (test_) {
    const absl::Span<const int64_t> codes = values_->codes(row);
    for (uint32_t element = 0; element < codes.size(); ++element) {
      const std::optional<int32_t> weight = test_->WeightOf(codes[element]);
      if (!weight) continue;
      Count(*weight, values_->weight(row, element), match);
      match.occurrences.push_back({element});
      if (leaf_.op != Op::kArea) continue;
      const double distance = std::sqrt(SquaredDistance(leaf_.area, codes[element]));
      match.raw_score = std::max(match.raw_score, 1 / (1 + kKmPerMillionthDegree * distance));
    }
  }
  if (leaf_.op == Op::kWand && !(match.raw_score > *leaf_.threshold)) match.Clear();
}

}  // namespace rankex
