#ifndef RANKEX_BASE_LIMITS_H_
#define RANKEX_BASE_LIMITS_H_

#include <cstddef>

namespace rankex {

// Sizes beyond which input is refused, so that a mistake gives a quick error instead of using up
// the machine. The defaults are well above real use.
struct Limits {
  // Cells in one tensor, intermediate ones included.
  size_t cells = size_t{1} << 31;
  // Brackets open at once in expression text. The generated parser recurses on them.
  size_t nesting = 1000;
  // Operations in a graph once its functions are expanded.
  size_t nodes = 10'000'000;
  // Bytes of working memory that one thread may use to score one block of documents.
  size_t scratch_bytes = size_t{16} << 30;
};

}  // namespace rankex

#endif  // RANKEX_BASE_LIMITS_H_
