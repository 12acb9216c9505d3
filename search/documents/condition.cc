#include "search/documents/condition.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/documents/selection.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

using Result = absl::StatusOr<Datum>;

bool IsTypeOf(const Schema& schema, const std::string& name) {
  return name == schema.document_type ||
         std::ranges::count(schema.bases, name, &Schema::document_type) > 0;
}

bool IsKeyword(const std::string& word, absl::string_view keyword) {
  return absl::EqualsIgnoreCase(word, keyword);
}

absl::Status FindFields(const ParseTree& node, const Schema& schema,
                        std::vector<const Field*>& fields) {
  if (node.rule != "path" && node.rule != "WORD") {
    for (const ParseTree& child : node.children)
      RANKEX_RETURN_IF_ERROR(FindFields(child, schema, fields));
    return absl::OkStatus();
  }
  const std::string& first = node.children.empty() ? node.text : node[0].text;
  for (const absl::string_view keyword : {"id", "now", "null", "true", "false"}) {
    if (IsKeyword(first, keyword)) return absl::OkStatus();
  }
  if (!IsTypeOf(schema, first)) {
    return Invalid(Quote(first), " is not the document's type; a field is ", schema.document_type,
                   ".NAME");
  }
  if (node.children.empty()) return absl::OkStatus();
  const std::string& name = node.children.size() > 2 ? node[2].text : node.text;
  const Field* field = schema.FindField(name);
  if (field == nullptr || !field->in_document || !field->reference.empty()) {
    return Invalid("the document has no field ", Quote(name), Suggest(name, schema.FieldNames()));
  }
  fields.push_back(field);
  return absl::OkStatus();
}

// A comparison has a third outcome, as of a number with a string, which `not` leaves as it is.
// clang-format off
enum class Truth : uint8_t { kFalse, kInvalid, kTrue };
// clang-format on

Truth ToTruth(bool holds) { return holds ? Truth::kTrue : Truth::kFalse; }

// A collection stands for any of its elements or keys.
absl::StatusOr<Truth> CompareAny(const Datum& a, const std::string& op, const Datum& b) {
  Datum::List elements;
  if (const auto* list = a.As<Datum::List>(); list != nullptr && !b.is_null()) elements = *list;
  if (const auto* entries = a.As<Datum::Entries>(); entries != nullptr && !b.is_null()) {
    for (const Datum::Entry& entry : *entries) elements.push_back(entry.key);
  }
  if (!elements.empty()) {
    Truth best = Truth::kFalse;
    for (const Datum& element : elements) {
      RANKEX_ASSIGN_OR_RETURN(const Truth one, CompareAny(element, op, b));
      best = std::max(best, one);
    }
    return best;
  }
  if (a.is_null() || b.is_null()) {
    const bool same = a.is_null() == b.is_null();
    return op == "==" || op == "=" ? ToTruth(same) : op == "!=" ? ToTruth(!same) : Truth::kInvalid;
  }
  const auto* pattern = b.As<std::string>();
  if ((op == "=" || op == "=~") && a.As<std::string>() != nullptr && pattern != nullptr) {
    const std::string glob =
        absl::StrReplaceAll(RE2::QuoteMeta(*pattern), {{"\\*", ".*"}, {"\\?", "."}});
    const RE2 compiled(op == "=" ? "^" + glob + "$" : *pattern, RE2::Quiet);
    if (!compiled.ok()) return Invalid("cannot use the pattern: ", compiled.error());
    return ToTruth(RE2::PartialMatch(*a.As<std::string>(), compiled));
  }
  const std::optional<int> order = Compare(a, b);
  return order && op != "=~" ? ToTruth(Satisfies(*order, op)) : Truth::kInvalid;
}

// A member of a struct, or of each in a list.
Datum Member(const Datum& value, const std::string& name) {
  if (const auto* list = value.As<Datum::List>()) {
    Datum::List members;
    for (const Datum& element : *list) members.push_back(Member(element, name));
    return {std::move(members)};
  }
  if (const Datum* member = value.Find(name)) return *member;
  const auto* entries = value.As<Datum::Entries>();
  if (entries == nullptr || (name != "key" && name != "value")) return {};
  Datum::List sides;
  for (const Datum::Entry& entry : *entries)
    sides.push_back(name == "key" ? entry.key : entry.value);
  return {std::move(sides)};
}

Result Call(const std::string& function, const Datum& value) {
  if (value.is_null()) return value;
  if (function == "lowercase") return Datum{Lowercase(value.Text())};
  if (function == "abs" && value.Number()) {
    return *value.Number() < 0 ? Calculate({int64_t{0}}, '-', value) : value;
  }
  return Invalid("rankex cannot apply ", function, "() here");
}

// id:NAMESPACE:TYPE:GROUP:SPECIFIC
Datum PartsOfId(absl::string_view id) {
  const std::vector<std::string> parts = absl::StrSplit(id, absl::MaxSplits(':', 4));
  constexpr const char* kNames[] = {"scheme", "namespace", "type", "group", "specific"};
  Datum::Entries entries;
  for (size_t i = 0; parts.size() == 5 && i < parts.size(); ++i) {
    if (i != 3) {
      entries.push_back({{std::string(kNames[i])}, {parts[i]}});
    } else if (parts[i].starts_with("g=")) {
      entries.push_back({{std::string("group")}, {parts[i].substr(2)}});
    } else if (parts[i].starts_with("n=")) {
      entries.push_back({{std::string("user")}, ReadNumberLiteral(parts[i].substr(2))});
    }
  }
  return {std::move(entries)};
}

class Evaluation {
 public:
  Evaluation(absl::string_view id, absl::FunctionRef<Datum(const std::string&)> field)
      : id_(id), field_(field) {}

  absl::StatusOr<Truth> Test(const ParseTree& node) const {
    if (node.rule == "parentheses") return Test(node[1]);
    if (node.rule == "negation") {
      RANKEX_ASSIGN_OR_RETURN(const Truth truth, Test(node.children.back()));
      const bool flips = node.children.size() % 2 == 0 && truth != Truth::kInvalid;
      return flips ? ToTruth(truth == Truth::kFalse) : truth;
    }
    if (node.rule == "comparison") {
      RANKEX_ASSIGN_OR_RETURN(const Datum left, Value(node[0]));
      RANKEX_ASSIGN_OR_RETURN(const Datum right, Value(node[2]));
      return CompareAny(left, node[1].text, right);
    }
    if (node.rule != "disjunction" && node.rule != "conjunction") {
      RANKEX_ASSIGN_OR_RETURN(const Datum value, Value(node));
      const bool is_field = node.rule == "path";
      return ToTruth(!value.is_null() && (is_field || value.Number() != 0));
    }
    RANKEX_ASSIGN_OR_RETURN(Truth truth, Test(node[0]));
    for (size_t i = 2; i < node.children.size(); i += 2) {
      RANKEX_ASSIGN_OR_RETURN(const Truth next, Test(node[i]));
      truth = node.rule == "disjunction" ? std::max(truth, next) : std::min(truth, next);
    }
    return truth;
  }

 private:
  Result Value(const ParseTree& node) const {
    const std::string& rule = node.rule;
    if (rule == "STRING") return Datum{StripQuotes(node.text)};
    if (rule == "NUMBER") return ReadNumberLiteral(node.text);
    if (rule == "signedNumber") return ReadNumberLiteral(node[0].text + node[1].text);
    if (rule == "parentheses") return Value(node[1]);
    if (rule == "path") return Path(node);
    if (rule == "WORD") {
      if (IsKeyword(node.text, "id")) return Datum{std::string(id_)};
      return IsKeyword(node.text, "null") ? Datum() : Datum{!IsKeyword(node.text, "false")};
    }
    if (rule != "sum" && rule != "product") return Invalid(Quote(node.text), " is no value");
    RANKEX_ASSIGN_OR_RETURN(Datum result, Value(node[0]));
    for (size_t i = 1; i < node.children.size(); i += 2) {
      RANKEX_ASSIGN_OR_RETURN(const Datum operand, Value(node[i + 1]));
      RANKEX_ASSIGN_OR_RETURN(result, Calculate(result, node[i].text[0], operand));
    }
    return result;
  }

  Result Path(const ParseTree& node) const {
    if (IsKeyword(node[0].text, "now")) return Datum{int64_t{std::time(nullptr)}};
    const bool of_id = IsKeyword(node[0].text, "id");
    const size_t count = node.children.size();
    if (count < 3) return Invalid(Quote(node.text), " is no value");
    Datum value = of_id ? PartsOfId(id_) : field_(node[2].text);
    for (size_t i = of_id ? 1 : 3; i < count; ++i) {
      const std::string& mark = node[i].text;
      if (mark == "." && i + 2 < count && node[i + 2].rule == "CALL") {
        RANKEX_ASSIGN_OR_RETURN(value, Call(node[i + 1].text, value));
      } else if (mark == ".") {
        value = Member(value, node[i + 1].text);
      } else if (node[i].rule == "KEY") {
        if (mark[1] == '$') return Invalid("rankex has no variables such as ", mark);
        const Datum* found = value.Find(StripQuotes(mark.substr(1, mark.size() - 2)));
        value = found != nullptr ? Datum(*found) : Datum();
      } else if (size_t index = 0; mark == "[" && absl::SimpleAtoi(node[i + 1].text, &index)) {
        const auto* list = value.As<Datum::List>();
        value = list != nullptr && index < list->size() ? Datum((*list)[index]) : Datum();
      }
    }
    return value;
  }

  absl::string_view id_;
  absl::FunctionRef<Datum(const std::string&)> field_;
};

}  // namespace

absl::StatusOr<Condition> Condition::Parse(const std::string& text, const Schema& schema) {
  Condition condition;
  RANKEX_ASSIGN_OR_RETURN(condition.tree_, ParseSelection(text));
  RANKEX_RETURN_IF_ERROR(FindFields(condition.tree_, schema, condition.fields_));
  return condition;
}

absl::StatusOr<bool> Condition::Holds(absl::string_view id,
                                      absl::FunctionRef<Datum(const std::string&)> field) const {
  RANKEX_ASSIGN_OR_RETURN(const Truth truth, Evaluation(id, field).Test(tree_));
  return truth == Truth::kTrue;
}

}  // namespace rankex
