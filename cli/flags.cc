#include "cli/flags.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "cli/output.h"
#include "eval/program.h"
#include "optimizer/optimize.h"
#include "tensor/nd_array.h"

namespace rankex::cli {

void LimitFlags::AddTo(std::vector<Option>& options) {
  options.insert(
      options.end(),
      {{"--max-cells", &cells, "The most cells in one tensor"},
       {"--max-nodes", &nodes, "The most operations once functions are expanded"},
       {"--max-nesting", &nesting, "The most brackets open at once"},
       {"--max-scratch-bytes", &scratch_bytes, "The most working memory of one thread"}});
}

absl::StatusOr<api::Limits> LimitFlags::Read() const {
  if (std::min({cells, nodes, nesting, scratch_bytes}) < 1) {
    return UsageError("a limit must be at least 1");
  }
  api::Limits limits;
  limits.cells = cells;
  limits.nodes = nodes;
  limits.nesting = nesting;
  limits.scratch_bytes = scratch_bytes;
  return limits;
}

void CompileFlags::AddTo(std::vector<Option>& options, bool for_profiles) {
  if (for_profiles) {
    options.push_back(
        {"--supply", &supplied,
         "FEATURE[=TYPE]: take this feature or function from the documents' \"features\""});
  }
  options.insert(
      options.end(),
      {{"--disable-pass", &direct.disabled_passes, "Leave out an optimizer pass", false,
        PassNames()},
       {"--instruction-set", &direct.instruction_set,
        "Use these vector instructions instead of the best", false, InstructionSets()},
       {"--join-to-smaller-size", &direct.join_to_smaller_size,
        "Where a dimension has two sizes in a join, use the smaller, as older Vespa versions do"}});
  limits.AddTo(options);
}

api::Options CompileFlags::Read() const {
  api::Options options = direct;
  for (const std::string& text : supplied) {
    const std::pair<std::string, std::string> sides = absl::StrSplit(text, absl::MaxSplits('=', 1));
    options.features.push_back({sides.first, sides.second});
  }
  return options;
}

std::vector<Option> ModelFlags::With(const std::vector<Option>& own) {
  std::vector<Option> all = {
      {"MODEL", &path, "A model's file or folder, or a folder that `import` wrote", true},
      {"--signature", &direct.signature, "The SavedModel's signature (serving_default)"},
      {"--tags", &tags, "The SavedModel's tag set, with commas (serve)"},
      {"--checkpoint", &direct.checkpoint, "The prefix of the checkpoint with a graph's variables"},
      {"--shape", &shapes, "NAME=3x128 or NAME=scalar: an input's shape; any tensor may be named"},
      {"--value", &values,
       "NAME=V or NAME=V,V,...: fixes an input, such as one that decides shapes"},
      {"--max-iterations", &direct.max_iterations, "The steps to unroll of a loop without a bound"},
      {"--raw-margin", &direct.raw_margin, "Of trees: their sum instead of the prediction"},
      {"--absent-is-zero", &direct.absent_is_zero, "Of trees: NaN is 0 instead of missing"},
      {"--category-codes", &direct.category_codes, "Of trees: categories are codes, not labels"},
      {"--max-model-bytes", &direct.max_bytes, "The largest model file, also once it is unpacked"},
  };
  all.insert(all.begin() + 1, own.begin(), own.end());
  limits.AddTo(all);
  return all;
}

absl::StatusOr<api::ModelOptions> ModelFlags::Read() const {
  api::ModelOptions result = direct;
  if (result.max_iterations < 0) return UsageError("--max-iterations must not be negative");
  if (result.max_bytes < 1) return UsageError("a limit must be at least 1");
  RANKEX_ASSIGN_OR_RETURN(result.limits, limits.Read());
  result.tags = absl::StrSplit(tags, ',', absl::SkipEmpty());
  for (const std::string& argument : shapes) {
    RANKEX_ASSIGN_OR_RETURN(const auto assignment, SplitAssignment("--shape", argument));
    const absl::StatusOr<Shape> shape = ParseShape(assignment.second);
    if (!shape.ok()) return UsageError(absl::StrCat("--shape: ", shape.status().message()));
    result.shapes[assignment.first] = *shape;
  }
  for (const std::string& argument : values) {
    RANKEX_ASSIGN_OR_RETURN(const auto assignment, SplitAssignment("--value", argument));
    std::vector<double> numbers;
    for (const absl::string_view text : absl::StrSplit(assignment.second, ',')) {
      const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
      const std::optional<double> number = word == "true"    ? 1
                                           : word == "false" ? 0
                                                             : ParseNumber(word);
      if (!number) return UsageError(absl::StrCat("--value: ", Quote(text), " is not a number"));
      numbers.push_back(*number);
    }
    result.values[assignment.first] = std::move(numbers);
  }
  return result;
}

api::Model ModelFlags::Import(api::ModelOptions options) const {
  options.lazy = true;
  api::Model model = api::Model::Import(path, options).value();
  for (const std::string& warning : model.warnings()) Remark("warning: ", warning);
  return model;
}

absl::StatusOr<int> ReadThreads(int64_t threads) {
  constexpr int kMaxThreads = 1024;
  if (threads >= 1 && threads <= kMaxThreads) return static_cast<int>(threads);
  return UsageError(absl::StrCat("--threads must be from 1 to ", kMaxThreads));
}

absl::StatusOr<std::pair<std::string, std::string>> SplitAssignment(absl::string_view flag,
                                                                    const std::string& argument) {
  const size_t sign = argument.find('=');
  if (sign == 0 || sign == std::string::npos) {
    return UsageError(absl::StrCat(flag, " takes NAME=VALUE, not ", Quote(argument)));
  }
  return std::pair(argument.substr(0, sign), argument.substr(sign + 1));
}

}  // namespace rankex::cli
