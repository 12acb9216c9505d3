// Each rank feature against a value worked out from its definition.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "base/file.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;

std::string Attribute(const std::string& name, const std::string& type,
                      const std::string& metric = "") {
  return absl::StrCat("field ", name, " type ", type, " { indexing: attribute\n",
                      metric.empty() ? "" : "attribute { distance-metric: " + metric + " }", "}\n");
}

// Each document's value of one feature, as "id=0[value]".
std::string Values(const std::string& fields, const std::string& feature,
                   const std::string& documents, const std::string& query = "{}",
                   const std::string& settings = "") {
  return Hits({.schema = absl::StrCat(
                   "document {", fields, "}\n rank-profile default inherits unranked {", settings,
                   "\n function f() { expression: ", feature, " }\n match-features: f }"),
               .documents = documents,
               .query = query,
               .ranks_all = true});
}

TEST(Features, ReadAttributes) {
  const std::string fields =
      Attribute("f", "float") + Attribute("b", "bool") + Attribute("s", "string") +
      Attribute("a", "array<long>") + Attribute("w", "weightedset<string>") +
      Attribute("t", "tensor(x[2])") + Attribute("m", "tensor(k{})") +
      "struct pair { field v type double {} field k type string {} field n type int {} }\n"
      "field p type array<pair> { struct-field v { indexing: attribute }\n"
      "  struct-field k { indexing: attribute } struct-field n { indexing: attribute } }\n"
      "field map type map<string, int> { struct-field value { indexing: attribute } }";
  const std::string documents =
      R"({"f": 0.1, "b": true, "s": "x", "a": [9007199254740993, "7"], "w": {"k": 2, "j": -1},
          "t": [1, 2], "m": {"a": 1}, "p": [{"v": 4, "k": "a", "n": 3}],
          "map": {"k": 6}} {})";
  const std::string query =
      R"x({"ranking.properties": {"dotProduct": {"w": {"k": 10, "z": 1}, "a": "[0 2]"}},
           "input.query(set)": "{a:1,b:2}"})x";
  const std::pair<const char*, const char*> cases[] = {
      {"attribute(f) - 0.1", "1=0[1.49012e-09] 2=0[nan]"},
      {"attribute(b)", "1=0[1] 2=0[0]"},
      {"attribute(s) == \"x\"", "1=0[1] 2=0[0]"},
      {"attribute(a, 1) + attribute(a, 5) + 100 * attribute(a).count", "1=0[207] 2=0[0]"},
      {"attribute(w, k).weight + 10 * attribute(w, j).contains", "1=0[12] 2=0[0]"},
      {"attribute(t)", "1=0[tensor(x[2]):[1, 2]] 2=0[tensor(x[2]):[0, 0]]"},
      {"attribute(m)", "1=0[tensor(k{}):{a: 1}] 2=0[tensor(k{}):{}]"},
      {"attribute(p.v, 0) + attribute(map.value, 0)", "1=0[10] 2=0[0]"},
      {"tensorFromWeightedSet(attribute(w))", "1=0[tensor(w{}):{j: -1, k: 2}] 2=0[tensor(w{}):{}]"},
      {"tensorFromLabels(attribute(a), d)", "1=0[tensor(d{}):{7: 1, 9007199254740993: 1}]"},
      {"sum(tensorFromWeightedSet(query(set), k) * attribute(m))", "1=0[1] 2=0[0]"},
      {"dotProduct(w, w) + dotProduct(a, a) + dotProduct(w, absent)", "1=0[34] 2=0[0]"},
      {"attribute(a)", "1=0[0] 2=0[0]"},
      {"tensorFromLabelsWithOffset(attribute(a), z, at){z:7}",
       "1=0[tensor<float>(at{}):{1: 1}] 2=0[tensor<float>(at{}):{}]"},
      {"tensorFromStructs(attribute(p), n, k, v, float)",
       "1=0[tensor<float>(k{},n{}):{{k:a,n:3}: 4}] 2=0[tensor<float>(k{},n{}):{}]"},
      {"tensorFromStructs(attribute(p), other, v, float)", "has no field p.other"},
  };
  for (const auto& [feature, values] : cases) {
    EXPECT_THAT(Values(fields, feature, documents, query), HasSubstr(values)) << feature;
  }
  EXPECT_THAT(Values(fields, "attribute(a).count", R"({"a": 5})"), HasSubstr("expected a list"));
}

TEST(Features, MeasureDistanceByEveryMetric) {
  const struct {
    const char* metric;
    const char* cells;
    const char* document;
    const char* query;
    const char* distance;
    const char* closeness;
  } cases[] = {
      {"euclidean", "bfloat16", "[1, 2]", "[4, 6]", "5", "0.166667"},
      {"angular", "float", "[0, 2]", "[3, 3]", "0.785398", "0.560099"},
      {"prenormalized-angular", "double", "[0, 1]", "[0.8, 0.6]", "0.4", "0.714286"},
      {"dotproduct", "int8", "[1, 2]", "[3, 4]", "-11", "11"},
      {"hamming", "int8", "[3, -1]", "[0, 0]", "10", "0.0909091"},
      {"geodegrees", "double", "[0, 0]", "[0, 90]", "10007.6", "9.99145e-05"},
  };
  for (const auto& test : cases) {
    const std::string type = absl::StrCat("tensor<", test.cells, ">(x[2])");
    const auto value = [&](const char* feature) {
      return Values(
          Attribute("v", type, test.metric), feature, absl::StrCat("{\"v\":", test.document, "}"),
          absl::StrCat(R"x({"yql": "select * from item where {label:'l'}nearestNeighbor(v, q)",)x",
                       "\"input.query(q)\":", test.query, "}"),
          "inputs { query(q) " + type + " }");
    };
    EXPECT_EQ(value("distance(field, v)"), absl::StrCat("1=0[", test.distance, "]"));
    EXPECT_EQ(value("distance(label, l)"), absl::StrCat("1=0[", test.distance, "]"));
    EXPECT_EQ(value("closeness(v)"), absl::StrCat("1=0[", test.closeness, "]"));
    EXPECT_EQ(value("closeness(label, other)"), "1=0[0]");
  }
}

TEST(Features, TakeTheNearestOfSeveralVectors) {
  const std::string fields =
      Attribute("m", "tensor<float>(k{},x[1])") + Attribute("v", "tensor(x[1])");
  const std::string documents = R"({"m": {"a": [0], "b": [10]}, "v": [0]} {})";
  const auto query = [](const std::string& where) {
    return R"x({"input.query(p)": [3], "input.query(q)": [9], "yql": "select * from item where )x" +
           where + "\"}";
  };
  const std::string both = query("nearestNeighbor(m, p) or nearestNeighbor(m, q)");
  EXPECT_EQ(Values(fields, "closeness(field, m)", documents, both), "1=0[0.5] 2=0[0]");
  EXPECT_EQ(Values(fields, "closest(m)", documents, both),
            "1=0[tensor<float>(k{}):{b: 1}] 2=0[tensor<float>(k{}):{}]");
  EXPECT_EQ(Values(fields, "distance(field, m)", documents, query("nearestNeighbor(m, p)")),
            "1=0[3] 2=0[1.79769e+308]");
  // An unset vector is not one of zeros.
  EXPECT_EQ(Values(fields, "closeness(field, v)", documents, query("nearestNeighbor(v, p)")),
            "1=0[0.25] 2=0[0]");
  EXPECT_EQ(Values(fields, "closeness(field, v)", documents, both), "1=0[0] 2=0[0]");
  EXPECT_THAT(Values(fields, "closeness(field, v)", documents, query("nearestNeighbor(v, r)")),
              HasSubstr("query(r): the query has no value"));
}

TEST(Features, KnowTimeAndPlace) {
  const std::string fields = Attribute("t", "long") + Attribute("p", "position");
  const std::string documents = R"({"t": 0, "p": {"lat": 1, "lng": 0}} {})";
  const std::string query = R"x({"ranking.properties.vespa.now": 604800,
      "yql": "select * from item where geoLocation(p, 0.0, 0, '9 km')"})x";
  const std::pair<const char*, const char*> cases[] = {
      {"age(t) / now", "1=0[1]"},
      {"freshness(t)", "1=0[0.922222] 2=0[0]"},
      {"freshness(t).logscale", "1=0[0.5] 2=0[0]"},
      {"distance(p)", "1=0[1e+06] 2=0[6.4e+09]"},
      {"distance(p).km", "1=0[111.195] 2=0[40000]"},
      {"closeness(p)", "1=0[0.889053] 2=0[0]"},
  };
  for (const auto& [feature, values] : cases) {
    EXPECT_THAT(Values(fields, feature, documents, query), HasSubstr(values)) << feature;
  }
}

TEST(Features, DrawRandomNumbersBySeedAndDocument) {
  const auto draw = [](const char* documents, int seed) {
    return Values("", "random", documents,
                  absl::StrCat(R"({"ranking.properties.random.seed":)", seed, "}"));
  };
  EXPECT_THAT(draw(R"({"id": "b"} {"id": "a"})", 1), HasSubstr(draw(R"({"id": "a"})", 1)));
  EXPECT_NE(draw("{}", 1), draw("{}", 2));
  EXPECT_EQ(draw("{}", 0), draw("{}", 0));
  EXPECT_NE(Values("", "random", "{}"), Values("", "random", "{}"));
  EXPECT_EQ(Values("", "random >= 0 && random < 1 && random != random(2)", "{}"), "1=0[1]");
}

TEST(Features, ComputeBm25) {
  const std::string schema = R"(
    document {
      field text type array<string> { indexing: index
        index: enable-bm25 }
      field plain type string { indexing: index }
    }
    rank-profile default { first-phase { expression: bm25(text) } }
    rank-profile plain { first-phase { expression: bm25(plain) } }
    rank-profile again inherits default { second-phase { expression: bm25(text) } })";
  // The second spells é as e with a combining accent.
  const std::string documents =
      R"({"text": ["Café-runs", "CAFÉ"], "plain": "café café"} {"text": ["cafe\u0301"]} {})";
  // idf = ln(1 + 1.5 / 2.5), and the average length is 2.
  const char* expected = "2=0.590862 1=0.56658";
  EXPECT_EQ(Hits({schema, documents, R"({"query": "café"})"}), expected);
  EXPECT_EQ(Hits({schema, documents, R"({"query": "café", "ranking": "again"})"}), expected);
  EXPECT_EQ(Hits({schema, documents, R"({"query": "café", "ranking": "plain"})"}),
            "1=0.980829 2=0");
  const char* running = R"({"query": "running", "hits": 1})";
  EXPECT_EQ(Hits({schema, documents, running}), "");
  EXPECT_THAT(Hits({schema, documents, running, {}, {}, {.stemming = "english"}}),
              ::testing::AnyOf("1=0.814273", HasSubstr("built with libstemmer")));
}

TEST(Features, FindTheWordsOfBm25WhereverTheQueryHasThem) {
  // The one document makes each term that matches worth ln(4 / 3).
  const std::string schema = R"(
    document { field title type string { indexing: index }
               field body type weightedset<string> { indexing: index }
               field note type string { indexing: index } }
    fieldset default { fields: title, body }
    fieldset extra { fields: note }
    rank-profile default {
      first-phase { expression: round((100 * bm25(title) + 10 * bm25(body) + bm25(note)) / log(4 / 3)) }
    })";
  const std::string document =
      R"({"title": "a b", "body": [{"item": "a b", "weight": 3}], "note": "a b"})";
  const auto where = [](const std::string& condition, const std::string& more = "") {
    return absl::StrCat("{\"yql\": \"select * from item where ", condition, "\"", more, "}");
  };
  const std::string with_query = R"(, "query": "a b", "user-text": "a")";
  const std::pair<std::string, const char*> cases[] = {
      {R"({"query": "a b"})", "1=220"},
      {R"({"query": "a -b note:b -\"x a\" http://b"})", "1=221"},
      {R"({"query": "title:\"a b\" a-b"})", "1=320"},
      {R"({"query": "a -b", "model.type": "tokenize"})", "1=220"},
      {R"({"query": "a", "model": {"defaultIndex": "extra"}})", "1=1"},
      {where("userQuery()", with_query), "1=220"},
      {where("userInput(@query)", with_query), "1=220"},
      {where("userInput(@user-text)", with_query), "1=110"},
      {where("userQuery() and {defaultIndex: 'note'}userInput(@user-text)", with_query), "1=221"},
      {where("default contains text(@user-text)", with_query), "1=110"},
      {where("rank(title contains 'a', extra contains ({label: 'b'}'a')) or false"), "1=101"},
      {where("!(title contains 'a' or body contains 'a') and note contains near('a', 'b')"), "1=2"},
      {where("title contains ({ranked: false}'a') and body contains 'a' | all(group('b'))"),
       "1=10"},
      {where("kind contains phrase('a', 'b')", with_query), "which is no field or fieldset"},
      {where("title contains phrase('a', 'b')"), "1=100"},
      {where("userInput(@absent)"), "the query does not set @absent"},
      {R"({"query": "a", "default-index": "titel"})", "which is no field or fieldset"},
  };
  for (const auto& [query, outcome] : cases) {
    const std::string hits =
        Hits({.schema = schema, .documents = document, .query = query, .ranks_all = true});
    EXPECT_THAT(hits,
                outcome[0] == '1' ? ::testing::Matcher<std::string>(outcome) : HasSubstr(outcome))
        << query;
  }
  EXPECT_THAT(Hits({schema, document, R"({"select": {"where": {"contains": ["title", "a"]}}})"}),
              HasSubstr("write the condition as `yql`"));
}

TEST(Query, TakesItsPageFromTheYqlAndItsTimeFromFreshness) {
  EXPECT_EQ(Values("", "now", "{} {} {} {}",
                   R"({"yql": "select * from item where true limit 3 offset 1",
                       "ranking.freshness": 77})"),
            "2=0[77] 3=0[77]");
  EXPECT_EQ(Values("", "now < 0", "{}", R"({"ranking.freshness": "now-9000000000"})"), "1=0[1]");
}

TEST(Query, FollowsItsQueryProfile) {
  Scenario scenario = {R"(document {}
    rank-profile default { first-phase { expression: 100 * query(a) + 10 * query(b) + query(c) } })"};
  const auto add = [&](const std::string& id, const std::string& attributes, const char* body) {
    scenario.files["search/query-profiles/" + id + ".xml"] =
        absl::StrCat("<query-profile id='", id, "' ", attributes, ">", body, "</query-profile>");
  };
  add("default", "inherits='base'", R"x(
    <field name="ranking.features"><ref>weights</ref></field>
    <query-profile for="*,phone"><field name="level">5</field></query-profile>
    <query-profile for="no" inherits="north"/>)x");
  add("base", "", R"x(<dimensions>region, device</dimensions> <field name="level">2</field>
    <field name="ranking.features.query(b)">%{level}%{unset}</field>)x");
  add("north", "", R"(<field name="level">7</field>)");
  add("weights:1.9", "", R"x(<field name="query(a)">9</field>)x");
  add("weights:1.10", "", R"x(<field name="query(a)">1</field>
    <field name="query(c)" overridable="false">3</field>)x");
  add("loop", "", R"(<field name="a">%{a}%{a}</field>)");
  add("ring", "",
      R"(<field name="a"><ref>ring</ref></field><field name="b"><ref>ring</ref></field>)");
  const std::pair<const char*, const char*> cases[] = {
      {"{}", "1=123"},
      {R"x({"level": 4, "input.query(a)": 2, "input.query(c)": 8})x", "1=243"},
      {R"({"device": "phone"})", "1=153"},
      {R"({"device": "phone", "region": "no"})", "1=173"},
      {R"({"queryProfile": "base"})", "1=20"},
      {R"({"queryProfile": "loop"})", "without end"},
      {R"({"queryProfile": "ring"})", "without end"},
      {R"({"queryProfile": "weights:2"})", "there is no query profile"},
  };
  for (const auto& [query, outcome] : cases) {
    scenario.query = query;
    EXPECT_THAT(Hits(scenario), HasSubstr(outcome)) << query;
  }
}

TEST(Features, RefuseSlipsInAFieldThatWouldChangeThem) {
  for (const auto& [setting, message] :
       {std::pair("attribute { distance-metirc: angular }", "did you mean 'distance-metric'?"),
        {"atribute { distance-metric: angular }", "did you mean 'attribute'?"},
        {"index: enable_bm25", "did you mean 'enable-bm25'?"},
        {"\xC2\xA0\xC2\xA0index: enable-bm25", "no-break space"}}) {
    EXPECT_THAT(Values(absl::StrCat("field f type string {", setting, "}"), "1", "{}"),
                HasSubstr(message));
  }
}

TEST(Features, BuildTheInputsOfACrossEncoder) {
  const auto tokens = [](const std::string& call) {
    return Values(Attribute("t", "tensor<float>(d0[3])"), call + ", query(q), attribute(t))",
                  R"({"t": [7, 0, 0]})", R"x({"input.query(q)": [5, 6, 0]})x",
                  "inputs { query(q) tensor<float>(i[3]) }");
  };
  EXPECT_THAT(tokens("tokenInputIds(8"),
              HasSubstr("(d0[1],d1[8]):[[101, 5, 6, 102, 7, 102, 0, 0]]"));
  EXPECT_THAT(tokens("customTokenInputIds(1, 2, 5"), HasSubstr("[[1, 5, 6, 2, 7]]"));
  EXPECT_THAT(tokens("tokenTypeIds(8"), HasSubstr("[[0, 0, 0, 0, 1, 1, 0, 0]]"));
  EXPECT_THAT(tokens("tokenAttentionMask(8"), HasSubstr("[[1, 1, 1, 1, 1, 1, 0, 0]]"));
}

TEST(Features, AreSuppliedOrElseNamed) {
  const std::string schema = R"(
    document { field text type string { indexing: index } }
    rank-profile default {
      function f() { expression: 1 }
      first-phase { expression: nativeRank(text) + 10 * bm25(text) + 100 * f }
    })";
  const std::pair<const char*, const char*> cases[] = {
      {R"x({"features": {"nativeRank( text )": 2}})x", "1=102"},
      {R"x({"features": {"nativeRank(text)": 2, "bm25(text)": 3, "f": 4}})x", "1=432"},
      // What Vespa logged does not replace the profile's own functions.
      {R"x({"root": {"children": [{"id": "a", "fields":
          {"matchfeatures": {"nativeRank(text)": 2, "bm25(text)": 3, "f": 4}}}]}})x",
       "a=132"},
      {"{}", "1=100"},
      {"{\"features\": {\"nativeRank(text)\": 2}}\n{}",
       "docs:2: the document does not supply nativeRank"},
      {R"x({"features": {"nativeRank(text)": 2}} {"features": {"nativeRank(text)": 2, "f": 1}})x",
       "supplies f, which the first does not"},
  };
  for (const auto& [documents, outcome] : cases)
    EXPECT_THAT(Hits({schema, documents}), HasSubstr(outcome));
  EXPECT_THAT(
      Hits({"document {}\nrank-profile default { first-phase { expression: subqueries(p) } }"}),
      HasSubstr("item.sd:3:50: rankex does not compute subqueries(p), and it is not supplied"));
  EXPECT_EQ(Values("", "sum(elementwise(bm25(text), c, float), c)",
                   R"x({"features": {"elementwise(bm25(text),c,float)": {"0": 1, "1": 2}}})x"),
            "1=0[3]");
}

TEST(Features, ReadModelsFromMemory) {
  Scenario scenario = {"document {" + Attribute("stars", "float") + R"(}
       rank-profile default {
         function price_ratio() { expression: 0.8 }
         first-phase { expression: xgboost("m.json").prediction - sigmoid(xgboost("m.json")) < 1e-6 }
       })",
                       R"x({"stars": 4.5, "features": {"bm25(title)": 1}})x"};
  scenario.files["models/m.json"] = ReadText("examples/trees/models/purchase.json").value();
  EXPECT_EQ(Hits(scenario), "1=1");
  scenario.files["models/m.json"] = "{";
  EXPECT_THAT(Hits(scenario), HasSubstr(": models/m.json: "));
}

TEST(Query, DoesNotHashANumberWithADecimalComma) {
  const std::string query = R"j({"input.query(x)": "1,5"})j";
  EXPECT_THAT(Values("", "query(x)", "{}", query),
              HasSubstr("write a number with a decimal point"));
  EXPECT_EQ(Values("", "query(x) == '1,5'", "{}", query, "inputs { query(x) string }"), "1=0[1]");
}

TEST(Models, HashOneFieldEachInTheirOwnWay) {
  const auto model = [](const char* key) {
    return absl::StrCat(R"(
      node { name: "word" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } }
             attr { key: "shape" value { shape {} } } }
      node { name: "bucket" op: "StringToHashBucketStrong" input: "word"
             attr { key: "num_buckets" value { i: 100 } } attr { key: "key" value { list { i: )",
                        key, "} } } }");
  };
  // The buckets are those of tf.strings.to_hash_bucket_strong.
  EXPECT_EQ(Hits({R"(document { field colour type string { indexing: attribute } }
                     rank-profile default { function word() { expression: attribute(colour) }
                       first-phase { expression: 1000 * tensorflow("a.pbtxt") + tensorflow("b.pbtxt") } })",
                  R"({"colour": "red"} {"colour": "blå"})",
                  "{}",
                  {{"models/a.pbtxt", model("[1, 2]")}, {"models/b.pbtxt", model("[3, 4]")}}}),
            "1=93026 2=45060");
}

TEST(Models, NameTheDocumentThatFailsTheirCheck) {
  Scenario scenario = {
      R"(document { field ids type tensor(d0[1],d1[2]) { indexing: attribute } }
         rank-profile default { function ids() { expression: attribute(ids) }
           first-phase { expression: sum(onnx("lookup.onnx")) } })",
      R"({"id": "good", "ids": [0, 2]})",
      "{}",
      {{"models/lookup.onnx", std::string(ReadBytes("testdata/onnx/lookup.onnx").value().bytes)}}};
  EXPECT_EQ(Hits(scenario), "good=-4");
  scenario.documents += R"({"id": "beyond", "ids": [0, 3]})";
  EXPECT_THAT(Hits(scenario), testing::StartsWith("document \"beyond\": onnx(lookup.onnx)"));
}

}  // namespace
}  // namespace rankex
