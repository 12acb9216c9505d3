#include "expression/graph.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>
#include <queue>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/container/node_hash_set.h"
#include "base/memory.h"

namespace rankex {
namespace {

// A node in the table of all nodes. With its hash at hand, the table grows without visiting them.
struct Entry {
  NodeId id;
  uint32_t hash;
};

uint32_t HashOf(const Node& node) {
  uint64_t operands = node.body;
  for (const NodeId operand : node.operands) operands = operands * 0x9E3779B97F4A7C15 + operand;
  return absl::HashOf(static_cast<int>(node.op) << 8 | static_cast<int>(node.scalar_op), operands,
                      std::bit_cast<uint64_t>(node.number), node.detail.hash(), node.type);
}

struct EntryHash {
  size_t operator()(Entry entry) const { return entry.hash * size_t{0x100000001}; }
};

struct EntryEqual {
  bool operator()(Entry first, Entry second) const {
    if (first.hash != second.hash) return false;
    const Node& a = (*nodes)[first.id];
    const Node& b = (*nodes)[second.id];
    return a.op == b.op && a.scalar_op == b.scalar_op && a.body == b.body &&
           std::bit_cast<uint64_t>(a.number) == std::bit_cast<uint64_t>(b.number) &&
           a.operands == b.operands && a.type == b.type && a.detail.Equals(b.detail);
  }
  const std::deque<Node>* nodes;
};

}  // namespace

struct Graph::Arena {
  // A node, its entries in the tables, and about as much again for what is made from it.
  static constexpr size_t kBytesPerNode = 256;
  MemoryCharge charge;

  // Adds to `node` the indexes among `more` that `bound` does not bind.
  void AddIndexes(Node& node, const std::vector<Dimension>& more, const TensorType& bound) {
    if (more.empty() || (node.indexes == &more)) return;
    std::vector<Dimension> all = *node.indexes;
    for (const Dimension& index : more) {
      if (bound.Find(index.name) == nullptr && std::count(all.begin(), all.end(), index) == 0) {
        all.push_back(index);
      }
    }
    std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    node.indexes = &*index_sets.insert(std::move(all)).first;
  }

  // Works out the stage and the variables of a new node.
  void Derive(Node& node) {
    node.indexes = no_indexes;
    node.stage = node.op == Op::kInput ? node.Get<Input>().stage : Stage::kConstant;
    node.uses_argument = node.op == Op::kArgument;
    node.uses_subspace = node.op == Op::kSubspace;
    if (node.op == Op::kIndex) AddIndexes(node, {node.Get<Dimension>()}, *scalar);
    const auto inherit = [&](const Node& part, const TensorType& bound) {
      node.stage = node.stage | part.stage;
      node.uses_argument |= part.uses_argument;
      node.uses_subspace |= part.uses_subspace;
      AddIndexes(node, *part.indexes, bound);
    };
    for (const NodeId operand : node.operands) inherit(nodes[operand], *scalar);
    if (node.op == Op::kGenerate) inherit(nodes[node.body], *node.type);
  }

  Limits limits;
  std::deque<Node> nodes;
  absl::flat_hash_set<Entry, EntryHash, EntryEqual> ids{0, {}, {&nodes}};
  absl::node_hash_set<TensorType> types;
  absl::node_hash_set<std::vector<Dimension>> index_sets;
  absl::node_hash_map<NodeId, std::string> origins;
  std::vector<NodeId> outputs;
  // What they reach. Every pass asks, and most change nothing.
  std::vector<NodeId> live;
  const TensorType* scalar = &*types.emplace().first;
  const std::vector<Dimension>* no_indexes = &*index_sets.emplace().first;
  std::string no_origin;
};

absl::string_view StageName(Stage stage) {
  constexpr absl::string_view kNames[] = {"constant", "document", "query", "pair"};
  return kNames[static_cast<int>(stage)];
}

bool IsMember(const Members& members, double value) {
  const auto found = std::lower_bound(members.begin(), members.end(), value);
  return found != members.end() && *found == value;
}

const std::string& NewName(const Renaming& renaming, const std::string& name) {
  for (const auto& [old_name, new_name] : renaming) {
    if (old_name == name) return new_name;
  }
  return name;  // NOLINT(bugprone-return-const-ref-from-parameter): as std::max does.
}

uint64_t Constant::Fingerprint() const {
  constexpr size_t kSamples = 16;
  const size_t size = value.type().subspace_size();
  // Subspaces may come in any order, so their hashes are added.
  uint64_t sum = 0;
  for (size_t s = 0; s < value.subspace_count(); ++s) {
    uint64_t hash = absl::HashOf(value.labels(s));
    for (size_t i = 0; i < size; i += size / kSamples + 1) {
      hash = absl::HashOf(hash, std::bit_cast<uint64_t>(value.cell(s * size + i)));
    }
    sum += hash;
  }
  return sum;
}

Graph::Graph(const Limits& limits) : arena_(std::make_unique<Arena>()) { arena_->limits = limits; }
Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

const Node& Graph::operator[](NodeId id) const { return arena_->nodes[id]; }
size_t Graph::size() const { return arena_->nodes.size(); }
const Limits& Graph::limits() const { return arena_->limits; }
const std::vector<NodeId>& Graph::outputs() const { return arena_->outputs; }

void Graph::set_outputs(std::vector<NodeId> outputs) {
  arena_->live = Reachable(outputs);
  arena_->outputs = std::move(outputs);
}

NodeId Graph::Add(Node node, const TensorType& type) {
  node.type = type.is_scalar() ? arena_->scalar : &*arena_->types.insert(type).first;
  Node& added = arena_->nodes.emplace_back(std::move(node));
  const Entry candidate = {static_cast<NodeId>(size() - 1), HashOf(added)};
  arena_->ids.prefetch(candidate);
  arena_->Derive(added);
  const auto [entry, is_new] = arena_->ids.insert(candidate);
  if (is_new) {
    arena_->charge.AddItem(candidate.id, Arena::kBytesPerNode);
  } else {
    arena_->nodes.pop_back();
  }
  return entry->id;
}

NodeId Graph::AddNumber(double value) { return Add({.number = value}, *arena_->scalar); }

NodeId Graph::AddConstant(const Tensor& value) {
  if (value.type().is_scalar()) return AddNumber(value.cell(0));
  return Add({.op = Op::kTensor, .detail = Detail::Of(Constant{value})}, value.type());
}

NodeId Graph::AddInput(Input input) {
  const TensorType type = input.type;
  return Add({.op = Op::kInput, .detail = Detail::Of(std::move(input))}, type);
}

std::vector<NodeId> Graph::Reachable(absl::Span<const NodeId> roots) const {
  if (std::ranges::equal(roots, arena_->outputs)) return arena_->live;
  // Ids come out in falling order, so all the uses of a node come out together.
  std::priority_queue<NodeId> pending(roots.begin(), roots.end());
  std::vector<NodeId> found;
  const auto parts_of = [&](NodeId id, const auto& visit) {
    const Node& node = (*this)[id];
    for (const NodeId operand : node.operands) visit(operand);
    if (node.body != kNoNode) visit(node.body);
  };
  // Once a fair share of the graph has been reached, looking at every node is cheaper.
  while (!pending.empty() && 64 * found.size() <= pending.top()) {
    const NodeId id = pending.top();
    pending.pop();
    if (!found.empty() && found.back() == id) continue;
    found.push_back(id);
    parts_of(id, [&](NodeId part) { pending.push(part); });
  }
  std::vector<bool> wanted(pending.empty() ? 0 : pending.top() + 1);
  for (; !pending.empty(); pending.pop()) wanted[pending.top()] = true;
  for (NodeId id = wanted.size(); id-- > 0;) {
    if (!wanted[id] || (!found.empty() && found.back() == id)) continue;
    found.push_back(id);
    parts_of(id, [&](NodeId part) { wanted[part] = true; });
  }
  std::reverse(found.begin(), found.end());
  return found;
}

Graph Graph::Extract(absl::Span<const NodeId> roots) const {
  Graph copy(limits());
  std::vector<NodeId> copies(size());
  const std::vector<NodeId> reached = Reachable(roots);
  copy.arena_->ids.reserve(reached.size());
  for (const NodeId id : reached) {
    Node node = (*this)[id];
    for (NodeId& operand : node.operands) operand = copies[operand];
    if (node.body != kNoNode) node.body = copies[node.body];
    copies[id] = copy.Add(std::move(node), type(id));
    copy.SetOrigin(copies[id], origin(id));
  }
  for (const NodeId root : roots) copy.arena_->outputs.push_back(copies[root]);
  copy.arena_->live.resize(copy.size());
  std::iota(copy.arena_->live.begin(), copy.arena_->live.end(), 0);
  return copy;
}

const std::string& Graph::origin(NodeId id) const {
  const auto entry = arena_->origins.find(id);
  return entry == arena_->origins.end() ? arena_->no_origin : entry->second;
}

void Graph::SetOrigin(NodeId id, const std::string& name) {
  if (!name.empty()) arena_->origins.try_emplace(id, name);
}

}  // namespace rankex
