#ifndef FLEETPROF_ANALYSIS_MEASURE_MEASURE_H_
#define FLEETPROF_ANALYSIS_MEASURE_MEASURE_H_

#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "analysis/block_groups.h"
#include "analysis/measure/samples.pb.h"
#include "analysis/run_view.h"

// The one Measure: from a run to the readings that every verdict rests on.
//
//   LaunchCollector collector({});
//   collector.Add(loaded.run, Measure(loaded));
//   const LaunchSet launches = std::move(collector).Finish();
namespace fleetprof {

using RunSamples = stored::Samples;

// Raise it when a run would be measured differently, be it by a change here or
// in a reader. Stored runs are then read and measured again.
inline constexpr uint32_t kMeasureVersion = 1;

// Warm-up, failed blocks and blocks that logged intermediate tensors give no
// readings. Attached programs name methods, and bundles check outputs.
RunSamples Measure(const LoadedRun& loaded);

// The same from a run's durations alone, which lacks what only its payload
// holds: counters, reports and outputs.
RunSamples MeasureTimes(const RunView& view);

// Says what `blocks` ran, and has no readings yet.
RunSamples::Group StartGroup(const LayoutIndex& index,
                             const BlockGroup& blocks);

// Whether one of a run's artifacts can change what is measured of it.
bool BearsOnSamples(const v1::Run& run, const v1::Artifact& artifact);

// False if the run has since been given a file that bears on its samples.
bool WasMeasuredWithItsFiles(const v1::Run& run, const RunSamples& samples);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_MEASURE_H_
