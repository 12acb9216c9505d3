// Random well-typed expressions over the whole language. RANKEX_PROPERTY_SEEDS=1000 tries more.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "expression/unbind.h"
#include "optimizer/optimize.h"
#include "tests/subject.h"

namespace rankex {
namespace {

// Choices are separated by `|`. After a `$`, a letter picks from this table, or else:
//   T any value, S a scalar, = the last value again, D one of its dimensions,
//   G a generator, M a subspace lambda over it.
const std::map<char, std::string>& Choices() {
  static const auto* const choices = new std::map<char, std::string>{
      {'E',
       "($T $O $T)|($T * $T)|($T $O $N)|$U($T)|max($T, $T)|map($T, f(a)($U(a) $O $N))|($T in [1, "
       "-0.5, 2])|"
       "join($T, $T, f(a, b)($L))|merge($T, $T, f(a, b)($L))|merge($T, -$=, f(b, a)($L))|"
       "reduce($T, $A)|reduce($T, $A, $D)|reduce($T, $A, $D, $D)|reduce(join($T, $T, f(a, b)($L)), "
       "$A, $D)|"
       "sum($T * $T, $D)|sum($T * $T, $D)|sum($T * $T, $D, $D)|sum($T * $T)|relu(sum($T * $T, $D) "
       "+ $T)|"
       "reduce(sum($T * $T, $X), $A, $K)|sum(hamming($T, $T), $D)|sum(concat($T, $T, u) * $T, u)|"
       "rename($T, $D, $X)|rename($T, ($D, $D), ($X, $K))|rename($T, $D, $K)|concat($T, $T, $X)|"
       "concat(concat($T, $T, u), $T, u)|cell_cast($T, $C)|cell_order($T, $H)|unpack_bits($T)|"
       "($T){$D:$I}|($T){$D:($S)}|($T){$D:($S), $D:$I}|if($S > 0, $T, $T)|if($T, $T, $= * 2)|"
       "if($S < 1, $T, merge($=, $=, f(a, b)(a + b)))|if($S, $S, sum($T * $T))|"
       "tensor<$C>(x[3]):[$S, 1, $S]|tensor<$C>(k{},y[2]):{a:[$S, 2], 1:[0, $S]}|$G|$G|$G|"
       "map_subspaces($T, $M)|filter_subspaces($T, $M)|top(2, $T)"},
      {'R',
       "$U(($T / 3))|($T / $T)|exp($T / 8)|sigmoid(sum($T * $T, $D))|tanh($T)|softmax($T / 8, $D)"},
      {'O', "+|-|*|<|>=|==|!=|&&"},
      {'U', "relu|floor|fabs|-|!|ceil"},
      {'L', "b - a|a * a|a * b|b * a|if(a > b, a, b + 1)|a + b|min(a, b) * 2|b"},
      {'A', "sum|sum|max|min|count|median|avg|prod"},
      {'C', "double|float|float|bfloat16|int8"},
      {'H', "max|min"},
      {'N', "2|0.5|-1|0"},
      {'I', "0|1|a"},
      {'X', "x|y|z|z|u"},
      {'K', "k|m"},
      {'P', "i|j|i + j|2 * i - 1|2 - i|floor((i * 2 + j) / 3)|(i * 2 + j) % 3|i / 2|j * 8 + i"},
      {'V', "($T){$D:($P)}|($T){$D:($P), $D:($P)}|($T){$D:($P), $D:($P), $D:($P)}|($P)|$E|$E"},
      {'Y',
       "x[3]|y[2]|z[17]|x[3],y[2]|x[3],z[17]|u[6],z[17]|u[6]|x[3],y[2],z[17]|k{}|k{}|m{}|k{},m{}|"
       "k{},x[3]|k{},z[17]|m{},z[17]|k{},m{},z[17]|m{},u[6],z[17]"},
  };
  return *choices;
}

struct Term {
  std::string text;
  TensorType type;
};

// Builds expressions bottom up from a pool, keeping those that bind.
class Inventor {
 public:
  explicit Inventor(int seed) : random_(seed), exact_(kDocuments), rough_(kDocuments) {
    for (int i = 0; i < 12; ++i) {
      const std::string name = absl::StrCat("in", i);
      const TensorType type = *TensorType::Parse(i < 2 ? "double" : Fill("tensor<$C>($Y)"));
      pool_.push_back({name, type});
      inputs_.Declare({name, type});
      for (InputValues& values : exact_) values[name] = RandomTensor(type, random_, true);
      for (InputValues& values : rough_) values[name] = RandomTensor(type, random_);
      for (auto* documents : {&exact_, &rough_}) {
        documents->back()[name] = WithNan(documents->back()[name], random_);
      }
    }
  }

  void CheckOne() {
    const Term term = Invent(random_() % 8 == 0 ? "$R" : "$E");
    SCOPED_TRACE(term.text);
    CheckPrinting(term.text);
    bool tame = true;
    for (const std::string& instruction_set : InstructionSets()) {
      std::map<std::string, Stage> stages;
      std::string description;
      for (const auto& [name, value] : exact_[0]) {
        // Half are the document's, since that is where most can go wrong.
        const auto stage = static_cast<Stage>(random_() % 2 == 0 ? 1 : random_() % 4);
        if (!absl::StrContains(term.text, name)) continue;
        stages[name] = stage;
        absl::StrAppend(&description, name, " ", value.type().ToString(), " ", StageName(stage),
                        "; ");
      }
      CompileOptions options{.instruction_set = instruction_set};
      if (random_() % 3 == 0)
        options.disabled_passes = {PassNames()[random_() % PassNames().size()]};
      SCOPED_TRACE(description +
                   (options.disabled_passes.empty() ? "" : options.disabled_passes[0]));
      const Subject subject(term.text, stages, exact_, options);
      ASSERT_TRUE(subject.MatchesReference());
      ASSERT_TRUE(Subject(term.text, stages, rough_, options).IsRepeatable());
      for (const Tensor& value : subject.Evaluate()) tame = tame && IsTame(value);
    }
    // Rounding would let a later comparison go either way, so only exact terms are built on.
    const bool rounds = absl::StrContains(term.text, "/ ") || absl::StrContains(term.text, "avg") ||
                        absl::StrContains(term.text, "tanh") ||
                        absl::StrContains(term.text, "sigmoid");
    if (tame && !rounds && term.text.size() < 150) pool_.push_back(term);
  }

 private:
  static constexpr size_t kDocuments = 5;  // The last has NaN in every input.

  static bool IsTame(const Tensor& value) {
    for (size_t i = 0; i < value.cell_count(); ++i) {
      if (std::isnan(value.cell(i))) continue;
      if (!(std::fabs(value.cell(i)) <= 64) || std::fmod(value.cell(i) * 16, 1) != 0) return false;
    }
    return true;
  }

  absl::StatusOr<NodeId> Bind(const std::string& text, const Module& module = {}) {
    const absl::StatusOr<Expr> syntax = ParseExpression(text);
    return syntax.ok() ? Binder(graph_, module, inputs_).Bind(*syntax) : syntax.status();
  }

  void CheckPrinting(const std::string& text) {
    const NodeId node = *Bind(text);
    EXPECT_EQ(Bind(Print(*ParseExpression(text))).value_or(kNoNode), node);
    Module shared;
    const std::string printed = Print(Unbind(graph_, node, shared));
    Module parsed;
    for (const Function& function : shared.functions()) {
      parsed.AddFunction({function.name, {}, *ParseExpression(Print(function.body))});
    }
    EXPECT_EQ(Bind(printed, parsed).value_or(kNoNode), node) << printed;
  }

  Term Invent(const std::string& pattern) {
    while (true) {
      const std::string text = Fill(pattern);
      const absl::StatusOr<NodeId> node = Bind(text);
      if (node.ok() && graph_.type(*node).subspace_size() <= 1000)
        return {text, graph_.type(*node)};
    }
  }

  // Fills a pattern from a pool of terms over some variables, which are declared as if inputs.
  std::string Inside(std::vector<Term> pool, const std::vector<Term>& variables,
                     const char* pattern) {
    if (depth_ == 2) return "1";
    ++depth_;
    const DeclaredInputs outer = inputs_;
    for (const Term& variable : variables) inputs_.Declare({variable.text, variable.type});
    pool.insert(pool.end(), variables.begin(), variables.end());
    std::swap(pool, pool_);
    for (int i = 0; i < 2; ++i) {
      const Term term = Invent(pattern);
      const bool rounds =
          absl::StrContains(term.text, "avg") || absl::StrContains(term.text, "prod");
      if (!rounds) pool_.insert(pool_.end(), 1 + pool_.size() / 2, term);
    }
    std::string text = pool_.back().text;
    pool_ = std::move(pool);
    inputs_ = outer;
    --depth_;
    return text;
  }

  std::string Pick(char letter, Term& last) {
    if (letter == 'T' || letter == 'S') {
      for (int tries = 0; tries == 0 || (letter == 'S' && tries < 20 && !last.type.is_scalar());
           ++tries) {
        last = pool_[random_() % pool_.size()];
      }
    }
    if (letter == 'T' || letter == 'S' || letter == '=') return last.text;
    if (letter == 'D') {
      return last.type.is_scalar()
                 ? "x"
                 : last.type.dimensions()[random_() % last.type.dimensions().size()].name;
    }
    if (letter == 'M') {
      return absl::StrCat("f(s)(", Inside({{"2", {}}}, {{"s", last.type.SubspaceType()}}, "$E"),
                          ")");
    }
    if (letter == 'G') {
      return absl::StrCat(Fill("rename(tensor<$C>(i[3],j[2])(sum("),
                          Inside(pool_, {{"i", {}}, {"j", {}}}, "$V"), ")), (i, j), (x, y))");
    }
    const std::vector<std::string> choices = absl::StrSplit(Choices().at(letter), '|');
    return Fill(choices[random_() % choices.size()]);
  }

  std::string Fill(const std::string& pattern) {
    std::string text;
    Term last;
    for (size_t i = 0; i < pattern.size(); ++i) {
      text += pattern[i] == '$' ? Pick(pattern[++i], last) : std::string(1, pattern[i]);
    }
    return text;
  }

  std::mt19937 random_;
  std::vector<InputValues> exact_;
  std::vector<InputValues> rough_;
  std::vector<Term> pool_;
  DeclaredInputs inputs_;
  Graph graph_;
  int depth_ = 0;
};

TEST(RandomExpressions, MatchTheReferenceAndPrintBackAndIgnoreTheirNeighbours) {
  const char* wanted = std::getenv("RANKEX_PROPERTY_SEEDS");
  const int seeds = wanted != nullptr ? std::stoi(wanted) : 8;
  for (int seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(absl::StrCat("seed ", seed));
    Inventor inventor(seed);
    for (int i = 0; i < 50 && !HasFailure(); ++i) inventor.CheckOne();
  }
}

}  // namespace
}  // namespace rankex
