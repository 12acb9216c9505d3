// rank, check, explain, bench and test, as a user runs them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<std::string> OnExample(const std::string& command, const std::string& example,
                                   const std::vector<std::string>& more = {}) {
  const std::string folder = "examples/" + example;
  std::vector<std::string> arguments = {
      command, folder, "--docs", folder + "/docs.jsonl", "--query", folder + "/query.json"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

class Shop : public ::testing::Test {
 protected:
  Shop() {
    folder_.Write("schemas/item.sd", R"(schema item {
      document item { field price type double { indexing: attribute } }
      rank-profile cheap {
        function discount() { expression: if(attribute(price) > 100, 10, 0) }
        function unused() { expression: 1 }
        first-phase { expression: discount - attribute(price) }
      }
      rank-profile dear { first-phase { expression: attribute(price) } }
    })");
  }

  Outcome Rank(std::vector<std::string> more, const std::string& documents = kDocuments) const {
    more.insert(more.begin(), {"rank", folder_.path(), "--docs", "-"});
    return RunRankex(more, documents);
  }

  Outcome RunTests(const std::string& yaml, std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"test", folder_.Write("tests/shop.test.yaml", yaml)});
    return RunRankex(more);
  }

  static constexpr char kDocuments[] =
      "{\"id\": \"a\", \"price\": 1}\n{\"id\": \"b\", \"price\": 2}\n";
  ScratchFolder folder_;
};

TEST(Examples, PassTheirOwnTests) {
  const Outcome outcome = RunRankex({"test", "examples"});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(Examples, RankTheSameOnAnyNumberOfThreads) {
  const Outcome one = RunRankex(OnExample("rank", "blog", {"--format", "json"}));
  EXPECT_THAT(
      one.out,
      HasSubstr(
          R"("totalCount":240},"children":[{"id":"id:blog:post::the-complete-guide-to-telescopes")"));
  EXPECT_EQ(RunRankex(OnExample("rank", "blog", {"--format", "json", "--threads", "3"})).out,
            one.out);
}

TEST(Explain, ShowsEachHalfOfTheFirstLayerInItsOwnStage) {
  const Outcome split = RunRankex({"explain", "examples/blog", "--profile", "neural"});
  EXPECT_THAT(split.out,
              ContainsRegex("document stage[^%]*%[0-9]+ +gemm[^%]*attribute\\(factors\\)"));
  EXPECT_THAT(split.out, ContainsRegex("query stage[^%]*%[0-9]+ +gemm[^%]*query\\(reader\\)"));
  EXPECT_THAT(RunRankex({"explain", "examples/blog", "--profile", "neural", "--disable-pass",
                         "split-concat-products"})
                  .out,
              AllOf(HasSubstr("pair stage"), Not(HasSubstr("Split concat products"))));
  EXPECT_THAT(RunRankex(OnExample("explain", "blog", {"--measure"})).out,
              ContainsRegex("[0-9] us"));
}

TEST(Explain, TakesALoneExpression) {
  std::vector<std::string> arguments = {"explain", "sum(query(q) * attribute(d))",
                                        "--let",   "query(q)=tensor(x[2])",
                                        "--let",   "attribute(d)=tensor(x[3])"};
  EXPECT_THAT(RunRankex(arguments).err, HasSubstr("cannot join dimension x"));
  arguments.emplace_back("--join-to-smaller-size");
  EXPECT_THAT(RunRankex(arguments).out, HasSubstr("Replaced reduce->join"));
  arguments.insert(arguments.end(), {"--format", "dot"});
  EXPECT_THAT(RunRankex(arguments).out,
              AllOf(HasSubstr("digraph"), HasSubstr("fillcolor=\"#ffcc99\"")));
}

TEST(Explain, DoesNotTakeAMisspeltFolderForAnExpression) {
  EXPECT_THAT(RunRankex({"explain", "examples/blgo"}).err, HasSubstr("expected the folder"));
}

TEST(Explain, ShowsThePathThroughEachTree) {
  EXPECT_THAT(RunRankex(OnExample("explain", "trees", {"--doc", "new", "--trees"})).out,
              ContainsRegex("tree 11: .*: (yes|no)"));
}

TEST(Bench, ReportsBothTimes) {
  EXPECT_THAT(RunRankex(OnExample("bench", "blog", {"--seconds", "0", "--format", "json"})).out,
              ContainsRegex(R"("ns_per_document":[0-9.]+,"ns_per_prepared_document":[0-9.]+)"));
}

TEST_F(Shop, ExplainsAScoreAsASum) {
  EXPECT_EQ(RunRankex({"explain", folder_.path(), "--profile", "cheap", "--docs", "-"},
                      R"({"price": 200})")
                .out,
            "1\n"
            "-190        relevance, at rank 1\n"
            "-190        first-phase\n"
            "  + 10          discount\n"
            "        200         attribute(price)\n"
            "  - 200         attribute(price)\n");
}

TEST_F(Shop, EscapesIdsInEveryFormat) {
  const std::string document = R"({"id": "a \"b\"\u001b[2J", "price": 1})";
  EXPECT_THAT(Rank({"--profile", "dear"}, document).out, HasSubstr(R"("a \"b\"\x1b[2J")"));
  EXPECT_THAT(Rank({"--profile", "dear", "--format", "json"}, document).out,
              HasSubstr(R"("a \"b\"\u001b[2J")"));
  EXPECT_EQ(Rank({"--profile", "dear", "--format", "trec"}, document).out,
            "1 Q0 a%20\"b\"%1B[2J 1 1 dear\n");
}

TEST_F(Shop, KeepsControlCharactersFromTheTerminal) {
  folder_.Write("schemas/item/more.profile",
                "rank-profile broken { first-phase { expression: 1 + \x1b[2J } }\n"
                "rank-profile odd { first-phase { expression: f(\"\x1b[2J\") + 1 } }");
  const std::vector<std::string> commands[] = {
      {"check", folder_.path()},
      {"explain", folder_.path(), "--profile", "broken"},
      {"explain", folder_.path(), "--profile", "odd"},
      {"explain", folder_.path(), "--profile", "odd", "--format", "dot"},
      {"rank", folder_.path(), "--docs", "\x1b[2J"},
      {"eval", "tensor(k{}):{\"\x1b[2J\": 1}", "--format", "grid"}};
  for (const std::vector<std::string>& command : commands) {
    const Outcome outcome = RunRankex(command);
    EXPECT_THAT(outcome.out + outcome.err, AllOf(HasSubstr("[2J"), Not(HasSubstr("\x1b"))));
  }
}

TEST_F(Shop, ReadsGzipAndUtf16) {
  // {"price":7} in one stored block.
  const std::string gzip(
      "\x1F\x8B\x08\0\0\0\0\0\0\x03\x01\x0B\0\xF4\xFF{\"price\":7}\x37\xC4\x12\xBF\x0B\0\0\0", 34);
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("{\"price\":7}\r\n")) utf16 += {c, '\0'};
  const std::vector<std::string> flags = {"--profile", "dear", "--format", "trec"};
  EXPECT_EQ(Rank(flags, gzip).out, "1 Q0 1 1 7 dear\n");
  EXPECT_EQ(Rank(flags, utf16).out, "1 Q0 1 1 7 dear\n");
  EXPECT_THAT(Rank(flags, gzip.substr(0, 28)).err, HasSubstr("gzip file is damaged or cut short"));
}

TEST_F(Shop, StopsAtABadDocumentOrCountsIt) {
  const std::string documents = "{\"price\": 1}\n{\"price\": []]}\n";
  const Outcome stopped = Rank({"--profile", "dear"}, documents);
  EXPECT_EQ(stopped.status, 1);
  EXPECT_EQ(stopped.out, "");
  EXPECT_THAT(stopped.err, HasSubstr("<stdin>:2: "));
  const Outcome skipped = Rank({"--profile", "dear", "--skip-bad"}, documents);
  EXPECT_EQ(skipped.status, 0);
  EXPECT_THAT(skipped.err, HasSubstr("skipped 1 bad document\n"));
}

TEST_F(Shop, RunsManyQueriesAndJudgesThem) {
  const std::string queries = folder_.Write(
      "q.jsonl", "{\"id\": \"x\", \"ranking\": \"cheap\"}\n{\"ranking\": \"dear\", \"hits\": 1}");
  EXPECT_EQ(Rank({"--query", queries, "--format", "trec"}).out,
            "x Q0 a 1 -1 cheap\nx Q0 b 2 -2 cheap\n2 Q0 b 1 2 dear\n");
  EXPECT_EQ(Rank({"--profile", "dear", "--expression", "query(k) * attribute(price)", "--input",
                  "query(k)=3", "--hits", "1", "--format", "trec"})
                .out,
            "1 Q0 b 1 6 dear\n");
  // With b second, DCG is 3 / log2(3) of an ideal 3 + 1 / log2(3).
  const std::string qrels = folder_.Write("qrels", "x 0 b 3\r\nx 0 elsewhere 1\r\n");
  EXPECT_EQ(
      Rank({"--query", queries, "--profile", "cheap", "--qrels", qrels, "--compare", "dear"}).out,
      "          cheap    dear\n"
      "nDCG@10  0.5213  0.8262\n"
      "MRR@10   0.5000  1.0000\n"
      "1 of 2 queries have judgments\n");
  EXPECT_EQ(Rank({"--compare", "dear"}).status, 2);

  for (const auto& [text, expected] :
       {std::pair("x 0 b 3\rx 0 elsewhere 1\r", "0.5213"),
        {"query-id\tcorpus-id\tscore\nx\tb\t3\nx\telse where\t1\n", "0.5213"},
        {"Score,\"doc_id\",note,qid\r\n3,\"b\",,x\r\n1,elsewhere,hm,x", "0.5213"},
        {"x 0 b 3,0\n", "qrels:1:1: expected"},
        {"x 0 caf\xE9 3\n", "not UTF-8"}}) {
    const Outcome outcome =
        Rank({"--query", queries, "--profile", "cheap", "--qrels", folder_.Write("qrels", text)});
    EXPECT_THAT(outcome.out + outcome.err, HasSubstr(expected)) << text;
  }
}

TEST_F(Shop, SaysWhyAFileIsNoFeed) {
  for (const auto& [bytes, cause] : {std::pair(std::string("{\0}\0", 4), "byte-order mark"),
                                     {"version https://git-lfs.github.com/spec/v1", "git lfs pull"},
                                     {"\x1F\x8B\x08", "cut short"}}) {
    EXPECT_THAT(RunRankex({"rank", folder_.path(), "--profile", "cheap", "--docs", "-"}, bytes).err,
                HasSubstr(cause));
  }
}

TEST_F(Shop, ChecksEveryProfile) {
  folder_.Write("schemas/item/more.profile",
                "rank-profile broken { first-phase { expression: 1 + } }\n"
                "rank-profile text { first-phase { expression: match } }");
  const Outcome outcome = RunRankex({"check", folder_.path(), "--format", "json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(
      outcome.out,
      AllOf(HasSubstr(R"({"name":"item.broken","ok":false,"error":"schemas/item/more.profile:1:)"),
            HasSubstr(R"({"name":"item.text","ok":true,"needs":["match"])")));
}

TEST_F(Shop, FailingTestsShowCellsAndFunctionValues) {
  const std::string report = folder_.path() + "/junit.xml";
  const Outcome outcome = RunTests(R"yaml(
profile: cheap
tests:
  - {name: "cells <&>", expression: "2 * t", features: {t: "tensor(k{}):{a:1,b:2}"}, expect: {a: 2, c: 1}}
  - {name: order, documents: {a: {price: 1}, b: {price: 200}}, order: b above a}
  - {name: tie, documents: {a: {price: 1}, b: {price: 1}}, order: [a, b]}
  - {name: forgot, function: discount, expect: 0}
  - {name: type, expression: "1", type: "tensor(x[1])"}
  - {name: no error, expression: "1", error: cannot join}
  - {name: passes, expression: "1 +", error: "1:4"}
)yaml",
                                   {"--junit", report});
  EXPECT_EQ(outcome.status, 1);
  for (const char* part :
       {"shop.test.yaml:4: cells <&>", "{k:b}: expected no cell, but got 4",
        "{k:c}: expected 1, but got no cell", "expected b above a, but they score -190 and -1",
        "+ 10          discount", "they score -1 and -1",
        "no value under `features` for attribute(price)",
        "expected the type tensor(x[1]), but got double", "but there was none",
        "1 of 7 tests passed"}) {
    EXPECT_THAT(outcome.out, HasSubstr(part));
  }
  EXPECT_THAT(folder_.Read("junit.xml"),
              AllOf(HasSubstr(R"(tests="7" failures="6")"), HasSubstr("cells &lt;&amp;")));
}

TEST_F(Shop, RefusesTestsThatWouldPassByMistake) {
  EXPECT_THAT(RunTests("- {expression: '1', expcet: 2}").out, HasSubstr("did you mean 'expect'?"));
  EXPECT_THAT(RunTests("- {expression: '1'}").out, HasSubstr("the test expects nothing"));
  EXPECT_THAT(RunTests("- {expression: '1', expect: &a [*a]}").out,
              HasSubstr("too large or too deep"));
  EXPECT_EQ(RunTests("- {name: a, expression: '1', expect: 1}", {"--filter", "b"}).status, 1);
}

TEST_F(Shop, KeepsSnapshotsAndReportsCoverage) {
  const auto yaml = [](const std::string& price) {
    return "- {name: s, profile: cheap, snapshot: true, documents: {a: {price: " + price + "}}}";
  };
  EXPECT_THAT(RunTests(yaml("1")).out, HasSubstr("run with --update"));
  EXPECT_EQ(RunTests(yaml("1"), {"--update"}).status, 0);
  EXPECT_THAT(RunTests(yaml("2")).out, HasSubstr("the score of a: expected -1, but got -2"));
  const Outcome outcome = RunTests(yaml("1"), {"--coverage"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("1 of 2 functions and 1 of 2 branches reached"),
                    HasSubstr("item.sd:4:43: the true branch of this if is never reached"),
                    HasSubstr("function unused is never reached")));
}

TEST(Explain, ShowsTheGraphAfterEachPass) {
  EXPECT_THAT(
      RunRankex({"explain", "examples/blog", "--profile", "neural", "--passes"}).out,
      testing::AllOf(HasSubstr("as bound\n"), HasSubstr("after gather-forests: the same"),
                     HasSubstr("after split-concat-products\n"), HasSubstr("contraction(")));
}

}  // namespace
}  // namespace rankex
