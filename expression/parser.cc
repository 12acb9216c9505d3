#include "expression/parser.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/memory.h"
#include "base/stack.h"
#include "base/status.h"
#include "base/text.h"
#include "expression/printer.h"
#include "tensor/forms/literal.h"

// The ANTLR runtime undefines EOF, so it comes last.
#include "ExpressionLexer.h"
#include "ExpressionParser.h"
#include "base/scalars.h"

namespace rankex {
namespace {

using Grammar = grammar::ExpressionParser;
using antlr4::ParserRuleContext;
using antlr4::Token;

// An operation is written with about this many tokens at most, as in `if(a, b, c)`.
constexpr size_t kTokensPerNode = 4;
constexpr size_t kLongestPair = 10'000;

// Carries an error out through the generated parser and the tree walk, as far as ParseExpression.
struct Refusal {
  absl::Status status;
};

// The text as ANTLR sees it: one character for each byte, so that token positions are byte offsets.
std::string Masked(absl::string_view text) {
  std::string masked(text);
  std::replace_if(
      masked.begin(), masked.end(), [](unsigned char c) { return c >= 0x80; }, '?');
  return masked;
}

// The rule that made a node, which is much quicker to ask than its type. Nothing for a token.
std::optional<size_t> RuleOf(antlr4::tree::ParseTree* tree) {
  if (tree->children.empty()) return std::nullopt;  // No rule matches empty text.
  return static_cast<ParserRuleContext*>(tree)->getRuleIndex();
}

// Turns the parse tree into syntax.
class Builder : public antlr4::BaseErrorListener {
 public:
  Builder(SourceRange whole, const Limits& limits) : whole_(std::move(whole)), limits_(limits) {}

  // Reads all the tokens, unless there are too many or they nest too deep for the parser.
  void Fill(antlr4::CommonTokenStream& tokens) {
    size_t depth = 0;
    for (; tokens.LA(1) != Token::EOF; tokens.consume()) {
      charge_.Add(kParsingBytesPerToken);
      const Token* token = tokens.LT(1);
      const char first = whole_.text()[token->getStartIndex()];
      if (first == ')' || first == ']' || first == '}') depth -= depth > 0;
      if ((first == '(' || first == '[' || first == '{') && ++depth > limits_.nesting) {
        RefuseAt(token, absl::StrCat("brackets nest more than ", limits_.nesting, " deep"));
      }
      if (tokens.index() / kTokensPerNode >= limits_.nodes) TooLarge(Range(token, token));
    }
    tokens.seek(0);
  }

  void syntaxError(antlr4::Recognizer* recognizer, Token* token, size_t /*line*/, size_t /*column*/,
                   const std::string& /*message*/, std::exception_ptr /*error*/) override {
    const SourceRange at = Range(token, token);
    const absl::string_view text = at.text();
    if (text == "\"" || text == "'") Refuse(at, "the string has no closing quote");
    std::string message = text.empty() ? "the expression ends too soon"
                          : static_cast<unsigned char>(text[0]) >= 0x80
                              ? "unexpected character outside a string"
                              : absl::StrCat("unexpected ", Quote(text));
    auto& parser = static_cast<Grammar&>(*recognizer);
    if (token == parser.getCurrentToken()) message += Expectation(parser);
    Refuse(at, message);
  }

  [[noreturn]] void RefuseAt(const Token* token, absl::string_view message) const {
    Refuse(Range(token, token), message);
  }

  // Builds the innermost expressions first, so that nesting takes no stack.
  Expr BuildAll(Grammar::ExpressionContext* root) {
    std::vector<Grammar::ExpressionContext*> chains;
    for (std::vector<antlr4::tree::ParseTree*> stack = {root}; !stack.empty();) {
      antlr4::tree::ParseTree* tree = stack.back();
      stack.pop_back();
      if (RuleOf(tree) == Grammar::RuleExpression) {
        chains.push_back(static_cast<Grammar::ExpressionContext*>(tree));
      }
      stack.insert(stack.end(), tree->children.begin(), tree->children.end());
    }
    for (auto chain = chains.rbegin(); chain != chains.rend(); ++chain) {
      Expr built = BuildChain(*chain);
      built_.emplace(*chain, std::move(built));
    }
    return Build(root);
  }

 private:
  Expr Build(Grammar::ExpressionContext* chain) { return built_.extract(chain).mapped(); }

  Expr BuildChain(Grammar::ExpressionContext* chain) {
    std::vector<Expr> values;
    std::vector<std::pair<ScalarOp, SourceRange>> waiting;
    // Applies the waiting operators that bind at least this tightly.
    const auto settle = [&](int precedence) {
      for (; !waiting.empty() && Info(waiting.back().first).precedence >= precedence;
           waiting.pop_back()) {
        Expr right = std::move(values.back());
        values.pop_back();
        SourceRange range = Spanning(values.back()->range, right->range);
        values.back() = Expr({.kind = SyntaxKind::kOperator,
                              .op = waiting.back().first,
                              .caret = waiting.back().second.begin,
                              .children = {values.back(), std::move(right)},
                              .range = std::move(range)});
      }
    };
    for (antlr4::tree::ParseTree* child : chain->children) {
      const std::optional<size_t> rule = RuleOf(child);
      if (rule == Grammar::RuleOperand) {
        values.push_back(Build(static_cast<Grammar::OperandContext*>(child)));
      } else if (rule == Grammar::RuleBinary) {
        auto* binary = static_cast<Grammar::BinaryContext*>(child);
        const ScalarOp op = *FindOperator(Range(binary).text(), 2);
        settle(Info(op).precedence + (op == ScalarOp::kPower ? 1 : 0));
        waiting.emplace_back(op, Range(binary));
      } else if (rule == Grammar::RuleMembers) {
        auto* members = static_cast<Grammar::MembersContext*>(child);
        settle(kComparisonPrecedence);
        std::vector<Expr> children = {values.back()};
        for (auto* member : members->expression()) children.push_back(Build(member));
        values.back() = Placed({.kind = SyntaxKind::kIn, .children = std::move(children)},
                               Spanning(values.back()->range, Range(members)));
      }
    }
    settle(0);
    return values.back();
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

  static std::string Expectation(Grammar& parser) {
    const antlr4::misc::IntervalSet expected = parser.getExpectedTokens();
    if (expected.contains(size_t{Grammar::STRING})) return "; expected a value";
    if (expected.contains(size_t{Grammar::IDENTIFIER})) return "; expected a name";
    if (expected.contains(size_t{Grammar::NUMBER})) return "; expected a number";
    std::vector<std::string> options;
    if (expected.contains(size_t{Grammar::IN})) options.emplace_back("an operator");
    for (const auto type : expected.toList()) {
      const std::string name(parser.getVocabulary().getLiteralName(type));
      if (name.size() == 3 && absl::StrContains(",:)]}", name[1])) options.push_back(name);
    }
    return options.empty() ? "" : "; expected " + absl::StrJoin(options, " or ");
  }

  SourceRange Range(const Token* first, const Token* last) const {
    const auto begin = static_cast<uint32_t>(whole_.begin + first->getStartIndex());
    const auto end = static_cast<uint32_t>(whole_.begin + last->getStopIndex() + 1);
    return {whole_.source, begin, std::max(begin, end)};
  }
  SourceRange Range(ParserRuleContext* rule) const { return Range(rule->start, rule->stop); }

  static SourceRange Spanning(const SourceRange& first, const SourceRange& last) {
    return {first.source, first.begin, last.end};
  }

  static Expr Placed(SyntaxNode node, SourceRange range) {
    node.caret = range.begin;
    node.range = std::move(range);
    return Expr(std::move(node));
  }

  std::string TextOf(ParserRuleContext* rule) const { return std::string(Range(rule).text()); }

  // A label: the contents of quotes, or else a run of tokens without blanks.
  std::string LabelOf(ParserRuleContext* rule) const {
    const SourceRange range = Range(rule);
    if (rule->start->getType() == Grammar::STRING) return StringAt(range);
    if (rule->getText() != range.text()) Refuse(range, "a label with blanks needs quotes");
    return std::string(range.text());
  }

  // Unary operators bind tighter than a peek.
  Expr Build(Grammar::OperandContext* operand) {
    if (operand->children.size() == 1) {
      return Build(static_cast<Grammar::PrimaryContext*>(operand->children[0]));
    }
    Grammar::PrimaryContext* const primary = operand->primary();  // Looks past every prefix.
    Expr value = Build(primary);
    const std::vector<Grammar::PrefixContext*> prefixes = operand->prefix();
    for (auto prefix = prefixes.rbegin(); prefix != prefixes.rend(); ++prefix) {
      const ScalarOp op = *FindOperator(Range(*prefix).text(), 1);
      const SourceRange range = Spanning(Range(*prefix), value->range);
      const bool is_signed_number = op == ScalarOp::kNegate && value->kind == SyntaxKind::kNumber &&
                                    primary->start->getType() == Grammar::NUMBER;
      value = is_signed_number
                  ? Placed({.number = -value->number}, range)
                  : Placed({.kind = SyntaxKind::kOperator, .op = op, .children = {value}}, range);
    }
    for (Grammar::PeekContext* peek : operand->peek()) {
      std::vector<std::pair<std::string, Expr>> address;
      if (peek->index() != nullptr) address.emplace_back("", Build(peek->index()));
      for (Grammar::CoordinateContext* part : peek->coordinate()) {
        address.emplace_back(TextOf(part->name()), Build(part->index()));
      }
      value = Placed(*Peek(value, address), Spanning(value->range, Range(peek)));
    }
    return value;
  }

  Expr Build(Grammar::IndexContext* index) {
    if (index->label() == nullptr) return Build(index->expression());
    return Placed(*Label(LabelOf(index->label())), Range(index));
  }

  Expr Build(Grammar::PrimaryContext* primary) {
    const SourceRange range = Range(primary);
    if (RuleOf(primary->children[0]) == Grammar::RuleName) {
      return Placed(BuildReference(static_cast<Grammar::ReferenceContext*>(primary)), range);
    }
    if (primary->start->getType() == Grammar::NUMBER) {
      const absl::string_view digits = absl::StripSuffix(absl::StripSuffix(range.text(), "f"), "F");
      return Placed({.number = *ParseNumber(digits)}, range);
    }
    if (dynamic_cast<Grammar::StringContext*>(primary) != nullptr) {
      return Placed(*Text(StringAt(range)), range);
    }
    if (auto* parentheses = dynamic_cast<Grammar::ParenthesesContext*>(primary)) {
      std::vector<Expr> items;
      for (auto* item : parentheses->expression()) items.push_back(Build(item));
      if (items.size() > 1) return Placed({.kind = SyntaxKind::kList, .children = items}, range);
      SyntaxNode inner = *items[0];
      inner.range = range;
      return Expr(std::move(inner));
    }
    if (auto* input = dynamic_cast<Grammar::QueryInputContext*>(primary)) {
      return Placed(*Call("query", {Call(TextOf(input->name()), {}, OutputOf(input->output()))}),
                    range);
    }
    if (auto* shaped = dynamic_cast<Grammar::ShapedContext*>(primary)) {
      const Expr type({.kind = SyntaxKind::kType,
                       .extras = std::make_shared<SyntaxExtras>(
                           SyntaxExtras{.type = BuildShape(shaped->shape()).type})});
      return Placed(*Call(shaped->start->getText(), {type}), range);
    }
    if (auto* choice = dynamic_cast<Grammar::SwitchContext*>(primary)) return BuildSwitch(choice);
    auto& tensor = static_cast<Grammar::TensorValueContext&>(*primary);
    Cells cells{BuildShape(tensor.shape())};
    if (tensor.cells() == nullptr) {
      return Placed(*Generate(cells.shape.type, Build(tensor.expression())), range);
    }
    Collect(tensor.cells(), {}, cells);
    return Placed(*Literal(cells.shape.type, cells.addresses, cells.values), range);
  }

  std::string OutputOf(Grammar::OutputContext* output) const {
    return output == nullptr ? "" : output->getText().substr(1);
  }

  SyntaxNode BuildReference(Grammar::ReferenceContext* reference) {
    std::string name = TextOf(static_cast<Grammar::NameContext*>(reference->children[0]));
    const bool has_output = RuleOf(reference->children.back()) == Grammar::RuleOutput;
    std::vector<Expr> arguments;
    for (antlr4::tree::ParseTree* child : reference->children) {
      if (RuleOf(child) != Grammar::RuleArgument) continue;
      auto* argument = static_cast<Grammar::ArgumentContext*>(child);
      arguments.push_back(Build(static_cast<Grammar::ExpressionContext*>(argument->children[0])));
      if (argument->children.size() == 1) continue;
      // `key:value` is one word of text to the feature that takes it.
      const std::string pair =
          absl::StrCat(Print(arguments.back()), ":", Print(Build(argument->expression(1))));
      // Pairs within pairs double their escapes at each level.
      if (pair.size() > kLongestPair) Refuse(Range(argument), "this key and value are too long");
      arguments.back() = Placed(*Text(pair), Range(argument));
    }
    if (reference->body == nullptr) {
      if (has_output) return *Call(name, std::move(arguments), OutputOf(reference->output()));
      return {.kind = SyntaxKind::kReference,
              .text = std::move(name),
              .children = std::move(arguments)};
    }
    if (name != "f" || has_output) {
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
    return *Lambda(std::move(parameters), Build(reference->body));
  }

  // `switch(v) {case a: x, default: y}` is `if(v == a, x, y)`.
  Expr BuildSwitch(Grammar::SwitchContext* choice) {
    const Expr value = Build(choice->expression(0));
    Expr result = Build(choice->expression(1));
    const std::vector<Grammar::BranchContext*> branches = choice->branch();
    CountCopies(value, branches.size() - 1);
    for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
      const Expr label = Build((*branch)->expression(0));
      const Expr matches = Placed(*Apply(ScalarOp::kEqual, value, label), label->range);
      result = Placed(*If(matches, Build((*branch)->expression(1)), result), Range(*branch));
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

  Shape BuildShape(Grammar::ShapeContext* shape) const {
    Shape result;
    result.type =
        Require(TensorType::Parse("tensor" + shape->getText(), &result.written), Range(shape));
    return result;
  }

  void Collect(Grammar::CellContext* cell, const WrittenAddress& address, Cells& out) {
    if (cell->cells() != nullptr) return Collect(cell->cells(), address, out);
    out.addresses.push_back(Require(ResolveAddress(out.shape.type, address), Range(cell)));
    out.values.push_back(Build(cell->expression()));
  }

  // Braces descend into the next mapped dimension and brackets into the next indexed one, each in
  // the order written.
  void Collect(Grammar::CellsContext* cells, const WrittenAddress& outer, Cells& out) {
    const bool mapped = Range(cells).text()[0] == '{';
    std::vector<Dimension> open = OpenDimensions(out.shape.written, outer, mapped);
    for (Grammar::EntryContext* entry : cells->entry()) {
      WrittenAddress address = outer;
      if (entry->address() != nullptr) {
        const std::vector<Grammar::KeyContext*> keys = entry->address()->key();
        for (size_t i = 0; i < keys.size(); ++i) {
          address.emplace_back(TextOf(entry->address()->name(i)), LabelOf(keys[i]));
        }
      } else if (open.empty()) {
        Refuse(Range(entry->key()), "there is no mapped dimension left for this label");
      } else {
        address.emplace_back(open[0].name, LabelOf(entry->key()));
      }
      // Each level takes up a dimension, which bounds the recursion.
      const bool stalls = address.size() == outer.size() && entry->cell()->cells() != nullptr &&
                          entry->cell()->start->getText() == "{";
      if (stalls || address.size() > out.shape.written.size()) {
        Refuse(Range(entry), absl::StrCat("this address does not fit ", out.shape.type.ToString()));
      }
      Collect(entry->cell(), address, out);
    }
    if (mapped) return;
    if (open.empty()) Refuse(Range(cells), "there is no indexed dimension left for this list");
    const std::vector<Grammar::CellContext*> items = cells->cell();
    if (items.empty() || items[0]->cells() != nullptr) open.resize(1);
    // A list along one dimension may stop short; a flat list over several may not.
    if (items.size() > CellsOf(open) || (open.size() > 1 && items.size() < CellsOf(open))) {
      Refuse(Range(cells), absl::StrCat("the list has ", items.size(), " values, but ",
                                        out.shape.type.ToString(), " takes ", CellsOf(open)));
    }
    for (size_t i = 0; i < items.size(); ++i) Collect(items[i], AtPosition(outer, open, i), out);
  }

  SourceRange whole_;
  const Limits& limits_;
  MemoryCharge charge_;
  size_t copies_ = 0;
  absl::flat_hash_map<Grammar::ExpressionContext*, Expr> built_;
};

class CautiousParser : public Grammar {
 public:
  CautiousParser(antlr4::TokenStream* tokens, const Builder& builder)
      : Grammar(tokens), builder_(builder) {}

  void enterRule(ParserRuleContext* context, size_t state, size_t rule) override {
    if (StackRunsLow()) builder_.RefuseAt(getCurrentToken(), kStackRunsLow);
    Grammar::enterRule(context, state, rule);
  }

 private:
  const Builder& builder_;
};

}  // namespace

absl::StatusOr<Expr> ParseExpression(const SourceRange& range, const Limits& limits) {
  try {
    Builder builder(range, limits);
    antlr4::ANTLRInputStream characters(Masked(range.text()));
    grammar::ExpressionLexer lexer(&characters);
    antlr4::CommonTokenStream tokens(&lexer);
    builder.Fill(tokens);
    CautiousParser parser(&tokens, builder);
    parser.removeErrorListeners();
    parser.addErrorListener(&builder);
    // The grammar needs no context to choose, and this mode is many times faster.
    parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
        antlr4::atn::PredictionMode::SLL);
    return builder.BuildAll(parser.root()->expression());
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

absl::StatusOr<Expr> ParseExpression(std::string text, const Limits& limits) {
  return ParseExpression(SourceRange::Of("<expression>", std::move(text)), limits);
}

}  // namespace rankex
