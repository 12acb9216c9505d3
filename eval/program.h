// A compiled set of expressions: optimized, lowered to instructions, and with its constant work
// done. Immutable, so any number of threads may share one. A Scorer runs it.

#ifndef RANKEX_EVAL_PROGRAM_H_
#define RANKEX_EVAL_PROGRAM_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "eval/runtime/step.h"
#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

struct CompileOptions {
  // Optimizer passes to leave out, by the names that PassNames() in optimizer/optimize.h gives.
  std::vector<std::string> disabled_passes;
  // One of InstructionSets(); empty for the best.
  std::string instruction_set;
  // Whether only the best of the scores may be wanted, so that a screen is worth compiling.
  bool for_ranking = false;
};

// The instruction sets that both this build and this processor have, best first.
std::vector<std::string> InstructionSets();

class Program {
 public:
  // The outputs must be closed nodes. The graph is not needed afterwards.
  static absl::StatusOr<std::shared_ptr<const Program>> Compile(const Graph& graph,
                                                                absl::Span<const NodeId> outputs,
                                                                const CompileOptions& options = {});
  ~Program();

  // The inputs that the outputs need, in the order that a Scorer takes them: those of the query
  // stage, and those of the document and pair stages.
  const std::vector<Input>& query_inputs() const;
  const std::vector<Input>& document_inputs() const;
  const std::vector<TensorType>& output_types() const;

  const Report& report() const;
  // In the order in which they run.
  std::vector<Step> steps() const;
  // Those that only its screens need; none if it has no screen.
  std::vector<Step> screen_steps() const;
  const std::string& instruction_set() const;
  // How many documents are scored at a time.
  size_t block_size() const;

  struct Code;
  const Code& code() const { return *code_; }

 private:
  explicit Program(std::unique_ptr<const Code> code);

  std::unique_ptr<const Code> code_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_PROGRAM_H_
