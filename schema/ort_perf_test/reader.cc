// What `onnxruntime_perf_test` prints, and the result file that it appends to.

#include "schema/log/reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/log/setups.h"
#include "schema/log/text.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr absl::string_view kName = "ort-perf-test";
constexpr absl::string_view kCall = ",time_cost:";
constexpr absl::string_view kCreation = "Session creation time cost:";
constexpr absl::string_view kFirst = "First inference time cost:";
constexpr absl::string_view kRequests = "Total inference requests:";
constexpr absl::string_view kAverage = "Average inference time cost";
constexpr absl::string_view kPeak = "Peak working set size:";
constexpr absl::string_view kMedian = "P50 Latency:";
constexpr absl::string_view kFailed = "Run failed:";
constexpr auto kMarks = std::to_array(
    {kCall, kCreation, kFirst, kRequests, kAverage, kPeak, kMedian, kFailed});

// Rows have no mark. They are looked for this far from the start of the log,
// from a summary and from one another.
constexpr int kLinesBeforeRows = 100;
constexpr size_t kLongestRow = 4096;
constexpr size_t kLongestModel = 120;
constexpr double kLeastPeakBytes = kMiB;
constexpr double kLargestFigure = 1e15;

// "model,seconds,peak_bytes,cpu_percent,index"
struct ResultRow {
  absl::string_view model;
  double seconds = 0;
  double peak_bytes = 0;
  uint64_t index = 0;
};

absl::string_view Unquoted(absl::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of(" \""), cell.size()));
  return cell.substr(0, cell.find_last_not_of(" \"") + 1);
}

// The model is a folder's name and may hold commas, so it is read last.
std::optional<ResultRow> ParseRow(absl::string_view line) {
  line = line.substr(0, line.find_last_not_of(" \t,;") + 1);
  const size_t last = line.find_last_of(",;\t");
  if (last == line.npos || line.size() > kLongestRow) return std::nullopt;
  const char separator = line[last];
  std::array<absl::string_view, 4> cells;
  for (absl::string_view& cell : cells) {
    const size_t at = line.rfind(separator);
    if (at == line.npos) return std::nullopt;
    cell = Unquoted(line.substr(at + 1));
    line = line.substr(0, at);
  }
  // A logger's prefix has a colon in its last word.
  if (const size_t colon = line.rfind(':'); colon != line.npos) {
    line.remove_prefix(line.find_first_of(" \t", colon) + 1);
  }
  std::array<double, cells.size()> figures = {};
  for (size_t i = 0; i < cells.size(); ++i) {
    // A spreadsheet that parts cells otherwise may write decimal commas.
    if (!absl::SimpleAtod(absl::StrReplaceAll(cells[i], {{",", "."}}),
                          &figures[i]) ||
        !(figures[i] >= -1 && figures[i] <= kLargestFigure)) {
      return std::nullopt;
    }
  }
  const auto [index, cpu_percent, peak_bytes, seconds] = figures;
  if (index < 0 || index != std::floor(index) || seconds < 0 ||
      peak_bytes < kLeastPeakBytes) {
    return std::nullopt;
  }
  return ResultRow{Unquoted(line), seconds, peak_bytes,
                   static_cast<uint64_t>(index)};
}

struct Launch {
  bool whole() const { return rows > 0 || (summarized && mean_ms); }

  uint32_t index = 0;
  uint64_t first_line = 0;
  Setup setup;
  std::string failure;
  bool summary_began = false;
  bool summarized = false;
  size_t rows = 0;
  std::vector<double> seconds;  // Of each call, from rows or from `-v`.
  std::optional<double> mean_ms;
  // 0 if not given.
  double median_seconds = 0;
  double load_seconds = 0;
  double first_ms = 0;
  double peak_bytes = 0;
};

class PerfTestReader : public LogReader {
 public:
  explicit PerfTestReader(Log* log) : log_(*log) {}

  absl::Status Read(const LogLine& line) override {
    const absl::string_view text = line.text;
    const auto has = [text](absl::string_view mark) {
      return absl::StrContains(text, mark);
    };
    lines_left_ = std::max(lines_left_ - 1, 0);
    if (has(kCall) && has("iteration:")) return ReadCall(line);
    if (has(kCreation) || has(kRequests)) return ReadSummaryStart(line);
    if (has(kFailed)) return ReadFailure(line);
    if (const std::optional<ResultRow> row = ParseRow(text)) {
      return ReadRow(*row, line);
    }
    if (launches_.empty()) return absl::OkStatus();
    Launch& one = launches_.back();
    if (one.rows > 0 && !one.setup.model.empty() &&
        absl::StartsWith(text, one.setup.model + ",")) {
      return Invalid("the row is cut short or malformed");
    }
    if (!one.summary_began) return absl::OkStatus();
    if (has(kFirst)) return Set(kFirst, text, "ms", &one.first_ms);
    if (has(kMedian)) return Set(kMedian, text, "s", &one.median_seconds);
    // It comes again without its unit.
    if (has(kPeak) && one.peak_bytes == 0) {
      return Set(kPeak, text, "bytes", &one.peak_bytes);
    }
    if (has(kAverage)) {
      log_.EndResult();
      const std::string label =
          absl::StrCat(kAverage, has("cost total:") ? " total:" : ":");
      // Newer builds also give the mean's parts.
      if (!has(label)) return absl::OkStatus();
      double mean_ms = 0;
      RETURN_IF_ERROR(Set(label, text, "ms", &mean_ms));
      one.mean_ms = mean_ms;
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    Setups setups;
    for (const Launch& one : launches_) setups.Add(one.setup);
    setups.SetLabels(&log_);
    for (Launch& one : launches_) {
      RETURN_IF_ERROR(Add(setups.MethodOf(one.setup), one));
    }
    return absl::OkStatus();
  }

  size_t follows() const override { return lines_left_ > 0 ? kLongestRow : 0; }

  LogRest rest() const override {
    if (launches_.empty() || !launches_.back().failure.empty()) {
      return LogRest::kNothing;
    }
    return launches_.back().whole() ? LogRest::kDoubtful : LogRest::kCut;
  }

 private:
  static absl::Status Set(absl::string_view label, absl::string_view text,
                          absl::string_view unit, double* field) {
    ASSIGN_OR_RETURN(const double figure, RequireFigure(label, text));
    SkipPast(label, &text);
    TakeFigure(&text);
    if (!absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), unit)) {
      return Invalid("the line is cut short or malformed: \"", label,
                     "\" lacks its unit, ", unit);
    }
    *field = figure;
    return absl::OkStatus();
  }

  // The last launch if it `goes_on`, else a new one.
  template <typename GoesOn>
  Launch& LaunchFor(const LogLine& line, GoesOn goes_on) {
    if (launches_.empty() || !launches_.back().failure.empty() ||
        !goes_on(launches_.back())) {
      launches_.push_back({log_.StartLaunch(kName), line.number});
    }
    return launches_.back();
  }

  // "iteration:1,time_cost:0.004"
  absl::Status ReadCall(const LogLine& line) {
    ASSIGN_OR_RETURN(const double seconds, RequireFigure(kCall, line.text));
    const bool first = absl::StrContains(line.text, "iteration:1,");
    LaunchFor(line, [first](const Launch& last) {
      return !first && !last.summary_began && last.rows == 0;
    }).seconds.push_back(seconds);
    return log_.Spend(1);
  }

  // Old builds begin with the count of requests.
  absl::Status ReadSummaryStart(const LogLine& line) {
    const bool creation = absl::StrContains(line.text, kCreation);
    Launch& one = LaunchFor(line, [creation](const Launch& last) {
      return last.rows == 0 &&
             !(creation ? last.summary_began : last.summarized);
    });
    one.summary_began = true;
    one.summarized = !creation;
    lines_left_ = kLinesBeforeRows;
    RETURN_IF_ERROR(log_.Spend(1));
    return creation ? Set(kCreation, line.text, "s", &one.load_seconds)
                    : RequireFigure(kRequests, line.text).status();
  }

  // Other programs say the same, so the line must show whose it is.
  absl::Status ReadFailure(const LogLine& line) {
    const std::string lower = absl::AsciiStrToLower(line.text);
    if (!absl::StrContains(lower, "onnxruntime") &&
        !absl::StrContains(line.text, "PerformanceRunner") &&
        launches_.empty() && !absl::StartsWith(line.text, kFailed)) {
      return absl::OkStatus();
    }
    LaunchFor(line, [](const Launch& last) { return !last.whole(); }).failure =
        absl::StrCat("line ", line.number, ": ", Shorten(line.text, 300));
    log_.EndResult();
    return log_.Spend(1);
  }

  absl::Status ReadRow(const ResultRow& row, const LogLine& line) {
    const size_t expected = launches_.empty() ? 0 : launches_.back().rows;
    if (row.index != 0 && row.index != expected) {
      return Invalid("the row is of call ", row.index, ", but call ", expected,
                     " comes next");
    }
    // A summary and the rows after it tell of the same calls.
    Launch& one = LaunchFor(line, [&row](const Launch& last) {
      return row.index > 0 ||
             (last.rows == 0 && last.peak_bytes == row.peak_bytes);
    });
    if (one.rows++ == 0) {
      one.seconds.clear();
      one.peak_bytes = row.peak_bytes;
      if (row.model.find_first_not_of('.') != row.model.npos) {
        one.setup.model = std::string(row.model.substr(0, kLongestModel));
      }
    }
    one.seconds.push_back(row.seconds);
    lines_left_ = kLinesBeforeRows;
    log_.EndResult();
    return log_.Spend(1);
  }

  absl::Status Add(const std::string& method, Launch& one) {
    if (one.failure.empty() && !one.whole()) {
      const std::string cut = absl::StrCat(
          "line ", one.first_line, ": a launch is cut short before its mean");
      if (one.summary_began) {
        log_.Warn(cut);
        return absl::OkStatus();
      }
      one.failure = cut;
    }
    if (!one.failure.empty()) return log_.Fail(one.index, method, one.failure);
    const bool listed = !one.seconds.empty();
    if (!listed) {
      one.seconds = {one.median_seconds > 0 ? one.median_seconds
                                            : one.mean_ms.value_or(0) / 1e3};
    }
    ASSIGN_OR_RETURN(ReportedMetric latency,
                     MakeMetric(kLatency, std::move(one.seconds), "s"));
    latency.warm = true;
    latency.aggregate = !listed;
    RETURN_IF_ERROR(log_.Add(one.index, method, std::move(latency)));
    if (one.first_ms > 0) {
      ASSIGN_OR_RETURN(ReportedMetric first,
                       MakeMetric(kFirstInference, {one.first_ms}, "ms"));
      first.resolution = 1e6;
      RETURN_IF_ERROR(log_.Add(one.index, method, std::move(first)));
    }
    if (one.load_seconds > 0) {
      RETURN_IF_ERROR(
          log_.Add(one.index, method, kLoad, one.load_seconds, "s"));
    }
    if (one.peak_bytes == 0) return absl::OkStatus();
    return log_.Add(one.index, method, "peak_memory", one.peak_bytes, "bytes");
  }

  Log& log_;
  std::vector<Launch> launches_;
  int lines_left_ = kLinesBeforeRows;
};

constexpr LogFormat kLines = {kName, kMarks, OpenLogReader<PerfTestReader>};

}  // namespace

extern const Format kOrtPerfTestFormat = {.log = &kLines};

}  // namespace fleetprof
