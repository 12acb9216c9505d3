#include "cli/workload.h"

#include <algorithm>
#include <set>

#include "base/scalars.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "expression/statement.h"
#include "search/query/query.h"

namespace rankex::cli {
namespace {

constexpr size_t kBadDocumentsShown = 10;
// Preparing pays from the second query on, but must not cost the machine its memory.
constexpr size_t kPreparedBytes = size_t{1} << 30;

// What the flags say wins over what the query says.
absl::Status Override(const WorkloadFlags& flags, api::Query& query) {
  std::vector<std::pair<std::string, std::string>> settings;
  for (const std::string& text : flags.parameters) {
    RANKEX_ASSIGN_OR_RETURN(const auto setting, SplitAssignment("--set", text));
    settings.emplace_back(StripQuotes(setting.first), setting.second);
  }
  for (const std::string& text : flags.inputs) {
    RANKEX_ASSIGN_OR_RETURN(const auto input, SplitAssignment("--input", text));
    const std::string key = StripQuotes(input.first);
    settings.emplace_back(InputOfKey(key) ? key : "input." + key, input.second);
  }
  if (!flags.profile.empty()) settings.emplace_back("ranking.profile", flags.profile);
  if (flags.hits >= 0) settings.emplace_back("hits", absl::StrCat(flags.hits));
  if (!flags.seed.empty()) settings.emplace_back("ranking.properties.random.seed", flags.seed);
  for (const auto& [key, value] : settings) RANKEX_RETURN_IF_ERROR(Checked(query.Set(key, value)));
  return absl::OkStatus();
}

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

// Each warning once, and of very many only the first.
void Warn(const Workload& workload) {
  constexpr size_t kWarningsShown = 40;
  std::set<std::string> shown;
  for (const Workload::Job& job : workload.jobs) {
    const auto warnings = workload.profiles[job.profile].Review(workload.documents, job.query);
    if (!warnings.ok()) continue;  // Ranking will say why.
    for (const std::string& warning : *warnings) {
      if (shown.size() == kWarningsShown) return Remark("warning: ", "and more such warnings");
      if (shown.insert(warning).second) Remark("warning: ", warning);
    }
  }
}

// Compiles each profile that a query names, and then the rivals.
absl::Status Compile(const api::Application& application, api::Options options,
                     const std::vector<LoadOptions::Rival>& rivals, Workload& workload) {
  std::vector<std::string> names;
  for (Workload::Job& job : workload.jobs) {
    const std::string name = application.ProfileFor(job.query).value();
    job.profile = std::ranges::find(names, name) - names.begin();
    if (job.profile == names.size()) names.push_back(name);
  }
  const size_t own = names.size();
  const auto schema = [](const std::string& name) { return name.substr(0, name.find('.')); };
  for (const LoadOptions::Rival& rival : rivals) {
    api::Query query;
    RANKEX_RETURN_IF_ERROR(
        Checked(query.Set("ranking.profile", rival.profile.empty() ? names[0] : rival.profile)));
    RANKEX_RETURN_IF_ERROR(Checked(query.Set("model.restrict", schema(names[0]))));
    names.push_back(application.ProfileFor(query).value());
  }
  std::set<std::string> warnings;
  for (const std::string& name : names) {
    if (schema(name) != schema(names[0])) {
      return Invalid("one run ranks one schema, but the queries name both ", schema(names[0]),
                     " and ", schema(name));
    }
    if (const size_t next = workload.profiles.size(); next >= own)
      options.expression = rivals[next - own].expression;
    const auto& profile =
        workload.profiles.emplace_back(application.Compile(name, options).value());
    warnings.insert(profile.warnings().begin(), profile.warnings().end());
  }
  for (const std::string& warning : warnings) Remark("warning: ", warning);
  return absl::OkStatus();
}

api::Documents ReadDocuments(const WorkloadFlags& flags, api::FeedFile& feed,
                             const std::vector<api::Profile>& profiles) {
  Progress progress;
  size_t bad = 0;
  api::ReadOptions options = {flags.stemming, flags.ignore_unknown_fields};
  options.on_progress = [&](size_t count) { progress.Show("reading documents", count); };
  options.on_embedding = [&](const std::string& field, size_t done, size_t total) {
    progress.Show("embedding " + field, done, total);
  };
  if (flags.skip_bad) {
    options.on_bad_document = [&](const api::Status& error) {
      progress.Clear();
      if (++bad <= kBadDocumentsShown) Remark("skipped ", error.message);
    };
  }
  api::Result<api::Documents> documents = feed.Read(profiles, options);
  progress.Clear();
  if (bad > 0) Remark("skipped ", absl::StrCat(bad, bad == 1 ? " bad document" : " bad documents"));
  if (documents.ok() && documents->size() == 0) {
    Remark("warning: ", absl::StrCat(flags.documents, " holds no documents to rank"));
  }
  return std::move(documents).value();
}

}  // namespace

void WorkloadFlags::AddTo(std::vector<Option>& options, bool needs_documents) {
  options.insert(
      options.end(),
      {{"--docs", &documents, "Documents as feed JSON, a bulk file or CSV; - for standard input",
        needs_documents},
       {"--query", &queries,
        "A Vespa query body as JSON or a file of many, BEIR's queries, or TSV topics"},
       {"--profile", &profile, "The rank profile, instead of the one that the query names"},
       {"--expression", &expression, "Another expression for the first phase"},
       {"--input", &inputs, "'query(NAME)=VALUE': an input of the profile"},
       {"--set", &parameters, "KEY=VALUE: any key of a query, such as query=red shoes"},
       {"--hits", &hits, "How many hits to return; 10 unless the query says"},
       {"--seed", &seed, "Makes the feature `random` repeatable"},
       {"--stem", &stemming, "Stem the terms of bm25 in this language, such as english"},
       {"--threads", &threads, "How many threads score documents"},
       {"--skip-bad", &skip_bad, "Leave out bad documents and count them, instead of stopping"},
       {"--ignore-unknown-fields", &ignore_unknown_fields,
        "Accept documents with fields that the schema lacks"}});
  compile.AddTo(options);
}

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
  std::optional<api::FeedFile> feed;
  if (!flags.documents.empty()) {
    options.feed = &feed.emplace(api::FeedFile::Open(flags.documents).value());
  }
  if (application) {
    RANKEX_RETURN_IF_ERROR(Compile(*application, options, load.rivals, workload));
  } else {
    workload.profiles = {api::Profile::FromExpression(flags.expression, options, limits).value()};
  }
  if (load.adapt) std::ranges::transform(workload.profiles, workload.profiles.begin(), load.adapt);
  if (!feed) return workload;
  workload.documents = ReadDocuments(flags, *feed, workload.profiles);
  if (load.reviews) Warn(workload);
  return workload;
}

absl::Status Workload::Prepare() {
  if (jobs.size() == 1) return absl::OkStatus();
  for (const api::Profile& profile : profiles) {
    RANKEX_RETURN_IF_ERROR(Checked(documents.PrepareFirstPhase(profile, kPreparedBytes)));
  }
  return absl::OkStatus();
}

std::string ShortName(const api::Profile& profile) {
  return profile.name().substr(profile.name().find('.') + 1);
}

}  // namespace rankex::cli
