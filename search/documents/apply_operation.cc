#include "search/documents/apply_operation.h"

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/json_field.h"
#include "search/documents/update.h"

namespace rankex {
namespace {

// Keys that stand among a document's fields without being any.
constexpr absl::string_view kOtherKeys[] = {"_id",          "documentid",    "features",
                                            "id",           "matchfeatures", "metadata",
                                            "rankfeatures", "sddocname",     "summaryfeatures"};

absl::Status In(absl::string_view what, absl::string_view name, const absl::Status& status) {
  return status.ok() ? status : At(absl::StrCat(what, " ", name), status);
}

// A number may also come as a tensor without dimensions, as in Vespa's results.
absl::Status AppendFeature(JsonValue value, FieldBuilder& builder) {
  if (!value.is_object() || builder.type().kind == FieldType::Kind::kTensor)
    return AppendJson(value, builder);
  RANKEX_ASSIGN_OR_RETURN(const Tensor number, ReadJsonTensor(value, &builder.type().tensor));
  return builder.AppendTensor(number);
}

// As in OpenSearch, an object's keys join those that are there, and anything else replaces.
void Merge(Datum given, Datum& value) {
  auto* entries = value.As<Datum::Entries>();
  if (entries == nullptr || given.As<Datum::Entries>() == nullptr) {
    value = std::move(given);
    return;
  }
  for (Datum::Entry& entry : *given.As<Datum::Entries>()) {
    const auto known = std::ranges::find_if(
        *entries, [&](const auto& one) { return Compare(one.key, entry.key) == 0; });
    if (entry.value.is_null()) continue;
    known == entries->end() ? entries->push_back(std::move(entry))
                            : Merge(std::move(entry.value), known->value);
  }
}

}  // namespace

absl::Status OperationApplier::CheckField(absl::string_view name, const Schema& schema) const {
  if (ignore_unknown_fields_ || schema.FindField(name) != nullptr ||
      std::ranges::count(kOtherKeys, name) > 0) {
    return absl::OkStatus();
  }
  return Invalid("the schema ", schema.name, " has no field ", Quote(name),
                 Suggest(name, schema.FieldNames()));
}

absl::StatusOr<bool> OperationApplier::Holds(const Operation& operation, Table& table) {
  const auto in_condition = [](const absl::Status& status) { return At("its condition", status); };
  if (parsed_.first != &table.schema() || parsed_.second != operation.condition) {
    absl::StatusOr<Condition> condition = Condition::Parse(operation.condition, table.schema());
    if (!condition.ok()) return in_condition(condition.status());
    condition_ = *std::move(condition);
    parsed_ = {&table.schema(), operation.condition};
  }
  if (!table.Contains(operation.id)) return operation.creates;
  std::string unkept;
  for (const Field* field : condition_.fields()) {
    if (std::ranges::count(history_, field) == 0) history_.push_back(field);
    if (!table.has_history() || !table.Reads(field->name)) unkept = field->name;
  }
  if (!unkept.empty())
    return absl::FailedPreconditionError("its condition reads the field " + unkept);
  const absl::StatusOr<bool> holds = condition_.Holds(
      operation.id, [&](const std::string& field) { return table.Get(operation.id, field); });
  return holds.ok() ? holds : in_condition(holds.status());
}

absl::Status OperationApplier::Put(const Operation& operation,
                                   const std::optional<JsonValue>& fields, Table& table) const {
  const auto write = [&]() -> absl::Status {
    if (fields) {
      RANKEX_RETURN_IF_ERROR(fields->ForEachMember([&](absl::string_view name, JsonValue value) {
        FieldBuilder* builder = table.Write(name);
        return builder != nullptr ? In("field", name, AppendJson(value, *builder))
                                  : CheckField(name, table.schema());
      }));
    }
    for (const auto& [name, feature] : operation.features) {
      FieldBuilder* builder = table.WriteFeature(name);
      if (builder != nullptr)
        RANKEX_RETURN_IF_ERROR(In("feature", name, AppendFeature(feature.value, *builder)));
    }
    return table.Put(operation.id, operation.is_numbered);
  };
  absl::Status status = write();
  if (!status.ok()) table.Abandon();
  return status;
}

absl::Status OperationApplier::Update(const Operation& operation, Table& table) const {
  const auto typed = [&](const FieldType& type, JsonValue json) -> absl::StatusOr<Datum> {
    FieldBuilder builder(type, limits_);
    RANKEX_RETURN_IF_ERROR(AppendJson(json, builder));
    return ToDatum(builder.column(), 0);
  };
  // A first pass on blanks finds nearly all that can be wrong, so that a bad update changes
  // nothing.
  for (const bool is_trial : {true, false}) {
    if (!operation.fields) break;
    RANKEX_RETURN_IF_ERROR(operation.fields->ForEachMember(
        [&](absl::string_view path, JsonValue json) -> absl::Status {
          const absl::string_view name = FieldOfPath(path);
          if (!table.Reads(name)) return CheckField(name, table.schema());
          if (!is_trial && !table.has_history())
            return absl::FailedPreconditionError("it is an update");
          const Field& field = *table.schema().FindField(name);
          Datum blank;
          Datum& value = is_trial ? blank : *table.Edit(operation.id, name);
          if (operation.kind == Operation::Kind::kUpdate)
            return In("field", name,
                      ApplyUpdate(field, path.substr(name.size()), json, limits_, value));
          absl::StatusOr<Datum> given = typed(field.type, json);
          if (!given.ok()) return In("field", name, given.status());
          Merge(*std::move(given), value);
          return absl::OkStatus();
        }));
  }
  for (const auto& [name, feature] : operation.features) {
    const FieldBuilder* builder = table.WriteFeature(name);
    if (builder == nullptr) continue;
    if (!table.has_history()) return absl::FailedPreconditionError("it is an update");
    absl::StatusOr<Datum> given = typed(builder->type(), feature.value);
    if (!given.ok()) return In("feature", name, given.status());
    *table.Edit(operation.id, name, true) = *std::move(given);
  }
  return absl::OkStatus();
}

absl::Status OperationApplier::Apply(const Operation& operation, Table& table) {
  if (!operation.condition.empty()) {
    RANKEX_ASSIGN_OR_RETURN(const bool holds, Holds(operation, table));
    if (!holds) return absl::OkStatus();
  }
  if (operation.kind == Operation::Kind::kRemove) {
    table.Remove(operation.id);
    return absl::OkStatus();
  }
  if (operation.must_be_new && table.Contains(operation.id)) {
    return Invalid("\"create\" names the document ", Quote(operation.id), ", which exists");
  }
  if (operation.kind == Operation::Kind::kPut) return Put(operation, operation.fields, table);
  if (table.Contains(operation.id)) return Update(operation, table);
  if (!operation.creates) return absl::OkStatus();
  if (operation.kind == Operation::Kind::kMerge)
    return Put(operation, operation.first_fields ? operation.first_fields : operation.fields,
               table);
  RANKEX_RETURN_IF_ERROR(Put(operation, std::nullopt, table));
  // In a document that is made for the update, arithmetic starts from 0.
  if (operation.fields && table.has_history()) {
    RANKEX_RETURN_IF_ERROR(operation.fields->ForEachMember([&](absl::string_view name, JsonValue) {
      const bool is_number = table.Reads(name) && table.schema().FindField(name)->type.is_number();
      if (is_number) *table.Edit(operation.id, name) = {int64_t{0}};
      return absl::OkStatus();
    }));
  }
  absl::Status status = Update(operation, table);
  if (!status.ok()) table.Remove(operation.id);
  return status;
}

}  // namespace rankex
