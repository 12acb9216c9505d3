#include "relevance/mutation.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex {
namespace {

constexpr size_t kMaxExcerpt = 50;

std::string Excerpt(absl::string_view text) {
  std::string line(text);
  absl::RemoveExtraAsciiWhitespace(&line);
  std::ranges::replace(line, '\n', ' ');
  return Shorten(line, kMaxExcerpt);
}

// Nothing if the change does not compile.
std::optional<MutationResult> Try(TestRunner& runner, const Application& application,
                                  Mutant mutant) {
  const auto changed = mutant.ApplyTo(application);
  if (!changed.ok()) return std::nullopt;
  const std::filesystem::path file = application.files().root() + mutant.range.source->name;
  MutationResult result = {file.lexically_normal(), std::move(mutant)};
  const auto is_affected = [&](const TestReach& reach) {
    const Mutant& one = result.mutant;
    const bool is_reached =
        std::ranges::any_of(reach.profiles,
                            [&](const std::string& name) { return one.profiles.contains(name); }) &&
        (one.function.empty() || reach.functions.contains(one.function));
    result.is_run |= is_reached;
    return is_reached;
  };
  const absl::StatusOr<std::string> failed = runner.RunAgain(application, *changed, is_affected);
  if (!failed.ok()) return std::nullopt;
  result.noticed_by = *failed;
  return result;
}

}  // namespace

absl::StatusOr<Mutations> RunMutants(TestRunner& runner, const OnProgress& on_progress) {
  Mutations mutations;
  std::vector<std::pair<const Application*, Mutant>> all;
  for (const auto& [application, profiles] : runner.TestedProfiles()) {
    RANKEX_ASSIGN_OR_RETURN(std::vector<Mutant> mutants, FindMutants(application, profiles));
    for (const ProfileName& name : application->Profiles()) {
      if (!profiles.contains(name.ToString()))
        mutations.untested_profiles.push_back(name.ToString());
    }
    for (Mutant& mutant : mutants) all.emplace_back(application.get(), std::move(mutant));
  }
  size_t done = 0;
  for (auto& [application, mutant] : all) {
    if (auto result = Try(runner, *application, std::move(mutant)))
      mutations.results.push_back(*std::move(result));
    if (on_progress) RANKEX_RETURN_IF_ERROR(on_progress(++done, all.size()));
  }
  return mutations;
}

std::string Mutations::Text() const {
  std::string text;
  size_t noticed = 0;
  for (const auto& [file, mutant, noticed_by, is_run] : results) {
    noticed += noticed_by.empty() ? 0 : 1;
    if (!noticed_by.empty()) continue;
    const std::string place = mutant.range.Place().substr(mutant.range.source->name.size());
    absl::StrAppend(&text, file, place, ": no test notices ", mutant.kind, ": `",
                    Excerpt(mutant.range.text()), "` ",
                    mutant.replacement.empty()
                        ? "left out"
                        : absl::StrCat("to `", Excerpt(mutant.replacement), "`"),
                    is_run ? "" : absl::StrCat("; none runs ", mutant.function), "\n");
  }
  if (!untested_profiles.empty()) {
    absl::StrAppend(&text, "no test names ", absl::StrJoin(untested_profiles, ", "),
                    ", of which only what a tested profile inherits was changed\n");
  }
  return absl::StrCat(text, "the tests notice ", noticed, " of ", results.size(), " changes\n");
}

Sheet Mutations::ToSheet() const {
  Sheet sheet = MakeSheet({"file", "line", "kind", "before", "after", "noticed_by"});
  for (const auto& [file, mutant, noticed_by, is_run] : results) {
    AddRow(sheet, {file, Count(mutant.range.line()), std::string(mutant.kind),
                   std::string(mutant.range.text()), mutant.replacement, noticed_by});
  }
  return sheet;
}

}  // namespace rankex
