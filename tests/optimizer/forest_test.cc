#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "eval/scorer.h"
#include "expression/binder.h"
#include "expression/parser.h"
#include "expression/reference.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Numbers = std::vector<double>;

// An expression over the document's a, b, c and t, and the query's q and r.
class Formula {
 public:
  explicit Formula(const std::string& text, const Module& module = {}) {
    DeclaredInputs inputs({{"a"},
                           {"b"},
                           {"c"},
                           {"t", TensorType::Parse("tensor(x[99])").value()},
                           {"q", {}, Stage::kQuery},
                           {"r", {}, Stage::kQuery}});
    root_ = Binder(graph_, module, inputs).Bind(ParseExpression(text).value()).value();
  }

  std::shared_ptr<const Program> Compile(const std::string& instruction_set = "") const {
    return Program::Compile(graph_, {root_}, {.instruction_set = instruction_set}).value();
  }

  // The stage of each forest.
  std::vector<Stage> Forests() const {
    std::vector<Stage> stages;
    for (const Step& step : Compile()->steps()) {
      if (step.kernel == "forest") stages.push_back(step.stage);
    }
    return stages;
  }

  Tensor Reference(const InputValues& values) const {
    return EvaluateReference(graph_, root_, values).value();
  }

 private:
  Graph graph_;
  NodeId root_;
};

// Random trees whose thresholds and members are multiples of 1/2, and values on and around those.
class Generator {
 public:
  Generator(int thresholds, std::string features)
      : thresholds_(thresholds), features_(std::move(features)) {}

  // With whole leaves, a sum is exact in any order.
  std::string Trees(int count, int leaves, bool whole = true) {
    std::vector<std::string> trees(count);
    for (std::string& tree : trees) tree = Tree(leaves, whole);
    return absl::StrJoin(trees, " + ");
  }

  double Value() {
    constexpr double kOdd[] = {NAN, NAN, INFINITY, -INFINITY, 0.0, -0.0};
    if (Below(6) == 0) return kOdd[Below(6)];
    const double x = Threshold();
    return Below(2) == 0 ? x : std::nextafter(x, Below(2) == 0 ? 1e300 : -1e300);
  }

  // Each level has one condition.
  std::string SymmetricTree(int depth) {
    std::vector<std::string> level(size_t{1} << depth);
    for (std::string& leaf : level) leaf = Tree(1, true);
    for (; level.size() > 1; level.resize(level.size() / 2)) {
      const std::string condition = Condition();
      for (size_t i = 0; i < level.size() / 2; ++i) {
        level[i] = absl::StrCat("if(", condition, ",", level[2 * i], ",", level[2 * i + 1], ")");
      }
    }
    return level[0];
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }
  double Threshold() { return Below(thresholds_) / 2.0 - 3; }

  std::string Condition() {
    const char* const kComparisons[] = {"<", "<=", ">", ">=", "<", "<=", ">", ">=", "==", "!="};
    const std::string x = features_.substr(Below(static_cast<int>(features_.size())), 1);
    const char* op = kComparisons[Below(10)];
    const std::string bound = Below(30) > 0 ? PrintNumber(Threshold()) : Below(2) ? "1/0" : "-1/0";
    Numbers members(1 + Below(thresholds_ / 4));
    switch (Below(20)) {
      case 0:
        return absl::StrCat("isNan(", x, ")");
      case 1:
        return absl::StrCat("isNan(", x, ") || ", x, op, bound);
      case 2:
        return absl::StrCat("!(", x, op, bound, ")");
      case 3:
        return absl::StrCat(bound, op, x);
      case 4:
        return Below(2) == 0 ? x : absl::StrCat(x, op, "a");
      case 5:
        for (double& member : members) member = Threshold();
        return absl::StrCat(x, " in [", absl::StrJoin(members, ","), "]");
      default:
        return absl::StrCat(x, op, bound);
    }
  }

  std::string Tree(int leaves, bool whole) {
    if (leaves == 1) return PrintNumber(Below(1000000) / (whole ? 1.0 : 977.0));
    const int left = 1 + Below(leaves - 1);
    std::string text = absl::StrCat("if(", Condition(), ",");
    absl::StrAppend(&text, Tree(left, whole), ",");
    return absl::StrCat(text, Tree(leaves - left, whole), ")");
  }

  std::mt19937 random_{1};
  int thresholds_;
  std::string features_;
};

struct Data {
  Data(Generator& generator, size_t count) {
    for (const char* name : {"a", "b", "c", "q", "r"}) {
      for (size_t i = 0; i < count; ++i) columns[name].push_back(generator.Value());
    }
  }

  InputValues Row(size_t query, size_t document) const {
    InputValues values;
    for (const auto& [name, column] : columns) {
      values[name] = Tensor(column[name >= "q" ? query : document]);
    }
    return values;
  }

  // Every document's score, in calls of `batch` documents.
  Numbers Score(Scorer& scorer, size_t query, size_t batch) const {
    std::vector<Tensor> values;
    for (const Input& input : scorer.program().query_inputs()) {
      values.emplace_back(columns.at(input.name)[query]);
    }
    EXPECT_TRUE(scorer.SetQuery(values).ok());
    Numbers scores(columns.at("a").size());
    for (size_t first = 0; first < scores.size(); first += batch) {
      std::vector<ColumnView> views;
      for (const Input& input : scorer.program().document_inputs()) {
        views.push_back({columns.at(input.name).data() + first});
      }
      const absl::Span<double> part = absl::MakeSpan(scores).subspan(first, batch);
      EXPECT_TRUE(scorer.Score({.columns = views, .count = part.size()}, part).ok());
    }
    return scores;
  }

  std::map<std::string, Numbers> columns;
};

void ExpectReferenceScores(const Formula& formula, Generator& generator) {
  constexpr size_t kDocuments = 150;
  const Data data(generator, kDocuments);
  std::vector<Numbers> expected(3);
  for (size_t query = 0; query < expected.size(); ++query) {
    for (size_t i = 0; i < kDocuments; ++i) {
      expected[query].push_back(formula.Reference(data.Row(query, i)).AsDouble());
    }
  }
  for (const std::string& instruction_set : InstructionSets()) {
    Scorer scorer(formula.Compile(instruction_set));
    for (size_t query = 0; query < expected.size(); ++query) {
      for (const size_t batch : {kDocuments, size_t{1}}) {
        EXPECT_THAT(data.Score(scorer, query, batch),
                    testing::Pointwise(testing::NanSensitiveDoubleEq(), expected[query]))
            << instruction_set << ", in batches of " << batch;
      }
    }
  }
}

TEST(Forest, ReachesTheReferencesLeaves) {
  const struct {
    int trees;
    int leaves;
    int thresholds;
    const char* features;
  } cases[] = {
      {40, 9, 12, "abc"},     {40, 9, 12, "abqr"},   // Few thresholds, so values often lie on them.
      {40, 40, 1200, "a"},                           // Several pages of thresholds and of members.
      {2, 256, 40, "abc"},    {2, 257, 40, "abcq"},  // As large as one sweep takes, and larger.
      {1, 2500, 40, "abcqr"},                        // Too large to sweep.
  };
  for (const auto& shape : cases) {
    SCOPED_TRACE(shape.leaves);
    Generator generator(shape.thresholds, shape.features);
    const Formula formula(generator.Trees(shape.trees, shape.leaves) + "+" + generator.Trees(9, 3));
    EXPECT_THAT(formula.Forests(), testing::Not(IsEmpty()));
    ExpectReferenceScores(formula, generator);
  }
}

TEST(Forest, ReachesTheLeavesOfSymmetricTrees) {
  for (const char* features : {"abc", "abcqr"}) {
    Generator generator(12, features);
    // Tables of one byte in groups and alone, of two bytes, and an ordinary tree among them.
    std::string text = generator.Trees(1, 9);
    for (const int depth : {2, 3, 4, 5, 6, 8, 9, 3, 11, 2})
      text += "+" + generator.SymmetricTree(depth);
    const Formula formula(text);
    EXPECT_THAT(formula.Forests(), testing::Not(IsEmpty()));
    ExpectReferenceScores(formula, generator);
  }
}

TEST(Forest, GivesTheSameBitsForAnyBatchAndInstructionSet) {
  Generator generator(100, "abcq");
  const Formula formula(generator.Trees(1, 2100, false) + "+" + generator.Trees(30, 20, false) +
                        "+" + generator.Trees(1, 400, false));
  const Data data(generator, 600);
  Scorer best(formula.Compile());
  const Numbers expected = data.Score(best, 0, 600);
  for (const std::string& instruction_set : InstructionSets()) {
    Scorer scorer(formula.Compile(instruction_set));
    for (const size_t batch : {1, 7, 129, 600}) EXPECT_EQ(data.Score(scorer, 0, batch), expected);
  }
}

constexpr char kTree[] = "if(a < 1, if(b > 0, 1, 2), if(c <= 1, 4, 8))";
constexpr char kOtherTree[] = "if(b < 1, 16, if(a in [0, 1], 32, 64))";

TEST(Forest, IsFoundAmongOtherTermsAndFactors) {
  Generator generator(12, "abc");
  const Formula formula(
      absl::StrCat("isNan(a) - 0.5 * ", kTree, " - (isNan(b) - -", kOtherTree, " / 4) + ", kTree));
  EXPECT_THAT(formula.Forests(), ElementsAre(Stage::kDocument));
  EXPECT_EQ(formula.Compile()->report()["Trees in forests"], 3);
  ExpectReferenceScores(formula, generator);
}

TEST(Forest, KeepsTheDigitsOfOtherTerms) {
  const Formula formula(absl::StrCat(kTree, " + (q - r) + ", kOtherTree));
  const Tensor zero(0.0);
  const Tensor large(1e20);
  const InputValues values = {{"a", zero}, {"b", zero}, {"c", zero}, {"q", large}, {"r", large}};
  EXPECT_EQ(EvaluateOnce(formula.Compile(), values).value()[0].AsDouble(), 18);
}

TEST(Forest, LeavesTreesOfTheQueryToTheQueryStage) {
  const Formula formula(absl::StrCat(kTree, " + if(q < 1, if(r < 1, 1, 2), 3) + ", kOtherTree));
  EXPECT_THAT(formula.Forests(), ElementsAre(Stage::kQuery, Stage::kDocument));
}

TEST(Forest, LeavesAloneWhatIsBetterAsIfs) {
  EXPECT_THAT(Formula("if(a < 1, 1, 2) + if(b < 1, 3, 4)").Forests(), IsEmpty());
  EXPECT_THAT(Formula(absl::StrCat(kTree, " + if(a < 9, 0, if(sum(exp(t)) < 1, 1, 2))")).Forests(),
              IsEmpty());
}

TEST(Forest, DoesNotSpellOutSubtreesThatDouble) {
  Module module;
  module.AddFunction({"f0", {}, ParseExpression(kTree).value()});
  module.AddFunction({"g0", {}, ParseExpression(kOtherTree).value()});
  for (int i = 0; i < 60; ++i) {
    for (const char* name : {"f", "g"}) {
      const std::string body =
          absl::StrCat("if(", *name == 'f' ? "a" : "b", " < ", i - 58, ", f", i, ", g", i, ")");
      module.AddFunction({absl::StrCat(name, i + 1), {}, ParseExpression(body).value()});
    }
  }
  Generator generator(12, "abc");
  ExpectReferenceScores(Formula("f60", module), generator);
}

TEST(Forest, TakesATreeOfAnyDepth) {
  Module module;
  module.AddFunction({"f0", {}, 0.0});
  for (int i = 1; i <= 5000; ++i) {
    const Expr below = Name(absl::StrCat("f", i - 1));
    module.AddFunction(
        {absl::StrCat("f", i), {}, If(Apply(ScalarOp::kLess, Name("a"), i), below, i)});
  }
  const Formula formula("f5000", module);
  EXPECT_THAT(formula.Forests(), ElementsAre(Stage::kDocument));
  EXPECT_EQ(EvaluateOnce(formula.Compile(), {{"a", Tensor(7.5)}}).value()[0].AsDouble(), 7);
}

TEST(Forest, ScoresTheCellsOfAGenerator) {
  Generator generator(12, "abc");
  for (const char* cell : {"(a + x)", "(q + x + y)", "y"}) {
    const Formula formula(absl::StrCat("sum(tensor(x[5],y[3])((x + 2 * y) * (", kTree, " + if(",
                                       cell,
                                       " < 2, if(r < 0, 16, 32), if(b * x > 1, 64, 128)))))"));
    EXPECT_THAT(formula.Forests(), ElementsAre(Stage::kPair));
    ExpectReferenceScores(formula, generator);
  }
}

}  // namespace
}  // namespace rankex
