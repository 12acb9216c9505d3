// Values, queries and documents.

#include <algorithm>

#include "api/access.h"
#include "profile/documents/feed.h"
#include "profile/testing/difference.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex::api {
namespace {

absl::StatusOr<TensorType> ParseDenseType(const std::string& text) {
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Parse(text));
  if (!type.is_dense()) return Invalid("expected a dense type, but found ", text);
  return type;
}

absl::Status CheckCells(const TensorType& type, size_t subspaces, const void* cells, size_t bytes) {
  const size_t width = CellSize(type.cell_type());
  const size_t each = type.subspace_size() * width;
  if (bytes % each != 0 || bytes / each != subspaces || (cells == nullptr && bytes > 0)) {
    return Invalid("expected ", subspaces, " times ", each, " bytes for ", type.ToString(),
                   ", but there are ", cells == nullptr ? 0 : bytes);
  }
  if (reinterpret_cast<uintptr_t>(cells) % width == 0) return absl::OkStatus();
  return Invalid("the cells must start at a multiple of ", width, " bytes");
}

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

absl::StatusOr<Documents> ReadFeed(std::unique_ptr<JsonStream> stream,
                                   const std::vector<Profile>& profiles,
                                   const ReadOptions& options) {
  if (profiles.empty()) return Invalid("documents are read for at least one profile");
  const BoundProfile& first = Access::Of(profiles[0]).compiled->bound();
  DocumentNeeds needs;
  for (const Profile& profile : profiles) {
    const CompiledProfile& compiled = *Access::Of(profile).compiled;
    if (compiled.bound().name.schema != first.name.schema) {
      return Invalid("the profiles must be those of one schema in one application");
    }
    RANKEX_RETURN_IF_ERROR(needs.Add(compiled.document_needs()));
  }
  FeedOptions feed_options = {options.stemming, options.ignore_unknown_fields};
  if (options.on_bad_document) {
    feed_options.on_bad_document = [&](const absl::Status& error) {
      options.on_bad_document(ToStatus(error));
    };
  }
  Documents documents;
  Feed feed(std::move(stream), *first.application, *first.name.schema);
  RANKEX_ASSIGN_OR_RETURN(Access::Of(documents).documents, feed.Read(needs, feed_options));
  return documents;
}

}  // namespace

const char* Version() { return RANKEX_VERSION; }

Status ToStatus(const absl::Status& status) {
  constexpr std::pair<absl::StatusCode, Code> kCodes[] = {
      {absl::StatusCode::kOk, Code::kOk},
      {absl::StatusCode::kNotFound, Code::kNotFound},
      {absl::StatusCode::kResourceExhausted, Code::kResourceExhausted},
      {absl::StatusCode::kDeadlineExceeded, Code::kDeadlineExceeded},
      {absl::StatusCode::kCancelled, Code::kCancelled},
      {absl::StatusCode::kInternal, Code::kInternal},
      {absl::StatusCode::kUnavailable, Code::kInternal},
  };
  Status result = {Code::kInvalid, std::string(status.message())};
  for (const auto& [theirs, ours] : kCodes) {
    if (status.code() == theirs) result.code = ours;
  }
  return result;
}

Status Guard(absl::FunctionRef<absl::Status()> work) {
  try {
    return ToStatus(work());
  } catch (const std::bad_alloc&) {
    // Short enough to need no allocation.
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const Error& error) {
    return {error.code, error.what()};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  } catch (...) {
    return {Code::kInternal, "an unknown exception"};
  }
}

Value ToValue(Tensor tensor) {
  auto [value, impl] = Access::Make<Value>();
  impl->tensor = std::move(tensor);
  return value;
}

Value::Value(double number) : impl_(std::make_shared<Impl>(Impl{Tensor(number)})) {}

Result<Value> Value::Parse(const std::string& text, const std::string& type) {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    absl::StatusOr<Tensor> tensor;
    if (type.empty()) {
      tensor = ParseJsonTensor(text);
      if (!tensor.ok() && text.find("\"type\"") == std::string::npos) tensor = ParseLiteral(text);
    } else {
      RANKEX_ASSIGN_OR_RETURN(const TensorType expected, TensorType::Parse(type));
      tensor = InputValue{.text = text}.As(expected);
    }
    if (!tensor.ok()) return tensor.status();
    return ToValue(*std::move(tensor));
  });
}

Result<Value> Value::Dense(const std::string& type, std::span<const double> cells) {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    RANKEX_ASSIGN_OR_RETURN(const TensorType dense, ParseDenseType(type));
    if (cells.size() != dense.subspace_size()) {
      return Invalid("expected ", dense.subspace_size(), " cells for ", type, ", but there are ",
                     cells.size());
    }
    return ToValue(Tensor::Dense(dense, {cells.data(), cells.size()}));
  });
}

Result<Value> Value::Wrap(const std::string& type, std::shared_ptr<const void> cells,
                          size_t bytes) {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    RANKEX_ASSIGN_OR_RETURN(const TensorType dense, ParseDenseType(type));
    RANKEX_RETURN_IF_ERROR(CheckCells(dense, 1, cells.get(), bytes));
    return ToValue(Tensor::Wrap(dense, std::move(cells)));
  });
}

std::string Value::type() const { return impl_->tensor.type().ToString(); }

Cells Value::cell_type() const { return static_cast<Cells>(impl_->tensor.type().cell_type()); }

std::vector<size_t> Value::shape() const {
  std::vector<size_t> sizes;
  for (const Dimension& dimension : impl_->tensor.type().indexed_dimensions()) {
    sizes.push_back(dimension.size);
  }
  return sizes;
}

size_t Value::subspace_count() const { return impl_->tensor.subspace_count(); }

std::vector<std::string> Value::labels(size_t subspace) const {
  if (subspace >= subspace_count()) return {};
  const absl::Span<const std::string> labels = impl_->tensor.labels(subspace);
  return {labels.begin(), labels.end()};
}

const void* Value::cells() const { return impl_->tensor.cells(); }

std::vector<double> Value::ToDoubles() const {
  std::vector<double> numbers(impl_->tensor.cell_count());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = impl_->tensor.cell(i);
  return numbers;
}

double Value::AsDouble() const { return impl_->tensor.AsDouble(); }

std::string Value::ToString() const { return PrintLiteral(impl_->tensor); }

std::string Value::ToJson() const { return PrintJsonTensor(impl_->tensor); }

std::string Value::Difference(const std::string& expected, double tolerance) const {
  return DescribeDifference(impl_->tensor, expected, tolerance);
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
    Query query;
    RANKEX_ASSIGN_OR_RETURN(query.impl_->request, ReadRequest(json));
    RANKEX_RETURN_IF_ERROR(query.impl_->query.Set(query.impl_->request));
    return query;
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

const std::string& Query::profile() const { return impl_->query.profile; }

const std::string& Query::text() const { return impl_->query.text; }

void Query::SetCandidates(std::vector<uint32_t> rows) {
  impl_->candidates = std::move(rows);
  impl_->supplied_names.clear();
}

Status Query::Supply(const std::string& feature, std::span<const double> numbers) {
  return Guard([&] {
    Column column;
    for (const double number : numbers) column.Append(number);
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
  return GuardResult<Documents>([&]() -> absl::StatusOr<Documents> {
    RANKEX_ASSIGN_OR_RETURN(auto stream, JsonStream::Open(path));
    return ReadFeed(std::move(stream), profiles, options);
  });
}

Result<Documents> Documents::Parse(std::string json, const std::vector<Profile>& profiles,
                                   const ReadOptions& options) {
  return GuardResult<Documents>([&] {
    return ReadFeed(std::make_unique<JsonStream>("<documents>", std::move(json)), profiles,
                    options);
  });
}

size_t Documents::size() const { return impl_->documents.size(); }

std::string Documents::id(size_t row) const { return impl_->documents.id(row); }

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
  return Guard([&]() -> absl::Status {
    const auto& compiled = Access::Of(profile).compiled;
    Ranker ranker(compiled, Access::Of(profile).threads);
    RANKEX_ASSIGN_OR_RETURN(PreparedPhases prepared,
                            ranker.Prepare(impl_->documents, kGlobalPhase, budget_bytes));
    // Also forgets the work of profiles that only these documents still hold.
    std::erase_if(impl_->prepared, [&](const PreparedPhases& earlier) {
      return earlier.profile == compiled || earlier.profile.use_count() == 1;
    });
    impl_->prepared.push_back(std::move(prepared));
    return absl::OkStatus();
  });
}

}  // namespace rankex::api
