// Each test asserts both that a pass fired and that the value is still the reference's.

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "optimizer/optimize.h"
#include "tests/subject.h"

namespace rankex {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

std::string Floats(const std::string& dimensions) { return "tensor<float>(" + dimensions + ")"; }

TEST(FuseContractions, FusesEveryOverlapOfDimensionsWithAnyLambdaAndAggregator) {
  const std::vector<std::array<const char*, 3>> cases = {
      {"d0[3]", "d0[3],d1[2]", ",d0"},
      {"d0[2],d2[2]", "d1[3],d2[2]", ",d2"},
      {"d0[1],d1[2],d2[3]", "d1[2],d2[3],d4[4]", ",d1,d2"},
      {"d0[2],d1[3]", "d1[3]", ",d0"},
      {"d0[1],d1[2]", "d1[2],d2[3]", ",d2"},
      {"d0[3]", "d0[3],d1[2]", ""},
      {"d0[1],d2[3]", "d1[2],d2[3]", ""},
      {"d0[1],d1[2],d2[3]", "d0[1],d1[2],d2[3]", ",d1,d2"},
      {"k{},x[9]", "m{},x[9]", ",x"},
      {"k{},m{}", "k{},x[9]", ",k"},
  };
  for (const auto& [a, b, reduced] : cases) {
    for (const char* aggregator : {"avg", "count", "max", "median", "min", "prod", "sum"}) {
      for (const char* lambda : {"x * y", "y - x", "if(x > y, x, y * y)"}) {
        const std::string text =
            absl::StrCat("reduce(join(a, b, f(x, y)(", lambda, ")), ", aggregator, reduced, ")");
        SCOPED_TRACE(absl::StrCat(text, " on ", a, " and ", b));
        const Subject subject(text, {{"a", Floats(a)}, {"b", Floats(b)}});
        EXPECT_EQ(subject.metric("Replaced reduce->join"), 1);
        EXPECT_THAT(subject.kernels(Stage::kDocument),
                    Not(Contains(testing::AnyOf("cells", "direct"))));
        EXPECT_TRUE(subject.MatchesReference());
      }
    }
  }
}

TEST(FuseContractions, LeavesAJoinThatIsNeededWhole) {
  const Subject subject("(a * b) / sum(a * b, x)", {{"a", Floats("x[4]")}, {"b", Floats("x[4]")}});
  EXPECT_EQ(subject.metric("Replaced reduce->join"), 0);
  EXPECT_TRUE(subject.MatchesReference());
}

TEST(FuseCells, RunsALambdaOfOneOperatorDirectlyWhicheverArgumentIsWhich) {
  const Types types = {{"a", Floats("x[5]")}, {"b", Floats("x[5],y[3]")}};
  for (const ScalarOpInfo& info : ScalarOps()) {
    for (const auto& [left, right] : {std::pair("x", "y"), {"y", "x"}, {"x", "x"}, {"y", "y"}}) {
      if (info.arity != 2) continue;
      const std::string body = info.symbol.empty()
                                   ? absl::StrCat(info.name, "(", left, ", ", right, ")")
                                   : absl::StrCat(left, " ", info.symbol, " ", right);
      const Subject subject(absl::StrCat("join(a, b, f(x, y)(", body, "))"), types);
      EXPECT_THAT(subject.kernels(Stage::kDocument), ElementsAre("direct")) << body;
      EXPECT_TRUE(subject.MatchesReference(0)) << body;
    }
  }
}

TEST(FuseCells, FusesAChainButNotAcrossStagesOrIntoALargerTensor) {
  const Types types = {{"d", Floats("x[5]")}, {"q", Floats("x[5]")}, {"e", Floats("x[5],y[3]")}};
  const Subject chain("sigmoid(d * 2 + 1) * exp(q - 1)", types);
  EXPECT_THAT(chain.kernels(Stage::kDocument), ElementsAre("cells"));
  EXPECT_THAT(chain.kernels(Stage::kQuery), ElementsAre("cells"));
  EXPECT_THAT(chain.kernels(Stage::kPair), ElementsAre("direct"));
  EXPECT_TRUE(chain.MatchesReference());
  EXPECT_THAT(Subject("exp(d) * e", types).kernels(Stage::kDocument),
              ElementsAre("direct", "direct"));
}

TEST(FoldConstants, FoldsWhatIsSafeForEveryNumber) {
  const Subject folded("if(2 > 1, d * (3 - 2), -d) + sum(tensor(x[2]):[1, 2])", {{"d", "double"}});
  EXPECT_EQ(folded.metric("Folded constants"), 3);
  EXPECT_EQ(folded.metric("Simplified operations"), 2);
  EXPECT_TRUE(folded.MatchesReference(0));
  for (const char* text : {"0 * d", "d - d", "!(d >= 1)", "d ^ 2"}) {
    EXPECT_TRUE(
        Subject(text, {{"d", Stage::kDocument}}, {{{"d", Tensor(NAN)}}}).MatchesReference(0))
        << text;
  }
}

TEST(Graph, ComputesASharedSubexpressionOnce) {
  const Subject subject("sum(d * q) * sum(d * q)",
                        {{"d", Floats("x[16]")}, {"q", Floats("x[16]")}});
  EXPECT_EQ(subject.metric("Shared subexpressions"), 1);
  EXPECT_THAT(subject.kernels(Stage::kPair), ElementsAre("dot", "direct"));
}

TEST(SplitConcatProducts, LeavesOnlyAnAdditionPerPair) {
  const Types types = {{"d", Floats("x[16]")},
                       {"q", Floats("x[8]")},
                       {"w", Floats("x[24],y[20]")},
                       {"wz", Floats("z[24],y[20]")},
                       {"c", Floats("y[20]")}};
  for (const char* text : {"sum(concat(d, q, x) * w, x) + c", "c + sum(w * concat(q, d, x), x)",
                           "sum(rename(concat(d, q, x), x, z) * wz, z)",
                           "sum(tensor<float>(b[1],z[24])(concat(d, q, x){x:(z)}) * wz, z)"}) {
    const Subject layer(text, types);
    EXPECT_EQ(layer.metric("Split concat products"), 1) << text;
    EXPECT_THAT(layer.kernels(Stage::kPair), ElementsAre("direct")) << text;
    EXPECT_TRUE(layer.MatchesReference()) << text;
  }
}

TEST(SplitConcatProducts, KeepsTheCastsAndBroadcastsOfConcat) {
  const Types types = {{"d", "tensor<int8>(x[4],z[2])"},
                       {"q", "double"},
                       {"p", Floats("x[3]")},
                       {"w", Floats("x[9],y[5]")}};
  const Subject layer("sum(concat(concat(concat(d, q * 9, x), p, x), 0.1, x) * w, x, z)", types);
  EXPECT_EQ(layer.metric("Split concat products"), 1);
  EXPECT_TRUE(layer.MatchesReference());
}

TEST(SplitConcatProducts, LeavesPartsOfOneStageTogether) {
  const Types types = {{"d", Floats("x[4]")}, {"e", Floats("x[4]")}, {"w", Floats("x[8],y[5]")}};
  EXPECT_EQ(Subject("sum(concat(d, e, x) * w, x)", types).metric("Split concat products"), 0);
}

TEST(FuseEpilogues, PutsBiasAndActivationInTheProduct) {
  const Types types = {{"d", Floats("x[16]")},
                       {"w", Floats("x[16],y[20]")},
                       {"c", Floats("y[20]")},
                       {"q", Floats("y[20]")}};
  for (const char* text : {"relu(sum(d * w, x) + c)", "sigmoid(c + sum(w * d, x))",
                           "map(sum(d * w, x) + c, f(v)(max(v, 0)))"}) {
    const Subject layer(text, types);
    EXPECT_EQ(layer.metric("Fused biases") + layer.metric("Fused activations"), 2) << text;
    EXPECT_THAT(layer.kernels(Stage::kDocument), ElementsAre("gemm")) << text;
    EXPECT_TRUE(layer.MatchesReference()) << text;
  }
  EXPECT_EQ(Subject("sum(d * w, x) + q", types).metric("Fused biases"), 0);
}

TEST(LiftGenerators, MakesViewsOfAffinePeeks) {
  const Types types = {{"d", Floats("x[4],y[6]")}};
  for (const char* text :
       {"tensor<float>(a[6],b[4])(d{x:(b), y:(a)})", "tensor<float>(a[2])(d{x:1, y:(5 - 3 * a)})",
        "tensor<float>(a[24])(d{x:(floor(a / 6)), y:(a % 6)})",
        "tensor<float>(a[4],b[3],c[2])(d{x:(a), y:(b * 2 + c)})",
        "tensor<float>(a[3],b[8])(d{x:((a * 8 + b) / 6), y:((a * 8 + b) % 6)})",
        "tensor<float>(a[4],k[3])(d{x:2, y:(a + k)})", "tensor<float>(a[4])(d{x:(a), y:(a)})"}) {
    const Subject view(text, types);
    EXPECT_EQ(view.metric("Lifted generators"), 1) << text;
    EXPECT_THAT(view.kernels(Stage::kDocument), IsEmpty()) << text;
    EXPECT_TRUE(view.MatchesReference(0)) << text;
  }
}

TEST(LiftGenerators, GathersTheRest) {
  const Types types = {{"d", Floats("n[5]")}, {"w", Floats("row[500],x[8]")}};
  const Subject lookup("tensor<float>(n[5],x[8])(w{row:(d{n:(n)} * 600), x:(x)})", types);
  EXPECT_THAT(lookup.kernels(Stage::kDocument), ElementsAre("direct", "gather"));
  EXPECT_LT(lookup.cost(Stage::kDocument), 200);
  EXPECT_TRUE(lookup.MatchesReference(0));
  EXPECT_TRUE(Subject("tensor<float>(n[9])(d{n:(n - 2.5)})", types).MatchesReference(0));
}

TEST(LiftGenerators, ConvolvesWithoutBuildingWindows) {
  const Types types = {
      {"d", Floats("h[9],i[8]")}, {"w", Floats("i[8],k[3],o[6]")}, {"c", Floats("i[8],k[3]")}};
  const std::string windows = "tensor<float>(h[4],i[8],k[3])(d{h:(2 * h + k), i:(i)})";
  const Subject full("sum(" + windows + " * w, i, k)", types);
  EXPECT_THAT(full.kernels(Stage::kDocument), ElementsAre("gemm"));
  EXPECT_TRUE(full.MatchesReference());
  const Subject depthwise("sum(" + windows + " * c, k)", types);
  EXPECT_THAT(depthwise.kernels(Stage::kDocument), ElementsAre("lanes"));
  EXPECT_TRUE(depthwise.MatchesReference());
}

TEST(FlattenConcats, CopiesEachCellOnce) {
  const Subject subject("concat(concat(a, b, x), concat(b, 2, x), x)",
                        {{"a", Floats("x[2],y[3]")}, {"b", Floats("y[3]")}});
  EXPECT_EQ(subject.metric("Flattened concats"), 2);
  EXPECT_THAT(subject.kernels(Stage::kDocument), ElementsAre("assemble"));
  EXPECT_TRUE(subject.MatchesReference(0));
}

TEST(RecognizeBitUnpacking, FindsBothOrders) {
  for (const char* text : {"unpack_bits(d)", "unpack_bits(d, int8, little)"}) {
    const Subject subject(text, {{"d", "tensor<int8>(k{},x[2],y[3])"}});
    EXPECT_THAT(subject.kernels(Stage::kDocument), ElementsAre("unpack")) << text;
    EXPECT_TRUE(subject.MatchesReference(0)) << text;
  }
}

TEST(Optimize, GivesTheSameValueWithEveryPassOff) {
  const Types types = {{"d", Floats("x[4]")}, {"q", Floats("x[4]")}, {"w", Floats("x[8],y[5]")}};
  const Subject subject("relu(sum(concat(d, tensor<float>(x[4])(q{x:(3 - x)}), x) * w, x) + 2 * 3)",
                        types, 5, {PassNames()});
  EXPECT_THAT(subject.program()->report().metrics(), IsEmpty());
  EXPECT_TRUE(subject.MatchesReference());
  Report report;
  EXPECT_THAT(std::string(Optimize(Graph(), {"nonsense"}, report).status().message()),
              testing::HasSubstr("fuse-cells"));
}

}  // namespace
}  // namespace rankex
