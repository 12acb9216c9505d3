// A measurement for people, for programs and for data frames.

#ifndef RANKEX_RELEVANCE_QUALITY_REPORT_H_
#define RANKEX_RELEVANCE_QUALITY_REPORT_H_

#include <string>
#include <vector>

#include "base/json_writer.h"
#include "relevance/quality/measurement.h"
#include "relevance/quality/sheet.h"

namespace rankex {

class MeasurementReport {
 public:
  MeasurementReport(const Collection& collection, const Measurement& measurement)
      : collection_(collection), metrics_(measurement.metrics), standings_(measurement.standings) {}

  // The means, the comparisons with the queries that lost most, and the windows.
  std::string Text() const;
  std::string MeansText() const;
  std::string ComparisonsText() const;
  std::string JsonText() const;

  Sheet Means() const;
  Sheet Values() const;
  Sheet Comparisons() const;
  Sheet Losses() const;
  Sheet Windows() const;
  // These two need a measurement that kept its hits.
  Sheet Hits() const;
  std::string TrecRun(size_t standing) const;

 private:
  // The topics that lost, most first, by the first metric that is compared.
  std::vector<size_t> Losers(const Standing& standing, size_t most) const;
  std::string LossesText(const Standing& standing) const;
  std::string WindowsText() const;
  Json StandingJson(const Standing& standing) const;
  Sheet SheetOfMetrics(std::vector<std::string> keys) const;

  const Collection& collection_;
  const std::vector<Metric>& metrics_;
  const std::vector<Standing>& standings_;
};

// A row under the headings of TestHeadings(), and the same for JSON.
std::vector<std::string> TestHeadings();
std::vector<std::string> TestCells(const std::string& label, const PairedTest& test, double p);
Json::Members TestMembers(const PairedTest& test, double corrected_p);

// Null if it is NaN.
Json JsonFigure(double value);
std::string FourDecimals(double value);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_REPORT_H_
