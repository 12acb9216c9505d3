rankex_grammar(rankex_expression_grammar Expression)
rankex_grammar(rankex_schema_grammar Schema)
rankex_folder(expression PUBLIC rankex_tensor absl::node_hash_set absl::node_hash_map
              PRIVATE rankex_expression_grammar rankex_schema_grammar)
