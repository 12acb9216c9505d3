#include "search/tree/typed_text.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/text/tokens.h"
#include "search/tree/outline.h"
#include "search/tree/typed_grammar.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;
using Syntax = Grammar::Syntax;

constexpr size_t kMaxTextBytes = 100'000;

// One thing that the user asked for.
struct Clause {
  char sign = ' ';
  QueryNode node;
  bool is_group = false;
  bool is_or = false;  // The word OR.
};

std::vector<QueryNode> Take(std::vector<Clause>& clauses, absl::string_view signs) {
  std::vector<QueryNode> nodes;
  for (Clause& clause : clauses) {
    if (absl::StrContains(signs, clause.sign)) nodes.push_back(std::move(clause.node));
  }
  return nodes;
}

QueryNode Prepend(Op op, QueryNode first, std::vector<QueryNode> others) {
  if (others.empty()) return first;
  others.insert(others.begin(), std::move(first));
  return Combine(op, std::move(others));
}

// Any of the terms without a sign. As in Vespa, a group that follows a lone term takes its place,
// and leaves the terms around it to count only in ranking.
QueryNode AnyOf(std::vector<Clause>& clauses) {
  std::vector<QueryNode> nodes;
  Op op = Op::kOr;
  for (Clause& clause : clauses) {
    if (clause.sign != ' ') continue;
    const bool are_both_choices =
        op == Op::kOr && clause.node.op == Op::kOr && (nodes.size() != 1 || nodes[0].op == Op::kOr);
    if (!clause.is_group || nodes.empty() || are_both_choices) {
      nodes.push_back(std::move(clause.node));
      continue;
    }
    if (std::exchange(op, Op::kRank) == Op::kOr) nodes = {Combine(Op::kOr, std::move(nodes))};
    nodes.insert(nodes.begin(), std::move(clause.node));
  }
  const bool has_signs =
      std::ranges::any_of(clauses, [](const Clause& c) { return c.sign != ' '; });
  return Combine(has_signs ? Op::kOr : op, std::move(nodes));
}

QueryNode Any(std::vector<Clause> clauses) {
  QueryNode optional = AnyOf(clauses);
  QueryNode required = Combine(Op::kAnd, Take(clauses, "+"));
  if (required.op == Op::kAbsent) std::swap(required, optional);
  required = Prepend(Op::kAndNot, std::move(required), Take(clauses, "-"));
  return Prepend(Op::kRank, std::move(required), {std::move(optional)});
}

// Every term under one operator, in alternatives that OR divides.
QueryNode All(std::vector<Clause> clauses, Op composite, const TermStyle& style) {
  std::vector<QueryNode> alternatives;
  std::vector<QueryNode> terms;
  const auto end_alternative = [&] {
    alternatives.push_back(Vocabulary::Join(composite, std::exchange(terms, {}), style));
    composite = Op::kAnd;
  };
  for (Clause& clause : clauses) {
    if (clause.sign == '-') continue;
    if (clause.is_or && !(terms.empty() && alternatives.empty())) {
      end_alternative();
    } else if (clause.node.op == Op::kAnd && composite > Op::kRank) {
      std::ranges::move(clause.node.children, std::back_inserter(terms));
    } else {
      terms.push_back(std::move(clause.node));
    }
  }
  end_alternative();
  return Prepend(Op::kAndNot, Combine(Op::kOr, std::move(alternatives)), Take(clauses, "-"));
}

class TypedReader {
 public:
  TypedReader(const std::string& text, const Grammar& grammar, const NamedIndex& default_index,
              const WordStyle& style, Vocabulary& vocabulary)
      : outline_(OutlineText(text, default_index, vocabulary)),
        grammar_(grammar),
        default_index_(default_index),
        style_(style),
        vocabulary_(vocabulary) {}

  absl::StatusOr<std::vector<Clause>> Clauses() {
    RANKEX_ASSIGN_OR_RETURN(const ParseTree query, ParseOutline(outline_.kinds));
    std::vector<Clause> clauses;
    AddClauses(query, clauses);
    return clauses;
  }

  // Without syntax, every word counts alike.
  QueryNode Plain() {
    const Op op = grammar_.composite;
    const std::vector<QueryNode> words = WordsIn(0, outline_.kinds.size(), default_index_,
                                                 op > Op::kRank ? Op::kPhrase : Op::kAnd, style_);
    return Vocabulary::Join(op, words, style_.term);
  }

 private:
  void AddClauses(const ParseTree& parent, std::vector<Clause>& clauses) {
    if (parent.rule != "query" && parent.rule != "group") return AddClause(parent, clauses);
    for (const ParseTree& child : parent.children) AddClause(child, clauses);
  }

  void AddClause(const ParseTree& tree, std::vector<Clause>& clauses) {
    Clause clause;
    const NamedIndex* named = nullptr;
    WordStyle style = style_;
    const ParseTree* core = nullptr;
    bool has_minus = false;  // Right before the core.
    for (const ParseTree& part : tree.rule == "clause" ? absl::MakeConstSpan(tree.children)
                                                       : absl::MakeConstSpan(&tree, 1)) {
      if (part.rule == "PLUS" || part.rule == "MINUS") {
        if (named == nullptr) clause.sign = part.text[0];
        has_minus = part.rule == "MINUS";
      } else if (part.rule == "FIELD") {
        named = outline_.pieces[part.begin].index;
        has_minus = false;
      } else if (part.rule == "WEIGHT") {
        style.term.weight = WeightOf(part);
      } else {
        core = &part;
      }
    }
    if (core->rule == "group") {
      if (grammar_.syntax == Syntax::kWeb && clause.sign == ' ') return AddClauses(*core, clauses);
      clause.node = Group(*core, named, clause.sign);
      clause.is_group = named == nullptr;
    } else if (core->rule == "NUMBER") {
      // In a choice of terms, -5 excludes 5. Anywhere else it is a number.
      const bool is_negative = has_minus && (named != nullptr || !in_choice());
      if (is_negative && named == nullptr) clause.sign = ' ';
      clause.node = vocabulary_.Number(named != nullptr ? *named : default_index_,
                                       (is_negative ? "-" : "") + TextOf(*core), style);
    } else {
      clause.node = Term(*core, named != nullptr ? *named : default_index_, style);
      clause.is_or = grammar_.syntax == Syntax::kWeb && core->text == "w" && TextOf(*core) == "OR";
    }
    if (clause.node.op != Op::kAbsent) clauses.push_back(std::move(clause));
  }

  bool in_choice() const { return grammar_.composite == Op::kOr; }

  int32_t WeightOf(const ParseTree& weight) const {
    int32_t number = 0;
    if (weight.text != "!0") return static_cast<int32_t>(100 + 50 * weight.text.size());
    return absl::SimpleAtoi(outline_.pieces[weight.begin + 1].text, &number) ? number : 100;
  }

  // Without blanks, and with each mark in its plain form.
  std::string TextOf(const ParseTree& token) const {
    std::string text;
    for (size_t i = token.begin; i < token.begin + token.text.size(); ++i) {
      const char kind = outline_.kinds[i];
      if (kind == 'w' || kind == '0') {
        absl::StrAppend(&text, outline_.pieces[i].text);
      } else if (kind != ' ') {
        text += kind;
      }
    }
    return text;
  }

  QueryNode Group(const ParseTree& group, const NamedIndex* named, char sign) {
    std::vector<Clause> clauses;
    AddClauses(group, clauses);
    if (named != nullptr) {
      QueryNode same = named->Leaf(Op::kSameElement, style_.term);
      same.children = Take(clauses, " +");
      std::erase_if(same.children, [&](const QueryNode& child) {
        return !absl::StartsWith(child.index, named->name + ".");
      });
      return same.children.empty() ? QueryNode() : same;
    }
    QueryNode any = Any(std::move(clauses));
    if (sign != '-' || any.op != Op::kOr) return any;
    return Combine(grammar_.composite == Op::kWeakAnd ? Op::kWeakAnd : Op::kAnd,
                   std::move(any.children));
  }

  QueryNode Term(const ParseTree& token, const NamedIndex& index, const WordStyle& style) {
    if (token.rule == "BOUND") {
      const QueryNode::Bound bound = {TextOf(token).substr(1), true};
      return token.text[0] == '<' ? vocabulary_.Range(index, {}, bound, style.term)
                                  : vocabulary_.Range(index, bound, {}, style.term);
    }
    if (token.rule == "RANGE") {
      const std::string text = TextOf(token);
      const std::vector<std::string> limits = absl::StrSplit(text.substr(1, text.size() - 2), ';');
      if (limits.size() > 2) vocabulary_.Warn(kHitLimitWarning);
      return vocabulary_.Range(index, {limits[0]}, {limits[1]}, style.term);
    }
    if (token.rule != "WORDS" && token.rule != "QUOTED") return {};
    const size_t first = token.text.find_first_of("w0");
    if (first == std::string::npos) return {};
    if (first == token.text.find_last_of("w0f")) {
      const bool starts_open = absl::StrContains(token.text.substr(0, first), '*');
      const bool ends_open = token.text.compare(first + 1, 1, "*") == 0;
      const absl::string_view word = outline_.pieces[token.begin + first].text;
      if (starts_open || ends_open) {
        const Op op = !starts_open ? Op::kPrefix : ends_open ? Op::kSubstring : Op::kSuffix;
        return vocabulary_.Partial(index, op, word, style);
      }
    }
    const Op op = token.rule == "QUOTED" ? Op::kPhrase : Op::kAnd;
    // As in Vespa, words that marks join do not take the weight after them.
    const bool is_one = first == token.text.find_last_of("w0f");
    return Vocabulary::Join(
        op,
        WordsIn(token.begin, token.begin + token.text.size(), index, op, is_one ? style : style_),
        style.term);
  }

  // One node for each word among these pieces. `op` joins the tokens of one, such as don't.
  std::vector<QueryNode> WordsIn(size_t begin, size_t end, const NamedIndex& index, Op op,
                                 const WordStyle& style) {
    NamedIndex split = index;
    split.is_attribute = false;
    if (split.matching.is_whole()) split.matching.mode = Matching::Mode::kText;
    std::vector<QueryNode> words;
    for (size_t i = begin; i < end; ++i) {
      if (!absl::StrContains("w0f", outline_.kinds[i])) continue;
      const TextOutline::Piece& piece = outline_.pieces[i];
      if (piece.is_whole && (index.takes_whole_values() || grammar_.syntax == Syntax::kNone)) {
        // Without syntax, Vespa still keeps whole what follows the name of such a field.
        WordStyle whole = style;
        if (!index.takes_whole_values()) whole.stems = false;
        if (!piece.text.empty()) words.push_back(vocabulary_.Word(index, piece.text, whole));
      } else if (op == Op::kPhrase) {
        std::ranges::move(vocabulary_.Words(split, piece.text, style), std::back_inserter(words));
      } else {
        words.push_back(vocabulary_.Text(split, piece.text, op, style));
      }
    }
    return words;
  }

  const TextOutline outline_;
  const Grammar grammar_;
  const NamedIndex& default_index_;
  const WordStyle& style_;
  Vocabulary& vocabulary_;
};

absl::Status CheckSize(const std::string& text) {
  if (text.size() <= kMaxTextBytes) return absl::OkStatus();
  return Invalid("the query's text is longer than the limit of ", kMaxTextBytes, " bytes");
}

QueryNode ReadByLinguistics(const std::string& text, Op composite, NamedIndex index,
                            WordStyle style, Vocabulary& vocabulary) {
  std::vector<QueryNode> words;
  if (index.matching.mode != Matching::Mode::kGram) {
    index.matching = {};
    style.stems = true;
  }
  index.is_attribute = false;
  ForEachToken(text, [&](absl::string_view token) {
    words.push_back(vocabulary.Text(index, token, Op::kAnd, style));
  });
  return Vocabulary::Join(composite, std::move(words), style.term);
}

}  // namespace

absl::StatusOr<Grammar> Grammar::Named(absl::string_view name) {
  const auto is = [&](absl::string_view known) { return absl::EqualsIgnoreCase(name, known); };
  if (name.empty()) return Grammar();
  if (is("web")) return Grammar{Op::kAnd, Syntax::kWeb};
  if (is("tokenize")) return Grammar{Op::kWeakAnd, Syntax::kNone};
  if (is("linguistics")) return Grammar{Op::kWeakAnd, Syntax::kLinguistics};
  if (const std::optional<Op> op = FindComposite(name)) {
    return Grammar{*op, *op == Op::kPhrase ? Syntax::kNone : Syntax::kSimple};
  }
  return Invalid("rankex has no grammar ", Quote(name),
                 "; it has weakAnd, all, any, phrase, near, oNear, web, tokenize and linguistics");
}

absl::Status Grammar::Set(absl::string_view part, absl::string_view value) {
  if (const std::optional<Op> op = FindComposite(value); op && part == "composite") {
    composite = *op;
  } else if (part == "syntax" && (value == "simple" || value == "web" || value == "none")) {
    if (value != "none" || syntax != Syntax::kLinguistics) {
      syntax = value == "simple" ? Syntax::kSimple : value == "web" ? Syntax::kWeb : Syntax::kNone;
    }
  } else if (part == "tokenization" && (value == "linguistics" || value == "internal")) {
    if (value == "linguistics") syntax = Syntax::kLinguistics;
    if (value == "internal" && syntax == Syntax::kLinguistics) syntax = Syntax::kNone;
  } else {
    return Invalid("rankex has no ", part, " ", Quote(value));
  }
  return absl::OkStatus();
}

absl::StatusOr<QueryNode> ReadTypedText(const std::string& text, const Grammar& grammar,
                                        const NamedIndex& default_index, const WordStyle& style,
                                        Vocabulary& vocabulary) {
  RANKEX_RETURN_IF_ERROR(CheckSize(text));
  if (grammar.syntax == Syntax::kLinguistics) {
    return ReadByLinguistics(text, grammar.composite, default_index, style, vocabulary);
  }
  TypedReader reader(text, grammar, default_index, style, vocabulary);
  if (grammar.syntax == Syntax::kNone) return reader.Plain();
  RANKEX_ASSIGN_OR_RETURN(std::vector<Clause> clauses, reader.Clauses());
  if (grammar.composite == Op::kOr && grammar.syntax == Syntax::kSimple) {
    return Any(std::move(clauses));
  }
  return All(std::move(clauses), grammar.composite, style.term);
}

absl::StatusOr<QueryNode> ApplyFilter(QueryNode root, const std::string& filter, bool is_recall,
                                      const NamedIndex& default_index, Vocabulary& vocabulary) {
  RANKEX_RETURN_IF_ERROR(CheckSize(filter));
  const WordStyle style = {.term = {.is_ranked = !is_recall}};
  RANKEX_ASSIGN_OR_RETURN(
      std::vector<Clause> clauses,
      TypedReader(filter, {.composite = Op::kOr}, default_index, style, vocabulary).Clauses());
  if (is_recall && std::ranges::count(clauses, ' ', &Clause::sign) > 0) {
    return Invalid("each term of `recall` needs a + or a - before it");
  }
  if (root.op == Op::kAbsent) return Any(std::move(clauses));
  root = Prepend(Op::kAnd, std::move(root), Take(clauses, "+"));
  root = Prepend(Op::kAndNot, std::move(root), Take(clauses, "-"));
  return Prepend(Op::kRank, std::move(root), Take(clauses, " "));
}

}  // namespace rankex
