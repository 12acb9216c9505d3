#include "profile/features/scope.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/parser.h"
#include "profile/profile_text.h"

namespace rankex {
namespace {

// Features inside features, such as a model that reads another. Each level takes stack.
constexpr size_t kMaxFeatureDepth = 32;
// The text of a model's input is parsed on top of all that.
constexpr size_t kMaxInputNesting = 100;
constexpr size_t kMaxHints = 200;

// Vespa's features that rankex leaves to the host.
constexpr absl::string_view kEngineFeatures =
    "distanceToPath euclideanDistance fieldInfo flowCompleteness globalSequence "
    "great_circle_distance "
    "internalMaxReduceProdJoin jaroWinklerDistance match nativeDotProduct proximity "
    "queryCompleteness "
    "randomNormal randomNormalStable reverseProximity subqueries termEditDistance termFieldMd "
    "termInfo terms "
    "uniqueRandom value";

std::vector<const FeatureDefinition*> Definitions(bool with_matches = true) {
  std::vector families = {AttributeFeatures, CollectionFeatures, DistanceFeatures, ModelFeatures,
                          PhaseFeatures,     QueryFeatures,      TokenFeatures};
  if (with_matches) {
    families.insert(families.end(), {AttributeMatchFeatures, Bm25Features, FieldMatchFeatures,
                                     NativeRankFeatures, SimilarityFeatures, TermFeatures});
  }
  std::vector<const FeatureDefinition*> all;
  for (const auto family : families) {
    for (const FeatureDefinition& definition : family()) all.push_back(&definition);
  }
  return all;
}

bool DependsOnTheQueryOrAScore(const std::string& feature) {
  for (const FeatureDefinition& definition : PhaseFeatures()) {
    if (feature == definition.name) return true;
  }
  return absl::StartsWith(feature, "query(") || absl::StartsWith(feature, "constant(");
}

}  // namespace

absl::StatusOr<TensorType> ImpliedType(const Feature& feature) {
  if (feature.name == "queryTermDocumentFrequency") {
    return TensorType::Make(CellType::kFloat, {{"term"}});
  }
  if (feature.name == "bm25_for_labels") return TensorType::Make(CellType::kFloat, {{"label"}});
  if (feature.name != "elementwise" || feature.arguments.size() < 2) return TensorType();
  const std::optional<CellType> cells =
      ParseCellType(feature.arguments.size() > 2 ? feature.arguments[2] : "double");
  if (!cells) return Invalid("there is no cell type ", feature.arguments[2]);
  return TensorType::Make(*cells, {{feature.arguments[1]}});
}

FeatureScope::FeatureScope(BoundProfile& bound, const RankProfile& profile,
                           const ProfileOptions& options)
    : bound_(bound),
      profile_(profile),
      options_(options),
      binder_(bound.graph, module_, *this, options.bind) {}

absl::Status FeatureScope::Load() {
  for (const SuppliedFeature& feature : options_.supplied) {
    RANKEX_ASSIGN_OR_RETURN(const std::string name, NormalFeatureName(feature.name));
    const bool is_ours = profile_.Find("function", name) || DependsOnTheQueryOrAScore(name);
    if (!feature.logged || !is_ours) supplied_[name] = &feature;
  }
  for (const auto& [name, statement] : profile_.All("function")) {
    RANKEX_ASSIGN_OR_RETURN(Expr body, Parse(statement->children[0]));
    bound_.functions[name] = statement->head_range;
    bound_.texts.push_back(body);
    if (IsSupplied(name)) {
      replaced_functions_[name] = std::move(body);
      continue;
    }
    module_.AddFunction({name, ReadSignature(*statement).parameters, std::move(body)});
    bound_.computed.insert(name);
  }
  // Those in files wait until they are used.
  for (const auto& [name, statement] : profile_.All("constant")) {
    const bool is_inline = !statement->value.empty() &&
                           !absl::StartsWith(statement->value, "file") &&
                           !absl::StartsWith(statement->value, "uri");
    if (!is_inline || IsSupplied(absl::StrCat("constant(", name, ")"))) continue;
    RANKEX_ASSIGN_OR_RETURN(Tensor value, ReadConstant(*statement, application()));
    module_.AddConstant(name, std::move(value));
  }
  return absl::OkStatus();
}

absl::StatusOr<Expr> FeatureScope::Parse(const Statement& expression) const {
  RANKEX_ASSIGN_OR_RETURN(const SourceRange text,
                          ExpressionSource(expression, application().files()));
  return ParseExpression(text, application().limits());
}

absl::StatusOr<NodeId> FeatureScope::BindText(const SourceRange& text) {
  Limits limits = application().limits();
  limits.nesting = std::min(limits.nesting, kMaxInputNesting);
  RANKEX_ASSIGN_OR_RETURN(const Expr expression, ParseExpression(text, limits));
  return Bind(expression);
}

absl::StatusOr<std::optional<NodeId>> FeatureScope::Resolve(const Feature& feature, Binder&) {
  // The binder explains a built-in that lacks its arguments.
  if (IsBuiltin(feature.name) && feature.name != "random" && !IsSupplied(feature.ToString())) {
    return std::optional<NodeId>();
  }
  const SourceRange outer = range_;
  if (feature.range) range_ = feature.range;
  const absl::Cleanup restore = [&] { range_ = outer; };
  const bool is_function = feature.name == "rankingExpression" && feature.arguments.size() == 1;
  if (is_function && !IsSupplied(feature.arguments[0])) {
    return Invalid("there is no function ", feature.arguments[0]);
  }
  RANKEX_ASSIGN_OR_RETURN(const NodeId node,
                          is_function ? Use(feature.arguments[0]) : BindFeature(feature));
  return std::optional(node);
}

absl::StatusOr<NodeId> FeatureScope::Use(std::string name, std::vector<std::string> arguments) {
  return BindFeature({.name = std::move(name), .arguments = std::move(arguments)});
}

absl::StatusOr<NodeId> FeatureScope::BindFeature(const Feature& feature) {
  const std::string name = feature.ToString();
  if (const auto [known, is_new] = nodes_.emplace(name, kNoNode); !is_new) {
    if (known->second == kNoNode) return Invalid(name, " depends on itself");
    return known->second;
  }
  const auto supplied = supplied_.find(name);
  Feature watched = feature;
  watched.bind_argument = [&](size_t argument) {
    evaluating_.insert(feature.name);
    return feature.bind_argument(argument);
  };
  absl::StatusOr<NodeId> node =
      Invalid("features nest deeper than the limit of ", kMaxFeatureDepth);
  open_.push_back(name);
  if (open_.size() <= kMaxFeatureDepth) {
    node = supplied != supplied_.end() ? Supply(watched, *supplied->second) : Compute(watched);
  }
  open_.pop_back();
  if (node.ok() && *node == kNoNode) {
    node = Require(feature);
  } else if (supplied == supplied_.end()) {
    bound_.computed.insert(name);
  }
  if (node.ok()) graph().SetOrigin(*node, name);
  // The text of an argument that is evaluated may mean something else in another call.
  if (node.ok() && !EvaluatesArguments(feature.name)) {
    nodes_[name] = *node;
  } else {
    nodes_.erase(name);
  }
  return node;
}

absl::StatusOr<NodeId> FeatureScope::Compute(const Feature& feature) {
  for (const FeatureDefinition* definition :
       Definitions(options_.computes_matches && !schema().name.empty())) {
    const size_t count = feature.arguments.size();
    if (definition->name != feature.name || count < definition->min_arguments ||
        count > definition->max_arguments) {
      continue;
    }
    const std::vector<std::string> outputs = absl::StrSplit(definition->outputs, ' ');
    Feature spelt_out = feature;
    if (feature.output.empty() && outputs[0] != "*") spelt_out.output = outputs[0];
    if (outputs[0] == "*" || std::count(outputs.begin(), outputs.end(), spelt_out.output) > 0) {
      return definition->bind(spelt_out, *this);
    }
  }
  return kNoNode;
}

absl::StatusOr<NodeId> FeatureScope::Supply(const Feature& feature,
                                            const SuppliedFeature& supplied) {
  const std::string name = feature.ToString();
  RANKEX_ASSIGN_OR_RETURN(TensorType type, ImpliedType(feature));
  type = supplied.type.value_or(type);
  // What the schema declares is not for a supplier to change.
  const bool is_declared = feature.name == "attribute" && !schema().name.empty();
  if (!supplied.type || is_declared) {
    const auto function = replaced_functions_.find(name);
    const absl::StatusOr<NodeId> own =
        function != replaced_functions_.end() ? Bind(function->second) : Compute(feature);
    if (own.ok() && *own != kNoNode) {
      if (supplied.type && type.dimensions() != graph().type(*own).dimensions()) {
        return Invalid(name, " is ", graph().type(*own).ToString(), ", but is supplied as ",
                       type.ToString());
      }
      type = graph().type(*own);
    }
  }
  InputSource source;
  if (supplied.compute) {
    source.kind = InputSource::Kind::kComputed;
    source.compute = [compute = supplied.compute](const QueryContext& context,
                                                  absl::Span<const uint32_t> rows, Column& column) {
      return compute(context.host, rows, column);
    };
  } else if (supplied.stage == Stage::kQuery) {
    source.kind = InputSource::Kind::kQuery;
    source.query_input = InputOfKey(name).value_or(name);
    source.read = [type, name](const QueryContext& context) -> absl::StatusOr<Tensor> {
      const auto value = FindInput(context.query, InputOfKey(name).value_or(name));
      if (!value) return Invalid("the query gives no value for it");
      return value->As(type);
    };
  } else if (supplied.stage == Stage::kDocument) {
    source.kind = InputSource::Kind::kColumn;
  }
  bound_.sources.erase(name);
  return AddInput(name, type, std::move(source));
}

absl::StatusOr<NodeId> FeatureScope::Require(const Feature& feature) {
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, ImpliedType(feature));
  const std::string name = feature.ToString();
  std::vector<std::string> known = absl::StrSplit(kEngineFeatures, ' ');
  for (const FeatureDefinition* definition : Definitions()) known.emplace_back(definition->name);
  InputSource source;
  if (std::count(known.begin(), known.end(), feature.name) == 0 && TakeHint()) {
    for (const auto& [function, range] : bound_.functions) known.push_back(function);
    for (const NamedConstant& constant : module_.constants()) known.push_back(constant.name);
    for (const ScalarOpInfo& op : ScalarOps()) known.emplace_back(op.name);
    std::string hint = Suggest(feature.name, known);
    if (schema().FindField(name) != nullptr) hint = "; did you mean attribute(" + name + ")?";
    source.note = absl::StrCat(feature.name, " is neither a function nor a feature of Vespa", hint);
    Warn(source.note);
  }
  return AddInput(name, type, std::move(source));
}

void FeatureScope::Warn(const std::string& message) {
  bound_.warnings.push_back(absl::StrCat(range_ ? range_.Place() + ": " : "", message));
}

bool FeatureScope::TakeHint() { return ++hints_ <= kMaxHints; }

std::vector<std::string> FeatureScope::Names() const {
  std::vector<std::string> names;
  names.reserve(supplied_.size());
  for (const auto& [name, supplied] : supplied_) names.push_back(name);
  for (const FeatureDefinition* definition : Definitions()) {
    if (definition->max_arguments == 0) names.emplace_back(definition->name);
  }
  return names;
}

std::string FeatureScope::Declaration(const std::string& input) const {
  const auto found = bound_.sources.find(input);
  if (found == bound_.sources.end()) return "";
  if (const Field* field = schema().FindField(found->second.column.field)) {
    return absl::StrCat("declared on line ", field->range.line());
  }
  const std::optional<std::string> name = InputOfKey(input);
  if (!name || IsSupplied(input)) return "";
  if (const Statement* statement = profile_.Find("input", *name)) {
    return absl::StrCat("declared on line ", statement->head_range.line());
  }
  return application().input_types().contains(*name) ? "declared in a query-profile type"
                                                     : "not declared under `inputs`";
}

absl::StatusOr<NodeId> FeatureScope::Formula(const std::string& text,
                                             const std::vector<NamedNode>& names) {
  DeclaredInputs inputs;
  for (const NamedNode& name : names) inputs.Alias(name.name, name.node);
  RANKEX_ASSIGN_OR_RETURN(const Expr formula, ParseExpression(text));
  const Module none;
  absl::StatusOr<NodeId> node = Binder(graph(), none, inputs).Bind(formula);
  if (node.ok()) return node;
  // The user has not seen this text, so the error gets the feature's place instead.
  const absl::string_view message = node.status().message();
  const absl::string_view line = message.substr(0, message.find('\n'));
  return Invalid(line.substr(std::min(line.find(": ") + 2, line.size())));
}

NodeId FeatureScope::AddInput(const std::string& name, const TensorType& type, InputSource source) {
  const Stage stage = source.kind == InputSource::Kind::kQuery    ? Stage::kQuery
                      : source.kind == InputSource::Kind::kColumn ? Stage::kDocument
                                                                  : Stage::kPair;
  source.first_use = range_;
  source.column.type = type;
  bound_.sources.emplace(name, std::move(source));
  return graph().AddInput({name, type, stage});
}

absl::StatusOr<const Field*> FeatureScope::Attribute(const std::string& name) const {
  const Field* field = schema().FindField(name);
  if (field == nullptr && schema().name.empty()) {
    return Invalid("there is no value or type for attribute(", name, ")");
  }
  if (field == nullptr) {
    return Invalid("the schema ", schema().name, " has no field ", name,
                   Suggest(name, schema().FieldNames()));
  }
  if (!field->attribute) {
    return Invalid("the field ", name, " is not an attribute; add `attribute` to its indexing at ",
                   field->range.Place());
  }
  return field;
}

absl::StatusOr<std::optional<TensorType>> FeatureScope::InputType(const std::string& name) const {
  const Statement* statement = profile_.Find("input", name);
  const auto in_query_profile = application().input_types().find(name);
  std::string type = statement != nullptr ? ReadDeclaration(*statement).type : "";
  if (in_query_profile == application().input_types().end()) {
    if (statement == nullptr) return std::optional<TensorType>();
  } else if (type.empty()) {
    type = in_query_profile->second;
  }
  for (const absl::string_view scalar :
       {"", "double", "float", "long", "int", "integer", "string", "bool", "boolean"}) {
    if (type == scalar) return std::optional(TensorType());
  }
  const absl::StatusOr<TensorType> parsed = TensorType::Parse(type);
  if (parsed.ok()) return std::optional(*parsed);
  if (statement != nullptr) return ErrorAt(statement->head_range, parsed.status().message());
  return At("in the query-profile type", parsed.status());
}

std::optional<std::string> FeatureScope::Property(const std::string& name) const {
  if (!open_.empty()) bound_.properties[name].features.insert(open_.back());
  if (options_.properties.contains(name)) return options_.properties.at(name);
  const Statement* statement = profile_.Find("rank-property", name);
  if (statement == nullptr) return std::nullopt;
  return StripQuotes(statement->value);
}

absl::StatusOr<double> FeatureScope::NumberProperty(const std::string& name,
                                                    double otherwise) const {
  const std::optional<std::string> text = Property(name);
  const std::optional<double> number = text ? ParseNumber(*text) : otherwise;
  bound_.properties[name].number = number;
  if (number) return *number;
  if (options_.properties.contains(name)) return Invalid(name, " must be a number");
  return ErrorAt(profile_.Find("rank-property", name)->value_range, "expected a number");
}

}  // namespace rankex
