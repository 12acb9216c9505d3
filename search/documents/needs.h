// What profiles need from each document. A feed is read for these and nothing else is kept.

#ifndef RANKEX_SEARCH_DOCUMENTS_NEEDS_H_
#define RANKEX_SEARCH_DOCUMENTS_NEEDS_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "tensor/column.h"
#include "tensor/forms/json.h"

namespace rankex {

// A field's value in one document; nothing if it is unset.
using FieldValue = std::optional<JsonValue>;

struct ColumnNeed {
  TensorType type;
  // The attribute that it is made from, and how to add a document's row. A feature that documents
  // supply has neither.
  std::string field;
  std::function<absl::Status(const FieldValue&, JsonTensorReader&, Column&)> append;
};

struct DocumentNeeds {
  std::map<std::string, ColumnNeed> columns;  // By feature.
  std::set<std::string> indexes;              // By field.
  // The features that rankex computes, which a document would supply in vain.
  std::set<std::string, std::less<>> computed;

  size_t size() const { return columns.size() + indexes.size() + computed.size(); }
  // Adds those of another profile of the same schema.
  absl::Status Add(const DocumentNeeds& other);
};

// The name of a feature as profiles know it: "bm25(title)" for ` bm25( "title" )`, and "f" for
// "rankingExpression(f)".
absl::StatusOr<std::string> NormalFeatureName(absl::string_view text);

// A feature whose value comes with each document.
struct FedFeature {
  std::string name;
  std::optional<TensorType> type;
  bool logged = false;  // From a result that Vespa gave.
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_NEEDS_H_
