#include "cli/serve/http.h"

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/decompressor.h"
#include "base/scalars.h"
#include "base/text.h"

namespace rankex::cli::serve {

Refusal BodyTooLarge(size_t limit) {
  return Refusal(413, "the body has more than the limit of ", limit, " bytes (--max-body-bytes)");
}

absl::string_view Request::Header(absl::string_view name) const { return ValueOf(headers, name); }

Pairs Request::Parameters() const {
  return ParseForm(absl::ClippedSubstr(target, path().size() + 1));
}

std::string Request::Content(size_t most_bytes) const {
  const absl::string_view encoding = Header("content-encoding");
  if (encoding.empty() || encoding == "identity") return body;
  if (!absl::EqualsIgnoreCase(encoding, "gzip"))
    throw Refusal(415, "the only Content-Encoding is gzip, not ", Quote(encoding));
  std::optional<Decompressor> gzip = Decompressor::For(body);
  if (!gzip || !body.starts_with("\x1f\x8b"))
    throw Refusal(400, "the body is not gzip, as its Content-Encoding says");
  std::string content;
  std::array<char, 1 << 14> piece;
  for (absl::string_view rest = body; !gzip->is_done();) {
    const absl::StatusOr<size_t> filled = gzip->Step(rest, true, absl::MakeSpan(piece));
    if (!filled.ok()) throw Refusal(400, "the body: ", filled.status().message());
    if (content.append(piece.data(), *filled).size() > most_bytes) throw BodyTooLarge(most_bytes);
  }
  return content;
}

absl::string_view ValueOf(const Pairs& pairs, absl::string_view name) {
  absl::string_view last;
  for (const auto& [key, value] : pairs) {
    if (key == name) last = value;
  }
  return last;
}

std::string Unescape(absl::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::optional<char> byte = text[i] == '%' ? ParseHexByte(text.substr(i + 1, 2)) : text[i];
    if (!byte) throw Refusal(400, "a % must be written as %25, in ", Quote(Shorten(text, 80)));
    plain += *byte;
    if (text[i] == '%') i += 2;
  }
  if (!IsUtf8(plain)) throw Refusal(400, Quote(Shorten(text, 80)), " is not UTF-8");
  return plain;
}

Pairs ParseForm(absl::string_view text) {
  Pairs pairs;
  for (const absl::string_view piece : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    const std::string spaced = absl::StrReplaceAll(piece, {{"+", " "}});
    const size_t sign = std::min(spaced.find('='), spaced.size());
    pairs.emplace_back(Unescape(spaced.substr(0, sign)),
                       Unescape(absl::ClippedSubstr(spaced, sign + 1)));
  }
  return pairs;
}

}  // namespace rankex::cli::serve
