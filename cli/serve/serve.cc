// rankex serve: a cross-encoder or an application behind HTTP.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/serve/guard.h"
#include "cli/serve/listener.h"
#include "cli/serve/watcher.h"

namespace rankex::cli {
namespace {

struct ServeFlags {
  serve::Settings settings;
  std::string key_file;
  bool has_no_key = false;
};

bool IsModel(const std::filesystem::path& path) {
  std::error_code ignored;
  const auto has = [&](const char* name) { return std::filesystem::exists(path / name, ignored); };
  return path.extension() == ".onnx" ||
         ((has("config.json") || has("tokenizer.json")) && !has("schemas"));
}

// A key among the arguments would be there for any user of the machine to see.
absl::StatusOr<std::string> ReadKey(const std::string& file) {
  const char* variable = std::getenv("RANKEX_API_KEY");  // NOLINT(concurrency-mt-unsafe)
  if (file.empty() && variable == nullptr) return "";
  RANKEX_ASSIGN_OR_RETURN(std::string key, file.empty() ? std::string(variable) : ReadText(file));
  absl::StripAsciiWhitespace(&key);
  if (!key.empty() && std::ranges::all_of(key, absl::ascii_isgraph)) return key;
  return Invalid(file.empty() ? "RANKEX_API_KEY" : file,
                 ": expected an API key, as one word of ASCII characters");
}

absl::Status SettleAccess(ServeFlags& flags) {
  serve::Settings& settings = flags.settings;
  if (settings.host == "localhost") settings.host = "127.0.0.1";
  const std::optional<bool> is_loopback = serve::IsLoopback(settings.host);
  if (!is_loopback) return UsageError("--host takes an IP address, such as 0.0.0.0 or ::");
  if (settings.port < 0 || settings.port > 65535) return UsageError("--port must be up to 65535");
  if (flags.has_no_key && !flags.key_file.empty())
    return UsageError("give --api-key-file or --no-api-key, not both");
  if (!flags.has_no_key) {
    RANKEX_ASSIGN_OR_RETURN(settings.api_key, ReadKey(flags.key_file));
  }
  if (!*is_loopback && settings.api_key.empty() && !flags.has_no_key) {
    return UsageError(absl::StrCat("others can reach ", settings.host,
                                   ", so set RANKEX_API_KEY or give --api-key-file; --no-api-key "
                                   "lets anyone in"));
  }
  // A key or another name on loopback means that a proxy lets others in.
  if (*is_loopback && settings.api_key.empty() && settings.host_names.empty())
    settings.allows_expressions = true;
  return absl::OkStatus();
}

absl::Status SettleWork(serve::Settings& settings) {
  WorkloadFlags& files = settings.workload;
  settings.is_model = IsModel(files.application);
  const bool has_application_flag =
      settings.searches() || !settings.profiles.empty() ||
      !(files.queries + files.statistics + files.stemming + settings.text_field).empty();
  if (settings.is_model && has_application_flag) {
    return UsageError(files.application +
                      " is a model; documents, queries and profiles need an application");
  }
  if (!settings.is_model && (settings.most_tokens != 0 || settings.label != -1))
    return UsageError("--max-tokens and --label are for a model's folder");
  if (!files.queries.empty() && !settings.searches())
    return UsageError("--query needs --docs or --scratch");
  if (!settings.qrels.empty() && files.queries.empty()) return UsageError("--qrels needs --query");
  if (std::min({settings.max_body_bytes, settings.max_candidates, settings.max_store_bytes}) < 1)
    return UsageError("a limit must be at least 1");
  if (std::min(settings.max_queue, settings.most_tokens) < 0)
    return UsageError("a limit must not be negative");
  if (!(settings.timeout > 0 && settings.timeout <= 86'400))
    return UsageError("--timeout takes seconds, up to a day's");
  if (!ReadThreads(settings.workers).ok()) return UsageError("--workers must be from 1 to 1024");
  if (files.threads == 0) files.threads = settings.is_model ? CountCores() : 1;
  RANKEX_ASSIGN_OR_RETURN(settings.limits, files.compile.limits.Read());
  return ReadThreads(files.threads).status();
}

absl::Status Serve(ServeFlags& flags) {
  RANKEX_RETURN_IF_ERROR(SettleAccess(flags));
  RANKEX_RETURN_IF_ERROR(SettleWork(flags.settings));
  api::PrepareToServe();
  serve::Service service(flags.settings);
  serve::Router router(service);
  std::optional<serve::Watcher> watcher;
  return serve::Listen(
      flags.settings, router, [&] { watcher.emplace(service); },
      [](const std::string& url) { std::cout << "listening on " << url << '\n'
                                             << std::flush; });
}

}  // namespace

Command ServeCommand() {
  const auto flags = std::make_shared<ServeFlags>();
  serve::Settings& settings = flags->settings;
  WorkloadFlags& files = settings.workload;
  settings.workers = static_cast<int64_t>(CountCores());
  files.threads = 0;
  Command command = {
      .name = "serve",
      .summary = "Rerank and search over HTTP, with a page that explains the hits",
      .examples =
          "  rankex serve models/reranker\n"
          "  rankex serve app --scratch\n"
          "  rankex serve app --docs docs.jsonl --query queries.jsonl --qrels qrels.txt",
      .options =
          {{"APP", &files.application, "The folder of an application or of a cross-encoder", true},
           {"--docs", &files.documents, "Documents to search, in any form that `rank` reads"},
           {"--scratch", &settings.is_scratch, "Take writes, which are lost when the server ends"},
           {"--profile", &settings.profiles,
            "Serve only these; the first is for requests that name none"},
           {"--query", &files.queries, "Queries for the page to offer"},
           {"--qrels", &settings.qrels, "Judgments of those, for the page to show"},
           {"--statistics", &files.statistics, "Score text by this file of `rankex statistics`"},
           {"--text-field", &settings.text_field, "The field for a candidate that is a string"},
           {"--stem", &files.stemming, "Instead of Vespa's stemming: none, or a Snowball language"},
           {"--skip-bad", &files.skip_bad, "Leave out the bad ones of --docs, instead of stopping"},
           {"--ignore-unknown-fields", &files.ignore_unknown_fields,
            "Accept documents with fields that the schema lacks"},
           {"--max-tokens", &settings.most_tokens, "Where to cut a cross-encoder's pair"},
           {"--label", &settings.label, "A cross-encoder's logit, if it has several"},
           {"--host", &settings.host, "The address to listen on (127.0.0.1)"},
           {"--port", &settings.port, "The port; 0 takes any that is free (8080)"},
           {"--api-key-file", &flags->key_file, "A file with the key, instead of RANKEX_API_KEY"},
           {"--no-api-key", &flags->has_no_key, "Let in anyone who can reach the address"},
           {"--allow-host", &settings.host_names, "A domain name of this server, if it has no key"},
           {"--allow-expressions", &settings.allows_expressions,
            "Compile the expressions of requests, even if others can send them"},
           {"--workers", &settings.workers, "Requests that are worked on at once (the cores)"},
           {"--threads", &files.threads, "Threads for one request (1; for a model, the cores)"},
           {"--timeout", &settings.timeout, "Seconds until a request is answered with 504 (30)"},
           {"--max-queue", &settings.max_queue, "Requests that may wait for a worker (1024)"},
           {"--max-body-bytes", &settings.max_body_bytes, "The largest request (16 MiB)"},
           {"--max-candidates", &settings.max_candidates,
            "The most candidates in a request, and hits in an answer (10000)"},
           {"--max-store-bytes", &settings.max_store_bytes,
            "The size of the documents beyond which writes are refused (1 GiB)"}},
      .run = [flags] { return Serve(*flags); }};
  files.compile.AddTo(command.options);
  return command;
}

}  // namespace rankex::cli
