// The fields of a search engine's index, and how their values become a profile's columns.

#ifndef RANKEX_PROFILE_SHARD_FIELDS_H_
#define RANKEX_PROFILE_SHARD_FIELDS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "profile/compiled_profile.h"

namespace rankex {

// One field's or feature's values for the documents of a window, in the engine's memory.
struct WindowValues {
  // Those of <rankex/shard.h>, and one for a source that no document has.
  enum class Form : uint8_t { kNumbers, kTensors, kJson, kIntegers, kStrings, kNone };

  Form form = Form::kNumbers;
  absl::Span<char> bytes;
  size_t cell_bytes = 0;  // How many of them are cells of tensors. These come first.
};

// An attribute that a profile reads.
struct IndexField {
  const Field* field = nullptr;
  // If an index may keep the attribute under its own name: "string", "bool", "long", "float",
  // "double" or a tensor type. It then need not come as JSON.
  std::string type;
  // The fed fields that it is made from.
  std::vector<std::string> sources;
  std::vector<FieldType> source_types;
  std::map<std::string, ColumnNeed> columns;  // By feature.
};

// "string", "bool", "long", "float", "double" or a tensor type; otherwise empty.
std::string PlainTypeName(const FieldType& type);

std::vector<IndexField> ListIndexFields(const CompiledProfile& profile);

// Some of a window's documents, by their rows in it. Errors call a document by that row.
struct WindowPart {
  explicit WindowPart(absl::Span<const uint32_t> rows) : rows(rows), documents(rows.size()) {}

  // For the errors of ranking.
  void NameDocuments();

  absl::Span<const uint32_t> rows;
  Documents documents;
  size_t bytes = 0;  // Of the values that have been loaded.
};

// Gives the documents the field's columns, which may lie in the memory of `values`. There is one of
// those for each of its sources.
absl::Status LoadField(const IndexField& field, absl::Span<const WindowValues> values,
                       const BoundProfile& profile, const std::function<absl::Status()>& interrupt,
                       WindowPart& part);
// The same for numbers that are taken as they are.
absl::Status LendNumbers(const std::string& feature, const WindowValues& values,
                         Documents& documents);

// Takes a 32-bit length and that many bytes from the front; nothing if there are too few.
std::optional<absl::string_view> TakeSized(absl::string_view& bytes);
void AppendSized(absl::string_view piece, std::string& bytes);

// A fed JSON value in the form that an index stores; empty if it means that the field is not set.
absl::StatusOr<std::string> PackFedTensor(const TensorType& type, absl::string_view json);
// A list that gives the same tensor if it is fed.
absl::StatusOr<std::string> UnpackStoredTensor(const TensorType& type, absl::string_view packed);
// The type of a field that holds such tensors.
absl::StatusOr<TensorType> ParseFieldType(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_FIELDS_H_
