// Reads a model of any supported format, told apart by content:
//
//   RANKEX_ASSIGN_OR_RETURN(const Model model, ImportModel("models/blog", {.outputs = {"y"}}));

#ifndef RANKEX_IMPORTER_IMPORT_H_
#define RANKEX_IMPORTER_IMPORT_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "importer/model.h"
#include "importer/model_file.h"

namespace rankex {

struct TreeOptions {
  // The sum of the trees, instead of the prediction that the objective makes of it.
  bool raw_margin = false;
  // An absent feature is zero instead of missing.
  bool absent_is_zero = false;
  // Each feature is a scalar input under its own name, as in `xgboost("f")`, and not a column.
  bool named_features = false;
  // With named features, categories are given as their codes and not as their labels.
  bool category_codes = false;
};

struct ImportOptions {
  // TensorFlow: the signature (by default serving_default, or the only one), the tag set of the
  // meta graph (by default serve, or the only one), and the prefix of a checkpoint.
  std::string signature;
  std::vector<std::string> tags;
  std::string checkpoint;

  // Outputs of the model, or any inner tensors. Empty means all of the model's own.
  std::vector<std::string> outputs;
  // The shapes of inputs. Naming an inner tensor here makes it an input.
  std::map<std::string, Shape> shapes;
  // Asked about an input that has open sizes and is not in `shapes`; `declared` is empty if even
  // the rank is open. Where there is no answer, an open first axis is 1.
  std::function<std::optional<Shape>(const std::string& input,
                                     const std::optional<Shape>& declared)>
      choose_shape;
  // Asked whether an int64 input may hold ids beyond 2^53. If so, its remainders, its comparisons
  // with constants and its lookups become input transforms, which keep every digit.
  std::function<bool(const std::string& input)> is_wide;
  // Inputs fixed at import, as row-major elements: those whose values decide shapes, and flags.
  std::map<std::string, std::vector<double>> values;

  // The steps to unroll of a loop whose end depends on the data; 0 takes the bound in the graph.
  int64_t max_iterations = 0;
  // No loop is unrolled further than this, unless `max_iterations` says so.
  int64_t unroll_limit = 10'000;
  Limits limits;

  TreeOptions trees;
  // The size of the model's own file, also once it is unpacked.
  size_t max_bytes = kDefaultModelBytes;

  int64_t most_steps() const { return std::max(unroll_limit, max_iterations); }
};

// `path` names a model file, a SavedModel, or a folder that WriteModel made.
absl::StatusOr<Model> ImportModel(const std::string& path, const ImportOptions& options = {});

// What `rankex inspect` shows.
struct ModelSummary {
  struct Port {
    std::string name;
    std::string data_type;       // Empty if it is not known.
    std::optional<Shape> shape;  // As declared; empty if even the rank is open.
  };
  // One way to call the model. Most formats have exactly one, without a name.
  struct Signature {
    std::string name;
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    std::map<std::string, int64_t> operations;  // How many of each the outputs need.
    std::vector<std::string> problems;          // Everything that would stop an import.
    std::vector<std::string> warnings;
    bool guessed_outputs = false;  // The file does not say which tensors are its outputs.
  };

  std::string format;
  std::vector<std::pair<std::string, std::string>> facts;  // Such as {"trees", "300"}.
  std::vector<Signature> signatures;
};

absl::StatusOr<ModelSummary> InspectModel(const std::string& path,
                                          const ImportOptions& options = {});

// The rest is for the formats, each of which is a row of the table in import.cc. The path is put
// before their errors there.

// An input's shape under the rules of ImportOptions.
struct InputShape {
  Shape shape;
  bool open_batch = false;
};
absl::StatusOr<InputShape> ChooseInputShape(const std::string& input,
                                            const std::optional<Shape>& declared,
                                            const ImportOptions& options);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_IMPORT_H_
