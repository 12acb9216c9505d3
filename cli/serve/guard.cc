#include "cli/serve/guard.h"

#include <arpa/inet.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/scalars.h"

namespace rankex::cli::serve {
namespace {

// The owner of a domain can point it at this machine, which makes the domain's pages ours in a
// browser's eyes. Nobody owns an address, or a name without a dot.
bool IsOurs(absl::string_view host, const Settings& settings) {
  const std::string name = absl::AsciiStrToLower(host.substr(0, host.find(':')));
  if (!absl::StrContains(name, '.') || name.ends_with(".localhost") || IsLoopback(name).has_value())
    return true;
  return std::ranges::any_of(settings.host_names, [&](const std::string& allowed) {
    return allowed == "*" || absl::EqualsIgnoreCase(allowed, name);
  });
}

// In a time that does not depend on how much of the guess is right.
bool IsKey(absl::string_view guess, const std::string& key) {
  size_t differences = guess.size() ^ key.size();
  for (size_t i = 0; i < guess.size(); ++i)
    differences |= static_cast<unsigned char>(guess[i] ^ key[i % key.size()]);
  return differences == 0;
}

}  // namespace

std::optional<bool> IsLoopback(const std::string& address) {
  if (in_addr four = {}; inet_pton(AF_INET, address.c_str(), &four) == 1)
    return ntohl(four.s_addr) >> 24 == 127;
  if (in6_addr six = {}; inet_pton(AF_INET6, address.c_str(), &six) == 1)
    return IN6_IS_ADDR_LOOPBACK(&six);
  return std::nullopt;
}

void CheckSite(const Request& head, const Settings& settings) {
  const absl::string_view host = head.Header("host");
  if (settings.api_key.empty() && !IsOurs(host, settings)) {
    throw Refusal(403, "this server does not go by the name ", Quote(host),
                  "; start it with --allow-host NAME, or with an API key");
  }
  const absl::string_view origin = head.Header("origin");
  const absl::string_view site = head.Header("sec-fetch-site");
  const bool follows_link =
      head.method == "GET" && head.path() == "/" && head.Header("sec-fetch-dest") == "document";
  // Browsers say which site asks only to a secure or a local one.
  const bool is_foreign = site.empty()
                              ? !origin.empty() && !absl::EndsWith(origin, absl::StrCat("//", host))
                              : site != "same-origin" && site != "none";
  if (is_foreign && !follows_link)
    throw Refusal(403, "requests from the pages of other sites are refused");
}

void CheckKey(const Request& head, const Settings& settings) {
  if (settings.api_key.empty()) return;
  constexpr absl::string_view kScheme = "Bearer ";
  const absl::string_view given = head.Header("authorization");
  if (!absl::StartsWithIgnoreCase(given, kScheme))
    throw Refusal(401, "send the API key in the header `Authorization: Bearer KEY`");
  if (!IsKey(absl::StripAsciiWhitespace(given.substr(kScheme.size())), settings.api_key))
    throw Refusal(401, "the API key is wrong");
}

}  // namespace rankex::cli::serve
