// rankex measure, tune and log.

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
using Arguments = std::vector<std::string>;

constexpr char kSchema[] = R"(schema s {
  document s {
    field a type double { indexing: attribute }
    field b type double { indexing: attribute }
    field kind type string { indexing: attribute }
    field v type tensor(x[1]) { indexing: attribute }
    field t type string {
      indexing: index
      index: enable-bm25
    }
  }
  fieldset default { fields: t }
  rank-profile default {
    first-phase { expression: attribute(a) }
    match-features: attribute(a) attribute(b)
  }
  rank-profile flat { first-phase { expression: 1 } }
  rank-profile words { first-phase { expression: bm25(t) } }
  rank-profile near {
    inputs { query(q) tensor(x[1]) }
    first-phase { expression: closeness(field, v) }
  }
  rank-profile phases {
    first-phase { expression: 1 }
    second-phase {
      rerank-count: 2
      expression: -attribute(a)
    }
  }
  rank-profile mixed {
    inputs { query(w) double: 0 }
    first-phase { expression: attribute(a) + query(w) * (attribute(kind) == "old") }
    match-features: query(shown)
  }
})";

constexpr char kX[] =
    R"({"put": "id:n:s::x", "fields": {"a": 3, "b": 0, "kind": "=new", "t": "red hat"}})";
constexpr char kY[] = R"({"put": "id:n:s::y", "fields": {"a": 2, "kind": "old", "t": "blue hat"}})";
constexpr char kZ[] = R"({"put": "id:n:s::z", "fields": {"a": 1, "b": 0.5, "t": "green hat"}})";

class Quality : public ::testing::Test {
 protected:
  Outcome Run(const std::string& command, const Arguments& more) const {
    folder_.Write("schemas/s.sd", kSchema);
    Arguments all = {command,   folder_.path(),
                     "--docs",  folder_.Write("docs", documents_),
                     "--query", folder_.Write("queries", queries_),
                     "--qrels", folder_.Write("qrels", qrels_)};
    all.insert(all.end(), more.begin(), more.end());
    return RunRankex(all);
  }
  std::string Path(const std::string& name) const { return folder_.path() + "/" + name; }

  ScratchFolder folder_;
  std::string documents_ = absl::StrCat(kX, kY, kZ);
  std::string queries_ = R"({"id": "1"} {"id": "2"} {"id": "3"} {"id": "unjudged"})";
  std::string qrels_ = "1 0 x 2\n1 0 z 1\n2 0 y 1\n3 0 x 1\n3 0 y 0\n";
};

TEST_F(Quality, MeasuresAndCompares) {
  const Outcome outcome =
      Run("measure", {"--profile", "default", "--profile", "flat", "--metric", "RR", "--metric",
                      "P(rel=2)@2", "--metric", "Judged@2", "--per-query", Path("values.csv")});
  // The interval and p are those of SciPy's ttest_rel, whose p is doubled for two comparisons.
  EXPECT_EQ(outcome.out + outcome.err, R"(            default    flat
RR           0.8333  0.6111
P(rel=2)@2   0.1667  0.0000
Judged@2     0.6667  0.5000
3 of 4 queries have judgments

flat against default, by a paired t-test with p corrected for 2 comparisons
            difference        95% interval       p  wins  losses  ties
RR             -0.2222  -1.1784 to +0.7339  0.8453     0       1     2  may be chance
P(rel=2)@2     -0.1667  -0.8838 to +0.5504  0.8453     0       1     2  may be chance

lost most in RR  default    flat
3                 1.0000  0.3333

what each phase sees               hits  recall
default               first-phase   3.0  1.0000
flat                  first-phase   3.0  1.0000
)");
  EXPECT_THAT(
      folder_.Read("values.csv"),
      StartsWith(
          "profile,query_id,RR,P(rel=2)@2,Judged@2\ndefault,1,1,0.5,0.5\ndefault,2,0.5,0,0.5\n"));
  EXPECT_THAT(Run("measure", {"--metric", "AP", "--format", "json"}).out,
              StartsWith(R"({"profiles":[{"name":"default","mean":{"AP":0.777777777777777)"));
  EXPECT_THAT(Run("measure", {"--expression", "-attribute(a)", "--metric", "P@1"}).out,
              HasSubstr("default  expression-1\nP@1   0.6667        0.3333"));
}

TEST_F(Quality, DoesNotDependOnTheOrderOfTheFeed) {
  const Arguments flags = {"--profile", "phases", "--run", "-"};
  const std::string run = Run("measure", flags).out;
  // The window holds the two with the greatest keys.
  EXPECT_THAT(
      run,
      StartsWith("1 Q0 z 1 -1 phases\n1 Q0 y 2 -2 phases\n1 Q0 x 3 -2.0000000000000004 phases\n"));
  documents_ = absl::StrCat(kY, kZ, kX);
  EXPECT_EQ(Run("measure", flags).out, run);
}

TEST_F(Quality, RanksWhatTheQueryMatches) {
  queries_ = "1\tred\n2\tnothing\n";
  EXPECT_THAT(Run("measure", {"--profile", "flat", "--metric", "R@10"}).out,
              AllOf(ContainsRegex("R@10 +0.2500"), ContainsRegex("first-phase +0.5 +0.2500")));
  EXPECT_THAT(Run("measure", {"--profile", "flat", "--metric", "R@10", "--all"}).out,
              ContainsRegex("R@10 +1.0000"));
}

TEST_F(Quality, TakesTheSameOfEquallyNearNeighbours) {
  queries_ =
      R"*({"id": "1", "input.query(q)": [0], "yql": "select * from s where {targetHits: 1}nearestNeighbor(v, q)"})*";
  for (const char* keys : {"xyz", "zyx"}) {
    documents_.clear();
    for (const char key : std::string(keys))
      absl::StrAppend(&documents_, R"({"v": [1], "id": ")", std::string{key}, "\"}\n");
    EXPECT_EQ(Run("measure", {"--profile", "near", "--run", "-"}).out, "1 Q0 z 1 0.5 near\n");
  }
}

TEST_F(Quality, WritesARunForEachProfileUnderTheJudgmentsNames) {
  qrels_ = "1 0 id:n:s::x 1\n";
  EXPECT_EQ(Run("measure", {"--profile", "default", "--profile", "flat", "--run", Path("run.txt")})
                .status,
            0);
  EXPECT_EQ(folder_.Read("run.default.txt"),
            "1 Q0 id:n:s::x 1 3 default\n1 Q0 y 2 2 default\n1 Q0 z 3 1 default\n");
  EXPECT_THAT(folder_.Read("run.flat.txt"),
              StartsWith("1 Q0 z 1 1 flat\n1 Q0 y 2 0.9999999999999999 flat\n"));
  EXPECT_THAT(Run("measure", {"--run", Path("qrels")}).err, HasSubstr("does not write over"));
}

TEST_F(Quality, TellsTheRecallOfEachWindow) {
  EXPECT_THAT(
      Run("measure", {"--profile", "phases", "--window", "1,50"}).out,
      AllOf(ContainsRegex("first-phase +3.0 +1.0000"), ContainsRegex("second-phase +2.0 +0.5000"),
            ContainsRegex("rerank-count 1 +1.0 +0.1667"),
            ContainsRegex("rerank-count 50 +3.0 +1.0000")));
}

TEST_F(Quality, ReadsQueriesInEveryForm) {
  qrels_ = "7 0 y 1\n8 0 x 1\n";
  for (const char* queries :
       {"8\tred\n7\tblue\n", "8\tred\r\n\r\n7\tblue", "qid\tquery\n8\tred\n7\tblue\n",
        "Topics\n\nText;ID\n\"red; \";8\n;\nblue;7\n",
        R"({"_id": "8", "text": "red", "metadata": {"a": 1}} {"_id": "7", "text": "blue"})",
        R"({"query_id": 8, "text": "red"} {"query_id": 7, "text": "blue"})"}) {
    queries_ = queries;
    const Outcome outcome = Run("measure", {"--profile", "words", "--metric", "P@1"});
    EXPECT_THAT(outcome.err + outcome.out, StartsWith("      words\nP@1  1.0000\n2 of 2"))
        << queries;
  }
  queries_ = "8\tred\n7\tblue\tsky\n";
  EXPECT_THAT(Run("measure", {}).err, HasSubstr("queries:2:1: expected a query's body"));
  queries_ = "id,query\n8,red\n7\n";
  EXPECT_THAT(Run("measure", {}).err, HasSubstr("queries:3:1: the query has no words"));
}

TEST_F(Quality, ReadsABeirFolder) {
  folder_.Write("schemas/s.sd", kSchema);
  folder_.Write("beir/corpus.jsonl", R"({"_id": "a", "t": "red"} {"_id": "b", "t": "blue"})");
  folder_.Write("beir/queries.jsonl", R"({"_id": "1", "text": "red"})");
  folder_.Write("beir/qrels/dev.tsv", "query-id\tcorpus-id\tscore\n1\ta\t1\n");
  Arguments command = {"measure", folder_.path(), "--beir", Path("beir"), "--profile", "words"};
  EXPECT_THAT(RunRankex(command).err, HasSubstr("qrels/test.tsv"));
  command.insert(command.end(), {"--split", "dev"});
  EXPECT_THAT(RunRankex(command).out, ContainsRegex("nDCG@10 +1.0000"));
}

TEST_F(Quality, NamesWhatIsAmissWithJudgments) {
  for (const auto& [qrels, status, message] :
       std::vector<std::tuple<std::string, int, std::string>>{
           {"1 0 x 1\n1 0 w 1\n", 0,
            R"(1 of 2 judgments match no document, and count as not found: "w")"},
           {"1 0 Dx 1\n", 1, R"(they name "Dx", and the first document is "x")"},
           {"1 0 x 1\n9 0 x 1\n", 0,
            R"(1 of 2 judged queries are not among the queries, and do not count: "9")"},
           {"q1 0 x 1\n", 1, R"(the judgments have ids "q1")"},
           {"1 0 x 2\n1 0 x 0\n", 0, R"(the query "1" gives "x" both 2 and 0)"},
           {"1 0 x 2\n1 0 id:n:s::x 0\n", 1, "both by its id and by its key"},
           {"qid,docid,score,label\n1,x,0.3,1\n", 1,
            R"("score" and "label" could both be the grade)"},
           {"qid,docid,label\n1,x,\n", 1, "qrels:2:1: expected a number as the grade"},
           {"1 Q0 x 1 0.5 run\n", 1, "expected: QUERY 0 DOCUMENT GRADE"},
           {"1 0 x high\n1 0 y 1\n", 1, "qrels:1:1: expected"},
           {"\n", 1, "holds no judgments"}}) {
    qrels_ = qrels;
    const Outcome outcome = Run("measure", {});
    EXPECT_EQ(outcome.status, status) << qrels;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  qrels_ = "1 0 x 1\n";
  documents_ += R"({"put": "id:n:s:g=b:x", "fields": {}})";
  EXPECT_THAT(Run("measure", {}).err,
              HasSubstr(R"("x" names both "id:n:s::x" and "id:n:s:g=b:x")"));
  queries_ = "{\"id\": 1}\n{\"id\": 1}\n";
  EXPECT_THAT(Run("measure", {}).err,
              ContainsRegex("queries:2: the query at .*queries:1 also has the id"));
}

TEST_F(Quality, RefusesWhatIsNoMeasure) {
  for (const char* metric : {"nDGC@10", "P", "P@0", "nDCG(rel=2)", "AP(judged_only=True)"}) {
    const Outcome outcome = Run("measure", {"--metric", metric});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(metric));
  }
  EXPECT_THAT(Run("measure", {"--hits", "20"}).err,
              HasSubstr("R@100 looks deeper than the 20 hits"));
}

TEST_F(Quality, WarnsOnlyOfInputsThatNoProfileReads) {
  EXPECT_THAT(Run("measure", {"--profile", "default", "--profile", "mixed", "--input", "w=1",
                              "--input", "v=1"})
                  .err,
              AllOf(HasSubstr("query(v)"), Not(HasSubstr("query(w)"))));
}

TEST_F(Quality, TunesAndReportsWhatIsHeldOut) {
  // Two queries want y first and one wants x, so no query is served by what the others choose.
  qrels_ = "1 0 y 1\n2 0 y 1\n3 0 x 1\n";
  const Outcome outcome =
      Run("tune", {"--profile", "mixed", "--vary", "w=0,0.5,4", "--metric", "P@1", "--folds", "3"});
  EXPECT_EQ(outcome.out + outcome.err, R"(                               P@1
now                         0.3333
tuned, on held-out queries  0.0000  what to expect
tuned, on the same queries  0.6667
3 trials, 3 queries in 3 folds

          difference        95% interval       p  wins  losses  ties
held out     -0.3333  -1.7676 to +1.1009  0.4226     0       1     2  may be chance

          now  best  without each fold
query(w)    0     4  0 4 0

inputs {
    query(w) double: 4
}
)");
  qrels_ = "1 0 y 1\n2 0 y 1\n3 0 y 1\n";
  EXPECT_THAT(Run("tune", {"--profile", "mixed", "--vary", "query(w)=-9..2", "--folds", "3",
                           "--threads", "2", "--format", "json"})
                  .out,
              ContainsRegex(R"*("held_out":1(\.0)?,.*"best":\{"query\(w\)":[12])*"));
}

TEST_F(Quality, SaysWhatCannotBeTuned) {
  const auto error = [&](const std::string& profile, const std::string& parameter) {
    return Run("tune", {"--profile", profile, "--vary", parameter, "--folds", "2", "--trials", "9"})
        .err;
  };
  EXPECT_THAT(error("words", "bm25(t).k2=0..1"), HasSubstr("did you mean 'bm25(t).k1'?"));
  EXPECT_THAT(error("mixed", "shown=0..1"),
              HasSubstr("no phase of s.mixed depends on query(shown)"));
  EXPECT_THAT(error("mixed", "w=1..0"), HasSubstr("from a lower number to a higher"));
  EXPECT_THAT(error("mixed", "w=0..1 log"), HasSubstr("must start above 0"));
  EXPECT_THAT(error("mixed", "w=0-1"), HasSubstr("expected a range"));
  EXPECT_THAT(error("mixed", "w=0..0.1"), HasSubstr("every trial gives the same nDCG@10"));
  queries_ = R"*({"id": "1", "input.query(w)": 5} {"id": "2"})*";
  EXPECT_THAT(error("mixed", "w=0..9"), HasSubstr("1 of the queries set query(w) themselves"));
  EXPECT_THAT(Run("tune", {"--profile", "mixed", "--vary", "w=0..1"}).err,
              HasSubstr("5 folds need as many judged queries"));
}

TEST_F(Quality, LogsFeatures) {
  qrels_ = "2 0 y 2\n2 0 x -1\n3 0 z 1\n";
  EXPECT_EQ(Run("log", {"--hits", "2"}).out,
            "query_id,doc_id,group,grade,attribute(a),attribute(b)\n2,x,1,0,3,0\n2,y,1,2,2,\n3,x,2,"
            "0,3,0\n3,y,2,0,2,\n");
  EXPECT_EQ(Run("log", {"--judged-only", "--format", "letor"}).out,
            "# 1:attribute(a) 2:attribute(b)\n0 qid:1 1:3 2:0 # x 2\n2 qid:1 1:2 2:NaN # y 2\n1 "
            "qid:2 1:1 2:0.5 # z 3\n");
  const Outcome outcome = Run(
      "log", {"--judged-only", "--feature", "attribute(kind)", "--feature", "-max(firstPhase,2)"});
  EXPECT_EQ(outcome.out,
            "query_id,doc_id,group,grade,attribute(kind),(-max(firstPhase%2C2))\n2,x,1,0,'=new,-"
            "3\n2,y,1,2,old,-2\n3,z,2,1,,-2\n");
  EXPECT_THAT(outcome.err, HasSubstr("apostrophe"));
  EXPECT_THAT(Run("log", {"--feature", "attribute(kind)", "--format", "letor"}).err,
              HasSubstr("is text"));
  EXPECT_THAT(Run("log", {"--feature", "tensor(x[2])(x)"}).err, HasSubstr("name one of its cells"));
  EXPECT_THAT(Run("log", {"--profile", "flat"}).err, HasSubstr("name the features to log"));
}

}  // namespace
}  // namespace rankex
