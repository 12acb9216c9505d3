#include "importer/catboost/statistics.h"

#include <numeric>

#include "base/status.h"

namespace rankex::catboost {
namespace {

// Each part makes the hash kFactor * (hash + kFactor * part).
constexpr uint64_t kFactor = 0x4906ba494954cb65;
constexpr int kDigits = 4;
constexpr int kDigitBits = 16;
constexpr double kBase = 1 << kDigitBits;
// A part has 32 bits and a digit 16, so the sum of this many products is exact.
constexpr size_t kMostParts = 31;

uint64_t Digit(uint64_t number, int place) { return number >> place * kDigitBits & 0xffff; }

std::string DigitName(int place) { return absl::StrCat("k", place); }

Expr Answer(const trees::TreeNode& split, const Expr& x) {
  if (split.test == trees::Test::kMember) return Apply(ScalarOp::kEqual, x, split.members[0]);
  if (split.test == trees::Test::kLessEqual)
    return split.missing_is_yes ? Expr(0.0) : Apply(ScalarOp::kIsNan, x);
  return split.missing_is_yes ? Apply(ScalarOp::kGreaterEqual, x, split.number)
                              : 1.0 - Apply(ScalarOp::kLess, x, split.number);
}

Tensor RowTable(const std::vector<uint64_t>& hashes) {
  std::vector<Dimension> dimensions(kDigits);
  for (int place = 0; place < kDigits; ++place) dimensions[place].name = DigitName(place);
  TensorBuilder table(*TensorType::Make(CellType::kDouble, dimensions));
  Labels labels(kDigits);
  for (size_t row = 0; row < hashes.size(); ++row) {
    for (int place = 0; place < kDigits; ++place)
      labels[place] = absl::StrCat(Digit(hashes[row], place));
    table.Subspace(labels)[0] = static_cast<double>(row + 1);
  }
  return table.Build();
}

// The rows that count for a statistic, and those that they are a share of.
std::pair<double, double> Share(const Statistic& statistic, const Counters& counters,
                                absl::Span<const double> counts) {
  const auto sum = [&](size_t from) {
    return std::accumulate(counts.begin() + from, counts.end(), 0.0);
  };
  switch (counters.kind) {
    case CounterKind::kBorders:
      return {sum(counts.size() == 2 ? 1 : statistic.target_border + 1), sum(0)};
    case CounterKind::kBuckets:
      return {counts[statistic.target_border], sum(0)};
    case CounterKind::kBinarizedMean:
    case CounterKind::kMean:
      return {counts[0], counts[1]};
    default:
      return {counts[0], counters.denominator};
  }
}

}  // namespace

absl::StatusOr<trees::Formula> RowFormula(const Counters& counters,
                                          const std::vector<size_t>& columns,
                                          const std::vector<trees::TreeNode>& answers) {
  std::vector<size_t> reads = columns;
  for (const trees::TreeNode& split : answers) reads.push_back(split.feature);
  if (reads.empty() || reads.size() > kMostParts)
    return Invalid("it combines ", reads.size(), " features, and not 1 to ", kMostParts);
  const auto write = [columns, answers,
                      table = RowTable(counters.hashes)](const trees::FormulaScope& scope) {
    std::vector<Expr> parts;
    for (const size_t column : columns) {
      // CatBoost widens a category's hash as a signed number.
      const Expr hash = scope.read(column);
      parts.push_back(hash - 0x1p32 * Apply(ScalarOp::kGreaterEqual, hash, 0x1p31));
    }
    for (const trees::TreeNode& split : answers)
      parts.push_back(Answer(split, scope.read(split.feature)));
    std::vector<std::pair<std::string, Expr>> address;
    Expr carry;
    for (int place = 0; place < kDigits; ++place) {
      Expr terms = carry;
      uint64_t weight = kFactor;
      for (size_t i = parts.size(); i-- > 0;) {
        weight *= kFactor;
        const Expr term = static_cast<double>(Digit(weight, place)) * parts[i];
        terms = terms ? terms + term : term;
      }
      const Expr sum = scope.define(absl::StrCat("sum_", place), terms);
      carry = Apply(ScalarOp::kFloor, sum / kBase);
      address.emplace_back(DigitName(place), sum - kBase * carry);
    }
    return Peek(scope.constant("rows", table), address);
  };
  return trees::Formula{"combination", std::move(reads), write};
}

absl::StatusOr<trees::Formula> StatisticFormula(const Statistic& statistic,
                                                const Counters& counters, size_t row) {
  const bool has_classes = counters.kind <= CounterKind::kBuckets;
  const size_t width = has_classes ? counters.width : counters.kind <= CounterKind::kMean ? 2 : 1;
  if (counters.width != width)
    return Invalid("its counters have ", counters.width, " numbers each, not ", width);
  if (has_classes && static_cast<size_t>(statistic.target_border) >= width) {
    return Invalid("its class ", statistic.target_border, " does not exist");
  }
  // In float, step by step, as a border lies a float's last digit from a likely value.
  const auto value = [&](std::pair<double, double> share) {
    const float ratio = (static_cast<float>(share.first) + statistic.prior_numerator) /
                        (static_cast<float>(share.second) + statistic.prior_denominator);
    return (ratio + statistic.shift) * statistic.scale;
  };
  std::vector<double> values = {
      value({0, counters.kind >= CounterKind::kCounter ? counters.denominator : 0})};
  for (size_t at = 0; at < counters.counts.size(); at += width) {
    values.push_back(
        value(Share(statistic, counters, absl::MakeSpan(&counters.counts[at], width))));
  }
  RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                          TensorType::Make(CellType::kFloat, {{"x", values.size()}}));
  const auto write = [row, table = Tensor::Dense(type, values)](const trees::FormulaScope& scope) {
    return Peek(scope.constant("values", table), {{"x", scope.read(row)}});
  };
  return trees::Formula{"ctr", {row}, write};
}

}  // namespace rankex::catboost
