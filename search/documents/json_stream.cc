#include "search/documents/json_stream.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/file.h"
#include "base/opened_files.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/unpack.h"

namespace rankex {
namespace {

constexpr size_t kMaxBufferBytes = size_t{1} << 30;
constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

absl::StatusOr<std::unique_ptr<JsonStream>> JsonStream::Open(const std::string& path) {
  auto stream = std::make_unique<JsonStream>(path == "-" ? "<stdin>" : path, "");
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // zlib passes a file that is not compressed through.
  stream->file_ = file < 0 ? nullptr : gzdopen(file, "rb");
  if (stream->file_ == nullptr) {
    return absl::NotFoundError(
        absl::StrCat(path, ": cannot open: ", std::generic_category().message(errno)));
  }
  OpenedFiles::Note(path, file);
  stream->Fill();
  RANKEX_RETURN_IF_ERROR(At(path, RefuseLfsPointer(stream->buffer_)));
  if (stream->buffer_.starts_with("\xFF\xFE") || stream->buffer_.starts_with("\xFE\xFF")) {
    while (stream->Fill()) {
    }
    absl::StatusOr<std::string> text = DecodeText(stream->buffer_);
    if (!text.ok()) return At(path, text.status());
    stream->buffer_ = *std::move(text);
  }
  if (absl::StrContains(absl::string_view(stream->buffer_).substr(0, 2), '\0')) {
    return Invalid(path, ": this is neither UTF-8, nor UTF-16 with a byte-order mark");
  }
  return stream;
}

JsonStream::JsonStream(std::string name, std::string text)
    : name_(std::move(name)), buffer_(std::move(text)) {}

JsonStream::~JsonStream() {
  if (file_ != nullptr) gzclose(file_);
}

std::string JsonStream::Place() const {
  return absl::StrCat(name_, ":", object_line_,
                      shares_line_ ? absl::StrCat(": object ", number_) : "");
}

void JsonStream::Rewind() {
  holding_ = in_array_ = false;
  position_ = not_a_line_ = number_ = 0;
  line_ = 1;
}

bool JsonStream::Fill() {
  if (file_ == nullptr || !file_status_.ok()) return false;
  if (!holding_) buffer_.erase(0, std::exchange(position_, 0));
  const size_t end = buffer_.size();
  if (end > kMaxBufferBytes) {
    file_status_ = absl::ResourceExhaustedError(
        absl::StrCat(Place(), ": the object is larger than the limit of 1 GiB"));
    return false;
  }
  buffer_.resize(end + kChunkBytes);
  const int count = gzread(file_, buffer_.data() + end, kChunkBytes);
  buffer_.resize(end + std::max(count, 0));
  int code = Z_OK;
  const absl::string_view message = gzerror(file_, &code);
  if (code != Z_OK) {
    file_status_ = absl::DataLossError(
        absl::StrCat(name_, ": cannot read:", message.substr(message.rfind(':') + 1)));
  }
  return count > 0;
}

bool JsonStream::Has(size_t bytes) {
  while (rest().size() < bytes) {
    if (!Fill()) return false;
  }
  return true;
}

void JsonStream::Skip(size_t bytes) {
  const absl::string_view skipped = rest().substr(0, bytes);
  for (size_t i = skipped.find('\n'); i != absl::string_view::npos; i = skipped.find('\n', i + 1)) {
    ++line_;
  }
  position_ += skipped.size();
  not_a_line_ -= std::min(not_a_line_, skipped.size());
}

void JsonStream::SkipSeparators() {
  while (Has(1)) {
    const char c = rest()[0];
    if (c == kByteOrderMark[0] && Has(3) && absl::StartsWith(rest(), kByteOrderMark)) {
      Skip(kByteOrderMark.size());
      continue;
    }
    if (c == (in_array_ ? ']' : '[')) {
      in_array_ = !in_array_;
    } else if (!absl::ascii_isspace(c) && c != ',') {
      return;
    }
    Skip(1);
  }
}

// Most files have an object on each line, which saves looking for its end.
std::optional<JsonValue> JsonStream::TryLine() {
  if (not_a_line_ > 0) return std::nullopt;
  size_t end = rest().find('\n');
  if (end == absl::string_view::npos && rest().size() < kChunkBytes && Fill()) {
    end = rest().find('\n');
  }
  const absl::string_view line = rest().substr(0, end);
  const absl::string_view object = absl::StripSuffix(absl::StripTrailingAsciiWhitespace(line), ",");
  const std::optional<JsonValue> value =
      absl::EndsWith(object, "}") ? parser_.TryParse(object) : std::nullopt;
  if (value) {
    position_ += line.size();
  } else {
    not_a_line_ = line.size();
  }
  return value;
}

// The length of the object ahead. One that is cut short ends where a line starts the next.
size_t JsonStream::MeasureObject() {
  size_t depth = 0;
  size_t size = 0;
  bool in_string = false;
  bool after_value = false;
  for (; size < buffer_.size() - position_ || Has(size + 1); ++size) {
    const char c = buffer_[position_ + size];
    if (in_string) {
      if (c == '\n') break;
      if (c == '\\') ++size;
      in_string = c != '"';
    } else if (c == '{' || c == '[') {
      if (after_value && buffer_[position_ + size - 1] == '\n') break;
      ++depth;
      after_value = false;
    } else if (c > ' ') {
      if ((c == '}' || c == ']') && --depth == 0) return size + 1;
      in_string = c == '"';
      after_value = c != ',' && c != ':';
    }
  }
  return std::min(size, rest().substr(0, size).find("\n{"));
}

absl::StatusOr<std::optional<JsonValue>> JsonStream::Next() {
  SkipSeparators();
  shares_line_ = number_ > 0 && object_line_ == line_;
  object_line_ = line_;
  ++number_;
  if (!Has(1)) {
    RANKEX_RETURN_IF_ERROR(file_status_);
    if (!in_array_) return std::optional<JsonValue>();
    return absl::DataLossError(absl::StrCat(name_, ": the file ends before its array does"));
  }
  if (rest()[0] != '{') {
    const absl::string_view line = rest().substr(0, rest().find('\n'));
    absl::Status error =
        Invalid(Place(), ": expected a JSON object, but found ", Quote(line.substr(0, 40)));
    Skip(line.size());
    return error;
  }
  if (const std::optional<JsonValue> value = TryLine()) return value;

  const size_t size = MeasureObject();
  const absl::string_view text = rest().substr(0, size);
  Skip(size);
  if (const std::optional<JsonValue> value = parser_.TryParse(text)) return value;
  RANKEX_RETURN_IF_ERROR(file_status_);
  // What is left of a line whose brackets closed too early is part of the same fault.
  const absl::string_view tail = rest().substr(0, rest().find('\n'));
  if (!in_array_ && !absl::StartsWith(absl::StripLeadingAsciiWhitespace(tail), "{"))
    Skip(tail.size());
  return At(Place(),
            parser_.Parse(absl::StripTrailingAsciiWhitespace(text), object_line_).status());
}

}  // namespace rankex
