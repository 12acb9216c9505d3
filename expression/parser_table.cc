#include "expression/parser_table.h"

#include <algorithm>

#include "antlr4-runtime.h"
#include "base/stack.h"

namespace rankex {
namespace {

namespace atn = antlr4::atn;

size_t AntlrType(uint32_t type) { return type == Lexeme::kEnd ? antlr4::Token::EOF : type; }

// What ANTLR's prediction needs of a stream: the types ahead, and a token to blame.
class Lookahead : public antlr4::TokenStream {
 public:
  Lookahead(absl::Span<const Lexeme> tokens, size_t index) : tokens_(tokens), index_(index) {}

  void consume() override { ++index_; }
  size_t LA(ssize_t ahead) override { return AntlrType(tokens_[index_ + ahead - 1].type); }
  antlr4::Token* LT(ssize_t ahead) override {
    blamed_.setTokenIndex(index_ + ahead - 1);
    return &blamed_;
  }
  size_t index() override { return index_; }
  void seek(size_t index) override { index_ = index; }
  size_t size() override { return tokens_.size(); }

  ssize_t mark() override { return 0; }
  void release(ssize_t) override {}
  antlr4::Token* get(size_t) const override { return nullptr; }
  antlr4::TokenSource* getTokenSource() const override { return nullptr; }
  std::string getSourceName() const override { return ""; }
  std::string getText() override { return ""; }
  std::string getText(const antlr4::misc::Interval&) override { return ""; }
  std::string getText(antlr4::RuleContext*) override { return ""; }
  std::string getText(antlr4::Token*, antlr4::Token*) override { return ""; }

 private:
  absl::Span<const Lexeme> tokens_;
  size_t index_;
  antlr4::CommonToken blamed_{antlr4::Token::INVALID_TYPE};
};

// What to do in one state of the grammar's network.
struct Step {
  enum class Action : uint8_t { kMatch, kChoose, kCall, kReturn };
  static constexpr int16_t kNone = -1;
  static constexpr int16_t kSeveral = -2;

  Action action = Action::kReturn;
  // For a match or a choice: the next state, by the type of the token ahead.
  std::vector<int16_t> by_type;
  // For a call: the rule, its first state, and where to go on after it.
  uint32_t rule = 0;
  int16_t entry = 0;
  int16_t after = 0;
};

// The number of the first state from this one on that does something.
int16_t Land(const atn::ATNState* state) {
  while (state->transitions.size() == 1 && state->transitions[0]->isEpsilon() &&
         dynamic_cast<const atn::RuleStopState*>(state) == nullptr &&
         dynamic_cast<const atn::RuleTransition*>(&*state->transitions[0]) == nullptr) {
    state = state->transitions[0]->target;
  }
  return static_cast<int16_t>(state->stateNumber);
}

std::vector<int16_t> Choices(const atn::ATN& network, atn::ATNState& state) {
  const std::vector<antlr4::misc::IntervalSet> ahead =
      atn::LL1Analyzer(network).getDecisionLookahead(&state);
  std::vector<int16_t> by_type(network.maxTokenType + 1, Step::kNone);
  int16_t way_out = Step::kNone;
  for (size_t i = 0; i < ahead.size(); ++i) {
    atn::ATNState* const target = state.transitions[i]->target;
    const int16_t next = Land(target);
    if (network.nextTokens(target).contains(size_t{antlr4::Token::EPSILON})) way_out = next;
    for (uint32_t type = 0; type < by_type.size(); ++type) {
      if (!ahead[i].contains(AntlrType(type))) continue;
      by_type[type] = by_type[type] == Step::kNone ? next : Step::kSeveral;
    }
  }
  // Where the rule may end, a token that fits nothing is left for the rule around it to refuse.
  std::replace(by_type.begin(), by_type.end(), Step::kNone, way_out);
  return by_type;
}

Step MakeStep(const atn::ATN& network, atn::ATNState& state) {
  if (state.transitions.empty() || dynamic_cast<atn::RuleStopState*>(&state) != nullptr) return {};
  if (state.transitions.size() > 1) return {Step::Action::kChoose, Choices(network, state)};
  const atn::Transition& only = *state.transitions[0];
  if (const auto* call = dynamic_cast<const atn::RuleTransition*>(&only)) {
    return {.action = Step::Action::kCall,
            .rule = static_cast<uint32_t>(call->target->ruleIndex),
            .entry = Land(call->target),
            .after = Land(call->followState)};
  }
  if (only.isEpsilon()) return {};  // Nothing lands here.
  Step step = {Step::Action::kMatch, std::vector<int16_t>(network.maxTokenType + 1, Step::kNone)};
  const int16_t next = Land(only.target);
  for (uint32_t type = 0; type < step.by_type.size(); ++type) {
    if (only.matches(AntlrType(type), 1, network.maxTokenType)) step.by_type[type] = next;
  }
  return step;
}

// A rule that has yet to end.
struct Open {
  static constexpr uint32_t kNoPart = UINT32_MAX;

  uint32_t rule = 0;
  uint32_t first = 0;
  int16_t after = 0;
  uint32_t depth = 0;
  uint32_t first_part = kNoPart;
  uint32_t last_part = kNoPart;
};

// Ends the innermost rule before the token `end`, and makes it a part of the one around it.
void Close(std::vector<Open>& stack, uint32_t end, std::vector<Phrase>& phrases) {
  const Open open = stack.back();
  stack.pop_back();
  const auto place = static_cast<uint32_t>(phrases.size());
  phrases.push_back(
      {open.rule, open.first, end, open.first_part == Open::kNoPart ? 0 : place - open.first_part});
  if (stack.empty()) return;
  Open& outer = stack.back();
  if (outer.first_part == Open::kNoPart) {
    outer.first_part = place;
  } else {
    phrases[outer.last_part].to_next = place - outer.last_part;
  }
  outer.last_part = place;
}

}  // namespace

const Phrase* Phrase::Find(uint32_t part_rule) const {
  const Phrase* part = first_part();
  while (part != nullptr && part->rule != part_rule) part = part->next();
  return part;
}

std::vector<const Phrase*> Phrase::FindAll(uint32_t part_rule) const {
  std::vector<const Phrase*> found;
  for (const Phrase* part = first_part(); part != nullptr; part = part->next()) {
    if (part->rule == part_rule) found.push_back(part);
  }
  return found;
}

struct ParserTable::Steps {
  // Where one token does not decide, ANTLR looks as far ahead as it must. Gives the next state,
  // or else kNone with `position` moved to the token that fits nothing.
  int16_t Predict(int16_t state, absl::Span<const Lexeme> tokens, uint32_t& position) {
    const auto& choice = static_cast<const atn::DecisionState&>(*network.states[state]);
    Lookahead ahead(tokens, position);
    antlr4::ParserRuleContext context;
    atn::ParserATNSimulator simulator(network, automata, cache);
    simulator.setPredictionMode(atn::PredictionMode::SLL);
    try {
      const size_t alternative = simulator.adaptivePredict(&ahead, choice.decision, &context);
      return Land(choice.transitions[alternative - 1]->target);
    } catch (const antlr4::NoViableAltException& error) {
      position = error.getOffendingToken()->getTokenIndex();
      return Step::kNone;
    }
  }

  std::vector<uint32_t> Expected(int16_t state) const {
    std::vector<uint32_t> types;
    for (uint32_t type = 0; type <= network.maxTokenType; ++type) {
      if (by_state[state].by_type[type] != Step::kNone) types.push_back(type);
    }
    return types;
  }

  const atn::ATN& network;
  std::vector<Step> by_state;
  std::vector<antlr4::dfa::DFA> automata;
  atn::PredictionContextCache cache;
};

ParserTable::ParserTable(const atn::ATN& parser) : steps_(new Steps{parser}) {
  for (atn::ATNState* state : parser.states) {
    steps_->by_state.push_back(state != nullptr ? MakeStep(parser, *state) : Step());
  }
  steps_->automata.reserve(parser.getNumberOfDecisions());
  for (size_t i = 0; i < parser.getNumberOfDecisions(); ++i) {
    steps_->automata.emplace_back(parser.getDecisionState(i), i);
  }
}

ParserTable::~ParserTable() = default;

std::variant<std::vector<Phrase>, ParseFailure> ParserTable::Parse(
    absl::Span<const Lexeme> tokens, const NestingLimit& limit) const {
  using Cause = ParseFailure::Cause;
  std::vector<Phrase> phrases;
  std::vector<Open> stack(1);
  uint32_t position = 0;
  const auto fail = [&](Cause cause, uint32_t culprit, std::vector<uint32_t> expected = {}) {
    return ParseFailure{
        cause, {stack.back().rule, stack.back().first, position}, culprit, std::move(expected)};
  };
  for (int16_t state = Land(steps_->network.ruleToStartState[0]); !stack.empty();) {
    const Step& step = steps_->by_state[state];
    if (step.action == Step::Action::kReturn) {
      state = stack.back().after;
      Close(stack, position, phrases);
    } else if (step.action == Step::Action::kCall) {
      const auto nests = std::count(limit.rules.begin(), limit.rules.end(), step.rule);
      const auto depth = static_cast<uint32_t>(stack.back().depth + nests);
      if (depth > limit.depth) return fail(Cause::kNesting, position);
      stack.push_back({step.rule, position, step.after, depth});
      state = step.entry;
    } else if (const uint32_t type = tokens[position].type; step.by_type[type] >= 0) {
      state = step.by_type[type];
      if (step.action == Step::Action::kMatch && type != Lexeme::kEnd) ++position;
    } else if (step.by_type[type] == Step::kNone) {
      return fail(Cause::kMismatch, position, steps_->Expected(state));
    } else {
      if (StackRunsLow()) return fail(Cause::kStack, position);
      uint32_t culprit = position;
      state = steps_->Predict(state, tokens, culprit);
      if (state == Step::kNone) return fail(Cause::kMismatch, culprit);
    }
  }
  return phrases;
}

}  // namespace rankex
