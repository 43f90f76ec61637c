#ifndef FLEETPROF_ANALYSIS_REPORT_EVENTS_H_
#define FLEETPROF_ANALYSIS_REPORT_EVENTS_H_

#include <functional>

#include "absl/status/status.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/events.pb.h"

namespace fleetprof {

using EventSink = std::function<absl::Status(const v1::StreamEventsResponse&)>;

// Gives `sink` every event of a run, in batches of about 1 MiB at most.
absl::Status ListEvents(const LoadedRun& loaded, const EventSink& sink);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_REPORT_EVENTS_H_
