#include "search/query/yql.h"

#include <algorithm>

#include "YqlLexer.h"
#include "YqlParser.h"
#include "expression/run_grammar.h"

namespace rankex {
namespace {

constexpr GrammarLimits kLimits = {.bytes = 1'000'000, .depth = 100};

// Of a rule that ends in a list with commas.
std::vector<const ParseTree*> Listed(const std::vector<ParseTree>& clauses,
                                     absl::string_view rule) {
  std::vector<const ParseTree*> items;
  for (const ParseTree& clause : clauses) {
    if (clause.rule != rule) continue;
    for (size_t i = clause.children.size() % 2 + 1; i < clause.children.size(); i += 2) {
      items.push_back(&clause[i]);
    }
  }
  return items;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Yql>> Yql::Parse(const std::string& text) {
  using Run = GrammarRun<grammar::YqlLexer, grammar::YqlParser>;
  auto yql = std::make_shared<Yql>(Yql{SourceRange::Of("yql", text)});
  RANKEX_ASSIGN_OR_RETURN(ParseTree statement, Run::Parse(text, kLimits, yql->source));
  if (statement.rule == "statement") {
    yql->clauses = std::move(statement.children);
  } else {
    yql->clauses.push_back(std::move(statement));
  }
  return yql;
}

const ParseTree* Yql::Find(absl::string_view rule) const {
  if (rule == "where" && clauses[0].rule != "SELECT") return clauses.data();
  const auto clause = std::ranges::find(clauses, rule, &ParseTree::rule);
  return clause == clauses.end() ? nullptr : &clause->children.back();
}

std::vector<std::string> Yql::Sources() const {
  std::vector<std::string> sources;
  for (const ParseTree* source : Listed(clauses, "from")) {
    if (source->text != "*") sources.push_back(source->text);
  }
  return sources;
}

std::vector<const ParseTree*> Yql::SortKeys() const { return Listed(clauses, "order"); }

bool Yql::has_grouping() const {
  return std::ranges::count(clauses, "GROUPING", &ParseTree::rule) > 0;
}

absl::Status Yql::Error(const ParseTree& at, absl::string_view message) const {
  return ErrorAt({source.source, at.begin, static_cast<uint32_t>(at.begin + at.text.size())},
                 message);
}

}  // namespace rankex
