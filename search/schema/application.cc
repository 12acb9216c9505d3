#include "search/schema/application.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"

namespace rankex {
namespace {

// Those that it inherits from or refers to.
std::vector<std::string> SchemasNamedBy(const Statement& schema) {
  std::vector<std::string> names = schema.Parents();
  const Statement* document = schema.keyword() == "document" ? &schema : schema.Find("document");
  if (document == nullptr) return names;
  for (std::string& parent : document->Parents()) names.push_back(std::move(parent));
  for (const Statement& field : document->children) {
    const std::vector<std::string> words =
        absl::StrSplit(field.head, absl::ByAnyChar("<> \t\r\n"), absl::SkipEmpty());
    if (words.size() == 5 && words[3] == "reference") names.push_back(words[4]);
  }
  return names;
}

absl::Status InSeveralSchemas(const std::string& profile, const std::vector<std::string>& schemas) {
  return Invalid("the rank profile '", profile, "' is in several schemas (",
                 absl::StrJoin(schemas, ", "),
                 "); name it as SCHEMA.PROFILE, or set model.restrict");
}

}  // namespace

std::string ProfileName::ToString() const { return absl::StrCat(schema->name, ".", profile); }

absl::StatusOr<std::shared_ptr<const Application>> Application::Load(ApplicationFiles files,
                                                                     const Limits& limits) {
  auto application = std::make_shared<Application>();
  application->files_ = std::move(files);
  application->limits_ = limits;
  RANKEX_RETURN_IF_ERROR(application->LoadSchemas());
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> query_profiles,
                          application->files_.List("search/query-profiles", ".xml"));
  for (const std::string& path : query_profiles) {
    RANKEX_ASSIGN_OR_RETURN(const SourceRange file, application->files_.ReadSource(path));
    RANKEX_RETURN_IF_ERROR(application->query_profiles_.Add(file));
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

absl::StatusOr<std::vector<std::string>> Application::FindSchemaFiles() const {
  if (!files_.lone_schema().empty()) return std::vector{files_.lone_schema()};
  std::vector<std::string> paths;
  for (const std::string folder : {"schemas", "searchdefinitions", ""}) {
    if (folder.empty() && !paths.empty()) break;
    RANKEX_ASSIGN_OR_RETURN(const auto listed, files_.List(folder, ".sd", Depth::kFolder));
    paths.insert(paths.end(), listed.begin(), listed.end());
  }
  return paths;
}

absl::Status Application::LoadSchemas() {
  std::vector<SchemaText> texts;
  RANKEX_ASSIGN_OR_RETURN(std::vector<std::string> paths, FindSchemaFiles());
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::string folder = paths[i].substr(0, paths[i].rfind('/') + 1);
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Statement>* const schemas, Parse(paths[i]));
    for (const Statement& schema : *schemas) {
      SchemaText& text = texts.emplace_back(SchemaText{&schema});
      if (SchemaName(schema).empty()) continue;
      RANKEX_ASSIGN_OR_RETURN(const auto files,
                              files_.List(folder + SchemaName(schema), ".profile"));
      for (const std::string& file : files) {
        RANKEX_ASSIGN_OR_RETURN(const std::vector<Statement>* const profiles, Parse(file));
        for (const Statement& profile : *profiles) text.profiles.push_back(&profile);
      }
      if (files_.lone_schema().empty()) continue;
      for (const std::string& name : SchemasNamedBy(schema)) {
        const std::string path = name + ".sd";
        if (files_.Contains(path) && std::ranges::count(paths, path) == 0) paths.push_back(path);
      }
    }
  }
  if (texts.empty()) return Invalid("the application has no schema: expected schemas/NAME.sd");
  RANKEX_ASSIGN_OR_RETURN(schemas_, ReadSchemas(texts));
  return absl::OkStatus();
}

bool Application::MentionsInput(const std::string& name) const {
  const std::string spellings[] = {absl::StrCat("query(", name, ")"), absl::StrCat("$", name)};
  const auto mentions = [&](const std::vector<Statement>& file) {
    if (file.empty()) return false;
    const std::string& text = file[0].head_range.source->text;
    return absl::StrContains(text, spellings[0]) || absl::StrContains(text, spellings[1]);
  };
  return input_types().contains(name) || std::ranges::any_of(statements_, mentions);
}

std::vector<ProfileName> Application::Profiles() const {
  std::vector<ProfileName> names;
  for (const auto& [schema_name, schema] : schemas_) {
    for (const auto& [name, statement] : schema.profiles) names.push_back({&schema, name});
  }
  return names;
}

absl::StatusOr<std::vector<ProfileName>> Application::FindProfiles(const Query& query) const {
  const std::string name = query.profile.empty() ? "default" : query.profile;
  std::vector<ProfileName> found;
  for (const auto& [schema_name, schema] : schemas_) {
    const auto names_it = [&, one = &schema](const std::string& source) {
      return FindSchema(schemas_, source) == one;
    };
    if (!query.sources().empty() && std::ranges::none_of(query.sources(), names_it)) continue;
    if (name == "default" || name == "unranked" || schema.profiles.contains(name))
      found.push_back({&schema, name});
  }
  // This also refuses a source that is no schema.
  for (const std::string& source : query.sources()) {
    RANKEX_ASSIGN_OR_RETURN(const ProfileName one, FindProfile(name, source));
    if (found.empty()) found.push_back(one);
  }
  if (!found.empty()) return found;
  RANKEX_ASSIGN_OR_RETURN(const ProfileName only, FindProfile(name));
  return std::vector{only};
}

absl::StatusOr<ProfileName> Application::FindProfile(const Query& query) const {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<ProfileName> all, FindProfiles(query));
  if (all.size() == 1) return all[0];
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const ProfileName& one : all) names.push_back(one.schema->name);
  return InSeveralSchemas(all[0].profile, names);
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
  return InSeveralSchemas(name, having.empty() ? all : having);
}

absl::StatusOr<Query> Application::MakeQuery(const Request& request) const {
  RANKEX_ASSIGN_OR_RETURN(const Request whole, query_profiles_.Complete(request));
  Query query;
  if (absl::Status status = query.Set(whole); !status.ok()) {
    return Query().Set(request).ok() ? At("query profile", status) : status;
  }
  return query;
}

}  // namespace rankex
