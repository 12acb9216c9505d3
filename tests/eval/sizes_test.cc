// Products and folds at the sizes where their kernels change course.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "tests/subject.h"

namespace rankex {
namespace {

TEST(Products, AreRightAndRepeatableAtEverySizeAroundATile) {
  for (const std::string& instruction_set : InstructionSets()) {
    for (const char* cells : {"float", "double"}) {
      for (const auto& [m, k, n] : {std::tuple(1, 1, 4),
                                    {1, 9, 5},
                                    {2, 64, 16},
                                    {3, 33, 17},
                                    {5, 130, 70},
                                    {7, 8, 1},
                                    {13, 300, 129}}) {
        const auto type = [&](const std::string& dimensions) {
          return std::string("tensor<") + cells + ">(" + dimensions + ")";
        };
        const std::string depth = "k[" + std::to_string(k) + "]";
        const std::string width = "n[" + std::to_string(n) + "]";
        const Types types = {{"d", type(absl::StrCat(depth, ",m[", m, "]"))},
                             {"w", type(absl::StrCat(depth, ",", width))},
                             {"e", type(absl::StrCat(depth, ",", width))},
                             {"q", type(width)}};
        for (const char* expression :
             {"relu(sum(d * w, k) + q)", "sum(relu(d) * w, k)", "tanh(sum(e * d, k))"}) {
          const Subject subject(expression, types, 3, {.instruction_set = instruction_set});
          EXPECT_TRUE(subject.MatchesReference()) << expression << " " << m << " " << k << " " << n;
          if (k < 100) {
            EXPECT_TRUE(subject.IsRepeatable()) << expression << " " << m << " " << k << " " << n;
          }
        }
      }
    }
  }
}

TEST(Products, WidenNarrowCellsAsTheyReadThem) {
  for (const std::string& instruction_set : InstructionSets()) {
    for (const auto& [stored, precision] : {std::pair("bfloat16", "float"),
                                            {"int8", "float"},
                                            {"float", "double"},
                                            {"int8", "double"}}) {
      const Types types = {{"d", absl::StrCat("tensor<", stored, ">(m[5],x[77])")},
                           {"e", absl::StrCat("tensor<", stored, ">(t{},x[77])")},
                           {"q", absl::StrCat("tensor<", precision, ">(x[77])")},
                           {"r", absl::StrCat("tensor<", precision, ">(u{},x[77])")},
                           {"w", absl::StrCat("tensor<", precision, ">(n[19],x[77])")}};
      // Sums of these cells are exact, so the results must be too.
      std::mt19937 random(1);
      std::map<std::string, Stage> stages;
      std::vector<InputValues> documents(3);
      for (const auto& [name, type] : types) {
        stages[name] = name < "q" ? Stage::kDocument : Stage::kQuery;
        for (InputValues& values : documents) {
          values[name] = RandomTensor(*TensorType::Parse(type), random, true);
        }
      }
      for (const char* expression : {"sum(d * q, x)", "sum(d{m:3} * q)", "sum(d * d, x)",
                                     "sum(d * w, x)", "sum(e * w, x)", "max(sum(e * r, x), t)"}) {
        const Subject subject(expression, stages, documents, {.instruction_set = instruction_set});
        EXPECT_TRUE(subject.MatchesReference(0)) << expression << " " << stored;
        EXPECT_TRUE(subject.IsRepeatable()) << expression << " " << stored;
      }
    }
  }
}

TEST(BitProducts, AreRightAtEverySizeAroundTheirGroupsOfRowsAndBytes) {
  for (const std::string& instruction_set : InstructionSets()) {
    for (const auto& [documents, bytes, columns] :
         {std::tuple(1, 9, 4), {2, 13, 32}, {3, 16, 33}, {5, 32, 70}, {7, 101, 5}}) {
      const Types types = {
          {"d", absl::StrCat("tensor<int8>(m{},x[", bytes, "])")},
          {"e", absl::StrCat("tensor<int8>(x[", bytes, "])")},
          {"qe", absl::StrCat("tensor<int8>(x[", bytes, "])")},
          {"q", absl::StrCat("tensor<float>(n[", columns, "],t{},x[", 8 * bytes, "])")}};
      for (const auto& [expression, kernel] :
           {std::pair("sum(unpack_bits(e) * q, x)", "lookup"),
            {"reduce(sum(unpack_bits(d) * q, x), max, m)", "lookup"},
            {"sum(hamming(d, qe), x)", "popcount"}}) {
        SCOPED_TRACE(absl::StrCat(expression, " of ", bytes, " bytes on ", instruction_set));
        const Subject subject(expression, types, documents, {.instruction_set = instruction_set});
        EXPECT_TRUE(subject.MatchesReference());
        EXPECT_THAT(subject.kernels(Stage::kPair), testing::Contains(kernel));
      }
    }
  }
}

TEST(Folds, AreRightAndRepeatableAroundTheLengthOfAStrip) {
  for (const int length : {31, 511, 512, 513, 1100}) {
    const Types types = {{"d", "tensor<float>(a[3],x[" + std::to_string(length) + "])"},
                         {"e", "tensor<float>(k{},x[" + std::to_string(length) + "])"}};
    for (const char* expression : {"sum(d, x)", "avg(d, a)", "sum(exp(d))", "max(d, x)",
                                   "median(d, x)", "sum(e)", "max(e, k)"}) {
      const Subject subject(expression, types);
      EXPECT_TRUE(subject.MatchesReference()) << expression << " " << length;
      EXPECT_TRUE(subject.IsRepeatable()) << expression << " " << length;
    }
  }
}

}  // namespace
}  // namespace rankex
