// Decides when each instruction runs and where its results are kept.

#ifndef RANKEX_EVAL_LOWER_PLAN_H_
#define RANKEX_EVAL_LOWER_PLAN_H_

#include <vector>

#include "eval/lower/code.h"

namespace rankex {

// Drops the instructions that nothing needs, sorts the rest into stages, shares buffers between
// slots by liveness, and chooses the block size.
void PlanExecution(Program::Code& code);

// The slots of the document stage that are worth keeping for `documents` documents.
std::vector<Slot> ChoosePrepared(const Program::Code& code, size_t documents, size_t budget_bytes);

Routes PlanRoutes(const Program::Code& code, const std::vector<Slot>& prepared);

}  // namespace rankex

#endif  // RANKEX_EVAL_LOWER_PLAN_H_
