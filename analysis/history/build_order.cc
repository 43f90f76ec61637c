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
  for (auto& [name, branch] : branches) {
    Sort(branch);
    for (size_t i = 0; i < branch.size(); ++i) branch[i]->rank = i;
  }
}

const BuildOrder::Place* BuildOrder::Find(const std::string& branch,
                                          const std::string& name) const {
  const auto found = places_.find({branch, name});
  return found == places_.end() ? nullptr : &found->second;
}

std::vector<const BuildOrder::Place*> BuildOrder::LatestFirst() const {
  // The nth of a branch stands at the nth of that branch's times.
  std::map<absl::string_view, std::vector<absl::Time>> times;
  std::vector<const Place*> all;
  for (const auto& [key, place] : places_) {
    times[key.first].push_back(place.time());
    all.push_back(&place);
  }
  for (auto& [branch, own] : times) std::ranges::sort(own);
  std::ranges::stable_sort(all, std::greater(), [&](const Place* place) {
    return std::pair(times[place->build.branch][place->rank], place->rank);
  });
  return all;
}

}  // namespace fleetprof
