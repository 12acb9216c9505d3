// The forms in which `rankex eval` reads and writes values.

#ifndef RANKEX_CLI_VALUE_FORMS_H_
#define RANKEX_CLI_VALUE_FORMS_H_

#include <rankex/rankex.h>

#include <string>

#include "absl/status/statusor.h"

namespace rankex::cli {

// Reads a number, a literal, Vespa's JSON, or 0x and the binary form.
absl::StatusOr<api::Value> ParseValue(absl::string_view text);
// The same, or @ and a file that holds one of those or .npy.
absl::StatusOr<api::Value> ReadValue(absl::string_view text);

// `format` is a value of --format.
std::string FormatValue(const api::Value& value, const std::string& format);
// The same into a file, unless its name ends in .npy.
absl::Status WriteValue(const std::string& path, const api::Value& value,
                        const std::string& format);

}  // namespace rankex::cli

#endif  // RANKEX_CLI_VALUE_FORMS_H_
