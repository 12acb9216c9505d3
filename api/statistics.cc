// A collection's statistics for text features.

#include "api/access.h"
#include "base/status.h"

namespace rankex::api {
namespace {

Statistics ToHandle(rankex::Statistics statistics) {
  auto [handle, impl] = Access::Make<Statistics>();
  impl->statistics = std::move(statistics);
  return handle;
}

}  // namespace

Result<Statistics> Statistics::Collect(const Application& application, const std::string& path,
                                       const std::string& schema, const ReadOptions& options) {
  return GuardResult<Statistics>([&]() -> absl::StatusOr<Statistics> {
    const rankex::Application& loaded = *Access::Of(application).application;
    if (schema.empty() && loaded.schemas().size() > 1)
      return Invalid("the application has several schemas; say which one's statistics to collect");
    RANKEX_ASSIGN_OR_RETURN(const ProfileName name, loaded.FindProfile("unranked", schema));
    DocumentNeeds needs;
    for (const auto& [field_name, field] : name.schema->fields) {
      if (field.is_text()) needs.indexes.insert(field_name);
    }
    RANKEX_ASSIGN_OR_RETURN(auto stream, JsonStream::Open(path));
    RANKEX_ASSIGN_OR_RETURN(
        const rankex::Documents documents,
        Feed(std::move(stream), loaded, *name.schema).Read(needs, ToFeedOptions(options)));
    return ToHandle(documents.MakeStatistics(name.schema->name));
  });
}

Result<Statistics> Statistics::Load(const std::string& path) {
  return GuardResult<Statistics>([&]() -> absl::StatusOr<Statistics> {
    RANKEX_ASSIGN_OR_RETURN(const auto stream, TextStream::Open(path));
    RANKEX_ASSIGN_OR_RETURN(const absl::string_view json, stream->ReadAll());
    absl::StatusOr<rankex::Statistics> statistics = rankex::Statistics::FromJson(json);
    if (!statistics.ok()) return At(stream->name(), statistics.status());
    return ToHandle(*std::move(statistics));
  });
}

std::string Statistics::ToJson() const { return impl_->statistics.ToJson(); }

Status Documents::SetStatistics(const Statistics& statistics) {
  return Guard([&] {
    const auto owner = std::make_shared<const Statistics>(statistics);
    const rankex::Statistics& given = Access::Of(*owner).statistics;
    if (!impl_->schema.empty() && given.schema != impl_->schema)
      return Invalid("the statistics are of the schema ", given.schema, ", and the documents of ",
                     impl_->schema);
    return impl_->documents.SetStatistics({owner, &given});
  });
}

}  // namespace rankex::api
