#include "expression/lexer_table.h"

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "absl/strings/ascii.h"
#include "antlr4-runtime.h"

namespace rankex {
namespace {

struct State {
  antlr4::dfa::DFAState* source = nullptr;
  uint32_t type = Lexeme::kEnd;  // Of the token that may end here, if any.
  bool is_skipped = false;
  std::array<std::atomic<State*>, 256> next = {};  // Null until it is known.
};

struct Simulator : antlr4::atn::LexerATNSimulator {
  using LexerATNSimulator::computeTargetState;
  using LexerATNSimulator::LexerATNSimulator;
};

}  // namespace

class LexerTable::States {
 public:
  States(const antlr4::atn::ATN& lexer, char stand_in)
      : stand_in_(stand_in), simulator_(lexer, automata_, cache_) {
    automata_.emplace_back(lexer.getDecisionState(0), 0);
    simulator_.match(&input_, 0);  // Which makes the first state.
    first_ = Find(automata_[0].s0);
    dead_ = Find(Simulator::ERROR.get());
  }

  State* first() const { return first_; }

  // Null if no token goes on with this byte.
  State* Step(State& from, unsigned char byte) {
    State* to = from.next[byte].load(std::memory_order_acquire);
    if (to == nullptr) to = Learn(from, byte);
    return to == dead_ ? nullptr : to;
  }

 private:
  State* Learn(State& from, unsigned char byte) {
    const std::scoped_lock lock(mutex_);
    const size_t seen = absl::ascii_isascii(byte) ? byte : stand_in_;
    State* const to = Find(simulator_.computeTargetState(&input_, from.source, seen));
    from.next[byte].store(to, std::memory_order_release);
    return to;
  }

  State* Find(antlr4::dfa::DFAState* source) {
    const auto [entry, is_new] = states_.try_emplace(source);
    State& state = entry->second;
    if (!is_new) return &state;
    state.source = source;
    if (source->isAcceptState) state.type = source->prediction;
    state.is_skipped = source->lexerActionExecutor != nullptr;
    return &state;
  }

  const unsigned char stand_in_;
  std::mutex mutex_;
  antlr4::ANTLRInputStream input_{std::string("a")};
  std::vector<antlr4::dfa::DFA> automata_;
  antlr4::atn::PredictionContextCache cache_;
  Simulator simulator_;
  std::map<antlr4::dfa::DFAState*, State> states_;
  State* first_ = nullptr;
  State* dead_ = nullptr;
};

LexerTable::LexerTable(const antlr4::atn::ATN& lexer, char stand_in)
    : states_(std::make_unique<States>(lexer, stand_in)) {}

LexerTable::~LexerTable() = default;

Lexeme LexerTable::Next(absl::string_view text, uint32_t position) const {
  while (position < text.size()) {
    const uint32_t begin = position;
    State* state = states_->first();
    const State* longest = state;
    for (uint32_t i = begin; i < text.size(); ++i) {
      state = states_->Step(*state, text[i]);
      if (state == nullptr) break;
      if (state->type == Lexeme::kEnd) continue;
      longest = state;
      position = i + 1;
    }
    if (!longest->is_skipped) return {longest->type, begin, position};
  }
  return {Lexeme::kEnd, position, position};
}

}  // namespace rankex
