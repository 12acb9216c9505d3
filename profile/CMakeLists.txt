rankex_folder(profile PUBLIC rankex_model rankex_search)

# This runs for each document.
set_source_files_properties(rank/ranker.cc PROPERTIES COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O3>)
