#include "base/status.h"

namespace rankex {

absl::Status At(absl::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status placed(status.code(), absl::StrCat(place, ": ", status.message()));
  status.ForEachPayload(
      [&](absl::string_view key, const absl::Cord& value) { placed.SetPayload(key, value); });
  return placed;
}

}  // namespace rankex
