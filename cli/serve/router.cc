#include "cli/serve/router.h"

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/text.h"
#include "cli/serve/endpoints.h"
#include "cli/serve/guard.h"

namespace rankex::cli::serve {
namespace {

Json PlainError(const Request&, const Refusal& refusal) {
  return Json::Object({{"message", refusal.what()}});
}

Response TellHealth(const Request&, Service& service) {
  const Service::Health health = service.health();
  return {Json::Object({{"status", Json::Object({{"code", "up"}})},
                        {"generation", health.generation},
                        {"failed_reloads", health.failed_reloads}})
              .text()};
}

enum class Kind : uint8_t {
  kOpen,       // It tells nothing of the application, and so needs no key.
  kMetrics,    // The router answers.
  kWork,       // A worker does.
  kSearch,     // The same, if there are documents.
  kDocuments,  // The same for every path under it.
};

struct Route {
  absl::string_view path;
  absl::string_view methods;
  Kind kind;
  Response (*answer)(const Request&, Service&);
  Json (*word)(const Request&, const Refusal&) = PlainError;
};

constexpr Route kRoutes[] = {
    {"/search", "GET, POST", Kind::kSearch, AnswerQuery, QueryError},
    {"/document/v1", "GET, POST, PUT, DELETE", Kind::kDocuments, AnswerDocuments, DocumentError},
    {"/rerank", "POST", Kind::kWork, RerankAsTei, TeiError},
    {"/v1/rerank", "POST", Kind::kWork, RerankAsCohere},
    {"/v2/rerank", "POST", Kind::kWork, RerankAsCohere},
    {"/", "GET", Kind::kOpen, GivePageFile},
    {"/page.css", "GET", Kind::kOpen, GivePageFile},
    {"/page.js", "GET", Kind::kOpen, GivePageFile},
    {"/page/version", "GET", Kind::kWork, DescribeVersion},
    {"/page/query", "GET", Kind::kSearch, DescribeQuery},
    {"/page/explain", "POST", Kind::kSearch, ExplainHit},
    {"/page/measure", "POST", Kind::kSearch, MeasureProfile},
    {"/metrics", "GET", Kind::kMetrics, nullptr},
    {"/health", "GET", Kind::kOpen, TellHealth},
    // Where Vespa's clients look.
    {"/state/v1/health", "GET", Kind::kOpen, TellHealth},
    {"/status.html", "GET", Kind::kOpen, TellHealth},
    {"/ApplicationStatus", "GET", Kind::kOpen, TellHealth},
};

const Route* FindRoute(const Request& request) {
  for (const Route& route : kRoutes) {
    absl::string_view rest = request.path();
    if (!absl::ConsumePrefix(&rest, route.path)) continue;
    if (rest.empty() || rest == "/" || (route.kind == Kind::kDocuments && rest[0] == '/'))
      return &route;
  }
  return nullptr;
}

bool Reads(const Request& request) { return request.method == "GET" || request.method == "HEAD"; }

bool Takes(const Route& route, const Request& request) {
  const std::string method = Reads(request) ? "GET" : request.method;
  return absl::StrContains(absl::StrCat(" ", route.methods, ","), " " + method + ",");
}

int StatusOf(api::Code code) {
  if (code == api::Code::kResourceExhausted) return 413;
  if (code == api::Code::kDeadlineExceeded || code == api::Code::kCancelled) return 504;
  return code == api::Code::kInternal ? 500 : 400;
}

Response Sealed(Response response) {
  response.headers.insert(response.headers.end(),
                          {{"cache-control", "no-store"},
                           {"x-content-type-options", "nosniff"},
                           {"cross-origin-resource-policy", "same-origin"}});
  return response;
}

}  // namespace

void Router::Screen(const Request& head) const {
  const Settings& settings = service_.settings();
  const Route* route = FindRoute(head);
  CheckSite(head, settings);
  if (route == nullptr || route->kind != Kind::kOpen) CheckKey(head, settings);
  if (route == nullptr) {
    throw Refusal(404, "there is nothing at ", Quote(Shorten(head.path(), 80)),
                  "; rankex serves /rerank, /v2/rerank, /search/ and /document/v1/");
  }
  if (!Takes(*route, head)) throw Refusal(405, route->path, " takes only ", route->methods);
  if (route->kind != Kind::kSearch && route->kind != Kind::kDocuments) return;
  if (!settings.searches())
    throw Refusal(400,
                  "this server has no documents; serve an application with --docs or --scratch");
  if (route->kind == Kind::kDocuments && !Reads(head) && !settings.is_scratch) {
    throw Refusal(403,
                  "rankex stores nothing, so this write would be lost when the server ends; "
                  "start it with --scratch to take writes into memory");
  }
}

Lane Router::LaneOf(const Request& request) const {
  const Kind kind = FindRoute(request)->kind;
  if (kind == Kind::kOpen || kind == Kind::kMetrics) return Lane::kAtOnce;
  return kind == Kind::kDocuments && !Reads(request) ? Lane::kWrite : Lane::kRead;
}

Response Router::Answer(const Request& request) {
  const Route& route = *FindRoute(request);
  try {
    if (route.kind == Kind::kMetrics)
      return Sealed({metrics_.Print(service_.health()), 200, "text/plain; version=0.0.4"});
    if (route.kind != Kind::kOpen && Clock::now() > request.deadline) throw TimedOut();
    return Sealed(route.answer(request, service_));
  } catch (const Refusal& refusal) {
    return Refuse(request, refusal);
  } catch (const api::Error& error) {
    return Refuse(request, Refusal(StatusOf(error.code), error.what()));
  } catch (const std::exception& error) {
    return Refuse(request, Refusal(500, error.what()));
  }
}

Response Router::Refuse(const Request& request, const Refusal& refusal) const {
  const Route* route = FindRoute(request);
  Response response = {(route != nullptr ? route->word : PlainError)(request, refusal).text(),
                       refusal.status};
  if (refusal.status == 401) response.headers = {{"www-authenticate", "Bearer"}};
  if (refusal.status == 405 && route != nullptr)
    response.headers = {{"allow", std::string(route->methods)}};
  if (refusal.status == 429) response.headers = {{"retry-after", "1"}};
  return Sealed(std::move(response));
}

void Router::Count(const Request& request, int status) {
  const Route* route = FindRoute(request);
  metrics_.Count(std::string(route != nullptr ? route->path : "other"), status,
                 std::chrono::duration<double>(Clock::now() - request.arrival).count());
}

}  // namespace rankex::cli::serve
