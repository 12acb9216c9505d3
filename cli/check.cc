// rankex check: compiles every rank profile of an application.

#include <iostream>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/output.h"

namespace rankex::cli {
namespace {

struct CheckFlags {
  std::string application;
  std::string format = "text";
  std::string target;
  CompileFlags compile;
};

struct Verdict {
  std::string name;
  api::Status status;
  std::vector<std::string> needs;
  std::set<std::string> warnings;
  std::vector<api::Difference> differences;
};

Json DifferenceAsJson(const api::Difference& difference) {
  return Json::Object(
      {{"place", difference.place}, {"cause", difference.cause}, {"remedy", difference.remedy}});
}

std::string ToJson(const Verdict& verdict) {
  Json::Members members = {{"name", verdict.name}, {"ok", verdict.status.ok()}};
  if (!verdict.status.ok()) members.emplace_back("error", verdict.status.message);
  members.emplace_back("needs", Json::Array(verdict.needs));
  members.emplace_back("warnings", Json::Array(verdict.warnings));
  if (!verdict.differences.empty())
    members.emplace_back("differences", Json::Array(verdict.differences, DifferenceAsJson));
  return Json::Object(members).text();
}

std::string ToText(const Verdict& verdict) {
  const char* outcome = verdict.differences.empty() ? "ok      " : "DIFFERS ";
  std::string text = absl::StrCat(verdict.status.ok() ? outcome : "FAILED  ", verdict.name);
  if (!verdict.needs.empty()) absl::StrAppend(&text, "\nneeds ", absl::StrJoin(verdict.needs, " "));
  for (const std::string& warning : verdict.warnings)
    absl::StrAppend(&text, "\nwarning: ", warning);
  for (const auto& [place, cause, remedy] : verdict.differences) {
    absl::StrAppend(&text, "\n", place, ": ", cause, "\n  to mend it: ", remedy);
  }
  if (!verdict.status.ok()) absl::StrAppend(&text, "\n", verdict.status.message);
  return absl::StrReplaceAll(EscapeControls(text), {{"\n", "\n          "}});
}

absl::Status Check(const CheckFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(const api::Limits limits, flags.compile.limits.Read());
  const api::Application application = api::Application::Load(flags.application, limits).value();
  const bool as_json = flags.format == "json";
  std::vector<std::string> lines;
  size_t failed = 0;
  for (const std::string& name : application.profiles()) {
    const api::Result<api::Profile> profile = application.Compile(name, flags.compile.Read());
    Verdict verdict = {name, profile.status()};
    if (profile.ok()) {
      for (const api::Feature& feature : profile->features()) {
        if (feature.source == api::Feature::Source::kSupplied)
          verdict.needs.push_back(feature.name);
      }
      verdict.warnings = {profile->warnings().begin(), profile->warnings().end()};
      if (!flags.target.empty()) verdict.differences = profile->DifferencesInVespa();
    }
    failed += profile.ok() && verdict.differences.empty() ? 0 : 1;
    lines.push_back(as_json ? ToJson(verdict) : ToText(verdict));
  }
  if (as_json) {
    std::cout << Json::Object({{"profiles", Json::Array(lines, Json::Verbatim)}}).text() << '\n';
  } else {
    std::cout << (lines.empty() ? "no rank profiles" : absl::StrJoin(lines, "\n")) << '\n';
  }
  if (failed == 0) return absl::OkStatus();
  return Invalid(failed, " of ", lines.size(), " rank profiles failed",
                 flags.target.empty() ? "" : " or would differ in Vespa");
}

}  // namespace

Command CheckCommand() {
  const auto flags = std::make_shared<CheckFlags>();
  Command command = {
      .name = "check",
      .summary = "Compile every rank profile of an application, and list the features to supply",
      .examples = "  rankex check examples/hybrid\n  rankex check app --target vespa --format json",
      .options = {{"APP", &flags->application, "The folder of a Vespa application", true},
                  {"--format", &flags->format, "How to print", false, {"text", "json"}},
                  {"--target",
                   &flags->target,
                   "Also list what this system would refuse or score differently",
                   false,
                   {"vespa"}}},
      .run = [flags] { return Check(*flags); }};
  flags->compile.AddTo(command.options);
  return command;
}

}  // namespace rankex::cli
