// The documents of one schema, as a column for each feature that profiles read from them, and an
// index or the values of each field that queries search.

#ifndef RANKEX_SEARCH_DOCUMENTS_DOCUMENTS_H_
#define RANKEX_SEARCH_DOCUMENTS_DOCUMENTS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "base/buffer.h"
#include "search/documents/attribute_values.h"
#include "search/text/statistics.h"
#include "search/text/text_index.h"
#include "tensor/column.h"

namespace rankex {

// Strings back to back, without an allocation for each.
class StringColumn {
 public:
  size_t size() const { return ends_.size() / sizeof(size_t); }
  absl::string_view operator[](size_t row) const;
  void Append(absl::string_view text);

 private:
  Buffer text_;
  Buffer ends_;
};

// Any number of threads may rank one set once it is complete.
class Documents {
 public:
  struct NamedColumn {
    TensorType type;
    ColumnView view;
    std::shared_ptr<const void> owner;  // Null if the memory is only lent.
  };

  // Only a collection is for a query to select from. A host's columns, the hits of a search, and
  // documents that bring features are some query's matches already.
  enum class Origin : uint8_t { kHost, kCollection, kResult };

  explicit Documents(size_t size = 0) : size_(size) {}

  size_t size() const { return size_; }

  // Each must have size() rows, and replaces what had that name.
  void SetColumn(const std::string& feature, NamedColumn column);
  void SetColumn(const std::string& feature, Column column);
  void RemoveColumn(const std::string& feature) { columns_.erase(feature); }
  void SetIndex(const std::string& field, TextIndex index);
  void SetValues(const std::string& field, AttributeValues values);
  // Notes why a field that a query might search could not be read.
  void SetMissing(const std::string& field, absl::Status cause) {
    missing_[field] = std::move(cause);
  }
  void SetIds(StringColumn ids) { ids_ = std::move(ids); }

  // Null if there is none.
  const NamedColumn* FindColumn(absl::string_view feature) const;
  const TextIndex* FindIndex(absl::string_view field) const;
  const AttributeValues* FindValues(absl::string_view field) const;
  // The error for a field that has neither.
  absl::Status WhyMissing(const std::string& field) const;

  Origin origin() const { return origin_; }
  void set_origin(Origin origin) { origin_ = origin; }
  // How their text was stemmed, as for MakeStemmer().
  const std::string& stemming() const { return stemming_; }
  void set_stemming(std::string stemming) { stemming_ = std::move(stemming); }

  // Those of these documents, for the indexes that they have.
  Statistics MakeStatistics(const std::string& schema) const;
  // Makes them part of a larger collection, whose statistics text features then go by.
  absl::Status SetStatistics(std::shared_ptr<const Statistics> statistics);
  const Statistics* statistics() const { return statistics_.get(); }
  uint64_t collection_size() const { return statistics_ ? statistics_->documents : size_; }
  // The field must have an index.
  const FieldTotals& TotalsOf(const std::string& field) const;

  // Without ids, the row in decimal.
  std::string id(size_t row) const;

 private:
  size_t size_;
  StringColumn ids_;
  std::map<std::string, NamedColumn, std::less<>> columns_;
  std::map<std::string, TextIndex, std::less<>> indexes_;
  std::map<std::string, AttributeValues, std::less<>> values_;
  std::map<std::string, absl::Status> missing_;
  Origin origin_ = Origin::kHost;
  std::string stemming_;
  std::shared_ptr<const Statistics> statistics_;
};

// Finds documents by their ids.
class RowFinder {
 public:
  explicit RowFinder(const Documents& documents);

  // The row of an id, or else of the only id that ends in ":" and this key.
  std::optional<size_t> Find(absl::string_view key) const;

 private:
  absl::flat_hash_map<std::string, size_t> by_id_;
  absl::flat_hash_map<std::string, std::optional<size_t>> by_key_;
};

// The parts of "id:namespace:type:group:key". Any other id is a key without a type.
struct DocumentId {
  absl::string_view type;
  absl::string_view key;
};
DocumentId SplitDocumentId(absl::string_view id);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_DOCUMENTS_H_
