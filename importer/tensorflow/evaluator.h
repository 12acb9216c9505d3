// Runs a TensorFlow graph on arrays that stand for expressions. It works back from what is asked
// for, inlines functions and unrolls loops. The model's own restore and init operations are run the
// same way first, which is how variables find their place in the checkpoint and tables their keys.

#ifndef RANKEX_IMPORTER_TENSORFLOW_EVALUATOR_H_
#define RANKEX_IMPORTER_TENSORFLOW_EVALUATOR_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "importer/tensorflow/checkpoint.h"
#include "importer/tensorflow/example_feature.h"
#include "importer/tensorflow/frame.h"
#include "importer/tensorflow/op.h"

namespace rankex::tensorflow {

// Thrown by an operation that meets problems which have their own messages already.
struct Blocked {
  Problems problems;
};

class Evaluator {
 public:
  // An input of the model.
  struct Feed {
    std::string name;
    int64_t data_type = 0;  // TensorFlow's number.
    std::optional<Shape> declared;
    // For a feature of parsed examples: the input that would hold those, and Port::default_row.
    std::string examples;
    std::vector<std::string> default_row;
    std::optional<ExampleFeature> feature;
  };

  Evaluator(const Graph& graph, const ImportOptions& options, Builder& builder);

  // Makes an output of a node an input of the model. Call before anything is evaluated.
  void AddFeed(const Node& node, int port, Feed feed);
  // Keeps the values that an output of a node within a function takes.
  void AddTap(const Node& node, int port) { taps_[{&node, port}]; }
  const Values& Tapped(const Node& node, int port) { return taps_[{&node, port}]; }

  // A tensor of the main graph, with variables read.
  Value Evaluate(const Edge& tensor);

  // The inputs that were reached, and the nodes that were.
  const std::vector<Feed>& inputs() const { return reached_; }
  std::map<std::string, int64_t> CountOperations() const;
  // The inputs of serialized examples that turned out to stand for more rows than they were given.
  const std::map<std::string, Shape>& example_shapes() const { return example_shapes_; }

  // What operations use.

  const Graph& graph() const { return graph_; }
  const ImportOptions& options() const { return options_; }
  bool is_restoring() const { return restoring_; }
  Value Input(const Feed& feed);
  // Notes that features of `count` rows stand for the serialized examples in `input`.
  void CountExamples(const std::string& input, int64_t count);
  // The input of lists of examples, if one has been decoded, and what is known of [lists,
  // examples].
  struct ExampleLists {
    std::string input;
    std::optional<Shape> shape;
  };
  const ExampleLists& DecodeLists(const std::string& input);
  const ExampleLists& example_lists() const { return example_lists_; }
  // Notes that a feature of those has this shape.
  void CountListItems(const Shape& shape);
  // The name under which example_shapes() has that.
  std::string list_shape_name() const { return example_lists_.input + "/examples"; }
  Value Constant(const NdArray& elements);
  // Gives a size that the graph does not bound, such as the longest of some lengths, the bound of
  // the inputs' longest axis or of `max_iterations`, with a check. A size that a scalar input gives
  // stays as it is, since that input is better fixed.
  Array Limited(const Array& size);
  // Counts an axis that a transform adds to an input among the inputs' own.
  void NoteAxis(int64_t size) { longest_axis_ = std::max(longest_axis_, size); }
  // The value of a variable or of a stored tensor; anything else as it is.
  Value Load(const Value& value);
  Resource& FindResource(const Node& node);
  // A side effect of the function becomes a problem of each result, and of the calling node.
  Values CallFunction(absl::string_view name, Values arguments);

 private:
  struct Result {
    Values outputs;
    // Whether the node is dead, its guard, and the problems that all its outputs have.
    Value status;
  };
  // One run of a function's body, or of a step of a TensorFlow 1 loop.
  struct Scope {
    const Body& body;
    absl::node_hash_map<int, Result> results;
  };

  void Restore();
  const Result& Run(Scope& scope, int root);
  std::vector<int> Dependencies(const Scope& scope, int node);
  // A node's output, once the node has run or if that output is fed.
  Value Read(Scope& scope, const Edge& edge);
  Value Fetch(Scope& scope, const Edge& edge);
  int Port(const Node& node, const Edge& edge) const;
  const Feed* FindFeed(const Body& body, const Edge& edge) const;
  Result RunNode(Scope& scope, const Node& node);
  Values RunOp(const Op& op, Call& call);
  void RunFrame(Scope& scope, const Frame& frame);
  const Frame* FrameOfExit(const Body& body, int node);

  const Graph& graph_;
  const ImportOptions& options_;
  Builder& builder_;
  Scope main_;
  bool restored_ = false;
  bool restoring_ = false;
  int depth_ = 0;
  size_t steps_ = 0;
  int64_t longest_axis_ = 1;
  Problems effects_;  // Of the functions that the current node has called.

  std::optional<absl::StatusOr<Checkpoint>> checkpoint_;
  std::map<std::string, Resource> resources_;
  absl::flat_hash_map<std::pair<const Node*, int>, Feed> feeds_;
  absl::flat_hash_map<std::pair<const Node*, int>, Values> taps_;
  absl::flat_hash_map<std::string, Value> input_values_;
  std::vector<Feed> reached_;
  std::map<std::string, Shape> example_shapes_;
  ExampleLists example_lists_;
  absl::flat_hash_map<const Node*, Values> constants_;
  absl::flat_hash_set<const Node*> visited_;
  absl::node_hash_map<const Body*, Frames> frames_;
};

// The inputs that an import with these options comes to, whether or not it would succeed.
absl::StatusOr<std::vector<Evaluator::Feed>> ListFeeds(const Graph& graph,
                                                       const ImportOptions& options);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_EVALUATOR_H_
