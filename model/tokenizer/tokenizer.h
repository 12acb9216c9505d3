// A Hugging Face tokenizer.json, giving the ids that the `tokenizers` package gives:
//
//   RANKEX_ASSIGN_OR_RETURN(const Tokenizer tokenizer, Tokenizer::Parse(file.bytes));
//   RANKEX_ASSIGN_OR_RETURN(Ids ids, tokenizer.Split("Oak desks"));
//   RANKEX_ASSIGN_OR_RETURN(const Encoding input, tokenizer.Frame({ids}, 512));

#ifndef RANKEX_MODEL_TOKENIZER_TOKENIZER_H_
#define RANKEX_MODEL_TOKENIZER_TOKENIZER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex::tokenizer {

using Ids = std::vector<int32_t>;

// What a transformer is given.
struct Encoding {
  Ids ids;
  Ids type_ids;
};

// Immutable, and cheap to copy. The file's padding is never applied.
class Tokenizer {
 public:
  // Fails on any part that is not implemented.
  static absl::StatusOr<Tokenizer> Parse(absl::string_view json);

  // All the tokens of a text, without special ones around them.
  absl::StatusOr<Ids> Split(absl::string_view text) const;

  // One or two texts within the file's template, cut to `most` tokens in all by its `truncation`,
  // or else the longer first and at the end. `keeps_end` overrules the file.
  absl::StatusOr<Encoding> Frame(const std::vector<Ids>& texts, size_t most,
                                 std::optional<bool> keeps_end = std::nullopt) const;

  // The length at which the file's `truncation` cuts, if it has one.
  std::optional<size_t> max_length() const;
  bool cuts_longer_first() const;

  // The text that each id decodes to by itself.
  absl::StatusOr<std::vector<std::string>> Spellings() const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace rankex::tokenizer

#endif  // RANKEX_MODEL_TOKENIZER_TOKENIZER_H_
