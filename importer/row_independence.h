// A graph with an open batch is imported for one row, and then run on each row alone. That is
// wrong where the rows affect each other, as in a softmax over a list, or where a row's result
// depends on its place or on the number of rows.

#ifndef RANKEX_IMPORTER_ROW_INDEPENDENCE_H_
#define RANKEX_IMPORTER_ROW_INDEPENDENCE_H_

#include <cstdint>
#include <string>

#include "importer/import.h"

namespace rankex {

// Sets `mixes_rows` on each output for which the graph's structure does not prove the opposite.
// `model` is what ImportModel gave for this path and these options.
//
// The model is imported again for two numbers of rows, primes that divide none of its sizes, so a
// size tells whether it holds the batch. An output is independent if in both imports its row
// dimension can be followed back to the inputs' (see row_tracing.h), it is made of the same
// numbers, and the same nodes were reached as for one row. No value is computed.
void MarkMixedRows(const std::string& path, const ImportOptions& options, Model& model);

// The options under which every open batch of `model` has this many rows.
ImportOptions WithRows(ImportOptions options, const Model& model, int64_t rows);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_ROW_INDEPENDENCE_H_
