// Operations that edit, join and split text. An array holds only the hashes of strings, so each of
// these becomes one more step in the transform of the input that the text comes from.

#include "importer/tensorflow/ops/text.h"

#include <algorithm>

#include "importer/tensorflow/evaluator.h"
#include "importer/tensorflow/ops/ragged.h"
#include "importer/text_steps.h"
#include "importer/transform.h"

namespace rankex::tensorflow {
namespace {

using Steps = std::vector<TextStep>;
using TextPointer = std::shared_ptr<const Text>;

// Of a text that is split, unless --max-iterations says otherwise.
constexpr int64_t kMostPieces = 1024;
constexpr size_t kMostSteps = 256;

Steps StepsOf(const Text& source) {
  return source.steps.empty() ? Steps{{"input", {source.input}}} : source.steps;
}

Steps Chain(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  if (first.size() > kMostSteps) Refuse("a text is made in more than ", kMostSteps, " steps");
  return first;
}

Text Source(const std::string& input, Steps steps, int64_t pieces) {
  if (const absl::Status status = CheckTextSteps(steps); !status.ok()) Refuse(status.message());
  return {.input = input, .steps = std::move(steps), .pieces = pieces};
}

// The same arrangement, with these steps around those of each source. Its depth is bounded.
TextPointer Edited(const Text& text, const Steps& before, const Steps& after) {
  if (!text.parts.empty()) {
    std::vector<TextPointer> parts;
    parts.reserve(text.parts.size());
    for (const TextPointer& part : text.parts) parts.push_back(Edited(*part, before, after));
    return Arranged(std::move(parts), text.arrange);
  }
  const Text source = Source(text.input, Chain(Chain(before, StepsOf(text)), after), text.pieces);
  if (!text.constant) return std::make_shared<const Text>(source);
  std::vector<std::string> strings;
  for (size_t i = 0; i < text.constant->size(); ++i) {
    const auto element = [&](const std::string&) { return text.constant->text(i); };
    strings.push_back(OrRefuse(RunTextSteps(source.steps, element))[0]);
  }
  return std::make_shared<const Text>(Text{NdArray::OfStrings(text.constant->shape, strings)});
}

Value StringsOf(Call& c, TextPointer text) {
  Value value = Transformed(c.builder, *text, {Transform::Kind::kText}, DataType::kString);
  c.builder.AddStrings(text->Constants());
  value.text = std::move(text);
  return value;
}

Outputs Edit(Call& c, const TextStep& step) {
  return StringsOf(c, Edited(*TextAt(c, 0), {}, {step}));
}

// For a step whose result spells a number.
Array Measure(Call& c, const TextStep& step) {
  return Transformed(c.builder, *Edited(*TextAt(c, 0), {}, {step}), {Transform::Kind::kNumber},
                     DataType::kInt32);
}

std::string OneString(Call& c, size_t input) {
  const std::vector<std::string> strings = c.Strings(input);
  if (strings.size() != 1) Refuse("input ", input, " must be one string");
  return strings[0];
}

int64_t CountsCharacters(Call& c) { return c.node.String("unit", "BYTE") == "UTF8_CHAR" ? 1 : 0; }

Outputs Replace(Call& c, const std::string& pattern, const std::string& rewrite) {
  return Edit(c, {"replace", {pattern, rewrite}, {c.node.Integer("replace_global", 1)}});
}

Outputs Upper(Call& c) {
  if (!c.node.String("encoding").empty()) Refuse("only ASCII can be made upper case");
  return Edit(c, {"upper"});
}

// The one input that a text is, under another shape at most.
const Text& WholeInput(Call& c, size_t input) {
  const Text& text = *c.Input(input).text;
  const std::vector<const Text*> sources = text.Sources();
  bool is_whole = sources.size() == 1 && !sources[0]->constant && sources[0]->pieces == 0;
  if (is_whole && !text.parts.empty()) {
    const Shape shape =
        Transformed(c.builder, *sources[0], {Transform::Kind::kText}, DataType::kString).shape;
    const Array order = Iota(c.builder, {CountElements(shape).value_or(0)}, 0);
    const Array places = text.Compute([&](const Text&) { return Reshape(order, shape); });
    is_whole = places.size() == order.size() && !places.is_padded();
    if (is_whole) {
      c.builder.Require(Equal(Reshape(places, order.shape), order),
                        "text that is joined or split must be in the order of its input");
    }
  }
  if (!is_whole)
    Refuse("text that is joined or split must be a whole input, at most edited and reshaped");
  return *sources[0];
}

// The indices, values and shape of a sparse tensor with the pieces of each of `rows` texts.
Values Pieces(Call& c, const Text& source, int64_t rows) {
  c.evaluator.NoteAxis(source.pieces * rows);
  const Array counts =
      Transformed(c.builder, Source(source.input, Chain(source.steps, {{"count"}}), 0),
                  {Transform::Kind::kNumber}, DataType::kInt64);
  const Value matrix =
      Rearranged(StringsOf(c, std::make_shared<const Text>(source)), [rows](const Array& x) {
        return Reshape(x, {rows, kOpen});
      });
  return Compacted(matrix, Iota(c.builder, {source.pieces}, 0) < Reshape(counts, {rows, 1}));
}

Outputs SplitBy(Call& c, const TextStep& step) {
  if (c[0].rank() != 1) Refuse("the texts to split must be a vector");
  TextAt(c, 0);
  const Text& whole = WholeInput(c, 0);
  const int64_t given = c.evaluator.options().max_iterations;
  return Pieces(c,
                Source(whole.input, Chain(StepsOf(whole), {step}), given > 0 ? given : kMostPieces),
                c[0].dim(0));
}

Outputs Ngrams(Call& c) {
  const std::vector<const Text*> sources = TextAt(c, 0)->Sources();
  if (sources.size() != 1 || sources[0]->pieces == 0 || c[1].rank() != 1)
    Refuse("it must be given the pieces of a split input");
  if (c.node.Integer("pad_width") != 0 || c.node.Flag("preserve_short_sequences"))
    Refuse("padding and short sequences are not supported");
  c.node.Find("left_pad");
  c.node.Find("right_pad");
  const Text& split = *sources[0];
  const int64_t rows = c[1].dim(0) - 1;
  const auto splits_of = [&](const Values& sparse) {
    const Array owners = Pick(sparse[0].array, 1, 0);
    const Array ones = WithLengthsOf(c.builder.Full(owners.shape, 1, DataType::kInt64), owners);
    return Cast(RowSplits(Scatter(ones, owners, 0, rows, Aggregator::kSum)), c[1].type);
  };
  const Values given = Pieces(c, split, rows);
  c.builder.Require(All(Equal(c[0], given[1].array)) & All(Equal(c[1], splits_of(given))),
                    "n-grams can be made only of all the pieces of a split input");
  const std::vector<int64_t>& widths = c.node.List("ngram_widths").integers;
  const Steps steps = Chain(split.steps, {{"ngrams", {c.node.String("separator")}, widths}});
  const Values grams =
      Pieces(c, Source(split.input, steps, split.pieces * std::ssize(widths)), rows);
  return {grams[1], splits_of(grams)};
}

constexpr char kSparse[] = "indices values shape";

constexpr Op kTextOps[] = {
    {"RegexFullMatch",
     [](Call& c) -> Outputs {
       return Cast(Measure(c, {"matches", {OneString(c, 1)}}), DataType::kBool);
     }},
    {"RegexReplace", [](Call& c) { return Replace(c, OneString(c, 1), OneString(c, 2)); }},
    {"StaticRegexFullMatch",
     [](Call& c) -> Outputs {
       return Cast(Measure(c, {"matches", {c.node.String("pattern")}}), DataType::kBool);
     }},
    {"StaticRegexReplace",
     [](Call& c) { return Replace(c, c.node.String("pattern"), c.node.String("rewrite")); }},
    {"StringJoin", [](Call& c) -> Outputs { return JoinStrings(c, c.node.String("separator")); }},
    {"StringLength",
     [](Call& c) -> Outputs {
       return Measure(c, {"length", {}, {CountsCharacters(c)}});
     }},
    {"StringLower",
     [](Call& c) {
       return Edit(c, {c.node.String("encoding").empty() ? "lower" : "lower_unicode"});
     }},
    {"StringNGrams", Ngrams, Op::kPlain, "ngrams ngrams_splits"},
    {"StringSplit",
     [](Call& c) {
       return SplitBy(c, {"split_at_any", {OneString(c, 1)}, {c.node.Integer("skip_empty", 1)}});
     },
     Op::kPlain, kSparse},
    {"StringSplitV2",
     [](Call& c) {
       return SplitBy(c, {"split", {OneString(c, 1)}, {c.node.Integer("maxsplit", -1)}});
     },
     Op::kPlain, kSparse},
    {"StringStrip", [](Call& c) { return Edit(c, {"strip"}); }},
    {"StringUpper", Upper},
    {"Substr",
     [](Call& c) {
       return Edit(c, {"substring", {}, {CountsCharacters(c), c[1].integer(), c[2].integer()}});
     }},
};

}  // namespace

std::shared_ptr<const Text> TextAt(Call& c, size_t input) {
  c.Input(input);
  c.inputs[input] = c.evaluator.Load(c.inputs[input]);
  if (c.inputs[input].text) return c.inputs[input].text;
  Refuse(
      "its text must be that of inputs or constants, at most edited and rearranged, but is "
      "computed");
}

Array Transformed(Builder& builder, const Text& text, Transform transform, DataType type) {
  return text.Compute([&](const Text& source) {
    const std::optional<NdArray>& constant = source.constant;
    transform.input = source.input;
    transform.steps = source.steps;
    transform.pieces = source.pieces;
    if (!constant) return builder.TransformedInput(transform, type);
    std::vector<double> numbers;
    numbers.reserve(constant->size());
    for (size_t i = 0; i < constant->size(); ++i) {
      numbers.push_back(OrRefuse(ApplyTransform(transform, constant->text(i))));
    }
    return builder.Constant(type, constant->shape, numbers);
  });
}

Value JoinStrings(Call& c, const std::string& separator) {
  std::vector<size_t> varying;
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const Text& text = *TextAt(c, i);
    if (!text.constant || !text.constant->shape.empty()) varying.push_back(i);
  }
  const size_t first = varying.empty() ? 0 : varying[0];
  const TextStep join = {"join", {separator}, {std::ssize(c.inputs)}};
  const auto steps_between = [&](size_t begin, size_t end) {
    Steps steps;
    for (size_t i = begin; i < end; ++i) {
      const bool varies = std::ranges::count(varying, i) > 0;
      steps =
          Chain(steps, varies ? StepsOf(WholeInput(c, i)) : Steps{{"constant", {OneString(c, i)}}});
    }
    return steps;
  };
  // Constants around one text go with it, however it is arranged.
  if (varying.size() <= 1) {
    return StringsOf(c, Edited(*TextAt(c, first), steps_between(0, first),
                               Chain(steps_between(first + 1, c.inputs.size()), {join})));
  }
  const auto shape_of = [&](size_t i) {
    return Transformed(c.builder, WholeInput(c, i), {Transform::Kind::kText}, DataType::kString)
        .shape;
  };
  if (std::ranges::any_of(varying, [&](size_t i) { return shape_of(i) != shape_of(first); }))
    Refuse("inputs that are joined must have one shape");
  const Text joined =
      Source(WholeInput(c, first).input, Chain(steps_between(0, c.inputs.size()), {join}), 0);
  // Each input is the first one's shape, so what arranges that arranges the result.
  const auto arranged = std::make_shared<const Text>(
      Text{.parts = {std::make_shared<const Text>(joined)},
           .arrange =
               [like = TextAt(c, first)](const std::vector<Array>& parts) {
                 return like->Compute([&](const Text&) { return parts[0]; });
               },
           .depth = TextAt(c, first)->depth + 1});
  return StringsOf(c, arranged);
}

absl::Span<const Op> TextOps() { return kTextOps; }

}  // namespace rankex::tensorflow
