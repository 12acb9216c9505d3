#include "search/store/document_store.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/csv_feed.h"
#include "search/documents/json_feed.h"
#include "search/store/field_json.h"

namespace rankex {
namespace {

constexpr char kFeedName[] = "the documents";
constexpr size_t kProgressInterval = 4096;

using Listed = absl::Span<const StoredDocument* const>;

std::unique_ptr<JsonStream> FeedOf(Listed documents) {
  std::string text;
  for (const StoredDocument* document : documents) text += document->ToFeedLine();
  return std::make_unique<JsonStream>(kFeedName, std::move(text));
}

// An error about a line of FeedOf(), with that line's document for its place.
absl::Status NameDocument(const absl::Status& error, Listed documents) {
  absl::string_view message = error.message();
  if (!absl::ConsumePrefix(&message, kFeedName) || !absl::ConsumePrefix(&message, ":"))
    return error;
  const size_t colon = message.find(':');
  size_t line = 0;
  if (!absl::SimpleAtoi(message.substr(0, colon), &line) || line - 1 >= documents.size())
    return error;
  return {error.code(),
          absl::StrCat("the document ", Quote(documents[line - 1]->id), message.substr(colon))};
}

FeedOptions NamingDocuments(const FeedOptions& options, Listed documents) {
  FeedOptions naming = options;
  if (!options.on_bad_document) return naming;
  naming.on_bad_document = [&options, documents](const absl::Status& error) {
    options.on_bad_document(NameDocument(error, documents));
  };
  return naming;
}

// As a feed of their puts.
absl::StatusOr<Documents> ReadStored(Listed documents, const Application& application,
                                     const Schema& schema, const DocumentNeeds& needs,
                                     const FeedOptions& options) {
  absl::StatusOr<Documents> read =
      Feed(FeedOf(documents), application, schema).Read(needs, NamingDocuments(options, documents));
  return read.ok() ? std::move(read) : NameDocument(read.status(), documents);
}

absl::Status Report(const absl::Status& error, const FeedOptions& options) {
  if (!options.on_bad_document || !absl::IsInvalidArgument(error)) return error;
  options.on_bad_document(error);
  return absl::OkStatus();
}

absl::Status ReadAll(const FeedOptions& options, absl::FunctionRef<absl::StatusOr<bool>()> next) {
  for (size_t count = 1;; ++count) {
    RANKEX_ASSIGN_OR_RETURN(const bool more, next());
    if (!more) return absl::OkStatus();
    if (options.on_progress && count % kProgressInterval == 0) options.on_progress(count);
  }
}

}  // namespace

absl::StatusOr<DocumentStore> DocumentStore::Make(std::shared_ptr<const Application> application,
                                                  const std::string& schema) {
  DocumentStore store;
  if (!schema.empty() || application->schemas().size() == 1) {
    RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application->FindProfile("unranked", schema));
    store.plain_schema_ = name.schema;
  }
  store.application_ = std::move(application);
  return store;
}

absl::StatusOr<const Schema*> DocumentStore::SchemaOf(absl::string_view id) const {
  const absl::string_view type = SplitDocumentId(id).type;
  const Schema* schema = type.empty() ? plain_schema_ : FindSchema(application_->schemas(), type);
  if (schema != nullptr) return schema;
  if (type.empty()) {
    return Invalid("the application has several schemas, and the id ", Quote(id),
                   " names none; say which one such documents have");
  }
  return Invalid("the id ", Quote(id), " names the document type ", Quote(type),
                 ", which the application does not have");
}

const StoredDocument* DocumentStore::Find(absl::string_view id) const {
  if (const auto found = numbers_.find(id); found != numbers_.end())
    return documents_.at(found->second).get();
  const auto by_key = numbers_.find(SplitDocumentId(id).key);
  if (by_key == numbers_.end()) return nullptr;
  const StoredDocument* document = documents_.at(by_key->second).get();
  const bool is_plain = SplitDocumentId(document->id).type.empty();
  return is_plain && document->schema == SchemaOf(id).value_or(nullptr) ? document : nullptr;
}

const StoredDocument* DocumentStore::FirstOf(const Schema& schema) const {
  for (const auto& [number, document] : documents_) {
    if (document->schema == &schema) return document.get();
  }
  return nullptr;
}

void DocumentStore::Put(StoredDocument document) {
  const auto stored = std::make_shared<const StoredDocument>(std::move(document));
  const auto earlier = numbers_.extract(stored->id);
  const uint64_t number = earlier ? earlier.mapped() : next_number_++;
  if (earlier) bytes_ -= documents_[number]->bytes();
  bytes_ += stored->bytes();
  documents_[number] = stored;
  numbers_[stored->id] = number;
}

void DocumentStore::Remove(const StoredDocument& document) {
  bytes_ -= document.bytes();
  documents_.erase(numbers_.extract(document.id).mapped());
}

absl::StatusOr<bool> DocumentStore::Apply(Operation operation, bool ignore_unknown_fields,
                                          Check check) {
  RANKEX_ASSIGN_OR_RETURN(const Schema* const schema, SchemaOf(operation.id));
  const Limits& limits = application_->limits();
  const auto known = numbers_.find(operation.id);
  const StoredDocument* before =
      known == numbers_.end() ? nullptr : documents_[known->second].get();
  if (!operation.condition.empty()) {
    const auto holds = [&]() -> absl::StatusOr<bool> {
      RANKEX_ASSIGN_OR_RETURN(const Condition condition,
                              Condition::Parse(std::exchange(operation.condition, ""), *schema));
      return before != nullptr ? before->Satisfies(condition, limits) : operation.creates;
    }();
    if (!holds.ok()) return At("its condition", holds.status());
    if (!*holds) return false;
  }
  RANKEX_ASSIGN_OR_RETURN(std::optional<StoredDocument> after,
                          ApplyTo(before, operation, *schema, limits, ignore_unknown_fields));
  if (after) {
    RANKEX_RETURN_IF_ERROR(check(*after));
    Put(*std::move(after));
  } else if (before != nullptr) {
    Remove(*before);
  }
  return true;
}

absl::Status DocumentStore::ReadJson(JsonStream& stream, const FeedOptions& options) {
  const Schema none;
  JsonFeed objects(stream, plain_schema_ != nullptr ? *plain_schema_ : none);
  const auto accept = [](const StoredDocument&) { return absl::OkStatus(); };
  const auto apply = [&](const Operation& operation) {
    return Apply(operation, options.ignore_unknown_fields, accept).status();
  };
  return ReadAll(options, [&] {
    return objects.Next(apply, [&](const absl::Status& error) { return Report(error, options); });
  });
}

absl::Status DocumentStore::ReadTable(TextStream& text, const FeedOptions& options) {
  if (plain_schema_ == nullptr)
    return Invalid(text.name(),
                   ": the application has several schemas; say which one the table has");
  RANKEX_ASSIGN_OR_RETURN(CsvFeed rows,
                          CsvFeed::Start(text, *plain_schema_, options.ignore_unknown_fields));
  const std::vector<FedFeature> supplied = rows.Supplied();
  const auto start = [&](Table& table) {
    const auto no_parent = [&](const std::string&) -> Table& { return table; };
    for (const FedFeature& feature : supplied) table.AddColumn(feature.name, {}, no_parent);
    StartWithAllFields(table);
  };
  return ReadAll(options, [&]() -> absl::StatusOr<bool> {
    Table table(*plain_schema_, application_->limits(), "");
    start(table);
    const absl::StatusOr<bool> more = rows.Next(table);
    if (!more.ok()) RANKEX_RETURN_IF_ERROR(Report(more.status(), options));
    if (!more.value_or(false)) return more.value_or(true);
    StoredDocument document = StoredDocument::From(table, std::string(table.last_id()));
    for (const FedFeature& feature : supplied) {
      const Datum& value = *table.Edit(document.id, feature.name, true);
      document.features[feature.name] = FieldJson(value, {FieldType::Kind::kDouble});
    }
    Put(std::move(document));
    return true;
  });
}

absl::Status DocumentStore::Read(JsonStream& stream, const FeedOptions& options) {
  return IsTable(stream.text()) ? ReadTable(stream.text(), options) : ReadJson(stream, options);
}

absl::Status DocumentStore::Read(const DocumentStore& other, const FeedOptions& options) {
  std::vector<const StoredDocument*> all;
  all.reserve(other.size());
  for (const auto& [number, document] : other.documents_) all.push_back(document.get());
  return NameDocument(ReadJson(*FeedOf(all), NamingDocuments(options, all)), all);
}

std::vector<FedFeature> DocumentStore::Supplied(const Schema& schema) const {
  const StoredDocument* first = FirstOf(schema);
  if (first == nullptr) return {};
  return Feed(FeedOf({first}), *application_, schema).Supplied();
}

absl::StatusOr<Documents> DocumentStore::ToDocuments(const Schema& schema,
                                                     const DocumentNeeds& needs,
                                                     const FeedOptions& options) const {
  const bool imports = std::ranges::any_of(
      schema.fields, [](const auto& field) { return !field.second.reference.empty(); });
  std::vector<const StoredDocument*> read;
  for (const auto& [number, document] : documents_) {
    const bool may_be_parent = imports && !SplitDocumentId(document->id).type.empty();
    if (document->schema == &schema || may_be_parent) read.push_back(document.get());
  }
  return ReadStored(read, *application_, schema, needs, options);
}

absl::Status DocumentStore::CheckFits(const StoredDocument& document,
                                      const DocumentNeeds& needs) const {
  std::vector<const StoredDocument*> read = {&document};
  // The first decides which features all must come with.
  const auto is_supplied = [](const auto& column) { return column.second.field.empty(); };
  const bool may_differ = std::ranges::any_of(needs.columns, is_supplied);
  const StoredDocument* first = may_differ ? FirstOf(*document.schema) : nullptr;
  if (first != nullptr) read.insert(read.begin(), first);
  return ReadStored(read, *application_, *document.schema, needs, {}).status();
}

absl::Status ReadOperationBody(absl::string_view body, JsonParser& parser, Operation& operation) {
  RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(body));
  operation.fields = json.Find("fields");
  if (!operation.fields || !operation.fields->is_object())
    return Invalid("expected an object with \"fields\", but found ", json.Excerpt());
  if (json.Find("features")) return Invalid("only the documents of a file may supply features");
  if (const auto create = json.Find("create"))
    operation.creates = operation.creates || create->ToText() == "true";
  const std::optional<JsonValue> condition = json.Find("condition");
  if (condition && operation.condition.empty())
    operation.condition = std::string(condition->string());
  return absl::OkStatus();
}

}  // namespace rankex
