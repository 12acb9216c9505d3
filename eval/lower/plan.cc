#include "eval/lower/plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "eval/lower/code.h"

namespace rankex {
namespace {

// A block's values should stay in the second-level cache beside the weights that stream through it.
constexpr double kBlockBytes = 256 << 10;
// Blocks are whole tiles of a matrix product.
constexpr size_t kBlockUnit = 96;
constexpr size_t kLargestBlock = 32 * kBlockUnit;
// Threads share a batch block by block, and a deadline is looked at between blocks, so a block
// should not take much more than a tenth of a millisecond.
constexpr double kBlockOperations = 1e7;
// With large documents a block is still half a unit, to share each weight, while it fits in this.
constexpr double kLargeBlockBytes = 4 << 20;

// Reading a byte back from memory takes about as long as this many arithmetic operations.
constexpr double kOperationsPerByte = 4;

constexpr uint32_t kNever = ~uint32_t{0};

// Gives each slot that the stage writes a buffer, and returns the most bytes alive for one row.
// `kept` slots outlive the stage, and so share their buffers with nothing.
double AssignBuffers(Program::Code& code, const Schedule& stage, const std::vector<bool>& kept) {
  const Listing& listing = code.listing;
  absl::flat_hash_map<Slot, uint32_t> last_use;
  for (const uint32_t number : stage) {
    for (const Slot slot : listing.instructions[number].writes) last_use[slot] = number;
    for (const Slot slot : listing.instructions[number].reads) {
      if (const auto entry = last_use.find(slot); entry != last_use.end()) entry->second = number;
    }
  }
  const auto bytes_of = [&](Slot slot) {
    return static_cast<double>(listing.slots[slot].row_bytes) *
           listing.frames[listing.slots[slot].frame].rows;
  };
  std::multimap<double, uint32_t> free;  // By the size that they have reached.
  absl::flat_hash_map<uint32_t, double> sizes;
  double alive = 0;
  double peak = 0;
  for (const uint32_t number : stage) {
    const Instruction& instruction = listing.instructions[number];
    for (const Slot slot : instruction.writes) {
      uint32_t& buffer = code.buffer_of_slot[slot];
      if (kept[slot] || free.empty()) {
        buffer = code.buffer_count++;
      } else {
        // The smallest that is large enough, or else the largest.
        auto best = free.lower_bound(bytes_of(slot));
        if (best == free.end()) --best;
        buffer = best->second;
        free.erase(best);
      }
      sizes[buffer] = std::max(sizes[buffer], bytes_of(slot));
      peak = std::max(peak, alive += bytes_of(slot));
    }
    for (const Slots* slots : {&instruction.reads, &instruction.writes}) {
      for (const Slot slot : *slots) {
        const auto entry = last_use.find(slot);
        if (entry == last_use.end() || entry->second != number || kept[slot]) continue;
        entry->second = kNever;
        alive -= bytes_of(slot);
        free.emplace(sizes[code.buffer_of_slot[slot]], code.buffer_of_slot[slot]);
      }
    }
  }
  return peak;
}

// `tile` is the number of documents that some kernel works on at once, if one has a wish.
size_t BlockSize(double bytes_per_document, double operations_per_document, size_t tile) {
  const auto fitting = [&](double bytes) {
    return static_cast<size_t>(bytes / std::max(bytes_per_document, 1.0));
  };
  const size_t wanted =
      std::min({kLargestBlock, fitting(kBlockBytes),
                static_cast<size_t>(kBlockOperations / std::max(operations_per_document, 1.0))});
  if (tile > 1 && fitting(kLargeBlockBytes) >= tile) return std::max(tile, wanted / tile * tile);
  if (wanted >= kBlockUnit) return wanted / kBlockUnit * kBlockUnit;
  return std::clamp<size_t>(fitting(kLargeBlockBytes), 1, kBlockUnit / 2);
}

}  // namespace

void PlanExecution(Program::Code& code) {
  Listing& listing = code.listing;
  Schedule all(listing.instructions.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<bool> kept(listing.slots.size());
  for (const Slot slot : code.OutputSlots()) kept[slot] = true;
  for (const uint32_t number : code.Needed(all, code.OutputSlots())) {
    const Instruction& instruction = listing.instructions[number];
    const Stage stage = instruction.stage;
    (VariesByDocument(stage)  ? code.block_stages
     : stage == Stage::kQuery ? code.query_stage
                              : code.constant_stage)
        .push_back(number);
    for (const Slot slot : instruction.reads) {
      const Stage made = listing.slots[slot].stage;
      if (!VariesByDocument(made) && made != stage) kept[slot] = true;
    }
  }
  // Prepared values are put in place before the block runs, and taken out after it.
  for (const Slot slot : ChoosePrepared(code, 1, SIZE_MAX)) kept[slot] = true;
  code.buffer_of_slot.assign(listing.slots.size(), kNever);
  AssignBuffers(code, code.constant_stage, kept);
  AssignBuffers(code, code.query_stage, kept);
  code.block_size = BlockSize(AssignBuffers(code, code.block_stages, kept),
                              code.Cost(code.block_stages), listing.tile);
  for (Slot slot = 0; slot < kept.size(); ++slot) listing.slots[slot].outlives_stage = kept[slot];
}

std::vector<Slot> ChoosePrepared(const Program::Code& code, size_t documents, size_t budget_bytes) {
  const Listing& listing = code.listing;
  // The work behind each slot. Shared work counts for each of its users, which errs toward keeping.
  std::vector<double> work(listing.slots.size());
  std::vector<const Instruction*> maker(listing.slots.size());
  std::vector<Slot> pending = code.OutputSlots();
  for (const uint32_t number : code.block_stages) {
    const Instruction& instruction = listing.instructions[number];
    if (instruction.stage == Stage::kPair) {
      pending.insert(pending.end(), instruction.reads.begin(), instruction.reads.end());
      continue;
    }
    double total = instruction.cost;
    for (const Slot slot : instruction.reads) total += work[slot];
    for (const Slot slot : instruction.writes) {
      work[slot] = total;
      maker[slot] = &instruction;
    }
  }

  // Where the pair stage reads a value that is not worth keeping, its operands may be.
  const auto gain = [&](Slot slot) {
    return work[slot] / static_cast<double>(listing.slots[slot].row_bytes);
  };
  std::vector<Slot> chosen;
  while (!pending.empty()) {
    const Slot slot = pending.back();
    pending.pop_back();
    const Instruction* instruction = std::exchange(maker[slot], nullptr);
    if (instruction == nullptr) continue;
    if (listing.slots[slot].frame == kDocumentFrame && gain(slot) > kOperationsPerByte) {
      chosen.push_back(slot);
    } else {
      pending.insert(pending.end(), instruction->reads.begin(), instruction->reads.end());
    }
  }
  std::stable_sort(chosen.begin(), chosen.end(), [&](Slot a, Slot b) { return gain(a) > gain(b); });
  std::vector<Slot> affordable;
  for (const Slot slot : chosen) {
    const size_t bytes = listing.slots[slot].row_bytes * documents;
    if (bytes > budget_bytes) continue;
    budget_bytes -= bytes;
    affordable.push_back(slot);
  }
  return affordable;
}

}  // namespace rankex
