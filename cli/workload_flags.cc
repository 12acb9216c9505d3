#include "cli/workload_flags.h"

#include "absl/cleanup/cleanup.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "expression/statement.h"
#include "search/query/query.h"

namespace rankex::cli {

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

void WithReadOptions(const WorkloadFlags& flags,
                     const std::function<void(api::ReadOptions&)>& read) {
  constexpr size_t kBadDocumentsShown = 10;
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

}  // namespace rankex::cli
