#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/file.h"
#include "expression/reference.h"
#include "importer/bind_model.h"
#include "importer/import.h"
#include "importer/onnx/call.h"
#include "tests/importer/model_files.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Numbers = std::vector<double>;

std::string OnnxFixture(const std::string& name) { return "testdata/onnx/" + name + ".onnx"; }

Numbers Elements(const NdArray& array) {
  Numbers numbers(array.size());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = array.number(i);
  return numbers;
}

// An output's elements, without any padding of its first axis, or the message of a check that
// fails.
absl::StatusOr<Numbers> Evaluate(const Model& model, const std::string& output,
                                 const std::map<std::string, Numbers>& inputs) {
  Graph graph;
  InputValues values;
  const BoundModel bound = BindModel(graph, model, {output}, [&](const Port& port) {
                             values[port.name] = Tensor::Dense(port.type, inputs.at(port.name));
                             return graph.AddInput({port.name, port.type});
                           }).value();
  const auto evaluate = [&](NodeId id) { return EvaluateReference(graph, id, values).value(); };
  for (size_t i = 0; i < bound.checks.size(); ++i) {
    if (evaluate(bound.checks[i]).AsDouble() == 0)
      return absl::UnknownError(model.checks[i].message);
  }
  const Tensor result = evaluate(bound.outputs[0]);
  Numbers numbers(result.cell_count());
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = result.cell(i);
  if (!bound.lengths[0].empty()) {
    const size_t row = numbers.size() / FindPort(model.outputs, output)->shape[0];
    numbers.resize(row * static_cast<size_t>(evaluate(bound.lengths[0][0]).AsDouble()));
  }
  return numbers;
}

class OnnxCase : public testing::TestWithParam<const char*> {};

TEST_P(OnnxCase, GivesOnnxRuntimesResults) {
  const std::string path = OnnxFixture(std::string("cases/") + GetParam());
  const auto stored = onnx::ParseFile(Contents(path), path).value().graph.initializers;
  const absl::StatusOr<Model> model = ImportModel(path);
  ASSERT_TRUE(model.ok()) << model.status();
  std::map<std::string, Numbers> inputs;
  for (const Port& input : model->inputs)
    inputs[input.name] = Elements(*stored.at("given/" + input.name));
  for (const Port& output : model->outputs) {
    SCOPED_TRACE(output.name);
    const NdArray& expected = *stored.at("expected/" + output.name);
    EXPECT_EQ(output.data_type, expected.type);
    EXPECT_TRUE(output.shape == expected.shape || !output.lengths.empty());
    EXPECT_THAT(Evaluate(*model, output.name, inputs).value(),
                testing::Pointwise(testing::NanSensitiveDoubleNear(1e-5), Elements(expected)));
  }
}

INSTANTIATE_TEST_SUITE_P(Onnx, OnnxCase,
                         testing::Values("elementwise", "reductions", "layout", "old_opset",
                                         "layers", "attention", "recurrent", "control", "quantized",
                                         "corners", "fused", "classical", "windows", "bits",
                                         "levels", "nibbles"),
                         [](const auto& info) { return info.param; });

TEST(Onnx, RefusesAnAttributeThatItDidNotRead) {
  EXPECT_THAT(Refusal(OnnxFixture("new_attribute")),
              HasSubstr("the attribute \"leak\" is not supported"));
}

TEST(Onnx, TakesAnInputWithoutElements) {
  EXPECT_THAT(*Evaluate(ImportModel(OnnxFixture("empty_input")).value(), "y", {{"x", {1, 2}}}),
              ElementsAre(3));
}

TEST(Onnx, NeedsOpenSizesAndChecksIds) {
  EXPECT_THAT(Refusal(OnnxFixture("lookup")), HasSubstr("--shape ids="));
  const Model model = ImportModel(OnnxFixture("lookup"), {.shapes = {{"ids", {1, 2}}}}).value();
  EXPECT_THAT(Evaluate(model, "y", {{"ids", {0, -1}}}).value(), ElementsAre(-1, -3));
  EXPECT_FALSE(Evaluate(model, "y", {{"ids", {0, 3}}}).ok());
}

TEST(Onnx, CutsTheGraphAtInnerValues) {
  const Model tail = ImportModel(OnnxFixture("lookup"), {.shapes = {{"found", {2}}}}).value();
  EXPECT_THAT(Evaluate(tail, "y", {{"found", {4, 5}}}).value(), ElementsAre(-4, -5));
  const Model head =
      ImportModel(OnnxFixture("lookup"), {.outputs = {"found"}, .shapes = {{"ids", {1, 1}}}})
          .value();
  EXPECT_THAT(Evaluate(head, "found", {{"ids", {1}}}).value(), ElementsAre(2));
  EXPECT_THAT(Refusal(OnnxFixture("lookup"), {.outputs = {"z"}}), HasSubstr("the model has \"y\""));
}

TEST(Onnx, NamesEveryOperationThatAnOutputNeedsAndLacks) {
  EXPECT_THAT(
      Refusal(OnnxFixture("unsupported")),
      AllOf(HasSubstr("\"LRN\" is not supported (node \"d\")"), HasSubstr("example.Mystery")));
  EXPECT_TRUE(ImportModel(OnnxFixture("unsupported"), {.outputs = {"fine"}}).ok());
  const ModelSummary summary = InspectModel(OnnxFixture("unsupported")).value();
  EXPECT_EQ(summary.format, "ONNX");
  EXPECT_EQ(summary.signatures[0].problems.size(), 2);
}

TEST(Onnx, NamesTheNodeOfAFault) {
  EXPECT_THAT(Refusal(OnnxFixture("mismatch")), HasSubstr("node \"sum\" (\"Add\"): "));
  EXPECT_THAT(Refusal(OnnxFixture("undefined")), HasSubstr("a softmax over one score"));
  EXPECT_THAT(Refusal(OnnxFixture("cases/recurrent"), {.unroll_limit = 3}),
              HasSubstr("more than 3 steps"));
  EXPECT_THAT(Refusal(OnnxFixture("cycle")), HasSubstr("a cycle through \"a\""));
  EXPECT_THAT(Refusal(OnnxFixture("recursion")), HasSubstr("functions nest over"));
  const std::string cut = testing::TempDir() + "onnx_test_cut.onnx";
  ASSERT_TRUE(WriteFile(cut, Contents(OnnxFixture("lookup")).substr(0, 50)).ok());
  EXPECT_THAT(Refusal(cut), HasSubstr("damaged or cut short"));
}

TEST(Onnx, ReadsExternalDataOnlyFromUnderItsFolder) {
  const Model model = ImportModel(OnnxFixture("external")).value();
  EXPECT_THAT(Evaluate(model, "y", {{"x", {1, 10}}}).value(), ElementsAre(2, 30));

  const std::string outer = absl::StrCat(testing::TempDir(), "onnx_test_", getpid());
  const std::string inner = outer + "/inner";
  ASSERT_EQ(mkdir(outer.c_str(), 0700) | mkdir(inner.c_str(), 0700), 0);
  ASSERT_TRUE(WriteFile(outer + "/external.bin", Contents("testdata/onnx/external.bin")).ok());
  const auto refusal = [&](const char* location) {
    const std::string bytes =
        absl::StrReplaceAll(Contents(OnnxFixture("external")), {{"././external.bin", location}});
    EXPECT_TRUE(WriteFile(inner + "/m.onnx", bytes).ok());
    return Refusal(inner + "/m.onnx");
  };
  EXPECT_THAT(refusal("././external.bin"), HasSubstr("external.bin: cannot open"));
  EXPECT_THAT(refusal("..//external.bin"), HasSubstr("outside the model's folder"));
  EXPECT_THAT(refusal("/../external.bin"), HasSubstr("outside the model's folder"));
  ASSERT_EQ(symlink("../external.bin", (inner + "/external.bin").c_str()), 0);
  EXPECT_THAT(refusal("././external.bin"), HasSubstr("outside the model's folder"));
  // As in a cache, where the model links to the same place.
  ASSERT_EQ(rename((inner + "/m.onnx").c_str(), (outer + "/m.onnx").c_str()), 0);
  ASSERT_EQ(symlink("../m.onnx", (inner + "/m.onnx").c_str()), 0);
  EXPECT_EQ(Refusal(inner + "/m.onnx"), "");
}

TEST(Onnx, DocumentsEveryOperation) {
  const std::string page = Contents("docs/onnx.md");
  for (const onnx::Operation* operation : onnx::Operations()) {
    const absl::string_view name = operation->name.substr(operation->name.rfind('.') + 1);
    EXPECT_TRUE(absl::StrContains(page, absl::StrCat("`", name, "`"))) << name;
  }
}

}  // namespace
}  // namespace rankex
