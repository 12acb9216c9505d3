// Queries and documents.

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "api/access.h"
#include "base/status.h"
#include "profile/search_needs.h"
#include "relevance/quality/query_file.h"
#include "search/documents/arrow_table.h"

namespace rankex::api {
namespace {

absl::Status CheckSparse(const TensorType& type, size_t rows, const LentColumn& column,
                         const absl::flat_hash_set<LabelId>& issued) {
  const std::span<const uint32_t> offsets = column.offsets;
  if (offsets.size() != rows + 1 || offsets[0] != 0 ||
      !std::is_sorted(offsets.begin(), offsets.end())) {
    return Invalid("expected ", rows + 1, " offsets that rise from 0");
  }
  const size_t width = type.mapped_count();
  if (column.labels.size() != offsets.back() * width) {
    return Invalid("expected ", offsets.back() * width, " labels, but there are ",
                   column.labels.size());
  }
  for (const uint32_t label : column.labels) {
    if (!issued.contains(label)) return Invalid(label, " is not a label of these documents");
  }
  absl::flat_hash_set<absl::Span<const uint32_t>> addresses;
  for (size_t row = 0; row < rows; ++row) {
    addresses.erase(addresses.begin(), addresses.end());
    for (size_t subspace = offsets[row]; subspace < offsets[row + 1]; ++subspace) {
      if (addresses.emplace(&column.labels[subspace * width], width).second) continue;
      return Invalid("row ", row, " has the same labels twice");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Column> ToColumn(std::span<const Value> values) {
  Column column(values.empty() ? TensorType() : Access::Of(values[0]).tensor.type());
  for (const Value& value : values) {
    const Tensor& tensor = Access::Of(value).tensor;
    if (tensor.type() != column.type()) {
      return Invalid("the values are both ", column.type().ToString(), " and ", value.type());
    }
    column.Append(tensor);
  }
  return column;
}

absl::Status SupplyColumn(const Query& query, const std::string& feature, Column column) {
  auto& impl = Access::Of(query);
  RANKEX_ASSIGN_OR_RETURN(const std::string name, NormalFeatureName(feature));
  if (impl.supplied_names.empty()) impl.supplied = rankex::Documents(column.size());
  if (column.size() != impl.supplied.size()) {
    return Invalid(name, " has ", column.size(), " values, and ", impl.supplied_names[0], " has ",
                   impl.supplied.size());
  }
  impl.supplied.SetColumn(name, std::move(column));
  impl.supplied_names.push_back(name);
  return absl::OkStatus();
}

absl::StatusOr<Query> ToQuery(Request request) {
  Query query;
  auto& impl = Access::Of(query);
  impl.request = std::move(request);
  RANKEX_RETURN_IF_ERROR(impl.query.Set(impl.request));
  return query;
}

FeedFile ToFeedFile(std::unique_ptr<JsonStream> stream) {
  auto [file, impl] = Access::Make<FeedFile>();
  impl->stream = std::move(stream);
  return file;
}

absl::Status AddSearchNeeds(const CompiledProfile& profile,
                            const std::vector<const Query*>& queries, DocumentNeeds& needs) {
  if (queries.empty()) {
    RANKEX_ASSIGN_OR_RETURN(const DocumentNeeds all, SearchNeeds(profile));
    return needs.Add(all);
  }
  for (const Query* query : queries) {
    std::optional<rankex::Query> storage;
    const auto whole = WholeQuery(*profile.bound().application, *query, storage);
    const auto& given = Access::Of(*query);
    const bool are_candidates = given.candidates || !given.supplied_names.empty();
    const auto own = whole.ok() ? SearchNeeds(profile, **whole, are_candidates) : whole.status();
    // A bad query fails when it is ranked, and may be meant for another schema.
    if (own.ok()) RANKEX_RETURN_IF_ERROR(needs.Add(*own));
  }
  return absl::OkStatus();
}

absl::StatusOr<Documents> ReadArrow(const ArrowTable& table, const std::vector<Profile>& profiles,
                                    const ReadOptions& options) {
  if (options.on_bad_document)
    return Invalid("a table's bad rows cannot be skipped; filter it first");
  RANKEX_ASSIGN_OR_RETURN(const DocumentNeeds needs, NeedsOf(profiles, options));
  const BoundProfile& bound = Access::Of(profiles[0]).compiled->bound();
  Documents documents;
  RANKEX_ASSIGN_OR_RETURN(
      Access::Of(documents).documents,
      table.Read(*bound.name.schema, bound.application->limits(), needs, ToFeedOptions(options)));
  Access::Of(documents).schema = bound.name.schema->name;
  return documents;
}

Status PrepareUpTo(Phase last, Documents& documents, const Profile& profile, size_t budget_bytes) {
  return Guard([&]() -> absl::Status {
    auto& impl = Access::Of(documents);
    const auto& compiled = Access::Of(profile).compiled;
    Ranker ranker(compiled, Access::Of(profile).threads);
    RANKEX_ASSIGN_OR_RETURN(PreparedPhases prepared,
                            ranker.Prepare(impl.documents, last, budget_bytes));
    // Also forgets the work of profiles that only these documents still hold.
    std::erase_if(impl.prepared, [&](const PreparedPhases& earlier) {
      return earlier.profile == compiled || earlier.profile.use_count() == 1;
    });
    impl.prepared.push_back(std::move(prepared));
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<DocumentNeeds> NeedsOf(const std::vector<Profile>& profiles,
                                      const ReadOptions& options) {
  if (profiles.empty()) return Invalid("documents are read for at least one profile");
  DocumentNeeds needs;
  for (const Profile& profile : profiles) {
    const CompiledProfile& compiled = *Access::Of(profile).compiled;
    if (compiled.bound().name.schema != Access::Of(profiles[0]).compiled->bound().name.schema) {
      return Invalid("the profiles must be those of one schema in one application");
    }
    RANKEX_RETURN_IF_ERROR(needs.Add(compiled.document_needs()));
    RANKEX_RETURN_IF_ERROR(AddSearchNeeds(compiled, options.queries, needs));
  }
  return needs;
}

FeedOptions ToFeedOptions(const ReadOptions& options) {
  FeedOptions converted = {.stemming = options.stemming,
                           .ignore_unknown_fields = options.ignore_unknown_fields,
                           .on_progress = options.on_progress,
                           .on_embedding = options.on_embedding};
  if (options.on_bad_document) {
    converted.on_bad_document = [&options](const absl::Status& error) {
      options.on_bad_document(ToStatus(error));
    };
  }
  return converted;
}

Query::Query() : impl_(std::make_unique<Impl>()) {}
Query::Query(Query&&) noexcept = default;
Query& Query::operator=(Query&&) noexcept = default;
Query::~Query() = default;

Result<Query> Query::FromJson(const std::string& body) {
  return GuardResult<Query>([&]() -> absl::StatusOr<Query> {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(body));
    JsonParser parser;
    RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(text));
    RANKEX_ASSIGN_OR_RETURN(Request request, ReadQueryBody(json));
    return ToQuery(std::move(request));
  });
}

Result<std::vector<Query>> Query::ReadAll(const std::string& path) {
  return GuardResult<std::vector<Query>>([&]() -> absl::StatusOr<std::vector<Query>> {
    RANKEX_ASSIGN_OR_RETURN(auto stream, TextStream::Open(path));
    RANKEX_ASSIGN_OR_RETURN(auto requests, ReadQueryFile(std::move(stream)));
    std::vector<Query> queries;
    for (auto& [place, request] : requests) {
      absl::StatusOr<Query> query = ToQuery(std::move(request));
      if (!query.ok()) return At(place, query.status());
      query->impl_->place = place;
      queries.push_back(*std::move(query));
    }
    return queries;
  });
}

Status Query::Set(const std::string& key, const std::string& value) {
  return Guard([&] {
    const Parameter parameter = {key, value};
    RANKEX_RETURN_IF_ERROR(impl_->query.Set(parameter));
    std::erase_if(impl_->request, [&](const Parameter& earlier) { return earlier.key == key; });
    impl_->request.push_back(parameter);
    return absl::OkStatus();
  });
}

void Query::SetInput(const std::string& name, const Value& value) {
  impl_->query.inputs[InputOfKey(name).value_or(name)] = {Access::Of(value).tensor};
}

const std::string& Query::id() const { return impl_->query.id; }

const std::string& Query::profile() const { return impl_->query.profile; }

const std::string& Query::text() const { return impl_->query.text; }

void Query::RankAll() {
  impl_->query.ranks_all = true;
  impl_->request.push_back({kRankAllKey, "true"});
}

void Query::SetCandidates(std::vector<uint32_t> rows) {
  impl_->candidates = std::move(rows);
  impl_->supplied_names.clear();
}

Status Query::Supply(const std::string& feature, std::span<const double> numbers) {
  return Guard([&] {
    Column column;
    column.AppendScalars({numbers.data(), numbers.size()});
    return SupplyColumn(*this, feature, std::move(column));
  });
}

Status Query::Supply(const std::string& feature, std::span<const Value> values) {
  return Guard([&]() -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(Column column, ToColumn(values));
    return SupplyColumn(*this, feature, std::move(column));
  });
}

void Query::SetDeadline(std::chrono::steady_clock::time_point deadline) {
  impl_->deadline = deadline;
}

void Query::Cancel() const { impl_->cancelled = true; }

Documents::Documents(size_t size) : impl_(std::make_unique<Impl>()) {
  impl_->documents = rankex::Documents(size);
}
Documents::Documents(Documents&&) noexcept = default;
Documents& Documents::operator=(Documents&&) noexcept = default;
Documents::~Documents() = default;

Result<Documents> Documents::Read(const std::string& path, const std::vector<Profile>& profiles,
                                  const ReadOptions& options) {
  Result<FeedFile> file = FeedFile::Open(path);
  return file.ok() ? file->Read(profiles, options) : file.status();
}

Result<Documents> Documents::Parse(std::string json, const std::vector<Profile>& profiles,
                                   const ReadOptions& options) {
  Result<FeedFile> file = GuardResult<FeedFile>(
      [&] { return ToFeedFile(std::make_unique<JsonStream>("<documents>", std::move(json))); });
  return file.ok() ? file->Read(profiles, options) : file.status();
}

Result<Documents> Documents::FromArrow(ArrowArrayStream* stream,
                                       const std::vector<Profile>& profiles,
                                       const ReadOptions& options) {
  return GuardResult<Documents>([&]() -> absl::StatusOr<Documents> {
    RANKEX_ASSIGN_OR_RETURN(const ArrowTable table, ArrowTable::FromStream(stream));
    return ReadArrow(table, profiles, options);
  });
}

Result<Documents> Documents::FromArrow(ArrowSchema* schema, ArrowArray* batch,
                                       const std::vector<Profile>& profiles,
                                       const ReadOptions& options) {
  return GuardResult<Documents>(
      [&] { return ReadArrow(ArrowTable(schema, batch), profiles, options); });
}

size_t Documents::size() const { return impl_->documents.size(); }

std::string Documents::id(size_t row) const { return impl_->documents.id(row); }

std::optional<uint32_t> Documents::Find(const std::string& id) const {
  return RowFinder(impl_->documents).Find(id);
}

Status Documents::SetIds(std::span<const std::string> ids) {
  return Guard([&] {
    if (ids.size() != size())
      return Invalid("expected ", size(), " ids, but there are ", ids.size());
    StringColumn column;
    for (const std::string& id : ids) column.Append(id);
    impl_->documents.SetIds(std::move(column));
    return absl::OkStatus();
  });
}

Status Documents::Lend(const std::string& feature, const LentColumn& column) {
  return Guard([&]() -> absl::Status {
    // A name that the profile gave needs no parsing, which would cost more than a small batch does.
    std::string name = feature;
    if (feature.find_first_of(" '\"") != std::string::npos) {
      RANKEX_ASSIGN_OR_RETURN(name, NormalFeatureName(feature));
    }
    RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Parse(column.type));
    ColumnView view = {column.cells};
    if (!type.is_dense()) {
      RANKEX_RETURN_IF_ERROR(At(name, CheckSparse(type, size(), column, impl_->issued)));
      view = {column.cells, column.offsets.data(), column.labels.data()};
    }
    const size_t subspaces = type.is_dense() ? size() : column.offsets.back();
    RANKEX_RETURN_IF_ERROR(At(name, CheckCells(type, subspaces, column.cells, column.bytes)));
    impl_->prepared.clear();
    impl_->documents.SetColumn(name, {type, view, nullptr});
    return absl::OkStatus();
  });
}

uint32_t Documents::Label(const std::string& label) {
  return *impl_->issued.insert(impl_->labels.Intern(label)).first;
}

Status Documents::Set(const std::string& feature, std::span<const Value> values) {
  return Guard([&]() -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const std::string name, NormalFeatureName(feature));
    if (values.size() != size()) {
      return Invalid(name, ": expected ", size(), " values, but there are ", values.size());
    }
    RANKEX_ASSIGN_OR_RETURN(Column column, ToColumn(values));
    impl_->prepared.clear();
    impl_->documents.SetColumn(name, std::move(column));
    return absl::OkStatus();
  });
}

Status Documents::Prepare(const Profile& profile, size_t budget_bytes) {
  return PrepareUpTo(kGlobalPhase, *this, profile, budget_bytes);
}

Status Documents::PrepareFirstPhase(const Profile& profile, size_t budget_bytes) {
  return PrepareUpTo(kFirstPhase, *this, profile, budget_bytes);
}

absl::Status FeedFile::Impl::Start(std::shared_ptr<const rankex::Application> owner,
                                   const Schema& wanted) {
  if (stream != nullptr) {
    application = std::move(owner);
    schema = &wanted;
    feed.emplace(std::move(stream), *application, wanted);
  }
  if (!feed) return Invalid("these documents have been read already");
  if (schema == &wanted) return absl::OkStatus();
  return Invalid("the profiles must be those of one schema in one application");
}

Result<FeedFile> FeedFile::Open(const std::string& path) {
  return GuardResult<FeedFile>([&]() -> absl::StatusOr<FeedFile> {
    RANKEX_ASSIGN_OR_RETURN(auto stream, JsonStream::Open(path));
    return ToFeedFile(std::move(stream));
  });
}

Result<Documents> FeedFile::Read(const std::vector<Profile>& profiles, const ReadOptions& options) {
  return GuardResult<Documents>([&]() -> absl::StatusOr<Documents> {
    RANKEX_ASSIGN_OR_RETURN(const DocumentNeeds needs, NeedsOf(profiles, options));
    const BoundProfile& bound = Access::Of(profiles[0]).compiled->bound();
    RANKEX_RETURN_IF_ERROR(impl_->Start(bound.application, *bound.name.schema));
    const absl::Cleanup close = [&] { impl_->feed.reset(); };
    Documents documents;
    RANKEX_ASSIGN_OR_RETURN(Access::Of(documents).documents,
                            impl_->feed->Read(needs, ToFeedOptions(options)));
    Access::Of(documents).schema = bound.name.schema->name;
    return documents;
  });
}

}  // namespace rankex::api
