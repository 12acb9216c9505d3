#include "search/tree/yql_reader.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;
using Node = YqlReader::Node;

bool IsName(const ParseTree& node) {
  return node.rule == "NAME" || node.rule == "SOURCES" || node.rule == "MATCHES";
}

// Annotations at the start of a condition hold for all of it.
const ParseTree* LeadingAnnotations(const ParseTree& condition) {
  const ParseTree* first = &condition;
  while (first->rule == "condition" || first->rule == "conjunction" ||
         first->rule == "comparison") {
    first = first->children.data();
  }
  return first->rule == "operand" && first != &condition ? first : nullptr;
}

}  // namespace

Node YqlReader::Within(const ParseTree& node, const Annotations& outer, Reading read) {
  if (node.rule == "parentheses") return Within(node[1], outer, read);
  const ParseTree* annotated = node.rule == "operand" ? &node : LeadingAnnotations(node);
  if (annotated == nullptr) return read(node, outer);
  RANKEX_ASSIGN_OR_RETURN(const Annotations inner, values_.Annotate(*annotated, outer));
  return annotated == &node ? Within(node[1], inner, read) : read(node, inner);
}

Node YqlReader::Invoke(absl::Span<const Function> functions, const ParseTree& node,
                       const Annotations& annotations, const NamedIndex* index) {
  const std::string& name = node[0].text;
  const auto* function = std::ranges::find(functions, name, &Function::name);
  if (function == functions.end()) {
    std::vector<std::string> names;
    for (const Function& known : functions) names.emplace_back(known.name);
    const std::string hint = Suggest(name, names);
    return values_.Error(
        node[0], absl::StrCat("there is no operator ", name, " here",
                              hint.empty() ? "; there are " + absl::StrJoin(names, ", ") : hint));
  }
  const Call call = {node, ItemsOf(node[1]), annotations, index};
  if (call.arguments.size() < function->least || call.arguments.size() > function->most) {
    return values_.Error(
        node, absl::StrCat(name, " takes ", function->most > function->least ? "at least " : "",
                           function->least, function->least == 1 ? " argument" : " arguments"));
  }
  return (this->*function->read)(call);
}

absl::StatusOr<const NamedIndex*> YqlReader::IndexOf(const ParseTree& name) {
  if (!IsName(name) && name.rule != "STRING") return values_.Error(name, "expected a field's name");
  RANKEX_ASSIGN_OR_RETURN(std::string text, values_.Text(name));
  if (element_ != nullptr) text = absl::StrCat(element_->name, ".", text);
  return values_.Placed(name, vocabulary_.Require(text));
}

Node YqlReader::Condition(const ParseTree& node, const Annotations& outer) {
  return Within(node, outer, [this](const ParseTree& inner, const Annotations& annotations) {
    return Operand(inner, annotations);
  });
}

Node YqlReader::Operand(const ParseTree& node, const Annotations& annotations) {
  const std::string& rule = node.rule;
  if (rule == "condition" || rule == "conjunction") return Chain(node, annotations);
  if (rule == "comparison") return Comparison(node, annotations);
  if (rule == "TRUE" || rule == "FALSE") return QueryNode{rule == "TRUE" ? Op::kTrue : Op::kFalse};
  if (rule == "negation") {
    RANKEX_ASSIGN_OR_RETURN(QueryNode negated, Condition(node[1], annotations));
    if (negated.op == Op::kAbsent) return negated;
    return Combine(Op::kAndNot, {{Op::kTrue}, std::move(negated)});
  }
  if (rule == "reference" && node[1].rule == "arguments") return Operator(node, annotations);
  if (element_ != nullptr && !IsName(node)) return Contains(*element_, node, annotations);
  return values_.Error(node, "expected a condition, such as: title contains \"word\"");
}

Node YqlReader::Chain(const ParseTree& node, const Annotations& annotations) {
  std::vector<QueryNode> operands;
  std::vector<QueryNode> negated(1);
  for (size_t i = 0; i < node.children.size(); i += 2) {
    RANKEX_ASSIGN_OR_RETURN(QueryNode operand, Condition(node[i], annotations));
    if (node.rule == "conjunction" && operand.op == Op::kAndNot &&
        operand.children[0].op == Op::kTrue) {
      std::move(operand.children.begin() + 1, operand.children.end(), std::back_inserter(negated));
    } else {
      operands.push_back(std::move(operand));
    }
  }
  negated[0] = Combine(node.rule == "condition" ? Op::kOr : Op::kAnd, std::move(operands));
  return negated.size() == 1 ? std::move(negated[0]) : Combine(Op::kAndNot, std::move(negated));
}

Node YqlReader::Comparison(const ParseTree& node, const Annotations& annotations) {
  const ParseTree& left = node[0].rule == "operand" ? node[0][1] : node[0];
  const std::string& kind = node[1].rule;
  if (left.rule == "negation") {
    return values_.Error(left, "put what is negated in brackets, as in: !(year < 2000)");
  }
  if (kind == "COMPARISON") {
    const bool name_leads = IsName(left) || left.rule == "reference";
    std::string comparison = node[1].text;
    if (comparison == "!=") return values_.Error(node[1], "YQL has no !=; write !(a = b)");
    if (!name_leads && comparison != "=") comparison[0] = comparison[0] == '<' ? '>' : '<';
    return Within(name_leads ? node[2] : node[0], annotations,
                  [&](const ParseTree& value, const Annotations& own) {
                    return Compare(name_leads ? left : node[2], comparison, value, own);
                  });
  }
  if (kind == "CONTAINS" && left.text == "sddocname") {
    RANKEX_ASSIGN_OR_RETURN(const std::string type, values_.Text(node[2]));
    const Schema& schema = vocabulary_.schema();
    return QueryNode{type == schema.name || type == schema.document_type ? Op::kTrue : Op::kFalse};
  }
  RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(left));
  if (kind == "CONTAINS") return Contains(*index, node[2], annotations);
  if (kind == "MATCHES") {
    return Within(node[2], annotations, [&](const ParseTree& value, const Annotations& own) {
      return Pattern(*index, value, own);
    });
  }
  RANKEX_ASSIGN_OR_RETURN(std::vector<QueryNode::Key> keys, values_.Members(node[2]));
  return Keys(Op::kIn, *index, std::move(keys), node[2], annotations);
}

Node YqlReader::Compare(const ParseTree& name, std::string comparison, const ParseTree& value,
                        const Annotations& annotations) {
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(annotations));
  // name[2] = value
  if (name.rule == "reference" && name[1].rule != "arguments" && comparison == "=") {
    RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(name[0]));
    QueryNode same = index->Leaf(Op::kSameElement, style.term);
    if (!absl::SimpleAtoi(name[2].text, &same.elements.emplace_back())) {
      return values_.Error(name[2], "expected the number of an element");
    }
    RANKEX_ASSIGN_OR_RETURN(same.children.emplace_back(), Word(*index, value, annotations));
    return same;
  }
  RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(name));
  RANKEX_ASSIGN_OR_RETURN(const std::string text, values_.Text(value));
  if (comparison == "=" && (text == "true" || text == "false")) {
    return vocabulary_.Word(*index, text, style);
  }
  if (comparison == "=" && !ParseNumber(text) && value.rule == "STRING") {
    return values_.Error(value, "= compares numbers; for text, write `contains`");
  }
  RANKEX_ASSIGN_OR_RETURN(std::string number, values_.NumberText(value));
  if (comparison == "=") return vocabulary_.Number(*index, number, style);
  QueryNode::Bound bound = {std::move(number), comparison.size() == 1};
  return comparison[0] == '<' ? vocabulary_.Range(*index, {}, std::move(bound), style.term)
                              : vocabulary_.Range(*index, std::move(bound), {}, style.term);
}

// The keys are neither split nor stemmed. Of repeated ones the heaviest counts.
Node YqlReader::Keys(Op op, const NamedIndex& index, std::vector<QueryNode::Key> keys,
                     const ParseTree& at, const Annotations& annotations) {
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(annotations));
  QueryNode node = index.Leaf(op, style.term);
  const bool takes_numbers = index.fields.size() == 1 && index.fields[0]->element().is_number();
  absl::flat_hash_map<std::string, size_t> places;
  for (QueryNode::Key& key : keys) {
    if (op == Op::kIn && takes_numbers && !ParseNumber(key.text)) {
      return values_.Error(at, absl::StrCat(index.name, " holds numbers, not ", Quote(key.text)));
    }
    if (!index.matching.is_cased) key.text = Lowercase(key.text);
    const auto [place, is_new] = places.emplace(key.text, node.keys.size());
    if (is_new) node.keys.push_back(key);
    node.keys[place->second].weight = std::max(node.keys[place->second].weight, key.weight);
  }
  return node;
}

}  // namespace rankex
