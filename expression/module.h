#ifndef RANKEX_EXPRESSION_MODULE_H_
#define RANKEX_EXPRESSION_MODULE_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "expression/syntax.h"
#include "tensor/tensor.h"

namespace rankex {

struct Function {
  std::string name;
  std::vector<std::string> parameters;
  Expr body;
};

struct NamedConstant {
  std::string name;
  Tensor value;
};

// Named functions and constants: a rank profile's, or an imported model's. An expression reads a
// function as `f`, `f(arguments)` or `rankingExpression(f)`, and a constant as `constant(w)` or,
// if it is a scalar, as `w`. Whatever else it names is a feature; see Features in binder.h.
class Module {
 public:
  // Each replaces an earlier one of the same name.
  void AddFunction(Function function);
  void AddConstant(std::string name, Tensor value);

  // Null if there is none.
  const Function* FindFunction(absl::string_view name) const;
  const Tensor* FindConstant(absl::string_view name) const;

  // In the order in which they were first added.
  const std::vector<Function>& functions() const { return functions_; }
  const std::vector<NamedConstant>& constants() const { return constants_; }

 private:
  std::vector<Function> functions_;
  std::vector<NamedConstant> constants_;
  absl::flat_hash_map<std::string, size_t> function_index_;
  absl::flat_hash_map<std::string, size_t> constant_index_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_MODULE_H_
