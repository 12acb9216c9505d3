#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/file.h"
#include "expression/binder.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "expression/reference.h"
#include "importer/import.h"
#include "importer/trees/ensemble.h"
#include "importer/trees/tree_function.h"
#include "model/model_runner.h"
#include "tests/importer/write_folder.h"

namespace rankex {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string TreeFixture(const std::string& name) { return "testdata/trees/" + name; }
std::string Contents(const std::string& name) {
  return std::string(ReadBytes(TreeFixture(name)).value().bytes);
}

std::string SaveTrees(const std::string& name, const std::string& contents) {
  std::string path = testing::TempDir() + "trees_test_" + name;
  EXPECT_TRUE(WriteFile(path, contents).ok());
  return path;
}

// The prediction for a row, from the model's printed text.
class Predictor {
 public:
  explicit Predictor(const Model& model) : type_(model.inputs[0].type) {
    Module parsed;
    for (const Function& function : model.module.functions()) {
      parsed.AddFunction({function.name, {}, ParseExpression(Print(function.body)).value()});
    }
    DeclaredInputs inputs({{"features", type_}});
    output_ = Binder(graph_, parsed, inputs).Bind(Name("prediction")).value();
    EXPECT_EQ(graph_.type(output_), model.outputs[0].type);
  }

  Tensor operator()(const std::vector<double>& row) const {
    return EvaluateReference(graph_, output_, {{"features", Tensor::Dense(type_, row)}}).value();
  }

 private:
  TensorType type_;
  Graph graph_;
  NodeId output_;
};

void ExpectLibrarysResults(const std::string& path, const std::string& fixture) {
  constexpr int64_t kColumns = 7;
  SCOPED_TRACE(fixture);
  const absl::StatusOr<Model> model = ImportModel(path, {.shapes = {{"features", {1, kColumns}}}});
  ASSERT_TRUE(model.ok()) << model.status();
  const Predictor predict(*model);
  const std::string table = Contents(fixture.substr(0, fixture.find('.')) + ".rows");
  for (const absl::string_view line : absl::StrSplit(table, '\n', absl::SkipEmpty())) {
    std::vector<double> row;
    for (const absl::string_view word : absl::StrSplit(line, ' ')) {
      ASSERT_TRUE(absl::SimpleAtod(word, &row.emplace_back()));
    }
    const Tensor got = predict({row.begin(), row.begin() + kColumns});
    ASSERT_EQ(got.cell_count(), row.size() - kColumns);
    for (size_t k = 0; k < got.cell_count(); ++k) {
      const double expected = row[kColumns + k];
      EXPECT_NEAR(got.cell(k), expected, 1e-6 * (1 + std::abs(expected))) << line;
    }
  }
}

double Score(const TreeFunction& model, const Expr& value,
             const absl::flat_hash_map<std::string, double>& features) {
  Graph graph;
  DeclaredInputs inputs;
  for (const TreeInput& input : model.inputs) {
    inputs.Alias(input.identifier, graph.AddNumber(features.at(input.feature)));
  }
  const NodeId node = Binder(graph, model.module, inputs).Bind(value).value();
  return EvaluateReference(graph, node).value().AsDouble();
}

constexpr char kStump[] = R"([{"nodeid": 0, "split": "age", "split_condition": 1.5, "yes": 1,
  "no": 2, "missing": 2, "children": [{"nodeid": 1, "leaf": 10}, {"nodeid": 2, "leaf": 20}]}])";

TEST(Trees, GiveTheLibrarysResultsOnAndAroundThresholds) {
  for (const char* name : {"xgboost_logistic.ubj", "xgboost_dart.json", "xgboost_classes.json",
                           "xgboost_vector_leaves.json", "xgboost_linear.json", "xgboost_dump.json",
                           "lightgbm_binary.txt", "lightgbm_zero.json", "lightgbm_linear.txt",
                           "lightgbm_forest.txt"}) {
    ExpectLibrarysResults(TreeFixture(name), name);
  }
}

TEST(Trees, ReadFilesHoweverAnEditorSavedThem) {
  for (const char* name : {"xgboost_dump.json", "lightgbm_binary.txt", "lightgbm_zero.json"}) {
    const std::string text = absl::StrReplaceAll(Contents(name), {{"\n", "\r\n"}});
    ExpectLibrarysResults(SaveTrees("marked", "\xEF\xBB\xBF\r\n" + text), name);
    std::string wide = "\xFF\xFE";
    for (const char c : text) wide += {c, '\0'};
    ExpectLibrarysResults(SaveTrees("wide", wide), name);
  }
}

TEST(Trees, FloatBoundaryIsWhereRoundingChangesTheOutcome) {
  for (const float threshold : {0.671F, -0.671F, 1.0F, 1.0000001F, 0.0F, FLT_TRUE_MIN, FLT_MIN,
                                FLT_MAX, -FLT_MAX, INFINITY}) {
    const double boundary = trees::FloatBoundary(threshold);
    EXPECT_GE(static_cast<float>(boundary), threshold);
    EXPECT_LT(static_cast<float>(std::nextafter(boundary, -INFINITY)), threshold);
  }
}

TEST(Trees, TakeCategoriesAsTheFrameHadThem) {
  for (const auto& [library, name] : {std::pair{TreeLibrary::kXgboost, "labelled_xgboost.json"},
                                      {TreeLibrary::kLightgbm, "labelled_lightgbm.txt"},
                                      {TreeLibrary::kLightgbm, "labelled_lightgbm.json"}}) {
    SCOPED_TRACE(name);
    const TreeFunction model = LoadTreeFunction(library, TreeFixture(name)).value();
    const auto score = [&](double drink, double cup, const char* size) {
      return Score(model, model.prediction,
                   {{"price", 7.5}, {"drink", drink}, {"cup", cup}, {"size", HashString(size)}});
    };
    EXPECT_NEAR(score(HashString("tea"), 10, "small"), 9, 1e-5);
    EXPECT_NEAR(score(HashString("juice"), 20, "medium"), 10, 1e-5);
    EXPECT_NEAR(score(HashString("coffee"), 30, "large"), 12, 1e-5);
    EXPECT_EQ(score(HashString("milk"), 10, "small"), score(NAN, 10, "small"));

    const TreeFunction coded =
        LoadTreeFunction(library, TreeFixture(name), {.category_codes = true}).value();
    EXPECT_NEAR(Score(coded, coded.margin, {{"price", 0}, {"drink", 2}, {"cup", 1}, {"size", 2}}),
                7, 1e-5);
  }
}

TEST(Trees, RefuseToGuessWhichColumnHasWhichCategories) {
  const std::string text =
      absl::StrReplaceAll(Contents("labelled_lightgbm.txt"),
                          {{", [10, 20, 30]", ""}, {R"(, ["small", "medium", "large"])", ""}});
  EXPECT_THAT(
      LoadTreeFunction(TreeLibrary::kLightgbm, SaveTrees("doubt", text)).status().ToString(),
      HasSubstr("which categories the feature \"drink\""));
}

TEST(Trees, TakeAnAbsentFeatureAsMissingOrZero) {
  const std::string path = SaveTrees("stump.json", kStump);
  const TreeFunction missing = LoadTreeFunction(TreeLibrary::kXgboost, path).value();
  const TreeFunction zero =
      LoadTreeFunction(TreeLibrary::kXgboost, path, {.absent_is_zero = true}).value();
  EXPECT_EQ(Score(missing, missing.margin, {{"age", NAN}}), 20);
  EXPECT_EQ(Score(zero, zero.margin, {{"age", NAN}}), 10);
}

TEST(Trees, GiveTheMarginOnRequest) {
  const std::string path = TreeFixture("xgboost_logistic.ubj");
  const std::vector<double> row = {0.5, 1, 0, 0, -1, 2, 3};
  const double margin =
      Predictor(ImportModel(path, {.trees = {.raw_margin = true}}).value())(row).AsDouble();
  EXPECT_NEAR(Predictor(ImportModel(path).value())(row).AsDouble(), 1 / (1 + std::exp(-margin)),
              1e-6);
}

TEST(Trees, WarnThatADumpLacksTheBaseScore) {
  EXPECT_THAT(ImportModel(TreeFixture("xgboost_dump.json")).value().warnings,
              ElementsAre(HasSubstr("no base score, objective")));
  EXPECT_THAT(ImportModel(TreeFixture("xgboost_dart.json")).value().warnings, IsEmpty());
}

TEST(Trees, OrderNamedFeaturesByTheListBesideTheModel) {
  EXPECT_THAT(ImportModel(SaveTrees("unlisted.json", kStump)).status().ToString(),
              HasSubstr("MODEL-features.txt"));
  SaveTrees("listed-features.txt", "height\r\n\r\nage\r\n");
  const Predictor predict(ImportModel(SaveTrees("listed.json", kStump)).value());
  EXPECT_EQ(predict({9, 1}).AsDouble(), 10);
  EXPECT_EQ(predict({1, 9}).AsDouble(), 20);
}

TEST(Trees, OfADumpTakeRowsWiderThanTheirLastFeatureAlsoOnceImported) {
  const std::string dump = SaveTrees("narrow.json", absl::StrReplaceAll(kStump, {{"age", "f1"}}));
  const std::string folder = testing::TempDir() + "trees_test_narrow";
  ASSERT_TRUE(WriteModelFolder(ImportModel(dump).value(), folder).ok());
  for (const std::string& path : {dump, folder}) {
    ModelRunner runner = ModelRunner::Create(ImportModel(path).value(), {}).value();
    const auto run = [&](const Shape& shape) {
      return runner.Run({{"features", NdArray::Of(DataType::kFloat, shape, {9, 1, 9, 0, 2, 0})}});
    };
    const NdArray scores = run({2, 3}).value()[0];
    EXPECT_EQ(scores.number(0), 10);
    EXPECT_EQ(scores.number(1), 20);
    EXPECT_FALSE(run({6, 1}).ok());
  }
}

TEST(Trees, WithoutASplitStillScoreEachRow) {
  const Model model = ImportModel(SaveTrees("leaf.json", R"([{"nodeid": 0, "leaf": 3}])")).value();
  const NdArray rows = NdArray::Of(DataType::kFloat, {2, 1}, {NAN, 1});
  const NdArray scores =
      ModelRunner::Create(model, {}).value().Run({{"features", rows}}).value()[0];
  EXPECT_THAT(scores.shape, ElementsAre(2));
  EXPECT_EQ(scores.number(0), 3);
}

TEST(Trees, MeanWhatTheVersionOfXgboostThatSavedThemMeant) {
  const auto import = [](absl::string_view version, absl::string_view best_iteration) {
    constexpr absl::string_view kLeaf = R"({"left_children": [-1], "right_children": [-1],
        "split_indices": [0], "split_conditions": [2], "default_left": [false]})";
    const std::string text = absl::StrCat(R"({"version": )", version, R"(, "learner": {
        "objective": {"name": "binary:logitraw"},
        "learner_model_param": {"base_score": "5E-1", "num_feature": "1"},
        "attributes": {"best_iteration": ")",
                                          best_iteration, R"("},
        "gradient_booster": {"name": "gbtree", "model": {"tree_info": [0, 0], "trees": [)",
                                          kLeaf, ",", kLeaf, "]}}}}");
    return ImportModel(SaveTrees("versioned.json", text)).value();
  };
  EXPECT_EQ(Predictor(import("[1, 2, 1]", "1"))({0}).AsDouble(), 4);
  EXPECT_EQ(Predictor(import("[1, 7, 6]", "1"))({0}).AsDouble(), 4.5);
  // Version 1 names the last round as the best even without early stopping.
  EXPECT_THAT(import("[1, 7, 6]", "1").warnings, IsEmpty());
  EXPECT_THAT(import("[1, 7, 6]", "0").warnings, ElementsAre(HasSubstr("save booster[:1]")));
}

TEST(Trees, RefuseASplitOnAnIndicatorWhoseThresholdIsLeftOut) {
  const std::string indicator = R"([{"nodeid": 0, "split": "f0", "yes": 1, "no": 2, "children": [
      {"nodeid": 1, "leaf": 10}, {"nodeid": 2, "leaf": 20}]}])";
  EXPECT_THAT(std::string(ImportModel(SaveTrees("indicator.json", indicator)).status().message()),
              HasSubstr("indicator feature"));
}

// A model of XGBoost 3.4 with one split, which gives 10 to the category 1, and 0 to others.
std::string WithCategories(const std::string& categories) {
  return R"({"version": [3, 4, 1], "learner": {"objective": {"name": "reg:squarederror"},
      "learner_model_param": {"base_score": "[0]", "num_feature": "1"},
      "gradient_booster": {"name": "gbtree", "model": {"tree_info": [0], "trees": [{
          "left_children": [1, -1, -1], "right_children": [2, -1, -1], "split_indices": [0, 0, 0],
          "split_conditions": [0, 0, 10], "default_left": [1, 0, 0], "split_type": [1, 0, 0],
          "categories": [1], "categories_nodes": [0], "categories_segments": [0],
          "categories_sizes": [1]}], "cats": {"enc": [)" +
         categories + "]}}}}}";
}

TEST(Trees, ReadUnsignedAndAccentedCategories) {
  const auto margin = [](const std::string& model) {
    const auto trees = LoadTreeFunction(TreeLibrary::kXgboost, SaveTrees("categories.json", model));
    return trees.ok() ? Print(trees->module.FindFunction("margin")->body)
                      : trees.status().ToString();
  };
  EXPECT_THAT(margin(WithCategories(R"({"type": 12, "values": [1, -25536]})")),
              HasSubstr("in [40000]"));
  EXPECT_THAT(margin(WithCategories(R"({"type": 11, "values": [1, -25536]})")),
              HasSubstr("in [-25536]"));
  const std::string accented =
      WithCategories(R"({"offsets": [0, 1, 3], "values": [97, -61, -88]})");
  EXPECT_THAT(margin(accented), HasSubstr("in [\"è\"]"));
  EXPECT_THAT(margin(absl::StrReplaceAll(accented, {{"3, 4, 1", "3, 2, 0"}})),
              HasSubstr("category codes"));
}

TEST(Trees, OfALinearBoosterAllStartFromTheFirstBaseScore) {
  const std::string linear = R"({"version": [3, 2, 0], "learner": {
      "objective": {"name": "reg:squarederror"},
      "learner_model_param": {"base_score": "[1,5]", "num_feature": "1", "num_target": "2"},
      "gradient_booster": {"name": "gblinear", "model": {"weights": [1, 2, 0, 0]}}}})";
  const Tensor prediction = Predictor(ImportModel(SaveTrees("linear.json", linear)).value())({10});
  EXPECT_EQ(prediction.cell(0), 11);
  EXPECT_EQ(prediction.cell(1), 21);
}

TEST(Trees, ReadBareInfinitiesAndListsOfStrings) {
  const std::string infinite = R"([{"nodeid": 0, "split": "f0", "split_condition": 1, "yes": 1,
      "no": 2, "missing": 2, "children": [{"nodeid": 1, "leaf": -inf}, {"nodeid": 2, "leaf": 20}]}])";
  const Predictor predict(ImportModel(SaveTrees("infinite.json", infinite)).value());
  EXPECT_EQ(predict({0}).AsDouble(), -INFINITY);
  EXPECT_EQ(predict({1}).AsDouble(), 20);
  EXPECT_EQ(predict({NAN}).AsDouble(), 20);
  const std::string strings = R"(["{\"nodeid\": 0, \"leaf\": 3}", "{\"nodeid\": 0, \"leaf\": 4}"])";
  EXPECT_EQ(Predictor(ImportModel(SaveTrees("strings.json", strings)).value())({0}).AsDouble(), 7);
}

TEST(Trees, MayBeDeeperThanTextMayNest) {
  constexpr int kDepth = 3000;
  std::string dump = "[";
  for (int i = 0; i < kDepth; ++i) {
    absl::StrAppend(&dump, R"({"nodeid":)", 2 * i, R"(,"split":"f0","split_condition":)", i + 1,
                    R"(,"yes":)", 2 * i + 1, R"(,"no":)", 2 * i + 2, R"(,"children":[{"nodeid":)",
                    2 * i + 1, R"(,"leaf":)", i, "},");
  }
  absl::StrAppend(&dump, R"({"nodeid":)", 2 * kDepth, R"(,"leaf":-1})");
  for (int i = 0; i < kDepth; ++i) dump += "]}";
  const Predictor predict(ImportModel(SaveTrees("deep.json", dump + "]")).value());
  EXPECT_EQ(predict({2987.5}).AsDouble(), 2987);
}

TEST(Trees, AreWrittenAsFunctionsOfBoundedSize) {
  std::string dump = "[";
  for (int i = 1; i <= 1000; ++i) absl::StrAppend(&dump, R"({"nodeid":0,"leaf":)", i, "},");
  dump.back() = ']';
  const Model model = ImportModel(SaveTrees("many.json", dump)).value();
  for (const Function& function : model.module.functions()) {
    EXPECT_LT(Print(function.body).size(), 1000) << function.name;
  }
  EXPECT_EQ(Predictor(model)({0}).AsDouble(), 500500);
}

TEST(Trees, NameTheTreeAndNodeOfAFault) {
  const struct {
    const char* fixture;
    const char* from;
    const char* to;
    const char* message;
  } cases[] = {
      {"xgboost_dart.json", R"("left_children":[1,3,)", R"("left_children":[1,0,)",
       "tree 0: node 1: its child 0 is already part of the tree"},
      {"xgboost_dart.json", R"("left_children":[1,3,)", R"("left_children":[1,99,)",
       "tree 0: node 1: the left child is 99"},
      {"xgboost_dart.json", R"("default_left":[)", R"("default_left":[0,)",
       "tree 0: default_left has 16 values for 15 nodes"},
      {"xgboost_dart.json", R"("num_feature":"7")", R"("num_feature":"1")", "but the model has 1"},
      {"xgboost_dart.json", "reg:gamma", "reg:mine", "the objective \"reg:mine\" is not known"},
      {"xgboost_dart.json", "\"version\"", "version", "parse error at line 1"},
      {"xgboost_dump.json", "\"no\": 4", "\"no\": 44", "tree 0: node 1: its child 44 does not"},
      {"lightgbm_binary.txt", "end of trees", "", "cut short"},
      {"lightgbm_binary.txt", "\nthreshold=", "\nthreshold=x", "tree 0: threshold: \"x"},
      {"lightgbm_binary.txt", "num_leaves=7", "num_leaves=8", "tree 0: leaf_value has 7 values"},
      {"lightgbm_zero.json", "\"Zero\"", "\"Some\"", "the missing_type \"Some\" is not known"},
  };
  for (const auto& bad : cases) {
    const std::string text = absl::StrReplaceAll(Contents(bad.fixture), {{bad.from, bad.to}});
    EXPECT_THAT(ImportModel(SaveTrees("bad", text)).status().ToString(), HasSubstr(bad.message));
  }
}

// Otherwise a file could ask for time and memory in the square of its size.
TEST(Trees, RefuseNodesThatShareTheirCategoriesOrWeights) {
  EXPECT_THAT(ImportModel(SaveTrees("shared.txt", R"(tree
      num_class=1
      max_feature_idx=0
      feature_names=a
      Tree=0
      num_leaves=3
      num_cat=1
      split_feature=0 0
      threshold=0 0
      decision_type=1 1
      left_child=-1 -2
      right_child=1 -3
      leaf_value=1 2 3
      cat_boundaries=0 1
      cat_threshold=5
      end of trees)"))
                  .status()
                  .ToString(),
              HasSubstr("node 1: its set of categories is that of another split"));
  const auto refusal = [](absl::string_view more) {
    const std::string text = absl::StrCat(R"({"learner": {"objective": {"name": "rank:ndcg"},
        "learner_model_param": {"base_score": "0", "num_feature": "1", "num_target": "2"},
        "gradient_booster": {"name": "gbtree", "model": {"tree_info": [0], "trees": [{
          "left_children": [1, -1, -1], "right_children": [2, 0, 0], "split_indices": [0, 0, 0],
          "split_conditions": [0, 0, 0], "default_left": [0, 0, 0], )",
                                          more, "}]}}}}");
    return ImportModel(SaveTrees("shared.json", text)).status().ToString();
  };
  EXPECT_THAT(refusal(R"("tree_param": {"size_leaf_vector": "2"}, "leaf_weights": [1, 2])"),
              HasSubstr("2 weights for 2 leaves"));
  EXPECT_THAT(refusal(R"("split_type": [1, 0, 0], "categories": [1, 2], "categories_nodes": [0, 1],
                         "categories_segments": [0, 0], "categories_sizes": [2, 2])"),
              HasSubstr("a segment's size is 2"));
}

TEST(Trees, ShareTheComparisonsThatTheyHaveInCommon) {
  const std::string stump = absl::StrReplaceAll(kStump, {{"age", "f0"}}).substr(1);
  const std::string dump = absl::StrCat("[", stump.substr(0, stump.size() - 1), ",", stump);
  const Model model = ImportModel(SaveTrees("twice.json", dump)).value();
  const SyntaxChildren& trees = model.module.FindFunction("margin")->body->children;
  ASSERT_EQ(trees.size(), 2);
  EXPECT_EQ(&*trees[0]->children[0], &*trees[1]->children[0]);
}

TEST(Trees, RefuseUbjsonThatWouldUseUpTheMachine) {
  EXPECT_THAT(
      ImportModel(SaveTrees("deep.ubj", "{i\1x" + std::string(100000, '['))).status().ToString(),
      HasSubstr("nested too deeply"));
  EXPECT_THAT(ImportModel(SaveTrees("wide.ubj", "{i\1x[$Z#l\x7f\x7f\x7f\x7f}")).status().ToString(),
              HasSubstr("too many values"));
}

TEST(Trees, AreDescribedByInspect) {
  const ModelSummary summary = InspectModel(TreeFixture("lightgbm_forest.txt")).value();
  EXPECT_EQ(summary.format, "LightGBM model (text)");
  EXPECT_THAT(summary.facts, testing::Contains(testing::Pair("trees", "6")));
  EXPECT_EQ(summary.signatures[0].outputs[0].shape, (Shape{kOpen, 3}));
}

}  // namespace
}  // namespace rankex
