// rankex import: writes a model as a rank profile, after checking it against saved results.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "api/model_access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "tensor/cells.h"
#include "tensor/forms/npy.h"

namespace rankex::cli {
namespace {

struct ImportFlags {
  ModelFlags model;
  std::string folder;
  std::string application;
  std::string schema;
  std::string name;
  std::vector<std::string> inputs;
  std::string verify;
  double rtol = 1e-4;
  double atol = 1e-5;
};

// Prints the worst difference, and fails if any is beyond the tolerance.
absl::Status Compare(const std::string& name, const NdArray& got, const NdArray& saved,
                     const ImportFlags& flags) {
  if (got.shape != saved.shape) {
    return Invalid(Quote(name), " has the shape ", PrintShape(got.shape), ", but was saved with ",
                   PrintShape(saved.shape));
  }
  size_t worst = 0;
  double largest = 0;
  size_t beyond = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const double ours = got.number(i);
    const double theirs = saved.number(i);
    if (ours == theirs || (std::isnan(ours) && std::isnan(theirs))) continue;
    const bool comparable = got.type != DataType::kString && std::isfinite(ours - theirs);
    const double difference = comparable ? std::fabs(ours - theirs) : INFINITY;
    const double allowed = IsFloating(got.type) ? flags.atol + flags.rtol * std::fabs(theirs) : 0;
    beyond += comparable && difference <= allowed ? 0 : 1;
    if (difference > largest) std::tie(largest, worst) = std::pair(difference, i);
  }
  std::cout << PrintLabel(name) << ": worst difference " << absl::StrFormat("%.3g", largest);
  if (largest > 0) {
    std::cout << " at element " << worst << " (" << PrintLabel(got.text(worst)) << ", saved "
              << PrintLabel(saved.text(worst)) << ")";
  }
  std::cout << "\n";
  if (beyond == 0) return absl::OkStatus();
  return Invalid(beyond, " of the ", got.size(), " elements of ", Quote(name),
                 " differ by more than --rtol and --atol allow; nothing was written");
}

absl::Status Verify(const api::Model& handle, const NamedArrays& saved, const ImportFlags& flags) {
  const Model& model = api::Access::Of(handle).loaded.model();
  std::map<std::string, api::Array> inputs;
  std::vector<std::string> outputs;
  std::vector<const NdArray*> expected;
  for (const auto& [key, array] : saved) {
    // A prefix settles it where an input and an output have one name.
    const std::string input(absl::StripPrefix(key, "inputs/"));
    const std::string output(absl::StripPrefix(key, "outputs/"));
    if (FindPort(model.inputs, input) != nullptr) {
      inputs[input] = api::ToArray(array);
    } else if (FindPort(model.outputs, output) != nullptr) {
      outputs.push_back(output);
      expected.push_back(&array);
    } else {
      return Invalid(Quote(key), " is none of the inputs (", ListPorts(model.inputs),
                     ") or outputs (", ListPorts(model.outputs), ")");
    }
  }
  if (outputs.empty()) return Invalid("it holds none of the outputs ", ListPorts(model.outputs));
  RANKEX_ASSIGN_OR_RETURN(const auto results, Checked(handle.Run(inputs, outputs)));
  absl::Status status;
  for (size_t i = 0; i < outputs.size(); ++i) {
    RANKEX_ASSIGN_OR_RETURN(const NdArray result, api::ToNdArray(results.at(outputs[i])));
    status.Update(Compare(outputs[i], result, *expected[i], flags));
  }
  return status;
}

// What the profile calls the model's parts, and what Vespa would need besides.
void Report(const api::WrittenModel& model, const api::WriteOptions& options) {
  for (const std::string& need : model.needs) Remark("in Vespa: ", need);
  std::string text = absl::StrCat("Wrote ", model.function_count, " functions and ",
                                  model.constant_count, " constants to ", options.folder,
                                  options.is_application ? ", as " + model.file : "", "\n");
  for (const api::WrittenModel::Function& input : model.inputs) {
    absl::StrAppend(&text, "  input  ", input.name, ": ", input.type,
                    options.is_application ? " = " + input.expression : "", "\n");
    if (options.is_application && input.expression == "query(" + input.name + ")") {
      Remark("warning: ",
             absl::StrCat("the input ", Quote(input.port), " is not bound, so it reads ",
                          input.expression, "; give --input, or override ", input.name));
    }
  }
  for (const api::WrittenModel::Function& output : model.outputs) {
    absl::StrAppend(&text, "  output ", output.name, ": ", output.type, "\n");
  }
  if (options.is_application) {
    const api::WrittenModel::Function& first = model.outputs.front();
    absl::StrAppend(&text, "To rank with it:\n  rank-profile NAME inherits ", model.profile,
                    " {\n      first-phase {\n          expression: ",
                    first.type == "double" ? first.name : "sum(" + first.name + ")",
                    "\n      }\n  }\n");
  }
  std::cout << EscapeControls(text);
}

absl::StatusOr<api::WriteOptions> ReadDestination(const ImportFlags& flags) {
  if (flags.folder.empty() == flags.application.empty()) {
    return UsageError("give either --to FOLDER or --into APP");
  }
  api::WriteOptions options = {flags.folder + flags.application, flags.folder.empty(), flags.schema,
                               flags.name};
  for (const std::string& argument : flags.inputs) {
    RANKEX_ASSIGN_OR_RETURN(const auto assignment, SplitAssignment("--input", argument));
    if (options.inputs.insert(assignment).second) continue;
    return UsageError("--input names " + Quote(assignment.first) + " twice");
  }
  const bool needs_application =
      !flags.schema.empty() || !flags.name.empty() || !flags.inputs.empty();
  if (needs_application && !options.is_application) {
    return UsageError("--input, --schema and --name go with --into");
  }
  return options;
}

absl::Status Import(const ImportFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(const api::WriteOptions destination, ReadDestination(flags));
  RANKEX_ASSIGN_OR_RETURN(api::ModelOptions options, flags.model.Read());
  NamedArrays saved;
  if (!flags.verify.empty()) {
    RANKEX_ASSIGN_OR_RETURN(saved, ReadNpz(flags.verify));
  }
  for (const auto& [key, array] : saved) {
    const std::string name(absl::StripPrefix(key, "inputs/"));
    if (name != key || !saved.contains("inputs/" + key)) options.sample_shapes[name] = array.shape;
  }
  // Saved results have the features of trees as one matrix, whichever way they are written.
  const api::ModelOptions with_matrix = options;
  options.named_features = destination.is_application && !destination.inputs.contains("features");
  const api::Model model = flags.model.Import(options);
  if (!flags.verify.empty()) {
    const bool is_named = api::Access::Of(model).loaded.model().names_features;
    const api::Model tried =
        is_named ? api::Model::Import(flags.model.path, with_matrix).value() : model;
    RANKEX_RETURN_IF_ERROR(At(flags.verify, Verify(tried, saved, flags)));
  }
  api::WrittenModel written;
  RANKEX_RETURN_IF_ERROR(WriteUninterrupted(destination.folder, [&]() -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(written, Checked(model.WriteTo(destination)));
    return absl::OkStatus();
  }));
  Report(written, destination);
  return absl::OkStatus();
}

}  // namespace

Command ImportCommand() {
  const auto flags = std::make_shared<ImportFlags>();
  return {
      "import", "Write a model as a rank profile with constant files",
      "rankex import blog --into app --input input_d='attribute(factors)'\n"
      "rankex import models/blog --to blog\n"
      "rankex import model.ckpt.meta --output scores --shape tokens=1x32 --to ranker\n"
      "rankex import exported --verify batch.npz --to ranker",
      flags->model.With({
          {"--to", &flags->folder, "A folder of its own to write"},
          {"--into", &flags->application, "A Vespa application to add the model to"},
          {"--input", &flags->inputs, "NAME=FEATURE: what feeds an input in the application"},
          {"--schema", &flags->schema, "The application's schema to add it to (the only one)"},
          {"--name", &flags->name, "The name of its profile in the application (the model's)"},
          {"--output", &flags->model.direct.outputs, "An output or an inner tensor (all outputs)"},
          {"--verify", &flags->verify, "An .npz file of inputs and outputs to compare with"},
          {"--rtol", &flags->rtol, "The relative tolerance of --verify (1e-4)"},
          {"--atol", &flags->atol, "The absolute tolerance of --verify (1e-5)"},
      }),
      [flags] { return Import(*flags); }};
}

}  // namespace rankex::cli
