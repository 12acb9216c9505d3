// Applications and profiles.

#include <algorithm>

#include "absl/strings/match.h"
#include "api/access.h"
#include "profile/explanation.h"
#include "profile/listing.h"
#include "tensor/status_macros.h"

namespace rankex::api {
namespace {

constexpr int kMaxThreads = 1024;

rankex::Limits ToLimits(const Limits& given) {
  rankex::Limits limits;
  if (given.cells > 0) limits.cells = given.cells;
  if (given.nesting > 0) limits.nesting = given.nesting;
  if (given.nodes > 0) limits.nodes = given.nodes;
  if (given.scratch_bytes > 0) limits.scratch_bytes = given.scratch_bytes;
  return limits;
}

absl::Status ComputeOnHost(const HostFeature& feature, const Query& query,
                           absl::Span<const uint32_t> rows, Column& column) {
  const TensorType& type = column.type();
  if (!type.is_dense()) return Invalid("a host computes only numbers and dense tensors");
  std::vector<double> cells(rows.size() * type.subspace_size());
  const Status status = feature.compute(query, {rows.data(), rows.size()}, cells);
  if (!status.ok()) throw Error({status.code, absl::StrCat(feature.name, ": ", status.message)});
  for (size_t row = 0, next = 0; row < rows.size(); ++row) {
    void* subspace = column.AppendUninitialized();
    for (size_t i = 0; i < type.subspace_size(); ++i) {
      StoreCell(type.cell_type(), subspace, i, cells[next++]);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ProfileOptions> ToProfileOptions(const Options& options) {
  if (options.threads < 1 || options.threads > kMaxThreads) {
    return Invalid("the number of threads must be from 1 to ", kMaxThreads);
  }
  ProfileOptions result = {.expression = options.expression};
  for (const HostFeature& feature : options.features) {
    SuppliedFeature& supplied = result.supplied.emplace_back();
    supplied.name = feature.name;
    if (!feature.type.empty()) {
      RANKEX_ASSIGN_OR_RETURN(supplied.type, TensorType::Parse(feature.type));
    }
    if (!feature.compute) continue;
    supplied.compute = [feature](const void* query, absl::Span<const uint32_t> rows,
                                 Column& column) {
      return ComputeOnHost(feature, *static_cast<const Query*>(query), rows, column);
    };
  }
  return result;
}

std::vector<Feature> ListFeatures(const CompiledProfile& profile) {
  std::vector<Feature> features;
  for (const Input& input : profile.inputs()) {
    const InputSource& source = profile.bound().sources.at(input.name);
    const auto add = [&](Feature::Source from) {
      features.push_back({input.name, input.type.ToString(), from});
    };
    if (source.kind == InputSource::Kind::kSupplied) add(Feature::Source::kSupplied);
    if (source.kind == InputSource::Kind::kColumn && !source.defaults_to_one) {
      add(Feature::Source::kDocument);
    }
    if (source.kind == InputSource::Kind::kQuery && absl::StartsWith(input.name, "query(")) {
      add(Feature::Source::kQuery);
    }
  }
  return features;
}

absl::StatusOr<Profile> MakeProfile(const std::shared_ptr<const rankex::Application>& application,
                                    const std::string& profile, const ProfileOptions& options,
                                    int threads) {
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application->FindProfile(profile));
  auto [handle, impl] = Access::Make<Profile>();
  RANKEX_ASSIGN_OR_RETURN(impl->compiled, CompiledProfile::Compile(application, name, options));
  impl->threads = threads;
  impl->features = ListFeatures(*impl->compiled);
  return handle;
}

absl::StatusOr<Application> MakeApplication(absl::StatusOr<ApplicationFiles> files,
                                            const Limits& limits) {
  if (!files.ok()) return files.status();
  auto [handle, impl] = Access::Make<Application>();
  RANKEX_ASSIGN_OR_RETURN(impl->application,
                          rankex::Application::Load(*std::move(files), ToLimits(limits)));
  return handle;
}

// A value that the profile would pass over must not be dropped in silence.
absl::Status CheckSupplied(const BoundProfile& profile, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const auto source = profile.sources.find(name);
    const bool is_read =
        source != profile.sources.end() && (source->second.kind == InputSource::Kind::kSupplied ||
                                            source->second.kind == InputSource::Kind::kComputed);
    if (is_read || (source == profile.sources.end() && !profile.computed.contains(name))) continue;
    return Invalid("to supply ", name,
                   ", list it among the features that the profile is compiled with");
  }
  return absl::OkStatus();
}

using Work = absl::FunctionRef<absl::Status(Ranker&, const Search&)>;

absl::Status RunSearch(Ranker& ranker, const Documents& documents, const Query& query, Work work) {
  const auto& given = Access::Of(query);
  const BoundProfile& bound = ranker.profile().bound();
  RANKEX_RETURN_IF_ERROR(CheckSupplied(bound, given.supplied_names));
  std::optional<rankex::Query> with_defaults;
  if (bound.application->has_query_profiles()) {
    RANKEX_ASSIGN_OR_RETURN(rankex::Query made, bound.application->MakeQuery(given.request));
    for (const auto& [name, value] : given.query.inputs) made.inputs[name] = value;
    with_defaults = std::move(made);
  }
  Search search = {.documents = Access::Of(documents).documents,
                   .query = with_defaults ? *with_defaults : given.query,
                   .supplied = given.supplied_names.empty() ? nullptr : &given.supplied,
                   .host = &query};
  if (given.candidates) search.rows = *given.candidates;
  for (const PreparedPhases& prepared : Access::Of(documents).prepared) {
    if (prepared.profile.get() == &ranker.profile()) search.prepared = &prepared;
  }
  search.interrupt = [&given] {
    using Clock = std::chrono::steady_clock;
    if (given.cancelled) return absl::CancelledError("the query was cancelled");
    if (given.deadline == Clock::time_point::max() || Clock::now() < given.deadline) {
      return absl::OkStatus();
    }
    return absl::DeadlineExceededError("the query ran past its deadline");
  };
  return work(ranker, search);
}

// Runs a search on a ranker that an earlier query has warmed, if one is idle.
absl::Status WithRanker(const Profile& profile, const Documents& documents, const Query& query,
                        Work work) {
  const auto& impl = Access::Of(profile);
  std::unique_ptr<Ranker> ranker;
  if (const std::lock_guard lock(impl.idle_mutex); !impl.idle.empty()) {
    ranker = std::move(impl.idle.back());
    impl.idle.pop_back();
  }
  if (ranker == nullptr) ranker = std::make_unique<Ranker>(impl.compiled, impl.threads);
  absl::Status status = RunSearch(*ranker, documents, query, work);
  const std::lock_guard lock(impl.idle_mutex);
  impl.idle.push_back(std::move(ranker));
  return status;
}

std::map<std::string, Value> ByName(const std::vector<NamedNode>& names,
                                    const std::vector<Tensor>& values) {
  std::map<std::string, Value> named;
  for (size_t i = 0; i < values.size(); ++i) named.emplace(names[i].name, ToValue(values[i]));
  return named;
}

absl::StatusOr<std::shared_ptr<const CompiledProfile>> Outlined(const Profile& profile) {
  const auto& impl = Access::Of(profile);
  const std::lock_guard lock(impl.outlined_mutex);
  if (impl.outlined != nullptr) return impl.outlined;
  ProfileOptions options = impl.compiled->options();
  options.outline = true;
  const BoundProfile& bound = impl.compiled->bound();
  RANKEX_ASSIGN_OR_RETURN(impl.outlined,
                          CompiledProfile::Compile(bound.application, bound.name, options));
  return impl.outlined;
}

}  // namespace

Result<Application> Application::Load(const std::string& folder, const Limits& limits) {
  return GuardResult<Application>(
      [&] { return MakeApplication(ApplicationFiles::InFolder(folder), limits); });
}

Result<Application> Application::FromFiles(std::map<std::string, std::string> files,
                                           const Limits& limits) {
  return GuardResult<Application>(
      [&] { return MakeApplication(ApplicationFiles::InMemory(std::move(files)), limits); });
}

std::vector<std::string> Application::profiles() const {
  std::vector<std::string> names;
  for (const ProfileName& name : impl_->application->Profiles()) names.push_back(name.ToString());
  return names;
}

Result<Profile> Application::Compile(const std::string& profile, const Options& options) const {
  return GuardResult<Profile>([&]() -> absl::StatusOr<Profile> {
    RANKEX_ASSIGN_OR_RETURN(const ProfileOptions converted, ToProfileOptions(options));
    return MakeProfile(impl_->application, profile, converted, options.threads);
  });
}

Result<Profile> Profile::FromExpression(const std::string& expression, const Options& options,
                                        const Limits& limits) {
  return GuardResult<Profile>([&]() -> absl::StatusOr<Profile> {
    if (expression.empty()) return Invalid("the expression is empty");
    RANKEX_ASSIGN_OR_RETURN(ProfileOptions converted, ToProfileOptions(options));
    converted.expression = expression;
    converted.expression_alone = true;
    for (SuppliedFeature& feature : converted.supplied) feature.stage = StageByName(feature.name);
    return MakeProfile(rankex::Application::Empty(ToLimits(limits)), "", converted,
                       options.threads);
  });
}

const std::vector<Feature>& Profile::features() const { return impl_->features; }

const std::vector<std::string>& Profile::warnings() const {
  return impl_->compiled->bound().warnings;
}

Result<Ranking> Profile::Rank(const Documents& documents, const Query& query) const {
  Ranking result;
  const auto rank = [&](Ranker& ranker, const Search& search) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const rankex::Ranking ranking, ranker.Rank(search));
    const BoundProfile& bound = ranker.profile().bound();
    result.total = ranking.total;
    for (const rankex::Hit& hit : ranking.hits) {
      result.hits.push_back({hit.row, documents.id(hit.row), hit.score,
                             ByName(bound.match_features, hit.match_features),
                             ByName(bound.summary_features, hit.summary_features)});
    }
    return absl::OkStatus();
  };
  Status status = Guard([&] { return WithRanker(*this, documents, query, rank); });
  if (!status.ok()) return status;
  return result;
}

Status Profile::Score(const Documents& documents, const Query& query,
                      std::span<double> scores) const {
  const auto score = [&](Ranker& ranker, const Search& search) {
    return ranker.Score(search, {scores.data(), scores.size()});
  };
  return Guard([&] { return WithRanker(*this, documents, query, score); });
}

Result<std::vector<Value>> Profile::Evaluate(const Documents& documents, const Query& query) const {
  std::vector<Value> values;
  const auto evaluate = [&](Ranker& ranker, const Search& search) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const Column column, ranker.Evaluate(search));
    for (size_t row = 0; row < column.size(); ++row) values.push_back(ToValue(column.Get(row)));
    return absl::OkStatus();
  };
  Status status = Guard([&] { return WithRanker(*this, documents, query, evaluate); });
  if (!status.ok()) return status;
  return values;
}

Result<Explanation> Profile::Explain(const Documents& documents, const Query& query, uint32_t row,
                                     bool tree_paths) const {
  Explanation result;
  const auto explain = [&](Ranker& ranker, const Search& search) -> absl::Status {
    const bool alone = ranker.profile().options().expression_alone;
    RANKEX_RETURN_IF_ERROR(alone ? ranker.Evaluate(search).status() : ranker.Rank(search).status());
    uint32_t position = 0;
    while (position < search.size() && search.row(position) != row) ++position;
    if (position == search.size()) return Invalid("row ", row, " is not among the candidates");
    RANKEX_ASSIGN_OR_RETURN(const auto explanation, rankex::Explain(ranker, position, tree_paths));
    result = {explanation.ToText(), explanation.ToJson()};
    return absl::OkStatus();
  };
  Status status = Guard([&]() -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const auto outlined, Outlined(*this));
    Ranker ranker(outlined, impl_->threads);
    return RunSearch(ranker, documents, query, explain);
  });
  if (!status.ok()) return status;
  return result;
}

std::string Profile::Program() const { return ListPrograms(*impl_->compiled); }

Result<Value> Evaluate(const std::string& expression, const std::map<std::string, Value>& inputs) {
  return GuardResult<Value>([&]() -> absl::StatusOr<Value> {
    if (expression.empty()) return Invalid("the expression is empty");
    ProfileOptions options = {.expression = expression, .expression_alone = true};
    Query query;
    for (const auto& [spelling, value] : inputs) {
      RANKEX_ASSIGN_OR_RETURN(const std::string name, NormalFeatureName(spelling));
      options.supplied.push_back({name, Access::Of(value).tensor.type(), Stage::kQuery});
      query.SetInput(name, value);
    }
    RANKEX_ASSIGN_OR_RETURN(const Profile profile,
                            MakeProfile(rankex::Application::Empty(), "", options, 1));
    for (const Input& need : Access::Of(profile).compiled->Needs()) {
      const InputSource& source = Access::Of(profile).compiled->bound().sources.at(need.name);
      return ErrorAt(source.first_use, absl::StrCat("there is no value for ", need.name));
    }
    return profile.Evaluate(Documents(1), query).value()[0];
  });
}

}  // namespace rankex::api
