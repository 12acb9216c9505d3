#include "eval/kernels/forest_layout.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace rankex {
namespace {

using Layout = ForestLayout;
using Test = ForestNode::Test;

// A threshold that not even infinity reaches, though a NaN that goes right does.
constexpr OrderKey kUnreachable = INT64_MAX - 1;

// Measured costs in cycles: of a sweep's step over a few documents, and of a walk's for one.
constexpr double kSweepStepCost = 3;
constexpr double kWalkStepCost = 5;
// A sweep takes time for every leaf, and a walk only for every level.
constexpr uint32_t kMostLeavesToSweep = 2048;

OrderKey ThresholdKey(const ForestNode& node) {
  return std::isnan(node.number) ? kUnreachable : ToOrderKey(node.number);
}

uint32_t Repeated(int byte) { return static_cast<uint8_t>(byte) * 0x01010101U; }

// Where each subtree lies among a tree's nodes and leaves.
struct Outline {
  explicit Outline(const ForestTree& tree) : leaves_before(tree.size() + 1), ends(tree.size()) {
    std::vector<uint32_t> depths(tree.size());
    for (size_t i = 0; i < tree.size(); ++i) {
      const bool is_leaf = tree[i].test == Test::kLeaf;
      leaves_before[i + 1] = leaves_before[i] + (is_leaf ? 1 : 0);
      if (!is_leaf) depths[i + 1] = depths[tree[i].right] = depths[i] + 1;
    }
    for (size_t i = tree.size(); i-- > 0;) {
      ends[i] = tree[i].test == Test::kLeaf ? i + 1 : ends[tree[i].right];
    }
    depth = std::ranges::max(depths);
  }

  // How many of the leaves one sweep takes; 0 if the tree is quicker to walk.
  uint32_t LeavesPerSweep() const {
    if (leaves_before.back() <= Layout::kMaxSweptLeaves) return Layout::kMaxSweptLeaves;
    if (leaves_before.back() > kMostLeavesToSweep || depth > Layout::kMaxSweptLeaves / 4) return 0;
    return Layout::kMaxSweptLeaves - 2 * depth;
  }

  std::vector<uint32_t> leaves_before;
  std::vector<uint32_t> ends;
  uint32_t depth;
};

constexpr size_t kBitsPerSweep = 8;

bool AskTheSame(const ForestNode& a, ForestNode b) {
  b.right = a.right;
  return a == b;
}

// A node for each distinct split of a tree that is best swept as a table; none for any other tree.
std::vector<uint32_t> TableQuestions(const ForestTree& tree) {
  std::vector<uint32_t> questions;
  for (uint32_t i = 0; i < tree.size(); ++i) {
    const auto is_same = [&](uint32_t known) { return AskTheSame(tree[known], tree[i]); };
    if (tree[i].test == Test::kLeaf || std::ranges::any_of(questions, is_same)) continue;
    questions.push_back(i);
    // A table may be a few times the size of the tree, which has lost the splits between equal
    // leaves.
    if (questions.size() > 2 * kBitsPerSweep || size_t{1} << questions.size() > 4 * tree.size())
      return {};
  }
  return questions.size() < tree.size() / 2 ? questions : std::vector<uint32_t>();
}

// The tree's value for each set of answers, where bit i says whether question i goes right.
std::vector<double> Tabulate(const ForestTree& tree, const std::vector<uint32_t>& questions) {
  std::vector<uint32_t> bits(tree.size());
  for (size_t i = 0; i < tree.size(); ++i) {
    for (size_t bit = 0; bit < questions.size(); ++bit) {
      if (AskTheSame(tree[questions[bit]], tree[i])) bits[i] = 1U << bit;
    }
  }
  std::vector<double> values(size_t{1} << questions.size());
  for (size_t answers = 0; answers < values.size(); ++answers) {
    size_t at = 0;
    while (tree[at].test != Test::kLeaf) at = (answers & bits[at]) != 0 ? tree[at].right : at + 1;
    values[answers] = tree[at].number;
  }
  return values;
}

// A tree that keeps the leaves from `first` up to `end` and gives 0 for the others. The parts of a
// tree add up to the very same sums as the tree itself.
struct Part {
  Part(const ForestTree& whole, const Outline& outline, uint32_t first, uint32_t end) {
    for (uint32_t i = 0; i < whole.size();) {
      const bool is_kept =
          outline.leaves_before[i] < end && outline.leaves_before[outline.ends[i]] > first;
      tree.push_back(is_kept ? whole[i] : ForestNode());
      sources.push_back(i);
      i = is_kept ? i + 1 : outline.ends[i];
    }
    for (ForestNode& node : tree) {
      node.right = std::ranges::lower_bound(sources, node.right) - sources.begin();
    }
  }

  ForestTree tree;
  std::vector<uint32_t> sources;  // Each node's place in the whole.
};

void BuildSearchTree(Layout::Scale& scale) {
  std::ranges::sort(scale.sorted);
  scale.sorted.erase(std::unique(scale.sorted.begin(), scale.sorted.end()), scale.sorted.end());
  scale.sorted.shrink_to_fit();
  scale.levels = std::bit_width(scale.sorted.size());
  scale.tree.assign(size_t{1} << scale.levels, INT64_MAX);
  for (size_t place = 1; place <= scale.sorted.size(); ++place) {
    // Counted in order from 1, a node has as many trailing zeros as there are levels below it.
    const int height = std::countr_zero(place);
    scale.tree[(scale.tree.size() + place) >> (height + 1)] = scale.sorted[place - 1];
  }
}

class Builder {
 public:
  Builder(const Forest& forest, Layout& layout) : forest_(forest), layout_(layout) {}

  void Build() {
    std::vector<const ForestTree*> swept;
    std::vector<const ForestTree*> walked;
    for (const ForestTree& tree : forest_.trees) {
      (Outline(tree).LeavesPerSweep() > 0 || !TableQuestions(tree).empty() ? swept : walked)
          .push_back(&tree);
    }
    for (const ForestTree* tree : swept) AddToScales(*tree, true);
    for (const ForestTree* tree : walked) AddToScales(*tree, false);
    FinishScales();
    for (const ForestTree* tree : swept) AddSweeps(*tree, AddWalk(*tree));
    for (const ForestTree* tree : walked) AddWalk(*tree);
    layout_.swept_roots = swept.size();
    PlaceTestColumns();
    const auto steps = static_cast<double>(layout_.steps.size());
    layout_.fewest_to_sweep =
        static_cast<size_t>(steps * kSweepStepCost / (walk_steps_ * kWalkStepCost + 1)) + 2;
  }

 private:
  Layout::Scale& ScaleOf(const ForestNode& node) { return layout_.scales[ScaleId(node)]; }

  uint32_t ScaleId(const ForestNode& node) {
    const bool has_members = node.test == Test::kMember;
    const auto [place, is_new] =
        scale_ids_.try_emplace({node.operand, has_members}, layout_.scales.size());
    if (is_new) layout_.scales.push_back({node.operand, has_members});
    return place->second;
  }

  void AddToScales(const ForestTree& tree, bool is_swept) {
    for (const ForestNode& node : tree) {
      if (node.test == Test::kAtLeast && is_swept && !layout_.is_of_query[node.operand]) {
        ScaleOf(node).sorted.push_back(ThresholdKey(node));
      }
      if (node.test != Test::kMember) continue;
      if (!set_ids_.try_emplace({node.operand, node.set}, layout_.sets.size()).second) continue;
      layout_.sets.push_back({ScaleId(node)});
      for (const double x : forest_.sets[node.set]) ScaleOf(node).sorted.push_back(ToOrderKey(x));
    }
  }

  void FinishScales() {
    const size_t operands = layout_.is_of_query.size();
    layout_.first_member_slot = 2 * operands;
    layout_.slot_count = (layout_.sets.empty() ? 2 : 3) * operands;
    layout_.member_scales.assign(operands, Layout::kNoColumn);
    for (size_t id = 0; id < layout_.scales.size(); ++id) {
      Layout::Scale& scale = layout_.scales[id];
      BuildSearchTree(scale);
      if (scale.has_members) layout_.member_scales[scale.operand] = id;
    }
    for (const auto& [key, id] : set_ids_) FillSet(forest_.sets[key.second], layout_.sets[id]);
  }

  void FillSet(const Members& members, Layout::Set& set) const {
    for (const double member : members) {
      const uint32_t rank = layout_.scales[set.scale].Rank(ToOrderKey(member));
      const uint32_t page = rank / Layout::kMembersPerPage;
      if (set.pages.empty() || set.pages.back().page != page) set.pages.push_back({.page = page});
      set.pages.back().bits[rank % Layout::kMembersPerPage / 8] |= 1 << rank % 8;
    }
  }

  // Returns the place of each of the tree's nodes among the layout's.
  std::vector<uint32_t> AddWalk(const ForestTree& tree) {
    std::vector<uint32_t> places(tree.size());
    uint32_t end = layout_.nodes.size();
    places[0] = layout_.roots.emplace_back(end++);
    layout_.nodes.resize(places[0] + tree.size());
    layout_.node_values.resize(layout_.nodes.size());
    for (size_t i = 0; i < tree.size(); ++i) {
      const ForestNode& node = tree[i];
      Layout::Node& walked = layout_.nodes[places[i]];
      if (node.test == Test::kLeaf) {
        walked = {.bound = INT64_MAX, .slot = 0, .left = places[i]};
        layout_.node_values[places[i]] = node.number;
        continue;
      }
      if (node.test == Test::kAtLeast) {
        walked = {ThresholdKey(node) - 1, 2 * node.operand + (node.nan_goes_right ? 1 : 0), end};
      } else {
        walked = {set_ids_[{node.operand, node.set}], layout_.first_member_slot + node.operand,
                  end};
      }
      places[i + 1] = end++;
      places[node.right] = end++;
    }
    return places;
  }

  void AddSweeps(const ForestTree& tree, const std::vector<uint32_t>& places) {
    const Outline outline(tree);
    walk_steps_ += outline.depth + 1;
    if (const std::vector<uint32_t> questions = TableQuestions(tree); !questions.empty()) {
      return AddTable(tree, questions, places);
    }
    const uint32_t size = outline.LeavesPerSweep();
    for (uint32_t first = 0; first < outline.leaves_before.back(); first += size) {
      AddSweep(Part(tree, outline, first, first + size), places);
    }
  }

  void AddTable(const ForestTree& tree, const std::vector<uint32_t>& questions,
                const std::vector<uint32_t>& places) {
    using Form = Layout::SweptTree::Form;
    const auto add_sweep = [&](Form form, size_t first, size_t end) {
      layout_.swept_trees.push_back({form, static_cast<uint32_t>(layout_.leaves.size())});
      for (size_t bit = first; bit < end; ++bit) {
        const ForestNode& node = tree[questions[bit]];
        Layout::Step step{0, 0, 0, Repeated(1 << (bit - first))};
        if (layout_.is_of_query[node.operand]) {
          const uint32_t at = layout_.steps.size();
          AddShortcut({at, at + 1, layout_.nodes[places[questions[bit]]], false});
        } else {
          node.test == Test::kMember ? SetMemberTest(node, step) : SetThresholdTest(node, step);
        }
        layout_.steps.push_back(step);
      }
      layout_.ends.push_back(layout_.steps.size());
    };
    if (questions.size() > kBitsPerSweep)
      add_sweep(Form::kHighBits, kBitsPerSweep, questions.size());
    add_sweep(Form::kTable, 0, std::min(questions.size(), kBitsPerSweep));
    std::ranges::copy(Tabulate(tree, questions), std::back_inserter(layout_.leaves));
  }

  void AddSweep(const Part& part, const std::vector<uint32_t>& places) {
    const ForestTree& tree = part.tree;
    const Outline outline(tree);
    const std::vector<uint32_t>& leaves = outline.leaves_before;
    std::vector<Layout::Step>& steps = layout_.steps;
    const uint32_t first_step = steps.size();
    const auto step_of = [&](uint32_t i) { return first_step + i - leaves[i]; };
    layout_.swept_trees.push_back({.first_leaf = static_cast<uint32_t>(layout_.leaves.size())});
    for (uint32_t i = 0; i < tree.size(); ++i) {
      const ForestNode& node = tree[i];
      if (node.test == Test::kLeaf) {
        layout_.leaves.push_back(node.number);
        continue;
      }
      Layout::Step step{0, 0, Repeated(leaves[i]), Repeated(leaves[node.right])};
      if (layout_.is_of_query[node.operand]) {
        const Layout::Node& split = layout_.nodes[places[part.sources[i]]];
        AddShortcut({step_of(i), step_of(i + 1), split, false});
        AddShortcut({step_of(i + 1), step_of(node.right), split, true});
        AddShortcut({step_of(node.right), step_of(outline.ends[i]), split, false});
      } else if (node.test == Test::kMember) {
        SetMemberTest(node, step);
      } else {
        SetThresholdTest(node, step);
      }
      steps.push_back(step);
    }
    layout_.ends.push_back(steps.size());
  }

  void AddShortcut(const Layout::Shortcut& shortcut) {
    if (shortcut.begin < shortcut.end) layout_.shortcuts.push_back(shortcut);
  }

  uint32_t Column(Layout::Scale& scale, size_t which) {
    scale.columns.resize(std::max(scale.columns.size(), which + 1), Layout::kNoColumn);
    if (scale.columns[which] == Layout::kNoColumn) {
      scale.columns[which] = layout_.column_count++ * Layout::kColumnUnit;
    }
    return scale.columns[which];
  }

  void SetThresholdTest(const ForestNode& node, Layout::Step& step) {
    Layout::Scale& scale = ScaleOf(node);
    const int below = scale.Rank(ThresholdKey(node)) - 1;
    step.column = Column(scale, below / Layout::kRanksPerPage * 2 + (node.nan_goes_right ? 1 : 0));
    step.threshold = Repeated(below % Layout::kRanksPerPage + 1 + INT8_MIN);
  }

  // The test's column holds 0 for a member and -1 for any other value; the threshold stays 0.
  void SetMemberTest(const ForestNode& node, Layout::Step& step) {
    Layout::Scale& scale = ScaleOf(node);
    if (scale.columns.empty()) {
      const size_t pages = scale.sorted.size() / Layout::kMembersPerPage + 1;
      for (size_t which = 0; which <= pages; ++which) Column(scale, which);
    }
    std::vector<uint32_t>& tests = layout_.swept_trees.back().tests;
    step.column = tests.size() * Layout::kColumnUnit;
    tests.push_back(set_ids_[{node.operand, node.set}]);
    test_steps_.push_back(layout_.steps.size());
  }

  // They come last, and all trees share them.
  void PlaceTestColumns() {
    layout_.first_test_column = layout_.column_count * Layout::kColumnUnit;
    for (const size_t i : test_steps_) layout_.steps[i].column += layout_.first_test_column;
    size_t most = 0;
    for (const Layout::SweptTree& tree : layout_.swept_trees)
      most = std::max(most, tree.tests.size());
    layout_.column_count += most;
  }

  const Forest& forest_;
  Layout& layout_;
  absl::flat_hash_map<std::pair<uint32_t, bool>, uint32_t> scale_ids_;    // By operand and kind.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> set_ids_;  // By operand and set.
  std::vector<size_t> test_steps_;
  double walk_steps_ = 0;
};

// Each step of a walk waits for two loads, so this many walks go on at once.
constexpr size_t kWalks = 8;

// Takes each of the walks from its node to its leaf.
template <bool kHasSets, size_t... kWalk>
void Descend(const Layout& layout, const OrderKey* const* slots, size_t* at,
             std::index_sequence<kWalk...>) {
  const Layout::Node* nodes = layout.nodes.data();
  const auto step = [&](size_t& place, const OrderKey* row) {
    const Layout::Node& node = nodes[place];
    size_t next = size_t{node.left} + (row[node.slot] > node.bound ? 1 : 0);
    if (kHasSets && node.slot >= layout.first_member_slot) {
      next = size_t{node.left} + (layout.GoesRight(node, row) ? 1 : 0);
    }
    return place = next;
  };
  // Children come after their parents, so the places add up to more for as long as one moves.
  size_t places[] = {at[kWalk]...};
  for (size_t before = SIZE_MAX, total = 0; total != before;) {
    before = std::exchange(total, (step(places[kWalk], slots[kWalk]) + ...));
  }
  ((at[kWalk] = places[kWalk]), ...);
}

}  // namespace

ForestLayout::ForestLayout(const Forest& forest, std::vector<bool> is_of_query)
    : is_of_query(std::move(is_of_query)) {
  Builder(forest, *this).Build();
}

int32_t ForestLayout::Scale::Rank(OrderKey key) const {
  size_t node = 1;
  for (int level = 0; level < levels; ++level) node = 2 * node + (key >= tree[node] ? 1 : 0);
  const auto rank = static_cast<int32_t>(node - tree.size());
  return has_members && rank > 0 && sorted[rank - 1] != key ? 0 : rank;
}

bool ForestLayout::Set::Contains(int32_t rank) const {
  const auto page = std::ranges::find(pages, rank / kMembersPerPage, &SetPage::page);
  return page != pages.end() && (page->bits[rank % kMembersPerPage / 8] >> rank % 8 & 1) != 0;
}

void ForestLayout::Walk(size_t first_tree, const OrderKey* slots, size_t count,
                        double* sums) const {
  // One tree after another, so that a tree stays in the cache while the documents pass.
  size_t tree = first_tree;
  size_t document = 0;
  while (tree < roots.size()) {
    size_t at[kWalks] = {};
    const OrderKey* rows[kWalks] = {};
    double* targets[kWalks];
    size_t walks = 0;
    for (; walks < kWalks && tree < roots.size(); ++walks) {
      at[walks] = roots[tree];
      rows[walks] = slots + document * slot_count;
      targets[walks] = sums + document;
      if (++document < count) continue;
      document = 0;
      ++tree;
    }
    std::fill(at + walks, at + kWalks, at[0]);
    std::fill(rows + walks, rows + kWalks, rows[0]);
    constexpr std::make_index_sequence<kWalks> kAll;
    sets.empty() ? Descend<false>(*this, rows, at, kAll) : Descend<true>(*this, rows, at, kAll);
    for (size_t i = 0; i < walks; ++i) *targets[i] += node_values[at[i]];
  }
}

void ForestLayout::SetSlots(uint32_t operand, double value, OrderKey* slots) const {
  const OrderKey key = ToOrderKey(value);
  slots[2 * operand] = key;
  slots[2 * operand + 1] = key == kNanKey ? kUnreachable : key;
  if (const uint32_t scale = member_scales[operand]; scale != kNoColumn) {
    slots[first_member_slot + operand] = scales[scale].Rank(key);
  }
}

// Without branches, since no predictor could learn which way a query's splits go.
void ForestLayout::Prune(const OrderKey* slots, uint32_t* scratch, Step* kept_steps,
                         uint32_t* kept_ends) const {
  // For each step, the end of the longest stretch that is ruled out from there on.
  uint32_t* const skip_to = scratch;
  std::fill_n(skip_to, steps.size(), 0);
  for (const Shortcut& shortcut : shortcuts) {
    const auto applies =
        static_cast<uint32_t>(GoesRight(shortcut.split, slots) == shortcut.if_right);
    skip_to[shortcut.begin] = std::max(skip_to[shortcut.begin], applies * shortcut.end);
  }
  const Step* const all = steps.data();
  uint32_t step = 0;
  uint32_t kept = 0;
  uint32_t resume = 0;
  for (const uint32_t end : ends) {
    for (; step < end; ++step) {
      resume = std::max(resume, skip_to[step]);
      kept_steps[kept] = all[step];
      kept += step >= resume ? 1 : 0;
    }
    *kept_ends++ = kept;
  }
}

}  // namespace rankex
