#include "server/fleet/catalog.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/status.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

constexpr uint32_t kRunsBetweenChecks = 256;
constexpr std::chrono::milliseconds kAliveInterval(20);
constexpr int64_t kSecondsInADay = 86'400;

bool MayMatch(const Selector& selector, const CohortKey& key) {
  return std::all_of(selector.matchers.begin(), selector.matchers.end(),
                     [&key](const Matcher& matcher) {
                       const std::string* value = key.Find(matcher.label);
                       return value == nullptr || matcher.Matches(*value);
                     });
}

// The one model that can match, or null.
const std::string* OnlyModel(const Selector& selector) {
  for (const Matcher& matcher : selector.matchers) {
    if (matcher.label == "model" && !matcher.negated &&
        matcher.pattern == nullptr) {
      return &matcher.value;
    }
  }
  return nullptr;
}

// `stretches` are joined.
bool Overlaps(const std::vector<Stretch>& stretches, const Extent& extent) {
  const auto next = std::partition_point(
      stretches.begin(), stretches.end(),
      [&extent](const Stretch& one) { return one.last < extent.first; });
  return next != stretches.end() && next->after < extent.last;
}

// As RunStore::List, oldest first, for as long as `alive` allows.
absl::Status ListWhileAlive(
    RunStore& store, const RunFilter& filter, const AliveCheck& alive,
    const std::function<void(Sequence, const v1::Run&)>& visit) {
  absl::Status going;
  uint32_t count = 0;
  RETURN_IF_ERROR(store.List(filter, Order::kOldestFirst,
                             [&](Sequence sequence, const v1::Run& run) {
                               visit(sequence, run);
                               if (count++ % kRunsBetweenChecks == 0)
                                 going = alive();
                               return going.ok();
                             }));
  return going;
}

}  // namespace

SliceKey SliceKey::Of(const v1::Run& run) {
  return {CohortKey::Of(run), run.receive_time().seconds() / kSecondsInADay};
}

bool Extent::IsWithin(const RunFilter& filter) const {
  return IsInTimeRange(filter, earliest) && IsInTimeRange(filter, latest);
}

void Extent::Merge(const Extent& other) {
  first = std::min(first, other.first);
  last = std::max(last, other.last);
  earliest = std::min(earliest, other.earliest);
  latest = std::max(latest, other.latest);
  runs += other.runs;
}

RunFilter Stretch::Narrow(Selector selector) const {
  return {.selector = std::move(selector), .after = after, .before = last + 1};
}

std::vector<Stretch> JoinStretches(std::vector<Stretch> stretches) {
  std::sort(
      stretches.begin(), stretches.end(),
      [](const Stretch& a, const Stretch& b) { return a.after < b.after; });
  std::vector<Stretch> joined;
  for (const Stretch& stretch : stretches) {
    if (joined.empty() || joined.back().last < stretch.after) {
      joined.push_back(stretch);
    }
    joined.back().last = std::max(joined.back().last, stretch.last);
  }
  return joined;
}

bool IsInTimeRange(const RunFilter& filter, absl::Time received) {
  const int64_t time = absl::ToUnixMicros(received);
  return time >= absl::ToUnixMicros(filter.since) &&
         time < absl::ToUnixMicros(filter.until);
}

void Catalog::Start() {
  starting_ = true;
  starter_ = std::async(std::launch::async, [this] {
    // A failure is met again by the next caller, who can report it.
    Select({}, [this] {
      return stopping_ ? absl::CancelledError() : absl::OkStatus();
    }).IgnoreError();
    starting_ = false;
  });
}

void Catalog::Note(Sequence sequence, const v1::Run& run, Entry* entry) {
  const absl::Time received = FromTimestamp(run.receive_time());
  entry->revision = ++changes_;
  if (entry->extent.generation == 0) entry->extent.generation = changes_;
  entry->extent.Merge({sequence, sequence, received, received, 1});
  if (!run.program_sha256().empty())
    entry->programs.insert(run.program_sha256());
}

// Slices that an edit may have touched are listed again from nothing.
absl::Status Catalog::FollowEdits(const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const Edits edits, store_.EditsSince(edit_mark_));
  if (edits.ranges.empty() && edits.programs.empty()) {
    edit_mark_ = edits.mark;
    return absl::OkStatus();
  }
  std::vector<Stretch> edited;
  edited.reserve(edits.ranges.size());
  for (const Edits::Range& range : edits.ranges) {
    edited.push_back({range.first - 1, range.last});
  }
  edited = JoinStretches(std::move(edited));
  const std::set<std::string> programs(edits.programs.begin(),
                                       edits.programs.end());

  Entries fresh;
  std::vector<Stretch> stretches;
  for (auto& [key, entry] : entries_) {
    if (Overlaps(edited, entry.extent)) {
      fresh.try_emplace(key);
      stretches.push_back({entry.extent.first - 1, entry.extent.last});
    } else if (std::any_of(entry.programs.begin(), entry.programs.end(),
                           [&](const std::string& one) {
                             return programs.contains(one);
                           })) {
      entry.extent.generation = ++changes_;
    }
  }
  for (const Stretch& stretch : JoinStretches(std::move(stretches))) {
    RETURN_IF_ERROR(ListWhileAlive(store_, stretch.Narrow({}), alive,
                                   [&](Sequence sequence, const v1::Run& run) {
                                     const auto entry =
                                         fresh.find(SliceKey::Of(run));
                                     if (entry != fresh.end())
                                       Note(sequence, run, &entry->second);
                                   }));
  }
  for (auto& [key, entry] : fresh) {
    if (entry.extent.last == 0) {
      entries_.erase(key);
    } else {
      entries_[key] = std::move(entry);
    }
  }
  last_edit_ = ++changes_;
  edit_mark_ = edits.mark;
  return absl::OkStatus();
}

absl::StatusOr<Catalog::Selection> Catalog::Select(const Selector& selector,
                                                   const AliveCheck& alive) {
  std::unique_lock lock(mu_, std::defer_lock);
  while (
      !lock.try_lock_until(std::chrono::system_clock::now() + kAliveInterval)) {
    RETURN_IF_ERROR(alive());
  }
  RETURN_IF_ERROR(FollowEdits(alive));
  RETURN_IF_ERROR(ListWhileAlive(store_, {.after = newest_}, alive,
                                 [this](Sequence sequence, const v1::Run& run) {
                                   Note(sequence, run,
                                        &entries_[SliceKey::Of(run)]);
                                   newest_ = sequence;
                                 }));

  const Selector on_any_device = selector.Without("device_type");
  const std::string* model = OnlyModel(selector);
  auto next = model == nullptr
                  ? entries_.begin()
                  : entries_.lower_bound(
                        {.cohort = {.model = *model}, .day = INT64_MIN});
  Selection selection = {.revision = last_edit_};
  for (; next != entries_.end(); ++next) {
    const auto& [key, entry] = *next;
    if (model != nullptr && key.cohort.model != *model) break;
    if (!MayMatch(on_any_device, key.cohort)) continue;
    selection.revision = std::max(selection.revision, entry.revision);
    if (MayMatch(selector, key.cohort))
      selection.slices.push_back({key, entry.extent});
  }
  return selection;
}

}  // namespace fleetprof
