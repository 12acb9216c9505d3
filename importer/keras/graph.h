// The calls of a sequential or functional model's layers.

#ifndef RANKEX_IMPORTER_KERAS_GRAPH_H_
#define RANKEX_IMPORTER_KERAS_GRAPH_H_

#include <map>
#include <string>
#include <vector>

#include "importer/keras/call.h"

namespace rankex::keras {

class Graph {
 public:
  // An output of one call of a layer.
  struct Edge {
    size_t layer = 0;
    int64_t call = 0;
    int64_t output = 0;
  };
  struct Input {
    std::string name;
    std::string data_type;
    std::optional<Shape> shape;
    size_t layer = 0;
  };
  struct Output {
    std::string name;
    Edge edge;
  };

  Graph(Context& context, const Layer& model);

  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  // An output, or else a layer that is called once.
  std::optional<Edge> FindOutput(const std::string& name) const;

  // Calls only the layers that are needed, and `feed` once for each input that those read.
  Values Evaluate(const std::vector<Edge>& wanted, absl::FunctionRef<Value(const Input&)> feed);
  bool WasRead(const Input& input) const { return results_.contains({input.layer, 0}); }

 private:
  using Key = std::pair<size_t, int64_t>;  // A layer and one of its calls.
  // An argument before its tensors are known.
  struct Source {
    Argument argument;
    std::vector<std::optional<Edge>> edges;  // One for each of its tensors; none for a constant.
  };

  void ReadSequence();
  void ReadFunctional();
  // Nothing unless `json` refers to a tensor.
  std::optional<Edge> ReadEdge(JsonValue json) const;
  // Flattens nested lists and dicts of references. What is neither one nor None goes to `others`.
  void ReadEdges(JsonValue json, Source& source, std::vector<JsonValue>& others) const;
  Source ReadSource(std::string name, JsonValue json) const;
  std::vector<Source> ReadCall(JsonValue json) const;
  void CountCallsFromZero();
  std::vector<Key> Parents(const Key& key) const;
  // The calls in the order in which Keras makes them, which matters where one takes masks off.
  std::vector<Key> Schedule() const;
  std::vector<Argument> Arguments(const Key& key) const;
  const Value& Read(const Edge& edge) const;

  Context& context_;
  const Layer& model_;
  std::map<std::string, size_t> by_name_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::map<Key, std::vector<Source>> calls_;
  std::map<Key, Values> results_;
};

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_GRAPH_H_
