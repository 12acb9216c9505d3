#include "search/documents/update.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/json_field.h"
#include "search/documents/tensor_update.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;
using Role = FieldType::Role;

constexpr std::pair<absl::string_view, char> kArithmetic[] = {
    {"increment", '+'}, {"decrement", '-'}, {"multiply", '*'}, {"divide", '/'}};

template <typename Collection>
Collection& Made(Datum& value) {
  if (value.As<Collection>() == nullptr) value.value = Collection();
  return *value.As<Collection>();
}

bool Same(const Datum& a, const Datum& b) {
  const auto* one = a.As<Datum::Entries>();
  const auto* other = b.As<Datum::Entries>();
  if (one == nullptr || other == nullptr) return (a.is_null() && b.is_null()) || Compare(a, b) == 0;
  return std::ranges::equal(*one, *other, [](const auto& x, const auto& y) {
    return Same(x.key, y.key) && Same(x.value, y.value);
  });
}

// Null if there is none.
Datum* Find(Datum::Entries& entries, const Datum& key) {
  const auto found = std::find_if(entries.rbegin(), entries.rend(),
                                  [&](const auto& entry) { return Same(entry.key, key); });
  return found == entries.rend() ? nullptr : &found->value;
}

void Erase(Datum::Entries& entries, const Datum& key) {
  std::erase_if(entries, [&](const Datum::Entry& entry) { return Same(entry.key, key); });
}

class Updater {
 public:
  // Vespa rounds a whole number in an attribute of its own to the nearest, and others toward zero.
  Updater(const Limits& limits, bool rounds) : limits_(limits), rounds_(rounds) {}

  // Follows the path into `value`, and there does each of the update's operations.
  absl::Status Follow(const FieldType& type, absl::string_view path, JsonValue update,
                      Datum& value) const {
    if (path.empty()) {
      return update.ForEachMember([&](absl::string_view operation, JsonValue operand) {
        return operation == "element" ? absl::OkStatus() : Operate(type, operation, operand, value);
      });
    }
    if (absl::ConsumePrefix(&path, ".")) {
      const std::string name(FieldOfPath(path));
      const FieldType* member = type.kind == Kind::kStruct ? type.Find(name) : nullptr;
      if (member == nullptr) return Invalid("there is no member ", Quote(name));
      Datum::Entries& members = Made<Datum::Entries>(value);
      if (Find(members, {name}) == nullptr) members.push_back({{name}, {}});
      return Follow(*member, path.substr(name.size()), update, *Find(members, {name}));
    }
    const bool is_index = path[0] == '[';
    const size_t close = path.find(is_index ? "]" : path.substr(1, 1) == "\"" ? "\"}" : "}");
    if (close == absl::string_view::npos || type.kind != (is_index ? Kind::kList : Kind::kMap)) {
      return Invalid("the path ", Quote(path), " does not fit the field's type");
    }
    const size_t end = close + (path[close] == '"' ? 2 : 1);
    return AtElement(type, StripQuotes(path.substr(1, end - 2)), path.substr(end), update, value);
  }

 private:
  // A value as a field of this type holds it.
  absl::StatusOr<Datum> Typed(const FieldType& type,
                              absl::FunctionRef<absl::Status(FieldBuilder&)> append) const {
    FieldBuilder builder(type, limits_);
    RANKEX_RETURN_IF_ERROR(append(builder));
    return ToDatum(builder.column(), 0);
  }
  absl::StatusOr<Datum> Typed(const FieldType& type, JsonValue json) const {
    return Typed(type, [&](FieldBuilder& builder) { return AppendJson(json, builder); });
  }
  absl::StatusOr<Datum> Key(const FieldType& map, absl::string_view text) const {
    return Typed(map.children[0], [&](FieldBuilder& builder) { return builder.AppendText(text); });
  }

  // As in Vespa, an element that is not there is left alone, unless a map's is assigned.
  absl::Status AtElement(const FieldType& type, const std::string& element, absl::string_view path,
                         JsonValue update, Datum& value) const {
    const bool removes = path.empty() && update.Find("remove") &&
                         !update.Find("remove")->is_array() && !update.Find("remove")->is_object();
    if (type.kind == Kind::kList) {
      Datum::List& list = Made<Datum::List>(value);
      size_t index = 0;
      if (!absl::SimpleAtoi(element, &index))
        return Invalid("expected an index, but found ", Quote(element));
      if (index >= list.size()) return absl::OkStatus();
      if (!removes) return Follow(type.children[0], path, update, list[index]);
      list.erase(list.begin() + index);
      return absl::OkStatus();
    }
    Datum::Entries& entries = Made<Datum::Entries>(value);
    RANKEX_ASSIGN_OR_RETURN(const Datum key, Key(type, element));
    Datum* found = Find(entries, key);
    Datum result = found != nullptr ? std::move(*found) : type.creates_keys ? Datum{0.0} : Datum();
    const absl::Status status =
        removes ? absl::OkStatus() : Follow(type.children[1], path, update, result);
    if (type.role == Role::kWeightedSet && result.Number()) result = {std::trunc(*result.Number())};
    if (removes || result.is_null() || (type.removes_zeros && result.Number() == 0)) {
      Erase(entries, key);
    } else if (found != nullptr) {
      *found = std::move(result);
    } else if (status.ok()) {
      entries.push_back({key, std::move(result)});
    }
    return status;
  }

  absl::Status Operate(const FieldType& type, absl::string_view operation, JsonValue operand,
                       Datum& value) const {
    if (operation == "assign") {
      RANKEX_ASSIGN_OR_RETURN(value, Typed(type, operand));
      return absl::OkStatus();
    }
    for (const auto& [name, op] : kArithmetic) {
      if (operation == name && type.is_number()) return Compute(type, op, operand, value);
    }
    if (type.kind == Kind::kTensor &&
        (operation == "add" || operation == "remove" || operation == "modify")) {
      const auto* tensor = value.As<Tensor>();
      RANKEX_ASSIGN_OR_RETURN(Tensor result,
                              UpdateTensor(tensor != nullptr ? *tensor : Tensor::Empty(type.tensor),
                                           operation, operand, limits_));
      const bool creates = operation == "add" ||
                           (operand.Find("create") && operand.Find("create")->ToText() == "true");
      if (tensor != nullptr || creates) value.value = std::move(result);
      return absl::OkStatus();
    }
    if (type.kind == Kind::kList || type.kind == Kind::kMap) {
      if (operation == "add") return Add(type, operand, value);
      if (operation == "remove") return Remove(type, operand, value);
      if (const std::optional<JsonValue> element = operand.Find("element");
          element && operation == "match") {
        return AtElement(type, element->ToText(), "", operand, value);
      }
    }
    return Invalid("the update ", Quote(operation), " does not fit the field's type");
  }

  // A number that is unset stays so, as it does in an attribute of Vespa's.
  absl::Status Compute(const FieldType& type, char op, JsonValue operand, Datum& value) const {
    RANKEX_ASSIGN_OR_RETURN(const double number, operand.ToNumber());
    if (op == '/' && number == 0) return Invalid("an update divides by zero");
    const bool is_whole = type.kind == Kind::kInteger;
    Datum right = operand.ToInteger() ? Datum{*operand.ToInteger()} : Datum{number};
    if (is_whole && (op == '+' || op == '-') && !operand.ToInteger() &&
        std::fabs(number) < 0x1p63) {
      right = {static_cast<int64_t>(number)};
    }
    if (rounds_ && op == '/') right = {number};
    RANKEX_ASSIGN_OR_RETURN(Datum result, Calculate(value, op, right));
    if (auto* real = result.As<double>(); real != nullptr && type.kind != Kind::kDouble) {
      *real = !is_whole ? static_cast<float>(*real)
              : rounds_ ? std::floor(*real + 0.5)
                        : std::trunc(*real);
    }
    value = std::move(result);
    return absl::OkStatus();
  }

  absl::Status Add(const FieldType& type, JsonValue operand, Datum& value) const {
    RANKEX_ASSIGN_OR_RETURN(Datum added, Typed(type, operand));
    if (type.kind == Kind::kList) {
      std::ranges::move(Made<Datum::List>(added), std::back_inserter(Made<Datum::List>(value)));
      return absl::OkStatus();
    }
    Datum::Entries& entries = Made<Datum::Entries>(value);
    for (Datum::Entry& entry : Made<Datum::Entries>(added)) {
      Datum* known = Find(entries, entry.key);
      known != nullptr ? void(*known = std::move(entry.value))
                       : entries.push_back(std::move(entry));
    }
    return absl::OkStatus();
  }

  // Keys come as those of an object or in a list; elements in a list.
  absl::Status Remove(const FieldType& type, JsonValue operand, Datum& value) const {
    const auto remove_key = [&](absl::string_view text, JsonValue) -> absl::Status {
      RANKEX_ASSIGN_OR_RETURN(const Datum key, Key(type, text));
      Erase(Made<Datum::Entries>(value), key);
      return absl::OkStatus();
    };
    if (type.kind == Kind::kMap && operand.is_object()) return operand.ForEachMember(remove_key);
    return operand.ForEachElement([&](JsonValue json) -> absl::Status {
      if (type.kind == Kind::kMap) return remove_key(json.ToText(), json);
      RANKEX_ASSIGN_OR_RETURN(const Datum element, Typed(type.children[0], json));
      std::erase_if(Made<Datum::List>(value), [&](const Datum& one) { return Same(one, element); });
      return absl::OkStatus();
    });
  }

  const Limits& limits_;
  bool rounds_;
};

}  // namespace

absl::string_view FieldOfPath(absl::string_view path) {
  return path.substr(0, path.find_first_of(".[{"));
}

absl::Status ApplyUpdate(const Field& field, absl::string_view path, JsonValue update,
                         const Limits& limits, Datum& value) {
  if (!update.is_object() || update.size() == 0 || update.Find("element")) {
    return Invalid("expected an update such as {\"assign\": ...}, but found ", update.Excerpt());
  }
  const bool is_attribute = field.attribute && field.attribute->is_as_fed;
  return Updater(limits, is_attribute && field.type.is_number())
      .Follow(field.type, path, update, value);
}

}  // namespace rankex
