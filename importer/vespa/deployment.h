// Passes against what Vespa's config server does to an expression when it is deployed. It parses
// the text by precedences of its own, simplifies it, and prints it for the content nodes.

#ifndef RANKEX_IMPORTER_VESPA_DEPLOYMENT_H_
#define RANKEX_IMPORTER_VESPA_DEPLOYMENT_H_

#include "absl/status/status.h"
#include "importer/model.h"

namespace rankex::vespa {

// Leaves Vespa nothing to fold, which it would do by Java's arithmetic:  2 * 3  ->  6
absl::Status FoldNumbers(Model& model);

// `a && b` becomes `if(a, b, 0)`, which is b and not 1:  a && b  ->  a && b != 0
absl::Status MakeTruthValues(Model& model);

// The parentheses around `in` are lost:  c * (a in [5])  ->  c * if(a in [5], 1, 0)
absl::Status EncloseMembership(Model& model);

// So are those between two prefixes, and the rest does not parse:  !(!a)  ->  a != 0
absl::Status SeparatePrefixes(Model& model);

// Java subtracts before it adds, and folds neighbouring numbers whatever stands to their left:
//
//   a + b - c  ->  (a + b) - c        a - 1 - 2  ->  (a - 1) - 2
absl::Status KeepChainOrder(Model& model);

// A product with 0 becomes the scalar 0, even for a tensor or NaN:  t * 0  ->  t * sin(0)
absl::Status HideZeroFactors(Model& model);

// `1 / 0` is folded to `Infinity`, which a content node takes for a feature. Calls are not folded:
//
//   Infinity  ->  exp(1000)        -Infinity  ->  log(0)        NaN  ->  sqrt(-1)
absl::Status SpellNonFiniteNumbers(Model& model);

// The schema's parser counts braces within quotes, and Java has other escapes:  "a{"  ->  its hash
absl::Status HashAwkwardStrings(Model& model);

}  // namespace rankex::vespa

#endif  // RANKEX_IMPORTER_VESPA_DEPLOYMENT_H_
