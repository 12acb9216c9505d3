#include "search/text/statistics.h"

#include <algorithm>
#include <vector>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr char kFormat[] = "rankex-statistics";
constexpr uint64_t kVersion = 1;

absl::StatusOr<JsonValue> Member(JsonValue object, absl::string_view key) {
  if (const std::optional<JsonValue> member = object.Find(key)) return *member;
  return Invalid("there is no \"", key, "\"");
}

absl::StatusOr<uint64_t> ToCount(JsonValue value, absl::string_view key, uint64_t most) {
  const std::optional<int64_t> count = value.ToInteger();
  if (count && *count >= 0 && static_cast<uint64_t>(*count) <= most) return *count;
  return Invalid(Quote(key), " must be a count",
                 most == UINT64_MAX ? "" : absl::StrCat(" of at most ", most), ", but is ",
                 value.Excerpt());
}

absl::StatusOr<uint64_t> Count(JsonValue object, absl::string_view key,
                               uint64_t most = UINT64_MAX) {
  RANKEX_ASSIGN_OR_RETURN(const JsonValue member, Member(object, key));
  return ToCount(member, key, most);
}

absl::Status ReadField(JsonValue json, uint64_t documents, Statistics::Field& field) {
  RANKEX_ASSIGN_OR_RETURN(field.totals.documents, Count(json, "documents", documents));
  RANKEX_ASSIGN_OR_RETURN(field.totals.elements, Count(json, "elements"));
  RANKEX_ASSIGN_OR_RETURN(field.totals.length, Count(json, "length"));
  RANKEX_ASSIGN_OR_RETURN(const JsonValue terms, Member(json, "terms"));
  field.terms.reserve(terms.size());
  return terms.ForEachMember([&](absl::string_view term, JsonValue count) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(field.terms[term], ToCount(count, term, documents));
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<Statistics> Statistics::FromJson(absl::string_view text) {
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue root, parser.Parse(text));
  if (const std::optional<JsonValue> format = root.Find("format");
      !format || format->string() != kFormat) {
    return Invalid("these are not the statistics that `rankex statistics` writes");
  }
  RANKEX_ASSIGN_OR_RETURN(const uint64_t version, Count(root, "version"));
  if (version != kVersion) {
    return Invalid("the statistics have version ", version, ", and this rankex reads version ",
                   kVersion);
  }
  RANKEX_ASSIGN_OR_RETURN(const JsonValue schema, Member(root, "schema"));
  RANKEX_ASSIGN_OR_RETURN(const JsonValue stemming, Member(root, "stemming"));
  Statistics statistics = {schema.ToText(), stemming.ToText()};
  RANKEX_ASSIGN_OR_RETURN(statistics.documents, Count(root, "documents"));
  RANKEX_ASSIGN_OR_RETURN(const JsonValue fields, Member(root, "fields"));
  RANKEX_RETURN_IF_ERROR(fields.ForEachMember([&](absl::string_view name, JsonValue field) {
    return At("field " + Quote(name),
              ReadField(field, statistics.documents, statistics.fields[std::string(name)]));
  }));
  return statistics;
}

std::string Statistics::ToJson() const {
  const auto member = [](const std::pair<const std::string, Field>& entry) {
    const Field& field = entry.second;
    std::vector<std::pair<absl::string_view, uint64_t>> terms(field.terms.begin(),
                                                              field.terms.end());
    std::ranges::sort(terms);
    return std::pair(entry.first, Json::Object({{"documents", field.totals.documents},
                                                {"elements", field.totals.elements},
                                                {"length", field.totals.length},
                                                {"terms", Json::Object(terms)}}));
  };
  return Json::Object({{"format", kFormat},
                       {"version", kVersion},
                       {"schema", schema},
                       {"stemming", stemming},
                       {"documents", documents},
                       {"fields", Json::Object(fields, member)}})
             .text() +
         '\n';
}

void Statistics::Add(const std::string& field, const TextIndex& index) {
  Field& added = fields[field] = {index.totals()};
  index.ForEachTerm([&](absl::string_view term, size_t count) { added.terms[term] = count; });
}

}  // namespace rankex
