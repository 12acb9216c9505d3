// What a server shows of queries and profiles.

#include <rankex/serving.h>

#include "api/access.h"
#include "base/file.h"
#include "base/file_mapping.h"
#include "base/scalars.h"
#include "base/status.h"
#include "model/text/embedding_cache.h"
#include "profile/profile_text.h"
#include "search/query/presentation.h"

namespace rankex::api {
namespace {

Members ToMembers(const Request& request) {
  Members keys;
  for (const auto& [key, value] : request) keys.emplace_back(key, value);
  return keys;
}

}  // namespace

void PrepareToServe(size_t embedding_bytes) {
  StopMappingFiles();
  EmbeddingCache::KeepInMemory(std::max<size_t>(embedding_bytes, 1));
}

Result<Members> KeysOfJson(const std::string& body) {
  return GuardResult<Members>([&]() -> absl::StatusOr<Members> {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(body));
    JsonParser parser;
    RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(text));
    RANKEX_ASSIGN_OR_RETURN(const Request request, ReadRequest(json));
    return ToMembers(request);
  });
}

Members KeysOf(const Query& query) { return ToMembers(Access::Of(query).request); }

Result<Query> QueryOfKeys(const Members& keys) {
  return GuardResult<Query>([&]() -> absl::StatusOr<Query> {
    Query query;
    auto& impl = Access::Of(query);
    for (const auto& [key, value] : keys) impl.request.push_back({key, value});
    RANKEX_RETURN_IF_ERROR(impl.query.Set(impl.request));
    return query;
  });
}

std::string FolderOf(const Application& application) {
  return Access::Of(application).application->files().root();
}

std::string SchemaOf(const Statistics& statistics) {
  return Access::Of(statistics).statistics.schema;
}

Result<Presentation> Presentation::Of(const Application& application, const Query& query) {
  return GuardResult<Presentation>([&]() -> absl::StatusOr<Presentation> {
    std::optional<rankex::Query> storage;
    RANKEX_ASSIGN_OR_RETURN(const rankex::Query* const whole,
                            WholeQuery(*Access::Of(application).application, query, storage));
    RANKEX_ASSIGN_OR_RETURN(const auto asked, rankex::Presentation::Of(*whole));
    Presentation presentation = {whole->hits,         asked.summary, asked.selected,
                                 asked.tensor_format, asked.timeout, asked.has_timing};
    for (const std::string& key : asked.unmet)
      presentation.warnings.push_back("the key " + Quote(key) + " has no effect in rankex");
    return presentation;
  });
}

std::string Presentation::ToJson(const Value& value) const {
  return TensorFormat::Parse(tensor_format)
      .value_or(TensorFormat())
      .Print(Access::Of(value).tensor);
}

Result<ProfileText> ProfileText::Of(const Profile& profile) {
  return GuardResult<ProfileText>([&]() -> absl::StatusOr<ProfileText> {
    const BoundProfile& bound = Access::Of(profile).compiled->bound();
    RANKEX_ASSIGN_OR_RETURN(auto written, ReadProfileText(bound));
    ProfileText text = {std::move(written.phases), std::move(written.functions)};
    for (const Feature& feature : profile.features()) {
      if (feature.source != Feature::Source::kQuery) continue;
      const std::string& name = bound.sources.at(feature.name).query_input;
      text.inputs.push_back({feature.name, feature.type, written.defaults[name]});
    }
    for (const auto& [name, field] : bound.name.schema->fields) {
      const bool is_string = field.is_single() && field.holds(FieldType::Kind::kString);
      if (is_string && field.in_document && field.reference.empty())
        text.string_fields.push_back(name);
    }
    return text;
  });
}

}  // namespace rankex::api
