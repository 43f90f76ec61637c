#include "schema/console_log/pmu_report.h"

#include <array>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "schema/log/text.h"

namespace fleetprof::console_log {
namespace {

constexpr uint32_t kMaxCounters = 32;
constexpr uint32_t kMaxDelegates = 64;
constexpr size_t kMaxPmuEventNameBytes = 96;

struct Figure {
  absl::string_view label;
  std::optional<uint64_t> PmuReport::* field;
};

constexpr auto kFigures = std::to_array<Figure>({
    {"NPU Inferences", &PmuReport::inferences},
    {"NPU delegations", &PmuReport::delegations},
    {"Operator(s) total", &PmuReport::backend_cpu_cycles},
    {"Inference runtime", &PmuReport::runtime_cpu_cycles},
    {"cpu_wait_for_npu_cntr", &PmuReport::cpu_wait_cycles},
});

std::optional<uint64_t> TakeNumber(absl::string_view* text) {
  *text = absl::StripLeadingAsciiWhitespace(*text);
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(text->data(), text->data() + text->size(), number);
  if (error != std::errc()) return std::nullopt;
  text->remove_prefix(end - text->data());
  return number;
}

// The N of " : N cycles". "1,234" and "0x10" are not what a runner prints.
std::optional<uint64_t> ValueIn(absl::string_view rest) {
  rest = absl::StripLeadingAsciiWhitespace(rest);
  if (!absl::ConsumePrefix(&rest, ":")) return std::nullopt;
  const std::optional<uint64_t> value = TakeNumber(&rest);
  return rest.empty() || absl::ascii_isspace(rest[0]) ? value : std::nullopt;
}

ReportLine SetFigure(absl::string_view rest, std::optional<uint64_t>* figure) {
  const std::optional<uint64_t> value = ValueIn(rest);
  if (!value) return ReportLine::kOther;
  if (figure->has_value()) return ReportLine::kNextReport;
  *figure = value;
  return ReportLine::kAdded;
}

// `rest` is " : N", and may go on " (X.XX per inference)".
ReportLine SetNpuCycles(absl::string_view rest, PmuReport* report) {
  const ReportLine result = SetFigure(rest, &report->pmu.cycles);
  if (result != ReportLine::kAdded || !SkipPast("(", &rest)) return result;
  const uint64_t each = TakeNumber(&rest).value_or(0);
  if (each > 0 && SkipPast("per inference", &rest)) {
    report->implied_inferences = *report->pmu.cycles / each;
  }
  return result;
}

// `rest` is "K : N".
ReportLine SetCounter(absl::string_view rest, PmuValues* values) {
  const std::optional<uint64_t> counter = TakeNumber(&rest);
  const std::optional<uint64_t> value = ValueIn(rest);
  if (!counter || *counter >= kMaxCounters || !value) return ReportLine::kOther;
  return values->counters.emplace(*counter, *value).second
             ? ReportLine::kAdded
             : ReportLine::kNextReport;
}

// `rest` is "D PMU cycles: N" or "D PMU counter K: N".
ReportLine SetDelegateFigure(absl::string_view rest, PmuReport* report) {
  const std::optional<uint64_t> delegate = TakeNumber(&rest);
  if (!delegate || *delegate >= kMaxDelegates) return ReportLine::kOther;
  if (SkipPast("PMU cycles", &rest)) {
    return SetFigure(rest, &report->delegates[*delegate].cycles);
  }
  if (SkipPast("PMU counter", &rest)) {
    return SetCounter(rest, &report->delegates[*delegate]);
  }
  return ReportLine::kOther;
}

ReportLine SetEventNames(absl::string_view rest, PmuReport* report) {
  if (!report->event_names.empty()) return ReportLine::kNextReport;
  // The runner cuts a message at 255 bytes, which can be inside a name.
  size_t end = rest.find(']');
  if (end == absl::string_view::npos) end = rest.rfind(',');
  if (end == absl::string_view::npos) return ReportLine::kOther;
  for (const absl::string_view name :
       absl::StrSplit(rest.substr(0, end), ',')) {
    if (report->event_names.size() == kMaxCounters) break;
    report->event_names.emplace_back(
        absl::StripAsciiWhitespace(name).substr(0, kMaxPmuEventNameBytes));
  }
  return ReportLine::kAdded;
}

}  // namespace

ReportLine AddReportLine(absl::string_view line, PmuReport* report) {
  if (SkipPast("PMU Events:", &line)) {
    return SkipPast("[", &line) ? SetEventNames(line, report)
                                : ReportLine::kOther;
  }
  if (SkipPast("ethosu_pmu_cycle_cntr", &line)) {
    return SetNpuCycles(line, report);
  }
  if (SkipPast("ethosu_pmu_cntr", &line)) return SetCounter(line, &report->pmu);
  if (SkipPast("Ethos-U delegate", &line)) {
    return SetDelegateFigure(line, report);
  }
  // The line after it repeats the number, and then takes over.
  if (SkipPast("ethos-u : cycle_cnt", &line)) {
    return SetFigure(line, &report->backend_cpu_cycles);
  }
  for (const auto& [label, field] : kFigures) {
    if (!SkipPast(label, &line)) continue;
    const bool repeats =
        field == &PmuReport::backend_cpu_cycles && !report->runtime_cpu_cycles;
    if (repeats && ValueIn(line)) report->backend_cpu_cycles.reset();
    // These follow one another, so the first after the last starts anew.
    if (report->pmu.cycles && field == &PmuReport::inferences &&
        ValueIn(line)) {
      return ReportLine::kNextReport;
    }
    return SetFigure(line, &(report->*field));
  }
  return ReportLine::kOther;
}

}  // namespace fleetprof::console_log
