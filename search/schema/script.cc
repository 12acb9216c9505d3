#include "search/schema/script.h"

#include <algorithm>

#include "IndexingLexer.h"
#include "IndexingParser.h"
#include "absl/functional/function_ref.h"
#include "expression/run_grammar.h"
#include "expression/statement.h"

namespace rankex {
namespace {

void Visit(const ParseTree& node, absl::FunctionRef<void(const ParseTree&)> visit) {
  visit(node);
  // The words after a command are its arguments, and those of an option its label.
  const bool has_words = node.rule == "command" || node.rule == "argument";
  for (const ParseTree& child : node.children) {
    const bool is_label = node.rule == "option" && &child != &node.children.back();
    if (!is_label && (!has_words || child.rule == "block")) Visit(child, visit);
  }
}

bool Has(const ParseTree& statement, absl::string_view command) {
  bool found = false;
  Visit(statement, [&](const ParseTree& node) { found = found || CommandOf(node) == command; });
  return found;
}

bool LeavesAsFed(const ParseTree& statement, const Derivation& derivation) {
  for (const ParseTree* step : PartsOf(statement, "pipeline")) {
    const absl::string_view command = CommandOf(*step);
    if (command == derivation.output) return !derivation.own.empty();
    const bool reads_own = command == "input" && (step->children.empty() ||
                                                  StripQuotes((*step)[1].text) == derivation.own);
    if (!reads_own && command != "summary" && command != "attribute" && command != "index" &&
        command != "set_language") {
      return false;
    }
  }
  return false;
}

std::optional<Derivation> Derive(const ParseTree& script, const std::string& output,
                                 const std::string& own) {
  Derivation derivation = {.output = output, .own = own};
  const ParseTree* writer = nullptr;
  for (const ParseTree* statement : PartsOf(script, "script")) {
    if (Has(*statement, output)) writer = statement;
  }
  if (writer == nullptr) return std::nullopt;
  const bool needs_variables = Has(*writer, "get_var");
  for (const ParseTree* statement : PartsOf(script, "script")) {
    if (statement == writer) break;
    if (needs_variables && Has(*statement, "set_var")) derivation.statements.push_back(*statement);
  }
  derivation.statements.push_back(*writer);
  derivation.is_as_fed = LeavesAsFed(*writer, derivation);

  std::vector<std::string>& sources = derivation.sources;
  const auto add = [&](const std::string& path) {
    const std::string field = path.substr(0, path.find('.'));
    if (!field.empty() && std::ranges::count(sources, field) == 0) sources.push_back(field);
  };
  for (const ParseTree& statement : derivation.statements) {
    if (CommandOf(*PartsOf(statement, "pipeline")[0]) != "input") add(own);
    Visit(statement, [&](const ParseTree& node) {
      if (CommandOf(node) == "input") add(node.children.empty() ? own : StripQuotes(node[1].text));
      if (CommandOf(node) == "embed")
        derivation.embedders.push_back(node.children.empty() ? "" : StripQuotes(node[1].text));
      if (CommandOf(node) == "pack_bits") derivation.packs_bits = true;
      if (node.rule != "selection" || node[0].text != "select_input") return;
      for (const ParseTree& option : node.children) {
        if (option.rule == "option") add(option[0].text);
      }
    });
  }
  return derivation;
}

}  // namespace

absl::string_view CommandOf(const ParseTree& node) {
  if (node.rule == "WORD") return node.text;
  return node.rule == "command" ? absl::string_view(node[0].text) : "";
}

std::vector<const ParseTree*> PartsOf(const ParseTree& node, absl::string_view rule) {
  if (node.rule != rule) return {&node};
  std::vector<const ParseTree*> parts;
  for (const ParseTree& child : node.children) {
    if (!child.rule.empty()) parts.push_back(&child);
  }
  return parts;
}

absl::StatusOr<Script> ParseScript(const std::string& text, const std::string& own) {
  using Run = GrammarRun<grammar::IndexingLexer, grammar::IndexingParser>;
  RANKEX_ASSIGN_OR_RETURN(const ParseTree script, Run::Parse(text));
  return Script{Derive(script, "attribute", own), Derive(script, "index", own),
                Derive(script, "set_language", own), Derive(script, "summary", own)};
}

}  // namespace rankex
