#include "relevance/test_runner.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "relevance/judge.h"
#include "search/documents/feed.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kFeedsKept = 4;

struct PlacedRequest {
  std::string place;
  Request request;
};

// At least one.
absl::StatusOr<std::vector<PlacedRequest>> ReadRequests(const TestCase& test) {
  RANKEX_ASSIGN_OR_RETURN(const auto stream, OpenSource(test.query, "query"));
  std::vector<PlacedRequest> requests;
  while (true) {
    RANKEX_ASSIGN_OR_RETURN(const std::optional<JsonValue> body, stream->Next());
    if (!body) break;
    RANKEX_ASSIGN_OR_RETURN(Request request, ReadRequest(*body));
    requests.push_back({stream->Place(), std::move(request)});
  }
  if (requests.empty() && !test.query.path.empty()) {
    return Invalid(test.query.path, ": the file holds no query");
  }
  if (requests.empty()) requests.emplace_back();
  return requests;
}

absl::StatusOr<Query> MakeQuery(const TestCase& test, const Request& given,
                                const Application& application) {
  Request request = {{"hits", absl::StrCat(UINT32_MAX)}};
  request.insert(request.end(), given.begin(), given.end());
  if (!test.profile.empty()) request.push_back({"ranking.profile", test.profile});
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

absl::StatusOr<std::string> TestRunner::Run(Trial& trial) {
  const TestCase& test = trial.test;
  RANKEX_ASSIGN_OR_RETURN(Loaded* const loaded, Load(test.application));
  const Application& application = *loaded->application;
  RANKEX_ASSIGN_OR_RETURN(Query query, MakeQuery(test, trial.request, application));
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name,
                          application.FindProfile(query.profile, query.schema()));
  ProfileOptions options = options_.profile;
  options.expression = test.expression;
  // An expression whose test is about hits stands in for the first phase.
  options.expression_alone = !test.expression.empty() && !test.is_about_hits();
  options.outline = true;
  TestFeed* feed = test.documents.empty() ? nullptr : &FeedOf(test, application, *name.schema);
  if (feed != nullptr) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<FedFeature> fed, feed->Supplied());
    options.AddFed(fed);
  }
  RANKEX_RETURN_IF_ERROR(SupplyFeatures(test, query, options));

  std::shared_ptr<const CompiledProfile>& profile = loaded->profiles[CompileKey(name, options)];
  if (profile == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(profile, CompiledProfile::Compile(loaded->application, name, options));
  }
  RANKEX_RETURN_IF_ERROR(feed != nullptr ? feed->Provide(profile->document_needs())
                                         : CheckNeedsNoDocuments(*profile));
  const Documents lone(1);
  const RowFinder lone_row(lone);
  const Search search = {feed != nullptr ? feed->documents() : lone, query};
  Review(test, trial.request, search, *profile, trial.unread.emplace(), trial.warnings);
  Ranker ranker(profile);
  TestOutcome outcome = {ranker, search.documents, feed != nullptr ? feed->rows() : lone_row,
                         std::nullopt, Column()};
  if (options.expression_alone) {
    RANKEX_ASSIGN_OR_RETURN(outcome.values, ranker.Evaluate(search));
  } else {
    RANKEX_ASSIGN_OR_RETURN(outcome.ranking, ranker.Rank(search));
  }
  if (std::optional<Coverage>& coverage = loaded->coverage) {
    RANKEX_RETURN_IF_ERROR(coverage->Record(ranker));
  }
  Judge judge(test, outcome);
  if (test.snapshot && options_.update_snapshots) {
    RANKEX_ASSIGN_OR_RETURN(trial.snapshot, judge.Snapshot());
  }
  return judge.Verdict(trial.snapshot);
}

TestResult TestRunner::RunTest(const TestCase& test, size_t number, Snapshots& snapshots,
                               UnreadValues& unread) {
  TestResult result = {.line = test.line, .name = test.name};
  const absl::StatusOr<std::vector<PlacedRequest>> requests = ReadRequests(test);
  if (!requests.ok()) {
    unread.Excuse(test);
    result.failure = Failure(test, requests.status());
    return result;
  }
  // What any of its queries leaves unread.
  std::optional<std::map<UnreadValues::Value, std::string>> values;
  for (size_t i = 0; i < requests->size() && result.failure.empty(); ++i) {
    const auto& [place, request] = (*requests)[i];
    Trial trial = {test, request, snapshots.Of(test, i + 1)};
    result.failure = Failure(test, Run(trial));
    if (!result.failure.empty() && requests->size() > 1) result.failure.insert(0, place + ": ");
    if (trial.unread && !values) values.emplace();
    if (trial.unread) values->merge(*trial.unread);
    std::ranges::move(trial.warnings, std::back_inserter(result.warnings));
  }
  values ? unread.AddRun(number, test, *values) : unread.Excuse(test);
  return result;
}

std::vector<TestResult> TestRunner::RunFile(const std::string& path) {
  const auto failed_file = [&](const absl::Status& status) {
    return TestResult{path, 1, "the file", std::string(status.message())};
  };
  const absl::StatusOr<std::vector<TestCase>> tests = ReadTestFile(path);
  if (!tests.ok()) return {failed_file(tests.status())};
  absl::StatusOr<Snapshots> snapshots = Snapshots::Read(path);
  if (!snapshots.ok()) return {failed_file(snapshots.status())};

  std::vector<TestResult> results;
  UnreadValues unread;
  for (const TestCase& test : *tests) {
    if (!absl::StrContains(test.name, options_.filter)) {
      unread.Excuse(test);
      continue;
    }
    const auto start = std::chrono::steady_clock::now();
    TestResult& result = results.emplace_back(RunTest(test, results.size(), *snapshots, unread));
    result.file = path;
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  for (const auto& [number, complaint] : unread.Complaints()) {
    std::string& failure = results[number].failure;
    failure = absl::StrCat(complaint, failure.empty() ? "" : "\n", failure);
  }
  if (options_.update_snapshots && !results.empty()) {
    const absl::Status status = snapshots->Write(*tests, options_.filter.empty());
    if (!status.ok()) results.push_back(failed_file(status));
  }
  return results;
}

std::string TestRunner::CoverageReport() const {
  std::string report;
  for (const auto& [path, loaded] : applications_) {
    if (loaded.coverage) absl::StrAppend(&report, path, ": ", loaded.coverage->Report());
  }
  return report;
}

}  // namespace rankex
