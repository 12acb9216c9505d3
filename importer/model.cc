#include "importer/model.h"

#ifndef RANKEX_WITHOUT_FARMHASH
#include <farmhash.h>
#endif

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {

absl::StatusOr<Port> MakePort(std::string name, std::string identifier, DataType data_type,
                              Shape shape) {
  constexpr absl::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  Port port{std::move(name), std::move(identifier), data_type, std::move(shape)};
  if (port.shape.size() > kDigits.size() || CountElements(port.shape).value_or(0) == 0) {
    return Invalid(Quote(port.name), " has the shape ", PrintShape(port.shape),
                   ", which no tensor can have");
  }
  std::vector<Dimension> dimensions;
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    port.dimensions.push_back({'d', kDigits[axis]});
    dimensions.push_back({port.dimensions.back(), static_cast<size_t>(port.shape[axis])});
  }
  RANKEX_ASSIGN_OR_RETURN(port.type,
                          TensorType::Make(Info(data_type).cell_type, std::move(dimensions)));
  return port;
}

const Port* FindPort(absl::Span<const Port> ports, absl::string_view name) {
  const Port* found = nullptr;
  for (const Port& port : ports) {
    if (port.name == name) return &port;
    if (absl::StripSuffix(port.name, ":0") == absl::StripSuffix(name, ":0")) found = &port;
  }
  return found;
}

std::string ListPorts(absl::Span<const Port> ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (!port.transform) names.push_back(Quote(port.name));
  }
  return names.empty() ? "none" : absl::StrJoin(names, ", ");
}

}  // namespace rankex
