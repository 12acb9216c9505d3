#include "search/documents/tensor_update.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/forms/json.h"

namespace rankex {
namespace {

Labels LabelsOf(const Tensor& tensor, size_t subspace) {
  return {tensor.labels(subspace).begin(), tensor.labels(subspace).end()};
}

void CopySubspace(const Tensor& from, size_t subspace, TensorBuilder& to) {
  const absl::Span<double> cells = to.Subspace(LabelsOf(from, subspace));
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = from.cell(subspace * cells.size() + i);
}

// The one member that holds cells.
absl::StatusOr<std::pair<absl::string_view, JsonValue>> CellsOf(JsonValue operand) {
  for (const absl::string_view key : {"cells", "blocks", "values"}) {
    if (const std::optional<JsonValue> found = operand.Find(key)) return std::pair(key, *found);
  }
  return Invalid("expected \"cells\" or \"blocks\", but found ", operand.Excerpt());
}

// An address may leave out dimensions, and then stands for all their labels.
absl::StatusOr<Tensor> Remove(const Tensor& tensor, JsonValue operand) {
  const std::optional<JsonValue> addresses = operand.Find("addresses");
  if (!addresses) return Invalid("expected \"addresses\", but found ", operand.Excerpt());
  const std::vector<Dimension> mapped = tensor.type().mapped_dimensions();
  std::vector<bool> is_removed(tensor.subspace_count());
  RANKEX_RETURN_IF_ERROR(addresses->ForEachElement([&](JsonValue address) {
    std::vector<std::pair<size_t, std::string>> wanted;
    for (size_t i = 0; i < mapped.size(); ++i) {
      if (const auto label = address.Find(mapped[i].name)) wanted.emplace_back(i, label->ToText());
    }
    if (wanted.empty() || wanted.size() != address.size()) {
      return Invalid("the address ", address.Excerpt(), " does not fit the mapped dimensions of ",
                     tensor.type().ToString());
    }
    for (size_t subspace = 0; subspace < is_removed.size(); ++subspace) {
      const auto matches = [&](const auto& part) {
        return tensor.labels(subspace)[part.first] == part.second;
      };
      if (std::ranges::all_of(wanted, matches)) is_removed[subspace] = true;
    }
    return absl::OkStatus();
  }));
  TensorBuilder kept(tensor.type());
  for (size_t subspace = 0; subspace < is_removed.size(); ++subspace) {
    if (!is_removed[subspace]) CopySubspace(tensor, subspace, kept);
  }
  return kept.Build();
}

// The cells that a `modify` names: its values, and 1 in each cell that it has a value for.
struct Changes {
  Tensor values;
  std::optional<Tensor> named;  // Nothing if it names whole subspaces.
};

absl::StatusOr<Changes> ReadChanges(const TensorType& type, JsonValue operand,
                                    const Limits& limits) {
  RANKEX_ASSIGN_OR_RETURN(const auto cells, CellsOf(operand));
  const TensorType wide = type.WithCellType(CellType::kDouble);
  RANKEX_ASSIGN_OR_RETURN(const Tensor values, ReadJsonTensor(cells.second, &wide, limits));
  if (cells.first != "cells" || !cells.second.is_array()) return Changes{values};
  // Reading has checked the addresses.
  TensorBuilder named(wide);
  RANKEX_RETURN_IF_ERROR(cells.second.ForEachElement([&](JsonValue cell) {
    const std::optional<JsonValue> address = cell.Find("address");
    if (!address || !cell.Find("value")) return Invalid("expected an \"address\" with a \"value\"");
    Labels labels;
    size_t offset = 0;
    for (const Dimension& dimension : type.dimensions()) {
      const std::string label = address->Find(dimension.name)->ToText();
      size_t index = 0;
      if (dimension.is_mapped()) {
        labels.push_back(label);
      } else if (absl::SimpleAtoi(label, &index)) {
        offset = offset * dimension.size + index;
      }
    }
    named.Subspace(labels)[offset] = 1;
    return absl::OkStatus();
  }));
  return Changes{values, named.Build()};
}

absl::Status Modify(JsonValue operand, const Limits& limits, TensorBuilder& tensor) {
  const std::string operation =
      operand.Find("operation") ? operand.Find("operation")->ToText() : "";
  if (operation != "replace" && operation != "add" && operation != "multiply") {
    return Invalid("the \"operation\" of modify is replace, add or multiply, not ",
                   Quote(operation));
  }
  const bool creates = operand.Find("create") && operand.Find("create")->ToText() == "true";
  RANKEX_ASSIGN_OR_RETURN(const Changes changes, ReadChanges(tensor.type(), operand, limits));
  // Both have their subspaces in the order of their first mention.
  for (size_t subspace = 0; subspace < changes.values.subspace_count(); ++subspace) {
    const Labels labels = LabelsOf(changes.values, subspace);
    if (!creates && !tensor.Contains(labels)) continue;
    const absl::Span<double> cells = tensor.Subspace(labels);
    for (size_t i = 0, at = subspace * cells.size(); i < cells.size(); ++i, ++at) {
      if (changes.named && changes.named->cell(at) == 0) continue;
      const double value = changes.values.cell(at);
      cells[i] = operation == "replace" ? value
                 : operation == "add"   ? cells[i] + value
                                        : cells[i] * value;
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tensor> UpdateTensor(const Tensor& tensor, absl::string_view operation,
                                    JsonValue operand, const Limits& limits) {
  const TensorType& type = tensor.type();
  if (operation != "modify" && type.is_dense())
    return Invalid(operation, " needs a tensor with a mapped dimension");
  if (operation == "remove") return Remove(tensor, operand);
  TensorBuilder result(type);
  for (size_t subspace = 0; subspace < tensor.subspace_count(); ++subspace)
    CopySubspace(tensor, subspace, result);
  if (operation == "modify") {
    RANKEX_RETURN_IF_ERROR(Modify(operand, limits, result));
    return result.Build();
  }
  RANKEX_ASSIGN_OR_RETURN(const Tensor added, ReadJsonTensor(operand, &type, limits));
  for (size_t subspace = 0; subspace < added.subspace_count(); ++subspace)
    CopySubspace(added, subspace, result);
  return result.Build();
}

}  // namespace rankex
