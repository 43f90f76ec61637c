#ifndef FLEETPROF_ANALYSIS_HISTORY_BUILD_ORDER_H_
#define FLEETPROF_ANALYSIS_HISTORY_BUILD_ORDER_H_

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "analysis/history/build.h"

namespace fleetprof {

// The order of each branch's builds: by ancestry, else by build time, else by
// number if their names are numbers, else by first receipt.
class BuildOrder {
 public:
  struct Place {
    absl::Time time() const {
      return build.build_time.value_or(
          build.commit_order.value_or(build.first_receipt));
    }

    Build build;
    size_t rank = 0;        // Within its branch, from 0.
    bool numbered = false;  // Its name was taken as a number.
  };

  explicit BuildOrder(std::vector<Build> builds = {});
  BuildOrder(const BuildOrder&) = delete;
  BuildOrder& operator=(const BuildOrder&) = delete;

  // Null if there is no such build.
  const Place* Find(const std::string& branch, const std::string& name) const;

  // Each branch's builds in its own order, and the branches merged by time.
  const std::vector<const Place*>& LatestFirst() const { return latest_first_; }

  // By rank.
  absl::Span<const Place* const> OfBranch(const std::string& branch) const;

 private:
  std::map<std::pair<std::string, std::string>, Place> places_;
  std::map<absl::string_view, std::vector<const Place*>> branches_;
  std::vector<const Place*> latest_first_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_HISTORY_BUILD_ORDER_H_
