#include "analysis/export/timeline.h"

#include <algorithm>
#include <utility>

namespace fleetprof {

std::vector<uint32_t> ParentsFirst(const Shape& shape) {
  std::vector<uint32_t> order;
  order.reserve(shape.size());
  std::vector<bool> listed(shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    const auto known = static_cast<ptrdiff_t>(order.size());
    for (auto at = static_cast<int32_t>(i); at >= 0 && !listed[at];
         at = shape[at].parent) {
      listed[at] = true;
      order.push_back(at);
    }
    std::reverse(order.begin() + known, order.end());
  }
  return order;
}

Timeline::Timeline(const LoadedRun& loaded)
    : loaded_(loaded), ticks_(loaded.trace.starts.size()) {
  ChooseClock();
  const Layout& layout = *loaded.trace.layout;
  std::vector<std::vector<uint32_t>> orders;
  orders.reserve(layout.shapes.size());
  for (const Shape& shape : layout.shapes)
    orders.push_back(ParentsFirst(shape));
  for (const Block& block : layout.blocks) Place(block, orders[block.shape]);

  for (const double ticks : ticks_) first_ = std::min(first_, ticks);
  bool has_origin = last_root_ >= 0;
  for (const Counter& counter : loaded.trace.counters) {
    for (const CounterSample& sample : counter.samples) {
      if (!std::exchange(has_origin, true)) origin_ = sample.ticks;
      first_ = std::min(first_, FromOrigin(sample.ticks));
    }
  }
}

void Timeline::ChooseClock() {
  const Layout& layout = *loaded_.trace.layout;
  const v1::Clock& clock = loaded_.run.context().clock();
  const auto timed = std::find_if(
      layout.keys.begin(), layout.keys.end(), [](const EventKey& key) {
        return key.on_host && key.role != Role::kMeasurement &&
               key.unit <= RawUnit::kCycles;
      });
  if (timed != layout.keys.end()) unit_ = timed->unit;
  scale_ = ScaleOf(unit_, layout, clock);

  uint64_t latest = 0;
  for (const Block& block : layout.blocks) {
    const Shape& shape = layout.shapes[block.shape];
    for (size_t i = 0; i < shape.size(); ++i) {
      if (!Holds(layout.keys[shape[i].key])) continue;
      latest = std::max(latest, loaded_.trace.starts[block.first_span + i]);
    }
  }
  stamped_ = latest > 0;
  // Only a device's bare counter wraps; formats that state a unit do not.
  const uint32_t bits = clock.counter_bits() == 0 ? 32 : clock.counter_bits();
  if (layout.tick == RawUnit::kUnknown && bits < 64 && latest >> bits == 0) {
    wrap_mask_ = (uint64_t{1} << bits) - 1;
  }
}

void Timeline::Place(const Block& block, const std::vector<uint32_t>& order) {
  const Trace& trace = loaded_.trace;
  const Layout& layout = *trace.layout;
  const Shape& shape = layout.shapes[block.shape];
  std::vector<uint64_t> last_child(shape.size());  // Its offset, by parent.
  for (const uint32_t slot : order) {
    const size_t span = block.first_span + slot;
    const int32_t parent = shape[slot].parent;
    const size_t around = block.first_span + std::max(parent, 0);
    if (!Holds(layout.keys[shape[slot].key])) {
      if (parent >= 0) {
        ticks_[span] = ticks_[around];
      } else if (last_root_ >= 0) {
        ticks_[span] = ticks_[last_root_];
      }
    } else if (parent < 0 || !Holds(layout.keys[shape[parent].key])) {
      ticks_[span] = PlaceRoot(span);
      last_root_ = static_cast<int64_t>(span);
    } else {
      uint64_t offset = trace.starts[span] - trace.starts[around];
      if (wrap_mask_ != 0 && (offset & wrap_mask_) <= trace.durations[around]) {
        offset &= wrap_mask_;
        if (trace.durations[around] > wrap_mask_) {
          offset = last_child[parent] +=
              (offset - last_child[parent]) & wrap_mask_;
        }
      }
      ticks_[span] =
          ticks_[around] + static_cast<double>(static_cast<int64_t>(offset));
    }
  }
}

double Timeline::PlaceRoot(size_t span) {
  const Trace& trace = loaded_.trace;
  const uint64_t start = trace.starts[span];
  if (last_root_ < 0) {
    origin_ = start;
    return 0;
  }
  if (!stamped_) {
    return ticks_[last_root_] +
           static_cast<double>(trace.durations[last_root_]);
  }
  const uint64_t before = trace.starts[last_root_];
  uint64_t step = start - before;
  if (const uint64_t length = trace.durations[last_root_];
      wrap_mask_ != 0 && length > wrap_mask_) {
    step = length + ((step - length) & wrap_mask_);
  } else if (wrap_mask_ != 0 && start + trace.durations[span] < before) {
    step &= wrap_mask_;
  }
  return ticks_[last_root_] + static_cast<double>(static_cast<int64_t>(step));
}

}  // namespace fleetprof
