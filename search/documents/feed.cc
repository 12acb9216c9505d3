#include "search/documents/feed.h"

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/table.h"

namespace rankex {
namespace {

// How far to look for the first document of a schema, past those of others.
constexpr size_t kLookAhead = 1000;
constexpr size_t kProgressInterval = 4096;

// The operations in the response to a visit or a query; nothing for any other object.
std::optional<JsonValue> ListedOperations(JsonValue object) {
  if (const std::optional<JsonValue> root = object.Find("root")) return root->Find("children");
  const std::optional<JsonValue> documents = object.Find("documents");
  return documents && documents->is_array() ? documents : std::nullopt;
}

// Such a response without a list, or a line that only says how a streamed visit is going.
bool IsEmptyResponse(JsonValue object, const Schema& schema) {
  const std::optional<JsonValue> root = object.Find("root");
  if (root) return root->Find("fields") && !root->Find("errors");
  size_t known = 0;
  for (const char* key : {"pathId", "documentCount", "continuation", "sessionStats"}) {
    known += object.Find(key) && schema.FindField(key) == nullptr ? 1 : 0;
  }
  return known > 0 && known == object.size();
}

absl::Status CheckNoneIsComputed(const Operation& operation, const DocumentNeeds& needs) {
  for (const auto& [name, feature] : operation.features) {
    if (feature.logged || !needs.computed.contains(name)) continue;
    return Invalid("the document supplies ", name, ", which the first does not; a feature is ",
                   "either supplied by every document or computed for all");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Feed::ReadFeatures(JsonValue features, bool logged, Operation& operation) {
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

absl::Status Feed::VisitOperation(JsonValue object, size_t number, Visitor visit) {
  // In a plain object, the keys of an operation may be those of fields.
  const auto find = [&](absl::string_view key) {
    return schema_.FindField(key) != nullptr ? std::nullopt : object.Find(key);
  };
  Operation operation;
  operation.fields = object.Find("fields");
  if (operation.fields && !operation.fields->is_object()) operation.fields = find("fields");
  const bool is_plain = !operation.fields;
  std::optional<JsonValue> id;
  for (const auto& [key, kind] :
       {std::pair("put", Operation::Kind::kPut), std::pair("update", Operation::Kind::kUpdate),
        std::pair("remove", Operation::Kind::kRemove)}) {
    if (id) break;
    id = is_plain ? find(key) : object.Find(key);
    if (id) operation.kind = kind;
  }
  if (id && is_plain && operation.kind == Operation::Kind::kPut && object.size() > 1 &&
      !object.Find("features")) {
    return Invalid("expected \"fields\" beside \"put\"");
  }
  if (!id) {
    if (is_plain) operation.fields = object;
    id = object.Find("id");
  }
  operation.is_numbered = !id || id->is_null();
  operation.id = operation.is_numbered ? absl::StrCat(number) : id->ToText();
  const std::optional<JsonValue> create = object.Find("create");
  operation.creates = create && create->ToText() == "true";

  for (const absl::string_view key : {"rankfeatures", "summaryfeatures", "matchfeatures"}) {
    const FieldValue logged = operation.fields ? operation.fields->Find(key) : std::nullopt;
    if (logged) RANKEX_RETURN_IF_ERROR(ReadFeatures(*logged, true, operation));
  }
  FieldValue features = is_plain ? std::nullopt : object.Find("features");
  if (!features && schema_.FindField("features") == nullptr) {
    features = operation.fields.value_or(object).Find("features");
  }
  if (features) RANKEX_RETURN_IF_ERROR(ReadFeatures(*features, false, operation));

  const absl::string_view type = SplitDocumentId(operation.id).type;
  const Schema* schema =
      type.empty() || schema_.name.empty() ? &schema_ : FindSchema(application_.schemas(), type);
  if (schema != nullptr) return visit(*schema, operation);
  return Invalid("the id ", Quote(operation.id), " names the document type ", Quote(type),
                 ", which the application does not have");
}

absl::Status Feed::ForEachOperation(JsonValue object, Visitor visit,
                                    absl::FunctionRef<absl::Status(const absl::Status&)> fail) {
  const bool may_list = !schema_.FindField("root") && !schema_.FindField("documents");
  const std::optional<JsonValue> list = may_list ? ListedOperations(object) : std::nullopt;
  if (!list) {
    if (may_list && !object.Find("fields") && IsEmptyResponse(object, schema_)) return {};
    const absl::Status status = VisitOperation(object, stream_->number(), visit);
    return status.ok() ? status : fail(At(stream_->Place(), status));
  }
  size_t number = 0;
  return list->ForEachElement([&](JsonValue element) {
    absl::Status status = VisitOperation(element, ++listed_, visit);
    ++number;
    if (status.ok()) return status;
    return fail(At(absl::StrCat(stream_->Place(), ": document ", number), status));
  });
}

std::vector<FedFeature> Feed::Supplied() {
  std::vector<FedFeature> supplied;
  bool found = false;
  const auto visit = [&](const Schema& schema, const Operation& operation) {
    if (&schema != &schema_ || operation.kind == Operation::Kind::kRemove) return absl::OkStatus();
    if (std::exchange(found, true)) return absl::OkStatus();
    for (const auto& [name, feature] : operation.features) {
      FedFeature& entry = supplied.emplace_back();
      entry.name = std::string(name);
      entry.logged = feature.logged;
      if (const std::optional<JsonValue> type = feature.value.Find("type")) {
        const absl::StatusOr<TensorType> parsed = TensorType::Parse(type->string());
        if (parsed.ok()) entry.type = *parsed;
      }
    }
    return absl::OkStatus();
  };
  // Errors are left for Read() to report.
  stream_->Hold();
  for (size_t i = 0; i < kLookAhead && !found; ++i) {
    const absl::StatusOr<std::optional<JsonValue>> next = stream_->Next();
    if (!next.ok()) continue;
    const std::optional<JsonValue>& object = *next;
    if (!object) break;
    ForEachOperation(*object, visit, [](const absl::Status&) {
      return absl::OkStatus();
    }).IgnoreError();
  }
  stream_->Rewind();
  listed_ = 0;
  return supplied;
}

absl::StatusOr<Documents> Feed::Read(const DocumentNeeds& needs, const FeedOptions& options) {
  std::map<const Schema*, Table> tables;
  const auto table_of = [&](const std::string& type) -> Table& {
    const Schema* schema = FindSchema(application_.schemas(), type);
    return tables.try_emplace(schema, *schema, application_.limits(), options.ignore_unknown_fields)
        .first->second;
  };
  Table& table = table_of(schema_.name);
  for (const auto& [feature, need] : needs.columns) table.AddColumn(feature, need, table_of);
  for (const std::string& field : needs.indexes) {
    RANKEX_RETURN_IF_ERROR(table.AddIndex(field, options.stemming));
  }

  const auto apply = [&](const Schema& schema, const Operation& operation) {
    if (&schema == &schema_) RANKEX_RETURN_IF_ERROR(CheckNoneIsComputed(operation, needs));
    const auto found = tables.find(&schema);
    return found == tables.end() ? absl::OkStatus() : found->second.Apply(operation);
  };
  const auto fail = [&](const absl::Status& status) {
    if (!options.on_bad_document || !absl::IsInvalidArgument(status)) return status;
    options.on_bad_document(status);
    return absl::OkStatus();
  };
  while (true) {
    const absl::StatusOr<std::optional<JsonValue>> next = stream_->Next();
    if (!next.ok()) {
      RANKEX_RETURN_IF_ERROR(fail(next.status()));
      continue;
    }
    const std::optional<JsonValue>& object = *next;
    if (!object) return table.TakeDocuments();
    RANKEX_RETURN_IF_ERROR(ForEachOperation(*object, apply, fail));
    if (options.on_progress && stream_->number() % kProgressInterval == 0) {
      options.on_progress(stream_->number());
    }
  }
}

}  // namespace rankex
