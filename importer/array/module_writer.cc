#include "importer/array/module_writer.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "expression/binder.h"

namespace rankex::array {
namespace {

// About one line of text.
constexpr int kInlineSize = 32;
// A constant of so few cells is written out where it is used.
constexpr size_t kLiteralCells = 8;
constexpr size_t kIdentifierLength = 96;

constexpr absl::string_view kReservedWords[] = {
    "attribute", "case", "constant", "default", "double", "f",      "false", "float",   "if", "in",
    "inline",    "int8", "query",    "random",  "switch", "tensor", "true",  "bfloat16"};

absl::string_view Layer(absl::string_view name) {
  const size_t slash = name.rfind('/');
  return slash == absl::string_view::npos ? "" : name.substr(0, slash);
}

bool IsReduce(const Expr& body) {
  return body->kind == SyntaxKind::kReference && body->text == "reduce";
}

}  // namespace

std::vector<const Builder::Remark*> ModuleWriter::FindNeeded() {
  needed_.assign(builder_.definitions_.size(), false);
  for (const Builder::Slot& output : builder_.outputs_) {
    needed_[output.definition->id] = true;
    for (const Definition* length : output.lengths) {
      if (length != nullptr) needed_[length->id] = true;
    }
  }
  builder_.MarkUsed(needed_);

  // A check must not make the caller give an input that no output reads.
  std::vector<bool> foreign(needed_.size());
  for (const Definition& definition : builder_.definitions_) {
    const bool is_input = !definition.body && !definition.value;
    foreign[definition.id] =
        is_input ? !needed_[definition.id]
                 : std::ranges::any_of(definition.uses, [&](size_t id) { return foreign[id]; });
  }
  std::vector<const Builder::Remark*> checks;
  for (const Builder::Remark& remark : builder_.remarks_) {
    if (remark.subject != nullptr && !needed_[remark.subject->id]) continue;
    if (remark.condition != nullptr) {
      if (!foreign[remark.condition->id]) checks.push_back(&remark);
    } else if (std::ranges::count(model_.warnings, remark.message) == 0) {
      model_.warnings.push_back(remark.message);
    }
  }
  for (const Builder::Remark* check : checks) needed_[check->condition->id] = true;
  builder_.MarkUsed(needed_);
  return checks;
}

std::string ModuleWriter::NewIdentifier(absl::string_view name) {
  name = absl::StripSuffix(name, ":0");
  std::string stem;
  for (const char c : name.substr(name.size() - std::min(name.size(), kIdentifierLength))) {
    stem += absl::ascii_isalnum(c) ? c : '_';
  }
  if (stem.empty() || absl::ascii_isdigit(stem[0])) stem.insert(0, "_");
  const bool is_dimension = stem.size() == 2 && stem[0] == 'd';
  if (is_dimension || IsBuiltin(stem) || FindAggregator(stem) ||
      std::ranges::count(kReservedWords, stem) > 0) {
    stem += '_';
  }
  std::string identifier = stem;
  while (!identifiers_.try_emplace(absl::AsciiStrToLower(identifier), 0).second) {
    identifier = absl::StrCat(stem, "_", ++identifiers_[absl::AsciiStrToLower(stem)]);
  }
  return identifier;
}

std::string ModuleWriter::AddFunction(std::string identifier, Expr body) {
  model_.module.AddFunction({identifier, {}, std::move(body)});
  return identifier;
}

Expr ModuleWriter::MentionConstant(const Definition& definition, const Tensor& value) {
  if (value.cell_count() <= kLiteralCells) {
    if (value.type().is_scalar()) return value.cell(0);
    return Name(AddFunction(NewIdentifier(definition.name), Literal(value)));
  }
  Shape sizes;
  for (const Dimension& dimension : value.type().dimensions()) sizes.push_back(dimension.size);
  const Definition& first =
      *constants_.try_emplace({value.cells(), sizes}, &definition).first->second;
  if (&first == &definition) {
    const std::string identifier = NewIdentifier(definition.name);
    model_.module.AddConstant(identifier, value);
    return Call("constant", {Name(identifier)});
  }
  if (first.type == definition.type) return entries_[first.id].reference;
  return Rename(entries_[first.id].reference, first.type.dimension_names(),
                definition.type.dimension_names());
}

Expr ModuleWriter::Mention(const Definition& definition) {
  Entry& entry = entries_[definition.id];
  if (!entry.reference) {
    entry.reference = definition.value
                          ? MentionConstant(definition, *definition.value)
                          : Name(AddFunction(NewIdentifier(definition.name), entry.body));
  }
  return entry.reference;
}

Expr ModuleWriter::Rewrite(const Expr& expression, const Definition& user, bool in_generator) {
  int& size = entries_[user.id].size;
  ++size;
  if (const std::optional<size_t> id = ReferencedDefinition(*expression)) {
    const Definition& used = builder_.definitions_[*id];
    const Entry& entry = entries_[*id];
    // A product starts a new layer even in a model that does not name its layers.
    const bool related =
        used.name == user.name || (Layer(used.name) == Layer(user.name) && !IsReduce(user.body));
    if (!entry.body || entry.mentions > 1 || in_generator || !related ||
        size + entry.size > kInlineSize) {
      return Mention(used);
    }
    size += entry.size;
    return entry.body;
  }
  if (expression->children.empty()) return expression;
  SyntaxNode node = *expression;
  for (Expr& child : node.children) {
    child = Rewrite(child, user, in_generator || node.kind == SyntaxKind::kGenerator);
  }
  return Expr(std::move(node));
}

Model ModuleWriter::Write() {
  const std::vector<const Builder::Remark*> checks = FindNeeded();
  entries_.resize(needed_.size());

  // Inputs and outputs have the first claim to their names.
  for (const Builder::Slot& input : builder_.inputs_) {
    const bool needed = input.definition != nullptr && needed_[input.definition->id];
    if (!needed && input.port.transform) continue;
    Port& port = model_.inputs.emplace_back(input.port);
    if (!needed) continue;
    port.identifier = NewIdentifier(port.name);
    entries_[input.definition->id].reference = Name(port.identifier);
  }
  for (const Builder::Slot& output : builder_.outputs_) {
    model_.outputs.emplace_back(output.port).identifier = NewIdentifier(output.port.name);
    for (const Definition* length : output.lengths) {
      if (length != nullptr) ++entries_[length->id].mentions;
    }
  }

  for (const Builder::Remark* check : checks) ++entries_[check->condition->id].mentions;
  for (const Definition& definition : builder_.definitions_) {
    if (!needed_[definition.id]) continue;
    for (const size_t id : definition.uses) ++entries_[id].mentions;
  }
  for (const Definition& definition : builder_.definitions_) {
    if (!needed_[definition.id] || !definition.body) continue;
    entries_[definition.id].body = Rewrite(definition.body, definition, false);
  }

  for (size_t i = 0; i < model_.outputs.size(); ++i) {
    const Builder::Slot& output = builder_.outputs_[i];
    Port& port = model_.outputs[i];
    AddFunction(port.identifier, entries_[output.definition->id].body);
    for (const Definition* length : output.lengths) {
      port.lengths.push_back(
          length == nullptr
              ? ""
              : AddFunction(NewIdentifier(port.identifier + "_length"), Mention(*length)));
    }
    if (port.data_type == DataType::kString) model_.strings = builder_.strings_;
  }
  std::ranges::sort(model_.strings);
  model_.strings.erase(std::unique(model_.strings.begin(), model_.strings.end()),
                       model_.strings.end());

  // The steps of a loop repeat their checks, which become one.
  std::vector<std::string> messages;
  absl::flat_hash_map<std::string, Expr> conditions;
  for (const Builder::Remark* check : checks) {
    Expr& all = conditions[check->message];
    if (!all) messages.push_back(check->message);
    const Expr condition = Mention(*check->condition);
    all = all ? Apply(ScalarOp::kAnd, all, condition) : condition;
  }
  for (const std::string& message : messages) {
    model_.checks.push_back({AddFunction(NewIdentifier("check"), conditions[message]), message});
  }
  for (const std::string& name : builder_.names_) model_.nodes_reached ^= absl::HashOf(name);
  return std::move(model_);
}

}  // namespace rankex::array
