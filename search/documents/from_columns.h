// Documents whose fields a host or a shard has as whole columns.

#ifndef RANKEX_SEARCH_DOCUMENTS_FROM_COLUMNS_H_
#define RANKEX_SEARCH_DOCUMENTS_FROM_COLUMNS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "search/documents/assembler.h"

namespace rankex {

// Adds `size` documents. There is a column for each of the assembler's sources, in any type that
// converts to the source's, or nothing if it is unset. If these are all the documents, tensors and
// doubles that fit are shared and not copied. `name` is what an error calls the document in a row.
absl::Status AppendColumns(std::vector<std::optional<FieldColumn>> columns, size_t size,
                           bool are_all, absl::FunctionRef<std::string(size_t row)> name,
                           Assembler& assembler);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_FROM_COLUMNS_H_
