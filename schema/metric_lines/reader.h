#ifndef FLEETPROF_SCHEMA_METRIC_LINES_READER_H_
#define FLEETPROF_SCHEMA_METRIC_LINES_READER_H_

#include "absl/strings/string_view.h"

namespace fleetprof {

// With which a program reports a metric in its output.
inline constexpr absl::string_view kMetricLineMark = "FLEETPROF_METRIC";

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_METRIC_LINES_READER_H_
