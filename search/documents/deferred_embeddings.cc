#include "search/documents/deferred_embeddings.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "base/status.h"
#include "search/documents/embed_step.h"

namespace rankex {
namespace {

// Threads wait for each other at the end of a round, and progress is told between rounds.
constexpr size_t kRoundPerCore = 32;

}  // namespace

absl::StatusOr<TensorType> DeferredEmbeddings::EmbeddedType() const {
  if (!field_.attribute->packs_bits) return field_.type.tensor;
  std::vector<Dimension> dimensions = field_.type.tensor.dimensions();
  for (Dimension& dimension : dimensions) dimension.size *= 8;
  return TensorType::Make(CellType::kFloat, std::move(dimensions));
}

absl::StatusOr<Datum> DeferredEmbeddings::Rehearse(size_t row, GivenFields given) {
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, EmbeddedType());
  Fields fields;
  bool has_text = false;
  const auto pretend = [&](const std::string& id, const std::string& /*text*/,
                           const TensorType& each) -> absl::StatusOr<Tensor> {
    RANKEX_RETURN_IF_ERROR(embedders_.Check(id, each));
    has_text = true;
    return Tensor::Empty(each);
  };
  RANKEX_ASSIGN_OR_RETURN(
      Datum value,
      Derive(
          *field_.attribute, [&](const std::string& name) { return fields[name] = given(name); },
          [&](const Datum& text, const std::vector<std::string>& arguments) {
            return RunEmbedStep(text, arguments, type, pretend);
          }));
  if (has_text) waiting_[row] = std::move(fields);
  return value;
}

absl::StatusOr<Datum> DeferredEmbeddings::Embed(const Fields& fields) const {
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, EmbeddedType());
  const auto embed = [&](const std::string& id, const std::string& text, const TensorType& each) {
    return embedders_.EmbedDocument(id, text, each);
  };
  return Derive(
      *field_.attribute,
      [&](const std::string& name) { return fields.contains(name) ? fields.at(name) : Datum(); },
      [&](const Datum& text, const std::vector<std::string>& arguments) {
        return RunEmbedStep(text, arguments, type, embed);
      });
}

absl::Status DeferredEmbeddings::Complete(const ColumnNeed& need,
                                          std::optional<absl::Span<const uint32_t>> rows,
                                          const EmbeddingProgress& progress, Column& column) const {
  if (!rows && waiting_.empty()) return absl::OkStatus();
  std::vector<uint32_t> all(rows ? 0 : column.size());
  std::iota(all.begin(), all.end(), 0);
  absl::Span<const uint32_t> left = rows.value_or(all);
  const size_t total =
      std::ranges::count_if(left, [&](size_t row) { return waiting_.contains(row); });
  const Column rehearsed = std::exchange(column, Column(need.type));
  FieldBuilder builder(field_.type, limits_);
  const size_t cores = CountCores();
  for (size_t done = 0; !left.empty();) {
    if (progress && total > 0) progress(field_.name, done, total);
    const absl::Span<const uint32_t> round = left.subspan(0, cores * kRoundPerCore);
    left.remove_prefix(round.size());
    std::vector<std::optional<Datum>> values(round.size());
    RANKEX_RETURN_IF_ERROR(TryInParallel(round.size(), cores, [&](size_t i) -> absl::Status {
      if (const auto found = waiting_.find(round[i]); found != waiting_.end()) {
        RANKEX_ASSIGN_OR_RETURN(values[i], Embed(found->second));
      }
      return absl::OkStatus();
    }));
    for (size_t i = 0; i < round.size(); ++i) {
      const std::optional<Datum>& value = values[i];
      if (!value) {
        column.Append(rehearsed.view(), round[i]);
        continue;
      }
      ++done;
      builder.Truncate(0);
      RANKEX_RETURN_IF_ERROR(Append(*value, builder));
      RANKEX_RETURN_IF_ERROR(need.append(builder.column(), 0, column));
    }
  }
  return absl::OkStatus();
}

}  // namespace rankex
