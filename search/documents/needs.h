// What profiles need from each document. Only the fields for these are read.

#ifndef RANKEX_SEARCH_DOCUMENTS_NEEDS_H_
#define RANKEX_SEARCH_DOCUMENTS_NEEDS_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "search/documents/field_column.h"
#include "search/schema/embedders.h"
#include "tensor/column.h"

namespace rankex {

struct ColumnNeed {
  TensorType type;
  // The attribute that it is made from, and what a row of that adds to the feature's column. A
  // feature that documents supply has neither.
  std::string field;
  std::function<absl::Status(const FieldColumn&, size_t row, Column&)> append;
  // It holds the attribute's tensors or doubles as they are, and so may share their memory.
  bool is_field_itself = false;
  // For an attribute whose script embeds. They last as long as the application.
  const Embedders* embedders = nullptr;
  bool is_optional = false;  // As for `optional_indexes`.
};

// Told now and then how many of a field's values have been embedded, and how many there are.
using EmbeddingProgress = std::function<void(const std::string& field, size_t done, size_t total)>;

struct DocumentNeeds {
  std::map<std::string, ColumnNeed> columns;  // By feature.
  std::set<std::string> indexes;              // The fields to search: text, or attributes.
  // Those that a query may never search. If one cannot be made, only a query that does fails.
  std::set<std::string> optional_indexes;
  // The features that rankex computes, which a document would supply in vain.
  std::set<std::string, std::less<>> computed;

  size_t size() const {
    return columns.size() + indexes.size() + optional_indexes.size() + computed.size();
  }
  // Adds those of another profile of the same schema.
  absl::Status Add(const DocumentNeeds& other);
};

// A feature whose value comes with each document.
struct FedFeature {
  std::string name;
  std::optional<TensorType> type;
  bool logged = false;  // From a result that Vespa gave.
};

// The `append` of a number, a string or a tensor as an expression sees it.
absl::Status AppendValue(const FieldColumn& field, size_t row, Column& column);

// The name of a feature as profiles know it: "bm25(title)" for ` bm25( "title" )`, and "f" for
// "rankingExpression(f)".
absl::StatusOr<std::string> NormalFeatureName(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_NEEDS_H_
