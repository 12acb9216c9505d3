// Reads the models of the learning-to-rank plugins of Solr, Elasticsearch and OpenSearch, and
// RankLib's. All of them compute in float, and most read a missing feature as 0.

#ifndef RANKEX_IMPORTER_LTR_READER_H_
#define RANKEX_IMPORTER_LTR_READER_H_

#include <string>

#include "importer/model_file.h"
#include "importer/trees/document.h"
#include "importer/trees/ensemble.h"

namespace rankex::ltr {

// Whether a file that starts with this text is meant for this reader.
bool Recognizes(absl::string_view start);

// `name` chooses among the models of a Solr store, and may be empty if there is one.
absl::StatusOr<trees::Ensemble> Read(const ModelFile& file, const std::string& name);

// The two kinds of JSON. Where the plugin's has no feature set, the list beside `path` serves as
// one.
absl::StatusOr<trees::Ensemble> ReadSolr(trees::Value root, const std::string& name);
absl::StatusOr<trees::Ensemble> ReadPluginModel(trees::Value root, const std::string& path);

}  // namespace rankex::ltr

#endif  // RANKEX_IMPORTER_LTR_READER_H_
