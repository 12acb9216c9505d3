#ifndef RANKEX_IMPORTER_ARRAY_BUILDER_H_
#define RANKEX_IMPORTER_ARRAY_BUILDER_H_

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "base/limits.h"
#include "importer/array/array.h"
#include "importer/model.h"

namespace rankex::array {

// In a generator, an expression for the position along each axis.
using Index = std::vector<Expr>;

// Collects the definitions that arrays stand for, and makes a model of those that are needed.
class Builder {
 public:
  // `is_wide` is that of ImportOptions.
  explicit Builder(const Limits& limits = {}, std::function<bool(const std::string&)> is_wide = {})
      : limits_(limits), is_wide_(std::move(is_wide)) {}
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  // The model's node that what follows is named after. Nodes whose names agree up to the last '/'
  // are one layer, and may become one function.
  void set_name(std::string name) { name_ = *names_.insert(std::move(name)).first; }
  const std::string& name() const { return name_; }
  const Limits& limits() const { return limits_; }

  Array Input(const std::string& name, DataType type, const Shape& shape, bool open_batch = false);
  // What each row of the latest input holds if the caller leaves it out; see Port.
  void SetDefault(std::vector<std::string> row) {
    inputs_.back().port.default_row = std::move(row);
  }
  // An input whose elements are given now; one value stands for all.
  Array FixedInput(const std::string& name, DataType type, const Shape& shape,
                   std::vector<double> values);
  // An input that is accepted and not read.
  void UnusedInput(const std::string& name);
  // The result of a transform, with the shape of the input that it reads.
  Array TransformedInput(const Transform& transform, DataType type);

  // Shares the elements where it can.
  Array Constant(const NdArray& elements);
  Array Constant(DataType type, const Shape& shape, absl::Span<const double> values);
  Array Integers(absl::Span<const int64_t> values, DataType type = DataType::kInt64);
  Array Scalar(double value, DataType type) { return Full({}, value, type); }
  Array Full(const Shape& shape, double value, DataType type);
  // One number in [0, 1) for each evaluation.
  Array Random(DataType type);

  // The array whose elements `element` gives, usually from At() of others. `dimensions` are by
  // default the axes' numbers; `work` is as for Define().
  Array Generate(DataType type, const Shape& shape, absl::FunctionRef<Expr(const Index&)> element,
                 Dimensions dimensions = {}, int64_t work = 0);

  // Completes `like`, which has its type, shape, dimensions and range, with the function `body`,
  // whose cells are `cells`. `work` is the number of cells that it reads, if more than it has.
  Array Define(Array like, Expr body, CellType cells, int64_t work = 0);
  // The same with a constant, whose cells are row-major over the sorted dimensions.
  Array Define(Array like, std::shared_ptr<const void> cells);

  // Makes a call fail with `message` unless all of `condition` holds. With a `subject`, only if
  // an output needs that.
  void Require(const Array& condition, const std::string& message, const Array& subject = {});
  // While this lives, what is required need hold only where the scalar `condition` is true. Wrap
  // the building of a branch or of a loop's step in one.
  class Assume {
   public:
    Assume(Builder& builder, const Array& condition);
    Assume(const Assume&) = delete;
    Assume& operator=(const Assume&) = delete;
    ~Assume();

    // Whether something that cannot hold was required under just this condition.
    bool is_contradicted() const { return contradicted_; }

   private:
    friend class Builder;

    Builder& builder_;
    Assume* outer_;
    Array condition_;  // With those around it.
    mutable bool contradicted_ = false;
  };

  // With a `subject`, the warning is given only if an output needs that.
  void Warn(std::string message, const Array& subject = {});
  // Strings that an output may hold.
  void AddStrings(const std::vector<std::string>& strings);
  void Output(const std::string& name, const Array& value);
  Model Finish();

  // The names of the inputs that `value` depends on, escaped for a message.
  std::vector<std::string> InputsOf(const Array& value) const;
  bool DependsOnScalarInput(const Array& value) const;

 private:
  friend class ModuleWriter;
  friend class WideIds;
  friend Array Spread(const Array& x, Dimensions dimensions);

  struct Slot {
    Port port;
    const Definition* definition = nullptr;
    std::vector<const Definition*> lengths;
    Array array;
  };
  struct Remark {
    std::string message;
    const Definition* subject = nullptr;
    const Definition* condition = nullptr;  // Null for a warning.
  };

  Definition& Add(TensorType type);
  TensorType TypeOf(const Array& array) const;
  // `x` under the dimensions of `like`, which has more.
  Array Repeat(const Array& x, Array like);
  std::vector<const Port*> PortsOf(const Array& value) const;
  // Adds the definitions that those marked use.
  void MarkUsed(std::vector<bool>& marks) const;

  Limits limits_;
  std::function<bool(const std::string&)> is_wide_;
  // By definition: constants with a whole number that their cells have rounded, and all its digits.
  std::map<size_t, std::pair<Array, NdArray>> wide_constants_;
  std::string name_;
  absl::flat_hash_set<std::string> names_;
  Assume* assumption_ = nullptr;
  std::deque<Definition> definitions_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  std::vector<Remark> remarks_;
  std::vector<std::string> strings_;
};

// For writing operations; importers seldom need what follows.

// The expression that names the array's definition, or its number.
Expr Reference(const Array& x);
// One element. A position that is a number must be in range; a computed one that is not gives 0,
// provided that the axis has a dimension.
Expr At(const Array& x, const Index& index);
// The definition that a Reference() names.
std::optional<size_t> ReferencedDefinition(const SyntaxNode& node);
// index * stride + offset, without the parts that do nothing.
Expr Affine(const Expr& index, int64_t stride, int64_t offset = 0);

// The same elements with these dimensions on the axes that have one.
Array Renamed(const Array& x, const Dimensions& dimensions);
// The same with the axes' numbers as dimensions.
Array Canonical(const Array& x);
// The same with a dimension on `axis`, unless its size is 1.
Array Materialized(const Array& x, int axis);
// The same with exactly these dimensions, which must include one for each axis that has one now.
Array Spread(const Array& x, Dimensions dimensions);
// Fills the gaps in `dimensions` with some that it does not have yet.
Dimensions Completed(Dimensions dimensions);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_BUILDER_H_
