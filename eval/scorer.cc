#include "eval/scorer.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

#include "base/status.h"
#include "base/thread_pool.h"
#include "eval/lower/code.h"
#include "eval/lower/plan.h"
#include "eval/runtime/interrupt.h"
#include "expression/reference.h"

namespace rankex {

struct Prepared::Columns {
  std::shared_ptr<const Program> program;
  size_t count = 0;
  std::vector<Slot> slots;
  std::vector<Buffer> cells;  // For each slot, its rows for all documents.
  Routes routes;
};

size_t Prepared::bytes() const {
  size_t bytes = 0;
  for (const Buffer& buffer : columns_->cells) bytes += buffer.size();
  return bytes;
}

namespace {

// The work of one query is limited to this many operations for each cell that a tensor may have.
constexpr double kBatchOperationsPerCell = 1 << 16;

// Points the slots at a column, with `first` as their row 0.
void LendColumn(Machine& machine, const ColumnSlots& slots, const TensorType& type,
                const ColumnView& view, size_t first) {
  if (type.is_dense()) {
    const size_t row_bytes = type.subspace_size() * CellSize(type.cell_type());
    return machine.Lend(slots.cells, static_cast<const std::byte*>(view.cells) + first * row_bytes);
  }
  machine.Lend(slots.cells, view.cells);
  machine.Lend(slots.offsets, view.offsets + first);
  machine.Lend(slots.labels, view.labels);
}

// Adds the rows of an output to a column, with the labels of each subspace in the type's order.
void AppendOutput(Machine& machine, const Value& output, size_t rows, Column& column) {
  ColumnView view{Rows(machine, output.cells).At(0)};
  if (output.index) {
    const std::vector<uint32_t> columns = output.index->SortedColumns();
    view.offsets = machine.Read<uint32_t>(output.index->offsets);
    const auto* from = machine.Read<LabelId>(output.index->labels);
    auto* labels = machine.Borrow<LabelId>(Machine::kFirst, view.offsets[rows], columns.size());
    view.labels = labels;
    for (size_t s = 0; s < view.offsets[rows]; ++s, from += columns.size()) {
      for (const uint32_t position : columns) *labels++ = from[position];
    }
  }
  for (size_t r = 0; r < rows; ++r) column.Append(view, r);
}

}  // namespace

struct Scorer::State {
  struct Worker {
    Machine machine;
    absl::Status status;
    bool timing = false;
    std::vector<double> nanoseconds;  // By instruction.
  };

  // Some consecutive documents of a batch.
  struct Block {
    size_t worker;
    size_t first;
    size_t count;
  };
  // Gets a block's outputs.
  using Take = absl::FunctionRef<void(Machine&, const Block&)>;

  State(std::shared_ptr<const Program> compiled, int threads)
      : program(std::move(compiled)), code(program->code()) {
    for (int i = 0; i < std::max(threads, 1); ++i) workers.push_back({code.NewMachine()});
    for (const Input& input : code.query_inputs) query_columns.emplace_back(input.type);
  }

  void Execute(Worker& worker, uint32_t number) const {
    const Instruction& instruction = code.listing.instructions[number];
    if (!worker.timing) return instruction.run(worker.machine);
    const auto start = std::chrono::steady_clock::now();
    instruction.run(worker.machine);
    worker.nanoseconds[number] +=
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }

  // For so many documents, or for one query.
  void Execute(Worker& worker, const Schedule& schedule, size_t count = 1) const {
    const InterruptScope scope(interrupt);
    for (const uint32_t number : schedule) {
      Execute(worker, number);
      if (interrupt) CountWork(static_cast<size_t>(code.listing.instructions[number].cost) * count);
    }
  }

  // Preparing needs no inputs of the pair stage.
  absl::Status Check(const Batch& batch, bool has_pairs) const {
    if (batch.columns.size() != code.document_inputs.size()) {
      return Invalid("the program takes ", code.document_inputs.size(), " columns, not ",
                     batch.columns.size());
    }
    for (size_t i = 0; i < batch.columns.size() && batch.count > 0; ++i) {
      const Input& input = code.document_inputs[i];
      const ColumnView& column = batch.columns[i];
      const bool given =
          input.type.is_dense() ? column.cells != nullptr : column.offsets != nullptr;
      if (!given && (has_pairs || input.stage == Stage::kDocument))
        return Invalid("the column for ", input.name, " is missing");
    }
    if (batch.prepared == nullptr) return absl::OkStatus();
    const Prepared::Columns& prepared = batch.prepared->columns();
    if (prepared.program != program)
      return Invalid("the documents were prepared for another program");
    const bool beyond = batch.rows == nullptr
                            ? batch.count > prepared.count
                            : std::any_of(batch.rows, batch.rows + batch.count,
                                          [&](size_t row) { return row >= prepared.count; });
    return beyond ? Invalid("only ", prepared.count, " documents were prepared") : absl::OkStatus();
  }

  const Routes& RoutesOf(const Batch& batch) const {
    return batch.prepared != nullptr ? batch.prepared->columns().routes : code.routes;
  }

  void Load(Machine& machine, const Batch& batch, const Route& route, const Block& block) const {
    const uint32_t* rows = batch.rows != nullptr ? batch.rows + block.first : nullptr;
    machine.SetCount(code.listing.frames[kDocumentFrame].count, block.count);
    machine.Lend(code.selection, rows);
    for (size_t i = 0; i < batch.columns.size(); ++i) {
      const Input& input = code.document_inputs[i];
      if (batch.columns[i].cells == nullptr && batch.columns[i].offsets == nullptr) continue;
      const bool selected = rows != nullptr && input.stage == Stage::kDocument;
      LendColumn(machine, code.document_slots[i], input.type, batch.columns[i],
                 selected ? 0 : block.first);
    }
    if (batch.prepared == nullptr) return;
    const Prepared::Columns& prepared = batch.prepared->columns();
    for (const size_t i : route.prepared) {
      const Slot slot = prepared.slots[i];
      const size_t bytes = code.listing.slots[slot].row_bytes;
      const std::byte* kept = prepared.cells[i].data();
      if (rows == nullptr) {
        machine.Lend(slot, kept + block.first * bytes);
        continue;
      }
      std::byte* copy = machine.Write(slot, block.count, bytes);
      for (size_t r = 0; r < block.count; ++r)
        std::memcpy(copy + r * bytes, kept + rows[r] * bytes, bytes);
    }
  }

  // Loads each block of the batch into some worker's machine, runs the route, and calls `take`
  // there. With `in_order`, each worker gets one stretch of the batch; otherwise whoever is free
  // goes next.
  absl::Status ForEachBlock(const Batch& batch, const Route& route, bool in_order, Take take) {
    const size_t members = batch.count > route.block_size ? workers.size() : 1;
    const size_t share = (batch.count + members - 1) / members;
    std::atomic<size_t> next = 0;
    std::atomic<bool> failed = false;
    const auto serve = [&](size_t member) {
      workers[member].status = Guarded([&]() -> absl::Status {
        const size_t end = in_order ? std::min(batch.count, (member + 1) * share) : batch.count;
        for (size_t first = member * share; !failed; first += route.block_size) {
          if (!in_order) first = next.fetch_add(route.block_size, std::memory_order_relaxed);
          if (first >= end) break;
          if (interrupt) RANKEX_RETURN_IF_ERROR(interrupt());
          const Block block{member, first, std::min(route.block_size, end - first)};
          Load(workers[member].machine, batch, route, block);
          Execute(workers[member], route.schedule, block.count);
          take(workers[member].machine, block);
        }
        return absl::OkStatus();
      });
      if (!workers[member].status.ok()) failed = true;
    };
    RunInParallel(members, serve);
    for (size_t member = 0; member < members; ++member)
      RANKEX_RETURN_IF_ERROR(workers[member].status);
    return absl::OkStatus();
  }

  void RunForQuery(const Schedule& stage) {
    Execute(workers[0], stage);
    for (size_t i = 1; i < workers.size(); ++i)
      workers[i].machine.arrays() = workers[0].machine.arrays();
  }

  absl::Status CheckReady(const Batch& batch) const {
    if (!has_query) return absl::FailedPreconditionError("the scorer has no query");
    RANKEX_RETURN_IF_ERROR(Check(batch, true));
    const double work = document_work * static_cast<double>(batch.count);
    const double most = kBatchOperationsPerCell * static_cast<double>(code.limits.cells);
    if (work > most) {
      return absl::ResourceExhaustedError(absl::StrCat("the expression takes about ", work,
                                                       " operations for ", batch.count,
                                                       " documents; the limit is ", most));
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Batch& batch, bool in_order, Take take) {
    RANKEX_RETURN_IF_ERROR(CheckReady(batch));
    return ForEachBlock(batch, RoutesOf(batch).exact, in_order, take);
  }

  std::shared_ptr<const Program> program;
  const Program::Code& code;
  const double document_work = code.Cost(code.block_stages);
  std::vector<Worker> workers;  // The first also runs the query stage, and holds its results.
  std::vector<Tensor> query_values;
  std::vector<Column> query_columns;
  bool has_query = false;
  bool screens_have_query = false;
  std::function<absl::Status()> interrupt;
};

Scorer::Scorer(std::shared_ptr<const Program> program, int threads)
    : state_(std::make_unique<State>(std::move(program), threads)) {}
Scorer::Scorer(Scorer&&) noexcept = default;
Scorer& Scorer::operator=(Scorer&&) noexcept = default;
Scorer::~Scorer() = default;

const Program& Scorer::program() const { return *state_->program; }

absl::Status Scorer::SetQuery(absl::Span<const Tensor> values) {
  State& state = *state_;
  const std::vector<Input>& inputs = state.code.query_inputs;
  state.has_query = state.screens_have_query = false;
  if (values.size() != inputs.size()) {
    return Invalid("the program takes ", inputs.size(), " query values, not ", values.size());
  }
  return Guarded([&]() -> absl::Status {
    state.query_values.assign(values.begin(), values.end());
    Machine& machine = state.workers[0].machine;
    for (size_t i = 0; i < inputs.size(); ++i) {
      RANKEX_RETURN_IF_ERROR(CheckInput(inputs[i], values[i]));
      ColumnView view{values[i].cells()};
      if (!inputs[i].type.is_dense()) {
        state.query_columns[i].Truncate(0);
        state.query_columns[i].Append(values[i]);
        view = state.query_columns[i].view();
      }
      LendColumn(machine, state.code.query_slots[i], inputs[i].type, view, 0);
    }
    state.RunForQuery(state.code.query_stage);
    state.has_query = true;
    return absl::OkStatus();
  });
}

absl::Status Scorer::Score(const Batch& batch, absl::Span<double> scores) {
  const Program::Code& code = state_->code;
  if (code.outputs.empty() || !code.output_types[0].is_scalar())
    return Invalid("a score must be a scalar");
  if (scores.size() < batch.count)
    return Invalid("there is room for only ", scores.size(), " scores");
  return state_->Run(batch, false, [&](Machine& machine, const State::Block& block) {
    std::copy_n(Rows(machine, code.outputs[0].cells).At<double>(0), block.count,
                scores.data() + block.first);
  });
}

bool Scorer::HasScreen(const Batch& batch) const {
  return state_->RoutesOf(batch).screen != nullptr;
}

absl::Status Scorer::Bound(const Batch& batch, absl::Span<double> lowest,
                           absl::Span<double> highest) {
  State& state = *state_;
  RANKEX_RETURN_IF_ERROR(state.CheckReady(batch));
  if (!HasScreen(batch)) return absl::FailedPreconditionError("the program has no screen");
  if (std::min(lowest.size(), highest.size()) < batch.count)
    return Invalid("there is no room for the bounds of ", batch.count, " scores");
  RANKEX_RETURN_IF_ERROR(Guarded([&] {
    if (!state.screens_have_query) state.RunForQuery(state.code.screens_query_stage);
    state.screens_have_query = true;
    return absl::OkStatus();
  }));
  const Routes& routes = state.RoutesOf(batch);
  const auto take = [&](Machine& machine, const State::Block& block) {
    const auto* low = Rows(machine, routes.screen->lowest).At<double>(0);
    const auto* high = Rows(machine, routes.screen->highest).At<double>(0);
    for (size_t i = 0; i < block.count; ++i) {
      const double zero_or_nan = (high[i] - low[i]) * 0;
      lowest[block.first + i] = low[i] + zero_or_nan;
      highest[block.first + i] = high[i] + zero_or_nan;
    }
  };
  return state.ForEachBlock(batch, routes.screened, false, take);
}

absl::StatusOr<std::vector<Column>> Scorer::Evaluate(const Batch& batch) {
  const Program::Code& code = state_->code;
  std::vector<std::vector<Column>> shares(state_->workers.size());
  for (std::vector<Column>& share : shares) {
    for (const TensorType& type : code.output_types) share.emplace_back(type);
  }
  RANKEX_RETURN_IF_ERROR(state_->Run(batch, true, [&](Machine& machine, const State::Block& block) {
    for (size_t i = 0; i < code.outputs.size(); ++i) {
      AppendOutput(machine, code.outputs[i], block.count, shares[block.worker][i]);
    }
  }));
  RANKEX_RETURN_IF_ERROR(Guarded([&] {
    for (size_t worker = 1; worker < shares.size(); ++worker) {
      for (size_t i = 0; i < code.outputs.size(); ++i) {
        const Column& share = shares[worker][i];
        for (size_t r = 0; r < share.size(); ++r) shares[0][i].Append(share.view(), r);
      }
    }
    return absl::OkStatus();
  }));
  return std::move(shares[0]);
}

absl::StatusOr<Prepared> Scorer::Prepare(absl::Span<const ColumnView> columns, size_t count,
                                         size_t budget_bytes) {
  State& state = *state_;
  const Program::Code& code = state.code;
  RANKEX_RETURN_IF_ERROR(state.Check({columns, count}, false));
  const auto prepared = std::make_shared<Prepared::Columns>(
      Prepared::Columns{state.program, count, ChoosePrepared(code, count, budget_bytes)});
  const std::vector<Slot>& slots = prepared->slots;
  prepared->routes = PlanRoutes(code, slots);
  RANKEX_RETURN_IF_ERROR(Guarded([&] {
    for (const Slot slot : slots)
      prepared->cells.emplace_back().Resize(count * code.listing.slots[slot].row_bytes);
    return absl::OkStatus();
  }));
  const auto take = [&](Machine& machine, const State::Block& block) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const size_t bytes = code.listing.slots[slots[i]].row_bytes;
      std::memcpy(prepared->cells[i].data() + block.first * bytes,
                  machine.Read<std::byte>(slots[i]), block.count * bytes);
    }
  };
  const Route route = {code.Needed(Then(code.block_stages, code.screens_block_stages), slots),
                       code.block_size};
  RANKEX_RETURN_IF_ERROR(state.ForEachBlock({columns, count}, route, false, take));
  return Prepared(prepared);
}

void Scorer::set_interrupt(std::function<absl::Status()> check) {
  state_->interrupt = std::move(check);
}

void Scorer::set_timing(bool on) {
  for (State::Worker& worker : state_->workers) {
    if (on) worker.nanoseconds.resize(state_->code.listing.instructions.size());
    worker.timing = on;
  }
}

std::vector<double> Scorer::step_nanoseconds() const {
  std::vector<double> times;
  for (const uint32_t number : state_->code.Listed()) {
    double& total = times.emplace_back();
    for (const State::Worker& worker : state_->workers) {
      total += worker.nanoseconds.empty() ? 0 : worker.nanoseconds[number];
    }
  }
  return times;
}

absl::StatusOr<std::vector<Tensor>> EvaluateOnce(std::shared_ptr<const Program> program,
                                                 const InputValues& inputs) {
  std::vector<Tensor> query;
  for (const Input& input : program->query_inputs()) {
    RANKEX_ASSIGN_OR_RETURN(query.emplace_back(), FindInput(inputs, input));
  }
  std::vector<Column> sparse;
  std::vector<ColumnView> views;
  for (const Input& input : program->document_inputs()) {
    RANKEX_ASSIGN_OR_RETURN(const Tensor value, FindInput(inputs, input));
    if (!input.type.is_dense()) sparse.emplace_back(input.type).Append(value);
    views.push_back(input.type.is_dense() ? ColumnView{value.cells()} : sparse.back().view());
  }
  Scorer scorer(std::move(program));
  RANKEX_RETURN_IF_ERROR(scorer.SetQuery(query));
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> columns, scorer.Evaluate({views, 1}));
  std::vector<Tensor> outputs;
  outputs.reserve(columns.size());
  for (const Column& column : columns) outputs.push_back(column.Get(0));
  return outputs;
}

}  // namespace rankex
