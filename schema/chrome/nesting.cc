#include "schema/chrome/nesting.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "schema/chrome/device_work.h"

namespace fleetprof::chrome {
namespace {

bool IsTotal(Part part) {
  return part == Part::kInference || part == Part::kLoad;
}

void SortSlices(const Dialect& dialect, std::vector<Slice>* slices) {
  // ONNX Runtime writes children first and in whole microseconds, so neither
  // the order nor the lengths tell what holds what among slices that start
  // together. And a node that took no time came before one that did.
  const bool by_part = dialect.runtime == Runtime::kOnnxRuntime;
  const auto rank = [&dialect, by_part](const Slice& slice) {
    const Part part = dialect.parts[slice.kind];
    const bool node = by_part && part == Part::kOperator;
    return std::tuple(by_part && !IsTotal(part), node,
                      node && slice.duration > 0, -slice.duration,
                      !IsTotal(part));
  };
  const auto before = [&rank](const Slice& a, const Slice& b) {
    return a.start != b.start ? a.start < b.start : rank(a) < rank(b);
  };
  if (!std::is_sorted(slices->begin(), slices->end(), before)) {
    std::stable_sort(slices->begin(), slices->end(), before);
  }
}

class Nester {
 public:
  Nester(const Dialect& dialect, const Recording& recording)
      : dialect_(dialect),
        recording_(recording),
        slices_(recording.slices),
        slack_(recording.whole_times ? 1000 : 2),
        stacks_(recording.tracks.size()),
        active_(recording.process_names.size()) {}

  Nesting Nest() && {
    nesting_.places.resize(slices_.size());
    bool has_device = false;
    for (int32_t i = 0; i < std::ssize(slices_); ++i) {
      const Part part = dialect_.parts[slices_[i].kind];
      has_device |= part == Part::kDeviceOperator;
      if (part != Part::kAside && part != Part::kDeviceOperator) {
        PlaceOnHost(i, part);
      }
    }
    if (has_device) PlaceDeviceWork();
    return std::move(nesting_);
  }

 private:
  struct Open {
    int32_t slice = 0;
    bool in_operator = false;  // It is an operator, or inside one.
  };
  // The operator that a block is last known to be in.
  struct Busy {
    int64_t until = std::numeric_limits<int64_t>::min();
    uint32_t track = 0;
  };

  // For an `inner` that starts no earlier. Start and length are rounded apart,
  // so a child can seem to outlast its parent by one step of the clock.
  bool Holds(const Slice& outer, const Slice& inner) const {
    if (inner.start >= outer.end()) {
      return inner.end() == outer.end() &&
             dialect_.parts[outer.kind] != Part::kOperator;
    }
    return inner.end() <= outer.end() + slack_ &&
           inner.duration <= outer.duration;
  }

  void PlaceOnHost(int32_t index, Part part) {
    const Slice& slice = slices_[index];
    const uint32_t track = recording_.kinds[slice.kind].track;
    std::vector<Open>& stack = stacks_[track];
    while (!stack.empty() && !Holds(slices_[stack.back().slice], slice)) {
      const Slice& left = slices_[stack.back().slice];
      // Python's frames straddle the annotations that they open and close,
      // which changes no operator's time.
      const bool harmless =
          !stack.back().in_operator &&
          (part == Part::kDetail || dialect_.parts[left.kind] == Part::kDetail);
      if (!harmless && left.end() > slice.start + slack_) {
        ++nesting_.partial_overlaps;
      }
      stack.pop_back();
    }
    Place place;
    Open open = {.slice = index};
    if (!stack.empty()) {
      place = {nesting_.places[stack.back().slice].block, stack.back().slice};
      open.in_operator = stack.back().in_operator;
    }
    if (place.block < 0 || (IsTotal(part) && !OwnsTrack(place.block, track))) {
      const int32_t block =
          IsTotal(part) ? OpenBlock(index, track) : BlockAround(slice, track);
      if (block >= 0) {
        place = {.block = block};
        open.in_operator = false;
      }
    }
    if (part == Part::kOperator && !std::exchange(open.in_operator, true) &&
        place.block >= 0) {
      if (place.parent < 0) place.parent = nesting_.totals[place.block];
      Busy& busy = busy_[place.block];
      nesting_.concurrent |=
          busy.track != track && slice.start + slack_ < busy.until;
      if (slice.end() > busy.until) busy = {slice.end(), track};
    }
    nesting_.places[index] = place;
    stack.push_back(open);
  }

  bool OwnsTrack(int32_t block, uint32_t track) const {
    return recording_.kinds[slices_[nesting_.totals[block]].kind].track ==
           track;
  }

  std::vector<int32_t>& ActiveBlocks(uint32_t track) {
    return active_[dialect_.whole_file ? 0 : recording_.tracks[track].process];
  }

  int32_t OpenBlock(int32_t total, uint32_t track) {
    const auto block = static_cast<int32_t>(nesting_.totals.size());
    nesting_.totals.push_back(total);
    busy_.emplace_back();
    ActiveBlocks(track).push_back(block);
    return block;
  }

  // The latest block of the slice's process, if the slice lies within it.
  int32_t BlockAround(const Slice& slice, uint32_t track) {
    std::vector<int32_t>& active = ActiveBlocks(track);
    for (; !active.empty(); active.pop_back()) {
      const Slice& total = slices_[nesting_.totals[active.back()]];
      if (total.end() < slice.start) continue;
      return Holds(total, slice) ? active.back() : -1;
    }
    return -1;
  }

  // A kernel can run after its operator and its inference have returned, so it
  // goes with the call that launched it, or else with the inference that it
  // began in.
  void PlaceDeviceWork() {
    const std::vector<int32_t> launches = FindLaunches(dialect_, recording_);
    int32_t started = 0;  // Blocks.
    for (int32_t i = 0; i < std::ssize(slices_); ++i) {
      const Slice& slice = slices_[i];
      if (dialect_.parts[slice.kind] != Part::kDeviceOperator) continue;
      while (started < std::ssize(nesting_.totals) &&
             nesting_.totals[started] < i) {
        ++started;
      }
      if (const int32_t launch = launches[i]; launch >= 0) {
        nesting_.places[i] = {nesting_.places[launch].block, launch};
      } else if (started > 0 &&
                 slice.start <= slices_[nesting_.totals[started - 1]].end()) {
        nesting_.places[i] = {started - 1, nesting_.totals[started - 1]};
      }
    }
  }

  const Dialect& dialect_;
  const Recording& recording_;
  const std::vector<Slice>& slices_;
  const int64_t slack_;
  Nesting nesting_;
  std::vector<std::vector<Open>> stacks_;     // For each track.
  std::vector<std::vector<int32_t>> active_;  // For each process.
  std::vector<Busy> busy_;                    // For each block.
};

}  // namespace

Nesting NestSlices(const Dialect& dialect, Recording* recording) {
  SortSlices(dialect, &recording->slices);
  return Nester(dialect, *recording).Nest();
}

}  // namespace fleetprof::chrome
