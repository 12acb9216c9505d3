#include "relevance/test_runner.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "relevance/gate.h"
#include "relevance/judge.h"
#include "relevance/property.h"
#include "search/documents/feed.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kFeedsKept = 4;

// At least one.
absl::StatusOr<std::vector<PlacedRequest>> ReadRequests(const TestCase& test) {
  RANKEX_ASSIGN_OR_RETURN(auto stream, OpenSource(test.query, "query"));
  RANKEX_ASSIGN_OR_RETURN(std::vector<PlacedRequest> requests, ReadQueryFile(std::move(stream)));
  if (requests.empty() && !test.query.path.empty()) {
    return Invalid(test.query.path, ": the file holds no query");
  }
  if (requests.empty()) requests.emplace_back();
  return requests;
}

// For all the hits, unless the request says.
absl::StatusOr<Query> MakeQuery(const std::string& profile, const Request& given,
                                const Application& application) {
  Request request = {{"hits", absl::StrCat(UINT32_MAX)}};
  request.insert(request.end(), given.begin(), given.end());
  if (!profile.empty()) request.push_back({"ranking.profile", profile});
  return application.MakeQuery(request);
}

// The type that a literal or a JSON tensor gives itself.
std::optional<TensorType> OwnType(const std::string& value) {
  const absl::StatusOr<Tensor> tensor =
      value.starts_with("tensor") ? ParseLiteral(value) : ParseJsonTensor(value);
  if (!tensor.ok() || tensor->type().is_scalar()) return std::nullopt;
  return tensor->type();
}

// The test's features are the same for every document, so they come with the query.
absl::Status SupplyFeatures(const TestCase& test, Query& query, ProfileOptions& options) {
  for (const auto& [spelling, value] : test.features) {
    RANKEX_ASSIGN_OR_RETURN(const std::string name, NormalFeatureName(spelling));
    const std::optional<std::string> input = InputOfKey(name);
    query.inputs[input.value_or(name)] = {.text = value};
    // A profile's inputs keep the types that it declares.
    const bool tests_a_profile = !query.profile.empty() || test.expression.empty();
    if (input && (tests_a_profile || !OwnType(value))) continue;
    options.supplied.push_back({name, OwnType(value), Stage::kQuery});
  }
  return absl::OkStatus();
}

std::string CompileKey(const ProfileName& name, const ProfileOptions& options) {
  std::string key =
      absl::StrCat(name.ToString(), " ", options.expression_alone, " ", Quote(options.expression));
  for (const SuppliedFeature& feature : options.supplied) {
    absl::StrAppend(&key, " ", feature.name, " ", feature.type ? feature.type->ToString() : "", " ",
                    StageName(feature.stage), feature.logged);
  }
  return key;
}

absl::Status CheckNeedsNoDocuments(const CompiledProfile& profile) {
  std::vector<std::string> missing;
  for (const Input& input : profile.inputs()) {
    const InputSource& source = profile.bound().sources.at(input.name);
    const bool from_documents = source.kind == InputSource::Kind::kColumn ||
                                source.kind == InputSource::Kind::kSupplied ||
                                !source.indexes.empty();
    if (from_documents && !source.defaults_to_one) missing.push_back(input.name);
  }
  if (missing.empty()) return absl::OkStatus();
  const std::vector<std::string>& warnings = profile.bound().warnings;
  return Invalid("the test has no documents, and gives no value under `features` for ",
                 absl::StrJoin(missing, ", "), warnings.empty() ? "" : "\n" + warnings[0]);
}

// What the test gives in vain goes into `unread`, and what it lacks into `warnings`.
void Review(const TestCase& test, const Request& request, const Search& search,
            const CompiledProfile& profile, std::map<UnreadValues::Value, std::string>& unread,
            std::vector<std::string>& warnings) {
  Query own;
  own.Set(request).IgnoreError();  // It is part of the search's.
  const bool is_file = !test.query.path.empty();
  for (Doubt& doubt : profile.reviewer().Review(own, search.query, search.documents)) {
    if (doubt.key.empty()) {
      warnings.push_back(std::move(doubt.message));
      continue;
    }
    // A query's file also serves other profiles, and other programs.
    const std::optional<std::string> input = InputOfKey(doubt.key);
    if (!is_file) {
      unread[{test.query_place, doubt.key}] = std::move(doubt.message);
    } else if (!input) {
      warnings.push_back(absl::StrCat(test.query.path, ": ", doubt.message));
    } else if (!profile.bound().application->MentionsInput(*input)) {
      unread[{test.query_place, doubt.key}] = absl::StrCat(test.query.path, ": ", doubt.message);
    }
  }
  for (size_t i = 0; i < test.features.size(); ++i) {
    const std::string name = NormalFeatureName(test.features[i].first).value_or("");
    if (profile.reviewer().Reads(InputOfKey(name).value_or(name), search.query)) continue;
    std::vector<std::string> names;
    for (const Input& input : profile.inputs()) names.push_back(input.name);
    unread[{test.feature_places[i]}] =
        absl::StrCat("nothing reads ", name, ", which `features` gives", Suggest(name, names));
  }
}

absl::Status Cover(Coverage* coverage, const std::shared_ptr<const CompiledProfile>& profile,
                   const Search& search) {
  if (coverage == nullptr) return absl::OkStatus();
  Ranker ranker(profile);
  RANKEX_RETURN_IF_ERROR(ranker.Rank(search).status());
  return coverage->Record(ranker);
}

std::string Failure(const TestCase& test, const absl::StatusOr<std::string>& verdict) {
  const absl::string_view error = verdict.status().message();
  if (!test.error) return verdict.ok() ? *verdict : std::string(error);
  if (!verdict.ok() && absl::StrContains(error, *test.error)) return "";
  return absl::StrCat("expected an error with ", Quote(*test.error), ", but ",
                      verdict.ok() ? "there was none" : "got: ", error);
}

}  // namespace

absl::StatusOr<TestRunner::Loaded*> TestRunner::Load(const std::string& folder) {
  const std::unique_ptr<char, decltype(&free)> real(realpath(folder.c_str(), nullptr), free);
  Loaded& loaded = applications_[real ? real.get() : folder];
  if (loaded.application != nullptr) return &loaded;
  RANKEX_ASSIGN_OR_RETURN(loaded.application, folder.empty()
                                                  ? Application::Empty(options_.limits)
                                                  : Application::Load(folder, options_.limits));
  if (options_.coverage && !folder.empty()) loaded.coverage.emplace(loaded.application);
  return &loaded;
}

TestFeed& TestRunner::FeedOf(const TestCase& test, const Application& application,
                             const Schema& schema) {
  const auto known =
      std::ranges::find_if(feeds_, [&](const TestFeed& feed) { return feed.Serves(test, schema); });
  if (known != feeds_.end()) {
    feeds_.splice(feeds_.begin(), feeds_, known);
  } else {
    if (feeds_.size() == kFeedsKept) feeds_.pop_back();
    feeds_.emplace_front(test, application, schema);
  }
  return feeds_.front();
}

absl::StatusOr<TestRunner::Subject> TestRunner::Prepare(Trial& trial, const Request& request,
                                                        const std::string& baseline) {
  const TestCase& test = trial.test;
  Subject subject;
  RANKEX_ASSIGN_OR_RETURN(Loaded* const found, Load(test.application));
  Loaded& loaded = *found;
  const Application& original = *loaded.application;
  const bool is_changed = stand_in_.original == &original;
  const auto& application = is_changed ? stand_in_.application : loaded.application;
  RANKEX_ASSIGN_OR_RETURN(subject.query,
                          MakeQuery(baseline.empty() ? test.profile : baseline, request, original));
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application->FindProfile(subject.query));
  if (test.ranks_all) subject.query.ranks_all = true;
  ProfileOptions options = options_.profile;
  if (baseline.empty()) options.expression = test.expression;
  // An expression whose test is about hits stands in for the first phase.
  options.expression_alone = !test.expression.empty() && !test.is_about_hits() && test.gate.empty();
  options.outline = !is_changed;
  if (!test.documents.empty() && test.claims.empty()) {
    subject.feed = &FeedOf(test, original, original.schemas().at(name.schema->name));
    RANKEX_ASSIGN_OR_RETURN(const std::vector<FedFeature> fed, subject.feed->Supplied());
    options.AddFed(fed);
  }
  RANKEX_RETURN_IF_ERROR(SupplyFeatures(test, subject.query, options));
  SupplyVariables(test, options);

  trial.application = &original;
  trial.reach.profiles.insert(*loaded.tested.insert(name.ToString()).first);
  auto& profile = (is_changed ? stand_in_.profiles : loaded.profiles)[CompileKey(name, options)];
  if (profile == nullptr) {
    auto compiled = CompiledProfile::Compile(application, name, options);
    if (is_changed && !test.error) stand_in_.compiles.Update(compiled.status());
    RANKEX_ASSIGN_OR_RETURN(profile, std::move(compiled));
  }
  for (const BoundCall& call : profile->bound().calls) trial.reach.functions.insert(call.function);
  if (subject.feed != nullptr)
    RANKEX_RETURN_IF_ERROR(subject.feed->Provide(profile, subject.query));
  subject.profile = profile;
  if (loaded.coverage && !is_changed) subject.coverage = &*loaded.coverage;
  return subject;
}

absl::StatusOr<std::string> TestRunner::RunQuery(Trial& trial, const Request& request,
                                                 std::string& snapshot) {
  const TestCase& test = trial.test;
  RANKEX_ASSIGN_OR_RETURN(const Subject subject, Prepare(trial, request));
  const auto& [coverage, query, profile, feed] = subject;
  if (feed == nullptr && test.claims.empty())
    RANKEX_RETURN_IF_ERROR(CheckNeedsNoDocuments(*profile));
  const Documents lone(1);
  const RowFinder lone_row(lone);
  const Search search = {feed != nullptr ? feed->documents() : lone, query};
  if (!trial.unread) trial.unread.emplace();
  Ranker ranker(profile);
  if (!test.claims.empty()) {
    std::vector<std::string> lacking;  // The made-up features stand in for all that.
    Review(test, request, search, *profile, *trial.unread, lacking);
    return CheckClaims(test, ranker, query, coverage);
  }
  Review(test, request, search, *profile, *trial.unread, trial.warnings);
  RANKEX_ASSIGN_OR_RETURN(const Query own, trial.application->MakeQuery(request));
  TestOutcome outcome = {ranker,       search.documents, feed != nullptr ? feed->rows() : lone_row,
                         std::nullopt, Column(),         own.hits};
  if (profile->options().expression_alone) {
    RANKEX_ASSIGN_OR_RETURN(outcome.values, ranker.Evaluate(search));
  } else {
    RANKEX_ASSIGN_OR_RETURN(outcome.ranking, ranker.Rank(search));
  }
  if (coverage != nullptr) RANKEX_RETURN_IF_ERROR(coverage->Record(ranker));
  Judge judge(test, outcome);
  if (test.snapshot && options_.update_snapshots && stand_in_.original == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(snapshot, judge.Snapshot());
  }
  return judge.Verdict(snapshot);
}

absl::StatusOr<std::string> TestRunner::RunGate(Trial& trial,
                                                const std::vector<PlacedRequest>& requests) {
  const TestCase& test = trial.test;
  RANKEX_ASSIGN_OR_RETURN(const Judgments judgments, Judgments::Read(test.qrels));
  std::vector<Contender> contenders(1);
  for (const std::string& name : BaselinesOf(test.gate)) contenders.push_back({name});
  std::vector<Topic> topics;
  const TestFeed* feed = nullptr;
  for (const auto& [place, request] : requests) {
    RANKEX_ASSIGN_OR_RETURN(const Subject subject, Prepare(trial, request));
    contenders[0].profiles.push_back(subject.profile);
    for (Contender& baseline : absl::MakeSpan(contenders).subspan(1)) {
      RANKEX_ASSIGN_OR_RETURN(const Subject other, Prepare(trial, request, baseline.name));
      if (other.profile == subject.profile)
        return Invalid("the gate compares ", baseline.name, " with itself");
      if (other.feed != subject.feed) return Invalid("a gate ranks the documents of one schema");
      baseline.profiles.push_back(other.profile);
    }
    if (feed != nullptr && feed != subject.feed)
      return Invalid("a gate ranks the documents of one schema");
    feed = subject.feed;
    const Query& query = subject.query;
    const std::string id = query.id.empty() ? absl::StrCat(topics.size() + 1) : query.id;
    if (judgments.by_query().contains(id)) {
      if (!trial.unread) trial.unread.emplace();
      Review(test, request, {feed->documents(), query}, *subject.profile, *trial.unread,
             trial.warnings);
      RANKEX_RETURN_IF_ERROR(Cover(subject.coverage, subject.profile, {feed->documents(), query}));
    }
    const auto search = [feed, query](Ranker& ranker, Topic::Work work) {
      return work(ranker, {feed->documents(), query});
    };
    topics.push_back({id, place, query.text, search});
  }
  contenders[0].name =
      test.expression.empty() ? contenders[0].profiles[0]->bound().name.profile : "(expression)";
  RANKEX_ASSIGN_OR_RETURN(const Collection collection,
                          Collection::Make(feed->documents(), std::move(topics), &judgments));
  trial.warnings.insert(trial.warnings.end(), collection.warnings().begin(),
                        collection.warnings().end());
  return JudgeGate(test, collection, contenders);
}

std::string TestRunner::RunTest(Trial& trial, size_t number, Snapshots& snapshots,
                                UnreadValues& unread) {
  const TestCase& test = trial.test;
  const absl::StatusOr<std::vector<PlacedRequest>> requests = ReadRequests(test);
  std::string failure;
  if (!requests.ok()) {
    failure = Failure(test, requests.status());
  } else if (!test.gate.empty()) {
    failure = Failure(test, RunGate(trial, *requests));
  } else {
    for (size_t i = 0; i < requests->size() && failure.empty(); ++i) {
      const auto& [place, request] = (*requests)[i];
      failure = Failure(test, RunQuery(trial, request, snapshots.Of(test, i + 1)));
      if (!failure.empty() && requests->size() > 1) failure.insert(0, place + ": ");
    }
  }
  trial.unread ? unread.AddRun(number, test, *trial.unread) : unread.Excuse(test);
  return failure;
}

std::vector<TestResult> TestRunner::RunFile(const std::string& path) {
  const auto failed_file = [&](const absl::Status& status) {
    return TestResult{path, 1, "the file", std::string(status.message())};
  };
  absl::StatusOr<std::vector<TestCase>> tests = ReadTestFile(path);
  if (!tests.ok()) return {failed_file(tests.status())};
  absl::StatusOr<Snapshots> snapshots = Snapshots::Read(path);
  if (!snapshots.ok()) return {failed_file(snapshots.status())};

  std::vector<TestResult> results;
  std::vector<TestFile::Run> runs;
  UnreadValues unread;
  for (const TestCase& test : *tests) {
    if (!absl::StrContains(test.name, options_.filter)) {
      unread.Excuse(test);
      continue;
    }
    const auto start = std::chrono::steady_clock::now();
    Trial trial = {test};
    const std::string failure = RunTest(trial, results.size(), *snapshots, unread);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    results.push_back(
        {path, test.line, test.name, failure, time.count(), std::move(trial.warnings)});
    runs.push_back({static_cast<size_t>(&test - tests->data()), time.count(), trial.application,
                    std::move(trial.reach)});
  }
  for (const auto& [number, complaint] : unread.Complaints()) {
    std::string& failure = results[number].failure;
    failure = absl::StrCat(complaint, failure.empty() ? "" : "\n", failure);
  }
  if (options_.update_snapshots && !results.empty()) {
    const absl::Status status = snapshots->Write(*tests, options_.filter.empty());
    if (!status.ok()) results.push_back(failed_file(status));
  }
  if (options_.remembers) {
    std::ranges::stable_sort(runs, {}, &TestFile::Run::seconds);
    files_.push_back({*std::move(tests), *std::move(snapshots), std::move(runs)});
  }
  return results;
}

std::string TestRunner::RunFileAgain(TestFile& file,
                                     absl::FunctionRef<bool(const TestReach&)> affected) {
  UnreadValues unread;
  std::vector<bool> is_run(file.tests.size());
  for (const TestFile::Run& run : file.runs) {
    if (run.application != stand_in_.original || !affected(run.reach)) continue;
    Trial trial = {file.tests[run.test]};
    if (!RunTest(trial, run.test, file.snapshots, unread).empty()) return trial.test.name;
    is_run[run.test] = true;
  }
  for (size_t i = 0; i < file.tests.size(); ++i) {
    if (!is_run[i]) unread.Excuse(file.tests[i]);
  }
  const auto complaints = unread.Complaints();
  return complaints.empty() ? "" : file.tests[complaints[0].first].name;
}

absl::StatusOr<std::string> TestRunner::RunAgain(
    const Application& original, std::shared_ptr<const Application> changed,
    absl::FunctionRef<bool(const TestReach&)> affected) {
  stand_in_ = {&original, std::move(changed)};
  std::string failed;
  for (size_t i = 0; i < files_.size() && failed.empty(); ++i)
    failed = RunFileAgain(files_[i], affected);
  RANKEX_RETURN_IF_ERROR(std::exchange(stand_in_, {}).compiles);
  return failed;
}

std::vector<std::pair<std::shared_ptr<const Application>, std::set<std::string>>>
TestRunner::TestedProfiles() const {
  std::vector<std::pair<std::shared_ptr<const Application>, std::set<std::string>>> all;
  for (const auto& [path, loaded] : applications_) {
    if (loaded.application != nullptr) all.emplace_back(loaded.application, loaded.tested);
  }
  return all;
}

std::string TestRunner::CoverageReport() const {
  std::string report;
  for (const auto& [path, loaded] : applications_) {
    if (loaded.coverage) absl::StrAppend(&report, path, ": ", loaded.coverage->Report());
  }
  return report;
}

}  // namespace rankex
