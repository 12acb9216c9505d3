// The store. tests/serve/ tests it further, through the server.

#include <gmock/gmock.h>
#include <rankex/serving.h>

namespace rankex::api {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Kind = Operation::Kind;

constexpr char kSchema[] = R"(schema item {
  document item {
    struct size {
      field width type int {}
      field unit type string {}
    }
    field serial type long { indexing: attribute | summary }
    field ratio type float { indexing: attribute }
    field name type string { indexing: summary }
    field sizes type array<size> {}
    field tags type weightedset<string> {}
    field notes type map<string, bool> {}
  }
  field loud type string { indexing: input name . "!" | summary }
  rank-profile default { first-phase { expression: attribute(ratio) } }
})";
constexpr char kId[] = "id:shop:item::a";

Store StoreWith(const std::string& fields) {
  Store store = Store::Make(Application::FromFiles({{"schemas/item.sd", kSchema}}).value()).value();
  store.Apply({Kind::kPut, kId, R"({"fields": )" + fields + "}"}).value();
  return store;
}

TEST(Store, GivesEveryKindOfFieldBackAfterAnUpdateOfAnother) {
  Store store = StoreWith(R"({"serial": 9007199254740993, "ratio": 0.1, "name": "\"é\"\n",
      "sizes": [{"width": 2}], "tags": {"new": 3}, "notes": {"sold": false}})");
  EXPECT_TRUE(
      store.Apply({Kind::kUpdate, kId, R"({"fields": {"ratio": {"multiply": 2}}})"}).value());
  EXPECT_THAT(store.Get(kId).value().fields,
              ElementsAre(Pair("name", R"("\"é\"\n")"), Pair("notes", R"({"sold":false})"),
                          Pair("ratio", "0.2"), Pair("serial", "9007199254740993"),
                          Pair("sizes", R"([{"width":2}])"), Pair("tags", R"({"new":3})")));
}

TEST(Store, KeepsACopyAsItWas) {
  Store store = StoreWith(R"({"serial": 1})");
  const Store copy = store;
  store.Apply({Kind::kPut, kId, R"({"fields": {"serial": 2}})"}).value();
  store.Apply({Kind::kRemove, kId}).value();
  EXPECT_EQ(store.Get(kId).status().code, Code::kNotFound);
  EXPECT_THAT(copy.Get(kId).value().fields, ElementsAre(Pair("serial", "1")));
}

TEST(Store, SummarizesWhatTheScriptsMake) {
  const Store store = StoreWith(R"({"name": "hat", "ratio": 2})");
  const Profile profile = store.Compile("default").value();
  const Documents documents = store.ToDocuments({profile}).value();
  const Ranking ranking = profile.Rank(documents, Query()).value();
  const Source source = {profile, &documents};
  EXPECT_THAT(
      store.Summarize({&source, 1}, ranking, {}).value().fields,
      ElementsAre(ElementsAre(Pair("documentid", R"("id:shop:item::a")"), Pair("loud", R"("hat!")"),
                              Pair("name", R"("hat")"), Pair("sddocname", R"("item")"))));
}

TEST(KeysOfJson, RefusesKeysThatWouldOutgrowTheText) {
  EXPECT_THAT(KeysOfJson(R"({"a": {"b": [1]}})").value(), ElementsAre(Pair("a.b", "[1]")));
  const std::string half(600, 'k');
  EXPECT_THAT(KeysOfJson("{\"" + half + "\": {\"" + half + "\": 1}}").status().message,
              HasSubstr("limit of 1000 bytes"));
}

}  // namespace
}  // namespace rankex::api
