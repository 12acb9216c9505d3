// The sweep of a forest over one tile of documents; eval/kernels/forest_layout.h says how it works.

#include <algorithm>
#include <cstring>

#include "eval/kernels/forest_layout.h"
#include "eval/kernels/kernels.h"
#include "eval/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "eval/kernels/forest_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankex::HWY_NAMESPACE {
// A single lane is too narrow to sweep with.
#if HWY_TARGET != HWY_SCALAR
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Layout = ForestLayout;

using ByteTag = hn::CappedTag<int8_t, 64>;
using KeyTag = hn::CappedTag<int64_t, 8>;
using RankTag = hn::CappedTag<int32_t, 16>;
using Bytes = hn::Vec<ByteTag>;

// A split's update takes three cycles, so four vectors of documents keep the vector units busy.
constexpr size_t kLanes = hn::MaxLanes(ByteTag());
constexpr size_t kTile = 4 * kLanes;
static_assert(kTile % Layout::kColumnUnit == 0);
// A search waits for a load at each step, so this many go on at once.
constexpr size_t kChains = 8;

// The columns of one tile of documents, and what sweeps them.
class Tile {
 public:
  explicit Tile(const ForestTile& call)
      : call_(call), layout_(call.layout), columns_(call.columns) {}

  void Sweep() {
    std::memset(call_.columns, INT8_MAX, kTile);
    for (const Layout::Scale& scale : layout_.scales) {
      if (scale.columns.empty()) continue;
      FindKeys(scale.operand);
      FindRanks(scale);
      scale.has_members ? StoreMemberColumns(scale) : StoreThresholdColumns(scale);
    }
    // Leaves are added for several trees at a time, so that a sum stays in its register.
    constexpr size_t kGroup = 6;
    const size_t trees = layout_.swept_trees.size();
    for (size_t tree = 0; tree < trees;) {
      size_t narrow = 0;
      while (narrow < kGroup && tree + narrow < trees && FormOf(tree + narrow) != Form::kHighBits)
        ++narrow;
      if (narrow == kGroup) {
        AddTrees<kGroup>(tree);
        tree += kGroup;
      } else if (narrow > 0) {
        AddTrees<1>(tree++);
      } else {
        AddWideTable(tree);
        tree += 2;
      }
    }
  }

 private:
  using Form = Layout::SweptTree::Form;

  Form FormOf(size_t tree) const { return layout_.swept_trees[tree].form; }

  int8_t* Column(uint32_t column) const {
    return columns_ + size_t{column} * (kTile / Layout::kColumnUnit);
  }

  template <class D>
  static hn::Vec<D> Broadcast(D d, uint32_t repeated) {
    return hn::BitCast(d, hn::Set(hn::Repartition<uint32_t, D>(), repeated));
  }

  // ToOrderKey() for the documents, and for the rest of their last chains.
  void FindKeys(uint32_t operand) {
    const KeyTag d;
    const hn::RebindToFloat<KeyTag> doubles;
    HWY_ALIGN double values[kTile];
    call_.read(operand, values);
    const size_t end = (call_.count + kChains - 1) / kChains * kChains;
    std::fill(values + call_.count, values + end, 0);
    for (size_t i = 0; i < end; i += hn::Lanes(d)) {
      const auto x = hn::Load(doubles, values + i);
      const auto size = hn::BitCast(d, hn::Abs(x));
      const auto key = hn::IfThenElse(hn::Lt(hn::BitCast(d, x), hn::Zero(d)), hn::Neg(size), size);
      hn::Store(hn::IfThenElse(hn::RebindMask(d, hn::Eq(x, x)), key, hn::Set(d, kNanKey)), d,
                keys_ + i);
    }
  }

  void FindRanks(const Layout::Scale& scale) {
    const OrderKey* tree = scale.tree.data();
    const size_t size = scale.tree.size();
    for (size_t first = 0; first < call_.count; first += kChains) {
      size_t at[kChains];
      HWY_UNROLL(8)
      for (size_t& node : at) node = 1;
      for (int level = scale.levels; level > 0; --level) {
        HWY_UNROLL(8)
        for (size_t i = 0; i < kChains; ++i)
          at[i] = 2 * at[i] + (keys_[first + i] >= tree[at[i]] ? 1 : 0);
      }
      HWY_UNROLL(8)
      for (size_t i = 0; i < kChains; ++i) {
        const auto rank = static_cast<int32_t>(at[i] - size);
        ranks_[0][first + i] = rank;
        ranks_[1][first + i] = keys_[first + i] == kNanKey ? INT32_MAX : rank;
      }
    }
  }

  void StoreThresholdColumns(const Layout::Scale& scale) {
    const RankTag d;
    const hn::Rebind<int8_t, RankTag> narrow;
    for (size_t which = 0; which < scale.columns.size(); ++which) {
      if (scale.columns[which] == Layout::kNoColumn) continue;
      int8_t* column = Column(scale.columns[which]);
      const auto middle =
          hn::Set(d, static_cast<int32_t>(which / 2) * Layout::kRanksPerPage - INT8_MIN);
      for (size_t i = 0; i < kTile; i += hn::Lanes(d)) {
        // Demotion saturates, which puts the ranks of other pages below or above all of this one's.
        hn::StoreU(hn::DemoteTo(narrow, hn::Sub(hn::Load(d, ranks_[which % 2] + i), middle)),
                   narrow, column + i);
      }
    }
  }

  void StoreMemberColumns(const Layout::Scale& scale) {
    for (const uint32_t column : scale.columns) std::memset(Column(column), 0, kTile);
    int8_t* bytes = Column(scale.columns.back());
    for (size_t i = 0; i < call_.count; ++i) {
      const uint32_t rank = ranks_[0][i];
      if (rank == 0 || scale.sorted[rank - 1] != keys_[i]) continue;
      Column(scale.columns[rank / Layout::kMembersPerPage])[i] = static_cast<int8_t>(1 << rank % 8);
      bytes[i] = static_cast<int8_t>(rank % Layout::kMembersPerPage / 8);
    }
  }

  void TestSet(const Layout::Set& set, int8_t* result) const {
    const ByteTag d;
    const std::vector<uint32_t>& columns = layout_.scales[set.scale].columns;
    for (size_t i = 0; i < kTile; i += hn::Lanes(d)) {
      const Bytes byte = hn::Load(d, Column(columns.back()) + i);
      Bytes hits = hn::Zero(d);
      for (const Layout::SetPage& page : set.pages) {
        const Bytes bits = hn::LoadDup128(d, reinterpret_cast<const int8_t*>(page.bits.data()));
        hits = hn::OrAnd(hits, hn::TableLookupBytes(bits, byte),
                         hn::Load(d, Column(columns[page.page]) + i));
      }
      hn::Store(hn::VecFromMask(d, hn::Eq(hits, hn::Zero(d))), d, result + i);
    }
  }

  void FindLeaves(size_t tree, int8_t* leaves) const {
    FormOf(tree) == Form::kTree ? FindStates<false>(tree, leaves) : FindStates<true>(tree, leaves);
  }

  absl::Span<const Layout::Step> StepsOf(size_t tree) const {
    const uint32_t begin = tree == 0 ? 0 : call_.sweep.ends[tree - 1];
    return {call_.sweep.steps + begin, call_.sweep.ends[tree] - begin};
  }

  // The states after a step, of one vector of documents.
  template <bool kIsTable, class V>
  HWY_INLINE V Take(const Layout::Step& step, V state, size_t vector) const {
    const hn::DFromV<V> d;
    const V ranks = hn::Load(d, Column(step.column) + vector * kLanes);
    const auto goes_left = hn::Gt(Broadcast(d, step.threshold), ranks);
    if (kIsTable) return hn::Or(state, hn::IfThenZeroElse(goes_left, Broadcast(d, step.to)));
    return hn::IfThenElse(hn::AndNot(goes_left, hn::Eq(state, Broadcast(d, step.from))),
                          Broadcast(d, step.to), state);
  }

  // One vector of documents would wait for each step, and so takes several trees side by side.
  template <class D, size_t kTrees>
  bool FindLeavesOfFew(D d, size_t first, int8_t (&leaves)[kTrees][kTile]) const {
    const auto is_plain = [](const Layout::SweptTree& tree) {
      return tree.form == Form::kTree && tree.tests.empty();
    };
    const Layout::SweptTree* trees = &layout_.swept_trees[first];
    if (call_.count > hn::Lanes(d) || !std::all_of(trees, trees + kTrees, is_plain)) return false;
    absl::Span<const Layout::Step> steps[kTrees];
    hn::Vec<D> states[kTrees];
    size_t common = SIZE_MAX;
    HWY_UNROLL(8)
    for (size_t t = 0; t < kTrees; ++t) {
      steps[t] = StepsOf(first + t);
      states[t] = hn::Zero(d);
      common = std::min(common, steps[t].size());
    }
    for (size_t i = 0; i < common; ++i) {
      HWY_UNROLL(8)
      for (size_t t = 0; t < kTrees; ++t) states[t] = Take<false>(steps[t][i], states[t], 0);
    }
    HWY_UNROLL(8)
    for (size_t t = 0; t < kTrees; ++t) {
      for (const Layout::Step& step : steps[t].subspan(common))
        states[t] = Take<false>(step, states[t], 0);
      hn::Store(states[t], d, leaves[t]);
    }
    return true;
  }

  template <bool kIsTable>
  void FindStates(size_t tree, int8_t* leaves) const {
    int8_t* result = Column(layout_.first_test_column);
    for (const uint32_t set : layout_.swept_trees[tree].tests) {
      TestSet(layout_.sets[set], result);
      result += kTile;
    }
    const ByteTag d;
    Bytes s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0;
    for (const Layout::Step& step : StepsOf(tree)) {
      s0 = Take<kIsTable>(step, s0, 0);
      s1 = Take<kIsTable>(step, s1, 1);
      s2 = Take<kIsTable>(step, s2, 2);
      s3 = Take<kIsTable>(step, s3, 3);
    }
    hn::Store(s0, d, leaves);
    hn::Store(s1, d, leaves + kLanes);
    hn::Store(s2, d, leaves + 2 * kLanes);
    hn::Store(s3, d, leaves + 3 * kLanes);
  }

  template <size_t kTrees>
  void AddTrees(size_t first) const {
    HWY_ALIGN int8_t leaves[kTrees][kTile];
    const double* values[kTrees];
    // Vectors of 256 bits load twice as fast as those of 512 on some processors.
    const bool are_found = FindLeavesOfFew(hn::CappedTag<int8_t, 32>(), first, leaves) ||
                           (kLanes > 32 && FindLeavesOfFew(ByteTag(), first, leaves));
    for (size_t t = 0; t < kTrees; ++t) {
      if (!are_found) FindLeaves(first + t, leaves[t]);
      values[t] = layout_.leaves.data() + layout_.swept_trees[first + t].first_leaf;
    }
    double* sums = call_.sums;
    for (size_t i = 0; i < call_.count; ++i) {
      double sum = sums[i];
      HWY_UNROLL(8)
      for (size_t t = 0; t < kTrees; ++t) sum += values[t][static_cast<uint8_t>(leaves[t][i])];
      sums[i] = sum;
    }
  }

  void AddWideTable(size_t first) const {
    HWY_ALIGN int8_t high[kTile];
    HWY_ALIGN int8_t low[kTile];
    FindStates<true>(first, high);
    FindStates<true>(first + 1, low);
    const double* values = layout_.leaves.data() + layout_.swept_trees[first].first_leaf;
    double* sums = call_.sums;
    for (size_t i = 0; i < call_.count; ++i) {
      sums[i] += values[static_cast<uint8_t>(high[i]) << 8 | static_cast<uint8_t>(low[i])];
    }
  }

  const ForestTile& call_;
  const Layout& layout_;
  int8_t* const columns_;
  HWY_ALIGN OrderKey keys_[kTile];
  HWY_ALIGN int32_t ranks_[2][kTile] = {};  // With NaN lowest, and with NaN highest.
};

void SweepTile(const ForestTile& call) { Tile(call).Sweep(); }

}  // namespace

void AddForestKernel(Kernels* kernels) {
  kernels->forest_tile = kTile;
  kernels->sweep_forest = SweepTile;
}
#else
void AddForestKernel(Kernels* /*kernels*/) {}
#endif

}  // namespace rankex::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankex {

HWY_EXPORT(AddForestKernel);

void ChooseForestKernel(Kernels& kernels) {
  RANKEX_FOR_TARGET(AddForestKernel, kernels.target)(&kernels);
}

}  // namespace rankex
#endif
