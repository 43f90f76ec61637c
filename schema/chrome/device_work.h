#ifndef FLEETPROF_SCHEMA_CHROME_DEVICE_WORK_H_
#define FLEETPROF_SCHEMA_CHROME_DEVICE_WORK_H_

#include <cstdint>
#include <vector>

#include "schema/chrome/dialect.h"
#include "schema/chrome/recording.h"

// Slices that a GPU or another accelerator timed.
namespace fleetprof::chrome {

// For each slice, the host's slice that launched it, or -1. The slices must be
// in order of time.
std::vector<int32_t> FindLaunches(const Dialect& dialect,
                                  const Recording& recording);

// Names the device's slice that lasts far longer than the trace, if any does.
void WarnOfEndlessDeviceWork(const Dialect& dialect, Recording* recording);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_DEVICE_WORK_H_
