#include "analysis/compare/warnings.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/metrics/table.h"

namespace fleetprof {
namespace {

constexpr double kNotableCelsius = 5;
constexpr double kNotableClockRatio = 1.05;
constexpr size_t kMostNamed = 5;

using Launches = std::vector<const Launch*>;

// Those of one side that were weighed.
Launches LaunchesOf(const Lineup& lineup, bool base) {
  Launches launches;
  for (const Lineup::Entry& entry : lineup) {
    if (entry.in_base == base) launches.push_back(&entry.launch());
  }
  return launches;
}

// "a, b and 3 more".
template <typename Texts>
std::string ListSome(const Texts& texts) {
  std::vector<std::string> shown;
  for (const std::string& text : texts) {
    if (shown.size() == kMostNamed) break;
    shown.push_back(text.empty() ? "(no label)" : text);
  }
  std::string list = absl::StrJoin(shown, ", ");
  const size_t rest = static_cast<size_t>(texts.size()) - shown.size();
  if (rest > 0) absl::StrAppend(&list, " and ", rest, " more");
  return list;
}

// The values that `read` gives for a side's launches, but for empty ones.
template <typename Read>
std::set<std::string> Distinct(const Launches& launches, Read read) {
  std::set<std::string> values;
  for (const Launch* launch : launches) {
    values.insert(std::invoke(read, *launch));
  }
  values.erase("");
  return values;
}

std::string TracingName(const Launch& launch) {
  if (launch.tracing_level == v1::TRACING_LEVEL_UNSPECIFIED) return "";
  return absl::AsciiStrToLower(absl::StripPrefix(
      v1::TracingLevel_Name(launch.tracing_level), "TRACING_LEVEL_"));
}

// Each device's mean of a condition, over the launches that report it.
std::map<std::string, Moments> ByDevice(
    const Launches& launches, std::optional<double> Launch::* condition) {
  std::map<std::string, Moments> devices;
  for (const Launch* launch : launches) {
    const std::optional<double>& value = launch->*condition;
    if (value.has_value()) devices[launch->device].Add(*value);
  }
  return devices;
}

// The first and last of a side's times, if every launch has one.
std::optional<std::pair<absl::Time, absl::Time>> PeriodOf(
    const Launches& launches, std::optional<absl::Time> Launch::* clock) {
  std::pair period(absl::InfiniteFuture(), absl::InfinitePast());
  for (const Launch* launch : launches) {
    const std::optional<absl::Time>& time = launch->*clock;
    if (!time.has_value()) return std::nullopt;
    period = {std::min(period.first, *time), std::max(period.second, *time)};
  }
  return period;
}

// Looks at one cell that both sides have.
class CellInspector {
 public:
  CellInspector(const Ruling& ruling, const v1::CellComparison& result)
      : match_(ruling.match),
        result_(result),
        base_(LaunchesOf(ruling.lineup, true)),
        head_(LaunchesOf(ruling.lineup, false)),
        paired_by_name_(ruling.lineup.device_count() > 1) {}

  std::vector<std::string> Inspect() && {
    CheckMatching();
    CheckSide(*match_.base, result_.base(), "base");
    CheckSide(*match_.head, result_.head(), "head");
    CheckSetting(TracingName, "tracing level");
    CheckTicks();
    for (const v1::MetricComparison& metric : result_.metrics()) {
      if (metric.has_base() && !metric.has_head() && !metric.blocks() &&
          metric.role() == v1::MetricComparison::ROLE_GUARD) {
        Warn("only the base has ", metric.name(), ", so it is not judged");
      }
    }
    if (result_.deterministic()) {
      CheckRepeatable(*match_.base);
      CheckRepeatable(*match_.head);
    } else {
      CheckInterleaving();
      CheckConditions();
    }
    return std::move(found_);
  }

 private:
  absl::string_view headline() const {
    return match_.head->Headline(match_.base);
  }

  template <typename... Parts>
  void Warn(const Parts&... parts) {
    found_.push_back(absl::StrCat(parts...));
  }

  void CheckMatching() {
    if (match_.guessed) {
      Warn(
          "the sides have different events or no method in common, and were "
          "taken for one method; give both a `method` label to be sure");
    }
    if (result_.phase() == v1::PHASE_FIRST &&
        FindComparison(result_, kNpuCycles) == nullptr) {
      Warn("a side has no steady state, so first inferences are compared");
    }
    const std::set<std::string> base_runs = Distinct(base_, &Launch::run_id);
    const auto both = std::ranges::count_if(head_, [&](const Launch* launch) {
      return base_runs.contains(launch->run_id);
    });
    if (both > 0) {
      Warn("both sides select the same ", Counted(both, "launch", "launches"));
    }
  }

  void CheckSide(const Case& own, const v1::CellSide& side,
                 absl::string_view name) {
    if (!side.unshared_devices().empty() && paired_by_name_ &&
        result_.pairing() != v1::PAIRING_UNPAIRED) {
      Warn("left out devices that only the ", name,
           " ran on: ", ListSome(side.unshared_devices()));
    }
    if (side.set_aside_count() > 0) {
      Warn("left out ", Counted(side.set_aside_count(), "launch", "launches"),
           " of the ", name,
           result_.pair_count() > 0 ? " in no pair"
                                    : " from other times, since enough ran "
                                      "together with the other side's");
    }
    const Series* const series = own.Find(headline());
    const auto without =
        series == nullptr
            ? 0
            : std::ranges::count_if(series->values, [](double value) {
                return std::isnan(value);
              });
    if (without > side.failed_count()) {
      Warn("the ", name, " has no ", headline(), " in ",
           Counted(without, "launch", "launches"));
    }
    std::set<size_t> lengths;
    if (!own.operators.empty()) {
      for (const OperatorTimes& times : own.operators.rbegin()->second) {
        if (times.list != nullptr) lengths.insert(times.list->size());
      }
    }
    if (lengths.size() > 1) {
      Warn("the ", name,
           "'s launches ran different operators; those of most launches stand "
           "for it");
    }
  }

  template <typename Read>
  void CheckSetting(Read read, absl::string_view name) {
    const std::set<std::string> base = Distinct(base_, read);
    const std::set<std::string> head = Distinct(head_, read);
    if (base.empty() || head.empty() || base == head) return;
    Warn("the ", name, " differs: ", ListSome(base), " in the base, ",
         ListSome(head), " in the head");
  }

  void CheckTicks() {
    const Series* const base = match_.base->Find(headline());
    const Series* const head = match_.head->Find(headline());
    if (base == nullptr || head == nullptr || base->tick == head->tick) return;
    const std::string unit = " " + UnitName(head->kind.unit);
    Warn("the clock's tick differs: ", FormatExact(base->tick), unit,
         " in the base, ", FormatExact(head->tick), unit, " in the head");
  }

  void CheckRepeatable(const Case& side) {
    const v1::MetricComparison* metric = FindComparison(result_, headline());
    if (metric == nullptr) return;
    double least = INFINITY;
    double most = 0;
    for (const double value : side.Find(headline())->values) {
      least = std::fmin(least, value);
      most = std::fmax(most, value);
    }
    if (most > least * (1 + metric->margin())) {
      Warn(
          "launches of one side differ by more than the margin, so they are "
          "not deterministic and the verdict is not to be trusted");
    }
  }

  void CheckInterleaving() {
    if (base_.size() < 2 || head_.size() < 2) return;
    for (const auto clock : {&Launch::device_time, &Launch::receive_time}) {
      const auto base = PeriodOf(base_, clock);
      const auto head = PeriodOf(head_, clock);
      if (!base.has_value() || !head.has_value()) continue;
      if (base->second < head->first || head->second < base->first) {
        Warn("the sides were not interleaved, going by ",
             clock == &Launch::device_time ? "device time" : "time of receipt",
             "; a device that drifted in between looks like a change");
      }
      return;
    }
  }

  // Calls `check` with a device's name and its mean on each side. Unpaired
  // sides are looked at as wholes.
  template <typename Check>
  void ForEachDevice(std::optional<double> Launch::* condition, Check check) {
    const auto base = ByDevice(base_, condition);
    const auto head = ByDevice(head_, condition);
    if (result_.pairing() != v1::PAIRING_UNPAIRED) {
      for (const auto& [device, values] : base) {
        const auto other = head.find(device);
        if (other == head.end()) continue;
        check(device.empty() ? "the device" : device, values.mean(),
              other->second.mean());
      }
    } else if (!base.empty() && !head.empty()) {
      Moments base_means;
      Moments head_means;
      for (const auto& [device, values] : base) base_means.Add(values.mean());
      for (const auto& [device, values] : head) head_means.Add(values.mean());
      check("the devices' mean", base_means.mean(), head_means.mean());
    }
  }

  void CheckConditions() {
    std::vector<std::string> heat;
    ForEachDevice(&Launch::temperature_celsius, [&](const std::string& device,
                                                    double base, double head) {
      if (std::abs(head - base) < kNotableCelsius) return;
      heat.push_back(absl::StrCat(device, " from ", std::round(base), " to ",
                                  std::round(head), " °C"));
    });
    if (!heat.empty()) Warn("the temperature differs: ", ListSome(heat));
    std::vector<std::string> clocks;
    ForEachDevice(&Launch::cpu_hz, [&](const std::string& device, double base,
                                       double head) {
      if (std::max(base, head) <= std::min(base, head) * kNotableClockRatio) {
        return;
      }
      clocks.push_back(absl::StrCat(device, " from ", std::round(base / 1e6),
                                    " to ", std::round(head / 1e6), " MHz"));
    });
    if (!clocks.empty()) Warn("the CPU clock differs: ", ListSome(clocks));
    CheckSetting(&Launch::governor, "CPU governor");
  }

  const Match& match_;
  const v1::CellComparison& result_;
  const Launches base_;
  const Launches head_;
  const bool paired_by_name_;
  std::vector<std::string> found_;
};

// With what keeps it apart from a cell of the same name on the other side.
std::string NameOfLoneCase(const CaseKey& key) {
  std::vector<std::string> marks;
  if (!key.signature.empty()) marks.push_back("events " + key.signature);
  if (!key.traced) marks.emplace_back("untraced");
  if (key.unit != v1::UNIT_NANOSECONDS) marks.push_back(UnitName(key.unit));
  if (marks.empty()) return NameOfCase(key);
  return absl::StrCat(NameOfCase(key), " (", absl::StrJoin(marks, ", "), ")");
}

}  // namespace

std::vector<std::string> WarnOfDifferences(const Judgement& judgement,
                                           const v1::CompareResponse& answer) {
  std::vector<std::string> base_only;
  std::vector<std::string> head_only;
  std::map<std::string, std::set<std::string>> cells_by_warning;
  std::set<std::string> shared;
  for (int i = 0; i < answer.cells_size(); ++i) {
    const Ruling& ruling = judgement.rulings[i];
    const auto& [base, head, guessed] = ruling.match;
    if (base == nullptr || head == nullptr) {
      if (base != nullptr) base_only.push_back(NameOfLoneCase(base->key));
      if (head != nullptr) head_only.push_back(NameOfLoneCase(head->key));
      continue;
    }
    const std::string name = NameOfCase(KeyOf(ruling.cell));
    shared.insert(name);
    for (const std::string& warning :
         CellInspector(ruling, answer.cells(i)).Inspect()) {
      cells_by_warning[warning].insert(name);
    }
  }
  std::vector<std::string> warnings;
  if (!base_only.empty()) {
    warnings.push_back("only the base has " + ListSome(base_only));
  }
  if (!head_only.empty()) {
    warnings.push_back("only the head has " + ListSome(head_only));
  }
  for (const auto& [warning, names] : cells_by_warning) {
    warnings.push_back(names == shared
                           ? warning
                           : absl::StrCat(ListSome(names), ": ", warning));
  }
  return warnings;
}

std::vector<std::string> WarnOfIdleSettings(const Policy& policy,
                                            const v1::CompareResponse& answer) {
  std::set<std::string> idle;
  std::set<std::string> budgeted;
  for (const Policy::Entry& entry : policy.entries) {
    for (const auto& [name, setting] : entry.metrics) {
      idle.insert(name);
      if (setting.budget) budgeted.insert(name);
    }
  }
  for (const Policy::Acceptance& one : policy.acceptances) {
    idle.insert(one.metric);
  }
  std::erase_if(idle, [&](const std::string& name) {
    return (FindMetric(name) != nullptr && !budgeted.contains(name)) ||
           std::ranges::any_of(answer.cells(), [&](const auto& cell) {
             return FindComparison(cell, name) != nullptr;
           });
  });
  if (idle.empty()) return {};
  return {"the policy names metrics that no case has: " + ListSome(idle)};
}

}  // namespace fleetprof
