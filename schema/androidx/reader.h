#ifndef FLEETPROF_SCHEMA_ANDROIDX_READER_H_
#define FLEETPROF_SCHEMA_ANDROIDX_READER_H_

#include "schema/format.h"

namespace fleetprof {

// The *-benchmarkData.json of AndroidX's micro and macro benchmarks.
extern const Format kAndroidXFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ANDROIDX_READER_H_
