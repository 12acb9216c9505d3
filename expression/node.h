// The operations of the typed graph.

#ifndef RANKEX_EXPRESSION_NODE_H_
#define RANKEX_EXPRESSION_NODE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/hash/hash.h"
#include "expression/scalar_op.h"
#include "tensor/tensor.h"

namespace rankex {

// A node's place in its graph. Operands always have lower ids than their users.
using NodeId = uint32_t;
inline constexpr NodeId kNoNode = ~NodeId{0};
using NodeIds = absl::InlinedVector<NodeId, 4>;

// When a value becomes known. The bits say what it depends on.
enum class Stage : uint8_t { kConstant = 0, kDocument = 1, kQuery = 2, kPair = 3 };

constexpr Stage operator|(Stage a, Stage b) {
  return static_cast<Stage>(static_cast<int>(a) | static_cast<int>(b));
}
constexpr bool VariesByDocument(Stage stage) { return (static_cast<int>(stage) & 1) != 0; }
absl::string_view StageName(Stage stage);

// Each comment gives the fields and the detail (see Node::Get) that the operation uses.
enum class Op : uint8_t {
  kNumber,  // `number`.
  kTensor,  // Constant.
  kInput,   // Input.

  // Variables. Lambdas see only their own arguments, so none needs a depth.
  kArgument,  // Argument `number` of the cell lambda around it.
  kSubspace,  // The argument of the subspace lambda around it.
  kIndex,     // Dimension: the index of the nearest generator with that dimension.

  kApply,  // `scalar_op` on scalar operands.
  kIn,     // Members: whether the scalar operand is one of them.
  kIf,     // A scalar condition and two values of one type.

  kJoin,             // The cell lambda `body` over all operands. With one operand, a map.
  kMerge,            // The cell lambda `body` where both operands have a cell.
  kReduce,           // Reduction.
  kRename,           // Renaming.
  kConcat,           // Dimension: the one that grows, with its new size.
  kCellCast,         // To the node's cell type.
  kCellOrder,        // `scalar_op` is kMax or kMin: what comes first.
  kPeek,             // PeekAddress. Operands after the first are its computed coordinates.
  kLiteral,          // std::vector<CellAddress>, one for each scalar operand.
  kGenerate,         // `body` for each cell. Unlike a lambda, it may use any other node.
  kMapSubspaces,     // The subspace lambda `body`.
  kFilterSubspaces,  // The subspace lambda `body`, which is a scalar.

  // Made only by the optimizer, where their details are defined.
  kContraction,
  kView,
  kGather,
  kUnpackBits,
  kForest,
  kScan,
  kOrder,
  kScatter,
  kAttention,
  kIntegerProduct,
  kPositions,
  kSpread,
  kRough,
};

struct Constant {
  Tensor value;

  friend bool operator==(const Constant&, const Constant&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Constant& constant) {
    return H::combine(std::move(state), constant.Fingerprint());
  }
  // Looks at a few cells only, so that a mapped file stays on disk.
  uint64_t Fingerprint() const;
};

// A value that the host gives: a rank feature, or an input of a model.
struct Input {
  std::string name;
  TensorType type;
  Stage stage = Stage::kDocument;  // Never kConstant.

  friend bool operator==(const Input&, const Input&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Input& input) {
    return H::combine(std::move(state), input.name, input.stage);
  }
};

// Sorted, distinct and without NaN.
using Members = std::vector<double>;
bool IsMember(const Members& members, double value);

struct Reduction {
  Aggregator aggregator = Aggregator::kSum;
  std::vector<std::string> dimensions;  // Sorted, and spelt out even when all are reduced.

  friend bool operator==(const Reduction&, const Reduction&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Reduction& reduction) {
    return H::combine(std::move(state), reduction.aggregator, reduction.dimensions);
  }
};

// Pairs of old and new name, sorted by the old.
using Renaming = std::vector<std::pair<std::string, std::string>>;
const std::string& NewName(const Renaming& renaming, const std::string& name);

// Pairs of dimension and literal label or index, sorted by dimension. Where there is no label, the
// next operand computes it.
using PeekAddress = std::vector<std::pair<std::string, std::optional<std::string>>>;

// An immutable value of any type that has == and absl::Hash.
class Detail {
 public:
  Detail() = default;
  template <typename T>
  static Detail Of(T value) {
    Detail detail;
    detail.hash_ = absl::Hash<T>()(value);
    detail.value_ = std::make_shared<const T>(std::move(value));
    detail.equal_ = [](const void* a, const void* b) {
      return *static_cast<const T*>(a) == *static_cast<const T*>(b);
    };
    return detail;
  }

  const void* value() const { return value_.get(); }
  size_t hash() const { return hash_; }
  // Both must hold the same type, as the details of one operation do.
  bool Equals(const Detail& other) const {
    return value_ == other.value_ || (hash_ == other.hash_ && equal_(value(), other.value()));
  }

 private:
  std::shared_ptr<const void> value_;
  bool (*equal_)(const void*, const void*) = nullptr;
  size_t hash_ = 0;
};

struct Node {
  Op op = Op::kNumber;
  ScalarOp scalar_op = ScalarOp::kAdd;
  NodeId body = kNoNode;
  double number = 0;
  NodeIds operands;
  Detail detail;

  // The rest is filled in by the graph.
  const TensorType* type = nullptr;
  // The generator indexes that the value depends on, sorted by name.
  const std::vector<Dimension>* indexes = nullptr;
  Stage stage = Stage::kConstant;
  bool uses_argument = false;
  bool uses_subspace = false;

  template <typename T>
  const T& Get() const {
    return *static_cast<const T*>(detail.value());
  }

  // Whether the value depends on no variable, and so means the same everywhere.
  bool is_closed() const { return !uses_argument && !uses_subspace && indexes->empty(); }
  // Whether `body` is a function of single cells, as opposed to a generator's or a subspace's.
  bool has_cell_lambda() const {
    return op == Op::kJoin || op == Op::kMerge || op == Op::kContraction;
  }
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_NODE_H_
