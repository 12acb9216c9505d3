// Schemas, inheritance, constants, inputs and phases.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/literal.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;

constexpr char kDocument[] = "document { field n type int { indexing: attribute } }\n";
constexpr char kOne[] = R"({"id": "a", "n": 3})";

std::string WithProfiles(const std::string& profiles, const std::string& query = "{}",
                         const std::map<std::string, std::string>& files = {}) {
  return Hits({kDocument + profiles, kOne, query, files});
}

TEST(Schema, ReadsEveryWayOfWritingAProfile) {
  const std::pair<const char*, const char*> cases[] = {
      {"rank-profile default { first-phase { expression: attribute(n) } }", "a=3"},
      {"rank-profile default\n{\n first-phase\n{\n expression\n{ 1 + # it's } here\n 2 } } }",
       "a=3"},
      {"rank-profile default { first-phase { keep-rank-count: 5 expression:tensor(k{}):{a:4}{k:a} "
       "} }",
       "a=4"},
      {"rank-profile default { macro inline f(x, y) { expression: x - y }\n"
       "first-phase { expression: f(5, 1) # é\n } }",
       "a=4"},
      {"rank-profile default { constants { a: 2 b: 3\n w tensor(x[2],y[1]):\n[[1], # one\n[2]] }\n"
       "first-phase { expression: a * constant(b) * sum(constant(w)) } }",
       "a=18"},
      {"rank-profile default { function f() { expression: 7 }\n first-phase { expression: 1 }\n"
       "match-features: f attribute( n ) f()\n summary-features { rankingExpression(f) } }",
       "a=1[7 3 7]"},
      {"rank-profile default { num-threads-per-search: 2\n match-phase { attribute: n }\n"
       "weight n: 200\n mutate { on-match { n += 1 } }\n first-phase { expression: 1 } }\n"
       "document-summary s { summary n {} from-disk }\n a-future-block x { y: [1, 2] }",
       "a=1"},
  };
  for (const auto& [profile, hits] : cases) {
    EXPECT_EQ(WithProfiles(profile), hits) << profile;
    EXPECT_EQ(WithProfiles(absl::StrReplaceAll(profile, {{"\n", "\r\n"}})), hits) << profile;
  }
}

TEST(Schema, InheritsEachSettingByItself) {
  const std::string profiles = R"(
    rank-profile base {
      constants { k: 10 }
      inputs { query(q): 1 }
      function f() { expression: k * query(q) }
      first-phase { expression: f }
      match-features: f
    }
    rank-profile late inherits base { constants { k: 20 } inputs { query(q): 2 } }
    rank-profile more inherits base { match-features inherits base { attribute(n) } }
    rank-profile none inherits base { match-features {} }
    rank-profile other { first-phase { expression: 5 } }
    rank-profile clash inherits base, other {}
    rank-profile settled inherits base, other { first-phase { expression: f + 1 } }
    rank-profile diamond inherits late, more {}
    rank-profile outer inherits base { rank-profile inner inherits outer { constants { k: 7 } } }
    rank-profile ring inherits round {}
    rank-profile round inherits ring {})";
  const std::pair<std::string, const char*> cases[] = {
      {"late", "a=40[40]"},
      {"more", "a=10[10 3]"},
      {"none", "a=10"},
      {"settled", "a=11[10]"},
      {"outer.inner", "a=7[7]"},
      {"item.late", "a=40[40]"},
      {"unranked", "a=0"},
      {"clash", "first-phase expression comes from two parents"},
      {"diamond", "comes from two parents"},
      {"ring", "inherits itself"},
      {"lates", "did you mean 'late'?"},
      {"default", "a=0"},
  };
  for (const auto& [name, outcome] : cases) {
    EXPECT_THAT(WithProfiles(profiles, R"({"ranking": ")" + name + "\"}"), HasSubstr(outcome));
  }
}

TEST(Schema, InheritsFieldsAndProfilesOfOtherSchemas) {
  const std::string base = std::string("schema base {") + kDocument +
                           "rank-profile p { first-phase { expression: 2 * attribute(n) } } }";
  EXPECT_EQ(Hits({"document item inherits base {}\n rank-profile p inherits p {}",
                  kOne,
                  R"({"ranking": "p"})",
                  {{"schemas/base.sd", base}}}),
            "a=6");
}

TEST(Schema, ReadsTheFilesOfAnApplication) {
  const Tensor weights = ParseLiteral("tensor(x[2]):[1,2]").value();
  // An LZ4 frame that holds "[4,4]" in one stored block.
  const std::string lz4("\x04\x22\x4D\x18\x60\x40\x82\x05\0\0\x80[4,4]\0\0\0\0", 20);
  const std::map<std::string, std::string> files = {
      {"schemas/item/deep/p.profile",
       "\xEF\xBB\xBFrank-profile p { first-phase { expression: file:score }\n constants {\n"
       "a tensor(x[2]): file:c/a.json\n b tensor<float>(x[2]): file: c/b.tbf\n"
       "unused tensor(x[2]): file:c/absent.json } }"},
      {"schemas/score.expression", "sum(constant(a) * constant(b) * query(q)) + sum(constant(z))"},
      {"c/a.json", R"({"values": [10, 100]})"},
      {"c/b.tbf", EncodeBinary(weights)},
      {"c/z.json.lz4", lz4},
      {"search/query-profiles/types/t.xml",
       R"x(<query-profile-type id="t"><field name="ranking.features.query(q)"
           type="tensor&lt;float&gt;(x[2])"/></query-profile-type>)x"},
      {"search/query-profiles/default.xml",
       R"x(<query-profile id="default"><field name="ranking.profile">p</field>
           <field name="input.query(q)">[1, 1]</field></query-profile>)x"}};
  const std::string constant = "constant z { file: c/z.json.lz4 type: tensor(x[2]) }";
  EXPECT_EQ(WithProfiles(constant, "{}", files), "a=218");
  EXPECT_EQ(WithProfiles(constant, R"x({"input": {"query(q)": {"values": [0, 1]}}})x", files),
            "a=208");
}

TEST(Schema, ErrorsNameThePlaceAndTheCause) {
  const auto phase = [](const std::string& body) {
    return "rank-profile default { first-phase { " + body + " } }";
  };
  const std::pair<std::string, const char*> cases[] = {
      {"rank-profile default {", "schemas/item.sd:1:13: this { is never closed"},
      {"}", "this } closes nothing"},
      {"rank-profil default {}", "item.sd:3:1: unknown statement 'rank-profil'; did you mean"},
      {"rank-profile default { secnd-phase {} }", "did you mean 'second-phase'?"},
      {"rank-profile default { function f( { expression: 1 } }", "this ( is never closed"},
      {"field t type tensor(x[0]) {}", "item.sd:3:1:"},
      {phase("expression: 1 + * 2"), "item.sd:3:54:"},
      {phase("expression: attribute(m)"), "the schema item has no field m"},
      {phase("expression: tensor(x[2]):[1,2]"), "first-phase must be a number, not tensor(x[2])"},
      {phase("expression: firstPhase"), "firstPhase is not known in first-phase"},
      {phase("expression: normalize_linear(1)"), "normalize_linear is not known in first-phase"},
      {phase("expression: sigmod(1)"), "did you mean 'sigmoid'?"},
      {phase("expression: n"), "did you mean attribute(n)?"},
      {phase("expression: file:../../../etc/passwd"), "leads out of the application"},
      {phase("expression: xgboost(\"../../x.json\")"), "leads out of the application"},
      {phase("expression: lightgbm(\"gone.json\")"), "has no file models/gone.json"},
      {phase("rank-score-drop-limit: low\n expression: 1"), "expected a number"},
      {phase("expression: " + std::string(100000, '(')), "nest more than 1000 deep"},
      {"constant c { file: /etc/passwd\n type: tensor(x[1]) }" + phase("expression: constant(c)"),
       "leads out of the application"},
      {"rank-profile default { strict: true\n first-phase { expression: query(q) } }", "strict"},
  };
  for (const auto& [profiles, message] : cases)
    EXPECT_THAT(WithProfiles(profiles), HasSubstr(message));
}

TEST(Query, SetsInputsInEveryWay) {
  const std::string profile = R"(rank-profile default {
    inputs { query(t) tensor<int8>(k{}): {a: 1} }
    rank-properties { $p: 100 }
    first-phase { expression: query(s) + 10 * sum(query(t)) + query(p) + 1000 * (query(w) == "yes") }
  })";
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "a=110"},
      {R"x({"input.query(s)": 2, "input.query(w)": "yes"})x", "a=1112"},
      {R"x({"ranking": {"features": {"query(s)": "2"}, "properties": {"$p": 0}}})x", "a=12"},
      {R"x({"input.query(t)": "{{k:a}:2,{k:b}:3}"})x", "a=150"},
      {R"x({"input.query(t)": {"a": 2}, "presentation.timing": true})x", "a=120"},
      {R"x({"input.query(s)": [1, 2]})x", "query(s): the value is a tensor"},
      {R"x({"input.query(t)": [1, 2]})x", "query(t): expected tensor<int8>(k{})"},
      {R"x({"input.query(t)": "embed(e5, @query)"})x", "which the query does not set"},
      {R"x({"ranking.profil": "x"})x", "did you mean 'ranking.profile'?"},
      {R"x({"hits": -1})x", "hits: expected a whole number"},
  };
  for (const auto& [query, outcome] : cases)
    EXPECT_THAT(WithProfiles(profile, query), HasSubstr(outcome));
}

TEST(Phases, RerankRescaleAndDrop) {
  const std::string schema = R"(
    document {
      field x type double { indexing: attribute }
      field y type double { indexing: attribute }
    }
    rank-profile default { first-phase { expression: attribute(x) } }
    rank-profile second inherits default { second-phase { rerank-count: 2 expression: attribute(y) } }
    rank-profile kin inherits second { match-features: firstPhase firstPhaseRank firstPhaseMax secondPhase }
    rank-profile linear inherits default { global-phase { expression: normalize_linear(attribute(y)) } }
    rank-profile flat inherits default { global-phase { expression: normalize_linear(1) } }
    rank-profile ranks inherits default { global-phase { expression: reciprocal_rank(attribute(x) > 1, 0) } }
    rank-profile so-far inherits second { global-phase { expression: relevanceScore * secondPhase } })";
  const std::string documents = R"({"id": "a", "x": 1200, "y": 5} {"id": "b", "x": 1400, "y": 13}
                                   {"id": "c", "x": 1300, "y": 14} {"id": "d", "y": 15})";
  const std::pair<const char*, const char*> cases[] = {
      {R"({})", "b=1400 c=1300 a=1200 d=-inf"},
      {R"({"offset": 1, "hits": 2})", "c=1300 a=1200"},
      {R"({"ranking.rankScoreDropLimit": 1200})", "b=1400 c=1300"},
      {R"({"ranking": "unranked"})", "a=0 b=0 c=0 d=0"},
      {R"({"ranking": "second"})", "c=14 b=13 a=12 d=-inf"},
      {R"({"ranking": "second", "ranking.rerankCount": 0})", "b=1400 c=1300 a=1200 d=-inf"},
      {R"({"ranking": "second", "ranking.secondPhase.rankScoreDropLimit": 12})", "c=14 b=13"},
      {R"({"ranking": "kin", "hits": 3})",
       "c=14[1300 2 1400 14] b=13[1400 1 1400 13] a=12[1200 1.79769e+308 1400 5]"},
      {R"({"ranking": "linear"})", "d=1 c=0.9 b=0.8 a=0"},
      {R"({"ranking": "flat", "hits": 1})", "a=0.5"},
      {R"({"ranking": "ranks"})", "b=1 c=0.5 a=0.333333 d=0.25"},
      {R"({"ranking": "so-far"})", "c=196 b=169 a=60 d=-inf"},
  };
  for (const auto& [query, hits] : cases)
    EXPECT_EQ(Hits({schema, documents, query}), hits) << query;
}

}  // namespace
}  // namespace rankex
