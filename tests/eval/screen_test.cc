// A screen's bounds hold for the bits of every score. RANKEX_PROPERTY_SEEDS=1000 tries more.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "eval/screener.h"
#include "tests/subject.h"

namespace rankex {
namespace {

constexpr size_t kDocuments = 96;

const Types& Inputs() {
  static const auto* const types = new Types{{"d", "tensor<float>(x[70])"},
                                             {"half", "tensor<bfloat16>(x[70])"},
                                             {"full", "tensor(x[70])"},
                                             {"tokens", "tensor<float>(t{},x[70])"},
                                             {"grid", "tensor<float>(t[3],x[70])"},
                                             {"gate", "tensor<float>(h[65])"},
                                             {"age", "double"},
                                             {"p", "double"},
                                             {"q", "tensor<float>(x[70])"},
                                             {"qh", "tensor<float>(h[65])"},
                                             {"qt", "tensor<float>(s{},x[70])"},
                                             {"qw", "tensor<float>(h[65],x[70])"},
                                             {"w1", "tensor<float>(h[65],x[70])"},
                                             {"w2", "tensor<float>(g[65],h[65])"},
                                             {"c", "tensor<float>(h[65])"}};
  return *types;
}

// Choices are separated by `|`, and `$` and a letter stand for another. S is a number, H a vector
// along h, and X one along x.
const std::map<char, std::string>& ScreenChoices() {
  static const auto* const choices = new std::map<char, std::string>{
      {'S',
       "$R|$R|$R|$R|$F($R)|$F($R / 8)|($R $O $N)|($N $O $R)|($R $O $R)|max($R, $S)|min($N, $S)|"
       "if(age > 0, $R, $N)|pow(fabs($R) + 1, $N)|($S + $F(age))"},
      {'R',
       "sum($H * $V)|sum($H * $V)|reduce($H, $A)|sum($H * $H)|$H{h:3}|sum($X * q)|"
       "sum(reduce(sum(tokens * qt, x), $A, t))|sum(reduce(sum(qt * tokens, x), max, t))|"
       "reduce(sum($U(sum($T * $W, x)) * $V, h), $A)|reduce(sum(grid * q, x), $A)|"
       "reduce(sum($X * qt, x), $A)|reduce(concat($H, $V, h), $A)"},
      {'H',
       "sum($X * $W, x)|sum($W * $X, x)|$U(sum($X * $W, x) + $V)|relu(sum($X * $W, x) + $V)|"
       "relu(sum($X * $W, x) + $V)|rename(sum($H * w2, h), g, h)|"
       "rename($U(sum($H * w2, h)), g, h)|($H * $V)|($H - $H)|($H / $N)|max($H, $V)|"
       "cell_cast($H, $C)|map($H, f(a)(max(a, 0.1 * a)))|(sigmoid($H) * $H)|"
       "reduce(sum($T * $W, x), $A, t)|join($H, gate, f(a, b)(if(b > 0, a, b)))"},
      {'X', "d|d|d|half|full|(d * q)"},
      {'T', "tokens|grid"},
      {'W', "w1|w1|qw"},
      {'V', "c|qh|gate"},
      {'U', "relu|relu|tanh|sigmoid|elu|erf|fabs|-"},
      {'F', "sigmoid|tanh|exp|log|sqrt|relu|fabs|-|floor|atan|acos|elu|sin"},
      {'O', "+|-|*|/"},
      {'N', "2|-0.5|age|p"},
      {'A', "sum|max|max|min|avg"},
      {'C', "float|bfloat16|double"},
  };
  return *choices;
}

std::string Invent(const std::string& form, std::mt19937& random) {
  std::string text;
  for (size_t i = 0; i < form.size(); ++i) {
    if (form[i] != '$') {
      text += form[i];
      continue;
    }
    const std::vector<std::string> choices = absl::StrSplit(ScreenChoices().at(form[++i]), '|');
    text += Invent(choices[random() % choices.size()], random);
  }
  return text;
}

enum Mood : uint8_t {
  kUsual,
  kNearTies,  // The documents differ in their last bits.
  kAligned,   // A tensor's cells are equal, so that all its roundings err the same way.
  kExtreme,   // Of any size, with zeros, infinities and NaN.
  kMoods,
};

Tensor Draw(const TensorType& type, Mood mood, bool varies, std::mt19937& random) {
  std::mt19937 same(type.subspace_size());
  const Tensor usual = RandomTensor(type, mood == kNearTies && varies ? same : random);
  const bool is_odd = mood == kExtreme && random() % (varies ? 3 : 12) == 0;
  const double size = is_odd ? std::ldexp(1, static_cast<int>(random() % 280) - 150) : 0.25;
  constexpr double kSpecial[] = {0, -0.0, NAN, INFINITY, -INFINITY, 3e38, 1e-45, 1e4};
  TensorBuilder builder(type);
  for (size_t subspace = 0, i = 0; subspace < usual.subspace_count(); ++subspace) {
    const absl::Span<const std::string> labels = usual.labels(subspace);
    for (double& cell : builder.Subspace({labels.begin(), labels.end()})) {
      cell = size * usual.cell(mood == kAligned ? 0 : i++);
      if (mood == kNearTies && random() % 8 == 0) cell *= 1 + 0x1p-22;
      if (mood == kExtreme && varies && random() % 1000 == 0) cell = kSpecial[random() % 8];
    }
  }
  return builder.Build();
}

class Screened {
 public:
  Screened(const std::string& expression, Mood mood, unsigned seed = 1,
           const std::string& instruction_set = "")
      : subject_(Make(expression, mood, seed, instruction_set)), scorer_(subject_.program()) {
    EXPECT_EQ(scorer_.SetQuery(subject_.query()), absl::OkStatus());
    EXPECT_EQ(scorer_.Score(batch(), absl::MakeSpan(scores)), absl::OkStatus());
  }

  void Prepare() { prepared_ = *scorer_.Prepare(subject_.columns(), kDocuments); }
  bool has_screen() const { return scorer_.HasScreen(batch()); }

  // Checks the bounds, and gives their widths where there are any.
  std::vector<double> Widths() {
    std::vector<double> lowest(kDocuments);
    std::vector<double> highest(kDocuments);
    EXPECT_EQ(scorer_.Bound(batch(), absl::MakeSpan(lowest), absl::MakeSpan(highest)),
              absl::OkStatus());
    std::vector<double> widths;
    for (size_t i = 0; i < kDocuments; ++i) {
      if (std::isnan(highest[i])) continue;
      widths.push_back(highest[i] - lowest[i]);
      if (lowest[i] <= scores[i] && scores[i] <= highest[i]) continue;
      ADD_FAILURE() << i << ": " << scores[i] << " is not in " << lowest[i] << ".." << highest[i];
      break;
    }
    return widths;
  }

  // Checks what a screener promises.
  Screening Best(const Wanted& wanted) {
    Screener screener;
    screener.set_insistent(true);
    std::vector<double> results(kDocuments);
    const Screening screening = *screener.Score(scorer_, batch(), wanted, absl::MakeSpan(results));
    size_t exact = 0;
    for (size_t i = 0; i < kDocuments; ++i) {
      if (std::isfinite(results[i]) && results[i] < screening.cutoff) {
        EXPECT_LE(scores[i], results[i]);
        EXPECT_TRUE(std::isfinite(scores[i]));
      } else {
        EXPECT_THAT(results[i], testing::NanSensitiveDoubleNear(scores[i], 0));
        exact += results[i] >= screening.cutoff ? 1 : 0;
      }
      EXPECT_EQ(results[i] > wanted.limit.value_or(NAN), scores[i] > wanted.limit.value_or(NAN));
    }
    EXPECT_GE(exact, screening.is_screened() ? wanted.best : 0);
    return screening;
  }

  std::vector<double> scores = std::vector<double>(kDocuments);

 private:
  static Subject Make(const std::string& expression, Mood mood, unsigned seed,
                      const std::string& instruction_set) {
    std::mt19937 random(seed);
    std::map<std::string, Stage> stages;
    std::vector<InputValues> documents(kDocuments);
    for (const absl::string_view word : absl::StrSplit(expression, absl::ByAnyChar("(){}, -"))) {
      const auto found = Inputs().find(std::string(word));
      if (found == Inputs().end() || stages.contains(found->first)) continue;
      const Stage stage = StageOf(found->first);
      const bool varies = VariesByDocument(stages[found->first] = stage);
      for (size_t i = 0; i < (varies ? kDocuments : 1); ++i)
        documents[i][found->first] = Draw(*TensorType::Parse(found->second), mood, varies, random);
    }
    return {expression, stages, std::move(documents), {{}, instruction_set, true}};
  }

  Batch batch() const {
    return {subject_.columns(), kDocuments, nullptr, prepared_ ? &*prepared_ : nullptr};
  }

  Subject subject_;
  Scorer scorer_;
  std::optional<Prepared> prepared_;
};

constexpr char kNetwork[] =
    "sigmoid(sum(relu(rename(sum(relu(sum(d * w1, x) + qh) * w2, h), g, h)) * c))";

TEST(Screen, BoundsHoldForAnyExpressionAndAnyValues) {
  const char* more = std::getenv("RANKEX_PROPERTY_SEEDS");
  const unsigned seeds = more != nullptr ? 40 * std::stoi(more) : 160;
  const std::vector<std::string> sets = InstructionSets();
  size_t bounded = 0;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    std::mt19937 random(seed);
    const std::string expression = Invent("$S", random);
    if (expression.size() > 400) continue;
    const std::string& set = sets[random() % std::max<size_t>(sets.size() - 1, 1)];
    SCOPED_TRACE(absl::StrCat("seed ", seed, " on ", set, ": ", expression));
    Screened screened(expression, static_cast<Mood>(seed % kMoods), seed, set);
    for (const bool prepares : {false, true}) {
      if (prepares) screened.Prepare();
      if (!screened.has_screen()) continue;
      bounded += screened.Widths().size();
      screened.Best({1 + random() % 10});
      screened.Best({3, screened.scores[random() % kDocuments]});
    }
  }
  EXPECT_GT(bounded, seeds * kDocuments / 4);
}

TEST(Screen, LeavesFewToScore) {
  for (const char* expression : {kNetwork, "sum(reduce(sum(qt * tokens, x), max, t))",
                                 "reduce(sum(d * qw, x), max) * 2 + age / 10"}) {
    Screened screened(expression, kUsual, 2);
    ASSERT_TRUE(screened.has_screen()) << expression;
    const Screening screening = screened.Best({5});
    EXPECT_TRUE(screening.is_screened()) << expression;
    EXPECT_LE(screening.survivors, kDocuments / 3) << expression;
  }
}

TEST(Screen, AVectorIsScreenedOnceItsBytesArePrepared) {
  Screened screened("sum(d * q)", kUsual);
  EXPECT_FALSE(screened.has_screen());
  screened.Prepare();
  ASSERT_TRUE(screened.has_screen());
  EXPECT_THAT(screened.Widths(),
              testing::AllOf(testing::SizeIs(kDocuments), testing::Each(testing::Lt(0.02))));
  EXPECT_LE(screened.Best({5}).survivors, 10);
}

TEST(Screen, GivesUpOnNearTies) {
  Screened screened(kNetwork, kNearTies);
  ASSERT_TRUE(screened.has_screen());
  EXPECT_FALSE(screened.Best({5}).is_screened());
}

TEST(Screen, ThereIsNoneWhereAnErrorCannotBeFollowed) {
  for (const char* form : {"sin(sum($))", "sum($ > 0)", "reduce($, median)", "if(sum($) > 1, 2, 3)",
                           "sum(1 / $)", "sum(cell_cast($, int8))", "sum($) % 2"}) {
    const std::string expression = absl::StrReplaceAll(form, {{"$", "relu(sum(d * qw, x))"}});
    EXPECT_FALSE(Screened(expression, kUsual).has_screen()) << expression;
  }
}

}  // namespace
}  // namespace rankex
