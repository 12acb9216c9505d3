#include "expression/parser.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "expression/printer.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

// The ANTLR runtime undefines EOF, so it comes last.
#include "ExpressionLexer.h"
#include "ExpressionParser.h"

namespace rankex {
namespace {

using Grammar = grammar::ExpressionParser;
using antlr4::ParserRuleContext;
using antlr4::Token;

// Carries an error out through the generated parser and the tree walk, as far as ParseExpression.
struct Refusal {
  absl::Status status;
};

// The text as ANTLR sees it: one character for each byte, so that token positions are byte offsets
// and strings keep bytes that are not UTF-8.
std::string Masked(absl::string_view text) {
  std::string masked(text);
  std::replace_if(
      masked.begin(), masked.end(), [](unsigned char c) { return c >= 0x80; }, '?');
  return masked;
}

// Turns the parse tree into syntax. Recurses only into brackets, whose depth has been checked.
class Builder : public antlr4::BaseErrorListener {
 public:
  explicit Builder(SourceRange whole) : whole_(std::move(whole)) {}

  void CheckNesting(const std::vector<Token*>& tokens, size_t limit) const {
    size_t depth = 0;
    for (const Token* token : tokens) {
      const absl::string_view text = Range(token, token).text();
      if (text == ")" || text == "]" || text == "}") depth -= depth > 0;
      if ((text == "(" || text == "[" || text == "{") && ++depth > limit) {
        Refuse(Range(token, token), absl::StrCat("brackets nest more than ", limit, " deep"));
      }
    }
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

  // Builds the innermost expressions first, so that nesting takes no stack.
  Expr BuildAll(Grammar::ExpressionContext* root) {
    std::vector<Grammar::ExpressionContext*> chains;
    for (std::vector<antlr4::tree::ParseTree*> stack = {root}; !stack.empty();) {
      antlr4::tree::ParseTree* tree = stack.back();
      stack.pop_back();
      if (typeid(*tree) == typeid(Grammar::ExpressionContext)) {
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
      if (auto* operand = dynamic_cast<Grammar::OperandContext*>(child)) {
        values.push_back(Build(operand));
      } else if (auto* binary = dynamic_cast<Grammar::BinaryContext*>(child)) {
        const ScalarOp op = *FindOperator(Range(binary).text(), 2);
        settle(Info(op).precedence + (op == ScalarOp::kPower ? 1 : 0));
        waiting.emplace_back(op, Range(binary));
      } else if (auto* members = dynamic_cast<Grammar::MembersContext*>(child)) {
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

  template <typename T>
  static T Require(absl::StatusOr<T> result, const SourceRange& at) {
    if (!result.ok()) Refuse(at, result.status().message());
    return *std::move(result);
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
    if (rule->start->getType() == Grammar::STRING) return Require(Unquote(range.text()), range);
    if (rule->getText() != range.text()) Refuse(range, "a label with blanks needs quotes");
    return std::string(range.text());
  }

  // Unary operators bind tighter than a peek.
  Expr Build(Grammar::OperandContext* operand) {
    Expr value = Build(operand->primary());
    const std::vector<Grammar::PrefixContext*> prefixes = operand->prefix();
    for (auto prefix = prefixes.rbegin(); prefix != prefixes.rend(); ++prefix) {
      const ScalarOp op = *FindOperator(Range(*prefix).text(), 1);
      const SourceRange range = Spanning(Range(*prefix), value->range);
      value = op == ScalarOp::kNegate && value->kind == SyntaxKind::kNumber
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
    if (auto* reference = dynamic_cast<Grammar::ReferenceContext*>(primary)) {
      return Placed(BuildReference(reference), range);
    }
    if (dynamic_cast<Grammar::NumberContext*>(primary) != nullptr) {
      const absl::string_view digits = absl::StripSuffix(absl::StripSuffix(range.text(), "f"), "F");
      return Placed({.number = *ParseNumber(digits)}, range);
    }
    if (dynamic_cast<Grammar::StringContext*>(primary) != nullptr) {
      return Placed(*Text(Require(Unquote(range.text()), range)), range);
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
    std::string name = TextOf(reference->name());
    std::vector<Expr> arguments;
    for (Grammar::ArgumentContext* argument : reference->argument()) {
      const std::vector<Grammar::ExpressionContext*> parts = argument->expression();
      arguments.push_back(Build(parts[0]));
      if (parts.size() == 1) continue;
      // `key:value` is one word of text to the feature that takes it.
      const std::string pair = absl::StrCat(Print(arguments.back()), ":", Print(Build(parts[1])));
      arguments.back() = Placed(*Text(pair), Range(argument));
    }
    if (reference->body == nullptr) {
      return *Call(std::move(name), std::move(arguments), OutputOf(reference->output()));
    }
    if (name != "f" || reference->output() != nullptr) {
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
    for (auto branch = branches.rbegin(); branch != branches.rend(); ++branch) {
      const Expr label = Build((*branch)->expression(0));
      const Expr matches = Placed(*Apply(ScalarOp::kEqual, value, label), label->range);
      result = Placed(*If(matches, Build((*branch)->expression(1)), result), Range(*branch));
    }
    return result;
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
  absl::flat_hash_map<Grammar::ExpressionContext*, Expr> built_;
};

}  // namespace

absl::StatusOr<Expr> ParseExpression(const SourceRange& range, const Limits& limits) {
  try {
    Builder builder(range);
    antlr4::ANTLRInputStream characters(Masked(range.text()));
    grammar::ExpressionLexer lexer(&characters);
    antlr4::CommonTokenStream tokens(&lexer);
    tokens.fill();
    builder.CheckNesting(tokens.getTokens(), limits.nesting);
    Grammar parser(&tokens);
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
