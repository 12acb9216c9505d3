// Makes the feature columns and the indexes that profiles and queries need, from typed fields:
//
//   fields that were fed -> derived fields -> feature columns and indexes
//
// It takes a document at a time, so a reader need not keep the fields.

#ifndef RANKEX_SEARCH_DOCUMENTS_ASSEMBLER_H_
#define RANKEX_SEARCH_DOCUMENTS_ASSEMBLER_H_

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "search/documents/deferred_embeddings.h"
#include "search/documents/documents.h"
#include "search/documents/field_builder.h"
#include "search/documents/needs.h"
#include "search/schema/schema.h"
#include "search/text/text_indexer.h"

namespace rankex {

class Assembler {
 public:
  // A field that is read, or a feature that documents supply.
  struct Source {
    std::string name;
    FieldType type;
    bool is_feature = false;
    // Some feature is these very tensors or doubles. If the caller keeps them all, it may lend them
    // to Finish() and so save a copy: see Lend().
    bool can_lend = false;
    bool is_lent = false;
  };
  // One document's value of a source.
  struct Cell {
    const FieldColumn* column = nullptr;
    size_t row = 0;
  };

  // `stemming` is as for MakeStemmer().
  Assembler(const Schema& schema, const Limits& limits, std::string stemming)
      : schema_(schema), limits_(limits), stemming_(std::move(stemming)) {}

  // These come first. An imported field is read as one of the document's own.
  void AddColumn(const std::string& feature, const ColumnNeed& need);
  void AddIndex(const std::string& field, bool is_optional);

  const std::vector<Source>& sources() const { return sources_; }
  const Limits& limits() const { return limits_; }
  void WillLend(size_t source) { sources_[source].is_lent = true; }
  // Says that no document can have a source. Returns `cause` if that leaves a need unmet.
  absl::Status Lack(size_t source, const absl::Status& cause);

  // Adds a document, which has a cell for each source. On failure nothing is added.
  absl::Status Append(absl::Span<const Cell> cells);
  // All the rows of a source for which WillLend() was called.
  void Lend(size_t source, const Documents::NamedColumn& column);

  // The documents at these rows, or else all. Their texts are embedded now, on all cores.
  absl::StatusOr<Documents> Finish(const EmbeddingProgress& progress = {},
                                   std::optional<absl::Span<const uint32_t>> rows = std::nullopt);

 private:
  static constexpr size_t kNoSource = SIZE_MAX;

  enum class Use : uint8_t { kAttribute, kIndex, kLanguage, kFeature };

  struct Value {
    std::string place;       // For errors.
    size_t own = kNoSource;  // Where it may be fed.
    const Derivation* derivation = nullptr;
    std::unique_ptr<FieldBuilder> derived;
    Cell cell;  // Of the document in hand.
    Use use = Use::kFeature;
    bool is_optional = true;
    absl::Status failure;  // Why an optional one was given up.
    std::unique_ptr<DeferredEmbeddings> deferred;
  };
  struct Feature {
    std::string name;
    ColumnNeed need;
    Value* value = nullptr;
    Column column;
    std::optional<Documents::NamedColumn> lent;
  };
  struct Index {
    const Field* field = nullptr;
    Value* value = nullptr;
    Value* language = nullptr;
    std::optional<TextIndexer> text;
    std::optional<AttributeValues> attribute;
  };

  size_t AddSource(const std::string& name, const FieldType& type, bool is_feature);
  Value& AddValue(const Field& field, Use use, bool is_optional);
  absl::Status Find(Value& value, absl::Span<const Cell> cells) const;
  bool IsLent(const Feature& feature) const;
  absl::Status AppendFeatures();
  static absl::Status SetLanguage(Index& index);

  const Schema& schema_;
  const Limits limits_;
  const std::string stemming_;
  std::vector<Source> sources_;
  std::map<std::string, size_t, std::less<>> fields_;  // Their places among the sources.
  std::map<std::pair<std::string, Use>, Value> values_;
  std::deque<Feature> features_;
  std::map<std::string, Index> indexes_;  // By field.
  size_t size_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_ASSEMBLER_H_
