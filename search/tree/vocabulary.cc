#include "search/tree/vocabulary.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/text/tokens.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;
using Mode = Matching::Mode;

constexpr size_t kMaxWarnings = 20;
constexpr float kStemExactness = 0.7F;

// A fieldset treats its words as the most thorough of its fields does.
Matching MatchingOf(const std::vector<const Field*>& fields) {
  Matching all = {
      .stemming = Matching::Stemming::kNone, .is_cased = true, .removes_accents = false};
  const bool has_text = std::ranges::any_of(fields, &Field::is_text);
  const bool is_mixed = has_text && !std::ranges::all_of(fields, &Field::is_text);
  for (const Field* field : fields) {
    const Matching& own = field->matching;
    all.is_cased = all.is_cased && own.is_cased;
    if (field->is_text() && own.mode == Mode::kText) {
      all.removes_accents = all.removes_accents || own.removes_accents;
      if (own.stems()) all.stemming = own.stemming;
    }
    if (all.mode != Mode::kText || is_mixed) continue;
    all.mode = own.mode == Mode::kText && !has_text ? Mode::kWord : own.mode;
    all.terminator = own.terminator;
    all.gram_size = own.gram_size;
  }
  return all;
}

bool HoldsNumbers(const Field* field) { return field->element().is_number(); }

}  // namespace

std::optional<Op> FindComposite(absl::string_view name) {
  constexpr std::pair<absl::string_view, Op> kComposites[] = {
      {"and", Op::kAnd},       {"all", Op::kAnd},        {"or", Op::kOr},
      {"any", Op::kOr},        {"near", Op::kNear},      {"onear", Op::kOrderedNear},
      {"phrase", Op::kPhrase}, {"weakAnd", Op::kWeakAnd}};
  for (const auto& [known, op] : kComposites) {
    if (absl::EqualsIgnoreCase(name, known)) return op;
  }
  return std::nullopt;
}

std::string ChineseWarning(absl::string_view index) {
  return absl::StrCat(
      index,
      " has Chinese text, which Vespa splits into words if its `cjk` setting is on; rankex cannot, "
      "and takes each run of it for one word, so use `match: gram`");
}

QueryNode NamedIndex::Leaf(Op op, const TermStyle& style, std::string text) const {
  return {.op = op,
          .index = name,
          .fields = fields,
          .counts_fields_apart = counts_fields_apart,
          .style = style,
          .text = std::move(text)};
}

Vocabulary::Vocabulary(const Query& query, const Schema& schema, const Schemas& all,
                       std::string stemming, QueryTree& tree)
    : query_(query), schema_(schema), all_(all), stemming_(std::move(stemming)), tree_(tree) {}

std::optional<NamedIndex> Vocabulary::Make(const Schema& schema, const std::string& name) const {
  const auto alias = schema.aliases.find(name);
  NamedIndex index = {alias != schema.aliases.end() ? alias->second : name};
  const auto fieldset = schema.fieldsets.find(index.name);
  if (fieldset != schema.fieldsets.end()) {
    for (const std::string& member : fieldset->second.fields) {
      const Field* field = schema.FindField(member);
      if (field != nullptr && field->is_searchable()) index.fields.push_back(field);
    }
  } else if (const Field* field = schema.FindField(index.name)) {
    if (!field->is_searchable() && !schema.HasMembers(*field)) return std::nullopt;
    index.fields = {field};
  } else if (name == "default") {
    index.counts_fields_apart = true;
    for (const auto& [unused, one] : schema.fields) {
      if (one.is_text() && one.matching.mode == Mode::kText) index.fields.push_back(&one);
    }
  } else if (!schema.name.empty()) {
    return std::nullopt;
  }
  if (!index.fields.empty()) index.matching = MatchingOf(index.fields);
  if (fieldset != schema.fieldsets.end() && fieldset->second.matching) {
    const Matching& own = *fieldset->second.matching;
    index.matching.mode = own.mode;
    index.matching.terminator = own.terminator;
    index.matching.gram_size = own.gram_size;
  }
  index.is_attribute = !index.fields.empty() && std::ranges::none_of(index.fields, &Field::is_text);
  return index;
}

const NamedIndex* Vocabulary::Find(absl::string_view name) {
  const auto [known, is_new] = indexes_.try_emplace(std::string(name.empty() ? "default" : name));
  std::optional<NamedIndex>& index = known->second;
  if (is_new) index = Make(schema_, known->first);
  for (const auto& [other_name, other] : all_) {
    const std::vector<std::string>& sources = query_.sources();
    const bool is_left_out = std::ranges::count(sources, schema_.name) > 0 &&
                             std::ranges::count(sources, other_name) == 0;
    if (!is_new || index || is_left_out) continue;
    index = Make(other, known->first);
    if (index) index->fields.clear();
  }
  return index ? &*index : nullptr;
}

absl::StatusOr<const NamedIndex*> Vocabulary::Require(absl::string_view name) {
  if (const NamedIndex* index = Find(name)) return index;
  if (const Field* field = schema_.FindField(name)) {
    return Invalid("the field ", name, " cannot be searched; add `index` or `attribute` to its ",
                   "indexing at ", field->range.Place());
  }
  std::vector<std::string> names = schema_.FieldNames();
  for (const auto& [fieldset, unused] : schema_.fieldsets) names.push_back(fieldset);
  return Invalid("the query searches ", Quote(name), ", which is no field or fieldset",
                 Suggest(name, names));
}

const Stemmer& Vocabulary::StemmerFor(const std::string& language) {
  const auto [known, is_new] = stemmers_.try_emplace(language.empty() ? query_.language : language);
  if (is_new) {
    absl::StatusOr<Stemmer> made = MakeStemmer(stemming_, known->first);
    made.ok() ? void(known->second = *std::move(made)) : status_.Update(made.status());
  }
  return known->second;
}

QueryNode Vocabulary::Word(const NamedIndex& index, absl::string_view word,
                           const WordStyle& style) {
  Matching matching = index.matching;
  const bool stems = style.stems.value_or(matching.stems() && !query_.is_unstemmed);
  // Stemming takes the other steps with it.
  matching.is_cased = matching.is_cased || (!style.lowercases && !stems);
  matching.removes_accents = matching.removes_accents && (style.removes_accents || stems);
  QueryNode node = index.Leaf(Op::kWord, style.term, Fold(word, matching));
  if (matching.mode == Mode::kText && HasChinese(word)) Warn(ChineseWarning(index.name));
  if (const Stemmer* stemmer = stems ? &StemmerFor(style.language) : nullptr; stemmer && *stemmer) {
    (*stemmer)(node.text);
  }
  if (!stems || matching.stemming != Matching::Stemming::kMultiple) return node;
  QueryNode typed =
      index.Leaf(Op::kWord, {}, matching.is_cased ? std::string(word) : Lowercase(word));
  if (typed.text == node.text) return node;
  QueryNode forms = index.Leaf(Op::kEquiv, std::exchange(node.style, {}));
  node.exactness = kStemExactness;
  forms.children = {std::move(typed), std::move(node)};
  return forms;
}

std::vector<QueryNode> Vocabulary::Words(const NamedIndex& index, absl::string_view text,
                                         const WordStyle& style) {
  std::vector<QueryNode> words;
  const auto add = [&](absl::string_view word) { words.push_back(Word(index, word, style)); };
  if (index.takes_whole_values()) {
    add(text);
  } else if (index.matching.mode == Mode::kGram) {
    ForEachGram(text, index.matching.gram_size, add);
  } else {
    ForEachToken(text, add);
  }
  return words;
}

QueryNode Vocabulary::Text(const NamedIndex& index, absl::string_view text, Op op,
                           const WordStyle& style) {
  if (index.matching.mode == Mode::kGram) {
    const std::optional<Op> chosen = FindComposite(query_.gram_match);
    if (!chosen) {
      status_.Update(Invalid("gram.match must be all, any, weakAnd, phrase, near or onear, not ",
                             Quote(query_.gram_match)));
    }
    op = chosen.value_or(op);
  }
  return Join(op, Words(index, text, style), style.term);
}

QueryNode Vocabulary::Join(Op op, std::vector<QueryNode> words, const TermStyle& style) {
  std::erase_if(words, [](const QueryNode& word) { return word.op == Op::kAbsent; });
  if (op <= Op::kRank || words.empty()) return Combine(op, std::move(words));
  if (words.size() == 1) {
    if (op >= Op::kPhrase) words[0].style = style;
    return std::move(words[0]);
  }
  QueryNode node = {.op = op,
                    .index = words[0].index,
                    .fields = words[0].fields,
                    .counts_fields_apart = words[0].counts_fields_apart};
  if (node.is_term()) node.style = style;
  for (QueryNode& word : words) {
    if (node.is_term()) word.style = {};
    if (op == Op::kPhrase && word.op == Op::kPhrase) {
      std::ranges::move(word.children, std::back_inserter(node.children));
    } else {
      node.children.push_back(std::move(word));
    }
  }
  return node;
}

QueryNode Vocabulary::Number(const NamedIndex& index, const std::string& number,
                             const WordStyle& style) {
  QueryNode node = Text(index, number, Op::kPhrase, style);
  node.is_number = node.op == Op::kPhrase && index.matching.mode != Mode::kGram;
  return node;
}

QueryNode Vocabulary::Partial(const NamedIndex& index, Op op, absl::string_view text,
                              const WordStyle& style) {
  if (index.is_attribute) {
    const bool keeps_case = index.matching.is_cased || op == Op::kRegex;
    return index.Leaf(op, style.term, keeps_case ? std::string(text) : Lowercase(text));
  }
  if (index.matching.mode == Mode::kGram) return Text(index, text, Op::kAnd, style);
  Warn(absl::StrCat(index.name, " is indexed, so as in Vespa ", Quote(text), " matches only that ",
                    "whole word; prefixes, patterns and fuzzy words need an attribute"));
  WordStyle whole = style;
  if (op != Op::kSuffix && op != Op::kSubstring) whole.stems = false;
  return Word(index, text, whole);
}

QueryNode Vocabulary::Range(const NamedIndex& index, QueryNode::Bound low, QueryNode::Bound high,
                            const TermStyle& style) {
  if (!index.fields.empty() && std::ranges::none_of(index.fields, HoldsNumbers)) {
    Warn(absl::StrCat(index.name, " holds no numbers, so a range of them matches nothing there"));
  }
  QueryNode node = index.Leaf(Op::kRange, style);
  node.low = std::move(low);
  node.high = std::move(high);
  return node;
}

void Vocabulary::Warn(std::string warning) {
  std::vector<std::string>& warnings = tree_.warnings;
  if (warnings.size() < kMaxWarnings && std::ranges::count(warnings, warning) == 0) {
    warnings.push_back(std::move(warning));
  }
}

}  // namespace rankex
