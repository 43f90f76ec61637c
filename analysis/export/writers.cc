#include "analysis/export/writers.h"

#include <utility>

namespace fleetprof {

ExportedRun ExportedRun::Of(const LoadedRun& loaded,
                            std::vector<std::string>* warnings) {
  std::shared_ptr<const Names> names = NameRun(loaded);
  for (const auto* more : {&loaded.trace.warnings, &names->warnings()}) {
    warnings->insert(warnings->end(), more->begin(), more->end());
  }
  if (ClockIsAssumed(*loaded.trace.layout, loaded.run.context().clock())) {
    warnings->emplace_back(
        "the run declares no clock, so its ticks are taken as nanoseconds "
        "(--time-unit, --clock-hz)");
  }
  std::vector<BlockFacts> facts =
      DescribeBlocks(loaded.run, *loaded.index, names->methods());
  return ExportedRun{loaded, std::move(names), std::move(facts)};
}

const std::string& ExportedRun::BackendOf(size_t block, uint32_t key) const {
  const std::string& named = NamesOf(block, key).backend;
  return named.empty() ? layout().keys[key].backend : named;
}

}  // namespace fleetprof
