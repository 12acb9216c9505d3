// What the two halves of the C interface share.

#ifndef RANKEX_API_C_CALL_H_
#define RANKEX_API_C_CALL_H_

#include <rankex/c_api.h>
#include <rankex/rankex.h>

#include <initializer_list>

#include "absl/functional/function_ref.h"

struct rankex_application {
  rankex::api::Application application;
  std::vector<std::string> profiles = application.profiles();
};

namespace rankex::c {

// Does the work of a call if none of the pointers that it needs is null. The work fails by
// throwing.
rankex_error* Call(std::initializer_list<const void*> needed,
                   absl::FunctionRef<void()> work) noexcept;

void Check(const api::Status& status);

// For Call(): an empty array may be null.
inline const void* Array(const void* elements, size_t count) { return count == 0 ? "" : elements; }

// For rankex_string_free.
char* NewString(const std::string& text);

}  // namespace rankex::c

#endif  // RANKEX_API_C_CALL_H_
