// Documents as spreadsheets and other search engines give them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/ranking.h"

namespace rankex {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr char kFormatsSchema[] = R"(
  document {
    field price type double { indexing: attribute }
    field in_stock type bool { indexing: attribute }
    field name type string { indexing: attribute }
    field v type tensor(x[2]) { indexing: attribute }
  }
  rank-profile default { first-phase { expression {
    attribute(price) + attribute(in_stock) + 10 * (attribute(name) == "a, \"b\"") + sum(attribute(v))
  } } })";

TEST(Tables, AreReadHoweverTheyWereSaved) {
  for (const char* table : {
           "id,price,in_stock,name,v\nx,1234.5,true,\"a, \"\"b\"\"\",\"[1,2]\"\ny,2,false,,\n",
           "id\tprice\tin_stock\tname\tv\r\nx\t1234.5\t1\ta, \"b\"\t[1,2]\r\ny\t2\t0\t\t",
           "sep=;\rID;Price;In Stock;Name;v\rx;1.234,5;TRUE;\"a, "
           "\"\"b\"\"\";[1,2]\ry;2,000;FALSE;;\r",
           "\xEF\xBB\xBFShop export,,,,\n,,,,\nid,price,in_stock,name,v,\n\nx,\"1,234.5\",yes,\"a, "
           "\"\"b\"\"\",\"[1,2]\",\n,,,,\n"
           "id,price,in_stock,name,v,\ny,2,no,\"two\nlines\",,\n",
           ",id, price, in_stock, name, v\n0,x, 1234.5, true, \"a, \"\"b\"\"\", \"[1,2]\"\n1,y, 2, "
           "false, , \n",
       }) {
    EXPECT_EQ(Hits({kFormatsSchema, table}), "x=1248.5 y=2") << table;
  }
  EXPECT_EQ(Hits({kFormatsSchema, "price\n1\n2.125\n"}), "2=2.125 1=1");
}

TEST(Tables, NameWhatIsWrongOrInDoubt) {
  const std::pair<const char*, const char*> cases[] = {
      {"id;price\nx;1.234\n", "docs:2: field price: no number in the file tells whether \"1.234\""},
      {"id,price\nx,\"1,234\"\n", "docs:2: field price: no number in the file tells"},
      {"id;price\nx;1,5\ny;2.5\n",
       "docs:3: field price: \"2.5\" does not fit the decimal mark ','"},
      {"id,price\nx,1,5\n", "docs:2: the row has 3 cells, but the header has 2"},
      {"id,price\n\"a\nb\",1\ny,$5\n", "docs:4: field price: expected a number, but found \"$5\""},
      {"id,name\nx,\"open\ny,b\n", "docs:2: cell 2 opens a quote"},
      {"id,name\nx,caf\xE9\n", "docs:2: this is not UTF-8"},
      {"Title\nid,prise\n",
       "docs:2: the schema item has no field \"prise\"; did you mean 'price'?"},
      {"price,Price\n", "docs:1: two columns are named"},
      {"id,price\n,1\n", "docs:2: the row has no id"},
      {"id,price\nx,1\ny,2\nTotal,3\n,\n", "docs:4: the last row starts with \"Total\""},
      {"x,1\ny,2\n", "docs:1: expected JSON objects, or a table whose header names fields"},
  };
  for (const auto& [table, message] : cases)
    EXPECT_THAT(Hits({kFormatsSchema, table}), StartsWith(message));
}

TEST(Tables, SupplyFeatures) {
  EXPECT_EQ(Hits({"document {}\nrank-profile default { first-phase { expression: nativeRank(t) } }",
                  "id,nativeRank( t )\nx,0.25\ny,0.5\n"}),
            "y=0.5 x=0.25");
}

TEST(OpenSearch, BulkFilesAreAppliedInOrder) {
  EXPECT_EQ(Hits({kFormatsSchema, R"({"index": {"_index": "i", "_id": "x"}}
      {"price": 1, "in_stock": true}
      {"create": {"_id": "y"}}
      {"price": 2}
      {"delete": {"_id": "y"}}
      {"update": {"_id": "x"}}
      {"doc": {"price": 5}}
      {"update": {"_id": "z"}}
      {"doc": {"price": 3}, "doc_as_upsert": true}
      {"index": {}}
      {"price": 4})"}),
            "x=6 6=4 z=3");
  EXPECT_THAT(Hits({kFormatsSchema, R"({"update": {"_id": "x"}} {"script": {}})"}),
              HasSubstr("runs no scripts"));
  EXPECT_THAT(Hits({kFormatsSchema, R"({"index": {"_id": "x"}})"}),
              HasSubstr("has no document after it"));
}

TEST(OpenSearch, HitsAndBeirCorporaAreDocuments) {
  EXPECT_EQ(Hits({kFormatsSchema,
                  R"({"took": 1, "hits": {"hits": [{"_id": "x", "_source": {"price": 1}}]}}
                              {"_index": "i", "_id": "y", "_source": {"price": 2}})"}),
            "y=2 x=1");
  EXPECT_EQ(Hits({kFormatsSchema, R"({"_id": "x", "price": 1, "metadata": {"url": "u"}})"}), "x=1");
}

}  // namespace
}  // namespace rankex
