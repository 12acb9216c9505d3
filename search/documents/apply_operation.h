// Does to a table what an operation of a JSON feed says.

#ifndef RANKEX_SEARCH_DOCUMENTS_APPLY_OPERATION_H_
#define RANKEX_SEARCH_DOCUMENTS_APPLY_OPERATION_H_

#include <optional>
#include <string>
#include <vector>

#include "search/documents/condition.h"
#include "search/documents/operation.h"
#include "search/documents/table.h"

namespace rankex {

class OperationApplier {
 public:
  OperationApplier(const Limits& limits, bool ignore_unknown_fields)
      : limits_(limits), ignore_unknown_fields_(ignore_unknown_fields) {}

  // On failure the table is as it was. Fails with FailedPrecondition if the operation needs earlier
  // values that the table has not kept: those of its own fields, and of history().
  absl::Status Apply(const Operation& operation, Table& table);

  // The fields that conditions have read so far.
  const std::vector<const Field*>& history() const { return history_; }

 private:
  absl::Status CheckField(absl::string_view name, const Schema& schema) const;
  absl::StatusOr<bool> Holds(const Operation& operation, Table& table);
  absl::Status Put(const Operation& operation, const std::optional<JsonValue>& fields,
                   Table& table) const;
  absl::Status Update(const Operation& operation, Table& table) const;

  const Limits limits_;
  const bool ignore_unknown_fields_;
  std::vector<const Field*> history_;
  // Most feeds repeat one.
  std::pair<const Schema*, std::string> parsed_;
  Condition condition_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_APPLY_OPERATION_H_
