#include "importer/catboost/statistics.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/status.h"

namespace rankex::catboost {
namespace {

// Each part makes the hash kFactor * (hash + kFactor * part).
constexpr uint64_t kFactor = 0x4906ba494954cb65;
constexpr int kHalfBits = 26;
constexpr uint64_t kHalf = uint64_t{1} << kHalfBits;
// A term is below 2^42, so the sum of this many parts is exact.
constexpr size_t kMostParts = 31;
// Small enough for the division by the number of slots to be exact.
constexpr uint64_t kMostFactor = 1 << 12;
constexpr int kMostAttempts = 20;

uint64_t Low(uint64_t hash) { return hash % kHalf; }
uint64_t High(uint64_t hash) { return hash / kHalf % kHalf; }

size_t NextPrime(size_t number) {
  for (;; ++number) {
    size_t divisor = 2;
    while (divisor * divisor <= number && number % divisor != 0) ++divisor;
    if (divisor * divisor > number) return number;
  }
}

// Finds for each bucket, the fullest first, a factor under which its keys land on free slots.
std::optional<Placement> TryToPlace(const std::vector<uint64_t>& hashes, size_t slot_count) {
  Placement placement{std::vector<double>(slot_count / 2), std::vector<double>(slot_count, -1),
                      std::vector<size_t>(hashes.size())};
  std::vector<std::vector<size_t>> buckets(placement.factors.size());
  for (size_t i = 0; i < hashes.size(); ++i)
    buckets[High(hashes[i]) * buckets.size() / kHalf].push_back(i);
  std::vector<size_t> order(buckets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t bucket) { return buckets[bucket].size(); });
  for (const size_t bucket : order) {
    const std::vector<size_t>& members = buckets[bucket];
    for (uint64_t factor = 0, placed = 0; placed < members.size(); ++factor) {
      if (factor == kMostFactor) return std::nullopt;
      while (placed > 0) placement.keys[placement.slots[members[--placed]]] = -1;
      for (; placed < members.size(); ++placed) {
        const uint64_t hash = hashes[members[placed]];
        const size_t slot = placement.slots[members[placed]] =
            (Low(hash) * factor + High(hash)) % slot_count;
        if (placement.keys[slot] >= 0) break;
        placement.keys[slot] = static_cast<double>(hash % (kHalf * kHalf));
      }
      placement.factors[bucket] = static_cast<double>(factor);
    }
  }
  return placement;
}

Expr Floor(const Expr& x) { return Apply(ScalarOp::kFloor, x); }

// An element of a table, which becomes a constant.
Expr Element(const trees::FormulaScope& scope, const char* name, const Tensor& table,
             const Expr& place) {
  return Peek(scope.constant(name, table), {{"x", place}});
}

Tensor Table(CellType cells, const std::vector<double>& values) {
  return Tensor::Dense(*TensorType::Make(cells, {{"x", values.size()}}), values);
}

Expr Answer(const trees::TreeNode& split, const Expr& x) {
  if (split.test == trees::Test::kMember) return Apply(ScalarOp::kEqual, x, split.members[0]);
  if (split.test == trees::Test::kLessEqual)
    return split.missing_is_yes ? Expr(0.0) : Apply(ScalarOp::kIsNan, x);
  return split.missing_is_yes ? Apply(ScalarOp::kGreaterEqual, x, split.number)
                              : 1.0 - Apply(ScalarOp::kLess, x, split.number);
}

// The sums whose remainders are the two halves of the key, before the carry from one to the other.
std::pair<Expr, Expr> WeightedSums(const std::vector<size_t>& columns,
                                   const std::vector<trees::TreeNode>& answers,
                                   const trees::FormulaScope& scope) {
  Expr low, high;
  const auto add = [&](uint64_t weight, const Expr& part) {
    low = low ? low + static_cast<double>(Low(weight)) * part
              : static_cast<double>(Low(weight)) * part;
    high = high ? high + static_cast<double>(High(weight)) * part
                : static_cast<double>(High(weight)) * part;
  };
  uint64_t weight = kFactor;
  for (size_t i = answers.size(); i-- > 0;) {
    weight *= kFactor;
    add(weight, Answer(answers[i], scope.read(answers[i].feature)));
  }
  for (size_t i = columns.size(); i-- > 0;) {
    weight *= kFactor;
    // In pieces of 16 bits. CatBoost widens a category's hash as a signed number.
    const Expr hash = scope.read(columns[i]);
    const Expr upper = Floor(hash * 0x1p-16);
    add(weight, hash - 0x1p16 * upper);
    add(weight << 16, upper - 0x1p16 * Apply(ScalarOp::kGreaterEqual, hash, 0x1p31));
  }
  return {low, high};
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

absl::StatusOr<Placement> PlaceCombinations(const Counters& counters) {
  size_t slots = counters.hashes.size() * 5 / 4 + 2;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    slots = NextPrime(slots + slots / 16 + 1);
    if (std::optional<Placement> placement = TryToPlace(counters.hashes, slots))
      return *std::move(placement);
  }
  return Invalid("its table has the same hash twice");
}

absl::StatusOr<trees::Formula> RowFormula(const Placement& placement,
                                          const std::vector<size_t>& columns,
                                          const std::vector<trees::TreeNode>& answers) {
  std::vector<size_t> reads = columns;
  for (const trees::TreeNode& split : answers) reads.push_back(split.feature);
  if (reads.empty() || reads.size() > kMostParts)
    return Invalid("it combines ", reads.size(), " features, and not 1 to ", kMostParts);
  const auto write = [columns, answers, factors = Table(CellType::kDouble, placement.factors),
                      keys = Table(CellType::kDouble, placement.keys)](
                         const trees::FormulaScope& scope) {
    const auto slots = static_cast<double>(keys.cell_count());
    const auto buckets = static_cast<double>(factors.cell_count());
    constexpr double kBase = kHalf;
    const std::pair<Expr, Expr> sums = WeightedSums(columns, answers, scope);
    const Expr low_sum = scope.define("low_sum", sums.first);
    const Expr carry = Floor(low_sum * (1 / kBase));
    const Expr high_sum = scope.define("high_sum", sums.second + carry);
    const Expr low = scope.define("low", low_sum - kBase * carry);
    const Expr high = scope.define("high", high_sum - kBase * Floor(high_sum * (1 / kBase)));
    const Expr mixed = scope.define(
        "mixed", low * Element(scope, "factors", factors, Floor(high * (buckets / kBase))) + high);
    const Expr slot = scope.define("slot", mixed - slots * Floor(mixed / slots));
    return Apply(ScalarOp::kEqual, Element(scope, "keys", keys, slot), low + kBase * high) *
           (slot + 1.0);
  };
  return trees::Formula{"combination", std::move(reads), write};
}

absl::StatusOr<trees::Formula> StatisticFormula(const Statistic& statistic,
                                                const Counters& counters,
                                                const Placement& placement, size_t row) {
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
  const bool counts_all = counters.kind >= CounterKind::kCounter;
  std::vector<double> values(placement.keys.size() + 1,
                             value({0, counts_all ? counters.denominator : 0}));
  for (size_t i = 0; i < placement.slots.size(); ++i) {
    values[placement.slots[i] + 1] =
        value(Share(statistic, counters, absl::MakeSpan(&counters.counts[i * width], width)));
  }
  const auto write = [row,
                      table = Table(CellType::kFloat, values)](const trees::FormulaScope& scope) {
    return Element(scope, "values", table, scope.read(row));
  };
  return trees::Formula{"ctr", {row}, write};
}

}  // namespace rankex::catboost
