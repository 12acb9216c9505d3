// Attention, padding, unread rows and products of bytes, on every instruction set.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_replace.h"
#include "absl/strings/substitute.h"
#include "tests/subject.h"

namespace rankex {
namespace {

using ::testing::Contains;
using ::testing::Not;

// The random mask hides about half of the tokens, wherever they are.
Types Inputs() {
  return {{"x", "tensor<float>(t[19],h[2],d[5])"},
          {"qx", "tensor<float>(t[19],h[2],d[5])"},
          {"m", "tensor<float>(t[19])"},
          {"qm", "tensor<float>(t[19])"},
          {"other", "tensor<float>(t[19])"},
          {"w", "tensor<float>(d[5],e[5])"},
          {"cb", "tensor<float>(e[5])"},
          {"cpair", "tensor<float>(t[19],s[19],h[2])"},
          {"flag", "double"}};
}

constexpr char kAdded[] = "SCORES * 0.5 + rename((m < 0) * -10000, t, s)";

// One layer over `x`, with its result in the same dimensions.
std::string Layer(const std::string& x, const std::string& masked = kAdded) {
  const std::string keys = absl::Substitute("rename(tanh(sum($0 * w, d) + cb), (t, e), (s, d))", x);
  const std::string scores =
      absl::StrReplaceAll(masked, {{"SCORES", absl::Substitute("sum($0 * $1, d)", x, keys)}});
  const std::string powers = absl::Substitute("exp(($0) - reduce($0, max, s))", scores);
  return absl::Substitute("(rename(sum($0 / sum($0, s) * rename($1, d, e), s), e, d) + $2)", powers,
                          keys, x);
}

// Checks it, and returns how many sequences lost their padding. The fourth document has NaNs.
int Skipped(const std::string& expression, int attentions = 1, size_t documents = 3) {
  int skipped = 0;
  for (const std::string& instruction_set : InstructionSets()) {
    SCOPED_TRACE(absl::Substitute("$0: $1", instruction_set, expression));
    const Subject subject(expression, Inputs(), documents, {.instruction_set = instruction_set});
    EXPECT_EQ(subject.metric("Fused attentions"), attentions);
    EXPECT_TRUE(subject.MatchesReference(1e-4));
    EXPECT_TRUE(subject.IsRepeatable());
    skipped = subject.metric("Sequences without padding");
  }
  return skipped;
}

TEST(FuseAttention, TakesTheUsualSpellings) {
  Skipped(Layer("x", "SCORES"), 1, 5);
  Skipped(Layer("x", "cpair + SCORES / 3 + rename(m, t, s)"), 1, 5);
  Skipped(Layer("x",
                "tensor<float>(t[19],s[19],h[2])(if((m < 0.5){t:(s)}, (SCORES){t:(t),s:(s),h:(h)}, "
                "-pow(2, 127)))"));
  // The scale is outside the bias, and a mask that replaces a score by so little is no sum.
  Skipped(Layer("x", "(SCORES + cpair) * 2"), 0);
  Skipped(
      Layer("x",
            "tensor<float>(t[19],s[19],h[2])(if((m < 0){t:(s)}, (SCORES){t:(t),s:(s),h:(h)}, -3))"),
      0);
}

TEST(SkipPadding, KeepsTheTokensThatAreRead) {
  const std::string two = Layer(Layer("x"));
  EXPECT_GE(Skipped(two + "{t:0}", 2), 1);
  EXPECT_GE(Skipped(two + "{t:3} + " + two + "{t:18}", 2), 1);
  EXPECT_GE(Skipped("sum(" + two + " * (m >= 0), t)", 2), 1);
  EXPECT_GE(Skipped("sum(" + two + " * (other > 0), t)", 2), 1);
  EXPECT_GE(Skipped(two + " * (other > 0)", 2), 1);
  EXPECT_GE(Skipped("reduce(join(" + two + ", m >= 0, f(a, b)(if(b, a, -1 / 0))), max, t)", 2), 1);
  EXPECT_GE(Skipped("reduce(join(" + two + ", m >= 0, f(a, b)(if(b, a, 0.5))), max, t)", 2), 1);
}

TEST(SkipPadding, WorksInBranchesAndInTheQueryStage) {
  const std::string layer = Layer("x");
  EXPECT_GE(Skipped("if(flag > 0, sum(" + Layer(layer) + "{t:0}), sum(" + layer + "{t:1}))", 2), 1);
  const std::string of_query = Layer("qx", "SCORES + rename((qm < 0) * -10000, t, s)");
  EXPECT_EQ(Skipped("sum(" + of_query + " * (qm >= 0), t) * flag"), 1);
  EXPECT_EQ(Skipped("sum(" + of_query + " * (qm >= 0) * x)"), 1);
}

TEST(SkipPadding, ComputesEveryTokenThatCanReachTheResult) {
  // Each of these reads the padding's own results, so only the keys are fewer.
  for (const std::string& expression :
       {Layer("x"), "sum(" + Layer("x") + ", t)", "reduce(" + Layer("x") + ", max)"}) {
    Skipped(expression);
  }
  // A bias that hides nothing, and one that hides all the keys alike.
  Skipped(Layer("x", "SCORES + rename(m, t, s)") + "{t:0}");
  Skipped(Layer("x", "SCORES + rename((m < 100) * -3e38, t, s)") + "{t:0}");
}

TEST(NarrowRows, ComputesOnlyTheRowThatIsRead) {
  const std::string layer = "relu(sum(x * w, d) + cb)";
  const Subject whole(layer, Inputs());
  const Subject one(layer + "{t:7}", Inputs());
  EXPECT_TRUE(one.MatchesReference());
  EXPECT_EQ(one.cost(Stage::kDocument) * 19, whole.cost(Stage::kDocument));
  const Subject reshaped("tensor<float>(i[10])(" + layer + "{t:7,h:(i / 5),e:(i % 5)})", Inputs());
  EXPECT_TRUE(reshaped.MatchesReference());
  EXPECT_LT(reshaped.cost(Stage::kDocument), whole.cost(Stage::kDocument) / 5);
  const Subject two(layer + "{t:7} + " + layer + "{t:8}", Inputs());
  EXPECT_TRUE(two.MatchesReference());
  EXPECT_EQ(two.metric("Values narrowed to one row"), 0);
}

TEST(IntegerProducts, AreExactForEveryShape) {
  for (const std::string& instruction_set : InstructionSets()) {
    for (const auto& [m, k, n] : {std::tuple(1, 67, 4), {7, 130, 37}, {101, 65, 150}}) {
      const Types types = {{"a", absl::Substitute("tensor<int8>(m[$0],k[$1])", m, k)},
                           {"w", absl::Substitute("tensor<int8>(k[$0],n[$1])", k, n)},
                           {"qw", absl::Substitute("tensor<int8>(k[$0],n[$1])", k, n)},
                           {"za", absl::Substitute("tensor<int8>(m[$0])", m)},
                           {"cz", absl::Substitute("tensor<int8>(n[$0])", n)}};
      for (const char* expression :
           {"sum((cell_cast(a, double) - za) * (cell_cast(w, double) - cz), k)",
            "cell_cast(sum(cell_cast(qw, double) * (cell_cast(a, double) - -128), k), float)"}) {
        const Subject subject(expression, types, 3, {.instruction_set = instruction_set});
        EXPECT_EQ(subject.metric("Integer products"), 1);
        EXPECT_TRUE(subject.MatchesReference(0)) << instruction_set << " " << m;
        EXPECT_TRUE(subject.IsRepeatable());
      }
    }
  }
}

TEST(IntegerProducts, LeaveAZeroPointThatChangesWithinTheSum) {
  const Subject subject(
      "sum((cell_cast(a, double) - z) * cell_cast(w, double), k)",
      {{"a", "tensor<int8>(k[9])"}, {"z", "tensor<int8>(k[9])"}, {"w", "tensor<int8>(k[9],n[8])"}});
  EXPECT_THAT(subject.kernels(Stage::kDocument), Not(Contains("int8-gemm")));
  EXPECT_TRUE(subject.MatchesReference(0));
}

}  // namespace
}  // namespace rankex
