// rankex mapping and rankex bulk: the requests that make an OpenSearch index, and fill it.

#include <algorithm>
#include <iostream>

#include "absl/strings/str_join.h"
#include "api/access.h"
#include "base/scalars.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/workload.h"
#include "profile/opensearch/bulk.h"
#include "profile/opensearch/mapping.h"

namespace rankex::cli {
namespace {

struct IndexFlags {
  std::vector<Option> Options() {
    return {{"APP", &workload.application, "The folder of a Vespa application", true},
            {"--schema", &schema, "Which one, if the application has several"},
            {"--without", &without, "Leave out this field"}};
  }

  WorkloadFlags workload;
  std::string schema;
  std::vector<std::string> without;
};

struct Index {
  std::shared_ptr<const Application> application;
  const Schema* schema = nullptr;
  std::vector<const Field*> fields;
};

absl::StatusOr<Index> ChooseIndex(const IndexFlags& flags) {
  Index index;
  RANKEX_ASSIGN_OR_RETURN(index.application, Application::Load(flags.workload.application));
  const Schemas& schemas = index.application->schemas();
  std::vector<std::string> names;
  for (const auto& [name, schema] : schemas) names.push_back(name);
  index.schema =
      FindSchema(schemas, flags.schema.empty() && names.size() == 1 ? names[0] : flags.schema);
  if (index.schema == nullptr)
    return UsageError("give --schema with one of " + absl::StrJoin(names, ", "));
  RANKEX_ASSIGN_OR_RETURN(index.fields, IndexedFields(*index.schema, flags.without));
  return index;
}

absl::Status PrintMapping(const IndexFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(const Index index, ChooseIndex(flags));
  std::cout << IndexDefinition(index.fields);
  return absl::OkStatus();
}

absl::StatusOr<size_t> Convert(const std::string& path, const Index& index,
                               const FeedOptions& options) {
  RANKEX_ASSIGN_OR_RETURN(DocumentStore store,
                          DocumentStore::Make(index.application, index.schema->name));
  RANKEX_ASSIGN_OR_RETURN(const std::unique_ptr<JsonStream> stream, JsonStream::Open(path));
  RANKEX_RETURN_IF_ERROR(ReadWholeDocuments(*stream, *index.schema, options, store));
  for (const auto& [number, document] : store.documents()) {
    if (document->features.empty()) continue;
    Remark("warning: ", absl::StrCat("the features that documents supply, such as ",
                                     document->features.begin()->first,
                                     ", are left out; a search must give them"));
    break;
  }
  return WriteBulk(store, *index.schema, index.fields, options, std::cout);
}

absl::Status PrintBulk(const IndexFlags& flags) {
  RANKEX_ASSIGN_OR_RETURN(const Index index, ChooseIndex(flags));
  absl::StatusOr<size_t> written;
  WithReadOptions(flags.workload, [&](api::ReadOptions& options) {
    written = Convert(flags.workload.documents, index, api::ToFeedOptions(options));
  });
  if (written.value_or(1) > 0) return written.status();
  return Invalid(flags.workload.documents, ": the file leaves no document of the schema ",
                 index.schema->name);
}

}  // namespace

Command MappingCommand() {
  const auto flags = std::make_shared<IndexFlags>();
  return {.name = "mapping",
          .summary = "Write the request that creates an OpenSearch index for a schema",
          .examples = "  rankex mapping examples/blog | curl -XPUT localhost:9200/posts --json @-",
          .options = flags->Options(),
          .run = [flags] { return PrintMapping(*flags); }};
}

Command BulkCommand() {
  const auto flags = std::make_shared<IndexFlags>();
  Command command = {.name = "bulk",
                     .summary = "Write a feed's documents as a bulk request for that index",
                     .examples =
                         "  rankex bulk examples/blog --docs examples/blog/docs.jsonl |\n"
                         "    curl localhost:9200/posts/_bulk --json @-",
                     .options = flags->Options(),
                     .run = [flags] { return PrintBulk(*flags); }};
  std::vector<Option> all;
  flags->workload.AddTo(all, true);
  std::ranges::copy_if(all, std::back_inserter(command.options), [](const Option& option) {
    return option.name == "--docs" || option.name == "--skip-bad" ||
           option.name == "--ignore-unknown-fields";
  });
  return command;
}

}  // namespace rankex::cli
