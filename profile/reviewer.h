// Names what a query gives that has no effect, and what a profile needs that is absent. Vespa ranks
// in either case without a word, and so does rankex, but it is seldom meant.

#ifndef RANKEX_PROFILE_REVIEWER_H_
#define RANKEX_PROFILE_REVIEWER_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "profile/bound_profile.h"

namespace rankex {

struct Doubt {
  // The key that has no effect, such as "query(q)". Empty if something is absent instead.
  std::string key;
  std::string message;
};

// Takes time in proportion to the query and the profile's inputs. Threads may share one.
class Reviewer {
 public:
  Reviewer() = default;
  // `inputs` are those that the profile's programs read. The profile must outlive the reviewer.
  Reviewer(const BoundProfile& profile, const std::vector<Input>& inputs);

  // Whether an input of this name has an effect in that query.
  bool Reads(absl::string_view input, const Query& query) const;
  // `given` is what the user said, and `whole` adds the defaults of its query profile.
  std::vector<Doubt> Review(const Query& given, const Query& whole,
                            const Documents& documents) const;

 private:
  bool Reads(absl::string_view input, const QueryTree& tree) const;
  void ReviewInputs(const Query& given, const QueryTree& tree, std::vector<Doubt>& doubts) const;
  void ReviewSettings(const Query& given, std::vector<Doubt>& doubts) const;

  const BoundProfile* profile_ = nullptr;
  std::string subject_;  // What messages call the profile.
  absl::flat_hash_set<std::string> inputs_;
  absl::flat_hash_set<std::string> properties_;
  std::vector<const InputSource*> doubters_;
};

// Each once, and of very many only the first.
std::vector<std::string> ToWarnings(const std::vector<Doubt>& doubts);

}  // namespace rankex

#endif  // RANKEX_PROFILE_REVIEWER_H_
