// The condition under which an operation of a feed applies:
//
//   music.sales == 999 and not music.tags{"old"}

#ifndef RANKEX_SEARCH_DOCUMENTS_CONDITION_H_
#define RANKEX_SEARCH_DOCUMENTS_CONDITION_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "expression/parse_tree.h"
#include "search/documents/datum.h"
#include "search/schema/schema.h"

namespace rankex {

class Condition {
 public:
  // The schema must outlive it.
  static absl::StatusOr<Condition> Parse(const std::string& text, const Schema& schema);

  // Those that it reads.
  const std::vector<const Field*>& fields() const { return fields_; }
  absl::StatusOr<bool> Holds(absl::string_view id,
                             absl::FunctionRef<Datum(const std::string&)> field) const;

 private:
  ParseTree tree_;
  std::vector<const Field*> fields_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_CONDITION_H_
