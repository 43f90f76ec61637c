// What ExecuTorch's LLM runners print: a PyTorchObserver line of time stamps
// for each generation, and before it the peak memory at each stage.

#include "schema/log/reader.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"
#include "schema/log/json.h"
#include "schema/log/text.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr absl::string_view kName = "llm-observer";
constexpr absl::string_view kObserver = "PyTorchObserver";
constexpr absl::string_view kMemory = "RSS after ";
constexpr auto kMarks = std::to_array({kObserver, kMemory});

struct Generation {
  double prompt_tokens = 0;
  double generated_tokens = 0;
  double load_start = 0;  // Both are 0 if the model was loaded beforehand.
  double load_end = 0;
  double start = 0;
  double prompt_end = 0;
  double first_token = 0;
  double end = 0;
  double units_per_second = 1000;
};

struct Key {
  const char* name;
  double Generation::* field;
  bool required = true;
};

constexpr auto kKeys = std::to_array<Key>({
    {"prompt_tokens", &Generation::prompt_tokens},
    {"generated_tokens", &Generation::generated_tokens},
    {"model_load_start_ms", &Generation::load_start, false},
    {"model_load_end_ms", &Generation::load_end, false},
    {"inference_start_ms", &Generation::start},
    {"prompt_eval_end_ms", &Generation::prompt_end},
    {"first_token_ms", &Generation::first_token},
    {"inference_end_ms", &Generation::end},
    {"SCALING_FACTOR_UNITS_PER_SECOND", &Generation::units_per_second, false},
});

absl::StatusOr<Generation> TakeGeneration(absl::string_view* text) {
  rapidjson::Document object;
  RETURN_IF_ERROR(TakeJsonObject(text, &object));
  Generation generation;
  for (const auto& [name, field, required] : kKeys) {
    const rapidjson::Value* const value = FindMember(object, name);
    if (value == nullptr && !required) continue;
    if (value == nullptr || !value->IsNumber() || !(value->GetDouble() >= 0)) {
      return Invalid("it lacks \"", name, "\" as a number from 0 up");
    }
    generation.*field = value->GetDouble();
  }
  if (generation.units_per_second < 1) {
    return Invalid("its scaling factor is below 1");
  }
  return generation;
}

class ObserverReader : public LogReader {
 public:
  explicit ObserverReader(Log* log) : log_(*log) {}

  absl::Status Read(const LogLine& line) override {
    const uint32_t process = LogcatProcess(line.text);
    RETURN_IF_ERROR(ReadMemory(line, process));
    // Generated text shares the line, and may hold any word.
    for (absl::string_view rest = line.text; SkipPast(kObserver, &rest);) {
      rest = absl::StripLeadingAsciiWhitespace(rest);
      if (!absl::StartsWith(rest, "{")) continue;
      ASSIGN_OR_RETURN(const Generation generation,
                       About(kObserver, TakeGeneration(&rest)));
      RETURN_IF_ERROR(Add(generation, process, line.number));
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    for (const auto& [process, stages] : unreported_) {
      RETURN_IF_ERROR(stages.finished ? AddUnreported(process, stages)
                                      : AddFailure(stages));
    }
    for (const auto& [launch, mib] : peaks_) {
      if (mib > 0) {
        RETURN_IF_ERROR(log_.Add(launch, "", "peak_memory", mib, "MiB"));
      }
    }
    return absl::OkStatus();
  }

  LogRest rest() const override {
    return unreported_.empty() ? LogRest::kNothing : LogRest::kCut;
  }

 private:
  // The memory lines of a generation whose own line has not come.
  struct Stages {
    uint64_t first_line = 0;
    double peak_mib = 0;
    bool finished = false;
  };

  absl::Status ReadMemory(const LogLine& line, uint32_t process) {
    absl::string_view stage = line.text;
    if (!SkipPast(kMemory, &stage) ||
        !absl::StrContains(stage, "MiB (0 if unsupported)")) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const double mib, RequireFigure(":", stage));
    RETURN_IF_ERROR(log_.Spend(1));
    const auto [entry, added] =
        unreported_.try_emplace(process, Stages{line.number});
    Stages& stages = entry->second;
    if (!added && absl::StartsWith(stage, "loading model")) {
      if (!stages.finished) RETURN_IF_ERROR(AddFailure(stages));
      // A warm-up finishes and prints no line, and its peak stays.
      stages = {line.number, stages.finished ? stages.peak_mib : 0};
    }
    stages.peak_mib = std::max(stages.peak_mib, mib);
    // In logcat, that is the last that a multimodal runner says.
    stages.finished |= absl::StartsWith(stage, "finishing") ||
                       (process != 0 && absl::StartsWith(stage, "multimodal"));
    return absl::OkStatus();
  }

  absl::Status AddFailure(const Stages& stages) {
    return log_.Fail(log_.StartLaunch(kName), "",
                     absl::StrCat("line ", stages.first_line,
                                  ": a generation began and never finished"));
  }

  absl::Status AddUnreported(uint32_t process, const Stages& stages) {
    log_.Warn(stages.first_line,
              "a generation has no PyTorchObserver line, so it gives only its "
              "memory; capture the runner's standard output too");
    const auto known = launches_.lower_bound({process, 0});
    const bool again =
        known != launches_.end() && known->first.first == process;
    NotePeak(again ? known->second : log_.StartLaunch(kName), stages);
    return log_.Spend(1);
  }

  void NotePeak(uint32_t launch, const Stages& stages) {
    peaks_[launch] = std::max(peaks_[launch], stages.peak_mib);
  }

  absl::Status Add(const Generation& given, uint32_t process, uint64_t line) {
    const auto [entry, added] =
        launches_.try_emplace({process, given.load_start});
    if (added) entry->second = log_.StartLaunch(kName);
    const uint32_t launch = entry->second;
    RETURN_IF_ERROR(log_.Spend(1));
    if (const auto stages = unreported_.extract(process)) {
      NotePeak(launch, stages.mapped());
    }
    const double tick = 1 / given.units_per_second;
    const auto add = [&](absl::string_view name, double from, double to,
                         std::optional<double> tokens = {}) -> absl::Status {
      if (tokens == 0) return absl::OkStatus();
      if (to <= from) {
        log_.Warn(line, absl::StrCat("it gives no ", name,
                                     ", since that interval is not positive"));
        return absl::OkStatus();
      }
      const double seconds = (to - from) / given.units_per_second;
      if (tokens)
        return log_.Add(launch, "", name, *tokens / seconds, "tokens/s");
      ASSIGN_OR_RETURN(ReportedMetric metric,
                       MakeMetric(name, {(to - from) * (tick * 1e9)}, "ns"));
      metric.resolution = tick * 1e9;
      return log_.Add(launch, "", std::move(metric));
    };
    if (added && !log_.Continues(launch) && given.load_end > 0) {
      RETURN_IF_ERROR(add(kLoad, given.load_start, given.load_end));
    }
    RETURN_IF_ERROR(add("time_to_first_token", given.start, given.first_token));
    RETURN_IF_ERROR(add("prefill_rate", given.start, given.prompt_end,
                        given.prompt_tokens));
    // `generated_tokens` already leaves out the one that prefill made.
    RETURN_IF_ERROR(add("decode_rate", given.prompt_end, given.end,
                        given.generated_tokens));
    log_.EndResult();
    return absl::OkStatus();
  }

  Log& log_;
  // By process, 0 if unknown, and the start of the load.
  std::map<std::pair<uint32_t, double>, uint32_t> launches_;
  std::map<uint32_t, Stages> unreported_;  // By process.
  std::map<uint32_t, double> peaks_;       // By launch.
};

constexpr LogFormat kLines = {kName, kMarks, OpenLogReader<ObserverReader>};

}  // namespace

extern const Format kLlmObserverFormat = {.log = &kLines};

}  // namespace fleetprof
