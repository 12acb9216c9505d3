// Binding turns syntax into the typed graph. Functions, their arguments and composites end here.
//
//   Graph graph;
//   DeclaredInputs inputs({{"query(q)", type, Stage::kQuery}});
//   Binder binder(graph, module, inputs);
//   absl::StatusOr<NodeId> score = binder.Bind(expression);

#ifndef RANKEX_EXPRESSION_BINDER_H_
#define RANKEX_EXPRESSION_BINDER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "expression/graph.h"
#include "expression/module.h"

namespace rankex {

class Binder;

// A name that is neither built in nor in the module: name(arguments).output.
struct Feature {
  std::string name;
  // As text, with function parameters replaced by what was passed and with quotes removed.
  std::vector<std::string> arguments;
  std::string output;
  SourceRange range;
  // Binds an argument as an expression, for the few features that evaluate theirs. Valid only
  // during Features::Resolve.
  std::function<absl::StatusOr<NodeId>(size_t)> bind_argument;

  // The normal form: no blanks, and quotes only around an argument that needs them.
  std::string ToString() const;
};

// The feature that a parsed reference spells. Its `bind_argument` is empty.
Feature ToFeature(const Expr& reference);

// What the host of an expression offers it.
class Features {
 public:
  virtual ~Features() = default;

  // The feature's value, or nothing if there is no such feature. May add to binder.graph(), call
  // binder.Bind(), or bind another module with a Binder of its own. An error without a place gets
  // the feature's.
  virtual absl::StatusOr<std::optional<NodeId>> Resolve(const Feature& feature, Binder& binder) = 0;

  // Features known to exist. They are suggested for misspelt ones, and in `max(t, x)` a name among
  // them wins over a dimension.
  virtual std::vector<std::string> Names() const = 0;

  // What a type error says about where an input got its type, such as "declared on line 9".
  virtual std::string Declaration(const std::string& /*input*/) const { return ""; }
};

// Features that are simply listed, by their normal form.
class DeclaredInputs : public Features {
 public:
  explicit DeclaredInputs(const std::vector<Input>& inputs = {});

  void Declare(Input input);
  // Makes a name stand for a node that the graph already has.
  void Alias(std::string name, NodeId node);

  absl::StatusOr<std::optional<NodeId>> Resolve(const Feature& feature, Binder& binder) override;
  std::vector<std::string> Names() const override;

 private:
  absl::flat_hash_map<std::string, Input> inputs_;
  absl::flat_hash_map<std::string, NodeId> aliases_;
};

struct BindOptions {
  // The rule of older Vespa versions: where an indexed dimension has two sizes in a join, both
  // sides are cut to the smaller. Otherwise that is a type error.
  bool join_to_smaller_size = false;
};

// One expansion of a function, for explanations and coverage.
struct BoundCall {
  std::string function;
  NodeId value = kNoNode;
  std::vector<size_t> callees;  // Positions in Binder::calls().
};

// One `if` in the user's text, for coverage.
struct BoundBranch {
  SourceRange range;
  NodeId node = kNoNode;  // Op::kIf.
};

// Expands each function once for each distinct list of arguments. The graph, the module and the
// features must outlive it.
class Binder {
 public:
  Binder(Graph& graph, const Module& module, Features& features, BindOptions options = {});
  ~Binder();

  // May be called any number of times, also after an error and from within Features::Resolve.
  absl::StatusOr<NodeId> Bind(const Expr& expression);

  Graph& graph();
  const std::vector<BoundCall>& calls() const;
  const std::vector<BoundBranch>& branches() const;

 private:
  class Expander;
  std::unique_ptr<Expander> expander_;
};

// Whether the language itself defines a function of this name.
bool IsBuiltin(absl::string_view name);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_BINDER_H_
