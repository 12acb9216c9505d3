rankex_folder(model PUBLIC rankex_eval rankex_importer)
