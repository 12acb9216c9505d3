#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "eval/scorer.h"
#include "expression/binder.h"
#include "expression/parser.h"
#include "expression/reference.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

// Small whole numbers, so that there are ties and sums are exact; and a few NaNs and infinities.
Tensor RandomTensor(const TensorType& type, std::mt19937& random, int spread) {
  std::vector<double> cells(type.subspace_size());
  for (double& cell : cells) {
    const int kind = random() % 60;
    cell = kind == 0 ? NAN : kind == 1 ? -INFINITY : static_cast<int>(random() % spread) - 1;
  }
  return Tensor::Dense(type, cells);
}

// Compares with the reference evaluator, and returns how many steps use the kernel.
int StepsWith(const std::string& kernel, const std::string& text) {
  const TensorType type = TensorType::Parse("tensor<float>(a[2],i[9],z[2])").value();
  const TensorType places = TensorType::Parse("tensor(p[9])").value();
  Graph graph;
  const Module module;
  DeclaredInputs inputs({{"x", type}, {"p", places, Stage::kQuery}});
  const NodeId output = Binder(graph, module, inputs).Bind(ParseExpression(text).value()).value();
  const auto program = Program::Compile(graph, {output}).value();
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    const InputValues values = {{"x", RandomTensor(type, random, 4)},
                                {"p", RandomTensor(places, random, 1 + round % 6)}};
    const Tensor got = EvaluateOnce(program, values).value()[0];
    const Tensor expected = EvaluateReference(graph, output, values).value();
    EXPECT_EQ(got.type(), expected.type());
    for (size_t i = 0; i < expected.cell_count(); ++i) {
      EXPECT_TRUE(got.cell(i) == expected.cell(i) ||
                  (std::isnan(got.cell(i)) && std::isnan(expected.cell(i))))
          << text << " gives " << PrintLiteral(got) << ", not " << PrintLiteral(expected);
    }
  }
  return std::ranges::count(program->steps(), kernel, &Step::kernel);
}

constexpr char kOwn[] = "x{a:(a),i:(i),z:(z)}";
constexpr char kOther[] = "x{a:(a),i:(j),z:(z)}";

std::string Ranks(const char* order, const char* tie, const char* limit) {
  return absl::StrCat("tensor(a[2],i[9],z[2])(min(reduce(tensor(j[9])(", kOther, order, kOwn,
                      " || (", kOther, " == ", kOwn, " && ", tie, ")), sum), ", limit, "))");
}

std::string Fold(int size, const std::string& test, const std::string& rest,
                 const std::string& aggregator) {
  return absl::StrCat("tensor<float>(a[2],i[", size, "],z[2])(reduce(tensor(j[9])(if(", test, ", ",
                      kOther, ", ", rest, ")), ", aggregator, "))");
}

TEST(RecognizeSequences, RanksBySorting) {
  for (const char* limit : {"1", "2.5", "4", "9", "100"}) {
    EXPECT_EQ(StepsWith("order", Ranks(">", "j < i", limit)), 1);
    EXPECT_EQ(StepsWith("order", Ranks("<", "j < i", limit)), 1);
  }
}

TEST(RecognizeSequences, ScansAndScattersInOneSweep) {
  const std::pair<const char*, const char*> folds[] = {
      {"0", "sum"}, {"1", "prod"}, {"-9", "max"}, {"5", "max"}, {"0", "min"}};
  for (const auto& [rest, aggregator] : folds) {
    for (const char* test : {"j < i", "j <= i", "j > i", "j >= i"}) {
      EXPECT_EQ(StepsWith("scan", Fold(9, test, rest, aggregator)), 1);
    }
    EXPECT_EQ(StepsWith("scatter", Fold(3, "p{p:(j)} == i", rest, aggregator)), 1);
    EXPECT_EQ(StepsWith("scatter", Fold(3, absl::StrCat(kOther, " == i"), rest, aggregator)), 1);
  }
}

TEST(RecognizeSequences, LeavesWhatOnlyLooksAlike) {
  EXPECT_EQ(StepsWith("order", Ranks(">", "j > i", "4")), 0);
  EXPECT_EQ(StepsWith("order", Ranks(">=", "j < i", "4")), 0);
  EXPECT_EQ(StepsWith("scan", Fold(9, "j <= i", "1", "sum")), 0);
  EXPECT_EQ(StepsWith("scan", Fold(9, "j <= i", "0", "avg")), 0);
  EXPECT_EQ(StepsWith("scan", Fold(9, "j <= a", "0", "sum")), 0);
  EXPECT_EQ(StepsWith("scatter", Fold(9, "p{p:(i)} == i", "0", "sum")), 0);
}

}  // namespace
}  // namespace rankex
