// import --into and check --target vespa. tests/vespa/ gives their results to Vespa itself.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "base/file.h"
#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Into : public ::testing::Test {
 protected:
  Into() { Declare(""); }

  void Declare(const std::string& profiles) const {
    app_.Write("schemas/s.sd", R"(schema s { document s {
        field tokens type tensor<int8>(t[6]) { indexing: attribute }
        field price type double { indexing: attribute }
        field cup type string { indexing: attribute }
        field drink type string { indexing: attribute } }
      )" + profiles + "}");
  }
  Outcome Import(std::vector<std::string> flags,
                 const std::string& model = "testdata/onnx/transformer.onnx") const {
    flags.insert(flags.begin(), {"import", model, "--into", app_.path()});
    return RunRankex(flags);
  }
  std::string Check(const std::string& profile) const {
    Declare("rank-profile p {\n" + profile + "\n}\n");
    const Outcome outcome = RunRankex({"check", app_.path(), "--target", "vespa"});
    EXPECT_EQ(outcome.status, outcome.out.starts_with("ok") ? 0 : 1);
    return outcome.out;
  }

  ScratchFolder app_;
};

TEST_F(Into, BindsInputsOfAnyFittingTypeAndNamesTheOthers) {
  const Outcome outcome = Import({"--input", "ids=attribute(tokens)"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("= rename(cell_cast(attribute(tokens), double), t, d1) *"));
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("\"mask\" is not bound"), HasSubstr("a query cannot fail")));
  EXPECT_EQ(RunRankex({"check", app_.path(), "--target", "vespa"}).status, 0);
}

TEST_F(Into, RefusesBindingsThatCannotWorkAndWritesNothing) {
  EXPECT_THAT(Import({"--input", "id=attribute(tokens)"}).err, HasSubstr("no input \"id\""));
  EXPECT_THAT(Import({"--input", "ids=attribute(price)"}).err, HasSubstr("does not fit"));
  EXPECT_THAT(Import({"--input", "ids=attribute(token)"}).err, HasSubstr("did you mean 'tokens'"));
  EXPECT_THAT(Import({"--input", "ids=atribute(tokens)"}).err,
              HasSubstr("did you mean 'attribute'"));
  EXPECT_THAT(Import({"--schema", "t"}).err, HasSubstr("no schema t"));
  EXPECT_THAT(Import({}, "testdata/trees/labelled_xgboost.json").err,
              HasSubstr("trained with numbers"));
  EXPECT_FALSE(std::filesystem::exists(app_.path() + "/constants"));
}

TEST_F(Into, OverwritesNothingOfTheUsers) {
  Declare("rank-profile transformer {}");
  EXPECT_THAT(Import({}).err, HasSubstr("there is a rank profile transformer already"));
  app_.Write("constants/m_words.json", "mine");
  EXPECT_THAT(Import({"--name", "m"}).err, HasSubstr("constants/m_words.json is in the way"));
  EXPECT_EQ(app_.Read("constants/m_words.json"), "mine");
  app_.Write("schemas/s/n.profile", "rank-profile n {}");
  EXPECT_THAT(Import({"--name", "n"}).err, HasSubstr("schemas/s/n.profile is in the way"));
}

TEST_F(Into, TakesNoNameThatAnotherProfileHasButKeepsItsOwn) {
  Declare(R"(rank-profile other { function m_score() { expression: 1 } }
             rank-profile heir inherits m { function m_ids() { expression: tensor(d0[1],d1[6])(1) } })");
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT(Import({"--name", "m"}).out,
                AllOf(HasSubstr("input  m_ids:"), HasSubstr("output m_score_2:")));
  }
}

TEST_F(Into, ListsWhatVespaWouldChange) {
  const auto phase = [&](const std::string& expression) {
    return Check("first-phase {\nexpression: " + expression + "\n}");
  };
  EXPECT_THAT(phase("(attribute(price) - 1) - 2 + 1 / 3"), Not(HasSubstr("DIFFERS")));
  EXPECT_THAT(phase("attribute(price) - 1 - 2"), HasSubstr("s.sd:8:34: Vespa folds the last two"));
  EXPECT_THAT(phase("min(attribute(price), 1 / 0)"), HasSubstr("exp(1000)"));
  EXPECT_THAT(phase("abs(attribute(price))"), HasSubstr("write fabs(x)"));

  app_.Write("models/m.txt", ReadText("testdata/trees/labelled_lightgbm.txt").value());
  app_.Write("models/m.json", ReadText("testdata/trees/labelled_lightgbm.json").value());
  EXPECT_THAT(phase("lightgbm(\"m.txt\")"), HasSubstr("not LightGBM's text"));
  EXPECT_THAT(phase("lightgbm(\"m.json\", absent_is_zero).margin"),
              AllOf(HasSubstr("compares with <"), HasSubstr("no output .margin"),
                    HasSubstr("--name m --raw-margin --absent-is-zero`")));

  app_.Write("constants/w.json", "[1, 2, 3, 4]");
  EXPECT_THAT(Check("constants {\nw tensor(x[2],y[2]): file:constants/w.json\n}"),
              HasSubstr("as zeros"));
  app_.Write("schemas/s/q.profile", "# Mine.\nrank-profile q {}");
  EXPECT_THAT(Check(""), HasSubstr("starts with a comment"));
}

TEST_F(Into, RefusesAnAttributeOfAnotherTypeThanTheCategories) {
  app_.Write("models/m.json", ReadText("testdata/trees/labelled_xgboost.json").value());
  const auto with = [&](const std::string& drink, const std::string& cup) {
    return Check("function drink() { expression: " + drink + " }\nfunction cup() { expression: " +
                 cup + " }\nfirst-phase { expression: xgboost(\"m.json\") }");
  };
  EXPECT_THAT(with("attribute(drink)", "attribute(cup)"), HasSubstr("attribute cup holds strings"));
  EXPECT_THAT(with("attribute(price)", "20"), HasSubstr("attribute price holds numbers"));
  EXPECT_THAT(with("attribute(drink)", "20"), Not(HasSubstr("FAILED")));
}

}  // namespace
}  // namespace rankex
