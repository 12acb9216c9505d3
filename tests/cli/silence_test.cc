// What must not pass, be lost or be ignored without a word.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kSilenceSchema[] = R"(schema s {
  document s {
    field price type double { indexing: attribute }
    field version type string { indexing: attribute }
    field bits type tensor<int8>(x[2]) { indexing: attribute }
    field e type tensor<float>(x[2]) { indexing: attribute }
  }
  rank-profile default {
    inputs {
      query(budget) double: 100
      query(q) tensor<float>(x[2])
      query(codes) tensor<int8>(x[2])
    }
    first-phase { expression: attribute(price) / query(budget) }
    match-features: attribute(price)
  }
})";

class Silence : public ::testing::Test {
 protected:
  Silence() {
    app_.Write("schemas/s.sd", kSilenceSchema);
    app_.Write("docs.jsonl", "{\"id\": \"a\", \"price\": 50}\n{\"id\": \"b\", \"price\": 20}\n");
  }

  std::string Path(const std::string& name) const { return app_.path() + "/" + name; }
  Outcome Test(const std::string& yaml, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"test", app_.Write("a.test.yaml", yaml)});
    return RunRankex(flags);
  }
  Outcome Rank(std::vector<std::string> flags, const std::string& command = "rank") const {
    flags.insert(flags.begin(), {command, app_.path(), "--docs", Path("docs.jsonl")});
    return RunRankex(flags);
  }

  ScratchFolder app_;
};

TEST_F(Silence, TestsAndExplainsEveryQueryOfAFile) {
  const std::string queries =
      app_.Write("q.jsonl", "{\"query(budget)\": 1}\n{\"query(budget)\": -1}");
  const Outcome outcome = Test("- {documents: docs.jsonl, query: q.jsonl, order: a above b}");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("q.jsonl:2: expected a above b"));
  EXPECT_THAT(Rank({"--query", queries}, "explain").out,
              AllOf(HasSubstr("query 1\na\n50"), HasSubstr("query 2\nb\n-20")));

  const std::string snapshot = "- {name: n, documents: docs.jsonl, query: q.jsonl, snapshot: true}";
  EXPECT_EQ(Test(snapshot, {"--update"}).status, 0);
  EXPECT_EQ(Test(snapshot).status, 0);
  app_.Write("q.jsonl", "{\"query(budget)\": 1}\n{\"query(budget)\": -2}");
  EXPECT_EQ(Test(snapshot).status, 1);
}

TEST_F(Silence, FailsATestThatGivesWhatNothingReads) {
  const auto failure = [&](const std::string& keys) {
    const Outcome outcome = Test("- {documents: docs.jsonl, order: a above b, " + keys + "}");
    EXPECT_EQ(outcome.status, 1) << keys;
    return outcome.out;
  };
  EXPECT_THAT(failure("features: {query(budgt): -1}"), HasSubstr("did you mean 'query(budget)'"));
  EXPECT_THAT(failure("features: {attribute(version): 1}"), HasSubstr("nothing reads"));
  EXPECT_THAT(failure("query: {query(budgt): -1}"), HasSubstr("does not read query(budgt)"));
  EXPECT_THAT(failure("query: {inputs: {query(budget): -1}}"), HasSubstr("has no effect"));
  app_.Write("q.json", R"x({"input.query(budgt)": -1})x");
  EXPECT_THAT(failure("query: q.json"), HasSubstr("does not read query(budgt)"));
}

TEST_F(Silence, LetsTestsShareWhatOneOfThemReads) {
  const std::string yaml = R"(
features: {x: 1, y: 2}
tests:
- {name: one, expression: x, expect: 1}
- {name: two, expression: y, expect: 2}
)";
  EXPECT_EQ(Test(yaml).status, 0);
  EXPECT_EQ(Test(yaml, {"--filter", "one"}).status, 0);
  EXPECT_THAT(Test(yaml.substr(0, yaml.find("- {name: two"))).out, HasSubstr("nothing reads y"));
  // Another profile may read an input that is declared.
  app_.Write("q.json", R"x({"input.query(q)": [1, 2]})x");
  EXPECT_EQ(Test("- {documents: docs.jsonl, order: a above b, query: q.json}").status, 0);
}

TEST_F(Silence, RefusesAKeyThatIsGivenTwice) {
  for (const char* keys :
       {"scores: {a: 9, a: 0.5}", "match-features: {a: {attribute(price): 9}, a: {}}",
        "hits: [a, b], features: {query(budget): 1, 'query( budget )': 2}",
        "hits: [a, b], query: {hits: 1, hits: 2}"}) {
    EXPECT_THAT(Test(absl::StrCat("- {documents: docs.jsonl, ", keys, "}")).out,
                HasSubstr("is given twice"));
  }
  EXPECT_THAT(Test("- {documents: {a: {}, a: {}}, hits: [a]}").out, HasSubstr("is given twice"));
}

TEST_F(Silence, FailsASmallValueThatIsOffByAFactor) {
  const auto passes = [&](const std::string& expression, const std::string& keys) {
    return Test(absl::StrCat("- {expression: ", expression, ", expect: ", keys, "}")).status == 0;
  };
  EXPECT_FALSE(passes("exp(-20)", "9e-7"));
  EXPECT_FALSE(passes("exp(-20)", "4e-9"));
  EXPECT_FALSE(passes("0", "0.000001"));
  EXPECT_TRUE(passes("exp(-20)", "2.1e-9"));
  EXPECT_TRUE(passes("exp(-20)", "0.000000"));
  EXPECT_TRUE(passes("0.0000014", "0.000001"));
  EXPECT_TRUE(passes("0.0000129", "0.000012"));
  EXPECT_TRUE(passes("1 / 3", "0.333333"));
  EXPECT_TRUE(passes("0.009", "0.003, tolerance: 0.01"));
}

TEST_F(Silence, KeepsTheSpellingOfTextInATest) {
  EXPECT_EQ(Test(R"(- {expression: 'attribute(price) * (attribute(version) == "1.10")',
                       documents: {a: {version: 1.10, price: 2.50}}, expect: 2.5})")
                .out,
            "1 of 1 tests passed\n");
}

TEST_F(Silence, FindsTestsInLinkedFoldersOnce) {
  const ScratchFolder other;
  other.Write("b.test.yaml", "- {expression: 1, expect: 2}");
  app_.Write("a.test.yaml", "- {expression: 1, expect: 1}");
  fs::create_directory_symlink(other.path(), Path("linked"));
  fs::create_directory_symlink(app_.path(), other.path() + "/back");
  EXPECT_THAT(RunRankex({"test", app_.path()}).out, HasSubstr("1 of 2 tests passed"));
}

TEST_F(Silence, NamesAFolderThatCannotBeListed) {
  // Root may read any folder, but not one whose path is too long.
  app_.Write("a.test.yaml", "- {expression: 1, expect: 1}");
  const std::string name(200, 'd');
  for (int i = 0; i < 25; ++i) {
    fs::create_directory(Path("outer"));
    if (i > 0) fs::rename(Path(name), Path("outer/" + name));
    fs::rename(Path("outer"), Path(name));
  }
  const Outcome outcome = RunRankex({"test", app_.path()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot list"));
  for (int i = 1; i < 25; ++i) {
    fs::rename(Path(name), Path("outer"));
    fs::rename(Path("outer/" + name), Path(name));
    fs::remove(Path("outer"));
  }
}

TEST_F(Silence, KeepsSnapshotsOutsideTheFilter) {
  const std::string one = "- {name: one, expression: 1, snapshot: true}\n";
  EXPECT_EQ(Test(one + "- {name: two, expression: 2, snapshot: true}", {"--update"}).status, 0);
  EXPECT_EQ(Test(one, {"--update", "--filter", "one"}).status, 0);
  EXPECT_THAT(app_.Read("a.test.snapshots.json"), HasSubstr("\"two\": 2"));
  EXPECT_EQ(Test(one, {"--update"}).status, 0);
  EXPECT_THAT(app_.Read("a.test.snapshots.json"), Not(HasSubstr("two")));
}

TEST_F(Silence, WritesOverNoInputAndNoReadOnlyFile) {
  const std::string yaml = "- {expression: 1, expect: 1}";
  EXPECT_THAT(Test(yaml, {"--junit", app_.Write("b.test.yaml", yaml)}).err,
              HasSubstr("is not a report"));
  EXPECT_EQ(app_.Read("b.test.yaml"), yaml);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(Test(yaml, {"--junit", Path("report")}).status, 0);

  fs::create_hard_link(Path("docs.jsonl"), Path("same"));
  for (const char* input : {"docs.jsonl", "same", "schemas/../schemas/s.sd"}) {
    EXPECT_THAT(Rank({"--output", Path(input)}).err, HasSubstr("has read that file"));
  }
  const std::string array = Path("a.npy");
  EXPECT_EQ(RunRankex({"eval", "tensor<float>(d0[2]):[1,2]", "--output", array}).status, 0);
  EXPECT_THAT(RunRankex({"eval", "2 * a", "--let", "a=@" + array, "--output", array}).err,
              HasSubstr("has read that file"));

  chmod(app_.Write("kept", "mine").c_str(), 0444);
  EXPECT_THAT(Rank({"--output", Path("kept")}).err, HasSubstr("read-only"));
  EXPECT_EQ(app_.Read("kept"), "mine");
}

TEST_F(Silence, WritesThroughLinksAndDescriptors) {
  fs::create_symlink("target", Path("link"));
  EXPECT_EQ(Rank({"--output", Path("link")}).status, 0);
  EXPECT_TRUE(fs::is_symlink(Path("link")));
  EXPECT_THAT(app_.Read("target"), StartsWith("rank"));
  // Standard error is a file here, and has a warning in it by then.
  EXPECT_THAT(Rank({"--set", "hist=1", "--output", "/dev/stderr"}).err,
              AllOf(StartsWith("warning"), HasSubstr("relevance")));
}

TEST_F(Silence, NamesWhatHasNoEffectOrIsAbsent) {
  const std::string query = app_.Write("q.json", R"x({"input.query(budget)": 5, "timeout": 1})x");
  EXPECT_EQ(Rank({"--query", query}).err, "");
  const std::string near = "yql=select * from s where {targetHits: 1}nearestNeighbor(e, q)";
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"--query", query, "--input", "query(budgt)=2"}, "query(budgt); did you mean 'budget'"},
      {{"--set", "inputs.query(budget)=2"}, "did you mean 'input.query(budget)'"},
      {{"--set", "rules.rulebase=x"}, "\"rules.rulebase\" has no effect"},
      {{"--set", "ranking.properties.bm25(t).k1=2"}, "takes no rank property bm25(t).k1"},
      {{"--set", "ranking.rerankCount=5"}, "has no second-phase"},
      {{"--input", "query(budget)=2O"}, "query(budget) is declared as a number"},
      {{"--expression", "sum(query(q))"}, "does not set the tensor query(q)"},
      {{"--expression", "query(budgte)"}, "query(budgte) is not declared; did you mean 'budget'"},
      {{"--expression", "closeness(field, e)"}, "no nearestNeighbor on e"},
      {{"--expression", "closeness(field, e)", "--set", near, "--input", "q=[1,1]"},
       "no document has a vector in e"},
      {{"--expression", "sum(query(codes))", "--input", "codes=[0.5,1]"}, "int8 cells hold whole"},
      {{"--expression", "sum(query(codes))", "--input", "codes=tensor(x[2]):[0.5,1]"},
       "int8 cells hold whole"}};
  for (const auto& [flags, warning] : cases) EXPECT_THAT(Rank(flags).err, HasSubstr(warning));

  app_.Write("q.json", "{\"hist\": 1}\n{\"hist\": 2}\n");
  EXPECT_EQ(Rank({"--query", query}).err,
            "warning: the key \"hist\" has no effect in rankex; did you mean 'hits'?\n");
  app_.Write("docs.jsonl", R"({"bits": [0.3, -0.9]})");
  EXPECT_THAT(Rank({"--expression", "sum(attribute(bits))"}).err,
              HasSubstr("docs.jsonl:1: field bits: int8 cells hold whole numbers"));
}

TEST_F(Silence, TakesZeroForASeed) {
  const auto ranked = [&](const char* seed) {
    return Rank({"--expression", "random", "--seed", seed}).out;
  };
  EXPECT_EQ(ranked("0"), ranked("0"));
  EXPECT_NE(ranked("0"), ranked("1"));
}

TEST_F(Silence, ChecksALoneSchemaWithOnlyThoseThatItNames) {
  const ScratchFolder loose;
  loose.Write("base.sd",
              "schema base { document base { field x type int { indexing: attribute } } }");
  loose.Write("draft.sd", "schema {{{");
  const std::string schema = loose.Write("v1.sd", R"(schema s { document s inherits base {}
      rank-profile p { first-phase { expression: attribute(x) } } })");
  EXPECT_EQ(RunRankex({"check", schema}).out, "ok      s.p\n");
}

TEST_F(Silence, DeploysOnlyWhatCompilingOpens) {
  const ScratchFolder models;
  fs::copy("examples/blog/models/blog", models.path() + "/blog", fs::copy_options::recursive);
  models.Write("blog/credentials.json", "{}");
  fs::remove(Path("schemas/s.sd"));
  fs::copy("examples/blog/schemas/post.sd", Path("schemas/post.sd"));
  fs::create_directory_symlink(models.path(), Path("models"));
  for (const char* name : {"schemas/post.sd.bak", "schemas/.env", "post", "search/notes.txt"}) {
    app_.Write(name, "private");
  }
  const Outcome outcome = RunRankex({"deploy", app_.path(), "--dry-run"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("models/blog/saved_model.pb ("), HasSubstr("/variables.index ("),
                    HasSubstr("/variables.data-00000-of-00001 ("), HasSubstr("schemas/post.sd (")));
  for (const absl::string_view line : absl::StrSplit(outcome.out, '\n', absl::SkipEmpty())) {
    EXPECT_THAT(std::string(line), testing::ContainsRegex("(\\.pb|\\.sd|/variables\\..*) \\("));
  }
}

// A dry run opens no connection, whatever its checks say.
TEST_F(Silence, SendsNoPasswordInTheClearUnlessAsked) {
  const auto status = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"deploy", app_.path(), "--dry-run", "--to"});
    return RunRankex(flags).status;
  };
  EXPECT_EQ(status({"http://cluster.invalid", "--user", "a:b"}), 2);
  EXPECT_EQ(status({"http://a:b@cluster.invalid"}), 2);
  EXPECT_EQ(status({"http://127.0.0.1.invalid", "--user", "a:b"}), 2);
  EXPECT_EQ(status({"http://cluster.invalid", "--user", "a:b", "--allow-plain-password"}), 0);
  EXPECT_EQ(status({"https://cluster.invalid", "--user", "a:b"}), 0);
  EXPECT_EQ(status({"http://localhost:9200", "--user", "a:b"}), 0);
}

// Each of these once took time that grew with the square of its size, or had no end.
TEST_F(Silence, TakesLargeInputsInItsStride) {
  EXPECT_EQ(RunRankex({"eval", "--batch"},
                      absl::StrCat("{\"expression\": \"", std::string(100'001, '-'), "1\"}"))
                .status,
            0);

  std::string documents;
  for (int i = 0; i < 20'000; ++i) {
    absl::StrAppend(&documents, "{\n  \"id\": \"id:s:s::", i, "\",\n  \"price\": ", i, "\n}\n");
  }
  app_.Write("docs.jsonl", documents);
  std::string yaml = "documents: docs.jsonl\ntests:\n- {name: all, snapshot: true}\n";
  for (int i = 0; i < 50; ++i) {
    absl::StrAppend(&yaml, "- {expression: attribute(price), document: ", i, ", expect: ", i,
                    "}\n");
  }
  EXPECT_EQ(Test(yaml, {"--update"}).out, "51 of 51 tests passed\n");

  app_.Write("docs.jsonl", documents + "{\n  \"price\": 1,\n}\n");
  EXPECT_THAT(Rank({"--skip-bad"}).err, HasSubstr("at line 80003"));
}

TEST_F(Silence, RefusesInputsThatHaveNoEnd) {
  EXPECT_THAT(Rank({"--qrels", "/dev/zero"}).err, HasSubstr("the limit of 1 GiB"));
  std::string yaml =
      "- expression: 1\n  expect: 1\n  query:\n    k0: &k0 " + std::string(9000, 'x');
  for (int i = 1; i < 8; ++i) {
    absl::StrAppend(&yaml, "\n    k", i, ": &k", i, " [");
    for (int copy = 0; copy < 9; ++copy) absl::StrAppend(&yaml, "*k", i - 1, ",");
    yaml += "0]";
  }
  EXPECT_THAT(Test(yaml).out, HasSubstr("aliases may make a file 1000 times as long"));
}

TEST_F(Silence, ReadsAFeedOnceForAllTestsThatNeedTheSameOfIt) {
  const auto openings = [&](int tests) {
    const int watcher = inotify_init1(IN_NONBLOCK);
    // Equal events in a row would merge, so closings come between.
    inotify_add_watch(watcher, Path("docs.jsonl").c_str(), IN_OPEN | IN_CLOSE_NOWRITE);
    std::string yaml = "documents: docs.jsonl\ntests:\n";
    for (int i = 0; i < tests; ++i) {
      absl::StrAppend(&yaml, "- {expression: attribute(price) + ", i, ", order: a above b}\n");
    }
    EXPECT_EQ(Test(yaml).status, 0);
    std::vector<char> events(1 << 16);
    const ssize_t bytes = read(watcher, events.data(), events.size());
    close(watcher);
    return bytes;
  };
  EXPECT_GT(openings(1), 0);
  EXPECT_EQ(openings(20), openings(1));
}

}  // namespace
}  // namespace rankex
