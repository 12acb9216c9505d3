#include "profile/application.h"

#include <algorithm>
#include <pugixml.hpp>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tensor/status_macros.h"

namespace rankex {

std::string ProfileName::ToString() const { return absl::StrCat(schema->name, ".", profile); }

absl::StatusOr<std::shared_ptr<const Application>> Application::Load(ApplicationFiles files,
                                                                     const Limits& limits) {
  auto application = std::make_shared<Application>();
  application->files_ = std::move(files);
  application->limits_ = limits;
  RANKEX_RETURN_IF_ERROR(application->LoadSchemas());
  for (const std::string& path : application->files_.List("search/query-profiles", ".xml")) {
    RANKEX_RETURN_IF_ERROR(application->LoadQueryProfile(path));
  }
  return application;
}

absl::StatusOr<std::shared_ptr<const Application>> Application::Load(const std::string& folder,
                                                                     const Limits& limits) {
  RANKEX_ASSIGN_OR_RETURN(ApplicationFiles files, ApplicationFiles::InFolder(folder));
  return Load(std::move(files), limits);
}

std::shared_ptr<const Application> Application::Empty(const Limits& limits) {
  auto application = std::make_shared<Application>();
  application->limits_ = limits;
  application->schemas_[""] = {};
  return application;
}

absl::StatusOr<const std::vector<Statement>*> Application::Parse(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const SourceRange source, files_.ReadSource(path));
  RANKEX_ASSIGN_OR_RETURN(statements_.emplace_back(), ParseStatements(source, limits_));
  return &statements_.back();
}

absl::Status Application::LoadSchemas() {
  std::vector<SchemaText> texts;
  for (const std::string folder : {"schemas/", "searchdefinitions/", ""}) {
    if (folder.empty() && !texts.empty()) break;
    for (const std::string& path : files_.List(folder.substr(0, folder.size() - 1), ".sd")) {
      if (path.find('/', folder.size()) != std::string::npos) continue;
      RANKEX_ASSIGN_OR_RETURN(const std::vector<Statement>* const schemas, Parse(path));
      for (const Statement& schema : *schemas) {
        SchemaText& text = texts.emplace_back(SchemaText{&schema});
        if (SchemaName(schema).empty()) continue;
        for (const std::string& file : files_.List(folder + SchemaName(schema), ".profile")) {
          RANKEX_ASSIGN_OR_RETURN(const std::vector<Statement>* const profiles, Parse(file));
          for (const Statement& profile : *profiles) text.profiles.push_back(&profile);
        }
      }
    }
  }
  if (texts.empty()) return Invalid("the application has no schema: expected schemas/NAME.sd");
  RANKEX_ASSIGN_OR_RETURN(schemas_, ReadSchemas(texts));
  return absl::OkStatus();
}

absl::Status Application::LoadQueryProfile(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const SourceRange source, files_.ReadSource(path));
  pugi::xml_document xml;
  const pugi::xml_parse_result result =
      xml.load_buffer(source.text().data(), source.text().size(),
                      pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
  if (!result) {
    const uint32_t offset = std::min<uint32_t>(result.offset, source.end);
    return ErrorAt({source.source, offset, offset},
                   absl::StrCat("not valid XML: ", result.description()));
  }
  for (const pugi::xml_node field : xml.child("query-profile-type").children("field")) {
    if (const std::optional<std::string> name = InputOfKey(field.attribute("name").value())) {
      input_types_[*name] = field.attribute("type").value();
    }
  }
  if (const pugi::xml_node root = xml.child("query-profile")) {
    QueryProfile& profile = query_profiles_[root.attribute("id").value()];
    profile.parents = absl::StrSplit(root.attribute("inherits").value(), ' ', absl::SkipEmpty());
    for (const pugi::xml_node field : root.children("field")) {
      if (field.child("ref")) continue;
      profile.fields.push_back({field.attribute("name").value(), field.text().get()});
    }
  }
  return absl::OkStatus();
}

std::vector<ProfileName> Application::Profiles() const {
  std::vector<ProfileName> names;
  for (const auto& [schema_name, schema] : schemas_) {
    for (const auto& [name, statement] : schema.profiles) names.push_back({&schema, name});
  }
  return names;
}

absl::StatusOr<ProfileName> Application::FindProfile(const std::string& profile,
                                                     const std::string& schema) const {
  const std::string name = profile.empty() ? "default" : profile;
  std::vector<std::string> all;
  std::vector<std::string> having;
  for (const auto& [schema_name, candidate] : schemas_) {
    all.push_back(schema_name);
    if (candidate.profiles.contains(name)) having.push_back(schema_name);
  }
  if (const size_t dot = name.find('.'); having.empty() && dot != std::string::npos) {
    if (const Schema* prefix = FindSchema(schemas_, name.substr(0, dot))) {
      return ProfileName{prefix, name.substr(dot + 1)};
    }
  }
  if (const Schema* named = FindSchema(schemas_, schema)) return ProfileName{named, name};
  // A source may also name a content cluster, which leaves no doubt if there is one schema.
  if (all.size() == 1) return ProfileName{&schemas_.begin()->second, name};
  if (!schema.empty()) return Invalid("there is no schema '", schema, "'", Suggest(schema, all));
  if (having.size() == 1) return ProfileName{FindSchema(schemas_, having[0]), name};
  if (having.empty() && name != "default" && name != "unranked") {
    std::vector<std::string> profiles;
    for (const ProfileName& known : Profiles()) profiles.push_back(known.profile);
    return Invalid("no schema has a rank profile '", name, "'", Suggest(name, profiles));
  }
  return Invalid("the rank profile '", name, "' is in several schemas (",
                 absl::StrJoin(having.empty() ? all : having, ", "),
                 "); name it as SCHEMA.PROFILE, or set model.restrict");
}

absl::StatusOr<Query> Application::MakeQuery(const Request& request) const {
  std::vector<std::string> ids = {"default"};
  for (const Parameter& parameter : request) {
    if (parameter.key != "queryProfile") continue;
    if (!query_profiles_.contains(parameter.value)) {
      return Invalid("there is no query profile '", parameter.value, "'");
    }
    ids = {parameter.value};
  }
  // Depth first, which puts each profile before those that it overrides.
  std::vector<const QueryProfile*> chain;
  while (!ids.empty()) {
    const auto found = query_profiles_.find(ids.back());
    ids.pop_back();
    if (found == query_profiles_.end()) continue;
    if (std::count(chain.begin(), chain.end(), &found->second) > 0) continue;
    chain.push_back(&found->second);
    ids.insert(ids.end(), found->second.parents.rbegin(), found->second.parents.rend());
  }
  Query query;
  for (auto profile = chain.rbegin(); profile != chain.rend(); ++profile) {
    RANKEX_RETURN_IF_ERROR(At("query profile", query.Set((*profile)->fields)));
  }
  RANKEX_RETURN_IF_ERROR(query.Set(request));
  return query;
}

}  // namespace rankex
