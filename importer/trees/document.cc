#include "importer/trees/document.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "tensor/cells.h"

namespace rankex::trees {
namespace {

using Json = nlohmann::json;

// The UBJSON reader recurses, and XGBoost's files are under ten levels deep.
constexpr size_t kMaxUbjsonDepth = 100;
// What an entry's `key` can address.
constexpr size_t kMaxEntries = size_t{1} << 28;

// Puts quotes around NaN and the infinities, which JSON lacks. Empty if there are none.
std::string QuoteNonFinite(absl::string_view text) {
  std::string quoted;
  size_t copied = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (absl::ascii_isalpha(text[at])) {
      const size_t begin = at > 0 && text[at - 1] == '-' ? at - 1 : at;
      const size_t letter = at;
      while (at + 1 < text.size() && absl::ascii_isalpha(text[at + 1])) ++at;
      const absl::string_view word = text.substr(letter, at + 1 - letter);
      if (word != "NaN" && word != "nan" && word != "Infinity" && word != "inf") continue;
      absl::StrAppend(&quoted, text.substr(copied, begin - copied), "\"",
                      text.substr(begin, at + 1 - begin), "\"");
      copied = at + 1;
    }
  }
  if (copied > 0) absl::StrAppend(&quoted, text.substr(copied));
  return quoted;
}

}  // namespace

// Takes nlohmann's parse events.
class Document::Builder {
 public:
  // A typed UBJSON array of nulls takes no bytes for its elements, so the entries are bounded too.
  Builder(size_t bytes, size_t max_depth)
      : max_entries_(std::min(bytes + 1, kMaxEntries)), max_depth_(max_depth) {}

  absl::StatusOr<Document> Finish(bool parsed) {
    if (!parsed) return Invalid(error_);
    return std::move(document_);
  }

  bool null() { return Add(Kind::kNull, 0); }
  bool boolean(bool value) { return Add(Kind::kNumber, value ? 1 : 0); }
  bool number_integer(int64_t value) { return Add(Kind::kNumber, static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) { return Add(Kind::kNumber, static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) { return Add(Kind::kNumber, value); }
  bool string(const std::string& text) { return Add(Kind::kText, Intern(text)); }
  bool binary(const Json::binary_t& /*bytes*/) { return null(); }
  bool start_object(size_t /*size*/) { return Open(Kind::kObject); }
  bool start_array(size_t /*size*/) { return Open(Kind::kArray); }
  bool end_object() { return end_array(); }

  bool end_array() {
    document_.entries_[open_.back()].end = document_.entries_.size();
    open_.pop_back();
    return true;
  }

  bool key(const std::string& text) {
    key_ = Intern(text);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) {
    absl::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);  // The exception's name.
    error_ = std::string(message.substr(0, message.find("; last ")));
    return false;
  }

 private:
  uint32_t Intern(const std::string& text) {
    const auto [place, is_new] = text_ids_.try_emplace(text, document_.texts_.size());
    if (is_new) document_.texts_.push_back(text);
    return place->second;
  }

  bool Add(Kind kind, double number) {
    const auto end = static_cast<uint32_t>(document_.entries_.size() + 1);
    document_.entries_.push_back(Entry{number, end, key_, kind});
    return end <= max_entries_ || Fail("the file holds too many values");
  }

  bool Open(Kind kind) {
    open_.push_back(document_.entries_.size());
    return Add(kind, 0) && (open_.size() <= max_depth_ || Fail("values are nested too deeply"));
  }

  bool Fail(const char* message) {
    error_ = message;
    return false;
  }

  const size_t max_entries_;
  const size_t max_depth_;
  Document document_;
  absl::flat_hash_map<std::string, uint32_t> text_ids_;
  std::vector<size_t> open_;
  uint32_t key_ = 0;
  std::string error_ = "the file is not valid";
};

bool Document::IsUbjson(absl::string_view bytes) {
  return bytes.size() > 1 && bytes[0] == '{' && absl::StrContains("iUIlL#$", bytes[1]);
}

absl::StatusOr<Document> Document::ParseJson(absl::string_view text) {
  const std::string quoted = QuoteNonFinite(text);
  const absl::string_view json = quoted.empty() ? text : quoted;
  Builder builder(json.size(), SIZE_MAX);
  return builder.Finish(Json::sax_parse(json.data(), json.data() + json.size(), &builder));
}

absl::StatusOr<Document> Document::ParseUbjson(absl::string_view bytes) {
  Builder builder(bytes.size(), kMaxUbjsonDepth);
  return builder.Finish(Json::sax_parse(bytes.data(), bytes.data() + bytes.size(), &builder,
                                        Json::input_format_t::ubjson));
}

Value Document::root() const { return {this, 0, "the file"}; }

Value Value::operator[](absl::string_view key) const {
  if (!is_object()) return {nullptr, 0, *this ? key : key_};
  const std::deque<Document::Entry>& entries = document_->entries_;
  for (uint32_t at = index_ + 1; at < entry().end; at = entries[at].end) {
    if (document_->texts_[entries[at].key] == key) return {document_, at, key};
  }
  return {nullptr, 0, key};
}

absl::Status Value::Expected(absl::string_view what) const {
  return *this ? Invalid(key_, ": expected ", what) : Invalid(key_, " is missing");
}

absl::StatusOr<double> Value::Number() const {
  if (kind() == Document::Kind::kNumber) return entry().number;
  double number = 0;
  if (is_text() && absl::SimpleAtod(*Text(), &number)) return number;
  return Expected("a number");
}

absl::StatusOr<int64_t> Value::Integer(int64_t least, int64_t most) const {
  RANKEX_ASSIGN_OR_RETURN(const double number, Number());
  return ToInteger(number, least, most, key_);
}

absl::StatusOr<std::vector<double>> Value::Numbers() const {
  if (!is_array()) return Expected("an array");
  std::vector<double> numbers;
  numbers.reserve(entry().end - index_ - 1);
  for (uint32_t at = index_ + 1; at < entry().end; ++at) {
    RANKEX_ASSIGN_OR_RETURN(numbers.emplace_back(), Value(document_, at, key_).Number());
  }
  return numbers;
}

absl::StatusOr<std::string> Value::Text() const {
  if (!is_text()) return Expected("a string");
  return document_->texts_[static_cast<size_t>(entry().number)];
}

absl::StatusOr<std::vector<std::string>> Value::Texts() const {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> items, Items());
  std::vector<std::string> texts;
  for (const Value& item : items) {
    RANKEX_ASSIGN_OR_RETURN(texts.emplace_back(), item.Text());
  }
  return texts;
}

absl::StatusOr<std::vector<Value>> Value::Items() const {
  if (!is_array() && !is_object()) return Expected("an array");
  const std::deque<Document::Entry>& entries = document_->entries_;
  std::vector<Value> items;
  for (uint32_t at = index_ + 1; at < entry().end; at = entries[at].end) {
    items.push_back({document_, at, is_array() ? key_ : document_->texts_[entries[at].key]});
  }
  return items;
}

absl::StatusOr<int64_t> ToInteger(double number, int64_t least, int64_t most,
                                  absl::string_view name) {
  if (number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
      number == std::floor(number)) {
    return static_cast<int64_t>(number);
  }
  return Invalid(name, " is ", PrintNumber(number), ", not a whole number from ", least, " to ",
                 most);
}

}  // namespace rankex::trees
