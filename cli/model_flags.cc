#include "cli/model_flags.h"

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex::cli {

std::vector<Option> ModelFlags::With(const std::vector<Option>& own) {
  std::vector<Option> all = {
      {"MODEL", &path, "A model's file or folder, or a folder that `import` wrote", true},
      {"--signature", &options.signature, "The SavedModel's signature (serving_default)"},
      {"--tags", &tags, "The SavedModel's tag set, with commas (serve)"},
      {"--checkpoint", &options.checkpoint,
       "The prefix of the checkpoint with a graph's variables"},
      {"--shape", &shapes, "NAME=3x128 or NAME=scalar: an input's shape; any tensor may be named"},
      {"--value", &values,
       "NAME=V or NAME=V,V,...: fixes an input, such as one that decides shapes"},
      {"--max-iterations", &options.max_iterations,
       "The steps to unroll of a loop without a bound"},
      {"--raw-margin", &options.trees.raw_margin, "Of trees: their sum instead of the prediction"},
      {"--absent-is-zero", &options.trees.absent_is_zero, "Of trees: NaN is 0 instead of missing"},
      {"--max-cells", &max_cells, "The limit on the cells of one tensor"},
      {"--max-nodes", &max_nodes, "The limit on the operations of the expanded model"},
  };
  all.insert(all.begin() + 1, own.begin(), own.end());
  return all;
}

absl::StatusOr<ImportOptions> ModelFlags::ToImportOptions() const {
  ImportOptions result = options;
  if (options.max_iterations < 0 || max_cells < 1 || max_nodes < 1) {
    return UsageError("--max-iterations, --max-cells and --max-nodes must be positive");
  }
  result.limits.cells = max_cells;
  result.limits.nodes = max_nodes;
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

absl::StatusOr<std::pair<std::string, std::string>> SplitAssignment(absl::string_view flag,
                                                                    const std::string& argument) {
  const size_t sign = argument.find('=');
  if (sign == 0 || sign == std::string::npos) {
    return UsageError(absl::StrCat(flag, " takes NAME=..., not ", Quote(argument)));
  }
  return std::pair(argument.substr(0, sign), argument.substr(sign + 1));
}

void PrintRemarks(absl::string_view label, const std::vector<std::string>& remarks) {
  for (const std::string& remark : remarks) std::cerr << label << ": " << remark << "\n";
}

}  // namespace rankex::cli
