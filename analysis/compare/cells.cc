#include "analysis/compare/cells.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace fleetprof {
namespace {

// Groups with fewer operators in common are not taken for one method.
constexpr double kLeastOverlap = 0.5;
// Past this many pairs of nameless groups, none is guessed at.
constexpr size_t kMostGuesses = 1024;

SeriesKey WithPhase(SeriesKey key, v1::Phase phase) {
  key.phase = phase;
  return key;
}

// The key without what tells one method from another.
SeriesKey FamilyOf(SeriesKey key) {
  key.method.clear();
  key.signature.clear();
  key.phase = v1::PHASE_STEADY;
  return key;
}

const Samples* FindSeries(const LaunchSet& side, const SeriesKey& key) {
  const auto found = side.series.find(key);
  return found == side.series.end() ? nullptr : &found->second;
}

// A side's latency series of one model and device type.
struct FamilySide {
  const LaunchSet* launches = nullptr;
  std::vector<SeriesKey> unmatched;
  size_t count = 0;
  std::vector<const Samples*> nameless_loads;
};

struct Family {
  FamilySide base;
  FamilySide head;
};

void SortIntoFamilies(const LaunchSet& launches, FamilySide Family::* member,
                      std::map<SeriesKey, Family>* families) {
  for (const SeriesKey& key : LatencySeries(launches)) {
    FamilySide& side = (*families)[FamilyOf(key)].*member;
    side.launches = &launches;
    side.unmatched.push_back(key);
    ++side.count;
  }
  for (const auto& [key, samples] : launches.series) {
    if (key.phase == v1::PHASE_LOAD && key.method.empty()) {
      ((*families)[FamilyOf(key)].*member).nameless_loads.push_back(&samples);
    }
  }
}

CellSeries SeriesOf(const FamilySide& side, const SeriesKey& key) {
  const LaunchSet& launches = *side.launches;
  CellSeries series = {
      .latency = FindSeries(launches, key),
      .load = FindSeries(launches, WithPhase(key, v1::PHASE_LOAD))};
  if (key.phase == v1::PHASE_STEADY) {
    series.first = FindSeries(launches, WithPhase(key, v1::PHASE_FIRST));
  }
  // A load's events do not show its method, unless there is only one.
  if (series.load == nullptr && side.count == 1 &&
      side.nameless_loads.size() == 1) {
    series.load = side.nameless_loads.front();
  }
  return series;
}

// The share of the longer list of operators that the shorter has too, by type.
double Overlap(const Samples& base, const Samples& head) {
  const auto& a = base.front().operators;
  const auto& b = head.front().operators;
  if (a == nullptr || b == nullptr || a->empty()) return 0;
  absl::flat_hash_map<absl::string_view, int> left;
  for (const OperatorInfo& op : *a) ++left[op.type];
  double common = 0;
  for (const OperatorInfo& op : *b) common += left[op.type]-- > 0 ? 1 : 0;
  return common / static_cast<double>(std::max(a->size(), b->size()));
}

class FamilyMatcher {
 public:
  FamilyMatcher(Family family, std::vector<MatchedCell>* cells)
      : base_(std::move(family.base)),
        head_(std::move(family.head)),
        cells_(*cells) {}

  void Match() {
    std::map<SeriesKey, SeriesKey> by_method;
    for (const SeriesKey& key : base_.unmatched) {
      by_method[WithPhase(key, v1::PHASE_STEADY)] = key;
    }
    for (const SeriesKey& key : head_.unmatched) {
      const auto found = by_method.find(WithPhase(key, v1::PHASE_STEADY));
      if (found != by_method.end()) Pair(found->second, key, false);
    }
    DropPaired();
    Guess();
    DropPaired();
    for (const SeriesKey& key : base_.unmatched) {
      cells_.push_back({.key = key, .base = SeriesOf(base_, key)});
    }
    for (const SeriesKey& key : head_.unmatched) {
      cells_.push_back({.key = key, .head = SeriesOf(head_, key)});
    }
  }

 private:
  // A changed program has other events, so without a method its groups are
  // matched by their operators, or because there is no other choice.
  void Guess() {
    if (base_.unmatched.size() * head_.unmatched.size() > kMostGuesses) return;
    const bool alone = base_.count == 1 && head_.count == 1;
    std::multimap<double, std::pair<const SeriesKey*, const SeriesKey*>>
        options;
    for (const SeriesKey& a : base_.unmatched) {
      for (const SeriesKey& b : head_.unmatched) {
        if (!a.method.empty() && !b.method.empty()) continue;
        const double overlap = Overlap(*FindSeries(*base_.launches, a),
                                       *FindSeries(*head_.launches, b));
        if (alone || overlap >= kLeastOverlap) {
          options.emplace(-overlap, std::pair(&a, &b));
        }
      }
    }
    for (const auto& [rank, keys] : options) {
      if (!paired_base_.contains(*keys.first) &&
          !paired_head_.contains(*keys.second)) {
        Pair(*keys.first, *keys.second, true);
      }
    }
  }

  // Cold is never set against warm: if only one side has a steady state, both
  // answer for their first inferences.
  void Pair(const SeriesKey& base, const SeriesKey& head, bool guessed) {
    const v1::Phase phase =
        base.phase == head.phase ? base.phase : v1::PHASE_FIRST;
    const bool base_names_it = head.method.empty() && !base.method.empty();
    MatchedCell cell = {.key = WithPhase(base_names_it ? base : head, phase),
                        .base = SeriesOf(base_, WithPhase(base, phase)),
                        .head = SeriesOf(head_, WithPhase(head, phase)),
                        .guessed = guessed};
    if (!cell.shared()) return;
    cells_.push_back(std::move(cell));
    paired_base_.insert(base);
    paired_head_.insert(head);
  }

  void DropPaired() {
    std::erase_if(base_.unmatched, [this](const SeriesKey& key) {
      return paired_base_.contains(key);
    });
    std::erase_if(head_.unmatched, [this](const SeriesKey& key) {
      return paired_head_.contains(key);
    });
  }

  FamilySide base_;
  FamilySide head_;
  std::set<SeriesKey> paired_base_;
  std::set<SeriesKey> paired_head_;
  std::vector<MatchedCell>& cells_;
};

}  // namespace

std::vector<MatchedCell> MatchCells(const LaunchSet& base,
                                    const LaunchSet& head) {
  std::map<SeriesKey, Family> families;
  SortIntoFamilies(base, &Family::base, &families);
  SortIntoFamilies(head, &Family::head, &families);
  std::vector<MatchedCell> cells;
  for (auto& [key, family] : families) {
    FamilyMatcher(std::move(family), &cells).Match();
  }
  std::sort(cells.begin(), cells.end(),
            [](const auto& a, const auto& b) { return a.key < b.key; });
  return cells;
}

}  // namespace fleetprof
