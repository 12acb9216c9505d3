// rankex mapping and rankex bulk. tests/opensearch gives what they write to a cluster.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class OpenSearchCommands : public ::testing::Test {
 protected:
  OpenSearchCommands() {
    app_.Write("schemas/item.sd", R"(schema item {
      document item {
        field title type string { indexing: index
                                  stemming: none }
        field brand type string { indexing: attribute }
        field price type float { indexing: attribute }
        field sizes type array<int> { indexing: attribute }
        field tags type weightedset<string> { indexing: attribute }
        field place type position { indexing: attribute }
        field vector type tensor<int8>(x[2]) { indexing: attribute }
      }
      field twice type double { indexing: input price * 2 | attribute }
    })");
  }

  Outcome Bulk(const std::string& feed, std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"bulk", app_.path(), "--docs", "-"});
    return RunRankex(flags, feed);
  }

  ScratchFolder app_;
};

TEST_F(OpenSearchCommands, MapsEachField) {
  EXPECT_THAT(RunRankex({"mapping", app_.path()}).out, HasSubstr(R"x(
    "properties": {
      "brand": {"type":"keyword"},
      "place": {"type":"geo_point"},
      "price": {"type":"float"},
      "sizes": {"type":"long"},
      "tags": {"type":"object","enabled":false},
      "title": {"type":"text","analyzer":"rankex_words_lowercase_asciifolding"},
      "twice": {"type":"double"},
      "vector": {"type":"rankex_tensor","tensor_type":"tensor<int8>(x[2])"}
    })x"));
  EXPECT_THAT(RunRankex({"mapping", app_.path(), "--without", "title"}).out,
              AllOf(HasSubstr("brand"), Not(HasSubstr("title")), Not(HasSubstr("analysis"))));
  EXPECT_THAT(RunRankex({"mapping", app_.path(), "--without", "titel"}).err,
              HasSubstr("did you mean 'title'"));
}

TEST_F(OpenSearchCommands, WritesWhatTheFeedLeaves) {
  EXPECT_EQ(Bulk(R"({"put": "a", "fields": {"price": "1.5", "place": {"lat": 1, "lng": 2}}}
                    {"put": "b\"", "fields": {"price": NaN, "brand": "", "vector": "01FF"}}
                    {"put": "c", "fields": {}}
                    {"update": "a", "fields": {"price": {"increment": 1}}}
                    {"remove": "c"})")
                .out,
            R"x({"index":{"_id":"a"}}
{"place":{"lat":1.0,"lon":2.0},"price":2.5,"twice":5.0}
{"index":{"_id":"b\""}}
{"vector":{"type":"tensor<int8>(x[2])","values":[1,-1]}}
)x");
  EXPECT_EQ(Bulk("id;price;brand\n7;0,5;Acme\n", {"--without", "twice"}).out,
            "{\"index\":{\"_id\":\"7\"}}\n{\"brand\":\"Acme\",\"price\":0.5}\n");
}

TEST_F(OpenSearchCommands, EmbedsBeforehand) {
  const std::string out =
      RunRankex({"bulk", "testdata/text/app", "--docs", "-"}, R"({"text": "red pony"})").out;
  EXPECT_THAT(out, AllOf(HasSubstr(R"x("mean":{"type":"tensor<float>(x[16])","values":[)x"),
                         Not(HasSubstr("[0,0,0,0,0,0")), Not(HasSubstr("packed"))));
}

TEST_F(OpenSearchCommands, NamesWhatItCannotWrite) {
  const std::string infinite = R"({"id": "a", "price": Infinity} {"id": "b"})";
  EXPECT_THAT(Bulk(infinite).err,
              HasSubstr("the document \"a\": field price: OpenSearch indexes only finite numbers"));
  EXPECT_EQ(Bulk(infinite, {"--skip-bad"}).out, "{\"index\":{\"_id\":\"b\"}}\n{}\n");
  EXPECT_THAT(Bulk(R"({"id": ")" + std::string(513, 'x') + "\"}").err, HasSubstr("512 bytes"));
  EXPECT_THAT(Bulk(R"({"prize": 1})").err, HasSubstr("<stdin>:1: the schema item has no field"));
  EXPECT_THAT(Bulk("").err, HasSubstr("leaves no document of the schema item"));
  EXPECT_THAT(Bulk(R"x({"price": 1, "features": {"bm25(title)": 2}})x").err,
              HasSubstr("such as bm25(title), are left out"));
  for (const std::string line : {R"({"remove": "z"})", R"({"update": "z", "fields": {}})"}) {
    const Outcome outcome = Bulk("{\"id\": \"a\"}\n" + line);
    EXPECT_THAT(outcome.err, HasSubstr("<stdin>:2: the file has not put the document \"z\""));
    EXPECT_EQ(outcome.out, "");
  }

  app_.Write("schemas/shop.sd", "schema shop { document shop {} }");
  EXPECT_THAT(Bulk("{}").err, HasSubstr("give --schema with one of item, shop"));
}

}  // namespace
}  // namespace rankex
