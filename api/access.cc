#include "api/access.h"

#include "base/status.h"

namespace rankex::api {
namespace {

constexpr int kMaxThreads = 1024;

absl::Status ComputeOnHost(const HostFeature& feature, const Query& query,
                           absl::Span<const uint32_t> rows, Column& column) {
  const TensorType& type = column.type();
  if (!type.is_dense()) return Invalid("a host computes only numbers and dense tensors");
  std::vector<double> cells(rows.size() * type.subspace_size());
  const Status status = feature.compute(query, {rows.data(), rows.size()}, cells);
  if (!status.ok()) throw Error({status.code, absl::StrCat(feature.name, ": ", status.message)});
  for (size_t row = 0, next = 0; row < rows.size(); ++row) {
    void* subspace = column.AppendUninitialized();
    for (size_t i = 0; i < type.subspace_size(); ++i) {
      StoreCell(type.cell_type(), subspace, i, cells[next++]);
    }
  }
  return absl::OkStatus();
}

}  // namespace

const char* Version() { return RANKEX_VERSION; }

Status ToStatus(const absl::Status& status) {
  constexpr std::pair<absl::StatusCode, Code> kCodes[] = {
      {absl::StatusCode::kOk, Code::kOk},
      {absl::StatusCode::kNotFound, Code::kNotFound},
      {absl::StatusCode::kResourceExhausted, Code::kResourceExhausted},
      {absl::StatusCode::kDeadlineExceeded, Code::kDeadlineExceeded},
      {absl::StatusCode::kCancelled, Code::kCancelled},
      {absl::StatusCode::kInternal, Code::kInternal},
      {absl::StatusCode::kUnavailable, Code::kInternal},
  };
  Status result = {Code::kInvalid, std::string(status.message())};
  for (const auto& [theirs, ours] : kCodes) {
    if (status.code() == theirs) result.code = ours;
  }
  return result;
}

Status Guard(absl::FunctionRef<absl::Status()> work) {
  try {
    return ToStatus(work());
  } catch (const std::bad_alloc&) {
    // Short enough to need no allocation.
    return {Code::kResourceExhausted, "out of memory"};
  } catch (const Error& error) {
    return {error.code, error.what()};
  } catch (const std::exception& error) {
    return {Code::kInternal, error.what()};
  } catch (...) {
    return {Code::kInternal, "an unknown exception"};
  }
}

absl::Status CheckThreads(int64_t threads) {
  if (threads >= 1 && threads <= kMaxThreads) return absl::OkStatus();
  return Invalid("the number of threads must be from 1 to ", kMaxThreads);
}

rankex::Limits ToLimits(const Limits& given) {
  rankex::Limits limits;
  if (given.cells > 0) limits.cells = given.cells;
  if (given.nesting > 0) limits.nesting = given.nesting;
  if (given.nodes > 0) limits.nodes = given.nodes;
  if (given.scratch_bytes > 0) limits.scratch_bytes = given.scratch_bytes;
  return limits;
}

absl::StatusOr<ProfileOptions> ToProfileOptions(const Options& options) {
  RANKEX_RETURN_IF_ERROR(CheckThreads(options.threads));
  ProfileOptions result = {.expression = options.expression,
                           .outline = options.explain,
                           .bind = {options.join_to_smaller_size},
                           .compile = {options.disabled_passes, options.instruction_set}};
  for (const HostFeature& feature : options.features) {
    SuppliedFeature& supplied = result.supplied.emplace_back();
    RANKEX_ASSIGN_OR_RETURN(supplied.name, NormalFeatureName(feature.name));
    if (!feature.type.empty()) {
      RANKEX_ASSIGN_OR_RETURN(supplied.type, TensorType::Parse(feature.type));
    }
    if (!feature.compute) continue;
    supplied.compute = [feature](const void* query, absl::Span<const uint32_t> rows,
                                 Column& column) {
      return ComputeOnHost(feature, *static_cast<const Query*>(query), rows, column);
    };
  }
  return result;
}

}  // namespace rankex::api
