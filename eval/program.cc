#include "eval/program.h"

#include <algorithm>
#include <stdexcept>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "eval/lower/code.h"
#include "eval/lower/plan.h"
#include "optimizer/fuse_cells.h"
#include "optimizer/optimize.h"
#include "optimizer/screen/screen.h"

namespace rankex {
namespace {

absl::StatusOr<const Kernels*> FindKernels(const std::string& instruction_set) {
  for (const Kernels& kernels : AvailableKernels()) {
    if (instruction_set.empty() || kernels.instruction_set == instruction_set) return &kernels;
  }
  return Invalid("the instruction set '", instruction_set, "' is not available; there are ",
                 absl::StrJoin(InstructionSets(), ", "));
}

// A contraction can ask for far more work than any tensor has cells.
absl::Status CheckWork(const Program::Code& code) {
  constexpr double kOperationsPerCell = 1024;
  const double most = kOperationsPerCell * static_cast<double>(code.limits.cells);
  for (const Schedule* stage : {&code.constant_stage, &code.query_stage, &code.block_stages}) {
    const double work = code.Cost(*stage);
    if (work <= most) continue;
    return absl::ResourceExhaustedError(absl::StrCat(
        "the expression takes about ", work, " operations for one document; the limit is ", most));
  }
  return absl::OkStatus();
}

// Keeps what later stages read, and lets go of the rest, such as weights that have been packed.
void RunConstantStage(Program::Code& code) {
  std::vector<SlotInfo>& slots = code.listing.slots;
  Machine machine(code.buffer_of_slot, code.buffer_count, code.limits.scratch_bytes);
  for (Slot slot = 0; slot < slots.size(); ++slot) machine.Lend(slot, slots[slot].constant.get());
  machine.SetCount(code.listing.frames[kUnitFrame].count, 1);
  for (const uint32_t number : Then(code.constant_stage, code.screens_constant_stage)) {
    Instruction& instruction = code.listing.instructions[number];
    std::exchange(instruction.run, nullptr)(machine);
    for (const Slot slot : instruction.writes) {
      if (slots[slot].outlives_stage) code.constant_buffers.push_back(machine.Release(slot));
    }
  }
  code.constants = std::move(machine.arrays());
  for (SlotInfo& slot : slots) {
    if (!slot.outlives_stage) slot.constant = nullptr;
  }
}

// Adds the bounds of each screen to the graph's one output, and returns how many screens that is.
size_t AddScreens(Graph& graph, const Kernels& kernels) {
  std::vector<NodeId> outputs = graph.outputs();
  if (outputs.size() != 1 || !graph.type(outputs[0]).is_scalar() ||
      kernels.rough.round == nullptr) {
    return 0;
  }
  const auto first = static_cast<NodeId>(graph.size());
  std::optional<ScoreBounds> last;
  for (const bool is_prepared : {false, true}) {
    const std::optional<ScoreBounds> bounds =
        AddScreen(graph, outputs[0], {kernels.rough.pairs.multiply != nullptr, is_prepared});
    if (!bounds || std::exchange(last, bounds) == bounds) continue;
    outputs.insert(outputs.end(), {bounds->lowest, bounds->highest});
  }
  if (!last) return 0;
  graph.set_outputs(outputs);
  Report unused;
  FuseCellsFrom(graph, first, unused);
  return outputs.size() / 2;
}

absl::Status Build(const Graph& graph, absl::Span<const NodeId> outputs,
                   const CompileOptions& options, Program::Code& code) {
  RANKEX_ASSIGN_OR_RETURN(code.kernels, FindKernels(options.instruction_set));
  code.limits = graph.limits();
  RANKEX_ASSIGN_OR_RETURN(Graph optimized,
                          Optimize(graph.Extract(outputs), options.disabled_passes, code.report));
  if (options.for_ranking && !absl::c_linear_search(options.disabled_passes, kScreenPass)) {
    code.screens.resize(AddScreens(optimized, *code.kernels));
  }
  RANKEX_ASSIGN_OR_RETURN(static_cast<Lowered&>(code), Lower(optimized, *code.kernels));
  for (size_t i = 0; i < code.screens.size(); ++i) {
    code.screens[i] = {code.outputs[2 * i + 1].cells, code.outputs[2 * i + 2].cells};
  }
  code.outputs.resize(outputs.size());
  code.output_types.resize(outputs.size());
  PlanExecution(code);
  RANKEX_RETURN_IF_ERROR(CheckWork(code));
  RunConstantStage(code);
  return absl::OkStatus();
}

size_t ExactStepCount(const Program::Code& code) {
  return code.constant_stage.size() + code.query_stage.size() + code.block_stages.size();
}

std::vector<Step> ListSteps(const Program::Code& code) {
  const Listing& listing = code.listing;
  absl::flat_hash_map<Slot, std::string> names;
  std::vector<Step> steps;
  for (const uint32_t number : code.Listed()) {
    const Instruction& instruction = listing.instructions[number];
    Step step{instruction.stage,
              instruction.depth,
              instruction.kernel,
              instruction.description,
              instruction.origin,
              instruction.type,
              absl::StrCat("%", steps.size())};
    step.cost = instruction.cost;
    // Row maps come last, so that $0 is the first value.
    for (const bool maps : {false, true}) {
      for (const Slot slot : instruction.reads) {
        const SlotInfo& info = listing.slots[slot];
        const std::string& name = info.name.empty() ? names[slot] : info.name;
        const bool listed = absl::c_linear_search(step.operands, name);
        if (info.is_map != maps || name.empty() || (listed && (maps || step.kernel == "load")))
          continue;
        step.operands.push_back(name);
      }
    }
    for (const Slot slot : instruction.writes) names[slot] = step.result;
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace

std::vector<std::string> InstructionSets() {
  std::vector<std::string> names;
  for (const Kernels& kernels : AvailableKernels()) names.push_back(kernels.instruction_set);
  return names;
}

absl::StatusOr<std::shared_ptr<const Program>> Program::Compile(const Graph& graph,
                                                                absl::Span<const NodeId> outputs,
                                                                const CompileOptions& options) {
  auto code = std::make_unique<Code>();
  const absl::Status built = Guarded([&] { return Build(graph, outputs, options, *code); });
  // A program that is within the limits alone does without its screen.
  if (absl::IsResourceExhausted(built) && !code->screens.empty()) {
    code.reset();
    return Compile(graph, outputs, {options.disabled_passes, options.instruction_set});
  }
  RANKEX_RETURN_IF_ERROR(built);
  return std::shared_ptr<const Program>(new Program(std::move(code)));
}

Program::Program(std::unique_ptr<const Code> code) : code_(std::move(code)) {}
Program::~Program() = default;

const std::vector<Input>& Program::query_inputs() const { return code_->query_inputs; }
const std::vector<Input>& Program::document_inputs() const { return code_->document_inputs; }
const std::vector<TensorType>& Program::output_types() const { return code_->output_types; }
const Report& Program::report() const { return code_->report; }
const std::string& Program::instruction_set() const { return code_->kernels->instruction_set; }
size_t Program::block_size() const { return code_->block_size; }

std::vector<Step> Program::steps() const {
  std::vector<Step> steps = ListSteps(*code_);
  steps.resize(ExactStepCount(*code_));
  return steps;
}

std::vector<Step> Program::screen_steps() const {
  const std::vector<Step> steps = ListSteps(*code_);
  return {steps.begin() + static_cast<ptrdiff_t>(ExactStepCount(*code_)), steps.end()};
}

}  // namespace rankex
