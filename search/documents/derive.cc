#include "search/documents/derive.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/statement.h"
#include "search/documents/script_steps.h"

namespace rankex {
namespace {

using Result = absl::StatusOr<Datum>;

bool IsAmong(absl::string_view name, absl::string_view names) {
  const auto split = absl::StrSplit(names, ' ');
  return std::find(split.begin(), split.end(), name) != split.end();
}

absl::Status CannotRun(const ParseTree& step) {
  return Invalid("rankex cannot run the indexing step ", Quote(step.text),
                 "; give this field's value in the document");
}

class ScriptRun {
 public:
  ScriptRun(const Derivation& derivation, GivenFields given, const EmbedStep& embed)
      : derivation_(derivation), given_(given), embed_(embed) {}

  Result Run() {
    for (const ParseTree& statement : derivation_.statements) {
      RANKEX_RETURN_IF_ERROR(Evaluate(statement, Input(derivation_.own)).status());
    }
    return output_.value_or(Datum());
  }

 private:
  // A field, or a member of one.
  Datum Input(const std::string& path) const {
    const std::vector<std::string> names = absl::StrSplit(path, '.');
    Datum value = given_(names[0]);
    for (const std::string& name : absl::MakeSpan(names).subspan(1)) {
      const Datum* member = value.Find(name);
      value = member != nullptr ? Datum(*member) : Datum();
    }
    return value;
  }

  // Each part takes the value so far and gives the next.
  Result Evaluate(const ParseTree& node, const Datum& value) {
    const std::string& rule = node.rule;
    if (output_) return Datum();
    if (rule == "WORD" || rule == "command") return Command(node, value);
    if (rule == "STRING") return Datum{StripQuotes(node.text)};
    if (rule == "NUMBER") return ReadNumberLiteral(node.text);
    if (rule == "signedNumber") return ReadNumberLiteral(node[0].text + node[1].text);
    if (rule == "parentheses") return Evaluate(node[1], value);
    if (rule == "branch") return Branch(node, value);
    if (rule == "block" || rule == "selection") {
      // These act by their outputs and variables, and pass on what they were given.
      const Result last = rule == "block" ? Evaluate(node[1], value) : Select(node, value);
      return last.ok() ? value : last;
    }
    if (rule == "sum" || rule == "product") return Arithmetic(node, value);
    if (rule == "concatenation") return Concatenate(node, value);
    Datum result = value;
    for (const ParseTree& part : node.children) {
      if (part.rule.empty()) continue;
      RANKEX_ASSIGN_OR_RETURN(result, Evaluate(part, rule == "pipeline" ? result : value));
      if (rule == "choice" && !result.is_null()) break;
    }
    return result;
  }

  Result Arithmetic(const ParseTree& node, const Datum& value) {
    RANKEX_ASSIGN_OR_RETURN(Datum result, Evaluate(node[0], value));
    for (size_t i = 1; i < node.children.size(); i += 2) {
      RANKEX_ASSIGN_OR_RETURN(const Datum operand, Evaluate(node[i + 1], value));
      RANKEX_ASSIGN_OR_RETURN(result, Calculate(result, node[i].text[0], operand));
    }
    return result;
  }

  // Of arrays an array, and else a string, which is null if any part is.
  Result Concatenate(const ParseTree& node, const Datum& value) {
    Datum::List parts;
    for (const ParseTree* part : PartsOf(node, "concatenation")) {
      RANKEX_ASSIGN_OR_RETURN(parts.emplace_back(), Evaluate(*part, value));
    }
    const auto is_list = [](const Datum& part) { return part.As<Datum::List>() != nullptr; };
    const bool of_lists = std::ranges::any_of(parts, is_list);
    Datum::List list;
    std::string text;
    for (Datum& part : parts) {
      if (part.is_null() && !of_lists) return Datum();
      if (is_list(part)) {
        std::ranges::move(*part.As<Datum::List>(), std::back_inserter(list));
      } else if (!of_lists && (part.Number() || part.As<std::string>())) {
        text += ScriptText(part);
      } else if (!part.is_null()) {
        return CannotRun(node);
      }
    }
    return of_lists ? Datum{std::move(list)} : Datum{std::move(text)};
  }

  // if (LEFT COMPARISON RIGHT) BLOCK else BLOCK
  Result Branch(const ParseTree& node, const Datum& value) {
    RANKEX_ASSIGN_OR_RETURN(const Datum left, Evaluate(node[2], value));
    RANKEX_ASSIGN_OR_RETURN(const Datum right, Evaluate(node[4], value));
    if (left.is_null() || right.is_null()) return Datum();
    const std::optional<int> order = Compare(left, right);
    if (!order) return CannotRun(node);
    if (Satisfies(*order, node[3].text)) return Evaluate(node[6], value);
    return node.children.size() > 8 ? Evaluate(node[8], value) : value;
  }

  // `switch` by the value, or `select_input` by the first field that has one.
  Result Select(const ParseTree& node, const Datum& value) {
    const bool is_switch = node[0].text == "switch";
    const ParseTree* otherwise = nullptr;
    for (const ParseTree* option : PartsOf(node, "selection")) {
      const ParseTree& body = option->children.back();
      const std::string& word = (*option)[0].text;
      if (!is_switch) {
        if (const Datum input = Input(word); !input.is_null()) return Evaluate(body, input);
      } else if (word == "default") {
        otherwise = &body;
      } else if (!value.is_null() && StripQuotes((*option)[1].text) == value.Text()) {
        return Evaluate(body, value);
      }
    }
    return otherwise != nullptr ? Evaluate(*otherwise, value) : value;
  }

  // A map's entries are structs of $key and $value; a weighted set's keys are replaced.
  Result ForEach(const ParseTree& body, const Datum& value) {
    Datum::List results;
    if (const auto* list = value.As<Datum::List>()) {
      for (const Datum& element : *list) {
        RANKEX_ASSIGN_OR_RETURN(results.emplace_back(), Evaluate(body, element));
      }
      return Datum{std::move(results)};
    }
    const auto* entries = value.As<Datum::Entries>();
    if (entries == nullptr) return Invalid("for_each needs an array, a weighted set or a map");
    const bool takes_entries =
        absl::StrContains(body.text, "$key") || absl::StrContains(body.text, "$value");
    Datum::Entries weighted;
    for (const auto& [key, weight] : *entries) {
      const Datum entry = {
          Datum::Entries{{{std::string("$key")}, key}, {{std::string("$value")}, weight}}};
      RANKEX_ASSIGN_OR_RETURN(Datum result, Evaluate(body, takes_entries ? entry : key));
      takes_entries ? results.push_back(std::move(result))
                    : weighted.push_back({std::move(result), weight});
    }
    return takes_entries ? Datum{std::move(results)} : Datum{std::move(weighted)};
  }

  Result Command(const ParseTree& node, const Datum& value) {
    const absl::string_view name = CommandOf(node);
    std::vector<std::string> arguments;
    for (size_t i = 1; i < node.children.size(); ++i)
      arguments.push_back(StripQuotes(node[i].text));
    const std::string& first = arguments.empty() ? derivation_.own : arguments[0];
    if (name == derivation_.output) output_ = value;
    if (name == "input") return Input(first);
    if (name == "get_var") return variables_[first];
    if (name == "set_var") variables_[first] = value;
    const bool has_block = !node.children.empty() && node.children.back().rule == "block";
    if (name == "guard" && has_block) return Evaluate(node.children.back(), value);
    if (name == "true" || name == "false") return Datum{name == "true"};
    if (IsAmong(name, "documentid get_language hostname now random")) return CannotRun(node);
    // Most steps make nothing of nothing.
    if (value.is_null() ||
        IsAmong(name, "_ attribute echo index passthrough set_language set_var summary this")) {
      return value;
    }
    if (derivation_.output == "index" && IsAmong(name, "normalize tokenize")) return value;
    if (name == "for_each" && has_block) return ForEach(node.children.back()[1], value);
    if (name == "embed" && embed_) return embed_(value, arguments);
    const ScriptStep step = FindScriptStep(name);
    return step != nullptr ? step(value, arguments) : CannotRun(node);
  }

  const Derivation& derivation_;
  GivenFields given_;
  const EmbedStep& embed_;
  std::map<std::string, Datum> variables_;
  std::optional<Datum> output_;
};

}  // namespace

absl::StatusOr<Datum> Derive(const Derivation& derivation, GivenFields given,
                             const EmbedStep& embed) {
  return ScriptRun(derivation, given, embed).Run();
}

}  // namespace rankex
