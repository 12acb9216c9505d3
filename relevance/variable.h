// A feature whose values a test of properties makes up.

#ifndef RANKEX_RELEVANCE_VARIABLE_H_
#define RANKEX_RELEVANCE_VARIABLE_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "profile/bound_profile.h"
#include "relevance/quality/domain.h"

namespace rankex {

// The values that a test allows: a range, single ones, or both.
struct Allowed {
  // Each of `pieces` is a range, a number, `unset`, or else a string.
  static absl::StatusOr<Allowed> Parse(const std::vector<std::string>& pieces);
  // What a test allows for an input that it does not mention.
  static Allowed ByDefault(const Input& input, const BoundProfile& profile);

  void AddText(const std::string& text);

  std::optional<Domain> range;
  std::vector<double> singles;
  std::map<uint64_t, std::string> texts;  // By the bits of their hash.
  bool may_be_unset = false;
};

class Variable {
 public:
  // The cells of a value; none if it is unset.
  using Cells = std::vector<double>;

  // `landmarks` are numbers that the profile mentions, around which it is most likely to go wrong.
  Variable(Input input, Allowed allowed, absl::Span<const double> landmarks);

  const Input& input() const { return input_; }
  bool may_be_unset() const { return allowed_.may_be_unset; }

  Cells Draw(Dice& dice) const;
  // Makes `cells` as plain as it can while `still_fails`, which looks at them: set, near 0 and with
  // few digits.
  void Shrink(Cells& cells, absl::FunctionRef<bool()> still_fails) const;

  Tensor ToTensor(const Cells& cells) const;
  std::string ToText(const Cells& cells) const;

 private:
  double DrawCell(Dice& dice) const;
  void ShrinkCell(double& cell, absl::FunctionRef<bool()> still_fails) const;

  Input input_;
  Allowed allowed_;
  size_t cell_count_;
  double plainest_ = 0;
  std::vector<double> landmarks_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_VARIABLE_H_
