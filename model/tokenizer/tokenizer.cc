#include "model/tokenizer/tokenizer.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/status.h"
#include "base/text.h"
#include "model/tokenizer/added_tokens.h"
#include "model/tokenizer/stages.h"

namespace rankex::tokenizer {
namespace {

using array::Attempt;

// A special token, or the place of a text.
struct Slot {
  std::optional<size_t> text;
  int32_t id = 0;
  int32_t type_id = 0;
};
using Template = std::vector<Slot>;
using Templates = std::array<Template, 2>;  // For one text, and for a pair.

Template ReadTemplate(const Settings& part, absl::string_view key) {
  Template slots;
  for (const Settings& piece : part.Objects(key)) {
    const bool is_text = piece.Has("Sequence");
    const Settings slot = piece.Object(is_text ? "Sequence" : "SpecialToken");
    const auto type_id = static_cast<int32_t>(slot.Count("type_id", 0));
    const std::string name = slot.Text("id");
    if (is_text) {
      if (name != "A" && (name != "B" || key != "pair")) slot.Unsupported("id");
      slots.push_back({name == "A" ? 0 : 1, 0, type_id});
      continue;
    }
    const Settings special = part.Object("special_tokens").Object(name);
    for (const JsonValue id : special.List("ids")) {
      slots.push_back({{}, static_cast<int32_t>(special.ToCount("ids", id)), type_id});
    }
  }
  return slots;
}

Templates ReadTemplates(const Settings& part) {
  const std::string type = part.Text("type");
  if (type == "TemplateProcessing")
    return {ReadTemplate(part, "single"), ReadTemplate(part, "pair")};
  if (type != "BertProcessing" && type != "RobertaProcessing") part.Unsupported("type");
  const auto special = [&](absl::string_view key, int32_t type_id = 0) {
    const JsonValue id = part.Get(key).Element(1).value_or(part.Get(key));
    return Slot{{}, static_cast<int32_t>(part.ToCount(key, id)), type_id};
  };
  const Slot start = special("cls");
  const Slot end = special("sep");
  const Template single = {start, {0}, end};
  if (type == "RobertaProcessing") return {single, {start, {0}, end, end, {1}, end}};
  return {single, {start, {0}, end, {1, 0, 1}, special("sep", 1)}};
}

struct Truncation {
  std::optional<size_t> max_length;
  std::optional<size_t> only;  // The one text that may be cut.
  bool keeps_end = false;
};

Truncation ReadTruncation(const Settings& part) {
  const std::string strategy = part.Text("strategy", "LongestFirst");
  const std::string direction = part.Text("direction", "Right");
  if (direction != "Right" && direction != "Left") part.Unsupported("direction");
  Truncation truncation = {part.Count("max_length"), {}, direction == "Left"};
  if (strategy == "OnlyFirst" || strategy == "OnlySecond") {
    truncation.only = strategy == "OnlyFirst" ? 0 : 1;
  } else if (strategy != "LongestFirst") {
    part.Unsupported("strategy");
  }
  return truncation;
}

// How many tokens of each text fit in `room`.
absl::StatusOr<std::array<size_t, 2>> Share(const std::vector<Ids>& texts, size_t room,
                                            std::optional<size_t> only) {
  if (texts.size() == 1) return std::array{std::min(texts[0].size(), room), size_t{0}};
  std::array sizes = {texts[0].size(), texts[1].size()};
  if (sizes[0] + sizes[1] <= room) return sizes;
  const size_t cut = only.value_or(sizes[0] > sizes[1] ? 0 : 1);
  if (!only) sizes[1 - cut] = std::min(sizes[1 - cut], room / 2);
  if (only && sizes[1 - cut] >= room) {
    return Invalid("the tokenizer may cut only the ", cut == 0 ? "first" : "second",
                   " text of a pair, and the other alone has too many tokens");
  }
  sizes[cut] = room - sizes[1 - cut];
  return sizes;
}

// The parts that `key` holds, in order: none, one, or those of a Sequence under `list`.
std::vector<Settings> PartsOf(const Settings& file, absl::string_view key, absl::string_view list) {
  std::vector<Settings> parts;
  std::vector<Settings> pending;
  if (file.Has(key)) pending.push_back(file.Object(key));
  while (!pending.empty()) {
    const Settings part = pending.back();
    pending.pop_back();
    if (part.Text("type") != "Sequence") {
      parts.push_back(part);
      continue;
    }
    const std::vector<Settings> inner = part.Objects(list);
    pending.insert(pending.end(), inner.rbegin(), inner.rend());
  }
  return parts;
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(const Settings& file) : model(ReadWordModel(file.Object("model"))) {
    for (const Settings& part : PartsOf(file, "normalizer", "normalizers"))
      normalizers.push_back(ReadNormalizer(part));
    for (const Settings& part : PartsOf(file, "pre_tokenizer", "pretokenizers"))
      pre_tokenizers.push_back(ReadPreTokenizer(part));
    bool has_template = false;
    for (const Settings& part : PartsOf(file, "post_processor", "processors")) {
      if (part.Text("type") == "ByteLevel") continue;  // It changes only offsets.
      if (std::exchange(has_template, true)) Refuse("a second template is not supported");
      templates = ReadTemplates(part);
    }
    if (file.Has("truncation")) truncation = ReadTruncation(file.Object("truncation"));
    for (const Settings& token : file.Objects("added_tokens")) {
      const std::string content = token.Text("content");
      added_contents[token.Count("id")] = content;
      if (token.Flag("normalized", !token.Flag("special", false))) {
        added_after_normalizing.Add(Normalize(content), token);
      } else {
        added.Add(content, token);
      }
    }
    // Few uses decode, and only they fail on a decoder that is not implemented.
    decoders = Attempt([&] {
      std::vector<Decoder> all;
      for (const Settings& part : PartsOf(file, "decoder", "decoders"))
        all.push_back(ReadDecoder(part));
      return all;
    });
  }

  std::string Normalize(absl::string_view text) const {
    std::string normal(text);
    for (const Normalizer& normalizer : normalizers) normal = normalizer(normal);
    return normal;
  }

  void AppendWords(absl::string_view text, Ids& ids) const {
    Words words = {std::string(text)};
    for (const PreTokenizer& split : pre_tokenizers) {
      const Words pieces = std::exchange(words, {});
      for (const std::string& piece : pieces) split(piece, ids.empty() && words.empty(), words);
    }
    for (const std::string& word : words) model.append(model.vocabulary, word, ids);
  }

  Ids Split(absl::string_view text) const {
    Ids ids;
    added.Extract(text, ids, [&](absl::string_view raw) {
      added_after_normalizing.Extract(Normalize(raw), ids,
                                      [&](absl::string_view normal) { AppendWords(normal, ids); });
    });
    return ids;
  }

  WordModel model;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> pre_tokenizers;
  Templates templates = {Template{{0}}, Template{{0}, {1, 0, 1}}};
  Truncation truncation;
  AddedTokens added;
  AddedTokens added_after_normalizing;
  std::map<size_t, std::string> added_contents;
  absl::StatusOr<std::vector<Decoder>> decoders;
};

absl::StatusOr<Tokenizer> Tokenizer::Parse(absl::string_view json) {
  Tokenizer tokenizer;
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(tokenizer.parts_, Attempt([&] {
                            return std::make_shared<const Parts>(Settings::Parse(json, parser));
                          }));
  return tokenizer;
}

absl::StatusOr<Ids> Tokenizer::Split(absl::string_view text) const {
  if (!IsUtf8(text)) return Invalid("the text to tokenize is not UTF-8");
  return Attempt([&] { return parts_->Split(text); });
}

absl::StatusOr<Encoding> Tokenizer::Frame(const std::vector<Ids>& texts, size_t most,
                                          std::optional<bool> keeps_end) const {
  const Template& slots = parts_->templates[texts.size() - 1];
  const size_t specials = std::ranges::count(slots, std::optional<size_t>(), &Slot::text);
  if (most <= specials) {
    return Invalid("a limit of ", most, " tokens leaves no room beside the ", specials,
                   " special ones");
  }
  RANKEX_ASSIGN_OR_RETURN(const auto sizes, Share(texts, most - specials, parts_->truncation.only));
  Encoding encoding;
  for (const Slot& slot : slots) {
    if (slot.text) {
      const Ids& text = texts[*slot.text];
      const auto size = static_cast<ptrdiff_t>(sizes[*slot.text]);
      const auto first =
          keeps_end.value_or(parts_->truncation.keeps_end) ? text.end() - size : text.begin();
      encoding.ids.insert(encoding.ids.end(), first, first + size);
    } else {
      encoding.ids.push_back(slot.id);
    }
    encoding.type_ids.resize(encoding.ids.size(), slot.type_id);
  }
  return encoding;
}

std::optional<size_t> Tokenizer::max_length() const { return parts_->truncation.max_length; }

bool Tokenizer::cuts_longer_first() const { return !parts_->truncation.only; }

absl::StatusOr<std::vector<std::string>> Tokenizer::Spellings() const {
  RANKEX_RETURN_IF_ERROR(parts_->decoders.status());
  std::vector<std::string> spellings(parts_->model.vocabulary.size() +
                                     parts_->added_contents.size());
  const auto spell = [&](size_t id, std::string token) {
    for (const Decoder& decode : *parts_->decoders) token = decode(token);
    if (id < spellings.size()) spellings[id] = std::move(token);
  };
  for (const auto& [token, id] : parts_->model.vocabulary) spell(id, token);
  for (const auto& [id, token] : parts_->added_contents) spell(id, token);
  return spellings;
}

}  // namespace rankex::tokenizer
