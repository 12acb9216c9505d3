#include "search/documents/embed_step.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex {
namespace {

// Which of the type's mapped dimensions holds an array's positions.
absl::StatusOr<size_t> FindOuter(const TensorType& type,
                                 const std::vector<std::string>& arguments) {
  const std::vector<Dimension> mapped = type.mapped_dimensions();
  if (mapped.empty() || type.dimensions().size() == 1) {
    return Invalid(
        "the embeddings of an array need a mapped dimension for its elements, as in "
        "tensor<float>(p{},x[384]), and not ",
        type.ToString());
  }
  if (mapped.size() == 1 && arguments.size() < 2) return 0;
  const std::string name = arguments.size() == 2 ? arguments[1] : "";
  const size_t outer = std::ranges::find(mapped, name, &Dimension::name) - mapped.begin();
  if (outer < mapped.size()) return outer;
  return Invalid("name the mapped dimension of ", type.ToString(),
                 " that is for the array's elements, as in `embed ID ", mapped[0].name, "`");
}

absl::StatusOr<const std::string*> TextOf(const Datum& value) {
  const auto* text = value.As<std::string>();
  if (text != nullptr && IsUtf8(*text)) return text;
  return Invalid("embed needs text or an array of texts, but got ",
                 Quote(Shorten(value.Text(), 40)));
}

}  // namespace

bool IsBlank(absl::string_view text) {
  static const RE2* const blank = new RE2(
      R"([\t-\r\x1C-\x20\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200A}\x{2028}\x{2029}\x{205F}\x{3000}]*)");
  return RE2::FullMatch({text.data(), text.size()}, *blank);
}

absl::StatusOr<Datum> RunEmbedStep(const Datum& value, const std::vector<std::string>& arguments,
                                   const TensorType& type, EmbedText embed) {
  const std::string id = arguments.empty() ? "" : arguments[0];
  const auto* list = value.As<Datum::List>();
  if (list == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(const std::string* const text, TextOf(value));
    if (IsBlank(*text)) return Datum();
    RANKEX_ASSIGN_OR_RETURN(Tensor tensor, embed(id, *text, type));
    return Datum{std::move(tensor)};
  }
  RANKEX_ASSIGN_OR_RETURN(const size_t outer, FindOuter(type, arguments));
  std::vector<Dimension> dimensions = type.dimensions();
  std::erase(dimensions, type.mapped_dimensions()[outer]);
  RANKEX_ASSIGN_OR_RETURN(const TensorType inner, TensorType::Make(type.cell_type(), dimensions));
  TensorBuilder builder(type);
  for (size_t i = 0; i < list->size(); ++i) {
    if ((*list)[i].is_null()) continue;
    RANKEX_ASSIGN_OR_RETURN(const std::string* const text, TextOf((*list)[i]));
    if (IsBlank(*text)) continue;
    RANKEX_ASSIGN_OR_RETURN(const Tensor part, embed(id, *text, inner));
    for (size_t subspace = 0, next = 0; subspace < part.subspace_count(); ++subspace) {
      Labels labels(part.labels(subspace).begin(), part.labels(subspace).end());
      labels.insert(labels.begin() + static_cast<ptrdiff_t>(outer), absl::StrCat(i));
      for (double& cell : builder.Subspace(labels)) cell = part.cell(next++);
    }
  }
  return Datum{builder.Build()};
}

}  // namespace rankex
