// What a query selects, and what ranking sees of it.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "base/json_writer.h"
#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;

constexpr char kFields[] = R"(
  document item {
    struct part { field label type string {}  field grade type int {} }
    field title type string { indexing: index
                              index: enable-bm25
                              alias: heading }
    field notes type array<string> { indexing: index }
    field code type string { indexing: index
                             match: word }
    field price type int { indexing: attribute }
    field big type long { indexing: attribute }
    field color type string { indexing: attribute }
    field tags type weightedset<string> { indexing: attribute }
    field parts type array<part> { struct-field label { indexing: attribute }
                                   struct-field grade { indexing: attribute } }
    field place type position { indexing: attribute }
    field v type tensor<float>(x[2]) { indexing: attribute }
  }
  fieldset default { fields: title, notes })";

constexpr char kDocuments[] = R"(
  {"id": "a", "title": "Red ponies run", "notes": ["old oak", "desk"], "code": "X-1", "price": 10,
   "big": 9007199254740993, "color": "Red", "tags": {"p": 2, "q": 5}, "v": [0, 0],
   "parts": [{"label": "x", "grade": 1}, {"label": "y", "grade": 9}], "place": {"lat": 60, "lng": 10}}
  {"id": "b", "title": "A pony, red", "notes": ["oak desk"], "price": 50, "big": 9007199254740992,
   "color": "reddish", "tags": {"q": 1}, "parts": [{"label": "x", "grade": 9}], "v": [3, 4]}
  {"id": "c", "title": "Café", "v": [6, 8], "place": {"lat": 61, "lng": 10}})";

Scenario Searching(const std::string& query, const std::string& expression = "1") {
  return {
      absl::StrCat(kFields, "\nrank-profile default { inputs { query(q) tensor<float>(x[2]) }\n",
                   "first-phase { expression: ", expression, " } }"),
      kDocuments, query};
}

std::string Where(const std::string& condition, const std::string& expression = "1") {
  return Hits(Searching(
      Json::Object({{"yql", "select * from item where " + condition}, {"input.query(q)", "[0,0]"}})
          .text(),
      expression));
}

std::string Typed(const std::string& words, const std::string& grammar) {
  return Hits(Searching(Json::Object({{"query", words}, {"type", grammar}}).text()));
}

TEST(Search, SelectsByValues) {
  EXPECT_EQ(Where("price < 50"), "a=1");
  EXPECT_EQ(Where("!(price < 50)"), "b=1 c=1");
  EXPECT_EQ(Where("range(price, 10, 50)"), "a=1 b=1");
  EXPECT_EQ(Where("big = 9007199254740993L"), "a=1");
  EXPECT_EQ(Where("color in ('RED', 'blue')"), "a=1");
  EXPECT_EQ(Where("color contains ({prefix: true}'red')"), "a=1 b=1");
  EXPECT_EQ(Where("color matches 'ish$'"), "b=1");
  EXPECT_EQ(Where("color contains ({maxEditDistance: 1}fuzzy('rad'))"), "a=1");
  EXPECT_EQ(Where("parts.label contains 'x' and parts.grade > 5"), "a=1 b=1");
  EXPECT_EQ(Where("parts contains sameElement(label contains 'x', grade > 5)"), "b=1");
  EXPECT_EQ(Where("geoLocation(place, 60, 10, '100 km')"), "a=1");
}

TEST(Search, SelectsByTerms) {
  EXPECT_EQ(Where("heading contains 'PONY'"), "a=1 b=1");
  EXPECT_EQ(Where("title contains 'cafes'"), "c=1");
  EXPECT_EQ(Where("title contains 'red pony'"), "a=1");
  EXPECT_EQ(Where("title contains near('red', 'pony')"), "a=1 b=1");
  EXPECT_EQ(Where("title contains onear('pony', 'red')"), "b=1");
  EXPECT_EQ(Where("notes contains 'oak desk'"), "b=1");
  EXPECT_EQ(Where("code contains 'x-1'"), "a=1");
  EXPECT_EQ(Where("code contains 'x'"), "");
}

TEST(Search, ReadsTypedWords) {
  EXPECT_EQ(Typed("old cafe", "weakAnd"), "a=1 c=1");
  EXPECT_EQ(Typed("old cafe", "all"), "");
  EXPECT_EQ(Typed("pony -old", "any"), "b=1");
  EXPECT_EQ(Typed("oak!200 price:>20", "all"), "b=1");
  EXPECT_EQ(Typed("old OR cafe", "web"), "a=1 c=1");
}

TEST(Search, FindsTheNearestAmongThoseThatTheFilterAllows) {
  const std::string nearest = "{targetHits: 1}nearestNeighbor(v, q)";
  EXPECT_EQ(Where(nearest), "a=1");
  EXPECT_EQ(Where(nearest + " and price > 20", "distance(field, v)"), "b=5");
  EXPECT_EQ(Where(nearest + " or title contains 'cafe'"), "a=1 c=1");
}

TEST(Search, CountsATermOnlyIfTheOperatorsAboveItMatch) {
  EXPECT_EQ(Where("(title contains 'red' and price = 10) or price = 50", "matches(title)"),
            "a=1 b=0");
  EXPECT_EQ(Where("rank(price > 0, dotProduct(tags, {p: 10, q: 1}))", "rawScore(tags)"),
            "a=25 b=1");
  EXPECT_EQ(Where("title contains ({ranked: false}'red')", "bm25(title)"), "a=0 b=0");
}

TEST(Search, GivesAFieldsOwnWeightOnlyToTheDefaultProfileAndItsHeirs) {
  const auto hits = [](const std::string& parents) {
    return Hits(
        {.schema = absl::StrCat(R"(
        document item { field t type string { indexing: index
                                              weight: 0 } }
        rank-profile p )",
                                parents, " { first-phase { expression: nativeFieldMatch > 0 } }"),
         .documents = R"({"id": "a", "t": "x"})",
         .query = R"({"query": "x", "ranking": "p"})"});
  };
  EXPECT_EQ(hits(""), "a=1");
  EXPECT_EQ(hits("inherits default"), "a=0");
}

TEST(Search, CountsAnEmptyArrayInTheAverageLength) {
  Scenario scenario = Searching(R"({"query": "a"})", "averageFieldLength(notes)");
  scenario.documents = R"({"id": "a", "notes": ["a b", "c"]} {"id": "b", "notes": []} {"id": "c"})";
  EXPECT_EQ(Hits(scenario), "a=1.5");
}

TEST(Search, SortsByAttributes) {
  EXPECT_EQ(Where("price > 0 order by price desc"), "b=0 a=0");
  EXPECT_EQ(Where("price > 0 order by color, '[rank]' limit 1"), "a=1");
}

TEST(Search, RanksAllIfAskedOrIfTheDocumentsAreHitsAlready) {
  EXPECT_EQ(Hits(Searching(R"({"query": "cafe", "rankex.all": true})", "matches(title)")),
            "c=1 a=0 b=0");
  Scenario hits = Searching(R"({"query": "cafe"})");
  hits.documents =
      R"({"hits": {"hits": [{"_id": "h", "_score": 2, "_source": {"title": "tea"}}]}})";
  EXPECT_EQ(Hits(hits), "h=1");
}

TEST(Search, StemsAsAsked) {
  Scenario scenario = Searching(R"({"query": "ponies"})");
  scenario.feed.stemming = "none";
  EXPECT_EQ(Hits(scenario), "a=1");
  scenario.feed.stemming = "klingon";
  EXPECT_THAT(Hits(scenario), HasSubstr("there is no stemmer for 'klingon'"));
}

TEST(Search, SeesUpdatesAndRemoves) {
  Scenario scenario = Searching(R"({"yql": "title contains 'new' or price = 10"})");
  scenario.documents = R"(
    {"put": "id:n:item::a", "fields": {"title": "new", "price": 10}}
    {"put": "id:n:item::b", "fields": {"title": "old"}}
    {"put": "id:n:item::c", "fields": {"price": 10}}
    {"remove": "id:n:item::a"}
    {"update": "id:n:item::b", "fields": {"title": {"assign": "new"}}}
    {"update": "id:n:item::c", "fields": {"price": {"increment": 1}}})";
  EXPECT_EQ(Hits(scenario), "b=1");
}

TEST(Search, SelectsByImportedFields) {
  EXPECT_EQ(Hits({.schema = R"(
      document item { field owner type reference<shop> { indexing: attribute } }
      import field owner.city as city {}
      rank-profile default { first-phase { expression: 1 } })",
                  .documents = R"(
      {"put": "id:n:item::a", "fields": {"owner": "id:n:shop::s"}}
      {"put": "id:n:item::b", "fields": {"owner": "id:n:shop::none"}}
      {"put": "id:n:shop::s", "fields": {"city": "Oslo"}})",
                  .query = R"({"yql": "city contains 'oslo'"})",
                  .files = {{"schemas/shop.sd",
                             "schema shop { document shop { field city type string { indexing: "
                             "attribute } } }"}}}),
            "a=1");
}

TEST(Search, NamesWhatIsWrongWithAQuery) {
  EXPECT_THAT(Where("titel contains 'a'"), HasSubstr("did you mean 'title'"));
  EXPECT_THAT(Where("price < "), HasSubstr("^"));
  EXPECT_THAT(Where("title contains @words"), HasSubstr("words"));
  EXPECT_THAT(Where("nearestNeighbor(v, q)"), HasSubstr("targetHits"));
  EXPECT_THAT(Where(std::string(5000, '(') + "true" + std::string(5000, ')')), HasSubstr("100"));
}

}  // namespace
}  // namespace rankex
