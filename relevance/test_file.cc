#include "relevance/test_file.h"

#include <sys/stat.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "search/documents/needs.h"
#include "search/schema/files.h"

namespace rankex {
namespace {

// Aliases let a short file stand for an enormous or an endless one.
constexpr size_t kMaxGrowth = 1000;
constexpr size_t kLeastBudget = size_t{1} << 24;
constexpr size_t kBytesPerValue = 16;
constexpr int kMaxDepth = 100;
constexpr int kMaxFoldersUp = 3;
constexpr size_t kMaxCases = 10'000'000;

bool IsFolder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

// yaml-cpp reports errors by throwing, so within this class we do too.
class TestReader {
 public:
  TestReader(const std::string& path, size_t bytes)
      : folder_(path.substr(0, path.rfind('/') + 1)),
        budget_(std::clamp(bytes * kMaxGrowth, kLeastBudget, 2 * kMaxUnmappedBytes)) {}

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
      if (test.gate.compares() && test.gate.metrics.empty())
        test.gate.metrics = {*Metric::Parse("nDCG@10")};
      Validate(node, test);
    }
  }

 private:
  [[noreturn]] static void Fail(const YAML::Node& node, const std::string& message) {
    throw YAML::Exception(node.Mark(), message);
  }

  template <typename T>
  static T Require(const YAML::Node& node, absl::StatusOr<T> result) {
    if (!result.ok()) Fail(node, std::string(result.status().message()));
    return *std::move(result);
  }

  static void ValidateGate(const YAML::Node& node, const TestCase& test) {
    if (!test.gate.compares() && !test.gate.metrics.empty()) {
      Fail(node, "`measure` goes with `not-worse-than` or `better-than`; `at-least` names its own");
    }
    if (test.gate.empty()) {
      if (node["qrels"])
        Fail(node, "`qrels` goes with `at-least`, `not-worse-than` or `better-than`");
    } else if (test.qrels.empty() || test.documents.empty() || test.query.empty()) {
      Fail(node, "a quality gate needs `documents`, `query` and `qrels`");
    }
  }

  static void ValidateClaims(const YAML::Node& node, const TestCase& test) {
    if (test.claims.empty()) {
      if (node["for-all"] || node["cases"]) Fail(node, "`for-all` and `cases` go with `property`");
    } else if (node["documents"]) {
      Fail(node, "a property makes up its documents; give their values under `for-all`");
    }
  }

  static void Validate(const YAML::Node& node, const TestCase& test) {
    ValidateGate(node, test);
    ValidateClaims(node, test);
    const bool about_one_query =
        test.is_about_hits() || test.value || !test.type.empty() || test.snapshot;
    const std::array kinds = {about_one_query, !test.gate.empty(), !test.claims.empty()};
    const auto about_result = std::ranges::count(kinds, true);
    if (about_result > 1) Fail(node, "a quality gate or a property needs a test of its own");
    if (!about_result && !test.error) {
      Fail(node,
           "the test expects nothing; add expect, type, order, hits, scores, error, snapshot, "
           "property or at-least");
    }
    if (about_result && test.error) Fail(node, "a test that expects an error can expect no more");
    if (node["function"] && node["expression"])
      Fail(node, "give a function or an expression, not both");
    if (test.application.empty() && (test.expression.empty() || !test.profile.empty())) {
      Fail(node, "no folder above this file has schemas/; say where it is with `application`");
    }
  }

  void ReadKeys(const YAML::Node& map, bool is_file, TestCase& test) {
    for (const auto& entry : Entries(map)) {
      const std::string key = Scalar(entry.first);
      if (is_file && key == "tests") continue;
      if (ReadSetting(key, entry.second, test)) continue;
      if (!is_file && ReadExpectation(key, entry.second, test)) continue;
      if (!is_file && ReadGate(key, entry.second, test.gate)) continue;
      if (!is_file && ReadProperty(key, entry.second, test)) continue;
      const std::vector<std::string> keys = absl::StrSplit(
          absl::StrCat("application profile features documents query qrels all stem tolerance ",
                       is_file ? "tests"
                               : "name expression function document expect type order hits scores "
                                 "match-features error snapshot at-least not-worse-than "
                                 "better-than measure property for-all cases"),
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
    } else if (key == "qrels") {
      test.qrels = Path(value);
    } else if (key == "all") {
      test.ranks_all = value.as<bool>();
    } else if (key == "stem") {
      test.stemming = Scalar(value);
    } else if (key == "tolerance") {
      test.tolerance = ParseNumber(Scalar(value)).value_or(-1);
      if (!(test.tolerance >= 0)) Fail(value, "expected a number that is not negative");
    } else if (key == "features") {
      ReadFeatures(value, test);
    } else if (key == "documents") {
      test.documents = value.IsScalar() ? JsonSource{.path = Path(value)} : DocumentsIn(value);
    } else if (key == "query") {
      test.query =
          value.IsScalar() ? JsonSource{.path = Path(value)} : Inline(ToJson(value).text());
      test.query_place = value.Mark().pos;
    } else {
      return false;
    }
    return true;
  }

  void ReadFeatures(const YAML::Node& map, TestCase& test) {
    std::set<std::string> names;
    for (const auto& [key, value] : Entries(map)) {
      const std::string name = NormalFeatureName(Scalar(key)).value_or(key.Scalar());
      if (!names.insert(name).second) Fail(key, Quote(name) + " is given twice");
      test.features.emplace_back(key.Scalar(), Text(value));
      test.feature_places.push_back(key.Mark().pos);
    }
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
      ReadOrders(value, test);
    } else if (key == "scores") {
      test.scores = Values(value);
    } else if (key == "match-features") {
      if (!value.IsMap()) Fail(value, "expected the features of each hit under its id");
      for (const auto& hit : Entries(value))
        test.hit_features[Scalar(hit.first)] = Values(hit.second);
    } else {
      return false;
    }
    return true;
  }

  bool ReadGate(const std::string& key, const YAML::Node& value, Gate& gate) {
    if (key == "at-least") {
      if (!value.IsMap())
        Fail(value, "expected measures with their least values, as {nDCG@10: 0.4}");
      for (const auto& [name, least] : Entries(value)) {
        const double number = ParseNumber(Scalar(least)).value_or(-1);
        if (!(number >= 0 && number <= 1)) Fail(least, "expected a number from 0 to 1");
        gate.floors.emplace_back(Require(name, Metric::Parse(name.Scalar())), number);
      }
    } else if (key == "not-worse-than") {
      gate.not_worse_than = Scalar(value);
    } else if (key == "better-than") {
      gate.better_than = Scalar(value);
    } else if (key == "measure") {
      gate.metrics = Require(value, Metric::ParseAll(OneOrMore(value)));
      if (std::ranges::count(gate.metrics, Metric::Kind::kJudged, &Metric::kind) > 0) {
        Fail(value, "more judged hits are neither better nor worse; use `at-least` for Judged");
      }
    } else {
      return false;
    }
    return true;
  }

  bool ReadProperty(const std::string& key, const YAML::Node& value, TestCase& test) {
    if (key == "property") {
      for (const std::string& sentence : OneOrMore(value))
        test.claims.push_back(Require(value, Claim::Parse(sentence)));
    } else if (key == "for-all") {
      for (const auto& [feature, values] : Entries(value)) {
        const std::string name = Require(feature, NormalFeatureName(feature.Scalar()));
        const std::vector<std::string> pieces =
            values.IsScalar() ? std::vector<std::string>(absl::StrSplit(Scalar(values), " or "))
                              : Scalars(values);
        if (!test.for_all.emplace(name, Require(values, Allowed::Parse(pieces))).second) {
          Fail(feature, Quote(name) + " is given twice");
        }
      }
    } else if (key == "cases") {
      if (!absl::SimpleAtoi(Scalar(value), &test.cases) || test.cases == 0 ||
          test.cases > kMaxCases) {
        Fail(value, absl::StrCat("expected a whole number from 1 to ", kMaxCases));
      }
    } else {
      return false;
    }
    return true;
  }

  // A map's own entries, and then those others that YAML's merge key `<<` brings.
  std::vector<std::pair<YAML::Node, YAML::Node>> Entries(const YAML::Node& map, int depth = 0) {
    std::vector<std::pair<YAML::Node, YAML::Node>> entries;
    std::vector<YAML::Node> merged;
    std::set<std::string> keys;
    if (!map.IsMap()) Fail(map, "expected names with their values");
    for (const auto& entry : map) {
      Count(map, depth);
      if (Scalar(entry.first) != "<<" || entry.first.Tag() != "?") {
        if (!keys.insert(entry.first.Scalar()).second) {
          Fail(entry.first, Quote(entry.first.Scalar()) + " is given twice");
        }
        entries.emplace_back(entry.first, entry.second);
      } else if (entry.second.IsSequence()) {
        for (const YAML::Node& one : entry.second) merged.push_back(one);
      } else {
        merged.push_back(entry.second);
      }
    }
    for (const YAML::Node& other : merged) {
      for (const auto& entry : Entries(other, depth + 1)) {
        if (keys.insert(entry.first.Scalar()).second) entries.push_back(entry);
      }
    }
    return entries;
  }

  void Count(const YAML::Node& node, int depth, size_t bytes = kBytesPerValue) {
    spent_ += bytes;
    if (spent_ <= budget_ && depth <= kMaxDepth) return;
    Fail(node,
         absl::StrCat("the value is too large or too deep: aliases may make a file ", kMaxGrowth,
                      " times as long, and values may nest ", kMaxDepth, " deep"));
  }

  std::string Scalar(const YAML::Node& node) {
    if (!node.IsScalar()) Fail(node, "expected one value; put text with : or { in quotes");
    Count(node, 0, 1 + node.Scalar().size());
    if (!IsUtf8(node.Scalar())) Fail(node, "this is not UTF-8; save the file as UTF-8");
    return node.Scalar();
  }

  static JsonSource Inline(std::string json) {
    return {std::make_shared<const std::string>(std::move(json))};
  }

  std::vector<std::string> Scalars(const YAML::Node& node) {
    if (!node.IsSequence()) Fail(node, "expected a list");
    std::vector<std::string> scalars;
    for (const YAML::Node& item : node) scalars.push_back(Scalar(item));
    return scalars;
  }

  std::vector<std::string> OneOrMore(const YAML::Node& node) {
    return node.IsScalar() ? std::vector{Scalar(node)} : Scalars(node);
  }

  // [a, b, c], "a above b above c", "a is in the top 3", or a list of such sentences.
  void ReadOrders(const YAML::Node& node, TestCase& test) {
    constexpr absl::string_view kTop = " in the top ";
    std::vector<std::string> items = OneOrMore(node);
    if (items.empty() ||
        !(absl::StrContains(items[0], " above ") || absl::StrContains(items[0], kTop))) {
      items = {absl::StrJoin(items, " above ")};
    }
    for (const absl::string_view sentence : items) {
      const size_t top = sentence.rfind(kTop);
      size_t place = 0;
      if (top != absl::string_view::npos &&
          absl::SimpleAtoi(sentence.substr(top + kTop.size()), &place) && place > 0) {
        test.tops.emplace_back(absl::StripSuffix(sentence.substr(0, top), " is"), place);
        continue;
      }
      test.orders.push_back(absl::StrSplit(sentence, " above "));
      if (test.orders.back().size() < 2) {
        Fail(node, "expected `A above B`, `A is in the top N`, or a list of two ids or more");
      }
    }
  }

  std::string Path(const YAML::Node& node) {
    const std::string path = Scalar(node);
    return path.starts_with('/') ? path : folder_ + path;
  }

  // YAML has its own words for some values, which mean themselves only in quotes.
  std::string InJsonWords(const YAML::Node& scalar) {
    std::string text = Scalar(scalar);
    if (scalar.Tag() != "?") return text;
    if (text == "True" || text == "TRUE") return "true";
    if (text == "False" || text == "FALSE") return "false";
    const std::string lower = absl::AsciiStrToLower(text);
    if (lower == ".nan") return "NaN";
    if (lower == ".inf" || lower == "-.inf") return lower[0] == '-' ? "-Infinity" : "Infinity";
    return text;
  }

  std::string Text(const YAML::Node& node) {
    if (node.IsNull()) Fail(node, "expected a value; an unset number is NaN");
    return node.IsScalar() ? InJsonWords(node) : ToJson(node).text();
  }

  NamedValues Values(const YAML::Node& node) {
    NamedValues values;
    for (const auto& entry : Entries(node))
      values.emplace_back(Scalar(entry.first), Text(entry.second));
    return values;
  }

  // A list of documents, or their fields under their ids.
  JsonSource DocumentsIn(const YAML::Node& node) {
    std::string lines;
    if (!node.IsMap()) {
      for (const YAML::Node& item : node) absl::StrAppend(&lines, ToJson(item).text(), "\n");
      return Inline(lines + "\n");
    }
    for (const auto& [id, fields] : Entries(node)) {
      const Json put = Json::Object(
          {{"put", Scalar(id)}, {"fields", fields.IsNull() ? Json::Object({}) : ToJson(fields)}});
      absl::StrAppend(&lines, put.text(), "\n");
    }
    return Inline(lines + "\n");
  }

  Json ToJson(const YAML::Node& node, int depth = 0) {
    Count(node, depth);
    if (node.IsNull()) return Json::Verbatim("null");
    if (node.IsScalar()) {
      // What JSON would not keep as it is spelt, such as 1.10, stays text, and is converted where a
      // number is wanted.
      const std::string text = InJsonWords(node);
      const std::optional<JsonValue> bare =
          node.Tag() == "?" ? parser_.TryParse(text) : std::nullopt;
      return bare && !bare->is_string() && bare->ToJson() == text ? Json::Verbatim(text)
                                                                  : Json(text);
    }
    if (node.IsSequence()) {
      return Json::Array(node, [&](const YAML::Node& item) { return ToJson(item, depth + 1); });
    }
    return Json::Object(Entries(node, depth), [&](const auto& entry) {
      return std::pair(entry.first.Scalar(), ToJson(entry.second, depth + 1));
    });
  }

  const std::string folder_;
  std::set<std::string> names_;
  JsonParser parser_;
  const size_t budget_;
  size_t spent_ = 0;
};

// At a mark that starts no value, such as a comma after the last brace, yaml-cpp reads an empty
// document without moving on, and so LoadAll would never end.
class StallDetector : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) != mark.pos) return;
    throw YAML::ParserException(mark, "no value can start here");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t,
                const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                       YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t,
                  YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

std::vector<YAML::Node> LoadDocuments(const std::string& text) {
  std::istringstream stream(text);
  StallDetector detector;
  for (YAML::Parser parser(stream); parser.HandleNextDocument(detector);) {
  }
  return YAML::LoadAll(text);
}

}  // namespace

absl::StatusOr<std::vector<TestCase>> ReadTestFile(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  try {
    TestReader reader(path, text.size());
    std::vector<TestCase> tests;
    for (const YAML::Node& root : LoadDocuments(text)) {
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
  RANKEX_ASSIGN_OR_RETURN(std::vector<std::string> files, FindFiles(path, ""));
  std::erase_if(files, [](const std::string& file) {
    return !file.ends_with(".test.yaml") && !file.ends_with(".test.yml");
  });
  if (files.empty()) return Invalid(path, ": no file under this folder is named *.test.yaml");
  return files;
}

}  // namespace rankex
