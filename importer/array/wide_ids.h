// A cell holds a whole number exactly only up to 2^53. So what a model does with an input's ids is
// done before the graph, by an input transform, where it can be:
//
//   ids % 1000      ->  remainder(ids)
//   ids == BIG      ->  place(ids) == place(BIG),  and so for any comparison or vocabulary
//
// Any other use reads the input itself, which then refuses such a number.

#ifndef RANKEX_IMPORTER_ARRAY_WIDE_IDS_H_
#define RANKEX_IMPORTER_ARRAY_WIDE_IDS_H_

#include <optional>
#include <utility>

#include "importer/array/builder.h"

namespace rankex::array {

// Each gives nothing unless `ids` are a wide input's, only moved about, and `constants` are known.
class WideIds {
 public:
  // Both as small numbers that compare with each other as they did.
  static std::optional<std::pair<Array, Array>> Places(const Array& ids, const Array& constants);
  static std::optional<Array> Remainder(const Array& ids, const Array& divisor);

 private:
  // The definitions from that of `ids` down to an input, which comes last.
  static const Builder::Slot* Trace(const Array& ids, std::vector<const Definition*>& chain);
  static std::optional<std::vector<int64_t>> ExactIntegers(const Array& constants);
  static Array Transformed(const Array& ids, Transform transform, double bound);
};

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_WIDE_IDS_H_
