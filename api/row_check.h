// A graph with an open batch is imported for one row, and run on each row alone. That is wrong for
// one whose rows affect each other, as in a softmax over a list or a product of all rows with all.

#ifndef RANKEX_API_ROW_CHECK_H_
#define RANKEX_API_ROW_CHECK_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/model_runner.h"
#include "importer/import.h"

namespace rankex {

// Imports the model again for two rows, and sees whether changing one changes the other's outputs.
class RowCheck {
 public:
  RowCheck(std::string path, ImportOptions options)
      : path_(std::move(path)), options_(std::move(options)) {}

  // `model` has just given these results. Only the first inputs with two different rows are tried.
  // A model that cannot be tried, such as one that draws random numbers, passes.
  absl::Status Check(const Model& model, const std::vector<std::string>& outputs,
                     const NamedArrays& inputs, const std::vector<NdArray>& results);

  // Sets `mixes_rows` on the outputs where made-up rows do, for a folder that cannot be tried
  // later.
  void Mark(Model& model) const;

 private:
  // Of `outputs`, which must have rows. Nothing if `inputs` has no two different rows.
  std::optional<std::vector<std::string>> MixedOutputs(const Model& model,
                                                       const std::vector<std::string>& outputs,
                                                       const NamedArrays& inputs) const;

  std::string path_;
  ImportOptions options_;
  std::set<std::string> passed_;  // The outputs that need no more trying.
};

}  // namespace rankex

#endif  // RANKEX_API_ROW_CHECK_H_
