// Ranks one query again and again while a few of the profile's inputs and rank properties vary.
//
// The profile's graph is cut where the varying values enter. In
//
//   query(w) * bm25(title) + lightgbm("m.json")
//
// with query(w) varying, bm25(title) and the forest are worked out once for each candidate and
// kept, and each trial runs only `w * kept + kept`. The rest goes through a Ranker like any
// profile, so windows, normalizers and drop limits are what they will be in service.

#ifndef RANKEX_RELEVANCE_QUALITY_REPLAY_H_
#define RANKEX_RELEVANCE_QUALITY_REPLAY_H_

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/quality/collection.h"

namespace rankex {

// An input that is a number, or a rank property.
struct Knob {
  // `spelling` is "query(w)", "w", or a property such as "bm25(title).k1".
  static absl::StatusOr<Knob> Find(const CompiledProfile& profile, const std::string& spelling);

  std::string name;  // "query(w)", or the property's.
  bool is_property = false;
  std::optional<double> value;  // In the profile.
};

// A value for each knob.
using Setting = std::vector<double>;

// What is kept of one query between trials.
struct Recording {
  // The values that the hits of a later phase have needed so far.
  struct Lazy {
    std::vector<Column> columns;
    absl::flat_hash_map<uint32_t, uint32_t> slots;  // By candidate.
  };

  size_t bytes() const;

  // For each candidate, in the order that breaks ties: its position and row in the real search.
  std::vector<uint32_t> positions;
  std::vector<uint32_t> rows;
  std::vector<double> grades;

  std::vector<Tensor> of_query;
  Documents of_first_phase;
  size_t first_phase_bytes = 0;
  std::array<Lazy, kPhaseCount> of_later_phases;
};

// Immutable but for AddSettings(), so threads may share one.
class Replay {
 public:
  static absl::StatusOr<Replay> Make(std::shared_ptr<const CompiledProfile> profile,
                                     std::vector<Knob> knobs);

  // Compiles the features that read the varying properties. Call it before playing these settings.
  absl::Status AddSettings(absl::Span<const Setting> settings);

  // Serves one thread.
  class Player {
   public:
    Player(const Replay& replay, const Collection& collection);

    // Gives `visit` the grades of the first `hits` hits under each setting in turn. `recording` is
    // empty at first, and may be kept for later calls with the same topic and `hits`.
    absl::Status Play(const Topic& topic, size_t hits, absl::Span<const Setting> settings,
                      std::optional<Recording>& recording,
                      absl::FunctionRef<void(absl::Span<const double>)> visit);

   private:
    friend class Replay;

    absl::Status RankWhole();
    absl::StatusOr<std::vector<uint32_t>> Candidates(Search& search, Query& query);
    absl::Status Record(const Topic& topic, Search& search, Query& query);
    absl::Status AppendKept(Phase phase, size_t index, absl::Span<const uint32_t> candidates,
                            Column& column);
    absl::Status AppendVariant(const std::string& feature, absl::Span<const uint32_t> candidates,
                               Column& column);

    const Replay& replay_;
    const Collection& collection_;
    Ranker whole_;
    Ranker rest_;

    // Of the current call.
    const Search* search_ = nullptr;
    Recording* recording_ = nullptr;
    const Setting* setting_ = nullptr;
    bool is_ranked_ = false;
  };

 private:
  class Cutter;
  using Properties = std::map<std::string, std::string>;

  Properties PropertiesOf(const std::string& feature, const Setting& setting) const;

  std::shared_ptr<const CompiledProfile> original_;
  std::vector<Knob> knobs_;
  // The knobs that each feature reads as properties, and the feature under each of their values.
  std::map<std::string, std::set<size_t>> readers_;
  std::map<std::pair<std::string, Properties>, std::shared_ptr<const CompiledProfile>> variants_;

  // The original with those features as inputs, and what is left of it once it is cut.
  std::shared_ptr<const CompiledProfile> whole_;
  std::shared_ptr<const CompiledProfile> rest_;
  bool first_phase_varies_ = false;
  // The values to keep. Each belongs to the first phase that reads it.
  Evaluation of_query_;
  std::array<Evaluation, kPhaseCount> of_phase_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_REPLAY_H_
