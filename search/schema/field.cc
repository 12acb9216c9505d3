#include "search/schema/field.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

absl::Status ReadIndexing(const std::string& text, Field& field) {
  RANKEX_ASSIGN_OR_RETURN(Script script, ParseScript(text, field.in_document ? field.name : ""));
  if (script.attribute) field.attribute = std::move(script.attribute);
  if (script.index) field.index = std::move(script.index);
  if (script.language) field.language = std::move(script.language);
  if (script.summary) field.summary = std::move(script.summary);
  return absl::OkStatus();
}

// Whether a setting is named in either spelling: `index: a, b` or `index { a b }`.
bool Mentions(const Statement& statement, absl::string_view setting) {
  return absl::StrContains(statement.value, setting) ||
         std::any_of(statement.children.begin(), statement.children.end(),
                     [&](const Statement& child) { return child.keyword() == setting; });
}

// A slip in one of these would change scores.
absl::Status CheckFieldSpelling(const Statement& field) {
  for (const Statement& child : field.children) {
    RANKEX_RETURN_IF_ERROR(RefuseMisspelling(
        child.keyword(), child.head_range,
        {"attribute", "index", "indexing", "match", "normalizing", "rank-type", "stemming"}));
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

absl::Status ReadSearchSettings(const Statement& statement, Field& field) {
  const absl::string_view keyword = statement.keyword();
  if (keyword == "alias") field.aliases.push_back(statement.value);
  if (keyword == "attribute" && Mentions(statement, "fast-search")) field.has_fast_search = true;
  if (keyword == "attribute" || keyword == "index") {
    for (const Statement& setting : statement.children) {
      RANKEX_RETURN_IF_ERROR(ReadSearchSettings(setting, field));
    }
  }
  RANKEX_RETURN_IF_ERROR(ReadMatching(statement, field.matching));
  if (field.matching.mode == Matching::Mode::kExact) field.ranking.is_filter = true;
  return ReadFieldRanking(statement, field.ranking);
}

// `source` is the start of a script that gives the field its value, if the document does not.
absl::Status ReadSettings(const Statement& statement, const std::string& source, Field& field) {
  for (const Statement& child : statement.children) {
    const absl::string_view keyword = child.keyword();
    if (keyword == "indexing") {
      const absl::Status status = ReadIndexing(source + child.value, field);
      if (!status.ok())
        return ErrorAt(child.value_range,
                       absl::StrCat("cannot read the script: ", status.message()));
    }
    if (keyword == "summary" || keyword == "bolding") field.summary_settings.push_back(&child);
    if (keyword == "index" && Mentions(child, "enable-bm25")) field.bm25_enabled = true;
    RANKEX_RETURN_IF_ERROR(ReadSearchSettings(child, field));
    if (keyword == "weightedset") {
      field.type.creates_keys = field.type.creates_keys || Mentions(child, "create-if-nonexistent");
      field.type.removes_zeros = field.type.removes_zeros || Mentions(child, "remove-if-zero");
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
  return absl::OkStatus();
}

// The view of a member of each of the field's structs, or of a map's keys or values.
absl::StatusOr<Field> ReadMember(const Statement& statement, const Field& whole) {
  const bool is_map = whole.type.kind == Kind::kMap;
  const bool has_many = is_map || whole.is_array();
  const FieldType* type = is_map ? &whole.type : &whole.element();
  std::string steps;
  for (const absl::string_view name : absl::StrSplit(statement.subject(), '.')) {
    absl::StrAppend(&steps, steps.empty() ? "" : " | ", "get_field ",
                    is_map && steps.empty() ? "$" : "", name);
    if (type != nullptr) type = type->Find(name);
  }
  Field member = {.name = absl::StrCat(whole.name, ".", statement.subject()),
                  .range = statement.head_range,
                  .type = type != nullptr ? *type : FieldType{.role = FieldType::Role::kUnknown},
                  .can_be_fed = false,
                  .matching = whole.matching};
  member.type.name.clear();
  if (has_many) {
    member.type = FieldType::ListOf(member.type);
    steps = absl::StrCat("for_each { ", steps, " }");
  }
  RANKEX_RETURN_IF_ERROR(
      ReadSettings(statement, absl::StrCat("input ", whole.name, " | ", steps, " | "), member));
  return member;
}

// The attribute in which Vespa keeps a field's positions.
absl::StatusOr<Field> ZCurveOf(const Field& positions) {
  const FieldType code = {Kind::kInteger};
  Field field = {.name = positions.name + "_zcurve",
                 .range = positions.range,
                 .type = positions.is_array() ? FieldType::ListOf(code) : code,
                 .can_be_fed = false};
  const char* step = positions.is_array() ? "for_each { zcurve }" : "zcurve";
  RANKEX_RETURN_IF_ERROR(
      ReadIndexing(absl::StrCat("input ", positions.name, " | ", step, " | attribute"), field));
  return field;
}

}  // namespace

absl::StatusOr<std::vector<Field>> ReadField(const Statement& statement, bool in_document,
                                             const Structs& structs) {
  RANKEX_ASSIGN_OR_RETURN(FieldType type, ReadFieldType(statement, structs));
  Field field = {statement.Words()[1], statement.head_range, std::move(type), in_document};
  RANKEX_RETURN_IF_ERROR(CheckFieldSpelling(statement));
  RANKEX_RETURN_IF_ERROR(ReadSettings(statement, "", field));
  // Vespa has no index of numbers, and makes an attribute instead.
  if (field.element().is_number() && !field.attribute) field.attribute = field.index;

  std::vector<Field> fields = {field};
  if (field.attribute && field.element().role == FieldType::Role::kPosition) {
    RANKEX_ASSIGN_OR_RETURN(fields.emplace_back(), ZCurveOf(field));
  }
  for (const Statement& child : statement.children) {
    if (child.keyword() != "struct-field") continue;
    RANKEX_ASSIGN_OR_RETURN(fields.emplace_back(), ReadMember(child, field));
  }
  return fields;
}

}  // namespace rankex
