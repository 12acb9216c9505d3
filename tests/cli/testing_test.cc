// Quality gates, properties, mutation and snapshots in `rankex test`, and explanations of an order.

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr char kTestedSchema[] = R"(schema s {
  document s {
    field price type double { indexing: attribute }
    field stars type int { indexing: attribute }
    field kind type string { indexing: attribute }
    field v type tensor(x[2]) { indexing: attribute }
  }
  rank-profile default {
    inputs { query(budget) double: 10 }
    function ratio() { expression: attribute(price) / query(budget) }
    function rating() { expression: if(isNan(attribute(stars)), 3, attribute(stars)) }
    first-phase { expression: rating - if(ratio > 7.5, 0, ratio) }
  }
  rank-profile dear { first-phase { expression: attribute(price) } }
  rank-profile fused inherits default {
    global-phase {
      rerank-count: 2
      expression: reciprocal_rank_fusion(attribute(price), attribute(price) + rating)
    }
  }
})";

class Testing : public ::testing::Test {
 protected:
  Testing() {
    folder_.Write("schemas/s.sd", kTestedSchema);
    folder_.Write("docs",
                  R"({"id": "a", "price": 10, "stars": 5} {"id": "b", "price": 20, "stars": 4}
                             {"id": "c", "price": 30} {"id": "d", "price": 30})");
    folder_.Write("queries", R"({"id": "1"} {"id": "2"} {"id": "3"})");
    folder_.Write("qrels", "1 0 a 1\n2 0 a 1\n3 0 b 1\n");
  }

  std::string Run(const std::string& tests, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"test", folder_.Write("a.test.yaml", tests)});
    const Outcome outcome = RunRankex(flags);
    return outcome.status == 0 ? outcome.out : absl::StrCat("failed\n", outcome.out);
  }
  std::string Gate(const std::string& keys) const {
    return Run(absl::StrCat("- {documents: docs, query: queries, qrels: qrels, ", keys, "}"));
  }
  std::string Explain(std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"explain", folder_.path(), "--docs", folder_.path() + "/docs"});
    const Outcome outcome = RunRankex(flags);
    return outcome.out + outcome.err;
  }

  ScratchFolder folder_;
};

constexpr char kPassed[] = "1 of 1 tests passed\n";

TEST_F(Testing, GatesQuality) {
  EXPECT_EQ(Gate("at-least: {RR: 0.83, R@2: 1}, not-worse-than: dear"), kPassed);
  EXPECT_THAT(Gate("at-least: {RR: 0.84}"),
              HasSubstr("RR is 0.833333 over 3 queries, and must be at least 0.84"));
  EXPECT_THAT(Gate("profile: dear, not-worse-than: default, measure: RR"),
              AllOf(HasSubstr("RR is 0.2778, which is worse than default with 0.8333"),
                    ContainsRegex("lost most in RR.*\n +1 +1.0000 +0.2500")));
  EXPECT_EQ(Gate("profile: dear, not-worse-than: default, measure: RR, tolerance: 0.6"), kPassed);
  EXPECT_THAT(Gate("better-than: dear, measure: RR"), HasSubstr("not clearly better than dear"));
  EXPECT_EQ(Gate("better-than: dear, measure: R@2"), kPassed);
  EXPECT_THAT(Gate("expression: 'attribute(price)', not-worse-than: default"),
              HasSubstr("worse than default"));
}

TEST_F(Testing, RefusesAGateThatCouldNotFail) {
  EXPECT_THAT(Gate("not-worse-than: default"), HasSubstr("compares default with itself"));
  EXPECT_THAT(Gate("measure: AP, at-least: {RR: 0.1}"), HasSubstr("`measure` goes with"));
  EXPECT_THAT(Gate("hits: [a]"), HasSubstr("`qrels` goes with"));
  EXPECT_THAT(Gate("not-worse-than: dear, measure: Judged@10"),
              HasSubstr("neither better nor worse"));
  EXPECT_THAT(Run("- at-least: {AP: 0.5}"), HasSubstr("needs `documents`, `query` and `qrels`"));
}

TEST_F(Testing, ChecksAPlaceInTheTop) {
  EXPECT_EQ(Run("- {documents: docs, order: [b is in the top 2, a above b, c in the top 9]}"),
            kPassed);
  EXPECT_THAT(Run("- {documents: docs, order: b is in the top 1}"),
              HasSubstr("but it is at rank 2"));
  EXPECT_THAT(Run("- {documents: docs, order: c is in the top 3}"),
              HasSubstr("but it ties with d"));
}

TEST_F(Testing, FindsTheSmallestCounterexample) {
  EXPECT_THAT(
      Run("- property: the score never falls as ratio falls"),
      HasSubstr(
          "it goes from 0 to -1 as ratio goes from 8 to 1, with\n      attribute(stars): 0\n"));
  EXPECT_THAT(
      Run("- property: is never NaN, whatever is unset"),
      HasSubstr(
          "first-phase is NaN, with\n      attribute(price): unset\n      attribute(stars): 0\n"));
  EXPECT_THAT(
      Run("- {function: ratio, property: is finite, for-all: {query(budget): -5..5, "
          "attribute(price): 1..9}}"),
      HasSubstr("it is Infinity, with\n      attribute(price): 1\n      query(budget): 0\n"));
  EXPECT_THAT(Run("- {function: rating, property: is between 0 and 5}"),
              HasSubstr("it is 6, with"));
  EXPECT_THAT(Run(R"(- {expression: 'attribute(kind) == "old"', property: is at most 0})"),
              HasSubstr(R"(attribute(kind): "old")"));
  EXPECT_THAT(Run("- {expression: '1 / sum(attribute(v))', property: is finite}"),
              HasSubstr("attribute(v): tensor(x[2]):[0,"));
}

TEST_F(Testing, PassesPropertiesThatHold) {
  EXPECT_EQ(
      Run(R"(- property: [never falls as ratio falls, rises as attribute(stars) rises, is never NaN]
  for-all: {ratio: 0..7.5, attribute(stars): 1..5 whole or unset})"),
      kPassed);
  EXPECT_EQ(Run("- {function: ratio, property: falls as query(budget) rises, for-all: "
                "{query(budget): [1, 2], attribute(price): 1..9}}"),
            kPassed);
  // One document alone would always have the first rank.
  EXPECT_THAT(Run("- {profile: fused, property: never rises as attribute(price) rises}"),
              HasSubstr("does not hold"));
  EXPECT_THAT(Run("- property: never falls as raito falls"), HasSubstr("nothing reads raito"));
  EXPECT_THAT(Run("- property: is good"), HasSubstr("expected `is never NaN`"));
  EXPECT_THAT(Run("- {property: is finite, for-all: {ratio: 0-5}}"),
              HasSubstr("expected a number or a range"));
}

TEST_F(Testing, CountsGatesAndPropertiesInCoverage) {
  EXPECT_THAT(
      Run("- {documents: docs, query: queries, qrels: qrels, at-least: {RR: 0.5}}", {"--coverage"}),
      HasSubstr("2 of 2 functions and 3 of 4 branches"));
  EXPECT_THAT(Run("- {function: rating, property: is finite}", {"--coverage"}),
              HasSubstr("1 of 2 functions and 2 of 4 branches"));
}

TEST_F(Testing, ListsTheChangesThatNoTestNotices) {
  std::string tests = "- {function: ratio, features: {attribute(price): 5}, expect: 0.5}\n";
  EXPECT_THAT(
      Run(tests, {"--mutate"}),
      AllOf(Not(HasSubstr("s.sd:9:")), Not(HasSubstr("s.sd:10:")),
            HasSubstr("s.sd:11:65: no test notices a constant: `3` to `6`; none runs rating"),
            HasSubstr("no test names s.dear, s.fused")));
  tests += "- {documents: docs, scores: {a: 4, c: 0}}\n";
  EXPECT_THAT(Run(tests, {"--mutate"}),
              AllOf(HasSubstr("s.sd:12:49: no test notices a comparison: `>` to `>=`"),
                    HasSubstr("`7.5` to `15`"), HasSubstr("`0` to `1`"),
                    HasSubstr("the tests notice 10 of 13 changes")));
  tests += "- {documents: {e: {price: 75}, f: {price: 76}}, scores: {e: -4.5, f: 3}}\n";
  EXPECT_THAT(Run(tests, {"--mutate"}), HasSubstr("the tests notice 13 of 13 changes"));
  EXPECT_EQ(folder_.Read("schemas/s.sd"), kTestedSchema);
  EXPECT_THAT(Run("- {documents: docs, hits: [b]}", {"--mutate"}),
              AllOf(StartsWith("failed"), Not(HasSubstr("notice"))));
}

TEST_F(Testing, KeepsThePageOfHitsInASnapshot) {
  const std::string tests =
      "- {name: page, documents: docs, query: {hits: 2}, snapshot: true}\n"
      "- {name: all, documents: docs, snapshot: true}";
  folder_.Write(
      "a.test.snapshots.json",
      R"({"version": 1, "snapshots": {"page": {"a": 4, "b": 2}, "all": {"a": 4, "b": 2, "c": 0, "d": 0}}})");
  EXPECT_EQ(Run(tests), "2 of 2 tests passed\n");
  EXPECT_EQ(Run(tests, {"--update", "--filter", "page"}), kPassed);
  EXPECT_EQ(folder_.Read("a.test.snapshots.json"), R"({"version": 2, "snapshots": {
  "page": [
    {"a":4},
    {"b":2}
  ],
  "all": {"a":4,"b":2,"c":0,"d":0}
}}
)");
  EXPECT_EQ(Run(tests), "2 of 2 tests passed\n");

  std::string many;
  for (int i = 0; i < 20; ++i)
    absl::StrAppend(&many, R"({"id": "n)", i, R"(", "price": )", i, "}\n");
  folder_.Write("docs", many);
  EXPECT_THAT(Run(tests), StartsWith("failed"));
  Run(tests, {"--update"});
  EXPECT_THAT(folder_.Read("a.test.snapshots.json"), AllOf(HasSubstr("n9"), Not(HasSubstr("n10"))));
  folder_.Write("docs", many + R"({"id": "last", "price": 70})");
  EXPECT_EQ(Run(tests), "2 of 2 tests passed\n");
}

TEST_F(Testing, ExplainsWhyOneIsAboveAnother) {
  EXPECT_EQ(Explain({"--doc", "c", "--doc", "b"}),
            R"(b is above c: it leads by 2 in first-phase, and gains most, 1, from rating

  c   b  difference
  0   2          -2  relevance, at rank 3 against 2
  0   2          -2  first-phase
  3   4          -1    + rating
nan   4                      attribute(stars)
  3   2          +1    - if(ratio > 7.5, 0, ratio)
  3   2          +1          ratio
 30  20         +10              attribute(price)
 10  10                          query(budget)
)");
  EXPECT_THAT(Explain({"--doc", "c", "--doc", "d"}),
              StartsWith("c is above d only as the earlier of two"));
  EXPECT_THAT(Explain({"--profile", "fused", "--doc", "a", "--doc", "b"}),
              AllOf(StartsWith("b is above a: it leads by 0.000528821 in global-phase"),
                    HasSubstr("+ reciprocal_rank(attribute(price)): rank 2 against 1 of 2")));
  EXPECT_THAT(Explain({"--profile", "fused", "--doc", "a", "--doc", "c"}),
              HasSubstr("; only a is among the 2 hits that global-phase reranked"));
  EXPECT_THAT(Explain({"--doc", "a", "--doc", "b", "--set", "id=7", "--format", "json"}),
              AllOf(StartsWith(R"({"id":"a","other":"b","verdict":"a is above b)"),
                    HasSubstr(R"("query_id":"7")")));
  EXPECT_THAT(Explain({"--doc", "a", "--doc", "a"}), HasSubstr("both are the document a"));
}

TEST(Explanation, HasTheContributionsThatXgboostGives) {
  // From Booster.predict(pred_contribs=True).
  EXPECT_THAT(RunRankex({"explain", "examples/trees", "--docs", "examples/trees/docs.jsonl",
                         "--query", "examples/trees/query.json", "--doc", "new"})
                  .out,
              AllOf(ContainsRegex("1.36225 +from price_ratio\n.* 0.197542 +from bm25.title.\n.* "
                                  "0.067126. +from attribute.stars."),
                    ContainsRegex("-1.52106 +the mean in training")));
}

}  // namespace
}  // namespace rankex
