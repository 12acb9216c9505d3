// A model's configuration as a tree of layers, each with its options and its weights.

#ifndef RANKEX_IMPORTER_KERAS_LAYER_H_
#define RANKEX_IMPORTER_KERAS_LAYER_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "importer/keras/file.h"

namespace rankex::keras {

struct Kind;

// What Keras wrapped to keep its Python type, such as a tuple or a NumPy array; else the value
// itself.
JsonValue Unwrapped(JsonValue json);
// The elements of a list; anything else is a list of itself.
std::vector<JsonValue> Elements(JsonValue json);
// The members of an object in the order of their names, which is how Keras flattens one.
std::map<std::string, JsonValue> Members(JsonValue json);
// These refuse anything else, in a message about `what`.
int64_t ToInteger(JsonValue json, absl::string_view what);
double ToNumber(JsonValue json, absl::string_view what);

struct Layer {
  std::string name;
  std::string class_name;      // Of a TensorFlow operation in Keras 2, its function.
  const Kind* kind = nullptr;  // Null if it is not supported.
  bool is_operation = false;
  bool is_trainable = true;  // It and all around it.
  bool is_shared = false;    // Keras marks at least the later mentions of such a layer.
  // What its owner calls it: "layers" in a model, and otherwise such as "forward_layer".
  std::string role;
  JsonValue config;
  std::optional<JsonValue> calls;  // In a functional model.
  std::vector<Layer> parts;

  std::string path;  // Of its weights and assets in a .keras file.
  std::map<std::string, NdArray> weights;
  std::string problem;  // Why it cannot be called, if it cannot.
  mutable std::set<std::string> read_options;

  // Nothing if it is absent or null. Each of these marks the option as read.
  std::optional<JsonValue> Find(absl::string_view option) const;
  bool Flag(absl::string_view option, bool otherwise = false) const;
  std::string Text(absl::string_view option, absl::string_view otherwise = "") const;
  // Without `otherwise`, the option must be there.
  double Number(absl::string_view option, std::optional<double> otherwise = {}) const;
  int64_t Integer(absl::string_view option, std::optional<int64_t> otherwise = {}) const;
  // One or a list.
  std::vector<int64_t> Integers(absl::string_view option,
                                std::vector<int64_t> otherwise = {}) const;

  // Null if it has none.
  const Layer* Part(absl::string_view wanted) const;
  // Such as 'layer "dense" (Dense)'.
  std::string Place() const;
};

// `json` must outlive the result, which has no weights yet.
Layer ReadLayers(JsonValue json);

// Refuses an option that nothing has read and that may matter.
void RefuseUnreadOptions(const Layer& layer);

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_LAYER_H_
