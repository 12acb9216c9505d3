#include "relevance/judge.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/json_writer.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/terminal.h"
#include "profile/rank/explanation.h"
#include "relevance/difference.h"
#include "tensor/cells.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

constexpr size_t kDocumentsExplained = 4;
constexpr size_t kFaultsShown = 20;

}  // namespace

Judge::Judge(const TestCase& test, const TestOutcome& outcome) : test_(test), outcome_(outcome) {
  for (const Hit& hit : hits()) hits_by_row_[hit.row] = &hit;
}

std::string Judge::Name(uint32_t row) const {
  return Printable(SplitDocumentId(outcome_.documents.id(row)).key);
}

absl::StatusOr<uint32_t> Judge::Row(const std::string& id) const {
  if (id.empty() && outcome_.documents.size() == 1) return 0;
  if (id.empty()) return Invalid("say with `document` which of the documents is meant");
  if (const std::optional<size_t> row = outcome_.rows.Find(id)) return *row;
  return Invalid("there is no document ", Quote(id));
}

absl::Span<const Hit> Judge::hits() const {
  if (!outcome_.ranking) return {};
  return outcome_.ranking->hits;
}

absl::StatusOr<const Hit*> Judge::FindHit(const std::string& id) {
  RANKEX_ASSIGN_OR_RETURN(const uint32_t row, Row(id));
  if (const auto hit = hits_by_row_.find(row); hit != hits_by_row_.end()) return hit->second;
  Suspect(row);
  return Invalid(Name(row), " is not among the hits");
}

absl::StatusOr<std::pair<uint32_t, Tensor>> Judge::Value() {
  if (outcome_.ranking) {
    RANKEX_ASSIGN_OR_RETURN(const Hit* const hit, FindHit(test_.document));
    return std::pair(hit->row, Tensor(hit->score));
  }
  RANKEX_ASSIGN_OR_RETURN(const uint32_t row, Row(test_.document));
  return std::pair(row, outcome_.values.Get(row));
}

void Judge::Suspect(uint32_t row) {
  if (suspects_.size() == kDocumentsExplained || std::ranges::count(suspects_, row) > 0) return;
  suspects_.push_back(row);
}

void Judge::Expect(const std::string& what, uint32_t row, const Tensor& actual,
                   const std::string& expected) {
  const std::string difference = DescribeDifference(actual, expected, test_.tolerance);
  if (difference.empty()) return;
  const char* colon = actual.type().is_scalar() ? ": " : ":\n";
  faults_.push_back(absl::StrCat(what, what.empty() ? "" : colon, difference));
  Suspect(row);
}

absl::Status Judge::ExpectScore(const std::string& id, const std::string& score) {
  RANKEX_ASSIGN_OR_RETURN(const Hit* const hit, FindHit(id));
  Expect("the score of " + Name(hit->row), hit->row, Tensor(hit->score), score);
  return absl::OkStatus();
}

absl::Status Judge::ExpectHits(const std::vector<std::string>& ids, absl::Span<const Hit> actual) {
  bool agree = ids.size() == actual.size();
  std::vector<std::string> expected;
  for (size_t place = 0; place < ids.size(); ++place) {
    RANKEX_ASSIGN_OR_RETURN(const uint32_t row, Row(ids[place]));
    expected.push_back(Name(row));
    if (place < actual.size() && actual[place].row == row) continue;
    agree = false;
    Suspect(row);
  }
  if (agree) return absl::OkStatus();
  const auto name = [this](std::string* out, const Hit& hit) { *out += Name(hit.row); };
  faults_.push_back(absl::StrCat("expected the hits [", absl::StrJoin(expected, ", "),
                                 "], but got [", absl::StrJoin(actual, ", ", name), "]"));
  return absl::OkStatus();
}

absl::Status Judge::ExpectInTop(const std::string& id, size_t places) {
  RANKEX_ASSIGN_OR_RETURN(const uint32_t row, Row(id));
  const auto outcome = outcome_.ranker.Outcome(row);
  if (!outcome) return FindHit(id).status();
  // A tie is no order, so it must not be what keeps the hit there.
  const auto [score, place] = *outcome;
  const bool is_tied = places < hits().size() && hits()[places].score == score;
  if (place <= places && !is_tied) return absl::OkStatus();
  faults_.push_back(absl::StrCat("expected ", Name(row), " in the top ", places, ", but it ",
                                 place <= places ? "ties with " + Name(hits()[places].row)
                                                 : absl::StrCat("is at rank ", place)));
  Suspect(row);
  if (places <= hits().size()) Suspect(hits()[places - 1].row);
  return absl::OkStatus();
}

absl::Status Judge::ExpectAbove(const std::string& first, const std::string& second) {
  RANKEX_ASSIGN_OR_RETURN(const Hit* const high, FindHit(first));
  RANKEX_ASSIGN_OR_RETURN(const uint32_t low, Row(second));
  // A document that is no hit is below every hit. A tie is no order.
  const auto on_page = hits_by_row_.find(low);
  if (on_page != hits_by_row_.end() && high->score > on_page->second->score)
    return absl::OkStatus();
  const auto other = outcome_.ranker.Outcome(low);
  if (!other || high->score > other->first) return absl::OkStatus();
  faults_.push_back(absl::StrCat("expected ", Name(high->row), " above ", Name(low),
                                 ", but they score ", PrintNumber(high->score), " and ",
                                 PrintNumber(other->first)));
  Suspect(high->row);
  Suspect(low);
  return absl::OkStatus();
}

absl::Status Judge::ExpectFeature(const Hit& hit, const std::string& spelling,
                                  const std::string& value) {
  RANKEX_ASSIGN_OR_RETURN(const std::string name, NormalFeatureName(spelling));
  const BoundProfile& bound = outcome_.ranker.profile().bound();
  for (const auto& [list, values] : {std::pair(&bound.match_features, &hit.match_features),
                                     std::pair(&bound.summary_features, &hit.summary_features)}) {
    for (size_t i = 0; i < list->size(); ++i) {
      if (NormalFeatureName((*list)[i].name).value_or("") != name) continue;
      Expect(absl::StrCat(name, " of ", Name(hit.row)), hit.row, (*values)[i], value);
      return absl::OkStatus();
    }
  }
  return Invalid("the profile lists no match- or summary-feature ", name);
}

absl::StatusOr<std::string> Judge::Snapshot() {
  if (!outcome_.ranking) {
    RANKEX_ASSIGN_OR_RETURN(const auto value, Value());
    return PrintJsonTensor(value.second);
  }
  const auto element = [this](const Hit& hit) {
    return Json::Object({{outcome_.documents.id(hit.row), Json::Verbatim(JsonNumber(hit.score))}});
  };
  return Json::Array(page(), element).text();
}

absl::Status Judge::ExpectSnapshot(const std::string& snapshot) {
  if (snapshot.empty()) return Invalid("there is no snapshot yet; run with --update");
  JsonParser parser;
  RANKEX_ASSIGN_OR_RETURN(const JsonValue json, parser.Parse(snapshot));
  if (!outcome_.ranking) {
    RANKEX_ASSIGN_OR_RETURN(const auto value, Value());
    Expect("the snapshot", value.first, value.second, json.ToText());
    return absl::OkStatus();
  }
  std::vector<std::string> ids;
  const auto expect_scores = [&](JsonValue scores) {
    return scores.ForEachMember([&](absl::string_view id, JsonValue score) {
      return ExpectScore(ids.emplace_back(id), score.ToText());
    });
  };
  // Version 1 has all the hits, in one object.
  RANKEX_RETURN_IF_ERROR(json.is_array() ? json.ForEachElement(expect_scores)
                                         : expect_scores(json));
  return ExpectHits(ids, json.is_array() ? page() : hits());
}

absl::Status Judge::Compare(const std::string& snapshot) {
  if (!test_.type.empty()) {
    RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Parse(test_.type));
    if (type != outcome_.values.type()) {
      return Invalid("expected the type ", type.ToString(), ", but got ",
                     outcome_.values.type().ToString());
    }
  }
  if (const std::optional<std::string>& expected = test_.value) {
    RANKEX_ASSIGN_OR_RETURN(const auto value, Value());
    Expect("", value.first, value.second, *expected);
  }
  if (test_.hits) RANKEX_RETURN_IF_ERROR(ExpectHits(*test_.hits, hits()));
  for (const auto& [id, places] : test_.tops) RANKEX_RETURN_IF_ERROR(ExpectInTop(id, places));
  for (const std::vector<std::string>& order : test_.orders) {
    for (size_t i = 1; i < order.size() && faults_.size() <= kFaultsShown; ++i) {
      RANKEX_RETURN_IF_ERROR(ExpectAbove(order[i - 1], order[i]));
    }
  }
  for (const auto& [id, score] : test_.scores) RANKEX_RETURN_IF_ERROR(ExpectScore(id, score));
  for (const auto& [id, features] : test_.hit_features) {
    RANKEX_ASSIGN_OR_RETURN(const Hit* const hit, FindHit(id));
    for (const auto& [name, value] : features) {
      RANKEX_RETURN_IF_ERROR(ExpectFeature(*hit, name, value));
    }
  }
  return test_.snapshot ? ExpectSnapshot(snapshot) : absl::OkStatus();
}

std::string Judge::Verdict(const std::string& snapshot) {
  if (const absl::Status status = Compare(snapshot); !status.ok()) {
    faults_.emplace_back(status.message());
  }
  if (faults_.size() > kFaultsShown) {
    faults_.resize(kFaultsShown);
    faults_.emplace_back("and more");
  }
  for (const uint32_t row : suspects_) {
    const absl::StatusOr<Explanation> explanation = Explain(outcome_.ranker, row);
    if (!explanation.ok() || explanation->lines.size() < 2) continue;
    const bool is_one_of_many = outcome_.documents.size() > 1;
    faults_.push_back(absl::StrCat("\n", is_one_of_many ? Name(row) + ":\n" : "",
                                   absl::StripTrailingAsciiWhitespace(explanation->ToText())));
  }
  return absl::StrJoin(faults_, "\n");
}

}  // namespace rankex
