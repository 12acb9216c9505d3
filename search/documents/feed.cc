#include "search/documents/feed.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/encoding.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/apply_operation.h"
#include "search/documents/csv_feed.h"
#include "search/documents/json_feed.h"

namespace rankex {
namespace {

// How far to look for the first document of a schema, past those of others.
constexpr size_t kLookAhead = 1000;
constexpr size_t kProgressInterval = 4096;

absl::StatusOr<const Schema*> SchemaOf(const Operation& operation, const Application& application,
                                       const Schema& ranked) {
  const absl::string_view type = SplitDocumentId(operation.id).type;
  if (type.empty() || ranked.name.empty()) return &ranked;
  if (const Schema* schema = FindSchema(application.schemas(), type)) return schema;
  return Invalid("the id ", Quote(operation.id), " names the document type ", Quote(type),
                 ", which the application does not have");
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

// One pass over the file.
class Feed::Reading {
 public:
  // `reported` counts the bad documents that the caller has heard of, in any pass.
  Reading(Feed& feed, const DocumentNeeds& needs, const FeedOptions& options, size_t& reported)
      : feed_(feed), needs_(needs), options_(options), reported_(reported) {}

  absl::Status Start(const std::optional<std::vector<const Field*>>& history) {
    const auto table_of = [&](const std::string& type) -> Table& {
      const Schema* schema = FindSchema(feed_.application_.schemas(), type);
      return tables_.try_emplace(schema, *schema, feed_.application_.limits(), options_.stemming)
          .first->second;
    };
    table_ = &table_of(feed_.schema_.name);
    for (const auto& [feature, need] : needs_.columns) table_->AddColumn(feature, need, table_of);
    for (const std::string& field : needs_.indexes) table_->AddIndex(field, false, table_of);
    for (const std::string& field : needs_.optional_indexes)
      table_->AddIndex(field, true, table_of);
    for (auto& [schema, table] : tables_) table.Start(history);
    return absl::OkStatus();
  }

  absl::StatusOr<Documents> ReadTable() {
    RANKEX_ASSIGN_OR_RETURN(CsvFeed rows, CsvFeed::Start(feed_.stream_->text(), feed_.schema_,
                                                         options_.ignore_unknown_fields));
    for (const FedFeature& feature : rows.Supplied()) {
      origin_ = Documents::Origin::kResult;
      if (!needs_.computed.contains(feature.name)) continue;
      return Invalid("the table supplies ", feature.name,
                     ", which the profile was compiled to compute");
    }
    return ReadAll([&]() -> absl::StatusOr<bool> {
      absl::StatusOr<bool> more = rows.Next(*table_);
      if (!more.ok()) RANKEX_RETURN_IF_ERROR(Fail(more.status()));
      return more.value_or(true);
    });
  }

  absl::StatusOr<Documents> ReadJson(OperationApplier& applier) {
    JsonFeed objects(*feed_.stream_, feed_.schema_);
    const auto apply = [&](const Operation& operation) -> absl::Status {
      RANKEX_ASSIGN_OR_RETURN(const Schema* const schema,
                              SchemaOf(operation, feed_.application_, feed_.schema_));
      if (schema == &feed_.schema_) RANKEX_RETURN_IF_ERROR(CheckNoneIsComputed(operation, needs_));
      if (operation.is_hit || !operation.features.empty()) origin_ = Documents::Origin::kResult;
      const auto found = tables_.find(schema);
      return found == tables_.end() ? absl::OkStatus() : applier.Apply(operation, found->second);
    };
    return ReadAll([&] {
      return objects.Next(apply, [&](const absl::Status& error) { return Fail(error); });
    });
  }

 private:
  absl::Status Fail(const absl::Status& error) {
    if (!options_.on_bad_document || !absl::IsInvalidArgument(error)) return error;
    if (++bad_ > reported_) options_.on_bad_document(error);
    reported_ = std::max(reported_, bad_);
    return absl::OkStatus();
  }

  absl::StatusOr<Documents> ReadAll(absl::FunctionRef<absl::StatusOr<bool>()> next) {
    for (size_t count = 1;; ++count) {
      RANKEX_ASSIGN_OR_RETURN(const bool more, next());
      if (!more) break;
      if (options_.on_progress && count % kProgressInterval == 0) options_.on_progress(count);
    }
    absl::StatusOr<Documents> documents = table_->TakeDocuments(options_.on_embedding);
    if (!documents.ok()) return At(feed_.stream_->text().name(), documents.status());
    if (!feed_.schema_.name.empty()) documents->set_origin(origin_);
    return documents;
  }

  Feed& feed_;
  const DocumentNeeds& needs_;
  const FeedOptions& options_;
  size_t& reported_;
  size_t bad_ = 0;
  Documents::Origin origin_ = Documents::Origin::kCollection;
  std::map<const Schema*, Table> tables_;
  Table* table_ = nullptr;  // Of the schema that is ranked.
};

bool IsTable(TextStream& text) {
  text.Has(TextStream::kChunkBytes);
  const absl::string_view start =
      absl::StripLeadingAsciiWhitespace(absl::StripPrefix(text.rest(), kByteOrderMark));
  const absl::string_view second = start.substr(std::min(start.find('\n'), start.size()));
  return !start.empty() && start[0] != '{' && start[0] != '[' && !absl::StartsWith(second, "\n{\"");
}

std::vector<FedFeature> Feed::Supplied() {
  std::vector<FedFeature> supplied;
  bool found = false;
  const auto visit = [&](const Operation& operation) {
    const bool is_ours = SchemaOf(operation, application_, schema_).value_or(nullptr) == &schema_;
    if (!is_ours || operation.kind == Operation::Kind::kRemove || std::exchange(found, true))
      return absl::OkStatus();
    for (const auto& [name, feature] : operation.features) {
      FedFeature& entry =
          supplied.emplace_back(FedFeature{.name = std::string(name), .logged = feature.logged});
      if (const std::optional<JsonValue> type = feature.value.Find("type")) {
        const absl::StatusOr<TensorType> parsed = TensorType::Parse(type->string());
        if (parsed.ok()) entry.type = *parsed;
      }
    }
    return absl::OkStatus();
  };
  // Errors are left for Read() to report.
  stream_->text().Hold();
  if (IsTable(stream_->text())) {
    const absl::StatusOr<CsvFeed> rows = CsvFeed::Start(stream_->text(), schema_, true);
    if (rows.ok()) supplied = rows->Supplied();
  } else {
    JsonFeed objects(*stream_, schema_);
    const auto go_on = [](const absl::Status&) { return absl::OkStatus(); };
    for (size_t i = 0; i < kLookAhead && !found && objects.Next(visit, go_on).value_or(true); ++i) {
    }
  }
  stream_->Rewind();
  return supplied;
}

absl::StatusOr<Documents> Feed::Read(const DocumentNeeds& needs, const FeedOptions& options) {
  RANKEX_RETURN_IF_ERROR(MakeStemmer(options.stemming, "").status());
  const bool is_table = IsTable(stream_->text());
  const bool can_start_over = stream_->text().can_rewind();
  OperationApplier applier(application_.limits(), options.ignore_unknown_fields);
  size_t reported = 0;
  // Each further pass keeps one more field at least.
  for (bool has_history = !is_table && !can_start_over;; has_history = true) {
    Reading reading(*this, needs, options, reported);
    RANKEX_RETURN_IF_ERROR(
        reading.Start(has_history ? std::optional(applier.history()) : std::nullopt));
    absl::StatusOr<Documents> documents =
        is_table ? reading.ReadTable() : reading.ReadJson(applier);
    if (!absl::IsFailedPrecondition(documents.status())) return documents;
    if (!can_start_over) {
      return Invalid(
          documents.status().message(),
          ", which the profile does not; give such a feed as a file, which can be read again");
    }
    stream_->Rewind();
  }
}

}  // namespace rankex
