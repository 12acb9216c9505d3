#include "relevance/quality/replay.h"

#include <algorithm>

#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

std::string KeptName(Phase phase, size_t index) { return absl::StrCat("kept#", phase, "#", index); }

Replay::Player& PlayerOf(const QueryContext& context) {
  return **static_cast<Replay::Player* const*>(context.host);
}

absl::StatusOr<Knob> FindInputKnob(const CompiledProfile& profile, const Input& input) {
  if (!input.type.is_scalar()) {
    return Invalid(input.name, " is ", input.type.ToString(), ", and only numbers can be tuned");
  }
  const Documents none;
  const Query blank;
  const QueryTree tree;
  Matcher matcher(tree.root, none, profile.bound().rankings, {});
  const auto value =
      profile.bound().sources.at(input.name).read({none, blank, tree, matcher, nullptr, 0, 0});
  return Knob{input.name, false, value.ok() ? std::optional(value->AsDouble()) : std::nullopt};
}

// All the outputs of a feature follow its properties, though only the first may have read them.
std::vector<std::string> OutputsOf(const std::string& feature, const BoundProfile& bound) {
  const auto without_output = [](absl::string_view name) {
    return name.substr(0, name.find('.', name.rfind(')') + 1));
  };
  std::vector<std::string> outputs;
  std::ranges::copy_if(bound.computed, std::back_inserter(outputs), [&](const std::string& name) {
    return without_output(name) == without_output(feature);
  });
  return outputs;
}

}  // namespace

absl::StatusOr<Knob> Knob::Find(const CompiledProfile& profile, const std::string& spelling) {
  std::string name(absl::StripPrefix(spelling, "ranking.properties."));
  std::erase(name, ' ');
  const std::string as_input = absl::StrCat("query(", InputOfKey(name).value_or(name), ")");
  std::vector<std::string> names;
  for (const Input& input : profile.inputs()) {
    if (!input.name.starts_with("query(") || input.stage != Stage::kQuery) continue;
    if (input.name == as_input) return FindInputKnob(profile, input);
    names.push_back(input.name);
  }
  for (const auto& [property, use] : profile.bound().properties) {
    if (property == name) return Knob{name, true, use.number};
    names.push_back(property);
  }
  std::string hint = Suggest(name, names);
  if (hint.empty()) hint = Suggest(as_input, names);
  return Invalid(profile.bound().name.ToString(), " reads no input or rank property ", spelling,
                 hint);
}

size_t Recording::bytes() const {
  size_t sum = first_phase_bytes + rows.size() * (2 * sizeof(uint32_t) + sizeof(double));
  for (const Tensor& value : of_query) sum += value.cell_count() * sizeof(double);
  for (const Lazy& lazy : of_later_phases) {
    sum += lazy.slots.capacity() * sizeof(uint64_t);
    for (const Column& column : lazy.columns) sum += column.bytes();
  }
  return sum;
}

// Copies the part of the whole profile that varies, with an input for each value that it keeps.
class Replay::Cutter {
 public:
  explicit Cutter(Replay& replay)
      : replay_(replay),
        whole_(replay.whole_->bound()),
        graph_(whole_.graph),
        varies_(graph_.size()),
        copies_(graph_.size(), kNoNode),
        rest_{.application = whole_.application,
              .name = whole_.name,
              .graph = Graph(graph_.limits())} {}

  absl::Status Cut() && {
    for (const Phase phase : {kFirstPhase, kSecondPhase, kGlobalPhase}) {
      if (whole_.scores[phase] != kNoNode) CopyPhase(phase);
    }
    RANKEX_RETURN_IF_ERROR(CheckKnobsAreRead());
    rest_.phases = whole_.phases;
    replay_.first_phase_varies_ = PhaseVaries(kFirstPhase);
    const CompiledProfile& whole = *replay_.whole_;
    RANKEX_ASSIGN_OR_RETURN(replay_.of_query_, whole.CompileValues(of_query_));
    for (size_t phase = 0; phase < kPhaseCount; ++phase) {
      RANKEX_ASSIGN_OR_RETURN(replay_.of_phase_[phase], whole.CompileValues(of_phase_[phase]));
    }
    RANKEX_ASSIGN_OR_RETURN(
        replay_.rest_,
        CompiledProfile::Compile(std::move(rest_), {.compile = whole.options().compile}));
    return absl::OkStatus();
  }

 private:
  bool PhaseVaries(Phase phase) const {
    return whole_.scores[phase] != kNoNode && varies_[whole_.scores[phase]];
  }

  bool InputVaries(const std::string& name) const {
    switch (whole_.sources.at(name).kind) {
      case InputSource::Kind::kFirstPhase:
      case InputSource::Kind::kFirstPhaseRank:
      case InputSource::Kind::kFirstPhaseMax:
        return PhaseVaries(kFirstPhase);
      case InputSource::Kind::kSecondPhase:
        return PhaseVaries(whole_.scores[kSecondPhase] != kNoNode ? kSecondPhase : kFirstPhase);
      case InputSource::Kind::kRelevanceScore:
      case InputSource::Kind::kNormalizer:
        return true;  // They depend on the window, and cost little.
      default:
        return replay_.readers_.contains(name) ||
               std::ranges::count(replay_.knobs_, name, &Knob::name) > 0;
    }
  }

  static NodeIds PartsOf(const Node& node) {
    NodeIds parts = node.operands;
    if (node.body != kNoNode) parts.push_back(node.body);
    return parts;
  }

  bool IsKept(NodeId id) const {
    return !varies_[id] && graph_[id].is_closed() && graph_[id].stage != Stage::kConstant;
  }

  void CopyPhase(Phase phase) {
    std::vector<NodeId> roots = {whole_.scores[phase]};
    if (phase == kGlobalPhase) {
      for (const Normalizer& normalizer : whole_.normalizers) roots.push_back(normalizer.operand);
    }
    const std::vector<NodeId> nodes = graph_.Reachable(roots);
    for (const NodeId id : nodes) {
      const Node& node = graph_[id];
      varies_[id] = node.op == Op::kInput ? InputVaries(node.Get<Input>().name)
                                          : std::ranges::any_of(PartsOf(node), [&](NodeId part) {
                                              return bool{varies_[part]};
                                            });
    }
    std::vector<bool> is_needed(graph_.size());
    for (const NodeId root : roots) is_needed[root] = true;
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      if (!is_needed[*id] || IsKept(*id)) continue;
      for (const NodeId part : PartsOf(graph_[*id])) is_needed[part] = true;
    }
    for (const NodeId id : nodes) {
      if (is_needed[id] && copies_[id] == kNoNode)
        copies_[id] = IsKept(id) ? Keep(id, phase) : Copy(id);
    }
    rest_.scores[phase] = copies_[roots[0]];
    for (size_t i = 1; i < roots.size(); ++i) {
      rest_.normalizers.push_back({copies_[roots[i]], whole_.normalizers[i - 1].rank_offset});
    }
  }

  NodeId AddInput(const Input& input, InputSource source) {
    rest_.sources.emplace(input.name, std::move(source));
    return rest_.graph.AddInput(input);
  }

  NodeId Keep(NodeId id, Phase phase) {
    const TensorType& type = graph_.type(id);
    if (graph_[id].stage == Stage::kQuery) {
      const size_t index = of_query_.size();
      of_query_.push_back(id);
      const auto read = [index](const QueryContext& context) {
        return PlayerOf(context).recording_->of_query[index];
      };
      return AddInput({absl::StrCat("kept#", index), type, Stage::kQuery},
                      {.kind = InputSource::Kind::kQuery, .read = read});
    }
    const size_t index = of_phase_[phase].size();
    of_phase_[phase].push_back(id);
    const auto compute = [=](const QueryContext& context, absl::Span<const uint32_t> rows,
                             Column& column) {
      return PlayerOf(context).AppendKept(phase, index, rows, column);
    };
    if (phase == kFirstPhase)
      return AddInput({KeptName(phase, index), type, Stage::kDocument},
                      {.kind = InputSource::Kind::kColumn});
    return AddInput({KeptName(phase, index), type, Stage::kPair},
                    {.kind = InputSource::Kind::kComputed, .compute = compute});
  }

  NodeId Copy(NodeId id) {
    Node node = graph_[id];
    if (node.op == Op::kInput)
      return AddInput(node.Get<Input>(), VaryingSource(node.Get<Input>().name));
    for (NodeId& operand : node.operands) operand = copies_[operand];
    if (node.body != kNoNode) node.body = copies_[node.body];
    return rest_.graph.Add(std::move(node), graph_.type(id));
  }

  InputSource VaryingSource(const std::string& name) const {
    if (replay_.readers_.contains(name)) {
      const auto compute = [name](const QueryContext& context, absl::Span<const uint32_t> rows,
                                  Column& column) {
        return PlayerOf(context).AppendVariant(name, rows, column);
      };
      return {.kind = InputSource::Kind::kComputed, .compute = compute};
    }
    const size_t knob =
        std::ranges::find(replay_.knobs_, name, &Knob::name) - replay_.knobs_.begin();
    if (knob == replay_.knobs_.size()) return whole_.sources.at(name);
    const auto read = [knob](const QueryContext& context) {
      return Tensor((*PlayerOf(context).setting_)[knob]);
    };
    return {.kind = InputSource::Kind::kQuery, .read = read};
  }

  absl::Status CheckKnobsAreRead() const {
    for (size_t i = 0; i < replay_.knobs_.size(); ++i) {
      const bool is_read =
          rest_.sources.contains(replay_.knobs_[i].name) ||
          std::ranges::any_of(replay_.readers_, [&](const auto& reader) {
            return rest_.sources.contains(reader.first) && reader.second.contains(i);
          });
      if (!is_read)
        return Invalid("no phase of ", whole_.name.ToString(), " depends on ",
                       replay_.knobs_[i].name);
    }
    return absl::OkStatus();
  }

  Replay& replay_;
  const BoundProfile& whole_;
  const Graph& graph_;
  std::vector<bool> varies_;
  std::vector<NodeId> copies_;
  std::vector<NodeId> of_query_;
  std::array<std::vector<NodeId>, kPhaseCount> of_phase_;
  BoundProfile rest_;
};

absl::StatusOr<Replay> Replay::Make(std::shared_ptr<const CompiledProfile> profile,
                                    std::vector<Knob> knobs) {
  Replay replay;
  const BoundProfile& bound = profile->bound();
  for (size_t i = 0; i < knobs.size(); ++i) {
    if (!knobs[i].is_property) continue;
    for (const std::string& feature : bound.properties.at(knobs[i].name).features) {
      for (const std::string& output : OutputsOf(feature, bound)) replay.readers_[output].insert(i);
    }
  }
  replay.knobs_ = std::move(knobs);
  replay.whole_ = profile;
  if (!replay.readers_.empty()) {
    // Nothing that is kept depends on them, so any value will do.
    const auto zeros = [](const void*, absl::Span<const uint32_t> rows, Column& column) {
      const Tensor zero = Tensor::Empty(column.type());
      for (size_t i = 0; i < rows.size(); ++i) column.Append(zero);
      return absl::OkStatus();
    };
    ProfileOptions options = profile->options();
    for (const auto& reader : replay.readers_)
      options.supplied.push_back({.name = reader.first, .compute = zeros});
    RANKEX_ASSIGN_OR_RETURN(replay.whole_,
                            CompiledProfile::Compile(bound.application, bound.name, options));
  }
  replay.original_ = std::move(profile);
  RANKEX_RETURN_IF_ERROR(Cutter(replay).Cut());
  return replay;
}

Replay::Properties Replay::PropertiesOf(const std::string& feature, const Setting& setting) const {
  Properties properties = original_->options().properties;
  // One such feature may be made from another.
  const bool may_nest = !original_->bound().sources.contains(feature);
  for (size_t i = 0; i < knobs_.size(); ++i) {
    if (may_nest ? knobs_[i].is_property : readers_.at(feature).contains(i)) {
      properties[knobs_[i].name] = PrintNumber(setting[i]);
    }
  }
  return properties;
}

absl::Status Replay::AddSettings(absl::Span<const Setting> settings) {
  variants_.clear();
  const BoundProfile& bound = original_->bound();
  ProfileOptions options = original_->options();
  options.expression_alone = true;
  for (const auto& [feature, knobs] : readers_) {
    options.expression = feature;
    for (const Setting& setting : settings) {
      options.properties = PropertiesOf(feature, setting);
      auto& variant = variants_[{feature, options.properties}];
      if (variant != nullptr) continue;
      RANKEX_ASSIGN_OR_RETURN(variant,
                              CompiledProfile::Compile(bound.application, bound.name, options));
    }
  }
  return absl::OkStatus();
}

Replay::Player::Player(const Replay& replay, const Collection& collection)
    : replay_(replay), collection_(collection), whole_(replay.whole_), rest_(replay.rest_) {}

// Kept values may read the scores of earlier phases, which only a whole ranking gives.
absl::Status Replay::Player::RankWhole() {
  if (std::exchange(is_ranked_, true)) return absl::OkStatus();
  return whole_.Rank(*search_).status();
}

absl::StatusOr<std::vector<uint32_t>> Replay::Player::Candidates(Search& search, Query& query) {
  if (replay_.first_phase_varies_) {
    RANKEX_RETURN_IF_ERROR(RankWhole());
    return whole_.Window(kFirstPhase);
  }
  // Then only so many of its best can reach the page, even if the later phases drop all of theirs.
  const size_t hits = query.hits;
  for (const Phase phase : {kSecondPhase, kGlobalPhase})
    query.hits += whole_.profile().RerankCount(phase, query);
  search.last_phase = kFirstPhase;
  RANKEX_ASSIGN_OR_RETURN(const Ranking best, whole_.Rank(search));
  search.last_phase = kGlobalPhase;
  query.hits = hits;
  std::vector<uint32_t> positions;
  positions.reserve(best.hits.size());
  for (const Hit& hit : best.hits) positions.push_back(hit.position);
  RANKEX_RETURN_IF_ERROR(RankWhole());
  return positions;
}

absl::Status Replay::Player::Record(const Topic& topic, Search& search, Query& query) {
  Recording& kept = *recording_;
  RANKEX_ASSIGN_OR_RETURN(kept.positions, Candidates(search, query));
  if (!whole_.context().tree.order.empty())
    return Invalid("a query with `order by` cannot be tuned");
  std::ranges::sort(kept.positions, {}, [&](uint32_t position) {
    return collection_.Precedence(search.row(position));
  });
  for (const uint32_t position : kept.positions) {
    kept.rows.push_back(search.row(position));
    kept.grades.push_back(topic.GradeOf(kept.rows.back()));
  }
  kept.of_first_phase = Documents(kept.rows.size());
  if (kept.rows.empty()) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> once,
                          whole_.Inspect(replay_.of_query_, {kept.positions[0]}));
  for (const Column& column : once) kept.of_query.push_back(column.Get(0));
  RANKEX_ASSIGN_OR_RETURN(std::vector<Column> columns,
                          whole_.Inspect(replay_.of_phase_[kFirstPhase], kept.positions));
  for (size_t i = 0; i < columns.size(); ++i) {
    kept.first_phase_bytes += columns[i].bytes();
    kept.of_first_phase.SetColumn(KeptName(kFirstPhase, i), std::move(columns[i]));
  }
  return absl::OkStatus();
}

absl::Status Replay::Player::AppendKept(Phase phase, size_t index,
                                        absl::Span<const uint32_t> candidates, Column& column) {
  Recording::Lazy& lazy = recording_->of_later_phases[phase];
  std::vector<uint32_t> missing;
  for (const uint32_t candidate : candidates) {
    if (lazy.slots.try_emplace(candidate, lazy.slots.size()).second)
      missing.push_back(recording_->positions[candidate]);
  }
  if (!missing.empty()) {
    RANKEX_RETURN_IF_ERROR(RankWhole());
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> more,
                            whole_.Inspect(replay_.of_phase_[phase], missing));
    for (size_t i = 0; i < more.size(); ++i) {
      if (i == lazy.columns.size()) lazy.columns.emplace_back(more[i].type());
      for (size_t row = 0; row < missing.size(); ++row) lazy.columns[i].Append(more[i].view(), row);
    }
  }
  if (candidates.empty()) return absl::OkStatus();
  const ColumnView kept = lazy.columns[index].view();
  for (const uint32_t candidate : candidates) column.Append(kept, lazy.slots[candidate]);
  return absl::OkStatus();
}

absl::Status Replay::Player::AppendVariant(const std::string& feature,
                                           absl::Span<const uint32_t> candidates, Column& column) {
  std::vector<uint32_t> rows;
  rows.reserve(candidates.size());
  for (const uint32_t candidate : candidates) rows.push_back(recording_->rows[candidate]);
  Search search = *search_;
  search.rows = rows;
  search.supplied = nullptr;
  Ranker ranker(replay_.variants_.at({feature, replay_.PropertiesOf(feature, *setting_)}));
  RANKEX_ASSIGN_OR_RETURN(column, ranker.Evaluate(search));
  return absl::OkStatus();
}

absl::Status Replay::Player::Play(const Topic& topic, size_t hits,
                                  absl::Span<const Setting> settings,
                                  std::optional<Recording>& recording,
                                  absl::FunctionRef<void(absl::Span<const double>)> visit) {
  return collection_.WithSearch(
      whole_, topic, hits, [&](Search& search, Query& query) -> absl::Status {
        for (const Knob& knob : replay_.knobs_) query.properties.erase(knob.name);
        const bool is_new = !recording;
        search_ = &search;
        recording_ = is_new ? &recording.emplace() : &*recording;
        is_ranked_ = false;
        if (is_new) RANKEX_RETURN_IF_ERROR(Record(topic, search, query));

        Query page;
        page.hits = hits;
        page.phases = query.phases;
        Player* const self = this;
        const Search again = {
            .documents = recording_->of_first_phase, .query = page, .host = &self};
        std::vector<double> grades;
        for (const Setting& setting : settings) {
          setting_ = &setting;
          grades.clear();
          if (!recording_->rows.empty()) {
            RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, rest_.Rank(again));
            for (const Hit& hit : ranking.hits) grades.push_back(recording_->grades[hit.row]);
          }
          visit(grades);
        }
        return absl::OkStatus();
      });
}

}  // namespace rankex
