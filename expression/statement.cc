#include "expression/statement.h"

#include <algorithm>

#include "SchemaLexer.h"
#include "SchemaParser.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/memory.h"
#include "base/scalars.h"
#include "base/stack.h"
#include "base/status.h"

namespace rankex {
namespace {

using antlr4::Token;
using grammar::SchemaLexer;
using grammar::SchemaParser;
constexpr size_t kTokensPerNode = 4;

using Tokens = std::vector<std::unique_ptr<Token>>;

// Carries an error out through the generated parser.
struct Failure {
  Token* token;
  antlr4::ParserRuleContext* context;  // Null if brackets nest too deep,
  bool for_the_stack = false;          // and this says for what.
};

// Counts the rules that recurse. Tokens would not tell: between parentheses a } closes nothing.
class ShallowParser : public SchemaParser {
 public:
  ShallowParser(antlr4::TokenStream* tokens, size_t limit) : SchemaParser(tokens), limit_(limit) {}

  void enterRule(antlr4::ParserRuleContext* context, size_t state, size_t rule) override {
    size_t depth = 0;
    for (antlr4::tree::ParseTree* outer = context; Nests(rule) && outer; outer = outer->parent) {
      depth += Nests(static_cast<antlr4::RuleContext*>(outer)->getRuleIndex()) ? 1 : 0;
    }
    if (depth > limit_) throw Failure{getCurrentToken(), nullptr};
    if (StackRunsLow()) throw Failure{getCurrentToken(), nullptr, true};
    SchemaParser::enterRule(context, state, rule);
  }

 private:
  static bool Nests(size_t rule) {
    return rule == RuleBlock || rule == RuleBraces || rule == RuleBrackets ||
           rule == RuleParentheses;
  }

  size_t limit_;
};

class StatementReader {
 public:
  StatementReader(const SourceRange& file, const Limits& limits)
      : file_(file), limits_(limits), text_(file.text()) {}

  absl::StatusOr<std::vector<Statement>> Read() {
    // With ASCII alone, the lexer's positions are byte offsets.
    std::string ascii = text_;
    std::replace_if(
        ascii.begin(), ascii.end(), [](char c) { return !absl::ascii_isascii(c); }, '_');
    antlr4::ANTLRInputStream input(ascii);
    SchemaLexer lexer(&input);
    RANKEX_ASSIGN_OR_RETURN(Tokens tokens, Tokenize(lexer));
    antlr4::ListTokenSource source(std::move(tokens));
    antlr4::CommonTokenStream stream(&source);
    ShallowParser parser(&stream, limits_.nesting);
    parser.removeErrorListeners();
    parser.setErrorHandler(std::make_shared<Bail>());
    parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
        antlr4::atn::PredictionMode::SLL);
    try {
      return Convert(parser.file()->statement());
    } catch (const Failure& failure) {
      return Describe(failure);
    }
  }

 private:
  struct Bail : antlr4::DefaultErrorStrategy {
    void reportError(antlr4::Parser* parser, const antlr4::RecognitionException&) override {
      throw Failure{parser->getCurrentToken(), parser->getContext()};
    }
    Token* recoverInline(antlr4::Parser* parser) override {
      throw Failure{parser->getCurrentToken(), parser->getContext()};
    }
    void sync(antlr4::Parser*) override {}
  };

  SourceRange Range(size_t begin, size_t end) const {
    end = std::min(end, text_.size());
    return {file_.source, static_cast<uint32_t>(file_.begin + std::min(begin, end)),
            static_cast<uint32_t>(file_.begin + end)};
  }
  SourceRange Range(const Token& token) const {
    return Range(token.getStartIndex(), token.getStopIndex() + 1);
  }

  // Prepares the tokens as the grammar describes, and finds a brace without a partner.
  absl::StatusOr<Tokens> Tokenize(SchemaLexer& lexer) {
    Tokens tokens;
    std::vector<const Token*> braces;
    for (bool more = true; more;) {
      charge_.Add(kParsingBytesPerToken);
      std::unique_ptr<Token> token = lexer.nextToken();
      const size_t type = token->getType();
      const size_t start = token->getStartIndex();
      more = type != Token::EOF;
      if (type == SchemaLexer::COMMENT) {
        std::fill_n(text_.begin() + start, token->getStopIndex() + 1 - start, ' ');
        continue;
      }
      // Text that was copied from a web page is indented with these, which would hide a keyword.
      if (type == SchemaLexer::WORD && absl::StrContains(Range(*token).text(), "\xC2\xA0")) {
        return ErrorAt(Range(*token), "this holds a no-break space; write a plain one");
      }
      const bool after_newline = !tokens.empty() && tokens.back()->getType() == SchemaLexer::NL;
      if (type == SchemaLexer::NL && after_newline) continue;
      if ((type == SchemaLexer::CLOSE_BRACE || !more) && !after_newline) {
        auto newline = std::make_unique<antlr4::CommonToken>(SchemaLexer::NL, "\n");
        newline->setStartIndex(start);
        newline->setStopIndex(start - 1);
        tokens.push_back(std::move(newline));
      }
      if (type == SchemaLexer::OPEN_BRACE) braces.push_back(token.get());
      if (type == SchemaLexer::CLOSE_BRACE) {
        if (braces.empty()) return ErrorAt(Range(*token), "this } closes nothing");
        braces.pop_back();
      }
      if (tokens.size() / kTokensPerNode >= limits_.nodes) {
        return ErrorAt(Range(*token), absl::StrCat("the file has more than ", kTokensPerNode,
                                                   " times ", limits_.nodes, " words and marks"));
      }
      tokens.push_back(std::move(token));
    }
    if (!braces.empty()) return ErrorAt(Range(*braces.back()), "this { is never closed");
    return tokens;
  }

  absl::Status Describe(const Failure& failure) const {
    if (failure.for_the_stack) return ErrorAt(Range(*failure.token), kStackRunsLow);
    if (failure.context == nullptr) {
      return ErrorAt(Range(*failure.token),
                     absl::StrCat("brackets nest more than ", limits_.nesting, " deep"));
    }
    const size_t rule = failure.context->getRuleIndex();
    if (rule == SchemaParser::RuleParentheses || rule == SchemaParser::RuleBrackets) {
      const SourceRange bracket = Range(*failure.context->getStart());
      return ErrorAt(bracket, absl::StrCat("this ", bracket.text(), " is never closed"));
    }
    const SourceRange at = Range(*failure.token);
    const size_t type = failure.token->getType();
    if (type == SchemaLexer::NL || type == Token::EOF || rule == SchemaParser::RuleValue) {
      return ErrorAt(at, "this statement is incomplete");
    }
    return ErrorAt(at, absl::StrCat("unexpected ", Quote(at.text())));
  }

  // Sets both to the bytes [begin, end), without blanks around them.
  void Cut(size_t begin, size_t end, std::string& text, SourceRange& range) const {
    const absl::string_view whole = absl::string_view(text_).substr(begin, end - begin);
    const absl::string_view left = absl::StripLeadingAsciiWhitespace(whole);
    text = std::string(absl::StripTrailingAsciiWhitespace(left));
    if (!text.empty()) begin += whole.size() - left.size();
    range = Range(begin, begin + text.size());
  }

  std::vector<Statement> Convert(const std::vector<SchemaParser::StatementContext*>& contexts) {
    std::vector<Statement> statements(contexts.size());
    for (size_t i = 0; i < contexts.size(); ++i) {
      SchemaParser::StatementContext& context = *contexts[i];
      Statement& statement = statements[i];
      const size_t end = context.getStop()->getStopIndex() + 1;
      size_t head_end = end;
      if (context.COLON() != nullptr) {
        head_end = context.COLON()->getSymbol()->getStartIndex();
        Cut(head_end + 1, end, statement.value, statement.value_range);
      } else if (context.braces() != nullptr) {
        head_end = context.braces()->getStart()->getStartIndex();
        Cut(head_end + 1, end - 1, statement.value, statement.value_range);
      } else if (context.block() != nullptr) {
        head_end = context.block()->getStart()->getStartIndex();
        statement.children = Convert(context.block()->statement());
      }
      Cut(context.getStart()->getStartIndex(), head_end, statement.head, statement.head_range);
      if (!statement.value_range) statement.value_range = statement.head_range;
    }
    return statements;
  }

  const SourceRange& file_;
  const Limits& limits_;
  MemoryCharge charge_;
  std::string text_;
};

}  // namespace

absl::string_view Statement::keyword() const {
  return absl::string_view(head).substr(0, head.find_first_of(" \t\f\r\n\"("));
}

absl::string_view Statement::subject() const {
  return absl::StripAsciiWhitespace(absl::string_view(head).substr(keyword().size()));
}

std::vector<std::string> Statement::Words() const {
  return absl::StrSplit(head, absl::ByAnyChar(" \t\f\r\n,"), absl::SkipEmpty());
}

std::vector<std::string> Statement::Parents() const {
  const std::vector<std::string> words = Words();
  const auto found = std::find(words.begin(), words.end(), "inherits");
  return {found == words.end() ? found : found + 1, words.end()};
}

const Statement* Statement::Find(absl::string_view keyword) const {
  for (auto child = children.rbegin(); child != children.rend(); ++child) {
    if (child->keyword() == keyword) return &*child;
  }
  return nullptr;
}

absl::StatusOr<std::vector<Statement>> ParseStatements(const SourceRange& file,
                                                       const Limits& limits) {
  return StatementReader(file, limits).Read();
}

absl::Status RefuseMisspelling(absl::string_view word, const SourceRange& at,
                               const std::vector<std::string>& known) {
  if (word.empty() || std::count(known.begin(), known.end(), word) > 0) return absl::OkStatus();
  const std::string suggestion = Suggest(word, known);
  if (suggestion.empty()) return absl::OkStatus();
  return ErrorAt(at, absl::StrCat("unknown statement '", word, "'", suggestion));
}

std::string StripQuotes(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  if (!quoted) return std::string(text);
  return Unquote(text).value_or(std::string(text.substr(1, text.size() - 2)));
}

std::vector<absl::string_view> SplitOutsideBrackets(absl::string_view text,
                                                    absl::string_view separators) {
  std::vector<absl::string_view> pieces;
  size_t start = 0;
  const auto cut = [&](size_t end) {
    const absl::string_view piece = absl::StripAsciiWhitespace(text.substr(start, end - start));
    if (!piece.empty()) pieces.push_back(piece);
    start = end + 1;
  };
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (text.substr(i, 2) == "||" || (quote != 0 && c == '\\')) {
      ++i;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
    } else if (absl::StrContains("([{", c)) {
      ++depth;
    } else if (absl::StrContains(")]}", c)) {
      --depth;
    } else if (depth == 0 && absl::StrContains(separators, c)) {
      cut(i);
    }
  }
  cut(text.size());
  return pieces;
}

}  // namespace rankex
