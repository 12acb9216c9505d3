#include "cli/workload.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/scalars.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "search/documents/documents.h"

namespace rankex::cli {
namespace {

// The file of documents, opened once for each schema.
class Feeds {
 public:
  explicit Feeds(std::string path) : path_(std::move(path)) {}

  // Null if there are no documents.
  absl::StatusOr<api::FeedFile*> Of(const std::string& profile) {
    if (path_.empty()) return nullptr;
    if (const auto known = files_.find(SchemaOf(profile)); known != files_.end())
      return &known->second;
    std::error_code ignored;
    if (!files_.empty() && !std::filesystem::is_regular_file(path_, ignored))
      return Invalid(
          "the queries search several schemas, so give the documents as a file, which is read once "
          "for each");
    return &files_.emplace(SchemaOf(profile), api::FeedFile::Open(path_).value()).first->second;
  }

 private:
  std::string path_;
  std::map<std::string, api::FeedFile> files_;
};

absl::StatusOr<std::vector<Workload::Job>> ReadJobs(const WorkloadFlags& flags) {
  std::vector<api::Query> queries(1);
  if (!flags.queries.empty()) queries = api::Query::ReadAll(flags.queries).value();
  if (queries.empty()) return Invalid(flags.queries, ": the file holds no query");
  std::vector<Workload::Job> jobs;
  for (api::Query& query : queries) {
    RANKEX_RETURN_IF_ERROR(Override(flags, query));
    std::string id = query.id().empty() ? absl::StrCat(jobs.size() + 1) : query.id();
    jobs.push_back({std::move(query), std::move(id)});
  }
  return jobs;
}

void WarnOfQueries(Workload& workload) {
  Warnings shown;
  for (const Workload::Job& job : workload.jobs) {
    for (const api::Source& source : workload.SourcesOf(job)) {
      const auto warnings = source.profile.Review(*source.documents, job.query);
      if (!warnings.ok()) continue;  // Ranking will say why.
      for (const std::string& warning : *warnings) {
        if (!shown.Show(warning)) return;
      }
    }
  }
}

// Compiles each profile that a query names, and then the rivals.
absl::Status Compile(const api::Application& application, api::Options options,
                     const LoadOptions& load, Feeds& feeds, Workload& workload) {
  std::vector<std::string> names;
  for (Workload::Job& job : workload.jobs) {
    job.all_profiles.clear();
    for (const std::string& name : load.allows_schemas
                                       ? application.ProfilesFor(job.query).value()
                                       : std::vector{application.ProfileFor(job.query).value()}) {
      job.all_profiles.push_back(std::ranges::find(names, name) - names.begin());
      if (job.all_profiles.back() == names.size()) names.push_back(name);
    }
    job.profile = job.all_profiles[0];
  }
  const size_t own = names.size();
  for (const LoadOptions::Rival& rival : load.rivals) {
    api::Query query;
    RANKEX_RETURN_IF_ERROR(
        Checked(query.Set("ranking.profile", rival.profile.empty() ? names[0] : rival.profile)));
    RANKEX_RETURN_IF_ERROR(Checked(query.Set("model.restrict", SchemaOf(names[0]))));
    names.push_back(application.ProfileFor(query).value());
  }
  std::set<std::string> warnings;
  for (const std::string& name : names) {
    if (!load.allows_schemas && SchemaOf(name) != SchemaOf(names[0])) {
      return Invalid("one run ranks one schema, but the queries name both ", SchemaOf(names[0]),
                     " and ", SchemaOf(name));
    }
    if (const size_t next = workload.profiles.size(); next >= own)
      options.expression = load.rivals[next - own].expression;
    RANKEX_ASSIGN_OR_RETURN(options.feed, feeds.Of(name));
    const auto& profile =
        workload.profiles.emplace_back(application.Compile(name, options).value());
    warnings.insert(profile.warnings().begin(), profile.warnings().end());
  }
  for (const std::string& warning : warnings) Remark("warning: ", warning);
  return absl::OkStatus();
}

// Those of one schema.
absl::Status ReadDocuments(const WorkloadFlags& flags, const std::vector<api::Profile>& profiles,
                           Feeds& feeds, Workload& workload) {
  RANKEX_ASSIGN_OR_RETURN(api::FeedFile* const feed, feeds.Of(profiles[0].name()));
  api::Documents& documents = workload.DocumentsFor(profiles[0]);
  WithReadOptions(flags, [&](api::ReadOptions& options) {
    for (const Workload::Job& job : workload.jobs) options.queries.push_back(&job.query);
    documents = feed->Read(profiles, options).value();
  });
  if (profiles.size() < workload.profiles.size() && documents.size() > 0 &&
      SplitDocumentId(documents.id(0)).type.empty()) {
    return Invalid("the queries search several schemas, and the id ", Quote(documents.id(0)),
                   " names none; name the profile as SCHEMA.PROFILE, or set model.restrict");
  }
  if (flags.statistics.empty()) return absl::OkStatus();
  return At(flags.statistics,
            Checked(documents.SetStatistics(api::Statistics::Load(flags.statistics).value())));
}

}  // namespace

absl::StatusOr<Workload> LoadWorkload(const WorkloadFlags& flags, const LoadOptions& load) {
  api::Options options = flags.compile.Read();
  options.expression = flags.expression;
  options.explain = load.explain;
  RANKEX_ASSIGN_OR_RETURN(options.threads, ReadThreads(flags.threads));
  RANKEX_ASSIGN_OR_RETURN(const api::Limits limits, flags.compile.limits.Read());
  if (!flags.seed.empty() && !ParseNumber(flags.seed)) return UsageError("--seed takes a number");
  if (flags.hits < -1) return UsageError("--hits must not be negative");
  if (flags.documents == "-" && flags.queries == "-") {
    return UsageError("only one of --docs and --query can be standard input");
  }

  std::optional<api::Application> application;
  if (!load.expression_alone)
    application = api::Application::Load(flags.application, limits).value();
  Workload workload;
  RANKEX_ASSIGN_OR_RETURN(workload.jobs, ReadJobs(flags));
  Feeds feeds(flags.documents);
  if (application) {
    RANKEX_RETURN_IF_ERROR(Compile(*application, options, load, feeds, workload));
  } else {
    RANKEX_ASSIGN_OR_RETURN(options.feed, feeds.Of(""));
    workload.profiles = {api::Profile::FromExpression(flags.expression, options, limits).value()};
  }
  if (load.adapt) std::ranges::transform(workload.profiles, workload.profiles.begin(), load.adapt);
  if (flags.documents.empty()) return workload;
  std::map<std::string, std::vector<api::Profile>> by_schema;
  for (const api::Profile& profile : workload.profiles)
    by_schema[SchemaOf(profile.name())].push_back(profile);
  size_t count = 0;
  for (const auto& [schema, profiles] : by_schema) {
    RANKEX_RETURN_IF_ERROR(ReadDocuments(flags, profiles, feeds, workload));
    count += workload.DocumentsFor(profiles[0]).size();
  }
  if (count == 0) Remark("warning: ", absl::StrCat(flags.documents, " holds no documents to rank"));
  if (load.reviews) WarnOfQueries(workload);
  return workload;
}

api::Documents& Workload::DocumentsFor(const api::Profile& profile) {
  const std::string schema = SchemaOf(profile.name());
  return schema == SchemaOf(profiles[0].name()) ? documents : other_documents[schema];
}

std::vector<api::Source> Workload::SourcesOf(const Job& job) {
  std::vector<api::Source> sources;
  sources.reserve(job.all_profiles.size());
  for (const size_t i : job.all_profiles)
    sources.push_back({profiles[i], &DocumentsFor(profiles[i])});
  return sources;
}

absl::Status Workload::Prepare() {
  if (jobs.size() == 1) return absl::OkStatus();
  for (const api::Profile& profile : profiles) {
    RANKEX_RETURN_IF_ERROR(Checked(
        DocumentsFor(profile).PrepareFirstPhase(profile, kPreparedBytes / profiles.size())));
  }
  return absl::OkStatus();
}

std::string ShortName(const api::Profile& profile) {
  return profile.name().substr(profile.name().find('.') + 1);
}

}  // namespace rankex::cli
