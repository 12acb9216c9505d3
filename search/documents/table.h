// The documents of one schema while a feed is being read. A reader of any format writes a
// document's fields into the table's builders, and then ends it:
//
//   if (FieldBuilder* price = table.Write("price")) price->AppendText("12");
//   table.Put(id);

#ifndef RANKEX_SEARCH_DOCUMENTS_TABLE_H_
#define RANKEX_SEARCH_DOCUMENTS_TABLE_H_

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "search/documents/assembler.h"
#include "search/documents/datum.h"

namespace rankex {

// Each put adds a row to the features, and the fields are then forgotten. Finish() picks each
// document's latest row, which is no work if no id came twice.
//
// Updates and conditions need a document's earlier values, and so a table with a *history*: one
// that keeps the fields. A document that is updated gets its last row in Finish().
class Table {
 public:
  Table(const Schema& schema, const Limits& limits, const std::string& stemming)
      : schema_(schema), limits_(limits), assembler_(schema, limits, stemming) {}
  Table(const Table&) = delete;

  const Schema& schema() const { return schema_; }

  // Before Start(). An imported field's column is made in its parent's table.
  using ParentTables = absl::FunctionRef<Table&(const std::string& document_type)>;
  void AddColumn(const std::string& feature, const ColumnNeed& need, ParentTables parents);
  void AddIndex(const std::string& name, bool is_optional, ParentTables parents);
  // `history`, if there is one, names fields to keep besides those that features read.
  void Start(const std::optional<std::vector<const Field*>>& history);

  bool has_history() const { return has_history_; }
  bool Reads(absl::string_view field) const { return fields_.contains(field); }

  // Where the next document's value goes; null if nothing reads it. Of two values the later counts.
  FieldBuilder* Write(absl::string_view field) { return Rewound(fields_, field); }
  FieldBuilder* WriteFeature(absl::string_view feature) { return Rewound(features_, feature); }
  // Ends the document that was written. After a failure, of this or before it, call Abandon().
  absl::Status Put(absl::string_view id, bool is_numbered = false);
  void Abandon();
  void Remove(absl::string_view id);
  bool Contains(absl::string_view id) const { return documents_.contains(id); }

  // Of the document that was put last.
  absl::string_view last_id() const { return ids_[ids_.size() - 1]; }

  // With a history, a document's value of a field that the table reads.
  Datum Get(absl::string_view id, absl::string_view field);
  // The same to change in place; null if the table does not read it.
  Datum* Edit(absl::string_view id, absl::string_view name, bool is_feature = false);

  // Finishes the parents' tables too.
  absl::StatusOr<Documents> TakeDocuments(const EmbeddingProgress& progress);

 private:
  static constexpr uint32_t kNoRow = ~uint32_t{0};

  struct Slot {
    Slot(const Assembler::Source& source, const Limits& limits)
        : name(source.name), is_feature(source.is_feature), builder(source.type, limits) {}

    std::string name;
    bool is_feature;
    FieldBuilder builder;
    bool keeps_rows = false;
  };
  using Slots = absl::flat_hash_map<std::string, size_t>;
  struct Reference {
    Table* parent = nullptr;
    std::map<std::string, ColumnNeed> imports;  // By feature.
    std::set<const Field*> searched;
    size_t slot = 0;
    StringColumn ids;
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

  size_t NextRow(const Slot& slot) const { return slot.keeps_rows ? ids_.size() : 0; }
  Reference& ReferenceOf(const Field& imported, ParentTables parents);
  size_t Keep(const Field& field);
  FieldBuilder* Rewound(const Slots& slots, absl::string_view name);
  uint32_t LatestRow(uint32_t first_row) const;
  absl::Status AddRow(absl::string_view id);
  absl::Status AddEditedRows();
  absl::Status Finish(const EmbeddingProgress& progress);
  absl::Status Import(const Reference& reference, absl::Span<const uint32_t> rows,
                      const EmbeddingProgress& progress);

  const Schema& schema_;
  const Limits limits_;
  Assembler assembler_;
  bool has_history_ = false;
  std::deque<Slot> slots_;  // The assembler's sources come first.
  Slots fields_;
  Slots features_;
  std::vector<bool> is_supplied_;  // By slot: whether the first document came with that feature.
  std::vector<Assembler::Cell> cells_;
  std::map<std::string, Reference> references_;  // By field.

  StringColumn ids_;
  std::vector<bool> is_numbered_;
  // A document is known by its first row, which is also its place among the others.
  absl::flat_hash_set<uint32_t, IdHash, IdEquals> documents_{0, IdHash{&ids_}, IdEquals{&ids_}};
  absl::flat_hash_map<uint32_t, uint32_t> later_rows_;
  std::map<uint32_t, std::map<size_t, Datum>> edits_;  // By document and slot.

  std::vector<uint32_t> first_rows_;  // Sorted; made by Finish().
  Documents finished_;
  bool is_finished_ = false;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_TABLE_H_
