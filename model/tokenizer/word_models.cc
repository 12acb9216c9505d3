// How a word becomes ids: WordPiece, byte-pair encoding, Unigram, or whole.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <queue>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/text.h"
#include "model/tokenizer/stages.h"
#include "model/tokenizer/unicode.h"

namespace rankex::tokenizer {
namespace {

using Vocabulary = WordModel::Vocabulary;

constexpr int32_t kNoId = -1;

int32_t Find(const Vocabulary& vocabulary, absl::string_view token) {
  const auto found = vocabulary.find(token);
  return found == vocabulary.end() ? kNoId : found->second;
}

int32_t Require(const Vocabulary& vocabulary, absl::string_view token) {
  const int32_t id = Find(vocabulary, token);
  if (id == kNoId) Refuse("the token ", Quote(token), " is not in the vocabulary");
  return id;
}

Vocabulary ReadVocabulary(const Settings& part) {
  const JsonValue tokens = part.Object("vocab").json();
  Vocabulary vocabulary(tokens.size());
  const auto add = [&](absl::string_view token, JsonValue id) {
    vocabulary[token] = static_cast<int32_t>(part.ToCount("vocab", id));
    return absl::OkStatus();
  };
  tokens.ForEachMember(add).IgnoreError();
  return vocabulary;
}

// Appends a token such as <0x0A> for each byte, if the vocabulary has them all.
bool AppendBytes(const Vocabulary& vocabulary, absl::string_view text, Ids& ids) {
  Ids bytes;
  for (const uint8_t byte : text)
    bytes.push_back(Find(vocabulary, absl::StrFormat("<0x%02X>", byte)));
  if (std::ranges::count(bytes, kNoId) > 0) return false;
  ids.insert(ids.end(), bytes.begin(), bytes.end());
  return true;
}

// Takes the longest token that the rest of the word starts with, again and again.
struct WordPiece {
  explicit WordPiece(const Settings& part)
      : unknown(part.Text("unk_token")),
        prefix(part.Text("continuing_subword_prefix", "##")),
        most_characters(part.Count("max_input_chars_per_word", 100)) {}

  void operator()(const Vocabulary& vocabulary, absl::string_view word, Ids& ids) const {
    const size_t first = ids.size();
    const bool is_short =
        word.size() <= most_characters || CountCharacters(word) <= most_characters;
    std::string token;
    while (is_short && !word.empty()) {
      const size_t start = ids.size() == first ? 0 : prefix.size();
      token.assign(prefix, 0, start).append(word.data(), word.size());
      while (token.size() > start && !vocabulary.contains(token)) {
        token.resize(token.size() - LastCharacter(token).size());
      }
      if (token.size() == start) break;
      ids.push_back(Find(vocabulary, token));
      word.remove_prefix(token.size() - start);
    }
    if (word.empty()) return;
    ids.resize(first);
    ids.push_back(Require(vocabulary, unknown));
  }

  std::string unknown;
  std::string prefix;
  size_t most_characters;
};

// Starts from characters, and joins the neighbours whose merge is listed first until none is.
class BytePairs {
 public:
  BytePairs(const Settings& part, const Vocabulary& vocabulary)
      : unknown_(part.Text("unk_token", "")),
        prefix_(part.Text("continuing_subword_prefix", "")),
        suffix_(part.Text("end_of_word_suffix", "")),
        fuses_unknown_(part.Flag("fuse_unk", false)),
        has_bytes_(part.Flag("byte_fallback", false)),
        takes_whole_words_(part.Flag("ignore_merges", false)) {
    if (part.Number("dropout", 0) != 0) part.Unsupported("dropout");
    int32_t rank = 0;
    for (const JsonValue merge : part.List("merges")) {
      std::vector<absl::string_view> pair = absl::StrSplit(merge.string(), ' ');
      if (const auto left = merge.Element(0), right = merge.Element(1); left && right)
        pair = {left->string(), right->string()};
      if (pair.size() != 2) part.Expected("merges", "two tokens", merge);
      const std::string joined = absl::StrCat(pair[0], absl::StripPrefix(pair[1], prefix_));
      merges_[{Require(vocabulary, pair[0]), Require(vocabulary, pair[1])}] = {
          rank++, Require(vocabulary, joined)};
    }
  }

  void operator()(const Vocabulary& vocabulary, absl::string_view word, Ids& ids) const {
    if (takes_whole_words_ && vocabulary.contains(word))
      return ids.push_back(Find(vocabulary, word));
    Ids symbols = Spell(vocabulary, word);
    Join(symbols);
    std::ranges::remove_copy(symbols, std::back_inserter(ids), kNoId);
  }

 private:
  struct Merge {
    int32_t rank = INT32_MAX;
    int32_t id = kNoId;
  };

  // Without an unknown token, a character that the vocabulary lacks is dropped.
  Ids Spell(const Vocabulary& vocabulary, absl::string_view word) const {
    Ids symbols;
    bool owes_unknown = false;
    const auto settle = [&] {
      if (std::exchange(owes_unknown, false)) symbols.push_back(Require(vocabulary, unknown_));
    };
    for (size_t start = 0, size = 0; start < word.size(); start += size) {
      size = CharacterSize(word[start]);
      const std::string token = absl::StrCat(start > 0 ? prefix_ : "", word.substr(start, size),
                                             start + size == word.size() ? suffix_ : "");
      if (const int32_t id = Find(vocabulary, token); id != kNoId) {
        settle();
        symbols.push_back(id);
      } else if (!(has_bytes_ && AppendBytes(vocabulary, token, symbols)) && !unknown_.empty()) {
        if (!fuses_unknown_) settle();
        owes_unknown = true;
      }
    }
    settle();
    return symbols;
  }

  // A symbol that joins the one before it becomes kNoId.
  void Join(Ids& symbols) const {
    const size_t end = symbols.size();
    std::vector<size_t> previous(end + 1);
    std::vector<size_t> next(end);
    const auto merge_at = [&](size_t left) {
      if (left >= end || next[left] == end) return Merge();
      const auto found = merges_.find(std::pair(symbols[left], symbols[next[left]]));
      return found == merges_.end() ? Merge() : found->second;
    };
    using Candidate = std::pair<int32_t, size_t>;  // A rank, and the place of the left symbol.
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto offer = [&](size_t left) {
      if (const Merge merge = merge_at(left); merge.id != kNoId)
        candidates.emplace(merge.rank, left);
    };
    for (size_t i = 0; i < end; ++i) {
      previous[i] = i - 1;
      next[i] = i + 1;
      offer(i);
    }
    while (!candidates.empty()) {
      const auto [rank, left] = candidates.top();
      candidates.pop();
      const Merge merge = merge_at(left);
      if (merge.rank != rank) continue;
      symbols[left] = merge.id;
      symbols[next[left]] = kNoId;
      next[left] = next[next[left]];
      previous[next[left]] = left;
      offer(previous[left]);
      offer(left);
    }
  }

  std::string unknown_;
  std::string prefix_;
  std::string suffix_;
  bool fuses_unknown_;
  bool has_bytes_;
  bool takes_whole_words_;
  absl::flat_hash_map<std::pair<int32_t, int32_t>, Merge> merges_;
};

// A score as the package's JSON parser reads it: its digits, rounded, over a power of ten. The last
// bit decides between splits that would tie, such as those of a run of one digit.
double AsThePackageReads(double score) {
  char text[32];
  const auto [end, error] =
      std::to_chars(text, std::end(text), std::fabs(score), std::chars_format::fixed);
  if (error != std::errc() || end - text > 20 || !std::isfinite(score)) return score;
  uint64_t digits = 0;
  double power = 1;
  for (const char* c = text; c < end; ++c) {
    if (*c != '.') digits = 10 * digits + (*c - '0');
    if (c > std::find(text, end, '.')) power *= 10;
  }
  return std::copysign(static_cast<double>(digits) / power, score);
}

// Finds the tokens whose scores add up to the most.
class Unigram {
 public:
  Unigram(const Settings& part, Vocabulary& vocabulary)
      : unknown_(part.Has("unk_id") ? static_cast<int32_t>(part.Count("unk_id")) : kNoId),
        has_bytes_(part.Flag("byte_fallback", false)) {
    constexpr double kUnknownPenalty = 10;
    vocabulary.reserve(part.Get("vocab").size());
    for (const JsonValue entry : part.List("vocab")) {
      const std::optional<JsonValue> token = entry.Element(0);
      const std::optional<JsonValue> score = entry.Element(1);
      if (!token || !score || !token->is_string() || !score->ToNumber().ok())
        part.Expected("vocab", "a token and its score", entry);
      vocabulary[token->string()] = static_cast<int32_t>(scores_.size());
      scores_.push_back(AsThePackageReads(*score->ToNumber()));
      longest_ = std::max(longest_, token->string().size());
    }
    if (scores_.empty() || unknown_ >= std::ssize(scores_))
      Refuse("the vocabulary has no token for unk_id");
    unknown_score_ = std::ranges::min(scores_) - kUnknownPenalty;
  }

  void operator()(const Vocabulary& vocabulary, absl::string_view word, Ids& ids) const {
    const std::vector<Path> best = BestPaths(vocabulary, word);
    std::vector<absl::string_view> tokens;
    for (size_t end = word.size(), start = 0; end > 0; end = start) {
      start = best[end].start;
      // A run of unknown characters is one token.
      while (best[end].id == unknown_ && start > 0 && best[start].id == unknown_)
        start = best[start].start;
      tokens.push_back(word.substr(start, end - start));
    }
    for (auto token = tokens.rbegin(); token != tokens.rend(); ++token) {
      const int32_t id = Find(vocabulary, *token);
      if (id == kNoId && has_bytes_ && AppendBytes(vocabulary, *token, ids)) continue;
      if (id == kNoId && unknown_ == kNoId)
        Refuse("the tokenizer has no token for ", Quote(*token), ", and no unk_id");
      ids.push_back(id == kNoId ? unknown_ : id);
    }
  }

 private:
  // The best way to some byte of the word, by its last token.
  struct Path {
    double score = 0;
    size_t start = SIZE_MAX;
    int32_t id = kNoId;
  };

  std::vector<Path> BestPaths(const Vocabulary& vocabulary, absl::string_view word) const {
    std::vector<Path> best(word.size() + 1);
    for (size_t start = 0; start < word.size(); start += CharacterSize(word[start])) {
      for (size_t end = start; end < word.size() && (end == start || end - start < longest_);) {
        const bool is_one_character = end == start;
        end += CharacterSize(word[end]);
        const int32_t id = Find(vocabulary, word.substr(start, end - start));
        if (id == kNoId && !is_one_character) continue;
        const double score = best[start].score + (id == kNoId ? unknown_score_ : scores_[id]);
        if (best[end].start == SIZE_MAX || score > best[end].score)
          best[end] = {score, start, id == kNoId ? unknown_ : id};
      }
    }
    return best;
  }

  int32_t unknown_;
  bool has_bytes_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
  size_t longest_ = 0;
};

// The first files did not say.
std::string TypeOf(const Settings& part) {
  return part.Text("type", part.Has("merges")                      ? "BPE"
                           : part.Get("vocab").is_array()          ? "Unigram"
                           : part.Has("continuing_subword_prefix") ? "WordPiece"
                                                                   : "WordLevel");
}

}  // namespace

WordModel ReadWordModel(const Settings& part) {
  const std::string type = TypeOf(part);
  WordModel model;
  if (type == "Unigram") {
    model.append = Unigram(part, model.vocabulary);
    return model;
  }
  model.vocabulary = ReadVocabulary(part);
  if (type == "WordPiece") {
    model.append = WordPiece(part);
  } else if (type == "BPE") {
    model.append = BytePairs(part, model.vocabulary);
  } else if (type == "WordLevel") {
    model.append = [unknown = part.Text("unk_token")](const Vocabulary& vocabulary,
                                                      absl::string_view word, Ids& ids) {
      ids.push_back(Require(vocabulary, vocabulary.contains(word) ? word : unknown));
    };
  } else {
    part.Unsupported("type");
  }
  return model;
}

}  // namespace rankex::tokenizer
