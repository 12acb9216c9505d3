#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "base/file.h"
#include "base/text.h"
#include "tensor/column.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/grid.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::string Reprint(const std::string& text, const char* type = nullptr) {
  const TensorType expected = *TensorType::Parse(type != nullptr ? type : "double");
  const absl::StatusOr<Tensor> value = ParseLiteral(text, type != nullptr ? &expected : nullptr);
  return value.ok() ? PrintLiteral(*value) : std::string(value.status().message());
}

TEST(Literal, ReadsEveryForm) {
  for (const auto& [text, expected] : Cases{
           {" -1.5e3 ", "-1500"},
           {"tensor(x[2]):[NaN, -Infinity]", "tensor(x[2]):[NaN, -Infinity]"},
           {"tensor(y[2],x[1]):[[1],[2]]", "tensor(x[1],y[2]):[[1, 2]]"},
           {"tensor<int8>(x[2]):0BFF", "tensor<int8>(x[2]):[11, -1]"},
           {"tensor<float>(k{},x[1]):{a.b-c:3F800000}", "tensor<float>(k{},x[1]):{\"a.b-c\": [1]}"},
           {"{{k:a,m:'b c'}:1}", "tensor(k{},m{}):{{k:a,m:\"b c\"}: 1}"},
           {"tensor(x[2]):{{x:1}:3}", "tensor(x[2]):[0, 3]"},
           {"tensor(k{}):{}", "tensor(k{}):{}"},
           {"tensor<bfloat16>(x[1]):[1.01171875]", "tensor<bfloat16>(x[1]):[1.0078125]"},
           {"tensor<int8>(x[3]):[-1.9, 0.99999999999, 300]", "tensor<int8>(x[3]):[-1, 1, 44]"}}) {
    EXPECT_EQ(Reprint(text), expected);
  }
  EXPECT_EQ(Reprint("[0.1, 2]", "tensor<float>(x[2])"), "tensor<float>(x[2]):[0.1, 2]");
  EXPECT_EQ(Reprint("tensor(x[1]):[2.5]", "tensor<int8>(x[1])"), "tensor<int8>(x[1]):[2]");
}

TEST(Literal, RefusesWhatDoesNotFit) {
  EXPECT_THAT(Reprint("[1]", "tensor(x[2])"), HasSubstr("has 1 values instead of 2"));
  EXPECT_THAT(Reprint("tensor(y[2]):[1,2]", "tensor(x[2])"), HasSubstr("tensor(x[2]) is needed"));
  for (const auto& [text, expected] :
       Cases{{"[1]", "needs a type"},
             {"tensor(x[1]):[1,2]", "more than 1 values"},
             {"tensor(x[0]):[]", "size of 1 or more"},
             {"tensor(x[1]):[a]", "not a number"},
             {"tensor<int8>(x[2]):0B", "need 4 hex digits"},
             {"1 2", "the end of the literal"},
             {"tensor(k{}):" + std::string(100'000, '{'), "expected a dimension"}}) {
    EXPECT_THAT(Reprint(text), HasSubstr(expected));
  }
}

TEST(Forms, GiveBackEveryValue) {
  for (const char* text :
       {"0.1", "tensor<float>(x[2],y[1]):[[0.1], [-3e30]]", "tensor(k{}):{}",
        R"(tensor<bfloat16>(k{},x[2]):{"": [1, 2], "a\"\n\xff é": [3, 4], "01": [5, 6]})",
        "tensor<int8>(k{},m{},x[1]):{{k:a,m:1,x:0}: -128}"}) {
    const Tensor value = *ParseLiteral(text);
    for (const LiteralForm form : {LiteralForm::kShort, LiteralForm::kVerbose, LiteralForm::kHex}) {
      EXPECT_TRUE(ParseLiteral(PrintLiteral(value, form)).value_or(Tensor()) == value)
          << PrintLiteral(value, form);
    }
    const std::string binary = EncodeBinary(value);
    EXPECT_TRUE(*DecodeBinary(binary) == value) << text;
    for (size_t size = 0; size < binary.size(); ++size)
      EXPECT_FALSE(DecodeBinary(binary.substr(0, size)).ok());
    Column column(value.type());
    column.Append(Tensor::Empty(value.type()));
    column.Append(value);
    EXPECT_TRUE(column.Get(1) == value) << text;
  }
}

TEST(Binary, IsVespasForm) {
  EXPECT_EQ(
      absl::BytesToHexString(EncodeBinary(*ParseLiteral("tensor<bfloat16>(k{},x[2]):{a:[1,2]}"))),
      "070201016b010178020101613f804000");
  EXPECT_EQ(DecodeBinary(absl::HexStringToBytes("010000"))->cell(0), 0);
  EXPECT_FALSE(DecodeBinary(absl::HexStringToBytes("02010178ffffffff00")).ok());
}

TEST(Grid, LinesUpCellsAndCutsLongRuns) {
  EXPECT_EQ(PrintGrid(*ParseLiteral("tensor(k{},x[2]):{é: [1, 20], b: [-3.5, 4]}")),
            "tensor(k{},x[2])\n"
            "k \\ x |    0   1\n"
            "b     | -3.5   4\n"
            "\"é\"   |    1  20");
  EXPECT_THAT(PrintGrid(Tensor::Empty(*TensorType::Parse("tensor(x[100])"))),
              HasSubstr("5  ...  94"));
}

TEST(HashString, IsVespas) {
  EXPECT_EQ(std::bit_cast<uint64_t>(HashString("foo")), 0xAB6E5F64077E7D8A);
}

TEST(Labels, AreFreedWithTheirLastOwner) {
  LabelOwner second;
  LabelId id = kNoLabel;
  {
    LabelOwner first;
    id = first.Intern("-12345");
    second.Hold(id);
    EXPECT_NE(first.Intern("01"), first.Intern("1"));
  }
  EXPECT_EQ(FindNumberLabel(-12345.5), id);
  second.Clear();
  EXPECT_EQ(FindNumberLabel(-12345), kNoLabel);
}

TEST(Text, LosesItsByteOrderMark) {
  EXPECT_EQ(*DecodeText("\xEF\xBB\xBFx"), "x");
  EXPECT_EQ(*DecodeText("a\rb\r"), "a\nb\n");
  EXPECT_EQ(*DecodeText(absl::string_view("\xFF\xFE\xE9\0", 4)), "é");
  EXPECT_THAT(std::string(ReadText("no/such/file").status().message()),
              HasSubstr("no/such/file: cannot open"));
}

TEST(Text, IsSafeToShow) {
  EXPECT_EQ(EscapeControls("é\n\x1b[2J\xC2\x9B\xEF\xBF\xBF\xE9"),
            "é\n\\x1b[2J\\xc2\\x9b\\xef\\xbf\\xbf\\xe9");
  EXPECT_EQ(Shorten("aéé", 4), "aé...");
  EXPECT_THAT(DecodeText("version https://git-lfs.github.com/spec/v1").status().ToString(),
              HasSubstr("git lfs pull"));
}

TEST(WriteFile, LeavesTheOldFileAloneWhenThereIsNoRoom) {
  std::string folder = std::filesystem::temp_directory_path() / "rankex-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/out";
  ASSERT_TRUE(WriteFile(path, "old").ok());
  const auto write_too_much = [&] {
    const rlimit cap = {100, 100};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &cap);
    _exit(WriteFile(path, std::string(200, 'x')).ok() ? 1 : 0);
  };
  EXPECT_EXIT(write_too_much(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(ReadText(path).value_or(""), "old");

  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  ASSERT_TRUE(WriteFile(path, "new").ok());
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms::owner_all);
  EXPECT_EQ(std::filesystem::remove_all(folder), 2);
}

}  // namespace
}  // namespace rankex
