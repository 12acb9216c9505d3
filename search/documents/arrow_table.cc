#include "search/documents/arrow_table.h"

#include <map>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/arrow_column.h"
#include "search/documents/from_columns.h"

namespace rankex {
namespace {

// Moves the struct, and releases it with the last owner.
template <typename Struct>
std::shared_ptr<Struct> TakeOver(Struct& given) {
  std::shared_ptr<Struct> own(new Struct(given), [](Struct* last) {
    if (last->release != nullptr) last->release(last);
    delete last;
  });
  given.release = nullptr;
  return own;
}

using Places = std::map<std::string, size_t, std::less<>>;

// Where there is no schema, the column `price` is attribute(price).
std::optional<size_t> FindColumn(const Places& places, absl::string_view name, bool has_schema) {
  auto found = places.find(name);
  if (found == places.end() && !has_schema && absl::ConsumePrefix(&name, "attribute(") &&
      absl::ConsumeSuffix(&name, ")")) {
    found = places.find(name);
  }
  return found == places.end() ? std::nullopt : std::optional(found->second);
}

absl::Status CheckNames(const Places& places, const Schema& schema, const DocumentNeeds& needs,
                        bool ignore_unknown_fields) {
  for (const auto& [name, place] : places) {
    if (schema.FindField(name) != nullptr || needs.columns.contains(name)) continue;
    if (needs.computed.contains(name) && !schema.name.empty()) {
      return Invalid("to supply ", name,
                     ", list it among the features that the profile is compiled with");
    }
    // A data frame's index starts with two underscores.
    const bool is_known =
        name == "id" || name == "_id" || name.starts_with("__") || absl::StrContains(name, '(');
    if (is_known || ignore_unknown_fields || schema.name.empty()) continue;
    return Invalid("the schema ", schema.name, " has no field ", Quote(name),
                   Suggest(name, schema.FieldNames()));
  }
  return absl::OkStatus();
}

}  // namespace

ArrowTable::ArrowTable(ArrowSchema* schema, ArrowArray* batch)
    : schema_(TakeOver(*schema)), batches_{TakeOver(*batch)} {}

absl::StatusOr<ArrowTable> ArrowTable::FromStream(ArrowArrayStream* given) {
  if (given->release == nullptr) return Invalid("the Arrow stream has been read already");
  const std::shared_ptr<ArrowArrayStream> stream = TakeOver(*given);
  const auto failure = [&] {
    const char* message = stream->get_last_error(stream.get());
    return Invalid("the Arrow stream failed: ",
                   message != nullptr ? message : "it does not say why");
  };
  ArrowTable table;
  ArrowSchema schema = {};
  if (stream->get_schema(stream.get(), &schema) != 0) return failure();
  table.schema_ = TakeOver(schema);
  while (true) {
    ArrowArray batch = {};
    if (stream->get_next(stream.get(), &batch) != 0) return failure();
    if (batch.release == nullptr) return table;
    table.batches_.push_back(TakeOver(batch));
  }
}

absl::StatusOr<FieldColumn> ArrowTable::View(size_t column,
                                             const std::shared_ptr<const ArrowArray>& batch) const {
  const ArrowSchema& schema = *schema_->children[column];
  absl::StatusOr<FieldColumn> view =
      ViewArrow(schema, *batch->children[column], batch->offset, batch->length, batch);
  return view.ok() ? std::move(view) : At(absl::StrCat("column ", schema.name), view.status());
}

absl::StatusOr<Documents> ArrowTable::Read(const Schema& schema, const Limits& limits,
                                           const DocumentNeeds& needs,
                                           const FeedOptions& options) const {
  const auto fits = [&](const auto& batch) {
    return batch->release != nullptr && batch->n_children == schema_->n_children;
  };
  if (schema_->release == nullptr || absl::NullSafeStringView(schema_->format) != "+s" ||
      !std::ranges::all_of(batches_, fits)) {
    return Invalid("expected an Arrow table or record batch, which is a struct of columns");
  }
  Places places;
  for (int64_t i = 0; i < schema_->n_children; ++i) {
    const std::string name(absl::NullSafeStringView(schema_->children[i]->name));
    const std::string normal =
        absl::StrContains(name, '(') ? NormalFeatureName(name).value_or(name) : name;
    if (!places.emplace(normal, i).second) return Invalid("two columns are named ", Quote(name));
  }
  RANKEX_RETURN_IF_ERROR(CheckNames(places, schema, needs, options.ignore_unknown_fields));

  RANKEX_RETURN_IF_ERROR(MakeStemmer(options.stemming, "").status());
  Assembler assembler(schema, limits, options.stemming);
  for (const auto& [feature, need] : needs.columns) {
    // What the table does not supply is left for the host to supply.
    if (!need.field.empty() || FindColumn(places, feature, !schema.name.empty()))
      assembler.AddColumn(feature, need);
  }
  for (const std::string& field : needs.indexes) assembler.AddIndex(field, false);
  for (const std::string& field : needs.optional_indexes) assembler.AddIndex(field, true);

  std::vector<std::optional<size_t>> columns;
  for (const Assembler::Source& source : assembler.sources()) {
    columns.push_back(FindColumn(places, source.name, !schema.name.empty()));
    const Field* field = schema.FindField(source.name);
    if (columns.back() || !field->in_document) continue;
    RANKEX_RETURN_IF_ERROR(
        assembler.Lack(columns.size() - 1, Invalid("the table has no column ", Quote(source.name),
                                                   ", which the profile or the query reads")));
  }
  const std::optional<size_t> id_column =
      places.contains("_id") ? places.at("_id") : FindColumn(places, "id", true);
  StringColumn ids;
  size_t first = 0;
  for (const std::shared_ptr<const ArrowArray>& batch : batches_) {
    std::vector<std::optional<FieldColumn>> views(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i]) continue;
      RANKEX_ASSIGN_OR_RETURN(views[i], View(*columns[i], batch));
    }
    if (id_column) {
      RANKEX_ASSIGN_OR_RETURN(const FieldColumn names, View(*id_column, batch));
      if (names.kind > FieldType::Kind::kDouble) return Invalid("ids must be strings or numbers");
      for (size_t row = 0; row < names.size; ++row) ids.Append(names.Text(row));
    }
    const auto name = [&](size_t row) {
      return id_column ? std::string(ids[first + row]) : absl::StrCat(first + row);
    };
    RANKEX_RETURN_IF_ERROR(
        AppendColumns(std::move(views), batch->length, batches_.size() == 1, name, assembler));
    first += batch->length;
  }
  RANKEX_ASSIGN_OR_RETURN(Documents documents, assembler.Finish(options.on_embedding));
  documents.SetIds(std::move(ids));
  const bool has_features =
      std::ranges::count(assembler.sources(), true, &Assembler::Source::is_feature) > 0;
  if (!schema.name.empty())
    documents.set_origin(has_features ? Documents::Origin::kResult
                                      : Documents::Origin::kCollection);
  return documents;
}

}  // namespace rankex
