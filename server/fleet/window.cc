#include "server/fleet/window.h"

#include <algorithm>
#include <set>

#include "base/status.h"
#include "server/fleet/extents.h"

namespace fleetprof {
namespace {

// Lookups that one statement makes, unless a single round needs more.
constexpr size_t kMostLookups = 20'000;

StrandKey StrandOf(const CohortPart& part) {
  return {PlaceOf(part.key), part.backend};
}

// What is known of one strand's parts.
struct Found {
  // Whether enough of them are known.
  bool HasEnough(size_t builds) const {
    return built.size() >= builds || seen >= total;
  }

  int64_t total = 0;
  int64_t seen = 0;  // With those that the filter refuses.
  size_t proposed = 0;
  std::vector<CohortPart> built;
};

class Finder {
 public:
  Finder(Store& store, const std::vector<Strand>& strands,
         const RunFilter& filter, const BuildOrder& order, const Policy& policy,
         size_t builds)
      : store_(store),
        order_(order),
        policy_(policy),
        filter_(filter),
        builds_(builds) {
    for (const Strand& strand : strands) {
      strands_[StrandOf(strand)].total = strand.part_count;
    }
  }

  // For a filter that the store can list the parts of.
  absl::Status List() {
    RETURN_IF_ERROR(store_.ListParts(filter_, [this](const CohortPart& part) {
      Take(part);
      return true;
    }));
    for (auto& [key, found] : strands_) found.total = found.seen;
    return absl::OkStatus();
  }

  // Goes back through each branch's builds, in rounds of growing length.
  absl::Status WalkBack() {
    for (size_t done = 0;;) {
      std::set<PlaceKey> places;
      for (const auto& [key, found] : strands_) {
        if (!found.HasEnough(builds_) &&
            (done == 0 || done < order_.OfBranch(key.first.branch).size())) {
          places.insert(key.first);
        }
      }
      if (places.empty()) return absl::OkStatus();
      const size_t length =
          std::clamp<size_t>(done == 0 ? builds_ : done, 1,
                             std::max<size_t>(1, kMostLookups / places.size()));
      std::vector<CohortKey> keys;
      for (const auto& [model, device_type, branch] : places) {
        if (done == 0) keys.push_back({model, branch, "", device_type});
        const auto builds = order_.OfBranch(branch);
        for (size_t i = done; i < std::min(done + length, builds.size()); ++i) {
          const std::string& name = builds[builds.size() - 1 - i]->build.name;
          if (filter_.selector.Allows("build", name)) {
            keys.push_back({model, branch, name, device_type});
          }
        }
      }
      ASSIGN_OR_RETURN(std::vector<CohortPart> parts, store_.Parts(keys));
      for (CohortPart& part : parts) Take(std::move(part));
      done += length;
    }
  }

  Window Finish() && {
    for (auto& [key, found] : strands_) {
      std::ranges::sort(found.built, std::greater(),
                        [&](const CohortPart& part) {
                          const auto* const place =
                              order_.Find(part.key.branch, part.key.build);
                          return place == nullptr ? SIZE_MAX : place->rank;
                        });
      for (CohortPart& part : absl::MakeSpan(found.built).subspan(0, builds_))
        Add(std::move(part));
    }
    std::vector<CohortKey>& cohorts = window_.cohorts;
    std::ranges::sort(cohorts);
    cohorts.erase(std::unique(cohorts.begin(), cohorts.end()), cohorts.end());
    for (const auto& [key, found] : strands_) {
      if (found.built.size() < builds_) continue;
      // Another backend may have brought some of the earlier ones in.
      const int64_t unread =
          found.total - found.seen +
          std::ranges::count_if(absl::MakeSpan(found.built).subspan(builds_),
                                [&](const CohortPart& part) {
                                  return !std::ranges::binary_search(cohorts,
                                                                     part.key);
                                });
      if (unread > 0) window_.unread_builds[key] = unread;
    }
    return std::move(window_);
  }

 private:
  void Take(CohortPart part) {
    const auto found = strands_.find(StrandOf(part));
    if (found == strands_.end()) return;
    ++found->second.seen;
    if (!Reaches(part.extent, filter_) ||
        !filter_.selector.Allows("build", part.key.build)) {
      return;
    }
    if (part.key.build.empty()) return Add(std::move(part));
    if (!IsProposed(part.key)) {
      found->second.built.push_back(std::move(part));
    } else if (found->second.proposed++ < builds_) {
      Add(std::move(part));  // The trend says that it leaves them out.
    }
  }

  bool IsProposed(const CohortKey& key) const {
    const auto* const place =
        key.branch.empty() ? order_.Find("", key.build) : nullptr;
    return place != nullptr && policy_.IsProposal(place->build.recorded_branch);
  }

  void Add(CohortPart part) {
    window_.runs += part.extent.runs;
    window_.cohorts.push_back(std::move(part.key));
  }

  Store& store_;
  const BuildOrder& order_;
  const Policy& policy_;
  const RunFilter& filter_;
  const size_t builds_;
  std::map<StrandKey, Found> strands_;
  Window window_;
};

}  // namespace

absl::StatusOr<Window> Window::Of(Store& store,
                                  const std::vector<Strand>& strands,
                                  const RunFilter& filter, const Policy& policy,
                                  size_t builds) {
  // Read after the strands, so that it has their builds.
  ASSIGN_OR_RETURN(const auto order, store.OrderOfBuilds());
  Finder finder(store, strands, filter, *order, policy, builds);
  const bool listed = filter.is_timed() || builds == SIZE_MAX ||
                      filter.selector.Required("build") != nullptr;
  RETURN_IF_ERROR(listed ? finder.List() : finder.WalkBack());
  return std::move(finder).Finish();
}

}  // namespace fleetprof
