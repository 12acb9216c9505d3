#include "profile/testing/test_runner.h"

#include <chrono>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "profile/documents/feed.h"
#include "profile/testing/judge.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

constexpr int kSnapshotVersion = 1;

// As JSON, by the name of the test.
using Snapshots = std::map<std::string, std::string>;

absl::Status ReadSnapshots(const std::string& path, Snapshots& snapshots) {
  const absl::StatusOr<std::string> text = ReadText(path);
  if (!text.ok()) return absl::IsNotFound(text.status()) ? absl::OkStatus() : text.status();
  JsonParser parser;
  const absl::StatusOr<JsonValue> root = parser.Parse(*text);
  if (!root.ok()) return At(path, root.status());
  const std::optional<JsonValue> version = root->Find("version");
  const std::optional<JsonValue> all = root->Find("snapshots");
  if (!version || !all || version->ToNumber().value_or(0) != kSnapshotVersion) {
    return Invalid(path, ": expected snapshots of version ", kSnapshotVersion);
  }
  return all->ForEachMember([&](absl::string_view name, JsonValue value) {
    snapshots[std::string(name)] = value.ToJson();
    return absl::OkStatus();
  });
}

// Keeps only those of tests that still exist.
absl::Status WriteSnapshots(const std::string& path, const std::vector<TestCase>& tests,
                            Snapshots& snapshots) {
  std::vector<std::string> lines;
  for (const TestCase& test : tests) {
    if (!test.snapshot || snapshots[test.name].empty()) continue;
    lines.push_back(absl::StrCat("  ", JsonString(test.name), ": ", snapshots[test.name]));
  }
  if (lines.empty()) return absl::OkStatus();
  return WriteFile(path, absl::StrCat("{\"version\": ", kSnapshotVersion, ", \"snapshots\": {\n",
                                      absl::StrJoin(lines, ",\n"), "\n}}\n"));
}

absl::StatusOr<std::unique_ptr<JsonStream>> Open(const JsonSource& source, const char* key) {
  if (!source.path.empty()) return JsonStream::Open(source.path);
  return std::make_unique<JsonStream>(key, source.json);
}

absl::StatusOr<Query> ReadQuery(const TestCase& test, const Application& application) {
  Request request = {{"hits", absl::StrCat(UINT32_MAX)}};
  RANKEX_ASSIGN_OR_RETURN(const auto stream, Open(test.query, "query"));
  RANKEX_ASSIGN_OR_RETURN(const std::optional<JsonValue> body, stream->Next());
  if (body) {
    RANKEX_ASSIGN_OR_RETURN(const Request given, ReadRequest(*body));
    request.insert(request.end(), given.begin(), given.end());
  }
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

absl::StatusOr<std::string> TestRunner::Run(const TestCase& test, std::string& snapshot) {
  RANKEX_ASSIGN_OR_RETURN(Loaded* const loaded, Load(test.application));
  const Application& application = *loaded->application;
  RANKEX_ASSIGN_OR_RETURN(Query query, ReadQuery(test, application));
  RANKEX_ASSIGN_OR_RETURN(const ProfileName name,
                          application.FindProfile(query.profile, query.schema()));
  ProfileOptions options = options_.profile;
  options.expression = test.expression;
  // An expression whose test is about hits stands in for the first phase.
  options.expression_alone = !test.expression.empty() && !test.is_about_hits();
  options.outline = true;
  std::optional<Feed> feed;
  if (!test.documents.json.empty() || !test.documents.path.empty()) {
    RANKEX_ASSIGN_OR_RETURN(auto stream, Open(test.documents, "documents"));
    const auto fed = feed.emplace(std::move(stream), application, *name.schema).Supplied();
    options.supplied.insert(options.supplied.begin(), fed.begin(), fed.end());
  }
  RANKEX_RETURN_IF_ERROR(SupplyFeatures(test, query, options));

  std::shared_ptr<const CompiledProfile>& profile = loaded->profiles[CompileKey(name, options)];
  if (profile == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(profile, CompiledProfile::Compile(loaded->application, name, options));
  }
  Documents documents(1);
  if (feed) {
    RANKEX_ASSIGN_OR_RETURN(documents, feed->Read(profile->document_needs(), {test.stemming}));
  } else {
    RANKEX_RETURN_IF_ERROR(CheckNeedsNoDocuments(*profile));
  }
  Ranker ranker(profile);
  const Search search = {documents, query};
  TestOutcome outcome = {ranker, documents, std::nullopt, Column()};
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
    RANKEX_ASSIGN_OR_RETURN(snapshot, judge.Snapshot());
  }
  return judge.Verdict(snapshot);
}

std::vector<TestResult> TestRunner::RunFile(const std::string& path) {
  const absl::StatusOr<std::vector<TestCase>> tests = ReadTestFile(path);
  const std::string snapshot_path = path.substr(0, path.rfind(".y")) + ".snapshots.json";
  Snapshots snapshots;
  absl::Status status = tests.ok() ? ReadSnapshots(snapshot_path, snapshots) : tests.status();
  std::vector<TestResult> results;
  if (status.ok()) {
    for (const TestCase& test : *tests) {
      if (!absl::StrContains(test.name, options_.filter)) continue;
      const auto start = std::chrono::steady_clock::now();
      results.push_back(
          {path, test.line, test.name, Failure(test, Run(test, snapshots[test.name]))});
      results.back().seconds =
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }
    if (options_.update_snapshots) status = WriteSnapshots(snapshot_path, *tests, snapshots);
  }
  if (!status.ok()) results.push_back({path, 1, "the file", std::string(status.message())});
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
