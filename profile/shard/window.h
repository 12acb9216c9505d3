// The documents that a shard has to rank, and how their values get from the engine into columns.

#ifndef RANKEX_PROFILE_SHARD_WINDOW_H_
#define RANKEX_PROFILE_SHARD_WINDOW_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "profile/shard/fields.h"

namespace rankex {

struct Window {
  size_t size = 0;
  // Gives the values of some inputs at some rows: those of each source of a field in turn. They
  // last until the next call.
  std::function<absl::StatusOr<std::vector<WindowValues>>(absl::Span<const uint32_t> inputs,
                                                          absl::Span<const uint32_t> rows)>
      gather;
  // Without that, one for each input, with all the rows.
  std::vector<WindowValues> values;
  // What to tell of each hit.
  bool with_features = false;
  bool with_explanation = false;
  bool with_record = false;
};

// What the engine gives a profile. An input's number is its place among the fields and then the
// features.
class WindowInputs {
 public:
  WindowInputs() = default;
  explicit WindowInputs(const CompiledProfile& profile);

  const std::vector<IndexField>& fields() const { return fields_; }
  const std::vector<Input>& features() const { return features_; }
  const std::vector<uint32_t>& all() const { return all_; }
  // The one that gives this column, if any does.
  std::optional<uint32_t> Find(const std::string& column) const;

  // Gives the documents the columns of these inputs. A window that does not gather has only all.
  absl::Status Load(absl::Span<const uint32_t> inputs, const Window& window,
                    const std::function<absl::Status()>& interrupt, WindowPart& part) const;

 private:
  // The engine's values as a gatherer would have given them.
  absl::StatusOr<std::vector<WindowValues>> BySource(const std::vector<WindowValues>& given) const;

  const BoundProfile* profile_ = nullptr;
  std::vector<IndexField> fields_;
  std::vector<Input> features_;
  std::vector<uint32_t> all_;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_WINDOW_H_
