// The C++ interface, through its installed headers alone.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankex/matchers.h>
#include <rankex/rankex.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

namespace rankex::api {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::Not;
using ::testing::SizeIs;

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

Application Shop(const std::string& expression, const std::string& more = "") {
  return Application::FromFiles({{"schemas/item.sd", R"(schema item {
      document item {
        field price type double { indexing: attribute }
        field tags type tensor<float>(tag{}) { indexing: attribute }
      }
      rank-profile default {
        inputs { query(likes) tensor<float>(tag{}) }
        first-phase { expression: )" + expression + " }\n" +
                                                         more + "}}"}})
      .value();
}

LentColumn Numbers(const std::vector<double>& numbers) {
  return {.cells = numbers.data(), .bytes = numbers.size() * sizeof(double)};
}

TEST(Values, AreParsedEvaluatedAndMatched) {
  const Value t = Value::Dense("tensor<float>(x[2])", std::vector<double>{1, 2}).value();
  EXPECT_THAT(Evaluate("t * k", {{"t", t}, {"k", 2}}), HasValue("[2, 4]"));
  EXPECT_THAT(Evaluate("t * 2", {{"t", t}}), HasType("tensor<float>(x[2])"));
  EXPECT_THAT(Evaluate("sum(t)", {{"t", t}}), Not(HasValue(3.1)));
  EXPECT_THAT(Evaluate("t + u", {{"t", t}}), FailsWith("there is no value for u"));
  EXPECT_THAT(Evaluate("query(a) + query(b)", {{"query(a)", 1}}), FailsWith("value for query(b)"));
  EXPECT_THAT(Value::Parse(t.ToJson()), HasValue(t.ToString()));
  EXPECT_THAT(Value::Parse("{a: 1}", "tensor(k{})").value().labels(0), ElementsAre("a"));
  EXPECT_THAT(Value::Dense("tensor(x[3])", std::vector<double>{1}), FailsWith("expected 3 cells"));
  EXPECT_EQ(t.Difference("[1, 3]"), "{x:1}: expected 3, but got 2");
}

TEST(Values, ComeBackFromEachOfTheirForms) {
  const Value value = Value::Parse("tensor<float>(k{},x[2]):{a: [1, -0.0]}").value();
  for (const Value::Form form : {Value::Form::kShort, Value::Form::kVerbose, Value::Form::kHex}) {
    EXPECT_EQ(Value::Parse(value.Print(form)).value().ToBinary(), value.ToBinary());
  }
  EXPECT_EQ(Value::FromBinary(value.ToBinary()).value().ToString(), value.ToString());
  EXPECT_THAT(Evaluate("1 / x", {{"x", Value::Parse("-0").value()}}).value().AsDouble(), Lt(0));
}

TEST(Calculators, KnowOnlyTheirOwnValues) {
  Calculator calculator({}, {.cells = 10});
  ASSERT_TRUE(calculator.Define("$q", 2).ok());
  EXPECT_THAT(calculator.Evaluate("query(q) + 1"), HasValue(3));
  EXPECT_THAT(calculator.Evaluate("x = query(r)", "line", 3), FailsWith("line:1:5"));
  EXPECT_THAT(calculator.Evaluate("tensor(x[11])(x)"), FailsWith("limit"));
  EXPECT_THAT(calculator.Define("1 + 1", 2), FailsWith("neither a name nor a feature"));
}

TEST(Applications, FindTheProfileOfAQueryThroughTheirQueryProfiles) {
  const Application application = Application::FromFiles(
                                      {{"schemas/a.sd", R"(schema a { document a {} rank-profile p {
                function z() { expression: 1 }
                function y() { expression: 2 }
                first-phase { expression: 1 }
                match-features: z y }})"},
                                       {"search/query-profiles/default.xml",
                                        R"(<query-profile id="default">
                <field name="ranking.profile">p</field><field name="offset">1</field>
              </query-profile>)"}}).value();
  const Profile profile = application.Compile(application.ProfileFor(Query()).value()).value();
  EXPECT_EQ(profile.name(), "a.p");
  EXPECT_FALSE(profile.reranks());
  EXPECT_THAT(profile.match_features(), ElementsAre("z", "y"));
  EXPECT_THAT(profile.Rank(Documents(3), Query()).value(),
              FieldsAre(3, SizeIs(2), 1, SizeIs(0), 3));
}

TEST(FeedFiles, SupplyTheFeaturesOfTheirDocumentsOnce) {
  const std::string path = ::testing::TempDir() + "rankex-feed-" + std::to_string(getpid());
  std::ofstream(path) << R"json({"put": "id:a:item::x", "fields": {"price": 1},
                                 "features": {"attribute(price)": 7}})json";
  FeedFile file = FeedFile::Open(path).value();
  FeedFile again = FeedFile::Open(path).value();
  std::remove(path.c_str());
  EXPECT_THAT(Shop("match").Compile("default", {.feed = &again}),
              FailsWith("does not compute match"));
  const Profile profile = Shop("attribute(price)").Compile("default", {.feed = &file}).value();
  EXPECT_THAT(again.Read({profile}), FailsWith("one schema in one application"));
  const Documents documents = file.Read({profile}).value();
  EXPECT_THAT(profile.Rank(documents, Query()), HasScore("id:a:item::x", 7));
  EXPECT_EQ(documents.Find("x"), 0);
  EXPECT_THAT(file.Read({profile}), FailsWith("read already"));
}

TEST(Profiles, SayWhatTheyNeedAndRankLentColumns) {
  const Profile profile = Shop("sum(query(likes) * attribute(tags)) - attribute(price) + match",
                               "match-features: attribute(tags)")
                              .Compile("default")
                              .value();
  using Source = Feature::Source;
  EXPECT_THAT(profile.features(),
              ElementsAre(FieldsAre("attribute(price)", "double", Source::kDocument),
                          FieldsAre("attribute(tags)", "tensor<float>(tag{})", Source::kDocument),
                          FieldsAre("match", "double", Source::kSupplied),
                          FieldsAre("query(likes)", "tensor<float>(tag{})", Source::kQuery)));

  Documents documents(3);
  std::vector<double> prices = {1, 2, 3};
  const std::vector<float> cells = {10, 20, 30};
  const std::vector<uint32_t> offsets = {0, 0, 1, 3};
  std::vector<uint32_t> labels = {documents.Label("red"), documents.Label("red"),
                                  documents.Label("old")};
  const LentColumn tags = {"tensor<float>(tag{})", cells.data(), 12, offsets, labels};
  ASSERT_TRUE(documents.Lend("attribute(tags)", tags).ok());
  Query query;
  query.SetInput("likes", Value::Parse("tensor(tag{}):{red: 1}").value());
  EXPECT_THAT(profile.Rank(documents, query), FailsWith("no value for attribute(price)"));
  ASSERT_TRUE(documents.Lend("attribute(price)", Numbers(prices)).ok());
  EXPECT_THAT(profile.Rank(documents, query), FailsWith("does not compute match"));

  query.SetCandidates({2, 1});
  ASSERT_TRUE(query.Supply("match", std::vector<double>{0.5, 0}).ok());
  const Ranking ranking = profile.Rank(documents, query).value();
  EXPECT_THAT(ranking, RanksInOrder({"2", "1"}));
  EXPECT_THAT(ranking, HasScore("2", 17.5));
  EXPECT_THAT(ranking.hits[0].match_features.at("attribute(tags)"), HasValue("{red: 20, old: 30}"));
  EXPECT_THAT(profile.Explain(documents, query, 2).value().text,
              HasSubstr("- 3           attribute(price)"));

  // The columns are the host's own memory.
  prices[2] = 100;
  EXPECT_THAT(profile.Rank(documents, query), RanksInOrder({"1", "2"}));

  ASSERT_TRUE(query.Supply("attribute(price)", std::vector<double>{1, 1}).ok());
  EXPECT_THAT(profile.Rank(documents, query), FailsWith("to supply attribute(price), list it"));
  query.SetCandidates({3});
  EXPECT_THAT(profile.Rank(documents, query), FailsWith("there is no row 3"));
  EXPECT_THAT(documents.Lend("attribute(price)", Numbers({1})),
              FailsWith("expected 3 times 8 bytes"));
  labels[2] = labels[1];
  EXPECT_THAT(documents.Lend("attribute(tags)", tags),
              FailsWith("row 2 has the same labels twice"));
  labels[2] = 12345;
  EXPECT_THAT(documents.Lend("attribute(tags)", tags), FailsWith("not a label of these documents"));
}

TEST(Profiles, AskTheHostOnlyAboutTheHitsThatNeedItsFeature) {
  std::vector<uint32_t> asked;
  const auto stock = [&](const Query& query, std::span<const uint32_t> rows,
                         std::span<double> cells) {
    if (query.text() == "throw") throw std::runtime_error("the host broke");
    asked.assign(rows.begin(), rows.end());
    std::iota(cells.begin(), cells.end(), 100);
    return query.text() == "fail" ? Status{Code::kNotFound, "no stock"} : Status();
  };
  const Profile profile =
      Shop("attribute(price)", "second-phase { rerank-count: 2 expression: stock }")
          .Compile("default", {.features = {{"stock", "", stock}}})
          .value();
  const Documents documents =
      Documents::Parse(R"({"price": 1} {"price": 3} {"price": 2})", {profile}).value();
  EXPECT_THAT(profile.Rank(documents, Query()), RanksInOrder({"3", "2", "1"}));
  EXPECT_THAT(asked, ElementsAre(1, 2));
  const auto rank = [&](const char* body) {
    Query query = Query::FromJson(body).value();
    query.RankAll();
    return profile.Rank(documents, query);
  };
  EXPECT_THAT(rank(R"({"query": "fail"})").status(), FieldsAre(Code::kNotFound, "stock: no stock"));
  EXPECT_THAT(rank(R"({"query": "throw"})"), FailsWith("the host broke"));
}

TEST(Profiles, StopAtADeadlineOrWhenCancelled) {
  // The host's feature runs after the query has begun, and before any document is scored.
  const auto cancel = [](const Query& query, std::span<const uint32_t>, std::span<double>) {
    if (query.text() == "cancel") query.Cancel();
    return Status();
  };
  const Profile profile =
      Profile::FromExpression("1 + x", {.features = {{"x", "", cancel}}}).value();
  const Documents documents(100'000);
  EXPECT_EQ(
      profile.Rank(documents, Query::FromJson(R"({"query": "cancel"})").value()).status().code,
      Code::kCancelled);
  Query late;
  late.SetDeadline(std::chrono::steady_clock::now());
  EXPECT_EQ(profile.Rank(documents, late).status().code, Code::kDeadlineExceeded);
  EXPECT_THAT(profile.Rank(documents, Query()), HasScore("0", 1));
}

TEST(Applications, FromMemoryReadNoOtherFileAndKeepToTheirLimits) {
  EXPECT_THAT(Application::FromFiles({{"../a.sd", ""}}), FailsWith("leads out of the application"));
  EXPECT_THAT(Shop(R"(sum(tensorflow("../examples/blog/models/blog")))").Compile("default"),
              FailsWith("the application has no file examples/blog/models/blog"));
  EXPECT_THAT(Profile::FromExpression("sum(tensor(x[100])(x))", {}, {.cells = 10}),
              FailsWith("limit"));
}

TEST(Models, RunOnArrays) {
  const Model model = Model::Import("examples/trees/models/purchase.json").value();
  EXPECT_THAT(model.inputs(), ElementsAre(FieldsAre("features", ::testing::_, ElementsAre(-1, 3))));
  const auto rows = std::make_shared<std::array<double, 3>>(std::array<double, 3>{1, 0.8, 4.5});
  const Array prediction =
      model.Run({{"features", {"float64", {1, 3}, rows}}}).value().at("prediction");
  const void* data = prediction.data.get();
  // As examples/trees/train.py prints it.
  EXPECT_NEAR(prediction.dtype == "float32" ? *static_cast<const float*>(data)
                                            : *static_cast<const double*>(data),
              0.7663463, 1e-6);
}

TEST(Models, NameTheirOutputsAsTheCallerDid) {
  const Model model = Model::Import("testdata/tensorflow/models/frozen.pbtxt",
                                    {.outputs = {"mean:0"}, .lazy = true})
                          .value();
  const auto ids = std::make_shared<std::array<int32_t, 2>>();
  EXPECT_THAT(model.Run({{"ids", {"int32", {1, 2}, ids}}}).value(),
              ElementsAre(::testing::Key(model.outputs()[0].name)));
  EXPECT_THAT(Model::Import("examples/trees/models/purchase.json", {.threads = 0}),
              FailsWith("number of threads"));
}

TEST(Models, NeverScoreRowsAloneThatAffectEachOther) {
  const std::string path = ::testing::TempDir() + "rows-" + std::to_string(getpid()) + ".pbtxt";
  std::ofstream(path) << R"(
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
           attr { key: "shape" value { shape { dim { size: -1 } dim { size: 2 } } } } }
    node { name: "zero" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
           attr { key: "value" value { tensor { dtype: DT_INT32 int_val: 0 } } } }
    node { name: "alone" op: "Softmax" input: "x" }
    node { name: "running" op: "Cumsum" input: "x" input: "zero" }
    node { name: "all" op: "MatMul" input: "x" input: "x"
           attr { key: "transpose_b" value { b: true } } })";
  const auto cells = std::make_shared<std::array<float, 6>>(std::array<float, 6>{1, 2, 1, 2, 3, 4});
  const std::map<std::string, Array> inputs = {{"x", {"float32", {3, 2}, cells}}};
  const Model model = Model::Import(path, {.outputs = {"alone", "running", "all"}}).value();
  EXPECT_THAT(model.Run(inputs, {"alone"}).value().at("alone").shape, ElementsAre(3, 2));
  const auto numbers = [&](const std::string& output) {
    const Array result = model.Run(inputs, {output}).value().at(output);
    const auto* first = static_cast<const float*>(result.data.get());
    return std::vector<float>(first, first + result.shape[0] * result.shape[1]);
  };
  EXPECT_THAT(numbers("running"), ElementsAre(1, 2, 2, 4, 5, 8));
  EXPECT_THAT(numbers("all"), ElementsAre(5, 5, 11, 5, 5, 11, 11, 11, 25));
  const Model whole = Model::Import(path, {.outputs = {"all"}, .shapes = {{"x", {3, 2}}}}).value();
  EXPECT_THAT(whole.Run(inputs).value().at("all").shape, ElementsAre(3, 3));

  // A folder cannot be imported again for the whole batch, so it must know.
  const std::string folder = path + ".imported";
  ASSERT_TRUE(model.Write(folder).ok());
  const Model imported = Model::Import(folder).value();
  EXPECT_THAT(imported.Run(inputs, {"alone"}).value().at("alone").shape, ElementsAre(3, 2));
  for (const std::string output : {"running", "all"}) {
    EXPECT_THAT(imported.Run(inputs, {output}), FailsWith("affect each other in the output"));
  }
  EXPECT_TRUE(imported.Run({{"x", {"float32", {1, 2}, cells}}}).ok());
  std::filesystem::remove_all(folder);
  unlink(path.c_str());
  EXPECT_TRUE(model.Run(inputs, {"alone"}).ok());
  EXPECT_THAT(model.Run(inputs, {"running"}), FailsWith("has changed since it was imported"));
}

// `./check threads` runs these two under ThreadSanitizer.
TEST(Threads, ShareOneProfileAndItsPreparedDocuments) {
  for (const auto& [folder, name] : {std::pair("examples/blog", "neural"),
                                     {"examples/hybrid", "hybrid"},
                                     {"examples/trees", "trees"}}) {
    const std::string path = folder;
    const Profile profile = Application::Load(path).value().Compile(name, {.threads = 2}).value();
    Documents documents = Documents::Read(path + "/docs.jsonl", {profile}).value();
    const Query query = Query::FromJson(Contents(path + "/query.json")).value();
    const Hit best = profile.Rank(documents, query).value().hits[0];
    ASSERT_TRUE(documents.Prepare(profile).ok());
    std::vector<std::jthread> threads(8);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 3; ++i)
          EXPECT_THAT(profile.Rank(documents, query), HasScore(best.id, best.score, 0));
        EXPECT_TRUE(profile.Explain(documents, query, best.row).ok());
      });
    }
  }
}

TEST(Threads, NeverMixTwoVersionsWhileProfilesAreSwapped) {
  const auto version = [](int number) {
    const std::string text = std::to_string(number);
    return Shop(text + " * sum(query(likes) * attribute(tags))",
                "function version() { expression: " + text + " }\n match-features: version")
        .Compile("default")
        .value();
  };
  ProfileSlot slot(version(1));
  const Documents documents = Documents::Parse(R"({"tags": {"red": 2}})", {slot.Get()}).value();
  std::atomic<int> swappers = 2;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([&] {
      for (int number = 2; number < 20; ++number) slot.Set(version(number));
      --swappers;
    });
  }
  for (int i = 0; i < 6; ++i) {
    threads.emplace_back([&] {
      for (int n = 0; n < 10 || swappers > 0; ++n) {
        // Each query brings a label of its own, which is freed with it.
        Query query;
        ASSERT_TRUE(query.Set("query(likes)", "{red: 1, new" + std::to_string(n) + ": 1}").ok());
        const Hit hit = slot.Get().Rank(documents, query).value().hits[0];
        ASSERT_EQ(hit.score, 2 * hit.match_features.at("version").AsDouble());
        std::this_thread::yield();
      }
    });
  }
}

TEST(Docs, ShowTheExamplesThatAreBuilt) {
  EXPECT_THAT(Contents("docs/cpp.md"), HasSubstr(Contents("examples/embed/rank.cc")));
  EXPECT_THAT(Contents("docs/c.md"), HasSubstr(Contents("examples/embed/rank.c")));
}

}  // namespace
}  // namespace rankex::api
