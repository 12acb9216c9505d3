// The objects of a JSON file, one at a time and in bounded memory. The file may hold a line for
// each, an array of them, or pretty-printed ones in a row.

#ifndef RANKEX_SEARCH_DOCUMENTS_JSON_STREAM_H_
#define RANKEX_SEARCH_DOCUMENTS_JSON_STREAM_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/json.h"
#include "base/text_stream.h"

namespace rankex {

class JsonStream {
 public:
  static constexpr size_t kChunkBytes = TextStream::kChunkBytes;

  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<JsonStream>> Open(const std::string& path);
  explicit JsonStream(std::unique_ptr<TextStream> text) : text_(std::move(text)) {}
  JsonStream(std::string name, std::string text)
      : JsonStream(std::make_unique<TextStream>(std::move(name), std::move(text))) {}

  // The next object, valid until the next call; nothing at the end. An InvalidArgument error is
  // about one object, and reading may go on after it. After any other it may not.
  absl::StatusOr<std::optional<JsonValue>> Next();

  // Of the last object: its number from 1, and "docs.jsonl:12".
  size_t number() const { return number_; }
  std::string Place() const;

  TextStream& text() { return *text_; }
  void Rewind();

 private:
  absl::string_view rest() const { return text_->rest(); }
  void Skip(size_t bytes);
  void SkipSeparators();
  std::optional<JsonValue> TryLine();
  size_t MeasureObject();

  std::unique_ptr<TextStream> text_;
  JsonParser parser_;
  bool in_array_ = false;
  size_t not_a_line_ = 0;  // Bytes ahead that are known not to be one object on a line.
  size_t line_ = 1;
  size_t object_line_ = 1;
  size_t number_ = 0;
  bool shares_line_ = false;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_JSON_STREAM_H_
