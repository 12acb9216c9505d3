#include "eval/instructions/cell_program.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "eval/runtime/interrupt.h"

namespace rankex {
namespace {

using enum ScalarOp;

bool IsOneOf(const Node& node, std::initializer_list<ScalarOp> ops) {
  return node.op == Op::kApply && absl::c_linear_search(ops, node.scalar_op);
}

bool Narrows(const Node& node) { return IsOneOf(node, {kToFloat, kToBFloat16, kToInt8}); }

// The result is a small whole number, whatever the operands.
bool Counts(const Node& node) {
  return node.op == Op::kIn ||
         IsOneOf(node, {kNot, kEqual, kNotEqual, kApproxEqual, kLess, kLessEqual, kGreater,
                        kGreaterEqual, kAnd, kOr, kIsNan, kBit, kHamming});
}

// The result fits a float if the operands do.
bool NeverRounds(const Node& node) {
  return node.op == Op::kIf ||
         IsOneOf(node, {kNegate, kModulo, kCeil, kFabs, kFloor, kRelu, kMax, kMin});
}

// The last bit of an operand can change the result a lot.
bool Jumps(const Node& node) {
  return Counts(node) || IsOneOf(node, {kModulo, kCeil, kFloor, kLdexp, kToBFloat16, kToInt8});
}

// The vector kernel may differ from libm in the last bits.
bool Approximates(const Node& node) {
  return IsOneOf(node, {kElu, kErf, kExp, kLog, kSigmoid, kTanh});
}

}  // namespace

class CellCompiler {
 public:
  CellCompiler(CellProgram& program, const Graph& graph, const std::vector<Cells>& operands,
               const Dimensions& shape)
      : program_(program), graph_(graph), operands_(operands), shape_(shape) {}

  void Compile(NodeId root, CellType cell_type, CellType precision) {
    Analyze(root, cell_type);
    // Depth first, so that few strips are alive at a time.
    for (std::vector<NodeId> pending = {root}; !pending.empty();) {
      const NodeId id = pending.back();
      const size_t waiting = pending.size();
      const NodeIds& parts = graph_[id].operands;
      std::copy_if(parts.rbegin(), parts.rend(), std::back_inserter(pending),
                   [&](NodeId part) { return !facts_[part].done; });
      if (pending.size() > waiting) continue;
      if (!std::exchange(facts_[id].done, true)) AddOperation(id);
      pending.pop_back();
    }
    uint32_t result = StepFor(root, cell_type == CellType::kDouble && (precision == cell_type));
    if (program_.steps_[result].in_double != (precision == CellType::kDouble))
      result = Convert(result);
    program_.steps_.resize(result + 1);
    ChainPairs();
    AssignRegisters();
  }

 private:
  using Step = CellProgram::Step;
  static constexpr uint32_t kNoStep = ~uint32_t{0};

  struct Facts {
    bool fits_float = false;
    bool only_narrowed = true;  // Every use rounds it to float first.
    bool decides = false;       // It leads to an operation that jumps.
    bool done = false;
    uint32_t steps[2] = {kNoStep, kNoStep};  // Its value in float, and in double.
  };

  bool OperandsFitFloat(const Node& node) {
    return std::all_of(node.operands.begin(), node.operands.end(),
                       [&](NodeId part) { return facts_[part].fits_float; });
  }

  void Analyze(NodeId root, CellType cell_type) {
    const std::vector<NodeId> ids = graph_.Reachable({root});
    facts_.reserve(ids.size());
    for (const NodeId id : ids) {
      const Node& node = graph_[id];
      bool fits = Narrows(node) || Counts(node) || (NeverRounds(node) && OperandsFitFloat(node));
      if (node.op == Op::kNumber) fits = Narrow(CellType::kFloat, node.number) == node.number;
      if (node.op == Op::kArgument) fits = OperandOf(node).cell_type != CellType::kDouble;
      facts_[id].fits_float = fits;
    }
    facts_[root].only_narrowed = cell_type != CellType::kDouble;
    facts_[root].decides = Decay(cell_type) != cell_type;
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
      const Node& node = graph_[*id];
      for (const NodeId part : node.operands) {
        facts_[part].only_narrowed &= Narrows(node);
        facts_[part].decides |=
            facts_[*id].decides || Jumps(node) || (node.op == Op::kIf && part == node.operands[0]);
      }
    }
  }

  const Cells& OperandOf(const Node& argument) const {
    return operands_[static_cast<size_t>(argument.number)];
  }

  uint32_t Add(const Step& step) {
    program_.steps_.push_back(step);
    return program_.steps_.size() - 1;
  }

  uint32_t Convert(uint32_t from) {
    return Add({.kind = Step::kConvert,
                .in_double = !program_.steps_[from].in_double,
                .arity = 1,
                .operands = {from}});
  }

  // Numbers and arguments are made in whichever precision is asked for.
  uint32_t StepFor(NodeId id, bool in_double) {
    Facts& facts = facts_[id];
    uint32_t& step = facts.steps[in_double ? 1 : 0];
    const Node& node = graph_[id];
    if (step != kNoStep) return step;
    if (node.op == Op::kNumber) {
      auto* bytes = program_.constants_.emplace_back().bytes;
      for (size_t i = 0; i < kStripPadding; ++i) {
        StoreCell(in_double ? CellType::kDouble : CellType::kFloat, bytes, i, node.number);
      }
      const auto item = static_cast<uint32_t>(program_.constants_.size() - 1);
      return step = Add({.kind = Step::kConstant, .in_double = in_double, .item = item});
    }
    if (node.op == Op::kArgument) {
      program_.readers_.emplace_back(OperandOf(node), shape_, *program_.kernels_);
      const auto item = static_cast<uint32_t>(program_.readers_.size() - 1);
      return step = Add({.kind = Step::kRead, .in_double = in_double, .item = item});
    }
    return step = Convert(facts.steps[in_double ? 0 : 1]);
  }

  void AddOperation(NodeId id) {
    const Node& node = graph_[id];
    if (node.operands.empty()) return;
    Facts& facts = facts_[id];
    if (IsOneOf(node, {kToFloat})) {
      facts.steps[0] = StepFor(node.operands[0], false);
      return;
    }
    Step step{.op = node.scalar_op, .arity = static_cast<uint8_t>(node.operands.size())};
    step.in_double =
        !Narrows(node) && !(OperandsFitFloat(node) && (facts.fits_float || facts.only_narrowed));
    for (size_t i = 0; i < step.arity; ++i)
      step.operands[i] = StepFor(node.operands[i], step.in_double);
    VisitPrecision(step.precision(), [&](auto cell) {
      const auto& kernels = program_.kernels_->Of<decltype(cell)>();
      step.kernel =
          node.op == Op::kIf ? kernels.select : kernels.apply[static_cast<size_t>(step.op)];
    });
    if (node.op == Op::kIn) {
      step.kind = Step::kIn;
      step.item = program_.members_.size();
      program_.members_.push_back(node.Get<Members>());
    } else if (step.kernel == nullptr || (facts.decides && Approximates(node))) {
      // floor(log(8) / log(2)) must be what libm makes it.
      step.kind = Step::kScalar;
    }
    program_.cost_ += step.kind != Step::kKernel ? 40 : Approximates(node) ? 12 : 1;
    facts.steps[step.in_double ? 1 : 0] = Add(step);
  }

  // Simple arithmetic is bound by loads and stores, so two operations run as one where they can.
  void ChainPairs() {
    std::vector<Step>& steps = program_.steps_;
    std::vector<uint32_t> uses(steps.size());
    for (const Step& step : steps) {
      for (size_t i = 0; i < step.arity; ++i) ++uses[step.operands[i]];
    }
    const auto is_plain = [](const Step& step, ScalarOp last) {
      return step.kind == Step::kKernel && step.arity < 3 && step.op <= last;
    };
    for (Step& step : steps) {
      const bool commutes = step.op == kAdd || step.op == kMultiply;
      for (size_t side = commutes ? 2 : 1; side-- > 0 && is_plain(step, kRelu);) {
        Step& first = steps[step.operands[side]];
        if (!is_plain(first, kMultiply) || uses[step.operands[side]] > 1) continue;
        const StripKernel chain = VisitPrecision(step.precision(), [&](auto cell) {
          return program_.kernels_->Of<decltype(cell)>()
              .chain[static_cast<size_t>(first.op)][static_cast<size_t>(step.op)];
        });
        if (chain == nullptr) continue;
        const uint32_t third = step.arity == 2 ? step.operands[1 - side] : first.operands[0];
        step = {.in_double = step.in_double,
                .arity = 3,
                .operands = {first.operands[0], first.operands[1], third},
                .kernel = chain};
        first = {.kind = Step::kChained};
      }
    }
  }

  // A step never writes a register that it reads.
  void AssignRegisters() {
    std::vector<Step>& steps = program_.steps_;
    std::vector<uint32_t> last_use(steps.size());
    for (uint32_t s = 0; s < steps.size(); ++s) {
      for (size_t i = 0; i < steps[s].arity; ++i) last_use[steps[s].operands[i]] = s;
    }
    std::vector<uint32_t> free;
    for (uint32_t s = 0; s < steps.size(); ++s) {
      Step& step = steps[s];
      if (step.kind == Step::kChained) continue;
      if (free.empty()) free.push_back(program_.register_count_++);
      step.result = free.back();
      free.pop_back();
      for (size_t i = 0; i < step.arity; ++i) {
        const uint32_t source = std::exchange(step.operands[i], steps[step.operands[i]].result);
        if (last_use[source] != s) continue;
        last_use[source] = kNoStep;
        free.push_back(step.operands[i]);
      }
      for (size_t i = step.arity; i < 3; ++i) step.operands[i] = step.operands[0];
    }
    std::erase_if(steps, [](const Step& step) { return step.kind == Step::kChained; });
  }

  CellProgram& program_;
  const Graph& graph_;
  const std::vector<Cells>& operands_;
  const Dimensions& shape_;
  absl::flat_hash_map<NodeId, Facts> facts_;
};

CellProgram::CellProgram(const Graph& graph, NodeId lambda, const std::vector<Cells>& operands,
                         const Dimensions& shape, CellType cell_type, CellType precision,
                         const Kernels& kernels)
    : kernels_(&kernels) {
  CellCompiler(*this, graph, operands, shape).Compile(lambda, cell_type, precision);
  // A strip within one run is read in place, which for long runs is worth the shorter strips.
  for (const CellReader& reader : readers_) {
    const size_t run = reader.run_length();
    if (run >= kStrip / 2 && run % kStripPadding == 0 && (cut_ == 0 || run < cut_)) cut_ = run;
  }
  cost_ += static_cast<double>(readers_.size());
}

size_t CellProgram::StripLength(size_t position, size_t left) const {
  return std::min(cut_ == 0 ? kStrip : std::min(kStrip, cut_ - position % cut_), left);
}

template <typename T>
Strip CellProgram::RunStep(const Step& step, const Machine& machine, const Strip* registers,
                           size_t position, size_t count, T* out) const {
  if (step.kind == Step::kRead) return readers_[step.item].Read(machine, position, count, out);
  if (step.kind == Step::kConstant) return {constants_[step.item].bytes, 0};

  const Strip in[3] = {registers[step.operands[0]], registers[step.operands[1]],
                       registers[step.operands[2]]};
  const size_t mask = in[0].mask | in[1].mask | in[2].mask;
  const size_t padded = mask == 0 ? kStripPadding : RoundUp(count, kStripPadding);
  if (step.kind == Step::kKernel) {
    step.kernel(in, out, padded);
  } else if (step.kind == Step::kConvert) {
    const CellType from = step.in_double ? CellType::kFloat : CellType::kDouble;
    kernels_->Of<T>().convert[static_cast<size_t>(from)](in[0].data, out, padded);
  } else {
    const auto* a = static_cast<const T*>(in[0].data);
    const auto* b = static_cast<const T*>(in[1].data);
    const size_t real = mask == 0 ? 1 : count;
    const auto evaluate = Info(step.op).evaluate;
    for (size_t i = 0; i < real; ++i) {
      out[i] =
          static_cast<T>(step.kind == Step::kIn ? IsMember(members_[step.item], a[i])
                                                : evaluate(a[i & in[0].mask], b[i & in[1].mask]));
    }
    std::fill(out + real, out + padded, out[0]);
  }
  return {out, mask};
}

const void* CellProgram::Run(Machine& machine, size_t position, size_t count, void* into) const {
  // Strips are a cache line longer than they need be, so that they do not all share cache sets.
  constexpr size_t kSpacing = kStrip + 8;
  auto* strips = machine.Borrow<double>(Machine::kStrips, register_count_, kSpacing);
  auto* registers = machine.Borrow<Strip>(Machine::kStripTable, register_count_);
  CountWork(count * steps_.size());
  void* out = nullptr;
  for (const Step& step : steps_) {
    out = &step == &steps_.back() && into != nullptr ? into : strips + step.result * kSpacing;
    registers[step.result] =
        step.in_double
            ? RunStep(step, machine, registers, position, count, static_cast<double*>(out))
            : RunStep(step, machine, registers, position, count, static_cast<float*>(out));
  }
  const Strip result = registers[steps_.back().result];
  if (result.mask != 0 && (into == nullptr || result.data == into)) return result.data;
  VisitPrecision(steps_.back().precision(), [&](auto cell) {
    using T = decltype(cell);
    const auto* values = static_cast<const T*>(result.data);
    if (result.mask == 0) {
      std::fill_n(static_cast<T*>(out), count, T{*values});
    } else {
      std::copy_n(values, count, static_cast<T*>(out));
    }
  });
  return out;
}

}  // namespace rankex
