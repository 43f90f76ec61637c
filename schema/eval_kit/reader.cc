// The console of an application of Arm's ML Embedded Evaluation Kit. Each
// profile in it is the mean of the inferences on one input.

#include "schema/log/reader.h"

#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/log/text.h"
#include "schema/npu/counters.h"

namespace fleetprof {
namespace {

constexpr absl::string_view kName = "eval-kit";
constexpr absl::string_view kProfile = "Profile for ";
constexpr absl::string_view kEnds = "Main loop terminated";
constexpr absl::string_view kBegins = "Processor internal clock:";
constexpr absl::string_view kInvokeFailed = "ERROR - Invoke failed";
constexpr absl::string_view kInferenceFailed = "ERROR - Inference failed";
constexpr absl::string_view kModelFailed = "ERROR - Failed to initialise model";
constexpr auto kMarks = std::to_array(
    {kProfile, kEnds, kBegins, kInvokeFailed, kInferenceFailed, kModelFailed});

constexpr int kMostLinesBetweenFigures = 50;
constexpr size_t kLongestLine = 1024;
constexpr size_t kMaxCounters = 512;
constexpr size_t kLongestEvent = 96;
constexpr double kLargestCount = 1e18;

struct Figure {
  std::string event;
  double value = 0;
};

// `rest` is "IDLE: 7 cycles", "IDLE cycles: 7" or "IDLE cycles total/ avg./
// min/ max: 14/ 7 / 6 / 8". Nothing if it is other text.
absl::StatusOr<std::optional<Figure>> ParseFigure(absl::string_view rest) {
  const absl::string_view label = rest.substr(0, rest.find(':'));
  const absl::string_view event = label.substr(0, label.find(' '));
  if (!SkipPast(":", &rest) || event.empty() || event.size() > kLongestEvent) {
    return std::nullopt;
  }
  const absl::string_view unit = label.size() > event.size() ? label : rest;
  if (!absl::StrContains(unit, " cycles") &&
      !absl::StrContains(unit, " beats")) {
    return std::nullopt;
  }
  if (absl::StrContains(label, "avg")) SkipPast("/", &rest);
  const std::optional<double> value = TakeFigure(&rest);
  if (!value || *value < 0 || *value > kLargestCount) {
    return Invalid("the counter ", Printable(event),
                   " lacks a number such as 1234");
  }
  return Figure{absl::AsciiStrToUpper(event), *value};
}

std::string CounterOf(const std::string& event) {
  if (event == "TOTAL") return std::string(npu::kNpuCycles);
  const bool of_npu = event == "ACTIVE" || event == "IDLE";
  return absl::StrCat(npu::kPmuPrefix, of_npu ? "NPU_" : "",
                      absl::StripPrefix(event, npu::kPmuPrefix));
}

class EvalKitReader : public LogReader {
 public:
  explicit EvalKitReader(Log* log) : log_(*log) {}

  absl::Status Read(const LogLine& line) override {
    absl::string_view text = absl::StripTrailingAsciiWhitespace(line.text);
    if (absl::StrContains(text, kEnds) || absl::StrContains(text, kBegins)) {
      Close();
      started_ = false;
      seen_ = true;
    } else if (SkipPast(kProfile, &text)) {
      Close();
      if (!absl::ConsumeSuffix(&text, ":")) return absl::OkStatus();
      text = absl::StripAsciiWhitespace(text);
      open_ =
          Profile{line.number, text == "Inference" ? "" : Shorten(text, 100)};
    } else if (absl::StrContains(text, kInvokeFailed) ||
               absl::StrContains(text, kInferenceFailed) ||
               absl::StrContains(text, kModelFailed)) {
      // Other programs have errors of this form too.
      if (!seen_) return absl::OkStatus();
      Close();
      return log_.Fail(
          Launch(), "",
          absl::StrCat("line ", line.number, ": ", Shorten(text, 300)));
    } else if (open_) {
      return ReadFigure(line, *open_);
    }
    return absl::OkStatus();
  }

  void EndOfRun() override {
    Close();
    started_ = false;
  }

  absl::Status Finish() override {
    Close();
    return absl::OkStatus();
  }

  size_t follows() const override { return open_ ? kLongestLine : 0; }
  LogRest rest() const override {
    return open_ ? LogRest::kCut : LogRest::kNothing;
  }

 private:
  struct Profile {
    uint64_t first_line = 0;
    std::string method;
    std::map<std::string, double> counters;
    int other_lines = 0;
  };

  uint32_t Launch() {
    if (!std::exchange(started_, true)) log_.StartLaunch(kName);
    return log_.launch();
  }

  absl::Status ReadFigure(const LogLine& line, Profile& profile) {
    absl::string_view text = absl::StripTrailingAsciiWhitespace(line.text);
    std::optional<Figure> figure;
    // With no end of line after it, a figure may lack its last digits.
    if (SkipPast("NPU ", &text) &&
        (line.ended || text.empty() || !absl::ascii_isdigit(text.back()))) {
      ASSIGN_OR_RETURN(figure, ParseFigure(text));
    }
    if (!figure) {
      if (++profile.other_lines > kMostLinesBetweenFigures) Close();
      return absl::OkStatus();
    }
    profile.other_lines = 0;
    profile.counters[CounterOf(figure->event)] = figure->value;
    if (profile.counters.size() > kMaxCounters) return TooManyCounters();
    // The total is the NPU's last figure.
    if (figure->event != "TOTAL") return absl::OkStatus();
    const Profile whole = std::move(profile);
    open_.reset();
    return Add(whole, std::llround(figure->value));
  }

  absl::Status Add(const Profile& profile, uint64_t cycles) {
    seen_ = true;
    TraceBuilder& builder = log_.builder(RawUnit::kCycles);
    const uint32_t block = builder.block_index();
    builder.AddSpan({builder.Intern({.name = std::string(npu::kNpuJob),
                                     .role = Role::kTotal})},
                    0, cycles);
    const absl::Status ended = builder.EndBlock({.name = "Execute",
                                                 .method = profile.method,
                                                 .kind = BlockKind::kInference,
                                                 .launch = Launch()});
    if (!ended.ok()) return absl::ResourceExhaustedError(ended.message());
    log_.EndResult();
    const auto count = [&](absl::string_view name, double value) {
      npu::CounterNamed(
          name, name == npu::kNpuCycles ? RawUnit::kCycles : RawUnit::kCount,
          &builder.trace())
          .samples.push_back({.block = block, .ticks = cycles, .value = value});
    };
    count(npu::kInferences, 1);
    for (const auto& [name, value] : profile.counters) count(name, value);
    if (builder.trace().counters.size() > kMaxCounters)
      return TooManyCounters();
    return log_.Spend(profile.counters.size());
  }

  static absl::Status TooManyCounters() {
    return absl::ResourceExhaustedError(
        absl::StrCat("the log has more than the limit of ", kMaxCounters,
                     " different counters"));
  }

  void Close() {
    if (open_ && (seen_ || !open_->counters.empty())) {
      log_.Warn(open_->first_line,
                "a profile is cut short, or is of no NPU: it lacks NPU TOTAL");
    }
    open_.reset();
  }

  Log& log_;
  std::optional<Profile> open_;
  bool seen_ = false;     // The log is surely the kit's.
  bool started_ = false;  // The application's launch is the log's present one.
};

constexpr LogFormat kLines = {kName, kMarks, OpenLogReader<EvalKitReader>};

}  // namespace

extern const Format kEvalKitFormat = {.log = &kLines};

}  // namespace fleetprof
