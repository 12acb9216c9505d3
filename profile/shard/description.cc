#include "profile/shard/description.h"

#include <cmath>

#include "absl/strings/strip.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/statement.h"
#include "search/schema/rank_profile.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

Json TypeJson(const FieldType& type) {
  if (type.role == FieldType::Role::kPosition) return "position";
  if (type.kind == FieldType::Kind::kList) return Json::Array(type.children, TypeJson);
  if (type.kind != FieldType::Kind::kStruct) return PlainTypeName(type);
  return Json::Object(type.children, [](const FieldType& member) {
    return std::pair(member.name, TypeJson(member));
  });
}

Json FieldJson(const IndexField& field) {
  return Json::Object({{"name", field.field->name},
                       {"type", field.type},
                       {"sources", Json::Array(field.sources)},
                       {"source_types", Json::Array(field.source_types, TypeJson)},
                       {"distance_metric", field.field->distance_metric}});
}

// Null unless the feature is bm25 of a field of text.
const Field* Bm25Field(absl::string_view feature, const Schema& schema) {
  if (!absl::ConsumePrefix(&feature, "bm25(") || !absl::ConsumeSuffix(&feature, ")"))
    return nullptr;
  const Field* field = schema.FindField(std::string(feature));
  return field != nullptr && field->is_text() ? field : nullptr;
}

absl::StatusOr<Json> Bm25Json(const Field& field, const RankProfile& profile) {
  struct Setting {
    const char* key;
    const char* property;
    double value;
  } settings[] = {{"k1", "k1", 1.2}, {"b", "b", 0.75}, {"average_length", "averageFieldLength", 0}};
  for (Setting& setting : settings) {
    const Statement* given =
        profile.Find("rank-property", absl::StrCat("bm25(", field.name, ").", setting.property));
    if (given == nullptr) continue;
    setting.value = ParseNumber(StripQuotes(given->value)).value_or(NAN);
    if (!std::isfinite(setting.value)) return ErrorAt(given->value_range, "expected a number");
  }
  // Vespa then knows no counts, and a term scores its idf.
  if (!field.bm25_enabled) settings[0].value = 0;
  Json::Members members = {{"field", field.name}};
  for (const Setting& setting : settings)
    members.emplace_back(setting.key, Json::Verbatim(JsonNumber(setting.value)));
  return Json::Object(members);
}

}  // namespace

absl::StatusOr<std::string> DescribeShardProfile(const BoundProfile& profile,
                                                 const WindowInputs& inputs,
                                                 const TemplateFeatures& templates) {
  const Schema& schema = *profile.name.schema;
  RANKEX_ASSIGN_OR_RETURN(const RankProfile settings,
                          RankProfile::Resolve(schema, profile.name.profile));
  std::vector<Json> features;
  for (const Input& feature : inputs.features()) {
    Json::Members members = {{"name", feature.name}, {"type", feature.type.ToString()}};
    if (const auto found = templates.find(feature.name); found != templates.end()) {
      members.emplace_back("definition", Json::Verbatim(found->second.json));
    } else if (const Field* field = Bm25Field(feature.name, schema)) {
      RANKEX_ASSIGN_OR_RETURN(Json bm25, Bm25Json(*field, settings));
      members.emplace_back("bm25", std::move(bm25));
    }
    features.push_back(Json::Object(members));
  }
  return Json::Object({{"name", profile.name.ToString()},
                       {"fields", Json::Array(inputs.fields(), FieldJson)},
                       {"features", Json::Array(features)},
                       {"global_phase", profile.scores[kGlobalPhase] != kNoNode},
                       {"warnings", Json::Array(profile.warnings)}})
      .text();
}

}  // namespace rankex
