// Unrolls a loop, whichever way TensorFlow spelt it.

#ifndef RANKEX_IMPORTER_TENSORFLOW_LOOP_H_
#define RANKEX_IMPORTER_TENSORFLOW_LOOP_H_

#include "absl/functional/function_ref.h"
#include "importer/import.h"
#include "importer/tensorflow/value.h"

namespace rankex::tensorflow {

struct Loop {
  std::string name;
  absl::FunctionRef<Value(const Values&)> condition;
  absl::FunctionRef<Values(const Values&)> body;
};

// The state after the last step. Each step is built as if all before it had run, which keeps
// counters known. Where the condition depends on the data, an `if` then picks the step that was
// really the last, and unrolling goes on until the ranges of the operands rule out another.
Values Unroll(const Loop& loop, Values state, array::Builder& builder,
              const ImportOptions& options);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_LOOP_H_
