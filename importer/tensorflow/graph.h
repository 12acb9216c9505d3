// What a TensorFlow file says, free of protobuf. All containers are read into this one form.

#ifndef RANKEX_IMPORTER_TENSORFLOW_GRAPH_H_
#define RANKEX_IMPORTER_TENSORFLOW_GRAPH_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "importer/import.h"

namespace rankex::tensorflow {

// The type with this number in TensorFlow's DataType, if rankex has it.
std::optional<DataType> ToDataType(int64_t number);
std::string DataTypeName(int64_t number);

// A single value is a list of one.
struct Attribute {
  std::vector<int64_t> integers;  // Also bools and types.
  std::vector<double> floats;
  std::vector<std::string> strings;          // Also the names of functions.
  std::vector<std::optional<Shape>> shapes;  // Also the shape of a tensor.
  // A tensor's elements, as a vector. If they are too few for its shape, the last one repeats.
  std::optional<NdArray> elements;
  mutable bool was_read = false;
};

// Where an input comes from: "node:1" or "^node", and in a function "node:output:1".
struct Edge {
  static constexpr int kMissing = -1;

  int node = kMissing;
  std::string output;  // If not empty, `index` counts within this output of the operation.
  int index = 0;
  std::string text;
};

struct Node {
  std::string name;
  std::string op;
  std::vector<Edge> inputs;
  std::vector<Edge> controls;
  std::vector<std::pair<std::string, Attribute>> attributes;

  // Null if it is absent, as those with their default value may be. Marks it as read.
  const Attribute* Find(absl::string_view attribute) const;
  std::string String(absl::string_view attribute, absl::string_view otherwise = "") const;
  int64_t Integer(absl::string_view attribute, int64_t otherwise = 0) const;
  double Float(absl::string_view attribute, double otherwise) const;
  bool Flag(absl::string_view attribute, bool otherwise = false) const {
    return Integer(attribute, otherwise ? 1 : 0) != 0;
  }
  // Empty if it is absent.
  const Attribute& List(absl::string_view attribute) const;
};

// The graph itself, or a function, whose first nodes stand for its arguments.
struct Body {
  std::vector<Node> nodes;
  absl::flat_hash_map<std::string, int> index;

  size_t argument_count = 0;
  std::vector<std::string> result_names;
  std::vector<Edge> results;
  std::vector<Edge> effects;

  Edge Resolve(absl::string_view text) const;
};

struct SignaturePort {
  std::string tensor;
  int64_t data_type = 0;
  std::optional<Shape> shape;
};

struct Signature {
  std::map<std::string, SignaturePort> inputs;
  std::map<std::string, SignaturePort> outputs;
};

struct Graph {
  std::string container;  // Such as "SavedModel".
  std::string version;    // Of the TensorFlow that wrote it, if it says.
  std::vector<std::string> tag_sets;
  int producer = 0;

  Body main;
  std::map<std::string, Body, std::less<>> functions;
  std::map<std::string, Signature> signatures;

  std::string checkpoint;  // A prefix; empty if there is none.
  std::string restore_op;
  std::vector<std::string> init_ops;
  std::string path;                           // Of the file, beside which its assets must be.
  std::map<std::string, std::string> assets;  // For a tensor, the path to feed it.
};

// Of a SavedModel, reads the meta graph with the options' tags.
absl::StatusOr<Graph> ReadGraph(const ModelFile& file, const ImportOptions& options);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_GRAPH_H_
