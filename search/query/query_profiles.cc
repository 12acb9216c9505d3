#include "search/query/query_profiles.h"

#include <algorithm>
#include <pugixml.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex {
namespace {

// References and substitutions may form cycles, and may double at each level.
constexpr int kMaxDepth = 32;
constexpr size_t kMaxSteps = 1'000'000;
constexpr size_t kBytesPerStep = 64;

std::vector<std::string> Split(absl::string_view list, absl::string_view separators) {
  std::vector<std::string> items =
      absl::StrSplit(list, absl::ByAnyChar(separators), absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

// Of "name:1.2".
std::vector<int> Version(absl::string_view id) {
  std::vector<int> numbers;
  for (const std::string& part : Split(id.substr(std::min(id.find(':'), id.size())), ":.")) {
    if (!absl::SimpleAtoi(part, &numbers.emplace_back())) numbers.back() = 0;
  }
  return numbers;
}

}  // namespace

// Works out the values that the profiles give to one request.
class QueryProfiles::Resolver {
 public:
  Resolver(const QueryProfiles& profiles, const Request& request) : profiles_(profiles) {
    for (const Parameter& parameter : request) given_[parameter.key] = parameter.value;
  }

  // The defaults, the request, and then the values that it may not override.
  absl::StatusOr<Request> Resolve(const Profile& profile, const Request& request) {
    RANKEX_RETURN_IF_ERROR(Collect(profile, "", 0));
    Request defaults;
    Request fixed;
    for (auto value = found_.rbegin(); value != found_.rend(); ++value) {
      std::string text;
      RANKEX_RETURN_IF_ERROR(Substitute(*value, 0, text));
      (value->field->is_fixed ? fixed : defaults).push_back({value->key(), std::move(text)});
    }
    defaults.insert(defaults.end(), request.begin(), request.end());
    defaults.insert(defaults.end(), fixed.begin(), fixed.end());
    return defaults;
  }

 private:
  struct Found {
    std::string prefix;  // The names of the references that led to it.
    const Field* field;

    std::string key() const { return prefix + field->name; }
  };

  absl::Status Step(int depth, size_t bytes) {
    steps_ += 1 + bytes / kBytesPerStep;
    if (depth <= kMaxDepth && steps_ <= kMaxSteps) return {};
    return Invalid("query profiles refer to each other without end, or more than ", kMaxDepth,
                   " deep");
  }

  // Each profile before those that it inherits: depth first, from the left.
  std::vector<const Profile*> Lineage(const Profile& first) {
    std::vector<const Profile*> lineage;
    std::set<const Profile*> seen;
    for (std::vector<const Profile*> stack = {&first}; !stack.empty(); ++steps_) {
      const Profile* profile = stack.back();
      stack.pop_back();
      if (profile == nullptr || !seen.insert(profile).second) continue;
      lineage.push_back(profile);
      for (auto parent = profile->parents.rbegin(); parent != profile->parents.rend(); ++parent) {
        stack.push_back(profiles_.Find(*parent));
        steps_ += profiles_.profiles_.size() / kBytesPerStep;
      }
    }
    return lineage;
  }

  // Those that the request selects. One that names a value further left comes earlier.
  std::vector<const Profile*> Variants(const Profile& profile) {
    if (profile.variants.empty()) return {};
    const std::vector<const Profile*> lineage = Lineage(profile);
    const auto owner =
        std::ranges::find_if(lineage, [](const Profile* one) { return !one->dimensions.empty(); });
    if (owner == lineage.end()) return {};
    const std::vector<std::string>& dimensions = (*owner)->dimensions;
    std::multimap<std::string, const Profile*, std::greater<>> ranked;
    for (const Profile& variant : profile.variants) {
      std::string named;
      bool fits = variant.selection.size() <= dimensions.size();
      for (size_t i = 0; fits && i < variant.selection.size(); ++i) {
        const auto value = given_.find(dimensions[i]);
        named += variant.selection[i] == "*" ? '0' : '1';
        fits = named.back() == '0' ||  //
               (value != given_.end() && value->second == variant.selection[i]);
      }
      if (fits) ranked.emplace(named, &variant);
      ++steps_;
    }
    std::vector<const Profile*> variants;
    variants.reserve(ranked.size());
    for (const auto& [named, variant] : ranked) variants.push_back(variant);
    return variants;
  }

  // Of fields with one key, the first that is found counts.
  absl::Status Collect(const Profile& first, const std::string& prefix, int depth) {
    for (const Profile* profile : Lineage(first)) {
      RANKEX_RETURN_IF_ERROR(Step(depth, 0));
      for (const Profile* variant : Variants(*profile)) {
        // It may inherit the profile that it is a variant of.
        if (!open_.emplace(variant, prefix).second) continue;
        RANKEX_RETURN_IF_ERROR(Collect(*variant, prefix, depth + 1));
      }
      for (const bool references : {false, true}) {
        for (const Field& field : profile->fields) {
          if (field.is_reference == references)
            RANKEX_RETURN_IF_ERROR(Add({prefix, &field}, depth));
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status Add(const Found& value, int depth) {
    const std::string key = value.key();
    RANKEX_RETURN_IF_ERROR(Step(depth, key.size()));
    if (!value.field->is_reference) {
      if (places_.emplace(key, found_.size()).second) found_.push_back(value);
      return absl::OkStatus();
    }
    absl::string_view id = value.field->value;
    if (const auto other = given_.find(key); other != given_.end() && !value.field->is_fixed) {
      if (other->second.starts_with("ref:")) id = absl::StripPrefix(other->second, "ref:");
    }
    const Profile* target = profiles_.Find(id);
    if (target == nullptr) return Invalid("there is no query profile ", Quote(id));
    return Collect(*target, key + ".", depth + 1);
  }

  // Appends the value, with what each %{key} stands for. That is nothing if the key has no value.
  absl::Status Substitute(const Found& value, int depth, std::string& text) {
    for (absl::string_view rest = value.field->value;;) {
      const size_t open = rest.find("%{");
      const size_t close = rest.find('}', open);
      const absl::string_view plain = rest.substr(0, close == rest.npos ? close : open);
      RANKEX_RETURN_IF_ERROR(Step(depth, plain.size()));
      absl::StrAppend(&text, plain);
      if (close == rest.npos) return absl::OkStatus();
      absl::string_view name = rest.substr(open + 2, close - open - 2);
      rest.remove_prefix(close + 1);
      const bool is_local = absl::ConsumePrefix(&name, ".");
      const std::string key = absl::StrCat(is_local ? value.prefix : "", name);
      const auto place = places_.find(key);
      const Found* own = place == places_.end() ? nullptr : &found_[place->second];
      const auto given = given_.find(key);
      if (given != given_.end() && !is_local && (own == nullptr || !own->field->is_fixed)) {
        RANKEX_RETURN_IF_ERROR(Step(depth, given->second.size()));
        text += given->second;
      } else if (own != nullptr) {
        RANKEX_RETURN_IF_ERROR(Substitute(*own, depth + 1, text));
      }
    }
  }

  const QueryProfiles& profiles_;
  std::map<std::string, std::string> given_;
  std::vector<Found> found_;
  std::map<std::string, size_t> places_;  // In `found_`, by key.
  std::set<std::pair<const Profile*, std::string>> open_;
  size_t steps_ = 0;
};

absl::Status QueryProfiles::Add(const SourceRange& file) {
  pugi::xml_document xml;
  const pugi::xml_parse_result result =
      xml.load_buffer(file.text().data(), file.text().size(),
                      pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
  const auto at = [&](ptrdiff_t position) {
    const auto offset = static_cast<uint32_t>(std::clamp<ptrdiff_t>(position, 0, file.end));
    return SourceRange{file.source, offset, offset};
  };
  if (!result) {
    return ErrorAt(at(result.offset), absl::StrCat("not valid XML: ", result.description()));
  }
  for (const pugi::xml_node field : xml.child("query-profile-type").children("field")) {
    if (const std::optional<std::string> name = InputOfKey(field.attribute("name").value())) {
      input_types_[*name] = field.attribute("type").value();
    }
  }
  const auto read = [&](pugi::xml_node node, Profile& profile) {
    profile.parents = Split(node.attribute("inherits").value(), " ");
    profile.selection = Split(node.attribute("for").value(), ",");
    profile.dimensions = Split(node.child_value("dimensions"), ",");
    for (const pugi::xml_node field : node.children("field")) {
      const pugi::xml_node reference = field.child("ref");
      profile.fields.push_back({field.attribute("name").value(),
                                (reference.empty() ? field : reference).text().get(),
                                !reference.empty(), !field.attribute("overridable").as_bool(true)});
      if (IsUtf8(profile.fields.back().value)) continue;
      return ErrorAt(at(field.offset_debug()), "this value is not UTF-8; save the file as UTF-8");
    }
    return absl::OkStatus();
  };
  const pugi::xml_node root = xml.child("query-profile");
  if (root.empty()) return absl::OkStatus();
  Profile& profile = profiles_[root.attribute("id").value()];
  for (const pugi::xml_node variant : root.children("query-profile")) {
    RANKEX_RETURN_IF_ERROR(read(variant, profile.variants.emplace_back()));
  }
  return read(root, profile);
}

const QueryProfiles::Profile* QueryProfiles::Find(absl::string_view id) const {
  const std::string start = absl::StrCat(id, absl::StrContains(id, ':') ? "." : ":");
  auto newest = profiles_.find(id);
  for (auto other = profiles_.lower_bound(start);
       other != profiles_.end() && other->first.starts_with(start); ++other) {
    if (newest == profiles_.end() || Version(newest->first) < Version(other->first)) newest = other;
  }
  return newest == profiles_.end() ? nullptr : &newest->second;
}

absl::StatusOr<Request> QueryProfiles::Complete(const Request& request) const {
  const Profile* profile = Find("default");
  for (const Parameter& parameter : request) {
    if (parameter.key != "queryProfile") continue;
    profile = Find(parameter.value);
    if (profile == nullptr) return Invalid("there is no query profile '", parameter.value, "'");
  }
  if (profile == nullptr) return request;
  return Resolver(*this, request).Resolve(*profile, request);
}

}  // namespace rankex
