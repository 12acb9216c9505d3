#include "model/tokenizer/added_tokens.h"

#include "model/tokenizer/unicode.h"

namespace rankex::tokenizer {

void AddedTokens::Add(const std::string& spelling, const Settings& token) {
  if (spelling.empty()) return;
  tokens_[spelling] = {static_cast<int32_t>(token.Count("id")), spelling.size(),
                       token.Flag("single_word", false), token.Flag("lstrip", false),
                       token.Flag("rstrip", false)};
  sizes_.insert(spelling.size());
  first_bytes_.set(static_cast<uint8_t>(spelling[0]));
}

const AddedTokens::Token* AddedTokens::Match(absl::string_view text) const {
  if (!first_bytes_[static_cast<uint8_t>(text[0])]) return nullptr;
  for (const size_t size : sizes_) {
    const auto found = tokens_.find(text.substr(0, size));
    if (found != tokens_.end()) return &found->second;
  }
  return nullptr;
}

void AddedTokens::Extract(absl::string_view text, Ids& ids,
                          absl::FunctionRef<void(absl::string_view)> between) const {
  size_t done = 0;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    const Token* token = Match(text.substr(start));
    end = start + (token != nullptr ? token->size : 1);
    if (token == nullptr) continue;
    const absl::string_view after = text.substr(end);
    if (token->is_whole_word &&
        ((start > 0 && IsWordCharacter(FirstCharacter(LastCharacter(text.substr(0, start))))) ||
         (!after.empty() && IsWordCharacter(FirstCharacter(after))))) {
      continue;
    }
    absl::string_view before = text.substr(done, std::max(start, done) - done);
    if (token->strips_left) before = StripTrailingWhitespace(before);
    if (!before.empty()) between(before);
    ids.push_back(token->id);
    done = text.size() - (token->strips_right ? StripLeadingWhitespace(after) : after).size();
  }
  if (done < text.size()) between(text.substr(done));
}

}  // namespace rankex::tokenizer
