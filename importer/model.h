// What every importer produces.

#ifndef RANKEX_IMPORTER_MODEL_H_
#define RANKEX_IMPORTER_MODEL_H_

#include <cstdint>
#include <string>
#include <vector>

#include "expression/module.h"

namespace rankex {

// The element type that the model's own format declares.
// clang-format off
enum class DataType : uint8_t {
  kFloat, kDouble, kHalf, kBFloat16, kBool, kString,
  kInt8, kInt16, kInt32, kInt64, kUint8, kUint16, kUint32, kUint64,
};
// clang-format on

// An input or an output of a model.
struct Port {
  std::string name;  // As the model spells it.
  // In the module: the function that computes an output, or the bare name that reads an input.
  std::string identifier;
  DataType data_type = DataType::kFloat;
  std::vector<int64_t> shape;
  std::vector<std::string> dimensions;  // The dimension of `type` for each axis of `shape`.
  TensorType type;
};

// A condition that the language cannot raise as an error, such as an id being within its table.
struct Check {
  std::string function;  // A scalar; where it is 0 the outputs mean nothing, and the call fails.
  std::string message;
};

// A model as functions and constants in the public language, with what the language cannot say.
struct Model {
  Module module;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Check> checks;
  std::vector<std::string> warnings;
};

}  // namespace rankex

#endif  // RANKEX_IMPORTER_MODEL_H_
