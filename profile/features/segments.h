// The search behind fieldMatch: it cuts the query into runs of words that each lie close together
// in the field, into as few and as tight runs as it can find.

#ifndef RANKEX_PROFILE_FEATURES_SEGMENTS_H_
#define RANKEX_PROFILE_FEATURES_SEGMENTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/types/span.h"

namespace rankex {

struct SegmentRules {
  uint32_t reach = 10;  // Words that are as far apart lie in different segments.
  uint32_t alternatives = 1000;
  // How good each distance between two words is, from -reach to reach.
  std::vector<double> proximities = {0.01F, 0.02F, 0.03F, 0.04F, 0.06F, 0.08F, 0.12F,
                                     0.17F, 0.24F, 0.33F, 1,     0.71F, 0.50F, 0.35F,
                                     0.25F, 0.18F, 0.13F, 0.09F, 0.06F, 0.04F, 0.03F};
};

// A word of the query in one document.
struct SegmentWord {
  double weight = 0;  // Its shares of the whole query.
  double significance = 0;
  double connectedness = 0;  // To the word before it.
  bool is_match = false;
  std::vector<uint32_t> positions;  // Ascending. A match may have none.
};

// What is measured along one way of cutting the query.
struct Segmentation {
  uint32_t matches = 0;
  double weight = 0;
  double significance = 0;
  std::vector<uint32_t> starts;  // Of the segments.
  uint32_t pairs = 0;            // Neighbours in a segment.
  double proximity = 0;          // Sums over the pairs.
  double unweighted_proximity = 0;
  uint32_t out_of_order = 0;
  uint32_t gaps = 0;
  uint32_t gap_length = 0;
  uint32_t longest_sequence = 1;
  uint32_t first = UINT32_MAX;  // The positions at which sequences begin and end.
  uint32_t last = 0;

  double absolute_proximity() const { return pairs == 0 ? 0.1F : proximity / pairs; }
};

// At least one of the words has a position, and all lie within `length`.
Segmentation FindSegments(absl::Span<const SegmentWord> words, uint32_t length,
                          const SegmentRules& rules);

}  // namespace rankex

#endif  // RANKEX_PROFILE_FEATURES_SEGMENTS_H_
