#include "tensor/forms/npy.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "absl/strings/str_cat.h"

namespace rankex {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

absl::StatusOr<NdArray> Decode(const std::string& bytes) {
  const auto kept = std::make_shared<const std::string>(bytes);
  return DecodeNpy({*kept, kept});
}

std::string File(const std::string& descr, const std::string& shape, const std::string& elements,
                 const std::string& fortran = "False") {
  const std::string header = absl::StrCat("{'descr': ", descr, ", 'fortran_order': ", fortran,
                                          ", 'shape': (", shape, "), }\n");
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

std::vector<std::string> Texts(const NdArray& array) {
  std::vector<std::string> texts;
  texts.reserve(array.size());
  for (size_t i = 0; i < array.size(); ++i) texts.push_back(array.text(i));
  return texts;
}

TEST(Npy, ReadsBackEveryTypeThatItWrites) {
  for (const DataTypeInfo& info : DataTypes()) {
    if (info.type == DataType::kString) continue;
    const std::string bytes = EncodeNpy(NdArray::Of(info.type, {2, 1}, {1, 0}));
    const NdArray array = Decode(bytes).value();
    EXPECT_EQ(array.type, info.type == DataType::kBFloat16 ? DataType::kFloat : info.type);
    EXPECT_THAT(array.shape, ElementsAre(2, 1));
    EXPECT_THAT(Texts(array), ElementsAre("1", "0")) << info.name;
    EXPECT_EQ(bytes.find('\n') % 64, 63);
  }
}

TEST(Npy, KeepsStringsWhetherOrNotTheyAreText) {
  for (const std::vector<std::string>& strings :
       {std::vector<std::string>{"", "grün 🌲"}, std::vector<std::string>{"\xff", "ab"}}) {
    EXPECT_EQ(Decode(EncodeNpy(NdArray::OfStrings({2}, strings))).value().strings, strings);
  }
}

TEST(Npy, ReadsBigEndianInFortranOrder) {
  const NdArray array = Decode(File("'>i2'", "2, 3", "\0\1\0\4\0\2\0\5\0\3\1\0"s, "True")).value();
  EXPECT_THAT(Texts(array), ElementsAre("1", "2", "3", "4", "5", "256"));
  EXPECT_THAT(Decode(File("'>U2'", "", "\0\0\0\xe9\0\0\0\0"s)).value().strings, ElementsAre("é"));
}

TEST(Npy, SaysWhatIsWrongWithAFile) {
  const std::pair<std::string, std::string> cases[] = {
      {"1,2,3\n4,5,6\n", "not a .npy file"},
      {"PK\3\4 and so on", ".npz archive"},
      {File("'<f4'", "2,", "1234"), "does not fit the shape [2]"},
      {File("'<f4'", "4294967296, 4294967296", ""), "no array has the shape"},
      {File("'|O'", "1,", "pickle"), "Python objects"},
      {File("'<c8'", "1,", "12345678"), "\"<c8\""},
      {File("[('a', '<f4')]", "1,", "1234"), "records"},
      {File("'<f4'", "1,", "1234").substr(0, 20), "cut short"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_THAT(std::string(Decode(bytes).status().message()), HasSubstr(message));
  }
}

TEST(NdArray, RoundsToTheNearestHalf) {
  const NdArray halves = NdArray::Of(DataType::kHalf, {5}, {2049, 2051, 65519, 65520, 0x1.8p-24});
  const double expected[] = {2048, 2052, 65504, INFINITY, 0x1p-23};
  for (size_t i = 0; i < halves.size(); ++i) EXPECT_EQ(halves.number(i), expected[i]);
}

TEST(NdArray, KeepsAnInexactWholeNumberBeyondTheExactOnes) {
  const NdArray array = Decode(File("'<i8'", "", "\1\0\0\0\0\0\x20\0"s)).value();
  EXPECT_EQ(array.text(0), "9007199254740993");
  EXPECT_GT(array.number(0), kMaxExactInteger);
}

}  // namespace
}  // namespace rankex
