// Operations on each element, and what they do to the range of the elements.

#include <algorithm>
#include <array>

#include "importer/array/alignment.h"
#include "importer/array/ops.h"
#include "importer/array/wide_ids.h"

namespace rankex::array {
namespace {

Interval Narrowed(Interval range, DataType type) {
  range = {Narrow(Info(type).cell_type, range.low), Narrow(Info(type).cell_type, range.high)};
  return range.is_bounded() ? range : Interval{};
}

bool IsNumber(const Array& x) { return x.definition->value && x.definition->type.is_scalar(); }

// From this size on it pays to round a scalar, so that the arithmetic with it runs in float.
constexpr int64_t kManyElements = 1 << 10;

// A scalar of the language is a double. Where the last bits of a float decide the result, as in a
// comparison, it is rounded as a cell would have been.
Expr Rounded(const Array& x) {
  const bool unrounded = IsFloating(x.type) && Info(x.type).cell_type == CellType::kFloat &&
                         x.definition->type.is_scalar() && !x.definition->value;
  if (!unrounded) return Reference(x);
  const TensorType cell = OrRefuse(TensorType::Make(CellType::kFloat, {{"d0", 1}}));
  return rankex::Reduce(rankex::Generate(cell, Reference(x)), Aggregator::kSum);
}

bool IsExact(const Array& x) {
  return !IsInteger(x.type) || x.range.Within(-kMaxExactInteger, kMaxExactInteger);
}

// An id is taken to end at 2^53, which is only checked if a result depends on it. So that bound
// must not decide a comparison with a greater id.
bool MayReach(const Array& id, const Array& other) {
  return !id.definition->value && Magnitude(id.range) == kMaxExactInteger &&
         other.range.is_bounded() && Magnitude(other.range) > kMaxExactInteger;
}

// The pieces of a small vector, each a scalar, if either operand has some.
bool SplitIntoParts(const Array& a, const Array& b) {
  const auto splits = [](const Array& x) { return !x.parts.empty() || x.is_known(); };
  return std::max(a.rank(), b.rank()) == 1 && (!a.parts.empty() || !b.parts.empty()) && splits(a) &&
         splits(b);
}

// Whole numbers, held as doubles, modulo the range of `type`.
Array WrappedAround(const Array& wide, DataType type) {
  const DataTypeInfo& info = Info(type);
  Array result = FloorModulo(wide - info.lowest, ScalarLike(wide, info.highest - info.lowest + 1)) +
                 info.lowest;
  result.type = type;
  if (!result.definition->value) result.range = {info.lowest, info.highest};
  return result;
}

// The operand that is the result as it stands, as `x` is that of x * 1.
const Array* Unchanged(ScalarOp op, const Array& a, const Array& b) {
  for (const auto& [x, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (!IsNumber(*other)) continue;
    const double number = other->definition->value->cell(0);
    const bool on_right = other == &b;
    const bool neutral = number == 1
                             ? op == ScalarOp::kMultiply || op == ScalarOp::kAnd ||
                                   (op == ScalarOp::kDivide && on_right)
                             : number == 0 && (op == ScalarOp::kOr ||
                                               (op == ScalarOp::kAdd && !IsFloating(x->type)) ||
                                               (op == ScalarOp::kSubtract && on_right));
    if (neutral) return x;
  }
  if (op != ScalarOp::kMax && op != ScalarOp::kMin) return nullptr;
  if (!a.range.is_bounded() || !b.range.is_bounded()) return nullptr;
  if (a.range.high <= b.range.low) return op == ScalarOp::kMin ? &a : &b;
  if (b.range.high <= a.range.low) return op == ScalarOp::kMin ? &b : &a;
  return nullptr;
}

}  // namespace

double Blank(DataType type) { return type == DataType::kString ? HashString("") : 0; }

Array ScalarLike(const Array& like, double value) { return like.builder->Scalar(value, like.type); }

Array Bounded(Array x, Interval range) {
  x.range = {std::max(x.range.low, range.low), std::min(x.range.high, range.high)};
  if (x.range.low > x.range.high) x.range = range;
  if (x.range.low != x.range.high || IsNumber(x)) return x;
  return WithLengthsOf(x.builder->Full(x.shape, x.range.low, x.type), x);
}

Array Exact(const Array& x, absl::string_view what) {
  if (IsExact(x)) return x;
  const std::string fault =
      absl::StrCat(what, " holds a whole number beyond 2^53, which would be rounded");
  if (x.definition->value) Refuse(fault);
  x.builder->Require((x > -kMaxExactInteger) & (x < kMaxExactInteger), fault, x);
  Array exact = x;
  exact.parts.clear();
  return Bounded(exact, {-kMaxExactInteger, kMaxExactInteger});
}

Array Confined(const Array& x, Interval range) {
  if (!IsInteger(x.type)) return x;
  const DataTypeInfo& info = Info(x.type);
  // 2^53 itself may be what 2^53 + 1 was rounded to.
  const double margin = info.size == 8 ? 1 : 0;
  const Interval allowed{info.lowest == 0 ? 0 : info.lowest + margin, info.highest - margin};
  Array wide = x;
  if (!x.definition->value) wide.range = range;
  if (wide.range.Within(allowed.low, allowed.high)) return wide;
  wide.type = DataType::kDouble;
  Array result = x;
  if (info.size <= 2) {
    result = WrappedAround(wide, x.type);
  } else {
    x.builder->Require((wide >= allowed.low) & (wide <= allowed.high),
                       info.size == 8 ? "a whole number reaches 2^53, and would be rounded"
                                      : absl::StrCat("a whole number overflows ", info.name),
                       x);
  }
  if (result.definition->value) return result;
  result.range = info.size <= 2 ? Interval{} : range;
  return Bounded(result, allowed);
}

Array Apply(ScalarOp op, const Array& x) {
  if (x.type == DataType::kString) Refuse("strings have no arithmetic");
  if (!IsExact(x)) return Apply(op, Exact(x));
  const bool rounds = op == ScalarOp::kFloor || op == ScalarOp::kCeil;
  if (rounds && !IsFloating(x.type)) return x;
  Array like = x;
  like.type = GivesBool(op) ? DataType::kBool : x.type;
  const Interval range = Narrowed(RangeAfter(op, x.range, x.range), like.type);
  like.range = range;
  const Expr body = IsNumber(x) ? Expr(Info(op).evaluate(Reference(x)->number, 0))
                                : rankex::Apply(op, rounds ? Rounded(x) : Reference(x));
  Array result = x.builder->Define(like, body, Info(x.type).cell_type);
  if (IsInteger(x.type) && Info(x.type).size == 8 && Info(x.type).kind == 'i') return result;
  return Confined(result, range);
}

Array Apply(ScalarOp op, const Array& a, double b) { return Apply(op, a, ScalarLike(a, b)); }

Array Apply(ScalarOp op, const Array& a, const Array& b) {
  Builder& builder = *a.builder;
  RequireOneType(a, b);
  if (a.type == DataType::kString && op != ScalarOp::kEqual && op != ScalarOp::kNotEqual) {
    Refuse("strings can only be compared for equality");
  }
  if (IsComparison(op)) {
    if (const auto places = WideIds::Places(a, b)) return Apply(op, places->first, places->second);
    if (const auto places = WideIds::Places(b, a)) return Apply(op, places->second, places->first);
  }
  if (const auto remainder = op == ScalarOp::kModulo ? WideIds::Remainder(a, b) : std::nullopt)
    return *remainder;
  const bool chooses = op == ScalarOp::kMax || op == ScalarOp::kMin;
  if (!IsComparison(op) && !chooses && !(IsExact(a) && IsExact(b))) {
    return Apply(op, Exact(a), Exact(b));
  }
  if (SplitIntoParts(a, b)) {
    const Shape shape = BroadcastShapes(a.shape, b.shape);
    std::vector<Array> parts = Unstack(BroadcastTo(a, shape), 0);
    const std::vector<Array> others = Unstack(BroadcastTo(b, shape), 0);
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = Apply(op, parts[i], others[i]);
    return Stack(parts, 0);
  }

  std::vector<Array> operands = {a, b};
  Array like = Align(operands);
  if (const Array* same = Unchanged(op, operands[0], operands[1])) {
    return WithLengthsOf(*same, like);
  }
  for (Array& operand : operands) operand = Renamed(operand, like.dimensions);
  // The language's max and min give their first operand if either is NaN.
  if (chooses && operands[0].range.is_bounded()) std::swap(operands[0], operands[1]);
  const Array& left = operands[0];
  const Array& right = operands[1];

  like.type = GivesBool(op) ? DataType::kBool : a.type;
  Interval range = RangeAfter(op, left.range, right.range);
  if (IsComparison(op) && (MayReach(left, right) || MayReach(right, left))) range = {0, 1};
  const bool divides = IsInteger(a.type) && (op == ScalarOp::kDivide || op == ScalarOp::kModulo);
  if (divides && !range.is_bounded()) range = {-Magnitude(a.range), Magnitude(a.range)};
  if (divides) range = {std::trunc(range.low), std::trunc(range.high)};
  like.range = range = Narrowed(range, like.type);

  const Expr x = Name("a");
  const Expr y = Name("b");
  Expr body;
  if (divides && op == ScalarOp::kDivide) {
    // Exact, where truncating a rounded quotient would not be.
    body = Join(Reference(left), Reference(right), Lambda({"a", "b"}, (x - x % y) / y));
  } else if (IsNumber(left) && IsNumber(right)) {
    body = Info(op).evaluate(Reference(left)->number, Reference(right)->number);
  } else if (chooses && IsFloating(a.type) && !right.range.is_bounded()) {
    body = Join(Reference(left), Reference(right),
                Lambda({"a", "b"},
                       rankex::If(rankex::Apply(ScalarOp::kIsNan, y), y, rankex::Apply(op, x, y))));
  } else if (IsComparison(op) || op == ScalarOp::kModulo || like.size() >= kManyElements) {
    body = rankex::Apply(op, Rounded(left), Rounded(right));
  } else {
    body = rankex::Apply(op, Reference(left), Reference(right));
  }
  const Array result = builder.Define(like, body, Info(a.type).cell_type);
  if (divides) builder.Require(Not(Equal(b, 0)), "a whole number is divided by zero", result);
  if (op == ScalarOp::kPower && IsInteger(a.type)) {
    builder.Require(b >= 0, "a whole number is raised to a negative power", result);
  }
  return chooses || divides ? result : Confined(result, range);
}

Array Map(const Array& x, absl::FunctionRef<Expr(const Expr&)> formula) {
  if (x.type == DataType::kString) Refuse("strings have no arithmetic");
  Array like = Exact(x);
  like.range = {Info(x.type).lowest, Info(x.type).highest};
  return x.builder->Define(like, rankex::Map(Rounded(x), Lambda({"x"}, formula(Name("x")))),
                           Info(x.type).cell_type);
}

Array Cast(const Array& x, DataType type) {
  if (x.type == type) return x;
  if (x.type == DataType::kString || type == DataType::kString) {
    Refuse("cannot cast ", Info(x.type).name, " to ", Info(type).name);
  }
  if (type == DataType::kBool) return Apply(ScalarOp::kNotEqual, x, 0);
  if (!x.parts.empty()) {
    std::vector<Array> parts = x.parts;
    for (Array& part : parts) part = Cast(part, type);
    return Stack(parts, -1);
  }
  const bool truncates = IsFloating(x.type) && IsInteger(type);
  Array result = truncates ? Truncate(x) : x;
  result.type = type;
  Interval range = x.range;
  if (truncates) range = {std::trunc(range.low), std::trunc(range.high)};
  if (!result.definition->value) result.range = range = Narrowed(range, type);
  if (Info(x.type).cell_type != Info(type).cell_type) {
    const bool widens = !truncates && type == DataType::kDouble;
    if (result.definition->type.is_scalar() && !IsNumber(result) && !widens) {
      // A scalar is a double already, but must be rounded before it is compared.
      if (IsFloating(type)) result = x.builder->Define(result, Reference(result), CellType::kFloat);
    } else {
      result = x.builder->Define(result, widens ? Rounded(x) : Reference(result),
                                 Info(x.type).cell_type);
    }
  }
  if (type == DataType::kHalf || type == DataType::kBFloat16) {
    x.builder->Warn(absl::StrCat("what the model computes in ", Info(type).name,
                                 " is computed in float, so its results differ by that rounding"));
  }
  if (IsInteger(x.type) && x.range.Within(Info(type).lowest, Info(type).highest)) return result;
  // A change of sign is meant to wrap around, where a narrowing that overflows is a slip.
  if (IsInteger(x.type) && IsInteger(type) && Info(type).size == 4 &&
      Info(x.type).kind != Info(type).kind) {
    return WrappedAround(Cast(Exact(x), DataType::kDouble), type);
  }
  return Confined(result, range);
}

Array Select(const Array& condition, const Array& a, const Array& b) {
  RequireOneType(a, b);
  std::vector<Array> operands = {a, b, condition};
  const Array like = Align(operands);
  if (IsNumber(condition)) {
    return WithLengthsOf(operands[Reference(condition)->number != 0 ? 0 : 1], like);
  }
  const Array selected = a.builder->Generate(
      a.type, like.shape,
      [&](const Index& index) {
        return rankex::If(At(operands[2], index), At(operands[0], index), At(operands[1], index));
      },
      Completed(like.dimensions));
  return WithLengthsOf(Bounded(selected, Hull(a.range, b.range)), like);
}

Array If(const Array& condition, const Array& a, const Array& b) {
  if (condition.size() != 1) Refuse("a condition has the shape ", PrintShape(condition.shape));
  if (condition.is_known()) return condition.value() != 0 ? a : b;
  RequireOneType(a, b);
  if (a.rank() != b.rank()) {
    Refuse("the branches give the shapes ", PrintShape(a.shape), " and ", PrintShape(b.shape));
  }
  std::vector<Array> branches = {a, b};
  std::vector<Array> lengths(a.rank());
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] == b.shape[axis] && !a.is_padded(axis) && !b.is_padded(axis)) continue;
    lengths[axis] = If(condition, Length(a, axis), Length(b, axis));
    for (Array& branch : branches) {
      branch = Resized(branch, axis, std::max(a.shape[axis], b.shape[axis]));
    }
  }
  for (Array& branch : branches) branch.lengths.clear();
  Array like = branches[0];
  if (like.definition != branches[1].definition || like.dimensions != branches[1].dimensions) {
    like = Align(branches);
    for (Array& branch : branches) branch = Spread(branch, like.dimensions);
    like.range = Hull(a.range, b.range);
    like = a.builder->Define(
        like, rankex::If(Reference(condition), Reference(branches[0]), Reference(branches[1])),
        Info(a.type).cell_type);
  }
  for (int axis = 0; axis < like.rank(); ++axis) like = WithLength(like, axis, lengths[axis]);
  return like;
}

Array FloorModulo(const Array& a, const Array& b) {
  Array result = Apply(ScalarOp::kModulo, a, b);
  if (a.range.low < 0 || b.range.low <= 0) {
    const Array wrong_sign = ((result < 0) & (b > 0)) | ((result > 0) & (b < 0));
    result = result + Select(wrong_sign, b, ScalarLike(b, 0));
  }
  if (!IsInteger(a.type) || b.range.low <= 0) return result;
  return Bounded(result, {0, b.range.high - 1});
}

Array FloorDivide(const Array& a, const Array& b) {
  if (IsFloating(a.type)) return Apply(ScalarOp::kFloor, a / b);
  if (a.range.low >= 0 && b.range.low >= 0) return a / b;
  const Array remainder = Apply(ScalarOp::kModulo, a, b);
  return a / b - Cast(((remainder < 0) & (b > 0)) | ((remainder > 0) & (b < 0)), a.type);
}

}  // namespace rankex::array
