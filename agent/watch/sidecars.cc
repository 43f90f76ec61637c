#include "agent/watch/sidecars.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "schema/source/settings.h"
#include "schema/source/sidecar.h"

namespace fleetprof {
namespace {

constexpr size_t kHistoriesWorthKeeping = 1024;
constexpr size_t kMaxDumpsOfASidecar = 4096;
// How long past the settling time a dump may still ask for an old version.
constexpr absl::Duration kMemory = absl::Minutes(1);

bool IsDeletion(const Sidecars::Version& version) {
  return absl::IsNotFound(version->said.status());
}

}  // namespace

void Sidecars::Add(History& history, Sidecar version) const {
  std::deque<Version>& versions = history.versions;
  const absl::Time old = version.written.time - settle_ - kMemory;
  while (versions.size() > 1 && versions[1]->written.time < old) {
    versions.pop_front();
  }
  versions.push_back(std::make_shared<Sidecar>(std::move(version)));
}

void Sidecars::Refresh(const std::string& path) {
  History& history = histories_[path];
  history.used = absl::Now();
  history.being_written = false;
  const Version last =
      history.versions.empty() ? nullptr : history.versions.back();
  const std::optional<Stamp> stamp = Stamp::Of(path);
  if (stamp && last != nullptr && last->stamp == *stamp &&
      writes_.UnreadOf(path).orders.empty()) {
    return;
  }
  const Writer writer = stamp ? writes_.WriterOf(path) : Writer::kNone;
  Sidecar version = {.path = path,
                     .stamp = stamp.value_or(Stamp()),
                     .said = ReadSidecar(path)};
  writes_.Update();
  // Where only events say that it is open, valid JSON shows that it is whole.
  if (Stamp::Of(path) != stamp ||
      (!version.said.ok() && writer == Writer::kLikely) ||
      writer == Writer::kOpen) {
    history.being_written = true;
    return;
  }
  version.written = {writes_.OrderOf(path),
                     stamp ? stamp->changed : history.used};
  const std::vector<uint64_t> orders = writes_.TakeUnread(path).orders;
  if (!stamp) writes_.Forget(path);
  for (const uint64_t order : orders) {
    if (order == version.written.order) continue;
    Add(history, {.path = path,
                  .written = {order, version.written.time},
                  .said = absl::DataLossError(
                      path + ": it was replaced before it could be read")});
  }
  if (!stamp && orders.empty() && last != nullptr &&
      (last == history.removed ||
       last->said.status() == version.said.status())) {
    return;
  }
  Add(history, std::move(version));
}

Sidecars::History* Sidecars::Find(const std::string& dump) {
  std::string path = FindSidecar(dump);
  for (const std::string& name : SidecarNames(dump)) {
    if (path.empty() && histories_.contains(name)) path = name;
  }
  if (path.empty()) return nullptr;
  Refresh(path);
  return &histories_[path];
}

bool Sidecars::Describes(const History& history, const Version& version,
                         const std::string& dump) {
  return !IsDeletion(version) &&
         (version != history.removed || !history.spent_on.contains(dump));
}

void Sidecars::NoteDumps(const std::string& dump,
                         const std::vector<uint64_t>& orders) {
  if (orders.empty()) return;
  if (History* history = Find(dump)) {
    history->dumps.insert(orders.begin(), orders.end());
    while (history->dumps.size() > kMaxDumpsOfASidecar) {
      history->dumps.erase(history->dumps.begin());
    }
  }
  // Even a dump that is missed shows whether its sidecar trailed it. Each
  // choice rests on the one before, whose sidecar may have come since.
  if (const auto last = last_dumps_.find(dump); last != last_dumps_.end()) {
    Choose(dump, last->second);
  }
  for (const uint64_t order : orders) Choose(dump, {order, absl::Now()});
}

Sidecars::Version Sidecars::Choose(const std::string& dump, Moment written) {
  Moment& last = last_dumps_[dump];
  if (last.order <= written.order) last = written;
  const History* history = Find(dump);
  if (history == nullptr) return nullptr;
  Version before;
  Version after;
  for (const Version& version : history->versions) {
    const bool describes = Describes(*history, version, dump);
    if (version->written < written) {
      before = describes ? version : nullptr;
      continue;
    }
    // A sidecar may be written in several goes, until the next dump comes.
    if (after != nullptr) {
      const auto next = history->dumps.upper_bound(after->written.order);
      if (next != history->dumps.end() && *next < version->written.order) break;
    }
    if (describes) after = version;
  }
  if (after == nullptr ||
      (before != nullptr && !before->trailed && before != history->removed)) {
    return before;
  }
  after->trailed |= after->written.time - written.time <= settle_;
  return after;
}

Sidecars::Version Sidecars::Latest(const std::string& dump) {
  const History* history = Find(dump);
  if (history == nullptr || history->versions.empty()) return nullptr;
  const Version& last = history->versions.back();
  return Describes(*history, last, dump) ? last : nullptr;
}

bool Sidecars::IsBeingWritten(const std::string& dump) {
  const History* history = Find(dump);
  return history != nullptr && history->being_written;
}

void Sidecars::Spend(const std::string& dump, const Version& sidecar) {
  History& history = histories_[sidecar->path];
  if (history.removed == sidecar) return;
  if (history.removed != nullptr ||
      history.spent_on.size() > kMaxDumpsOfASidecar) {
    std::erase(history.versions, std::exchange(history.removed, nullptr));
    history.spent_on.clear();
  }
  history.spent_on.insert(dump);
  spent_[sidecar->path] = sidecar;
}

std::map<std::string, Sidecars::Version> Sidecars::TakeSpent() {
  return std::exchange(spent_, {});
}

void Sidecars::Remove(const Version& sidecar) {
  if (Stamp::Of(sidecar->path) == sidecar->stamp &&
      unlink(sidecar->path.c_str()) == 0) {
    histories_[sidecar->path].removed = sidecar;
  }
}

void Sidecars::ForgetUnused() {
  const absl::Time old = absl::Now() - settle_ - kMemory;
  std::erase_if(last_dumps_,
                [&](const auto& dump) { return dump.second.time < old; });
  if (histories_.size() <= kHistoriesWorthKeeping) return;
  std::erase_if(histories_,
                [&](const auto& history) { return history.second.used < old; });
}

}  // namespace fleetprof
