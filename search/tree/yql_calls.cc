// The operators of YQL that are written as functions.

#include <algorithm>

#include "base/scalars.h"
#include "base/status.h"
#include "search/tree/area.h"
#include "search/tree/yql_reader.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;
using Node = YqlReader::Node;

}  // namespace

Node YqlReader::Operator(const ParseTree& node, const Annotations& annotations) {
  static constexpr Function kFunctions[] = {
      {"dotProduct", 2, 2, &YqlReader::WeightedKeys},
      {"geoBoundingBox", 5, 5, &YqlReader::BoundingBox},
      {"geoLocation", 4, 4, &YqlReader::Location},
      {"labeled", 3, 3, &YqlReader::Labeled},
      {"nearestNeighbor", 2, 2, &YqlReader::Neighbors},
      {"nonEmpty", 1, 1, &YqlReader::NonEmpty},
      {"predicate", 3, 3, &YqlReader::Unsupported},
      {"range", 3, 3, &YqlReader::Range},
      {"rank", 1, SIZE_MAX, &YqlReader::Composite},
      {"userInput", 1, 1, &YqlReader::UserInput},
      {"userQuery", 0, 0, &YqlReader::UserQuery},
      {"wand", 2, 2, &YqlReader::WeightedKeys},
      {"weakAnd", 1, SIZE_MAX, &YqlReader::Composite},
      {"weightedSet", 2, 2, &YqlReader::WeightedKeys},
  };
  if (element_ != nullptr && std::ranges::count(kFunctions, node[0].text, &Function::name) == 0) {
    return Contains(*element_, node, annotations);
  }
  return Invoke(kFunctions, node, annotations, nullptr);
}

Node YqlReader::Composite(const Call& call) {
  std::vector<QueryNode> children;
  for (const ParseTree* argument : call.arguments) {
    RANKEX_ASSIGN_OR_RETURN(children.emplace_back(), Condition(*argument, call.annotations));
  }
  return Combine(call.tree[0].text == "rank" ? Op::kRank : Op::kWeakAnd, std::move(children));
}

Node YqlReader::Labeled(const Call& call) {
  QueryNode node = {Op::kLabeled};
  RANKEX_ASSIGN_OR_RETURN(node.children.emplace_back(),
                          Condition(*call.arguments[0], call.annotations));
  RANKEX_ASSIGN_OR_RETURN(node.style.label, values_.Text(*call.arguments[1]));
  RANKEX_ASSIGN_OR_RETURN(const std::string score, values_.NumberText(*call.arguments[2]));
  node.threshold = ParseNumber(score);
  return node.children[0].op == Op::kAbsent ? QueryNode() : node;
}

Node YqlReader::NonEmpty(const Call& call) {
  RANKEX_ASSIGN_OR_RETURN(QueryNode node, Condition(*call.arguments[0], call.annotations));
  if (node.op == Op::kAbsent) return values_.Error(call.tree, "there is nothing within nonEmpty");
  return node;
}

Node YqlReader::Unsupported(const Call& call) {
  tree_.obstacle.Update(
      values_.Error(call.tree, absl::StrCat("rankex cannot select by ", call.tree[0].text,
                                            "; give it the matching documents alone, with --all")));
  return QueryNode{Op::kTrue};
}

Node YqlReader::UserQuery(const Call&) {
  has_user_query_ = true;
  return typed_;
}

Node YqlReader::UserInput(const Call& call) {
  const NamedIndex* index = element_ != nullptr ? element_ : vocabulary_.Find("default");
  if (const ParseTree* named = call.annotations.Find("defaultIndex")) {
    RANKEX_ASSIGN_OR_RETURN(const std::string name, values_.Text(*named));
    RANKEX_ASSIGN_OR_RETURN(index, values_.Placed(*named, vocabulary_.Require(name)));
  }
  return TypedText(call, *index, grammar_);
}

Node YqlReader::Range(const Call& call) {
  RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(*call.arguments[0]));
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(call.annotations));
  std::string open;
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "bounds", open));
  QueryNode::Bound low = {"", open == "open" || open == "leftOpen"};
  QueryNode::Bound high = {"", open == "open" || open == "rightOpen"};
  if (!open.empty() && !low.is_open && !high.is_open) {
    return values_.Error(*call.annotations.Find("bounds"), "expected open, leftOpen or rightOpen");
  }
  RANKEX_ASSIGN_OR_RETURN(low.number, values_.NumberText(*call.arguments[1]));
  RANKEX_ASSIGN_OR_RETURN(high.number, values_.NumberText(*call.arguments[2]));
  return vocabulary_.Range(*index, std::move(low), std::move(high), style.term);
}

Node YqlReader::WeightedKeys(const Call& call) {
  const std::string& name = call.tree[0].text;
  const Op op = name == "wand"         ? Op::kWand
                : name == "dotProduct" ? Op::kDotProduct
                                       : Op::kWeightedSet;
  RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(*call.arguments[0]));
  RANKEX_ASSIGN_OR_RETURN(std::vector<QueryNode::Key> keys, values_.Weights(*call.arguments[1]));
  RANKEX_ASSIGN_OR_RETURN(QueryNode node,
                          Keys(op, *index, std::move(keys), *call.arguments[1], call.annotations));
  if (op != Op::kWand) return node;
  RANKEX_RETURN_IF_ERROR(
      values_.Read(call.annotations, "scoreThreshold", node.threshold.emplace()));
  return node;
}

Node YqlReader::Neighbors(const Call& call) {
  RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(*call.arguments[0]));
  for (const Field* field : index->fields) {
    if (field->attribute && !field->type.tensor.indexed_dimensions().empty()) continue;
    return values_.Error(*call.arguments[0], field->name + " is no attribute of vectors");
  }
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(call.annotations));
  QueryNode node = index->Leaf(Op::kNeighbors, style.term);
  RANKEX_ASSIGN_OR_RETURN(node.text, values_.Text(*call.arguments[1]));
  // There is one node, so a total is also the count for each.
  uint32_t least = 0;
  for (const char* key : {"totalTargetHits", "targetNumHits", "targetHits"}) {
    RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, key, node.target_hits));
  }
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "minTargetHits", least));
  RANKEX_RETURN_IF_ERROR(values_.Read(call.annotations, "distanceThreshold", node.threshold));
  if (node.target_hits) {
    node.target_hits = std::max(*node.target_hits, least);
  } else {
    tree_.obstacle.Update(values_.Error(
        call.tree, "say how many neighbors to select, as in {targetHits: 10}nearestNeighbor(...)"));
  }
  return node;
}

Node YqlReader::AreaLeaf(const Call& call, const Area& area) {
  RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, IndexOf(*call.arguments[0]));
  for (const Field* field : index->fields) {
    if (field->element().role == FieldType::Role::kPosition) continue;
    return values_.Error(*call.arguments[0], field->name + " holds no positions");
  }
  RANKEX_ASSIGN_OR_RETURN(const WordStyle style, values_.Style(call.annotations));
  QueryNode node = index->Leaf(Op::kArea, style.term);
  node.area = area;
  return node;
}

Node YqlReader::Location(const Call& call) {
  std::string texts[3];
  for (size_t i = 0; i < std::size(texts); ++i) {
    RANKEX_ASSIGN_OR_RETURN(texts[i], values_.Text(*call.arguments[i + 1]));
  }
  Area area;
  RANKEX_ASSIGN_OR_RETURN(area.center,
                          values_.Placed(*call.arguments[1], ReadPoint(texts[0], texts[1])));
  RANKEX_ASSIGN_OR_RETURN(area.radius,
                          values_.Placed(*call.arguments[3], ReadRadius(texts[2], false)));
  return AreaLeaf(call, area);
}

Node YqlReader::BoundingBox(const Call& call) {
  Area area;
  for (const size_t first : {1, 3}) {
    RANKEX_ASSIGN_OR_RETURN(const std::string latitude, values_.Text(*call.arguments[first]));
    RANKEX_ASSIGN_OR_RETURN(const std::string longitude, values_.Text(*call.arguments[first + 1]));
    Area::Point& corner = first == 1 ? area.south_west : area.north_east;
    RANKEX_ASSIGN_OR_RETURN(corner,
                            values_.Placed(*call.arguments[first], ReadPoint(latitude, longitude)));
  }
  if (area.south_west.latitude > area.north_east.latitude ||
      area.south_west.longitude > area.north_east.longitude) {
    return values_.Error(call.tree, "the corner in the south-west comes first");
  }
  return AreaLeaf(call, area);
}

}  // namespace rankex
