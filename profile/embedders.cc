#include "profile/embedders.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/embedder_settings.h"
#include "search/documents/embed_step.h"

namespace rankex {
namespace {

constexpr absl::string_view kCall = "embed(";

// Each phase reads its inputs anew, so the last few of those are kept.
constexpr size_t kRecentQueries = 16;

bool Embeds(const Component& component) {
  return !component.id.empty() && (absl::EndsWith(component.type, "-embedder") ||
                                   absl::EndsWith(component.type, "-tokenizer"));
}

class ApplicationEmbedders : public Embedders {
 public:
  explicit ApplicationEmbedders(const Application& application)
      : application_(application), components_(ReadComponents(application.files())) {}

  absl::Status Check(const std::string& id, const TensorType& type) const override {
    RANKEX_ASSIGN_OR_RETURN(const Embedder* const embedder, Load(id));
    return At(NameOf(id), embedder->Check(type, false));
  }

  absl::StatusOr<Tensor> EmbedDocument(const std::string& id, const std::string& text,
                                       const TensorType& type) const override {
    return Embed(id, text, type, false);
  }

  absl::StatusOr<Tensor> EmbedQuery(const std::string& id, const std::string& text,
                                    const TensorType& type) const override {
    const std::string key = absl::StrCat(id, "\n", type.ToString(), "\n", text);
    std::unique_lock lock(recent_mutex_);
    for (const auto& [known, tensor] : recent_) {
      if (known == key) return tensor;
    }
    lock.unlock();
    RANKEX_ASSIGN_OR_RETURN(const Tensor tensor, Embed(id, text, type, true));
    lock.lock();
    if (recent_.size() == kRecentQueries) recent_.pop_front();
    return recent_.emplace_back(key, tensor).second;
  }

  absl::StatusOr<const Component*> Find(const std::string& id) const {
    RANKEX_RETURN_IF_ERROR(components_.status());
    std::vector<std::string> ids;
    for (const Component& component : *components_) {
      if (!id.empty() && component.id == id) return &component;
      if (Embeds(component) && std::ranges::count(ids, component.id) == 0)
        ids.push_back(component.id);
    }
    if (ids.empty())
      return Invalid(
          "the application's services.xml declares no embedder; add one, or give the tensor "
          "itself");
    if (id.empty() && ids.size() == 1) return Find(ids[0]);
    return Invalid(id.empty() ? "name the embedder" : "there is no embedder " + Quote(id),
                   "; services.xml has ", absl::StrJoin(ids, ", "));
  }

  std::vector<absl::Status> LoadAll() const {
    if (!components_.ok()) return {components_.status()};
    std::vector<absl::Status> outcomes;
    for (const Component& component : *components_) {
      if (Embeds(component)) outcomes.push_back(Load(component.id).status());
    }
    return outcomes;
  }

 private:
  struct Loaded {
    MemoryCharge charge;
    absl::StatusOr<std::unique_ptr<const Embedder>> embedder;
  };

  static std::string NameOf(const std::string& id) {
    return id.empty() ? "the embedder" : "the embedder " + id;
  }

  absl::StatusOr<std::unique_ptr<const Embedder>> Make(const Component& component,
                                                       MemoryCharge& charge) const {
    RANKEX_ASSIGN_OR_RETURN(EmbedderOptions options,
                            ReadEmbedderOptions(component, application_, charge));
    absl::StatusOr<std::unique_ptr<const Embedder>> embedder = Embedder::Load(std::move(options));
    return embedder.ok() ? std::move(embedder) : At(NameOf(component.id), embedder.status());
  }

  absl::StatusOr<const Embedder*> Load(const std::string& id) const {
    RANKEX_ASSIGN_OR_RETURN(const Component* const component, Find(id));
    const std::lock_guard lock(loading_mutex_);
    std::unique_ptr<const Loaded>& entry = loaded_[component];
    if (entry == nullptr) {
      auto loaded = std::make_unique<Loaded>();
      loaded->embedder = Make(*component, loaded->charge);
      // Memory may be free the next time.
      if (absl::IsResourceExhausted(loaded->embedder.status())) return loaded->embedder.status();
      entry = std::move(loaded);
    }
    if (!entry->embedder.ok()) return entry->embedder.status();
    return entry->embedder->get();
  }

  absl::StatusOr<Tensor> Embed(const std::string& id, const std::string& text,
                               const TensorType& type, bool is_query) const {
    RANKEX_ASSIGN_OR_RETURN(const Embedder* const embedder, Load(id));
    absl::StatusOr<Tensor> tensor = embedder->Embed(text, type, is_query);
    return tensor.ok() ? std::move(tensor) : At(NameOf(id), tensor.status());
  }

  const Application& application_;
  const absl::StatusOr<std::vector<Component>> components_;
  mutable std::mutex loading_mutex_;
  mutable std::map<const Component*, std::unique_ptr<const Loaded>> loaded_;
  mutable std::mutex recent_mutex_;
  mutable std::deque<std::pair<std::string, Tensor>> recent_;
};

bool IsQuoted(absl::string_view text) {
  return text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
}

// Takes "ID," off the front of a call's arguments, if a quoted text or a reference follows it.
std::string TakeEmbedderId(absl::string_view& arguments) {
  const size_t comma = arguments.find(',');
  if (comma == absl::string_view::npos) return "";
  const absl::string_view id = arguments.substr(0, comma);
  const absl::string_view rest = absl::StripLeadingAsciiWhitespace(arguments.substr(comma + 1));
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_@-.", c); };
  if (!std::ranges::all_of(id, fits) || !(IsQuoted(rest) || absl::StartsWith(rest, "@"))) return "";
  arguments = rest;
  return std::string(id);
}

absl::StatusOr<std::string> TextOf(absl::string_view argument, const Query& query) {
  if (IsQuoted(argument)) return std::string(argument.substr(1, argument.size() - 2));
  if (!absl::ConsumePrefix(&argument, "@")) return std::string(argument);
  const auto found = query.parameters.find(argument);
  if (found != query.parameters.end()) return found->second;
  return Invalid("embed() refers to @", argument, ", which the query does not set");
}

}  // namespace

const Embedders& EmbeddersOf(const Application& application) {
  return application.embedders([&] { return std::make_shared<ApplicationEmbedders>(application); });
}

std::vector<absl::Status> TryEmbedders(const Application& application) {
  return ApplicationEmbedders(application).LoadAll();
}

std::optional<std::string> DoubtEmbedder(const Application& application, const std::string& id) {
  const ApplicationEmbedders embedders(application);
  const absl::StatusOr<const Component*> component = embedders.Find(id);
  return component.ok() ? DoubtMaxTokens(**component, application) : std::nullopt;
}

bool IsEmbedCall(absl::string_view value) { return absl::StartsWith(value, kCall); }

absl::StatusOr<Tensor> EvaluateEmbedCall(absl::string_view value, const TensorType& type,
                                         const Query& query, const Embedders& embedders) {
  value.remove_prefix(kCall.size());
  if (!absl::ConsumeSuffix(&value, ")")) return Invalid("embed( must end in a bracket");
  const std::string id = TakeEmbedderId(value);
  RANKEX_ASSIGN_OR_RETURN(const std::string text, TextOf(value, query));
  if (!IsBlank(text)) return embedders.EmbedQuery(id, text, type);
  RANKEX_RETURN_IF_ERROR(embedders.Check(id, type));
  return Tensor::Empty(type);
}

}  // namespace rankex
