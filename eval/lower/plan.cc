#include "eval/lower/plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_set.h"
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

// A screen that takes more than this share of the exact operations is not tried.
constexpr double kWorthwhileShare = 0.85;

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

// Adds each instruction to its stage, and notes the slots that a later stage reads.
void SortIntoStages(const Listing& listing, const Schedule& needed, Schedule& constant,
                    Schedule& query, Schedule& block, std::vector<bool>& kept) {
  for (const uint32_t number : needed) {
    const Instruction& instruction = listing.instructions[number];
    const Stage stage = instruction.stage;
    (VariesByDocument(stage) ? block : stage == Stage::kQuery ? query : constant).push_back(number);
    for (const Slot slot : instruction.reads) {
      const Stage made = listing.slots[slot].stage;
      if (!VariesByDocument(made) && made != stage) kept[slot] = true;
    }
  }
}

// Of the slots of the document stage that lead to `pending`, besides those that are `given`.
std::vector<Slot> ChooseKept(const Listing& listing, const Schedule& block_stages,
                             std::vector<Slot> pending, const std::vector<Slot>& given,
                             size_t documents, size_t& budget_bytes) {
  // The work behind each slot. Shared work counts for each of its users, which errs toward keeping.
  std::vector<double> work(listing.slots.size());
  std::vector<const Instruction*> maker(listing.slots.size());
  for (const uint32_t number : block_stages) {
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

  for (const Slot slot : given) maker[slot] = nullptr;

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

}  // namespace

void PlanExecution(Program::Code& code) {
  Listing& listing = code.listing;
  Schedule all(listing.instructions.size());
  std::iota(all.begin(), all.end(), 0);
  Slots outputs = code.OutputSlots();
  const Schedule exact = code.Needed(all, outputs);
  for (const Screen& screen : code.screens) outputs.Add({screen.lowest, screen.highest});
  Schedule more;
  std::ranges::set_difference(code.Needed(all, outputs), exact, std::back_inserter(more));

  std::vector<bool> kept(listing.slots.size());
  for (const Slot slot : outputs) kept[slot] = true;
  SortIntoStages(listing, exact, code.constant_stage, code.query_stage, code.block_stages, kept);
  SortIntoStages(listing, more, code.screens_constant_stage, code.screens_query_stage,
                 code.screens_block_stages, kept);
  const Schedule block_stages = Then(code.block_stages, code.screens_block_stages);
  for (Screen& screen : code.screens)
    screen.block_stages = code.Needed(block_stages, screen.slots());
  // Prepared values are put in place before the block runs, and taken out after it.
  for (const Slot slot : ChoosePrepared(code, 1, SIZE_MAX)) kept[slot] = true;

  // Each block size follows from the bytes that are alive when those instructions run alone.
  code.buffer_of_slot.assign(listing.slots.size(), kNever);
  const auto block_size = [&](const Schedule& stage) {
    return BlockSize(AssignBuffers(code, stage, kept), code.Cost(stage), listing.tile);
  };
  for (Screen& screen : code.screens) screen.block_size = block_size(screen.block_stages);
  code.block_size = block_size(code.block_stages);
  if (!code.screens.empty()) {
    code.buffer_count = 0;
    AssignBuffers(code, block_stages, kept);
  }
  AssignBuffers(code, Then(code.constant_stage, code.screens_constant_stage), kept);
  AssignBuffers(code, Then(code.query_stage, code.screens_query_stage), kept);
  for (Slot slot = 0; slot < kept.size(); ++slot) listing.slots[slot].outlives_stage = kept[slot];
  code.routes = PlanRoutes(code, {});
}

std::vector<Slot> ChoosePrepared(const Program::Code& code, size_t documents, size_t budget_bytes) {
  std::vector<Slot> exact =
      ChooseKept(code.listing, code.block_stages, code.OutputSlots(), {}, documents, budget_bytes);
  if (code.screens.empty()) return exact;
  const Screen& screen = code.screens.back();
  std::vector<Slot> both =
      ChooseKept(code.listing, screen.block_stages, screen.slots(), exact, documents, budget_bytes);
  both.insert(both.begin(), exact.begin(), exact.end());
  return PlanRoutes(code, both).screen == &screen ? both : exact;
}

Routes PlanRoutes(const Program::Code& code, const std::vector<Slot>& prepared) {
  const auto route = [&](const Schedule& from, const Slots& outputs, size_t block_size) {
    Route found = {code.Needed(from, outputs, prepared), block_size};
    absl::flat_hash_set<Slot> read(outputs.begin(), outputs.end());
    for (const uint32_t number : prepared.empty() ? Schedule() : found.schedule) {
      const Slots& reads = code.listing.instructions[number].reads;
      read.insert(reads.begin(), reads.end());
    }
    for (size_t i = 0; i < prepared.size(); ++i) {
      if (read.contains(prepared[i])) found.prepared.push_back(i);
    }
    return found;
  };
  Routes routes = {route(code.block_stages, code.OutputSlots(), code.block_size)};
  double cost = kWorthwhileShare * code.Cost(routes.exact.schedule);
  for (const Screen& screen : code.screens) {
    Route screened = route(screen.block_stages, screen.slots(), screen.block_size);
    if (code.Cost(screened.schedule) >= cost) continue;
    cost = code.Cost(screened.schedule);
    routes.screen = &screen;
    routes.screened = std::move(screened);
  }
  return routes;
}

}  // namespace rankex
