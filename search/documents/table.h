// The documents of one schema while a feed is being read.

#ifndef RANKEX_SEARCH_DOCUMENTS_TABLE_H_
#define RANKEX_SEARCH_DOCUMENTS_TABLE_H_

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "search/documents/documents.h"
#include "search/documents/needs.h"
#include "search/schema/schema.h"

namespace rankex {

// Null, and an empty string, list or set, all mean that a field has no value.
FieldValue UnlessEmpty(JsonValue value);

// One put, update or remove of a feed.
struct Operation {
  enum class Kind : uint8_t { kPut, kUpdate, kRemove };

  Kind kind = Kind::kPut;
  std::string id;
  FieldValue fields;
  bool is_numbered = false;  // It has no id of its own.
  bool creates = false;      // An update makes the document if there is none.
  // Supplied features by their normal names. Logged ones come from a result, not from the user.
  struct Feature {
    JsonValue value;
    bool logged = false;
  };
  absl::flat_hash_map<absl::string_view, Feature> features;
};

// Every operation adds a row to every column, so reading never moves a row. Finish() then picks
// each document's latest row for each column, which is no work if no id came twice.
class Table {
 public:
  using ParentTables = absl::FunctionRef<Table&(const std::string& document_type)>;

  Table(const Schema& schema, const Limits& limits, bool ignore_unknown_fields);
  Table(const Table&) = delete;

  // An imported field's column is read into its parent's table.
  void AddColumn(const std::string& feature, const ColumnNeed& need, ParentTables parents);
  absl::Status AddIndex(const std::string& field, const std::string& stemming);

  // On failure the table is as it was.
  absl::Status Apply(const Operation& operation);

  // Finishes the parents' tables too.
  absl::StatusOr<Documents> TakeDocuments();

 private:
  static constexpr uint32_t kNoRow = ~uint32_t{0};

  // What a column, an index and a reference have in common.
  struct Source {
    const Field* field = nullptr;  // Null for a supplied feature.
    const Derivation* derivation = nullptr;
    size_t position = 0;  // Of the field in `values_`.
    // For each document that an operation has changed here, the row of the last that did.
    absl::flat_hash_map<uint32_t, uint32_t> edits;
    bool touched = false;  // By the operation in hand.
  };
  struct ColumnSlot : Source {
    std::string feature;
    ColumnNeed need;
    Column column;
    JsonTensorReader reader;
  };
  struct IndexSlot : Source {
    TextIndex index;
    Tokenizer tokenizer;
    std::string text;
  };
  struct ReferenceSlot : Source {
    Table* parent = nullptr;
    std::vector<std::pair<std::string, ColumnNeed>> imports;
    StringColumn ids;
    std::string text;
  };

  struct IdHash {
    using is_transparent = void;
    size_t operator()(absl::string_view id) const { return absl::Hash<absl::string_view>()(id); }
    size_t operator()(uint32_t row) const { return (*this)((*ids)[row]); }
    const StringColumn* ids;
  };
  struct IdEquals {
    using is_transparent = void;
    bool operator()(uint32_t row, absl::string_view id) const { return (*ids)[row] == id; }
    bool operator()(uint32_t a, uint32_t b) const { return (*ids)[a] == (*ids)[b]; }
    const StringColumn* ids;
  };

  Source MakeSource(const Field& field, bool for_index) const;
  absl::Status ReadFields(const Operation& operation);
  absl::StatusOr<FieldValue> ValueOf(Source& source, bool for_index);
  absl::Status Append(const Operation& operation, ColumnSlot& slot);
  absl::Status Stage(const Operation& operation);
  std::vector<uint32_t> CurrentRows(const Source& source) const;
  absl::Status Finish();
  absl::Status Import(const ReferenceSlot& reference);

  const Schema& schema_;
  const Limits limits_;
  const bool ignore_unknown_fields_;
  JsonParser derived_parser_;

  // The fields of the operation in hand.
  absl::flat_hash_map<absl::string_view, size_t> positions_;
  std::vector<FieldValue> values_;
  std::vector<bool> given_;
  bool is_partial_ = false;

  std::deque<ColumnSlot> columns_;
  std::deque<IndexSlot> indexes_;
  std::deque<ReferenceSlot> references_;
  StringColumn ids_;
  std::vector<bool> is_numbered_;
  // The first row of each document that exists.
  absl::flat_hash_set<uint32_t, IdHash, IdEquals> documents_{0, IdHash{&ids_}, IdEquals{&ids_}};

  std::vector<uint32_t> first_rows_;  // Sorted; made by Finish().
  Documents finished_;
  bool is_finished_ = false;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_TABLE_H_
