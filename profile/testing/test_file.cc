#include "profile/testing/test_file.h"

#include <sys/stat.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "profile/files.h"
#include "tensor/json_value.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

// Aliases let a short file stand for an enormous or an endless one.
constexpr size_t kMaxValues = 10'000'000;
constexpr int kMaxDepth = 100;
constexpr int kMaxFoldersUp = 3;

bool IsFolder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

// yaml-cpp reports errors by throwing, so within this class we do too.
class TestReader {
 public:
  explicit TestReader(const std::string& path) : folder_(path.substr(0, path.rfind('/') + 1)) {}

  void Read(const YAML::Node& root, std::vector<TestCase>& tests) {
    TestCase defaults;
    std::string up = folder_.empty() ? "./" : folder_;
    for (int i = 0; i <= kMaxFoldersUp && defaults.application.empty(); ++i, up += "../") {
      if (IsFolder(up + "schemas")) defaults.application = up;
    }
    const YAML::Node list = root.IsMap() ? root["tests"] : root;
    if (!list || !list.IsSequence()) Fail(root, "expected `tests:` and a list of tests");
    if (root.IsMap()) ReadKeys(root, true, defaults);

    for (const YAML::Node& node : list) {
      if (!node.IsMap()) Fail(node, "expected a test, with keys such as `name` and `expect`");
      TestCase& test = tests.emplace_back(defaults);
      test.line = node.Mark().line + 1;
      ReadKeys(node, false, test);
      if (test.name.empty() && test.snapshot) Fail(node, "a test with a snapshot needs a name");
      if (test.name.empty()) test.name = absl::StrCat("test ", tests.size());
      if (!names_.insert(test.name).second) Fail(node, "another test has this name");
      Validate(node, test);
    }
  }

 private:
  [[noreturn]] static void Fail(const YAML::Node& node, const std::string& message) {
    throw YAML::Exception(node.Mark(), message);
  }

  static void Validate(const YAML::Node& node, const TestCase& test) {
    const bool about_result =
        test.is_about_hits() || test.value || !test.type.empty() || test.snapshot;
    if (!about_result && !test.error) {
      Fail(node,
           "the test expects nothing; add expect, type, order, hits, scores, error or snapshot");
    }
    if (about_result && test.error) Fail(node, "a test that expects an error can expect no more");
    if (node["function"] && node["expression"])
      Fail(node, "give a function or an expression, not both");
    if (test.application.empty() && (test.expression.empty() || !test.profile.empty())) {
      Fail(node, "no folder above this file has schemas/; say where it is with `application`");
    }
  }

  void ReadKeys(const YAML::Node& map, bool is_file, TestCase& test) {
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string key = Scalar(entry.first);
      if (!seen.insert(key).second) Fail(entry.first, Quote(key) + " is given twice");
      if (is_file && key == "tests") continue;
      if (ReadSetting(key, entry.second, test)) continue;
      if (!is_file && ReadExpectation(key, entry.second, test)) continue;
      const std::vector<std::string> keys = absl::StrSplit(
          absl::StrCat("application profile features documents query stem tolerance ",
                       is_file ? "tests"
                               : "name expression function document expect type order hits scores "
                                 "match-features error snapshot"),
          ' ');
      Fail(entry.first, absl::StrCat("unknown key ", Quote(key), Suggest(key, keys)));
    }
  }

  // The keys that a file may give for all its tests.
  bool ReadSetting(const std::string& key, const YAML::Node& value, TestCase& test) {
    if (key == "application") {
      test.application = Path(value);
    } else if (key == "profile") {
      test.profile = Scalar(value);
    } else if (key == "stem") {
      test.stemming = Scalar(value);
    } else if (key == "tolerance") {
      test.tolerance = ParseNumber(Scalar(value)).value_or(-1);
      if (!(test.tolerance >= 0)) Fail(value, "expected a number that is not negative");
    } else if (key == "features") {
      for (auto& feature : Values(value)) test.features.push_back(std::move(feature));
    } else if (key == "documents") {
      test.documents = value.IsScalar() ? JsonSource{.path = Path(value)} : DocumentsIn(value);
    } else if (key == "query") {
      test.query = value.IsScalar() ? JsonSource{.path = Path(value)} : JsonSource{Json(value)};
    } else {
      return false;
    }
    return true;
  }

  bool ReadExpectation(const std::string& key, const YAML::Node& value, TestCase& test) {
    for (const auto& [name, text] :
         {std::pair("name", &test.name), std::pair("expression", &test.expression),
          std::pair("function", &test.expression), std::pair("document", &test.document),
          std::pair("type", &test.type)}) {
      if (key != name) continue;
      *text = Scalar(value);
      return true;
    }
    if (key == "expect") {
      test.value = Text(value);
    } else if (key == "error") {
      test.error = Scalar(value);
    } else if (key == "snapshot") {
      test.snapshot = value.as<bool>();
    } else if (key == "hits") {
      test.hits = Scalars(value);
    } else if (key == "order") {
      test.orders = Orders(value);
    } else if (key == "scores") {
      test.scores = Values(value);
    } else if (key == "match-features") {
      if (!value.IsMap()) Fail(value, "expected the features of each hit under its id");
      for (const auto& hit : value) test.hit_features[Scalar(hit.first)] = Values(hit.second);
    } else {
      return false;
    }
    return true;
  }

  static std::string Scalar(const YAML::Node& node) {
    if (!node.IsScalar()) Fail(node, "expected one value; put text with : or { in quotes");
    return node.Scalar();
  }

  static std::vector<std::string> Scalars(const YAML::Node& node) {
    if (!node.IsSequence()) Fail(node, "expected a list");
    std::vector<std::string> scalars;
    for (const YAML::Node& item : node) scalars.push_back(Scalar(item));
    return scalars;
  }

  // [a, b, c], "a above b above c", or a list of such sentences.
  static std::vector<std::vector<std::string>> Orders(const YAML::Node& node) {
    std::vector<std::string> items = node.IsScalar() ? std::vector{node.Scalar()} : Scalars(node);
    if (items.empty() || !absl::StrContains(items[0], " above ")) {
      items = {absl::StrJoin(items, " above ")};
    }
    std::vector<std::vector<std::string>> orders;
    for (const std::string& sentence : items) {
      orders.push_back(absl::StrSplit(sentence, " above "));
      if (orders.back().size() < 2)
        Fail(node, "expected `A above B`, or a list of two ids or more");
    }
    return orders;
  }

  std::string Path(const YAML::Node& node) const {
    const std::string path = Scalar(node);
    return path.starts_with('/') ? path : folder_ + path;
  }

  static std::string Number(const std::string& text) {
    const std::string lower = absl::AsciiStrToLower(text);
    if (lower == ".nan") return "NaN";
    if (lower == ".inf" || lower == "-.inf") return lower[0] == '-' ? "-Infinity" : "Infinity";
    return text;
  }

  std::string Text(const YAML::Node& node) {
    if (node.IsNull()) Fail(node, "expected a value; an unset number is NaN");
    return node.IsScalar() ? Number(node.Scalar()) : Json(node);
  }

  NamedValues Values(const YAML::Node& node) {
    if (!node.IsMap()) Fail(node, "expected names with their values");
    NamedValues values;
    for (const auto& entry : node) values.emplace_back(Scalar(entry.first), Text(entry.second));
    return values;
  }

  // A list of documents, or their fields under their ids.
  JsonSource DocumentsIn(const YAML::Node& node) {
    std::string lines;
    for (const auto& item : node) {
      if (node.IsSequence()) {
        absl::StrAppend(&lines, Json(item), "\n");
      } else {
        absl::StrAppend(&lines, "{\"put\":", JsonString(Scalar(item.first)),
                        ",\"fields\":", item.second.IsNull() ? "{}" : Json(item.second), "}\n");
      }
    }
    return {lines + "\n"};
  }

  std::string Json(const YAML::Node& node, int depth = 0) {
    if (++values_ > kMaxValues || depth > kMaxDepth)
      Fail(node, "the value is too large or too deep");
    if (node.IsNull()) return "null";
    if (node.IsScalar()) {
      // What JSON would not read as a number stays text, and is converted where one is wanted.
      const std::string text = Number(node.Scalar());
      const std::optional<JsonValue> bare =
          node.Tag() == "?" ? parser_.TryParse(text) : std::nullopt;
      return bare && !bare->is_string() ? text : JsonString(text);
    }
    std::vector<std::string> parts;
    for (const auto& item : node) {
      parts.push_back(node.IsSequence() ? Json(item, depth + 1)
                                        : absl::StrCat(JsonString(Scalar(item.first)), ":",
                                                       Json(item.second, depth + 1)));
    }
    const absl::string_view ends = node.IsSequence() ? "[]" : "{}";
    return absl::StrCat(ends.substr(0, 1), absl::StrJoin(parts, ","), ends.substr(1));
  }

  const std::string folder_;
  std::set<std::string> names_;
  JsonParser parser_;
  size_t values_ = 0;
};

}  // namespace

absl::StatusOr<std::vector<TestCase>> ReadTestFile(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  try {
    TestReader reader(path);
    std::vector<TestCase> tests;
    for (const YAML::Node& root : YAML::LoadAll(text)) {
      if (!root.IsNull()) reader.Read(root, tests);
    }
    if (tests.empty()) return Invalid(path, ": the file holds no tests");
    return tests;
  } catch (const YAML::Exception& error) {
    const auto offset = static_cast<uint32_t>(std::clamp<int64_t>(error.mark.pos, 0, text.size()));
    return ErrorAt({SourceRange::Of(path, text).source, offset, offset}, error.msg);
  }
}

absl::StatusOr<std::vector<std::string>> FindTestFiles(const std::string& path) {
  if (!IsFolder(path)) return std::vector{path};
  std::vector<std::string> files = FindFiles(path, ".test.yaml");
  for (std::string& file : FindFiles(path, ".test.yml")) files.push_back(std::move(file));
  if (files.empty()) return Invalid(path, ": no file under this folder is named *.test.yaml");
  return files;
}

}  // namespace rankex
