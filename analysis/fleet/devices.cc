#include "analysis/fleet/devices.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analysis/fleet/device_speed.h"
#include "analysis/fleet/peers.h"
#include "analysis/policy/policy.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr double kFalseSlowChance = 0.05;
constexpr size_t kListedLaunches = 500;
constexpr absl::Duration kDefaultSilence = absl::Hours(1);
constexpr size_t kRecentRuns = 50;
constexpr size_t kLaunchesForConditions = 10;
constexpr ptrdiff_t kLeastRunsToRecover = 5;
constexpr double kFalseRecoveryChance = 0.01;
constexpr double kTroublingFailureRate = 0.1;
constexpr uint32_t kTroublingBacklog = 100;
constexpr uint32_t kLeastNoiseDegrees = 2;

absl::Span<const PeeredLaunch> Latest(const PeeredDevice& device,
                                      size_t count) {
  return absl::MakeConstSpan(device.launches)
      .last(std::min(count, device.launches.size()));
}

// Then the build is at fault, and no device.
bool FailedOnSeveralDevicesAlike(const Cohort& cohort) {
  return cohort.failed_runs == cohort.runs.size() &&
         std::ranges::any_of(cohort.runs, [&](const RunNote& run) {
           return run.device != cohort.runs.front().device;
         });
}

// The runs that say something of their devices.
using TellingRuns =
    absl::flat_hash_map<absl::string_view, std::vector<const RunNote*>>;

TellingRuns TellingRunsIn(const History& history) {
  TellingRuns devices;
  for (const auto& [key, place] : history.places) {
    for (const DatedCohort& dated : place) {
      if (FailedOnSeveralDevicesAlike(*dated.cohort)) continue;
      for (const RunNote& run : dated.cohort->runs)
        devices[run.device].push_back(&run);
    }
  }
  return devices;
}

// Whether more good runs have followed the failures than their rate explains.
// `failed` has a failure, and is newest first.
bool HasRecovered(const std::vector<bool>& failed) {
  const auto newest = std::find(failed.begin(), failed.end(), true);
  const auto past_oldest =
      std::find(failed.rbegin(), failed.rend(), true).base();
  const double rate =
      static_cast<double>(std::count(newest, past_oldest, true)) /
      static_cast<double>(past_oldest - newest);
  const ptrdiff_t good = newest - failed.begin();
  return good >= kLeastRunsToRecover &&
         std::pow(1 - rate, good) < kFalseRecoveryChance;
}

void DescribeRuns(const RunCount& runs, std::vector<const RunNote*> telling,
                  v1::DeviceStatus* status) {
  status->set_run_count(runs.runs);
  status->set_failed_run_count(runs.failed);
  status->set_failure_rate(1.0 * runs.failed / runs.runs);
  if (runs.failed == 0 || telling.empty()) return;
  const auto recent = static_cast<int>(std::min(telling.size(), kRecentRuns));
  std::ranges::partial_sort(telling, telling.begin() + recent, std::greater(),
                            &RunNote::time);
  std::vector<bool> outcomes(recent);
  for (int i = 0; i < recent; ++i) outcomes[i] = telling[i]->failed;
  const auto failed = std::count(outcomes.begin(), outcomes.end(), true);
  if (static_cast<double>(failed) / recent >= kTroublingFailureRate &&
      !HasRecovered(outcomes)) {
    status->add_problems(absl::StrCat(failed, " of its last ",
                                      Counted(recent, "run"), " failed"));
  }
}

void DescribeSpeed(v1::DeviceStatus* status) {
  const std::string slower = FormatPercent(std::max(status->slowdown(), 0.0)) +
                             " slower than its peers";
  switch (status->speed()) {
    case v1::DeviceStatus::SPEED_SLOW:
      status->add_problems("slow: " + slower + " in like conditions");
      break;
    case v1::DeviceStatus::SPEED_RAN_HOT:
      status->add_problems("ran hot: " + slower);
      break;
    case v1::DeviceStatus::SPEED_LOW_CLOCK:
      status->add_problems("ran at a lower clock: " + slower);
      break;
    case v1::DeviceStatus::SPEED_SLOW_CONDITIONS_UNKNOWN:
      status->add_problems(slower + " (temperature and clock unknown)");
      break;
    default:
      break;
  }
}

// The devices of one type that gave a time.
using Kin = std::vector<std::pair<const PeeredDevice*, v1::DeviceStatus*>>;

void JudgeKin(const Kin& kin, bool same_hardware, SpeedOptions options) {
  std::vector<std::optional<double>> temperatures;
  std::vector<std::optional<double>> clocks;
  double squares = 0;
  double degrees = 0;
  for (const auto& [device, status] : kin) {
    std::vector<Sample> latest;
    for (const PeeredLaunch& launch : Latest(*device, kLaunchesForConditions)) {
      latest.push_back(launch.sample);
    }
    temperatures.push_back(
        MedianCondition(latest, &Launch::temperature_celsius));
    clocks.push_back(MedianCondition(latest, &Launch::cpu_hz));
    if (const auto& own = temperatures.back())
      status->set_temperature_celsius(*own);
    if (const auto& own = clocks.back()) status->set_cpu_hz(*own);
    if (device->noise.degrees() >= kLeastNoiseDegrees) {
      status->set_noise(std::sqrt(device->noise.variance()));
    }
    squares += device->noise.variance() * device->noise.degrees();
    degrees += device->noise.degrees();
  }
  if (!same_hardware) return;
  temperatures = MediansOfOthers(temperatures);
  clocks = MediansOfOthers(clocks);
  options.peer_variance = degrees > 0 ? squares / degrees : 0;
  for (size_t i = 0; i < kin.size(); ++i) {
    const auto& [device, status] = kin[i];
    if (const auto& peers = temperatures[i])
      status->set_peer_temperature_celsius(*peers);
    if (const auto& peers = clocks[i]) status->set_peer_cpu_hz(*peers);
    JudgeSpeed(*device, options, status);
    DescribeSpeed(status);
  }
}

v1::DeviceLaunch DescribeLaunch(const PeeredLaunch& peered) {
  const Launch& launch = *peered.sample.launch;
  v1::DeviceLaunch row;
  row.set_run_id(launch.run_id);
  *row.mutable_time() = ToTimestamp(peered.sample.time());
  row.set_model(peered.of->key.model);
  row.set_method(peered.of->key.method);
  row.set_build(*peered.build);
  row.set_unit(peered.of->Find(peered.of->Headline())->kind.unit);
  row.set_latency(peered.sample.value);
  if (peered.peers.log_latency) {
    row.set_peer_latency(std::exp(*peered.peers.log_latency));
  }
  if (launch.temperature_celsius) {
    row.set_temperature_celsius(*launch.temperature_celsius);
  }
  if (launch.cpu_hz) row.set_cpu_hz(*launch.cpu_hz);
  return row;
}

std::string Roughly(absl::Duration duration) {
  if (duration >= absl::Hours(48))
    return Counted(duration / absl::Hours(24), "day");
  if (duration >= absl::Hours(2))
    return Counted(duration / absl::Hours(1), "hour");
  if (duration >= absl::Minutes(2)) {
    return Counted(duration / absl::Minutes(1), "minute");
  }
  return Counted(duration / absl::Seconds(1), "second");
}

void DescribeContact(const v1::DeviceContact& contact, absl::Time now,
                     absl::Duration silence, v1::DeviceStatus* status) {
  status->set_device(contact.device());
  status->set_device_type(contact.device_type());
  *status->mutable_last_seen() = contact.last_seen();
  status->set_retired(contact.retired());
  if (contact.retired()) return status->clear_problems();
  const absl::Duration unheard = now - FromTimestamp(contact.last_seen());
  status->set_silent(unheard > silence);
  if (status->silent()) status->add_problems("silent for " + Roughly(unheard));
  if (!contact.has_heartbeat()) return;
  const v1::HeartbeatRequest& beat = contact.heartbeat();
  status->set_spool_runs(beat.spool_runs());
  status->set_spool_bytes(static_cast<double>(beat.spool_bytes()));
  status->set_dropped_runs(static_cast<double>(beat.dropped_runs()));
  status->set_set_aside_runs(beat.set_aside_runs());
  if (beat.spool_runs() >= kTroublingBacklog) {
    status->add_problems(Counted(beat.spool_runs(), "run") + " waiting");
  }
  if (beat.dropped_runs() > 0) {
    status->add_problems(Counted(beat.dropped_runs(), "run") + " dropped");
  }
  if (beat.set_aside_runs() > 0) {
    status->add_problems(Counted(beat.set_aside_runs(), "run") + " set aside");
  }
}

bool OwnLabelsMatch(const v1::DeviceContact& contact,
                    const Selector& selector) {
  v1::Run stand_in;
  Labels& labels = *stand_in.mutable_labels();
  labels = contact.heartbeat().labels();
  labels["device"] = contact.device();
  labels["device_type"] = contact.device_type();
  return selector.Matches(stand_in);
}

}  // namespace

DeviceHistory::DeviceHistory(History whole) : latest(std::move(whole)) {
  for (const auto& [key, place] : latest.places) {
    for (const DatedCohort& dated : place) {
      for (const RunNote& run : dated.cohort->runs) {
        RunCount& own = counts[run.device];
        ++own.runs;
        own.failed += run.failed ? 1 : 0;
      }
    }
  }
}

absl::StatusOr<v1::ListDevicesResponse> MeasureDevices(
    const v1::ListDevicesRequest& request, const DeviceHistory& history,
    const AliveCheck& alive) {
  v1::ListDevicesResponse answer;
  answer.set_margin(request.has_margin() ? request.margin()
                                         : kDefaultDeviceMargin);
  RETURN_IF_ERROR(ValidateMargin(answer.margin()));
  const PeeredDevices peered = MatchPeers(history.latest);
  TellingRuns telling = TellingRunsIn(history.latest);

  std::map<absl::string_view, Kin> types;
  for (const auto& [name, runs] : history.counts) {
    if (name.empty()) {
      answer.add_warnings("left out " + Counted(runs.runs, "run") +
                          " with no device label");
      continue;
    }
    v1::DeviceStatus* status = answer.add_devices();
    status->set_device(name);
    DescribeRuns(runs, std::move(telling[name]), status);
    const auto found = peered.find(name);
    if (found == peered.end()) continue;
    const PeeredDevice& device = found->second;
    types[device.launches.back().of->key.device_type].emplace_back(&device,
                                                                   status);
    if (name != request.device()) continue;
    for (const PeeredLaunch& launch : Latest(device, kListedLaunches)) {
      *answer.add_launches() = DescribeLaunch(launch);
    }
  }
  for (const auto& [type, kin] : types) {
    RETURN_IF_ERROR(alive());
    JudgeKin(kin, !type.empty(),
             {.margin = answer.margin(),
              .alpha = kFalseSlowChance / static_cast<double>(kin.size())});
  }
  return answer;
}

void AddContacts(const v1::ListDevicesRequest& request,
                 const Selector& selector, const Contacts& contacts,
                 absl::Time now, v1::ListDevicesResponse* answer) {
  const absl::Duration silence =
      request.silent_after_seconds() > 0
          ? absl::Seconds(request.silent_after_seconds())
          : kDefaultSilence;
  std::map<std::string, v1::DeviceStatus> by_name;
  for (v1::DeviceStatus& status : *answer->mutable_devices()) {
    by_name[status.device()].Swap(&status);
  }
  for (const v1::DeviceContact& contact : contacts.devices) {
    const bool fell_silent =
        contacts.ever_selected.contains(contact.device()) &&
        now - FromTimestamp(contact.last_seen()) > silence;
    if (by_name.contains(contact.device()) || fell_silent ||
        OwnLabelsMatch(contact, selector) ||
        contact.device() == request.device()) {
      DescribeContact(contact, now, silence, &by_name[contact.device()]);
    }
  }
  answer->clear_devices();
  for (auto& [name, status] : by_name) {
    if (selector.Allows("device", name) &&
        (!status.retired() || name == request.device())) {
      *answer->add_devices() = std::move(status);
    }
  }
  std::stable_sort(answer->mutable_devices()->pointer_begin(),
                   answer->mutable_devices()->pointer_end(),
                   [](const v1::DeviceStatus* a, const v1::DeviceStatus* b) {
                     return a->device_type() < b->device_type();
                   });
}

}  // namespace fleetprof
