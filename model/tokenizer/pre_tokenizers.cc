// How a text is split into words, and the decoders that undo the spelling of those.

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "model/tokenizer/pattern.h"
#include "model/tokenizer/stages.h"
#include "model/tokenizer/unicode.h"

namespace rankex::tokenizer {
namespace {

// What becomes of the matches that a text is split at.
enum class Delimiter : uint8_t { kRemoved, kIsolated, kWithPrevious, kWithNext, kContiguous };

Delimiter ReadDelimiter(const Settings& part) {
  constexpr absl::string_view kNames[] = {"Removed", "Isolated", "MergedWithPrevious",
                                          "MergedWithNext", "Contiguous"};
  const auto* name = std::ranges::find(kNames, part.Text("behavior", "Isolated"));
  if (name == std::end(kNames)) part.Unsupported("behavior");
  return static_cast<Delimiter>(name - kNames);
}

// `inverts` makes the delimiters of what lies between the matches.
void Split(absl::string_view text, const Pattern& pattern, Delimiter delimiter, Words& words,
           bool inverts = false) {
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) words.push_back(std::exchange(word, ""));
  };
  bool follows_delimiter = false;
  const auto add = [&](absl::string_view part, bool is_delimiter) {
    const bool joins = delimiter == Delimiter::kWithPrevious ? is_delimiter && !follows_delimiter
                       : delimiter == Delimiter::kWithNext   ? follows_delimiter && !is_delimiter
                                                           : delimiter == Delimiter::kContiguous &&
                                                                 is_delimiter == follows_delimiter;
    if (!joins) end_word();
    if (!is_delimiter || delimiter != Delimiter::kRemoved) word.append(part.data(), part.size());
    follows_delimiter = is_delimiter;
  };
  for (const absl::string_view match : pattern(text)) {
    const size_t before = match.data() - text.data();
    if (before > 0) add(text.substr(0, before), inverts);
    add(match, !inverts);
    text.remove_prefix(before + match.size());
  }
  if (!text.empty()) add(text, inverts);
  end_word();
}

PreTokenizer Splitting(Pattern pattern, Delimiter delimiter, bool inverts = false) {
  return [=, pattern = std::move(pattern)](absl::string_view piece, bool, Words& words) {
    Split(piece, pattern, delimiter, words, inverts);
  };
}

void SplitForBert(absl::string_view piece, bool /*is_first*/, Words& words) {
  for (bool in_word = false; !piece.empty();) {
    const char32_t c = TakeCharacter(piece);
    const bool was_in_word = std::exchange(in_word, false);
    if (IsWhitespace(c)) continue;
    in_word = !IsPunctuation(c);
    AppendCharacter(c, in_word && was_in_word ? words.back() : words.emplace_back());
  }
}

// GPT-2's alphabet: a printable byte stands for itself, and the others for the characters from 256.
constexpr std::array<char32_t, 256> kByteCharacters = [] {
  std::array<char32_t, 256> characters{};
  for (char32_t byte = 0, next = 256; byte < 256; ++byte) {
    const bool is_printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    characters[byte] = is_printable ? byte : next++;
  }
  return characters;
}();

PreTokenizer ByteLevel(const Settings& part) {
  const Pattern pattern =
      part.Flag("use_regex", true)
          ? Regex(R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)")
          : Literal("");
  return [pattern, adds_space = part.Flag("add_prefix_space", true)](absl::string_view piece, bool,
                                                                     Words& words) {
    Words plain;
    Split(absl::StrCat(adds_space && piece[0] != ' ' ? " " : "", piece), pattern,
          Delimiter::kIsolated, plain);
    for (const std::string& word : plain) {
      words.emplace_back();
      for (const uint8_t byte : word) AppendCharacter(kByteCharacters[byte], words.back());
    }
  };
}

// Bytes that are only part of a character become U+FFFD.
std::string DecodeBytes(const std::string& token) {
  std::string bytes;
  for (absl::string_view rest = token; !rest.empty();) {
    const auto* byte = std::ranges::find(kByteCharacters, TakeCharacter(rest));
    if (byte == kByteCharacters.end()) return token;
    bytes += static_cast<char>(byte - kByteCharacters.begin());
  }
  std::string text;
  for (size_t start = 0, size = 0; start < bytes.size(); start += size) {
    const size_t most = ContinuesCharacter(bytes[start]) ? 1 : CharacterSize(bytes[start]);
    for (size = 1; size < most && ContinuesCharacter(bytes[start + size]);) ++size;
    text += IsUtf8(bytes.substr(start, size)) ? bytes.substr(start, size) : "\uFFFD";
  }
  return text;
}

std::string PrependScheme(const Settings& part) {
  if (!part.Flag("add_prefix_space", true)) return "never";
  std::string scheme = part.Text("prepend_scheme", "always");
  if (scheme != "always" && scheme != "first" && scheme != "never")
    part.Unsupported("prepend_scheme");
  return scheme;
}

PreTokenizer Metaspace(const Settings& part) {
  const std::string mark = part.Text("replacement");
  return [mark, scheme = PrependScheme(part),
          pattern = Literal(part.Flag("split", true) ? mark : "")](absl::string_view piece,
                                                                   bool is_first, Words& words) {
    std::string marked = absl::StrReplaceAll(piece, {{" ", mark}});
    if ((scheme == "always" || (scheme == "first" && is_first)) && !absl::StartsWith(marked, mark))
      marked.insert(0, mark);
    Split(marked, pattern, Delimiter::kWithNext, words);
  };
}

using S = const Settings&;

constexpr std::pair<absl::string_view, PreTokenizer (*)(S)> kPreTokenizers[] = {
    {"BertPreTokenizer", [](S) -> PreTokenizer { return SplitForBert; }},
    {"ByteLevel", ByteLevel},
    {"CharDelimiterSplit",
     [](S part) { return Splitting(Literal(part.Text("delimiter")), Delimiter::kRemoved); }},
    {"Digits",
     [](S part) {
       return Splitting(Characters(IsNumeric), part.Flag("individual_digits", false)
                                                   ? Delimiter::kIsolated
                                                   : Delimiter::kContiguous);
     }},
    {"Metaspace", Metaspace},
    {"Punctuation",
     [](S part) { return Splitting(Characters(IsPunctuation), ReadDelimiter(part)); }},
    {"Split",
     [](S part) {
       return Splitting(ReadPattern(part), ReadDelimiter(part), part.Flag("invert", false));
     }},
    {"Whitespace",
     [](S) { return Splitting(Regex(R"(\w+|[^\w\s]+)"), Delimiter::kRemoved, true); }},
    {"WhitespaceSplit", [](S) { return Splitting(Characters(IsWhitespace), Delimiter::kRemoved); }},
};

}  // namespace

PreTokenizer ReadPreTokenizer(const Settings& part) {
  for (const auto& [type, read] : kPreTokenizers) {
    if (part.Text("type") == type) return read(part);
  }
  part.Unsupported("type");
}

Decoder ReadDecoder(const Settings& part) {
  const std::string type = part.Text("type");
  // WordPiece's prefix is taken off only to join a token to the one before it.
  if (type == "WordPiece" || type == "Fuse") return [](const std::string& token) { return token; };
  if (type == "ByteLevel") return DecodeBytes;
  if (type != "Metaspace") part.Unsupported("type");
  return [mark = part.Text("replacement"),
          space = PrependScheme(part) == "never" ? " " : ""](const std::string& token) {
    return absl::StrReplaceAll(token, {{mark, space}});
  };
}

}  // namespace rankex::tokenizer
