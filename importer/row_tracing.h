// Follows the rows of a batch through a graph, from an output back to the inputs.
//
// A value holds its rows along one dimension, with a stride: position i belongs to the row
// i / stride % rows. Reshaping merges the batch with other axes, and so changes the stride.

#ifndef RANKEX_IMPORTER_ROW_TRACING_H_
#define RANKEX_IMPORTER_ROW_TRACING_H_

#include <cstdint>
#include <string>

#include "expression/graph.h"

namespace rankex {

// Whether each position of `value` along `dimension` is one and the same function of that row of
// the document-stage inputs, which have their rows along d0. False where that is not proven. Only
// the dimensions that hold the batch may have a multiple of `rows` as their size.
bool KeepsRowsApart(const Graph& graph, NodeId value, const std::string& dimension, int64_t rows);

// Whether a scalar is made of numbers and generators' indexes alone.
bool IsIndexArithmetic(const Graph& graph, NodeId scalar);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_ROW_TRACING_H_
