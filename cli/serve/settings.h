// What the flags of `rankex serve` say.

#ifndef RANKEX_CLI_SERVE_SETTINGS_H_
#define RANKEX_CLI_SERVE_SETTINGS_H_

#include <string>
#include <vector>

#include "cli/workload.h"

namespace rankex::cli::serve {

struct Settings {
  // Whether there are documents to search.
  bool searches() const { return is_scratch || !workload.documents.empty(); }

  WorkloadFlags workload;
  api::Limits limits;
  std::vector<std::string> profiles;
  std::string qrels;
  std::string text_field;
  bool is_scratch = false;

  bool is_model = false;  // The path names a cross-encoder, and no application.
  int64_t most_tokens = 0;
  int64_t label = -1;

  std::string host = "127.0.0.1";
  int64_t port = 8080;
  std::string api_key;
  std::vector<std::string> host_names;
  bool allows_expressions = false;

  int64_t workers = 1;
  int64_t max_queue = 1024;
  int64_t max_body_bytes = 16 << 20;
  int64_t max_candidates = 10'000;
  int64_t max_store_bytes = 1 << 30;
  double timeout = 30;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_SETTINGS_H_
