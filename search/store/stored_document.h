// A document with all its fields, and what an operation makes of it.

#ifndef RANKEX_SEARCH_STORE_STORED_DOCUMENT_H_
#define RANKEX_SEARCH_STORE_STORED_DOCUMENT_H_

#include <map>
#include <optional>
#include <string>

#include "search/documents/condition.h"
#include "search/documents/operation.h"
#include "search/documents/table.h"

namespace rankex {

// Values are kept as JSON, which is compact, is what a hit shows, and outlasts a change of schema.
struct StoredDocument {
  using Values = std::map<std::string, std::string, std::less<>>;

  // The fields of a table's document that have a value.
  static StoredDocument From(Table& table, const std::string& id);

  // A put, on one line of a feed.
  std::string ToFeedLine() const;
  size_t bytes() const;
  absl::StatusOr<Datum> Get(const std::string& field, const Limits& limits) const;
  absl::StatusOr<bool> Satisfies(const Condition& condition, const Limits& limits) const;

  std::string id;
  const Schema* schema = nullptr;
  Values fields;
  Values features;
  Values logged_features;
  bool is_numbered = false;
  bool is_hit = false;
};

// Starts a table that keeps every field that can be fed.
void StartWithAllFields(Table& table);

// What is left of `before`, which may be null, once the operation is applied.
absl::StatusOr<std::optional<StoredDocument>> ApplyTo(const StoredDocument* before,
                                                      const Operation& operation,
                                                      const Schema& schema, const Limits& limits,
                                                      bool ignore_unknown_fields);

}  // namespace rankex

#endif  // RANKEX_SEARCH_STORE_STORED_DOCUMENT_H_
