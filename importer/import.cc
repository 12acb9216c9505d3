#include "importer/import.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/memory.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/folder.h"
#include "importer/huggingface/import.h"
#include "importer/keras/import.h"
#include "importer/onnx/import.h"
#include "importer/tensorflow/tensorflow.h"
#include "importer/trees/tree_model.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

struct Format {
  absl::string_view name;
  // Looks at the start of the file only. The first row that matches is taken.
  bool (*matches)(absl::string_view bytes);
  absl::StatusOr<Model> (*import)(const ModelFile&, const ImportOptions&);
  absl::StatusOr<ModelSummary> (*inspect)(const ModelFile&, const ImportOptions&);
  bool is_graph = false;
};

template <TreeLibrary kLibrary>
constexpr Format Trees(absl::string_view name) {
  return {name, [](absl::string_view bytes) { return IsOfLibrary(kLibrary, bytes); },
          [](const ModelFile& file, const ImportOptions& options) {
            return ImportTrees(kLibrary, file, options);
          },
          [](const ModelFile& file, const ImportOptions& options) {
            return InspectTrees(kLibrary, file, options);
          }};
}

constexpr Format kFormats[] = {
    {"rankex model folder", IsManifest, ImportModelFolder, InspectModelFolder},
    {"Keras", keras::Matches, keras::Import, keras::Inspect, true},
    {"ONNX", onnx::Matches, onnx::Import, onnx::Inspect, true},
    {"Hugging Face", huggingface::Matches, huggingface::Import, huggingface::Inspect, true},
    Trees<TreeLibrary::kXgboost>("XGBoost"),
    Trees<TreeLibrary::kLightgbm>("LightGBM"),
    Trees<TreeLibrary::kCatboost>("CatBoost"),
    Trees<TreeLibrary::kYdf>("Yggdrasil"),
    Trees<TreeLibrary::kLtr>("RankLib and the LTR plugins"),
    {"TensorFlow", tensorflow::Matches, tensorflow::Import, tensorflow::Inspect, true},
};

// What an importer holds of a file, beside the tensors and syntax that count themselves. It has
// weights twice over, and a graph's nodes twelve times. Large files are mostly weights.
size_t EstimateStructure(size_t file_bytes) {
  constexpr size_t kLargestGraph = size_t{16} << 20;
  return 2 * file_bytes + 10 * std::min(file_bytes, kLargestGraph);
}

absl::StatusOr<const Format*> FindFormat(const ModelFile& file, const ImportOptions& options) {
  const absl::string_view bytes = file.contents.bytes;
  std::vector<absl::string_view> names;
  for (const Format& format : kFormats) {
    names.push_back(format.name);
    if (!format.matches(bytes)) continue;
    if (format.is_graph && (options.trees.raw_margin || options.trees.absent_is_zero ||
                            options.trees.category_codes)) {
      return Invalid(file.path,
                     ": --raw-margin, --absent-is-zero and --category-codes are for the files of "
                     "trees and LTR plugins only");
    }
    return &format;
  }
  return Invalid(file.path, ": this is none of the model formats that rankex reads: ",
                 absl::StrJoin(names, ", "), "; it starts with ",
                 Quote(StartAsText(bytes).substr(0, 16)));
}

}  // namespace

absl::StatusOr<Model> ImportModel(const std::string& path, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path, options.max_bytes));
  RANKEX_ASSIGN_OR_RETURN(const Format* format, FindFormat(file, options));
  const MemoryCharge structure(EstimateStructure(file.contents.bytes.size()));
  absl::StatusOr<Model> model = format->import(file, options);
  if (!model.ok()) return At(path, model.status());
  model->is_graph = format->is_graph;
  return model;
}

absl::StatusOr<ModelSummary> InspectModel(const std::string& path, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(const ModelFile file, OpenModel(path, options.max_bytes));
  RANKEX_ASSIGN_OR_RETURN(const Format* format, FindFormat(file, options));
  absl::StatusOr<ModelSummary> summary = format->inspect(file, options);
  if (!summary.ok()) return At(path, summary.status());
  if (summary->format.empty()) summary->format = std::string(format->name);
  return summary;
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
