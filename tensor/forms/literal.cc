#include "tensor/forms/literal.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/address.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

// Reads the cells that follow a literal's type. Each level of brackets takes up a dimension, which
// bounds the recursion.
class CellParser {
 public:
  CellParser(absl::string_view text, const TensorType& type, std::vector<Dimension> written,
             const Limits& limits)
      : rest_(text), written_(std::move(written)), builder_(type), limits_(limits) {}

  absl::StatusOr<Tensor> Parse() {
    RANKEX_RETURN_IF_ERROR(Value({}));
    if (Next() != '\0' || !rest_.empty()) return Expected("the end of the literal");
    return builder_.Build();
  }

  // The dimensions of the first address of a verbose literal, all taken to be mapped.
  absl::StatusOr<TensorType> InferType() {
    std::vector<Dimension> dimensions;
    if (Take('{') && Next() == '{') {
      RANKEX_ASSIGN_OR_RETURN(const WrittenAddress address, Address());
      for (const auto& [name, label] : address) dimensions.push_back({name});
      RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                              TensorType::Make(CellType::kDouble, std::move(dimensions)));
      return TensorType::Parse(type.ToString());  // Which checks the names.
    }
    return Invalid("this literal needs a type, as in tensor(x[2]):[1,2] or tensor(k{}):{a:1}");
  }

 private:
  char Next() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool Take(char c) {
    if (Next() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  absl::Status Expected(absl::string_view what) {
    if (Next() == '\0' && rest_.empty()) return Invalid("expected ", what, " at the end");
    return Invalid("expected ", what, " before ", Quote(rest_.substr(0, 20)));
  }

  // A quoted string, or everything up to a blank or one of `stops`.
  absl::StatusOr<std::string> Word(absl::string_view what, absl::string_view stops) {
    const char quote = Next();
    size_t end = 0;
    if (quote == '"' || quote == '\'') {
      for (end = 1; end < rest_.size() && rest_[end] != quote; ++end) end += rest_[end] == '\\';
      if (end++ >= rest_.size()) return Invalid("the string has no closing quote");
      return Unquote(std::exchange(rest_, rest_.substr(end)).substr(0, end));
    }
    while (end < rest_.size() && !absl::ascii_isspace(rest_[end]) &&
           !absl::StrContains(stops, rest_[end])) {
      ++end;
    }
    if (end == 0) return Expected(what);
    return std::string(std::exchange(rest_, rest_.substr(end)).substr(0, end));
  }

  // Calls `item` for each entry up to the closing bracket.
  absl::Status Entries(char close, absl::FunctionRef<absl::Status()> item) {
    rest_.remove_prefix(1);
    while (!Take(close)) {
      RANKEX_RETURN_IF_ERROR(item());
      if (!Take(',') && Next() != close) return Expected(absl::StrFormat("',' or '%c'", close));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<WrittenAddress> Address() {
    WrittenAddress address;
    RANKEX_RETURN_IF_ERROR(Entries('}', [&]() -> absl::Status {
      auto& [name, label] = address.emplace_back();
      RANKEX_ASSIGN_OR_RETURN(name, Word("a dimension", ":,{}"));
      if (!Take(':')) return Expected("':'");
      RANKEX_ASSIGN_OR_RETURN(label, Word("a label", ":,}"));
      return absl::OkStatus();
    }));
    return address;
  }

  absl::Status Value(const WrittenAddress& address) {
    if (address.size() > written_.size()) return ResolveAddress(builder_.type(), address).status();
    if (Next() == '{') return Map(address);
    const std::vector<Dimension> open = OpenDimensions(written_, address, /*mapped=*/false);
    if (Next() == '[') return open.empty() ? Expected("a number or '{'") : List(address, open);
    RANKEX_ASSIGN_OR_RETURN(const std::string word, Word("a value", ",]}"));
    if (!open.empty() && std::all_of(word.begin(), word.end(), absl::ascii_isxdigit)) {
      return Hex(address, word);
    }
    const std::optional<double> number = ParseNumber(word);
    if (!number) return Invalid(Quote(word), " is not a number");
    return Set(address, *number);
  }

  absl::Status Map(const WrittenAddress& outer) {
    const std::vector<Dimension> open = OpenDimensions(written_, outer, /*mapped=*/true);
    return Entries('}', [&]() -> absl::Status {
      WrittenAddress address = outer;
      if (Next() == '{' && outer.empty()) {
        RANKEX_ASSIGN_OR_RETURN(address, Address());
      } else if (open.empty()) {
        return Expected(outer.empty() ? "an address such as {x:0}" : "a number or a list");
      } else {
        RANKEX_ASSIGN_OR_RETURN(std::string label, Word("a label", ":,}"));
        address.emplace_back(open[0].name, std::move(label));
      }
      if (!Take(':')) return Expected("':'");
      return address.empty() && Next() == '{' ? Expected("a number") : Value(address);
    });
  }

  absl::Status List(const WrittenAddress& address, std::vector<Dimension> open) {
    const absl::string_view inside = absl::StripLeadingAsciiWhitespace(rest_.substr(1));
    // A flat list of numbers spans all the remaining dimensions.
    if (absl::StartsWith(inside, "[") || absl::StartsWith(inside, "{")) open.resize(1);
    const size_t wanted = CellsOf(open);
    size_t count = 0;
    RANKEX_RETURN_IF_ERROR(Entries(']', [&]() -> absl::Status {
      if (count == wanted) return Invalid("a list has more than ", wanted, " values", ForType());
      return Value(AtPosition(address, open, count++));
    }));
    if (count == wanted) return absl::OkStatus();
    return Invalid("a list has ", count, " values instead of ", wanted, ForType());
  }

  // Hex cells follow the type's own order, whatever order the dimensions were written in.
  absl::Status Hex(const WrittenAddress& address, absl::string_view hex) {
    const TensorType& type = builder_.type();
    const std::vector<Dimension> open = OpenDimensions(type.dimensions(), address, false);
    std::vector<double> raw(hex.size() / 16 + 1);
    RANKEX_RETURN_IF_ERROR(ParseHexCells(hex, type.cell_type(), CellsOf(open), raw.data()));
    for (size_t i = 0; i < CellsOf(open); ++i) {
      RANKEX_RETURN_IF_ERROR(
          Set(AtPosition(address, open, i), LoadCell(type.cell_type(), raw.data(), i)));
    }
    return absl::OkStatus();
  }

  absl::Status Set(const WrittenAddress& written, double value) {
    RANKEX_ASSIGN_OR_RETURN(const CellAddress address, ResolveAddress(builder_.type(), written));
    builder_.Subspace(address.labels)[address.offset] = value;
    if (builder_.cell_count() <= limits_.cells) return absl::OkStatus();
    return Invalid("the literal has more than ", limits_.cells, " cells");
  }

  std::string ForType() const { return " for " + builder_.type().ToString(); }

  absl::string_view rest_;
  std::vector<Dimension> written_;
  TensorBuilder builder_;
  const Limits& limits_;
};

// A subspace as nested lists, or as hex.
std::string PrintBlock(const Tensor& value, size_t subspace, bool hex) {
  const TensorType& type = value.type();
  const size_t size = type.subspace_size();
  const std::vector<Dimension> indexed = type.indexed_dimensions();
  if (hex && !indexed.empty()) return PrintHexCells(value, subspace);
  std::string text;
  // How many lists end just before this cell, and so how many start at it.
  const auto boundaries = [&](size_t cell) {
    size_t count = 0;
    for (auto d = indexed.rbegin(); d != indexed.rend() && cell % d->size == 0; ++d, ++count) {
      cell /= d->size;
    }
    return count;
  };
  for (size_t i = 0; i < size; ++i) {
    if (i > 0) text += ", ";
    text.append(boundaries(i), '[');
    text += PrintNumber(value.cell(subspace * size + i), type.cell_type());
    text.append(boundaries(i + 1), ']');
  }
  return text;
}

}  // namespace

absl::StatusOr<Tensor> ParseLiteral(absl::string_view text, const TensorType* expected,
                                    const Limits& limits) {
  text = absl::StripAsciiWhitespace(text);
  TensorType type;
  std::vector<Dimension> written;
  if (absl::StartsWith(text, "tensor")) {
    const size_t colon = text.find(':');
    if (colon == absl::string_view::npos) return Invalid("expected ':' and cells after the type");
    RANKEX_ASSIGN_OR_RETURN(type, TensorType::Parse(text.substr(0, colon), &written));
    text.remove_prefix(colon + 1);
    if (expected != nullptr && expected->dimensions() != type.dimensions()) {
      return Invalid("the value is ", type.ToString(), ", but ", expected->ToString(),
                     " is needed");
    }
  } else {
    if (expected != nullptr) {
      type = *expected;
    } else if (absl::StartsWith(text, "{") || absl::StartsWith(text, "[")) {
      RANKEX_ASSIGN_OR_RETURN(type, CellParser(text, {}, {}, limits).InferType());
    }
    written = type.dimensions();
  }
  if (type.subspace_size() > limits.cells) {
    return Invalid(type.ToString(), " has more than ", limits.cells, " cells");
  }
  RANKEX_ASSIGN_OR_RETURN(Tensor value, CellParser(text, type, std::move(written), limits).Parse());
  return expected != nullptr ? ConvertCells(value, *expected) : value;
}

std::string PrintAddress(const WrittenAddress& address) {
  const auto format = [](std::string* out, const auto& part) {
    absl::StrAppend(out, part.first, ":", PrintLabel(part.second));
  };
  return absl::StrCat("{", absl::StrJoin(address, ",", format), "}");
}

std::string PrintLiteral(const Tensor& value, LiteralForm form) {
  const TensorType& type = value.type();
  if (type.is_scalar()) return PrintNumber(value.cell(0));
  const bool hex = form == LiteralForm::kHex;
  if (type.is_dense() && form != LiteralForm::kVerbose) {
    return absl::StrCat(type.ToString(), ":", PrintBlock(value, 0, hex));
  }
  std::vector<std::string> entries;
  for (const size_t s : value.SortedSubspaces()) {
    if (form != LiteralForm::kVerbose && type.mapped_count() == 1) {
      entries.push_back(
          absl::StrCat(PrintLabel(value.labels(s)[0]), ": ", PrintBlock(value, s, hex)));
      continue;
    }
    for (size_t i = 0; i < type.subspace_size(); ++i) {
      entries.push_back(
          absl::StrCat(PrintAddress(SpellAddress(type, value.labels(s), i)), ": ",
                       PrintNumber(value.cell(s * type.subspace_size() + i), type.cell_type())));
    }
  }
  return absl::StrCat(type.ToString(), ":{", absl::StrJoin(entries, ", "), "}");
}

}  // namespace rankex
