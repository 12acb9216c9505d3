#include "importer/import.h"

#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "importer/folder.h"
#include "importer/onnx/import.h"
#include "importer/tensorflow/tensorflow.h"
#include "importer/trees/tree_model.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

struct Format {
  absl::string_view name;
  // Looks at the start of the file only. The first row that matches is taken.
  bool (*matches)(absl::string_view bytes);
  absl::StatusOr<Model> (*import)(const ModelFile&, const ImportOptions&);
  absl::StatusOr<ModelSummary> (*inspect)(const ModelFile&, const ImportOptions&);
};

const std::initializer_list<Format> kFormats = {
    {"rankex model folder", IsManifest, ImportModelFolder, InspectModelFolder},
    {"ONNX", onnx::Matches, onnx::Import, onnx::Inspect},
    {"XGBoost", IsXgboost, ImportXgboost, InspectXgboost},
    {"LightGBM", IsLightgbm, ImportLightgbm, InspectLightgbm},
    {"TensorFlow", tensorflow::Matches, tensorflow::Import, tensorflow::Inspect},
};

// What people have at hand in place of a model that can be read.
struct Lookalike {
  absl::string_view start;
  absl::string_view advice;
};

constexpr Lookalike kLookalikes[] = {
    {"version https://git-lfs", "this is a Git LFS pointer, not the model; run `git lfs pull`"},
    {"\x89HDF",
     "this is a Keras .h5 file; export it with "
     "keras.models.load_model(FILE, compile=False).export(DIR) and give DIR"},
    {"PK\x03\x04",
     "this is a zip archive. Export a .keras file with "
     "keras.models.load_model(FILE, compile=False).export(DIR) and give DIR; export a PyTorch "
     "model with torch.onnx.export; unpack anything else"},
    {"\x1f\x8b", "this file is compressed with gzip; unpack it first"},
    {"\x80", "this is a Python pickle; save the model in its library's own format"},
};

// The files that stand for the folder that holds them.
constexpr absl::string_view kFolderFiles[] = {"manifest.json", "saved_model.pb",
                                              "saved_model.pbtxt"};

absl::StatusOr<ModelFile> OpenModel(const std::string& path) {
  ModelFile file{path};
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    const bool found = std::ranges::any_of(kFolderFiles, [&](absl::string_view name) {
      file.path = absl::StrCat(path, absl::EndsWith(path, "/") ? "" : "/", name);
      return stat(file.path.c_str(), &status) == 0;
    });
    if (!found) {
      return Invalid(path, ": this folder is no model, as it has none of ",
                     absl::StrJoin(kFolderFiles, ", "));
    }
  }
  RANKEX_ASSIGN_OR_RETURN(file.contents, ReadBytes(file.path));
  return file;
}

absl::StatusOr<const Format*> FindFormat(const ModelFile& file) {
  const absl::string_view bytes = file.contents.bytes;
  RANKEX_RETURN_IF_ERROR(At(file.path, RefuseLookalike(bytes)));
  std::vector<absl::string_view> names;
  for (const Format& format : kFormats) {
    if (format.matches(bytes)) return &format;
    names.push_back(format.name);
  }
  return Invalid(file.path, ": this is none of the model formats that rankex reads: ",
                 absl::StrJoin(names, ", "));
}

}  // namespace

absl::StatusOr<Model> ImportModel(const std::string& path, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path));
  RANKEX_ASSIGN_OR_RETURN(const Format* format, FindFormat(file));
  absl::StatusOr<Model> model = format->import(file, options);
  if (!model.ok()) return At(path, model.status());
  return model;
}

absl::StatusOr<ModelSummary> InspectModel(const std::string& path, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path));
  RANKEX_ASSIGN_OR_RETURN(const Format* format, FindFormat(file));
  absl::StatusOr<ModelSummary> summary = format->inspect(file, options);
  if (!summary.ok()) return At(path, summary.status());
  if (summary->format.empty()) summary->format = std::string(format->name);
  return summary;
}

absl::Status RefuseLookalike(absl::string_view bytes) {
  if (bytes.empty()) return Invalid("the file is empty");
  for (const Lookalike& lookalike : kLookalikes) {
    if (absl::StartsWith(bytes, lookalike.start)) return Invalid(lookalike.advice);
  }
  return absl::OkStatus();
}

absl::StatusOr<InputShape> ChooseInputShape(const std::string& input,
                                            const std::optional<Shape>& declared,
                                            const ImportOptions& options) {
  std::optional<Shape> given;
  const bool open_batch = declared && !declared->empty() && declared->front() == kOpen;
  if (const auto found = options.shapes.find(input); found != options.shapes.end()) {
    given = found->second;
  } else if (options.choose_shape && (!declared || std::ranges::count(*declared, kOpen) > 0)) {
    given = options.choose_shape(input, declared);
  }
  if (given) {
    const auto fits = [](int64_t size, int64_t wanted) {
      return wanted == kOpen || size == wanted;
    };
    if (declared && !std::ranges::equal(*given, *declared, fits)) {
      return Invalid("the input ", Quote(input), " has the shape ", PrintShape(*declared),
                     " in the model, which ", PrintShape(*given), " does not fit");
    }
    return InputShape{*given, open_batch && given->front() == 1 && !options.shapes.contains(input)};
  }
  if (!declared) {
    return Invalid("the model leaves the shape of the input ", Quote(input),
                   " open; give it, as in --shape ", PrintLabel(input), "=1x8, or with =scalar");
  }
  InputShape chosen{*declared, open_batch};
  if (chosen.open_batch) chosen.shape.front() = 1;
  if (std::ranges::count(chosen.shape, kOpen) > 0) {
    std::ranges::replace(chosen.shape, kOpen, 8);
    return Invalid("the input ", Quote(input), " has the open shape ", PrintShape(*declared),
                   "; give its sizes, as in --shape ", PrintLabel(input), "=",
                   absl::StrJoin(chosen.shape, "x"));
  }
  return chosen;
}

}  // namespace rankex
