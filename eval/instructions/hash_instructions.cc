#include "eval/instructions/hash_instructions.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <numeric>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "eval/instructions/index_instructions.h"
#include "eval/instructions/label_table.h"

namespace rankex {
namespace {

// A table that is built once and probed for every document is made so sparse that nearly every
// miss finds an empty bucket, and still fits the first-level cache.
constexpr size_t kSharedBuckets = 4096;

// Where the subspaces are that each row of a match has on one side.
struct Bounds {
  uint32_t Row(size_t row) const { return is_shared ? 0 : map != nullptr ? map[row] : row; }

  const uint32_t* offsets;
  const uint32_t* map;
  bool is_shared;
};

// One side of a match.
struct Side {
  Keys KeysIn(const Machine& machine) const {
    return {machine.Read<LabelId>(index.labels), index.names.size(), shared};
  }
  Bounds BoundsIn(const Machine& machine) const {
    return {machine.Read<uint32_t>(index.offsets), machine.Read<uint32_t>(map),
            index.frame == kUnitFrame};
  }

  Index index;
  Slot map;                      // From the rows of the match to those of the index.
  std::vector<uint32_t> shared;  // The columns to match on.
  std::vector<uint32_t> kept;    // The columns that go into the result.
  Slot subspaces;                // Receives this side's subspace for each pair.
};

struct Match {
  // Collects pairs in the two sides' slots.
  class Output {
   public:
    Output(Machine& machine, const Match& match) : machine_(machine), match_(match) { Reserve(1); }

    size_t size() const { return size_; }
    absl::Span<const uint32_t> probed() const { return {probed_, size_}; }
    void Add(uint32_t probed, uint32_t built) {
      if (size_ == capacity_) Reserve(size_ + 1);
      probed_[size_] = probed;
      built_[size_++] = built;
    }
    void Reserve(size_t pairs) {
      if (pairs <= capacity_) return;
      capacity_ = std::max<size_t>(pairs + pairs / 2, 1024);
      probed_ = machine_.Write<uint32_t>(match_.probe.subspaces, capacity_);
      built_ = machine_.Write<uint32_t>(match_.build.subspaces, capacity_);
    }

   private:
    Machine& machine_;
    const Match& match_;
    size_t size_ = 0;
    size_t capacity_ = 0;
    uint32_t* probed_ = nullptr;
    uint32_t* built_ = nullptr;
  };

  void Run(Machine& machine) const {
    Output output(machine, *this);
    const auto each_row = [&](auto match) {
      const size_t rows = machine.Count(row_count);
      const Bounds probed = probe.BoundsIn(machine);
      const Bounds built = build.BoundsIn(machine);
      auto* offsets = machine.Write<uint32_t>(result.offsets, rows + 1);
      offsets[0] = 0;
      for (size_t r = 0; r < rows; offsets[++r] = output.size())
        match(probed.offsets + probed.Row(r), built.offsets + built.Row(r), built.Row(r));
    };
    if (table == kNoSlot) {
      each_row([&](const uint32_t* probed, const uint32_t* built, uint32_t /*row*/) {
        output.Reserve(output.size() + size_t{probed[1] - probed[0]} * (built[1] - built[0]));
        for (uint32_t s = probed[0]; s < probed[1]; ++s) {
          for (uint32_t t = built[0]; t < built[1]; ++t) output.Add(s, t);
        }
      });
    } else {
      const Probe find = {{machine, table}, probe.KeysIn(machine), build.KeysIn(machine), output};
      const Bounds probed = probe.BoundsIn(machine);
      const Bounds built = build.BoundsIn(machine);
      if (built.is_shared && !probed.is_shared && probed.map == nullptr) {
        // The rows lie back to back and meet one table, so they are probed as one.
        const uint32_t all[] = {probed.offsets[0], probed.offsets[machine.Count(row_count)]};
        find(all, built.offsets, 0);
        SplitIntoRows(machine, probed.offsets, output.probed());
      } else {
        each_row(find);
      }
    }
    machine.SetCount(pair_count, output.size());
  }

  // Ends each row's pairs where their subspaces, which rise, reach the next row's.
  void SplitIntoRows(Machine& machine, const uint32_t* starts,
                     absl::Span<const uint32_t> subspaces) const {
    const size_t rows = machine.Count(row_count);
    auto* offsets = machine.Write<uint32_t>(result.offsets, rows + 1);
    for (size_t r = 0, pair = 0; r <= rows; offsets[r++] = pair) {
      while (pair < subspaces.size() && subspaces[pair] < starts[r]) ++pair;
    }
  }

  struct Probe {
    // `probed` and `built` each point at the bounds of a row's subspaces.
    void operator()(const uint32_t* probed, const uint32_t* built, uint32_t row) const {
      if (keys.columns.size() > 1) {
        return Find(
            probed, built, [&](uint32_t s) { return keys.Hash(s, row); },
            [&](uint32_t s, uint32_t t) { return keys.Equal(s, others, t); });
      }
      const LabelId* own = keys.labels + keys.columns[0];
      const LabelId* other = others.labels + others.columns[0];
      Find(
          probed, built,
          [&](uint32_t s) { return HashLabel(HashLabel(0, row), own[s * keys.width]); },
          [&](uint32_t s, uint32_t t) { return own[s * keys.width] == other[t * others.width]; });
    }

    // Hits cannot be predicted, so the subspaces that reach a bucket are first found without
    // branches.
    template <typename Hash, typename Equal>
    void Find(const uint32_t* probed, const uint32_t* built, Hash hash, Equal equal) const {
      const uint32_t begin = built[0];
      const uint32_t end = built[1];
      uint32_t heads[64];
      for (uint32_t first = probed[0], last = probed[1]; first < last; first += 64) {
        uint64_t hits = 0;
        for (uint32_t i = std::min<uint32_t>(64, last - first); i-- > 0;) {
          heads[i] = chains.First(hash(first + i));
          hits = 2 * hits + (heads[i] != kNoSubspace ? 1 : 0);
        }
        for (; hits != 0; hits &= hits - 1) {
          const uint32_t i = std::countr_zero(hits);
          for (uint32_t t = heads[i]; t < end; t = chains.Next(t)) {
            if (t >= begin && equal(first + i, t)) output.Add(first + i, t);
          }
        }
      }
    }

    LabelTable chains;
    Keys keys;
    Keys others;
    Output& output;
  };

  void WriteLabels(Machine& machine) const {
    const size_t pairs = machine.Count(pair_count);
    const size_t width = result.names.size();
    auto* out = machine.Write<LabelId>(result.labels, pairs, width);
    for (const Side* side : {&probe, &build}) {
      const auto* subspaces = machine.Read<uint32_t>(side->subspaces);
      const auto* labels = machine.Read<LabelId>(side->index.labels);
      const size_t side_width = side->index.names.size();
      for (const uint32_t column : side->kept) {
        for (size_t p = 0; p < pairs; ++p)
          out[p * width] = labels[subspaces[p] * side_width + column];
        ++out;
      }
    }
  }

  Side probe;
  Side build;
  Slot table = kNoSlot;  // None if the sides share no dimension, and so every pair matches.
  Index result;
  Slot row_count = kNoSlot;
  Slot pair_count = kNoSlot;
};

void RunGroup(Machine& machine, size_t rows, const Index& index, absl::Span<const uint32_t> columns,
              const Groups& out, Slot group_count) {
  const auto* starts = machine.Read<uint32_t>(index.offsets);
  const size_t total = starts[rows];
  const Keys keys{machine.Read<LabelId>(index.labels), index.names.size(), columns};
  auto* offsets = machine.Write<uint32_t>(out.index.offsets, rows + 1);
  auto* labels = machine.Write<LabelId>(out.index.labels, total, columns.size());
  auto* bounds = machine.Write<uint32_t>(out.segments.offsets, total + 2);
  bounds[0] = offsets[0] = 0;
  if (columns.empty()) {
    // Each row that has subspaces is one group, whose members are in order already.
    machine.Lend(out.members, nullptr);
    uint32_t groups = 0;
    for (size_t r = 0; r < rows; ++r) {
      if (starts[r + 1] > starts[r]) bounds[++groups] = starts[r + 1];
      offsets[r + 1] = groups;
    }
    return machine.SetCount(group_count, groups);
  }
  // A counting sort within `bounds`. The running total of the sizes, which lie two places on, puts
  // each group's start one place on. Placing its members moves that to its end, which belongs
  // there.
  uint32_t* const sizes = bounds + 2;
  uint32_t* const next_places = bounds + 1;
  auto* members = machine.Write<uint32_t>(out.members, total);
  auto* group_of = machine.Borrow<uint32_t>(Machine::kFirst, total);
  uint32_t groups = 0;
  for (size_t r = 0; r < rows; offsets[++r] = groups) {
    const size_t buckets = BucketsFor(starts[r + 1] - starts[r], 2);
    auto* firsts = machine.Borrow<uint32_t>(Machine::kSecond, buckets);
    std::fill_n(firsts, buckets, kNoSubspace);
    for (uint32_t s = starts[r]; s < starts[r + 1]; ++s) {
      // A group's members usually come together.
      if (s > starts[r] && keys.Equal(s, keys, s - 1)) {
        group_of[s] = group_of[s - 1];
        ++sizes[group_of[s]];
        continue;
      }
      size_t bucket = keys.Hash(s, 0) >> ShiftFor(buckets);
      while (firsts[bucket] != kNoSubspace && !keys.Equal(s, keys, firsts[bucket])) {
        bucket = (bucket + 1) & (buckets - 1);
      }
      if (firsts[bucket] == kNoSubspace) {
        firsts[bucket] = s;
        group_of[s] = groups++;
        sizes[group_of[s]] = 0;
        for (size_t k = 0; k < columns.size(); ++k) *labels++ = keys.At(s, k);
      }
      group_of[s] = group_of[firsts[bucket]];
      ++sizes[group_of[s]];
    }
  }
  machine.SetCount(group_count, groups);
  next_places[0] = 0;
  std::partial_sum(sizes, sizes + groups, sizes);
  for (uint32_t s = 0; s < total; ++s) {
    uint32_t& place = next_places[group_of[s]];
    members[place++] = s;
  }
  assert(bounds[groups] == total);
}

}  // namespace

Slot LabelTable::Emit(Emitter& emitter, const Index& index, const std::vector<uint32_t>& columns) {
  const Slot table = emitter.NewMap();
  const auto run = [=, row_count = emitter.CountOf(index.frame)](Machine& machine) {
    const size_t rows = machine.Count(row_count);
    const auto* offsets = machine.Read<uint32_t>(index.offsets);
    const size_t buckets =
        BucketsFor(offsets[rows], index.frame == kUnitFrame ? kSharedBuckets : 2);
    auto* heads = machine.Write<uint32_t>(table, 1 + buckets + offsets[rows]);
    *heads++ = buckets;
    uint32_t* next = std::fill_n(heads, buckets, kNoSubspace);
    const Keys keys{machine.Read<LabelId>(index.labels), index.names.size(), columns};
    // Backwards, so that each chain is in rising order.
    for (size_t r = rows; r-- > 0;) {
      for (uint32_t s = offsets[r + 1]; s-- > offsets[r];) {
        next[s] = std::exchange(heads[keys.Hash(s, r) >> ShiftFor(buckets)], s);
      }
    }
  };
  emitter.Emit({.kernel = "hash",
                .description = "a table of the labels of $0",
                .frame = index.subspaces,
                .reads = {index, emitter.CountOf(index.frame)},
                .writes = table,
                .cost = 8,
                .run = run});
  return table;
}

Pairs EmitMatch(Emitter& emitter, FrameId frame, const Index& left, const Index& right,
                const std::vector<std::string>& dropped) {
  // The table is built over the side that changes less often.
  const bool joins = std::find_first_of(left.names.begin(), left.names.end(), right.names.begin(),
                                        right.names.end()) != left.names.end();
  const auto lateness = [&](const Index& index) {
    return std::pair(emitter.frame(index.frame).depth,
                     joins && emitter.StageOf(index.labels) != Stage::kConstant);
  };
  const bool swapped = lateness(right) > lateness(left);
  const Index& probed = swapped ? right : left;
  const Index& built = swapped ? left : right;
  std::vector<std::string> shared;
  std::vector<std::string> names;
  std::vector<std::string> added;
  for (const std::string& name : probed.names) {
    if (!absl::c_linear_search(dropped, name)) names.push_back(name);
  }
  for (const std::string& name : built.names)
    (absl::c_linear_search(probed.names, name) ? shared : added).push_back(name);

  const auto side = [&](const Index& index, const std::vector<std::string>& kept) {
    return Side{index, emitter.MapBetween(frame, index.frame), index.Columns(shared),
                index.Columns(kept), emitter.NewMap()};
  };
  Match match{side(probed, names), side(built, added)};
  if (!shared.empty()) match.table = LabelTable::Emit(emitter, built, match.build.shared);
  names.insert(names.end(), added.begin(), added.end());
  const double probes = emitter.SubspacesPerRow(probed);
  const double entries = emitter.SubspacesPerRow(built);
  match.result =
      NewIndex(emitter, frame, std::move(names), added.empty() ? probes : probes * entries);
  match.row_count = emitter.CountOf(frame);
  match.pair_count = emitter.CountOf(match.result.subspaces);
  emitter.Emit({.kernel = shared.empty() ? "cross" : "probe",
                .description = shared.empty() ? "each subspace of $0 with each of $1"
                                              : "subspaces of $0 and $1 that agree on " +
                                                    absl::StrJoin(shared, ","),
                .frame = frame,
                .reads = {probed, built, match.probe.map, match.build.map, match.table},
                .writes = {match.result.offsets, match.probe.subspaces, match.build.subspaces,
                           match.pair_count},
                .cost = 4 * probes,
                .run = [match](Machine& machine) { match.Run(machine); }});
  emitter.Emit(
      {.kernel = "labels",
       .description = "those of the pairs from $0 and $1",
       .frame = match.result.subspaces,
       .reads = {probed.labels, built.labels, match.probe.subspaces, match.build.subspaces},
       .writes = match.result.labels,
       .run = [match](Machine& machine) { match.WriteLabels(machine); }});
  FinishIndex(emitter, match.result);
  return {match.result, (swapped ? match.build : match.probe).subspaces,
          (swapped ? match.probe : match.build).subspaces};
}

Groups EmitGroup(Emitter& emitter, const Index& index, const std::vector<std::string>& kept) {
  const double per_row = emitter.SubspacesPerRow(index);
  Groups groups{NewIndex(emitter, index.frame, kept, kept.empty() ? 1 : per_row / 4),
                emitter.NewMap()};
  groups.segments = {emitter.NewMap(), groups.index.subspaces};
  const Slot count = emitter.CountOf(groups.index.subspaces);
  emitter.Emit(
      {.kernel = "group",
       .description = "subspaces of $0 by " + (kept.empty() ? "row" : absl::StrJoin(kept, ",")),
       .frame = index.frame,
       .reads = index,
       .writes = {groups.index, groups.members, groups.segments.offsets, count},
       .cost = 12 * per_row,
       .run = [=, columns = index.Columns(kept),
               rows = emitter.CountOf(index.frame)](Machine& machine) {
         RunGroup(machine, machine.Count(rows), index, columns, groups, count);
       }});
  FinishIndex(emitter, groups.index);
  return groups;
}

}  // namespace rankex
