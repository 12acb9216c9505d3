// The objects of a JSON file, one at a time and in bounded memory. The file may hold a line for
// each, an array of them, or pretty-printed ones in a row; and it may be compressed with gzip.

#ifndef RANKEX_SEARCH_DOCUMENTS_JSON_STREAM_H_
#define RANKEX_SEARCH_DOCUMENTS_JSON_STREAM_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/json.h"

struct gzFile_s;

namespace rankex {

class JsonStream {
 public:
  // How much of a file is read at a time.
  static constexpr size_t kChunkBytes = size_t{1} << 18;

  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<JsonStream>> Open(const std::string& path);
  JsonStream(std::string name, std::string text);
  ~JsonStream();

  // The next object, valid until the next call; nothing at the end. An InvalidArgument error is
  // about one object, and reading may go on after it. After any other it may not.
  absl::StatusOr<std::optional<JsonValue>> Next();

  // Of the last object: its first line, its number from 1, and "docs.jsonl:12".
  size_t line() const { return object_line_; }
  size_t number() const { return number_; }
  std::string Place() const;

  // What is read after Hold(), which must come first, is read again after Rewind().
  void Hold() { holding_ = true; }
  void Rewind();

 private:
  // Reads more of the file, and says whether there was any.
  bool Fill();
  bool Has(size_t bytes);
  absl::string_view rest() const { return absl::string_view(buffer_).substr(position_); }
  void Skip(size_t bytes);
  void SkipSeparators();
  std::optional<JsonValue> TryLine();
  size_t MeasureObject();

  std::string name_;
  gzFile_s* file_ = nullptr;
  absl::Status file_status_;
  JsonParser parser_;
  std::string buffer_;
  size_t position_ = 0;
  bool holding_ = false;
  bool in_array_ = false;
  size_t not_a_line_ = 0;  // Bytes ahead that are known not to be one object on a line.
  size_t line_ = 1;
  size_t object_line_ = 1;
  size_t number_ = 0;
  bool shares_line_ = false;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_JSON_STREAM_H_
