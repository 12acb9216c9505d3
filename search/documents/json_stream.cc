#include "search/documents/json_stream.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/encoding.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {

absl::StatusOr<std::unique_ptr<JsonStream>> JsonStream::Open(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(std::unique_ptr<TextStream> text, TextStream::Open(path));
  return std::make_unique<JsonStream>(std::move(text));
}

std::string JsonStream::Place() const {
  return absl::StrCat(text_->name(), ":", object_line_,
                      shares_line_ ? absl::StrCat(": object ", number_) : "");
}

void JsonStream::Rewind() {
  text_->Rewind();
  in_array_ = false;
  not_a_line_ = number_ = 0;
  line_ = 1;
}

void JsonStream::Skip(size_t bytes) {
  const absl::string_view skipped = rest().substr(0, bytes);
  for (size_t i = skipped.find('\n'); i != absl::string_view::npos; i = skipped.find('\n', i + 1)) {
    ++line_;
  }
  text_->Skip(skipped.size());
  not_a_line_ -= std::min(not_a_line_, skipped.size());
}

void JsonStream::SkipSeparators() {
  while (text_->Has(1)) {
    const char c = rest()[0];
    if (c == kByteOrderMark[0] && text_->Has(3) && absl::StartsWith(rest(), kByteOrderMark)) {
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
  if (end == absl::string_view::npos && rest().size() < kChunkBytes && text_->Fill()) {
    end = rest().find('\n');
  }
  const absl::string_view line = rest().substr(0, end);
  const absl::string_view object = absl::StripSuffix(absl::StripTrailingAsciiWhitespace(line), ",");
  const std::optional<JsonValue> value =
      absl::EndsWith(object, "}") ? parser_.TryParse(object) : std::nullopt;
  if (value) {
    text_->Skip(line.size());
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
  absl::string_view text = rest();
  const auto has_more = [&] {
    const bool more = text_->Has(size + 1);
    text = rest();
    return more;
  };
  for (; size < text.size() || has_more(); ++size) {
    const char c = text[size];
    if (in_string) {
      if (c == '\n') break;
      if (c == '\\') ++size;
      in_string = c != '"';
    } else if (c == '{' || c == '[') {
      if (after_value && text[size - 1] == '\n') break;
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
  if (!text_->Has(1)) {
    RANKEX_RETURN_IF_ERROR(text_->status());
    if (!in_array_) return std::optional<JsonValue>();
    return absl::DataLossError(
        absl::StrCat(text_->name(), ": the file ends before its array does"));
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
  RANKEX_RETURN_IF_ERROR(text_->status());
  // What is left of a line whose brackets closed too early is part of the same fault.
  const absl::string_view tail = rest().substr(0, rest().find('\n'));
  if (!in_array_ && !absl::StartsWith(absl::StripLeadingAsciiWhitespace(tail), "{"))
    Skip(tail.size());
  return At(Place(),
            parser_.Parse(absl::StripTrailingAsciiWhitespace(text), object_line_).status());
}

}  // namespace rankex
