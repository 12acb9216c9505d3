#ifndef RANKEX_SEARCH_DOCUMENTS_DEFERRED_EMBEDDINGS_H_
#define RANKEX_SEARCH_DOCUMENTS_DEFERRED_EMBEDDINGS_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "search/documents/derive.h"
#include "search/documents/needs.h"
#include "search/schema/field.h"

namespace rankex {

// The values of an attribute whose script embeds. A model is slow, so it runs when the whole feed
// has been read: on all cores, and only for the version of each document that is kept.
class DeferredEmbeddings {
 public:
  DeferredEmbeddings(const Field& field, const Embedders& embedders, const Limits& limits)
      : field_(field), embedders_(embedders), limits_(limits) {}

  // Runs the script with an empty tensor for each text, which finds whatever is wrong with the
  // document, and keeps its fields if it has a text. Rows come in order.
  absl::StatusOr<Datum> Rehearse(size_t row, GivenFields given);
  // Forgets the rows from this one on.
  void Truncate(size_t rows) { waiting_.erase(waiting_.lower_bound(rows), waiting_.end()); }

  // Makes the feature's `column` hold these of its rows, or else all, with their real values.
  absl::Status Complete(const ColumnNeed& need, std::optional<absl::Span<const uint32_t>> rows,
                        const EmbeddingProgress& progress, Column& column) const;

 private:
  using Fields = std::map<std::string, Datum>;

  absl::StatusOr<TensorType> EmbeddedType() const;
  absl::StatusOr<Datum> Embed(const Fields& fields) const;

  const Field& field_;
  const Embedders& embedders_;
  Limits limits_;
  std::map<size_t, Fields> waiting_;  // By row.
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_DEFERRED_EMBEDDINGS_H_
