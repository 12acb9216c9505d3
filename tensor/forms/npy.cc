#include "tensor/forms/npy.h"

#include <utf8proc.h>
#include <zip.h>

#include <algorithm>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unpack.h"

namespace rankex {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
constexpr size_t kMaxRank = 64;  // NumPy's own limit.

struct Header {
  DataType type = DataType::kFloat;
  Shape shape;
  bool fortran_order = false;
  bool big_endian = false;
  size_t unit = 1;   // The bytes of a number, or of one character of a string.
  size_t width = 0;  // The bytes of an element.
};

// In the header's Python dictionary, what lies between `start` and the next `end`.
absl::string_view Between(absl::string_view text, absl::string_view start, char end) {
  const size_t found = text.find(start);
  if (found == absl::string_view::npos) return "?";
  text.remove_prefix(found + start.size());
  return text.substr(0, text.find(end));
}

absl::StatusOr<Header> ParseHeader(absl::string_view written) {
  const std::string text = absl::StrReplaceAll(written, {{" ", ""}, {"\"", "'"}});
  Header header;
  header.fortran_order = absl::StrContains(text, "'fortran_order':True");
  for (const absl::string_view size :
       absl::StrSplit(Between(text, "'shape':(", ')'), ',', absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &header.shape.emplace_back())) {
      return Invalid("its header has no shape");
    }
  }
  if (header.shape.size() > kMaxRank || !CountElements(header.shape)) {
    return Invalid("no array has the shape ", Shorten(PrintShape(header.shape), 100));
  }

  const absl::string_view descr = Between(text, "'descr':'", '\'');
  if (absl::StartsWith(descr, "|O")) {
    return Invalid("it holds Python objects; convert them first, as with array.astype(str)");
  }
  uint32_t size = 0;
  if (descr.size() > 2 && absl::SimpleAtoi(descr.substr(2), &size)) {
    header.big_endian = descr[0] == '>';
    if (descr[1] == 'U' || descr[1] == 'S') {
      header.type = DataType::kString;
      header.unit = descr[1] == 'U' ? 4 : 1;
      header.width = header.unit * size;
      if (size > 0) return header;
    }
    for (const DataTypeInfo& info : DataTypes()) {
      if (info.kind != descr[1] || info.size != size || size == 0) continue;
      header.type = info.type;
      header.unit = header.width = size;
      return header;
    }
  }
  return Invalid("its elements are ", descr == "?" ? "records" : Quote(descr),
                 ", and not numbers, bools or strings");
}

// Little-endian, and with the last axis varying fastest.
std::string InUsualOrder(const Header& header, absl::string_view bytes) {
  std::string ordered(bytes);
  const size_t count = bytes.size() / header.width;
  for (size_t from = 0; header.fortran_order && from < count; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t size : header.shape) {
      to = to * size + rest % size;
      rest /= size;
    }
    std::memcpy(&ordered[to * header.width], &bytes[from * header.width], header.width);
  }
  for (size_t i = 0; header.big_endian && i < ordered.size(); i += header.unit) {
    std::reverse(ordered.begin() + i, ordered.begin() + i + header.unit);
  }
  return ordered;
}

absl::StatusOr<std::string> DecodeString(absl::string_view element, size_t unit) {
  std::string text(unit == 1 ? element : "");
  for (size_t i = 0; unit == 4 && i < element.size(); i += 4) {
    utf8proc_int32_t point = 0;
    std::memcpy(&point, &element[i], 4);
    if (!utf8proc_codepoint_valid(point)) return Invalid("a string is not valid Unicode");
    utf8proc_uint8_t encoded[4];
    text.append(reinterpret_cast<char*>(encoded), utf8proc_encode_char(point, encoded));
  }
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

// Nothing if the text is not UTF-8.
std::optional<std::string> ToUtf32(absl::string_view text) {
  std::string wide;
  while (!text.empty()) {
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), text.size(), &point);
    if (size <= 0) return std::nullopt;
    wide.append(reinterpret_cast<char*>(&point), 4);
    text.remove_prefix(size);
  }
  return wide;
}

// The descr and the bytes. Strings that are not all UTF-8 are written as bytes.
std::pair<std::string, std::string> EncodeStrings(const std::vector<std::string>& strings) {
  const bool unicode =
      std::ranges::all_of(strings, [](const auto& s) { return ToUtf32(s).has_value(); });
  std::vector<std::string> elements = strings;
  size_t width = unicode ? 4 : 1;
  for (std::string& element : elements) {
    if (unicode) element = ToUtf32(element).value_or("");
    width = std::max(width, element.size());
  }
  for (std::string& element : elements) element.resize(width);
  return {unicode ? absl::StrCat("<U", width / 4) : absl::StrCat("|S", width),
          absl::StrJoin(elements, "")};
}

}  // namespace

absl::StatusOr<NdArray> DecodeNpy(const FileBytes& file) {
  RANKEX_RETURN_IF_ERROR(RefuseLfsPointer(file.bytes));
  absl::string_view bytes = file.bytes;
  if (absl::StartsWith(bytes, "PK")) return Invalid("this is an .npz archive, not one .npy array");
  if (!absl::ConsumePrefix(&bytes, kMagic) || bytes.size() < 6) {
    return Invalid("this is not a .npy file; write one with numpy.save");
  }
  uint32_t length = 0;
  const size_t length_size = bytes[0] == 1 ? 2 : 4;
  std::memcpy(&length, &bytes[2], length_size);
  bytes.remove_prefix(2 + length_size);
  if (length > bytes.size()) return Invalid("its header is cut short");
  RANKEX_ASSIGN_OR_RETURN(const Header header, ParseHeader(bytes.substr(0, length)));
  bytes.remove_prefix(length);

  NdArray array{header.type, header.shape, {file.owner, bytes.data()}};
  if (bytes.size() / header.width != array.size() || bytes.size() % header.width != 0) {
    return Invalid("it has ", bytes.size(), " bytes of elements, which does not fit the shape ",
                   PrintShape(array.shape));
  }
  if (header.fortran_order || header.big_endian) {
    const auto ordered = std::make_shared<const std::string>(InUsualOrder(header, bytes));
    bytes = *ordered;
    array.data = {ordered, ordered->data()};
  }
  for (size_t i = 0; array.type == DataType::kString && i < bytes.size(); i += header.width) {
    RANKEX_ASSIGN_OR_RETURN(array.strings.emplace_back(),
                            DecodeString(bytes.substr(i, header.width), header.unit));
  }
  return array;
}

std::string EncodeNpy(const NdArray& array) {
  if (array.type == DataType::kBFloat16) {
    return EncodeNpy({DataType::kFloat, array.shape, array.ToCells(CellType::kFloat)});
  }
  const DataTypeInfo& info = Info(array.type);
  std::string descr =
      absl::StrCat(info.size == 1 ? "|" : "<", std::string(1, info.kind), info.size);
  std::string elements(static_cast<const char*>(array.data.get()), array.size() * info.size);
  if (array.type == DataType::kString) std::tie(descr, elements) = EncodeStrings(array.strings);

  std::string header =
      absl::StrCat("{'descr': '", descr, "', 'fortran_order': False, 'shape': (",
                   absl::StrJoin(array.shape, ", "), array.shape.size() == 1 ? "," : "", "), }");
  const size_t before = kMagic.size() + 4;
  header.append(kHeaderAlignment - 1 - (before + header.size()) % kHeaderAlignment, ' ');
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                          static_cast<char>(header.size() >> 8)};
  return absl::StrCat(kMagic, version_and_length, header, elements);
}

absl::StatusOr<std::map<std::string, NdArray>> ReadNpz(const std::string& path, size_t most_bytes) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, ReadBytes(path));
  RANKEX_RETURN_IF_ERROR(At(path, RefuseLfsPointer(file.bytes)));
  zip_source_t* source = zip_source_buffer_create(file.bytes.data(), file.bytes.size(), 0, nullptr);
  zip_t* archive = source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, nullptr);
  if (archive == nullptr) {
    zip_source_free(source);
    return Invalid(path, ": this is not an .npz archive; write one with numpy.savez");
  }
  const absl::Cleanup closer = [archive] { zip_discard(archive); };

  std::map<std::string, NdArray> arrays;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive, i, 0, &entry) != 0)
      return Invalid(path, ": ", zip_strerror(archive));
    const std::string place = absl::StrCat(path, ": ", Quote(entry.name));
    if (entry.size > most_bytes) return Invalid(place, " unpacks to more than the limit allows");
    most_bytes -= entry.size;
    const std::shared_ptr<void> bytes = AllocateCells(CellType::kInt8, entry.size);
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(archive, i, 0),
                                                                   zip_fclose);
    // Reading past the end is what has the checksum verified.
    char past = 0;
    if (!member ||
        zip_fread(member.get(), bytes.get(), entry.size) != static_cast<zip_int64_t>(entry.size) ||
        zip_fread(member.get(), &past, 1) != 0) {
      return Invalid(place, " is damaged");
    }
    absl::StatusOr<NdArray> array =
        DecodeNpy({{static_cast<char*>(bytes.get()), entry.size}, bytes});
    if (!array.ok()) return At(place, array.status());
    arrays[std::string(absl::StripSuffix(entry.name, ".npy"))] = *std::move(array);
  }
  return arrays;
}

}  // namespace rankex
