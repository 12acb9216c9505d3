// The part of Ranker that runs one program: it finds each input's values and checks the results.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/scalars.h"
#include "base/status.h"
#include "profile/rank/ranker.h"

namespace rankex {
namespace {

using Kind = InputSource::Kind;

absl::StatusOr<ColumnView> CheckedView(const Documents::NamedColumn& column, const Input& input) {
  if (column.type == input.type) return column.view;
  return Invalid("the profile reads ", input.name, " as ", input.type.ToString(),
                 ", but its column is ", column.type.ToString());
}

// A batch of all the documents has no list of rows until something asks for it.
void FillRows(std::vector<uint32_t>& rows, size_t count) {
  if (rows.size() == count) return;
  rows.resize(count);
  std::iota(rows.begin(), rows.end(), 0);
}

}  // namespace

Ranker::Runner Ranker::MakeRunner(const Evaluation& evaluation, size_t part) const {
  Runner runner = {.evaluation = &evaluation, .part = part};
  if (evaluation.program == nullptr) return runner;
  runner.scorer = std::make_unique<Scorer>(evaluation.program, threads_);
  for (const Input& input : evaluation.program->document_inputs()) {
    runner.made.emplace_back(input.type);
  }
  runner.views.resize(runner.made.size());
  return runner;
}

absl::Status Ranker::SetQuery(Runner& runner) {
  std::vector<Tensor> values;
  for (const Input& input : runner.scorer->program().query_inputs()) {
    absl::StatusOr<Tensor> value = profile_->bound().sources.at(input.name).read(context());
    if (!value.ok()) return At(input.name, value.status());
    values.push_back(*std::move(value));
  }
  runner.scorer->set_interrupt(search_->interrupt);
  return runner.scorer->SetQuery(values);
}

absl::StatusOr<ColumnView> Ranker::DocumentColumn(const Documents& documents, const Input& input) {
  if (const auto* column = documents.FindColumn(input.name)) return CheckedView(*column, input);
  if (!profile_->bound().sources.at(input.name).defaults_to_one) {
    return profile_->NotSupplied(input.name);
  }
  if (ones_.size() < documents.size()) ones_.resize(documents.size(), 1);
  return ColumnView{ones_.data()};
}

absl::Status Ranker::AppendScores(const InputSource& source, size_t part,
                                  absl::Span<const uint32_t> positions, Column& column) {
  const bool has_second_phase = runners_[kSecondPhase].scorer != nullptr;
  if (source.kind == Kind::kSecondPhase && has_second_phase) {
    // It is the value of that phase's expression, also for a hit that the phase did not reach.
    std::vector<uint32_t> unscored;
    std::copy_if(positions.begin(), positions.end(), std::back_inserter(unscored),
                 [&](uint32_t position) { return !second_scores_.contains(position); });
    std::vector<double> scores(unscored.size());
    if (!unscored.empty()) {
      RANKEX_RETURN_IF_ERROR(RunScores(runners_[kSecondPhase], unscored, absl::MakeSpan(scores)));
    }
    for (size_t i = 0; i < scores.size(); ++i) second_scores_[unscored[i]] = scores[i];
  }
  const auto first_score = [&](uint32_t position) -> double {
    if (!selected_) return first_scores_[position];
    const auto hit = std::ranges::lower_bound(*selected_, position);
    return hit != selected_->end() && *hit == position ? first_scores_[hit - selected_->begin()]
                                                       : NAN;
  };
  const auto value = [&](uint32_t position) -> double {
    const auto& places =
        places_[source.kind == Kind::kFirstPhaseRank ? kSecondPhase : kGlobalPhase];
    const auto place = places.find(position);
    const bool in_window = place != places.end();
    switch (source.kind) {
      case Kind::kFirstPhaseRank:
        // Vespa works out summary features later, when it no longer knows the rank.
        return in_window && part != kSummaryFeatures ? place->second + 1 : DBL_MAX;
      case Kind::kFirstPhaseMax:
        return first_max_;
      case Kind::kSecondPhase:
        return has_second_phase ? second_scores_[position] : first_score(position);
      case Kind::kRelevanceScore:
        return in_window ? old_scores_[kGlobalPhase][place->second] : NAN;
      case Kind::kNormalizer:
        return in_window ? normalized_[source.normalizer][place->second] : NAN;
      default:
        return first_score(position);
    }
  };
  for (const uint32_t position : positions) column.Append(value(position));
  return absl::OkStatus();
}

absl::StatusOr<ColumnView> Ranker::PairColumn(Runner& runner, size_t index, Positions positions) {
  const Input& input = runner.scorer->program().document_inputs()[index];
  const InputSource& source = profile_->bound().sources.at(input.name);
  const size_t count = positions ? positions->size() : search_->size();
  const Documents::NamedColumn* by_position =
      search_->supplied != nullptr ? search_->supplied->FindColumn(input.name) : nullptr;
  Column& column = runner.made[index];
  // A new column also lets go of the labels that the last query brought.
  input.type.is_dense() ? column.Truncate(0) : void(column = Column(input.type));

  if (by_position != nullptr) {
    RANKEX_ASSIGN_OR_RETURN(const ColumnView view, CheckedView(*by_position, input));
    if (!positions) return view;
    for (const uint32_t position : *positions) column.Append(view, position);
  } else if (source.kind == Kind::kSupplied || source.match != nullptr) {
    RANKEX_ASSIGN_OR_RETURN(const ColumnView view, DocumentColumn(search_->documents, input));
    if (!positions && !search_->rows) return view;
    for (const uint32_t row : runner.rows) column.Append(view, row);
  } else if (source.kind == Kind::kComputed) {
    FillRows(runner.rows, count);
    RANKEX_RETURN_IF_ERROR(At(input.name, source.compute(context(), runner.rows, column)));
  } else if (positions) {
    RANKEX_RETURN_IF_ERROR(AppendScores(source, runner.part, *positions, column));
  }
  if (column.size() == count) return column.view();
  return Invalid(input.name, " has ", column.size(), " values for ", count, " documents");
}

absl::StatusOr<Batch> Ranker::MakeBatch(Runner& runner, Positions positions) {
  if (search_->interrupt) RANKEX_RETURN_IF_ERROR(search_->interrupt());
  RANKEX_RETURN_IF_ERROR(SetQuery(runner));
  Batch batch = {.columns = runner.views, .count = positions ? positions->size() : search_->size()};
  runner.rows.clear();
  if (positions || search_->rows) {
    const absl::Span<const uint32_t> given = positions ? *positions : *search_->rows;
    runner.rows.assign(given.begin(), given.end());
    if (positions && search_->rows) {
      for (uint32_t& row : runner.rows) row = search_->row(row);
    }
    batch.rows = runner.rows.data();
  }
  const std::vector<Input>& inputs = runner.scorer->program().document_inputs();
  std::vector<size_t> from_matches;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = inputs[i].name;
    if (inputs[i].stage == Stage::kDocument) {
      RANKEX_ASSIGN_OR_RETURN(runner.views[i], DocumentColumn(search_->documents, inputs[i]));
    } else if (profile_->bound().sources.at(name).match != nullptr && !search_->Supplies(name)) {
      from_matches.push_back(i);
    } else {
      RANKEX_ASSIGN_OR_RETURN(runner.views[i], PairColumn(runner, i, positions));
    }
  }
  if (!from_matches.empty()) {
    FillRows(runner.rows, batch.count);
    RANKEX_RETURN_IF_ERROR(ReadMatches(runner, from_matches));
  }
  const PreparedPhases* prepared = search_->prepared;
  if (prepared != nullptr && prepared->profile == profile_ && runner.part < kPartCount) {
    const std::optional<Prepared>& part = prepared->parts[runner.part];
    if (part) batch.prepared = &*part;
  }
  return batch;
}

absl::StatusOr<std::vector<Column>> Ranker::Run(Runner& runner, Positions positions) {
  RANKEX_ASSIGN_OR_RETURN(const Batch batch, MakeBatch(runner, positions));
  RANKEX_ASSIGN_OR_RETURN(std::vector<Column> columns, runner.scorer->Evaluate(batch));
  const std::vector<std::string>& messages = runner.evaluation->check_messages;
  const size_t values = columns.size() - messages.size();
  for (size_t check = 0; check < messages.size(); ++check) {
    const auto* holds = static_cast<const double*>(columns[values + check].view().cells);
    const size_t failed = std::find(holds, holds + batch.count, 0.0) - holds;
    if (failed == batch.count) continue;
    const std::string id =
        search_->documents.id(batch.rows != nullptr ? batch.rows[failed] : failed);
    return Invalid("document ", Quote(id), ": ", messages[check]);
  }
  columns.resize(values);
  return columns;
}

absl::Status Ranker::RunScores(Runner& runner, Positions positions, absl::Span<double> scores) {
  if (runner.evaluation->check_messages.empty()) {
    RANKEX_ASSIGN_OR_RETURN(const Batch batch, MakeBatch(runner, positions));
    return runner.scorer->Score(batch, scores);
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> columns, Run(runner, positions));
  std::copy_n(static_cast<const double*>(columns[0].view().cells), scores.size(), scores.begin());
  return absl::OkStatus();
}

absl::StatusOr<PreparedPhases> Ranker::Prepare(const Documents& documents, Phase last,
                                               size_t budget_bytes) {
  PreparedPhases prepared = {profile_};
  const size_t end = last == kGlobalPhase ? kNormalizers + 1 : last + 1;
  for (size_t part = 0; part < end; ++part) {
    Runner& runner = runners_[part];
    if (runner.scorer == nullptr) continue;
    const std::vector<Input>& inputs = runner.scorer->program().document_inputs();
    std::vector<ColumnView> views(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].stage != Stage::kDocument) continue;
      RANKEX_ASSIGN_OR_RETURN(views[i], DocumentColumn(documents, inputs[i]));
    }
    runner.scorer->set_interrupt(nullptr);
    RANKEX_ASSIGN_OR_RETURN(prepared.parts[part],
                            runner.scorer->Prepare(views, documents.size(), budget_bytes));
  }
  return prepared;
}

absl::StatusOr<std::vector<Column>> Ranker::Inspect(absl::Span<const NodeId> values,
                                                    absl::Span<const uint32_t> positions) {
  RANKEX_ASSIGN_OR_RETURN(const Evaluation evaluation, profile_->CompileValues(values));
  return Inspect(evaluation, positions);
}

absl::StatusOr<std::vector<Column>> Ranker::Inspect(const Evaluation& values,
                                                    absl::Span<const uint32_t> positions) {
  if (values.program == nullptr) return std::vector<Column>();
  Runner runner = MakeRunner(values, kPartCount);
  return Run(runner, positions);
}

}  // namespace rankex
