// Whole models in each container; testdata/tensorflow/make_models.py made them.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "expression/printer.h"
#include "importer/bind_model.h"
#include "importer/import.h"
#include "importer/tensorflow/checkpoint.h"
#include "model/model_runner.h"
#include "tensor/forms/npy.h"
#include "tests/importer/model_files.h"
#include "tests/importer/same_arrays.h"
#include "tests/importer/write_folder.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Fixture(const std::string& name) { return "testdata/tensorflow/models/" + name; }

std::string NewFolder(const std::string& suffix = "") {
  std::string path = testing::TempDir() + "rankex_modèle_" +
                     testing::UnitTest::GetInstance()->current_test_info()->name() + suffix;
  fs::remove_all(path);
  return path;
}

std::string Save(const std::string& contents) {
  std::string path = NewFolder();
  EXPECT_TRUE(WriteFile(path, contents).ok());
  return path;
}

absl::StatusOr<std::vector<NdArray>> Compute(const std::string& path, const ImportOptions& options,
                                             const NamedArrays& inputs) {
  RANKEX_ASSIGN_OR_RETURN(const Model model, ImportModel(path, options));
  RANKEX_ASSIGN_OR_RETURN(ModelRunner runner, ModelRunner::Create(model, options.outputs));
  return runner.Run(inputs);
}

// Directly, and again from the folder that the import is written to.
void ExpectRecordedResults(const std::string& path, const std::string& record,
                           ImportOptions options = {}, bool row_by_row = false) {
  SCOPED_TRACE(path);
  NamedArrays inputs;
  std::vector<NdArray> expected;
  const NamedArrays arrays = ReadNpz(Fixture(record + ".npz")).value();
  for (const auto& [key, array] : arrays) {
    absl::string_view name = key;
    if (absl::ConsumePrefix(&name, "inputs/")) {
      inputs[std::string(name)] = array;
      if (!row_by_row) options.shapes[std::string(name)] = array.shape;
    } else {
      options.outputs.emplace_back(absl::StripPrefix(name, "outputs/"));
      expected.push_back(array);
    }
  }
  const absl::StatusOr<Model> model = ImportModel(path, options);
  ASSERT_TRUE(model.ok()) << model.status();
  const std::string folder = NewFolder("_imported");
  ASSERT_TRUE(WriteModelFolder(*model, folder).ok());
  for (const auto& results :
       {Compute(path, options, inputs), Compute(folder, {.outputs = options.outputs}, inputs)}) {
    ASSERT_TRUE(results.ok()) << results.status();
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_TRUE(SameArrays((*results)[i], expected[i]));
  }
}

TEST(TensorFlowModels, GiveTensorFlowsResultsFromEveryContainer) {
  for (const char* name : {"keras3", "keras2", "columns", "defaults", "rows", "tags"}) {
    ExpectRecordedResults(Fixture(name), name);
  }
  ExpectRecordedResults(Fixture("keras3/saved_model.pb"), "keras3");
  ExpectRecordedResults(Fixture("module"), "module", {.signature = "predict"});
  ExpectRecordedResults(Fixture("frozen.pbtxt"), "frozen");
  ExpectRecordedResults(Fixture("training/model.ckpt-7.meta"), "training");
  for (const char* checkpoint : {"training", "training/model.ckpt-7", "training/model.ckpt-7.index",
                                 "training/model.ckpt-7.data-00001-of-00002"}) {
    ExpectRecordedResults(Fixture("training/graph.pb"), "training",
                          {.checkpoint = Fixture(checkpoint)});
  }
}

TEST(TensorFlowModels, ScoreEachRowOfAnOpenBatchAsADocument) {
  ExpectRecordedResults(Fixture("keras3"), "keras3", {}, true);
  ExpectRecordedResults(Fixture("keras2"), "keras2", {}, true);
  ExpectRecordedResults(Fixture("training/model.ckpt-7.meta"), "training", {}, true);
}

TEST(TensorFlowModels, FillInTheDefaultsOfExamplesForEveryRow) {
  const NdArray prices = NdArray::Of(DataType::kFloat, {2, 2}, {7, 8, NAN, 9});
  EXPECT_TRUE(
      SameArrays(Compute(Fixture("defaults"), {.outputs = {"all"}}, {{"price", prices}}).value()[0],
                 NdArray::Of(DataType::kFloat, {2, 3}, {7, 8, 30, 1.5, 9, 30})));
  EXPECT_TRUE(SameArrays(Compute(Fixture("defaults"), {"single"}, {}).value()[0],
                         NdArray::Of(DataType::kFloat, {2}, {1.5, 2.5})));
}

TEST(TensorFlowModels, DoNotScoreDefaultsInPlaceOfSerializedExamples) {
  const NamedArrays inputs = {{"example", NdArray::OfStrings({}, {"serialized"})}};
  EXPECT_THAT(Compute(Fixture("defaults"), {"single"}, inputs).status().ToString(),
              HasSubstr("no input \"example\"; it has \"price\""));
}

TEST(TensorFlowModels, RefuseAFeatureThatIsParsedFromTwoInputs) {
  EXPECT_THAT(Refusal(Fixture("rows"), {"both"}),
              HasSubstr("the feature \"age\" has the name of another"));
}

TEST(TensorFlowModels, KeepAnonymousTablesApartAndOffsetThemAsTensorFlowDoes) {
  ExpectRecordedResults(Fixture("vocabularies/graph.pb"), "vocabularies");
}

TEST(TensorFlowModels, WarnThatHalfIsComputedInFloat) {
  const std::string graph = Save(
      "node {name: 'x' op: 'Placeholder' attr {key: 'dtype' value {type: DT_FLOAT}}}"
      "node {name: 'y' op: 'Cast' input: 'x' attr {key: 'DstT' value {type: DT_HALF}}}");
  EXPECT_THAT(ImportModel(graph, {.shapes = {{"x", {2}}}}).value().warnings,
              ElementsAre(HasSubstr("computed in float")));
  EXPECT_THAT(Refusal(graph, {.trees = {.raw_margin = true}}), HasSubstr("for the files of trees"));
}

TEST(TensorFlowModels, ReadTextAsWindowsSavesIt) {
  const std::string text = "# frozen\n" + Contents(Fixture("frozen.pbtxt"));
  std::string wide = "\xFF\xFE";
  for (const char c : absl::StrReplaceAll(text, {{"\n", "\r\n"}})) wide += {c, '\0'};
  ExpectRecordedResults(Save(wide), "frozen");
  ExpectRecordedResults(Save("\xEF\xBB\xBF" + text), "frozen");
}

TEST(TensorFlowModels, ChooseTheGraphWithExactlyTheTags) {
  const NamedArrays inputs = {{"x", NdArray::Of(DataType::kInt64, {1}, {20})}};
  EXPECT_EQ(Compute(Fixture("tags"), {.tags = {"serve", "gpu"}}, inputs).value()[0].number(0), 12);
  EXPECT_THAT(Refusal(Fixture("tags"), {.tags = {"gpu"}}), HasSubstr("{gpu,serve}, {serve}"));
}

TEST(TensorFlowModels, TakeAndGiveInnerTensors) {
  const NdArray rows = NdArray::Of(DataType::kFloat, {1, 2}, {2, 3});
  EXPECT_EQ(
      Compute(Fixture("module"), {"predict", {}, "", {"Sum"}, {{"rows", {1, 2}}}}, {{"rows", rows}})
          .value()[0]
          .number(0),
      5);
  const NdArray zeros = NdArray::Of(DataType::kFloat, {1, 3}, {0, 0, 0});
  EXPECT_TRUE(
      SameArrays(Compute(Fixture("training/model.ckpt-7.meta"),
                         {.outputs = {"scores:0"}, .shapes = {{"mean", {1, 3}}}}, {{"mean", zeros}})
                     .value()[0],
                 NdArray::Of(DataType::kFloat, {1, 4}, {0, 0, 0, 0})));
}

TEST(TensorFlowModels, SayWhatStopsAnImport) {
  const std::string module = Fixture("module");
  const std::string meta = Fixture("training/model.ckpt-7.meta");
  EXPECT_THAT(Refusal(module), AllOf(HasSubstr("--signature"), HasSubstr("\"predict\"")));
  EXPECT_THAT(Refusal(module, {"learn"}),
              AllOf(HasSubstr("signature \"learn\""), HasSubstr("AssignAddVariableOp"),
                    HasSubstr("usable signatures: \"halve\", \"ids\", \"predict\"")));
  EXPECT_THAT(Refusal(module, {"exotic"}),
              AllOf(HasSubstr("(MatrixInverse)"), HasSubstr("(Cholesky)"),
                    HasSubstr("(RandomStandardNormal): it draws")));
  EXPECT_THAT(Refusal(module, {"halve"}), HasSubstr("--max-iterations"));
  EXPECT_THAT(Refusal(module, {"ids"}), HasSubstr("--value n=V"));
  EXPECT_THAT(Refusal(meta, {.outputs = {"loss"}}), HasSubstr("node \"labels\" (PyFunc)"));
  EXPECT_THAT(Refusal(meta, {.outputs = {"score"}}), HasSubstr("likely outputs are \"scores\""));
  EXPECT_THAT(Refusal(meta, {.shapes = {{"id", {1}}}}), HasSubstr("the inputs are \"ids\""));
  EXPECT_THAT(Refusal(meta, {.shapes = {{"ids", {1, 3}}}}), HasSubstr("[?,2]"));
  EXPECT_THAT(Refusal(meta, {.shapes = {{"training", {}}}}), HasSubstr("RandomStandardNormal"));
  EXPECT_THAT(Refusal(Fixture("training/graph.pb")), HasSubstr("--checkpoint"));
  EXPECT_THAT(Refusal(Fixture("columns")), HasSubstr("--shape brand="));
  EXPECT_THAT(Refusal(Save("\x89HDF\r\n")), HasSubstr("the HDF5 data is damaged"));
  EXPECT_THAT(Refusal(Save("version https://git-lfs.github.com/spec/v1\n")),
              HasSubstr("git lfs pull"));
  EXPECT_THAT(Refusal(Save(Contents(meta).substr(0, 999))), HasSubstr("cut short"));
  EXPECT_THAT(Refusal(Save("node {\n  name: 3 }")), HasSubstr("line 2"));
}

TEST(TensorFlowModels, RefuseGraphsThatWouldNeverEnd) {
  const ImportOptions options = {.outputs = {"a"}};
  EXPECT_THAT(
      Refusal(Save("node {name: 'a' op: 'Neg' input: 'b'} node {name: 'b' op: 'Neg' input: 'a'}"),
              options),
      HasSubstr("depends on itself"));
  EXPECT_THAT(Refusal(Save("node {name: 'a' op: 'f'} library {function {signature {name: 'f' "
                           "output_arg {name: 'y'}}"
                           "node_def {name: 'n' op: 'f'} ret {key: 'y' value: 'n:y:0'}}}"),
                      options),
              HasSubstr("nested more than"));
  EXPECT_THAT(Refusal(Fixture("keras3"), {.unroll_limit = 3}), HasSubstr("more than 3 steps"));
  EXPECT_THAT(Refusal(Fixture("keras3"), {.limits = {.nodes = 400}}),
              HasSubstr("expands to more than"));
}

TEST(TensorFlowModels, FailInsteadOfCuttingALoopOff) {
  const ImportOptions options = {.signature = "halve", .max_iterations = 3};
  const auto halve = [&](double x) {
    return Compute(Fixture("module"), options, {{"x", NdArray::Of(DataType::kFloat, {}, {x})}});
  };
  EXPECT_EQ(halve(3).value()[0].number(0), 0.75);
  EXPECT_EQ(halve(8).value()[0].number(0), 1);
  EXPECT_THAT(std::string(halve(9).status().message()), HasSubstr("more than the 3 steps"));
}

TEST(TensorFlowModels, GrowLinearlyWithTheSteps) {
  const auto size = [](int64_t steps) {
    const Model model =
        ImportModel(Fixture("module"), {.signature = "halve", .max_iterations = steps}).value();
    return model.module.functions().size();
  };
  EXPECT_LE(size(400), 11 * size(40));
}

TEST(TensorFlowModels, NeverRoundAWholeNumber) {
  const auto run = [](const std::string& output, double x, double n = 2) {
    const absl::StatusOr<std::vector<NdArray>> results = Compute(
        Fixture("module"), {.signature = "ids", .outputs = {output}, .values = {{"n", {2}}}},
        {{"x", NdArray::Of(DataType::kInt64, {1}, {x})},
         {"n", NdArray::Of(DataType::kInt32, {}, {n})}});
    return results.ok() ? results->front().text(0) : std::string(results.status().message());
  };
  EXPECT_EQ(run("square", 94906265), "9007199136250225");
  EXPECT_THAT(run("square", 94906267), HasSubstr("2^53"));
  EXPECT_THAT(run("narrow", 0x1p54), HasSubstr("beyond 2^53"));
  EXPECT_THAT(run("narrow", 0x1p31), HasSubstr("overflows int32"));
  EXPECT_EQ(run("rows", 0), "4");
  EXPECT_THAT(run("zeros", 0, 3), HasSubstr("fixed at import to 2"));
}

TEST(TensorFlowModels, NameADamagedCheckpoint) {
  const auto damaged = [](const std::string& file,
                          const std::function<void(std::string&)>& damage) {
    const std::string copy = NewFolder();
    fs::copy(Fixture("training"), copy);
    const std::string path = copy + "/model.ckpt-7." + file;
    std::string bytes = Contents(path);
    damage(bytes);
    EXPECT_TRUE(bytes.empty() ? fs::remove(path) : WriteFile(path, bytes).ok());
    return Refusal(copy + "/graph.pb", {.checkpoint = copy + "/model.ckpt-7"});
  };
  const std::string shard = "data-00000-of-00002";
  const auto flip = [](std::string& bytes) {
    for (size_t i = 0; i + 48 < bytes.size(); i += 4) bytes[i] ^= 1;
  };
  EXPECT_THAT(damaged(shard, flip), HasSubstr(shard + " is damaged: the checksum"));
  EXPECT_THAT(damaged(shard, [](std::string& bytes) { bytes.resize(9); }), HasSubstr("cut short"));
  EXPECT_THAT(damaged(shard, [](std::string& bytes) { bytes.clear(); }),
              HasSubstr(shard + ": No such file"));
  EXPECT_THAT(damaged("index", flip), HasSubstr("index is damaged"));
  EXPECT_THAT(damaged("index", [](std::string& bytes) { bytes.pop_back(); }),
              HasSubstr("index is damaged"));
  EXPECT_THAT(Refusal(Fixture("training/model.ckpt-7.meta"), {.limits = {.cells = 100}}),
              HasSubstr("beyond the limit of 100 cells"));
}

TEST(TensorFlowModels, KeepAssetsWithinTheirFolder) {
  const std::string copy = NewFolder();
  fs::copy(Fixture("module"), copy, fs::copy_options::recursive);
  fs::remove(copy + "/assets/words.txt");
  EXPECT_THAT(Refusal(copy, {"predict"}), HasSubstr("words.txt: cannot open"));
  fs::create_symlink(fs::absolute(Fixture("module/assets/words.txt")), copy + "/assets/words.txt");
  EXPECT_THAT(Refusal(copy, {"predict"}), HasSubstr("outside the model's folder"));
}

TEST(TensorFlowModels, KeepVariablesWithinTheirFolderUnlessTheyAreNamed) {
  const std::string copy = NewFolder();
  fs::create_directory(copy);
  fs::copy(Fixture("keras3/saved_model.pb"), copy);
  fs::create_symlink(fs::absolute(Fixture("keras3/variables")), copy + "/variables");
  EXPECT_THAT(Refusal(copy), HasSubstr("outside the model's folder"));
  EXPECT_EQ(Refusal(copy, {.checkpoint = copy + "/variables/variables"}), "");
}

TEST(TensorFlowModels, NameAGitLfsPointerInPlaceOfAnyOfTheirFiles) {
  for (const char* file : {"saved_model.pb", "variables/variables.index",
                           "variables/variables.data-00000-of-00001", "assets/words.txt"}) {
    const std::string copy = NewFolder();
    fs::copy(Fixture("module"), copy, fs::copy_options::recursive);
    ASSERT_TRUE(WriteFile(copy + "/" + file, "version https://git-lfs.github.com/spec/v1\n").ok());
    EXPECT_THAT(Refusal(copy, {"predict"}), AllOf(HasSubstr(file), HasSubstr("git lfs pull")));
  }
}

TEST(ModelFile, SaysWhatToGiveInPlaceOfWhatIsNoModel) {
  EXPECT_THAT(Refusal(Fixture("training")),
              HasSubstr("such as \"graph.pb\", \"model.ckpt-7.meta\""));
  EXPECT_THAT(Refusal(Fixture("")), HasSubstr("\"keras3\""));
  EXPECT_THAT(Refusal(Fixture("training/model.ckpt-7.index")), HasSubstr("give the .meta file"));
  EXPECT_THAT(Refusal(Save("CBM1....")), HasSubstr("CatBoost"));
  EXPECT_THAT(Refusal(Save("....TFL3")), HasSubstr("TensorFlow Lite"));
  EXPECT_THAT(Refusal(Save(std::string(257, 'x') + "ustar" + '\0')), HasSubstr("tar archive"));
}

TEST(ModelFile, IsUnpackedWithinItsLimit) {
  const std::string packed = Fixture("frozen.pbtxt.gz");
  ExpectRecordedResults(packed, "frozen");
  const size_t size = fs::file_size(Fixture("frozen.pbtxt"));
  EXPECT_EQ(Refusal(packed, {.max_bytes = size}), "");
  EXPECT_THAT(Refusal(packed, {.max_bytes = size - 1}), HasSubstr("beyond the limit"));
  EXPECT_THAT(Refusal(Fixture("frozen.pbtxt"), {.max_bytes = size - 1}),
              HasSubstr("beyond the limit"));
}

TEST(Checkpoint, IsFoundByTheEndOfThePathThatItsFolderGives) {
  const std::string copy = NewFolder();
  fs::copy(Fixture("training"), copy);
  for (const char* path :
       {"../../model.ckpt-7", R"(C:\\runs\\model.ckpt-7)", R"(/m/\155odel.ckpt-7)"}) {
    ASSERT_TRUE(
        WriteFile(copy + "/checkpoint", absl::StrCat("model_checkpoint_path: \"", path, "\"\r\n"))
            .ok());
    EXPECT_TRUE(tensorflow::Checkpoint::Open(copy, {}).ok()) << path;
  }
}

TEST(Checkpoint, AllocatesNothingForWhatAnEntryOnlyClaims) {
  const auto refusal = [](const std::string& key, const Limits& limits) {
    return tensorflow::Checkpoint::Open(Fixture("claims/model"), limits)
        .value()
        .Read(key)
        .status()
        .ToString();
  };
  EXPECT_THAT(refusal("whole", {}), HasSubstr("beyond the limit"));
  EXPECT_THAT(refusal("whole", {.cells = SIZE_MAX}), HasSubstr("does not hold all of"));
  EXPECT_THAT(refusal("sliced", {.cells = SIZE_MAX}), HasSubstr("is not in it"));
}

TEST(Checkpoint, AssemblesPartsAcrossItsSlices) {
  const auto checkpoint = tensorflow::Checkpoint::Open(Fixture("training"), {}).value();
  const NdArray whole = checkpoint.Read("weights").value();
  const NdArray right = checkpoint.Read("weights", "3 4 -:2,2").value();
  const NdArray middle = checkpoint.Read("weights", "3 4 1,2:1,2").value();
  EXPECT_THAT(middle.shape, ElementsAre(2, 2));
  EXPECT_EQ(whole.number(11), right.number(5));
  EXPECT_EQ(middle.number(0), whole.number(5));
  EXPECT_EQ(middle.number(3), right.number(4));
  EXPECT_FALSE(checkpoint.Read("weights", "3 4 2,2:-").ok());
}

TEST(TensorFlowModels, BecomeFunctionsNamedAfterLayersWithoutRenames) {
  const Model model = ImportModel("examples/blog/models/blog").value();
  EXPECT_EQ(
      Print(model.module.FindFunction("second_relu")->body),
      "relu(reduce(hidden_relu * constant(second_weights), sum, d2) + constant(second_bias))");
  for (const Function& function : model.module.functions()) {
    EXPECT_THAT(Print(function.body), Not(HasSubstr("rename")));
  }
}

TEST(TensorFlowModels, RunALoopOverTheQueryOncePerQuery) {
  const Model model = ImportModel(Fixture("keras3")).value();
  Graph graph;
  const auto input = [&](const Port& port) -> absl::StatusOr<NodeId> {
    return graph.AddInput(
        {port.name, port.type, port.name == "history" ? Stage::kQuery : Stage::kDocument});
  };
  const BoundModel bound = BindModel(graph, model, {"score"}, input).value();
  int steps_of_the_loop = 0;
  for (const Step& step : Program::Compile(graph, bound.outputs).value()->steps()) {
    if (step.origin.find("while") == std::string::npos) continue;
    EXPECT_FALSE(VariesByDocument(step.stage)) << step.origin;
    ++steps_of_the_loop;
  }
  EXPECT_GT(steps_of_the_loop, 5);
}

TEST(TensorFlowModels, AreSummarizedWithAllTheirProblems) {
  const ModelSummary summary = InspectModel(Fixture("module")).value();
  ASSERT_EQ(summary.signatures.size(), 5);
  EXPECT_EQ(summary.signatures[0].problems.size(), 3);
  EXPECT_THAT(summary.signatures[4].problems, testing::IsEmpty());
  EXPECT_THAT(InspectModel(Fixture("columns")).value().signatures[0].inputs,
              Contains(Field(&ModelSummary::Port::name, "brand")));
}

TEST(TensorFlowModels, RefuseAnAttributeThatWasNotRead) {
  const auto graph = [](const std::string& attribute) {
    return Save(R"(node {name: 'x' op: 'Placeholder' attr {key: 'dtype' value {type: DT_DOUBLE}}
                         attr {key: 'shape' value {shape {dim {size: 2}}}}}
                   node {name: 'y' op: 'Cast' input: 'x' attr {key: 'DstT' value {type: DT_FLOAT}}
                         attr {)" +
                attribute + "}}");
  };
  EXPECT_EQ(Refusal(graph("key: 'Truncate' value {b: false}")), "");
  EXPECT_EQ(Refusal(graph("key: '_class' value {s: 'x'}")), "");
  EXPECT_THAT(Refusal(graph("key: 'Truncate' value {b: true}")),
              HasSubstr("attribute \"Truncate\""));
  EXPECT_THAT(Refusal(graph("key: 'saturate' value {b: false}")),
              HasSubstr("attribute \"saturate\""));
}

TEST(ModelFolder, OpensHoweverAnEditorSavedIt) {
  const std::string folder = NewFolder();
  ASSERT_TRUE(WriteModelFolder(ImportModel(Fixture("keras3")).value(), folder).ok());
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.is_directory()) continue;
    std::string wide = "\xFF\xFE";
    for (const char c : absl::StrReplaceAll(Contents(file.path()), {{"\n", "\r\n"}}))
      wide += {c, '\0'};
    ASSERT_TRUE(WriteFile(file.path(), wide).ok());
  }
  ExpectRecordedResults(folder, "keras3");
}

TEST(ModelFolder, RefusesAManifestThatItCannotTrust) {
  const std::string folder = NewFolder();
  ASSERT_TRUE(WriteModelFolder(ImportModel(Fixture("keras3")).value(), folder).ok());
  const std::string manifest = Contents(folder + "/manifest.json");
  const auto edited = [&](absl::string_view from, absl::string_view to) {
    EXPECT_TRUE(
        WriteFile(folder + "/manifest.json", absl::StrReplaceAll(manifest, {{from, to}})).ok());
    return Refusal(folder);
  };
  EXPECT_THAT(edited("\"version\": 2", "\"version\": 3"), HasSubstr("up to version 2"));
  EXPECT_THAT(edited("\"files\": {", "\"files\": {\"../x.json\": \"\","),
              HasSubstr("not an identifier"));
  EXPECT_THAT(edited("\"profile\": \"", "\"profile\": \"../"), HasSubstr("not an identifier"));
  EXPECT_THAT(edited("d1[5]", "d1[6]"), HasSubstr("contradicts itself"));
  EXPECT_THAT(edited("\"outputs\"", "\"results\""), HasSubstr("damaged"));
}

}  // namespace
}  // namespace rankex
