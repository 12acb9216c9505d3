// The page, whose files are compiled in.

#include "absl/strings/match.h"
#include "cli/serve/endpoints.h"

namespace rankex::cli::serve {
namespace {

#include <page_files.inc>

// Even if a document's text did become markup, it could run nothing and load nothing.
constexpr char kPolicy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

// `vespa visit` goes on only if it finds this at the root.
constexpr char kHandlers[] = R"({"handlers":[{"id":"documents","class":"DocumentV1ApiHandler",)"
                             R"("serverBindings":["http://*/document/v1/*"]}]})";

}  // namespace

Response GivePageFile(const Request& request, Service&) {
  if (absl::StartsWith(request.path(), "/page.css")) return {kCss, 200, "text/css; charset=utf-8"};
  if (absl::StartsWith(request.path(), "/page.js"))
    return {kScript, 200, "text/javascript; charset=utf-8"};
  if (absl::StartsWith(request.Header("user-agent"), "Vespa CLI")) return {kHandlers};
  return {kHtml, 200, "text/html; charset=utf-8", {{"content-security-policy", kPolicy}}};
}

}  // namespace rankex::cli::serve
