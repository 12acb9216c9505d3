// rankex test: runs tests of expressions, functions and rank profiles.

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "api/access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "relevance/mutation.h"
#include "relevance/test_runner.h"

namespace rankex::cli {
namespace {

struct TestFlags {
  std::vector<std::string> paths;
  std::string junit;
  bool verbose = false;
  TestOptions options;
  CompileFlags compile;
};

void Print(const TestResult& result) {
  std::cout << (result.failure.empty() ? "ok      " : "FAILED  ") << Printable(result.file) << ':'
            << result.line << ": " << Printable(result.name) << '\n';
  if (result.failure.empty()) return;
  const absl::string_view failure = absl::StripTrailingAsciiWhitespace(result.failure);
  std::cout << "    " << absl::StrReplaceAll(EscapeControls(failure), {{"\n", "\n    "}}) << "\n\n";
}

// In `--junit *.test.yaml`, the shell gives the option the first of the tests.
absl::Status CheckReplaceable(const std::string& report) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(report, ignored) || report.starts_with("/dev/") ||
      report.starts_with("/proc/") || std::filesystem::is_empty(report, ignored)) {
    return absl::OkStatus();
  }
  char first = 0;
  std::ifstream(report) >> first;
  if (first == '<' || report.ends_with(".xml")) return absl::OkStatus();
  return UsageError(absl::StrCat("--junit would write over ", report, ", which is not a report"));
}

absl::Status Summarize(const std::vector<TestResult>& results, size_t failed) {
  if (failed == 0) return absl::OkStatus();
  const std::string& first = std::ranges::find_if(results, [](const TestResult& result) {
                               return !result.failure.empty();
                             })->failure;
  return Invalid(failed, failed == 1 ? " test failed: " : " tests failed; the first: ",
                 Shorten(first.substr(0, first.find('\n')), 300));
}

absl::Status Mutate(TestRunner& runner) {
  Progress progress;
  RANKEX_ASSIGN_OR_RETURN(const Mutations mutations,
                          RunMutants(runner, [&](size_t done, size_t total) {
                            progress.Show("trying changes", done, total);
                            return absl::OkStatus();
                          }));
  progress.Clear();
  std::cout << EscapeControls(mutations.Text());
  return absl::OkStatus();
}

absl::Status Test(const TestFlags& flags) {
  RANKEX_RETURN_IF_ERROR(CheckReplaceable(flags.junit));
  TestOptions options = flags.options;
  RANKEX_ASSIGN_OR_RETURN(options.profile, api::ToProfileOptions(flags.compile.Read()));
  RANKEX_ASSIGN_OR_RETURN(const api::Limits limits, flags.compile.limits.Read());
  options.limits = api::ToLimits(limits);
  TestRunner runner(std::move(options));
  std::vector<TestResult> results;
  std::set<std::string> warnings;
  size_t failed = 0;
  for (const std::string& path : flags.paths) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> files, FindTestFiles(path));
    for (const std::string& file : files) {
      std::vector<TestResult> ran;
      const auto run = [&] {
        ran = runner.RunFile(file);
        return absl::OkStatus();
      };
      RANKEX_RETURN_IF_ERROR(flags.options.update_snapshots ? WriteUninterrupted(file, run)
                                                            : run());
      for (TestResult& result : ran) {
        failed += result.failure.empty() ? 0 : 1;
        if (flags.verbose || !result.failure.empty()) Print(result);
        for (const std::string& warning : result.warnings) {
          if (!warnings.insert(warning).second) continue;
          Remark("warning: ", absl::StrCat(file, ":", result.line, ": ", warning));
        }
        results.push_back(std::move(result));
      }
    }
  }
  if (results.empty()) return Invalid("no test's name contains ", Quote(flags.options.filter));
  std::cout << EscapeControls(runner.CoverageReport()) << results.size() - failed << " of "
            << results.size() << " tests passed\n";
  if (!flags.junit.empty()) RANKEX_RETURN_IF_ERROR(WriteOutput(flags.junit, JunitXml(results)));
  RANKEX_RETURN_IF_ERROR(Summarize(results, failed));
  return flags.options.remembers ? Mutate(runner) : absl::OkStatus();
}

}  // namespace

Command TestCommand() {
  const auto flags = std::make_shared<TestFlags>();
  Command command = {
      .name = "test",
      .summary = "Run tests of expressions, functions and rank profiles",
      .examples =
          "  rankex test examples --coverage\n"
          "  rankex test examples/hybrid --mutate\n"
          "  rankex test app/tests/price.test.yaml --filter discount --junit results.xml",
      .options = {{"PATH", &flags->paths, "Test files, or folders to search for *.test.yaml", true},
                  {"--filter", &flags->options.filter,
                   "Run only the tests whose name contains this"},
                  {"--update", &flags->options.update_snapshots,
                   "Store the results of snapshot tests"},
                  {"--coverage", &flags->options.coverage,
                   "List the functions and branches of `if` that no test reached"},
                  {"--mutate", &flags->options.remembers,
                   "List the small changes to the profiles that no test notices"},
                  {"--junit", &flags->junit, "Also write the results to this file as JUnit XML"},
                  {"--verbose", &flags->verbose, "Also list the tests that pass"}},
      .run = [flags] { return Test(*flags); }};
  flags->compile.AddTo(command.options);
  return command;
}

}  // namespace rankex::cli
