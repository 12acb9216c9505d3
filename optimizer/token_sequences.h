// Which values of a graph are needed only for some tokens, and for which; see skip_padding.h.

#ifndef RANKEX_OPTIMIZER_TOKEN_SEQUENCES_H_
#define RANKEX_OPTIMIZER_TOKEN_SEQUENCES_H_

#include <map>
#include <string>
#include <vector>

#include "optimizer/rows.h"

namespace rankex {

// Values that are computed for the same tokens: those that any of these reads.
struct TokenSequence {
  size_t length = 0;
  std::vector<NodeId> attentions;  // As their keys. Never none.
  std::vector<NodeId> masks;       // Vectors that are not 0 for such a token.
  std::vector<size_t> indexes;
};

// A node that is given only the tokens of a sequence.
struct TokenUse {
  size_t sequence = 0;
  OperandRows rows;
  // The node's own dimension for them; empty if it reduces them.
  std::string dimension;
  // What it is at the other tokens, if a mask says so and its users read them all.
  std::optional<double> elsewhere;
};

struct TokenSequences {
  std::vector<TokenSequence> all;
  std::map<NodeId, TokenUse> uses;
  std::map<NodeId, size_t> keys;  // The sequence of an attention's keys and values.
};

TokenSequences FindTokenSequences(const Graph& graph);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_TOKEN_SEQUENCES_H_
