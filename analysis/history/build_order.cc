#include "analysis/history/build_order.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "absl/strings/ascii.h"
#include "analysis/policy/policy.h"

namespace fleetprof {
namespace {

using Branch = std::vector<BuildOrder::Place*>;

bool IsNumber(absl::string_view name) {
  return std::ranges::all_of(name, absl::ascii_isdigit);
}

// Sorts the builds that `picks` takes among the places that they have.
template <typename Picks, typename Key>
void SortAmongThemselves(Branch& branch, Picks picks, Key key) {
  Branch picked;
  for (BuildOrder::Place* place : branch) {
    if (picks(place->build)) picked.push_back(place);
  }
  std::ranges::stable_sort(
      picked, {}, [&](const auto* place) { return key(place->build); });
  auto next = picked.begin();
  for (BuildOrder::Place*& place : branch) {
    if (picks(place->build)) place = *next++;
  }
}

// Each rule sorts the builds that it knows of, and the surest comes last.
void Sort(Branch& branch) {
  std::ranges::stable_sort(branch, {}, [](const BuildOrder::Place* place) {
    return std::pair(place->time(), place->build.first_receipt);
  });
  // One short commit hash in 27 has no letter, and is no number for all that.
  std::set<size_t> hash_lengths;
  for (const BuildOrder::Place* place : branch) {
    const std::string& name = place->build.name;
    if (MayBeginAHash(name) && !IsNumber(name)) {
      hash_lengths.insert(name.size());
    }
  }
  const auto numbered = [&](const Build& build) {
    return IsNumber(build.name) && !hash_lengths.contains(build.name.size());
  };
  for (BuildOrder::Place* place : branch)
    place->numbered = numbered(place->build);
  SortAmongThemselves(branch, numbered, [](const Build& build) {
    absl::string_view digits = build.name;
    digits.remove_prefix(
        std::min(digits.find_first_not_of('0'), digits.size()));
    return std::pair(digits.size(), digits);
  });
  SortAmongThemselves(
      branch, [](const Build& build) { return build.build_time.has_value(); },
      [](const Build& build) { return *build.build_time; });
  SortAmongThemselves(
      branch, [](const Build& build) { return build.commit_order.has_value(); },
      [](const Build& build) { return *build.commit_order; });
}

}  // namespace

BuildOrder::BuildOrder(std::vector<Build> builds) {
  for (Build& build : builds) {
    std::pair key(build.branch, build.name);
    places_.try_emplace(std::move(key), Place{std::move(build)});
  }
  std::map<absl::string_view, Branch> branches;
  for (auto& [key, place] : places_) branches[key.first].push_back(&place);
  // The nth of a branch stands at the nth of that branch's times.
  std::vector<std::pair<absl::Time, const Place*>> merged;
  for (auto& [name, branch] : branches) {
    Sort(branch);
    branches_[name].assign(branch.begin(), branch.end());
    std::vector<absl::Time> times;
    for (const Place* place : branch) times.push_back(place->time());
    std::ranges::sort(times);
    for (size_t i = 0; i < branch.size(); ++i) {
      branch[i]->rank = i;
      merged.emplace_back(times[i], branch[i]);
    }
  }
  std::ranges::stable_sort(merged, std::greater(), [](const auto& one) {
    return std::pair(one.first, one.second->rank);
  });
  for (const auto& [time, place] : merged) latest_first_.push_back(place);
}

const BuildOrder::Place* BuildOrder::Find(const std::string& branch,
                                          const std::string& name) const {
  const auto found = places_.find({branch, name});
  return found == places_.end() ? nullptr : &found->second;
}

absl::Span<const BuildOrder::Place* const> BuildOrder::OfBranch(
    const std::string& branch) const {
  const auto found = branches_.find(branch);
  if (found == branches_.end()) return {};
  return found->second;
}

}  // namespace fleetprof
