#include "analysis/npu/summary.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "schema/npu/counters.h"

namespace fleetprof {
namespace {

constexpr absl::string_view kReadBeats = "_RD_DATA_BEAT_RECEIVED";
constexpr absl::string_view kWriteBeats = "_WR_DATA_BEAT_WRITTEN";

double SumOf(const Counter& counter) {
  double sum = 0;
  for (const CounterSample& sample : counter.samples) sum += sample.value;
  return sum;
}

const v1::NpuEvent* FindEvent(const v1::NpuSummary& summary,
                              absl::string_view name) {
  for (const v1::NpuEvent& event : summary.events()) {
    if (event.name() == name) return &event;
  }
  return nullptr;
}

std::optional<CycleShare> ShareOf(const v1::NpuSummary& summary,
                                  absl::string_view name) {
  const v1::NpuEvent* event = FindEvent(summary, name);
  if (event == nullptr || event->cycles() <= 0) return std::nullopt;
  // The firmware reads its counters one after another, cycles first.
  return CycleShare{std::min(event->count(), event->cycles()), event->cycles()};
}

// Jobs may count different events, so each event has cycles of its own.
void AddEvents(const Trace& trace, const Counter& cycles,
               v1::NpuSummary* summary) {
  std::vector<double> cycles_in(trace.layout->blocks.size());
  for (const CounterSample& sample : cycles.samples) {
    cycles_in[sample.block] += sample.value;
  }
  for (const Counter& counter : trace.counters) {
    absl::string_view name = counter.name;
    if (!absl::ConsumePrefix(&name, npu::kPmuPrefix)) continue;
    v1::NpuEvent& event = *summary->add_events();
    event.set_name(std::string(name));
    event.set_count(SumOf(counter));
    int64_t block = -1;
    for (const CounterSample& sample : counter.samples) {
      if (std::exchange(block, sample.block) == sample.block) continue;
      event.set_cycles(event.cycles() + cycles_in[sample.block]);
    }
  }
}

void AddTraffic(v1::NpuSummary* summary) {
  const int width = npu::BytesInABeat(summary->npu());
  for (const v1::NpuEvent& event : summary->events()) {
    absl::string_view port = event.name();
    const bool read = absl::ConsumeSuffix(&port, kReadBeats);
    if (!read && !absl::ConsumeSuffix(&port, kWriteBeats)) continue;
    // On a U85, SRAM's events are the sums of those of SRAM0 to SRAM3.
    const std::string sum = absl::StrCat(port.substr(0, port.size() - 1),
                                         read ? kReadBeats : kWriteBeats);
    if (port.empty() || FindEvent(*summary, sum) != nullptr) continue;
    v1::NpuTraffic& traffic = *summary->add_traffic();
    traffic.set_port(std::string(port));
    traffic.set_direction(read ? "read" : "write");
    traffic.set_beats(event.count());
    if (width == 0) continue;
    traffic.set_bytes(event.count() * width);
    summary->set_bytes_moved(summary->bytes_moved() + traffic.bytes());
  }
}

// Only a U85 has events for all of its SRAM or external ports together.
bool NamesShowU85(const v1::NpuSummary& summary) {
  return std::any_of(summary.events().begin(), summary.events().end(),
                     [](const v1::NpuEvent& event) {
                       return absl::StartsWith(event.name(), "SRAM_") ||
                              absl::StartsWith(event.name(), "EXT_");
                     });
}

}  // namespace

std::optional<v1::NpuSummary> SummarizeNpu(const Trace& trace,
                                           absl::string_view model) {
  const auto cycles = std::find_if(trace.counters.begin(), trace.counters.end(),
                                   [](const Counter& counter) {
                                     return counter.name == npu::kNpuCycles &&
                                            counter.unit == RawUnit::kCycles;
                                   });
  if (cycles == trace.counters.end()) return std::nullopt;

  v1::NpuSummary summary;
  for (const Counter& counter : trace.counters) {
    const std::string& name = counter.name;
    const double sum = SumOf(counter);
    if (name == npu::kNpuCycles) summary.set_cycles(sum);
    if (name == npu::kNpuJobs) summary.set_jobs(sum);
    if (name == npu::kInferences) summary.set_inferences(sum);
    if (name == npu::kCpuCycles) summary.set_cpu_cycles(sum);
    if (name == npu::kBackendCpuCycles) summary.set_backend_cpu_cycles(sum);
    if (name == npu::kWaitCpuCycles) summary.set_wait_cpu_cycles(sum);
  }
  AddEvents(trace, *cycles, &summary);
  summary.set_npu(std::string(model));
  if (NamesShowU85(summary)) summary.set_npu("u85");
  AddTraffic(&summary);
  if (const std::optional<CycleShare> active = ActiveCycles(summary)) {
    summary.set_utilization(active->part / active->whole);
  }
  if (const std::optional<CycleShare> mac = MacActiveCycles(summary)) {
    summary.set_mac_activity(mac->part / mac->whole);
  }
  return summary;
}

std::optional<CycleShare> ActiveCycles(const v1::NpuSummary& summary) {
  if (auto active = ShareOf(summary, "NPU_ACTIVE")) return active;
  const std::optional<CycleShare> idle = ShareOf(summary, "NPU_IDLE");
  if (!idle) return std::nullopt;
  return CycleShare{idle->whole - idle->part, idle->whole};
}

std::optional<CycleShare> MacActiveCycles(const v1::NpuSummary& summary) {
  return ShareOf(summary, "MAC_ACTIVE");
}

}  // namespace fleetprof
