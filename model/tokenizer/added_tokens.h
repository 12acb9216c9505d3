#ifndef RANKEX_MODEL_TOKENIZER_ADDED_TOKENS_H_
#define RANKEX_MODEL_TOKENIZER_ADDED_TOKENS_H_

#include <bitset>
#include <functional>
#include <set>
#include <string>

#include "absl/functional/function_ref.h"
#include "model/tokenizer/stages.h"

namespace rankex::tokenizer {

// Tokens such as [SEP], which are taken out of a text wherever it spells them.
class AddedTokens {
 public:
  // `token` is an element of added_tokens, which is looked for under this spelling.
  void Add(const std::string& spelling, const Settings& token);

  // Appends the ids of those in the text, and calls `between` for each stretch that is left.
  void Extract(absl::string_view text, Ids& ids,
               absl::FunctionRef<void(absl::string_view)> between) const;

 private:
  struct Token {
    int32_t id = 0;
    size_t size = 0;
    bool is_whole_word = false;
    bool strips_left = false;
    bool strips_right = false;
  };

  // The longest that `text` starts with, or null.
  const Token* Match(absl::string_view text) const;

  absl::flat_hash_map<std::string, Token> tokens_;
  std::set<size_t, std::greater<>> sizes_;
  std::bitset<256> first_bytes_;
};

}  // namespace rankex::tokenizer

#endif  // RANKEX_MODEL_TOKENIZER_ADDED_TOKENS_H_
