// A YQL statement as it was written. search/tree/ gives it a meaning.

#ifndef RANKEX_SEARCH_QUERY_YQL_H_
#define RANKEX_SEARCH_QUERY_YQL_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/parse_tree.h"
#include "expression/source.h"

namespace rankex {

struct Yql {
  // An error points at its place in the text.
  static absl::StatusOr<std::shared_ptr<const Yql>> Parse(const std::string& text);

  // What follows the keyword of `where`, `limit` or `offset`, in the rules of Yql.g4; or null.
  const ParseTree* Find(absl::string_view rule) const;
  // The schemas or clusters after `from`; none stands for all.
  std::vector<std::string> Sources() const;
  // Those of `order by`.
  std::vector<const ParseTree*> SortKeys() const;
  bool has_grouping() const;

  absl::Status Error(const ParseTree& at, absl::string_view message) const;

  SourceRange source;
  std::vector<ParseTree> clauses;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_QUERY_YQL_H_
