#include "search/schema/rank_profile.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace rankex {
namespace {

// The statements of a profile that concern approximation, threads or dumping, and nested profiles.
constexpr absl::string_view kSkipped =
    "approximate-threshold exploration-slack filter-first-exploration filter-first-threshold "
    "ignore-default-rank-features min-hits-per-thread num-search-partitions "
    "num-threads-per-search post-filter-threshold prefetch-tensors rank-features rank-profile "
    "target-hits-max-adjustment-factor termwise-limit";
constexpr absl::string_view kRead =
    "constants diversity filter-threshold first-phase function global-phase inputs macro "
    "match-features match-phase mutate onnx-model rank rank-properties rank-type second-phase "
    "significance strict summary-features weakand weight";
constexpr absl::string_view kKeptWhole[] = {
    "diversity", "filter-threshold", "match-phase", "mutate",  "onnx-model",
    "rank-type", "significance",     "strict",      "weakand", "weight"};
constexpr absl::string_view kPhaseSettings =
    "expression keep-rank-count rank-score-drop-limit rerank-count total-keep-rank-count "
    "total-rerank-count";

absl::Status CheckKeyword(const Statement& statement, absl::string_view allowed) {
  const std::vector<std::string> keywords = absl::StrSplit(allowed, ' ');
  if (std::count(keywords.begin(), keywords.end(), statement.keyword()) > 0) return {};
  return ErrorAt(statement.head_range, absl::StrCat("unknown setting '", statement.keyword(), "'",
                                                    Suggest(statement.keyword(), keywords)));
}

std::string WithoutBlanks(absl::string_view text) {
  return absl::StrReplaceAll(text, {{" ", ""}, {"\t", ""}, {"\r", ""}, {"\n", ""}});
}

bool SayTheSame(const Statement* a, const Statement* b) {
  return a == b ||
         (WithoutBlanks(a->head) == WithoutBlanks(b->head) &&
          WithoutBlanks(a->value) == WithoutBlanks(b->value) &&
          std::equal(a->children.begin(), a->children.end(), b->children.begin(), b->children.end(),
                     [](const Statement& x, const Statement& y) { return SayTheSame(&x, &y); }));
}

}  // namespace

class ProfileResolver {
 public:
  // A profile's statement, and where it was found. The implicit profiles have no statement.
  struct Found {
    const Schema* schema = nullptr;
    std::string name;
    const Statement* statement = nullptr;
  };

  static std::optional<Found> Look(const Schema& schema, const std::string& name,
                                   const Statement* except = nullptr) {
    std::vector<const Schema*> queue = {&schema};
    for (size_t i = 0; i < queue.size(); ++i) {
      const auto found = queue[i]->profiles.find(name);
      if (found != queue[i]->profiles.end() && found->second != except) {
        return Found{queue[i], name, found->second};
      }
      for (const Schema* base : queue[i]->bases) {
        if (std::count(queue.begin(), queue.end(), base) == 0) queue.push_back(base);
      }
    }
    if (name == "default" || name == "unranked") return Found{&schema, name};
    return std::nullopt;
  }

  static std::vector<std::string> Names(const Schema& schema) {
    std::vector<std::string> names;
    names.reserve(schema.profiles.size());
    for (const auto& [name, statement] : schema.profiles) names.push_back(name);
    return names;
  }

  absl::StatusOr<RankProfile> Resolve(const Found& found) {
    RankProfile profile;
    profile.has_field_settings_ = found.name == "default";
    if (found.statement == nullptr) {
      static const Statement* const zero = new Statement{
          .head = "expression", .value = "0", .value_range = SourceRange::Of("unranked", "0")};
      if (found.name == "unranked") profile.settings_[{"first-phase", "expression"}] = {zero};
      return profile;
    }
    const Statement& statement = *found.statement;
    if (const auto done = done_.find(&statement); done != done_.end()) return done->second;
    if (open_.size() == kMaxInheritance) {
      return ErrorAt(statement.head_range,
                     absl::StrCat("rank profiles inherit more than ", kMaxInheritance, " deep"));
    }
    if (!open_.insert(&statement).second) {
      return ErrorAt(statement.head_range,
                     absl::StrCat("the rank profile ", found.name, " inherits itself"));
    }
    for (const Statement& child : statement.children) {
      RANKEX_RETURN_IF_ERROR(Read(child, found, profile));
    }
    RANKEX_RETURN_IF_ERROR(Inherit(found, profile));
    open_.erase(&statement);
    return done_[&statement] = profile;
  }

 private:
  // A nested profile names those around it without their outer part.
  absl::StatusOr<RankProfile> ResolveParent(const Found& child, const std::string& name,
                                            const Statement& user) {
    for (size_t scope = child.name.size(); scope != std::string::npos;) {
      scope = scope == 0 ? std::string::npos : child.name.rfind('.', scope - 1);
      const std::string full = child.name.substr(0, scope + 1) + name;
      if (const std::optional<Found> parent = Look(*child.schema, full, child.statement)) {
        return Resolve(*parent);
      }
    }
    return ErrorAt(user.head_range, absl::StrCat("there is no rank profile ", name, " to inherit",
                                                 Suggest(name, Names(*child.schema))));
  }

  absl::Status Inherit(const Found& found, RankProfile& profile) {
    RankProfile inherited;
    for (const std::string& name : found.statement->Parents()) {
      RANKEX_ASSIGN_OR_RETURN(const RankProfile parent,
                              ResolveParent(found, name, *found.statement));
      if (parent.has_field_settings_) profile.has_field_settings_ = true;
      for (const auto& [key, statements] : parent.settings_) {
        if (profile.settings_.contains(key)) continue;
        const auto [earlier, is_new] = inherited.settings_.emplace(key, statements);
        const bool must_be_single = key.first == "function" || key.first == "constant";
        if (is_new || (!must_be_single &&
                       std::equal(statements.begin(), statements.end(), earlier->second.begin(),
                                  earlier->second.end(), SayTheSame))) {
          continue;
        }
        const std::string setting = absl::StrCat(key.first, " ", key.second);
        return ErrorAt(found.statement->head_range,
                       absl::StrCat(absl::StripAsciiWhitespace(setting), " comes from two parents"),
                       {},
                       {absl::StrCat("one is at ", earlier->second.back()->head_range.Place()),
                        absl::StrCat("the other at ", statements.back()->head_range.Place())});
      }
    }
    profile.settings_.merge(inherited.settings_);
    return absl::OkStatus();
  }

  absl::Status Read(const Statement& statement, const Found& found, RankProfile& profile) {
    RANKEX_RETURN_IF_ERROR(CheckKeyword(statement, absl::StrCat(kRead, " ", kSkipped)));
    const std::string keyword(statement.keyword());
    auto& settings = profile.settings_;
    if (keyword == "function" || keyword == "macro") {
      const std::string name = ReadSignature(statement).name;
      if (name.empty() || statement.children.size() != 1 || !statement.Find("expression")) {
        return ErrorAt(statement.head_range, "expected: function NAME() { expression: ... }");
      }
      if (!settings.insert({{"function", name}, {&statement}}).second) {
        return ErrorAt(statement.head_range, absl::StrCat("there are two functions named ", name));
      }
    } else if (keyword == "match-features" || keyword == "summary-features") {
      std::vector<const Statement*>& list = settings[{keyword, ""}];
      for (const std::string& name : statement.Parents()) {
        RANKEX_ASSIGN_OR_RETURN(const RankProfile parent, ResolveParent(found, name, statement));
        for (const Statement* part : parent.List(keyword)) {
          if (std::count(list.begin(), list.end(), part) == 0) list.push_back(part);
        }
      }
      list.push_back(&statement);
    } else if (keyword == "rank") {
      const char* form = statement.children.empty() ? "" : "{}";
      settings[{keyword, absl::StrCat(statement.subject(), form)}] = {&statement};
    } else if (std::ranges::count(kKeptWhole, keyword) > 0) {
      settings[{keyword, std::string(statement.subject())}] = {&statement};
    }
    const bool is_phase = absl::EndsWith(keyword, "-phase") && keyword != "match-phase";
    if (is_phase && !statement.value.empty()) {
      return ErrorAt(statement.head_range,
                     absl::StrCat("expected: ", keyword, " { expression: ... }"));
    }
    for (const Statement& child : statement.children) {
      if (is_phase) {
        RANKEX_RETURN_IF_ERROR(CheckKeyword(child, kPhaseSettings));
        // There is one node, so a total is also the count for each.
        settings[{keyword, std::string(absl::StripPrefix(child.keyword(), "total-"))}] = {&child};
      } else if (keyword == "inputs" || keyword == "constants") {
        settings[{keyword.substr(0, keyword.size() - 1), ReadDeclaration(child).name}] = {&child};
      } else if (keyword == "rank-properties") {
        const std::string name = absl::StrReplaceAll(WithoutBlanks(child.head), {{"\"", ""}});
        settings[{"rank-property", name}].push_back(&child);
      }
    }
    return absl::OkStatus();
  }

  std::map<const Statement*, RankProfile> done_;
  std::set<const Statement*> open_;
};

absl::StatusOr<RankProfile> RankProfile::Resolve(const Schema& schema, const std::string& name) {
  const std::optional<ProfileResolver::Found> found = ProfileResolver::Look(schema, name);
  if (!found) {
    const std::vector<std::string> names = ProfileResolver::Names(schema);
    std::string hint = Suggest(name, names);
    if (hint.empty() && !names.empty()) hint = "; it has " + absl::StrJoin(names, ", ");
    return Invalid("the schema ", schema.name, " has no rank profile '", name, "'", hint);
  }
  RANKEX_ASSIGN_OR_RETURN(RankProfile profile, ProfileResolver().Resolve(*found));
  // A schema's own come after those that it inherits, and a profile's win over both.
  for (auto shared = schema.shared.rbegin(); shared != schema.shared.rend(); ++shared) {
    const Key key((*shared)->keyword(), (*shared)->subject());
    profile.settings_.insert({key, {*shared}});
  }
  return profile;
}

const Statement* RankProfile::Find(absl::string_view kind, absl::string_view name) const {
  const auto found = settings_.find(Key(kind, name));
  return found == settings_.end() ? nullptr : found->second.back();
}

std::vector<std::pair<std::string, const Statement*>> RankProfile::All(
    absl::string_view kind) const {
  std::vector<std::pair<std::string, const Statement*>> all;
  for (const auto& [key, statements] : settings_) {
    if (key.first == kind) all.emplace_back(key.second, statements.back());
  }
  return all;
}

std::vector<const Statement*> RankProfile::List(absl::string_view kind,
                                                absl::string_view name) const {
  const auto found = settings_.find(Key(kind, name));
  return found == settings_.end() ? std::vector<const Statement*>() : found->second;
}

Declaration ReadDeclaration(const Statement& statement) {
  absl::string_view name = statement.keyword();
  absl::string_view type = statement.subject();
  if (absl::ConsumePrefix(&type, "(")) {
    name = type.substr(0, type.find(')'));
    type.remove_prefix(std::min(name.size() + 1, type.size()));
  }
  return {StripQuotes(name), WithoutBlanks(type)};
}

ConstantSource ReadConstantSource(const Statement& statement) {
  ConstantSource source;
  if (statement.children.empty()) source.type = ReadDeclaration(statement).type;
  if (const Statement* type = statement.Find("type")) source.type = type->value;
  if (const Statement* file = statement.Find("file")) source.path = StripQuotes(file->value);
  if (absl::string_view value = statement.value; absl::ConsumePrefix(&value, "file")) {
    source.path = StripQuotes(absl::StripPrefix(absl::StripLeadingAsciiWhitespace(value), ":"));
  }
  return source;
}

Signature ReadSignature(const Statement& function) {
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(function.subject(), absl::MaxSplits('(', 1));
  const std::vector<absl::string_view> words = SplitOutsideBrackets(sides.first, " \t");
  if (words.empty() || words.size() > (words[0] == "inline" ? 2U : 1U)) return {};
  return {std::string(words.back()),
          absl::StrSplit(sides.second, absl::ByAnyChar(" \t\r\n,)"), absl::SkipEmpty())};
}

}  // namespace rankex
