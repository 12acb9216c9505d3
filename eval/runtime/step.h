// What a program tells of its instructions.

#ifndef RANKEX_EVAL_RUNTIME_STEP_H_
#define RANKEX_EVAL_RUNTIME_STEP_H_

#include <string>
#include <vector>

#include "expression/graph.h"

namespace rankex {

// One instruction, as `explain` shows it.
struct Step {
  Stage stage = Stage::kConstant;
  int depth = 0;       // Of the regions around it: branches of `if`, generators, subspace lambdas.
  std::string kernel;  // Such as "gemm" or "cells".
  std::string description;  // What it computes; `$0` is its first operand.
  std::string origin;       // The function that it came from, if that is known.
  TensorType type;
  // Values are named "%3" after the step that makes them, or else after the input or constant.
  std::string result;
  std::vector<std::string> operands;
  double cost = 0;  // Estimated arithmetic operations each time that its stage runs.
};

}  // namespace rankex

#endif  // RANKEX_EVAL_RUNTIME_STEP_H_
