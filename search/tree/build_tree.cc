#include "search/tree/build_tree.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/statement.h"
#include "search/tree/area.h"
#include "search/tree/yql_reader.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;

constexpr size_t kMaxNodes = 50'000;

class TreeBuilder {
 public:
  TreeBuilder(const Query& query, const Schema& schema, const Schemas& all,
              const std::string& stemming)
      : query_(query), vocabulary_(query, schema, all, stemming, tree_) {}

  absl::StatusOr<QueryTree> Build() && {
    RANKEX_ASSIGN_OR_RETURN(const Grammar grammar, ReadGrammar());
    RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index,
                            vocabulary_.Require(query_.default_index));
    QueryNode& root = tree_.root;
    if (!query_.text.empty()) {
      RANKEX_ASSIGN_OR_RETURN(root, ReadTypedText(query_.text, grammar, *index, {}, vocabulary_));
    }
    if (!query_.filter.empty()) {
      RANKEX_ASSIGN_OR_RETURN(
          root, ApplyFilter(std::move(root), query_.filter, false, *index, vocabulary_));
    }
    if (query_.yql != nullptr) {
      RANKEX_RETURN_IF_ERROR(ReadYql(query_.grammar_is_default ? grammar : Grammar()));
    }
    if (root.op == Op::kAbsent && (query_.yql != nullptr || !query_.text.empty())) {
      vocabulary_.Warn("a query has no words to search for, so it selects no documents");
      root.op = Op::kFalse;
    }
    if (!query_.recall.empty()) {
      RANKEX_ASSIGN_OR_RETURN(
          root, ApplyFilter(std::move(root), query_.recall, true, *index, vocabulary_));
    }
    RANKEX_RETURN_IF_ERROR(At("pos", AddPosition()));
    if (tree_.order.empty()) RANKEX_RETURN_IF_ERROR(At("sorting", ReadSorting()));
    if (query_.has_select) {
      tree_.obstacle.Update(Invalid("rankex does not read `select`; write the condition as `yql`"));
    }
    RANKEX_RETURN_IF_ERROR(vocabulary_.status());
    size_t nodes = 0;
    root.ForEach([&](const QueryNode&) { ++nodes; });
    if (nodes > kMaxNodes) return Invalid("the query has more than ", kMaxNodes, " terms");
    return std::move(tree_);
  }

 private:
  absl::StatusOr<Grammar> ReadGrammar() const {
    RANKEX_ASSIGN_OR_RETURN(Grammar grammar, Grammar::Named(query_.grammar));
    for (const auto& [part, value] : query_.grammar_parts) {
      RANKEX_RETURN_IF_ERROR(grammar.Set(part, value));
    }
    return grammar;
  }

  absl::Status ReadYql(const Grammar& grammar) {
    const Yql& yql = *query_.yql;
    YqlValues values(yql, vocabulary_, tree_);
    const QueryNode typed = std::exchange(tree_.root, {Op::kTrue});
    YqlReader reader(values, vocabulary_, tree_, typed, grammar);
    if (const ParseTree* condition = yql.Find("where")) {
      RANKEX_ASSIGN_OR_RETURN(tree_.root, reader.Read(*condition));
    }
    for (const char* clause : {"limit", "offset", "timeout"}) {
      if (const ParseTree* count = yql.Find(clause)) {
        RANKEX_RETURN_IF_ERROR(values.NumberText(*count).status());
      }
    }
    if (typed.op != Op::kAbsent && !reader.has_user_query() && !RefersToText()) {
      vocabulary_.Warn(absl::StrCat("the yql has no userQuery(), so the key \"",
                                    query_.text.empty() ? "filter" : "query",
                                    "\" is not searched"));
    }
    if (yql.has_grouping()) {
      vocabulary_.Warn("rankex does no grouping, so the result has the hits and no groups");
    }
    for (const ParseTree* key : yql.SortKeys()) {
      const bool has_direction = key->rule == "key";
      const ParseTree* name = has_direction ? key->children.data() : key;
      std::string function;
      if (name->rule == "operand") {
        RANKEX_ASSIGN_OR_RETURN(const Annotations annotations, values.Annotate(*name, {}));
        const Annotations alone = {nullptr, annotations.map};
        RANKEX_RETURN_IF_ERROR(values.Read(alone, "function", function));
        name = &(*name)[1];
      }
      RANKEX_ASSIGN_OR_RETURN(const std::string text, values.Text(*name));
      const absl::Status status =
          AddSortKey(text, function, has_direction && (*key)[1].rule == "DESC");
      if (!status.ok()) return yql.Error(*name, status.message());
    }
    return absl::OkStatus();
  }

  // By @query, in the YQL or in an input that is embedded.
  bool RefersToText() const {
    return std::ranges::count(tree_.parameters, "query") > 0 ||
           std::ranges::any_of(query_.inputs, [](const auto& input) {
             return absl::StrContains(input.second.text, "@query");
           });
  }

  absl::Status AddSortKey(const std::string& name, absl::string_view function, bool is_descending) {
    SortKey& key = tree_.order.emplace_back(SortKey{.is_descending = is_descending});
    if (name == "[rank]" || name == "[relevance]" || name == "[docid]") {
      key.source = name == "[docid]" ? SortKey::Source::kRow : SortKey::Source::kScore;
      return absl::OkStatus();
    }
    RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, vocabulary_.Require(name));
    if (index->fields.empty()) return absl::OkStatus();
    key.field = index->fields[0];
    if (index->fields.size() > 1 || !key.field->attribute || !key.field->element().is_primitive()) {
      return Invalid("only an attribute of numbers or strings can order hits, which ", name,
                     " is not");
    }
    const absl::string_view own = key.field->matching.is_cased ? "raw" : "lowercase";
    if (key.field->holds(FieldType::Kind::kString) && !function.empty() && function != own) {
      vocabulary_.Warn(
          absl::StrCat("rankex orders ", name, " by the function ", own, ", not ", function));
    }
    return absl::OkStatus();
  }

  // Such as "+year -lowercase(title)".
  absl::Status ReadSorting() {
    for (absl::string_view key : SplitOutsideBrackets(query_.sorting, " ")) {
      const bool is_descending = absl::ConsumePrefix(&key, "-");
      absl::ConsumePrefix(&key, "+");
      absl::string_view function;
      if (const size_t open = key.find('('); open != absl::string_view::npos) {
        function = key.substr(0, open);
        key = key.substr(open + 1, key.find_first_of(",)") - open - 1);
      }
      RANKEX_RETURN_IF_ERROR(AddSortKey(std::string(key), function, is_descending));
    }
    return absl::OkStatus();
  }

  absl::Status AddPosition() {
    const Query::Position& position = query_.position;
    if (position.center.empty() && position.box.empty()) return absl::OkStatus();
    std::string name = position.attribute;
    for (const auto& [field_name, field] : vocabulary_.schema().fields) {
      const bool has_positions = field.element().role == FieldType::Role::kPosition;
      if (name.empty() && has_positions && field.attribute) name = field_name;
    }
    if (name.empty()) return Invalid("the schema has no attribute of positions");
    RANKEX_ASSIGN_OR_RETURN(const NamedIndex* const index, vocabulary_.Require(name));
    for (const Field* field : index->fields) {
      if (field->element().role != FieldType::Role::kPosition) {
        return Invalid(name, " holds no positions");
      }
    }
    QueryNode node = index->Leaf(Op::kArea, {.is_ranked = false});
    if (!position.box.empty()) RANKEX_RETURN_IF_ERROR(ReadBox(position.box, node.area));
    if (!position.center.empty()) {
      RANKEX_ASSIGN_OR_RETURN(node.area.center, ReadPoint(position.center));
      RANKEX_ASSIGN_OR_RETURN(node.area.radius, ReadRadius(position.radius, true));
    }
    tree_.root = Combine(Op::kAnd, {std::move(tree_.root), std::move(node)});
    return absl::OkStatus();
  }

  const Query& query_;
  QueryTree tree_;
  Vocabulary vocabulary_;
};

}  // namespace

absl::StatusOr<QueryTree> BuildTree(const Query& query, const Schema& schema, const Schemas& all,
                                    const std::string& stemming) {
  if (!query.searches()) return QueryTree();
  return TreeBuilder(query, schema, all, stemming).Build();
}

}  // namespace rankex
