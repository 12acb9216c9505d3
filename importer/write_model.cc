#include "importer/write_model.h"

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/file.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/manifest.h"
#include "importer/replace_files.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

// A content node reads a dense constant only as lists nested by dimension, and takes any other
// form for zeros.
void WriteNestedLists(const Tensor& value, std::ostream& file) {
  const TensorType& type = value.type();
  // How many lists start at a cell, which is how many end before it.
  const auto lists_at = [&](size_t cell) {
    size_t count = 0;
    for (auto axis = type.dimensions().rbegin();
         axis != type.dimensions().rend() && cell % axis->size == 0; cell /= axis++->size) {
      ++count;
    }
    return count;
  };
  file << R"({"type":")" << type.ToString() << R"(","values":)";
  for (size_t i = 0, opening = lists_at(0); i < value.cell_count(); ++i) {
    const size_t closing = lists_at(i + 1);
    file << absl::StrCat(i > 0 ? "," : "", std::string(opening, '['),
                         JsonNumber(value.cell(i), type.cell_type()), std::string(closing, ']'));
    opening = closing;
  }
  file << '}';
}

absl::Status WriteConstant(const Tensor& value, const fs::path& path) {
  std::ofstream file(path, std::ios::binary);
  if (path.extension() == ".json") {
    WriteNestedLists(value, file);
  } else {
    EncodeBinary(value, [&](absl::string_view bytes) { file.write(bytes.data(), bytes.size()); });
  }
  file.close();
  if (file) return absl::OkStatus();
  return Invalid("cannot write ", path.filename().string(), ": ",
                 std::generic_category().message(errno));
}

// Git and editors change a profile's line endings without anyone meaning to.
absl::StatusOr<std::string> DigestOf(const fs::path& path) {
  RANKEX_ASSIGN_OR_RETURN(FileBytes file, ReadBytes(path));
  std::string text;
  if (path.extension() == ".profile") {
    RANKEX_ASSIGN_OR_RETURN(text, DecodeText(file.bytes));
    std::erase(text, '\r');
    file.bytes = text;
  }
  return absl::StrCat(absl::Hex(std::bit_cast<uint64_t>(HashString(file.bytes)), absl::kZeroPad16));
}

class Writer {
 public:
  Writer(const Model& model, const Destination& destination, fs::path draft)
      : model_(model), to_(destination), root_(destination.root), draft_(std::move(draft)) {}

  absl::StatusOr<FileChanges> Write() {
    if (fs::exists(fs::symlink_status(root_ / to_.manifest))) {
      const absl::StatusOr<Manifest> old =
          ParseManifest(ReadText(root_ / to_.manifest).value_or(""));
      if (!old.ok()) return NotOurs(to_.manifest);
      earlier_ = old->digests;
    }
    for (const NamedConstant& constant : model_.module.constants()) {
      RANKEX_RETURN_IF_ERROR(Add(ConstantFileName(constant), [&](const fs::path& path) {
        return WriteConstant(constant.value, path);
      }));
    }
    RANKEX_RETURN_IF_ERROR(Add(to_.profile + ".profile", [&](const fs::path& path) {
      return WriteFile(path, PrintProfile(model_, to_.profile, to_.bindings));
    }));
    for (const auto& [name, digest] : earlier_) {
      if (digests_.contains(name)) continue;
      RANKEX_RETURN_IF_ERROR(CheckReplaceable(name));
      changes_.removed.push_back(to_.PathOf(name));
    }
    changes_.written.push_back(to_.manifest);
    RANKEX_RETURN_IF_ERROR(
        WriteFile(InDraft(to_.manifest), PrintManifest(model_, to_.profile, digests_)));
    return changes_;
  }

 private:
  fs::path InDraft(const std::string& path) const {
    fs::create_directories((draft_ / path).parent_path());
    return draft_ / path;
  }

  absl::Status Add(const std::string& name,
                   absl::FunctionRef<absl::Status(const fs::path&)> write) {
    const fs::path path = InDraft(to_.PathOf(name));
    RANKEX_RETURN_IF_ERROR(write(path));
    RANKEX_ASSIGN_OR_RETURN(digests_[name], DigestOf(path));
    RANKEX_RETURN_IF_ERROR(CheckReplaceable(name));
    changes_.written.push_back(to_.PathOf(name));
    return absl::OkStatus();
  }

  absl::Status CheckReplaceable(const std::string& name) {
    const std::string path = to_.PathOf(name);
    if (!fs::exists(fs::symlink_status(root_ / path))) return absl::OkStatus();
    const std::string present = DigestOf(root_ / path).value_or("unreadable");
    if (digests_.contains(name) && digests_[name] == present) return absl::OkStatus();
    const auto earlier = earlier_.find(name);
    if (earlier == earlier_.end()) return NotOurs(path);
    if (earlier->second.empty()) return KeepCopy(path);
    if (earlier->second == present) return absl::OkStatus();
    return Invalid(path,
                   " was changed after it was imported, and importing again would lose that; ",
                   "move the changes to a profile that inherits this one, and delete the file");
  }

  // Version 1 has no digests to tell whether its profile was edited.
  absl::Status KeepCopy(const std::string& path) {
    if (!absl::EndsWith(path, ".profile")) return absl::OkStatus();
    const std::string copy = path + ".orig";
    if (fs::exists(fs::symlink_status(root_ / copy))) return NotOurs(copy);
    fs::copy_file(root_ / path, InDraft(copy));
    changes_.written.push_back(copy);
    return absl::OkStatus();
  }

  static absl::Status NotOurs(const std::string& path) {
    return Invalid(path, " is in the way, and no import wrote it; move it, or choose another name");
  }

  const Model& model_;
  const Destination& to_;
  fs::path root_;
  fs::path draft_;
  Digests earlier_;
  Digests digests_;
  FileChanges changes_;
};

// A slip in the name must not scatter a model over some other folder.
absl::Status CheckIsOwnFolder(const fs::path& folder) {
  if (!fs::exists(folder) || fs::exists(folder / Destination().manifest)) return absl::OkStatus();
  if (!fs::is_directory(folder)) return Invalid("this is a file, not a folder");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "lost+found" || name == "Thumbs.db" ||
        name == "desktop.ini") {
      continue;
    }
    return Invalid("the folder holds ", Quote(name), ", which no import wrote; name a new or an ",
                   "empty one, or give --into for an application");
  }
  return absl::OkStatus();
}

template <typename T>
absl::StatusOr<T> Guarded(const std::string& place, absl::FunctionRef<absl::StatusOr<T>()> work) {
  try {
    absl::StatusOr<T> result = work();
    return result.ok() ? std::move(result) : At(place, result.status());
  } catch (const fs::filesystem_error& error) {
    return Invalid(place, ": cannot write: ", error.code().message());
  }
}

}  // namespace

std::string Destination::PathOf(const std::string& file) const {
  return fs::path(absl::EndsWith(file, ".profile") ? profile_folder : "constants") / file;
}

absl::StatusOr<Model> WriteModel(const Model& model, const Destination& destination) {
  return Guarded<Model>(destination.root, [&]() -> absl::StatusOr<Model> {
    RANKEX_ASSIGN_OR_RETURN(Model adapted, vespa::Adapt(model, destination.naming));
    RANKEX_RETURN_IF_ERROR(ReplaceFiles(destination.root, [&](const fs::path& draft) {
      return Writer(adapted, destination, draft).Write();
    }));
    return adapted;
  });
}

absl::StatusOr<Destination> FolderOfItsOwn(const std::string& folder) {
  return Guarded<Destination>(folder, [&]() -> absl::StatusOr<Destination> {
    RANKEX_RETURN_IF_ERROR(CheckIsOwnFolder(folder));
    fs::path whole = fs::weakly_canonical(fs::absolute(folder));
    if (!whole.has_filename()) whole = whole.parent_path();
    const std::string name = ToProfileName(whole.filename());
    return Destination{.root = folder, .profile = name, .naming = {name}};
  });
}

std::string ToProfileName(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name.empty() || !absl::ascii_isalpha(name[0]) ? "model" + name : name;
}

}  // namespace rankex
