// Which outputs are proven to treat each row of a batch alone.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "importer/row_independence.h"

namespace rankex {
namespace {

bool MixesRows(const std::string& path, const ImportOptions& options = {}) {
  Model model = ImportModel(path, options).value();
  MarkMixedRows(path, options, model);
  return model.outputs[0].mixes_rows || !model.outputs[0].has_rows();
}

std::string Constant(const std::string& name, const std::string& type, const std::string& tensor) {
  return absl::StrCat("node {name: '", name, "' op: 'Const' attr {key: 'dtype' value {type: ", type,
                      "}} attr {key: 'value' value {tensor {dtype: ", type, " ", tensor, "}}}}\n");
}

// Each step is "name operation inputs...", and the last is `y`. The input `x` is float[?,4].
bool StepsMixRows(const std::vector<std::string>& steps) {
  std::string graph =
      R"(node {name: 'x' op: 'Placeholder' attr {key: 'dtype' value {type: DT_FLOAT}}
      attr {key: 'shape' value {shape {dim {size: -1} dim {size: 4}}}}})";
  for (const char* number : {"0", "1"})
    graph += Constant(number, "DT_INT32", std::string("int_val: ") + number);
  graph += Constant("huge", "DT_FLOAT", "float_val: 1e6");
  graph += Constant("first", "DT_INT32", "tensor_shape {dim {size: 1}} int_val: 0");
  for (const auto& [name, sizes] :
       {std::pair("pairs", "-1, 2"), {"quads", "-1, 4"}, {"wide", "4, -1"}}) {
    graph += Constant(name, "DT_INT32",
                      absl::StrCat("tensor_shape {dim {size: 2}} int_val: [", sizes, "]"));
  }
  for (const std::string& step : steps) {
    const std::vector<std::string> words = absl::StrSplit(step, ' ');
    absl::StrAppend(&graph, "node {name: '", words[0], "' op: '", words[1], "' input: ['",
                    absl::StrJoin(words.begin() + 2, words.end(), "', '"), "']",
                    words[1] == "Cast" ? " attr {key: 'DstT' value {type: DT_FLOAT}}" : "", "}\n");
  }
  const std::string path = testing::TempDir() + "rows_test.pbtxt";
  EXPECT_TRUE(WriteFile(path, graph).ok());
  return MixesRows(path, {.outputs = {"y"}});
}

TEST(Rows, AreApartInCommonModels) {
  for (const char* path : {"examples/blog/models/blog", "testdata/onnx/transformer.onnx",
                           "testdata/tensorflow/models/keras3"}) {
    EXPECT_FALSE(MixesRows(path)) << path;
  }
}

TEST(Rows, AreFollowedThroughReshapes) {
  EXPECT_FALSE(StepsMixRows({"y Softmax x"}));
  EXPECT_FALSE(StepsMixRows({"a Reshape x pairs", "b Softmax a", "y Reshape b quads"}));
  EXPECT_TRUE(StepsMixRows({"a Reshape x wide", "b Softmax a", "y Reshape b quads"}));
}

TEST(Rows, MixAlongTheBatchWhateverTheirValues) {
  EXPECT_TRUE(StepsMixRows({"y Cumsum x 0"}));
  EXPECT_TRUE(StepsMixRows({"y ReverseV2 x first"}));
  EXPECT_TRUE(StepsMixRows({"m Mean x 0", "y Sub x m"}));
  // No trial with ordinary numbers would show this.
  EXPECT_TRUE(StepsMixRows({"m Max x 0", "floor Maximum m huge", "y RealDiv x floor"}));
}

TEST(Rows, DependOnTheirNumberAndTheirPlace) {
  const std::string shape = "shape Shape x";
  const std::string count = "count GatherV2 shape 0 0";
  EXPECT_TRUE(StepsMixRows({shape, count, "n Cast count", "y RealDiv x n"}));
  EXPECT_TRUE(StepsMixRows(
      {shape, count, "places Range 0 count 1", "p Cast places", "s Sum x 1", "y AddV2 s p"}));
  EXPECT_FALSE(StepsMixRows({shape, "width GatherV2 shape 1 0", "n Cast width", "y RealDiv x n"}));
}

}  // namespace
}  // namespace rankex
