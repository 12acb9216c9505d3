#include "expression/parser.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/memory.h"
#include "base/scalars.h"
#include "base/stack.h"
#include "base/status.h"
#include "base/text.h"
#include "expression/parser_table.h"
#include "expression/printer.h"
#include "tensor/forms/literal.h"

// The ANTLR runtime undefines EOF, so it comes last.
#include "ExpressionLexer.h"
#include "ExpressionParser.h"

namespace rankex {
namespace {

using Grammar = grammar::ExpressionParser;

constexpr size_t kLongestPair = 10'000;

// Carries an error out of the tree walk, as far as ParseExpression.
struct Refusal {
  absl::Status status;
};

struct Tables {
  grammar::ExpressionLexer generated_lexer{nullptr};
  Grammar generated_parser{nullptr};
  LexerTable lexer{generated_lexer.getATN(), '?'};
  ParserTable parser{generated_parser.getATN()};
};

const Tables& GetTables() {
  static const Tables* const tables = new Tables;
  return *tables;
}

// Turns text into phrases, and those into syntax.
class Builder {
 public:
  Builder(SourceRange whole, const Limits& limits)
      : whole_(std::move(whole)), text_(whole_.text()), limits_(limits) {}

  Expr Build() {
    Tokenize();
    const auto parsed = GetTables().parser.Parse(tokens_);
    if (const auto* failure = std::get_if<ParseFailure>(&parsed)) Refuse(*failure);
    // The innermost expressions come first, so nesting takes no stack.
    built_.resize(tokens_.size());
    for (const Phrase& phrase : std::get<std::vector<Phrase>>(parsed)) {
      if (phrase.rule == Grammar::RuleExpression) built_[phrase.first] = BuildChain(phrase);
    }
    return built_[0];
  }

 private:
  // Reads all the tokens, unless there are too many or they nest too deep.
  void Tokenize() {
    const size_t deepest = BracketsThatFitTheStack();
    size_t depth = 0;
    std::optional<Lexeme> too_deep;
    for (Lexeme token;;) {
      charge_.AddItem(tokens_.size(), kParsingBytesPerToken);
      token = tokens_.emplace_back(GetTables().lexer.Next(text_, token.end));
      if (token.type == Lexeme::kEnd) break;
      const char first = text_[token.begin];
      if (first == ')' || first == ']' || first == '}') depth -= depth > 0;
      if ((first == '(' || first == '[' || first == '{') && ++depth > limits_.nesting) {
        Refuse(Range(token, token),
               absl::StrCat("brackets nest more than ", limits_.nesting, " deep"));
      }
      if ((tokens_.size() - 1) / kTokensPerNode >= limits_.nodes) TooLarge(Range(token, token));
      if (depth > deepest && !too_deep) too_deep = token;
      // The parser gets no further, and each later quote might have the lexer search to the end.
      if (token.type == Grammar::UNKNOWN && (first == '"' || first == '\''))
        token.end = text_.size();
    }
    if (too_deep) Refuse(Range(*too_deep, *too_deep), kStackRunsLow);
  }

  [[noreturn]] void Refuse(const ParseFailure& failure) const {
    const SourceRange at = Range(tokens_[failure.culprit], tokens_[failure.culprit]);
    if (failure.cause == ParseFailure::Cause::kStack) Refuse(at, kStackRunsLow);
    const absl::string_view text = at.text();
    if (text == "\"" || text == "'") Refuse(at, "the string has no closing quote");
    const std::string message = text.empty() ? "the expression ends too soon"
                                : static_cast<unsigned char>(text[0]) >= 0x80
                                    ? "unexpected character outside a string"
                                    : absl::StrCat("unexpected ", Quote(text));
    Refuse(at, message + Expectation(failure.expected));
  }

  // An expression, which is built by now.
  Expr Take(const Phrase* expression) { return std::move(built_[expression->first]); }

  Expr BuildChain(const Phrase& chain) {
    if (chain.first_part()->next() == nullptr) return BuildOperand(*chain.first_part());
    absl::InlinedVector<Expr, 4> values;
    absl::InlinedVector<std::pair<ScalarOp, uint32_t>, 4> waiting;  // With their places.
    // Applies the waiting operators that bind at least this tightly.
    const auto settle = [&](int precedence) {
      for (; !waiting.empty() && Info(waiting.back().first).precedence >= precedence;
           waiting.pop_back()) {
        Expr right = std::move(values.back());
        values.pop_back();
        SourceRange range = Spanning(values.back()->range, right->range);
        values.back() = Expr({.kind = SyntaxKind::kOperator,
                              .op = waiting.back().first,
                              .caret = waiting.back().second,
                              .children = {std::move(values.back()), std::move(right)},
                              .range = std::move(range)});
      }
    };
    for (const Phrase* part = chain.first_part(); part != nullptr; part = part->next()) {
      if (part->rule == Grammar::RuleOperand) {
        values.push_back(BuildOperand(*part));
      } else if (part->rule == Grammar::RuleBinary) {
        const ScalarOp op = *FindOperator(TextOf(*part), 2);
        settle(Info(op).precedence + (op == ScalarOp::kPower ? 1 : 0));
        waiting.emplace_back(op, whole_.begin + tokens_[part->first].begin);
      } else {
        settle(kComparisonPrecedence);
        std::vector<Expr> children = {values.back()};
        for (const Phrase* member : part->FindAll(Grammar::RuleExpression)) {
          children.push_back(Take(member));
        }
        values.back() = Placed({.kind = SyntaxKind::kIn, .children = std::move(children)},
                               Spanning(values.back()->range, Range(*part)));
      }
    }
    settle(0);
    return std::move(values.back());
  }

  struct Shape {
    TensorType type;
    std::vector<Dimension> written;
  };

  // The cells of a literal, as they are found.
  struct Cells {
    Shape shape;
    std::vector<CellAddress> addresses;
    std::vector<Expr> values;
  };

  [[noreturn]] static void Refuse(const SourceRange& at, absl::string_view message) {
    throw Refusal{ErrorAt(at, message)};
  }

  [[noreturn]] void TooLarge(const SourceRange& at) const {
    Refuse(at, absl::StrCat("the expression has more than ", limits_.nodes, " operations"));
  }

  template <typename T>
  static T Require(absl::StatusOr<T> result, const SourceRange& at) {
    if (!result.ok()) Refuse(at, result.status().message());
    return *std::move(result);
  }

  // In a file that was saved in another encoding, a string would silently equal nothing.
  static std::string StringAt(const SourceRange& range) {
    if (!IsUtf8(range.text())) Refuse(range, "this string is not UTF-8; save the file as UTF-8");
    return Require(Unquote(range.text()), range);
  }

  static std::string Expectation(const std::vector<uint32_t>& types) {
    const auto has = [&](uint32_t type) { return std::ranges::count(types, type) > 0; };
    if (has(Grammar::STRING)) return "; expected a value";
    if (has(Grammar::IDENTIFIER)) return "; expected a name";
    if (has(Grammar::NUMBER)) return "; expected a number";
    std::vector<std::string> options;
    if (has(Grammar::IN)) options.emplace_back("an operator");
    for (const uint32_t type : types) {
      const std::string name(GetTables().generated_parser.getVocabulary().getLiteralName(type));
      if (name.size() == 3 && absl::StrContains(",:)]}", name[1])) options.push_back(name);
    }
    return options.empty() ? "" : "; expected " + absl::StrJoin(options, " or ");
  }

  SourceRange Range(const Lexeme& first, const Lexeme& last) const {
    return {whole_.source, whole_.begin + first.begin, whole_.begin + last.end};
  }
  SourceRange Range(const Phrase& phrase) const {
    return Range(tokens_[phrase.first], tokens_[phrase.end - 1]);
  }

  static SourceRange Spanning(const SourceRange& first, const SourceRange& last) {
    return {first.source, first.begin, last.end};
  }

  static Expr Placed(SyntaxNode&& node, SourceRange range) {
    node.caret = range.begin;
    node.range = std::move(range);
    return Expr(std::move(node));
  }
  static Expr Placed(const SyntaxNode& node, SourceRange range) {
    return Placed(SyntaxNode(node), std::move(range));
  }

  uint32_t FirstType(const Phrase& phrase) const { return tokens_[phrase.first].type; }

  absl::string_view TextOf(const Phrase& phrase) const {
    const uint32_t begin = tokens_[phrase.first].begin;
    return text_.substr(begin, tokens_[phrase.end - 1].end - begin);
  }

  // Without the blanks and comments between the tokens.
  std::string JoinedTokens(const Phrase& phrase) const {
    std::string joined;
    for (uint32_t i = phrase.first; i < phrase.end; ++i) {
      absl::StrAppend(&joined, text_.substr(tokens_[i].begin, tokens_[i].end - tokens_[i].begin));
    }
    return joined;
  }

  // A label: the contents of quotes, or else a run of tokens without blanks.
  std::string LabelOf(const Phrase& phrase) const {
    if (FirstType(phrase) == Grammar::STRING) return StringAt(Range(phrase));
    std::string label = JoinedTokens(phrase);
    if (label != TextOf(phrase)) Refuse(Range(phrase), "a label with blanks needs quotes");
    return label;
  }

  // Unary operators bind tighter than a peek.
  Expr BuildOperand(const Phrase& operand) {
    const Phrase& primary = *operand.Find(Grammar::RulePrimary);
    Expr value = BuildPrimary(primary);
    for (uint32_t prefix = primary.first; prefix-- > operand.first;) {
      const SourceRange sign = Range(tokens_[prefix], tokens_[prefix]);
      const ScalarOp op = *FindOperator(sign.text(), 1);
      SourceRange range = Spanning(sign, value->range);
      const bool is_signed_number = op == ScalarOp::kNegate && value->kind == SyntaxKind::kNumber &&
                                    FirstType(primary) == Grammar::NUMBER;
      value = Placed(is_signed_number
                         ? SyntaxNode{.number = -value->number}
                         : SyntaxNode{.kind = SyntaxKind::kOperator, .op = op, .children = {value}},
                     std::move(range));
    }
    for (const Phrase* peek = primary.next(); peek != nullptr; peek = peek->next()) {
      std::vector<std::pair<std::string, Expr>> address;
      for (const Phrase* part = peek->first_part(); part != nullptr; part = part->next()) {
        if (part->rule == Grammar::RuleIndex) {
          address.emplace_back("", BuildIndex(*part));
        } else {
          address.emplace_back(TextOf(*part->first_part()),
                               BuildIndex(*part->Find(Grammar::RuleIndex)));
        }
      }
      value = Placed(*Peek(value, address), Spanning(value->range, Range(*peek)));
    }
    return value;
  }

  Expr BuildIndex(const Phrase& index) {
    if (index.first_part()->rule == Grammar::RuleExpression) return Take(index.first_part());
    return Placed(*Label(LabelOf(index)), Range(index));
  }

  Expr BuildPrimary(const Phrase& primary) {
    SourceRange range = Range(primary);
    const Phrase* const part = primary.first_part();
    if (part != nullptr && part->first == primary.first) {
      return Placed(BuildReference(primary), std::move(range));
    }
    switch (FirstType(primary)) {
      case Grammar::NUMBER: {
        const absl::string_view digits =
            absl::StripSuffix(absl::StripSuffix(TextOf(primary), "f"), "F");
        return Placed({.number = *ParseNumber(digits)}, std::move(range));
      }
      case Grammar::STRING:
        return Placed(*Text(StringAt(range)), range);
      case Grammar::SHAPED: {
        const Expr type({.kind = SyntaxKind::kType,
                         .extras = std::make_shared<SyntaxExtras>(
                             SyntaxExtras{.type = BuildShape(*part).type})});
        return Placed(*Call(JoinedTokens({.first = primary.first, .end = part->first}), {type}),
                      range);
      }
      case Grammar::SWITCH:
        return BuildSwitch(primary);
      case Grammar::TENSOR:
        return BuildTensor(primary);
      default:
        break;
    }
    if (part->rule == Grammar::RuleName) {
      return Placed(*Call("query", {Call(std::string(TextOf(*part)), {}, OutputOf(primary))}),
                    range);
    }
    if (part->next() == nullptr) {
      SyntaxNode inner = *Take(part);
      inner.range = std::move(range);
      return Expr(std::move(inner));
    }
    std::vector<Expr> items;
    for (const Phrase* item = part; item != nullptr; item = item->next()) {
      items.push_back(Take(item));
    }
    return Placed({.kind = SyntaxKind::kList, .children = std::move(items)}, range);
  }

  Expr BuildTensor(const Phrase& tensor) {
    Cells cells{BuildShape(*tensor.first_part())};
    const Phrase* const contents = tensor.first_part()->next();
    if (contents->rule == Grammar::RuleExpression) {
      return Placed(*Generate(cells.shape.type, Take(contents)), Range(tensor));
    }
    CollectCells(*contents, {}, cells);
    return Placed(*Literal(cells.shape.type, cells.addresses, cells.values), Range(tensor));
  }

  std::string OutputOf(const Phrase& primary) const {
    const Phrase* const output = primary.Find(Grammar::RuleOutput);
    return output == nullptr ? "" : JoinedTokens(*output).substr(1);
  }

  Expr BuildArgument(const Phrase& argument) {
    const Phrase* const first = argument.first_part();
    if (first->next() == nullptr) return Take(first);
    // `key:value` is one word of text to the feature that takes it.
    const std::string pair = absl::StrCat(Print(Take(first)), ":", Print(Take(first->next())));
    // Pairs within pairs double their escapes at each level.
    if (pair.size() > kLongestPair) Refuse(Range(argument), "this key and value are too long");
    return Placed(*Text(pair), Range(argument));
  }

  SyntaxNode BuildReference(const Phrase& reference) {
    std::string name(TextOf(*reference.first_part()));
    const Phrase* const first = reference.first_part()->next();
    const Phrase* rest = first;
    size_t count = 0;
    for (; rest != nullptr && rest->rule == Grammar::RuleArgument; rest = rest->next()) ++count;
    std::vector<Expr> arguments;
    arguments.reserve(count);
    for (const Phrase* part = first; part != rest; part = part->next()) {
      arguments.push_back(BuildArgument(*part));
    }
    if (rest == nullptr) {
      return {.kind = SyntaxKind::kReference,
              .text = std::move(name),
              .children = std::move(arguments)};
    }
    if (rest->rule == Grammar::RuleOutput) {
      return *Call(name, std::move(arguments), OutputOf(reference));
    }
    if (name != "f" || rest->next() != nullptr) {
      Refuse(Range(reference), "a lambda is written f(x)(...); or is an operator missing?");
    }
    std::vector<std::string> parameters;
    for (const Expr& argument : arguments) {
      if (!argument->is_name()) Refuse(argument->range, "a lambda's parameter must be a name");
      if (std::count(parameters.begin(), parameters.end(), argument->text) > 0) {
        Refuse(argument->range, absl::StrCat("parameter ", argument->text, " occurs twice"));
      }
      parameters.push_back(argument->text);
    }
    return *Lambda(std::move(parameters), Take(rest));
  }

  // `switch(v) {case a: x, default: y}` is `if(v == a, x, y)`.
  Expr BuildSwitch(const Phrase& choice) {
    const std::vector<const Phrase*> branches = choice.FindAll(Grammar::RuleBranch);
    const Expr value = Take(choice.first_part());
    Expr result = Take(branches.back()->next());
    CountCopies(value, branches.size() - 1);
    for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
      const Phrase* const first = (*branch)->first_part();
      const Expr label = Take(first);
      const Expr matches = Placed(*Apply(ScalarOp::kEqual, value, label), label->range);
      result = Placed(*If(matches, Take(first->next()), result), Range(**branch));
    }
    return result;
  }

  // A switch repeats its value for each case, so switches on switches grow exponentially.
  void CountCopies(const Expr& value, size_t times) {
    for (std::vector<const SyntaxNode*> stack = {&*value}; times > 0 && !stack.empty();) {
      const SyntaxNode* node = stack.back();
      stack.pop_back();
      copies_ += times;
      if (copies_ > limits_.nodes) TooLarge(value->range);
      for (const Expr& child : node->children) stack.push_back(&*child);
    }
  }

  Shape BuildShape(const Phrase& shape) const {
    Shape result;
    result.type =
        Require(TensorType::Parse("tensor" + JoinedTokens(shape), &result.written), Range(shape));
    return result;
  }

  void CollectCell(const Phrase& cell, const WrittenAddress& address, Cells& out) {
    const Phrase* const contents = cell.first_part();
    if (contents->rule == Grammar::RuleCells) return CollectCells(*contents, address, out);
    out.addresses.push_back(Require(ResolveAddress(out.shape.type, address), Range(cell)));
    out.values.push_back(Take(contents));
  }

  // Braces descend into the next mapped dimension and brackets into the next indexed one, each in
  // the order written.
  void CollectCells(const Phrase& cells, const WrittenAddress& outer, Cells& out) {
    if (StackRunsLow()) Refuse(Range(cells), kStackRunsLow);
    const bool mapped = TextOf(cells)[0] == '{';
    std::vector<Dimension> open = OpenDimensions(out.shape.written, outer, mapped);
    for (const Phrase* entry : cells.FindAll(Grammar::RuleEntry)) {
      WrittenAddress address = outer;
      const Phrase& key = *entry->first_part();
      if (key.rule == Grammar::RuleAddress) {
        for (const Phrase* name : key.FindAll(Grammar::RuleName)) {
          address.emplace_back(TextOf(*name), LabelOf(*name->next()));
        }
      } else if (open.empty()) {
        Refuse(Range(key), "there is no mapped dimension left for this label");
      } else {
        address.emplace_back(open[0].name, LabelOf(key));
      }
      // Each level takes up a dimension, which bounds the recursion.
      const bool stalls = address.size() == outer.size() && TextOf(*key.next())[0] == '{';
      if (stalls || address.size() > out.shape.written.size()) {
        Refuse(Range(*entry),
               absl::StrCat("this address does not fit ", out.shape.type.ToString()));
      }
      CollectCell(*key.next(), address, out);
    }
    if (mapped) return;
    if (open.empty()) Refuse(Range(cells), "there is no indexed dimension left for this list");
    const std::vector<const Phrase*> items = cells.FindAll(Grammar::RuleCell);
    if (items.empty() || items[0]->first_part()->rule == Grammar::RuleCells) open.resize(1);
    // A list along one dimension may stop short; a flat list over several may not.
    if (items.size() > CellsOf(open) || (open.size() > 1 && items.size() < CellsOf(open))) {
      Refuse(Range(cells), absl::StrCat("the list has ", items.size(), " values, but ",
                                        out.shape.type.ToString(), " takes ", CellsOf(open)));
    }
    for (size_t i = 0; i < items.size(); ++i) {
      CollectCell(*items[i], AtPosition(outer, open, i), out);
    }
  }

  const SourceRange whole_;
  const absl::string_view text_;
  const Limits& limits_;
  MemoryCharge charge_;
  size_t copies_ = 0;
  std::vector<Lexeme> tokens_;
  std::vector<Expr> built_;  // Expressions that wait for the one around them, by their first token.
};

}  // namespace

absl::StatusOr<Expr> ParseExpression(const SourceRange& range, const Limits& limits) {
  try {
    return Builder(range, limits).Build();
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

absl::StatusOr<Expr> ParseExpression(std::string text, const Limits& limits) {
  return ParseExpression(SourceRange::Of("<expression>", std::move(text)), limits);
}

}  // namespace rankex
