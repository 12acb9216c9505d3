// Runs the steps that edit, join and split the text of a model's inputs, as TensorFlow does.

#ifndef RANKEX_IMPORTER_TEXT_STEPS_H_
#define RANKEX_IMPORTER_TEXT_STEPS_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "importer/model.h"

namespace rankex {

// The text of one element of an input, by the input's name.
using ElementText = absl::FunctionRef<std::string(const std::string& input)>;

// One text, or any number once a step has split it.
absl::StatusOr<std::vector<std::string>> RunTextSteps(const std::vector<TextStep>& steps,
                                                      ElementText element);

// Fails unless each step is known, has its arguments and finds its operands.
absl::Status CheckTextSteps(const std::vector<TextStep>& steps);

// Such as 'input "title", lower, split " "'.
std::string Describe(const std::vector<TextStep>& steps);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TEXT_STEPS_H_
