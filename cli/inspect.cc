// rankex inspect: what a model takes and gives, and what would stop its import.

#include <algorithm>
#include <iostream>
#include <memory>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "api/model_access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "importer/tensorflow/tensorflow.h"

namespace rankex::cli {
namespace {

constexpr size_t kLineWidth = 100;

// A name from the model as it is, unless it has blanks or characters that a terminal acts on.
std::string Shown(const std::string& name) {
  return name.empty() || name.find(' ') != std::string::npos ? Quote(name) : Printable(name);
}

// The items with commas between them, in lines that start with `indent`.
std::string Wrapped(const std::vector<std::string>& items, const std::string& indent) {
  std::string text;
  std::string line;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!line.empty() && indent.size() + line.size() + items[i].size() + 2 > kLineWidth) {
      absl::StrAppend(&text, indent, std::exchange(line, ""), "\n");
    }
    absl::StrAppend(&line, line.empty() ? "" : " ", items[i], i + 1 < items.size() ? "," : "");
  }
  return absl::StrCat(text, indent, line, "\n");
}

void PrintPorts(absl::string_view title, const std::vector<ModelSummary::Port>& ports) {
  size_t width = 0;
  for (const ModelSummary::Port& port : ports) width = std::max(width, Shown(port.name).size());
  std::cout << "  " << title << "\n";
  for (const ModelSummary::Port& port : ports) {
    std::string line = Shown(port.name);
    if (!port.data_type.empty()) {
      line.resize(width + 2, ' ');
      absl::StrAppend(&line, port.data_type, port.shape ? PrintShape(*port.shape) : ", any shape");
    }
    std::cout << "    " << line << "\n";
  }
}

absl::Status Inspect(const ModelFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(const api::ModelOptions options, flags.Read());
  RANKEX_ASSIGN_OR_RETURN(const ModelSummary summary,
                          InspectModel(flags.path, api::ToImportOptions(options)));
  std::cout << summary.format << "\n";
  for (const auto& [fact, value] : summary.facts) {
    std::cout << "  " << fact << ": " << EscapeControls(absl::StrReplaceAll(value, {{"\n", "\\n"}}))
              << "\n";
  }
  for (const ModelSummary::Signature& signature : summary.signatures) {
    std::cout << "\n"
              << (signature.name.empty() ? "model" : "signature " + Shown(signature.name)) << "\n";
    PrintPorts("inputs", signature.inputs);
    PrintPorts(signature.guessed_outputs ? "likely outputs" : "outputs", signature.outputs);
    std::vector<std::string> counts;
    counts.reserve(signature.operations.size());
    for (const auto& [op, count] : signature.operations)
      counts.push_back(absl::StrCat(Shown(op), " ", count));
    if (!counts.empty()) std::cout << "  operations\n" << Wrapped(counts, "    ");
    for (const std::string& warning : signature.warnings)
      std::cout << "  warning: " << EscapeControls(warning) << "\n";
    std::cout << (signature.problems.empty() ? "  can be imported\n"
                                             : "  cannot be imported as it is\n");
    for (const std::string& problem : signature.problems)
      std::cout << "    " << EscapeControls(problem) << "\n";
  }
  return absl::OkStatus();
}

// This is docs/tensorflow-ops.md.
absl::Status PrintOps() {
  std::cout << "# TensorFlow operations\n\n"
               "`rankex ops` prints this page from the importer's tables. [Importing models]"
               "(importing.md) says where\nan operation's support has limits.\n";
  for (const tensorflow::OpFamily& family : tensorflow::SupportedOps()) {
    std::vector<std::string> names;
    names.reserve(family.ops.size());
    for (const std::string& op : family.ops) names.push_back(absl::StrCat("`", op, "`"));
    std::cout << "\n## " << family.title << "\n\n" << Wrapped(names, "");
  }
  return absl::OkStatus();
}

}  // namespace

Command InspectCommand() {
  const auto flags = std::make_shared<ModelFlags>();
  return {
      "inspect", "Show a model's inputs, outputs and operations, and what would stop its import",
      "rankex inspect models/blog\nrankex inspect frozen.pb --output scores --shape tokens=1x32",
      flags->With({{"--output", &flags->direct.outputs, "Look only at what this tensor needs"}}),
      [flags] { return Inspect(*flags); }};
}

Command OpsCommand() {
  return {"ops", "List the TensorFlow operations that can be imported", "rankex ops", {}, PrintOps};
}

}  // namespace rankex::cli
