// The instructions on labels that need a hash table: matching and grouping.

#ifndef RANKEX_EVAL_INSTRUCTIONS_HASH_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_HASH_INSTRUCTIONS_H_

#include <string>
#include <vector>

#include "eval/instructions/index_instructions.h"

namespace rankex {

Pairs EmitMatch(Emitter& emitter, FrameId frame, const Index& left, const Index& right,
                const std::vector<std::string>& dropped = {});

// The subspaces of each row, grouped by their labels along `kept`.
struct Groups {
  Index index;
  Slot members = kNoSlot;  // The subspaces, a group at a time; null if they are so.
  Segments segments;       // Of `members`.
};
Groups EmitGroup(Emitter& emitter, const Index& index, const std::vector<std::string>& kept);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_HASH_INSTRUCTIONS_H_
