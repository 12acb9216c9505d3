// Runs one imported model for bench/large, so that its turns can alternate with TensorFlow's.
//
//   bench_large_driver MODEL INPUTS.npz OUTPUT_FOLDER [OUTPUT]...
//
// Prints the seconds taken to import and compile. Then, for each line of standard input, runs the
// model, prints the seconds that took, and writes the outputs as 0.npy, 1.npy and so on.

#include <chrono>
#include <iostream>

#include "base/status.h"
#include "importer/import.h"
#include "model/model_runner.h"
#include "tensor/forms/npy.h"

namespace rankex {
namespace {

using Clock = std::chrono::steady_clock;

void PrintSecondsSince(Clock::time_point start) {
  std::cout << std::chrono::duration<double>(Clock::now() - start).count() << '\n' << std::flush;
}

absl::Status Drive(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) return Invalid("expected MODEL INPUTS.npz OUTPUT_FOLDER [OUTPUT]...");
  RANKEX_ASSIGN_OR_RETURN(const NamedArrays inputs, ReadNpz(arguments[1]));
  ImportOptions options{.outputs = {arguments.begin() + 3, arguments.end()}};
  for (const auto& [name, array] : inputs) options.shapes[name] = array.shape;
  Clock::time_point start = Clock::now();
  RANKEX_ASSIGN_OR_RETURN(const Model model, ImportModel(arguments[0], options));
  RANKEX_ASSIGN_OR_RETURN(ModelRunner runner, ModelRunner::Create(model, options.outputs));
  PrintSecondsSince(start);
  for (std::string line; std::getline(std::cin, line);) {
    start = Clock::now();
    RANKEX_ASSIGN_OR_RETURN(const std::vector<NdArray> outputs, runner.Run(inputs));
    PrintSecondsSince(start);
    for (size_t i = 0; i < outputs.size(); ++i) {
      RANKEX_RETURN_IF_ERROR(
          WriteFile(absl::StrCat(arguments[2], "/", i, ".npy"), EncodeNpy(outputs[i])));
    }
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace rankex

int main(int argc, char** argv) {
  const absl::Status status = rankex::Drive({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
