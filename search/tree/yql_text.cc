// What follows `contains` and `matches` in YQL.

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "re2/re2.h"
#include "search/tree/yql_reader.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;
using Node = YqlReader::Node;

bool IsPlaced(const QueryNode& node) { return node.op >= Op::kPhrase && node.op <= Op::kFuzzy; }

}  // namespace

Node YqlReader::Contains(const NamedIndex& index, const ParseTree& node, const Annotations& outer) {
  static constexpr Function kFunctions[] = {
      {"alternatives", 1, 1, &YqlReader::Alternatives},
      {"equiv", 2, SIZE_MAX, &YqlReader::Joined},
      {"fuzzy", 1, 1, &YqlReader::Fuzzy},
      {"near", 1, SIZE_MAX, &YqlReader::Joined},
      {"onear", 1, SIZE_MAX, &YqlReader::Joined},
      {"phrase", 1, SIZE_MAX, &YqlReader::Joined},
      {"sameElement", 1, SIZE_MAX, &YqlReader::SameElement},
      {"text", 1, 1, &YqlReader::Text},
      {"uri", 1, 1, &YqlReader::Unsupported},
  };
  return Within(node, outer, [&](const ParseTree& inner, const Annotations& annotations) {
    const bool is_call = inner.rule == "reference" && inner[1].rule == "arguments";
    return is_call ? Invoke(kFunctions, inner, annotations, &index)
                   : Word(index, inner, annotations);
  });
}

Node YqlReader::Word(const NamedIndex& index, const ParseTree& node,
                     const Annotations& annotations) {
  if (node.rule == "NAME") return values_.Error(node, "expected text in quotes");
  RANKEX_ASSIGN_OR_RETURN(const std::string text, values_.Text(node));
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(annotations));
  for (const auto& [key, op] : {std::pair("prefix", Op::kPrefix), std::pair("suffix", Op::kSuffix),
                                std::pair("substring", Op::kSubstring)}) {
    bool is_partial = false;
    RANKEX_RETURN_IF_ERROR(values_.Read(annotations, key, is_partial));
    if (is_partial) return vocabulary_.Partial(index, op, text, style);
  }
  if (text.empty()) return values_.Error(node, "there is nothing to search for in this text");
  if (index.fields.size() == 1 && index.fields[0]->element().is_number() && !ParseNumber(text) &&
      text != "true" && text != "false") {
    return values_.Error(node, absl::StrCat(index.name, " holds numbers, not ", Quote(text)));
  }
  bool splits = true;
  std::string grammar;
  RANKEX_RETURN_IF_ERROR(values_.Read(annotations, "implicitTransforms", splits));
  RANKEX_RETURN_IF_ERROR(values_.Read(annotations, "grammar", grammar));
  QueryNode words;
  if (splits && grammar != "raw") words = vocabulary_.Text(index, text, Op::kPhrase, style);
  return words.op == Op::kAbsent ? vocabulary_.Word(index, text, style) : words;
}

Node YqlReader::Pattern(const NamedIndex& index, const ParseTree& node,
                        const Annotations& annotations) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, values_.Text(node));
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(annotations));
  if (const RE2 pattern(text, RE2::Quiet); !pattern.ok()) {
    return values_.Error(node, "this is no regular expression: " + pattern.error());
  }
  return vocabulary_.Partial(index, Op::kRegex, text, style);
}

Node YqlReader::Fuzzy(const Call& call) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, values_.Text(*call.arguments[0]));
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(call.annotations));
  QueryNode node = vocabulary_.Partial(*call.index, Op::kFuzzy, text, style);
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "maxEditDistance", node.distance));
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "prefixLength", node.fixed_prefix));
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "prefix", node.is_prefix));
  return node;
}

Node YqlReader::Alternatives(const Call& call) {
  const ParseTree& map = *call.arguments[0];
  if (map.rule != "map") return values_.Error(map, "expected {\"word\": exactness, ...}");
  RANKEX_ASSIGN_OR_RETURN(WordStyle style, values_.Style(call.annotations));
  style.stems = false;
  std::vector<QueryNode> forms;
  for (const ParseTree* entry : ItemsOf(map)) {
    RANKEX_ASSIGN_OR_RETURN(const std::string word, values_.Text((*entry)[0]));
    RANKEX_ASSIGN_OR_RETURN(const std::string exactness, values_.NumberText((*entry)[2]));
    forms.push_back(vocabulary_.Word(*call.index, word, style));
    forms.back().exactness = static_cast<float>(ParseNumber(exactness).value_or(1));
  }
  return Vocabulary::Join(Op::kEquiv, std::move(forms), style.term);
}

// phrase, equiv, near and onear.
Node YqlReader::Joined(const Call& call) {
  const std::string& name = call.tree[0].text;
  const Op op = name == "equiv" ? Op::kEquiv : *FindComposite(name);
  const bool is_near = op == Op::kNear || op == Op::kOrderedNear;
  const NamedIndex& index = *call.index;
  std::vector<QueryNode> words;
  uint32_t negatives = 0;
  for (const ParseTree* argument : call.arguments) {
    const bool is_negative = is_near && argument->rule == "negation";
    if (is_negative ? words.empty() : negatives > 0) {
      return values_.Error(*argument, "the negated words of near come after the others");
    }
    negatives += is_negative ? 1 : 0;
    RANKEX_ASSIGN_OR_RETURN(
        QueryNode word,
        Contains(index, is_negative ? (*argument)[1] : *argument, call.annotations));
    if (index.matching.mode == Matching::Mode::kGram && !IsPlaced(word)) {
      const TermStyle style = word.children.empty() ? word.style : word.children[0].style;
      word = Vocabulary::Join(Op::kPhrase, std::move(word.children), style);
    }
    if (!IsPlaced(word)) return values_.Error(*argument, name + " takes words and phrases");
    const auto is_same = [&](const QueryNode& other) {
      return word.op == Op::kWord && other.op == Op::kWord && other.text == word.text;
    };
    if (op != Op::kEquiv || std::ranges::none_of(words, is_same)) words.push_back(std::move(word));
  }
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(call.annotations));
  if (index.is_attribute && op != Op::kEquiv && words.size() > 1) {
    return values_.Error(call.tree, absl::StrCat(name, " needs indexed text, but ", index.name,
                                                 " is an attribute, whose values are whole"));
  }
  QueryNode node = Vocabulary::Join(op, std::move(words), style.term);
  if (node.op != op || !is_near) return node;
  node.negatives = negatives;
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "distance", node.distance));
  node.exclusion = (node.distance + 1) / 2;
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "exclusionDistance", node.exclusion));
  return node;
}

Node YqlReader::SameElement(const Call& call) {
  if (element_ != nullptr) return values_.Error(call.tree, "sameElement cannot lie in another");
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(call.annotations));
  QueryNode same = call.index->Leaf(Op::kSameElement, style.term);
  if (const ParseTree* filter = call.annotations.Find("elementFilter")) {
    for (const ParseTree* item : filter->rule == "list" ? ItemsOf(*filter) : Arguments{filter}) {
      RANKEX_ASSIGN_OR_RETURN(const std::string number, values_.Text(*item));
      if (absl::SimpleAtoi(number, &same.elements.emplace_back())) continue;
      return values_.Error(*item, "expected the number of an element");
    }
    std::ranges::sort(same.elements);
  }
  element_ = call.index;
  const absl::Cleanup leave = [this] { element_ = nullptr; };
  for (const ParseTree* argument : call.arguments) {
    RANKEX_ASSIGN_OR_RETURN(QueryNode child, Condition(*argument, call.annotations));
    if (child.op != Op::kAbsent) same.children.push_back(std::move(child));
  }
  return same.children.empty() ? QueryNode() : same;
}

Node YqlReader::Text(const Call& call) {
  return TypedText(call, *call.index, {.syntax = Grammar::Syntax::kLinguistics});
}

Node YqlReader::TypedText(const Call& call, const NamedIndex& index, Grammar grammar) {
  const Annotations& annotations = call.annotations;
  const ParseTree& argument = *call.arguments[0];
  RANKEX_ASSIGN_OR_RETURN(const std::string text, values_.Text(argument));
  RANKEX_ASSIGN_OR_RETURN(WordStyle style, values_.Style(annotations));
  bool may_be_empty = false;
  std::string name;
  RANKEX_RETURN_IF_ERROR(values_.Read(annotations, "allowEmpty", may_be_empty));
  RANKEX_RETURN_IF_ERROR(values_.Read(annotations, "grammar", name));
  QueryNode node;
  if (name == "raw") {
    style.stems = false;
    if (!text.empty()) node = vocabulary_.Word(index, text, style);
  } else if (name == "segment") {
    node = vocabulary_.Text(index, text, Op::kPhrase, style);
  } else {
    if (!name.empty()) {
      RANKEX_ASSIGN_OR_RETURN(grammar,
                              values_.Placed(*annotations.Find("grammar"), Grammar::Named(name)));
    }
    for (const std::string part : {"composite", "tokenization", "syntax"}) {
      const ParseTree* value = annotations.Find("grammar." + part);
      if (value == nullptr) continue;
      RANKEX_ASSIGN_OR_RETURN(const std::string choice, values_.Text(*value));
      const absl::Status status = grammar.Set(part, choice);
      if (!status.ok()) return values_.Error(*value, status.message());
    }
    // Vespa hands only these on to the words.
    style.term = {.is_ranked = style.term.is_ranked,
                  .uses_positions = style.term.uses_positions,
                  .label = style.term.label};
    RANKEX_ASSIGN_OR_RETURN(node, ReadTypedText(text, grammar, index, style, vocabulary_));
    RANKEX_RETURN_IF_ERROR(values_.Read(annotations, "distance", node.distance));
  }
  if (node.op != Op::kAbsent || may_be_empty) return node;
  return values_.Error(argument, absl::StrCat(Quote(text), " has no words to search for; ",
                                              "{allowEmpty: true} would leave it out"));
}

}  // namespace rankex
