// rankex run: imports a model and evaluates it on .npy files.

#include <algorithm>
#include <iostream>
#include <memory>

#include "api/model_access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/unpack.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "importer/tensorflow/serialized.h"
#include "tensor/cells.h"
#include "tensor/forms/npy.h"

namespace rankex::cli {
namespace {

struct RunFlags {
  ModelFlags model;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  int64_t threads = 1;
  bool reference = false;
};

// As nested lists.
std::string PrintArray(const NdArray& array) {
  if (array.size() == 0) return "[]";
  std::string text;
  for (size_t i = 0; i < array.size(); ++i) {
    // How many of the innermost lists start at element `at`.
    const auto starting = [&](size_t at) {
      size_t count = 0;
      for (auto size = array.shape.rbegin(); size != array.shape.rend() && at % *size == 0;
           ++size) {
        at /= *size;
        ++count;
      }
      return count;
    };
    absl::StrAppend(&text, i > 0 ? ", " : "", std::string(starting(i), '['),
                    array.type == DataType::kString ? Quote(array.text(i)) : array.text(i),
                    std::string(starting(i + 1), ']'));
  }
  return text;
}

// An .npy file, or a TFRecord file as a vector of strings. Either may be compressed.
absl::StatusOr<NdArray> ReadInput(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(FileBytes stored, ReadBytes(path));
  const absl::StatusOr<FileBytes> file = tensorflow::IsTfRecords(stored.bytes)
                                             ? stored
                                             : Unpack(std::move(stored), Limits().scratch_bytes);
  RANKEX_RETURN_IF_ERROR(At(path, file.status()));
  absl::StatusOr<NdArray> array = tensorflow::IsTfRecords(file->bytes)
                                      ? tensorflow::DecodeTfRecords(file->bytes)
                                      : DecodeNpy(*file);
  RANKEX_RETURN_IF_ERROR(At(path, array.status()));
  return array;
}

absl::Status Run(const RunFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(api::ModelOptions options, flags.model.Read());
  RANKEX_ASSIGN_OR_RETURN(options.threads, ReadThreads(flags.threads));
  std::map<std::string, NdArray> arrays;
  for (const std::string& argument : flags.inputs) {
    RANKEX_ASSIGN_OR_RETURN(const auto assignment, SplitAssignment("--input", argument));
    const auto& [name, path] = assignment;
    if (arrays.contains(name)) return UsageError("--input names " + Quote(name) + " twice");
    RANKEX_ASSIGN_OR_RETURN(NdArray array, ReadInput(path));
    options.shapes.try_emplace(name, array.shape);
    arrays[name] = std::move(array);
  }
  std::vector<std::string> paths;
  for (const std::string& argument : flags.outputs) {
    const size_t sign = std::min(argument.find('='), argument.size());
    options.outputs.push_back(argument.substr(0, sign));
    const std::string path = argument.substr(std::min(sign + 1, argument.size()));
    if (!path.empty() && path != "-" && std::ranges::count(paths, path) > 0) {
      return UsageError("--output names the file " + Quote(path) + " twice");
    }
    paths.push_back(path);
  }

  ImportOptions parsing = api::ToImportOptions(options);
  RANKEX_RETURN_IF_ERROR(tensorflow::ParseSerializedInputs(flags.model.path, parsing, arrays));
  options.shapes = parsing.shapes;
  std::map<std::string, api::Array> inputs;
  for (auto& [name, array] : arrays) inputs[name] = api::ToArray(std::move(array));

  const api::Model model = flags.model.Import(options);
  api::Access::Of(model).loaded.runner_options().reference = flags.reference;
  const std::map<std::string, api::Array> results = model.Run(inputs).value();
  paths.resize(model.outputs().size());
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::string& name = model.outputs()[i].name;
    RANKEX_ASSIGN_OR_RETURN(const NdArray result, api::ToNdArray(results.at(name)));
    if (!paths[i].empty()) {
      RANKEX_RETURN_IF_ERROR(WriteOutput(paths[i], EncodeNpy(result)));
      continue;
    }
    std::cout << PrintLabel(name) << ": " << Info(result.type).name << PrintShape(result.shape)
              << " " << PrintArray(result) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace

Command RunCommand() {
  const auto flags = std::make_shared<RunFlags>();
  return {"run", "Evaluate a model on .npy files",
          "rankex run models/blog --input input_u=u.npy --input input_d=d.npy --output y=y.npy\n"
          "rankex run forest.json --input features=rows.npy",
          flags->model.With({
              {"--input", &flags->inputs,
               "NAME=FILE.npy: an input, or an inner tensor to feed. Serialized examples may be a "
               "TFRecord file"},
              {"--output", &flags->outputs,
               "NAME=FILE.npy, or NAME to print it: an output or an inner tensor (all outputs)"},
              {"--threads", &flags->threads, "Threads to divide the rows of an open batch among"},
              {"--reference", &flags->reference, "Use the slow reference evaluator"},
          }),
          [flags] { return Run(*flags); }};
}

}  // namespace rankex::cli
