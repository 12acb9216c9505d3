// rankex deploy: sends an application to an OpenSearch cluster that has the plugin.

#include <curl/curl.h>

#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/command.h"
#include "cli/output.h"
#include "profile/files.h"
#include "tensor/status_macros.h"
#include "tensor/text.h"

namespace rankex::cli {
namespace {

using Json = nlohmann::json;

struct DeployFlags {
  std::string application;
  std::string url;
  std::string name;
  std::string user;
  std::string authorities;
  std::string certificate;
  std::string key;
  bool insecure = false;
};

// The lines of schemas that may name a file, such as a constant's or a model's.
absl::StatusOr<std::string> FileLines(const ApplicationFiles& files) {
  std::string lines;
  for (const char* suffix : {".sd", ".profile"}) {
    for (const std::string& path : files.List("", suffix)) {
      RANKEX_ASSIGN_OR_RETURN(const SourceRange source, files.ReadSource(path));
      for (const absl::string_view line : absl::StrSplit(source.text(), '\n')) {
        const absl::string_view code = line.substr(0, line.find('#'));
        if (absl::StrContains(code, "file")) absl::StrAppend(&lines, code, "\n");
      }
    }
  }
  return lines;
}

// What ranking can use. A folder often also holds documents and keys, which stay here.
absl::StatusOr<Json> ReadFiles(const std::string& folder) {
  RANKEX_ASSIGN_OR_RETURN(const ApplicationFiles files, ApplicationFiles::InFolder(folder));
  RANKEX_ASSIGN_OR_RETURN(const std::string named, FileLines(files));
  std::set<std::string> paths;
  for (const char* known : {"schemas", "searchdefinitions", "search", "models"}) {
    for (const std::string& path : files.List(known, "")) paths.insert(path);
  }
  const std::vector<std::string> all = files.List("", "");
  for (const std::string& path : all) {
    if (!absl::EndsWith(path, ".sd") && !absl::StrContains(named, path)) continue;
    paths.insert(path);
    if (!absl::EndsWith(path, ".onnx")) continue;
    // A model names the files of its external data, from its own folder.
    RANKEX_ASSIGN_OR_RETURN(const FileBytes model, files.Read(path));
    const std::string beside = path.substr(0, path.rfind('/') + 1);
    for (const std::string& other : all) {
      if (other.starts_with(beside) &&
          absl::StrContains(model.bytes, other.substr(beside.size()))) {
        paths.insert(other);
      }
    }
  }
  Json contents = Json::object();
  for (const std::string& path : paths) {
    RANKEX_ASSIGN_OR_RETURN(const FileBytes file, files.Read(path));
    contents[path] = Json::binary({file.bytes.begin(), file.bytes.end()});
  }
  return Json{{"files", std::move(contents)}};
}

struct Answer {
  long status = 0;  // NOLINT(google-runtime-int): libcurl's type.
  std::string body;
};

absl::StatusOr<Answer> Put(const DeployFlags& flags, const std::vector<uint8_t>& cbor) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  if (curl == nullptr) return absl::InternalError("cannot start libcurl");
  const std::unique_ptr<char, decltype(&curl_free)> name(
      curl_easy_escape(curl.get(), flags.name.data(), flags.name.size()), curl_free);
  const std::string url = absl::StrCat(absl::StripSuffix(flags.url, "/"),
                                       "/_plugins/_rankex/applications/", name.get());
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/cbor"),
                        "Accept: application/json"),
      curl_slist_free_all);
  const curl_write_callback append = [](char* bytes, size_t, size_t count, void* body) {
    static_cast<std::string*>(body)->append(bytes, count);
    return count;
  };
  Answer answer;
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
  set(CURLOPT_SSL_VERIFYPEER, flags.insecure ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, flags.insecure ? 0L : 2L);
  std::string user = flags.user;
  if (const char* password = std::getenv("RANKEX_PASSWORD");
      password != nullptr && !user.empty() && !absl::StrContains(user, ':')) {
    absl::StrAppend(&user, ":", password);
  }
  for (const auto& [option, text] :
       {std::pair<CURLoption, const std::string*>(CURLOPT_USERPWD, &user),
        {CURLOPT_CAINFO, &flags.authorities},
        {CURLOPT_SSLCERT, &flags.certificate},
        {CURLOPT_SSLKEY, &flags.key}}) {
    if (!text->empty()) set(option, text->c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    return absl::UnavailableError(absl::StrCat(
        "cannot reach the cluster: ", error[0] != '\0' ? error : curl_easy_strerror(code),
        code == CURLE_PEER_FAILED_VERIFICATION ? "; name its authority with --cacert" : ""));
  }
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

absl::Status Refusal(const Answer& answer, const Json& json) {
  constexpr size_t kLongestExcerpt = 300;
  std::string reason = answer.body.substr(0, kLongestExcerpt);
  for (const char* place : {"/error", "/error/reason"}) {
    const Json::json_pointer pointer(place);
    if (json.contains(pointer) && json[pointer].is_string()) reason = json[pointer];
  }
  if (answer.status == 401) reason = "give a valid --user and password";
  if (answer.status == 413) reason = "the application is larger than its http.max_content_length";
  if (absl::StartsWith(reason, "no handler found")) reason = "it lacks the rankex plugin";
  return Invalid("the cluster answered ", answer.status, ": ", reason);
}

absl::Status Deploy(const DeployFlags& flags) {
  if (!absl::StartsWith(flags.url, "http://") && !absl::StartsWith(flags.url, "https://")) {
    return UsageError("--to takes a URL that starts with http:// or https://");
  }
  RANKEX_ASSIGN_OR_RETURN(const Json files, ReadFiles(flags.application));
  RANKEX_ASSIGN_OR_RETURN(const Answer answer, Put(flags, Json::to_cbor(files)));
  const Json json = Json::parse(answer.body, nullptr, false);
  if (answer.status != 200 || !json.contains("profiles")) return Refusal(answer, json);

  std::string report =
      absl::StrCat(flags.name, " is in service as version ", json.at("version").dump(), "\n");
  for (const Json& profile : json.at("profiles")) {
    std::vector<std::string> needs;
    for (const Json& feature : profile.at("features")) needs.push_back(feature.at("name"));
    absl::StrAppend(&report, "  ", profile.at("name").get<std::string>(),
                    needs.empty() ? "" : " needs ", absl::StrJoin(needs, " "), "\n");
  }
  std::cout << EscapeControls(report);
  if (!json.value("acknowledged", false)) Remark("warning", "not every node has switched yet");
  return absl::OkStatus();
}

}  // namespace

Command DeployCommand() {
  const auto flags = std::make_shared<DeployFlags>();
  return {.name = "deploy",
          .summary = "Put an application into service in an OpenSearch cluster that has the plugin",
          .examples =
              "  rankex deploy examples/blog --to http://localhost:9200 --name blog\n"
              "  rankex deploy app --to https://localhost:9200 --name shop --user admin --cacert "
              "ca.pem",
          .options = {{"APP", &flags->application, "The folder of a Vespa application", true},
                      {"--to", &flags->url, "The URL of any node", true},
                      {"--name", &flags->name, "What searches call the application", true},
                      {"--user", &flags->user,
                       "USER:PASSWORD, or USER with the password in RANKEX_PASSWORD"},
                      {"--cacert", &flags->authorities,
                       "The authorities to trust, in place of the system's"},
                      {"--cert", &flags->certificate, "A client certificate"},
                      {"--key", &flags->key, "Its private key"},
                      {"--insecure", &flags->insecure, "Do not check the cluster's certificate"}},
          .run = [flags] { return Deploy(*flags); }};
}

}  // namespace rankex::cli
