// rankex deploy: sends an application to an OpenSearch cluster that has the plugin.

#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/http_client.h"
#include "cli/output.h"
#include "profile/shard/shipment.h"

namespace rankex::cli {
namespace {

using Json = nlohmann::json;

struct DeployFlags {
  std::string application;
  std::string name;
  Server server;
  bool dry_run = false;
  bool without_embedders = false;
};

absl::Status Refusal(const Answer& answer, const Json& json) {
  constexpr size_t kLongestExcerpt = 200;
  const bool is_page = absl::StrContains(answer.body.substr(0, kLongestExcerpt), "</") ||
                       answer.body.starts_with('<');
  std::string reason = absl::StrCat("this is not the plugin's answer, but ",
                                    answer.body.empty() ? "nothing"
                                    : is_page           ? "a web page, perhaps a proxy's"
                                              : Quote(answer.body.substr(0, kLongestExcerpt)));
  for (const char* place : {"/error", "/error/reason"}) {
    const Json::json_pointer pointer(place);
    if (json.contains(pointer) && json[pointer].is_string()) reason = json[pointer];
  }
  if (!answer.location.empty()) reason = "it redirects to " + answer.location;
  if (answer.status == 401) reason = "give a valid --user and password";
  if (answer.status == 413) reason = "the application is larger than its http.max_content_length";
  if (absl::StartsWith(reason, "no handler found")) reason = "it lacks the rankex plugin";
  return Invalid("the cluster answered ", answer.status, ": ", reason);
}

// Throws if the answer has another form.
void Report(const std::string& name, const Json& answer) {
  std::string report =
      absl::StrCat(name, " is in service as version ", answer.at("version").get<int64_t>(), "\n");
  for (const Json& profile : answer.at("profiles")) {
    std::vector<std::string> needs;
    for (const Json& feature : profile.at("features")) needs.push_back(feature.at("name"));
    absl::StrAppend(&report, "  ", profile.at("name").get<std::string>(),
                    needs.empty() ? "" : " needs ", absl::StrJoin(needs, " "), "\n");
  }
  if (!answer.value("acknowledged", false)) Remark("warning: ", "not every node has switched yet");
  std::cout << EscapeControls(report);
}

absl::Status Deploy(const DeployFlags& flags) {
  if (!flags.dry_run && (flags.server.url.empty() || flags.name.empty())) {
    return UsageError("give --to and --name, or --dry-run");
  }
  if (!flags.server.url.empty()) RANKEX_RETURN_IF_ERROR(CheckServer(flags.server));
  RANKEX_ASSIGN_OR_RETURN(const Shipment shipment,
                          PackApplication(flags.application, !flags.without_embedders));
  for (const std::string& warning : shipment.warnings) Remark("warning: ", warning);
  Json contents = Json::object();
  for (const auto& [path, file] : shipment.files) {
    const std::string line = absl::StrCat(path, " (", file.bytes.size(), " bytes)");
    if (flags.dry_run) {
      std::cout << EscapeControls(line) << '\n';
    } else {
      Remark("sending ", line);
      contents[path] = Json::binary({file.bytes.begin(), file.bytes.end()});
    }
  }
  if (flags.dry_run) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const Answer answer,
                          Put(flags.server, "/_plugins/_rankex/applications/", flags.name,
                              Json::to_cbor(Json{{"files", std::move(contents)}})));
  const Json json = Json::parse(answer.body, nullptr, false);
  if (answer.status != 200) return Refusal(answer, json);
  try {
    Report(flags.name, json);
    return absl::OkStatus();
  } catch (const Json::exception&) {
    return Refusal(answer, json);
  }
}

}  // namespace

Command DeployCommand() {
  const auto flags = std::make_shared<DeployFlags>();
  Server& server = flags->server;
  return {.name = "deploy",
          .summary = "Put an application into service in an OpenSearch cluster that has the plugin",
          .examples =
              "  rankex deploy examples/blog --dry-run\n"
              "  rankex deploy examples/blog --to http://localhost:9200 --name blog\n"
              "  rankex deploy app --to https://localhost:9200 --name shop --user admin --cacert "
              "ca.pem",
          .options = {{"APP", &flags->application, "The folder of a Vespa application", true},
                      {"--to", &server.url, "The URL of any node"},
                      {"--name", &flags->name, "What searches call the application"},
                      {"--dry-run", &flags->dry_run, "List the files, and send nothing"},
                      {"--without-embedders", &flags->without_embedders,
                       "Leave out the models that only `embed` needs"},
                      {"--user", &server.user,
                       "USER:PASSWORD, or USER with the password in RANKEX_PASSWORD"},
                      {"--cacert", &server.authorities,
                       "The authorities to trust, in place of the system's"},
                      {"--cert", &server.certificate, "A client certificate"},
                      {"--key", &server.key, "Its private key"},
                      {"--insecure", &server.insecure, "Do not check the cluster's certificate"},
                      {"--allow-plain-password", &server.allows_plain_password,
                       "Send a password to another machine over http://"},
                      {"--timeout", &server.patience_seconds,
                       "Seconds to wait for a cluster that has fallen silent (300)"}},
          .run = [flags] { return Deploy(*flags); }};
}

}  // namespace rankex::cli
