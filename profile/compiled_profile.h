// A rank profile that is ready to run. Immutable, so any number of threads may share one; each
// needs a Ranker of its own.

#ifndef RANKEX_PROFILE_COMPILED_PROFILE_H_
#define RANKEX_PROFILE_COMPILED_PROFILE_H_

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "eval/program.h"
#include "profile/bound_profile.h"
#include "profile/reviewer.h"

namespace rankex {

// Some values of a profile as one program. The checks of the models behind them follow as outputs.
struct Evaluation {
  std::shared_ptr<const Program> program;  // Null if there are no values.
  std::vector<std::string> check_messages;
};

// The programs of a profile. The first three are its phases.
enum Part : uint8_t { kNormalizers = kPhaseCount, kMatchFeatures, kSummaryFeatures, kPartCount };
inline constexpr absl::string_view kPartNames[] = {"first-phase",    "second-phase",
                                                   "global-phase",   "normalizers",
                                                   "match-features", "summary-features"};

// The values that a part computes.
std::vector<NodeId> ValuesOf(const BoundProfile& bound, size_t part);

class CompiledProfile {
 public:
  static absl::StatusOr<std::shared_ptr<const CompiledProfile>> Compile(
      std::shared_ptr<const Application> application, const ProfileName& name,
      const ProfileOptions& options = {});
  static absl::StatusOr<std::shared_ptr<const CompiledProfile>> Compile(
      BoundProfile given, const ProfileOptions& options);

  const BoundProfile& bound() const { return bound_; }
  const ProfileOptions& options() const { return options_; }
  const Reviewer& reviewer() const { return reviewer_; }
  const Evaluation& part(size_t part) const { return parts_[part]; }

  // What the query says, or else the profile. A phase that the profile lacks has 0 and none.
  size_t RerankCount(Phase phase, const Query& query) const;
  std::optional<double> DropLimit(Phase phase, const Query& query) const;

  // Every input that the profile reads, by name.
  const std::vector<Input>& inputs() const { return inputs_; }
  // Those among them that rankex does not compute, so that documents or the host must supply them.
  std::vector<Input> Needs() const;
  // What to say when one of these is not supplied.
  absl::Status NotSupplied(const std::string& feature) const;
  DocumentNeeds document_needs() const;

  // A program for other values of the graph.
  absl::StatusOr<Evaluation> CompileValues(absl::Span<const NodeId> values,
                                           bool for_ranking = false) const;

 private:
  BoundProfile bound_;
  ProfileOptions options_;
  std::array<Evaluation, kPartCount> parts_;
  std::vector<Input> inputs_;
  Reviewer reviewer_;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_COMPILED_PROFILE_H_
