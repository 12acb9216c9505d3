#include "optimizer/index_map.h"

#include <algorithm>
#include <cmath>

namespace rankex {
namespace {

// Below this, sums and products of indexes are exact in double, and so is the floor of a quotient.
constexpr double kLargest = 0x1p48;

// `a + factor * b`, unless that could leave the exact range.
std::optional<Affine> AddScaled(Affine a, const Affine& b, int64_t factor) {
  const auto reach = [](const Affine& affine) {
    return std::fabs(static_cast<double>(affine.constant)) +
           static_cast<double>(affine.Highest() - affine.Lowest());
  };
  if (reach(a) + reach(b) * std::fabs(static_cast<double>(factor)) > kLargest) return std::nullopt;
  a.constant += factor * b.constant;
  for (const auto& [name, term] : b.terms) {
    Affine::Term& sum = a.terms.try_emplace(name, Affine::Term{0, term.size}).first->second;
    sum.coefficient += factor * term.coefficient;
    if (sum.coefficient == 0) a.terms.erase(name);
  }
  return a;
}

// Splits a non-negative value into `quotient * base + remainder`, if both are affine.
std::optional<std::pair<Affine, Affine>> DivideExactly(const Affine& value, int64_t base) {
  Affine quotient{value.constant / base};
  Affine remainder{value.constant % base};
  for (const auto& [name, term] : value.terms) {
    if (term.coefficient % base == 0) {
      quotient.terms[name] = {term.coefficient / base, term.size};
    } else {
      remainder.terms[name] = term;
    }
  }
  if (remainder.Lowest() < 0 || remainder.Highest() >= base) return std::nullopt;
  return std::pair(quotient, remainder);
}

// The digit as an affine value, if it is one once made whole.
std::optional<Affine> AsAffine(const Digit& digit) {
  if (digit.modulus == 1) return Affine{};
  Affine value = digit.value;
  if (digit.divisor > 1) {
    const auto parts = DivideExactly(value, digit.divisor);
    if (!parts) return std::nullopt;
    value = parts->first;
  }
  if (digit.modulus == 0 || value.Highest() < digit.modulus) return value;
  const auto parts = DivideExactly(value, digit.modulus);
  return parts ? std::optional(parts->second) : std::nullopt;
}

std::optional<Digit> Divide(Digit digit, int64_t by, bool remainder) {
  if (by <= 0 || !digit.floored || digit.value.Lowest() < 0 || digit.modulus % by != 0 ||
      static_cast<double>(digit.divisor) * static_cast<double>(by) > kLargest) {
    return std::nullopt;
  }
  if (remainder) {
    digit.modulus = by;
  } else {
    digit.divisor *= by;
    digit.modulus /= by;
    digit.floored = by == 1;
  }
  return digit;
}

}  // namespace

int64_t Affine::Lowest() const {
  int64_t sum = constant;
  for (const auto& [name, term] : terms)
    sum += std::min<int64_t>(term.coefficient, 0) * (term.size - 1);
  return sum;
}

int64_t Affine::Highest() const {
  int64_t sum = constant;
  for (const auto& [name, term] : terms)
    sum += std::max<int64_t>(term.coefficient, 0) * (term.size - 1);
  return sum;
}

void IndexMaps::Offer(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op == Op::kNumber) {
    if (node.number == std::trunc(node.number) && std::fabs(node.number) < kLargest) {
      digits_[id] = {{static_cast<int64_t>(node.number)}};
    }
  } else if (node.op == Op::kIndex) {
    const auto& index = node.Get<Dimension>();
    Affine& value = digits_[id].value;
    if (index.size > 1) value.terms[index.name] = {1, static_cast<int64_t>(index.size)};
  } else if (node.op == Op::kApply && node.stage == Stage::kConstant) {
    if (std::optional<Digit> digit = Combine(node)) digits_[id] = *std::move(digit);
  }
}

std::optional<Digit> IndexMaps::Find(NodeId id) const {
  const auto entry = digits_.find(id);
  return entry == digits_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<Digit> IndexMaps::Combine(const Node& node) const {
  std::optional<Digit> first = Find(node.operands.front());
  const std::optional<Digit> second = Find(node.operands.back());
  if (!first || !second) return std::nullopt;
  if (node.scalar_op == ScalarOp::kFloor) {
    first->floored = true;
    return first;
  }
  const std::optional<Affine> a = first->floored ? AsAffine(*first) : std::nullopt;
  const std::optional<Affine> b = second->floored ? AsAffine(*second) : std::nullopt;
  if (!b) return std::nullopt;
  if (node.scalar_op == ScalarOp::kDivide || node.scalar_op == ScalarOp::kModulo) {
    if (!b->terms.empty()) return std::nullopt;
    return Divide(*first, b->constant, node.scalar_op == ScalarOp::kModulo);
  }
  if (!a) return std::nullopt;
  std::optional<Affine> result;
  if (node.scalar_op == ScalarOp::kAdd) result = AddScaled(*a, *b, 1);
  if (node.scalar_op == ScalarOp::kSubtract) result = AddScaled(*a, *b, -1);
  if (node.scalar_op == ScalarOp::kNegate) result = AddScaled({}, *a, -1);
  if (node.scalar_op == ScalarOp::kMultiply && (a->terms.empty() || b->terms.empty())) {
    result = a->terms.empty() ? AddScaled({}, *b, a->constant) : AddScaled({}, *a, b->constant);
  }
  return result ? std::optional(Digit{*result}) : std::nullopt;
}

std::vector<AffineRun> FindAffineRuns(const std::vector<Dimension>& dimensions,
                                      const std::vector<std::optional<Digit>>& digits) {
  std::vector<AffineRun> runs;
  for (size_t last = dimensions.size(); last-- > 0;) {
    if (!digits[last]) continue;
    // Digits of one value merge into a larger digit, until that is affine.
    Digit merged = *digits[last];
    auto size = static_cast<int64_t>(dimensions[last].size);
    for (size_t first = last;; --first) {
      const std::optional<Affine> position = AsAffine(merged);
      if (position && position->Lowest() >= 0 && position->Highest() < size) {
        runs.push_back({first, last, *position});
        last = first;
        break;
      }
      if (first == 0 || !digits[first - 1]) break;
      const Digit& outer = *digits[first - 1];
      if (dimensions[first - 1].size == 1 && AsAffine(outer) == Affine{}) continue;
      if (outer.value != merged.value || merged.modulus != size ||
          outer.divisor / size != merged.divisor || outer.divisor % size != 0 ||
          outer.modulus > static_cast<int64_t>(dimensions[first - 1].size)) {
        break;
      }
      merged.modulus *= outer.modulus;
      size *= static_cast<int64_t>(dimensions[first - 1].size);
    }
  }
  return runs;
}

}  // namespace rankex
