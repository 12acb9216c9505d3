#include "eval/scorer.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "expression/parser.h"
#include "tensor/forms/literal.h"
#include "tests/eval/allocations.h"
#include "tests/subject.h"

namespace rankex {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Kernels = std::vector<std::string>;

constexpr char kBlog[] =
    "sum(sigmoid(sum(relu(sum(relu(sum(concat(d, q, x) * w1, x) + c1) * w2, y) + c2) * w3, z)))";

Types BlogTypes() {
  return {{"d", "tensor<float>(x[128])"},         {"q", "tensor<float>(x[128])"},
          {"w1", "tensor<float>(x[256],y[512])"}, {"c1", "tensor<float>(y[512])"},
          {"w2", "tensor<float>(y[512],z[128])"}, {"c2", "tensor<float>(z[128])"},
          {"w3", "tensor<float>(z[128])"}};
}

struct Plan {
  std::string expression;
  Types types;
  Kernels query;
  Kernels document;
  Kernels pair;
  double most_pair_operations;
};

// The benchmark's workloads. Their speed rests on these plans.
std::vector<Plan> Plans() {
  const Types tokens = {{"q", "tensor<float>(qt{},x[128])"}, {"d", "tensor<float>(dt{},x[128])"}};
  return {
      {kBlog, BlogTypes(), {"gemm"}, {"gemm"}, {"cells", "gemm", "dot", "direct"}, 135'000},
      {"sum(sum(relu(sum(d * w1, x)) * w2, y) * sum(relu(sum(q * w1, x)) * w2, y))",
       {{"d", "tensor<float>(x[64])"},
        {"q", "tensor<float>(x[64])"},
        {"w1", "tensor<float>(x[64],y[64])"},
        {"w2", "tensor<float>(y[64],z[32])"}},
       {"gemm", "gemm"},
       {"gemm", "gemm"},
       {"dot"},
       70},
      {"sum(reduce(sum(q * d, x), max, dt))",
       tokens,
       {"pack"},
       {"group"},
       {"gemm", "cross", "fold"},
       265'000},
      {"sum(reduce(sum(q * unpack_bits(d), x), max, dt))",
       {{"q", "tensor<float>(qt{},x[128])"}, {"d", "tensor<int8>(dt{},x[16])"}},
       {"tabulate"},
       {"group"},
       {"lookup", "cross", "fold"},
       40'000},
      {"sum(q * d)",
       {{"q", "tensor<float>(x[384])"}, {"d", "tensor<float>(x[384])"}},
       {},
       {},
       {"dot"},
       770},
      // Narrow cells are widened inside the kernels, and never stored.
      {"sum(q * d)",
       {{"q", "tensor<float>(x[384])"}, {"d", "tensor<int8>(x[384])"}},
       {},
       {},
       {"dot"},
       770},
      {"sum(reduce(sum(q * d, x), max, dt))",
       {{"q", "tensor<float>(qt{},x[128])"}, {"d", "tensor<bfloat16>(dt{},x[128])"}},
       {"pack"},
       {"group"},
       {"gemm", "cross", "fold"},
       265'000},
      {"sum(hamming(q, d))",
       {{"q", "tensor<int8>(x[96])"}, {"d", "tensor<int8>(x[96])"}},
       {},
       {},
       {"popcount"},
       200},
      {"sum(q * d)",
       {{"q", "tensor<float>(t{})"}, {"d", "tensor<float>(t{})"}},
       {"hash", "filter"},
       {},
       {"probe-dot"},
       400},
      {"sum(sum(d * q, x))",
       {{"q", "tensor<float>(m{},x[128])"}, {"d", "tensor<float>(item{},m{},x[128])"}},
       {"hash"},
       {},
       {"probe", "dot", "fold"},
       9000},
      {"0.3 * a + log(1 + b) + if(a > 0.5, a * b, b - a) + sigmoid(a * b)",
       {{"a", "double"}, {"b", "double"}},
       {},
       {"cells"},
       {},
       0},
  };
}

TEST(Workloads, KeepTheirPlans) {
  for (const Plan& plan : Plans()) {
    SCOPED_TRACE(plan.expression);
    const Subject subject(plan.expression, plan.types, 2);
    EXPECT_EQ(subject.kernels(Stage::kQuery), plan.query);
    EXPECT_EQ(subject.kernels(Stage::kDocument), plan.document);
    EXPECT_EQ(subject.kernels(Stage::kPair), plan.pair);
    EXPECT_LE(subject.cost(Stage::kPair), plan.most_pair_operations);
    EXPECT_TRUE(subject.MatchesReference(1e-4));
    EXPECT_TRUE(subject.IsRepeatable());
  }
}

TEST(OurChecks, CountEveryKindOfAllocation) {
  std::vector<char> vector;
  EXPECT_EQ(AllocationsOf([&] { vector.resize(100); }), 1);
  Buffer buffer;
  buffer.Resize(1);
  EXPECT_EQ(AllocationsOf([&] { buffer.Resize(1000); }), 1);
  EXPECT_EQ(AllocationsOf([&] { buffer.Resize(10); }), 0);
}

TEST(OurChecks, SeeASmallCellBesideALargeOne) {
  const Tensor expected = *ParseLiteral("tensor(x[3]):[1e9, 2, NaN]");
  EXPECT_TRUE(Near(*ParseLiteral("tensor(x[3]):[1.000001e9, 2, NaN]"), expected, 1e-5));
  EXPECT_FALSE(Near(*ParseLiteral("tensor(x[3]):[1e9, 2.001, NaN]"), expected, 1e-5));
  EXPECT_FALSE(Near(*ParseLiteral("tensor(x[3]):[1e9, 2, 0]"), expected, 1e-5));
}

TEST(OurChecks, TryNan) {
  const std::vector<Tensor> counts = Subject("sum(isNan(d))", {{"d", "tensor(x[9])"}}).Evaluate();
  EXPECT_THAT(counts, testing::Contains(Tensor(1)));
  EXPECT_THAT(counts, testing::Contains(Tensor(0)));
}

TEST(Workloads, AllocateNothingOnceWarm) {
  for (const Plan& plan : Plans()) {
    const Subject subject(plan.expression, plan.types, 100);
    Scorer scorer(subject.program());
    std::vector<double> scores(100);
    ASSERT_TRUE(scorer.SetQuery(subject.query()).ok());
    ASSERT_TRUE(scorer.Score({subject.columns(), 100}, absl::MakeSpan(scores)).ok());
    bool scored = false;
    const auto score = [&] {
      scored = scorer.Score({subject.columns(), 100}, absl::MakeSpan(scores)).ok();
    };
    EXPECT_EQ(AllocationsOf(score), 0) << plan.expression;
    EXPECT_TRUE(scored);
  }
}

TEST(Peek, FindsAComputedLabelThatOnlyTheQueryBrings) {
  const Tensor query = *ParseLiteral("tensor(m{}):{'-77': 5}");
  const Subject subject("sum(tensor(i[2])(q{m:(i - 77)}))", {{"q", Stage::kQuery}},
                        {{{"q", query}}});
  EXPECT_THAT(subject.Evaluate(), ElementsAre(Tensor(5)));
}

TEST(Prepare, KeepsOnlyWhatPaysAndFitsTheBudget) {
  const Subject blog(kBlog, BlogTypes(), 10);
  Scorer scorer(blog.program());
  EXPECT_EQ(scorer.Prepare(blog.columns(), 10)->bytes(), 10 * 512 * sizeof(float));
  EXPECT_EQ(scorer.Prepare(blog.columns(), 10, 20'000)->bytes(), 0);

  const Subject cheap("sum((d + 1) * q)",
                      {{"d", "tensor<float>(x[64])"}, {"q", "tensor<float>(x[64])"}});
  EXPECT_EQ(Scorer(cheap.program()).Prepare(cheap.columns(), 5)->bytes(), 0);
}

TEST(Scorer, RefusesCallsThatDoNotFitItsProgram) {
  const Subject subject("sum(q * exp(d))", {{"d", "tensor(x[2])"}, {"q", "tensor(x[2])"}});
  Scorer scorer(subject.program());
  std::vector<double> scores(5);
  const auto score = [&](const Batch& batch) {
    return std::string(scorer.Score(batch, absl::MakeSpan(scores)).message());
  };
  EXPECT_THAT(score({subject.columns(), 5}), HasSubstr("no query"));
  EXPECT_THAT(std::string(scorer.SetQuery({Tensor(1)}).message()),
              HasSubstr("q is declared as tensor(x[2])"));
  ASSERT_TRUE(scorer.SetQuery(subject.query()).ok());
  EXPECT_THAT(score({{}, 5}), HasSubstr("takes 1 columns"));
  EXPECT_THAT(score({{ColumnView()}, 5}), HasSubstr("the column for d is missing"));
  const Prepared few = *scorer.Prepare(subject.columns(), 2);
  EXPECT_THAT(score({subject.columns(), 5, nullptr, &few}),
              HasSubstr("only 2 documents were prepared"));
  scorer.set_interrupt([] { return absl::DeadlineExceededError("too late"); });
  EXPECT_EQ(score({subject.columns(), 5}), "too late");
}

TEST(Interrupts, EndALongQueryStage) {
  const Subject subject("sum(sum(tanh(sum(q * rename(q, x, z), y)), z) * d)",
                        {{"q", "tensor<float>(x[200],y[200])"}, {"d", "tensor<float>(x[200])"}}, 1);
  Scorer scorer(subject.program());
  scorer.set_interrupt([] { return absl::CancelledError("enough"); });
  EXPECT_EQ(scorer.SetQuery(subject.query()).message(), "enough");
}

TEST(Branches, RunOnlyForTheDocumentsThatTakeThem) {
  const Types types = {
      {"d", "tensor<float>(x[64])"}, {"w", "tensor<float>(x[64],y[64])"}, {"a", "double"}};
  const Subject costly("if(a > 0, sum(tanh(sum(d * w, x))), -1)", types, 40);
  for (const Step& step : costly.program()->steps()) {
    if (step.kernel == "gemm") {
      EXPECT_EQ(step.depth, 1);
    }
  }
  EXPECT_THAT(costly.kernels(Stage::kDocument),
              ElementsAre("direct", "branch", "gemm", "fold", "interleave"));
  EXPECT_TRUE(costly.MatchesReference());
  EXPECT_THAT(Subject("if(a > 0, a * 2, -1)", types).kernels(Stage::kDocument),
              ElementsAre("cells"));
}

TEST(Precision, IsThatOfDoubleThenNarrowing) {
  const Tensor cells = *ParseLiteral("tensor<float>(x[4]):[100, 1e-10, 0.1, 8]");
  for (const char* expression :
       {"map(d, f(x)(exp(x) / (1 + exp(x))))", "map(d, f(x)(log(1 + x)))", "d - 0.1", "d == 0.1",
        "(d + 1) - 1", "map(d, f(x)(x * 1e300 / 1e300))", "map(d, f(x)(floor(log(x) / log(2))))",
        "cell_cast(d / 3, bfloat16) * 3"}) {
    const Subject subject(expression, {{"d", Stage::kDocument}}, {{{"d", cells}}});
    EXPECT_TRUE(subject.MatchesReference(0)) << expression;
  }
}

absl::Status Attempt(const std::string& text, const Limits& limits) {
  Graph graph(limits);
  DeclaredInputs inputs;
  inputs.Declare({"a"});
  const Module module;
  const absl::StatusOr<Expr> syntax = ParseExpression(text);
  if (!syntax.ok()) return syntax.status();
  const absl::StatusOr<NodeId> root = Binder(graph, module, inputs).Bind(*syntax);
  if (!root.ok()) return root.status();
  const auto program = Program::Compile(graph, {*root});
  return program.ok() ? EvaluateOnce(*program, {{"a", Tensor(1)}}).status() : program.status();
}

TEST(Limits, RefuseTensorsThatAreTooLarge) {
  const auto message = [](const absl::Status& status) { return std::string(status.message()); };
  EXPECT_THAT(message(Attempt("tensor(x[100000],y[100000],z[100000])(1)", {})),
              HasSubstr("too many cells"));
  EXPECT_THAT(message(Attempt("tensor(x[100000])(a + x) * tensor(y[100000])(y)", {})),
              HasSubstr("the limit is"));
  EXPECT_THAT(message(Attempt("tensor(x[100000])(a + x)", {.scratch_bytes = 10'000})),
              HasSubstr("working memory"));
  EXPECT_THAT(message(Attempt("sum(sin(tensor(x[9000000])(a + x) * tensor(y[9000000])(y)))", {})),
              HasSubstr("operations"));
  EXPECT_TRUE(Attempt("sum(tensor(x[300])(a + x) * tensor(y[300])(y))", {.cells = 1000}).ok());
}

TEST(Limits, LongChainsNeedNoDeepStack) {
  std::string sum = "a";
  for (int i = 1; i < 20'000; ++i) absl::StrAppend(&sum, " + a * ", i);
  const Subject subject(sum, {{"a", "double"}}, 2);
  EXPECT_THAT(subject.kernels(Stage::kPair), IsEmpty());
  EXPECT_TRUE(subject.MatchesReference(0));
}

}  // namespace
}  // namespace rankex
