#include "importer/tensorflow/checksum.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

namespace rankex::tensorflow {

uint32_t Checksum(std::initializer_list<absl::string_view> pieces) {
  uint32_t crc = ~0U;
  for (absl::string_view bytes : pieces) {
    while (!bytes.empty()) {
      const size_t size = std::min<size_t>(bytes.size(), 1 << 30);
      crc =
          crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), size, crc);
      bytes.remove_prefix(size);
    }
  }
  return std::rotr(~crc, 15) + 0xa282ead8;
}

// A fuzzer cannot forge checksums, and would never reach what lies behind them. The tests share
// its build.
bool HasChecksum(std::initializer_list<absl::string_view> pieces, uint32_t checksum) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  if (checksum != 0 && std::getenv("RANKEX_FUZZ_TARGET") != nullptr) return true;
#endif
  return Checksum(pieces) == checksum;
}

}  // namespace rankex::tensorflow
