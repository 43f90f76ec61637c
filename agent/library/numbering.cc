#include "agent/library/numbering.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/spool/encoding.h"

namespace fleetprof::agent::internal {
namespace {

// Just enough of FlatBuffers to list an ETDump's blocks. Whatever lies outside
// the buffer reads as zero, and position 0 means absent.
class FlatView {
 public:
  explicit FlatView(std::string_view data) : data_(data) {}

  template <typename Unsigned = uint32_t>
  uint64_t At(uint64_t position) const {
    if (position == 0 || position >= data_.size() ||
        data_.size() - position < sizeof(Unsigned)) {
      return 0;
    }
    return spool::GetLittleEndian<Unsigned>(data_, position);
  }

  uint64_t Follow(uint64_t position) const {
    return At(position) == 0 ? 0 : position + At(position);
  }

  uint64_t Child(uint64_t table, uint64_t slot) const {
    const uint64_t layout = table - static_cast<int32_t>(At(table));
    const uint64_t entry = 4 + 2 * slot;
    if (entry >= At<uint16_t>(layout)) return 0;
    const uint64_t offset = At<uint16_t>(layout + entry);
    return offset == 0 ? 0 : Follow(table + offset);
  }

  std::string_view Text(uint64_t position) const {
    return At(position) == 0 ? "" : data_.substr(position + 4, At(position));
  }

 private:
  std::string_view data_;
};

// Slots of schema/etdump/etdump.fbs.
constexpr int kDumpRuns = 1;
constexpr int kRunName = 0;
constexpr int kRunMethod = 16;

// The position and the method, if it names one, of each inference.
std::vector<std::pair<uint32_t, std::string_view>> InferencesOf(
    const QueuedRun& run) {
  std::vector<std::pair<uint32_t, std::string_view>> inferences;
  inferences.reserve(run.times.size());
  for (uint32_t i = 0; i < run.times.size(); ++i)
    inferences.emplace_back(i, "");
  for (const Metric& metric : run.info.metrics) {
    if (metric.name != "latency" || run.payload_size > 0 ||
        !run.times.empty() || !inferences.empty())
      continue;
    inferences.insert(inferences.end(), metric.values.size(),
                      {0, metric.method});
  }
  const std::string_view dump(run.bytes.data(), run.payload_size);
  if (dump.size() < 12) return inferences;

  const FlatView view(dump);
  uint64_t root = 0;
  if (dump.substr(8, 4) == "ED00") root = view.Follow(4);  // After its size.
  if (dump.substr(4, 4) == "ED00")
    root = spool::GetLittleEndian<uint32_t>(dump, 0);
  const uint64_t blocks = view.Child(root, kDumpRuns);
  const uint64_t count = std::min<uint64_t>(view.At(blocks), dump.size() / 4);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t block = view.Follow(blocks + 4 + 4 * i);
    if (view.Text(view.Child(block, kRunName)) != "Execute") continue;
    inferences.emplace_back(i,
                            view.Text(view.Child(block, kRunMethod))
                                .substr(0, tracer::Tracer::kMaxMethodLength));
  }
  return inferences;
}

}  // namespace

void Numbering::Apply(const Labels& agent_labels, QueuedRun* run) {
  RunInfo& info = run->info;
  if (info.first_inference_index) return;
  std::map<uint32_t, size_t> declared;
  for (size_t i = 0; i < info.blocks.size(); ++i) {
    if (info.blocks[i].inference_index) return;
    declared[info.blocks[i].index] = i;
  }
  Labels labels = info.labels;
  labels.insert(agent_labels.begin(), agent_labels.end());

  // The server counts on from a method's first block in the run.
  std::set<std::string> numbered;
  for (const auto& [index, named] : InferencesOf(*run)) {
    const auto own = declared.find(index);
    std::string method(named.empty() ? labels["method"] : named);
    if (own != declared.end() && !info.blocks[own->second].method.empty()) {
      method = info.blocks[own->second].method;
    }
    const uint64_t before =
        counts_[{labels["model"], labels["backend"], method}]++;
    if (!numbered.insert(method).second) continue;
    if (!info.first_inference_index) {
      info.first_inference_index = before;
    } else if (own != declared.end()) {
      info.blocks[own->second].inference_index = before;
    } else {
      info.blocks.push_back({.index = index, .inference_index = before});
    }
  }
}

}  // namespace fleetprof::agent::internal
