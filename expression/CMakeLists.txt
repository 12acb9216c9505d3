rankex_grammar(rankex_expression_grammar Expression)
rankex_grammar(rankex_schema_grammar Schema)
rankex_folder(expression PUBLIC rankex_tensor absl::node_hash_set absl::node_hash_map
              PRIVATE rankex_expression_grammar rankex_schema_grammar)

# These run for each character, token or node of a large model.
set_source_files_properties(graph.cc lexer_table.cc parser_table.cc syntax.cc PROPERTIES
                            COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O2>)
