// Models as their libraries saved them, with the results that those gave. The scripts in
// tests/differential/ record them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "importer/tensorflow/serialized.h"
#include "model/loaded_model.h"
#include "tensor/forms/npy.h"
#include "tests/importer/model_files.h"
#include "tests/importer/write_folder.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

std::string Scratch(const std::string& name) {
  std::string path = testing::TempDir() + "rankex_recorded_" + name;
  fs::remove_all(path);
  return path;
}

std::string Recorded(const std::string& name) { return "testdata/recorded/" + name + "/model"; }

std::string RecordedContents(const std::string& name) {
  return std::string(OpenModel(Recorded(name), kDefaultModelBytes).value().contents.bytes);
}

std::string SaveModel(absl::string_view contents) {
  std::string path = Scratch("model");
  EXPECT_TRUE(WriteFile(path, contents).ok());
  return path;
}

// Of a fixture in which a text has been replaced.
std::string RefusalWith(const std::string& name, absl::string_view from, absl::string_view to) {
  return Refusal(SaveModel(absl::StrReplaceAll(RecordedContents(name), {{from, to}})));
}

std::vector<double> Predict(const std::string& model, int64_t columns,
                            const std::vector<double>& rows, const ImportOptions& options = {}) {
  LoadedModel loaded = LoadedModel::Load(SaveModel(model), options, {}).value();
  const NdArray features =
      NdArray::Of(DataType::kDouble, {std::ssize(rows) / columns, columns}, rows);
  const NdArray result = loaded.Run({{"features", features}}, {}).value().at("prediction");
  std::vector<double> numbers(result.size());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = result.number(i);
  return numbers;
}

std::vector<std::string> Cases() {
  std::vector<std::string> cases;
  for (const char* folder : {"testdata/recorded", "testdata/tensorflow/recorded"}) {
    for (const auto& entry : fs::directory_iterator(folder)) cases.push_back(entry.path());
  }
  std::ranges::sort(cases);
  return cases;
}

void ExpectResults(LoadedModel& model, const NamedArrays& inputs, const NamedArrays& expected,
                   double tolerance) {
  const absl::StatusOr<NamedArrays> results = model.Run(inputs, {});
  ASSERT_TRUE(results.ok()) << results.status();
  for (const auto& [name, wanted] : expected) {
    const NdArray& got = results->at(name);
    ASSERT_EQ(got.shape, wanted.shape) << name;
    EXPECT_EQ(got.strings, wanted.strings) << name;
    for (size_t i = 0; wanted.type != DataType::kString && i < got.size(); ++i) {
      const double number = wanted.number(i);
      ASSERT_THAT(got.number(i),
                  testing::NanSensitiveDoubleNear(
                      number, std::isnan(number) ? 0 : tolerance * (1 + std::fabs(number))))
          << name << " at " << i;
    }
  }
}

TEST(RecordedModels, GiveTheirLibrariesResultsDirectlyAndFromAWrittenFolder) {
  ASSERT_GT(Cases().size(), 30);
  for (const std::string& folder : Cases()) {
    SCOPED_TRACE(folder);
    NamedArrays inputs, expected;
    ImportOptions options;
    const NamedArrays arrays = ReadNpz(folder + "/case.npz").value();
    for (const auto& [key, array] : arrays) {
      const std::string name = key.substr(key.find('/') + 1);
      const bool is_input = absl::StartsWith(key, "inputs/");
      (is_input ? inputs : expected)[name] = array;
      if (is_input) options.shapes[name] = array.shape;
    }
    const std::string path = folder + "/model";
    const absl::Status parsed = tensorflow::ParseSerializedInputs(path, options, inputs);
    ASSERT_TRUE(parsed.ok()) << parsed;
    absl::StatusOr<LoadedModel> model = LoadedModel::Load(path, options, {});
    ASSERT_TRUE(model.ok()) << model.status();
    const double tolerance = absl::StrContains(folder, "keras") ? 1e-4 : 5e-6;
    ExpectResults(*model, inputs, expected, tolerance);

    // Its ids go beyond 2^53, which a folder does not take.
    if (absl::StrContains(folder, "preprocessing")) continue;
    const std::string written = Scratch("written");
    ASSERT_TRUE(WriteModelFolder(model->model(), written).ok());
    LoadedModel again = LoadedModel::Load(written, {}, {}).value();
    ExpectResults(again, inputs, expected, tolerance);
    EXPECT_TRUE(InspectModel(path, options).ok());
  }
}

TEST(RecordedModels, AreRefusedWhenCutShort) {
  for (const char* name :
       {"catboost_queryrmse_cbm", "catboost_queryrmse_json", "keras3_dense_keras",
        "keras3_dense_h5", "ydf_ranking_serialized", "ranklib_lambdamart", "ranklib_ranknet",
        "solr_multip", "plugin_wrapper"}) {
    const std::string whole = RecordedContents(name);
    for (const size_t tenths : {1, 5, 9}) {
      EXPECT_FALSE(ImportModel(SaveModel(whole.substr(0, whole.size() * tenths / 10))).ok())
          << name << " " << tenths;
    }
  }
}

TEST(Keras, SurvivesAnyWrongByteAtTheStartOfAnH5File) {
  const std::string whole = RecordedContents("keras3_dense_h5");
  int refused = 0;
  for (size_t at = 8; at < 2000; at += 37) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(~damaged[at]);
    refused += ImportModel(SaveModel(damaged)).ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 5);
}

TEST(Keras, NamesWhatItDoesNotRead) {
  // The configuration of an .h5 file has no checksum, and these keep its length.
  EXPECT_THAT(RefusalWith("keras3_dense_h5", "\"Dense\", ", "\"Lambda\","),
              AllOf(HasSubstr("(Lambda)"), HasSubstr("Python code"), HasSubstr(".export(DIR)")));
  EXPECT_THAT(RefusalWith("keras3_dense_h5", "\"Dense\"", "\"Mense\""),
              HasSubstr("(Mense): it is custom"));
  EXPECT_THAT(RefusalWith("keras3_dense_h5", "\"kernel_initializer\"", "\"kernel_initializes\""),
              HasSubstr("its option \"kernel_initializes\""));
  EXPECT_THAT(RefusalWith("keras3_dense_h5", "\"units\": 1", "\"units\": 2"),
              HasSubstr("but its input and options call for"));
  EXPECT_THAT(RefusalWith("keras3_dense_h5", "model_config", "other_config"),
              HasSubstr("at most its weights"));
  EXPECT_THAT(Refusal(Recorded("keras3_towers_keras"), {.outputs = {"scores"}}),
              HasSubstr("the outputs are \"score\", \"vector\""));
  EXPECT_THAT(Refusal(Recorded("keras3_towers_keras"), {.shapes = {{"user", {1, 4}}}}),
              HasSubstr("the inputs are \"item\", \"query\""));
}

TEST(Keras, NeedsOnlyTheInputsOfTheChosenOutput) {
  LoadedModel model =
      LoadedModel::Load(Recorded("keras3_towers_keras"), {.outputs = {"vector"}}, {}).value();
  const NamedArrays arrays = ReadNpz("testdata/recorded/keras3_towers_keras/case.npz").value();
  ExpectResults(model, {{"item", arrays.at("inputs/item")}},
                {{"vector", arrays.at("outputs/vector")}}, 1e-4);
}

TEST(CatBoost, NamesThePlaceOfAFault) {
  EXPECT_THAT(RefusalWith("catboost_queryrmse_json", "\"split_index\":", "\"split_index\":999"),
              HasSubstr("tree 0: node 0: its split 999"));
  EXPECT_THAT(RefusalWith("catboost_queryrmse_json", "\"float_features\"", "\"text_features\""),
              HasSubstr("text or embedding features"));
  EXPECT_THAT(Refusal(Recorded("catboost_queryrmse_cbm"), {.limits = {.nodes = 20}}),
              HasSubstr("--max-nodes"));
}

TEST(CatBoost, RefusesACategoryThatIsNoWholeNumber) {
  LoadedModel model = LoadedModel::Load(Recorded("catboost_multiclass_cbm"), {}, {}).value();
  const NdArray row = NdArray::Of(DataType::kDouble, {1, 6}, {0, 0.5, 0, 0, 0.5, 0.5});
  EXPECT_THAT(model.Run({{"features", row}}, {}).status().ToString(), HasSubstr("whole numbers"));
}

TEST(Yggdrasil, NamesAFileThatIsMissingOrCutShort) {
  const std::string copy = Scratch("forest");
  fs::copy(Recorded("ydf_ranking"), copy);
  const std::string nodes = copy + "/one_nodes-00000-of-00001";
  fs::resize_file(nodes, fs::file_size(nodes) / 2);
  EXPECT_THAT(Refusal(copy), HasSubstr("one_nodes-00000-of-00001: "));
  fs::remove(nodes);
  EXPECT_THAT(Refusal(copy), HasSubstr("one_nodes-00000-of-00001"));
}

constexpr char kSolrStump[] =
    R"({"class": "org.apache.solr.ltr.model.MultipleAdditiveTreesModel", "name": "$NAME",
    "features": [{"name": "a"$NORM}], "params": {$FLAG "trees": [{"weight": "2", "root": {"feature": "a",
    "threshold": "0.5", "missing": "right", "left": {"value": "1"}, "right": {"value": "3"}}}]}})";

std::string SolrStump(const char* name, const char* norm = "", const char* flag = "") {
  return absl::StrReplaceAll(kSolrStump, {{"$NAME", name}, {"$NORM", norm}, {"$FLAG", flag}});
}

TEST(Solr, FollowsItsRulesForThresholdsAndMissingValues) {
  using Numbers = std::vector<double>;
  EXPECT_EQ(Predict(SolrStump("m"), 1, {0.5, 0.5000009, 0.500002, NAN}), (Numbers{2, 2, 6, 2}));
  EXPECT_EQ(Predict(SolrStump("m", "", R"("isNullSameAsZero": false,)"), 1, {0, NAN}),
            (Numbers{2, 6}));
  const char* falling =
      R"(, "norm": {"class": "org.apache.solr.ltr.norm.MinMaxNormalizer", "params": {"min": "10", "max": "0"}})";
  EXPECT_EQ(Predict(SolrStump("m", falling), 1, {4, 5, 6, NAN}), (Numbers{6, 2, 2, 6}));
  EXPECT_THAT(Refusal(SaveModel(SolrStump("m", "", R"("shrinkage": 2,)"))),
              HasSubstr("\"shrinkage\""));
}

TEST(Solr, TakesOneModelOfAStore) {
  const std::string store = R"({"models": [)" + SolrStump("old") + "," + SolrStump("new") + "]}";
  EXPECT_THAT(Refusal(SaveModel(store)), HasSubstr("\"old\", \"new\" with --signature"));
  EXPECT_EQ(Predict(store, 1, {1}, {.signature = "new"}), std::vector<double>{6});
}

TEST(LtrPlugin, OrdersFeaturesByTheirSet) {
  const std::string weights = R"({"b": 10, "a": 1})";
  EXPECT_EQ(Predict(weights, 2, {1, 2, NAN, 3}), (std::vector<double>{12, 3}));
  EXPECT_THAT(ImportModel(SaveModel(weights)).value().warnings,
              Contains(HasSubstr("order of its weights")));
  const std::string stored =
      R"({"feature_set": {"features": [{"name": "a"}, {"name": "c"}, {"name": "b"}]},
      "model": {"type": "model/linear", "definition": )" +
      weights + "}}";
  EXPECT_EQ(Predict(stored, 3, {1, 100, 2}), std::vector<double>{21});
}

TEST(LtrPlugin, ReadsASavedXgboostModelAsThePluginDoes) {
  // Without the base score, and with the leaves' values from base_weights.
  const std::string model =
      R"({"model": {"type": "model/xgboost+json+raw", "definition": {"learner": {
      "feature_names": ["a"], "feature_types": ["float"], "objective": {"name": "rank:ndcg"},
      "learner_model_param": {"base_score": "0.5"}, "gradient_booster": {"model": {"trees": [{
      "left_children": [1, -1, -1], "right_children": [2, -1, -1], "split_indices": [0, 0, 0],
      "split_conditions": [0.5, 7, 8], "base_weights": [0, 1, 2], "default_left": [1, 0, 0]}]}}}}}})";
  EXPECT_EQ(Predict(model, 1, {0.25, 0.5, NAN}), (std::vector<double>{1, 2, 1}));
}

TEST(RankLib, NamesThePlaceOfAFault) {
  EXPECT_THAT(RefusalWith("ranklib_lambdamart", "<threshold>", "<threshold>x"),
              HasSubstr("tree 1: node 0: its <threshold>"));
  EXPECT_THAT(Refusal(SaveModel("## LambdaMART\n\n<ensemble>\n<tree></three>")),
              HasSubstr("line 4: "));
  EXPECT_THAT(Refusal(SaveModel("## AdaRank\n")), HasSubstr("no weights"));
}

TEST(SerializedExamples, NameTheRecordAndTheFeatureAtFault) {
  const auto refusal = [](const char* model, std::vector<std::string> records) {
    const Shape shape = {std::ssize(records)};
    NamedArrays inputs = {{"serialized", NdArray::OfStrings(shape, std::move(records))}};
    ImportOptions options;
    const std::string path = absl::StrCat("testdata/tensorflow/recorded/", model, "/model");
    return tensorflow::ParseSerializedInputs(path, options, inputs).ToString();
  };
  EXPECT_THAT(refusal("examples", {"", "text"}), HasSubstr("record 1 is no serialized example"));
  EXPECT_THAT(refusal("sequences", {""}),
              HasSubstr("record 0: the feature \"user\": it is missing"));
  // The feature "shop" with the string "x".
  EXPECT_THAT(refusal("examples", {"\n\x0f\n\r\n\x04shop\x12\x05\n\x03\n\x01x"}),
              AllOf(HasSubstr("\"shop\": it is "), HasSubstr("but the model reads int64")));
}

}  // namespace
}  // namespace rankex
