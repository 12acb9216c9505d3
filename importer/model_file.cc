#include "importer/model_file.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/unpack.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

// What people have at hand in place of a model that can be read.
struct Lookalike {
  absl::string_view mark;
  size_t offset;
  absl::string_view advice;
};

constexpr absl::string_view kTar = "this is a tar archive; unpack it, and give the model in it";
constexpr absl::string_view kPacked = "only gzip and LZ4 are unpacked; unpack this file first";
constexpr absl::string_view kWebPage = "this is a web page; download the model's raw file";

constexpr Lookalike kLookalikes[] = {
    {"\x80", 0, "this is a Python pickle; save the model in its library's own format"},
    {"TFL3", 4, "this is a TensorFlow Lite model; give the SavedModel that it was made from"},
    {"ORTM", 4, "this is ONNX Runtime's own format; give the .onnx file that it was made from"},
    {{"ustar\0", 6}, 257, kTar},
    {{"ustar  \0", 8}, 257, kTar},
    {"BZh", 0, kPacked},
    {"\xFD"
     "7zXZ",
     0, kPacked},
    {"\x28\xB5\x2F\xFD", 0, kPacked},
    {"<!DOCTYPE", 0, kWebPage},
    {"<!doctype", 0, kWebPage},
};

// The files that stand for the folder that holds them.
constexpr absl::string_view kFolderFiles[] = {"saved_model.pb", "saved_model.pbtxt",
                                              "manifest.json", "config.json"};
constexpr absl::string_view kModelEndings[] = {".cbm",  ".h5", ".keras", ".meta",
                                               ".onnx", ".pb", ".pbtxt", ".ubj"};

// Empty if there is none.
std::string FileOfFolder(const fs::path& folder) {
  std::error_code ignored;
  for (const absl::string_view name : kFolderFiles) {
    if (const fs::path file = folder / std::string(name); fs::exists(file, ignored)) return file;
  }
  // The files of a Yggdrasil model may all start with a prefix.
  const std::vector<std::string> specs =
      FindFiles(folder, "data_spec.pb", Depth::kFolder).value_or(std::vector<std::string>());
  if (specs.size() != 1) return "";
  return absl::StrCat(absl::StripSuffix(specs[0], "data_spec.pb"), "header.pb");
}

// A folder of exported versions or of checkpoints is not one model, but holds some.
absl::Status RefuseFolder(const std::string& path) {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    const fs::path& file = entry->path();
    if (std::ranges::count(kModelEndings, file.extension().string()) > 0 ||
        !FileOfFolder(file).empty()) {
      names.push_back(Quote(file.filename().string()));
    }
  }
  std::ranges::sort(names);
  names.resize(std::min(names.size(), kMostShown));
  return Invalid(
      path, ": this folder is no model, as it has none of ", absl::StrJoin(kFolderFiles, ", "),
      names.empty() ? "" : "; give one of those in it, such as ", absl::StrJoin(names, ", "));
}

absl::Status RefuseLookalike(const ModelFile& file) {
  const absl::string_view bytes = file.contents.bytes;
  if (bytes.empty()) return Invalid("the file is empty");
  const std::string ending = fs::path(file.path).extension();
  if (ending == ".index" || absl::StartsWith(ending, ".data-0")) {
    return Invalid(
        "this is part of a TensorFlow checkpoint, which has no graph; give the .meta file or the "
        "SavedModel's folder, or a graph with --checkpoint");
  }
  for (const auto& [mark, offset, advice] : kLookalikes) {
    if (offset < bytes.size() && absl::StartsWith(bytes.substr(offset), mark))
      return Invalid(advice);
  }
  return absl::OkStatus();
}

fs::path FolderOf(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

bool Leaves(const fs::path& relative) {
  return relative.empty() || relative.is_absolute() || *relative.lexically_normal().begin() == "..";
}

absl::Status Outside(const std::string& name) {
  return Invalid("the file ", Quote(name), " lies outside the model's folder");
}

}  // namespace

absl::StatusOr<ModelFile> OpenModel(const std::string& path, size_t max_bytes) {
  std::error_code ignored;
  ModelFile file{fs::is_directory(path, ignored) ? FileOfFolder(path) : path};
  if (file.path.empty() && !path.empty()) return RefuseFolder(path);
  RANKEX_ASSIGN_OR_RETURN(FileBytes stored, ReadBytes(file.path));
  if (stored.bytes.size() > max_bytes) {
    return Invalid(file.path, ": the file is beyond the limit of ", max_bytes, " bytes");
  }
  absl::StatusOr<FileBytes> contents = Unpack(std::move(stored), max_bytes);
  if (!contents.ok()) return At(file.path, contents.status());
  file.contents = *std::move(contents);
  RANKEX_RETURN_IF_ERROR(At(file.path, RefuseLookalike(file)));
  return file;
}

std::string StartAsText(absl::string_view bytes) {
  constexpr size_t kBytes = 1 << 20;  // Sorted keys may put long lists first.
  bytes = bytes.substr(0, kBytes);
  return DecodeText(bytes).value_or(std::string(bytes));
}

absl::Status RequireBeside(const std::string& model, const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) return absl::OkStatus();  // Opening it will say why.
  const fs::path name = fs::path(path).lexically_proximate(FolderOf(model));
  const fs::path linked_folder = fs::canonical(model, error).parent_path();
  if (Leaves(real.lexically_relative(fs::canonical(FolderOf(model), error))) &&
      real.parent_path() != linked_folder && real != (linked_folder / name).lexically_normal()) {
    return Outside(name);
  }
  if (!fs::is_regular_file(real, error))
    return Invalid(Quote(name.string()), " is not a plain file");
  return absl::OkStatus();
}

absl::StatusOr<FileBytes> ReadCompanion(const std::string& model, const std::string& name) {
  if (Leaves(name)) return Outside(name);
  const std::string path = FolderOf(model) / name;
  RANKEX_RETURN_IF_ERROR(RequireBeside(model, path));
  RANKEX_ASSIGN_OR_RETURN(FileBytes file, ReadBytes(path));
  RANKEX_RETURN_IF_ERROR(At(path, RefuseLfsPointer(file.bytes)));
  return file;
}

}  // namespace rankex
