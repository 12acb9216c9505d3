#include "importer/onnx/tree_ensemble.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "importer/trees/score_rows.h"

namespace rankex::onnx {
namespace {

using array::Refuse;
using trees::Test;
using trees::TreeNode;
using Numbers = std::vector<double>;

// In the order in which TreeEnsemble numbers them.
enum class TreeFold : uint8_t { kAverage, kSum, kMin, kMax };

struct Mode {
  absl::string_view name;
  Test test;
  bool is_negated;
};

constexpr Mode kModes[] = {
    {"BRANCH_LEQ", Test::kLessEqual, false}, {"BRANCH_LT", Test::kLess, false},
    {"BRANCH_GTE", Test::kLess, true},       {"BRANCH_GT", Test::kLessEqual, true},
    {"BRANCH_EQ", Test::kMember, false},     {"BRANCH_NEQ", Test::kMember, true},
    {"BRANCH_MEMBER", Test::kMember, false},
};

template <typename T>
std::vector<T> Sized(std::vector<T> values, size_t size, absl::string_view name) {
  if (values.size() != size) Refuse(name, " has ", values.size(), " values, not ", size);
  return values;
}

// The attributes that both layouts have for each node.
class Splits {
 public:
  Splits(const Call& c, Numbers values)
      : features_(Sized(c.IntegerList("nodes_featureids"), values.size(), "nodes_featureids")),
        tracks_true_(c.IntegerList("nodes_missing_value_tracks_true", values.size(), 0)),
        values_(std::move(values)) {}

  TreeNode Make(size_t i, const Mode& mode, int64_t if_true, int64_t if_false) const {
    if (features_[i] < 0) Refuse("nodes_featureids holds ", features_[i]);
    // NaN differs from everything, whatever the node says of missing values.
    const bool missing_is_true = tracks_true_[i] != 0 || mode.name == "BRANCH_NEQ";
    return {.test = mode.test,
            .missing_is_yes = missing_is_true != mode.is_negated,
            .feature = static_cast<size_t>(features_[i]),
            .yes = mode.is_negated ? if_false : if_true,
            .no = mode.is_negated ? if_true : if_false,
            .number = values_[i],
            .members = mode.test == Test::kMember ? Numbers{values_[i]} : Numbers{}};
  }

 private:
  Integers features_;
  Integers tracks_true_;
  Numbers values_;
};

// What a leaf adds to each output that it has a weight for.
using Weights = std::map<int64_t, double>;

class Forest {
 public:
  Forest(const Call& c, const Array& rows, int64_t outputs, TreeFold fold)
      : call_(c), rows_(array::Unvarying(rows)), fold_(fold) {
    if (outputs < 1 || outputs > trees::kMaxOutputs) Refuse("it has ", outputs, " outputs");
    ensemble_.base_margins.resize(outputs);
    ensemble_.features.resize(std::min(rows.dim(1), trees::kMaxFeatures));
  }

  // Adds a tree for each output that the leaves have weights for. `read` gives a split, or else a
  // leaf and its weights.
  void Add(int64_t tree_id, int64_t root,
           absl::FunctionRef<absl::StatusOr<TreeNode>(int64_t, Weights&)> read) {
    std::vector<Weights> weights;
    const absl::StatusOr<trees::Tree> shape =
        trees::ReadTree(root, ensemble_.features.size(),
                        [&](int64_t id) { return read(id, weights.emplace_back()); });
    if (!shape.ok()) Refuse("tree ", tree_id, ": ", shape.status().message());
    ++tree_count_;
    std::set<int64_t> outputs;
    for (const Weights& leaf : weights) {
      for (const auto& [output, weight] : leaf) outputs.insert(output);
    }
    // Trees may share their nodes, so a small file can hold very many.
    size_ += weights.size() * std::max<size_t>(outputs.size(), 1);
    if (const size_t limit = call_.builder.limits().nodes; size_ > limit) {
      Refuse("its trees expand to more than ", limit, " nodes; --max-nodes raises that limit");
    }
    for (const int64_t output : outputs) {
      if (output < 0 || output >= std::ssize(ensemble_.base_margins)) {
        Refuse("tree ", tree_id, ": a leaf has a weight for the unknown output ", output);
      }
      trees::Tree& tree =
          ensemble_.trees.emplace_back(trees::Tree{shape->nodes, static_cast<size_t>(output)});
      for (size_t i = 0; i < weights.size(); ++i) {
        if (tree.nodes[i].test != Test::kLeaf) continue;
        if (fold_ >= TreeFold::kMin && !weights[i].contains(output)) {
          Refuse("tree ", tree_id, ": under MIN or MAX, its leaves must all have the same targets");
        }
        tree.nodes[i].number = weights[i][output];
      }
    }
  }

  Array Score() const {
    const ScalarOp aggregate = fold_ == TreeFold::kMin   ? ScalarOp::kMin
                               : fold_ == TreeFold::kMax ? ScalarOp::kMax
                                                         : ScalarOp::kAdd;
    const Array scores = trees::ScoreRows(ensemble_, rows_, aggregate);
    return fold_ == TreeFold::kAverage && tree_count_ > 0 ? scores / tree_count_ : scores;
  }

 private:
  const Call& call_;
  Array rows_;
  const TreeFold fold_;
  trees::Ensemble ensemble_;
  double tree_count_ = 0;
  size_t size_ = 0;
};

// The members of each BRANCH_MEMBER node follow each other, with a NaN after each set.
std::vector<Numbers> ReadMembers(const Call& c, const Numbers& modes) {
  const Numbers all = c.NumberList("membership_values");
  std::vector<Numbers> members(modes.size());
  auto next = all.begin();
  for (size_t i = 0; i < modes.size(); ++i) {
    if (modes[i] != std::size(kModes) - 1) continue;
    const auto end = std::find_if(next, all.end(), [](double x) { return std::isnan(x); });
    members[i].assign(next, end);
    next = end == all.end() ? end : end + 1;
  }
  return members;
}

}  // namespace

Numbers PreciseNumbers(const Call& c, const std::string& name) {
  const Numbers precise = c.NumberList(name + "_as_tensor");
  return precise.empty() ? c.NumberList(name) : precise;
}

Array ScoreListedTrees(const Call& c, const Array& rows, const std::string& prefix,
                       int64_t outputs) {
  const Integers tree_ids = c.IntegerList("nodes_treeids");
  const size_t count = tree_ids.size();
  const auto list = [&](const std::string& name, size_t size) {
    return Sized(c.IntegerList(name), size, name);
  };
  const Integers node_ids = list("nodes_nodeids", count);
  const Integers if_true = list("nodes_truenodeids", count);
  const Integers if_false = list("nodes_falsenodeids", count);
  const std::vector<std::string> modes = Sized(c.TextList("nodes_modes"), count, "nodes_modes");
  const Splits splits(c, Sized(PreciseNumbers(c, "nodes_values"), count, "nodes_values"));

  const Numbers values = PreciseNumbers(c, prefix + "_weights");
  const Integers leaf_trees = list(prefix + "_treeids", values.size());
  const Integers leaf_nodes = list(prefix + "_nodeids", values.size());
  const Integers leaf_outputs = list(prefix + "_ids", values.size());
  absl::flat_hash_map<std::pair<int64_t, int64_t>, Weights> leaves;
  for (size_t i = 0; i < values.size(); ++i) {
    leaves[{leaf_trees[i], leaf_nodes[i]}][outputs == 1 ? 0 : leaf_outputs[i]] += values[i];
  }

  absl::flat_hash_map<std::pair<int64_t, int64_t>, size_t> places;
  std::map<int64_t, int64_t> roots;  // The first node listed for each tree.
  for (size_t i = 0; i < count; ++i) {
    places.try_emplace({tree_ids[i], node_ids[i]}, i);
    roots.emplace(tree_ids[i], node_ids[i]);
  }
  Forest forest(c, rows, outputs,
                c.Choice<TreeFold>("aggregate_function", {{"SUM", TreeFold::kSum},
                                                          {"AVERAGE", TreeFold::kAverage},
                                                          {"MIN", TreeFold::kMin},
                                                          {"MAX", TreeFold::kMax}}));
  for (const auto& root : roots) {
    const int64_t tree = root.first;
    forest.Add(tree, root.second, [&](int64_t id, Weights& weights) -> absl::StatusOr<TreeNode> {
      const auto place = places.find({tree, id});
      if (place == places.end()) return absl::InvalidArgumentError("it does not exist");
      const size_t i = place->second;
      if (modes[i] == "LEAF") {
        weights = std::move(leaves[{tree, id}]);
        return TreeNode();
      }
      const Mode* mode = std::ranges::find(kModes, modes[i], &Mode::name);
      if (mode == std::end(kModes)) Call::RefuseChoice("mode", modes[i]);
      TreeNode node = splits.Make(i, *mode, if_true[i], if_false[i]);
      // A set of categories is spelt as a chain of equalities that share their true child.
      while (modes[i] == "BRANCH_EQ" && node.members.size() <= count) {
        const auto next = places.find({tree, node.no});
        if (next == places.end() || modes[next->second] != modes[i]) break;
        const size_t j = next->second;
        const TreeNode link = splits.Make(j, *mode, if_true[j], if_false[j]);
        if (link.feature != node.feature || link.yes != node.yes) break;
        node.members.push_back(link.number);
        node.missing_is_yes = node.missing_is_yes || link.missing_is_yes;
        node.no = link.no;
      }
      return node;
    });
  }
  return forest.Score();
}

Array ScoreIndexedTrees(const Call& c, const Array& rows) {
  const Numbers modes = c.NumberList("nodes_modes");
  const size_t count = modes.size();
  const auto list = [&](const char* name, size_t size) {
    return Sized(c.IntegerList(name), size, name);
  };
  const Splits splits(c, Sized(c.NumberList("nodes_splits"), count, "nodes_splits"));
  const std::vector<Numbers> members = ReadMembers(c, modes);
  const Numbers values = c.NumberList("leaf_weights");
  const Integers targets = list("leaf_targetids", values.size());
  // Leaves get negative ids. Splits may share a leaf, so each mention of one has its own id.
  Integers mentions;
  const auto children = [&](const char* ids_name, const char* leaves_name) {
    Integers ids = list(ids_name, count);
    const Integers is_leaf = list(leaves_name, count);
    for (size_t i = 0; i < count; ++i) {
      if (ids[i] < 0 || ids[i] >= (is_leaf[i] != 0 ? std::ssize(values) : std::ssize(modes))) {
        Refuse("node ", i, ": its child ", ids[i], " does not exist");
      }
      if (is_leaf[i] == 0) continue;
      mentions.push_back(ids[i]);
      ids[i] = -std::ssize(mentions);
    }
    return ids;
  };
  const Integers if_true = children("nodes_truenodeids", "nodes_trueleafs");
  const Integers if_false = children("nodes_falsenodeids", "nodes_falseleafs");

  const int fold = array::NormalizeAxis(c.Integer("aggregate_function", 1), 4);
  Forest forest(c, rows, c.Positive("n_targets"), static_cast<TreeFold>(fold));
  const auto read = [&](int64_t id, Weights& weights) -> absl::StatusOr<TreeNode> {
    if (id < 0) {
      weights[targets[mentions[~id]]] = values[mentions[~id]];
      return TreeNode();
    }
    if (!(modes[id] >= 0 && modes[id] < std::size(kModes))) {
      return absl::InvalidArgumentError("its mode is not known");
    }
    const Mode& mode = kModes[static_cast<size_t>(modes[id])];
    TreeNode node = splits.Make(id, mode, if_true[id], if_false[id]);
    if (mode.name == "BRANCH_MEMBER") node.members = members[id];
    return node;
  };
  const Integers roots = c.IntegerList("tree_roots");
  for (int64_t tree = 0; tree < std::ssize(roots); ++tree) {
    if (roots[tree] < 0 || roots[tree] >= std::ssize(modes)) {
      Refuse("tree ", tree, ": its root ", roots[tree], " does not exist");
    }
    forest.Add(tree, roots[tree], read);
  }
  return forest.Score();
}

}  // namespace rankex::onnx
