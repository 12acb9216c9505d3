#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "expression/binder.h"
#include "expression/builtins.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "expression/reference.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

class Inputs : public DeclaredInputs {
 public:
  std::string Declaration(const std::string& input) const override {
    return input == "query(u)" ? "declared on line 9" : "";
  }
};

// The value as a literal, or the error. Each function is written "name a b = body".
std::string Evaluate(const std::string& text, const std::vector<std::string>& functions = {},
                     const BindOptions& options = {}, const Limits& limits = {}) {
  InputValues values;
  Inputs inputs;
  for (const auto& [name, literal] : Cases{{"a", "5"},
                                           {"b", "7"},
                                           {"c", "4"},
                                           {"v", "tensor(x[3]):[1, -2, 2]"},
                                           {"w", "tensor(x[3]):[4, 2, 2]"},
                                           {"t", "tensor<float>(x[2],y[2]):[[1, 3], [3, 2]]"},
                                           {"m", "tensor(k{}):{p: 3, q: 1, 7: 2}"},
                                           {"query(u)", "tensor(x[2]):[1, 2]"},
                                           {"attribute(title)", "11"},
                                           {"random", "0.25"},
                                           {R"(f("a b",k,1.5).out.2)", "12"}}) {
    values[name] = *ParseLiteral(literal);
    inputs.Declare({name, values[name].type()});
  }
  Module module;
  module.AddConstant("half", Tensor(0.5));
  for (const std::string& function : functions) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(function, " = ");
    const std::vector<std::string> names = absl::StrSplit(sides.first, ' ');
    module.AddFunction(
        {names[0], {names.begin() + 1, names.end()}, *ParseExpression(sides.second)});
  }
  const absl::StatusOr<Expr> syntax = ParseExpression(text, limits);
  if (!syntax.ok()) return std::string(syntax.status().message());
  Graph graph(limits);
  Binder binder(graph, module, inputs, options);
  const absl::StatusOr<NodeId> node = binder.Bind(*syntax);
  if (!node.ok()) return std::string(node.status().message());
  EXPECT_EQ(binder.Bind(*ParseExpression(Print(*syntax))).value_or(kNoNode), *node)
      << Print(*syntax);
  const absl::StatusOr<Tensor> value = EvaluateReference(graph, *node, values);
  return value.ok() ? PrintLiteral(*value) : std::string(value.status().message());
}

void ExpectValues(const Cases& cases) {
  for (const auto& [text, expected] : cases) EXPECT_EQ(Evaluate(text), expected) << text;
}

TEST(Syntax, HasThePrecedenceOfVespasEvaluator) {
  ExpectValues({{"a * b % c", "3"},
                {"a <= b < c", "1"},
                {"-2 ^ 2", "4"},
                {"2 ^ 3 ^ 2", "512"},
                {"2 ^ -1", "0.5"},
                {"a - 1 - 2", "2"},
                {"a / 2 / 4", "0.625"},
                {"a && b", "1"},
                {"0 && a in [0] || 1", "1"},
                {"a + 2 in [7]", "1"},
                {"--a", "5"},
                {"-!0", "-1"},
                {"!v{x:0}", "0"},
                {"(2 ^ 3) ^ 2", "64"},
                {"a - (b - c)", "2"},
                {"1 ~= 1.0000001", "1"},
                {"1 ~= 1.0000002", "0"},
                {"-7 % 4", "-3"}});
}

TEST(Syntax, TakesWhatEitherOfVespasParsersTakes) {
  ExpectValues(
      {{"1. + 1e1 + 1.5f + 010", "22.5"},
       {"a # comment\n + 1", "6"},
       {"sum($u)", "3"},
       {"if(a, 1, 2, 0.3)", "1"},
       {"if(0 / 0, 1, 2)", "1"},
       {"if(v, true, false)", "1"},
       {"switch(a) { case 4: 1, case 5: 2, default: 3 }", "2"},
       {"'x' == \"\\x78\"", "1"},
       {"\"é\" in ['e', 'é']", "1"},
       {"a in [half * 10]", "1"},
       {"v[1]", "-2"},
       {"m{p}", "3"},
       {"m{k:(b + 0.9)}", "2"},
       {"m{k:'none'}", "0"},
       {"v{x:(a)}", "0"},
       {"t{x:1}{y:0}", "3"},
       {"f( 'a b', \"k\", 1.50 ).out.2", "12"},
       {"constant(half)", "0.5"},
       {"tensor(y[2],x[3]):[[1,2,3],[4,5,a]]", "tensor(x[3],y[2]):[[1, 4], [2, 5], [3, 5]]"},
       {"tensor(x[2],y[2]):[1,2,3,4]", "tensor(x[2],y[2]):[[1, 2], [3, 4]]"},
       {"tensor(x[3]):[1]", "tensor(x[3]):[1, 0, 0]"},
       {"tensor(x[2],k{}):[{a-b:1}, {a-b:2}]", "tensor(k{},x[2]):{\"a-b\": [1, 2]}"},
       {"tensor(x[2],k{}):{01:[1,a]}", "tensor(k{},x[2]):{\"01\": [1, 5]}"},
       {"tensor<int8>(x[2]):{{x:1}:200}", "tensor<int8>(x[2]):[0, -56]"}});
}

// Each value is worked out by hand from the composite's definition.
TEST(Composites, MeanTheirDefinitions) {
  const Cases cases = {
      {"sum(t, x)", "tensor<float>(y[2]):[4, 5]"},
      {"avg(t)", "2.25"},
      {"count(m)", "3"},
      {"prod(v)", "-4"},
      {"median(t)", "2.5"},
      {"max(t, y)", "tensor<float>(x[2]):[3, 3]"},
      {"min(v, x)", "-2"},
      {"max(v, 0)", "tensor(x[3]):[1, 0, 2]"},
      {"max(rename(v, x, a), a)", "tensor(a[3]):[5, 5, 5]"},
      {"argmax(t)", "tensor<float>(x[2],y[2]):[[0, 1], [1, 0]]"},
      {"argmin(t, y)", "tensor<float>(x[2],y[2]):[[1, 0], [0, 1]]"},
      {"l1_normalize(v, x)", "tensor(x[3]):[1, -2, 2]"},
      {"l2_normalize(v, x) * 3", "tensor(x[3]):[1, -2, 2]"},
      {"softmax(log(w), x)", "tensor(x[3]):[0.5, 0.25, 0.25]"},
      {"matmul(v, w, x)", "4"},
      {"xw_plus_b($u, t, 1, x)", "tensor(y[2]):[8, 8]"},
      {"euclidean_distance(v, w, x)", "5"},
      {"cosine_similarity(v, tensor(x[3]):[0, 0, 4], x) * 3", "2"},
      {"expand(a, z)", "tensor<float>(z[1]):[5]"},
      {"top(2, m)", "tensor(k{}):{7: 2, p: 3}"},
      {"range(x[2],y[3])", "tensor(x[2],y[3]):[[0, 1, 2], [1, 2, 3]]"},
      {"diag<int8>(x[2],y[2])", "tensor<int8>(x[2],y[2]):[[1, 0], [0, 1]]"},
      {"random(x[2])", "tensor(x[2]):[0.25, 0.25]"},
      {"unpack_bits(tensor<int8>(x[1]):[-126])", "tensor<float>(x[8]):[1, 0, 0, 0, 0, 0, 1, 0]"},
      {"unpack_bits(tensor<int8>(k{},s[1]):{a:[3]}, double, little)",
       "tensor(k{},s[8]):{a: [1, 1, 0, 0, 0, 0, 0, 0]}"},
      {"abs(v)", "tensor(x[3]):[1, 2, 2]"},
      {"square(v)", "tensor(x[3]):[1, 4, 4]"},
      {"round(tensor(x[3]):[-2.5, 2.5, 0.49999999999999994])", "tensor(x[3]):[-2, 3, 0]"},
      {"sign(v - 1)", "tensor(x[3]):[1, -1, 1]"}};
  ExpectValues(cases);
  for (const Builtin& composite : Composites()) {
    EXPECT_TRUE(std::any_of(
        cases.begin(), cases.end(),
        [&](const auto& c) { return c.first.starts_with(std::string(composite.name)); }))
        << composite.name << " has no case";
  }
}

TEST(Functions, TakeValuesNamesAndDimensions) {
  EXPECT_EQ(Evaluate("twice(twice(v))", {"twice a = a + a"}), "tensor(x[3]):[4, -8, 8]");
  EXPECT_EQ(Evaluate("one + one() + rankingExpression(one)", {"one = 1"}), "3");
  EXPECT_EQ(Evaluate("outer(title)", {"outer f = field(f)", "field g = attribute(g)"}), "11");
  EXPECT_EQ(Evaluate("title", {"title = field(title)", "field g = attribute(g)"}), "11");
  EXPECT_EQ(Evaluate("total(t, y)", {"total s d = sum(s, d) + max(s, d)"}),
            "tensor<float>(x[2]):[7, 8]");
  EXPECT_EQ(Evaluate("scale(v, 2)", {"scale s k = map(s, f(x)(x * k))"}),
            "tensor(x[3]):[2, -4, 4]");
  EXPECT_EQ(Evaluate("exp(1) + sum(softmax(v, x)) > 0", {"exp x = x", "sum = 0"}), "1");
}

TEST(Functions, DoNotCaptureTheCallersIndexes) {
  EXPECT_EQ(Evaluate("tensor(x[2])(sum(ramp(x)))", {"ramp n = tensor(x[3])(10 * n + x)"}),
            "tensor(x[2]):[3, 33]");
}

TEST(Functions, AreExpandedOnceAndWithoutRecursion) {
  std::vector<std::string> doubling = {"f0 = a"};
  for (int i = 1; i <= 20'000; ++i)
    doubling.push_back(absl::StrCat("f", i, " = (f", i - 1, " + f", i - 1, ") / 2"));
  EXPECT_EQ(Evaluate("f20000", doubling), "5");

  std::vector<std::string> growing = {"g0 x = x"};
  for (int i = 1; i <= 60; ++i)
    growing.push_back(absl::StrCat("g", i, " x = g", i - 1, "(x + 1) + g", i - 1, "(x * 2)"));
  EXPECT_THAT(Evaluate("g60(a)", growing, {}, {.nodes = 10'000}),
              HasSubstr("expands to more than 10000"));
  EXPECT_THAT(Evaluate("p", {"p = q + 1", "q = p"}),
              HasSubstr("function p calls itself: p -> q -> p"));
  EXPECT_THAT(Evaluate("p(1)", {"p x = p(x + 1)"}), HasSubstr("function p calls itself"));
}

TEST(Join, CutsToTheSmallerSizeOnlyWhenAsked) {
  const BindOptions older{.join_to_smaller_size = true};
  EXPECT_THAT(Evaluate("tensor(x[1]):[3] * v"),
              HasSubstr("cannot join dimension x of size 1 with size 3"));
  EXPECT_EQ(Evaluate("tensor(x[1]):[3] * v", {}, older), "tensor(x[1]):[3]");
  EXPECT_EQ(Evaluate("join(m * v, $u, f(p, q)(p + q)){k:p}", {}, older), "tensor(x[2]):[4, -4]");
}

TEST(Errors, ShowThePlaceTheOperandsAndTheirTypes) {
  EXPECT_EQ(Evaluate("1 +\n  sum(query(u) * v)"),
            "<expression>:2:16: cannot join dimension x of size 2 with size 3\n"
            "    sum(query(u) * v)\n"
            "        ~~~~~~~~ ^ ~\n"
            "  query(u) is tensor(x[2]), declared on line 9\n"
            "  v is tensor(x[3])");
  EXPECT_EQ(Evaluate("'é' + * 2"),
            "<expression>:1:7: unexpected \"*\"; expected a value\n"
            "    'é' + * 2\n"
            "          ^");
}

TEST(Errors, SayWhatToDo) {
  for (const auto& [text, expected] :
       Cases{{"sigmod(a)", "did you mean 'sigmoid'?"},
             {"attribute(titel)", "did you mean 'attribute(title)'?"},
             {"sum(rename(v, x, token), tokens)", "did you mean 'token'?"},
             {"scoer", "did you mean 'score'?"},
             {"max(v)", "write reduce(tensor, max)"},
             {"reduce(v, mean)", "use avg, count"},
             {"join(v, w, f(x)(x))", "join is written join(a, b, f(x, y)(...))"},
             {"(a", "the expression ends too soon"},
             {"map(v, f(x)(x + a))", "a lambda sees only its own arguments, not a"},
             {"'abc", "no closing quote"},
             {"tensor(i[2])(map(v, f(x)(i)){x:0})", "a lambda sees only its own arguments, not i"},
             {"tensor(i[2])(v{x:i})", "write (i) for its value"},
             {"v{x:3}", "index 3 is outside x[3]"},
             {"if(a, v, m)", "must have one type"},
             {"f(x, x)(x)", "parameter x occurs twice"},
             {"t[0]", "name the dimension"},
             {"a in [b]", "only constant numbers"},
             {"cosine_similarity(m, m, k)", "needs the indexed dimension k"},
             {"a == 'caf\xE9'", "save the file as UTF-8"},
             {"a × 2", "unexpected character"},
             {"score(1)", "score() takes 0 arguments, not 1"},
             {std::string(100'000, '(') + "1", "brackets nest more than 1000 deep"}}) {
    EXPECT_THAT(Evaluate(text, {"score = 1"}), HasSubstr(expected));
  }
}

TEST(Comments, EndWithAnyKindOfLine) {
  ExpectValues({{"a # one\n+ b # two\r\n+ c # three\r+ 1", "17"}});
}

TEST(ReferenceEvaluator, GivesUpOnEndlessWork) {
  EXPECT_THAT(Evaluate("tensor(x[30])(sum(tensor(y[30])(sum(tensor(z[30])(x * y * z)))))", {}, {},
                       {.cells = 30}),
              HasSubstr("more than 1024 times 30 operations"));
}

}  // namespace
}  // namespace rankex
