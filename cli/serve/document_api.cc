// Vespa's /document/v1/.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "cli/serve/endpoints.h"
#include "cli/serve/search.h"

namespace rankex::cli::serve {
namespace {

// What a path names: all documents, those of a type or a group, or one.
struct Address {
  std::string type;
  std::string prefix;  // Of their ids.
  std::string key;

  std::string id() const { return prefix + key; }
};

Address AddressOf(absl::string_view path) {
  absl::string_view rest = absl::StripPrefix(absl::StripPrefix(path, "/document/v1"), "/");
  if (rest.empty()) return {};
  const auto next = [&] {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(rest, absl::MaxSplits('/', 1));
    std::string part = Unescape(parts.first);
    if (part.empty() || absl::StrContains(part, ':'))
      throw Refusal(400, "expected a path such as /document/v1/NAMESPACE/TYPE/docid/KEY");
    rest = parts.second;
    return part;
  };
  const std::string space = next();
  const std::string type = next();
  const std::string form = next();
  if (form != "docid" && form != "group" && form != "number")
    throw Refusal(400, "expected docid, group or number in the path, but found ", Quote(form));
  const std::string group = form == "docid" ? "" : absl::StrCat(form.substr(0, 1), "=", next());
  Address address = {type, absl::StrCat("id:", space, ":", type, ":"), Unescape(rest)};
  if (!group.empty() || !address.key.empty()) address.prefix += group + ":";
  return address;
}

class Call {
 public:
  Call(const Request& request, Service& service)
      : request_(request),
        service_(service),
        address_(AddressOf(request.path())),
        parameters_(request.Parameters()),
        answer_({{"pathId", request.path()}}) {}

  Response Answer() && {
    for (const char* name : {"destinationCluster", "fromTimestamp", "toTimestamp"}) {
      if (!Text(name).empty()) throw Refusal(400, "rankex does not take the parameter ", name);
    }
    if (Flag("includeRemoves")) throw Refusal(400, "rankex keeps no record of removed documents");
    const bool reads = request_.method == "GET" || request_.method == "HEAD";
    if (!address_.key.empty()) answer_.emplace_back("id", address_.id());
    if (reads) {
      service_.Inspect(
          [&](const api::Store& store) { address_.key.empty() ? List(store) : Get(store); });
    } else {
      Write();
    }
    return {Json::Object(answer_).text(), status_};
  }

 private:
  std::string Text(absl::string_view name) const { return std::string(ValueOf(parameters_, name)); }
  bool Flag(absl::string_view name) const {
    return !Text(name).empty() && ToFlag(name, Text(name));
  }
  size_t Count(absl::string_view name, size_t otherwise) const {
    return Text(name).empty() ? otherwise : ToCount(name, Text(name));
  }

  // Those that `fieldSet` names: "[all]", "[id]", "type:[document]" or "type:a,b".
  Json FieldsOf(api::StoredDocument document) const {
    const std::string set = Text("fieldSet");
    const std::vector<std::string> names = absl::StrSplit(set.substr(set.find(':') + 1), ',');
    if (!set.empty() && names[0] != "[all]" && names[0] != "[document]") {
      std::erase_if(document.fields,
                    [&](const auto& field) { return std::ranges::count(names, field.first) == 0; });
    }
    return Json::Object(ToMembers(document.fields));
  }

  void Get(const api::Store& store) {
    auto document = store.Get(address_.id(), Text("format.tensors"));
    if (document.status().code == api::Code::kNotFound) {
      status_ = 404;
    } else {
      answer_.emplace_back("fields", FieldsOf(std::move(document).value()));
    }
  }

  api::Visited Select(const api::Store& store, size_t most) const {
    // The Vespa CLI takes the clusters from this message, and visits each in both bucket spaces.
    if (Text("cluster") == "*")
      throw Refusal(400, "there is no content cluster '*', only 'content'");
    if (Text("bucketSpace") == "global") return {};
    return store
        .List({address_.type, address_.prefix, Text("selection"), Count("slices", 1),
               Count("sliceId", 0), Count("continuation", 0), most})
        .value();
  }

  void List(const api::Store& store) {
    const api::Visited visited =
        Select(store, std::clamp<size_t>(Count("wantedDocumentCount", 1), 1, kMostListed));
    const auto entry = [&](const std::string& id) {
      return Json::Object(
          {{"id", id}, {"fields", FieldsOf(store.Get(id, Text("format.tensors")).value())}});
    };
    answer_.emplace_back("documents", Json::Array(visited.ids, entry));
    answer_.emplace_back("documentCount", visited.ids.size());
    if (visited.next) answer_.emplace_back("continuation", absl::StrCat(*visited.next));
  }

  void Write() {
    const api::Operation::Kind kind = request_.method == "POST"  ? api::Operation::Kind::kPut
                                      : request_.method == "PUT" ? api::Operation::Kind::kUpdate
                                                                 : api::Operation::Kind::kRemove;
    const bool is_one = !address_.key.empty();
    if (!is_one && kind == api::Operation::Kind::kPut)
      throw Refusal(400, "the path names no document to put");
    if (!is_one && Text("selection").empty())
      throw Refusal(400, "the path names no document; to change many, give a `selection`");
    api::Operation operation = {kind, address_.id(),
                                request_.Content(service_.settings().max_body_bytes),
                                Text("condition"), Flag("create")};
    if (Flag("dryRun")) return;
    service_.Change([&](api::Store& store, const api::WriteChecks& checks) {
      // A reload may have kept it waiting until its client was told that it failed.
      if (Clock::now() > request_.deadline) throw Refusal(504, "the write waited for too long");
      is_one ? ApplyToOne(operation, checks, store) : ApplyToAll(operation, checks, store);
    });
  }

  static bool Apply(const api::Operation& operation, const api::WriteChecks& checks,
                    api::Store& store) {
    const api::Result<bool> applied = store.Apply(operation, checks);
    if (applied.status().code == api::Code::kResourceExhausted)
      throw Refusal(507, applied.status().message, " (--max-store-bytes)");
    return applied.value();
  }

  void ApplyToOne(const api::Operation& operation, const api::WriteChecks& checks,
                  api::Store& store) {
    if (Apply(operation, checks, store)) return;
    status_ = 412;
    answer_.emplace_back("message", "the document is not there, or does not meet the condition");
  }

  // To all that are selected, or to none.
  void ApplyToAll(api::Operation& operation, const api::WriteChecks& checks, api::Store& store) {
    api::Store changed = store;
    size_t count = 0;
    for (const std::string& id : Select(store, SIZE_MAX).ids) {
      if (Clock::now() > request_.deadline) throw Refusal(504, "too many documents are selected");
      operation.id = id;
      count += Apply(operation, checks, changed) ? 1 : 0;
    }
    store = std::move(changed);
    answer_.emplace_back("documentCount", count);
  }

  static constexpr size_t kMostListed = 1024;

  const Request& request_;
  Service& service_;
  const Address address_;
  const Pairs parameters_;
  Json::Members answer_;
  int status_ = 200;
};

}  // namespace

Response AnswerDocuments(const Request& request, Service& service) {
  return Call(request, service).Answer();
}

Json DocumentError(const Request& request, const Refusal& refusal) {
  return Json::Object({{"pathId", request.path()}, {"message", refusal.what()}});
}

}  // namespace rankex::cli::serve
