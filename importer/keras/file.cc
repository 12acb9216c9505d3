#include "importer/keras/file.h"

#include <zip.h>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/json.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex::keras {
namespace {

using ReadMember = std::function<absl::StatusOr<FileBytes>(const std::string& name)>;

class Archive {
 public:
  Archive(FileBytes file, size_t max_bytes) : file_(std::move(file)), room_(max_bytes) {
    zip_source_t* source =
        zip_source_buffer_create(file_.bytes.data(), file_.bytes.size(), 0, nullptr);
    if (source != nullptr) zip_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
    if (!zip_) zip_source_free(source);
  }

  bool is_open() const { return zip_ != nullptr; }
  bool Has(const char* name) const { return zip_name_locate(zip_.get(), name, 0) >= 0; }

  absl::StatusOr<FileBytes> Read(const std::string& name) {
    zip_stat_t entry;
    if (zip_stat(zip_.get(), name.c_str(), 0, &entry) != 0)
      return Invalid("the archive lacks ", Quote(name));
    if (entry.size > room_)
      return Invalid(Quote(name), " unpacks to more than the limit; --max-model-bytes raises it");
    room_ -= entry.size;
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(
        zip_fopen(zip_.get(), name.c_str(), 0), zip_fclose);
    // Deflate packs no tighter than this.
    constexpr size_t kMostRatio = 1100;
    absl::Status damaged = Invalid(Quote(name), " is damaged: its size or its checksum is wrong");
    if (!member || entry.size > kMostRatio * file_.bytes.size()) return damaged;
    const std::shared_ptr<void> bytes = AllocateCells(CellType::kInt8, entry.size);
    // Reading past the end is what has the checksum verified.
    char past = 0;
    if (zip_fread(member.get(), bytes.get(), entry.size) != static_cast<zip_int64_t>(entry.size) ||
        zip_fread(member.get(), &past, 1) != 0) {
      return damaged;
    }
    return FileBytes{{static_cast<char*>(bytes.get()), entry.size}, bytes};
  }

 private:
  FileBytes file_;
  size_t room_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

absl::Status SetVersion(std::string text, File& file) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, '.');
  if (parts.size() < 2 || !absl::SimpleAtoi(parts[0], &file.version.first) ||
      !absl::SimpleAtoi(parts[1], &file.version.second) || file.version.first < 2) {
    return Invalid("the file's keras_version is ", Quote(text), "; those from 2.0 on are read");
  }
  file.version_text = std::move(text);
  return absl::OkStatus();
}

absl::StatusOr<File> ReadH5(absl::string_view bytes) {
  File file{.is_h5 = true};
  RANKEX_ASSIGN_OR_RETURN(file.weights, ReadHdf5(bytes));
  const auto text = [&](const char* name) {
    const auto found = file.weights.find(name);
    return found == file.weights.end() || found->second.strings.empty() ? ""
                                                                        : found->second.strings[0];
  };
  file.config = text("@model_config");
  if (file.config.empty()) {
    return Invalid(
        "this HDF5 file has no model, at most its weights; save the model with "
        "model.save(\"model.keras\")");
  }
  RANKEX_RETURN_IF_ERROR(SetVersion(text("@keras_version"), file));
  file.read_asset = [](const std::string&) -> absl::StatusOr<std::string> {
    return Invalid("an .h5 file does not hold it; save the model as .keras");
  };
  return file;
}

absl::StatusOr<File> ReadMembers(const FileBytes& config, const ReadMember& read) {
  File file;
  RANKEX_ASSIGN_OR_RETURN(file.config, DecodeText(config.bytes));
  RANKEX_ASSIGN_OR_RETURN(const FileBytes metadata, read("metadata.json"));
  JsonParser parser;
  const absl::StatusOr<JsonValue> json = parser.Parse(metadata.bytes);
  RANKEX_RETURN_IF_ERROR(At("metadata.json", json.status()));
  const std::optional<JsonValue> version = json->Find("keras_version");
  RANKEX_RETURN_IF_ERROR(SetVersion(version ? version->ToText() : "", file));
  RANKEX_ASSIGN_OR_RETURN(const FileBytes weights, read("model.weights.h5"));
  absl::StatusOr<Hdf5Contents> contents = ReadHdf5(weights.bytes);
  RANKEX_RETURN_IF_ERROR(At("model.weights.h5", contents.status()));
  file.weights = *std::move(contents);
  file.read_asset = [read](const std::string& name) -> absl::StatusOr<std::string> {
    RANKEX_ASSIGN_OR_RETURN(const FileBytes asset, read("assets/" + name));
    return std::string(asset.bytes);
  };
  return file;
}

}  // namespace

bool IsZip(absl::string_view bytes) { return absl::StartsWith(bytes, "PK\x03\x04"); }

absl::StatusOr<File> ReadFile(const ModelFile& model, size_t max_bytes) {
  const absl::string_view bytes = model.contents.bytes;
  if (absl::StartsWith(bytes, kHdf5Mark)) return ReadH5(bytes);
  if (!IsZip(bytes)) {
    return ReadMembers(model.contents, [path = model.path, max_bytes](const std::string& name) {
      absl::StatusOr<FileBytes> member = ReadCompanion(path, name);
      if (member.ok() && member->bytes.size() > max_bytes)
        member = Invalid(name, " is beyond the limit of ", max_bytes, " bytes");
      return member;
    });
  }
  const auto archive = std::make_shared<Archive>(model.contents, max_bytes);
  if (!archive->is_open())
    return Invalid("this zip archive is cut short or damaged: its list of files cannot be read");
  if (!archive->Has("config.json")) {
    return Invalid(
        "this is a zip archive, but no .keras file. Export a PyTorch model with torch.onnx.export; "
        "unpack anything else");
  }
  RANKEX_ASSIGN_OR_RETURN(const FileBytes config, archive->Read("config.json"));
  return ReadMembers(config, [archive](const std::string& name) { return archive->Read(name); });
}

}  // namespace rankex::keras
