// NumPy's .npy and .npz files.

#ifndef RANKEX_TENSOR_FORMS_NPY_H_
#define RANKEX_TENSOR_FORMS_NPY_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "base/file.h"
#include "tensor/nd_array.h"

namespace rankex {

// Takes every version of the format, either byte order, Fortran order, and both kinds of strings.
// The result shares the file's bytes where it can.
absl::StatusOr<NdArray> DecodeNpy(const FileBytes& file);
// bfloat16, which NumPy lacks, is written as float32.
std::string EncodeNpy(const NdArray& array);

// The arrays by their keys. Refuses an archive that unpacks to more than `most_bytes`.
absl::StatusOr<std::map<std::string, NdArray>> ReadNpz(const std::string& path,
                                                       size_t most_bytes = size_t{8} << 30);

}  // namespace rankex

#endif  // RANKEX_TENSOR_FORMS_NPY_H_
