// What the array builder promises beyond the values that the formats' tests compare.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "importer/array/ops.h"
#include "importer/bind_model.h"
#include "model/model_runner.h"

namespace rankex::array {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

TEST(ArrayBuilder, KeepsTheKnownSizesOfAPartlyKnownShape) {
  Builder builder;
  const Array rows = Gather(builder.Input("x", DataType::kFloat, {5, 3}),
                            TruePositions(builder.Input("keep", DataType::kBool, {5})), 0);
  const Array sizes = Concat({ShapeOf(rows) * 2, builder.Integers({7})}, 0);
  EXPECT_THAT(Slice(sizes, 0, 1, 2).integers(), ElementsAre(6, 7));
  EXPECT_EQ(SizeBound(Pick(sizes, 0, 0)), 10);
  EXPECT_THAT(std::string(Attempt([&] { return sizes.integers(); }).status().message()),
              HasSubstr("depends on keep"));
}

TEST(ArrayBuilder, ChecksOnlyWhatCanFailAndIsNeeded) {
  Builder builder;
  const Array table = builder.Input("table", DataType::kFloat, {4, 2});
  const Array ids = builder.Input("ids", DataType::kInt32, {3});
  Gather(table, ids, 0);
  builder.Output("y", Gather(table, FloorModulo(ids, ScalarLike(ids, 4)), 0));
  EXPECT_THAT(builder.Finish().checks, IsEmpty());
  builder.Output("z", Gather(table, ids, 0));
  EXPECT_THAT(builder.Finish().checks, SizeIs(1));
}

TEST(ArrayBuilder, FailsWhereTheLargestInt64WouldBeComputedWithOrGivenOut) {
  for (const bool computes : {false, true}) {
    Builder builder;
    const Array x = builder.Input("x", DataType::kInt64, {2});
    const Array least = Reduce(Select(x > 0, x, ScalarLike(x, 0x1p63)), Aggregator::kMin, {0});
    builder.Output("y", computes ? Apply(ScalarOp::kModulo, least, 10) : least);
    ModelRunner runner = ModelRunner::Create(builder.Finish(), {}).value();
    const auto run = [&](double first) {
      return runner.Run({{"x", NdArray::Of(DataType::kInt64, {2}, {first, 0})}});
    };
    EXPECT_EQ(run(7).value()[0].number(0), 7);
    EXPECT_THAT(std::string(run(0).status().message()), HasSubstr("beyond 2^53"));
  }
}

TEST(ArrayBuilder, SharesAWeightHoweverItIsUsed) {
  std::vector<double> values(100);
  values[1] = 1;
  const NdArray elements = NdArray::Of(DataType::kFloat, {10, 10}, values);
  Builder builder;
  const Array weights = builder.Constant(elements);
  const Array x = builder.Input("x", DataType::kFloat, {2, 10});
  builder.Output("y", MatMul(MatMul(MatMul(x, weights), weights), Transpose(weights, {1, 0})));
  const Model model = builder.Finish();
  ASSERT_THAT(model.module.constants(), SizeIs(1));
  EXPECT_EQ(model.module.constants()[0].value.cells(), elements.data.get());
}

TEST(ArrayBuilder, LetsTheStepsOfALoopShareTheirPackedWeights) {
  std::vector<double> values(64 * 64);
  values[1] = 1;
  Builder builder;
  const Array weights = builder.Constant(DataType::kFloat, {64, 64}, values);
  Array state = builder.Input("x", DataType::kFloat, {8, 64});
  for (int step = 0; step < 10; ++step) state = Tanh(MatMul(state, weights));
  builder.Output("y", state);
  Graph graph;
  const auto input = [&](const Port& port) -> absl::StatusOr<NodeId> {
    return graph.AddInput({port.name, port.type});
  };
  const BoundModel bound = BindModel(graph, builder.Finish(), {"y"}, input).value();
  const std::vector<Step> steps = Program::Compile(graph, bound.outputs).value()->steps();
  EXPECT_EQ(std::ranges::count(steps, "pack", &Step::kernel), 1);
}

TEST(ArrayBuilder, MakesDistinctIdentifiersOfAnyNames) {
  Builder builder;
  Array sum = builder.Scalar(0, DataType::kFloat);
  for (const char* name : {"a/b", "A.b", "sum", "d0", "3", "../\n"}) {
    sum = sum + builder.Input(name, DataType::kFloat, {});
  }
  builder.Output("a b", sum);
  std::vector<std::string> identifiers;
  const Model model = builder.Finish();
  identifiers.reserve(model.inputs.size());
  for (const Port& port : model.inputs) identifiers.push_back(port.identifier);
  EXPECT_THAT(identifiers, ElementsAre("a_b", "A_b_1", "sum_", "d0_", "_3", "____"));
  EXPECT_EQ(model.outputs[0].identifier, "a_b_2");
}

TEST(ArrayBuilder, ChainsThousandsOfGenerators) {
  Builder builder;
  const Array next = builder.Input("next", DataType::kInt32, {3});
  Array place = next;
  for (int step = 0; step < 3000; ++step) place = Gather(next, place, 0);
  builder.Output("y", place);
  const Model model = builder.Finish();
  for (const bool reference : {false, true}) {
    ModelRunner runner = ModelRunner::Create(model, {}, {.reference = reference}).value();
    const NdArray y =
        runner.Run({{"next", NdArray::Of(DataType::kInt32, {3}, {1, 2, 0})}}).value()[0];
    EXPECT_EQ(y.number(0), 1);
  }
}

}  // namespace
}  // namespace rankex::array
