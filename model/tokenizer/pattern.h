#ifndef RANKEX_MODEL_TOKENIZER_PATTERN_H_
#define RANKEX_MODEL_TOKENIZER_PATTERN_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "importer/huggingface/settings.h"

namespace rankex::tokenizer {

using huggingface::Settings;

// Finds the parts of a text that match, from left to right and without overlap.
using Pattern = std::function<std::vector<absl::string_view>(absl::string_view text)>;

Pattern Literal(std::string wanted);
// Each character for which `holds`.
Pattern Characters(bool (*holds)(char32_t));
// In the syntax of Oniguruma, as far as PCRE2 shares it. These look ahead, which RE2 cannot.
Pattern Regex(absl::string_view expression);
// The `pattern` of a normalizer or a pre-tokenizer.
Pattern ReadPattern(const Settings& part);

std::string Replace(absl::string_view text, const Pattern& pattern, absl::string_view replacement);

}  // namespace rankex::tokenizer

#endif  // RANKEX_MODEL_TOKENIZER_PATTERN_H_
