#include "search/text/kstem.h"

#include <algorithm>
#include <initializer_list>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace rankex {
namespace {

// Each is WORD, WORD=ROOT, or WORD=! if -ed and -ing must not lead to it: aided is not from aide.
constexpr char kWords[] =
#include <kstem_words.inc>
    ;
constexpr absl::string_view kException = "!";

// What stands after the word's `=`; null for an unknown word.
const absl::string_view* Look(absl::string_view word) {
  static const auto* const dictionary = [] {
    auto* words = new absl::flat_hash_map<absl::string_view, absl::string_view>(1 << 15);
    const absl::string_view all(kWords, sizeof kWords - 1);
    for (const absl::string_view entry : absl::StrSplit(all, ' ', absl::SkipEmpty())) {
      const size_t mark = std::min(entry.find('='), entry.size());
      words->emplace(entry.substr(0, mark), entry.substr(std::min(mark + 1, entry.size())));
    }
    return words;
  }();
  const auto found = dictionary->find(word);
  return found == dictionary->end() ? nullptr : &found->second;
}

// Each step looks at one family of endings, and says whether it has reached a known word. One that
// has not may still leave a shorter word to the steps after it.
class Stemming {
 public:
  explicit Stemming(std::string& word) : word_(word) {}

  bool Run() {
    return Plural() || Past() || Progressive() || Ity() || Ness() || Ion() || Agent() || Ly() ||
           Al() || Ive() || Rare();
  }

 private:
  // If so, `stem_` is what comes before it. That may not be empty.
  bool Ends(absl::string_view ending) {
    if (word_.size() <= ending.size() || !absl::EndsWith(word_, ending)) return false;
    stem_ = word_.substr(0, word_.size() - ending.size());
    return true;
  }
  bool StemEnds(absl::string_view ending) const { return absl::EndsWith(stem_, ending); }
  // The stem without its last `cut` letters, and with another ending.
  std::string Form(absl::string_view ending, size_t cut = 0) const {
    return absl::StrCat(absl::string_view(stem_).substr(0, stem_.size() - cut), ending);
  }

  // Takes the first of these forms that is known.
  bool Try(std::initializer_list<absl::string_view> endings, size_t cut = 0) {
    return std::ranges::any_of(endings, [&](absl::string_view ending) {
      return Look(Form(ending, cut)) != nullptr && Take(ending, cut);
    });
  }
  // Takes this form, known or not.
  bool Take(absl::string_view ending, size_t cut = 0) {
    word_ = Form(ending, cut);
    return Look(word_) != nullptr;
  }
  // The same, but goes on to the later steps in either case.
  bool Guess(absl::string_view ending) {
    word_ = Form(ending);
    return false;
  }

  // A y is a vowel after a consonant.
  bool IsConsonant(size_t place) const {
    size_t first = place;
    while (first > 0 && stem_[first] == 'y') --first;
    return absl::StrContains("aeiou", stem_[first]) == ((place - first) % 2 == 1);
  }
  bool HasVowel() const {
    for (size_t place = 0; place < stem_.size(); ++place) {
      if (!IsConsonant(place)) return true;
    }
    return false;
  }
  bool IsDoubled() const {
    const size_t size = stem_.size();
    return size > 1 && stem_[size - 1] == stem_[size - 2] && IsConsonant(size - 1);
  }
  bool TryUndoubled() { return IsDoubled() && Try({""}, 1); }
  bool TryVerb() {
    const absl::string_view* entry = Look(Form("e"));
    return (entry != nullptr && *entry != kException && Take("e")) || Try({""}) || TryUndoubled();
  }

  bool Plural() {
    if (Ends("ies")) return Try({"ie"}) || Take("y");
    // Crosses is more often from cross than from crosse.
    if (Ends("es")) {
      return (stem_.size() > 1 && !StemEnds("ss") && Try({"e"})) || Try({""}) || Take("e");
    }
    return word_.size() > 3 && !Ends("ss") && !Ends("ous") && Ends("s") && Take("");
  }

  bool Past() {
    if (word_.size() <= 4) return false;
    if (Ends("ied")) return Try({"ie"}) || Take("y");
    if (!Ends("ed") || !HasVowel()) return false;
    return TryVerb() || Guess(IsDoubled() ? "" : absl::StartsWith(stem_, "un") ? "ed" : "e");
  }

  bool Progressive() {
    if (word_.size() <= 5 || !Ends("ing") || !HasVowel()) return false;
    const size_t last = stem_.size() - 1;
    return TryVerb() ||
           Guess(IsDoubled() || (IsConsonant(last) && IsConsonant(last - 1)) ? "" : "e");
  }

  bool Ity() {
    if (!Ends("ity")) return false;
    if (Try({"", "e"})) return true;
    if (StemEnds("il")) return Take("le", 2);
    if (StemEnds("iv")) return Take("e");
    return (!StemEnds("al") && Try({"ity"})) || Guess("");
  }

  bool Ness() { return Ends("ness") && (StemEnds("i") ? Take("y", 1) : Take("")); }

  bool Ion() {
    if (Ends("ization")) return Take("ize");
    return (Ends("ition") && Try({"e"})) || (Ends("ation") && Try({"ate", "e", ""})) ||
           (Ends("ication") && Try({"y"})) || (Ends("ion") && Try({"e", ""}));
  }

  bool Agent() {
    if (Ends("izer")) return Take("ize");
    if (!Ends("er") && !Ends("or")) return false;
    const bool keeps_o = absl::EndsWith(word_, "or") && !StemEnds("i");
    return TryUndoubled() || (StemEnds("i") && Try({"y"}, 1)) || (StemEnds("e") && Try({""}, 1)) ||
           Try({keeps_o ? "o" : "e", "", "e"});
  }

  bool Ly() {
    if (!Ends("ly")) return false;
    return Try({"le", ""}) || (StemEnds("i") && Try({"y"}, 1)) || Guess(StemEnds("ab") ? "le" : "");
  }

  bool Al() {
    if (word_.size() < 4 || !Ends("al")) return false;
    if (Try({""}) || TryUndoubled() || Try({"e", "um"})) return true;
    if (StemEnds("ic")) return Try({"", "y"}, 2) || Take("");
    return StemEnds("i") && Try({"", "ial"}, 1);
  }

  // A guess that turns out to be known ends here, unless it ends in -ive.
  bool Ive() {
    if (!Ends("ive")) return Look(word_) != nullptr && *Look(word_) != kException;
    return Try({"", "e"}) || (StemEnds("at") && Try({"e", ""}, 2)) || Try({"ion"});
  }

  bool Rare() {
    const auto after_vowel = [&](absl::string_view ending, absl::string_view vowels) {
      return Ends(ending) && absl::StrContains(vowels, stem_.back());
    };
    if (Ends("ize") && (Try({""}) || TryUndoubled() || Try({"e"}))) return true;
    if (Ends("ment") && Try({""})) return true;
    if (after_vowel("ble", "ai")) {
      stem_.pop_back();
      if (Try({""}) || TryUndoubled() || Try({"e", "ate"})) return true;
    }
    return (Ends("ism") && Take("")) || (Ends("ic") && Try({"ical", "y", "e", ""})) ||
           (after_vowel("ncy", "ae") && (Try({"nt"}) || Take("nce"))) ||
           (after_vowel("nce", "ae") && Try({"e", ""}, 1));
  }

  std::string& word_;
  std::string stem_;
};

}  // namespace

void KStem(std::string& word) {
  if (word.size() < 3 || word.size() > 49 || !std::ranges::all_of(word, absl::ascii_islower))
    return;
  if (Look(word) == nullptr && !Stemming(word).Run()) return;
  // Such as italy for italian.
  const absl::string_view root = *Look(word);
  if (!root.empty() && root != kException) word = std::string(root);
}

}  // namespace rankex
