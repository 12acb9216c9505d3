#include "search/documents/json_feed.h"

#include "base/status.h"
#include "search/documents/needs.h"

namespace rankex {
namespace {

bool IsTrue(const std::optional<JsonValue>& value) { return value && value->ToText() == "true"; }

void SetId(const std::optional<JsonValue>& id, size_t number, Operation& operation) {
  operation.is_numbered = !id || id->is_null();
  operation.id = operation.is_numbered ? absl::StrCat(number) : id->ToText();
}

}  // namespace

// In a plain object, any key of a format may be that of a field instead.
std::optional<JsonValue> JsonFeed::Find(JsonValue object, absl::string_view key) const {
  const std::optional<JsonValue> found = object.Find(key);
  return found && schema_.FindField(key) == nullptr ? found : std::nullopt;
}

// The operations in the response to a visit or a search; nothing for any other object.
std::optional<JsonValue> JsonFeed::FindList(JsonValue object) const {
  if (const std::optional<JsonValue> root = Find(object, "root")) return root->Find("children");
  if (const std::optional<JsonValue> hits = Find(object, "hits")) return hits->Find("hits");
  const std::optional<JsonValue> documents = Find(object, "documents");
  return documents && documents->is_array() ? documents : std::nullopt;
}

// Such a response without a list, or a line that only says how a streamed visit is going.
bool JsonFeed::IsEmptyResponse(JsonValue object) const {
  if (const std::optional<JsonValue> root = Find(object, "root"))
    return root->Find("fields") && !root->Find("errors");
  size_t known = 0;
  for (const char* key : {"pathId", "documentCount", "continuation", "sessionStats"})
    known += Find(object, key) ? 1 : 0;
  return known > 0 && known == object.size();
}

std::optional<Operation> JsonFeed::ReadAction(JsonValue object) const {
  constexpr std::pair<absl::string_view, Operation::Kind> kActions[] = {
      {"index", Operation::Kind::kPut},
      {"create", Operation::Kind::kPut},
      {"update", Operation::Kind::kMerge},
      {"delete", Operation::Kind::kRemove}};
  if (object.size() != 1) return std::nullopt;
  for (const auto& [name, kind] : kActions) {
    const std::optional<JsonValue> action = object.Find(name);
    if (!action || !action->is_object()) continue;
    if (schema_.FindField(name) != nullptr && !action->Find("_id") && !action->Find("_index"))
      continue;
    Operation operation = {.kind = kind, .must_be_new = name == "create"};
    SetId(action->Find("_id"), listed_ + 1, operation);
    return operation;
  }
  return std::nullopt;
}

// The line after an action.
absl::Status JsonFeed::ReadSource(JsonValue object, Operation& operation) const {
  operation.fields = operation.kind == Operation::Kind::kPut ? object : object.Find("doc");
  if (operation.kind == Operation::Kind::kPut) return absl::OkStatus();
  if (!operation.fields || object.Find("script"))
    return Invalid("rankex runs no scripts; give the update's fields under \"doc\"");
  operation.first_fields = object.Find("upsert");
  operation.creates = operation.first_fields || IsTrue(object.Find("doc_as_upsert"));
  return absl::OkStatus();
}

absl::Status JsonFeed::ReadOperation(JsonValue object, size_t number, Operation& operation) const {
  if (const std::optional<JsonValue> source = object.Find("_source")) {
    operation.fields = source;
    SetId(object.Find("_id"), number, operation);
    return absl::OkStatus();
  }
  if (object.Find("_index") && object.Find("_score")) return Invalid("the hit has no \"_source\"");
  operation.fields = object.Find("fields");
  if (operation.fields && !operation.fields->is_object()) operation.fields = Find(object, "fields");
  const bool is_plain = !operation.fields;
  std::optional<JsonValue> id;
  for (const auto& [key, kind] :
       {std::pair("put", Operation::Kind::kPut), std::pair("update", Operation::Kind::kUpdate),
        std::pair("remove", Operation::Kind::kRemove)}) {
    if (id) break;
    id = is_plain ? Find(object, key) : object.Find(key);
    if (id) operation.kind = kind;
  }
  if (id && is_plain && operation.kind == Operation::Kind::kPut && object.size() > 1 &&
      !object.Find("features")) {
    return Invalid("expected \"fields\" beside \"put\"");
  }
  if (id || !is_plain) {
    operation.creates = IsTrue(object.Find("create"));
    const std::optional<JsonValue> condition = object.Find("condition");
    if (condition && !condition->is_null()) operation.condition = condition->ToText();
  } else {
    operation.fields = object;
  }
  if (!id) id = object.Find("_id");
  SetId(id ? id : object.Find("id"), number, operation);
  return absl::OkStatus();
}

absl::Status JsonFeed::AddFeatures(JsonValue features, bool logged, Operation& operation) {
  return features.ForEachMember([&](absl::string_view name, JsonValue value) -> absl::Status {
    auto known = normal_names_.find(name);
    if (known == normal_names_.end()) {
      const absl::StatusOr<std::string> normal = NormalFeatureName(name);
      if (!normal.ok() && !logged) return normal.status();
      known = normal_names_.emplace(name, normal.value_or("")).first;
    }
    if (!known->second.empty()) operation.features[known->second] = {value, logged};
    return absl::OkStatus();
  });
}

absl::Status JsonFeed::ReadFeatures(JsonValue object, Operation& operation) {
  const JsonValue fields = operation.fields.value_or(object);
  for (const absl::string_view key : {"rankfeatures", "summaryfeatures", "matchfeatures"}) {
    if (const std::optional<JsonValue> logged = fields.Find(key))
      RANKEX_RETURN_IF_ERROR(AddFeatures(*logged, true, operation));
  }
  std::optional<JsonValue> features = object.Find("features");
  // Beside "fields" it cannot be a field.
  if (!features || !Find(object, "fields")) features = Find(fields, "features");
  return features ? AddFeatures(*features, false, operation) : absl::OkStatus();
}

absl::Status JsonFeed::Visit(JsonValue object, size_t number, Visitor visit) {
  Operation operation;
  if (action_) {
    operation = *std::exchange(action_, std::nullopt);
    RANKEX_RETURN_IF_ERROR(ReadSource(object, operation));
  } else {
    RANKEX_RETURN_IF_ERROR(ReadOperation(object, number, operation));
  }
  operation.is_hit = object.Find("_score") || (object.Find("fields") && object.Find("relevance"));
  RANKEX_RETURN_IF_ERROR(ReadFeatures(object, operation));
  return visit(operation);
}

absl::StatusOr<bool> JsonFeed::Next(Visitor visit, Failure fail) {
  const auto go_on = [&](const absl::Status& status) -> absl::StatusOr<bool> {
    if (!status.ok()) RANKEX_RETURN_IF_ERROR(fail(status));
    return true;
  };
  const auto placed = [&](const absl::Status& status) {
    return go_on(status.ok() ? status : At(stream_.Place(), status));
  };
  const absl::StatusOr<std::optional<JsonValue>> next = stream_.Next();
  if (!next.ok() || !*next) {
    const bool awaited = std::exchange(action_, std::nullopt).has_value();
    if (!next.ok()) return go_on(next.status());
    if (awaited) return placed(Invalid("the last action has no document after it"));
    return false;
  }
  const JsonValue object = **next;
  if (action_) return placed(Visit(object, 0, visit));
  if (std::optional<Operation> action = ReadAction(object)) {
    ++listed_;
    if (action->kind == Operation::Kind::kRemove) return placed(visit(*action));
    action_ = std::move(action);
    return true;
  }
  const std::optional<JsonValue> list = FindList(object);
  if (!list) {
    if (!object.Find("fields") && IsEmptyResponse(object)) return true;
    return placed(Visit(object, stream_.number(), visit));
  }
  size_t number = 0;
  RANKEX_RETURN_IF_ERROR(list->ForEachElement([&](JsonValue element) {
    const absl::Status status = Visit(element, ++listed_, visit);
    ++number;
    return placed(status.ok() ? status : At(absl::StrCat("document ", number), status)).status();
  }));
  return true;
}

}  // namespace rankex
