// The inside of a Program.

#ifndef RANKEX_EVAL_LOWER_CODE_H_
#define RANKEX_EVAL_LOWER_CODE_H_

#include <string>
#include <vector>

#include "eval/lower/lower.h"
#include "eval/program.h"

namespace rankex {

// Instructions by their number in the listing, in the order in which they run.
using Schedule = std::vector<uint32_t>;

Schedule Then(Schedule first, const Schedule& second);

// Two more outputs, between which the score lies.
struct Screen {
  Slots slots() const { return {lowest, highest}; }

  Cells lowest;
  Cells highest;
  Schedule block_stages;
  size_t block_size = 1;
};

// What is left to do for each block.
struct Route {
  Schedule schedule;
  size_t block_size = 1;
  std::vector<size_t> prepared;  // Which of the prepared slots it reads.
};

struct Routes {
  Route exact;
  const Screen* screen = nullptr;  // The cheapest, if one is worth trying.
  Route screened;
};

struct Program::Code : Lowered {
  Report report;
  const Kernels* kernels = nullptr;
  Limits limits;

  Schedule constant_stage;
  Schedule query_stage;
  Schedule block_stages;  // The document and pair stages, which run for each block.

  // The last is the one for prepared documents.
  std::vector<Screen> screens;
  // What the screens need besides, to run after the stages above.
  Schedule screens_constant_stage;
  Schedule screens_query_stage;
  Schedule screens_block_stages;

  std::vector<uint32_t> buffer_of_slot;
  size_t buffer_count = 0;
  size_t block_size = 1;

  // The slots as the constant stage left them, and the memory behind them.
  std::vector<Array> constants;
  std::vector<Buffer> constant_buffers;

  Routes routes;  // For documents that are not prepared.

  Machine NewMachine() const;
  // In the order of Program::steps(), and then of screen_steps().
  std::vector<uint32_t> Listed() const;
  Slots OutputSlots() const;
  // The estimated operations for one document, or one query.
  double Cost(const Schedule& schedule) const;
  // The instructions among `from` that lead to `wanted`, when `given` need not be computed.
  Schedule Needed(const Schedule& from, const std::vector<Slot>& wanted,
                  const std::vector<Slot>& given = {}) const;
};

// Turns whatever stops `work` into a status.
absl::Status Guarded(absl::FunctionRef<absl::Status()> work);

}  // namespace rankex

#endif  // RANKEX_EVAL_LOWER_CODE_H_
