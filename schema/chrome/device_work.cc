#include "schema/chrome/device_work.h"

#include <algorithm>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace fleetprof::chrome {
namespace {

// Work that the host does not wait for can outlast the trace a few times over.
constexpr double kFarLonger = 10;

void LinkByCorrelation(const Dialect& dialect, const std::vector<Slice>& slices,
                       std::vector<int32_t>& launches) {
  absl::flat_hash_map<uint32_t, int32_t> calls;
  for (int32_t i = 0; i < std::ssize(slices); ++i) {
    const Slice& slice = slices[i];
    if (slice.correlation != 0 && dialect.parts[slice.kind] == Part::kDetail) {
      calls.try_emplace(slice.correlation, i);
    }
  }
  for (size_t i = 0; i < slices.size(); ++i) {
    if (dialect.parts[slices[i].kind] != Part::kDeviceOperator) continue;
    const auto call = calls.find(slices[i].correlation);
    if (call != calls.end()) launches[i] = call->second;
  }
}

// A GPU can be whole inferences behind, so if each run of the node can have
// launched equally many of `kernels`, they are dealt out in order. Otherwise
// each goes to the run that began last before it.
void LinkToNode(const std::vector<Slice>& slices,
                const std::vector<int32_t>& kernels,
                const std::vector<int32_t>& runs,
                std::vector<int32_t>& launches) {
  bool even = kernels.size() % runs.size() == 0;
  const size_t each = kernels.size() / runs.size();
  for (size_t i = 0; even && i < kernels.size(); ++i) {
    even = slices[runs[i / each]].start <= slices[kernels[i]].start;
  }
  for (size_t i = 0; i < kernels.size(); ++i) {
    const auto later = std::ranges::partition_point(runs, [&](int32_t run) {
      return slices[run].start <= slices[kernels[i]].start;
    });
    if (later == runs.begin()) continue;
    launches[kernels[i]] = even ? runs[i / each] : *std::prev(later);
  }
}

// ONNX Runtime gives only the name of the node.
void LinkByName(const Dialect& dialect, const Recording& recording,
                std::vector<int32_t>& launches) {
  absl::flat_hash_map<absl::string_view, std::vector<int32_t>> nodes;
  absl::flat_hash_map<uint32_t, std::vector<int32_t>> kernels;  // By kind.
  for (int32_t i = 0; i < std::ssize(recording.slices); ++i) {
    const uint32_t kind = recording.slices[i].kind;
    if (dialect.parts[kind] == Part::kOperator) {
      nodes[recording.kinds[kind].name].push_back(i);
    } else if (dialect.parts[kind] == Part::kDeviceOperator) {
      kernels[kind].push_back(i);
    }
  }
  for (const auto& [kind, slices] : kernels) {
    const auto node = nodes.find(recording.kinds[kind].launcher);
    if (node == nodes.end()) continue;
    LinkToNode(recording.slices, slices, node->second, launches);
  }
}

}  // namespace

std::vector<int32_t> FindLaunches(const Dialect& dialect,
                                  const Recording& recording) {
  std::vector<int32_t> launches(recording.slices.size(), -1);
  if (dialect.runtime == Runtime::kOnnxRuntime) {
    LinkByName(dialect, recording, launches);
  }
  LinkByCorrelation(dialect, recording.slices, launches);
  return launches;
}

void WarnOfEndlessDeviceWork(const Dialect& dialect, Recording* recording) {
  if (std::ranges::count(dialect.parts, Part::kDeviceOperator) == 0) return;
  const auto on_device = [&dialect](const Slice& slice) {
    return dialect.parts[slice.kind] == Part::kDeviceOperator;
  };
  // Either end of a device's slice may be the wrong one, so only the host says
  // when the trace began.
  int64_t start = std::numeric_limits<int64_t>::max();
  int64_t end = std::numeric_limits<int64_t>::min();
  for (const Slice& slice : recording->slices) {
    if (!on_device(slice)) start = std::min(start, slice.start);
    end = std::max(end, on_device(slice) ? slice.start : slice.end());
  }
  if (start >= end) return;
  const double whole = static_cast<double>(end) - static_cast<double>(start);
  const Slice* longest = nullptr;
  size_t count = 0;
  for (const Slice& slice : recording->slices) {
    if (static_cast<double>(slice.duration) <= kFarLonger * whole) continue;
    ++count;
    if (longest == nullptr || slice.duration > longest->duration) {
      longest = &slice;
    }
  }
  if (longest == nullptr) return;
  recording->warnings.push_back(absl::StrCat(
      "the device event \"", Shorten(recording->kinds[longest->kind].name, 100),
      "\" lasts ", FormatNanoseconds(static_cast<double>(longest->duration)),
      ", far longer than the whole trace (", FormatNanoseconds(whole), ")",
      count > 1 ? ", as can be said of " + Counted(count - 1, "other") : "",
      "; its time stamps are probably wrong, and it counts in full"));
}

}  // namespace fleetprof::chrome
