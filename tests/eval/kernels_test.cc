#include "eval/kernels/kernels.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "tests/subject.h"

namespace rankex {
namespace {

// The special values, every magnitude of both signs, and a fine sweep where functions saturate.
template <typename T>
std::vector<T> WholeDomain() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {Limits::quiet_NaN()};
  const auto add = [&](T value) { values.insert(values.end(), {value, -value}); };
  for (const T value :
       {T{0}, Limits::infinity(), Limits::max(), Limits::min(), Limits::denorm_min()})
    add(value);
  for (T value = Limits::denorm_min() * 16; value < Limits::max(); value *= T{1.13}) add(value);
  for (int i = 1; i < 8000; ++i) add(static_cast<T>(i) / 1000), add(static_cast<T>(i) / 10);
  values.resize(values.size() / kStripPadding * kStripPadding);
  return values;
}

template <typename T>
void Sweep(const Kernels& kernels) {
  const std::vector<T> a = WholeDomain<T>();
  std::vector<T> b = a;
  // The first cells meet each other as well as the rest.
  std::shuffle(b.begin() + 32, b.end(), std::mt19937(1));
  std::rotate(b.begin(), b.begin() + 1, b.begin() + 11);
  std::vector<T> out(a.size());
  for (const ScalarOpInfo& info : ScalarOps()) {
    const StripKernel kernel = kernels.Of<T>().apply[static_cast<size_t>(info.op)];
    if (kernel == nullptr) continue;
    const Strip operands[] = {{a.data()}, {b.data()}, {a.data()}};
    kernel(operands, out.data(), a.size());
    const bool approximate =
        std::string("elu erf exp log sigmoid tanh").find(std::string(info.name)) !=
            std::string::npos &&
        !info.name.empty();
    for (size_t i = 0; i < a.size(); ++i) {
      const auto expected = static_cast<T>(info.evaluate(a[i], b[i]));
      // Elu's definition, exp(x) - 1 in double, is itself only this exact near 0.
      const double floor = info.op == ScalarOp::kElu ? 0x1p-52 : std::numeric_limits<T>::min();
      const double allowed = 6 * std::numeric_limits<T>::epsilon() * std::fabs(expected) + floor;
      const bool right = std::isnan(expected) ? std::isnan(out[i])
                         : approximate && std::isfinite(expected)
                             ? std::fabs(out[i] - expected) <= allowed
                             : out[i] == expected && std::signbit(out[i]) == std::signbit(expected);
      ASSERT_TRUE(right) << info.name << info.symbol << "(" << a[i] << ", " << b[i] << ") is "
                         << out[i] << ", not " << expected << ", in " << sizeof(T) << " bytes on "
                         << kernels.instruction_set;
    }
  }
}

TEST(VectorMaths, FollowsLibmOverTheWholeDomain) {
  for (const Kernels& kernels : AvailableKernels()) {
    Sweep<float>(kernels);
    Sweep<double>(kernels);
  }
}

TEST(InstructionSets, IncludeScalar) { EXPECT_EQ(InstructionSets().back(), "scalar"); }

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
        const Types types = {{"d", type(depth + ",m[" + std::to_string(m) + "]")},
                             {"w", type(depth + "," + width)},
                             {"e", type(depth + "," + width)},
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
