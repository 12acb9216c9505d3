#include "search/query/query.h"

#include <algorithm>
#include <cmath>
#include <ctime>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/source.h"
#include "expression/statement.h"
#include "search/query/yql.h"
#include "tensor/cells.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kMostKeys = 100'000;
constexpr size_t kMostKeyBytes = 1000;

bool ConsumeIgnoringCase(absl::string_view& text, absl::string_view prefix) {
  if (!absl::StartsWithIgnoreCase(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <typename Target>
absl::Status SetCount(absl::string_view text, Target& count) {
  const std::optional<double> number = ParseNumber(text);
  if (!number || !(*number >= 0) || *number != std::floor(*number)) {
    return Invalid("expected a whole number that is not negative, but found ", Quote(text));
  }
  count = static_cast<size_t>(std::min(*number, 0x1p32));
  return absl::OkStatus();
}

template <Phase phase>
absl::Status SetRerankCount(absl::string_view text, Query& query) {
  return SetCount(text, query.phases[phase].rerank_count);
}

template <Phase phase>
absl::Status SetDropLimit(absl::string_view text, Query& query) {
  query.phases[phase].drop_limit = ParseNumber(text);
  if (query.phases[phase].drop_limit) return absl::OkStatus();
  return Invalid("expected a number, but found ", Quote(text));
}

template <std::string Query::*member>
absl::Status SetText(absl::string_view text, Query& query) {
  query.*member = std::string(text);
  return absl::OkStatus();
}

template <std::string Query::Position::*member>
absl::Status SetPosition(absl::string_view text, Query& query) {
  query.position.*member = std::string(text);
  return absl::OkStatus();
}

template <bool Query::*member>
absl::Status SetFlag(absl::string_view text, Query& query) {
  if (absl::SimpleAtob(text.empty() ? "true" : text, &(query.*member))) return absl::OkStatus();
  return Invalid("expected true or false, but found ", Quote(text));
}

template <std::vector<std::string> Query::*member>
absl::Status SetNames(absl::string_view text, Query& query) {
  query.*member = absl::StrSplit(text, absl::ByAnyChar(", "), absl::SkipEmpty());
  return absl::OkStatus();
}

// Takes the YQL's `limit` and `offset` for the page, once their parameters are set.
absl::Status ReadPage(Query& query) {
  std::optional<size_t> limit;
  std::optional<size_t> offset;
  for (const auto& [clause, count] : {std::pair("limit", &limit), std::pair("offset", &offset)}) {
    const ParseTree* value = query.yql->Find(clause);
    const bool is_parameter = value != nullptr && value->rule == "parameter";
    const std::string* text = is_parameter ? query.FindParameter((*value)[1].text) : nullptr;
    if (value == nullptr || (is_parameter && text == nullptr)) continue;
    const absl::Status status = SetCount(is_parameter ? *text : value->text, *count);
    if (!status.ok()) return query.yql->Error(*value, status.message());
  }
  if (offset) query.offset = *offset;
  if (limit) query.hits = *limit - std::min(*limit, offset.value_or(0));
  return absl::OkStatus();
}

bool IsInPage(const Yql& yql, const std::string& key) {
  return std::ranges::any_of(
      std::array{yql.Find("limit"), yql.Find("offset")}, [&](const ParseTree* value) {
        return value != nullptr && value->rule == "parameter" && (*value)[1].text == key;
      });
}

absl::Status SetYql(absl::string_view text, Query& query) {
  query.yql = nullptr;
  if (absl::StripAsciiWhitespace(text).empty()) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(query.yql, Yql::Parse(std::string(text)));
  query.named_sources = query.yql->Sources();
  return ReadPage(query);
}

// Seconds since 1970, "now", or "now-" and so many seconds.
absl::Status SetNow(absl::string_view text, Query& query) {
  absl::string_view rest = text;
  const bool is_relative = absl::ConsumePrefix(&rest, "now");
  const std::optional<double> seconds = is_relative && rest.empty() ? 0 : ParseNumber(rest);
  if (!seconds) return Invalid("expected SECONDS, now or now-SECONDS, but found ", Quote(text));
  query.properties["vespa.now"] = PrintNumber(*seconds + (is_relative ? std::time(nullptr) : 0));
  return absl::OkStatus();
}

constexpr struct {
  absl::string_view keys;  // Aliases, in which case does not count.
  absl::Status (*set)(absl::string_view, Query&);
} kKeys[] = {
    {"ranking.profile ranking", SetText<&Query::profile>},
    {"model.restrict restrict", SetNames<&Query::restricted>},
    {"model.sources sources", SetNames<&Query::named_sources>},
    {"query model.queryString", SetText<&Query::text>},
    {"model.defaultIndex default-index", SetText<&Query::default_index>},
    {"model.type type", SetText<&Query::grammar>},
    {"model.type.isYqlDefault", SetFlag<&Query::grammar_is_default>},
    {"model.language language lang model.locale locale", SetText<&Query::language>},
    {"nostemming", SetFlag<&Query::is_unstemmed>},
    {"gram.match", SetText<&Query::gram_match>},
    {"model.filter filter", SetText<&Query::filter>},
    {"recall", SetText<&Query::recall>},
    {"pos.attribute", SetPosition<&Query::Position::attribute>},
    {"pos.ll", SetPosition<&Query::Position::center>},
    {"pos.radius", SetPosition<&Query::Position::radius>},
    {"pos.bb", SetPosition<&Query::Position::box>},
    {"ranking.sorting sorting", SetText<&Query::sorting>},
    {kRankAllKey, SetFlag<&Query::ranks_all>},
    {"ranking.freshness datetime", SetNow},
    {"id qid query_id", SetText<&Query::id>},
    {"yql", SetYql},
    {"hits count", [](absl::string_view text, Query& query) { return SetCount(text, query.hits); }},
    {"offset start",
     [](absl::string_view text, Query& query) { return SetCount(text, query.offset); }},
    {"ranking.rerankCount ranking.secondPhase.rerankCount ranking.secondPhase.totalRerankCount",
     SetRerankCount<kSecondPhase>},
    {"ranking.globalPhase.rerankCount", SetRerankCount<kGlobalPhase>},
    {"ranking.rankScoreDropLimit", SetDropLimit<kFirstPhase>},
    {"ranking.secondPhase.rankScoreDropLimit", SetDropLimit<kSecondPhase>},
    {"ranking.globalPhase.rankScoreDropLimit", SetDropLimit<kGlobalPhase>},
};

// "name" for a key that sets a rank property.
std::optional<std::string> PropertyOfKey(absl::string_view key) {
  if (ConsumeIgnoringCase(key, "ranking.properties.") ||
      ConsumeIgnoringCase(key, "rankproperty.")) {
    return std::string(key);
  }
  return std::nullopt;
}

absl::Status Flatten(JsonValue object, const std::string& prefix, Request& request) {
  return object.ForEachMember([&](absl::string_view name, JsonValue value) {
    // Each key repeats those around it, so without limits they could outgrow the text by far.
    if (prefix.size() + name.size() > kMostKeyBytes)
      return Invalid("a key is longer than the limit of ", kMostKeyBytes, " bytes");
    if (request.size() == kMostKeys)
      return Invalid("the query has more than the limit of ", kMostKeys, " keys");
    const std::string key = absl::StrCat(prefix, name);
    if (value.is_object() && !InputOfKey(key)) {
      // Under dotProduct, an object is a weighted set; elsewhere it holds more keys.
      const std::optional<std::string> property = PropertyOfKey(key);
      if (!property || !absl::StartsWith(*property, "dotProduct.")) {
        return Flatten(value, key + ".", request);
      }
    }
    if (!value.is_null()) request.push_back({key, value.ToText()});
    return absl::OkStatus();
  });
}

}  // namespace

std::vector<std::string> KnownKeys() {
  std::vector<std::string> known;
  for (const auto& row : kKeys) {
    for (const absl::string_view key : absl::StrSplit(row.keys, ' ')) known.emplace_back(key);
  }
  return known;
}

absl::StatusOr<Request> ReadRequest(JsonValue body) {
  Request request;
  RANKEX_RETURN_IF_ERROR(Flatten(body, "", request));
  return request;
}

std::optional<std::string> InputOfKey(absl::string_view key) {
  const bool has_prefix = ConsumeIgnoringCase(key, "input.") ||
                          ConsumeIgnoringCase(key, "ranking.features.") ||
                          ConsumeIgnoringCase(key, "rankfeature.");
  if (absl::StartsWith(key, "query(") && absl::EndsWith(key, ")")) {
    return StripQuotes(key.substr(6, key.size() - 7));
  }
  if (!has_prefix) return std::nullopt;
  return std::string(absl::StripPrefix(key, "$"));
}

absl::StatusOr<Tensor> InputValue::As(const TensorType& type, const Limits& limits) const {
  if (tensor) return ConvertWithoutLoss(*tensor, type);
  const absl::string_view value = absl::StripAsciiWhitespace(text);
  if (absl::StartsWith(value, "embed(")) {
    return Invalid("rankex runs no embedders; give the tensor itself instead of ", Quote(value));
  }
  if (type.is_scalar()) {
    if (const std::optional<double> number = ParseNumber(value)) return Tensor(*number);
    if (value == "true" || value == "false") return Tensor(value == "true" ? 1 : 0);
    for (const absl::string_view start : {"[", "{", "tensor(", "tensor<"}) {
      if (!absl::StartsWith(value, start)) continue;
      return Invalid("the value is a tensor, but the profile reads a number; declare the tensor's ",
                     "type under `inputs`");
    }
    // An apostrophe before digits keeps them a string.
    return Tensor(HashString(absl::StripPrefix(text, "'")));
  }
  JsonParser parser;
  const bool may_be_json = absl::StartsWith(value, "[") || absl::StartsWith(value, "{");
  if (const std::optional<JsonValue> json = may_be_json ? parser.TryParse(value) : std::nullopt) {
    return ReadJsonTensor(*json, &type, limits);
  }
  if (type.cell_type() == CellType::kInt8 && absl::StrContains(value, '.')) {
    const TensorType wide = type.WithCellType(CellType::kDouble);
    RANKEX_ASSIGN_OR_RETURN(const Tensor written, ParseLiteral(value, &wide, limits));
    return ConvertWithoutLoss(written, type);
  }
  return ParseLiteral(value, &type, limits);
}

absl::Status Query::Set(const Parameter& parameter) {
  if (const std::optional<std::string> name = InputOfKey(parameter.key)) {
    if (absl::StrContains(*name, '(')) {
      return Invalid(parameter.key, ": a query sets only query(NAME); to replace another feature, ",
                     "supply it with the documents");
    }
    inputs[*name] = {.text = parameter.value};
    return absl::OkStatus();
  }
  if (const std::optional<std::string> name = PropertyOfKey(parameter.key)) {
    properties[*name] = parameter.value;
    return absl::OkStatus();
  }
  if (parameter.key.starts_with("select.where")) {
    has_select = true;
    for (const char* search : {"contains", "geoLocation", "nearestNeighbor"}) {
      if (!absl::StrContains(parameter.key + parameter.value, search)) continue;
      return Invalid("rankex does not read ", search,
                     " from `select`; write the condition as `yql`");
    }
  }
  parameters[parameter.key] = parameter.value;
  if (yql != nullptr && IsInPage(*yql, parameter.key)) RANKEX_RETURN_IF_ERROR(ReadPage(*this));
  for (const char* part : {"composite", "syntax", "tokenization"}) {
    if (!absl::EqualsIgnoreCase(parameter.key, absl::StrCat("model.type.", part))) continue;
    grammar_parts[part] = parameter.value;
    return absl::OkStatus();
  }
  std::vector<std::string> ranking_keys;
  for (const auto& [keys, set] : kKeys) {
    for (const absl::string_view key : absl::StrSplit(keys, ' ')) {
      if (absl::EqualsIgnoreCase(key, parameter.key)) {
        const absl::Status status = set(parameter.value, *this);
        return HasPlace(status) ? status : At(key, status);
      }
      if (absl::StartsWith(key, "ranking.")) ranking_keys.emplace_back(key);
    }
  }
  // A slip of the finger would otherwise rank by another profile, or to another depth.
  for (const std::string& key : ranking_keys) {
    const size_t dot = key.rfind('.') + 1;
    if (!absl::StartsWithIgnoreCase(parameter.key, key.substr(0, dot))) continue;
    if (Suggest(parameter.key.substr(dot), {key.substr(dot)}).empty()) continue;
    if (absl::EndsWithIgnoreCase(parameter.key, "keepRankCount")) continue;
    return Invalid("unknown key ", Quote(parameter.key), "; did you mean '", key, "'?");
  }
  other_keys.insert(parameter.key);
  return absl::OkStatus();
}

const std::string* Query::FindParameter(absl::string_view key) const {
  const auto found = parameters.find(key);
  return found == parameters.end() ? nullptr : &found->second;
}

bool Query::searches() const {
  return yql != nullptr || has_select || !text.empty() || !filter.empty() || !recall.empty() ||
         !position.center.empty() || !position.box.empty() || !sorting.empty();
}

absl::Status Query::Set(const Request& request) {
  for (const Parameter& parameter : request) RANKEX_RETURN_IF_ERROR(Set(parameter));
  return absl::OkStatus();
}

}  // namespace rankex
