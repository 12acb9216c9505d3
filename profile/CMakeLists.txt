rankex_folder(profile PUBLIC rankex_model rankex_search)

# These run for each document.
set_source_files_properties(features/bm25.cc rank/ranker.cc PROPERTIES
                            COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O3>)
