#include "cli/workload.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/cleanup/cleanup.h"
#include "base/scalars.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "expression/statement.h"
#include "search/documents/documents.h"
#include "search/query/query.h"

namespace rankex::cli {
namespace {

constexpr size_t kBadDocumentsShown = 10;
// Preparing pays from the second query on, but must not cost the machine its memory.
constexpr size_t kPreparedBytes = size_t{1} << 30;

std::string SchemaOf(const std::string& profile) { return profile.substr(0, profile.find('.')); }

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
  if (flags.ranks_all) query.RankAll();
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
void Warn(Workload& workload) {
  constexpr size_t kWarningsShown = 40;
  std::set<std::string> shown;
  for (const Workload::Job& job : workload.jobs) {
    for (const api::Source& source : workload.SourcesOf(job)) {
      const auto warnings = source.profile.Review(*source.documents, job.query);
      if (!warnings.ok()) continue;  // Ranking will say why.
      for (const std::string& warning : *warnings) {
        if (shown.size() == kWarningsShown) return Remark("warning: ", "and more such warnings");
        if (shown.insert(warning).second) Remark("warning: ", warning);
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

void WithReadOptions(const WorkloadFlags& flags,
                     const std::function<void(api::ReadOptions&)>& read) {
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
  const absl::Cleanup report = [&] {
    progress.Clear();
    if (bad > 0)
      Remark("skipped ", absl::StrCat(bad, bad == 1 ? " bad document" : " bad documents"));
  };
  read(options);
}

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
       {"--all", &ranks_all, "Rank every document, whether or not the query matches it"},
       {"--stem", &stemming,
        "Instead of Vespa's stemming: none, or a Snowball language such as english"},
       {"--statistics", &statistics,
        "Score text by this file of `rankex statistics`, not by the documents given"},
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
  if (load.reviews) Warn(workload);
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
    RANKEX_RETURN_IF_ERROR(
        Checked(DocumentsFor(profile).PrepareFirstPhase(profile, kPreparedBytes)));
  }
  return absl::OkStatus();
}

std::string ShortName(const api::Profile& profile) {
  return profile.name().substr(profile.name().find('.') + 1);
}

}  // namespace rankex::cli
