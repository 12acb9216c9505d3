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

namespace rankex {

template <typename Lexer, typename Parser>
class GrammarRun : public antlr4::BaseErrorListener {
 public:
  // The grammar starts at `root`, which must be one rule and EOF.
  static absl::StatusOr<ParseTree> Parse(const std::string& text) {
    // With ASCII alone, the lexer's positions are byte offsets.
    std::string ascii = text;
    std::ranges::replace_if(
        ascii, [](char c) { return !absl::ascii_isascii(c); }, '_');
    antlr4::ANTLRInputStream input(ascii);
    Lexer lexer(&input);
    antlr4::CommonTokenStream tokens(&lexer);
    if (text.size() > kMaxBytes) return Invalid("longer than the limit of ", kMaxBytes, " bytes");
    tokens.fill();
    int depth = 0;
    for (const antlr4::Token* token : tokens.getTokens()) {
      if (token->getType() == antlr4::Token::EOF) break;
      const char first = ascii[token->getStartIndex()];
      if (absl::StrContains(")]}", first)) depth = std::max(depth - 1, 0);
      if (absl::StrContains("([{", first) && ++depth > kMaxDepth) {
        return Invalid("brackets nest more than ", kMaxDepth, " deep");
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
      if (fault.text.empty()) return Invalid("it ends too soon");
      return Invalid("unexpected ", Quote(fault.text));
    }
  }

 private:
  static constexpr size_t kMaxBytes = 100'000;
  static constexpr int kMaxDepth = 32;

  struct Unexpected {
    std::string text;
  };

  GrammarRun(const std::string& text, const Parser& parser) : text_(text), parser_(parser) {}

  void syntaxError(antlr4::Recognizer*, antlr4::Token* token, size_t, size_t, const std::string&,
                   std::exception_ptr) override {
    throw Unexpected{TextOf(token, token)};
  }

  std::string TextOf(const antlr4::Token* first, const antlr4::Token* last) const {
    if (last == nullptr || last->getStopIndex() + 1 <= first->getStartIndex()) return "";
    return text_.substr(first->getStartIndex(), last->getStopIndex() + 1 - first->getStartIndex());
  }

  ParseTree Convert(antlr4::tree::ParseTree* tree) const {
    if (auto* leaf = dynamic_cast<antlr4::tree::TerminalNode*>(tree)) {
      const antlr4::Token* token = leaf->getSymbol();
      return {std::string(parser_.getVocabulary().getSymbolicName(token->getType())),
              TextOf(token, token)};
    }
    auto* rule = static_cast<antlr4::ParserRuleContext*>(tree);
    if (rule->children.size() == 1) return Convert(rule->children[0]);
    ParseTree node = {parser_.getRuleNames()[rule->getRuleIndex()],
                      TextOf(rule->start, rule->stop)};
    for (antlr4::tree::ParseTree* child : rule->children) node.children.push_back(Convert(child));
    return node;
  }

  const std::string& text_;
  const Parser& parser_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_RUN_GRAMMAR_H_
