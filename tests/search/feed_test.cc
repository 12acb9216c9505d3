// The ways in which documents arrive.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <clocale>
#include <filesystem>
#include <locale>

#include "absl/strings/str_cat.h"
#include "relevance/test_runner.h"
#include "tensor/forms/grid.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kSchema[] = R"(
  document {
    field n type double { indexing: attribute }
    field v type tensor(x[2]) { indexing: attribute }
    field text type string { indexing: index }
  }
  rank-profile default { first-phase { expression: attribute(n) + sum(attribute(v)) } }
  rank-profile text { first-phase { expression: bm25(text) > 0 } })";

TEST(Feed, ReadsEveryOrdinaryForm) {
  const std::string a =
      R"({"put": "id:ns:item::a", "fields": {"n": 1, "v": [1, 1], "text": "}\"{"}})";
  const std::string b = R"({"put": "id:ns:item:g=x:b", "fields": {"n": 2}})";
  for (const std::string& documents : std::vector<std::string>{
           absl::StrCat(a, "\n", b, "\n"),
           absl::StrCat("\xEF\xBB\xBF", a, "\r\n\r\n", b),
           absl::StrCat("[", a, ",", b, "]"),
           absl::StrCat("[\n  ", a, ",\n  ", b, "\n]\n"),
           absl::StrCat(a, b),
           absl::StrCat(R"({"pathId": "/", "documentCount": 0, "continuation": "x"})", a,
                        R"({"continuation": {}} {"root": {"fields": {"totalCount": 0}}})", b),
           absl::StrCat(R"({"pathId": "/", "documents": [)", a, ",", b,
                        R"(], "documentCount": 2})"),
           // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one text in several pieces.
           "{\n\"id\": \"id:ns:item::a\",\n\"fields\":\n{\"n\": 3}\n}\n{\n\"id\": \"b\", \"n\": "
           "2\n}",
           R"({"id": "a", "n": "1", "v": ["1", "1.0"]} {"id": "b", "n": 2, "v": null, "text": ""})",
       }) {
    EXPECT_EQ(Hits({kSchema, documents}), "a=3 b=2") << documents;
  }
  EXPECT_EQ(Hits({kSchema, R"({"n": NaN, "text": "NaN"} {"n": 1})"}), "2=1 1=-inf");
  EXPECT_EQ(Hits({kSchema, "\n"}), "");
  EXPECT_EQ(Hits({kSchema, R"({"id": 18446744073709551616, "n": -100000000000000000000,
                               "v": [0.10000000000000000000001, 0]})"}),
            "18446744073709551616=-1e+20");
  EXPECT_EQ(Hits({kSchema, R"({"documents": [{"n": 5}]} {"documents": [{"n": 4}]})"}), "1=5 2=4");
}

TEST(Feed, AppliesOperationsInOrder) {
  const std::string documents = R"(
    {"put": "a", "fields": {"n": 1, "v": [1, 1], "text": "old"}}
    {"put": "b", "fields": {"n": 2, "v": [1, 1], "text": "old"}}
    {"put": "c", "fields": {"n": 3, "text": "old"}}
    {"put": "a", "fields": {"n": 10, "text": "new"}}
    {"update": "b", "fields": {"n": {"assign": 20}}}
    {"remove": "c"}
    {"update": "d", "fields": {"n": {"assign": 30}}}
    {"update": "e", "create": true, "fields": {"n": {"assign": 5}}})";
  EXPECT_EQ(Hits({kSchema, documents}), "b=22 a=10 e=5");
  EXPECT_EQ(Hits({kSchema, documents, R"({"ranking": "text", "query": "old"})"}), "b=1");
}

TEST(Feed, NamesTheLineAndFieldOfABadDocument) {
  const std::pair<const char*, const char*> cases[] = {
      {R"({"n": "many"})", "docs:2: field n: expected a number, but found \"many\""},
      {R"({"v": [1]})", "docs:2: field v: expected 2 values"},
      {R"({"txet": "a"})", "docs:2: the schema item has no field \"txet\"; did you mean 'text'?"},
      {R"({"put": "id:ns:thing::a", "fields": {}})", "docs:2: the id \"id:ns:thing::a\" names"},
      {R"({"update": "1", "fields": {"n": {"add": [1]}}})",
       "docs:2: field n: the update \"add\" does"},
      {R"({"n": 1, "text": "cut sho)", "docs:2: not valid JSON"},
      {R"({"n": 1, "v": [1,)", "docs:2: not valid JSON"},
      {"{\"n\": 1\n \"v\": 2}", "docs:2: not valid JSON at line 3"},
      {R"({"id": 1, "n": 9})", "docs:2: a document without an id is named by its number"},
      {"n,v", "docs:2: expected a JSON object, but found \"n,v\""},
  };
  for (const auto& [bad, message] : cases) {
    Scenario scenario = {kSchema, absl::StrCat("{\"n\": 1}\n", bad, "\n{\"n\": 2}\n{\"n\": 3}")};
    EXPECT_THAT(Hits(scenario), StartsWith(message));
    std::vector<std::string> skipped;
    scenario.feed.on_bad_document = [&](const absl::Status& error) {
      skipped.emplace_back(error.message());
    };
    EXPECT_EQ(Hits(scenario), "4=3 3=2 1=1") << bad;
    EXPECT_THAT(skipped, ElementsAre(StartsWith(message)));
  }
  EXPECT_THAT(Hits({kSchema, "[{}, {}"}), HasSubstr("ends before its array does"));
  EXPECT_THAT(Hits({kSchema, R"([{}, {"v": 1}])"}), StartsWith("docs:1: object 2: field v"));
}

TEST(Feed, KeepsLabelsApartAfterSkippingTheFirstDocument) {
  Scenario scenario = {R"(
    document { field a type tensor(k{}) { indexing: attribute }
               field b type double { indexing: attribute } }
    rank-profile default { first-phase { expression: attribute(a){k:red} + attribute(b) }
                           match-features: attribute(a) })",
                       R"({"a": {"green": 1, "blue": 2}, "b": "bad"}
                          {"a": {"pink": 4, "green": 8, "blue": 16, "red": 32}, "b": 0})"};
  scenario.feed.on_bad_document = [](const absl::Status&) {};
  EXPECT_EQ(Hits(scenario), "2=32[tensor(k{}):{blue: 16, green: 8, pink: 4, red: 32}]");
}

TEST(Feed, DerivesFields) {
  const std::string schema = R"(
    document {
      field a type string {}
      field b type string {}
      field v type tensor<float>(x[8]) {}
    }
    field both type string { indexing: input a . "-" . (input b || "none") | lowercase | attribute }
    field bits type tensor<int8>(x[1]) { indexing { input v | binarize | pack_bits | attribute } }
    field vector type tensor(x[1]) { indexing: input a | embed e5 | attribute }
    rank-profile default {
      first-phase { expression: 1000 * (attribute(both) == "é-none") + sum(attribute(bits)) }
    }
    rank-profile embedded { first-phase { expression: sum(attribute(vector)) } })";
  EXPECT_EQ(Hits({schema, R"({"a": "É", "v": [0, 0, 0, 0, -1, 0.5, 0, 2]})"}), "1=1005");
  EXPECT_EQ(Hits({schema, R"({"a": "x", "vector": [4]} {})", R"({"ranking": "embedded"})"}),
            "1=4 2=0");
  EXPECT_THAT(Hits({schema, R"({"a": "x"})", R"({"ranking": "embedded"})"}),
              HasSubstr("field vector: the application's services.xml declares no embedder"));
}

TEST(Feed, GivesAnUnsetFieldTheDefaultOfItsScript) {
  const auto hits = [](const std::string& script) {
    return Hits({"document { field m type double {}\nfield n type double { indexing: " + script +
                     " } }\nrank-profile default { first-phase { expression: attribute(n) } }",
                 R"({"m": 3} {"n": 2})"});
  };
  EXPECT_EQ(hits("input n || 0.5 | attribute"), "2=2 1=0.5");
  EXPECT_EQ(hits("(input n || -1) | index"), "2=2 1=-1");
  EXPECT_EQ(hits("input n || input m | attribute"), "1=3 2=2");
  EXPECT_THAT(hits("input n || now | attribute"), StartsWith("docs:1: field n: rankex cannot"));
}

TEST(Feed, TellsLabelsOfEveryLengthApart) {
  std::string cells;
  int count = 0;
  for (size_t size = 1; size < 20; ++size) {
    for (size_t odd = 0; odd <= size; ++odd) {
      const std::string label =
          (std::string(odd, 'a') + "b" + std::string(size, 'a')).substr(0, size);
      absl::StrAppend(&cells, count++ > 0 ? "," : "", "\"", label, "\": 1");
    }
  }
  EXPECT_EQ(Hits({"document { field v type tensor(k{}) { indexing: attribute } }\n"
                  "rank-profile default { first-phase { expression: count(attribute(v)) } }",
                  "{\"v\": {" + cells + "}}"}),
            absl::StrCat("1=", count));
}

// Puts the process in a locale that writes 1.234,5, as a host may. None need be installed.
void UseDecimalCommas(const std::string& folder) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  std::locale::global(std::locale(std::locale::classic(), new Commas));
  // glibc's compiled form: a mark, and the offsets of the point, the separator, the grouping, the
  // first two as wide characters, and the character set.
  constexpr uint32_t kNumeric[] = {0x20031114, 6, 32, 36, 40, 32, 36, 44, ',', '.', 3, 0};
  std::filesystem::create_directories(folder + "/commas");
  WriteFile(folder + "/commas/LC_NUMERIC",
            {reinterpret_cast<const char*>(kNumeric), sizeof kNumeric})
      .IgnoreError();
  setenv("LOCPATH", folder.c_str(), 1);
  std::setlocale(LC_NUMERIC, "commas");
  std::filesystem::remove_all(folder);
}

// What is read and printed of numbers in every kind of text.
std::string NumbersEverywhere() {
  std::string text = Hits(
      {R"(document { field n type float { indexing: attribute } field p type position { indexing: attribute } }
          rank-profile default { constants { c: 1234.5  w tensor(x[2]): file:w.json }
            inputs { query(q) tensor(x[2]): [0.5, 1e-1] }
            first-phase { expression: attribute(n) * 1.5 + c + query(a) + query(b) + distance(p).km
                          rank-score-drop-limit: 1234.75 }
            function f() { expression: query(q) * constant(w) }
            match-features: f })",
       R"({"n": 1000.25, "p": {"lat": 0.5, "lng": 1.5}} {"n": "2.5"})",
       R"x({"input.query(a)": 0.125, "yql": "rank(true, geoLocation(p, 0.25, 1.5, '9999.5 km'))"})x",
       {{"w.json", "[1234.5, 2.5e0]"},
        {"search/query-profiles/default.xml",
         "<query-profile id='default'><field "
         "name='input.query(b)'>0.25</field></query-profile>"}}});
  text += Hits({kSchema, std::string(1234, '\n') + R"({"n": 1234.5 1})"});
  for (const char* file : {"examples/hybrid/hybrid.test.yaml", "examples/trees/trees.test.yaml"}) {
    for (TestResult& result : TestRunner({}).RunFile(file)) {
      result.seconds = 1234.5;
      result.line += 1000;
      text += JunitXml({result});
    }
  }
  const Tensor value = ParseLiteral("tensor<float>(x[2]):[1234.5, 1e-7]").value_or(Tensor());
  return absl::StrCat(text, PrintLiteral(value), PrintJsonTensor(value), PrintGrid(value));
}

TEST(Host, MayUseALocaleWithDecimalCommas) {
  const std::string expected = NumbersEverywhere();
  EXPECT_THAT(expected, StartsWith("2=41238.6[tensor(x[2]):[617.25, 0.25]] 1=2763.05"));
  const auto in_the_locale = [&] {
    UseDecimalCommas(absl::StrCat(::testing::TempDir(), "rankex-locale-", getpid()));
    if (std::to_string(0.5) != "0,500000") return 2;
    const std::string got = NumbersEverywhere();
    std::cerr << got;
    return got == expected ? 0 : 1;
  };
  EXPECT_EXIT(std::_Exit(in_the_locale()), ::testing::ExitedWithCode(0), "") << expected;
}

TEST(Feed, ImportsFieldsOfParentsWhereverTheyStand) {
  const std::string schema = R"(
    document { field shop type reference<shop> { indexing: attribute } }
    import field shop.city_size as size {}
    rank-profile default { first-phase { expression: if(isNan(attribute(size)), -1, attribute(size)) } })";
  const std::map<std::string, std::string> parents = {
      {"schemas/city.sd",
       "schema city { document { field size type int { indexing: attribute } } }"},
      {"schemas/shop.sd",
       "schema shop { document { field city type reference<city> { indexing: attribute } }\n"
       "import field city.size as city_size {} }"}};
  const std::string documents = R"(
    {"put": "id:n:city::gone", "fields": {"size": 1}}
    {"put": "id:n:item::a", "fields": {"shop": "id:n:shop::s"}}
    {"put": "id:n:item::b", "fields": {"shop": "id:n:shop::unknown"}}
    {"put": "id:n:shop::s", "fields": {"city": "id:n:city::c"}}
    {"put": "id:n:city::c", "fields": {"size": 7}}
    {"remove": "id:n:city::gone"})";
  EXPECT_EQ(Hits({schema, documents, "{}", parents}), "a=7 b=-1");
}

}  // namespace
}  // namespace rankex
