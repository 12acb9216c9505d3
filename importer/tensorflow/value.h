// What flows along the edges of a TensorFlow graph while it is imported.

#ifndef RANKEX_IMPORTER_TENSORFLOW_VALUE_H_
#define RANKEX_IMPORTER_TENSORFLOW_VALUE_H_

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "importer/array/ops.h"

namespace rankex::tensorflow {

using array::Array;

// Why a value could not be imported. Problems flow along the edges like values, so one that no
// output depends on does no harm, and an output shows all of its problems at once.
struct Problem {
  enum class Kind : uint8_t { kSideEffect, kAssertion, kUnsupported, kOther };

  Kind kind = Kind::kOther;
  std::string message;

  friend auto operator<=>(const Problem&, const Problem&) = default;  // NOLINT(*-use-nullptr)
};
using Problems = std::shared_ptr<const std::set<Problem>>;

Problems MakeProblem(std::string message, Problem::Kind kind = Problem::Kind::kOther);
Problems Union(const Problems& a, const Problems& b);
// Those that matter even to a node that merely runs afterwards: side effects, failed assertions.
Problems SideEffects(const Problems& problems);

// A TensorList or a TensorArray. Loops are unrolled, so each item is an array of its own.
struct List {
  DataType type = DataType::kFloat;
  std::optional<Shape> item_shape;  // If it is known.
  std::vector<Array> items;         // Null, or missing at the end, where nothing was written.
  Array size;
  bool grows = false;
};

// Where the text of strings or whole numbers comes from. An array holds only the hashes of
// strings, so another function of them is applied at their sources, and its results are arranged as
// they were.
struct Text {
  using Arrange = std::function<Array(const std::vector<Array>& parts)>;

  // A source has one of these.
  std::optional<NdArray> constant;
  std::string input;
  // What edits the input's text, and into how many pieces that may split it; see Transform.
  std::vector<TextStep> steps;
  int64_t pieces = 0;
  // Any other has these.
  std::vector<std::shared_ptr<const Text>> parts;
  Arrange arrange;
  int depth = 0;
  int source_count = 1;

  std::vector<const Text*> Sources() const;
  std::vector<std::string> Constants() const;  // The strings of those that are constant.
  // An array with the shape of the text, from one with the shape of each source.
  Array Compute(absl::FunctionRef<Array(const Text& source)> function) const;
};

// Null if a part is, or if the text would be put together in too many steps.
std::shared_ptr<const Text> Arranged(std::vector<std::shared_ptr<const Text>> parts,
                                     Text::Arrange arrange);

// A tensor of the checkpoint that has not been read yet.
struct Stored {
  std::string key;
  std::string part;
};

// The branch of a TensorFlow 1 `cond` that a value was computed in.
struct Guard {
  std::shared_ptr<const Guard> outer;
  int depth = 1;
  Array predicate;
  bool branch = true;
  Array condition;  // Whether this branch, and each around it, is taken.
};

struct Resource;

struct Value {
  Value() = default;
  Value(Array tensor) : array(std::move(tensor)) {}  // Implicit, since most values are just that.
  explicit Value(Problems reasons) : problems(std::move(reasons)) {}

  // At most one of these.
  Array array;
  std::shared_ptr<const List> list;
  Resource* resource = nullptr;
  std::shared_ptr<const Stored> stored;
  Problems problems;
  bool dead = false;  // On a side of a Switch that is never taken.

  std::shared_ptr<const Text> text;
  std::shared_ptr<const Guard> guard;
};
using Values = std::vector<Value>;

// A variable or a lookup table.
struct Resource {
  std::string name;
  std::optional<Shape> shape;  // As a variable declares it.
  std::optional<Value> value;  // Of a variable, or a table's values.
  std::optional<Value> keys;
  // A dense table stores all its buckets. These keys mark the ones that hold nothing.
  std::vector<double> vacant_keys;
  DataType key_type = DataType::kString;
  DataType value_type = DataType::kInt64;
};

// Moves the elements of a value about, and its text with them.
Value Rearranged(Value value, const std::function<Array(const Array&)>& rearrange);

// `a` where the scalar `condition` holds, and otherwise `b`.
Value Choose(const Array& condition, const Value& a, const Value& b);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_VALUE_H_
