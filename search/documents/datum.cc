#include "search/documents/datum.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;
using Role = FieldType::Role;

// Row-major. Nested lists must follow the dimensions, so that a transposed matrix is not misread.
bool AppendCells(const Datum& datum, absl::Span<const Dimension> dimensions,
                 std::vector<double>& cells) {
  const auto* list = datum.As<Datum::List>();
  if (list == nullptr) {
    cells.push_back(datum.Number().value_or(NAN));
    return datum.Number().has_value();
  }
  const bool is_nested = !list->empty() && list->front().As<Datum::List>() != nullptr;
  if (is_nested && (dimensions.empty() || list->size() != dimensions[0].size)) return false;
  return std::ranges::all_of(*list, [&](const Datum& part) {
    return AppendCells(part, dimensions.subspan(is_nested ? 1 : 0), cells);
  });
}

absl::Status AppendTensor(const Datum& datum, FieldBuilder& builder) {
  const TensorType& type = builder.type().tensor;
  TensorBuilder tensor(type.WithCellType(CellType::kDouble));
  const auto add = [&](const Labels& labels, const Datum& values) {
    std::vector<double> cells;
    if (!AppendCells(values, type.indexed_dimensions(), cells) ||
        cells.size() != type.subspace_size()) {
      return Invalid("expected ", type.subspace_size(), " numbers in the shape of ",
                     type.ToString());
    }
    std::ranges::copy(cells, tensor.Subspace(labels).begin());
    return absl::OkStatus();
  };
  const auto* list = datum.As<Datum::List>();
  if (type.is_dense()) {
    RANKEX_RETURN_IF_ERROR(add({}, datum));
  } else if (type.mapped_count() > 1) {
    return Invalid("give a tensor with several mapped dimensions as JSON text");
  } else if (list != nullptr) {
    // Such as a vector for each token, under its number.
    for (size_t i = 0; i < list->size(); ++i)
      RANKEX_RETURN_IF_ERROR(add({absl::StrCat(i)}, (*list)[i]));
  } else {
    for (const auto& [key, values] : *datum.As<Datum::Entries>()) {
      if (!values.is_null()) RANKEX_RETURN_IF_ERROR(add({key.Text()}, values));
    }
  }
  return builder.AppendTensor(tensor.Build());
}

absl::Status AppendEntry(const Datum& key, const Datum& value, FieldBuilder& map) {
  RANKEX_RETURN_IF_ERROR(Append(key, map.child(0)));
  return Append(value, map.child(1));
}

absl::Status AppendList(const Datum::List& list, FieldBuilder& builder) {
  for (const Datum& element : list) {
    if (builder.type().kind == Kind::kList) {
      RANKEX_RETURN_IF_ERROR(Append(element, builder.child(0)));
      continue;
    }
    const Datum* key = element.Find("item") ? element.Find("item") : element.Find("key");
    const Datum* value = element.Find("weight") ? element.Find("weight") : element.Find("value");
    if (key == nullptr || value == nullptr)
      return builder.Mismatch("a list without keys and values");
    RANKEX_RETURN_IF_ERROR(AppendEntry(*key, *value, builder));
  }
  builder.EndRow();
  return absl::OkStatus();
}

absl::Status AppendStruct(const Datum& datum, FieldBuilder& builder) {
  const FieldType& type = builder.type();
  for (size_t i = 0; i < type.children.size(); ++i) {
    const std::string& name = type.children[i].name;
    const Datum* member = datum.Find(name);
    if (type.role == Role::kPosition && member == nullptr && name == "lng")
      member = datum.Find("lon");
    if (type.role == Role::kPosition && member == nullptr) return builder.Mismatch("no " + name);
    if (member != nullptr) RANKEX_RETURN_IF_ERROR(At(name, Append(*member, builder.child(i))));
  }
  builder.EndRow();
  return absl::OkStatus();
}

}  // namespace

std::optional<double> Datum::Number() const {
  if (const auto* truth = As<bool>()) return *truth ? 1 : 0;
  if (const auto* whole = As<int64_t>()) return static_cast<double>(*whole);
  if (const auto* number = As<double>()) return *number;
  return std::nullopt;
}

std::string Datum::Text() const {
  if (const auto* text = As<std::string>()) return *text;
  if (const auto* truth = As<bool>()) return *truth ? "true" : "false";
  if (const auto* whole = As<int64_t>()) return absl::StrCat(*whole);
  if (const auto* number = As<double>()) return PrintNumber(*number);
  if (const auto* tensor = As<Tensor>()) return tensor->type().ToString();
  return is_null() ? "null" : As<List>() != nullptr ? "a list" : "an object";
}

const Datum* Datum::Find(absl::string_view key) const {
  const auto* entries = As<Entries>();
  if (entries == nullptr) return nullptr;
  // Of two with one key, the later counts.
  for (auto entry = entries->rbegin(); entry != entries->rend(); ++entry) {
    const auto* text = entry->key.As<std::string>();
    if (text != nullptr ? *text == key : entry->key.Text() == key) return &entry->value;
  }
  return nullptr;
}

Datum ToDatum(const FieldColumn& column, size_t row) {
  if (column.IsNull(row)) return {};
  Datum::List list;
  Datum::Entries entries;
  switch (column.kind) {
    case Kind::kString:
      return {std::string(column.String(row))};
    case Kind::kBool:
      return {column.Bool(row)};
    case Kind::kInteger:
      return {column.Integer(row)};
    case Kind::kFloat:
    case Kind::kDouble:
      return {column.Number(row)};
    case Kind::kTensor: {
      Column one(column.tensor_type);
      one.Append(column.tensors, row);
      return {one.Get(0)};
    }
    case Kind::kList:
      for (auto [i, end] = column.Parts(row); i < end; ++i)
        list.push_back(ToDatum(column.children[0], i));
      return {std::move(list)};
    case Kind::kMap:
      for (auto [i, end] = column.Parts(row); i < end; ++i) {
        entries.push_back({ToDatum(column.children[0], i), ToDatum(column.children[1], i)});
      }
      break;
    case Kind::kStruct:
      for (const FieldColumn& member : column.children)
        entries.push_back({{member.name}, ToDatum(member, row)});
      break;
  }
  return {std::move(entries)};
}

Datum ToDatum(JsonValue json) {
  Datum::List list;
  Datum::Entries entries;
  switch (json.kind()) {
    case JsonValue::Kind::kNull:
      return {};
    case JsonValue::Kind::kBool:
      return {*json.ToNumber() != 0};
    case JsonValue::Kind::kNumber:
      if (const std::optional<int64_t> whole = json.ToInteger()) return {*whole};
      return {*json.ToNumber()};
    case JsonValue::Kind::kString:
      return {std::string(json.string())};
    case JsonValue::Kind::kArray:
      json.ForEachElement([&](JsonValue element) {
            list.push_back(ToDatum(element));
            return absl::OkStatus();
          })
          .IgnoreError();
      return {std::move(list)};
    case JsonValue::Kind::kObject:
      json.ForEachMember([&](absl::string_view key, JsonValue member) {
            entries.push_back({{std::string(key)}, ToDatum(member)});
            return absl::OkStatus();
          })
          .IgnoreError();
      break;
  }
  return {std::move(entries)};
}

absl::Status Append(const Datum& datum, FieldBuilder& builder) {
  const Kind kind = builder.type().kind;
  const auto* list = datum.As<Datum::List>();
  const auto* entries = datum.As<Datum::Entries>();
  if (const auto* truth = datum.As<bool>()) return builder.AppendBool(*truth);
  if (const auto* whole = datum.As<int64_t>()) return builder.AppendInteger(*whole);
  if (const auto* number = datum.As<double>()) return builder.AppendNumber(*number);
  if (const auto* text = datum.As<std::string>()) return builder.AppendText(*text);
  if (const auto* tensor = datum.As<Tensor>()) return builder.AppendTensor(*tensor);
  if (datum.is_null() || (list ? list->empty() : entries->empty()) ||
      builder.type().role == Role::kUnknown) {
    const bool is_collection = kind == Kind::kList || kind == Kind::kMap;
    is_collection && !datum.is_null() ? builder.EndRow() : builder.AppendNull();
    return absl::OkStatus();
  }
  if (kind == Kind::kTensor) return AppendTensor(datum, builder);
  if (list != nullptr && (kind == Kind::kList || kind == Kind::kMap))
    return AppendList(*list, builder);
  if (entries != nullptr && kind == Kind::kStruct) return AppendStruct(datum, builder);
  if (entries == nullptr || kind != Kind::kMap) return builder.Mismatch(datum.Text());
  for (const auto& [key, value] : *entries)
    RANKEX_RETURN_IF_ERROR(AppendEntry(key, value, builder));
  builder.EndRow();
  return absl::OkStatus();
}

std::optional<int> Compare(const Datum& a, const Datum& b) {
  const auto order = [](const auto& x, const auto& y) -> std::optional<int> {
    if (x == y) return 0;
    return x < y ? -1 : x > y ? std::optional(1) : std::nullopt;
  };
  if (a.As<int64_t>() && b.As<int64_t>()) return order(*a.As<int64_t>(), *b.As<int64_t>());
  if (a.As<std::string>() && b.As<std::string>())
    return order(*a.As<std::string>(), *b.As<std::string>());
  if (a.Number() && b.Number()) return order(*a.Number(), *b.Number());
  return std::nullopt;
}

bool Satisfies(int order, absl::string_view comparison) {
  if (comparison == "!=") return order != 0;
  return absl::StrContains(comparison, order < 0 ? '<' : order > 0 ? '>' : '=');
}

absl::StatusOr<Datum> Calculate(const Datum& a, char op, const Datum& b) {
  if (a.is_null() || b.is_null()) return Datum();
  if (!a.Number() || !b.Number()) {
    return Invalid("arithmetic needs numbers, but found ", Quote((a.Number() ? b : a).Text()));
  }
  const double x = *a.Number();
  const double y = *b.Number();
  if ((op == '/' || op == '%') && y == 0) return Datum();
  if (!a.As<int64_t>() || !b.As<int64_t>()) {
    if (op == '+' || op == '-') return Datum{op == '+' ? x + y : x - y};
    return Datum{op == '*' ? x * y : op == '/' ? x / y : std::fmod(x, y)};
  }
  const __int128_t i = *a.As<int64_t>();
  const __int128_t j = *b.As<int64_t>();
  const __int128_t result = op == '+'   ? i + j
                            : op == '-' ? i - j
                            : op == '*' ? i * j
                            : op == '/' ? i / j
                                        : i % j;
  if (result != static_cast<int64_t>(result)) return Invalid("a whole number overflows 64 bits");
  return Datum{static_cast<int64_t>(result)};
}

Datum ReadNumberLiteral(absl::string_view text) {
  text = text.substr(0, text.find_first_of("lLfFdD"));
  if (int64_t whole = 0; absl::SimpleAtoi(text, &whole)) return {whole};
  return {ParseNumber(text).value_or(NAN)};
}

}  // namespace rankex
