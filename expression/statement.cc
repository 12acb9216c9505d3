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
#include "expression/parser_table.h"

namespace rankex {
namespace {

using SchemaGrammar = grammar::SchemaParser;

// Text that was copied from a web page is indented with these, which would hide a keyword.
constexpr absl::string_view kNoBreakSpace = "\xC2\xA0";

struct SchemaTables {
  grammar::SchemaLexer generated_lexer{nullptr};
  SchemaGrammar generated_parser{nullptr};
  LexerTable lexer{generated_lexer.getATN(), '_'};
  ParserTable parser{generated_parser.getATN()};
};

const SchemaTables& GetSchemaTables() {
  static const SchemaTables* const tables = new SchemaTables;
  return *tables;
}

class StatementReader {
 public:
  StatementReader(const SourceRange& file, const Limits& limits)
      : file_(file), limits_(limits), text_(file.text()) {}

  absl::StatusOr<std::vector<Statement>> Read() {
    RANKEX_RETURN_IF_ERROR(Tokenize());
    // Counting tokens would not tell: between parentheses a } closes nothing.
    const NestingLimit nesting = {{SchemaGrammar::RuleBlock, SchemaGrammar::RuleBraces,
                                   SchemaGrammar::RuleBrackets, SchemaGrammar::RuleParentheses},
                                  std::min(limits_.nesting, BracketsThatFitTheStack())};
    const auto parsed = GetSchemaTables().parser.Parse(tokens_, nesting);
    if (const auto* failure = std::get_if<ParseFailure>(&parsed))
      return Describe(*failure, nesting);
    return Convert(std::get<std::vector<Phrase>>(parsed).back());
  }

 private:
  SourceRange Range(size_t begin, size_t end) const {
    return {file_.source, static_cast<uint32_t>(file_.begin + begin),
            static_cast<uint32_t>(file_.begin + end)};
  }
  SourceRange Range(const Lexeme& token) const { return Range(token.begin, token.end); }

  // Prepares the tokens as the grammar describes, and finds a brace without a partner.
  absl::Status Tokenize() {
    const absl::string_view text = file_.text();
    const size_t first_odd_space = text.find(kNoBreakSpace);
    std::vector<Lexeme> braces;
    Lexeme token;
    size_t count = 0;
    do {
      token = GetSchemaTables().lexer.Next(text, token.end);
      if (token.type == SchemaGrammar::COMMENT) {
        std::fill(text_.begin() + token.begin, text_.begin() + token.end, ' ');
        continue;
      }
      if (token.type == SchemaGrammar::WORD && token.end > first_odd_space &&
          absl::StrContains(Range(token).text(), kNoBreakSpace)) {
        return ErrorAt(Range(token), "this holds a no-break space; write a plain one");
      }
      const bool after_newline = !tokens_.empty() && tokens_.back().type == SchemaGrammar::NL;
      if (token.type == SchemaGrammar::NL && after_newline) continue;
      if ((token.type == SchemaGrammar::CLOSE_BRACE || token.type == Lexeme::kEnd) &&
          !after_newline) {
        tokens_.push_back({SchemaGrammar::NL, token.begin, token.begin});
      }
      if (token.type == SchemaGrammar::OPEN_BRACE) braces.push_back(token);
      if (token.type == SchemaGrammar::CLOSE_BRACE) {
        if (braces.empty()) return ErrorAt(Range(token), "this } closes nothing");
        braces.pop_back();
      }
      if (tokens_.size() / kTokensPerNode >= limits_.nodes) {
        return ErrorAt(Range(token), absl::StrCat("the file has more than ", kTokensPerNode,
                                                  " times ", limits_.nodes, " words and marks"));
      }
      charge_.AddItem(count++, kParsingBytesPerToken);
      tokens_.push_back(token);
    } while (token.type != Lexeme::kEnd);
    if (!braces.empty()) return ErrorAt(Range(braces.back()), "this { is never closed");
    return absl::OkStatus();
  }

  absl::Status Describe(const ParseFailure& failure, const NestingLimit& nesting) const {
    const Lexeme& token = tokens_[failure.open.end];
    const SourceRange at = Range(token);
    if (failure.cause == ParseFailure::Cause::kStack) return ErrorAt(at, kStackRunsLow);
    if (failure.cause == ParseFailure::Cause::kNesting) {
      if (nesting.depth < limits_.nesting) return ErrorAt(at, kStackRunsLow);
      return ErrorAt(at, absl::StrCat("brackets nest more than ", limits_.nesting, " deep"));
    }
    const uint32_t rule = failure.open.rule;
    if (rule == SchemaGrammar::RuleParentheses || rule == SchemaGrammar::RuleBrackets) {
      const SourceRange bracket = Range(tokens_[failure.open.first]);
      return ErrorAt(bracket, absl::StrCat("this ", bracket.text(), " is never closed"));
    }
    if (token.type == SchemaGrammar::NL || token.type == Lexeme::kEnd ||
        rule == SchemaGrammar::RuleValue) {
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

  // The colon that is the statement's own and in none of its parts, or else null.
  const Lexeme* FindColon(const Phrase& statement) const {
    uint32_t token = statement.first;
    for (const Phrase* part = statement.first_part(); token < statement.end;) {
      if (part != nullptr && part->first == token) {
        token = part->end;
        part = part->next();
      } else if (tokens_[token++].type == SchemaGrammar::COLON) {
        return &tokens_[token - 1];
      }
    }
    return nullptr;
  }

  // The statements of the file or of a block.
  absl::StatusOr<std::vector<Statement>> Convert(const Phrase& list) const {
    if (StackRunsLow()) return ErrorAt(Range(tokens_[list.first]), kStackRunsLow);
    std::vector<Statement> statements;
    for (const Phrase* phrase = list.first_part(); phrase != nullptr; phrase = phrase->next()) {
      Statement& statement = statements.emplace_back();
      const size_t end = tokens_[phrase->end - 1].end;
      size_t head_end = end;
      if (const Lexeme* colon = FindColon(*phrase)) {
        head_end = colon->begin;
        Cut(head_end + 1, end, statement.value, statement.value_range);
      } else if (const Phrase* braces = phrase->Find(SchemaGrammar::RuleBraces)) {
        head_end = tokens_[braces->first].begin;
        Cut(head_end + 1, end - 1, statement.value, statement.value_range);
      } else if (const Phrase* block = phrase->Find(SchemaGrammar::RuleBlock)) {
        head_end = tokens_[block->first].begin;
        RANKEX_ASSIGN_OR_RETURN(statement.children, Convert(*block));
      }
      Cut(tokens_[phrase->first].begin, head_end, statement.head, statement.head_range);
      if (!statement.value_range) statement.value_range = statement.head_range;
    }
    return statements;
  }

  const SourceRange& file_;
  const Limits& limits_;
  MemoryCharge charge_;
  std::string text_;  // With blanks for comments.
  std::vector<Lexeme> tokens_;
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
