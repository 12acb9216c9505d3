find_package(hwy REQUIRED)

rankex_folder(eval HOT PUBLIC rankex_optimizer PRIVATE hwy::hwy Threads::Threads)
