#ifndef RANKEX_BASE_STACK_H_
#define RANKEX_BASE_STACK_H_

#include <cstddef>

namespace rankex {

// Whether the calling thread has so little stack left that a parser must not go deeper. The limit
// on nesting cannot know that a host's threads are small. False on a stack that is not the
// thread's own, such as a fiber's.
bool StackRunsLow();

// How many brackets deep a text may nest, for a walk over its tree to fit on this thread's stack.
size_t BracketsThatFitTheStack();

inline constexpr char kStackRunsLow[] = "brackets nest deeper than the thread's stack allows";

}  // namespace rankex

#endif  // RANKEX_BASE_STACK_H_
