// Passes for Vespa's Java evaluator, which runs global phases.
//
// It holds a scalar in one of three ways, and its operators dispatch on the left operand's: as a
// plain number, boxed in a tensor without dimensions, or as the lazy value of a function. Tensor
// operations give boxed scalars, and so does every name within a generator.

#ifndef RANKEX_IMPORTER_VESPA_JAVA_EVALUATOR_H_
#define RANKEX_IMPORTER_VESPA_JAVA_EVALUATOR_H_

#include "absl/status/status.h"
#include "importer/model.h"

namespace rankex::vespa {

// A peek into a peek does not parse, and a generator computes what it peeks into for every cell:
//
//   (a * b){d0:(i)}  ->  peeked{d0:(i)}
absl::Status NamePeekedTensors(Model& model);

// An index below zero is an exception, where one beyond the end gives 0:
//
//   t{d0:(i - 1)}  ->  t{d0:(if(i - 1 > -1, i - 1, SIZE))}
absl::Status GuardNegativeIndexes(Model& model);

// Its series for erf never ends on NaN:
//
//   erf(t)  ->  map(t, f(v)(if(isNan(v), v, erf(v))))
absl::Status GuardErf(Model& model);

// Of a tensor's NaN and a number, `min` and `max` give the number, unless they are in a lambda:
//
//   min(t, 6)  ->  join(t, 6, f(a, b)(min(a, b)))
absl::Status KeepNanInExtremes(Model& model);

// A function whose value is boxed is a member of no list. A product with 1 unboxes it:
//
//   f in [1, 2]  ->  f_number in [1, 2],  where f_number is 1 * f
absl::Status UnboxListMembers(Model& model);

// A plain number left of a tensor or of a boxed scalar fails, or changes places with it:
//
//   2 < t  ->  t > 2        2 / t  ->  join(2, t, f(a, b)(a / b))
absl::Status PutTensorsLeft(Model& model);

// Arithmetic overwrites its left operand, even where that is a function's remembered value:
//
//   f + exp(f)  ->  1 * f + exp(1 * f)
absl::Status CopySharedNumbers(Model& model);

// The tree optimizer numbers the features of a function, and then reads those of its caller. It
// does not look into parentheses, which a content node ignores:
//
//   if(a < 1, 2, 3) + if(b < 4, 5, 6)  ->  (if(a < 1, 2, 3) + if(b < 4, 5, 6))
absl::Status HideTreesFromOptimizer(Model& model);

}  // namespace rankex::vespa

#endif  // RANKEX_IMPORTER_VESPA_JAVA_EVALUATOR_H_
