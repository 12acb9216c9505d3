// Searching from the command line: counts, several schemas, statistics and explanations.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kSearchSchema[] = R"(schema NAME {
  document NAME {
    field title type string { indexing: index
                              index: enable-bm25 }
    field year type int { indexing: attribute }
  }
  fieldset default { fields: title }
  rank-profile text { first-phase { expression: bm25(title) } }
  rank-profile recent { first-phase { expression: attribute(year) } }
})";
constexpr char kFirstBook[] =
    R"({"put": "id:n:book::a", "fields": {"title": "red ponies", "year": 1}})";
constexpr char kOthers[] = R"(
  {"put": "id:n:book::b", "fields": {"title": "a red oak desk", "year": 3}}
  {"put": "id:n:book::c", "fields": {"title": "elm", "year": 5}}
  {"put": "id:n:film::d", "fields": {"title": "red", "year": 2}})";

class SearchCommands : public ::testing::Test {
 protected:
  SearchCommands() {
    for (const std::string name : {"book", "film"})
      app_.Write("schemas/" + name + ".sd", absl::StrReplaceAll(kSearchSchema, {{"NAME", name}}));
  }

  Outcome Run(const std::string& command, std::vector<std::string> flags,
              const std::string& documents = "") const {
    flags.insert(flags.begin(),
                 {command, app_.path(), "--docs", documents.empty() ? documents_ : documents});
    return RunRankex(flags);
  }

  ScratchFolder app_;
  std::string documents_ = app_.Write("docs.jsonl", std::string(kFirstBook) + kOthers);
};

TEST_F(SearchCommands, SaysHowManyMatched) {
  EXPECT_THAT(Run("rank", {"--profile", "book.text", "--set", "query=red"}).out,
              AllOf(HasSubstr("2 of 3 documents matched"), Not(HasSubstr("::c"))));
  EXPECT_THAT(Run("rank", {"--profile", "book.text", "--set", "query=red", "--all"}).out,
              AllOf(Not(HasSubstr("matched")), HasSubstr("::c")));
}

TEST_F(SearchCommands, MergesTheHitsOfSeveralSchemas) {
  EXPECT_THAT(Run("rank", {"--profile", "recent", "--set", "query=red"}).out,
              ContainsRegex("book::b.*film::d.*book::a.*3 of 4 documents"));
  const std::string page = "yql=select * from sources * where true order by year limit 3 offset 1";
  EXPECT_THAT(Run("rank", {"--profile", "recent", "--set", page}).out,
              ContainsRegex("id\n +2 +0 +id:n:film::d\n +3 +0 +id:n:book::b\n$"));
  EXPECT_THAT(Run("rank", {"--profile", "recent"}, app_.Write("plain.jsonl", R"({"year": 1})")).err,
              HasSubstr("set model.restrict"));
}

TEST_F(SearchCommands, ScoresAFewAsInTheirCollection) {
  const std::string statistics = app_.path() + "/statistics.json";
  ASSERT_EQ(Run("statistics", {"--schema", "book", "--output", statistics}).err, "");
  const std::string one = app_.Write("one.jsonl", kFirstBook);
  std::vector<std::string> flags = {"--profile", "book.text", "--set",  "query=red pony",
                                    "--format",  "trec",      "--hits", "1"};
  const std::string among_all = Run("rank", flags).out;
  EXPECT_NE(Run("rank", flags, one).out, among_all);
  flags.insert(flags.end(), {"--statistics", statistics});
  EXPECT_EQ(Run("rank", flags, one).out, among_all);
  flags[1] = "film.text";
  EXPECT_THAT(Run("rank", flags).err, HasSubstr("the statistics are of the schema book"));
  flags[1] = "book.text";
  flags.insert(flags.end(), {"--stem", "none"});
  EXPECT_THAT(Run("rank", flags).err, HasSubstr("stemming"));
}

TEST_F(SearchCommands, ExplainsByTerm) {
  for (const char* profile : {"book.text", "book.default"}) {
    EXPECT_THAT(
        Run("explain", {"--profile", profile, "--set", "query=red ponies", "--doc", "a"}).out,
        ContainsRegex("\\+ [0-9.]+ [^\n]*red.*\\+ [0-9.]+ [^\n]*pony"));
  }
  EXPECT_THAT(Run("explain", {"--profile", "book.text", "--set", "query=red", "--doc", "c"}).out,
              HasSubstr("not matched by the query"));
}

TEST_F(SearchCommands, NamesWhatItDoesNotActOn) {
  const std::string yql =
      "yql=select * from book where true | all(group(year) each(output(count())))";
  EXPECT_THAT(Run("rank", {"--profile", "recent", "--set", yql}).err, HasSubstr("no grouping"));
  EXPECT_THAT(Run("rank", {"--profile", "text", "--set", "query=红色的马"}).err,
              HasSubstr("Chinese"));
}

TEST_F(SearchCommands, TestsPutAHitAboveADocumentThatIsNone) {
  app_.Write("tests/a.test.yaml", R"(
profile: book.recent
documents: ../docs.jsonl
query: {query: red}
tests:
  - {name: matches, hits: [b, a], order: a above c}
  - {name: all, all: true, hits: [c, b, a]}
)");
  const Outcome outcome = RunRankex({"test", app_.path()});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
}

}  // namespace
}  // namespace rankex
