#include "search/text/text_indexer.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/status.h"
#include "base/text.h"
#include "search/text/tokens.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

absl::string_view FirstCharacters(absl::string_view text, size_t count) {
  if (text.size() <= count) return text;
  absl::string_view rest = text;
  for (size_t i = 0; i < count && !rest.empty(); ++i) TakeCharacter(rest);
  return text.substr(0, text.size() - rest.size());
}

}  // namespace

TextIndexer::TextIndexer(Matching matching, bool has_elements, std::string stemming)
    : matching_(std::move(matching)), has_elements_(has_elements), stemming_(std::move(stemming)) {}

absl::Status TextIndexer::SetLanguage(absl::string_view language) {
  auto known = languages_.find(language);
  if (known == languages_.end()) {
    RANKEX_ASSIGN_OR_RETURN(Stemmer stemmer, MakeStemmer(stemming_, language));
    known = languages_.emplace(language, Language{matching_.stems() ? stemmer : nullptr}).first;
  }
  language_ = &known->second;
  return absl::OkStatus();
}

uint32_t TextIndexer::Number(const std::string& term) {
  const size_t longest = matching_.max_token_length;
  if (term.empty() || (term.size() > longest && CountCharacters(term) > longest)) return kNoTerm;
  return index_.terms_.try_emplace(term, index_.terms_.size()).first->second;
}

uint32_t TextIndexer::TermOf(absl::string_view token) {
  if (matching_.mode == Matching::Mode::kText && HasChinese(token)) index_.has_chinese_ = true;
  std::string term = Fold(token, matching_);
  if (language_->stemmer) language_->stemmer(term);
  return Number(term);
}

void TextIndexer::AddToken(absl::string_view token) {
  const uint32_t term = language_->terms.Find(token, [&] { return TermOf(token); });
  if (term == kNoTerm) return;
  *terms_.Extend<uint32_t>(1) = term;
  if (!matching_.stems() || matching_.stemming != Matching::Stemming::kMultiple) return;
  const uint32_t word = Number(matching_.is_cased ? std::string(token) : Lowercase(token));
  if (word != term && word != kNoTerm) *terms_.Extend<uint32_t>(1) = word | kSamePlace;
}

void TextIndexer::DropRepeats(size_t first) {
  absl::flat_hash_map<uint32_t, uint32_t> counts;
  uint32_t* const terms = terms_.data<uint32_t>();
  size_t kept = first;
  bool is_dropped = false;
  for (size_t i = first; i < term_count(); ++i) {
    if ((terms[i] & kSamePlace) == 0) is_dropped = ++counts[terms[i]] > matching_.max_occurrences;
    if (!is_dropped) terms[kept++] = terms[i];
  }
  terms_.Resize(kept * sizeof(uint32_t));
}

void TextIndexer::AddElement(absl::string_view text, int32_t weight) {
  const size_t first = term_count();
  // A token waits while its slot is fetched.
  std::array<absl::string_view, 16> waiting;
  size_t count = 0;
  const auto add = [&](absl::string_view token) {
    language_->terms.Prefetch(token);
    absl::string_view& place = waiting[count % waiting.size()];
    if (count++ >= waiting.size()) AddToken(place);
    place = token;
  };
  if (matching_.is_whole()) {
    add(text);
  } else if (matching_.mode == Matching::Mode::kGram) {
    ForEachGram(text, matching_.gram_size, add);
  } else {
    ForEachToken(FirstCharacters(text, matching_.max_length), add);
  }
  for (size_t i = count - std::min(count, waiting.size()); i < count; ++i)
    AddToken(waiting[i % waiting.size()]);
  if (matching_.mode == Matching::Mode::kText && term_count() - first > matching_.max_occurrences)
    DropRepeats(first);
  const uint32_t* const terms = terms_.data<uint32_t>();
  length_ += std::count_if(terms + first, terms + term_count(),
                           [](uint32_t term) { return (term & kSamePlace) == 0; });
  if (has_elements_) elements_.push_back({length_, weight});
}

void TextIndexer::EndDocument(bool has_field) {
  documents_.back().has_field = has_field;
  documents_.push_back({term_count(), elements_.size()});
  length_ = 0;
}

absl::Span<const uint32_t> TextIndexer::TermsOf(size_t document) const {
  const size_t first = documents_[document].first_term;
  return {terms_.data<uint32_t>() + first, documents_[document + 1].first_term - first};
}

// A counting sort by term, which leaves each term's rows and places in order.
void TextIndexer::Invert(absl::Span<const uint32_t> rows) {
  struct Tally {
    uint32_t postings = 0;
    uint32_t places = 0;
    uint32_t last_row = UINT32_MAX;
    TextIndex::Start start;  // Here too, which saves a cache miss for each term of each text.
  };
  std::vector<Tally> tallies(index_.terms_.size());
  for (uint32_t row = 0; row < rows.size(); ++row) {
    for (const uint32_t term : TermsOf(rows[row])) {
      Tally& tally = tallies[term & ~kSamePlace];
      tally.postings += std::exchange(tally.last_row, row) != row ? 1 : 0;
      ++tally.places;
    }
  }
  TextIndex::Start end;
  index_.starts_.reserve(tallies.size() + 1);
  for (Tally& tally : tallies) {
    index_.starts_.push_back(end);
    end = {end.posting + tally.postings, end.place + tally.places};
    tally = {.start = index_.starts_.back()};
  }
  index_.starts_.push_back(end);

  auto* const postings = index_.rows_.Reset<uint32_t>(end.posting);
  auto* const ends = index_.ends_.Reset<uint32_t>(end.posting + 1);
  auto* const places = index_.places_.Reset<uint32_t>(end.place);
  ends[0] = 0;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    uint32_t length = 0;
    for (const uint32_t term : TermsOf(rows[row])) {
      length += (term & kSamePlace) == 0 ? 1 : 0;
      Tally& tally = tallies[term & ~kSamePlace];
      const TextIndex::Start start = tally.start;
      tally.postings += std::exchange(tally.last_row, row) != row ? 1 : 0;
      places[start.place + tally.places++] = length - 1;
      postings[start.posting + tally.postings - 1] = row;
      ends[start.posting + tally.postings] = start.place + tally.places;
    }
    index_.lengths_.push_back(length);
  }
}

TextIndex TextIndexer::Finish(std::optional<absl::Span<const uint32_t>> rows) && {
  languages_.clear();
  std::vector<uint32_t> all(rows ? 0 : documents_.size() - 1);
  std::iota(all.begin(), all.end(), 0);
  if (!rows) rows = all;
  Invert(*rows);
  terms_ = Buffer();
  if (has_elements_) index_.element_ends_ = {0};
  FieldTotals& totals = index_.totals_;
  totals.length = std::accumulate(index_.lengths_.begin(), index_.lengths_.end(), uint64_t{0});
  for (const uint32_t row : *rows) {
    totals.documents += documents_[row].has_field ? 1 : 0;
    if (!has_elements_) continue;
    index_.elements_.insert(index_.elements_.end(),
                            elements_.begin() + documents_[row].first_element,
                            elements_.begin() + documents_[row + 1].first_element);
    index_.element_ends_.push_back(index_.elements_.size());
  }
  totals.elements = has_elements_ ? index_.elements_.size() : totals.documents;
  return std::move(index_);
}

}  // namespace rankex
