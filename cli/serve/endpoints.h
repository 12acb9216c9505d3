// What answers at each path, and how each protocol words an error. Failures are thrown.

#ifndef RANKEX_CLI_SERVE_ENDPOINTS_H_
#define RANKEX_CLI_SERVE_ENDPOINTS_H_

#include "base/json_writer.h"
#include "cli/serve/http.h"
#include "cli/serve/service.h"

namespace rankex::cli::serve {

// rerank.cc
Response RerankAsTei(const Request& request, Service& service);
Response RerankAsCohere(const Request& request, Service& service);
Json TeiError(const Request& request, const Refusal& refusal);

// query_api.cc
Response AnswerQuery(const Request& request, Service& service);
Json QueryError(const Request& request, const Refusal& refusal);

// document_api.cc
Response AnswerDocuments(const Request& request, Service& service);
Json DocumentError(const Request& request, const Refusal& refusal);

// page_files.cc
Response GivePageFile(const Request& request, Service& service);

// page_data.cc
Response DescribeVersion(const Request& request, Service& service);
Response DescribeQuery(const Request& request, Service& service);
Response ExplainHit(const Request& request, Service& service);
Response MeasureProfile(const Request& request, Service& service);

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_ENDPOINTS_H_
