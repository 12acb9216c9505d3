// The documents of one schema, as a column for each feature that profiles read from them.

#ifndef RANKEX_SEARCH_DOCUMENTS_DOCUMENTS_H_
#define RANKEX_SEARCH_DOCUMENTS_DOCUMENTS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "base/buffer.h"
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

  explicit Documents(size_t size = 0) : size_(size) {}

  size_t size() const { return size_; }

  // Each must have size() rows, and replaces what had that name.
  void SetColumn(const std::string& feature, NamedColumn column);
  void SetColumn(const std::string& feature, Column column);
  void RemoveColumn(const std::string& feature) { columns_.erase(feature); }
  void SetIndex(const std::string& field, TextIndex index);
  void SetIds(StringColumn ids) { ids_ = std::move(ids); }

  // Null if there is none.
  const NamedColumn* FindColumn(absl::string_view feature) const;
  const TextIndex* FindIndex(absl::string_view field) const;

  // Without ids, the row in decimal.
  std::string id(size_t row) const;

 private:
  size_t size_;
  StringColumn ids_;
  std::map<std::string, NamedColumn, std::less<>> columns_;
  std::map<std::string, TextIndex, std::less<>> indexes_;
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
