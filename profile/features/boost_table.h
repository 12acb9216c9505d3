// The tables of nativeRank, which turn a position, a count, a distance or a weight into a score.

#ifndef RANKEX_PROFILE_FEATURES_BOOST_TABLE_H_
#define RANKEX_PROFILE_FEATURES_BOOST_TABLE_H_

#include <algorithm>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

class BoostTable {
 public:
  // expdecay(w,t), loggrowth(w,t,s) or linear(w,t). A further argument is the size, 256 by default.
  static absl::StatusOr<BoostTable> Parse(absl::string_view text);

  // The table that a rank-type gives a property such as "proximityTable".
  static absl::string_view OfRankType(absl::string_view type, absl::string_view property);

  size_t size() const { return values_.size(); }
  // Past the end it is the last.
  double operator[](size_t x) const { return values_[std::min(x, values_.size() - 1)]; }
  double max() const { return *std::ranges::max_element(values_); }

 private:
  std::vector<double> values_;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_FEATURES_BOOST_TABLE_H_
