// An ONNX file as plain structures, so that only file.cc needs protobuf.

#ifndef RANKEX_IMPORTER_ONNX_FILE_H_
#define RANKEX_IMPORTER_ONNX_FILE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tensor/nd_array.h"

namespace rankex::onnx {

struct Graph;

// A tensor that cannot be read stops only an import that needs it.
using StoredTensor = absl::StatusOr<NdArray>;

// A single value is a list of one.
struct Attribute {
  std::string name;
  std::string reference;  // Inside a function: the caller's attribute that this one stands for.
  std::vector<int64_t> integers;
  std::vector<double> numbers;
  std::vector<std::string> strings;
  std::optional<StoredTensor> tensor;
  std::shared_ptr<const Graph> graph;
  mutable bool was_read = false;
};

struct Node {
  std::string name;  // Its first output, if it has no name of its own.
  // With its domain unless that is the standard one: "MatMul", "ai.onnx.ml.Scaler".
  std::string op;
  std::vector<std::string> inputs;  // "" for an optional one that is left out; so too in `outputs`.
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
};

struct ValueInfo {
  std::string name;
  absl::StatusOr<DataType> type = DataType::kFloat;
  std::optional<Shape> shape;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> inner_values;
  std::map<std::string, StoredTensor> initializers;
  std::set<std::string> nibbles;  // Those among them whose bytes stand for numbers of 4 bits.
  // What it reads from the graphs around it.
  std::vector<std::string> free_names;
};

// An operation that the file itself defines.
struct Function {
  Graph body;
  std::vector<Attribute> defaults;
};

struct File {
  Graph graph;
  std::map<std::string, Function> functions;  // By Node::op.
  int64_t opset = 1;                          // Of the standard domain.
  std::string producer;
};

// `path` locates external data, which must lie under the same folder.
absl::StatusOr<File> ParseFile(absl::string_view bytes, const std::string& path);

// The element type that ONNX gives this number.
absl::StatusOr<DataType> ToDataType(int64_t number);

// The names that a node reads, those in the graphs among its attributes included.
std::vector<std::string> NamesRead(const Node& node);

}  // namespace rankex::onnx

#endif  // RANKEX_IMPORTER_ONNX_FILE_H_
