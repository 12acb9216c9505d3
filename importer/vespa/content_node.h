// Passes for Vespa's C++ evaluator, which runs the first and the second phase.

#ifndef RANKEX_IMPORTER_VESPA_CONTENT_NODE_H_
#define RANKEX_IMPORTER_VESPA_CONTENT_NODE_H_

#include "absl/status/status.h"
#include "importer/model.h"

namespace rankex::vespa {

// After a cast that changes nothing, the next operation may overwrite the operand:
//
//   cell_cast(t, float)  ->  t,  where t has float cells
absl::Status DropIdleCasts(Model& model);

// A sum of trees is run as a forest only if each condition is `x < t`, `!(x >= t)` or `x in [...]`
// on a plain feature. For doubles these are exact:
//
//   if(v{d0:3} <= t, a, b)  ->  if(v_3 < next(t), a, b)
//   if(v{d0:3} >= t, a, b)  ->  if(!(v_3 >= t), b, a)
absl::Status UseForestForms(Model& model);

}  // namespace rankex::vespa

#endif  // RANKEX_IMPORTER_VESPA_CONTENT_NODE_H_
