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
#include "analysis/compare/wording.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr double kNotableCelsius = 5;
constexpr double kNotableClockRatio = 1.05;
constexpr size_t kMostNamed = 5;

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
std::set<std::string> Distinct(const Samples& samples, Read read) {
  std::set<std::string> values;
  for (const LaunchSample& sample : samples) {
    values.insert(std::invoke(read, *sample.launch));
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
    const Samples& samples, std::optional<double> Launch::* condition) {
  std::map<std::string, Moments> devices;
  for (const LaunchSample& sample : samples) {
    const std::optional<double>& value = (*sample.launch).*condition;
    if (value.has_value()) devices[sample.launch->device].Add(*value);
  }
  return devices;
}

// The first and last of a side's times, if every launch has one.
std::optional<std::pair<absl::Time, absl::Time>> PeriodOf(
    const Samples& samples, std::optional<absl::Time> Launch::* clock) {
  std::pair period(absl::InfiniteFuture(), absl::InfinitePast());
  for (const LaunchSample& sample : samples) {
    const std::optional<absl::Time>& time = (*sample.launch).*clock;
    if (!time.has_value()) return std::nullopt;
    period = {std::min(period.first, *time), std::max(period.second, *time)};
  }
  return period;
}

// Looks at one cell that both sides have.
class CellInspector {
 public:
  CellInspector(const MatchedCell& cell, const v1::CellComparison& result)
      : cell_(cell),
        result_(result),
        base_(*cell.base.latency),
        head_(*cell.head.latency) {}

  std::vector<std::string> Inspect(const CompareOptions& options) && {
    CheckMatching();
    CheckSide(base_, result_.base(), "base");
    CheckSide(head_, result_.head(), "head");
    CheckSetting(TracingName, "tracing level");
    CheckSetting(
        [unit = result_.unit()](const Launch& launch) {
          return FormatExact(launch.tick) + " " + UnitName(unit);
        },
        "clock's tick");
    if (options.deterministic) {
      CheckRepeatable(base_, options.margin);
      CheckRepeatable(head_, options.margin);
    } else {
      CheckInterleaving();
      CheckConditions();
    }
    return std::move(found_);
  }

 private:
  template <typename... Parts>
  void Warn(const Parts&... parts) {
    found_.push_back(absl::StrCat(parts...));
  }

  void CheckMatching() {
    if (cell_.guessed) {
      Warn(
          "the sides have different events or no method in common, and were "
          "taken for one method; give both a `method` label to be sure");
    }
    if (result_.phase() == v1::PHASE_FIRST) {
      Warn("a side has no steady state, so first inferences are compared");
    }
    const std::set<std::string> base_runs = Distinct(base_, &Launch::run_id);
    const auto both = std::count_if(
        head_.begin(), head_.end(), [&](const LaunchSample& sample) {
          return base_runs.contains(sample.launch->run_id);
        });
    if (both > 0) {
      Warn("both sides select the same ", Counted(both, "launch", "launches"));
    }
  }

  void CheckSide(const Samples& samples, const v1::CellSide& side,
                 absl::string_view name) {
    if (!side.unshared_devices().empty() &&
        result_.pairing() != v1::PAIRING_UNPAIRED) {
      Warn("left out devices that only the ", name,
           " ran on: ", ListSome(side.unshared_devices()));
    }
    const std::set<std::string> backends = Distinct(samples, &Launch::backend);
    if (backends.size() > 1) {
      Warn("the ", name, " mixes the backends ", ListSome(backends),
           "; select one");
    }
    std::set<size_t> lengths;
    for (const LaunchSample& sample : samples) {
      if (sample.operators != nullptr) lengths.insert(sample.operators->size());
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

  void CheckRepeatable(const Samples& samples, double margin) {
    const auto [least, most] = std::minmax_element(
        samples.begin(), samples.end(),
        [](const auto& a, const auto& b) { return a.median < b.median; });
    if (most->median > least->median * (1 + margin)) {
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

  const MatchedCell& cell_;
  const v1::CellComparison& result_;
  const Samples& base_;
  const Samples& head_;
  std::vector<std::string> found_;
};

std::string NameOfKey(const SeriesKey& key) {
  return NameOfCell(key.model, key.method, key.device_type);
}

// With what keeps it apart from a cell of the same name on the other side.
std::string NameOfLoneCell(const SeriesKey& key) {
  std::vector<std::string> marks;
  if (!key.signature.empty()) marks.push_back("events " + key.signature);
  if (!key.traced) marks.emplace_back("untraced");
  if (key.unit != v1::UNIT_NANOSECONDS) marks.push_back(UnitName(key.unit));
  if (key.phase == v1::PHASE_FIRST) marks.emplace_back("first inferences");
  if (marks.empty()) return NameOfKey(key);
  return absl::StrCat(NameOfKey(key), " (", absl::StrJoin(marks, ", "), ")");
}

}  // namespace

std::vector<std::string> WarnOfDifferences(
    const std::vector<MatchedCell>& cells, const v1::CompareResponse& answer,
    const CompareOptions& options) {
  std::vector<std::string> base_only;
  std::vector<std::string> head_only;
  std::map<std::string, std::set<std::string>> cells_by_warning;
  std::set<std::string> shared;
  for (int i = 0; i < answer.cells_size(); ++i) {
    const MatchedCell& cell = cells[i];
    if (!cell.shared()) {
      (cell.base.latency == nullptr ? head_only : base_only)
          .push_back(NameOfLoneCell(cell.key));
      continue;
    }
    shared.insert(NameOfKey(cell.key));
    for (const std::string& warning :
         CellInspector(cell, answer.cells(i)).Inspect(options)) {
      cells_by_warning[warning].insert(NameOfKey(cell.key));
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

}  // namespace fleetprof
