// The checksum of TensorFlow's checkpoints and record files.

#ifndef RANKEX_IMPORTER_TENSORFLOW_CHECKSUM_H_
#define RANKEX_IMPORTER_TENSORFLOW_CHECKSUM_H_

#include <cstdint>
#include <initializer_list>

#include "absl/strings/string_view.h"

namespace rankex::tensorflow {

// The masked CRC-32C of the pieces, one after another.
uint32_t Checksum(std::initializer_list<absl::string_view> pieces);
bool HasChecksum(std::initializer_list<absl::string_view> pieces, uint32_t checksum);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_CHECKSUM_H_
