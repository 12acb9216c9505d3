#include "importer/folder.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/manifest.h"
#include "importer/profile_text.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Tensor> ReadConstant(const std::string& manifest, const std::string& file,
                                    const Limits& limits) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes contents, ReadCompanion(manifest, file));
  if (absl::EndsWith(file, ".tbf")) return DecodeBinary(contents.bytes);
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(contents.bytes));
  return ParseJsonTensor(text, nullptr, limits);
}

absl::StatusOr<Manifest> ReadManifest(const ModelFile& file) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(file.contents.bytes));
  return ParseManifest(text);
}

}  // namespace

bool IsManifest(absl::string_view bytes) {
  const std::string start = StartAsText(bytes);
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(start), "{") &&
         absl::StrContains(start, absl::StrCat("\"", kManifestFormat, "\""));
}

absl::StatusOr<Model> ImportModelFolder(const ModelFile& file, const ImportOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(Manifest manifest, ReadManifest(file));
  Model& model = manifest.model;
  if (!options.signature.empty() || !options.tags.empty() || !options.checkpoint.empty() ||
      options.max_iterations != 0 || options.trees.raw_margin || options.trees.absent_is_zero) {
    return Invalid(
        "the signature, tags, checkpoint, loop bounds and tree options were settled at import");
  }
  for (const auto& [name, values] : options.values) {
    const Port* port = FindPort(model.inputs, name);
    if (port == nullptr || port->fixed_value != values) {
      return Invalid("the model was not imported with this value for ", Quote(name));
    }
  }
  const std::string profile = fs::path(file.path).replace_filename(manifest.profile + ".profile");
  RANKEX_RETURN_IF_ERROR(RequireBeside(file.path, profile));
  RANKEX_ASSIGN_OR_RETURN(std::string text, ReadText(profile));
  RANKEX_RETURN_IF_ERROR(
      ParseProfile(SourceRange::Of(profile, std::move(text)), options.limits, model));
  for (const std::string& name : manifest.constants) {
    const bool is_binary = manifest.digests.contains(name + ".tbf");
    const std::string constant = absl::StrCat("constants/", name, is_binary ? ".tbf" : ".json");
    absl::StatusOr<Tensor> value = ReadConstant(file.path, constant, options.limits);
    if (!value.ok()) return At(constant, value.status());
    model.module.AddConstant(name, *std::move(value));
  }
  return std::move(model);
}

absl::StatusOr<ModelSummary> InspectModelFolder(const ModelFile& file, const ImportOptions&) {
  RANKEX_ASSIGN_OR_RETURN(const Manifest manifest, ReadManifest(file));
  const auto summarize = [](const std::vector<Port>& ports) {
    std::vector<ModelSummary::Port> summaries;
    for (const Port& port : ports) {
      ModelSummary::Port& summary = summaries.emplace_back(ModelSummary::Port{port.name});
      if (port.identifier.empty()) continue;
      summary.data_type = std::string(Info(port.data_type).name);
      Shape& shape = summary.shape.emplace(port.shape);
      if (port.open_batch) shape[0] = kOpen;
    }
    return summaries;
  };
  const Model& model = manifest.model;
  return ModelSummary{
      "",
      {{"constants", absl::StrCat(manifest.constants.size())},
       {"checks", absl::StrCat(model.checks.size())}},
      {{"", summarize(model.inputs), summarize(model.outputs), {}, {}, model.warnings}}};
}

}  // namespace rankex
