#include "profile/vespa/install.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/parser.h"
#include "importer/bind_model.h"
#include "profile/bound_profile.h"
#include "search/schema/rank_profile.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

absl::StatusOr<const Schema*> ChooseSchema(const Schemas& schemas, const std::string& name) {
  if (name.empty() && schemas.size() == 1) return &schemas.begin()->second;
  if (const auto found = schemas.find(name); found != schemas.end()) return &found->second;
  std::vector<std::string> names;
  for (const auto& [known, schema] : schemas) names.push_back(known);
  return Invalid(name.empty() ? "name a schema with --schema" : "there is no schema " + name,
                 "; the application has ", absl::StrJoin(names, ", "));
}

// The profile of this name, and those that inherit it and so may override its functions.
std::set<std::string> WithHeirs(const Schema& schema, const std::string& name) {
  std::set<std::string> family = {name};
  for (size_t before = 0; before != family.size();) {
    before = family.size();
    for (const auto& [profile, statement] : schema.profiles) {
      const auto is_family = [&](const std::string& parent) { return family.contains(parent); };
      if (std::ranges::any_of(statement->Parents(), is_family)) family.insert(profile);
    }
  }
  return family;
}

// The names of the application's other functions and constants, in lower case.
std::set<std::string> TakenNames(const Schemas& schemas, const Schema& target,
                                 const std::string& profile) {
  std::set<std::string> taken;
  for (const auto& [schema_name, schema] : schemas) {
    const bool sees_it = &schema == &target || std::ranges::count(schema.bases, &target) > 0;
    const std::set<std::string> family =
        sees_it ? WithHeirs(schema, profile) : std::set<std::string>();
    for (const Statement* shared : schema.shared)
      taken.insert(absl::AsciiStrToLower(shared->subject()));
    for (const auto& [name, statement] : schema.profiles) {
      if (family.contains(name)) continue;
      for (const Statement& child : statement->children) {
        if (child.keyword() == "function")
          taken.insert(absl::AsciiStrToLower(ReadSignature(child).name));
        if (child.keyword() != "constants") continue;
        for (const Statement& constant : child.children) {
          taken.insert(absl::AsciiStrToLower(ReadDeclaration(constant).name));
        }
      }
    }
  }
  return taken;
}

// `value` as a tensor of the port's type, in a spelling that Vespa needs no passes for.
Expr Conformed(Expr value, const TensorType& given, const TensorType& wanted) {
  if (given == wanted) return value;
  if (wanted.is_scalar()) return Reduce(value, Aggregator::kSum);
  const auto split = [](const TensorType& type) {
    std::pair<std::vector<std::string>, std::vector<Dimension>> long_and_unit;
    for (const Dimension& dimension : type.dimensions()) {
      if (dimension.size > 1) long_and_unit.first.push_back(dimension.name);
      if (dimension.size == 1) long_and_unit.second.push_back(dimension);
    }
    return long_and_unit;
  };
  const auto [from, dropped] = split(given);
  const auto [to, added] = split(wanted);
  if (to.empty())
    return Generate(wanted, given.is_scalar() ? value : Reduce(value, Aggregator::kSum));
  if (given.cell_type() != wanted.cell_type()) value = CellCast(value, wanted.cell_type());
  for (const Dimension& unit : dropped) value = Reduce(value, Aggregator::kSum, {unit.name});
  if (from != to) value = Rename(value, from, to);
  if (added.empty()) return value;
  return value * Generate(*TensorType::Make(wanted.cell_type(), added), 1.0);
}

class InputBinder {
 public:
  InputBinder(std::shared_ptr<const Application> application, const Schema& schema,
              const std::string& profile)
      : application_(std::move(application)), schema_(schema) {
    for (const auto& [name, statement] : schema.profiles) {
      for (const Statement& inputs : statement->children) {
        if (name == profile || inputs.keyword() != "inputs") continue;
        for (const Statement& input : inputs.children) declarations_.push_back(&input);
      }
    }
  }

  absl::StatusOr<InputBinding> Bind(const Port& port, const std::string& text) const {
    RANKEX_ASSIGN_OR_RETURN(const Expr expression, ParseExpression(text));
    RANKEX_ASSIGN_OR_RETURN(const BoundProfile bound, BindAlone(port, expression, text));
    const NodeId node = bound.scores[kFirstPhase];
    const TensorType& type = bound.graph.type(node);
    RANKEX_RETURN_IF_ERROR(CheckFits(type, port));
    RANKEX_RETURN_IF_ERROR(bound.CheckFeeds(node, port.name, port.data_type == DataType::kString));
    InputBinding binding = {Conformed(expression, type, port.type)};
    for (const auto& [name, source] : bound.sources) {
      // A number needs no declaration, and one here might contradict another profile's.
      const std::optional<std::string> query = InputOfKey(name);
      if (query && !source.column.type.is_scalar()) binding.queries[*query] = source.column.type;
    }
    return binding;
  }

  // What a feature of trees means when the user does not say.
  std::optional<std::string> DefaultFor(const Port& port) const {
    const Field* field = schema_.FindField(port.name);
    if (field != nullptr && field->attribute) return absl::StrCat("attribute(", port.name, ")");
    const absl::StatusOr<Expr> name = ParseExpression(port.name);
    if (!name.ok() || (*name)->kind != SyntaxKind::kReference) return std::nullopt;
    const bool is_feature = !(*name)->is_name() || BindAlone(port, *name, port.name).ok();
    return is_feature ? std::optional(port.name) : std::nullopt;
  }

 private:
  absl::StatusOr<BoundProfile> BindAlone(const Port& port, const Expr& expression,
                                         const std::string& text) const {
    ProfileOptions options = {.expression = text, .expression_alone = true};
    for (const char* score : {"firstPhase", "firstPhaseRank", "secondPhase", "relevanceScore"}) {
      options.supplied.push_back({score, TensorType()});
    }
    // A query feature that is all of the expression, and is declared nowhere, takes the port's
    // type.
    if (expression->kind == SyntaxKind::kReference && expression->text == "query" &&
        !application_->input_types().contains(InputOfKey(text).value_or(""))) {
      options.supplied.push_back({text, port.type, Stage::kQuery});
    }
    for (const Statement* statement : declarations_) {
      const auto [name, type] = ReadDeclaration(*statement);
      options.supplied.push_back({absl::StrCat("query(", name, ")"),
                                  TensorType::Parse(type).value_or(TensorType()), Stage::kQuery});
    }
    RANKEX_ASSIGN_OR_RETURN(BoundProfile bound,
                            BindProfile(application_, {&schema_, "unranked"}, options));
    if (!bound.warnings.empty()) return Invalid(bound.warnings.front());
    return bound;
  }

  std::shared_ptr<const Application> application_;
  const Schema& schema_;
  std::vector<const Statement*> declarations_;  // Of the inputs of the schema's other profiles.
};

absl::StatusOr<InputBindings> BindInputs(const Model& model, const InputBinder& binder,
                                         const std::map<std::string, std::string>& given) {
  std::map<const Port*, std::string> texts;
  for (const auto& [name, text] : given) {
    const Port* port = FindPort(model.inputs, name);
    if (port == nullptr) {
      return Invalid("the model has no input ", Quote(name), "; it has ", ListPorts(model.inputs));
    }
    if (port->identifier.empty()) {
      const auto reads_it = [&](const Port& other) {
        return other.transform && other.transform->input == port->name;
      };
      const auto derived = std::ranges::find_if(model.inputs, reads_it);
      if (derived == model.inputs.end()) return Invalid("no output reads the input ", Quote(name));
      return Invalid("Vespa cannot hash or parse the text of ", Quote(name), "; bind ",
                     Quote(derived->name), " to a feature that holds the result");
    }
    texts[port] = text;
  }
  for (const Port& port : model.inputs) {
    if (!model.names_features || port.identifier.empty() || texts.contains(&port)) continue;
    if (const std::optional<std::string> text = binder.DefaultFor(port)) texts[&port] = *text;
  }
  InputBindings bindings;
  for (const auto& [port, text] : texts) {
    absl::StatusOr<InputBinding> binding = binder.Bind(*port, text);
    if (!binding.ok()) return At(absl::StrCat(PrintLabel(port->name), "=", text), binding.status());
    bindings[port->name] = *std::move(binding);
  }
  return bindings;
}

}  // namespace

absl::StatusOr<Destination> PlanInstallation(const Model& model, const InstallOptions& options) {
  const std::string& name = options.name;
  if (name != ToProfileName(name) || name == "default" || name == "unranked") {
    return Invalid(Quote(name), " cannot name the model's profile; give --name a word that starts ",
                   "with a letter");
  }
  RANKEX_ASSIGN_OR_RETURN(const auto application, Application::Load(options.application));
  RANKEX_ASSIGN_OR_RETURN(const Schema* const schema,
                          ChooseSchema(application->schemas(), options.schema));
  if (const auto same = schema->profiles.find(name); same != schema->profiles.end()) {
    const SourceRange& at = same->second->head_range;
    if (at.source->name != absl::StrCat(schema->profile_folder, "/", name, ".profile")) {
      return ErrorAt(at, absl::StrCat("there is a rank profile ", name, " already; give --name"));
    }
  }
  RANKEX_ASSIGN_OR_RETURN(
      InputBindings bindings,
      BindInputs(model, InputBinder(application, *schema, name), options.inputs));
  return Destination{
      .root = application->files().root(),
      .profile = name,
      .profile_folder = schema->profile_folder,
      .manifest = absl::StrCat("constants/", schema->name, ".", name, ".manifest.json"),
      .naming = {name, true, TakenNames(application->schemas(), *schema, name)},
      .bindings = std::move(bindings)};
}

std::string DefaultProfileName(const std::string& model_path) {
  std::filesystem::path path = std::filesystem::absolute(model_path).lexically_normal();
  if (!path.has_filename() || path.stem() == "saved_model") path = path.parent_path();
  const std::string file = path.filename();
  return ToProfileName(file.substr(0, file.find('.')));
}

}  // namespace rankex
