// Gets at the contents of a file that was packed for storage or transfer.

#ifndef RANKEX_BASE_UNPACK_H_
#define RANKEX_BASE_UNPACK_H_

#include "absl/status/statusor.h"
#include "base/file.h"

namespace rankex {

// Expands gzip, LZ4, xz and zstd, to no more than `most_bytes`. Any other file comes back as it is,
// unless it is a Git LFS pointer.
absl::StatusOr<FileBytes> Unpack(FileBytes file, size_t most_bytes);

// Fails if a file that starts like this only stands for one that Git has yet to fetch.
absl::Status RefuseLfsPointer(absl::string_view start);

}  // namespace rankex

#endif  // RANKEX_BASE_UNPACK_H_
