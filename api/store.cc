// Documents that are kept whole.

#include <rankex/serving.h>

#include <algorithm>

#include "api/access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/search_needs.h"
#include "search/store/field_json.h"
#include "search/store/summary.h"
#include "search/store/visit.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Store::Impl {
  std::shared_ptr<const rankex::Application> application;
  DocumentStore store;
};

#pragma GCC visibility pop

namespace {

const Schema& SchemaOf(const Profile& profile) {
  return *Access::Of(profile).compiled->bound().name.schema;
}

// Reads the document by itself, as the profiles of its schema will.
absl::Status CheckReadable(const rankex::StoredDocument& document, const DocumentStore& store,
                           const std::vector<Profile>& profiles) {
  DocumentNeeds needs;
  for (const Profile& profile : profiles) {
    if (&SchemaOf(profile) != document.schema) continue;
    RANKEX_RETURN_IF_ERROR(needs.Add(Access::Of(profile).compiled->document_needs()));
  }
  return store.CheckFits(document, needs);
}

}  // namespace

Store::Store(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Store::Store(const Store& other) : impl_(std::make_unique<Impl>(*other.impl_)) {}
Store::Store(Store&&) noexcept = default;
Store& Store::operator=(Store&&) noexcept = default;
Store::~Store() = default;

Result<Store> Store::Make(const Application& application, const std::string& schema) {
  return GuardResult<Store>([&]() -> absl::StatusOr<Store> {
    const auto& loaded = Access::Of(application).application;
    RANKEX_ASSIGN_OR_RETURN(DocumentStore store, DocumentStore::Make(loaded, schema));
    return Store(std::make_unique<Impl>(Impl{loaded, std::move(store)}));
  });
}

size_t Store::size() const { return impl_->store.size(); }

Status Store::Read(const std::string& path, const ReadOptions& options) {
  return Guard([&]() -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const auto stream, JsonStream::Open(path));
    return impl_->store.Read(*stream, ToFeedOptions(options));
  });
}

Status Store::Read(const Store& other, const ReadOptions& options) {
  return Guard([&] { return impl_->store.Read(other.impl_->store, ToFeedOptions(options)); });
}

Result<bool> Store::Apply(const Operation& operation, const WriteChecks& checks) {
  using Kind = rankex::Operation::Kind;
  constexpr Kind kKinds[] = {Kind::kPut, Kind::kUpdate, Kind::kRemove};
  return GuardResult<bool>([&]() -> absl::StatusOr<bool> {
    DocumentStore& store = impl_->store;
    const rankex::StoredDocument* before = store.Find(operation.id);
    rankex::Operation converted = {.kind = kKinds[static_cast<size_t>(operation.kind)],
                                   .id = before != nullptr ? before->id : operation.id,
                                   .creates = operation.creates,
                                   .condition = operation.condition};
    JsonParser parser;
    if (converted.kind != Kind::kRemove)
      RANKEX_RETURN_IF_ERROR(ReadOperationBody(operation.body, parser, converted));
    const auto check = [&](const rankex::StoredDocument& after) {
      const size_t freed = before != nullptr ? before->bytes() : 0;
      if (after.bytes() > freed && store.bytes() - freed + after.bytes() > checks.max_bytes) {
        return absl::ResourceExhaustedError(
            absl::StrCat("the documents would exceed the limit of ", checks.max_bytes, " bytes"));
      }
      return CheckReadable(after, store, checks.profiles);
    };
    return store.Apply(std::move(converted), checks.ignore_unknown_fields, check);
  });
}

Result<StoredDocument> Store::Get(const std::string& id, const std::string& tensor_format) const {
  return GuardResult<StoredDocument>([&]() -> absl::StatusOr<StoredDocument> {
    RANKEX_ASSIGN_OR_RETURN(const TensorFormat format, TensorFormat::Parse(tensor_format));
    RANKEX_RETURN_IF_ERROR(impl_->store.SchemaOf(id).status());
    const rankex::StoredDocument* found = impl_->store.Find(id);
    if (found == nullptr) return absl::NotFoundError("there is no document " + Quote(id));
    StoredDocument document = {found->id};
    for (const auto& [name, json] : found->fields) {
      if (IsEmptyJson(json)) continue;
      std::string& shown = document.fields.emplace_back(name, json).second;
      if (found->schema->FindField(name)->type.kind != FieldType::Kind::kTensor) continue;
      RANKEX_ASSIGN_OR_RETURN(shown, format.Respell(json, impl_->application->limits()));
    }
    return document;
  });
}

Result<Visited> Store::List(const Visit& visit) const {
  return GuardResult<Visited>([&]() -> absl::StatusOr<Visited> {
    RANKEX_ASSIGN_OR_RETURN(
        const rankex::Visited found,
        rankex::Visit(impl_->store, {visit.document_type, visit.id_prefix, visit.selection,
                                     visit.slices, visit.slice, visit.from, visit.most}));
    Visited visited = {.next = found.next};
    for (const auto* document : found.documents) visited.ids.push_back(document->id);
    return visited;
  });
}

Result<Profile> Store::Compile(const std::string& profile, const Options& options) const {
  return GuardResult<Profile>([&]() -> absl::StatusOr<Profile> {
    RANKEX_ASSIGN_OR_RETURN(const ProfileName name, impl_->application->FindProfile(profile));
    RANKEX_ASSIGN_OR_RETURN(ProfileOptions converted, ToProfileOptions(options));
    converted.AddFed(impl_->store.Supplied(*name.schema));
    RANKEX_ASSIGN_OR_RETURN(const auto compiled,
                            CompiledProfile::Compile(impl_->application, name, converted));
    return ToProfile(compiled, options.threads);
  });
}

Result<Documents> Store::ToDocuments(const std::vector<Profile>& profiles,
                                     const ReadOptions& options) const {
  return GuardResult<Documents>([&]() -> absl::StatusOr<Documents> {
    RANKEX_ASSIGN_OR_RETURN(DocumentNeeds needs, NeedsOf(profiles, options));
    const CompiledProfile& first = *Access::Of(profiles[0]).compiled;
    if (first.bound().application != impl_->application)
      return Invalid("the profiles must be those of the store's application");
    if (options.queries.empty()) AddSearchedVectors(first, true, needs);
    const Schema& schema = SchemaOf(profiles[0]);
    Documents documents;
    RANKEX_ASSIGN_OR_RETURN(Access::Of(documents).documents,
                            impl_->store.ToDocuments(schema, needs, ToFeedOptions(options)));
    Access::Of(documents).schema = schema.name;
    return documents;
  });
}

Result<Summaries> Store::Summarize(std::span<const Source> sources, const Ranking& ranking,
                                   const Presentation& presentation) const {
  return GuardResult<Summaries>([&]() -> absl::StatusOr<Summaries> {
    RANKEX_ASSIGN_OR_RETURN(const auto format, TensorFormat::Parse(presentation.tensor_format));
    std::vector<Summary> by_source;
    for (const Source& source : sources) {
      RANKEX_ASSIGN_OR_RETURN(
          by_source.emplace_back(),
          Summary::Make(SchemaOf(source.profile), presentation.summary, presentation.selected));
    }
    Summaries summaries;
    for (const Hit& hit : ranking.hits) {
      const rankex::StoredDocument* document = impl_->store.Find(hit.id);
      if (document == nullptr || hit.source >= sources.size() ||
          document->schema != &SchemaOf(sources[hit.source].profile)) {
        return Invalid("the hit ", Quote(hit.id), " is not from this store");
      }
      const rankex::Documents& columns = Access::Of(*sources[hit.source].documents).documents;
      RANKEX_ASSIGN_OR_RETURN(
          summaries.fields.emplace_back(),
          by_source[hit.source].Of(*document, impl_->store, columns, hit.row, format));
    }
    for (const Summary& summary : by_source)
      std::ranges::copy(summary.warnings(), std::back_inserter(summaries.warnings));
    return summaries;
  });
}

Status CheckComplete(const Profile& profile) {
  return ToStatus(CheckNeeds(*Access::Of(profile).compiled));
}

bool Suffice(const Documents& documents, const Profile& profile) {
  const rankex::Documents& given = Access::Of(documents).documents;
  const CompiledProfile& compiled = *Access::Of(profile).compiled;
  const DocumentNeeds needs = compiled.document_needs();
  const auto has_column = [&](const auto& need) {
    return given.FindColumn(need.first) != nullptr ||
           compiled.bound().sources.at(need.first).kind == InputSource::Kind::kComputed;
  };
  const auto has_index = [&](const std::string& field) {
    return given.FindIndex(field) != nullptr || given.FindValues(field) != nullptr;
  };
  return std::ranges::all_of(needs.columns, has_column) &&
         std::ranges::all_of(needs.indexes, has_index);
}

}  // namespace rankex::api
