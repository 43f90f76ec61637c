#ifndef FLEETPROF_ANALYSIS_MEASURE_OPERATOR_CATALOG_H_
#define FLEETPROF_ANALYSIS_MEASURE_OPERATOR_CATALOG_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "analysis/measure/operator_times.h"
#include "analysis/names/names.h"
#include "analysis/run_view.h"

namespace fleetprof {

// Finds the operators of runs. Equal lists are one object, so that a pointer
// tells whether two launches ran the same operators.
class OperatorCatalog {
 public:
  // Over `blocks`, which are positions in the layout and all ran `method`.
  OperatorTimes Measure(const RunView& view,
                        const std::shared_ptr<const Names>& names,
                        absl::string_view method,
                        absl::Span<const uint32_t> blocks);

  // The same times on a list that starts with `earlier`, and then has those
  // operators that it lacks. The others' medians are NaN.
  OperatorTimes Extend(const OperatorList& earlier, const OperatorTimes& run);

 private:
  struct Plan {
    std::shared_ptr<const OperatorList> list;
    std::vector<int32_t> positions;  // In `list`, by LayoutIndex::operators.
    std::vector<double> factors;     // From raw values, by position.
  };
  // The layout, its names, the method, the shapes, and the clock's tick and Hz.
  using PlanKey = std::tuple<std::shared_ptr<const LayoutIndex>,
                             std::shared_ptr<const Names>, std::string,
                             std::vector<uint32_t>, int, double>;

  Plan MakePlan(const RunView& view, const Names& names,
                absl::string_view method, absl::Span<const uint32_t> shapes);
  std::shared_ptr<const OperatorList> Intern(OperatorList list);

  std::map<PlanKey, Plan> plans_;
  std::multimap<size_t, std::shared_ptr<const OperatorList>>
      lists_;                                 // By hash.
  std::vector<std::vector<double>> columns_;  // Kept for their capacity.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_OPERATOR_CATALOG_H_
