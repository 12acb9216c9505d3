rankex_folder(api PUBLIC rankex_importer rankex_eval)
