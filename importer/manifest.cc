#include "importer/manifest.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/text_steps.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

// Ordered, so that the format's name comes first, where IsManifest looks for it.
using Json = nlohmann::ordered_json;
using Strings = std::vector<std::string>;

constexpr const char* kTransformNames[] = {"fingerprint64", "number",       "siphash24",
                                           "murmur64a",     "cityhash64v1", "text"};

Json ToJson(const Port& port) {
  Json json = {{"name", port.name}};
  if (port.identifier.empty() && !port.fixed_value) return json;
  json.update({{"identifier", port.identifier},
               {"data_type", std::string(Info(port.data_type).name)},
               {"shape", port.shape},
               {"dimensions", port.dimensions}});
  if (port.open_batch) json["open_batch"] = true;
  if (port.mixes_rows) json["mixes_rows"] = true;
  if (port.open_columns) json["open_columns"] = true;
  for (const std::string& text : port.default_row) json["default_row"].push_back(Quote(text));
  if (!port.lengths.empty()) json["lengths"] = port.lengths;
  // As text, since JSON has no infinity.
  if (port.fixed_value) json["fixed_value"] = Json::array();
  for (const double value : port.fixed_value.value_or(std::vector<double>())) {
    json["fixed_value"].push_back(PrintNumber(value));
  }
  if (const std::optional<Transform>& transform = port.transform) {
    json["transform"] = {{"kind", kTransformNames[static_cast<int>(transform->kind)]},
                         {"input", transform->input},
                         {"buckets", transform->buckets},
                         {"key", transform->key}};
    if (transform->column >= 0) json["transform"]["column"] = transform->column;
    if (transform->pieces > 0) json["transform"]["pieces"] = transform->pieces;
    for (const TextStep& step : transform->steps) {
      Strings texts;
      for (const std::string& text : step.texts) texts.push_back(Quote(text));
      json["transform"]["steps"].push_back(
          {{"name", step.name}, {"texts", texts}, {"numbers", step.numbers}});
    }
  }
  json["type"] = port.type.ToString();
  return json;
}

absl::StatusOr<std::vector<TextStep>> ToSteps(const Json& json) {
  std::vector<TextStep> steps;
  for (const Json& entry : json) {
    TextStep& step = steps.emplace_back();
    entry.at("name").get_to(step.name);
    entry.at("numbers").get_to(step.numbers);
    for (const std::string& quoted : entry.at("texts").get<Strings>()) {
      RANKEX_ASSIGN_OR_RETURN(step.texts.emplace_back(), Unquote(quoted));
    }
  }
  if (!steps.empty()) RANKEX_RETURN_IF_ERROR(CheckTextSteps(steps));
  return steps;
}

// Throws nlohmann's exceptions where a field is missing or of another kind.
absl::StatusOr<Port> ToPort(const Json& json) {
  Port port{json.at("name").get<std::string>()};
  if (!json.contains("identifier")) return port;
  const auto fault = [&] { return Invalid("the port ", Quote(port.name), " contradicts itself"); };
  json.at("identifier").get_to(port.identifier);
  json.at("shape").get_to(port.shape);
  json.at("dimensions").get_to(port.dimensions);
  port.open_batch = json.value("open_batch", false);
  port.mixes_rows = json.value("mixes_rows", false);
  port.open_columns = json.value("open_columns", false);
  for (const std::string& quoted : json.value("default_row", Strings())) {
    RANKEX_ASSIGN_OR_RETURN(port.default_row.emplace_back(), Unquote(quoted));
  }
  port.lengths = json.value("lengths", Strings());
  const std::string data_type = json.at("data_type").get<std::string>();
  const absl::Span<const DataTypeInfo> types = DataTypes();
  const auto* info = std::ranges::find(types, data_type, &DataTypeInfo::name);
  if (info == types.end()) return Invalid(Quote(data_type), " is no data type");
  port.data_type = info->type;
  RANKEX_ASSIGN_OR_RETURN(port.type, TensorType::Parse(json.at("type").get<std::string>()));
  if (!port.type.is_dense() || CountElements(port.shape) != port.type.subspace_size() ||
      (!port.lengths.empty() && port.lengths.size() != port.shape.size()) ||
      (port.open_batch && (port.shape.empty() || port.shape[0] != 1))) {
    return fault();
  }
  if (json.contains("fixed_value")) port.fixed_value.emplace();
  for (const std::string& text : json.value("fixed_value", Strings())) {
    const std::optional<double> value = ParseNumber(text);
    if (!value) return fault();
    port.fixed_value->push_back(*value);
  }
  if (json.contains("transform")) {
    const Json& transform = json.at("transform");
    const auto* kind = std::ranges::find(kTransformNames, transform.at("kind").get<std::string>());
    if (kind == std::end(kTransformNames)) return fault();
    port.transform = {static_cast<Transform::Kind>(kind - kTransformNames),
                      transform.at("input").get<std::string>(),
                      transform.at("buckets").get<uint64_t>(),
                      transform.at("key").get<std::array<uint64_t, 2>>()};
    port.transform->column = transform.value("column", int64_t{-1});
    port.transform->pieces = transform.value("pieces", int64_t{0});
    RANKEX_ASSIGN_OR_RETURN(port.transform->steps,
                            ToSteps(transform.value("steps", Json::array())));
    if (port.transform->pieces != 0 && (port.shape.size() < (port.open_batch ? 2U : 1U) ||
                                        port.shape.back() != port.transform->pieces))
      return fault();
  }
  return port;
}

absl::StatusOr<Manifest> ToManifest(const Json& json) {
  const Json& version = json.at("version");
  if (json.at("format") != kManifestFormat || (version != 1 && version != kManifestVersion)) {
    return Invalid("this rankex reads model folders up to version ", kManifestVersion, ", not ",
                   version.dump());
  }
  Manifest manifest{{}, json.at("profile").get<std::string>(), json.at("constants").get<Strings>()};
  Strings names = manifest.constants;
  names.push_back(manifest.profile);
  if (version == 1) {
    for (const std::string& constant : manifest.constants) manifest.digests[constant + ".tbf"];
    manifest.digests[manifest.profile + ".profile"];
  } else {
    json.at("files").get_to(manifest.digests);
  }
  for (const auto& [file, digest] : manifest.digests) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(file, absl::MaxSplits('.', 1));
    names.insert(names.end(), {parts.first, parts.second});
  }
  for (const std::string& name : names) {
    if (name.empty() ||
        !std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; })) {
      return Invalid(Quote(name), " is not an identifier");
    }
  }
  Model& model = manifest.model;
  for (const Json& port : json.at("inputs")) {
    RANKEX_ASSIGN_OR_RETURN(model.inputs.emplace_back(), ToPort(port));
  }
  for (const Json& port : json.at("outputs")) {
    RANKEX_ASSIGN_OR_RETURN(model.outputs.emplace_back(), ToPort(port));
  }
  for (const Json& check : json.at("checks")) {
    model.checks.push_back(
        {check.at("function").get<std::string>(), check.at("message").get<std::string>()});
  }
  for (const std::string& quoted : json.at("strings").get<Strings>()) {
    RANKEX_ASSIGN_OR_RETURN(model.strings.emplace_back(), Unquote(quoted));
  }
  json.at("warnings").get_to(model.warnings);
  return manifest;
}

}  // namespace

std::string PrintManifest(const Model& model, const std::string& profile, const Digests& digests) {
  Json json = {{"format", kManifestFormat},
               {"version", kManifestVersion},
               {"profile", profile},
               {"warnings", model.warnings}};
  for (const char* list : {"inputs", "outputs", "checks", "constants", "strings"}) {
    json[list] = Json::array();
  }
  for (const Port& port : model.inputs) json["inputs"].push_back(ToJson(port));
  for (const Port& port : model.outputs) json["outputs"].push_back(ToJson(port));
  for (const Check& check : model.checks) {
    json["checks"].push_back({{"function", check.function}, {"message", check.message}});
  }
  for (const NamedConstant& constant : model.module.constants()) {
    json["constants"].push_back(constant.name);
  }
  json["files"] = digests;
  // In the language's quotes, since they are bytes and need not be UTF-8.
  for (const std::string& text : model.strings) json["strings"].push_back(Quote(text));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

absl::StatusOr<Manifest> ParseManifest(absl::string_view text) {
  try {
    const auto shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 8; };
    return ToManifest(Json::parse(text.begin(), text.end(), shallow));
  } catch (const Json::exception& error) {
    return Invalid("the manifest is damaged: ", error.what());
  }
}

}  // namespace rankex
