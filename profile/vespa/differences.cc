#include "profile/vespa/differences.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/json.h"
#include "profile/vespa/expression_differences.h"
#include "profile/vespa/install.h"
#include "search/schema/rank_profile.h"

namespace rankex {
namespace {

using Differences = std::vector<VespaDifference>;

std::string ForShell(const std::string& word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./=", c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

std::string ImportCommand(const BoundProfile& profile, const ModelUse& use) {
  const ApplicationFiles& files = profile.application->files();
  const Schema& schema = *profile.name.schema;
  std::string name = DefaultProfileName(use.path);
  while (schema.profiles.contains(name)) name += "_model";
  std::vector<std::string> words = {"rankex",
                                    "import",
                                    files.root() + use.path,
                                    "--into",
                                    files.root().empty() ? "APP" : files.root(),
                                    "--schema",
                                    schema.name,
                                    "--name",
                                    name};
  words.insert(words.end(), use.import_flags.begin(), use.import_flags.end());
  std::ranges::transform(words, words.begin(), ForShell);
  return absl::StrCat("`", absl::StrJoin(words, " "), "`, then inherit ", name,
                      " and call the output function that it lists");
}

void AddModels(const BoundProfile& profile, Differences& differences) {
  for (const ModelUse& use : profile.models) {
    if (use.vespa_differences.empty()) continue;
    differences.push_back(
        {use.range ? use.range.Place() : use.path,
         absl::StrCat(use.output.name, ": ", absl::StrJoin(use.vespa_differences, "; ")),
         ImportCommand(profile, use)});
  }
}

// Whether a dense constant's lists nest once for each dimension.
bool NestsByDimension(absl::string_view text, size_t dimensions) {
  JsonParser parser;
  const std::optional<JsonValue> root = parser.TryParse(text);
  if (!root || root->Find("cells")) return true;
  std::optional<JsonValue> values = root->Find("values").value_or(*root);
  size_t depth = 0;
  for (; values && values->is_array(); values = values->Element(0)) ++depth;
  return depth == dimensions || (values && values->is_object());
}

void AddConstant(const BoundProfile& profile, const Statement& statement,
                 Differences& differences) {
  const ConstantSource source = ReadConstantSource(statement);
  if (source.path.empty()) return;
  const auto add = [&](const char* cause, const char* remedy) {
    differences.push_back(
        {statement.head_range.Place(), absl::StrCat(source.path, ": ", cause), remedy});
  };
  constexpr char kAsLists[] =
      "save it as JSON with lists nested by dimension, as `rankex eval w "
      "--let w=@FILE --format json` prints them";
  if (absl::EndsWith(source.path, ".json.lz4")) return;
  if (!absl::EndsWith(source.path, ".json")) {
    return add("Vespa Cloud takes constants only as .json or .json.lz4", kAsLists);
  }
  const absl::StatusOr<TensorType> type = TensorType::Parse(source.type);
  const absl::StatusOr<SourceRange> file = profile.application->files().ReadSource(source.path);
  if (type.ok() && type->is_dense() && file.ok() &&
      !NestsByDimension(file->text(), type->dimensions().size())) {
    add("a content node reads hex and flat lists as zeros", kAsLists);
  }
}

// Vespa reads all of a schema's files, whichever profile is asked for.
void AddFiles(const BoundProfile& profile, Differences& differences) {
  const ApplicationFiles& files = profile.application->files();
  std::set<std::string> paths = {profile.name.schema->profile_folder + ".sd"};
  if (const auto listed = files.List(profile.name.schema->profile_folder, ".profile");
      listed.ok()) {
    paths.insert(listed->begin(), listed->end());
  }
  for (const std::string& path : paths) {
    const absl::StatusOr<FileBytes> file = files.Read(path);
    if (!file.ok() || file->bytes.empty()) continue;
    const absl::string_view text = absl::StripLeadingAsciiWhitespace(file->bytes);
    if (!absl::ascii_isascii(file->bytes[0])) {
      differences.push_back({path, "Vespa reads neither a byte-order mark nor UTF-16",
                             "save it as UTF-8 without a mark"});
    } else if (absl::EndsWith(path, ".profile") && absl::StartsWith(text, "#")) {
      differences.push_back({path, "Vespa refuses a .profile file that starts with a comment",
                             "move the comment within the braces, or import the model again"});
    }
  }
}

}  // namespace

std::vector<VespaDifference> FindVespaDifferences(const BoundProfile& profile) {
  Differences differences;
  AddFiles(profile, differences);
  AddModels(profile, differences);
  if (const auto resolved = RankProfile::Resolve(*profile.name.schema, profile.name.profile);
      resolved.ok()) {
    for (const auto& [name, statement] : resolved->All("constant")) {
      AddConstant(profile, *statement, differences);
    }
  }
  for (const Expr& text : profile.texts) AddExpressionDifferences(text, profile, differences);
  return differences;
}

}  // namespace rankex
