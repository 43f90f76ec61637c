#include "cli/runs/npu_text.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/table.h"
#include "base/text.h"
#include "schema/npu/counters.h"

namespace fleetprof {
namespace {

Table FiguresOf(const v1::NpuSummary& summary) {
  Table table({absl::StrCat("Ethos-U", absl::StripPrefix(summary.npu(), "u")),
               "total"});
  const auto add = [&table](bool known, std::string name, Cell value) {
    if (known) table.AddRow({std::move(name), std::move(value)});
  };
  const auto size = [](double bytes) {
    return Cell::Number(bytes, FormatBytes(bytes));
  };
  add(summary.has_inferences(), "inferences",
      Cell::Integer(summary.inferences()));
  add(summary.has_jobs(), "NPU jobs", Cell::Integer(summary.jobs()));
  add(true, "NPU cycles", Cell::Integer(summary.cycles()));
  add(summary.has_utilization(), "NPU utilisation",
      Cell::Percent(summary.utilization()));
  add(summary.has_mac_activity(), "MAC activity",
      Cell::Percent(summary.mac_activity()));
  add(summary.has_bytes_moved(), "bytes moved", size(summary.bytes_moved()));
  for (const v1::NpuTraffic& traffic : summary.traffic()) {
    add(traffic.has_bytes(),
        absl::StrCat("  ", traffic.port(), " ", traffic.direction()),
        size(traffic.bytes()));
  }
  add(summary.has_cpu_cycles(), "CPU cycles",
      Cell::Integer(summary.cpu_cycles()));
  add(summary.has_backend_cpu_cycles(), "  in the backend",
      Cell::Integer(summary.backend_cpu_cycles()));
  add(summary.has_wait_cpu_cycles(), "  waiting for the NPU",
      Cell::Integer(summary.wait_cpu_cycles()));
  return table;
}

}  // namespace

bool NpuSummaryCovers(absl::string_view counter) {
  constexpr std::array kCovered = {npu::kNpuCycles,    npu::kNpuJobs,
                                   npu::kQread,        npu::kInferences,
                                   npu::kCpuCycles,    npu::kBackendCpuCycles,
                                   npu::kWaitCpuCycles};
  return absl::StartsWith(counter, npu::kPmuPrefix) ||
         std::count(kCovered.begin(), kCovered.end(), counter) > 0;
}

std::string DescribeNpu(const v1::NpuSummary& summary) {
  std::string text = FiguresOf(summary).ToText();
  Table events({"PMU event", "count", "of cycles"});
  for (const v1::NpuEvent& event : summary.events()) {
    events.AddRow({event.name(), Cell::Integer(event.count()),
                   event.cycles() > 0
                       ? Cell::Percent(event.count() / event.cycles())
                       : Cell()});
  }
  if (!events.empty()) absl::StrAppend(&text, "\n", events.ToText());
  if (summary.npu().empty() && !events.empty()) {
    const bool unnamed = absl::StartsWith(summary.events(0).name(), "EVENT_");
    if (unnamed || !summary.traffic().empty()) {
      absl::StrAppend(&text, "Give --npu u55, u65 or u85 for ",
                      unnamed ? "the events' names" : "the bytes moved", ".\n");
    }
  }
  return text;
}

}  // namespace fleetprof
