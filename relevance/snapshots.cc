#include "relevance/snapshots.h"

#include "absl/strings/str_join.h"
#include "base/file.h"
#include "base/json.h"
#include "base/status.h"

namespace rankex {
namespace {

// Version 2 adds the list of hits to the forms that a snapshot may have.
constexpr int kVersion = 2;

// A list gets a line for each of its elements, so that a diff shows which hits have moved.
std::string LayOut(const std::string& json) {
  JsonParser parser;
  const std::optional<JsonValue> list = parser.TryParse(json);
  if (!list || !list->is_array() || list->size() == 0) return json;
  std::vector<std::string> lines;
  list->ForEachElement([&](JsonValue hit) {
        lines.push_back("    " + hit.ToJson());
        return absl::OkStatus();
      })
      .IgnoreError();
  return absl::StrCat("[\n", absl::StrJoin(lines, ",\n"), "\n  ]");
}

std::string NameOf(const TestCase& test, size_t query) {
  return query == 1 ? test.name : absl::StrCat(test.name, " [query ", query, "]");
}

}  // namespace

absl::StatusOr<Snapshots> Snapshots::Read(const std::string& test_path) {
  Snapshots snapshots;
  const std::string& path = snapshots.path_ =
      test_path.substr(0, test_path.rfind(".y")) + ".snapshots.json";
  const absl::StatusOr<std::string> text = ReadText(path);
  if (absl::IsNotFound(text.status())) return snapshots;
  if (!text.ok()) return text.status();
  JsonParser parser;
  const absl::StatusOr<JsonValue> root = parser.Parse(*text);
  if (!root.ok()) return At(path, root.status());
  const std::optional<JsonValue> version = root->Find("version");
  const std::optional<JsonValue> all = root->Find("snapshots");
  const int64_t number = version ? version->ToInteger().value_or(0) : 0;
  if (!all || number < 1 || number > kVersion) {
    return Invalid(path, ": expected snapshots of version 1 to ", kVersion);
  }
  RANKEX_RETURN_IF_ERROR(all->ForEachMember([&](absl::string_view name, JsonValue value) {
    snapshots.by_name_[std::string(name)] = value.ToJson();
    return absl::OkStatus();
  }));
  return snapshots;
}

std::string& Snapshots::Of(const TestCase& test, size_t query) {
  return by_name_[NameOf(test, query)];
}

absl::Status Snapshots::Write(const std::vector<TestCase>& tests, bool prunes) const {
  std::vector<std::string> lines;
  const auto add = [&](const std::string& name, const std::string& json) {
    if (!json.empty()) lines.push_back(absl::StrCat("  ", JsonString(name), ": ", LayOut(json)));
  };
  std::map<std::string, std::string> rest = by_name_;
  for (const TestCase& test : tests) {
    for (size_t query = 1; test.snapshot; ++query) {
      const auto entry = rest.extract(NameOf(test, query));
      if (entry.empty()) break;
      add(entry.key(), entry.mapped());
    }
  }
  if (prunes) rest.clear();
  for (const auto& [name, json] : rest) add(name, json);
  if (lines.empty()) return absl::OkStatus();
  return WriteFile(path_, absl::StrCat("{\"version\": ", kVersion, ", \"snapshots\": {\n",
                                       absl::StrJoin(lines, ",\n"), "\n}}\n"));
}

}  // namespace rankex
