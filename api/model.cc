#include "api/model_access.h"
#include "importer/folder.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex::api {
namespace {

std::string Dtype(DataType type) {
  return type == DataType::kString ? "string" : std::string(Info(type).name);
}

Model::Port ToPort(const rankex::Port& port) {
  Model::Port result = {port.name, Dtype(port.data_type), port.shape};
  if (port.open_batch && !result.shape.empty()) result.shape[0] = kOpen;
  return result;
}

}  // namespace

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

Array ToArray(NdArray array) {
  return {Dtype(array.type), std::move(array.shape), std::move(array.data),
          std::move(array.strings)};
}

ImportOptions ToImportOptions(const ModelOptions& options) {
  const auto from_sample = [samples = options.sample_shapes](const std::string& input,
                                                             const std::optional<Shape>& declared) {
    const auto found = samples.find(input);
    if (found == samples.end()) return std::optional<Shape>();
    Shape shape = found->second;
    if (declared && !declared->empty() && !shape.empty() && declared->front() == kOpen)
      shape[0] = 1;
    return std::optional(shape);
  };
  ImportOptions result = {.signature = options.signature,
                          .tags = options.tags,
                          .checkpoint = options.checkpoint,
                          .outputs = options.outputs,
                          .shapes = options.shapes,
                          .values = options.values,
                          .max_iterations = options.max_iterations,
                          .limits = ToLimits(options.limits),
                          .trees = {options.raw_margin, options.absent_is_zero},
                          .max_bytes = static_cast<size_t>(options.max_bytes)};
  if (!options.sample_shapes.empty()) result.choose_shape = from_sample;
  return result;
}

absl::Status Model::Impl::Compile(const std::vector<std::string>& names) {
  if (runner && runner->outputs() == names) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(runner, ModelRunner::Create(model, names, runner_options));
  return absl::OkStatus();
}

Result<Model> Model::Import(const std::string& path, const ModelOptions& options) {
  return GuardResult<Model>([&]() -> absl::StatusOr<Model> {
    RANKEX_RETURN_IF_ERROR(CheckThreads(options.threads));
    if (options.max_iterations < 0) return Invalid("max_iterations must not be negative");
    auto [handle, impl] = Access::Make<Model>();
    RANKEX_ASSIGN_OR_RETURN(impl->model, ImportModel(path, ToImportOptions(options)));
    const rankex::Model& model = impl->model;
    for (const rankex::Port& port : model.inputs) {
      if (!port.transform && !port.identifier.empty()) impl->inputs.push_back(ToPort(port));
    }
    if (model.is_graph) impl->row_check.emplace(path, ToImportOptions(options));
    impl->output_names = options.outputs;
    if (options.outputs.empty()) {
      for (const rankex::Port& port : model.outputs) impl->output_names.push_back(port.name);
    }
    for (const std::string& name : impl->output_names) {
      const rankex::Port* port = FindPort(model.outputs, name);
      if (port == nullptr) {
        return Invalid("the model has no output ", Quote(name), "; it has ",
                       ListPorts(model.outputs));
      }
      // As the caller spelt it, which is how Run() names it.
      impl->outputs.emplace_back(ToPort(*port)).name = name;
    }
    impl->runner_options = {.limits = ToLimits(options.limits), .threads = options.threads};
    if (!options.lazy) RANKEX_RETURN_IF_ERROR(impl->Compile(impl->output_names));
    return handle;
  });
}

const std::vector<Model::Port>& Model::inputs() const { return impl_->inputs; }

const std::vector<Model::Port>& Model::outputs() const { return impl_->outputs; }

const std::vector<std::string>& Model::warnings() const { return impl_->model.warnings; }

Result<std::map<std::string, Array>> Model::Run(const std::map<std::string, Array>& inputs) const {
  return Run(inputs, impl_->output_names);
}

Result<std::map<std::string, Array>> Model::Run(const std::map<std::string, Array>& inputs,
                                                const std::vector<std::string>& outputs) const {
  using Arrays = std::map<std::string, Array>;
  return GuardResult<Arrays>([&]() -> absl::StatusOr<Arrays> {
    NamedArrays given;
    for (const auto& [name, array] : inputs) {
      absl::StatusOr<NdArray> converted = ToNdArray(array);
      if (!converted.ok()) return At(name, converted.status());
      given[name] = *std::move(converted);
    }
    const std::lock_guard lock(impl_->mutex);
    RANKEX_RETURN_IF_ERROR(impl_->Compile(outputs));
    RANKEX_ASSIGN_OR_RETURN(std::vector<NdArray> results, impl_->runner->Run(given));
    if (impl_->row_check) {
      RANKEX_RETURN_IF_ERROR(
          impl_->row_check->Check(impl_->model, impl_->runner->outputs(), given, results));
    }
    Arrays named;
    for (size_t i = 0; i < results.size(); ++i) {
      named[impl_->runner->outputs()[i]] = ToArray(std::move(results[i]));
    }
    return named;
  });
}

Status Model::Write(const std::string& folder) const {
  return Guard([&] {
    const std::lock_guard lock(impl_->mutex);
    if (impl_->row_check) impl_->row_check->Mark(impl_->model);
    return WriteModelFolder(impl_->model, folder);
  });
}

}  // namespace rankex::api
