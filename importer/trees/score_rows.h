// An ensemble as an operation on arrays, for the graphs that hold trees.

#ifndef RANKEX_IMPORTER_TREES_SCORE_ROWS_H_
#define RANKEX_IMPORTER_TREES_SCORE_ROWS_H_

#include "importer/array/array.h"
#include "importer/trees/ensemble.h"

namespace rankex::trees {

// The margins as [rows, outputs] doubles. `rows` is a matrix of features, with categories as their
// codes. The ensemble's formulas must need no constants.
array::Array ScoreRows(const Ensemble& ensemble, const array::Array& rows,
                       ScalarOp aggregate = ScalarOp::kAdd);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_SCORE_ROWS_H_
