#ifndef FLEETPROF_ANALYSIS_MEASURE_CASE_H_
#define FLEETPROF_ANALYSIS_MEASURE_CASE_H_

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "analysis/measure/operator_times.h"
#include "analysis/measure/tally.h"
#include "fleetprof/v1/run.pb.h"
#include "schema/report.h"

// Runs boiled down to cases, in which each launch has one sample of each
// metric. collector.h makes them.
namespace fleetprof {

// What gets a verdict. Within one build, no two cases have the same key.
struct CaseKey {
  auto operator<=>(const CaseKey&) const = default;

  // Its value of a label, or null if that is not one of its four.
  const std::string* Find(absl::string_view label) const;

  std::string model;
  std::string method;
  std::string device_type;
  std::string backend;
  // Stands for the program, if the method is unknown or not its alone. It
  // changes with the program, so MatchCases finds a case in another build.
  std::string signature;
  v1::Unit unit = v1::UNIT_NANOSECONDS;  // Of its clock.
  bool traced = true;
};

// "mv2 forward with xnnpack on pixel8", without the parts that are unknown.
std::string NameOfCase(const CaseKey& key);

// The key of a message that has its fields, and the other way round.
template <typename Message>
CaseKey KeyOf(const Message& message) {
  return {message.model(),       message.method(),
          message.device_type(), message.backend(),
          message.signature(),   static_cast<v1::Unit>(message.unit()),
          message.traced()};
}
template <typename Message>
void SetKey(const CaseKey& key, Message* message) {
  message->set_model(key.model);
  message->set_method(key.method);
  message->set_device_type(key.device_type);
  message->set_backend(key.backend);
  message->set_signature(key.signature);
  message->set_unit(key.unit);
  message->set_traced(key.traced);
}

// What is known of the program that a case ran.
struct ProgramId {
  std::string sha256;  // Empty if unknown.
  uint64_t trunk = 0;  // As ShapeIndex::trunk; 0 if unknown.
  // A bit for each type of operator, and their number: enough to tell which
  // program a changed one resembles.
  uint64_t operator_types = 0;
  uint32_t operator_count = 0;
};

// One start of the profiled process. Values are those of its first run, unless
// they say otherwise.
struct Launch {
  std::string run_id;  // Empty for a local file.
  std::string device;
  std::optional<absl::Time> receive_time;
  std::optional<absl::Time> device_time;
  std::optional<double> temperature_celsius;  // The highest in any run.
  std::optional<double> cpu_hz;  // The lowest mean over CPUs in any run.
  std::string governor;
  v1::TracingLevel tracing_level = v1::TRACING_LEVEL_UNSPECIFIED;
  // What the labels of schema/pairs.h say.
  uint64_t pair = 0;  // A hash; 0 if it is in none.
  bool in_experiment = false;
  uint32_t turn_count = 0;
  uint32_t turn_length = 0;
};

// One metric's samples in one case.
struct Series {
  // False if its clock never advanced, or if it is mixed.
  bool has_values() const;
  // Whether every value has a logarithm, or is a time below one tick.
  bool is_positive() const;

  MetricKind kind;
  bool mixed = false;  // Launches gave it in unlike units, so it has no values.
  double tick = 0;     // The coarsest step of the values, in their unit.
  // One for each of the case's launches; NaN where it has none.
  std::vector<double> values;
  // For a median, if any launch took turns: each launch's value in each turn.
  std::vector<std::vector<double>> turns;
};

struct Case {
  // Null if no launch measured it.
  const Series* Find(absl::string_view metric) const;
  // The metric that stands for it: `latency` or, if it lacks that or `other`
  // does, the next best that both have. Empty if there is none.
  absl::string_view Headline(const Case* other = nullptr) const;
  bool only_loads() const;  // It loaded, and made no inference.

  CaseKey key;
  ProgramId program;
  std::vector<std::shared_ptr<const Launch>> launches;  // Oldest first.
  std::vector<bool> wrong;  // For each: whether its outputs failed a check.
  std::map<std::string, Series, std::less<>> metrics;
  // By phase, one for each launch. Empty unless operators were asked for.
  std::map<v1::Phase, std::vector<OperatorTimes>> operators;
};

// The table's metrics that either case has, and then the user's own.
std::vector<absl::string_view> MetricNames(const Case* one, const Case* other);

// Whether it is the time of a whole inference or load, which operators add up
// to.
bool IsDuration(absl::string_view metric);

// The phase of a launch in which a metric is measured.
v1::Phase PhaseOf(absl::string_view metric);

// A launch in which something crashed, timed out or returned an error.
struct Failure {
  // Whether it can have been a launch of that case.
  bool Concerns(const CaseKey& other) const;

  CaseKey key;  // Only the labels; a method or a backend may be unknown.
  std::shared_ptr<const Launch> launch;
  bool wrong = false;  // It finished, but its outputs failed a check.
};

struct LaunchSet {
  std::vector<Case> cases;  // Sorted by key.
  std::vector<Failure> failures;
  LaunchTally tally;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_CASE_H_
