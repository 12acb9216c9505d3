#include <gmock/gmock.h>

#include <fstream>

#include "tests/cli/run_rankex.h"

namespace rankex {
namespace {

using testing::HasSubstr;

TEST(Eval, PrintsAValueInTheFormAskedFor) {
  EXPECT_EQ(RunRankex({"eval", "$q * 2", "--let", "query(q)=tensor(x[2]):[1,2]"}).out,
            "tensor(x[2]):[2, 4]\n");
  EXPECT_EQ(RunRankex({"eval", "--format", "binary", "a", "--let", "a=0x02004045000000000000"}).out,
            "0x02004045000000000000\n");
  const ScratchFolder folder;
  const std::string json = RunRankex({"eval", "--format", "json", "tensor(k{}):{a:1}"}).out;
  EXPECT_EQ(RunRankex({"eval", "a", "--let", "a=@" + folder.Write("a.json", json)}).out,
            "tensor(k{}):{a: 1}\n");
}

TEST(Eval, WritesAndReadsNpy) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/a.npy";
  EXPECT_EQ(RunRankex({"eval", "tensor<float>(x[2],y[1])(x + 0.5)", "--output", path}).status, 0);
  EXPECT_EQ(RunRankex({"eval", "a", "--let", "a=@" + path}).out,
            "tensor<float>(d0[2],d1[1]):[[0.5], [1.5]]\n");
  EXPECT_THAT(RunRankex({"eval", "tensor(k{}):{}", "--output", path}).err, HasSubstr("only dense"));
}

TEST(Eval, ExitsWithOneForBadInputAndTwoForBadUsage) {
  const Outcome bad = RunRankex({"eval", "1 +"});
  EXPECT_EQ(bad.status, 1);
  EXPECT_THAT(bad.err, HasSubstr("<expression>:1:4: the expression ends too soon"));
  EXPECT_EQ(RunRankex({"eval", "1", "--let", "a"}).status, 2);
  EXPECT_EQ(RunRankex({"eval", "--nonsense"}).status, 2);
}

TEST(Eval, AnswersEachLineOfABatch) {
  const std::string requests =
      "{\"expression\": \"a + 1\", \"inputs\": {\"a\": 2}}\r\n\nnot json\n{\"expression\": \"2\"}";
  for (const char* flag : {"--batch", "--reference"}) {
    EXPECT_THAT(RunRankex({"eval", "--batch", flag}, requests).out,
                testing::MatchesRegex(
                    "\\{\"value\":\"3\"\\}\n\\{\"error\":[^\n]*\n\\{\"value\":\"2\"\\}\n"));
  }
}

TEST(Eval, ReplKeepsNamesAndGoesOnAfterAnError) {
  const Outcome outcome =
      RunRankex({"eval"}, "a = 1 + 1\na == 2\nb +\nquery(q) = _ + a\n$q\n:list\n");
  EXPECT_EQ(outcome.out, "2\n1\n3\n3\n_  double\na  double\nquery(q)  double\n");
  EXPECT_THAT(outcome.err, HasSubstr("<input>:1:4"));
  EXPECT_EQ(outcome.status, 1);
}

// A `repl` block of the reference is a session: lines after "> " are typed, and the rest is
// printed.
TEST(LanguageReference, ExamplesPrintWhatTheyShow) {
  std::ifstream page("docs/language.md");
  std::string typed;
  std::string shown;
  bool inside = false;
  int sessions = 0;
  for (std::string line; std::getline(page, line);) {
    if (inside && line == "```") {
      const Outcome outcome = RunRankex({"eval"}, typed);
      EXPECT_EQ(outcome.out + outcome.err, shown) << typed;
      typed = shown = "";
      ++sessions;
    } else if (inside) {
      (line.starts_with("> ") ? typed += line.substr(2) : shown += line) += '\n';
    }
    inside = line == "```repl" || (inside && line != "```");
  }
  EXPECT_GE(sessions, 5);
}

}  // namespace
}  // namespace rankex
