// The ways in which files are saved, the text that they may hold, and outputs that cannot be
// written.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "absl/strings/str_replace.h"
#include "base/json.h"
#include "base/text.h"
#include "tensor/forms/npy.h"
#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Arguments = std::vector<std::string>;

// Of text without characters beyond U+07FF.
std::string Utf16(const std::string& text, bool big_endian) {
  std::string wide = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (size_t i = 0; i < text.size(); ++i) {
    int code = static_cast<unsigned char>(text[i]);
    if (code >= 0x80) code = (code & 0x1F) << 6 | (text[++i] & 0x3F);
    wide += {static_cast<char>(big_endian ? code >> 8 : code),
             static_cast<char>(big_endian ? code : code >> 8)};
  }
  return wide;
}

std::string Gzip(const std::string& text) {
  const ScratchFolder folder;
  gzFile file = gzopen((folder.path() + "/gz").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return folder.Read("gz");
}

// An application with every kind of file, each of which has a say in the outcome.
class Cafe : public ::testing::Test {
 protected:
  template <typename Convert>
  void Save(Convert convert) const {
    for (const auto& [name, text] : files_) folder_.Write("café ☕/" + name, convert(name, text));
  }

  void SetUp() override {
    Save([](const std::string&, const std::string& text) { return text; });
  }

  std::string Path(const std::string& name) const { return folder_.path() + "/café ☕/" + name; }

  Arguments Rank(Arguments more) const {
    more.insert(more.begin(),
                {"rank", Path(""), "--docs", Path("docs.jsonl"), "--query", Path("query.json")});
    return more;
  }

  std::string Outcomes() const {
    std::string all;
    for (const Arguments& command : {Rank({"--format", "trec"}), Rank({"--qrels", Path("qrels")}),
                                     Arguments{"test", Path("")}}) {
      const Outcome outcome = RunRankex(command);
      all += outcome.out + outcome.err;
    }
    return all;
  }

  const std::map<std::string, std::string> files_ = {
      {"schemas/item.sd", R"(schema item { # Crème
  document item {
    field v type tensor(k{}) {
      indexing: attribute
    }
  }
  constant w {
    file: constants/w.json
    type: tensor(k{})
  }
}
)"},
      {"schemas/item/main.profile", R"(rank-profile main {
  inputs {
    query(q) tensor(k{})
    query(base): 0.25
  }
  first-phase {
    expression: file:score
  }
}
)"},
      {"schemas/score.expression",
       "sum(attribute(v) * constant(w) * query(q)) # Thé\n+ query(base) * attribute(v){k:\"é\"}\n"},
      {"constants/w.json", "{\n\"cells\": {\"é\": 1.5, \"b\": \"2\"}\n}\n"},
      {"search/query-profiles/default.xml",
       "<query-profile id=\"default\">\n<field name=\"ranking.profile\">\nmain\n</field>\n"
       "<field name=\"input.query(q)\">{\"é\": 2, b: 1}</field>\n</query-profile>\n"},
      {"docs.jsonl", "{\"id\": \"b\", \"v\": {\"b\": 1}}\n{\"id\": \"é\", \"v\": {\"é\": 2}}\n"},
      {"query.json", "{\n\"id\": \"qé\",\n\"input.query(base)\": \"0.5\"\n}\n"},
      {"qrels", "qé 0 b 1\nqé 0 é 0\n"},
      {"a.test.yaml",
       "tests:\n  - name: thé\n    documents: docs.jsonl\n    scores: {é: 6.5}\n    snapshot: "
       "true\n"},
      {"a.test.snapshots.json",
       "{\"version\": 1,\n\"snapshots\": {\"thé\": {\"é\": 6.5, \"b\": 2}}}\n"}};
  ScratchFolder folder_;
};

TEST_F(Cafe, GivesOneResultHoweverItsFilesAreSaved) {
  const std::string clean =
      "qé Q0 é 1 7 main\nqé Q0 b 2 2 main\n"
      "           main\nnDCG@10  0.6309\nMRR@10   0.5000\n1 of 1 queries have judgments\n"
      "1 of 1 tests passed\n";
  EXPECT_EQ(Outcomes(), clean);
  const auto with_ends = [](const std::string& text, const char* end) {
    return absl::StrReplaceAll(text, {{"\n", end}});
  };
  const std::map<std::string, std::function<std::string(const std::string&)>> ways = {
      {"a byte-order mark", [](const std::string& text) { return "\xEF\xBB\xBF" + text; }},
      {"UTF-16LE", [&](const std::string& text) { return Utf16(with_ends(text, "\r\n"), false); }},
      {"UTF-16BE", [](const std::string& text) { return Utf16(text, true); }},
      {"CRLF", [&](const std::string& text) { return with_ends(text, "\r\n"); }},
      {"CR", [&](const std::string& text) { return with_ends(text, "\r"); }},
      {"blank lines", [&](const std::string& text) { return "\n" + with_ends(text, " \n \n\n"); }},
      {"no last newline", [](const std::string& text) { return text.substr(0, text.size() - 1); }}};
  for (const auto& way : ways) {
    Save([&](const std::string&, const std::string& text) { return way.second(text); });
    EXPECT_EQ(Outcomes(), clean) << way.first;
  }
  Save([](const std::string& name, const std::string& text) {
    const bool is_data = name == "docs.jsonl" || name == "query.json" || name == "qrels" ||
                         name == "constants/w.json";
    return is_data ? Gzip(Utf16(text, false)) : text;
  });
  EXPECT_EQ(Outcomes(), clean) << "gzip";
}

TEST_F(Cafe, NamesAFileThatIsALfsPointerOrInLatin1) {
  for (const auto& file : files_) {
    const std::string name = file.first.substr(file.first.rfind('/') + 1);
    SetUp();
    folder_.Write("café ☕/" + file.first, "version https://git-lfs.github.com/spec/v1\n");
    EXPECT_THAT(Outcomes(), HasSubstr(name + ": this is a Git LFS pointer"));
    if (file.second.find("é") == std::string::npos) continue;
    folder_.Write("café ☕/" + file.first, absl::StrReplaceAll(file.second, {{"é", "\xE9"}}));
    EXPECT_THAT(Outcomes(), ::testing::ContainsRegex(name + ":[^\n]*UTF-8"));
  }
}

TEST_F(Cafe, KeepsUsersTextAsTextInEveryOutput) {
  const std::string odd = "q\"'\\\n\x1b[2J<&>é\xFF";
  const std::string in_language = R"("q\"'\\\n\x1b[2J<&>é\xff")";
  const std::string in_json = R"("q\"'\\\n\u001b[2J<&>é")";
  const std::string literal = "tensor(k{}):{" + in_language + ": 1}";
  folder_.Write("café ☕/schemas/item/odd.profile",
                "rank-profile odd { function f() { expression: attribute(v) * " + literal +
                    " }\nfirst-phase { expression: sum(f) + query(" + in_language +
                    ") }\nmatch-features: f attribute(v) query(" + in_language + ") }");
  folder_.Write("café ☕/docs.jsonl", "{\"id\": " + in_json + ", \"v\": {" + in_json + ": 1}}");
  const std::string tests = folder_.Write(
      odd + ".test.yaml", "- {name: " + in_json + ", expression: '1', expect: " + in_json + "}");
  const Arguments explain = {"explain", Path(""), "--profile", "odd"};
  const auto with = [](Arguments start, const Arguments& more) {
    start.insert(start.end(), more.begin(), more.end());
    return start;
  };
  for (const Arguments& command :
       {Rank({"--profile", "odd"}), Rank({"--profile", "odd", "--format", "trec"}),
        Rank({"--profile", "odd", "--format", "json"}), Rank({"--profile", odd}), explain,
        with(explain, {"--format", "dot"}), with(explain, {"--docs", Path("docs.jsonl")}),
        with(explain, {"--docs", Path("docs.jsonl"), "--format", "json"}),
        Arguments{"eval", literal}, Arguments{"eval", literal, "--format", "grid"},
        Arguments{"eval", literal, "--format", "json"}, Arguments{"inspect", odd},
        Arguments{"test", tests, "--junit", "-"},
        Arguments{"import", "examples/trees/models/purchase.json", "--to", Path(odd)}}) {
    const Outcome outcome = RunRankex(command);
    const std::string text = outcome.out + outcome.err;
    EXPECT_THAT(text, HasSubstr("[2J"));
    EXPECT_EQ(EscapeControls(text), text);
    if (command.back() == "json") {
      EXPECT_TRUE(JsonParser().Parse(outcome.out).ok()) << text;
    }
  }
  EXPECT_EQ(RunRankex({"eval", literal}).out, literal + "\n");
  EXPECT_THAT(RunRankex(with(explain, {"--format", "dot"})).out,
              HasSubstr(R"x(query(\"q\\\"'\\\\\\n\\x1b[2J<&amp;>é\\xff\"))x"));
  const std::string report = RunRankex({"test", tests, "--junit", "-"}).out;
  EXPECT_THAT(report.substr(report.find("<?xml")), Not(HasSubstr("<&")));
  EXPECT_TRUE(std::filesystem::exists(Path(odd) + "/q______2J______.profile"));
}

TEST_F(Cafe, FailsWhenItsOutputIsFullOrClosed) {
  const std::string rows =
      folder_.Write("x.npy", EncodeNpy(NdArray::Of(DataType::kFloat, {1, 3}, {1, 2, 3})));
  const std::string model = "examples/trees/models/purchase.json";
  const int full = open("/dev/full", O_WRONLY | O_CLOEXEC);
  int ends[2];
  ASSERT_EQ(pipe2(ends, O_CLOEXEC), 0);
  close(ends[0]);
  for (const Arguments& command :
       {Rank({}), Rank({"--output", "-"}), Arguments{"check", Path("")},
        Arguments{"explain", Path(""), "--profile", "main"}, Arguments{"eval", "1"},
        Arguments{"test", Path("")}, Arguments{"inspect", model}, Arguments{"ops"},
        Arguments{"run", model, "--input", "features=" + rows},
        Arguments{"import", model, "--to", Path("imported")}}) {
    const Outcome outcome = RunRankex(command, "", nullptr, full);
    EXPECT_EQ(outcome.status, 1) << command[0];
    EXPECT_THAT(outcome.err, HasSubstr("cannot write to standard output"));
    // The signal is ignored if whoever runs the tests ignores it.
    EXPECT_THAT(RunRankex(command, "", nullptr, ends[1]).status,
                ::testing::AnyOf(128 + SIGPIPE, 1));
  }
  close(full);
  close(ends[1]);
  EXPECT_EQ(RunRankex({"inspect", Path("imported")}).status, 0);
}

TEST_F(Cafe, LeavesEachFileAsItWasWhenThereIsNoRoom) {
  const std::string rows =
      folder_.Write("x.npy", EncodeNpy(NdArray::Of(DataType::kFloat, {1, 3}, {1, 2, 3})));
  const std::string file = Path("a.test.snapshots.json");
  const std::string report = folder_.Write("report.xml", "<old/>");
  const auto count_files = [&] {
    return std::distance(std::filesystem::recursive_directory_iterator(folder_.path()), {});
  };
  const auto before = count_files();
  const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  for (const Arguments& command :
       {Rank({"--output", file}), Arguments{"test", Path(""), "--update"},
        Arguments{"test", Path(""), "--junit", report},
        Arguments{"run", "examples/trees/models/purchase.json", "--input", "features=" + rows,
                  "--output", "prediction=" + file}}) {
    const rlimit small = {20, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    const Outcome outcome = RunRankex(command, "", nullptr, nowhere);
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_EQ(outcome.status, 1) << command.back();
    EXPECT_EQ(folder_.Read("café ☕/a.test.snapshots.json"), files_.at("a.test.snapshots.json"));
    EXPECT_EQ(folder_.Read("report.xml"), "<old/>");
    EXPECT_EQ(count_files(), before);
  }
  close(nowhere);
}

TEST_F(Cafe, LeavesNoDraftWhenASignalComesWhileItWrites) {
  const ScratchFolder out;
  const std::string file = out.path() + "/file.xml";
  for (const Arguments& command :
       {Rank({"--output", file}), Arguments{"test", Path(""), "--junit", file}}) {
    ASSERT_EQ(RunRankex(command).status, 0);
    const size_t size = std::filesystem::file_size(file);
    std::filesystem::remove(file);
    pollfd changes = {inotify_init1(IN_CLOEXEC), POLLIN};
    ASSERT_GE(inotify_add_watch(changes.fd, out.path().c_str(), IN_CREATE), 0);
    RunRankex(command, "", [&](int process) {
      poll(&changes, 1, 60'000);
      kill(process, SIGINT);
    });
    close(changes.fd);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(out.path()), {}), 1);
    // A test's time may have one digit more or less.
    EXPECT_NEAR(out.Read("file.xml").size(), size, 1);
  }
}

TEST_F(Cafe, WarnsOfWhatIsSeldomMeant) {
  const std::string misspelt = folder_.Write("q.json", R"x({"input.query(bsae)": 1})x");
  EXPECT_THAT(RunRankex({"rank", Path(""), "--docs", Path("docs.jsonl"), "--query", misspelt}).err,
              HasSubstr("item.main does not read query(bsae); did you mean 'base'?"));
  EXPECT_THAT(RunRankex({"rank", "examples/hybrid", "--docs", "examples/hybrid/docs.jsonl",
                         "--profile", "lexical", "--set", "text=bike"})
                  .err,
              HasSubstr("a query has no words"));
  folder_.Write("café ☕/docs.jsonl", "");
  EXPECT_THAT(RunRankex(Rank({})).err, HasSubstr("holds no documents"));
}

TEST_F(Cafe, ReadsWhatYamlAllowsInATest) {
  const Outcome outcome = RunRankex({"test", folder_.Write("b.test.yaml", R"(
- &first {name: a, expression: x + y, features: &both {x: True, y: 2}, expect: 3}
- {<<: *first, name: b, features: {<<: *both, y: 4}, expect: 5}
- {name: c, expression: query(k), query: {<<: [{query(k): 1}, {query(k): 2}]}, expect: 1}
- {name: d, expression: 'x == "True"', features: {x: "True"}, expect: 1})")});
  EXPECT_EQ(outcome.out, "4 of 4 tests passed\n");
  EXPECT_THAT(RunRankex({"test", folder_.Write("b.test.yaml", "{tests: []},")}).out,
              HasSubstr("b.test.yaml:1:12: no value can start here"));
  EXPECT_THAT(RunRankex({"test", folder_.Write("b.test.yaml", "- &a {<<: *a}")}).out,
              HasSubstr("too large or too deep"));
}

}  // namespace
}  // namespace rankex
