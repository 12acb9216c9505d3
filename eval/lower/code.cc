#include "eval/lower/code.h"

#include <algorithm>
#include <new>

#include "base/status.h"

namespace rankex {

Schedule Then(Schedule first, const Schedule& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

double Program::Code::Cost(const Schedule& schedule) const {
  double operations = 0;
  for (const uint32_t number : schedule) operations += listing.instructions[number].cost;
  return operations;
}

Slots Program::Code::OutputSlots() const {
  Slots slots;
  for (const Value& output : outputs) {
    slots.Add(output.cells);
    if (output.index) slots.Add(*output.index);
  }
  return slots;
}

Schedule Program::Code::Needed(const Schedule& from, const std::vector<Slot>& wanted,
                               const std::vector<Slot>& given) const {
  enum State : uint8_t { kUnwanted, kWanted, kGiven };
  std::vector<State> states(listing.slots.size());
  for (const Slot slot : wanted) states[slot] = kWanted;
  for (const Slot slot : given) states[slot] = kGiven;
  Schedule needed;
  for (auto number = from.rbegin(); number != from.rend(); ++number) {
    const Instruction& instruction = listing.instructions[*number];
    if (std::none_of(instruction.writes.begin(), instruction.writes.end(),
                     [&](Slot slot) { return states[slot] == kWanted; })) {
      continue;
    }
    needed.push_back(*number);
    for (const Slot slot : instruction.reads) states[slot] = std::max(states[slot], kWanted);
  }
  std::reverse(needed.begin(), needed.end());
  return needed;
}

std::vector<uint32_t> Program::Code::Listed() const {
  std::vector<uint32_t> numbers;
  for (const Schedule* stage :
       {&constant_stage, &query_stage, &block_stages, &screens_constant_stage, &screens_query_stage,
        &screens_block_stages}) {
    numbers.insert(numbers.end(), stage->begin(), stage->end());
  }
  return numbers;
}

Machine Program::Code::NewMachine() const {
  Machine machine(buffer_of_slot, buffer_count, limits.scratch_bytes);
  machine.arrays() = constants;
  return machine;
}

absl::Status Guarded(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const Halt& halt) {
    return halt.status;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::length_error& error) {
    return absl::ResourceExhaustedError(error.what());
  }
}

}  // namespace rankex
