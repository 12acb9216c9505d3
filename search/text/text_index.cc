#include "search/text/text_index.h"

#include <utf8proc.h>
#ifndef RANKEX_WITHOUT_STEMMER
#include <libstemmer.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr uint32_t kNoRow = ~uint32_t{0};
constexpr size_t kPendingTerms = size_t{1} << 20;

// Without branches, so that both become vector code.
bool IsAscii(absl::string_view text) {
  char bits = 0;
  for (const char c : text) bits |= c;
  return (bits & 0x80) == 0;
}

char FoldAscii(char c) {
  const auto lower = static_cast<uint8_t>(c | 0x20);
  const bool is_letter = static_cast<uint8_t>(lower - 'a') < 26;
  const bool is_digit = static_cast<uint8_t>(c - '0') < 10;
  return is_letter || is_digit ? static_cast<char>(lower) : ' ';
}

const utf8proc_uint8_t* Bytes(absl::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Takes the first character off `text`. A byte that is not UTF-8 is U+FFFD.
utf8proc_int32_t TakeCharacter(absl::string_view& text) {
  utf8proc_int32_t character = 0;
  const utf8proc_ssize_t size = utf8proc_iterate(Bytes(text), text.size(), &character);
  text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  return size > 0 ? character : 0xFFFD;
}

void AppendLowercase(utf8proc_int32_t character, std::string& text) {
  utf8proc_uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(utf8proc_tolower(character), bytes));
}

std::string Normalize(absl::string_view text) {
  utf8proc_uint8_t* normal = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(Bytes(text), text.size(), &normal,
                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT));
  if (size < 0) return std::string(text);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&free)> owner(normal, free);
  return {normal, normal + size};
}

}  // namespace

std::string Lowercase(absl::string_view text) {
  std::string lower;
  while (!text.empty()) AppendLowercase(TakeCharacter(text), lower);
  return lower;
}

absl::StatusOr<Tokenizer> Tokenizer::Make(const std::string& stemming) {
  Tokenizer tokenizer;
  if (stemming.empty()) return tokenizer;
#ifdef RANKEX_WITHOUT_STEMMER
  return Invalid("stemming needs a rankex that was built with libstemmer");
#else
  if (sb_stemmer* const made = sb_stemmer_new(stemming.c_str(), nullptr)) {
    tokenizer.stem_ =
        [stemmer = std::shared_ptr<sb_stemmer>(made, sb_stemmer_delete)](std::string& term) {
          const sb_symbol* stem = sb_stemmer_stem(stemmer.get(), Bytes(term), term.size());
          if (stem != nullptr) term.assign(stem, stem + sb_stemmer_length(stemmer.get()));
        };
    return tokenizer;
  }
  std::vector<std::string> languages;
  for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) {
    languages.emplace_back(*name);
  }
  return Invalid("there is no stemmer for '", stemming, "'; the languages are ",
                 absl::StrJoin(languages, ", "));
#endif
}

void Tokenizer::ForEachTerm(absl::string_view text,
                            absl::FunctionRef<void(absl::string_view)> visit) {
  // First the same text in lower case, with a blank for all that separates.
  if (IsAscii(text)) {
    folded_.resize(text.size());
    std::transform(text.begin(), text.end(), folded_.begin(), [](char c) { return FoldAscii(c); });
  } else {
    folded_.clear();
    const std::string normal = Normalize(text);
    for (text = normal; !text.empty();) {
      // Letters, marks and numbers are neighbours among the categories.
      const utf8proc_int32_t character = TakeCharacter(text);
      const utf8proc_category_t category = utf8proc_category(character);
      const bool in_term = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
      AppendLowercase(in_term ? character : ' ', folded_);
    }
  }
  for (text = folded_; !text.empty();) {
    const absl::string_view term = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(term.size() + 1, text.size()));
    if (term.empty()) continue;
    if (stem_) stem_(term_.assign(term.data(), term.size()));
    visit(stem_ ? term_ : term);
  }
}

void TextIndex::AddLength(uint32_t length) {
  lengths_.push_back(length);
  total_length_ += length;
  rows_with_terms_ += length > 0 ? 1 : 0;
}

void TextIndex::Append(absl::string_view text, Tokenizer& tokenizer) {
  const size_t before = pending_.size();
  tokenizer.ForEachTerm(text, [&](absl::string_view term) {
    pending_.push_back(known_terms_.Find(
        term, [&] { return terms_.try_emplace(term, terms_.size()).first->second; }));
  });
  AddLength(pending_.size() - before);
  if (pending_.size() > std::max(kPendingTerms, terms_.size())) Flush();
}

void TextIndex::Flush() {
  // A counting sort by term, which leaves each term's rows in order.
  std::vector<size_t> ends(terms_.size() + 1);
  for (const uint32_t term : pending_) ++ends[term + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<uint32_t> rows(pending_.size());
  for (size_t next = 0; first_pending_row_ < lengths_.size(); ++first_pending_row_) {
    for (uint32_t i = 0; i < lengths_[first_pending_row_]; ++i) {
      rows[ends[pending_[next++]]++] = first_pending_row_;
    }
  }
  pending_.clear();
  postings_.resize(terms_.size());
  for (size_t term = 0, next = 0; term < postings_.size(); ++term) {
    std::vector<Posting>& postings = postings_[term];
    for (; next < ends[term]; ++next) {
      if (!postings.empty() && postings.back().row == rows[next]) {
        ++postings.back().count;
        continue;
      }
      // Doubling would leave up to half of the index unused.
      if (postings.size() == postings.capacity()) postings.reserve(postings.size() * 5 / 4 + 4);
      postings.push_back({rows[next], 1});
    }
  }
}

void TextIndex::Select(absl::Span<const uint32_t> rows) {
  const std::vector<uint32_t> lengths = std::exchange(lengths_, {});
  total_length_ = rows_with_terms_ = 0;
  std::vector<uint32_t> new_row(lengths.size(), kNoRow);
  for (const uint32_t row : rows) {
    new_row[row] = lengths_.size();
    AddLength(lengths[row]);
  }
  for (std::vector<Posting>& postings : postings_) {
    for (Posting& posting : postings) posting.row = new_row[posting.row];
    std::erase_if(postings, [](Posting posting) { return posting.row == kNoRow; });
    std::sort(postings.begin(), postings.end(), [](Posting a, Posting b) { return a.row < b.row; });
  }
}

absl::Span<const TextIndex::Posting> TextIndex::Find(absl::string_view term) const {
  const auto found = terms_.find(term);
  if (found == terms_.end()) return {};
  return postings_[found->second];
}

double TextIndex::average_length() const {
  return static_cast<double>(total_length_) / std::max<size_t>(rows_with_terms_, 1);
}

}  // namespace rankex
