#include "profile/shard/window.h"

#include <numeric>

#include "base/status.h"

namespace rankex {

WindowInputs::WindowInputs(const CompiledProfile& profile)
    : profile_(&profile.bound()),
      fields_(ListIndexFields(profile)),
      features_(profile.Needs()),
      all_(fields_.size() + features_.size()) {
  std::iota(all_.begin(), all_.end(), 0);
}

std::optional<uint32_t> WindowInputs::Find(const std::string& column) const {
  for (const uint32_t i : all_) {
    if (i < fields_.size() ? fields_[i].columns.contains(column)
                           : features_[i - fields_.size()].name == column) {
      return i;
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<WindowValues>> WindowInputs::BySource(
    const std::vector<WindowValues>& given) const {
  if (given.size() != all_.size()) {
    return Invalid("expected values for ", fields_.size(), " fields and ", features_.size(),
                   " features");
  }
  std::vector<WindowValues> values;
  for (size_t i = 0; i < fields_.size(); ++i) {
    const IndexField& field = fields_[i];
    // Objects have all the sources. Any other form is the field's own value, which comes first.
    const bool has_all = given[i].form == WindowValues::Form::kJson;
    if (!has_all && field.type.empty())
      return Invalid("field ", field.field->name, ": its values cannot be given in this form");
    for (size_t source = 0; source < field.sources.size(); ++source)
      values.push_back(has_all || source == 0 ? given[i] : WindowValues{WindowValues::Form::kNone});
  }
  values.insert(values.end(), given.begin() + std::ssize(fields_), given.end());
  return values;
}

absl::Status WindowInputs::Load(absl::Span<const uint32_t> inputs, const Window& window,
                                const std::function<absl::Status()>& interrupt,
                                WindowPart& part) const {
  RANKEX_ASSIGN_OR_RETURN(
      const std::vector<WindowValues> values,
      window.gather ? window.gather(inputs, part.rows) : BySource(window.values));
  for (const WindowValues& one : values) part.bytes += one.bytes.size();
  absl::Span<const WindowValues> rest = values;
  for (const uint32_t input : inputs) {
    const bool is_field = input < fields_.size();
    const size_t count = is_field ? fields_[input].sources.size() : 1;
    if (count > rest.size()) return Invalid("too few values have been gathered");
    RANKEX_RETURN_IF_ERROR(
        is_field ? LoadField(fields_[input], rest.first(count), *profile_, interrupt, part)
                 : LendNumbers(features_[input - fields_.size()].name, rest[0], part.documents));
    rest.remove_prefix(count);
  }
  return rest.empty() ? absl::OkStatus() : Invalid("too many values have been gathered");
}

}  // namespace rankex
