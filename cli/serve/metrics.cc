#include "cli/serve/metrics.h"

#include <unistd.h>

#include <fstream>

#include "absl/strings/str_cat.h"

namespace rankex::cli::serve {
namespace {

size_t ResidentBytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

void Metrics::Count(const std::string& route, int status, double seconds) {
  Tally& tally = routes_[route];
  ++tally.by_status[status];
  ++tally.count;
  tally.seconds += seconds;
  for (size_t i = 0; i < kBounds.size(); ++i) tally.within[i] += seconds <= kBounds[i] ? 1 : 0;
}

std::string Metrics::Print(const Service::Health& health) const {
  std::string text;
  const auto line = [&](const auto&... pieces) { absl::StrAppend(&text, pieces..., "\n"); };
  const auto declare = [&](const char* name, const char* type, const char* help) {
    line("# HELP ", name, " ", help, "\n# TYPE ", name, " ", type);
  };
  declare("rankex_requests_total", "counter", "Requests that were answered.");
  for (const auto& [route, tally] : routes_) {
    for (const auto& [status, count] : tally.by_status)
      line("rankex_requests_total{route=\"", route, "\",status=\"", status, "\"} ", count);
  }
  const char* const times = "rankex_request_duration_seconds";
  declare(times, "histogram", "From the last byte of a request to its answer.");
  for (const auto& [route, tally] : routes_) {
    const std::string label = "{route=\"" + route + "\"";
    for (size_t i = 0; i < kBounds.size(); ++i)
      line(times, "_bucket", label, ",le=\"", kBounds[i], "\"} ", tally.within[i]);
    line(times, "_bucket", label, ",le=\"+Inf\"} ", tally.count);
    line(times, "_sum", label, "} ", std::to_string(tally.seconds));
    line(times, "_count", label, "} ", tally.count);
  }
  const struct {
    const char* name;
    const char* help;
    size_t value;
  } gauges[] = {
      {"rankex_requests_in_progress", "Requests with a worker or in the queue.", in_progress},
      {"rankex_connections", "Open connections.", connections},
      {"rankex_documents", "Documents in memory.", health.documents},
      {"rankex_generation", "How many versions have been in service.", health.generation},
      {"rankex_failed_reloads", "Failed reloads since the last good one.", health.failed_reloads},
      {"process_resident_memory_bytes", "Resident memory.", ResidentBytes()}};
  for (const auto& [name, help, value] : gauges) {
    declare(name, "gauge", help);
    line(name, " ", value);
  }
  return text;
}

}  // namespace rankex::cli::serve
