#include "profile/opensearch/bulk.h"

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "profile/embedders.h"
#include "search/documents/derive.h"
#include "search/documents/json_feed.h"
#include "search/store/field_json.h"

namespace rankex {
namespace {

constexpr size_t kLongestId = 512;

absl::Status Skip(const absl::Status& error, const FeedOptions& options) {
  if (!options.on_bad_document) return error;
  options.on_bad_document(error);
  return absl::OkStatus();
}

bool IsComputed(const Field& field) {
  return field.attribute && (!field.in_document || !field.reference.empty());
}

// Empty for a value that is left out. OpenSearch has no NaN, which means that a number is unset.
absl::StatusOr<std::string> Respell(const Field& field, std::string json) {
  if (IsEmptyJson(json) || (field.type.is_number() && json == R"("NaN")")) return "";
  if (field.element().role == FieldType::Role::kPosition)
    return absl::StrReplaceAll(json, {{"lng", "lon"}});
  if (!field.is_weighted_set() && field.element().is_number() && absl::StrContains(json, '"'))
    return Invalid("OpenSearch indexes only finite numbers, but found ", Shorten(json, 40));
  return json;
}

class BulkWriter {
 public:
  BulkWriter(const DocumentStore& store, const std::vector<const Field*>& fields)
      : store_(store), fields_(fields) {}

  // The attributes that are made as for ranking, each as a column of places among `computed_`.
  DocumentNeeds Needs() {
    DocumentNeeds needs;
    for (const Field* field : fields_) {
      if (!IsComputed(*field)) continue;
      const auto keep = [this, field](const FieldColumn& values, size_t row, Column& places) {
        places.Append(static_cast<double>(computed_.size()));
        computed_.push_back(values.IsSet(row) ? FieldJson(ToDatum(values, row), field->type) : "");
        return absl::OkStatus();
      };
      ColumnNeed& need = needs.columns[field->name] = {.field = field->name, .append = keep};
      if (!field->attribute->embedders.empty()) need.embedders = &EmbeddersOf(store_.application());
    }
    return needs;
  }

  // `row` is the document's among `made`.
  absl::StatusOr<std::string> LinesOf(const StoredDocument& document, const Documents& made,
                                      size_t row) const {
    if (document.id.empty() || document.id.size() > kLongestId)
      return Invalid("OpenSearch takes an id of 1 to ", kLongestId, " bytes");
    Json::Members source;
    for (const Field* field : fields_) {
      absl::StatusOr<std::string> json = ValueOf(*field, document, made, row);
      if (json.ok()) json = Respell(*field, *std::move(json));
      if (!json.ok()) return At("field " + field->name, json.status());
      if (!json->empty()) source.emplace_back(field->name, Json::Verbatim(*std::move(json)));
    }
    return absl::StrCat(R"({"index":{"_id":)", JsonString(document.id), "}}\n",
                        Json::Object(source).text(), "\n");
  }

 private:
  absl::StatusOr<std::string> ValueOf(const Field& field, const StoredDocument& document,
                                      const Documents& made, size_t row) const {
    if (IsComputed(field)) {
      const auto* places = static_cast<const double*>(made.FindColumn(field.name)->view.cells);
      return computed_[static_cast<size_t>(places[row])];
    }
    if (const auto fed = document.fields.find(field.name); fed != document.fields.end())
      return fed->second;
    if (field.in_document || !field.index) return "";
    const auto given = [&](const std::string& name) {
      return document.Get(name, store_.application().limits()).value_or(Datum());
    };
    RANKEX_ASSIGN_OR_RETURN(const Datum text, Derive(*field.index, given));
    return text.is_null() ? "" : FieldJson(text, field.type);
  }

  const DocumentStore& store_;
  const std::vector<const Field*>& fields_;
  std::vector<std::string> computed_;
};

}  // namespace

absl::Status ReadWholeDocuments(JsonStream& stream, const Schema& schema,
                                const FeedOptions& options, DocumentStore& store) {
  if (IsTable(stream.text())) return store.Read(stream, options);
  const auto apply = [&](const Operation& operation) {
    if (operation.kind != Operation::Kind::kPut && !operation.creates &&
        !store.Find(operation.id)) {
      return Invalid("the file has not put the document ", Quote(operation.id),
                     " that this changes, and a bulk file is made of whole documents");
    }
    const auto accept = [](const StoredDocument&) { return absl::OkStatus(); };
    return store.Apply(operation, options.ignore_unknown_fields, accept).status();
  };
  const auto fail = [&](const absl::Status& error) {
    return absl::IsInvalidArgument(error) ? Skip(error, options) : error;
  };
  for (JsonFeed objects(stream, schema);;) {
    RANKEX_ASSIGN_OR_RETURN(const bool more, objects.Next(apply, fail));
    if (!more) return absl::OkStatus();
  }
}

absl::StatusOr<size_t> WriteBulk(const DocumentStore& store, const Schema& schema,
                                 const std::vector<const Field*>& fields,
                                 const FeedOptions& options, std::ostream& out) {
  BulkWriter writer(store, fields);
  Documents made;
  std::vector<const StoredDocument*> documents;
  if (const DocumentNeeds needs = writer.Needs(); needs.size() > 0) {
    RANKEX_ASSIGN_OR_RETURN(made, store.ToDocuments(schema, needs, options));
    for (size_t row = 0; row < made.size(); ++row) documents.push_back(store.Find(made.id(row)));
  } else {
    for (const auto& [number, document] : store.documents()) {
      if (document->schema == &schema) documents.push_back(document.get());
    }
  }
  size_t written = 0;
  for (size_t row = 0; row < documents.size() && out; ++row) {
    const absl::StatusOr<std::string> lines = writer.LinesOf(*documents[row], made, row);
    if (lines.ok()) {
      out << *lines;
      ++written;
    } else {
      RANKEX_RETURN_IF_ERROR(
          Skip(At("the document " + Quote(documents[row]->id), lines.status()), options));
    }
  }
  return written;
}

}  // namespace rankex
