#include "cli/serve/snapshot.h"

#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "cli/serve/http.h"
#include "cli/workload.h"

namespace rankex::cli::serve {
namespace {

constexpr size_t kRecentProfiles = 8;
constexpr size_t kRecentDocuments = 2;

template <typename Item>
void Remember(std::deque<Item>& recent, Item item, size_t most) {
  recent.push_front(std::move(item));
  if (recent.size() > most) recent.pop_back();
}

}  // namespace

const Version::Served* Version::Find(const std::string& name) const {
  for (const Served& served : profiles) {
    if (served.profile.name() == name) return &served;
  }
  return nullptr;
}

api::Options CompileOptions(const Settings& settings) {
  api::Options options = settings.workload.compile.Read();
  options.threads = static_cast<int>(settings.workload.threads);
  // Compiling for the first explanation would read files that may have changed by then.
  options.explain = settings.searches();
  return options;
}

api::Profile Snapshot::ProfileFor(const std::string& name, const std::string& expression) const {
  const Version::Served* served = version_->Find(name);
  if (served != nullptr && expression.empty()) return served->profile;
  if (served == nullptr && !settings_.profiles.empty()) {
    throw Refusal(400, "the profile ", Quote(name), " is not served; --profile names ",
                  absl::StrJoin(settings_.profiles, ", "));
  }
  {
    const std::lock_guard lock(recent_mutex_);
    for (const Variant& variant : recent_profiles_) {
      if (variant.name == name && variant.expression == expression) return variant.profile;
    }
  }
  api::Options options = CompileOptions(settings_);
  options.expression = expression;
  api::Profile profile = store_->Compile(name, options).value();
  const std::lock_guard lock(recent_mutex_);
  Remember(recent_profiles_, {name, expression, profile}, kRecentProfiles);
  return profile;
}

std::vector<api::Profile> Snapshot::ProfilesOf(const std::string& schema) const {
  std::vector<api::Profile> profiles;
  for (const Version::Served& served : version_->profiles) {
    if (SchemaOf(served.profile.name()) == schema && api::CheckComplete(served.profile).ok())
      profiles.push_back(served.profile);
  }
  return profiles;
}

void Snapshot::ApplyStatistics(const api::Profile& profile, api::Documents& documents) const {
  const std::optional<api::Statistics>& statistics = version_->statistics;
  if (!statistics || api::SchemaOf(*statistics) != SchemaOf(profile.name())) return;
  if (const api::Status set = documents.SetStatistics(*statistics); !set.ok())
    throw api::Error(set);
}

Snapshot::Shared Snapshot::Read(const std::vector<api::Profile>& profiles,
                                const api::ReadOptions& options) const {
  auto documents = std::make_shared<api::Documents>(store_->ToDocuments(profiles, options).value());
  ApplyStatistics(profiles[0], *documents);
  return documents;
}

std::pair<api::Profile, std::shared_ptr<const api::Documents>> Snapshot::SourceFor(
    const std::string& name, const std::string& expression) const {
  const api::Profile profile = ProfileFor(name, expression);
  if (const api::Status complete = api::CheckComplete(profile); !complete.ok())
    throw api::Error(complete);
  const std::string schema = SchemaOf(profile.name());
  api::ReadOptions options = {settings_.workload.stemming};
  if (settings_.workload.skip_bad) options.on_bad_document = [](const api::Status&) {};
  {
    const std::lock_guard lock(documents_mutex_);
    Shared& shared = documents_[schema];
    if (shared == nullptr) {
      const std::vector<api::Profile> profiles = ProfilesOf(schema);
      shared = Read(profiles.empty() ? std::vector{profile} : profiles, options);
    }
    const bool is_served = expression.empty() && version_->Find(name) != nullptr;
    if (is_served || api::Suffice(*shared, profile)) return {profile, shared};
  }
  {
    const std::lock_guard lock(recent_mutex_);
    for (const auto& [known, documents] : recent_documents_) {
      if (known == schema && api::Suffice(*documents, profile)) return {profile, documents};
    }
  }
  const Shared documents = Read({profile}, options);
  const std::lock_guard lock(recent_mutex_);
  Remember(recent_documents_, {schema, documents}, kRecentDocuments);
  return {profile, documents};
}

void Snapshot::Warm(const api::ReadOptions& options) {
  for (const Version::Served& served : version_->profiles) {
    if (!api::CheckComplete(served.profile).ok()) continue;
    const std::string schema = SchemaOf(served.profile.name());
    Shared& documents = documents_[schema];
    if (documents == nullptr) documents = Read(ProfilesOf(schema), options);
    const api::Status prepared =
        documents->PrepareFirstPhase(served.profile, kPreparedBytes / version_->profiles.size());
    if (!prepared.ok()) throw api::Error(prepared);
  }
}

}  // namespace rankex::cli::serve
