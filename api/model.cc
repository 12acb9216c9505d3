#include "api/access.h"
#include "api/model_runner.h"
#include "importer/folder.h"
#include "importer/import.h"
#include "tensor/status_macros.h"

namespace rankex::api {
namespace {

absl::StatusOr<NdArray> ToNdArray(const Array& array) {
  const std::optional<int64_t> count = CountElements(array.shape);
  if (!count) return Invalid("there is no array of the shape ", PrintShape(array.shape));
  for (const DataTypeInfo& info : DataTypes()) {
    const bool is_text = info.type == DataType::kString;
    if (array.dtype != (is_text ? "string" : info.name)) continue;
    if (is_text ? array.strings.size() != static_cast<size_t>(*count) : *count > 0 && !array.data) {
      return Invalid("the array does not have the elements of its shape");
    }
    return NdArray{info.type, array.shape, array.data, array.strings};
  }
  return Invalid("there is no dtype ", array.dtype);
}

std::string Dtype(DataType type) {
  return type == DataType::kString ? "string" : std::string(Info(type).name);
}

Model::Port ToPort(const rankex::Port& port) {
  Model::Port result = {port.name, Dtype(port.data_type), port.shape};
  if (port.open_batch && !result.shape.empty()) result.shape[0] = kOpen;
  return result;
}

}  // namespace

struct Model::Impl {
  Impl(rankex::Model model, ModelRunner runner)
      : model(std::move(model)), runner(std::move(runner)) {}

  rankex::Model model;
  ModelRunner runner;
  std::mutex mutex;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

Result<Model> Model::Import(const std::string& path, const ModelOptions& options) {
  return GuardResult<Model>([&]() -> absl::StatusOr<Model> {
    const ImportOptions import = {
        .signature = options.signature, .outputs = options.outputs, .shapes = options.shapes};
    RANKEX_ASSIGN_OR_RETURN(rankex::Model imported, ImportModel(path, import));
    RANKEX_ASSIGN_OR_RETURN(ModelRunner runner, ModelRunner::Create(imported, options.outputs,
                                                                    {.threads = options.threads}));
    Model model;
    Impl& impl = *(model.impl_ = std::make_shared<Impl>(std::move(imported), std::move(runner)));
    for (const rankex::Port& port : impl.model.inputs) {
      if (!port.transform && !port.identifier.empty()) impl.inputs.push_back(ToPort(port));
    }
    for (const std::string& name : impl.runner.outputs()) {
      impl.outputs.push_back(ToPort(*FindPort(impl.model.outputs, name)));
    }
    return model;
  });
}

const std::vector<Model::Port>& Model::inputs() const { return impl_->inputs; }

const std::vector<Model::Port>& Model::outputs() const { return impl_->outputs; }

Result<std::map<std::string, Array>> Model::Run(const std::map<std::string, Array>& inputs) const {
  using Arrays = std::map<std::string, Array>;
  return GuardResult<Arrays>([&]() -> absl::StatusOr<Arrays> {
    NamedArrays given;
    for (const auto& [name, array] : inputs) {
      absl::StatusOr<NdArray> converted = ToNdArray(array);
      if (!converted.ok()) return At(name, converted.status());
      given[name] = *std::move(converted);
    }
    const std::lock_guard lock(impl_->mutex);
    RANKEX_ASSIGN_OR_RETURN(const std::vector<NdArray> results, impl_->runner.Run(given));
    Arrays outputs;
    for (size_t i = 0; i < results.size(); ++i) {
      const NdArray& result = results[i];
      outputs[impl_->runner.outputs()[i]] = {Dtype(result.type), result.shape, result.data,
                                             result.strings};
    }
    return outputs;
  });
}

Status Model::Write(const std::string& folder) const {
  return Guard([&] { return WriteModelFolder(impl_->model, folder); });
}

}  // namespace rankex::api
