#include "search/tree/yql_values.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/json.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/statement.h"

namespace rankex {
namespace {

// Those that rankex acts on, and then those that change no exact result.
constexpr absl::string_view kAnnotations =
    "accentDrop allowEmpty bounds connectivity defaultIndex distance distanceThreshold "
    "documentFrequency elementFilter exclusionDistance function grammar grammar.composite "
    "grammar.syntax grammar.tokenization id implicitTransforms label language maxEditDistance "
    "normalizeCase prefix prefixLength ranked scoreThreshold significance stem substring suffix "
    "targetHits targetNumHits totalTargetHits minTargetHits usePositionData weight "
    "andSegmenting annotations approximate ascending descending filter nfkc origin "
    "thresholdBoostFactor";

// YQL's escapes are JSON's, and \'.
absl::StatusOr<std::string> ReadString(absl::string_view quoted) {
  const absl::string_view inside = quoted.substr(1, quoted.size() - 2);
  if (!absl::StrContains(inside, '\\')) return std::string(inside);
  std::string json = "\"";
  for (size_t i = 0; i < inside.size(); ++i) {
    const bool is_escape = inside[i] == '\\' && i + 1 < inside.size();
    const char c = inside[is_escape ? ++i : i];
    if (is_escape && c != '\'') {
      json += {'\\', c};
    } else if (c == '"' || static_cast<unsigned char>(c) < ' ') {
      const std::string escaped = JsonString(std::string(1, c));
      json.append(escaped, 1, escaped.size() - 2);
    } else {
      json += c;
    }
  }
  JsonParser parser;
  if (const std::optional<JsonValue> value = parser.TryParse(json + '"')) return value->ToText();
  return Invalid("this string has an escape that YQL lacks; write a backslash as \\\\");
}

// One of the things that a parameter lists, in quotes or bare.
absl::StatusOr<std::string> ReadItem(absl::string_view item) {
  const bool is_quoted =
      item.size() > 1 && absl::StrContains("\"'", item[0]) && item.back() == item[0];
  return is_quoted ? ReadString(item) : std::string(item);
}

absl::string_view Inside(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const bool has_brackets = text.size() > 1 && ((text[0] == '[' && text.back() == ']') ||
                                                (text[0] == '{' && text.back() == '}'));
  return has_brackets ? text.substr(1, text.size() - 2) : text;
}

absl::StatusOr<std::vector<QueryNode::Key>> ReadWeights(absl::string_view text) {
  std::vector<QueryNode::Key> keys;
  for (const absl::string_view entry : SplitOutsideBrackets(Inside(text), ",")) {
    const auto sides = SplitOutsideBrackets(Inside(entry), entry[0] == '[' ? "," : ":");
    QueryNode::Key& key = keys.emplace_back();
    if (sides.size() != 2 || !absl::SimpleAtoi(sides[1], &key.weight)) {
      return Invalid("expected a key and a whole number as its weight, but found ", Quote(entry));
    }
    RANKEX_ASSIGN_OR_RETURN(key.text, ReadItem(sides[0]));
  }
  return keys;
}

}  // namespace

std::vector<const ParseTree*> ItemsOf(const ParseTree& node) {
  std::vector<const ParseTree*> items;
  for (size_t i = 1; i + 1 < node.children.size(); i += 2) items.push_back(&node[i]);
  return items;
}

const ParseTree* Annotations::Find(absl::string_view key) const {
  for (const Annotations* at = this; at != nullptr && at->map != nullptr; at = at->outer) {
    for (const ParseTree& entry : at->map->children) {
      if (entry.rule == "entry" && StripQuotes(entry[0].text) == key) return &entry[2];
    }
  }
  return nullptr;
}

absl::StatusOr<std::string> YqlValues::Text(const ParseTree& node) {
  const std::string& rule = node.rule;
  if (rule == "STRING") return Placed(node, ReadString(node.text));
  if (rule == "NUMBER") return node.text.substr(0, node.text.find_first_of("lL"));
  if (rule == "TRUE" || rule == "FALSE") return absl::AsciiStrToLower(node.text);
  if (rule == "NAME" || rule == "SOURCES" || rule == "MATCHES") return node.text;
  if (rule == "negative") {
    RANKEX_ASSIGN_OR_RETURN(const std::string number, Text(node[1]));
    return absl::StartsWith(number, "-") ? number.substr(1) : "-" + number;
  }
  if (rule != "parameter") return Error(node, "expected a string, a number or a @parameter");
  const std::string& key = tree_.parameters.emplace_back(node[1].text);
  if (const std::string* value = vocabulary_.query().FindParameter(key)) return *value;
  return Error(node, absl::StrCat("the query does not set @", key));
}

absl::StatusOr<std::string> YqlValues::NumberText(const ParseTree& node) {
  RANKEX_ASSIGN_OR_RETURN(std::string text, Text(node));
  absl::StripAsciiWhitespace(&text);
  const bool is_infinite = text == "Infinity" || text == "-Infinity";
  if (is_infinite || !std::isnan(ParseNumber(text).value_or(NAN))) return text;
  return Error(node, absl::StrCat("expected a number, but found ", Quote(text)));
}

absl::StatusOr<int64_t> YqlValues::Whole(const ParseTree& node, int64_t least, int64_t most) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, Text(node));
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return number;
  return Error(node,
               absl::StrCat("expected a whole number", least == 0 ? " that is not negative" : "",
                            ", but found ", Quote(text)));
}

absl::StatusOr<std::vector<QueryNode::Key>> YqlValues::Members(const ParseTree& arguments) {
  std::vector<QueryNode::Key> keys;
  for (const ParseTree* item : ItemsOf(arguments)) {
    RANKEX_ASSIGN_OR_RETURN(std::string text, Text(*item));
    if (item->rule != "parameter") {
      keys.push_back({std::move(text)});
      continue;
    }
    for (const absl::string_view member : SplitOutsideBrackets(Inside(text), ",")) {
      RANKEX_ASSIGN_OR_RETURN(keys.emplace_back().text, Placed(*item, ReadItem(member)));
    }
  }
  return keys;
}

absl::StatusOr<std::vector<QueryNode::Key>> YqlValues::Weights(const ParseTree& node) {
  if (node.rule == "parameter") {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, Text(node));
    return Placed(node, ReadWeights(text));
  }
  constexpr absl::string_view kExpected = "expected {\"key\": weight, ...} or [[key, weight], ...]";
  if (node.rule != "map" && node.rule != "list") return Error(node, kExpected);
  std::vector<QueryNode::Key> keys;
  for (const ParseTree* entry : ItemsOf(node)) {
    const bool is_pair = entry->rule == "list" && entry->children.size() == 5;
    if (!is_pair && entry->rule != "entry") return Error(*entry, kExpected);
    QueryNode::Key& key = keys.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(key.text, Text((*entry)[is_pair ? 1 : 0]));
    RANKEX_ASSIGN_OR_RETURN(key.weight, Whole((*entry)[is_pair ? 3 : 2], INT32_MIN, INT32_MAX));
  }
  return keys;
}

absl::StatusOr<Annotations> YqlValues::Annotate(const ParseTree& operand,
                                                const Annotations& outer) {
  // Older YQL has the map in square brackets.
  const ParseTree& first = operand[0];
  const ParseTree& map = first.rule == "list" && first.children.size() == 3 ? first[1] : first;
  if (map.rule != "map") return Error(first, "expected annotations, such as {weight: 200}");
  static const auto* const known = new std::vector<std::string>(absl::StrSplit(kAnnotations, ' '));
  for (const ParseTree* entry : ItemsOf(map)) {
    const std::string key = StripQuotes((*entry)[0].text);
    if (key == "hitLimit") {
      vocabulary_.Warn(kHitLimitWarning);
    } else if (std::ranges::count(*known, key) == 0 && !absl::StartsWith(key, "hnsw.")) {
      vocabulary_.Warn(absl::StrCat("the annotation ", Quote(key), " has no effect in rankex",
                                    Suggest(key, *known)));
    }
  }
  return Annotations{&outer, &map};
}

absl::Status YqlValues::Read(const Annotations& from, absl::string_view key, std::string& target) {
  if (const ParseTree* value = from.Find(key)) {
    RANKEX_ASSIGN_OR_RETURN(target, Text(*value));
  }
  return absl::OkStatus();
}

absl::Status YqlValues::Read(const Annotations& from, absl::string_view key, bool& target) {
  std::string text = target ? "true" : "false";
  RANKEX_RETURN_IF_ERROR(Read(from, key, text));
  if (text != "true" && text != "false") return Error(*from.Find(key), "expected true or false");
  target = text == "true";
  return absl::OkStatus();
}

absl::Status YqlValues::Read(const Annotations& from, absl::string_view key, double& target) {
  if (const ParseTree* value = from.Find(key)) {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, NumberText(*value));
    target = ParseNumber(text).value_or(text[0] == '-' ? -INFINITY : INFINITY);
  }
  return absl::OkStatus();
}

absl::Status YqlValues::Read(const Annotations& from, absl::string_view key, int64_t& target) {
  if (const ParseTree* value = from.Find(key)) {
    RANKEX_ASSIGN_OR_RETURN(target, Whole(*value, 0, INT64_MAX));
  }
  return absl::OkStatus();
}

absl::Status YqlValues::Read(const Annotations& from, absl::string_view key, uint32_t& target) {
  if (const ParseTree* value = from.Find(key)) {
    RANKEX_ASSIGN_OR_RETURN(target, Whole(*value, 0, INT32_MAX));
  }
  return absl::OkStatus();
}

absl::StatusOr<Annotations> YqlValues::Inner(const ParseTree& map, absl::string_view a,
                                             absl::string_view b) {
  const Annotations inner = {nullptr, &map};
  if (map.rule == "map" && inner.Find(a) != nullptr && inner.Find(b) != nullptr) return inner;
  return Error(map, absl::StrCat("expected {", a, ": ..., ", b, ": ...}"));
}

absl::StatusOr<WordStyle> YqlValues::Style(const Annotations& from) {
  WordStyle style;
  if (from.map == nullptr) return style;
  TermStyle& term = style.term;
  bool stems = true;
  for (const auto& [key, flag] :
       {std::pair("ranked", &term.is_ranked), std::pair("usePositionData", &term.uses_positions),
        std::pair("stem", &stems), std::pair("implicitTransforms", &stems),
        std::pair("normalizeCase", &style.lowercases),
        std::pair("accentDrop", &style.removes_accents)}) {
    RANKEX_RETURN_IF_ERROR(Read(from, key, *flag));
  }
  if (!stems) style.stems = false;
  RANKEX_RETURN_IF_ERROR(Read(from, "language", style.language));
  RANKEX_RETURN_IF_ERROR(Read(from, "label", term.label));
  RANKEX_RETURN_IF_ERROR(Read(from, "significance", term.significance));
  RANKEX_RETURN_IF_ERROR(Read(from, "id", term.id));
  if (const ParseTree* weight = from.Find("weight")) {
    RANKEX_ASSIGN_OR_RETURN(term.weight, Whole(*weight, INT32_MIN, INT32_MAX));
  }
  if (const ParseTree* map = from.Find("connectivity")) {
    RANKEX_ASSIGN_OR_RETURN(const Annotations inner, Inner(*map, "id", "weight"));
    RANKEX_RETURN_IF_ERROR(Read(inner, "id", term.connection.emplace(TermStyle::Connection()).id));
    RANKEX_RETURN_IF_ERROR(Read(inner, "weight", term.connection->strength));
  }
  if (const ParseTree* map = from.Find("documentFrequency")) {
    RANKEX_ASSIGN_OR_RETURN(const Annotations inner, Inner(*map, "frequency", "count"));
    TermStyle::Frequency& frequency = term.frequency.emplace(TermStyle::Frequency());
    RANKEX_ASSIGN_OR_RETURN(frequency.documents, Whole(*inner.Find("frequency"), 0, INT64_MAX));
    RANKEX_ASSIGN_OR_RETURN(frequency.total, Whole(*inner.Find("count"), 0, INT64_MAX));
  }
  return style;
}

}  // namespace rankex
