// Everything in an HDF5 file that Keras may have put there.
//
// The HDF5 library trusts its input: one wrong byte can make it crash or spin. So it runs in a
// child process, which can open no files and has a limit on its time.

#ifndef RANKEX_IMPORTER_KERAS_HDF5_H_
#define RANKEX_IMPORTER_KERAS_HDF5_H_

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensor/nd_array.h"

namespace rankex::keras {

// The data sets of numbers as "group/name", and the attributes of strings as "group@name".
using Hdf5Contents = std::map<std::string, NdArray>;

inline constexpr absl::string_view kHdf5Mark = "\x89HDF";

// Leaves out an optimizer's state.
absl::StatusOr<Hdf5Contents> ReadHdf5(absl::string_view bytes);

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_HDF5_H_
