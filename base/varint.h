// Whole numbers in seven bits to a byte, lowest first, as protobuf writes them.

#ifndef RANKEX_BASE_VARINT_H_
#define RANKEX_BASE_VARINT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace rankex {

inline void AppendVarint(uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

// Takes one off the front. False if there is none, or it does not fit.
template <typename Number>
bool TakeVarint(absl::string_view& bytes, Number& number) {
  uint64_t wide = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    wide |= uint64_t{byte & 0x7FU} << shift;
    if (byte >= 0x80) continue;
    number = static_cast<Number>(wide);
    return number == wide;
  }
  return false;
}

}  // namespace rankex

#endif  // RANKEX_BASE_VARINT_H_
