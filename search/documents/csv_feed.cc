#include "search/documents/csv_feed.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/encoding.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "search/documents/json_field.h"
#include "search/documents/written_number.h"

namespace rankex {
namespace {

constexpr absl::string_view kSeparators = ",;\t|";
constexpr size_t kMostTitleRows = 50;

absl::string_view Trimmed(absl::string_view cell) {
  return absl::StripAsciiWhitespace(absl::StripPrefix(cell, kByteOrderMark));
}

bool IsBlankCell(const std::string& cell) { return Trimmed(cell).empty(); }

// A heading may differ from a field's name in case, and have blanks for underscores.
const Field* FindField(absl::string_view heading, const Schema& schema) {
  if (const Field* field = schema.FindField(heading)) return field;
  std::string name(heading);
  std::ranges::replace(name, ' ', '_');
  for (const auto& [known, field] : schema.fields) {
    if (absl::EqualsIgnoreCase(known, name)) return &field;
  }
  return nullptr;
}

bool NamesId(absl::string_view heading) {
  return heading == "_id" || absl::EqualsIgnoreCase(heading, "id") || heading == "documentid";
}

// Empty unless it is one with arguments.
std::string FeatureOf(absl::string_view heading) {
  const size_t open = heading.find('(');
  if (open == absl::string_view::npos || absl::StrContains(heading.substr(0, open), ' ')) return "";
  return NormalFeatureName(heading).value_or("");
}

bool NamesTotal(absl::string_view cell) {
  const std::string word = absl::AsciiStrToLower(absl::StripSuffix(Trimmed(cell), ":"));
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

bool HasOnlyBlankRows(TextStream& text) {
  return !text.Has(TextStream::kChunkBytes) &&
         text.rest().find_first_not_of(",;| \t\r\n") == absl::string_view::npos;
}

struct Layout {
  char separator = ',';
  size_t title_bytes = 0;
  size_t title_lines = 0;
  size_t known_names = 0;
};

// The header is the row in which the most cells are names that we know.
Layout FindLayout(absl::string_view start, const Schema& schema) {
  Layout best;
  CsvRow row;
  for (const char separator : kSeparators) {
    Layout layout = {separator};
    for (size_t i = 0; i < kMostTitleRows && layout.title_bytes < start.size(); ++i) {
      SplitCsvRow(start.substr(layout.title_bytes), separator, true, row);
      layout.known_names = std::ranges::count_if(row.cells, [&](const std::string& cell) {
        const absl::string_view heading = Trimmed(cell);
        return heading.size() < 200 &&
               (NamesId(heading) || FindField(heading, schema) || !FeatureOf(heading).empty());
      });
      const bool is_earlier =
          layout.known_names == best.known_names && layout.title_bytes < best.title_bytes;
      if (layout.known_names > best.known_names || is_earlier) best = layout;
      layout.title_bytes += row.bytes;
      layout.title_lines += row.lines;
    }
  }
  return best;
}

}  // namespace

absl::StatusOr<CsvFeed> CsvFeed::Start(TextStream& text, const Schema& schema,
                                       bool ignore_unknown_fields) {
  text.Has(TextStream::kChunkBytes);
  const absl::string_view start = text.rest().substr(0, TextStream::kChunkBytes);
  const Layout layout = FindLayout(start, schema);
  if (layout.known_names == 0) {
    const absl::string_view line = absl::StripLeadingAsciiWhitespace(start);
    return Invalid(text.name(),
                   ":1: expected JSON objects, or a table whose header names fields, but found ",
                   Quote(Shorten(line.substr(0, line.find_first_of("\r\n")), 40)));
  }
  CsvFeed feed(text);
  feed.separator_ = layout.separator;
  feed.line_ += layout.title_lines;
  text.Skip(layout.title_bytes);
  feed.ReadRow();
  RANKEX_RETURN_IF_ERROR(At(absl::StrCat(text.name(), ":", feed.line_),
                            feed.ReadHeader(schema, ignore_unknown_fields)));
  feed.FindDecimalMark();
  return feed;
}

absl::Status CsvFeed::ReadHeader(const Schema& schema, bool ignore_unknown_fields) {
  header_ = row_.cells;
  is_padded_ = header_.size() > 1 && header_[1].starts_with(' ');
  for (const std::string& cell : header_) {
    const absl::string_view name = Trimmed(cell);
    const Field* field = FindField(name, schema);
    const Heading heading = {field ? field->name : "", field ? "" : FeatureOf(name),
                             field == nullptr || field->type.is_number()};
    const bool is_read = field != nullptr || !heading.feature.empty();
    const auto is_same = [&](const Heading& other) {
      return other.field == heading.field && other.feature == heading.feature;
    };
    if (is_read && std::ranges::any_of(headings_, is_same))
      return Invalid("two columns are named ", Quote(name));
    if (NamesId(name) && (!id_column_ || name == "_id")) id_column_ = headings_.size();
    // A data frame writes its index without a heading.
    if (!is_read && !NamesId(name) && !name.empty() && !ignore_unknown_fields) {
      return Invalid("the schema ", schema.name, " has no field ", Quote(name),
                     Suggest(name, schema.FieldNames()));
    }
    headings_.push_back(is_read ? heading : Heading());
  }
  return absl::OkStatus();
}

// From the rows at hand. Those who have decimal commas separate cells by something else.
void CsvFeed::FindDecimalMark() {
  bool has_comma = false;
  CsvRow row;
  absl::string_view rest = text_->rest();
  const bool is_all = rest.size() < TextStream::kChunkBytes / 2;
  for (; decimal_mark_ == 0 && !rest.empty() && SplitCsvRow(rest, separator_, is_all, row);
       rest.remove_prefix(row.bytes)) {
    for (size_t i = 0; i < std::min(row.cells.size(), headings_.size()) && decimal_mark_ == 0;
         ++i) {
      if (!headings_[i].holds_numbers) continue;
      decimal_mark_ = DecimalMarkOf(Trimmed(row.cells[i]));
      has_comma = has_comma || absl::StrContains(row.cells[i], ',');
    }
  }
  if (decimal_mark_ == 0 && separator_ != ';' && !has_comma) decimal_mark_ = '.';
}

std::vector<FedFeature> CsvFeed::Supplied() const {
  std::vector<FedFeature> supplied;
  for (const Heading& heading : headings_) {
    if (!heading.feature.empty()) supplied.push_back({heading.feature});
  }
  return supplied;
}

bool CsvFeed::ReadRow() {
  line_ += row_.lines;
  if (!text_->Has(1)) return false;
  for (bool is_all = false; !SplitCsvRow(text_->rest(), separator_, is_all, row_);) {
    is_all = !text_->Has(2 * text_->rest().size());
  }
  if (!IsUtf8(text_->rest().substr(0, row_.bytes)))
    row_.status = Invalid("this is not UTF-8; save the file as UTF-8");
  text_->Skip(row_.bytes);
  return true;
}

absl::Status CsvFeed::Put(Table& table) {
  RANKEX_RETURN_IF_ERROR(row_.status);
  std::vector<std::string>& cells = row_.cells;
  const auto is_named = [](const std::string& heading) { return !IsBlankCell(heading); };
  const size_t shared = std::min(cells.size(), header_.size());
  if (!std::all_of(cells.begin() + shared, cells.end(), IsBlankCell) ||
      std::any_of(header_.begin() + shared, header_.end(), is_named)) {
    return Invalid("the row has ", cells.size(), " cells, but the header has ", header_.size());
  }
  if (count_ > 2 && NamesTotal(cells[0]) && HasOnlyBlankRows(*text_)) {
    return Invalid("the last row starts with ", Quote(cells[0]),
                   ", so it may hold totals; delete it, or move it up if it is a document");
  }
  for (size_t i = 0; i < shared; ++i) {
    const Heading& heading = headings_[i];
    const bool is_feature = !heading.feature.empty();
    FieldBuilder* builder =
        is_feature ? table.WriteFeature(heading.feature) : table.Write(heading.field);
    if (builder == nullptr) continue;
    absl::StatusOr<std::string> text = std::move(cells[i]);
    if (builder->type().is_number()) {
      text = PlainNumber(Trimmed(*text), decimal_mark_);
    } else if (is_padded_) {
      text = std::string(Trimmed(*text));
    }
    const absl::Status status = text.ok() ? AppendCell(*text, *parser_, *builder) : text.status();
    if (!status.ok())
      return At(is_feature ? "feature " + heading.feature : "field " + heading.field, status);
    cells[i] = *std::move(text);
  }
  const absl::string_view id = id_column_ ? Trimmed(cells[*id_column_]) : "";
  if (id_column_ && id.empty()) return Invalid("the row has no id");
  return id_column_ ? table.Put(id) : table.Put(absl::StrCat(count_), true);
}

absl::StatusOr<bool> CsvFeed::Next(Table& table) {
  // Files that were joined repeat their header.
  const auto is_header = [&] {
    return std::ranges::equal(row_.cells, header_, {}, Trimmed, Trimmed);
  };
  do {
    if (!ReadRow()) {
      RANKEX_RETURN_IF_ERROR(text_->status());
      return false;
    }
  } while (std::ranges::all_of(row_.cells, IsBlankCell) || is_header());
  ++count_;
  const absl::Status status = Put(table);
  if (status.ok()) return true;
  table.Abandon();
  RANKEX_RETURN_IF_ERROR(text_->status());
  return At(absl::StrCat(text_->name(), ":", line_), status);
}

}  // namespace rankex
