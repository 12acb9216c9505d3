#include "search/store/stored_document.h"

#include "base/json_writer.h"
#include "base/status.h"
#include "search/documents/apply_operation.h"
#include "search/documents/json_field.h"
#include "search/store/field_json.h"

namespace rankex {
namespace {

// Of a node in a map, with its two strings.
constexpr size_t kValueOverhead = 112;

Json::Members MembersOf(const StoredDocument::Values& values) {
  Json::Members members;
  for (const auto& [name, json] : values) members.emplace_back(name, Json::Verbatim(json));
  return members;
}

absl::Status Restore(const StoredDocument& document, Table& table) {
  JsonParser parser;
  for (const auto& [name, json] : document.fields) {
    RANKEX_ASSIGN_OR_RETURN(const JsonValue value, parser.Parse(json));
    RANKEX_RETURN_IF_ERROR(AppendJson(value, *table.Write(name)));
  }
  return table.Put(document.id, document.is_numbered);
}

// An update leaves its results in any type that converts to the field's.
absl::Status ConvertUpdated(Table& table, const std::string& id, const Limits& limits) {
  for (const auto& [name, field] : table.schema().fields) {
    Datum* value = table.Edit(id, name);
    if (value == nullptr) continue;
    FieldBuilder builder(field.type, limits);
    RANKEX_RETURN_IF_ERROR(At("field " + name, Append(*value, builder)));
    *value = ToDatum(builder.column(), 0);
  }
  return absl::OkStatus();
}

}  // namespace

StoredDocument StoredDocument::From(Table& table, const std::string& id) {
  StoredDocument document = {id, &table.schema()};
  for (const auto& [name, field] : table.schema().fields) {
    Datum* value = table.Edit(id, name);
    if (value != nullptr && !value->is_null())
      document.fields[name] = FieldJson(std::exchange(*value, {}), field.type);
  }
  return document;
}

std::string StoredDocument::ToFeedLine() const {
  Json::Members values = MembersOf(fields);
  if (!logged_features.empty())
    values.emplace_back("matchfeatures", Json::Object(MembersOf(logged_features)));
  Json::Members line = {{"put", id}, {"fields", Json::Object(values)}};
  if (!features.empty()) line.emplace_back("features", Json::Object(MembersOf(features)));
  if (is_hit) line.emplace_back("relevance", 0);
  return Json::Object(line).text() + '\n';
}

size_t StoredDocument::bytes() const {
  size_t bytes = sizeof *this + id.size();
  for (const Values* values : {&fields, &features, &logged_features}) {
    for (const auto& [name, json] : *values) bytes += kValueOverhead + name.size() + json.size();
  }
  return bytes;
}

absl::StatusOr<Datum> StoredDocument::Get(const std::string& field, const Limits& limits) const {
  const auto found = fields.find(field);
  if (found == fields.end()) return Datum();
  return ParseFieldJson(found->second, schema->FindField(field)->type, limits);
}

absl::StatusOr<bool> StoredDocument::Satisfies(const Condition& condition,
                                               const Limits& limits) const {
  return condition.Holds(id, [&](const std::string& field) {
    const auto found = fields.find(field);
    const bool is_set = found != fields.end() && !IsEmptyJson(found->second);
    return is_set ? Get(field, limits).value_or(Datum()) : Datum();
  });
}

void StartWithAllFields(Table& table) {
  std::vector<const Field*> fields;
  for (const auto& [name, field] : table.schema().fields) {
    if (field.can_be_fed && field.reference.empty()) fields.push_back(&field);
  }
  table.Start(fields);
}

absl::StatusOr<std::optional<StoredDocument>> ApplyTo(const StoredDocument* before,
                                                      const Operation& operation,
                                                      const Schema& schema, const Limits& limits,
                                                      bool ignore_unknown_fields) {
  Table table(schema, limits, "");
  StartWithAllFields(table);
  if (before != nullptr) RANKEX_RETURN_IF_ERROR(Restore(*before, table));
  RANKEX_RETURN_IF_ERROR(OperationApplier(limits, ignore_unknown_fields).Apply(operation, table));
  if (!table.Contains(operation.id)) return std::nullopt;
  const bool is_put = operation.kind == Operation::Kind::kPut;
  if (!is_put) RANKEX_RETURN_IF_ERROR(ConvertUpdated(table, operation.id, limits));
  StoredDocument after = StoredDocument::From(table, operation.id);
  after.is_numbered = operation.is_numbered;
  after.is_hit = operation.is_hit;
  if (!is_put && before != nullptr) {
    after.features = before->features;
    after.logged_features = before->logged_features;
    after.is_hit = before->is_hit;
  }
  for (const auto& [name, feature] : operation.features)
    (feature.logged ? after.logged_features : after.features)[std::string(name)] =
        feature.value.ToJson();
  return after;
}

}  // namespace rankex
