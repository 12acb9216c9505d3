// Each operation against what TensorFlow computed; testdata/tensorflow/record_ops.py made the
// files.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "importer/tensorflow/graph.h"
#include "importer/tensorflow/tensorflow.h"
#include "model/model_runner.h"
#include "tensor/forms/npy.h"
#include "tests/importer/same_arrays.h"

namespace rankex {
namespace {

constexpr char kGraph[] = "testdata/tensorflow/ops.pb";

struct Case {
  NamedArrays inputs;
  NamedArrays outputs;
  bool fails = false;
};

std::map<std::string, Case> ReadCases() {
  std::map<std::string, Case> cases;
  const NamedArrays arrays = ReadNpz("testdata/tensorflow/ops.npz").value();
  for (const auto& [key, array] : arrays) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(key, '/');
    Case& recorded = cases[parts.first];
    if (parts.second == "fails") {
      recorded.fails = true;
      for (int i = 0; i < array.number(0); ++i)
        recorded.outputs[absl::StrCat(parts.first, "/out", i)] = {};
    } else {
      (absl::StartsWith(parts.second, "in") ? recorded.inputs : recorded.outputs)[key] = array;
    }
  }
  return cases;
}

tensorflow::Graph ReadGraph(const std::string& path) {
  return tensorflow::ReadGraph({path, ReadBytes(path).value()}, {}).value();
}

enum class Route : uint8_t { kCompiled, kPrintedAndReference, kFolded };

absl::StatusOr<std::vector<NdArray>> Compute(const tensorflow::Graph& graph, const Case& recorded,
                                             Route route) {
  ImportOptions options;
  for (const auto& [name, array] : recorded.outputs) options.outputs.push_back(name);
  for (const auto& [name, array] : recorded.inputs) {
    // The reference evaluator would take minutes over the usual 1,024 pieces of each text.
    if (absl::StartsWith(name, "StringSplit") || absl::StartsWith(name, "StringNGrams"))
      options.max_iterations = 16;
    std::vector<double> values(array.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = array.number(i);
    const bool floating = IsFloating(array.type);
    const auto exact = [&](double x) { return floating || x <= kMaxExactInteger; };
    const bool fixable = array.type != DataType::kString && std::ranges::all_of(values, exact);
    // An input's text is joined only to constants that are the same for every element.
    const bool is_joined = absl::StartsWith(name, "StringJoin.3/");
    if (route == Route::kFolded && fixable && !is_joined) options.values[name] = values;
  }
  RANKEX_ASSIGN_OR_RETURN(Model model, tensorflow::ImportGraph(graph, options));
  if (route == Route::kPrintedAndReference) {
    for (const Function& function : std::vector(model.module.functions())) {
      RANKEX_ASSIGN_OR_RETURN(const Expr parsed, ParseExpression(Print(function.body)));
      model.module.AddFunction({function.name, {}, parsed});
    }
  }
  RANKEX_ASSIGN_OR_RETURN(
      ModelRunner runner,
      ModelRunner::Create(model, {}, {.reference = route == Route::kPrintedAndReference}));
  return runner.Run(recorded.inputs);
}

class TensorFlowOps : public testing::TestWithParam<Route> {};

TEST_P(TensorFlowOps, GiveTheRecordedResults) {
  const tensorflow::Graph graph = ReadGraph(kGraph);
  for (const auto& [name, recorded] : ReadCases()) {
    const absl::StatusOr<std::vector<NdArray>> results = Compute(graph, recorded, GetParam());
    EXPECT_EQ(results.ok(), !recorded.fails) << name << ": " << results.status();
    if (!results.ok() || recorded.fails) continue;
    auto result = results->begin();
    for (const auto& [output, expected] : recorded.outputs) {
      EXPECT_TRUE(SameArrays(*result++, expected)) << output;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EveryRoute, TensorFlowOps,
                         testing::Values(Route::kCompiled, Route::kPrintedAndReference,
                                         Route::kFolded));

TEST(TensorFlowOpTable, HasNoOperationWithoutAFixture) {
  std::set<std::string> used;
  for (const auto& file : std::filesystem::recursive_directory_iterator("testdata/tensorflow")) {
    if (!absl::StartsWith(file.path().extension().string(), ".pb")) continue;
    if (file.path().parent_path().filename() == "assets") continue;
    const tensorflow::Graph graph = ReadGraph(file.path());
    for (const tensorflow::Node& node : graph.main.nodes) used.insert(node.op);
    for (const auto& [name, body] : graph.functions) {
      for (const tensorflow::Node& node : body.nodes) used.insert(node.op);
    }
  }
  std::vector<std::string> untested;
  for (const tensorflow::OpFamily& family : tensorflow::SupportedOps()) {
    std::ranges::set_difference(family.ops, used, std::back_inserter(untested));
  }
  EXPECT_THAT(untested, testing::IsEmpty());
}

}  // namespace
}  // namespace rankex
