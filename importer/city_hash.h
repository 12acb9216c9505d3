#ifndef RANKEX_IMPORTER_CITY_HASH_H_
#define RANKEX_IMPORTER_CITY_HASH_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace rankex {

// CityHash64 as first published, by which CatBoost knows a category. Later versions, which are what
// libraries offer, give other values.
uint64_t FirstCityHash(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_CITY_HASH_H_
