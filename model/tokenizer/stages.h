// The stages of a tokenizer, each read from its part of tokenizer.json:
//
//   text -> normalizer -> pre-tokenizer -> words -> word model -> ids
//
// They fail through array::Refuse(). Any number of threads may use one.

#ifndef RANKEX_MODEL_TOKENIZER_STAGES_H_
#define RANKEX_MODEL_TOKENIZER_STAGES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "importer/huggingface/settings.h"

namespace rankex::tokenizer {

using huggingface::Refuse;
using huggingface::Settings;
using Ids = std::vector<int32_t>;
using Words = std::vector<std::string>;

using Normalizer = std::function<std::string(absl::string_view text)>;
Normalizer ReadNormalizer(const Settings& part);

// Adds the words of a piece of text, none of them empty. `is_first` if the text starts with it.
using PreTokenizer = std::function<void(absl::string_view piece, bool is_first, Words& words)>;
PreTokenizer ReadPreTokenizer(const Settings& part);

// The text that one token stands for by itself.
using Decoder = std::function<std::string(const std::string& token)>;
Decoder ReadDecoder(const Settings& part);

struct WordModel {
  using Vocabulary = absl::flat_hash_map<std::string, int32_t>;

  Vocabulary vocabulary;
  std::function<void(const Vocabulary&, absl::string_view word, Ids& ids)> append;
};
WordModel ReadWordModel(const Settings& part);

}  // namespace rankex::tokenizer

#endif  // RANKEX_MODEL_TOKENIZER_STAGES_H_
