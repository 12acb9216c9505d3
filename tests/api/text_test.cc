// From raw text, against what testdata/text/generate.py recorded of the real libraries.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rankex/text.h>
#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "base/json.h"

namespace rankex::api {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Strings = std::vector<std::string>;
using Files = std::map<std::string, std::string>;

constexpr char kApp[] = "testdata/text/app";

std::string Folder(absl::string_view name) { return absl::StrCat(kApp, "/models/", name); }

JsonValue Expected(absl::string_view key) {
  static JsonParser parser;
  static const JsonValue all =
      parser.Parse(ReadText("testdata/text/expected.json").value()).value();
  return all.Find(key).value();
}

Strings StringsOf(JsonValue list) {
  Strings strings;
  for (size_t i = 0; i < list.size(); ++i) strings.emplace_back(list.Element(i)->string());
  return strings;
}

std::vector<double> NumbersOf(JsonValue list) {
  std::vector<double> numbers;
  EXPECT_TRUE(list.AppendNumbers(numbers).ok());
  return numbers;
}

void ForEach(absl::string_view key,
             const std::function<void(const std::string&, JsonValue)>& check) {
  ASSERT_GT(Expected(key).size(), 0);
  const auto visit = [&](absl::string_view name, JsonValue value) {
    SCOPED_TRACE(name);
    check(std::string(name), value);
    return absl::OkStatus();
  };
  ASSERT_TRUE(Expected(key).ForEachMember(visit).ok());
}

// The first text and, in the parts, the first two around a blank one.
std::string Feed() {
  const Strings texts = StringsOf(Expected("texts"));
  return absl::StrCat(R"({"text": )", JsonString(texts[0]), R"(, "parts": [)", JsonString(texts[0]),
                      R"(, " ", )", JsonString(texts[1]), "]}");
}

Query EmbeddingQuery() {
  Query query = Query::FromJson(R"json({"input": {"query(ids)": "embed(tokenizer, @query)",
      "query(mean)": "embed(mean, @words)", "query(vectors)": "embed(colbert,@query)",
      "query(terms)": "embed(splade, 'oak reading lamps')"}})json")
                    .value();
  for (const char* key : {"query", "words"})
    EXPECT_TRUE(query.Set(key, Expected("query").ToText()).ok());
  query.RankAll();
  return query;
}

// In the order of the feed.
Result<std::vector<Value>> Values(Files files, const std::string& expression,
                                  const std::string& feed, const Query& query = EmbeddingQuery()) {
  files["schemas/doc/shown.profile"] = absl::StrCat(
      "rank-profile shown inherits default {\nfunction shown() {\nexpression: ", expression,
      "\n}\nfirst-phase {\nexpression: 0\n}\nsummary-features: shown\n}\n");
  const Result<Profile> profile = Application::FromFiles(files).value().Compile("shown");
  if (!profile.ok()) return profile.status();
  const Result<Documents> documents = Documents::Parse(feed, {*profile});
  if (!documents.ok()) return documents.status();
  const Result<Ranking> ranking = profile->Rank(*documents, query);
  if (!ranking.ok()) return ranking.status();
  std::vector<Value> values;
  for (const Hit& hit : ranking->hits) values.push_back(hit.summary_features.begin()->second);
  return values;
}

// The application's files, with one piece of one replaced.
Files Changed(const std::string& path = "", const std::string& from = "",
              const std::string& to = "") {
  Files files;
  const Strings paths = FindFiles(kApp, "").value();
  for (const std::string& file : paths)
    files[fs::relative(file, kApp)] = std::string(ReadBytes(file).value().bytes);
  if (!path.empty()) {
    EXPECT_GT(absl::StrReplaceAll({{from, to}}, &files.at(path)), 0) << from;
  }
  return files;
}

Profile Compiled(const Application& application, const std::string& expression) {
  return application.Compile("default", {.expression = expression}).value();
}

std::string Refusal(const Files& application, const std::string& expression = "attribute(first)") {
  return Values(application, expression, Feed()).status().message;
}

TEST(Tokenizer, GivesTheIdsOfTheTokenizersPackage) {
  ForEach("tokens", [](const std::string& name, JsonValue cases) {
    const Tokenizer tokenizer = Tokenizer::Load(Folder(name)).value();
    for (size_t i = 0; i < cases.size(); ++i) {
      const JsonValue recorded = *cases.Element(i);
      const Tokens tokens = tokenizer.Encode(StringsOf(*recorded.Find("texts"))).value();
      EXPECT_THAT(tokens.ids, testing::ElementsAreArray(NumbersOf(*recorded.Find("ids")))) << i;
      EXPECT_THAT(tokens.type_ids,
                  testing::ElementsAreArray(NumbersOf(*recorded.Find("type_ids"))));
    }
  });
}

TEST(Tokenizer, RefusesWhatItCannotDo) {
  const Tokenizer tokenizer = Tokenizer::Load(Folder("bert")).value();
  EXPECT_THAT(tokenizer.Encode(Strings{"\xFF"}).status().message, HasSubstr("not UTF-8"));
  EXPECT_THAT(tokenizer.Encode(Strings{"a", "b"}, 3).status().message, HasSubstr("leaves no room"));
  const auto with = [](const std::string& from, const std::string& to) {
    return Refusal(Changed("models/bert/tokenizer.json", from, to), "attribute(ids)");
  };
  EXPECT_THAT(with("BertNormalizer", "Novel"),
              HasSubstr("models/bert/tokenizer.json: normalizer.type \"Novel\" is not supported"));
  EXPECT_THAT(with("BertPreTokenizer", "UnicodeScripts"), HasSubstr("pre_tokenizer.type"));
  EXPECT_THAT(with("BertProcessing", "Novel"), HasSubstr("post_processor.type"));
  EXPECT_THAT(with("\"lowercase\":true", "\"lowercase\":1"), HasSubstr("expected true or false"));
}

TEST(CrossEncoder, GivesTheScoresOfTransformersAndOfOnnxRuntimeAtEachPairsOwnLength) {
  ForEach("scores", [](const std::string& name, JsonValue expected) {
    const CrossEncoder model = CrossEncoder::Load(Folder(name), {.label = 0, .threads = 2}).value();
    EXPECT_EQ(model.most_tokens(), 48);
    std::vector<double> scores;
    const auto pairs =
        model.Score(Expected("query").ToText(), StringsOf(Expected("texts"))).value();
    scores.reserve(pairs.size());
    for (const PairScore& pair : pairs) scores.push_back(pair.score);
    EXPECT_THAT(scores, testing::Pointwise(testing::DoubleNear(1e-5), NumbersOf(expected)));
    EXPECT_EQ(pairs.back().tokens, 48);
  });
}

TEST(CrossEncoder, SaysWhatIsWrong) {
  const auto refusal = [](const std::string& name, const CrossEncoderOptions& options = {}) {
    return CrossEncoder::Load(Folder(name), options).status().message;
  };
  EXPECT_THAT(refusal("distilbert"), HasSubstr("choose the label"));
  EXPECT_THAT(refusal("bert", {.most_tokens = 64}), HasSubstr("takes up to 48 tokens"));
  EXPECT_THAT(refusal("masked"), HasSubstr("one vector for the text"));
  EXPECT_THAT(refusal("absent"), HasSubstr("downloads nothing"));
  const CrossEncoder model = CrossEncoder::Load(Folder("bert")).value();
  EXPECT_THAT(model.Score("a", Strings{"b", "\xC3"}).status().message, HasSubstr("text 1: "));
  EXPECT_EQ(model.Score("a", Strings{"b"}, {}).status().code, Code::kDeadlineExceeded);
}

TEST(Embed, GivesWhatVespasEmbeddersDefine) {
  const Files application = Changed();
  ForEach("tensors", [&](const std::string& expression, JsonValue expected) {
    const Value value = Values(application, expression, Feed()).value()[0];
    EXPECT_EQ(value.Difference(expected.ToJson(), 1e-5), "");
  });
}

TEST(Embed, FeedsAPaddedCrossEncoderOfAnyFormat) {
  const Files application = Changed();
  const Strings texts = StringsOf(Expected("texts"));
  std::string feed;
  for (size_t i = 0; i < 3; ++i) absl::StrAppend(&feed, R"({"text": )", JsonString(texts[i]), "}");
  const Files models = {{"folder", "bert"},
                        {"exported", "bert/onnx/model.onnx"},
                        {"quantized", "bert/onnx/int8.onnx"}};
  for (const auto& [model, name] : models) {
    const std::string expression = "sum(onnx(" + model + "))";
    const std::vector<Value> values = Values(application, expression, feed).value();
    for (size_t i = 0; i < 3; ++i)
      EXPECT_NEAR(values[i].AsDouble(), NumbersOf(*Expected("scores").Find(name))[i], 1e-5)
          << model;
    EXPECT_THAT(Compiled(Application::FromFiles(application).value(), expression).Program(),
                AllOf(HasSubstr("positions"), HasSubstr("attention")));
  }
}

TEST(Embed, LetsAFedValueWinAndTakesEachDocumentsLastText) {
  const std::vector<Value> values = Values(Changed(), "attribute(short)", R"(
      {"id": "a", "text": "ferry"} {"id": "b", "text": "oak", "short": [1, 2, 3, 4]}
      {"id": "c", "text": " \n"} {"id": "d"} {"id": "e", "text": "lid"} {"id": "a", "text": "lid"})")
                                        .value();
  ASSERT_EQ(values.size(), 5);
  EXPECT_THAT(values[1].ToDoubles(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(values[2].ToDoubles(), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(values[3].ToDoubles(), ElementsAre(0, 0, 0, 0));
  EXPECT_EQ(values[0].ToDoubles(), values[4].ToDoubles());
  EXPECT_NE(values[0].AsDouble(), 0);
}

TEST(Embed, ChunksAsVespaDoes) {
  const Files application = Changed();
  const Value chunked =
      Values(application, "attribute(sentences){part:1}", R"({"text": "Oak?! Tea. Lid"})")
          .value()[0];
  EXPECT_EQ(chunked.ToDoubles(),
            Values(application, "attribute(first)", R"({"text": " Tea."})").value()[0].ToDoubles());
}

TEST(Embed, NamesThePlaceAndTheCauseOfAFault) {
  const auto with = [](const std::string& from, const std::string& to) {
    return Refusal(Changed("services.xml", from, to));
  };
  EXPECT_THAT(
      with("path=\"models/masked\"", "url=\"https://example.org/m.onnx\""),
      AllOf(HasSubstr("services.xml:15:"), HasSubstr("save https://example.org/m.onnx in")));
  EXPECT_THAT(with("max-tokens>", "max-token>"), HasSubstr("did you mean 'max-tokens'"));
  EXPECT_THAT(with(">cls<", ">max<"), HasSubstr("must be mean, cls or none"));
  EXPECT_THAT(with(">cls<", ">none<"), HasSubstr("one vector for the text"));
  EXPECT_THAT(with("id=\"first\"", "id=\"other\""), HasSubstr("there is no embedder \"first\""));
  EXPECT_THAT(with("hugging-face-embedder", "openai-embedder"),
              HasSubstr("give the tensor itself"));
  EXPECT_THAT(with("</services>", ""), HasSubstr("not valid XML"));
  EXPECT_THAT(Refusal(Changed("schemas/doc.sd", "(x[16])", "(x[17])")),
              HasSubstr("the model gives 16"));
  EXPECT_THAT(Refusal(Changed("schemas/doc.sd", "colbert part", "colbert"), "attribute(vectors)"),
              HasSubstr("name the mapped dimension"));
  EXPECT_THAT(Refusal(Changed("models/masked/config.json", "\"bert\"", "\"mpnet\"")),
              HasSubstr("optimum-cli export onnx"));
  const auto asked = [](const std::string& value) {
    Query query;
    EXPECT_TRUE(query.Set("input.query(mean)", value).ok());
    return Values(Changed(), "query(mean)", "{}", query).status().message;
  };
  EXPECT_THAT(asked("embed(mean, @absent)"), HasSubstr("@absent, which the query does not set"));
  EXPECT_THAT(asked("embed(oak)"), HasSubstr("name the embedder"));
  EXPECT_THAT(asked("embed(colbert, 'oak')"), HasSubstr("one mapped and one indexed"));
}

TEST(Embed, WarnsOfALimitThatTheTokenizerOverrides) {
  const Files application = Changed("models/masked/tokenizer.json", "\"truncation\":null",
                                    R"("truncation":{"max_length":20})");
  EXPECT_THAT(
      Compiled(Application::FromFiles(application).value(), "sum(attribute(first))").warnings(),
      ElementsAre(HasSubstr("max-tokens has no effect")));
}

TEST(Embed, KeepsDocumentsOnDiskAndSurvivesDamage) {
  const fs::path cache = fs::path(testing::TempDir()) / absl::StrCat("rankex-cache-", getpid());
  setenv("RANKEX_CACHE", cache.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const auto embed = [](const std::string& expression) {
    const Profile profile = Compiled(Application::Load(kApp).value(), expression + "{x:1}");
    const Documents documents = Documents::Parse(Feed(), {profile}).value();
    return profile.Evaluate(documents, EmbeddingQuery()).value()[0].AsDouble();
  };
  const double first = embed("attribute(mean)");
  const fs::path file = FindFiles(cache, "").value().at(0);
  const auto size = fs::file_size(file);
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(embed("attribute(mean)"), first);
  embed("query(mean)");
  EXPECT_EQ(fs::file_size(file), size);
  // The same model and text, pooled in another way.
  EXPECT_NE(embed("attribute(first)"), first);
  fs::resize_file(file, size - 5);
  EXPECT_EQ(embed("attribute(mean)"), first);
  EXPECT_EQ(embed("attribute(mean)"), first);
  EXPECT_EQ(fs::file_size(file), 2 * size - 5);
  unsetenv("RANKEX_CACHE");  // NOLINT(concurrency-mt-unsafe)
  fs::remove_all(cache);
}

}  // namespace
}  // namespace rankex::api
