// A model's functions and constants as the text of a rank profile.

#ifndef RANKEX_IMPORTER_PROFILE_TEXT_H_
#define RANKEX_IMPORTER_PROFILE_TEXT_H_

#include <map>
#include <string>

#include "absl/status/status.h"
#include "base/limits.h"
#include "expression/source.h"
#include "importer/model.h"

namespace rankex {

// In a comment of each profile that PrintProfile() writes.
inline constexpr absl::string_view kImportedProfileMark = "Written by rankex import.";

// What feeds an input of a model.
struct InputBinding {
  Expr value;                                 // Of the port's type.
  std::map<std::string, TensorType> queries;  // The query features that it reads, by their names.
};
using InputBindings = std::map<std::string, InputBinding>;  // By the name of the port.

// An input that is not bound reads the query feature of its identifier.
InputBinding BindingOf(const Port& port, const InputBindings& bindings);

// The name, within constants/, of the file for a constant.
std::string ConstantFileName(const NamedConstant& constant);

std::string PrintProfile(const Model& model, const std::string& name,
                         const InputBindings& bindings);

// Adds the profile's functions to the model, but for those of its inputs.
absl::Status ParseProfile(const SourceRange& text, const Limits& limits, Model& model);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_PROFILE_TEXT_H_
