#ifndef FLEETPROF_SCHEMA_REPORT_H_
#define FLEETPROF_SCHEMA_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "fleetprof/v1/run.pb.h"

// Figures that a program or a benchmark tool worked out for itself.
namespace fleetprof {

// Its numbers are stored with samples.
enum class Better : uint8_t {
  kLower = 0,
  kHigher = 1,
  kUnknown = 2,  // It is shown, and judged only if the policy says which way.
};

// What a metric's values are. Unlike ones are never pooled or compared.
struct MetricKind {
  bool operator==(const MetricKind&) const = default;

  v1::Unit unit = v1::UNIT_NANOSECONDS;
  std::string unit_name;  // Where `unit` does not say it all: "tokens/s", "%".
  Better better = Better::kLower;
};

// One metric in one test. schema/metrics/reported.h makes them.
struct ReportedMetric {
  std::string name;
  MetricKind kind;
  std::vector<double> values;  // Finite, in `kind.unit`, in the order measured.
  double resolution = 0;       // The step in which they come; 0 if unknown.
  // The next two are for `latency`. Its values begin with the launch's warm-up,
  // unless the tool left that out.
  bool warm = false;
  // Its one value sums up inferences that the file does not list, so nothing is
  // known of their tail.
  bool aggregate = false;
};

// One test in one launch: a case of its own.
struct Report {
  uint32_t launch = 0;  // Of those in the file, from 0.
  std::string method;   // The test's name. Empty for the launch as a whole.
  // Any text for the settings that tell it from other tests of its name.
  std::string variant;
  bool failed = false;  // Its metrics then count for nothing.
  std::vector<ReportedMetric> metrics;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_REPORT_H_
