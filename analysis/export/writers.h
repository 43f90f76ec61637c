#ifndef FLEETPROF_ANALYSIS_EXPORT_WRITERS_H_
#define FLEETPROF_ANALYSIS_EXPORT_WRITERS_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/blocks.h"
#include "analysis/export/export.h"
#include "analysis/names/names.h"
#include "proto/values.h"
#include "schema/clock.h"

namespace fleetprof {

absl::Status WriteChromeTrace(const LoadedRun& loaded, ExportJob* job);
absl::Status WritePprof(const LoadedRun& loaded, ExportJob* job);
absl::Status WriteEventsCsv(const LoadedRun& loaded, ExportJob* job);

// A run with what all of those say about it. `loaded` must outlive it.
struct ExportedRun {
  // Adds the run's warnings to `warnings`.
  static ExportedRun Of(const LoadedRun& loaded,
                        std::vector<std::string>* warnings);

  const Layout& layout() const { return *loaded.trace.layout; }
  Scale ScaleFor(RawUnit unit) const {
    return ScaleOf(unit, layout(), loaded.run.context().clock());
  }
  const EventNames& NamesOf(size_t block, uint32_t key) const {
    return names->Of(layout().blocks[block].shape, facts[block].method, key);
  }
  // The backend that the files or else the events show.
  const std::string& BackendOf(size_t block, uint32_t key) const;
  const char* PhaseOf(size_t block) const {
    return PhaseName(facts[block].phase);
  }

  const LoadedRun& loaded;
  std::shared_ptr<const Names> names;
  std::vector<BlockFacts> facts;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_EXPORT_WRITERS_H_
