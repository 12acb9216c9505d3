// Trained models: graphs such as tensorflow and onnx, and trees such as xgboost.

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/printer.h"
#include "importer/bind_model.h"
#include "importer/import.h"
#include "importer/transform.h"
#include "importer/trees/tree_function.h"
#include "importer/vespa/tree_differences.h"
#include "profile/features/scope.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

// Finds the node that feeds the model's input of this name.
using InputFinder = absl::FunctionRef<absl::StatusOr<NodeId>(const std::string&)>;

// The name that Vespa gives an input or output that is not mapped.
std::string Identifier(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return name;
}

// The name of the profile's function that feeds an input, whether or not there is one.
std::string FunctionFor(const std::string& input, const FeatureScope& scope) {
  for (const std::string& name : {input, Identifier(input)}) {
    if (scope.HasFunction(name)) return name;
  }
  return Identifier(input.substr(0, input.rfind(':')));
}

absl::StatusOr<NodeId> BindFunctionFor(const std::string& input, FeatureScope& scope) {
  const std::string name = FunctionFor(input, scope);
  if (scope.HasFunction(name)) return scope.Bind(Name(name));
  return Invalid("nothing feeds the model's input ", Quote(input), "; add a function ", name,
                 "() to the profile");
}

// Has an import bind the input to the function's body, if that means the same in another profile.
void AddInputFlag(const std::string& input, const std::string& function, const FeatureScope& scope,
                  ModelUse& use) {
  const Function* definition = scope.module().FindFunction(function);
  if (definition == nullptr) return;
  for (std::vector<const SyntaxNode*> pending = {&*definition->body}; !pending.empty();) {
    const SyntaxNode& node = *pending.back();
    pending.pop_back();
    const bool is_reference = node.kind == SyntaxKind::kReference;
    if (is_reference && (scope.HasFunction(node.text) || node.text == "constant")) return;
    // The arguments of a feature are words.
    if (is_reference && !IsBuiltin(node.text)) continue;
    for (const Expr& child : node.children) pending.push_back(&*child);
  }
  use.import_flags.insert(use.import_flags.end(),
                          {"--input", absl::StrCat(input, "=", Print(definition->body))});
}

// The shape that a value gives an input whose sizes are open. It may leave out the batch axis.
std::optional<Shape> FitShape(const TensorType& type, const std::optional<Shape>& declared) {
  Shape shape;
  for (const Dimension& dimension : type.dimensions()) shape.push_back(dimension.size);
  if (!type.is_dense() || (declared && shape.size() > declared->size())) return std::nullopt;
  if (!declared) return shape;
  shape.insert(shape.begin(), declared->size() - shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if ((*declared)[axis] >= 0 && (*declared)[axis] != shape[axis]) return std::nullopt;
  }
  return shape;
}

void AddWarnings(const std::string& path, const std::vector<std::string>& warnings,
                 FeatureScope& scope) {
  for (const std::string& warning : warnings) {
    scope.bound().warnings.push_back(absl::StrCat(path, ": ", warning));
  }
}

// Calls `use` with the model's path on disk, unless its files are too large.
absl::Status WithModel(const std::string& path, const FeatureScope& scope,
                       absl::FunctionRef<absl::Status(const std::string&)> use) {
  const size_t limit = scope.application().limits().scratch_bytes;
  return scope.application().files().WithPathOnDisk(path, [&](const std::string& on_disk) {
    // What cannot be listed is an error only if the model needs it.
    std::vector<std::string> files = FindFiles(on_disk, "").value_or(std::vector<std::string>());
    files.push_back(on_disk);
    size_t bytes = 0;
    for (const std::string& file : files) {
      if (struct stat status{}; stat(file.c_str(), &status) == 0) bytes += status.st_size;
    }
    if (bytes <= limit) return use(on_disk);
    return Invalid(path, ": the model is larger than the limit of ", limit, " bytes");
  });
}

// Whether a value comes straight from an attribute or a query, which have a whole number exactly.
bool KeepsEveryDigit(NodeId id, const BoundProfile& bound) {
  const Node& node = bound.graph[id];
  if (node.op != Op::kInput || !node.type->is_scalar()) return false;
  const Field* field = bound.AttributeOf(id);
  if (field != nullptr) return field->type.kind == FieldType::Kind::kInteger;
  return node.stage == Stage::kQuery && InputOfKey(node.Get<Input>().name);
}

absl::StatusOr<const Model*> Import(const std::string& key, const std::string& path,
                                    ImportOptions options, InputFinder find, FeatureScope& scope) {
  if (const auto known = scope.models().find(key); known != scope.models().end()) {
    return &known->second;
  }
  // If an input's source is at fault, that says more than what the importer makes of it.
  absl::Status source_status;
  options.limits = scope.application().limits();
  options.max_bytes = options.limits.scratch_bytes;
  options.choose_shape = [&](const std::string& input, const std::optional<Shape>& declared) {
    const absl::StatusOr<NodeId> node = find(input);
    source_status.Update(node.status());
    return node.ok() ? FitShape(scope.graph().type(*node), declared) : std::nullopt;
  };
  options.is_wide = [&](const std::string& input) {
    const absl::StatusOr<NodeId> node = find(input);
    return node.ok() && KeepsEveryDigit(*node, scope.bound());
  };
  const absl::Status status = WithModel(path, scope, [&](const std::string& file) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(Model model, ImportModel(file, options));
    AddWarnings(path, model.warnings, scope);
    scope.models()[key] = std::move(model);
    return absl::OkStatus();
  });
  if (!status.ok()) return source_status.ok() ? status : source_status;
  return &scope.models()[key];
}

std::string Digest(const std::vector<int64_t>& numbers) {
  const absl::string_view bytes(reinterpret_cast<const char*>(numbers.data()),
                                numbers.size() * sizeof(int64_t));
  return absl::StrCat(absl::Hex(std::bit_cast<uint64_t>(HashString(bytes))));
}

absl::StatusOr<Tensor> TransformText(const Transform& transform, const std::string& text,
                                     const TensorType& type) {
  std::vector<double> cells;
  RANKEX_RETURN_IF_ERROR(AppendTransformed(
      transform, [&](const std::string&) { return text; }, cells));
  return Tensor::Dense(type, cells);
}

// An input that the model computes from text, which only an attribute or a query input still has.
absl::StatusOr<NodeId> BindTransformed(const Port& port, const Transform& transform,
                                       InputFinder find, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const NodeId id, find(transform.input));
  const Node& node = scope.graph()[id];
  const std::string from = node.op == Op::kInput ? node.Get<Input>().name : "";
  // Inputs of one name are one column, so the name holds all that decides the value.
  const std::string name =
      absl::StrCat(from, ".", Identifier(port.name), "_", static_cast<int>(transform.kind), "_",
                   transform.buckets, "_", transform.key[0], "_", transform.key[1],
                   transform.constants.empty() ? "" : "_" + Digest(transform.constants),
                   transform.steps.empty()
                       ? ""
                       : absl::StrCat("_", transform.pieces, "[", Describe(transform.steps), "]"));
  for (const std::string& other : InputsOf(transform)) {
    RANKEX_ASSIGN_OR_RETURN(const NodeId its, find(other));
    if (its == id) continue;
    return Invalid("the model joins the texts of its inputs ", Quote(transform.input), " and ",
                   Quote(other),
                   ", which a profile cannot; join them in an indexing script, and export the "
                   "model with one input");
  }
  TensorType type;
  if (transform.pieces > 0) {
    RANKEX_ASSIGN_OR_RETURN(
        type, TensorType::Make(CellType::kDouble, {{"d0", static_cast<size_t>(transform.pieces)}}));
  }
  const std::optional<std::string> input = InputOfKey(from);
  if (input && node.type->is_scalar() && node.stage == Stage::kQuery) {
    const auto read = [transform, type, key = *input, own = scope.bound().sources.at(from).read](
                          const QueryContext& context) -> absl::StatusOr<Tensor> {
      InputValue value = FindInput(context.query, key).value_or(InputValue());
      if (transform.reads_ids() && !value.tensor && value.text.empty()) {
        RANKEX_ASSIGN_OR_RETURN(value.tensor, own(context));  // Its default.
      }
      return TransformText(transform, value.tensor ? PrintLiteral(*value.tensor) : value.text,
                           type);
    };
    return scope.AddInput(name, type,
                          {.kind = InputSource::Kind::kQuery, .read = read, .query_input = *input});
  }
  const std::string field = from.empty() ? "" : scope.bound().sources.at(from).column.field;
  if (!node.type->is_scalar() || from != absl::StrCat("attribute(", field, ")")) {
    return Invalid("the model hashes or parses the text of its input ", Quote(transform.input),
                   ", which must therefore be an attribute or a query input with one value");
  }
  const auto append = [transform, type](const FieldColumn& values, size_t row,
                                        Column& column) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const Tensor cells, TransformText(transform, values.Text(row), type));
    column.Append(cells);
    return absl::OkStatus();
  };
  return scope.AddColumn(name, {type, field, append});
}

// A cell may have rounded an id, which the model would then take for another.
absl::Status CheckIdsAreExact(const Model& model, const ModelUse& use, FeatureScope& scope) {
  for (const auto& [name, node] : use.inputs) {
    const Port& port = *FindPort(model.inputs, name);
    const bool takes_ids =
        !port.transform && IsInteger(port.data_type) && Info(port.data_type).size == 8;
    if (!takes_ids || scope.graph().type(node).cell_type() != CellType::kDouble) continue;
    RANKEX_ASSIGN_OR_RETURN(
        const NodeId holds,
        scope.Formula("sum(fabs(ids) >= limit) == 0",
                      {{"ids", node}, {"limit", scope.Number(kMaxExactInteger)}}));
    scope.bound().checks.push_back({use.output.node, holds,
                                    absl::StrCat(use.output.name, ": the input ", Quote(name),
                                                 " reaches 2^53, and would be rounded")});
  }
  return absl::OkStatus();
}

absl::StatusOr<NodeId> BindOutput(const Feature& feature, const Model& model, const Port& output,
                                  InputFinder find, FeatureScope& scope) {
  if (std::any_of(output.lengths.begin(), output.lengths.end(),
                  [](const std::string& length) { return !length.empty(); })) {
    return Invalid("the size of the output ", Quote(output.name),
                   " depends on the data, so it has no tensor type");
  }
  // A model that draws random numbers reads this input.
  RANKEX_RETURN_IF_ERROR(scope.Use(kRandomInput).status());
  ModelUse use = {{feature.ToString()}};
  const auto input = [&](const Port& port) -> absl::StatusOr<NodeId> {
    RANKEX_ASSIGN_OR_RETURN(
        const NodeId node,
        port.transform ? BindTransformed(port, *port.transform, find, scope) : find(port.name));
    RANKEX_RETURN_IF_ERROR(
        scope.bound().CheckFeeds(node, port.name, port.data_type == DataType::kString));
    use.inputs.push_back({port.name, node});
    return node;
  };
  RANKEX_ASSIGN_OR_RETURN(const BoundModel bound,
                          BindModel(scope.graph(), model, {output.name}, input));
  use.output.node = bound.outputs[0];
  RANKEX_RETURN_IF_ERROR(CheckIdsAreExact(model, use, scope));
  for (size_t i = 0; i < bound.checks.size(); ++i) {
    scope.bound().checks.push_back({use.output.node, bound.checks[i],
                                    absl::StrCat(use.output.name, ": ", model.checks[i].message)});
  }
  scope.bound().models.push_back(use);
  return use.output.node;
}

// tensorflow("folder"[, "signature"[, "output"]]) or keras("file"[, "output"])
absl::StatusOr<NodeId> BindTensorflow(const Feature& feature, FeatureScope& scope) {
  const std::vector<std::string>& arguments = feature.arguments;
  const size_t output = feature.name == "keras" ? 1 : 2;
  const bool names_signature = output == 2 && arguments.size() > 1;
  ImportOptions options;
  if (names_signature) options.signature = arguments[1];
  if (arguments.size() > output) options.outputs = {arguments[output]};
  const auto find = [&](const std::string& input) { return BindFunctionFor(input, scope); };
  RANKEX_ASSIGN_OR_RETURN(
      const Model* const model,
      Import(feature.ToString(), "models/" + arguments[0], std::move(options), find, scope));
  if (model->outputs.size() != 1) {
    return Invalid("name one of the model's outputs as the ", output == 1 ? "second" : "third",
                   " argument: ", ListPorts(model->outputs));
  }
  RANKEX_ASSIGN_OR_RETURN(const NodeId node,
                          BindOutput(feature, *model, model->outputs[0], find, scope));
  ModelUse& use = scope.bound().models.back();
  use.path = "models/" + arguments[0];
  use.range = feature.range;
  use.vespa_differences = {"Vespa 8 has no such feature"};
  if (names_signature) use.import_flags = {"--signature", arguments[1]};
  if (arguments.size() > output)
    use.import_flags.insert(use.import_flags.end(), {"--output", arguments[output]});
  std::set<std::string> named;
  for (const Port& port : model->inputs) {
    if (port.identifier.empty() || (port.transform && !port.transform->reads_ids())) continue;
    const std::string& name = port.transform ? port.transform->input : port.name;
    if (!named.insert(name).second) continue;
    AddInputFlag(name, FunctionFor(name, scope), scope, use);
    const std::string shape = port.shape.empty() ? "scalar" : absl::StrJoin(port.shape, "x");
    use.import_flags.insert(use.import_flags.end(), {"--shape", absl::StrCat(name, "=", shape)});
  }
  return node;
}

// A Hugging Face folder in the place of an ONNX file.
void NoteFolder(const Feature& feature, const std::string& path, const Model& model,
                const Port& output, ModelUse& use) {
  use.path = path;
  use.range = feature.range;
  use.vespa_differences = {"Vespa reads an ONNX file, and no Hugging Face folder"};
  use.import_flags = {
      "--output", output.name, "--shape",
      absl::StrCat(model.inputs[0].name, "=", absl::StrJoin(model.inputs[0].shape, "x"))};
}

// onnx(name).output, or onnx("path"[, "output"]) without an `onnx-model` statement.
absl::StatusOr<NodeId> BindOnnx(const Feature& feature, FeatureScope& scope) {
  const std::string& name = feature.arguments[0];
  const Statement none;
  const Statement* declared = scope.profile().Find("onnx-model", name);
  const Statement& statement = declared != nullptr ? *declared : none;
  std::string path = scope.application().files().Contains(name) ? name : "models/" + name;
  if (const Statement* file = statement.Find("file")) {
    path = StripQuotes(file->value);
  } else if (declared != nullptr) {
    return ErrorAt(statement.head_range, "the model needs a `file`; rankex downloads nothing");
  } else if (name == Identifier(name)) {
    std::vector<std::string> names;
    for (const auto& [known, unused] : scope.profile().All("onnx-model")) names.push_back(known);
    return Invalid("there is no onnx-model ", name, Suggest(name, names));
  }

  const auto find = [&](const std::string& input) {
    for (const Statement& child : statement.children) {
      if (child.keyword() == "input" && StripQuotes(child.subject()) == input) {
        return scope.BindText(child.value_range);
      }
    }
    return BindFunctionFor(input, scope);
  };
  RANKEX_ASSIGN_OR_RETURN(const Model* const model, Import("onnx " + name, path, {}, find, scope));

  // Without a name it is the graph's first output, whatever the statement lists.
  std::string wanted = feature.arguments.size() > 1 ? feature.arguments.back() : feature.output;
  for (const Statement& child : statement.children) {
    if (child.keyword() != "output" || child.value != wanted) continue;
    wanted = StripQuotes(child.subject());
    break;
  }
  for (const Port& port : model->outputs) {
    if (wanted.empty() || wanted == port.name || wanted == Identifier(port.name)) {
      RANKEX_ASSIGN_OR_RETURN(const NodeId node, BindOutput(feature, *model, port, find, scope));
      if (scope.application().files().Contains(path + "/config.json"))
        NoteFolder(feature, path, *model, port, scope.bound().models.back());
      return node;
    }
  }
  return Invalid("the model has no output ", Quote(wanted), "; it has ", ListPorts(model->outputs));
}

// Adds what depends on how the trees are used, and not only on their file.
void CompareTreesWithVespa(const Feature& feature, const BoundProfile& bound, ModelUse& use) {
  const bool is_xgboost = feature.name == "xgboost";
  const auto is_float = [&](const NamedNode& input) {
    const Field* field = bound.AttributeOf(input.node);
    return field && (field->holds(FieldType::Kind::kFloat) || field->holds(FieldType::Kind::kBool));
  };
  if (is_xgboost && !std::ranges::all_of(use.inputs, is_float)) {
    use.vespa_differences.emplace_back(vespa::kComparesInDouble);
  }
  if (feature.output == "margin") use.import_flags.emplace_back("--raw-margin");
  if ((is_xgboost || feature.name == "lightgbm") && (feature.output == "margin") != is_xgboost) {
    use.vespa_differences.push_back("Vespa has no output ." + feature.output);
  }
  for (const std::string& option : absl::MakeSpan(feature.arguments).subspan(1)) {
    use.vespa_differences.push_back("Vespa has no option " + option);
    use.import_flags.push_back("--" + absl::StrReplaceAll(option, {{"_", "-"}}));
  }
}

// xgboost("file"[, option]...), and so for each library.
template <TreeLibrary kLibrary>
absl::StatusOr<NodeId> BindTrees(const Feature& feature, FeatureScope& scope) {
  const std::string path = "models/" + feature.arguments[0];
  TreeFunctionOptions options = {.max_bytes = scope.application().limits().scratch_bytes};
  for (const std::string& option : absl::MakeSpan(feature.arguments).subspan(1)) {
    if (option != "absent_is_zero" && option != "category_codes") {
      return Invalid("the options are absent_is_zero and category_codes, not ", option);
    }
    (option == "absent_is_zero" ? options.absent_is_zero : options.category_codes) = true;
  }
  TreeFunction trees;
  RANKEX_RETURN_IF_ERROR(WithModel(path, scope, [&](const std::string& file) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(trees, LoadTreeFunction(kLibrary, file, options));
    return absl::OkStatus();
  }));
  AddWarnings(path, trees.warnings, scope);

  ModelUse use = {.output = {feature.ToString()},
                  .is_forest = true,
                  .path = path,
                  .range = feature.range,
                  .vespa_differences = trees.vespa_differences};
  if (scope.options().outline) use.contributions = trees.contributions;
  DeclaredInputs inputs;
  for (const TreeInput& input : trees.inputs) {
    std::string alias = input.alias.empty() ? input.feature : input.alias;
    // The LTR plugins' features are often called 1, 2 and so on, which would be read as numbers.
    const bool is_numbered = kLibrary == TreeLibrary::kLtr && absl::ascii_isdigit(alias[0]);
    if (is_numbered) alias.insert(0, "_");
    const bool by_alias = !scope.HasFunction(input.feature) &&
                          (is_numbered || scope.HasFunction(alias) || scope.IsSupplied(alias));
    const std::string& name = by_alias ? alias : input.feature;
    const auto find = [&](const std::string&) {
      return scope.BindText(SourceRange::Of("a feature of " + path, name));
    };
    RANKEX_ASSIGN_OR_RETURN(
        const NodeId node,
        input.is_hashed ? BindTransformed({"hash"}, CategoryHash(name), find, scope) : find(name));
    if (const TensorType& type = scope.graph().type(node); !type.is_scalar()) {
      return Invalid("trees take numbers, but the feature ", name, " is ", type.ToString());
    }
    RANKEX_RETURN_IF_ERROR(scope.bound().CheckFeeds(node, name, input.takes_text));
    inputs.Alias(input.identifier, node);
    use.inputs.push_back({name, node});
    if (!input.is_hashed) AddInputFlag(input.feature, name, scope, use);
  }
  CompareTreesWithVespa(feature, scope.bound(), use);
  RANKEX_ASSIGN_OR_RETURN(use.output.node,
                          Binder(scope.graph(), trees.module, inputs)
                              .Bind(feature.output == "margin" ? trees.margin : trees.prediction));
  scope.bound().models.push_back(use);
  return use.output.node;
}

constexpr FeatureDefinition kModelFeatures[] = {
    {"tensorflow", 1, 3, "out", BindTensorflow},
    {"keras", 1, 2, "out", BindTensorflow},
    {"onnx", 1, 3, "*", BindOnnx},
    {"onnxModel", 1, 3, "*", BindOnnx},
    {"xgboost", 1, 3, "margin prediction", BindTrees<TreeLibrary::kXgboost>},
    {"lightgbm", 1, 3, "prediction margin", BindTrees<TreeLibrary::kLightgbm>},
    {"catboost", 1, 3, "prediction margin", BindTrees<TreeLibrary::kCatboost>},
    {"ydf", 1, 3, "prediction margin", BindTrees<TreeLibrary::kYdf>},
    {"ltr", 1, 3, "prediction margin", BindTrees<TreeLibrary::kLtr>},
};

}  // namespace

absl::Span<const FeatureDefinition> ModelFeatures() { return kModelFeatures; }

}  // namespace rankex
