// The tables against the lexers and parsers that ANTLR generates from the same grammars.

#include "expression/parser_table.h"

#include <gtest/gtest.h>

#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

// The ANTLR runtime undefines EOF, so it comes last.
#include "ExpressionLexer.h"
#include "ExpressionParser.h"
#include "SchemaLexer.h"
#include "SchemaParser.h"

namespace rankex {
namespace {

constexpr char kRefused[] = "refused";

// Each rule, with the place of its first token and its parts.
std::string Outline(const antlr4::ParserRuleContext& rule) {
  std::string text = absl::StrCat(rule.getRuleIndex(), "@", rule.start->getStartIndex(), "(");
  for (antlr4::tree::ParseTree* child : rule.children) {
    if (const auto* part = dynamic_cast<antlr4::ParserRuleContext*>(child)) text += Outline(*part);
  }
  return text + ")";
}

std::string Outline(const Phrase& phrase, const std::vector<Lexeme>& tokens) {
  std::string text = absl::StrCat(phrase.rule, "@", tokens[phrase.first].begin, "(");
  for (const Phrase* part = phrase.first_part(); part != nullptr; part = part->next())
    text += Outline(*part, tokens);
  return text + ")";
}

template <typename Lexer, typename Parser, typename Root>
std::string ByGeneratedCode(const std::string& text, Root* (Parser::*root)()) {
  antlr4::ANTLRInputStream input(text);
  Lexer lexer(&input);
  antlr4::CommonTokenStream tokens(&lexer);
  Parser parser(&tokens);
  parser.removeErrorListeners();
  parser.template getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
      antlr4::atn::PredictionMode::SLL);
  const Root* tree = (parser.*root)();
  return parser.getNumberOfSyntaxErrors() > 0 ? kRefused : Outline(*tree);
}

std::string ByTables(const std::string& text, const LexerTable& lexer, const ParserTable& parser) {
  std::vector<Lexeme> tokens = {lexer.Next(text, 0)};
  while (tokens.back().type != Lexeme::kEnd) tokens.push_back(lexer.Next(text, tokens.back().end));
  const auto parsed = parser.Parse(tokens);
  const auto* phrases = std::get_if<std::vector<Phrase>>(&parsed);
  return phrases != nullptr ? Outline(phrases->back(), tokens) : kRefused;
}

// On the samples with a word or two dropped, replaced, or run together with the next.
template <typename Lexer, typename Parser, typename Root>
void ExpectSameTrees(Root* (Parser::*root)(), const std::vector<std::string>& samples) {
  const Lexer generated_lexer(nullptr);
  const Parser generated_parser(nullptr);
  const LexerTable lexer(generated_lexer.getATN(), '?');
  const ParserTable parser(generated_parser.getATN());
  const std::vector<std::string> all = absl::StrSplit(absl::StrJoin(samples, " "), ' ');
  std::mt19937 random(1);
  constexpr int kTrials = 1000;
  int accepted = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<std::string> words = absl::StrSplit(samples[trial % samples.size()], ' ');
    for (size_t edits = random() % 3; edits > 0; --edits)
      words[random() % words.size()] = random() % 2 == 0 ? "" : all[random() % all.size()];
    std::string text;
    for (const std::string& word : words) text += word + (random() % 8 == 0 ? "" : " ");
    const std::string outline = ByTables(text, lexer, parser);
    ASSERT_EQ(outline, (ByGeneratedCode<Lexer, Parser>(text, root))) << text;
    accepted += outline != kRefused ? 1 : 0;
  }
  EXPECT_GT(accepted, kTrials / 4);
  EXPECT_LT(accepted, kTrials * 3 / 4);
}

TEST(ParserTable, ReadsExpressionsAsAntlrDoes) {
  ExpectSameTrees<grammar::ExpressionLexer>(
      &grammar::ExpressionParser::root,
      {"if ( ! ( a >= - 1.5e3 ) , 'x' , $ q . out ) in [ 1 , \"y\" ] # rest",
       "tensor < float > ( k { } , x [ 2 ] ) : { a - 1 : [ 1 , 2 ] , { k : b } : [ ] }",
       "t { x : - 1 , y : ( i + 1 ) } { a . b } [ n + 1 ] { case }",
       "switch ( v ) { case 1 : range ( x [ 3 ] ) , default : random ( seed ) }",
       "map ( tensor ( x [ 2 ] ) ( x ) , f ( a , b ) ( a ^ b ) ) * g ( k : v ) . 0"});
}

TEST(ParserTable, ReadsSchemasAsAntlrDoes) {
  ExpectSameTrees<grammar::SchemaLexer>(
      &grammar::SchemaParser::file,
      {"field a type array < int > { indexing : attribute | summary \n } \n",
       "function f ( a , b ) \n { expression { t { x : 1 } } \n } \n",
       "query ( q ) tensor ( x [ 2 ] ) : [ 1 , \n 2 ] \n weight : 3 file : 'c.json' \n"});
}

}  // namespace
}  // namespace rankex
