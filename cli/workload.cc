#include "cli/workload.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "optimizer/optimize.h"
#include "profile/documents/feed.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex::cli {
namespace {

constexpr int64_t kMaxThreads = 1024;
constexpr size_t kBadDocumentsShown = 10;

absl::StatusOr<Parameter> SplitAssignment(absl::string_view flag, const std::string& text) {
  if (!absl::StrContains(text, '=')) {
    return UsageError(absl::StrCat(flag, " takes NAME=VALUE, not ", Quote(text)));
  }
  const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
  return Parameter{StripQuotes(sides.first), sides.second};
}

// What the flags say, which wins over what each query says.
absl::StatusOr<Request> Overrides(const WorkloadFlags& flags) {
  Request request;
  for (const std::string& text : flags.parameters) {
    RANKEX_ASSIGN_OR_RETURN(request.emplace_back(), SplitAssignment("--set", text));
  }
  for (const std::string& text : flags.inputs) {
    RANKEX_ASSIGN_OR_RETURN(Parameter input, SplitAssignment("--input", text));
    if (!InputOfKey(input.key)) input.key.insert(0, "input.");
    request.push_back(std::move(input));
  }
  if (!flags.profile.empty()) request.push_back({"ranking.profile", flags.profile});
  if (flags.hits >= 0) request.push_back({"hits", absl::StrCat(flags.hits)});
  if (flags.seed != 0) {
    request.push_back({"ranking.properties.random.seed", absl::StrCat(flags.seed)});
  }
  return request;
}

absl::StatusOr<std::vector<Query>> ReadQueries(const WorkloadFlags& flags,
                                               const Application& application) {
  RANKEX_ASSIGN_OR_RETURN(const Request overrides, Overrides(flags));
  std::vector<Query> queries;
  if (flags.queries.empty()) {
    RANKEX_ASSIGN_OR_RETURN(queries.emplace_back(), application.MakeQuery(overrides));
    return queries;
  }
  RANKEX_ASSIGN_OR_RETURN(const auto stream, JsonStream::Open(flags.queries));
  while (true) {
    RANKEX_ASSIGN_OR_RETURN(const std::optional<JsonValue> body, stream->Next());
    if (!body) break;
    RANKEX_ASSIGN_OR_RETURN(Request request, ReadRequest(*body));
    request.insert(request.end(), overrides.begin(), overrides.end());
    absl::StatusOr<Query> query = application.MakeQuery(request);
    if (!query.ok()) return At(stream->Place(), query.status());
    queries.push_back(*std::move(query));
  }
  if (queries.empty()) return Invalid(flags.queries, ": the file holds no query");
  return queries;
}

absl::StatusOr<Documents> ReadDocuments(const WorkloadFlags& flags, const DocumentNeeds& needs,
                                        Feed& feed) {
  Progress progress;
  size_t bad = 0;
  FeedOptions options = {flags.stemming, flags.ignore_unknown_fields};
  options.on_progress = [&](size_t count) { progress.Show("reading documents", count); };
  if (flags.skip_bad) {
    options.on_bad_document = [&](const absl::Status& error) {
      progress.Clear();
      if (++bad <= kBadDocumentsShown) std::cerr << "skipped " << error.message() << '\n';
    };
  }
  absl::StatusOr<Documents> documents = feed.Read(needs, options);
  progress.Clear();
  if (bad > 0)
    std::cerr << "skipped " << bad << (bad == 1 ? " bad document\n" : " bad documents\n");
  return documents;
}

// The profiles that the queries and `rival` name. They all rank one schema.
class ProfileList {
 public:
  explicit ProfileList(const Application& application) : application_(application) {}

  absl::StatusOr<size_t> Add(const std::string& profile, const std::string& schema, bool is_rival) {
    RANKEX_ASSIGN_OR_RETURN(const ProfileName name, application_.FindProfile(profile, schema));
    for (size_t i = 0; i < names_.size(); ++i) {
      if (names_[i].schema != name.schema) {
        return Invalid("one run ranks one schema, but the queries name both ",
                       names_[i].schema->name, " and ", name.schema->name);
      }
      if (names_[i].profile == name.profile && !is_rival) return i;
    }
    names_.push_back(name);
    return names_.size() - 1;
  }

  const std::vector<ProfileName>& names() const { return names_; }

 private:
  const Application& application_;
  std::vector<ProfileName> names_;
};

}  // namespace

void CompileFlags::AddTo(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--supply", &supplied,
        "FEATURE[=TYPE]: take this feature or function from the documents' \"features\""},
       {"--disable-pass", &disabled_passes, "Leave out an optimizer pass", false, PassNames()},
       {"--instruction-set", &instruction_set, "Use these vector instructions instead of the best",
        false, InstructionSets()},
       {"--join-to-smaller-size", &join_to_smaller_size,
        "Where a dimension has two sizes in a join, use the smaller, as older Vespa versions do"},
       {"--max-cells", &max_cells, "The most cells in one tensor"},
       {"--max-nodes", &max_nodes, "The most operations once functions are expanded"},
       {"--max-nesting", &max_nesting, "The most brackets open at once"},
       {"--max-scratch-bytes", &max_scratch_bytes, "The most working memory of one thread"}});
}

Limits CompileFlags::limits() const {
  Limits limits;
  limits.cells = max_cells;
  limits.nodes = max_nodes;
  limits.nesting = max_nesting;
  limits.scratch_bytes = max_scratch_bytes;
  return limits;
}

absl::StatusOr<ProfileOptions> CompileFlags::Read() const {
  if (std::min({max_cells, max_nodes, max_nesting, max_scratch_bytes}) < 1) {
    return UsageError("a limit must be at least 1");
  }
  ProfileOptions options = {.bind = {join_to_smaller_size},
                            .compile = {disabled_passes, instruction_set}};
  for (const std::string& text : supplied) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
    SuppliedFeature& feature = options.supplied.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(feature.name, NormalFeatureName(sides.first));
    if (sides.second.empty()) continue;
    RANKEX_ASSIGN_OR_RETURN(feature.type, TensorType::Parse(sides.second));
  }
  return options;
}

void WorkloadFlags::AddTo(std::vector<Option>& options, bool needs_documents) {
  options.insert(
      options.end(),
      {{"--docs", &documents, "Documents as Vespa feed JSON; - for standard input",
        needs_documents},
       {"--query", &queries, "A Vespa query body as JSON, or a file of many"},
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
  if (flags.threads < 1 || flags.threads > kMaxThreads) {
    return UsageError(absl::StrCat("--threads must be from 1 to ", kMaxThreads));
  }
  if (flags.hits < -1) return UsageError("--hits must not be negative");
  if (flags.documents == "-" && flags.queries == "-") {
    return UsageError("only one of --docs and --query can be standard input");
  }
  RANKEX_ASSIGN_OR_RETURN(ProfileOptions options, flags.compile.Read());
  std::shared_ptr<const Application> application = Application::Empty(flags.compile.limits());
  if (!load.expression_alone) {
    RANKEX_ASSIGN_OR_RETURN(application,
                            Application::Load(flags.application, flags.compile.limits()));
  }
  RANKEX_ASSIGN_OR_RETURN(std::vector<Query> queries, ReadQueries(flags, *application));

  Workload workload;
  ProfileList list(*application);
  for (Query& query : queries) {
    if (query.id.empty()) query.id = absl::StrCat(workload.jobs.size() + 1);
    RANKEX_ASSIGN_OR_RETURN(const size_t profile, list.Add(query.profile, query.schema(), false));
    workload.jobs.push_back({std::move(query), profile});
  }
  const Schema& schema = *list.names()[0].schema;
  if (!load.rival.empty()) {
    RANKEX_ASSIGN_OR_RETURN(workload.rival, list.Add(load.rival, schema.name, true));
  }

  std::optional<Feed> feed;
  if (!flags.documents.empty()) {
    RANKEX_ASSIGN_OR_RETURN(auto stream, JsonStream::Open(flags.documents));
    const auto fed = feed.emplace(std::move(stream), *application, schema).Supplied();
    options.supplied.insert(options.supplied.begin(), fed.begin(), fed.end());
  }
  options.outline = load.outline;
  options.expression_alone = load.expression_alone;
  for (SuppliedFeature& feature : options.supplied) {
    if (load.expression_alone) feature.stage = StageByName(feature.name);
  }
  DocumentNeeds needs;
  std::set<std::string> warnings;
  for (const ProfileName& name : list.names()) {
    const bool is_rival = !load.rival.empty() && workload.profiles.size() == workload.rival;
    options.expression = is_rival ? "" : flags.expression;
    RANKEX_ASSIGN_OR_RETURN(workload.profiles.emplace_back(),
                            CompiledProfile::Compile(application, name, options));
    const CompiledProfile& profile = *workload.profiles.back();
    RANKEX_RETURN_IF_ERROR(needs.Add(profile.document_needs()));
    // Say so now, not after reading all the documents.
    for (const Input& need : feed ? profile.Needs() : std::vector<Input>()) {
      const auto is_it = [&](const SuppliedFeature& feature) { return feature.name == need.name; };
      if (std::none_of(options.supplied.begin(), options.supplied.end(), is_it)) {
        return profile.NotSupplied(need.name);
      }
    }
    if (load.expression_alone) continue;
    warnings.insert(profile.bound().warnings.begin(), profile.bound().warnings.end());
  }
  for (const std::string& warning : warnings) std::cerr << "warning: " << warning << '\n';
  if (feed) {
    RANKEX_ASSIGN_OR_RETURN(workload.documents, ReadDocuments(flags, needs, *feed));
  }
  return workload;
}

void Progress::Show(absl::string_view activity, size_t done, size_t total) {
  static const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (!is_terminal) return;
  const double now =
      std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  // Work that ends soon shows nothing.
  if (next_second_ == 0) next_second_ = now + 0.3;
  if (now < next_second_) return;
  next_second_ = now + 0.1;
  shown_ = true;
  std::cerr << '\r' << activity << ": " << done << (total > 0 ? absl::StrCat(" of ", total) : "")
            << "\033[K" << std::flush;
}

void Progress::Clear() {
  if (std::exchange(shown_, false)) std::cerr << "\r\033[K" << std::flush;
}

}  // namespace rankex::cli
