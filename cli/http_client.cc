#include "cli/http_client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "cli/command_line.h"

namespace rankex::cli {
namespace {

constexpr size_t kLongestAnswer = size_t{64} << 20;

// Empty if the URL has no such part, or is none.
std::string UrlPart(const std::string& url, CURLUPart part) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK) {
    curl_url_get(parsed.get(), part, &text, 0);
  }
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text != nullptr ? text : "";
}

bool IsThisMachine(const std::string& url) {
  const std::string host = UrlPart(url, CURLUPART_HOST);
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
  return absl::EqualsIgnoreCase(host, "localhost") || host == "[::1]";
}

// The system's file of authorities, for a libcurl that was built on another system. Otherwise
// empty.
std::string SystemAuthorities() {
  const char* own = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (own == nullptr || access(own, R_OK) == 0) return "";
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

// Ends a transfer in which no byte has moved for too long.
struct Silence {
  using Clock = std::chrono::steady_clock;

  static int Watch(void* self, curl_off_t, curl_off_t received, curl_off_t, curl_off_t sent) {
    auto& silence = *static_cast<Silence*>(self);
    if (std::exchange(silence.bytes, received + sent) != received + sent) {
      silence.since = Clock::now();
    }
    return Clock::now() - silence.since > silence.limit ? 1 : 0;
  }

  std::chrono::duration<double> limit;
  Clock::time_point since = Clock::now();
  curl_off_t bytes = 0;
};

}  // namespace

absl::Status CheckServer(const Server& server) {
  const std::string scheme = UrlPart(server.url, CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    return UsageError("--to takes a URL that starts with http:// or https://");
  }
  if (server.patience_seconds < 1) return UsageError("--timeout must be at least 1");
  const bool has_password = !server.user.empty() || !UrlPart(server.url, CURLUPART_USER).empty() ||
                            !UrlPart(server.url, CURLUPART_PASSWORD).empty();
  if (has_password && scheme == "http" && !server.allows_plain_password &&
      !IsThisMachine(server.url)) {
    return UsageError(absl::StrCat("the password would go unencrypted to ",
                                   UrlPart(server.url, CURLUPART_HOST),
                                   "; use https://, or else --allow-plain-password"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Answer> Put(const Server& server, const std::string& folder, const std::string& name,
                           absl::Span<const uint8_t> cbor) {
  RANKEX_RETURN_IF_ERROR(CheckServer(server));
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  if (curl == nullptr) return absl::InternalError("cannot start libcurl");
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(curl.get(), name.data(), name.size()), curl_free);
  const std::string url = absl::StrCat(absl::StripSuffix(server.url, "/"), folder, escaped.get());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/cbor"),
                        "Accept: application/json"),
      curl_slist_free_all);
  const curl_write_callback append = [](char* bytes, size_t, size_t count, void* body) {
    return static_cast<std::string*>(body)->append(bytes, count).size() <= kLongestAnswer ? count
                                                                                          : 0;
  };
  Answer answer;
  Silence silence = {std::chrono::seconds(server.patience_seconds)};
  char error[CURL_ERROR_SIZE] = "";
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_CUSTOMREQUEST, "PUT");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_POSTFIELDS, cbor.data());
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(cbor.size()));
  set(CURLOPT_WRITEFUNCTION, append);
  set(CURLOPT_WRITEDATA, &answer.body);
  set(CURLOPT_ERRORBUFFER, error);
  set(CURLOPT_CONNECTTIMEOUT, 30L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, &Silence::Watch);
  set(CURLOPT_XFERINFODATA, &silence);
  if (IsThisMachine(server.url)) set(CURLOPT_NOPROXY, "*");
  set(CURLOPT_SSL_VERIFYPEER, server.insecure ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, server.insecure ? 0L : 2L);
  std::string user = server.user;
  if (const char* password = std::getenv("RANKEX_PASSWORD");
      password != nullptr && !user.empty() && !absl::StrContains(user, ':')) {
    absl::StrAppend(&user, ":", password);
  }
  const std::string authorities =
      server.authorities.empty() ? SystemAuthorities() : server.authorities;
  for (const auto& [option, text] :
       {std::pair<CURLoption, const std::string*>(CURLOPT_USERPWD, &user),
        {CURLOPT_CAINFO, &authorities},
        {CURLOPT_SSLCERT, &server.certificate},
        {CURLOPT_SSLKEY, &server.key}}) {
    if (!text->empty()) set(option, text->c_str());
  }
  const CURLcode code = curl_easy_perform(curl.get());
  if (code == CURLE_ABORTED_BY_CALLBACK) {
    return absl::DeadlineExceededError(
        absl::StrCat("the cluster has been silent for ", server.patience_seconds,
                     " s, and may yet put the application into service; --timeout waits longer"));
  }
  if (code == CURLE_WRITE_ERROR) return Invalid("the answer is far too long for the plugin's");
  if (code != CURLE_OK) {
    return absl::UnavailableError(absl::StrCat(
        "cannot reach the cluster: ", error[0] != '\0' ? error : curl_easy_strerror(code),
        code == CURLE_PEER_FAILED_VERIFICATION ? "; name its authority with --cacert" : ""));
  }
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  char* location = nullptr;
  curl_easy_getinfo(curl.get(), CURLINFO_REDIRECT_URL, &location);
  if (location != nullptr)
    answer.location =
        UrlPart(location, CURLUPART_SCHEME) + "://" + UrlPart(location, CURLUPART_HOST);
  return answer;
}

}  // namespace rankex::cli
