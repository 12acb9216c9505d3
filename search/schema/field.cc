#include "search/schema/field.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr std::pair<absl::string_view, Field::Kind> kKinds[] = {
    {"string", Field::Kind::kString},     {"uri", Field::Kind::kString},
    {"bool", Field::Kind::kBool},         {"byte", Field::Kind::kInteger},
    {"int", Field::Kind::kInteger},       {"long", Field::Kind::kInteger},
    {"float", Field::Kind::kFloat},       {"double", Field::Kind::kDouble},
    {"position", Field::Kind::kPosition},
};

// Takes `wrapper<` and `>` off a type.
bool Unwrap(absl::string_view& type, absl::string_view wrapper) {
  absl::string_view inner = type;
  if (!absl::ConsumePrefix(&inner, wrapper) || !absl::ConsumePrefix(&inner, "<") ||
      !absl::ConsumeSuffix(&inner, ">")) {
    return false;
  }
  type = inner;
  return true;
}

// The text after `field NAME type`, without blanks.
std::string TypeText(const Statement& field) {
  const std::vector<absl::string_view> words =
      absl::StrSplit(field.head, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty());
  std::string type;
  if (words.size() < 4 || words[2] != "type") return type;
  for (size_t i = 3; i < words.size(); ++i) absl::StrAppend(&type, words[i]);
  return type;
}

absl::Status SetType(absl::string_view type, Field& field) {
  if (Unwrap(type, "array") || absl::ConsumeSuffix(&type, "[]")) {
    field.collection = Field::Collection::kArray;
  } else if (Unwrap(type, "weightedset")) {
    field.collection = Field::Collection::kWeightedSet;
  }
  for (const auto& [name, kind] : kKinds) {
    if (type == name) field.kind = kind;
  }
  if (Unwrap(type, "reference")) {
    field.kind = Field::Kind::kReference;
    field.target = std::string(type);
  } else if (absl::StartsWith(type, "tensor(") || absl::StartsWith(type, "tensor<")) {
    field.kind = Field::Kind::kTensor;
    RANKEX_ASSIGN_OR_RETURN(field.tensor_type, TensorType::Parse(type));
  }
  return absl::OkStatus();
}

std::optional<std::string> ReadLiteral(absl::string_view text) {
  if (text.empty() || (text[0] != '"' && text[0] != '\'')) return std::nullopt;
  return StripQuotes(text);
}

bool IsBareValue(absl::string_view text) {
  return text == "true" || text == "false" || ParseNumber(text).has_value();
}

// `"text"`, `input f`, `(input f || "text")` or `(input f || 1.5)`.
std::optional<Derivation::Part> ReadPart(absl::string_view text) {
  if (std::optional<std::string> literal = ReadLiteral(text)) {
    return Derivation::Part{"", std::move(literal)};
  }
  if (absl::ConsumePrefix(&text, "(") && !absl::ConsumeSuffix(&text, ")")) return std::nullopt;
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(text, absl::MaxSplits("||", 1));
  const std::vector<absl::string_view> words = SplitOutsideBrackets(sides.first, " \t\r\n");
  const absl::string_view other = absl::StripAsciiWhitespace(sides.second);
  std::optional<std::string> fallback =
      IsBareValue(other) ? std::string(other) : ReadLiteral(other);
  if (words.size() != 2 || words[0] != "input" || (!sides.second.empty() && !fallback)) {
    return std::nullopt;
  }
  return Derivation::Part{std::string(words[1]), std::move(fallback)};
}

// Nothing if the stage is not a concatenation of inputs and literals.
std::vector<Derivation::Part> ReadParts(absl::string_view stage) {
  std::vector<Derivation::Part> parts;
  // A decimal point joins nothing.
  const bool is_one = IsBareValue(absl::StripAsciiWhitespace(stage.substr(stage.rfind('|') + 1)));
  for (const absl::string_view text : SplitOutsideBrackets(stage, is_one ? "" : ".")) {
    std::optional<Derivation::Part> part = ReadPart(text);
    if (!part) return {};
    parts.push_back(*std::move(part));
  }
  return parts;
}

void ReadIndexing(absl::string_view script, const Derivation& implied, Field& field) {
  for (const absl::string_view pipeline : SplitOutsideBrackets(script, ";")) {
    Derivation so_far = implied;
    for (const absl::string_view stage : SplitOutsideBrackets(pipeline, "|")) {
      const std::vector<absl::string_view> words =
          absl::StrSplit(stage, absl::ByAnyChar(" \t\r\n{}()|;"), absl::SkipEmpty());
      if (words.empty() || words[0] == "summary" || words[0] == "set_language") continue;
      if (std::vector<Derivation::Part> parts = ReadParts(stage); !parts.empty()) {
        so_far = {std::move(parts)};
        continue;
      }
      if (words[0] != "attribute" && words[0] != "index") {
        so_far.steps.emplace_back(stage);
        // A step with statements inside, such as `if`, may hold the output itself.
        if (!absl::StrContains(stage, '{')) continue;
      }
      if (std::count(words.begin(), words.end(), "attribute") > 0) field.attribute = so_far;
      if (std::count(words.begin(), words.end(), "index") > 0) field.index = so_far;
    }
  }
}

// Whether a setting is named in either spelling: `index: a, b` or `index { a b }`.
bool Mentions(const Statement& statement, absl::string_view setting) {
  return absl::StrContains(statement.value, setting) ||
         std::any_of(statement.children.begin(), statement.children.end(),
                     [&](const Statement& child) { return child.keyword() == setting; });
}

// A slip in one of these would change scores.
absl::Status CheckSpelling(const Statement& field) {
  for (const Statement& child : field.children) {
    RANKEX_RETURN_IF_ERROR(RefuseMisspelling(child.keyword(), child.head_range,
                                             {"attribute", "index", "indexing", "stemming"}));
    if (child.keyword() != "attribute" && child.keyword() != "index") continue;
    const std::vector<std::string> settings = {"distance-metric", "enable-bm25"};
    for (const absl::string_view word : SplitOutsideBrackets(child.value, " \t,:")) {
      RANKEX_RETURN_IF_ERROR(RefuseMisspelling(word, child.value_range, settings));
    }
    for (const Statement& setting : child.children) {
      RANKEX_RETURN_IF_ERROR(RefuseMisspelling(setting.keyword(), setting.head_range, settings));
    }
  }
  return absl::OkStatus();
}

void ReadSettings(const Statement& statement, const Derivation& implied, Field& field) {
  for (const Statement& child : statement.children) {
    const absl::string_view keyword = child.keyword();
    if (keyword == "indexing") ReadIndexing(child.value, implied, field);
    if (keyword == "index" && Mentions(child, "enable-bm25")) field.bm25_enabled = true;
    if (keyword == "stemming") field.stemmed = child.value != "none";
    if (keyword == "match" &&
        (Mentions(child, "exact") || Mentions(child, "word") || Mentions(child, "gram"))) {
      field.indexed_as_text = false;
    }
    if (keyword != "attribute") continue;
    // `distance-metric: angular`, among other settings in a block or after a colon.
    std::string settings = child.value;
    for (const Statement& setting : child.children) {
      absl::StrAppend(&settings, " ", setting.head, " ", setting.value);
    }
    const std::vector<absl::string_view> words = SplitOutsideBrackets(settings, " \t:");
    for (size_t i = 0; i + 1 < words.size(); ++i) {
      if (words[i] == "distance-metric")
        field.distance_metric = absl::AsciiStrToLower(words[i + 1]);
    }
  }
}

// The type of `member` in each element of a struct, an array of structs or a map; empty if unknown.
std::string MemberType(absl::string_view type, absl::string_view member, const Structs& structs) {
  if (Unwrap(type, "map")) {
    const std::pair<absl::string_view, absl::string_view> sides =
        absl::StrSplit(type, absl::MaxSplits(',', 1));
    if (absl::ConsumePrefix(&member, "value.")) {
      return absl::StartsWith(sides.second, "map<") ? ""
                                                    : MemberType(sides.second, member, structs);
    }
    return std::string(member == "key" ? sides.first : sides.second);
  }
  Unwrap(type, "array");
  const auto found = structs.find(type);
  if (found == structs.end()) return "";
  for (const Statement& child : found->second->children) {
    const std::vector<std::string> words = child.Words();
    if (words.size() > 1 && words[1] == member) return TypeText(child);
  }
  return "";
}

}  // namespace

absl::StatusOr<std::vector<Field>> ReadField(const Statement& statement, bool in_document,
                                             const Structs& structs) {
  const std::string type = TypeText(statement);
  if (type.empty()) return ErrorAt(statement.head_range, "expected: field NAME type TYPE");
  const std::string name = statement.Words()[1];
  std::vector<Field> fields = {{.name = name, .range = statement.head_range}};
  fields[0].in_document = in_document;
  if (const absl::Status status = SetType(type, fields[0]); !status.ok()) {
    return ErrorAt(statement.head_range, status.message());
  }
  RANKEX_RETURN_IF_ERROR(CheckSpelling(statement));
  ReadSettings(statement, {{{name}}}, fields[0]);
  // Vespa has no index of numbers, and makes an attribute instead.
  const bool is_number =
      fields[0].kind > Field::Kind::kString && fields[0].kind <= Field::Kind::kDouble;
  if (is_number && !fields[0].attribute) fields[0].attribute = fields[0].index;

  const bool is_map = absl::StartsWith(type, "map<");
  for (const Statement& child : statement.children) {
    if (child.keyword() != "struct-field") continue;
    Field member = {.name = absl::StrCat(name, ".", child.subject()), .range = child.head_range};
    member.collection = is_map ? Field::Collection::kArray : fields[0].collection;
    SetType(MemberType(type, child.subject(), structs), member).IgnoreError();
    Derivation implied = {{{name}}};
    if (is_map) implied.steps.emplace_back("entries");
    for (const absl::string_view step : absl::StrSplit(child.subject(), '.')) {
      implied.steps.push_back(absl::StrCat("member ", step));
    }
    ReadSettings(child, implied, member);
    fields.push_back(std::move(member));
  }
  return fields;
}

}  // namespace rankex
