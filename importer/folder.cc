#include "importer/folder.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "expression/parser.h"
#include "expression/printer.h"
#include "importer/manifest.h"
#include "importer/replace_folder.h"
#include "importer/transform.h"
#include "tensor/binary.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

constexpr char kManifestFile[] = "manifest.json";

std::string ConstantFile(const std::string& name) {
  return absl::StrCat("constants/", name, ".tbf");
}

std::string ProfileName(const fs::path& folder) {
  std::string name = folder.filename().string();
  std::ranges::replace_if(
      name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name.empty() || !absl::ascii_isalpha(name[0]) ? "model" + name : name;
}

void AppendFunction(const Function& function, std::string& text) {
  absl::StrAppend(&text, "    function ", function.name, "(",
                  absl::StrJoin(function.parameters, ", "),
                  ") {\n        expression: ", Print(function.body), "\n    }\n");
}

std::string PrintProfile(const Model& model, const std::string& name) {
  std::string inputs;
  std::string stand_ins;
  for (const Port& port : model.inputs) {
    if (port.identifier.empty()) continue;
    absl::StrAppend(&inputs, "        query(", port.identifier, ") ", port.type.ToString(), "\n");
    AppendFunction({port.identifier, {}, Call("query", {Name(port.identifier)})}, stand_ins);
  }
  std::string text =
      "# Written by rankex import. Inherit this profile, override the function of each\n"
      "# input, and rank with the function of an output:\n";
  for (const Port& port : model.outputs) {
    absl::StrAppend(&text, "#   ", port.identifier, ": ", port.type.ToString(), "\n");
  }
  absl::StrAppend(&text, "rank-profile ", name, " {\n");
  if (!inputs.empty()) absl::StrAppend(&text, "    inputs {\n", inputs, "    }\n");
  if (!model.module.constants().empty()) {
    text += "    constants {\n";
    for (const auto& [constant, value] : model.module.constants()) {
      absl::StrAppend(&text, "        ", constant, " ", value.type().ToString(),
                      ": file:", ConstantFile(constant), "\n");
    }
    text += "    }\n";
  }
  absl::StrAppend(&text, "\n", stand_ins, "\n");
  for (const Function& function : model.module.functions()) AppendFunction(function, text);
  text += "}\n";
  return text;
}

// Reads the functions back, in the layout that PrintProfile gives them.
absl::Status ParseProfile(const SourceRange& whole, const Limits& limits, Model& model) {
  std::set<std::string> inputs;
  for (const Port& port : model.inputs) inputs.insert(port.identifier);
  std::optional<Function> open;
  for (absl::string_view line : absl::StrSplit(whole.text(), '\n')) {
    line = absl::StripAsciiWhitespace(line);
    const bool is_body = absl::ConsumePrefix(&line, "expression:");
    const auto begin = static_cast<uint32_t>(line.data() - whole.text().data());
    const SourceRange range{whole.source, begin, static_cast<uint32_t>(begin + line.size())};
    if (open && is_body) {
      RANKEX_ASSIGN_OR_RETURN(open->body, ParseExpression(range, limits));
      if (!inputs.contains(open->name)) model.module.AddFunction(*open);
      open.reset();
    } else if (open && !line.empty() && line[0] != '#') {
      return ErrorAt(range, "expected `expression:` and the function's body on one line");
    } else if (absl::ConsumePrefix(&line, "function ")) {
      const std::vector<std::string> words =
          absl::StrSplit(line, absl::ByAnyChar("(), {"), absl::SkipEmpty());
      if (words.empty()) return ErrorAt(range, "expected a function's name");
      open = Function{words[0], {words.begin() + 1, words.end()}};
    }
  }
  return absl::OkStatus();
}

absl::Status WriteFiles(const Model& model, const fs::path& folder, const std::string& profile) {
  for (const auto& [name, value] : model.module.constants()) {
    const fs::path path = folder / ConstantFile(name);
    fs::create_directories(path.parent_path());
    std::ofstream file(path, std::ios::binary);
    EncodeBinary(value, [&](absl::string_view bytes) { file.write(bytes.data(), bytes.size()); });
    file.close();
    if (!file)
      return Invalid("cannot write ", ConstantFile(name), ": ",
                     std::generic_category().message(errno));
  }
  RANKEX_RETURN_IF_ERROR(WriteFile(folder / (profile + ".profile"), PrintProfile(model, profile)));
  return WriteFile(folder / kManifestFile, PrintManifest(model, profile));
}

// Replacing a folder must lose nothing that an import did not write.
absl::Status CheckReplaceable(const fs::path& folder) {
  if (!fs::is_directory(folder)) return Invalid("this is a file, not a folder");
  std::set<fs::path> written;
  const absl::StatusOr<std::string> text = ReadText(folder / kManifestFile);
  if (const absl::StatusOr<Manifest> old = ParseManifest(text.value_or("")); old.ok()) {
    written = {kManifestFile, "constants", old->profile + ".profile"};
    for (const std::string& name : old->constants) written.insert(ConstantFile(name));
  }
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path file = entry.path().lexically_relative(folder);
    if (written.contains(file)) continue;
    return Invalid("the folder holds ", Quote(file.string()),
                   ", which no import wrote; name a new or an empty one");
  }
  return absl::OkStatus();
}

absl::Status Replace(const Model& model, const std::string& given) {
  fs::path folder = fs::weakly_canonical(fs::absolute(given));
  if (!folder.has_filename()) folder = folder.parent_path();
  if (fs::exists(folder)) RANKEX_RETURN_IF_ERROR(CheckReplaceable(folder));
  return ReplaceFolder(
      folder, [&](const fs::path& draft) { return WriteFiles(model, draft, ProfileName(folder)); });
}

absl::StatusOr<Manifest> ReadManifest(const ModelFile& file) {
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(file.contents.bytes));
  return ParseManifest(text);
}

}  // namespace

absl::Status WriteModelFolder(const Model& model, const std::string& folder) {
  try {
    return At(folder, Replace(model, folder));
  } catch (const fs::filesystem_error& error) {
    return Invalid(folder, ": cannot write: ", error.code().message());
  }
}

std::vector<std::string> NeedsBeyondVespa(const Model& model) {
  std::vector<std::string> needs;
  for (const Port& port : model.inputs) {
    if (!port.transform) continue;
    needs.push_back(absl::StrCat("the input ", port.identifier, " must be given as ",
                                 Describe(*port.transform)));
  }
  for (const Port& port : model.outputs) {
    if (port.data_type == DataType::kString) {
      needs.push_back(absl::StrCat("the output ", port.identifier, " holds the hashes of strings"));
    }
    if (port.mixes_rows) {
      needs.push_back(absl::StrCat("the output ", port.identifier, " is that of a batch of one, ",
                                   "though the rows of a batch affect each other; give --shape"));
    }
    for (const std::string& length : port.lengths) {
      if (length.empty()) continue;
      needs.push_back(absl::StrCat("the output ", port.identifier, " is padded beyond ", length));
    }
  }
  if (!model.checks.empty()) {
    needs.push_back(absl::StrCat("Vespa cannot fail a query, so a score means nothing where ",
                                 model.checks.size() > 1 ? "one of the functions check* is 0"
                                                         : model.checks[0].function + " is 0",
                                 "; ", kManifestFile, " says what each checks"));
  }
  return needs;
}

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
    RANKEX_ASSIGN_OR_RETURN(const FileBytes bytes, ReadCompanion(file.path, ConstantFile(name)));
    absl::StatusOr<Tensor> value = DecodeBinary(bytes.bytes);
    if (!value.ok()) return At(ConstantFile(name), value.status());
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
