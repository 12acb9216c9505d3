#include "cli/serve/service.h"

#include <algorithm>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "cli/output.h"
#include "cli/serve/http.h"
#include "cli/workload.h"

namespace rankex::cli::serve {
namespace {

bool CanBeReread(const std::string& path) {
  std::error_code ignored;
  return !path.empty() && path != "-" && !std::filesystem::is_other(path, ignored);
}

// As "schema.profile", in each schema that has it.
std::vector<std::string> FullNames(const api::Application& application, const std::string& name) {
  return application.ProfilesFor(api::QueryOfKeys({{"ranking.profile", name}}).value()).value();
}

api::CrossEncoder LoadModel(const Settings& settings) {
  api::CrossEncoderOptions options = {.most_tokens = static_cast<size_t>(settings.most_tokens),
                                      .threads = static_cast<int>(settings.workload.threads),
                                      .limits = settings.limits};
  if (settings.label >= 0) options.label = settings.label;
  return api::CrossEncoder::Load(settings.workload.application, options).value();
}

// Fails now if the statistics would fail every request, or serve none.
void CheckStatistics(const Snapshot& snapshot, const Settings& settings) {
  const std::string schema = api::SchemaOf(*snapshot.version().statistics);
  for (const Version::Served& served : snapshot.version().profiles) {
    if (SchemaOf(served.profile.name()) != schema) continue;
    auto none = api::Documents::Parse("", {served.profile}, {settings.workload.stemming}).value();
    return snapshot.ApplyStatistics(served.profile, none);
  }
  throw api::Error(
      {api::Code::kInvalid, absl::StrCat(settings.workload.statistics, ": these are statistics of ",
                                         schema, ", and no profile of such a schema is served")});
}

}  // namespace

bool Service::RereadsDocuments() const {
  return !settings_.is_scratch && CanBeReread(settings_.workload.documents);
}

void Service::LoadSideFiles(Version& version) const {
  const WorkloadFlags& files = settings_.workload;
  const auto is_due = [&](const std::string& path) {
    return version_ == nullptr ? !path.empty() : CanBeReread(path);
  };
  version.queries = std::make_shared<std::vector<api::Query>>();
  if (version_ != nullptr) {
    version.statistics = version_->statistics;
    version.queries = version_->queries;
    version.judgments = version_->judgments;
  }
  if (is_due(files.statistics))
    version.statistics = api::Statistics::Load(files.statistics).value();
  if (is_due(files.queries)) {
    version.queries =
        std::make_shared<std::vector<api::Query>>(api::Query::ReadAll(files.queries).value());
  }
  if (is_due(settings_.qrels)) version.judgments = api::Judgments::Read(settings_.qrels).value();
}

api::Store Service::LoadStore(const api::Application& application) const {
  const std::string schema =
      settings_.profiles.empty() ? "" : SchemaOf(FullNames(application, settings_.profiles[0])[0]);
  api::Store store = api::Store::Make(application, schema).value();
  WithReadOptions(settings_.workload, [&](api::ReadOptions& options) {
    api::Status read;
    if (store_ && !RereadsDocuments()) {
      // Neither flag may lose what only the server has.
      options.ignore_unknown_fields = false;
      options.on_bad_document = nullptr;
      read = store.Read(*store_, options);
    } else if (!settings_.workload.documents.empty()) {
      read = store.Read(settings_.workload.documents, options);
    }
    if (!read.ok()) throw api::Error(read);
  });
  return store;
}

void Service::CompileProfiles(const api::Store& store, Version& version) {
  const api::Application& application = *version.application;
  std::vector<std::string> names;
  for (const std::string& given : settings_.profiles)
    std::ranges::copy(FullNames(application, given), std::back_inserter(names));
  if (names.empty()) names = application.profiles();
  if (names.empty()) names = FullNames(application, "default");
  for (const std::string& name : names) {
    if (version.Find(name) != nullptr) continue;
    const api::Result<api::Profile> profile = store.Compile(name, CompileOptions(settings_));
    if (!profile.ok()) {
      const bool has_others = names.size() > 1 && version_ == nullptr;
      throw api::Error(
          {api::Code::kInvalid,
           absl::StrCat(profile.status().message, has_others ? "\nto serve without " + name : "",
                        has_others ? ", name the others with --profile" : "")});
    }
    Warn(profile->warnings());
    if (const api::Status complete = api::CheckComplete(*profile); !complete.ok()) {
      // Candidates may bring the feature. But after an edit it is far more likely to be a typo.
      const Version::Served* before = version_ != nullptr ? version_->Find(name) : nullptr;
      if (before != nullptr && api::CheckComplete(before->profile).ok()) throw api::Error(complete);
      Warn({complete.message});
    }
    version.profiles.push_back({*profile, api::ProfileText::Of(*profile).value()});
  }
}

bool Service::Replace(const std::function<bool()>& are_whole) {
  const WorkloadFlags& files = settings_.workload;
  const auto version = std::make_shared<Version>();
  version->generation = version_ == nullptr ? 1 : version_->generation + 1;
  std::optional<api::Store> store;
  if (settings_.is_model) {
    version->model = LoadModel(settings_);
  } else {
    version->application = api::Application::Load(files.application, settings_.limits).value();
    LoadSideFiles(*version);
    store = LoadStore(*version->application);
    CompileProfiles(*store, *version);
  }
  const auto snapshot = std::make_shared<Snapshot>(settings_, version, store);
  if (version->statistics) CheckStatistics(*snapshot, settings_);
  if (settings_.searches())
    WithReadOptions(files, [&](api::ReadOptions& options) { snapshot->Warm(options); });
  api::WriteChecks checks = {.ignore_unknown_fields = files.ignore_unknown_fields,
                             .max_bytes = static_cast<size_t>(settings_.max_store_bytes)};
  for (const Version::Served& served : version->profiles) {
    if (api::CheckComplete(served.profile).ok()) checks.profiles.push_back(served.profile);
  }
  if (!are_whole()) return false;

  // The old ones are freed after the locks are.
  std::shared_ptr<const Snapshot> old_snapshot;
  const std::scoped_lock lock(state_mutex_, report_mutex_);
  old_snapshot = std::exchange(snapshot_, snapshot);
  version_ = version;
  std::swap(store_, store);
  std::swap(checks_, checks);
  health_ = {version->generation, store_ ? store_->size() : 0};
  return true;
}

bool Service::Load(const std::function<bool()>& are_whole) {
  const std::lock_guard changing(changing_);
  {
    const std::lock_guard lock(warnings_mutex_);
    warnings_ = {};
  }
  try {
    return Replace(are_whole);
  } catch (const std::exception& error) {
    const std::lock_guard lock(report_mutex_);
    ++health_.failed_reloads;
    health_.failure = error.what();
    throw;
  }
}

std::shared_ptr<const Snapshot> Service::Current() const {
  const std::shared_lock state(state_mutex_);
  const std::lock_guard lock(snapshot_mutex_);
  if (snapshot_ == nullptr) snapshot_ = std::make_shared<Snapshot>(settings_, version_, store_);
  return snapshot_;
}

void Service::Inspect(const std::function<void(const api::Store&)>& read) const {
  const std::shared_lock state(state_mutex_);
  read(*store_);
}

void Service::Change(const std::function<void(api::Store&, const api::WriteChecks&)>& write) {
  const std::lock_guard changing(changing_);
  std::shared_ptr<const Snapshot> old_snapshot;
  const std::lock_guard state(state_mutex_);
  const absl::Cleanup publish = [&] {
    old_snapshot = std::exchange(snapshot_, nullptr);
    const std::lock_guard lock(report_mutex_);
    health_.documents = store_->size();
  };
  write(*store_, checks_);
}

Service::Health Service::health() const {
  const std::lock_guard lock(report_mutex_);
  return health_;
}

void Service::Warn(const std::vector<std::string>& warnings) {
  if (warnings.empty()) return;
  const std::lock_guard lock(warnings_mutex_);
  for (const std::string& warning : warnings) warnings_.Show(warning);
}

}  // namespace rankex::cli::serve
