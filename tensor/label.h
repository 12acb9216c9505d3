// Labels as 32-bit ids, so that scoring compares numbers and not strings.

#ifndef RANKEX_TENSOR_LABEL_H_
#define RANKEX_TENSOR_LABEL_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace rankex {

// Equal labels have equal ids throughout the process, for as long as some LabelOwner holds them.
// A decimal number below 2^31 needs no owner: its id is the number with the top bit set.
using LabelId = uint32_t;

inline constexpr LabelId kNumberLabelBit = LabelId{1} << 31;

// An id that no label has.
inline constexpr LabelId kNoLabel = 0;

// Keeps labels alive. Those that no other owner holds are freed with it, so a query leaves nothing
// behind. One owner serves one thread at a time; different owners may be used at once.
class LabelOwner {
 public:
  LabelOwner() = default;
  LabelOwner(LabelOwner&& other) noexcept { ids_.swap(other.ids_); }
  LabelOwner& operator=(LabelOwner&& other) noexcept {
    ids_.swap(other.ids_);
    return *this;
  }
  ~LabelOwner() { Clear(); }

  LabelId Intern(absl::string_view label);
  // Shares a label that another owner holds.
  void Hold(LabelId id);
  void Clear();

 private:
  absl::flat_hash_map<absl::string_view, LabelId> ids_;
};

// The text of a label that some owner holds.
std::string LabelText(LabelId id);

// Orders held labels by their text, like std::string::compare.
int CompareLabels(LabelId a, LabelId b);

// The label that a computed address names: the decimal text of `value`, truncated toward zero.
// NaN and numbers beyond 64 bits name none.
std::optional<std::string> NumberLabel(double value);

// The id of NumberLabel(value), or kNoLabel if nothing holds such a label.
LabelId FindNumberLabel(double value);

}  // namespace rankex

#endif  // RANKEX_TENSOR_LABEL_H_
