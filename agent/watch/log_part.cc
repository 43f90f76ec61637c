#include "agent/watch/log_part.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "schema/console_log/reader.h"
#include "schema/console_log/scanner.h"
#include "schema/formats/decode.h"
#include "schema/log/parser.h"
#include "schema/metrics/table.h"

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

// Follows, line by line, all that a log holds besides a runner's sections.
class ToolLines {
 public:
  struct Effect {
    bool ends_earlier = false;  // It starts a launch, after a whole one.
    bool found = false;
    bool malformed = false;
    bool new_launch = false;
  };

  // A `line` with no end is the log's last.
  Effect Read(absl::string_view line, bool ended) {
    const Log& log = parser_.log();
    const LogRest before = rest();
    const uint64_t findings = log.findings();
    const uint64_t malformed = parser_.malformed_lines();
    const uint32_t launch = log.launch();
    parser_.Feed(line);
    if (!ended) parser_.Flush();
    return {log.launch() != launch && before == LogRest::kDoubtful,
            log.findings() != findings, parser_.malformed_lines() != malformed,
            log.launch() != launch};
  }

  LogRest rest() const { return parser_.rest(); }

 private:
  static std::vector<const LogFormat*> Formats() {
    std::vector<const LogFormat*> formats = LogFormats();
    std::erase(formats, kConsoleLogFormat.log);
    return formats;
  }

  const ReadOptions options_ = {.stored = true};  // To read past bad lines.
  LogParser parser_{Formats(), options_};
};

}  // namespace

LogPart FindLogPart(absl::string_view log, size_t from) {
  LogPart part = {.whole = from, .end = log.size()};
  bool has_dumps = false;
  bool at_first = false;
  std::vector<Section> ended;
  console_log::Scanner scanner([&](Section section) {
    has_dumps = has_dumps || !section.etdump.empty();
    if (std::exchange(at_first, false))
      part.after_restart |= section.after_restart;
    ended.push_back(std::move(section));
  });
  ToolLines tools;
  bool found = false;       // Something of a tool's, since `from`.
  bool in_section = false;  // A report may still get its dump.
  size_t at = 0;
  for (size_t end = 0; (end = log.find_first_of(kLineEnds, at)) != log.npos;
       at = end + 1) {
    if (at <= from && from <= end) {
      scanner.FlushIfWhole();
      ended.clear();
      at_first = true;
      in_section = false;
    }
    const absl::string_view line = log.substr(at, end + 1 - at);
    scanner.Feed(line);
    const ToolLines::Effect effect = tools.Read(line, /*ended=*/true);
    in_section = (in_section && ended.empty()) || IsReportLine(line);
    const bool tools_whole = tools.rest() == LogRest::kNothing;
    // The first line of a report ends the section before it.
    if (!ended.empty() && tools_whole) {
      part.whole = std::max(from, IsReportLine(line) ? at : end + 1);
    }
    ended.clear();
    if (at < from) continue;
    part.after_restart |= effect.new_launch && !found;
    part.malformed |= effect.malformed;
    found |= effect.found;
    if (in_section || scanner.in_file()) continue;
    if (effect.ends_earlier) part.whole = at;
    if (effect.found && tools_whole) part.whole = end + 1;
  }

  console_log::Scanner(scanner).Finish();
  const size_t without_last_line = TextBytes(std::exchange(ended, {}));
  scanner.Feed(log.substr(at));
  scanner.Finish();
  part.resume =
      TextBytes(ended) == without_last_line ? std::max(at, from) : log.size();
  if (!ended.empty()) part.rest = RestOf(ended.back(), has_dumps);
  const ToolLines::Effect last =
      at < from ? ToolLines::Effect()
                : tools.Read(log.substr(at), /*ended=*/false);
  part.running = tools.rest() == LogRest::kCut;
  part.rest = std::max(part.rest, tools.rest());
  if (last.malformed) {
    part.rest = LogRest::kCut;
    if (found || from > 0) part.end = part.resume = at;
  } else if (last.found) {
    part.rest = std::max(part.rest, LogRest::kDoubtful);
    part.after_restart |= last.new_launch && !found;
    part.resume = log.size();
  }
  if (part.rest == LogPart::Rest::kNothing) {
    part.whole = part.resume;
    if (part.resume < log.size()) part.rest = LogPart::Rest::kDoubtful;
  }
  return part;
}

LogExtent ExtentOf(const Trace& trace) {
  const std::vector<Block>& blocks = trace.layout->blocks;
  uint32_t last = blocks.empty() ? 0 : blocks.back().launch;
  for (const Report& report : trace.reports)
    last = std::max(last, report.launch);
  size_t inferences = std::ranges::count_if(blocks, [last](const Block& block) {
    return block.kind == BlockKind::kInference && block.launch == last;
  });
  for (const Report& report : trace.reports) {
    for (const ReportedMetric& metric : report.metrics) {
      if (report.launch == last &&
          (metric.name == kLatency || metric.name == "time_to_first_token")) {
        inferences = std::max(inferences, metric.values.size());
      }
    }
  }
  return {last, inferences};
}

}  // namespace fleetprof
