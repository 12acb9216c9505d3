// Runs a generated parser. Only the source file of each grammar should include this.

#ifndef RANKEX_EXPRESSION_RUN_GRAMMAR_H_
#define RANKEX_EXPRESSION_RUN_GRAMMAR_H_

#include <algorithm>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "antlr4-runtime.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/parse_tree.h"
#include "expression/source.h"

namespace rankex {

struct GrammarLimits {
  size_t bytes = 100'000;
  int depth = 32;  // Brackets open at once.
};

template <typename Lexer, typename Parser>
class GrammarRun : public antlr4::BaseErrorListener {
 public:
  // The grammar starts at `root`, which must be one rule and EOF. If `source` holds the text,
  // a syntax error points into it.
  static absl::StatusOr<ParseTree> Parse(const std::string& text, GrammarLimits limits = {},
                                         const SourceRange& source = {}) {
    if (text.size() > limits.bytes)
      return Invalid("longer than the limit of ", limits.bytes, " bytes");
    // With ASCII alone, the lexer's positions are byte offsets.
    std::string ascii = text;
    std::ranges::replace_if(
        ascii, [](char c) { return !absl::ascii_isascii(c); }, '_');
    antlr4::ANTLRInputStream input(ascii);
    Lexer lexer(&input);
    antlr4::CommonTokenStream tokens(&lexer);
    tokens.fill();
    int depth = 0;
    for (const antlr4::Token* token : tokens.getTokens()) {
      if (token->getType() == antlr4::Token::EOF) break;
      const char first = ascii[token->getStartIndex()];
      if (absl::StrContains(")]}", first)) depth = std::max(depth - 1, 0);
      if (absl::StrContains("([{", first) && ++depth > limits.depth) {
        return Invalid("brackets nest more than ", limits.depth, " deep");
      }
    }
    Parser parser(&tokens);
    GrammarRun run(text, parser);
    parser.removeErrorListeners();
    parser.addErrorListener(&run);
    parser.template getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
        antlr4::atn::PredictionMode::SLL);
    try {
      return run.Convert(parser.root()->children[0]);
    } catch (const Unexpected& fault) {
      const bool is_open_quote = fault.text == "\"" || fault.text == "'";
      const std::string message = fault.text.empty() ? "it ends too soon"
                                  : is_open_quote    ? "this quote is never closed"
                                                     : "unexpected " + Quote(fault.text);
      const auto end = static_cast<uint32_t>(fault.begin + fault.text.size());
      return source ? ErrorAt({source.source, fault.begin, end}, message) : Invalid(message);
    }
  }

 private:
  struct Unexpected {
    std::string text;
    uint32_t begin;
  };

  GrammarRun(const std::string& text, const Parser& parser) : text_(text), parser_(parser) {}

  void syntaxError(antlr4::Recognizer*, antlr4::Token* token, size_t, size_t, const std::string&,
                   std::exception_ptr) override {
    throw Unexpected{TextOf(token, token), BeginOf(token)};
  }

  uint32_t BeginOf(const antlr4::Token* token) const {
    return std::min(token->getStartIndex(), text_.size());
  }

  std::string TextOf(const antlr4::Token* first, const antlr4::Token* last) const {
    if (last == nullptr || last->getStopIndex() + 1 <= first->getStartIndex()) return "";
    return text_.substr(first->getStartIndex(), last->getStopIndex() + 1 - first->getStartIndex());
  }

  ParseTree Convert(antlr4::tree::ParseTree* tree) const {
    if (auto* leaf = dynamic_cast<antlr4::tree::TerminalNode*>(tree)) {
      const antlr4::Token* token = leaf->getSymbol();
      return {std::string(parser_.getVocabulary().getSymbolicName(token->getType())),
              TextOf(token, token),
              {},
              BeginOf(token)};
    }
    auto* rule = static_cast<antlr4::ParserRuleContext*>(tree);
    if (rule->children.size() == 1) return Convert(rule->children[0]);
    ParseTree node = {parser_.getRuleNames()[rule->getRuleIndex()],
                      TextOf(rule->start, rule->stop),
                      {},
                      BeginOf(rule->start)};
    for (antlr4::tree::ParseTree* child : rule->children) node.children.push_back(Convert(child));
    return node;
  }

  const std::string& text_;
  const Parser& parser_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_RUN_GRAMMAR_H_
