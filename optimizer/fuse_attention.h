// Makes attention one operation, whose scores never leave the cache:
//
//   s = sum(q * k, d) * scale + bias
//   e = exp(s - reduce(s, max, key))
//   sum(e / sum(e, key) * v, key)                 ->  Op::kAttention
//
// A score may also be masked as if(visible, s, -inf), and a query that sees no key may give zeros.
// Applies to float cells, where there are several queries and keys and all the work is in one
// stage.

#ifndef RANKEX_OPTIMIZER_FUSE_ATTENTION_H_
#define RANKEX_OPTIMIZER_FUSE_ATTENTION_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Op::kAttention: the operands are the queries, the keys, the values and perhaps a bias. Dimensions
// other than these four are heads.
struct Attention {
  static constexpr char kQuery[] = "#query";
  static constexpr char kKey[] = "#key";
  static constexpr char kDepth[] = "#depth";  // Of a query and a key.
  static constexpr char kWidth[] = "#width";  // Of a value.

  // When a query gets zeros in place of NaN.
  enum class Zeros : uint8_t { kNever, kWithoutKeys, kAlways };

  double scale = 1;
  Zeros zeros = Zeros::kNever;

  friend bool operator==(const Attention&, const Attention&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Attention& attention) {
    return H::combine(std::move(state), attention.scale, attention.zeros);
  }
};

Graph FuseAttention(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FUSE_ATTENTION_H_
