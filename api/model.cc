#include "api/model_access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/printer.h"
#include "profile/vespa/install.h"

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

absl::StatusOr<Destination> ChooseDestination(const LoadedModel& loaded,
                                              const WriteOptions& options) {
  if (options.is_application) {
    const std::string name =
        options.name.empty() ? DefaultProfileName(loaded.path()) : options.name;
    return PlanInstallation(loaded.model(), {options.folder, options.schema, name, options.inputs});
  }
  if (options.schema.empty() && options.name.empty() && options.inputs.empty()) {
    return FolderOfItsOwn(options.folder);
  }
  return Invalid("a schema, a name and inputs are for a model that goes into an application");
}

WrittenModel Describe(const rankex::Model& model, const Destination& destination) {
  WrittenModel written = {.profile = destination.profile,
                          .file = destination.PathOf(destination.profile + ".profile"),
                          .function_count = model.module.functions().size(),
                          .constant_count = model.module.constants().size(),
                          .needs = vespa::NeedsBeyondVespa(model)};
  for (const rankex::Port& port : model.inputs) {
    if (port.identifier.empty()) continue;
    written.inputs.push_back({port.name, port.identifier, port.type.ToString(),
                              Print(BindingOf(port, destination.bindings).value)});
  }
  for (const rankex::Port& port : model.outputs) {
    written.outputs.push_back({port.name, port.identifier, port.type.ToString()});
  }
  return written;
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
                          .trees = {options.raw_margin, options.absent_is_zero,
                                    options.named_features, options.category_codes},
                          .max_bytes = static_cast<size_t>(options.max_bytes)};
  if (!options.sample_shapes.empty()) result.choose_shape = from_sample;
  return result;
}

Result<Model> Model::Import(const std::string& path, const ModelOptions& options) {
  return GuardResult<Model>([&]() -> absl::StatusOr<Model> {
    RANKEX_RETURN_IF_ERROR(CheckThreads(options.threads));
    if (options.max_iterations < 0) return Invalid("max_iterations must not be negative");
    auto [handle, impl] = Access::Make<Model>();
    const RunnerOptions running = {.limits = ToLimits(options.limits), .threads = options.threads};
    RANKEX_ASSIGN_OR_RETURN(impl->loaded,
                            LoadedModel::Load(path, ToImportOptions(options), running));
    const rankex::Model& model = impl->loaded.model();
    for (const rankex::Port& port : model.inputs) {
      if (!port.transform && !port.identifier.empty()) impl->inputs.push_back(ToPort(port));
    }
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
    if (!options.lazy) RANKEX_RETURN_IF_ERROR(impl->loaded.Prepare(impl->output_names));
    return handle;
  });
}

const std::vector<Model::Port>& Model::inputs() const { return impl_->inputs; }

const std::vector<Model::Port>& Model::outputs() const { return impl_->outputs; }

const std::vector<std::string>& Model::warnings() const { return impl_->loaded.model().warnings; }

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
    RANKEX_ASSIGN_OR_RETURN(NamedArrays results, impl_->loaded.Run(given, outputs));
    Arrays named;
    for (auto& [name, array] : results) named[name] = ToArray(std::move(array));
    return named;
  });
}

Status Model::Write(const std::string& folder) const { return WriteTo({folder}).status(); }

Result<WrittenModel> Model::WriteTo(const WriteOptions& options) const {
  return GuardResult<WrittenModel>([&]() -> absl::StatusOr<WrittenModel> {
    const std::lock_guard lock(impl_->mutex);
    const rankex::Model& model = impl_->loaded.Analyzed();
    RANKEX_ASSIGN_OR_RETURN(const Destination destination,
                            ChooseDestination(impl_->loaded, options));
    RANKEX_ASSIGN_OR_RETURN(const rankex::Model written, WriteModel(model, destination));
    return Describe(written, destination);
  });
}

}  // namespace rankex::api
