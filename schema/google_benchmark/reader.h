#ifndef FLEETPROF_SCHEMA_GOOGLE_BENCHMARK_READER_H_
#define FLEETPROF_SCHEMA_GOOGLE_BENCHMARK_READER_H_

#include "schema/format.h"

namespace fleetprof {

// Google Benchmark's JSON.
extern const Format kGoogleBenchmarkFormat;

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_GOOGLE_BENCHMARK_READER_H_
