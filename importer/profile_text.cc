#include "importer/profile_text.h"

#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "expression/statement.h"

namespace rankex {
namespace {

void AppendFunction(const std::string& name, const Expr& body, std::string& text) {
  absl::StrAppend(&text, "    function ", name, "() {\n        expression: ", Print(body),
                  "\n    }\n");
}

}  // namespace

InputBinding BindingOf(const Port& port, const InputBindings& bindings) {
  if (const auto given = bindings.find(port.name); given != bindings.end()) return given->second;
  return {Call("query", {Name(port.identifier)}), {{port.identifier, port.type}}};
}

std::string ConstantFileName(const NamedConstant& constant) {
  // Vespa reads a JSON constant into one array of bytes, so its text must stay below 2 GiB. A cell
  // takes up to four characters for each of its bytes.
  constexpr size_t kMostBytesAsJson = size_t{1} << 29;
  const Tensor& value = constant.value;
  const bool fits = value.cell_count() * CellSize(value.type().cell_type()) < kMostBytesAsJson;
  return constant.name + (fits ? ".json" : ".tbf");
}

std::string PrintProfile(const Model& model, const std::string& name,
                         const InputBindings& bindings) {
  std::map<std::string, TensorType> queries;
  std::string inputs;
  for (const Port& port : model.inputs) {
    if (port.identifier.empty()) continue;
    InputBinding binding = BindingOf(port, bindings);
    queries.merge(binding.queries);
    AppendFunction(port.identifier, binding.value, inputs);
  }
  // Vespa refuses a file that starts with a comment.
  std::string text = absl::StrCat("rank-profile ", name, " {\n", "    # ", kImportedProfileMark,
                                  " Inherit this profile, override the function of any\n"
                                  "    # input, and rank with the function of an output:\n");
  for (const Port& port : model.outputs) {
    absl::StrAppend(&text, "    #   ", port.identifier, ": ", port.type.ToString(), "\n");
  }
  if (!queries.empty()) {
    text += "    inputs {\n";
    for (const auto& [query, type] : queries) {
      absl::StrAppend(&text, "        query(", query, ") ", type.ToString(), "\n");
    }
    text += "    }\n";
  }
  if (!model.module.constants().empty()) {
    text += "    constants {\n";
    for (const NamedConstant& constant : model.module.constants()) {
      absl::StrAppend(&text, "        ", constant.name, " ", constant.value.type().ToString(),
                      ": file:constants/", ConstantFileName(constant), "\n");
    }
    text += "    }\n";
  }
  absl::StrAppend(&text, "\n", inputs, "\n");
  for (const Function& function : model.module.functions()) {
    AppendFunction(function.name, function.body, text);
  }
  return text + "}\n";
}

absl::Status ParseProfile(const SourceRange& whole, const Limits& limits, Model& model) {
  std::set<std::string> inputs;
  for (const Port& port : model.inputs) inputs.insert(port.identifier);
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Statement> profiles, ParseStatements(whole, limits));
  if (profiles.size() != 1)
    return ErrorAt({whole.source, whole.begin, whole.begin}, "expected one rank profile");
  for (const Statement& statement : profiles[0].children) {
    if (statement.keyword() != "function") continue;
    std::vector<std::string> words =
        absl::StrSplit(statement.subject(), absl::ByAnyChar("(), \t"), absl::SkipEmpty());
    if (words.size() > 1 && words[0] == "inline") words.erase(words.begin());
    const Statement* expression = statement.Find("expression");
    if (words.empty() || expression == nullptr)
      return ErrorAt(statement.head_range, "expected: function NAME() { expression: ... }");
    if (inputs.contains(words[0])) continue;
    RANKEX_ASSIGN_OR_RETURN(Expr body, ParseExpression(expression->value_range, limits));
    model.module.AddFunction({words[0], {words.begin() + 1, words.end()}, std::move(body)});
  }
  return absl::OkStatus();
}

}  // namespace rankex
