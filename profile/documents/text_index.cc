#include "profile/documents/text_index.h"

#include <utf8proc.h>
#ifndef RANKEX_WITHOUT_STEMMER
#include <libstemmer.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

constexpr uint32_t kNoRow = ~uint32_t{0};

bool IsAscii(absl::string_view text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; });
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
  std::string normal;
  if (!IsAscii(text)) text = normal = Normalize(text);
  const auto end_term = [&] {
    if (term_.empty()) return;
    if (stem_) stem_(term_);
    visit(term_);
    term_.clear();
  };
  while (!text.empty()) {
    if (const char c = text[0]; (c & 0x80) == 0) {
      absl::ascii_isalnum(c) ? term_.push_back(absl::ascii_tolower(c)) : end_term();
      text.remove_prefix(1);
      continue;
    }
    // Letters, marks and numbers are neighbours among the categories.
    const utf8proc_int32_t character = TakeCharacter(text);
    const utf8proc_category_t category = utf8proc_category(character);
    const bool in_term = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
    in_term ? AppendLowercase(character, term_) : end_term();
  }
  end_term();
}

void TextIndex::AddLength(uint32_t length) {
  lengths_.push_back(length);
  total_length_ += length;
  rows_with_terms_ += length > 0 ? 1 : 0;
}

void TextIndex::Append(absl::string_view text, Tokenizer& tokenizer) {
  const auto row = static_cast<uint32_t>(lengths_.size());
  uint32_t length = 0;
  tokenizer.ForEachTerm(text, [&](absl::string_view term) {
    ++length;
    std::vector<Posting>& postings = postings_[term];
    if (postings.empty() || postings.back().row != row) postings.push_back({row, 0});
    ++postings.back().count;
  });
  AddLength(length);
}

void TextIndex::Select(absl::Span<const uint32_t> rows) {
  const std::vector<uint32_t> lengths = std::exchange(lengths_, {});
  total_length_ = rows_with_terms_ = 0;
  std::vector<uint32_t> new_row(lengths.size(), kNoRow);
  for (const uint32_t row : rows) {
    new_row[row] = lengths_.size();
    AddLength(lengths[row]);
  }
  for (auto& [term, postings] : postings_) {
    for (Posting& posting : postings) posting.row = new_row[posting.row];
    std::erase_if(postings, [](Posting posting) { return posting.row == kNoRow; });
    std::sort(postings.begin(), postings.end(), [](Posting a, Posting b) { return a.row < b.row; });
  }
}

absl::Span<const TextIndex::Posting> TextIndex::Find(absl::string_view term) const {
  const auto found = postings_.find(term);
  if (found == postings_.end()) return {};
  return found->second;
}

double TextIndex::average_length() const {
  return static_cast<double>(total_length_) / std::max<size_t>(rows_with_terms_, 1);
}

}  // namespace rankex
