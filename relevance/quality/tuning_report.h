// The outcome of tuning for people, for programs and for data frames.

#ifndef RANKEX_RELEVANCE_QUALITY_TUNING_REPORT_H_
#define RANKEX_RELEVANCE_QUALITY_TUNING_REPORT_H_

#include <string>

#include "relevance/quality/sheet.h"
#include "relevance/quality/tuning.h"

namespace rankex {

// The best values, as lines of a rank profile.
std::string LinesToPaste(const Tuning& tuning);

std::string TuningText(const Tuning& tuning);
std::string TuningJson(const Tuning& tuning);

// A row for each trial, with its mean over all the topics.
Sheet TrialsSheet(const Tuning& tuning);
// A row for each topic, with its value before and held out.
Sheet HeldOutSheet(const Collection& collection, const Tuning& tuning);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_TUNING_REPORT_H_
