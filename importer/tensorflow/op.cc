#include "importer/tensorflow/op.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "importer/tensorflow/evaluator.h"
#include "importer/tensorflow/tensorflow.h"
#include "importer/unread_attributes.h"

namespace rankex::tensorflow {
namespace {

struct Family {
  absl::string_view title;
  absl::Span<const Op> (*ops)();
};

constexpr Family kFamilies[] = {
    {"Arithmetic, comparisons, reductions and products", MathOps},
    {"Shapes, slices and padding", ShapeOps},
    {"Gathering, scattering, sorting and sequences", IndexOps},
    {"Convolution, pooling, normalization and recurrent cells", LayerOps},
    {"Sparse tensors and segments", SparseOps},
    {"Ragged tensors", RaggedOps},
    {"Constants, variables and tables", StateOps},
    {"Strings and crosses", FeatureOps},
    {"Editing, joining and splitting text", TextOps},
    {"Serialized examples", ExampleOps},
    {"Decision forests", ForestOps},
    {"Functions, branches and loops", ControlOps},
    {"Tensor lists and tensor arrays", ListOps},
};

constexpr absl::string_view kSideEffectPrefixes[] = {"Apply",
                                                     "Assign",
                                                     "CountUpTo",
                                                     "DestroyResource",
                                                     "LookupTableInsert",
                                                     "LookupTableRemove",
                                                     "MergeV2Checkpoints",
                                                     "QueueEnqueue",
                                                     "ResourceApply",
                                                     "ResourceCountUpTo",
                                                     "ResourceScatter",
                                                     "ResourceSparseApply",
                                                     "ResourceStridedSliceAssign",
                                                     "RngReadAndSkip",
                                                     "Save",
                                                     "Scatter",
                                                     "SparseApply",
                                                     "StridedSliceAssign",
                                                     "WriteFile"};

constexpr HarmlessAttributes kHarmless[] = {
    // They repeat the types, numbers and shapes of inputs and outputs.
    {"Index N Ndense Nsparse OUTPUT_RAGGED_RANK PARAMS_RAGGED_RANK RAGGED_RANK SrcT T TI Ta Taxis "
     "Tb Tblock_shape Tcond Tcrops Tdense Tdim Tidx Tin Tindex Tindices Tk Tkey Tlabels Tlen "
     "Tmultiples Tnumsegments Tout Tpaddings Tparams Tperm Tsegmentids Tshape Tshift Tsplits Tval "
     "Tvalues U dense_types dtype dtypes element_dtype element_shape element_shape_except0 "
     "identical_element_shapes index_type key_dtype num_elements num_row_partition_tensors "
     "num_sparse output_shapes ragged_split_types shape_type sparse_types value_dtype value_shape"},
    {"num", "Unpack"},
    {"num_split", "SplitV"},
    {"shape", "AccumulateNV2 PlaceholderWithDefault"},
    {"internal_type out_type", "SparseCross"},
    // Devices, threads, memory and gradients.
    {"a_is_sparse allowed_devices b_is_sparse clear_after_read config config_proto executor_type "
     "frame_name grad_a grad_b grad_x grad_y initial_num_buckets is_constant max_load_factor "
     "parallel_iterations sparse_gradient use_cudnn_on_gpu use_locking use_node_name_sharing"},
    {"exponential_avg_factor", "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3"},
    {"seed seed2", "RandomUniform"},
    // Names and messages.
    {"debug_name tensor_array_name"},
    {"end first_n message output_stream summarize",
     "Assert CheckNumerics CheckNumericsV2 PreventGradient Print PrintV2"},
    // An index is always checked, and a result always sorted.
    {"bad_indices_policy validate_indices validate_shape"},
    {"sorted", "TopKV2"},
    // They concern floats, padding and bands, which these operations refuse.
    {"fill precision scientific shortest", "AsString"},
    {"align", "MatrixDiagPartV3 MatrixDiagV3 MatrixSetDiagV3"},
    {"Truncate=0", "Cast"},
    // Each is read wherever it has a say: a mask for a range, and the body for a step.
    {"begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask", "StridedSlice"},
    {"body", "While StatelessWhile"},
};

}  // namespace

void RefuseUnreadAttributes(const Node& node) {
  for (const auto& [name, attribute] : node.attributes) {
    // An underscore marks what the runtime has noted, which is no part of the operation.
    if (attribute.was_read || name.starts_with('_')) continue;
    RequireHarmless(node.op, name, attribute.integers, kHarmless);
  }
}

const Op* FindOp(absl::string_view name) {
  static const auto& by_name = *[] {
    auto* ops = new absl::flat_hash_map<absl::string_view, const Op*>;
    for (const Family& family : kFamilies) {
      for (const Op& op : family.ops()) {
        for (const absl::string_view alias : absl::StrSplit(op.names, ' ')) (*ops)[alias] = &op;
      }
    }
    return ops;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

bool HasSideEffect(absl::string_view name) {
  if (const Op* op = FindOp(name)) return op->trait == Op::kInitializes;
  return std::ranges::any_of(
      kSideEffectPrefixes, [&](absl::string_view start) { return absl::StartsWith(name, start); });
}

std::vector<OpFamily> SupportedOps() {
  std::vector<OpFamily> families;
  for (const Family& family : kFamilies) {
    std::vector<std::string>& names =
        families.emplace_back(OpFamily{std::string(family.title)}).ops;
    for (const Op& op : family.ops()) {
      for (const absl::string_view alias : absl::StrSplit(op.names, ' ')) names.emplace_back(alias);
    }
    std::ranges::sort(names);
  }
  return families;
}

const Value& Call::Input(size_t i) const {
  if (i >= inputs.size()) Refuse("it has too few inputs");
  return inputs[i];
}

Array Call::operator[](size_t i) const {
  const Value value = evaluator.Load(Input(i));
  if (value.array) return value.array;
  if (value.text) Refuse("the text of a number can only be hashed");
  Refuse("input ", i, " is not a tensor");
}

std::vector<Array> Call::Arrays(size_t begin, size_t end) const {
  std::vector<Array> arrays;
  for (size_t i = begin; i < end; ++i) arrays.push_back((*this)[i]);
  return arrays;
}

const List& Call::ListAt(size_t i) const {
  if (!Input(i).list) Refuse("input ", i, " is not a list of tensors");
  return *inputs[i].list;
}

Resource& Call::ResourceAt(size_t i) const {
  if (Input(i).resource == nullptr) Refuse("input ", i, " is neither a variable nor a table");
  return *inputs[i].resource;
}

std::vector<std::string> Call::Strings(size_t i) const {
  const Value value = evaluator.Load(Input(i));
  if (value.text) {
    if (const std::optional<NdArray>& constant = value.text->constant) return constant->strings;
  }
  Refuse("input ", i, " is not a constant string");
}

DataType Call::Type(absl::string_view attribute, std::optional<DataType> otherwise) const {
  const int64_t number = node.Integer(attribute);
  const std::optional<DataType> type = number == 0 ? otherwise : ToDataType(number);
  if (!type) Refuse("its ", attribute, " is ", DataTypeName(number), ", which is not supported");
  return *type;
}

}  // namespace rankex::tensorflow
