#include "profile/opensearch/mapping.h"

#include <algorithm>
#include <map>

#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;
using Role = FieldType::Role;
using Named = std::map<std::string, Json>;

// What makes the terms that rankex would, as nearly as OpenSearch's own parts can.
struct Analysis {
  std::string AddTokenizer(const Matching& matching) {
    if (matching.is_whole()) return "keyword";
    if (matching.mode == Matching::Mode::kText) {
      tokenizers.emplace(
          "words", Json::Object({{"type", "pattern"}, {"pattern", R"([^\p{L}\p{M}\p{N}]+)"}}));
      return "words";
    }
    const Json grams = Json::Object({{"type", "ngram"},
                                     {"min_gram", matching.gram_size},
                                     {"max_gram", matching.gram_size},
                                     {"token_chars", Json::Verbatim(R"(["letter","digit"])")}});
    return tokenizers.emplace(absl::StrCat("grams", matching.gram_size), grams).first->first;
  }

  std::string AddAnalyzer(const Matching& matching) {
    const std::string tokenizer = AddTokenizer(matching);
    std::vector<std::string> filters;
    if (!matching.is_cased) filters.emplace_back("lowercase");
    if (matching.removes_accents && !matching.is_whole()) filters.emplace_back("asciifolding");
    if (matching.stems()) filters.emplace_back("kstem");
    std::string name = "rankex_" + tokenizer;
    for (const std::string& filter : filters) absl::StrAppend(&name, "_", filter);
    analyzers.emplace(name,
                      Json::Object({{"tokenizer", tokenizer}, {"filter", Json::Array(filters)}}));
    return name;
  }

  Named tokenizers;
  Named analyzers;
};

Json MappingOf(const Field& field, Analysis& analysis) {
  const FieldType& type = field.is_array() ? field.element() : field.type;
  if (field.type.kind == Kind::kTensor)
    return Json::Object({{"type", "rankex_tensor"}, {"tensor_type", type.tensor.ToString()}});
  if (type.role == Role::kPosition) return Json::Object({{"type", "geo_point"}});
  if (type.role == Role::kReference) return Json::Object({{"type", "keyword"}});
  if (!type.is_primitive()) return Json::Object({{"type", "object"}, {"enabled", false}});
  if (type.kind == Kind::kString && (field.index || !field.attribute))
    return Json::Object({{"type", "text"}, {"analyzer", analysis.AddAnalyzer(field.matching)}});
  constexpr const char* kTypes[] = {"keyword", "boolean", "long", "float", "double"};
  return Json::Object({{"type", kTypes[static_cast<size_t>(type.kind)]}});
}

// An object with a line for each member.
Json Lines(const Named& members, size_t depth) {
  const std::string margin = "\n" + std::string(2 * depth, ' ');
  std::string text;
  for (const auto& [name, value] : members)
    absl::StrAppend(&text, text.empty() ? "" : ",", margin, "  ", JsonString(name), ": ",
                    value.text());
  return Json::Verbatim(absl::StrCat("{", text, text.empty() ? "" : margin, "}"));
}

}  // namespace

absl::StatusOr<std::vector<const Field*>> IndexedFields(const Schema& schema,
                                                        const std::vector<std::string>& without) {
  for (const std::string& name : without) {
    if (schema.FindField(name) != nullptr) continue;
    return Invalid("the schema ", schema.name, " has no field ", Quote(name),
                   Suggest(name, schema.FieldNames()));
  }
  std::vector<const Field*> fields;
  for (const auto& [name, field] : schema.fields) {
    const bool has_value = field.reference.empty() ? field.can_be_fed : field.attribute.has_value();
    if (has_value && std::ranges::count(without, name) == 0) fields.push_back(&field);
  }
  return fields;
}

std::string IndexDefinition(const std::vector<const Field*>& fields) {
  Analysis analysis;
  Named properties;
  for (const Field* field : fields) properties.emplace(field->name, MappingOf(*field, analysis));
  Named body = {
      {"mappings", Lines({{"dynamic", "strict"}, {"properties", Lines(properties, 2)}}, 1)}};
  if (!analysis.analyzers.empty()) {
    const Named parts = {{"analyzer", Lines(analysis.analyzers, 3)},
                         {"tokenizer", Lines(analysis.tokenizers, 3)}};
    body.emplace("settings", Lines({{"analysis", Lines(parts, 2)}}, 1));
  }
  return Lines(body, 0).text() + '\n';
}

}  // namespace rankex
