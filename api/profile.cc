// Applications and profiles.

#include <algorithm>

#include "absl/strings/match.h"
#include "api/access.h"
#include "base/status.h"
#include "profile/rank/listing.h"
#include "profile/vespa/differences.h"

namespace rankex::api {
namespace {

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
                                    const std::string& profile, ProfileOptions options,
                                    int threads = 1, FeedFile* file = nullptr) {
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application->FindProfile(profile));
  if (file != nullptr) {
    auto& from = Access::Of(*file);
    RANKEX_RETURN_IF_ERROR(from.Start(application, *name.schema));
    if (!from.supplied) from.supplied = from.feed->Supplied();
    options.AddFed(*from.supplied);
  }
  for (SuppliedFeature& feature : options.supplied) {
    if (options.expression_alone && feature.stage == Stage::kPair) {
      feature.stage = StageByName(feature.name);
    }
  }
  RANKEX_ASSIGN_OR_RETURN(const auto compiled,
                          CompiledProfile::Compile(application, name, options));
  if (file != nullptr) RANKEX_RETURN_IF_ERROR(CheckNeeds(*compiled));
  return ToProfile(compiled, threads);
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

std::vector<std::string> Names(const std::vector<NamedNode>& nodes) {
  std::vector<std::string> names(nodes.size());
  std::ranges::transform(nodes, names.begin(), &NamedNode::name);
  return names;
}

}  // namespace

absl::Status CheckNeeds(const CompiledProfile& profile) {
  for (const Input& need : profile.Needs()) {
    if (std::ranges::count(profile.options().supplied, need.name, &SuppliedFeature::name) == 0) {
      return profile.NotSupplied(need.name);
    }
  }
  return absl::OkStatus();
}

Profile ToProfile(const std::shared_ptr<const CompiledProfile>& compiled, int threads) {
  auto [handle, impl] = Access::Make<Profile>();
  impl->compiled = compiled;
  if (compiled->options().outline) impl->outlined = compiled;
  impl->threads = threads;
  impl->features = ListFeatures(*compiled);
  return handle;
}

std::vector<Doubt> FindDoubts(const CompiledProfile& profile, const Query& query,
                              const Search& search) {
  const auto& given = Access::Of(query);
  std::vector<Doubt> doubts =
      profile.reviewer().Review(given.query, search.query, search.documents);
  for (const std::string& name : given.supplied_names) {
    if (profile.bound().sources.contains(name)) continue;
    doubts.push_back({name, absl::StrCat(name, " is supplied, but the profile does not read it")});
  }
  return doubts;
}

absl::StatusOr<const rankex::Query*> WholeQuery(const rankex::Application& application,
                                                const Query& query,
                                                std::optional<rankex::Query>& storage) {
  const auto& given = Access::Of(query);
  if (!application.has_query_profiles()) return &given.query;
  absl::StatusOr<rankex::Query> whole = application.MakeQuery(given.request);
  if (!whole.ok()) return given.place.empty() ? whole.status() : At(given.place, whole.status());
  storage = *std::move(whole);
  for (const auto& [name, value] : given.query.inputs) {
    if (value.tensor) storage->inputs[name] = value;  // Those in text were among the keys.
  }
  return &*storage;
}

absl::Status RunSearch(Ranker& ranker, const Documents& documents, const Query& query, Work work) {
  const auto& given = Access::Of(query);
  const BoundProfile& bound = ranker.profile().bound();
  RANKEX_RETURN_IF_ERROR(CheckSupplied(bound, given.supplied_names));
  std::optional<rankex::Query> storage;
  RANKEX_ASSIGN_OR_RETURN(const rankex::Query* const whole,
                          WholeQuery(*bound.application, query, storage));
  Search search = {.documents = Access::Of(documents).documents,
                   .query = *whole,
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

absl::Status WithRanker(const Profile& profile, const Documents& documents, const Query& query,
                        Work work) {
  const auto& impl = Access::Of(profile);
  return impl.rankers.With(impl.compiled, impl.threads, [&](Ranker& ranker) {
    return RunSearch(ranker, documents, query, work);
  });
}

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

Result<std::string> Application::ProfileFor(const Query& query) const {
  return GuardResult<std::string>([&]() -> absl::StatusOr<std::string> {
    std::optional<rankex::Query> storage;
    RANKEX_ASSIGN_OR_RETURN(const auto* whole, WholeQuery(*impl_->application, query, storage));
    RANKEX_ASSIGN_OR_RETURN(const ProfileName name, impl_->application->FindProfile(*whole));
    return name.ToString();
  });
}

Result<std::vector<std::string>> Application::ProfilesFor(const Query& query) const {
  return GuardResult<std::vector<std::string>>([&]() -> absl::StatusOr<std::vector<std::string>> {
    std::optional<rankex::Query> storage;
    RANKEX_ASSIGN_OR_RETURN(const auto* whole, WholeQuery(*impl_->application, query, storage));
    RANKEX_ASSIGN_OR_RETURN(const auto profiles, impl_->application->FindProfiles(*whole));
    std::vector<std::string> names(profiles.size());
    std::ranges::transform(profiles, names.begin(), &ProfileName::ToString);
    return names;
  });
}

Result<Profile> Application::Compile(const std::string& profile, const Options& options) const {
  return GuardResult<Profile>([&]() -> absl::StatusOr<Profile> {
    RANKEX_ASSIGN_OR_RETURN(const ProfileOptions converted, ToProfileOptions(options));
    return MakeProfile(impl_->application, profile, converted, options.threads, options.feed);
  });
}

Result<Profile> Profile::FromExpression(const std::string& expression, const Options& options,
                                        const Limits& limits) {
  return GuardResult<Profile>([&]() -> absl::StatusOr<Profile> {
    if (expression.empty()) return Invalid("the expression is empty");
    RANKEX_ASSIGN_OR_RETURN(ProfileOptions converted, ToProfileOptions(options));
    converted.expression = expression;
    converted.expression_alone = true;
    return MakeProfile(rankex::Application::Empty(ToLimits(limits)), "", converted, options.threads,
                       options.feed);
  });
}

std::string Profile::name() const {
  const CompiledProfile& compiled = *impl_->compiled;
  return compiled.options().expression_alone ? "" : compiled.bound().name.ToString();
}

bool Profile::reranks() const {
  const auto& scores = impl_->compiled->bound().scores;
  return scores[kSecondPhase] != kNoNode || scores[kGlobalPhase] != kNoNode;
}

std::vector<std::string> Profile::match_features() const {
  return Names(impl_->compiled->bound().match_features);
}

std::vector<std::string> Profile::summary_features() const {
  return Names(impl_->compiled->bound().summary_features);
}

const std::vector<Feature>& Profile::features() const { return impl_->features; }

bool Profile::IsText(const std::string& feature) const {
  const Field* field = impl_->compiled->bound().AttributeOf(feature);
  return field != nullptr && field->holds(FieldType::Kind::kString);
}

bool Profile::Computes(const std::string& feature) const {
  const auto& sources = impl_->compiled->bound().sources;
  const auto source = sources.find(feature);
  return source != sources.end() && source->second.kind == InputSource::Kind::kComputed;
}

const std::vector<std::string>& Profile::warnings() const {
  return impl_->compiled->bound().warnings;
}

std::vector<Difference> Profile::DifferencesInVespa() const {
  std::vector<Difference> differences;
  for (const auto& [place, cause, remedy] : FindVespaDifferences(impl_->compiled->bound())) {
    differences.push_back({place, cause, remedy});
  }
  return differences;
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

Result<std::vector<std::string>> Profile::Review(const Documents& documents,
                                                 const Query& query) const {
  std::vector<std::string> warnings;
  const auto review = [&](Ranker& ranker, const Search& search) {
    warnings = ToWarnings(FindDoubts(ranker.profile(), query, search));
    return absl::OkStatus();
  };
  Status status = Guard([&] { return WithRanker(*this, documents, query, review); });
  if (!status.ok()) return status;
  return warnings;
}

Result<std::string> Profile::Describe(const Query& query, const std::string& stemming) const {
  return GuardResult<std::string>([&]() -> absl::StatusOr<std::string> {
    const BoundProfile& bound = impl_->compiled->bound();
    std::optional<rankex::Query> storage;
    RANKEX_ASSIGN_OR_RETURN(const auto* whole, WholeQuery(*bound.application, query, storage));
    RANKEX_ASSIGN_OR_RETURN(const QueryTree tree, bound.TreeOf(*whole, stemming));
    RANKEX_RETURN_IF_ERROR(tree.obstacle);
    return tree.root.ToString();
  });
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
                            MakeProfile(rankex::Application::Empty(), "", options));
    for (const Feature& read : profile.features()) {
      // In a rank profile a query's input that is not given is 0. Here it is a slip.
      const auto is_it = [&](const SuppliedFeature& given) { return given.name == read.name; };
      if (std::any_of(options.supplied.begin(), options.supplied.end(), is_it)) continue;
      const InputSource& source = Access::Of(profile).compiled->bound().sources.at(read.name);
      return ErrorAt(source.first_use, absl::StrCat("there is no value for ", read.name));
    }
    return profile.Evaluate(Documents(1), query).value()[0];
  });
}

}  // namespace rankex::api
