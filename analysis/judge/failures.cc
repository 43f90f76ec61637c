#include "analysis/judge/failures.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "analysis/stats/distributions.h"

namespace fleetprof {
namespace {

constexpr double kBrokenAlpha = 0.01;
// A rise in the share of failures by more than this keeps a case from passing.
constexpr double kToleratedRise = 0.1 + 1e-9;
// Among many cases with many launches, a smaller rise than this reaches
// kBrokenAlpha by chance, so it is tested with a correction for their number.
constexpr double kPlainRise = 0.25;

struct Outcome {
  bool measured = false;
  bool failed = false;
  bool wrong = false;
};
using Outcomes = absl::flat_hash_map<const Launch*, Outcome>;

// The rulings' cases, by what every failure says of itself.
class Docket {
 public:
  Docket(const VariedLabels& varied, std::vector<Ruling>* rulings)
      : varied_(varied), rulings_(*rulings) {
    for (size_t i = 0; i < rulings_.size(); ++i) Enter(i);
  }

  void MakeRoomFor(const Failure& failure) {
    if (!Concerned(failure).empty()) return;
    CaseKey key = failure.key;
    key.unit = v1::UNIT_UNSPECIFIED;
    SetKey(key, &rulings_.emplace_back().cell);
    Enter(rulings_.size() - 1);
  }

  std::vector<size_t> Concerned(Failure failure) const {
    failure.key = WithoutLabels(std::move(failure.key), varied_);
    const auto place =
        places_.find({failure.key.model, failure.key.device_type});
    if (place == places_.end()) return {};
    std::vector<size_t> concerned = place->second;
    std::erase_if(concerned,
                  [&](size_t i) { return !failure.Concerns(keys_[i]); });
    return concerned;
  }

 private:
  void Enter(size_t i) {
    keys_.push_back(WithoutLabels(KeyOf(rulings_[i].cell), varied_));
    places_[{keys_[i].model, keys_[i].device_type}].push_back(i);
  }

  const VariedLabels& varied_;
  std::vector<Ruling>& rulings_;
  std::vector<CaseKey> keys_;
  std::map<std::pair<std::string, std::string>, std::vector<size_t>> places_;
};

Outcomes OutcomesOf(const Case* one) {
  Outcomes outcomes;
  for (size_t i = 0; one != nullptr && i < one->launches.size(); ++i) {
    outcomes[one->launches[i].get()] = {true, one->wrong[i], one->wrong[i]};
  }
  return outcomes;
}

void CountSide(const Side& side, bool is_base, const Docket& docket,
               std::vector<Ruling>& rulings) {
  std::vector<Outcomes> outcomes;
  outcomes.reserve(rulings.size());
  for (const Ruling& ruling : rulings) {
    outcomes.push_back(
        OutcomesOf(is_base ? ruling.match.base : ruling.match.head));
  }
  for (const LaunchSet* part : side.parts) {
    for (const Failure& failure : part->failures) {
      const Launch* const launch = failure.launch.get();
      const std::vector<size_t> concerned = docket.Concerned(failure);
      // Of the cases that it may have been in, it was in those that it left
      // without a result, if there are any.
      std::vector<size_t> cut_short = concerned;
      std::erase_if(cut_short, [&](size_t i) {
        const auto found = outcomes[i].find(launch);
        return found != outcomes[i].end() && found->second.measured;
      });
      for (const size_t i : cut_short.empty() ? concerned : cut_short) {
        outcomes[i][launch].failed = true;
        outcomes[i][launch].wrong |= failure.wrong;
      }
    }
  }
  for (size_t i = 0; i < rulings.size(); ++i) {
    v1::CellComparison& cell = rulings[i].cell;
    v1::CellSide& counts =
        *(is_base ? cell.mutable_base() : cell.mutable_head());
    const auto count = [&](bool Outcome::* mark) {
      return std::ranges::count_if(
          outcomes[i], [mark](const auto& one) { return one.second.*mark; });
    };
    counts.set_attempt_count(outcomes[i].size());
    counts.set_launch_count(count(&Outcome::measured));
    counts.set_failed_count(count(&Outcome::failed));
    counts.set_wrong_count(count(&Outcome::wrong));
  }
}

v1::Verdict JudgeShares(Share base, Share head, bool deterministic,
                        size_t cases) {
  if (head.hits == 0) return v1::VERDICT_UNSPECIFIED;
  const double rise = head.fraction() - base.fraction();
  const double alpha =
      kBrokenAlpha / (rise >= kPlainRise ? 1 : static_cast<double>(cases));
  const bool always = head.hits == head.trials && base.hits < base.trials &&
                      (head.trials >= kMinSamples || deterministic);
  if (always || (rise > 0 && FisherPValue(base, head) < alpha)) {
    return v1::VERDICT_BROKEN;
  }
  return rise > kToleratedRise ? v1::VERDICT_INCONCLUSIVE
                               : v1::VERDICT_UNSPECIFIED;
}

}  // namespace

void CountFailures(const Side& base, const Side& head,
                   const VariedLabels& varied, std::vector<Ruling>* rulings) {
  Docket docket(varied, rulings);
  for (const Side* side : {&head, &base}) {
    for (const LaunchSet* part : side->parts) {
      for (const Failure& one : part->failures) docket.MakeRoomFor(one);
    }
  }
  CountSide(base, true, docket, *rulings);
  CountSide(head, false, docket, *rulings);
}

v1::Verdict JudgeFailures(const v1::CellComparison& cell, size_t cases) {
  const v1::CellSide& base = cell.base();
  const v1::CellSide& head = cell.head();
  if (head.wrong_count() > 0 && base.wrong_count() == 0) {
    return v1::VERDICT_BROKEN;
  }
  // Wrong outputs in the base do not excuse crashes in the head.
  const auto all = [](const v1::CellSide& side) {
    return Share{side.failed_count(), side.attempt_count()};
  };
  const auto crashes = [](const v1::CellSide& side) {
    return Share{side.failed_count() - side.wrong_count(),
                 side.attempt_count()};
  };
  const v1::Verdict of_all =
      JudgeShares(all(base), all(head), cell.deterministic(), cases);
  const v1::Verdict of_crashes =
      JudgeShares(crashes(base), crashes(head), cell.deterministic(), cases);
  return of_all == v1::VERDICT_BROKEN || of_crashes == v1::VERDICT_UNSPECIFIED
             ? of_all
             : of_crashes;
}

}  // namespace fleetprof
