#include "profile/features/segments.h"

#include <algorithm>
#include <cmath>

namespace rankex {
namespace {

// Orders the positions of a field by how well they follow one of them: first the few from it on,
// then the few before it, then the rest after it, and then the rest before it.
class Surroundings {
 public:
  Surroundings(uint32_t origin, uint32_t length, uint32_t reach)
      : origin_(origin),
        length_(length),
        ahead_(std::min(reach, length - origin)),
        behind_(std::min(reach, origin)) {}

  uint32_t RankOf(uint32_t position) const {
    if (position >= origin_)
      return position - origin_ + (position - origin_ < ahead_ ? 0 : behind_);
    const uint32_t back = origin_ - position - 1;
    return back + (back < behind_ ? ahead_ : length_ - origin_);
  }

  // The best of the positions whose rank is not below `least`.
  std::optional<uint32_t> Best(const std::vector<uint32_t>& positions, uint32_t least) const {
    const auto first = positions.begin();
    const auto behind = std::ranges::lower_bound(positions, origin_ - behind_);
    const auto ahead = std::lower_bound(behind, positions.end(), origin_);
    const auto far = std::lower_bound(ahead, positions.end(), origin_ + ahead_);
    const auto search = [&](const auto& begin, const auto& end) -> std::optional<uint32_t> {
      const auto found = std::partition_point(
          begin, end, [&](uint32_t position) { return RankOf(position) < least; });
      return found == end ? std::nullopt : std::optional(*found);
    };
    using std::make_reverse_iterator;
    std::optional<uint32_t> best = search(ahead, far);
    if (!best) best = search(make_reverse_iterator(ahead), make_reverse_iterator(behind));
    if (!best) best = search(far, positions.end());
    return best ? best : search(make_reverse_iterator(behind), make_reverse_iterator(first));
  }

 private:
  uint32_t origin_;
  uint32_t length_;
  uint32_t ahead_;
  uint32_t behind_;
};

double Quality(const Segmentation& way) {
  const auto segments = static_cast<double>(way.starts.size());
  return segments == 0 ? 0 : way.absolute_proximity() / (segments * segments);
}

class SegmentSearch {
 public:
  SegmentSearch(absl::Span<const SegmentWord> words, uint32_t length, const SegmentRules& rules)
      : words_(words), length_(length), rules_(rules), junctions_(words.size() + 1) {}

  // Each junction tries the places for its next word in turn, while alternatives are left.
  Segmentation Run() {
    junctions_[0].emplace();
    uint32_t alternatives = 0;
    for (size_t word = 0; word < junctions_.size(); ++word) {
      std::optional<Junction>& junction = junctions_[word];
      while (junction && (junction->tried == 0 || alternatives++ < rules_.alternatives) &&
             Extend(word, *junction)) {
      }
    }
    while (!junctions_.back()) junctions_.pop_back();
    return std::move(junctions_.back()->way);
  }

 private:
  // Between two segments: the best way to it so far, and where that ended.
  struct Junction {
    Segmentation way;
    uint32_t position = 0;
    uint32_t tried = 0;    // The ranks below this have been tried for the next word.
    uint32_t skipped = 0;  // The words after it that are not in the field.
  };

  void Count(const SegmentWord& word, Segmentation& way) const {
    if (way.matches >= length_) return;
    ++way.matches;
    way.weight += word.weight;
    way.significance += word.significance;
  }

  void AddPair(const SegmentWord& word, int64_t step, bool is_in_sequence,
               Segmentation& way) const {
    const int64_t distance = step > 0 ? step - 1 : step;
    const double proximity = rules_.proximities[distance + rules_.reach];
    ++way.pairs;
    way.unweighted_proximity += proximity;
    way.proximity +=
        std::pow(proximity, word.connectedness / 0.1) * std::max(0.1, word.connectedness);
    if (is_in_sequence) return;
    ++way.gaps;
    way.gap_length += std::abs(distance);
    way.out_of_order += step > 0 ? 0 : 1;
  }

  void Arrive(size_t word, uint32_t position, Segmentation way) {
    std::optional<Junction>& junction = junctions_[word];
    if (junction && Quality(way) <= Quality(junction->way)) return;
    junction = {std::move(way), position};
  }

  // Lays one more segment from a junction. False if there is no other place to start it.
  bool Extend(size_t from, Junction& junction) {
    Segmentation way = junction.way;
    uint32_t previous = junction.position;
    uint32_t least = junction.tried;
    uint32_t sequence = 0;  // The words up to `previous` that follow each other directly.
    bool has_begun = false;
    size_t next = from + junction.skipped;
    for (; next < words_.size(); ++next) {
      const SegmentWord& word = words_[next];
      const Surroundings around(previous, length_, rules_.reach);
      const std::optional<uint32_t> found = around.Best(word.positions, least);
      if (!found && !has_begun && least > 0) return false;
      // As in Vespa, a word that is not there stands just before the field.
      const int64_t step = (found ? int64_t{*found} : -1) - previous;
      if (has_begun && std::abs(step) >= rules_.reach) break;
      least = found ? 1 : 0;
      if (!found) {
        junction.skipped += has_begun ? 0 : 1;
        sequence = 0;
        if (word.is_match && word.positions.empty()) Count(word, way);
        continue;
      }
      const bool is_in_sequence = step == 1 && sequence > 0;
      if (std::exchange(has_begun, true)) {
        AddPair(word, step, is_in_sequence, way);
      } else {
        way.starts.push_back(*found);
        junction.tried = around.RankOf(*found) + 1;
      }
      Count(word, way);
      sequence = is_in_sequence ? sequence + 1 : 1;
      way.longest_sequence = std::max(way.longest_sequence, sequence);
      way.first = std::min(way.first, *found);
      way.last = std::max(way.last, *found);
      previous = *found;
    }
    if (has_begun) Arrive(next, previous, std::move(way));
    return has_begun;
  }

  absl::Span<const SegmentWord> words_;
  uint32_t length_;
  const SegmentRules& rules_;
  std::vector<std::optional<Junction>> junctions_;  // Before each word, and after the last.
};

}  // namespace

Segmentation FindSegments(absl::Span<const SegmentWord> words, uint32_t length,
                          const SegmentRules& rules) {
  return SegmentSearch(words, length, rules).Run();
}

}  // namespace rankex
