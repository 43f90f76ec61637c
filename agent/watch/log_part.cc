#include "agent/watch/log_part.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "schema/console_log/scanner.h"

namespace fleetprof {
namespace {

using console_log::Section;

constexpr char kLineEnds[] = "\r\n\x04";

bool IsReportLine(absl::string_view line) {
  console_log::PmuReport report;
  return console_log::AddReportLine(line, &report) ==
         console_log::ReportLine::kAdded;
}

// What a section that only the end of the log has closed may still lack.
LogPart::Rest RestOf(const Section& last, bool log_has_dumps) {
  if (!last.faults.empty()) return LogPart::Rest::kCut;
  if (!last.report || !last.etdump.empty()) return LogPart::Rest::kNothing;
  const bool has_counters =
      !last.report->pmu.counters.empty() || !last.report->delegates.empty();
  return has_counters && !log_has_dumps ? LogPart::Rest::kDoubtful
                                        : LogPart::Rest::kCut;
}

size_t TextBytes(const std::vector<Section>& sections) {
  size_t bytes = 0;
  for (const Section& section : sections) bytes += section.text.size();
  return bytes;
}

}  // namespace

LogPart FindLogPart(absl::string_view log, size_t from) {
  LogPart part = {.whole = from};
  bool has_dumps = false;
  bool at_first = false;
  std::vector<Section> ended;
  console_log::Scanner scanner([&](Section section) {
    has_dumps = has_dumps || !section.etdump.empty();
    if (std::exchange(at_first, false))
      part.after_restart = section.after_restart;
    ended.push_back(std::move(section));
  });
  size_t at = 0;
  for (size_t end = 0; (end = log.find_first_of(kLineEnds, at)) != log.npos;
       at = end + 1) {
    if (at <= from && from <= end) {
      scanner.FlushIfWhole();
      ended.clear();
      at_first = true;
    }
    const absl::string_view line = log.substr(at, end + 1 - at);
    scanner.Feed(line);
    // The first line of a report ends the section before it.
    if (!ended.empty()) {
      part.whole = std::max(from, IsReportLine(line) ? at : end + 1);
    }
    ended.clear();
  }

  console_log::Scanner(scanner).Finish();
  const size_t without_last_line = TextBytes(std::exchange(ended, {}));
  scanner.Feed(log.substr(at));
  scanner.Finish();
  part.resume =
      TextBytes(ended) == without_last_line ? std::max(at, from) : log.size();
  if (!ended.empty()) part.rest = RestOf(ended.back(), has_dumps);
  if (part.rest == LogPart::Rest::kNothing) {
    part.whole = part.resume;
    if (part.resume < log.size()) part.rest = LogPart::Rest::kDoubtful;
  }
  return part;
}

}  // namespace fleetprof
