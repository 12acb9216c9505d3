#include "importer/trees/feature_names.h"

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/scalars.h"

namespace rankex::trees {
namespace {

bool NeedsEscape(char c) { return absl::StrContains("\",:[]{}<% \t\r\n", c); }

}  // namespace

std::string EscapeFeatureName(absl::string_view feature) {
  std::string name;
  for (const char c : feature)
    name += NeedsEscape(c) ? absl::StrFormat("%%%02X", c) : std::string{c};
  return name;
}

std::string UnescapeFeatureName(absl::string_view name) {
  std::string feature;
  for (size_t i = 0; i < name.size(); ++i) {
    const std::optional<char> escaped =
        name[i] == '%' ? ParseHexByte(name.substr(i + 1, 2)) : std::nullopt;
    feature += escaped.value_or(name[i]);
    if (escaped) i += 2;
  }
  return EscapeFeatureName(feature) == name ? feature : std::string(name);
}

}  // namespace rankex::trees
