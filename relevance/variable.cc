#include "relevance/variable.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/cells.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kSubspaces = 2;  // Of a sparse tensor that is set.
constexpr size_t kCellsShrunk = 64;
constexpr int kHalvings = 50;
constexpr int kMostDecimals = 15;

void AddStringsOf(const BoundProfile& profile, Allowed& allowed) {
  for (std::vector<Expr> stack = profile.texts; !stack.empty();) {
    const Expr next = stack.back();
    stack.pop_back();
    stack.insert(stack.end(), next->children.begin(), next->children.end());
    if (next->kind == SyntaxKind::kString) allowed.AddText(next->text);
  }
}

}  // namespace

void Allowed::AddText(const std::string& text) {
  const double hash = HashString(text);
  if (texts.emplace(std::bit_cast<uint64_t>(hash), text).second) singles.push_back(hash);
}

absl::StatusOr<Allowed> Allowed::Parse(const std::vector<std::string>& pieces) {
  Allowed allowed;
  for (const std::string& piece : pieces) {
    const std::optional<double> number = piece == "true"    ? 1
                                         : piece == "false" ? 0
                                                            : ParseNumber(piece);
    if (piece == "unset" || (number && std::isnan(*number))) {
      allowed.may_be_unset = true;
    } else if (number) {
      allowed.singles.push_back(*number);
    } else if (absl::StrContains(piece, "..")) {
      if (allowed.range) return Invalid("give one range at most");
      RANKEX_ASSIGN_OR_RETURN(allowed.range, Domain::Parse(piece));
    } else if (piece.find_first_of("-0123456789") == 0) {
      return Invalid("expected a number or a range such as 0..5, but found ", Quote(piece));
    } else {
      allowed.AddText(piece);
    }
  }
  if (!allowed.range && allowed.singles.empty())
    return Invalid("give a range such as 0..5, or a list of values");
  return allowed;
}

Allowed Allowed::ByDefault(const Input& input, const BoundProfile& profile) {
  const Field* field = profile.AttributeOf(input.name);
  Allowed allowed;
  if (!input.type.is_scalar()) {
    const bool has_bytes = input.type.cell_type() == CellType::kInt8;
    allowed.range = has_bytes ? Domain{.low = -128, .high = 127, .is_whole = true} : Domain{-1, 1};
    allowed.may_be_unset = true;
  } else if (field != nullptr && field->holds(FieldType::Kind::kString)) {
    allowed.AddText("");
    AddStringsOf(profile, allowed);
  } else if (field != nullptr && field->holds(FieldType::Kind::kBool)) {
    allowed.singles = {0, 1};
  } else {
    allowed.range = {.high = 1000,
                     .is_whole = field != nullptr && field->holds(FieldType::Kind::kInteger)};
    allowed.may_be_unset = field != nullptr;
  }
  return allowed;
}

Variable::Variable(Input input, Allowed allowed, absl::Span<const double> landmarks)
    : input_(std::move(input)),
      allowed_(std::move(allowed)),
      cell_count_(input_.type.subspace_size() * (input_.type.is_dense() ? 1 : kSubspaces)),
      landmarks_(allowed_.singles) {
  if (!allowed_.range) {
    plainest_ = allowed_.singles[0];
    return;
  }
  const Domain& range = *allowed_.range;
  plainest_ = std::clamp(0.0, range.low, range.high);
  for (const double landmark : landmarks) {
    const double step = range.is_whole ? 1 : 1e-4 * std::max(std::fabs(landmark), 1e-4);
    for (const double near : {landmark - step, landmark, landmark + step}) {
      if (range.Contains(near)) landmarks_.push_back(near);
    }
  }
}

double Variable::DrawCell(Dice& dice) const {
  const size_t way = dice.Below(8);
  if (!allowed_.range || (way < 2 && !landmarks_.empty()))
    return landmarks_[dice.Below(landmarks_.size())];
  const Domain& range = *allowed_.range;
  if (way == 2) return std::array{range.low, plainest_, range.high}[dice.Below(3)];
  double value = std::lerp(range.low, range.high, dice.Share());
  // Small values matter as much as large ones, however wide the range.
  if (way < 5) value = std::lerp(plainest_, value, std::pow(1e-4, dice.Share()));
  return range.is_whole ? std::round(value) : value;
}

Variable::Cells Variable::Draw(Dice& dice) const {
  Cells cells(cell_count_);
  for (double& cell : cells) cell = DrawCell(dice);
  return cells;
}

void Variable::Shrink(Cells& cells, absl::FunctionRef<bool()> still_fails) const {
  Cells before = std::exchange(cells, Cells(cell_count_, plainest_));
  if (still_fails()) return;
  cells = std::move(before);
  for (size_t i = 0; i < std::min(cells.size(), kCellsShrunk); ++i)
    ShrinkCell(cells[i], still_fails);
}

void Variable::ShrinkCell(double& cell, absl::FunctionRef<bool()> still_fails) const {
  const auto take = [&](double value) {
    const double before = std::exchange(cell, value);
    if (still_fails()) return true;
    cell = before;
    return false;
  };
  if (take(plainest_)) return;
  if (!allowed_.range || !allowed_.range->Contains(cell)) {
    for (const double single : allowed_.singles) {
      if (take(single)) return;
    }
    return;
  }
  const Domain& range = *allowed_.range;
  double passes = plainest_;
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = std::midpoint(passes, cell);
    if (!take(range.is_whole ? std::round(middle) : middle)) passes = middle;
  }
  const double outward = cell > plainest_ ? 1 : -1;
  for (int exponent = 0; exponent >= -kMostDecimals; --exponent) {
    for (const double steps : {0.0, outward}) {
      const double round = RoundToPowerOfTen(cell + steps * std::pow(10.0, exponent), exponent);
      if (range.Contains(round) && take(round)) return;
    }
  }
}

Tensor Variable::ToTensor(const Cells& cells) const {
  const TensorType& type = input_.type;
  if (type.is_scalar()) return Tensor(cells.empty() ? NAN : cells[0]);
  TensorBuilder builder(type);
  for (size_t i = 0, size = type.subspace_size(); i < cells.size(); i += size) {
    const Labels labels(type.mapped_count(), absl::StrCat(i / size));
    std::copy_n(cells.begin() + i, size, builder.Subspace(labels).begin());
  }
  return cells.empty() ? Tensor::Empty(type) : builder.Build();
}

std::string Variable::ToText(const Cells& cells) const {
  if (cells.empty()) return "unset";
  if (!input_.type.is_scalar()) return PrintLiteral(ToTensor(cells));
  const auto text = allowed_.texts.find(std::bit_cast<uint64_t>(cells[0]));
  return text != allowed_.texts.end() ? Quote(text->second) : PrintNumber(cells[0]);
}

}  // namespace rankex
