// A *row* of a dense tensor is its cells at one index of some dimension, such as one token's. Most
// operations make each row from the same row of their operands, and so can do without the others.

#ifndef RANKEX_OPTIMIZER_ROWS_H_
#define RANKEX_OPTIMIZER_ROWS_H_

#include <optional>
#include <string>
#include <vector>

#include "expression/graph.h"

namespace rankex {

// For each operand, its dimension that has the rows, or "" if all of it is read for each row.
using OperandRows = std::vector<std::string>;

// Nothing if a row along `dimension` is not made that way, or if no operand has rows.
std::optional<OperandRows> FindOperandRows(const Graph& graph, const Node& node,
                                           const std::string& dimension);

// The node with another size along `dimension`: 1, or mapped. So have the `operands` with rows.
NodeId WithRows(Graph& graph, const Node& node, const Dimension& dimension, const OperandRows& rows,
                NodeIds operands);

struct Row {
  std::string dimension;
  size_t index = 0;

  friend bool operator==(const Row&, const Row&) = default;
};

// The one row of its operand that a peek or a view reads, if it reads no other.
std::optional<Row> FindRowRead(const Graph& graph, const Node& node);
// The same peek or view of a tensor that has only that row.
NodeId ReadOnlyRow(Graph& graph, const Node& node, const Row& row, NodeId only_row);

TensorType WithDimension(const TensorType& type, const Dimension& dimension);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_ROWS_H_
