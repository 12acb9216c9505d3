// Writes an ensemble in the expression language, as sums of `if` trees.
//
// A comparison with NaN is false, so the way that a split is spelt gives its missing direction:
//
//   if(x < 0.5, yes, no)     sends a missing x to `no`
//   if(x >= 0.5, no, yes)    sends it to `yes`

#ifndef RANKEX_IMPORTER_TREES_WRITER_H_
#define RANKEX_IMPORTER_TREES_WRITER_H_

#include <functional>
#include <string>
#include <vector>

#include "expression/module.h"
#include "importer/trees/ensemble.h"

namespace rankex::trees {

struct WriterOptions {
  // The expression that gives a feature. NaN means that it is missing.
  std::function<Expr(size_t feature)> read;
  // Makes a function of what is used many times or nested deeply, and returns its call.
  std::function<Expr(const std::string& name, const Expr& body)> define;
  // The same for a table of a formula.
  std::function<Expr(const std::string& name, const Tensor& value)> constant;
  // Whether a feature's labels of that kind are given as such, as opposed to their codes.
  bool reads_text_labels = false;
  bool reads_number_labels = false;
  bool absent_is_zero = false;
  // How trees combine: kAdd, kMin or kMax.
  ScalarOp aggregate = ScalarOp::kAdd;
  // Whether each group of trees is defined on its own, so that no text is too long to parse at
  // once.
  bool defines_groups = true;
};

// For each output, its base margin plus its trees.
std::vector<Expr> WriteMargins(const Ensemble& ensemble, const WriterOptions& options);

// The same as functions of `module`, which is also where `options` is made to put definitions.
// The function `margin` gives a scalar, or with several outputs a tensor along `dimension`.
void AddMarginFunction(const Ensemble& ensemble, WriterOptions options,
                       const std::string& dimension, Module& module);

// Whether the feature's categories are strings.
bool HasTextLabels(const TreeFeature& feature);

// The prediction, from the function `margin`.
Expr WritePrediction(const Ensemble& ensemble, const std::string& dimension);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_WRITER_H_
