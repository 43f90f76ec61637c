#include "server/fleet/operator_scan.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "base/status.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

constexpr unsigned kMaxThreads = 4;
constexpr std::chrono::milliseconds kAliveInterval(20);

size_t ThreadCount() {
  return std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads);
}

// Does work(0) on this thread and the others on their own. Each is to ask the
// check that it is given, which fails once `alive` or any of the work has.
absl::Status ShareWork(
    size_t count, const AliveCheck& alive,
    const std::function<absl::Status(size_t, const AliveCheck&)>& work) {
  std::atomic<bool> stopped = false;
  const AliveCheck going = [&stopped] {
    return stopped ? absl::CancelledError() : absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> others;
  for (size_t i = 1; i < count; ++i) {
    others.push_back(std::async(std::launch::async, work, i, going));
  }
  absl::Status status = work(0, alive);
  for (std::future<absl::Status>& other : others) {
    while (status.ok() &&
           other.wait_for(kAliveInterval) != std::future_status::ready) {
      status = alive();
    }
    stopped = !status.ok();
    status.Update(other.get());
  }
  return status;
}

// The number of the first run in that order, or 0.
absl::StatusOr<Sequence> FirstMatch(RunStore& store, const RunFilter& filter,
                                    Order order) {
  Sequence first = 0;
  RETURN_IF_ERROR(
      store.List(filter, order, [&first](Sequence sequence, const v1::Run&) {
        first = sequence;
        return false;
      }));
  return first;
}

// The runs after `after`, up to and with `last`.
struct Stretch {
  Sequence after = 0;
  Sequence last = 0;
};

// Joins the stretches that overlap or touch, and sorts them.
std::vector<Stretch> JoinStretches(std::vector<Stretch> stretches) {
  std::ranges::sort(stretches, {}, &Stretch::after);
  std::vector<Stretch> joined;
  for (const Stretch& stretch : stretches) {
    if (joined.empty() || joined.back().last < stretch.after) {
      joined.push_back(stretch);
    }
    joined.back().last = std::max(joined.back().last, stretch.last);
  }
  return joined;
}

// A scan does not tell its runs' numbers, so no window reaches across a number
// at which a digest left off.
std::vector<Stretch> WindowsOver(const std::vector<DigestGap>& gaps,
                                 Sequence width) {
  std::vector<Stretch> stretches;
  std::set<Sequence> borders;
  for (const DigestGap& gap : gaps) {
    const Extent& extent = gap.extent;
    stretches.push_back({std::max(gap.after, extent.first - 1), extent.last});
    borders.insert(gap.after);
  }
  std::vector<Stretch> windows;
  for (Stretch rest : JoinStretches(std::move(stretches))) {
    while (rest.after < rest.last) {
      Sequence last = std::min(rest.last, rest.after + width);
      if (const auto border = borders.upper_bound(rest.after);
          border != borders.end()) {
        last = std::min(last, *border);
      }
      windows.push_back({std::exchange(rest.after, last), last});
    }
  }
  return windows;
}

using GapIndex = std::map<CohortKey, DigestGap*>;

// One thread's share of ScanIntoDigests.
class WindowReader {
 public:
  WindowReader(Store& store, const RunFilter& filter, const GapIndex& gaps,
               size_t max_open_bytes)
      : store_(store),
        filter_(filter),
        gaps_(gaps),
        max_open_bytes_(max_open_bytes),
        reader_(filter.selector, StoredArtifacts(store)) {}

  absl::Status Read(const Stretch& window, const AliveCheck& alive) {
    const RunFilter runs = {.selector = filter_.selector,
                            .after = window.after,
                            .before = window.last + 1};
    RETURN_IF_ERROR(store_.Scan(runs, [&](const RunView& view) {
      RETURN_IF_ERROR(alive());
      const auto gap = gaps_.find(CohortKey::Of(view.run));
      if (gap == gaps_.end() || gap->second->after > window.after ||
          !IsInTimeRange(filter_, FromTimestamp(view.run.receive_time()))) {
        return absl::OkStatus();
      }
      return Add(view, gap->second);
    }));
    Pack();
    return absl::OkStatus();
  }

  // Adds what it has read to the gaps' digests. No other reader may be at work.
  void Deliver() {
    for (auto& [gap, digest] : packed_) gap->digest.Merge(std::move(digest));
    packed_.clear();
  }

 private:
  absl::Status Add(const RunView& view, DigestGap* gap) {
    ASSIGN_OR_RETURN(const size_t grown, open_[gap].Add(view, reader_));
    open_bytes_ += grown;
    if (open_bytes_ > max_open_bytes_) Pack();
    return absl::OkStatus();
  }

  void Pack() {
    for (auto& [gap, builder] : open_)
      packed_[gap].Merge(std::move(builder).Finish());
    open_.clear();
    open_bytes_ = 0;
  }

  Store& store_;
  const RunFilter& filter_;
  const GapIndex& gaps_;
  const size_t max_open_bytes_;
  OperatorReader reader_;
  std::map<DigestGap*, DigestBuilder> open_;
  std::map<DigestGap*, OperatorDigest> packed_;
  size_t open_bytes_ = 0;
};

}  // namespace

absl::StatusOr<OperatorPools> ScanIntoPools(
    Store& store, const v1::ListOperatorsRequest& request,
    const RunFilter& filter, Sequence window, const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const Sequence first,
                   FirstMatch(store, filter, Order::kOldestFirst));
  if (first == 0) return OperatorPools(request);
  ASSIGN_OR_RETURN(const Sequence last,
                   FirstMatch(store, filter, Order::kNewestFirst));
  const Sequence span = std::max(first, last) - first + 1;
  const size_t count = std::clamp<size_t>(span / window, 1, ThreadCount());
  std::vector<OperatorPools> pools;
  while (pools.size() < count) pools.emplace_back(request);
  const auto border = [&](size_t i) {
    return first +
           span * static_cast<Sequence>(i) / static_cast<Sequence>(count);
  };
  RETURN_IF_ERROR(
      ShareWork(count, alive, [&](size_t i, const AliveCheck& going) {
        RunFilter share = filter;
        share.after = border(i) - 1;
        share.before = border(i + 1);
        OperatorReader reader(filter.selector, StoredArtifacts(store));
        return store.Scan(share, [&](const RunView& view) {
          RETURN_IF_ERROR(going());
          return pools[i].Add(view, reader);
        });
      }));
  for (size_t i = 1; i < count; ++i) {
    RETURN_IF_ERROR(pools[0].Merge(std::move(pools[i])));
  }
  return std::move(pools[0]);
}

absl::Status ScanIntoDigests(Store& store, const RunFilter& filter,
                             std::vector<DigestGap> gaps,
                             const DigestScanOptions& options,
                             const AliveCheck& alive, const DigestTaker& take) {
  GapIndex index;
  std::multimap<Sequence, DigestGap*> by_end;
  uint64_t most_runs = 0;
  for (DigestGap& gap : gaps) {
    most_runs += gap.extent.runs - gap.runs_before;
    index[gap.key] = &gap;
    by_end.emplace(gap.extent.last, &gap);
  }
  // Catching up on a few runs is quickest on this thread, however far apart
  // they are.
  const bool few = most_runs < static_cast<uint64_t>(options.window) / 4;
  const std::vector<Stretch> windows =
      WindowsOver(gaps, few ? INT32_MAX : options.window);
  std::deque<WindowReader> readers;
  while (readers.size() < std::min(windows.size(), few ? 1 : ThreadCount())) {
    readers.emplace_back(store, filter, index, options.max_open_bytes);
  }
  for (size_t next = 0; next < windows.size();) {
    const size_t count = std::min(readers.size(), windows.size() - next);
    RETURN_IF_ERROR(
        ShareWork(count, alive, [&](size_t i, const AliveCheck& going) {
          return readers[i].Read(windows[next + i], going);
        }));
    next += count;
    for (WindowReader& reader : readers) reader.Deliver();
    const Sequence reached = windows[next - 1].last;
    for (; !by_end.empty() && by_end.begin()->first <= reached;
         by_end.erase(by_end.begin())) {
      RETURN_IF_ERROR(take(*by_end.begin()->second));
    }
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
