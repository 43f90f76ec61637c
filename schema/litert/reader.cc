// The log of LiteRT's (TensorFlow Lite's) `benchmark_model`.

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
#include "base/status.h"
#include "schema/litert/profile.h"
#include "schema/log/setups.h"
#include "schema/log/text.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace litert {
namespace {

constexpr absl::string_view kName = "litert";
constexpr absl::string_view kStarting = "STARTING!";
constexpr absl::string_view kGraph = "Graph: [";
constexpr absl::string_view kThreads = "#threads used for CPU inference: [";
constexpr absl::string_view kApplied = "Explicitly applied ";
constexpr absl::string_view kDefaultDelegate = "XNNPACK delegate for CPU";
constexpr absl::string_view kRunning = "Running benchmark for at least";
constexpr absl::string_view kLastCall = " curr=";
constexpr absl::string_view kTimings = "nference timings in us:";
constexpr absl::string_view kGrowth = "from the start of the tool (MB): init=";
constexpr absl::string_view kOldGrowth = "Peak memory footprint (MB): init=";
constexpr absl::string_view kPeak = "via periodic monitoring:";
constexpr absl::string_view kFailed = "Benchmarking failed.";
// The newer tool's results.
constexpr absl::string_view kInitialization = "Model initialization:";
constexpr absl::string_view kWarmup = "Warmup (first):";
constexpr absl::string_view kAverage = "Inference (avg):";
constexpr absl::string_view kNewGrowth = "Overall footprint:";
constexpr absl::string_view kNewPeak = "Peak memory:";
// The profile.
constexpr absl::string_view kProfile = "Profiling Info for Regular Benchmark";
constexpr absl::string_view kOtherProfile = "Profiling Info for Benchmark Init";
constexpr absl::string_view kSubgraph = "Subgraph (index:";
constexpr absl::string_view kDelegateInternal = "Delegate internal:";
constexpr absl::string_view kRunOrder = "= Run Order =";

constexpr auto kMarks = std::to_array<absl::string_view>({kStarting,
                                                          kGraph,
                                                          kThreads,
                                                          kApplied,
                                                          kDefaultDelegate,
                                                          kRunning,
                                                          kLastCall,
                                                          kTimings,
                                                          kGrowth,
                                                          kOldGrowth,
                                                          kPeak,
                                                          kFailed,
                                                          kInitialization,
                                                          kWarmup,
                                                          kAverage,
                                                          kNewGrowth,
                                                          kNewPeak,
                                                          kProfile,
                                                          kOtherProfile,
                                                          kSubgraph,
                                                          kDelegateInternal,
                                                          kRunOrder,
                                                          "Use gpu: [1]",
                                                          "Use NNAPI: [1]",
                                                          "Use xnnpack: [1]",
                                                          "Use Hexagon: [1]",
                                                          "Use CoreML: [1]"});

constexpr size_t kLongestWord = 120;
constexpr int kMostLinesBetweenRows = 200;
constexpr double kLongestUs = 1e12;

// In the order in which a launch reaches them.
enum class Stage : uint8_t { kLoading, kWarmUp, kMeasuring, kTimed, kProfiled };

struct Launch {
  uint32_t index = 0;
  uint64_t first_line = 0;
  Stage stage = Stage::kLoading;
  Setup setup;
  std::string failure;
  // In microseconds and MiB, and 0 if not given.
  double load = 0;
  double first = 0;
  double mean = 0;
  double median = 0;
  double growth = 0;
  double peak = 0;
  std::vector<Row> rows;
};

std::string Until(absl::string_view ends, absl::string_view text) {
  return std::string(
      text.substr(0, std::min(text.find_first_of(ends), kLongestWord)));
}

class LiteRtReader : public LogReader {
 public:
  explicit LiteRtReader(Log* log) : log_(*log) {}

  absl::Status Read(const LogLine& line) override {
    const auto has = [&line](absl::string_view mark) {
      return absl::StrContains(line.text, mark);
    };
    if (table_line_ != 0) {
      if (!has(kStarting) && !has(kRunning) && !has(kFailed) &&
          !has(kProfile)) {
        return ReadTableLine(line);
      }
      DropProfile();
    }
    if (has(kStarting)) {
      starting_ = true;
    } else if (has(kGraph)) {
      return ReadGraph(line);
    } else if (has(kRunning)) {
      const bool warm = Is(Stage::kWarmUp);
      RETURN_IF_ERROR(Reach(warm ? Stage::kMeasuring : Stage::kWarmUp, line));
      launch().mean = launch().median = 0;
    } else if (has(kTimings)) {
      return ReadTimings(line);
    } else if (has(kProfile)) {
      RETURN_IF_ERROR(Reach(Stage::kProfiled, line));
      table_ = Table::kPrimary;
      profile_begun_ = true;
      log_.EndResult();
    } else if (has(kFailed)) {
      if (starting_) RETURN_IF_ERROR(Reach(Stage::kLoading, line));
      if (launches_.empty()) return absl::OkStatus();
      launch().failure = absl::StrCat("line ", line.number, ": ", kFailed);
      log_.EndResult();
    } else if (has(kLastCall)) {
      if (!has("Timings (") && !has("Memory (")) ReadPhase(line);
    } else if (!launches_.empty()) {
      ReadSetup(line.text);
      ReadProfileHeading(line);
      return ReadResult(line);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    if (table_line_ != 0) DropProfile();
    Setups setups;
    for (const Launch& one : launches_) setups.Add(one.setup);
    setups.SetLabels(&log_);
    for (Launch& one : launches_) {
      RETURN_IF_ERROR(Add(setups.MethodOf(one.setup), one));
    }
    return absl::OkStatus();
  }

  size_t follows() const override { return table_line_ == 0 ? 0 : kMiB; }

  LogRest rest() const override {
    if (launches_.empty()) return LogRest::kNothing;
    const Launch& last = launches_.back();
    if (!last.failure.empty()) return LogRest::kNothing;
    return last.stage < Stage::kTimed || profile_begun_ || table_line_ != 0
               ? LogRest::kCut
               : LogRest::kDoubtful;
  }

 private:
  Launch& launch() { return launches_.back(); }
  bool Is(Stage stage) const {
    return !launches_.empty() && launches_.back().stage == stage;
  }

  // The Android app prints no kStarting, so going back begins a launch too.
  absl::Status Reach(Stage stage, const LogLine& line) {
    if (std::exchange(starting_, false) || launches_.empty() ||
        stage <= launch().stage || !launch().failure.empty()) {
      launches_.push_back({log_.StartLaunch(kName), line.number});
      table_.reset();
    }
    launch().stage = stage;
    profile_begun_ = false;
    return log_.Spend(1);
  }

  absl::Status ReadGraph(const LogLine& line) {
    absl::string_view path = line.text;
    SkipPast(kGraph, &path);
    path = path.substr(0, path.rfind(']'));
    if (!starting_ && !absl::EndsWith(path, "lite")) return absl::OkStatus();
    RETURN_IF_ERROR(Reach(Stage::kLoading, line));
    if (absl::StartsWith(path, "fd:")) return absl::OkStatus();
    path.remove_prefix(path.find_last_of("/\\") + 1);
    launch().setup.model = Until("", path.substr(0, path.rfind('.')));
    return absl::OkStatus();
  }

  // The delegate that was asked for is named before any that stands in for it.
  void ReadSetup(absl::string_view text) {
    if (!Is(Stage::kLoading)) return;
    Setup& setup = launch().setup;
    if (SkipPast(kThreads, &text)) {
      setup.settings = "threads=" + Until("]", text);
    } else if (!setup.backend.empty()) {
      return;
    } else if (absl::StrContains(text, kDefaultDelegate)) {
      setup.backend = "xnnpack";
    } else if (SkipPast(kApplied, &text) || SkipPast("Use ", &text)) {
      setup.backend = absl::AsciiStrToLower(Until(" :", text));
    }
  }

  // "count=2 first=9 curr=7 min=7 max=9 avg=8 std=1", or "count=1 curr=7". The
  // last before the timings is of the measured calls.
  void ReadPhase(const LogLine& line) {
    if (!FigureAfter("count=", line.text)) return;
    const double median = FigureAfter(" median=", line.text).value_or(0);
    if (!Is(Stage::kWarmUp) && !Is(Stage::kMeasuring)) {
      stray_median_ = median;
      return;
    }
    launch().median = median;
    launch().mean =
        FigureAfter(" avg=", line.text)
            .value_or(FigureAfter(kLastCall, line.text).value_or(0));
  }

  absl::Status ReadTimings(const LogLine& line) {
    const bool announced = Is(Stage::kWarmUp) || Is(Stage::kMeasuring);
    RETURN_IF_ERROR(Reach(Stage::kTimed, line));
    log_.EndResult();
    Launch& one = launch();
    const double stray_median = std::exchange(stray_median_, 0);
    if (!announced) one.median = stray_median;
    const double phase_mean = std::exchange(one.mean, 0);
    // What a logger puts before it can hold any word, such as "jetson-nano".
    absl::string_view timings = line.text;
    SkipPast(kTimings, &timings);
    ASSIGN_OR_RETURN(one.load, RequireFigure("Init:", timings));
    one.first = FigureAfter("First inference:", timings).value_or(0);
    if (absl::StrContains(timings, "nan")) return absl::OkStatus();
    absl::string_view label = kAverage;
    for (const char* old : {", Inference:", "no stats:"}) {
      if (absl::StrContains(timings, old)) label = old;
    }
    ASSIGN_OR_RETURN(one.mean, RequireFigure(label, timings));
    // The two are the same figure, but this one may lack its last digits.
    if (!line.ended && phase_mean > 0) one.mean = phase_mean;
    return absl::OkStatus();
  }

  absl::Status ReadResult(const LogLine& line) {
    const auto set = [&line](absl::string_view label, double factor,
                             double* field) {
      if (const auto figure = FigureAfter(label, line.text)) {
        *field = *figure * factor;
      }
    };
    const absl::string_view text = line.text;
    if (Is(Stage::kMeasuring)) {
      set(kInitialization, 1e3, &launch().load);
      set(kWarmup, 1e3, &launch().first);
      if (!absl::StrContains(text, kAverage)) return absl::OkStatus();
      // The phase's own line has more digits.
      if (launch().mean == 0) set(kAverage, 1e3, &launch().mean);
      log_.EndResult();
      return Reach(Stage::kTimed, line);
    }
    if (!Is(Stage::kTimed)) return absl::OkStatus();
    if (absl::StrContains(text, "(MB): init=")) {
      set("overall=", 1, &launch().growth);
    }
    set(kNewGrowth, 1, &launch().growth);
    set(kPeak, 1, &launch().peak);
    set(kNewPeak, 1, &launch().peak);
    return absl::OkStatus();
  }

  void ReadProfileHeading(const LogLine& line) {
    if (absl::StrContains(line.text, kOtherProfile)) {
      table_.reset();
      profile_begun_ = true;
    }
    if (!table_) return;
    if (absl::StrContains(line.text, kSubgraph)) table_ = Table::kSubgraph;
    if (absl::StrContains(line.text, kDelegateInternal)) {
      table_ = Table::kDelegate;
    }
    if (!absl::StrContains(line.text, kRunOrder)) return;
    table_line_ = line.number;
    profile_begun_ = false;
    columns_.reset();
    lines_since_row_ = 0;
  }

  absl::Status ReadTableLine(const LogLine& line) {
    if (absl::StrContains(line.text, "= Top by ") ||
        absl::StrContains(line.text, "Number of nodes executed") ||
        absl::StrContains(line.text, "Timings (microseconds)")) {
      if (!columns_) DropProfile();
      table_line_ = 0;
      return absl::OkStatus();
    }
    std::optional<Row> row;
    if (!columns_) {
      columns_ = Columns::FromHeader(line.text);
    } else if (line.ended) {
      ASSIGN_OR_RETURN(row, columns_->Parse(line.text));
    }
    if (!row) {
      if (++lines_since_row_ > kMostLinesBetweenRows) DropProfile();
      return absl::OkStatus();
    }
    lines_since_row_ = 0;
    row->table = table_.value_or(Table::kPrimary);
    RETURN_IF_ERROR(log_.Spend(1, row->name));
    RETURN_IF_ERROR(log_.Spend(0, row->type));
    launch().rows.push_back(*std::move(row));
    return absl::OkStatus();
  }

  // Half a table would show its missing operators as gone.
  void DropProfile() {
    log_.Warn(std::exchange(table_line_, 0),
              "the table of operators is cut short or has no known header, "
              "so it is left out");
    launch().rows.clear();
    table_.reset();
  }

  absl::Status Add(const std::string& method, Launch& one) {
    const std::string at = absl::StrCat("line ", one.first_line, ": ");
    if (one.stage < Stage::kTimed && one.failure.empty()) {
      one.failure = at + "a launch is cut short: it stops before its timings";
    }
    if (!one.failure.empty()) return log_.Fail(one.index, method, one.failure);
    const uint64_t operators_ns = SumOfOperators(one.rows);
    if (one.mean == 0 && operators_ns > 0) {
      // An earlier run of the same launch has given its timings.
      if (log_.Continues(one.index)) return absl::OkStatus();
      one.mean = static_cast<double>(operators_ns) / 1e3;
      log_.Warn(
          "a profile with no timings before it gives the sum of its operators "
          "as its latency");
    }
    if (one.mean <= 0 || one.mean > kLongestUs) {
      log_.Warn(at + "a launch timed no inference");
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(
        ReportedMetric latency,
        MakeMetric(kLatency, {one.median > 0 ? one.median : one.mean}, "us"));
    latency.aggregate = true;
    RETURN_IF_ERROR(log_.Add(one.index, method, std::move(latency)));
    for (const auto& [name, value, unit] :
         {std::tuple(kLoad, one.load, "us"),
          {kFirstInference, one.first, "us"},
          {"peak_memory", one.peak, "MiB"},
          {"memory_growth", one.growth, "MiB"}}) {
      if (value > 0)
        RETURN_IF_ERROR(log_.Add(one.index, method, name, value, unit));
    }
    if (operators_ns == 0) return absl::OkStatus();
    TraceBuilder& builder = log_.builder(RawUnit::kNanoseconds);
    AddSpans(one.rows,
             std::max<uint64_t>(operators_ns, std::llround(one.mean * 1e3)),
             &builder);
    return builder.EndBlock({.name = "Mean inference",
                             .method = method,
                             .kind = BlockKind::kInference,
                             .mean = true,
                             .launch = one.index});
  }

  Log& log_;
  std::vector<Launch> launches_;
  bool starting_ = false;       // The next sign of a launch is of a new one.
  double stray_median_ = 0;     // Of a log that lacks the kRunning lines.
  bool profile_begun_ = false;  // Its first table is still to come.
  std::optional<Table> table_;  // What the next table of this profile is.
  uint64_t table_line_ = 0;     // Of the open table, or 0.
  std::optional<Columns> columns_;
  int lines_since_row_ = 0;
};

constexpr LogFormat kLines = {kName, kMarks, OpenLogReader<LiteRtReader>};

}  // namespace
}  // namespace litert

extern const Format kLiteRtFormat = {.log = &litert::kLines};

}  // namespace fleetprof
