// What the parts of the module rankex._core share.

#ifndef RANKEX_PYTHON_BINDINGS_H_
#define RANKEX_PYTHON_BINDINGS_H_

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <rankex/rankex.h>

#include <shared_mutex>

namespace nb = nanobind;

namespace rankex::api {

using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Python threads may change documents while others rank them.
struct SharedDocuments {
  explicit SharedDocuments(Documents documents) : documents(std::move(documents)) {}

  Documents documents;
  std::map<std::string, Bytes> lent;
  mutable std::shared_mutex mutex;
};

void BindRelevance(nb::module_& module);

}  // namespace rankex::api

#endif  // RANKEX_PYTHON_BINDINGS_H_
