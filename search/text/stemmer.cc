#include "search/text/stemmer.h"

#ifndef RANKEX_WITHOUT_STEMMER
#include <libstemmer.h>
#endif

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "search/text/kstem.h"

namespace rankex {
namespace {

// libstemmer knows these tags too.
constexpr absl::string_view kSnowballLanguages[] = {"ar", "ca", "da", "de", "el", "es", "fi",
                                                    "fr", "ga", "hu", "id", "it", "nl", "no",
                                                    "pt", "ro", "ru", "sv", "tr"};

absl::StatusOr<Stemmer> Snowball(const std::string& name) {
#ifdef RANKEX_WITHOUT_STEMMER
  return Invalid("stemming as '", name, "' needs a rankex that was built with libstemmer");
#else
  if (sb_stemmer* const made = sb_stemmer_new(name.c_str(), nullptr)) {
    return [stemmer = std::shared_ptr<sb_stemmer>(made, sb_stemmer_delete)](std::string& word) {
      const auto* letters = reinterpret_cast<const sb_symbol*>(word.data());
      const sb_symbol* stem = sb_stemmer_stem(stemmer.get(), letters, word.size());
      const int size = stem != nullptr ? sb_stemmer_length(stemmer.get()) : 0;
      if (size > 0) word.assign(stem, stem + size);
    };
  }
  std::vector<std::string> names;
  for (const char** known = sb_stemmer_list(); *known != nullptr; ++known) {
    names.emplace_back(*known);
  }
  return Invalid("there is no stemmer for '", name, "'; the choices are none, ",
                 absl::StrJoin(names, ", "));
#endif
}

}  // namespace

absl::StatusOr<Stemmer> MakeStemmer(const std::string& stemming, absl::string_view language) {
  if (stemming == "none") return Stemmer();
  if (!stemming.empty()) return Snowball(stemming);
  std::string tag = absl::AsciiStrToLower(language.substr(0, language.find_first_of("-_")));
  if (tag == "nb" || tag == "nn") tag = "no";
  if (std::ranges::count(kSnowballLanguages, tag) > 0) return Snowball(tag);
  return Stemmer(KStem);
}

}  // namespace rankex
