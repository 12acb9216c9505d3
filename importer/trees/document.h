// JSON and UBJSON as the tree libraries write them: nested to any depth, and with bare NaN and
// infinities. Values sit in one flat list, so nothing recurses and a large model loads quickly.

#ifndef RANKEX_IMPORTER_TREES_DOCUMENT_H_
#define RANKEX_IMPORTER_TREES_DOCUMENT_H_

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex::trees {

class Value;

class Document {
 public:
  static bool IsUbjson(absl::string_view bytes);
  static absl::StatusOr<Document> ParseJson(absl::string_view text);
  static absl::StatusOr<Document> ParseUbjson(absl::string_view bytes);

  // Valid for as long as the document stays where it is.
  Value root() const;

 private:
  friend class Value;
  class Builder;

  enum class Kind : uint8_t { kNull, kNumber, kText, kArray, kObject };
  struct Entry {
    double number = 0;  // For a text, its position in `texts_`.
    uint32_t end = 0;   // The entry after this one and all that it holds.
    uint32_t key : 29;
    Kind kind : 3;
  };

  // A vector would hold them up to three times over as it grows.
  std::deque<Entry> entries_;
  std::vector<std::string> texts_;
};

// A place in a document. An absent member is null, so lookups may be chained; an error names the
// member that was asked for.
class Value {
 public:
  // `key` must outlive the result.
  Value operator[](absl::string_view key) const;

  // Whether it is present and not null.
  explicit operator bool() const { return kind() != Document::Kind::kNull; }
  bool is_text() const { return kind() == Document::Kind::kText; }
  bool is_array() const { return kind() == Document::Kind::kArray; }
  bool is_object() const { return kind() == Document::Kind::kObject; }

  // These take a number in quotes too, and a Boolean as 0 or 1.
  absl::StatusOr<double> Number() const;
  absl::StatusOr<int64_t> Integer(int64_t least, int64_t most) const;
  absl::StatusOr<std::vector<double>> Numbers() const;

  absl::StatusOr<std::string> Text() const;
  absl::StatusOr<std::vector<std::string>> Texts() const;
  // The elements of an array, or the members of an object.
  absl::StatusOr<std::vector<Value>> Items() const;
  absl::string_view key() const { return key_; }

 private:
  friend class Document;
  Value(const Document* document, uint32_t index, absl::string_view key)
      : document_(document), index_(index), key_(key) {}

  const Document::Entry& entry() const { return document_->entries_[index_]; }
  Document::Kind kind() const { return document_ ? entry().kind : Document::Kind::kNull; }
  absl::Status Expected(absl::string_view what) const;

  const Document* document_;  // Null for an absent member.
  uint32_t index_;
  absl::string_view key_;
};

// `number` as an integer, or an error about `name` unless it is a whole one in [least, most].
absl::StatusOr<int64_t> ToInteger(double number, int64_t least, int64_t most,
                                  absl::string_view name);

}  // namespace rankex::trees

#endif  // RANKEX_IMPORTER_TREES_DOCUMENT_H_
