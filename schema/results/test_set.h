#ifndef FLEETPROF_SCHEMA_RESULTS_TEST_SET_H_
#define FLEETPROF_SCHEMA_RESULTS_TEST_SET_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/report.h"
#include "schema/trace.h"

namespace fleetprof::results {

// What makes two records measurements of one test.
struct TestId {
  bool operator<(const TestId& other) const {
    return std::tie(name, settings) < std::tie(other.name, other.settings);
  }

  std::string name;
  std::map<std::string, std::string> settings;
};

// What one launch measured in one test.
struct Test {
  bool failed = false;
  bool aggregate = false;  // Its metrics are means of repetitions not listed.
  std::map<std::string, ReportedMetric> metrics;
};

// Gathers the tests in a benchmark tool's results, launch after launch, and
// makes each a case of its own.
//
//   TestSet tests;
//   ASSIGN_OR_RETURN(Test* test, tests.Find({"tg128", {{"n_threads", "4"}}}));
//   RETURN_IF_ERROR(tests.Add(test, "decode_rate", {24.1, 24.3}, "tokens/s"));
//   return std::move(tests).Finish("llama-bench");
class TestSet {
 public:
  // What follows is of another process. A launch with nothing in it is none.
  void StartLaunch() { ++launch_; }
  uint32_t launch() const { return launch_; }
  // The launch keeps its finished tests. `why` becomes a warning.
  void FailLaunch(absl::string_view why);

  // The test in this launch, which is added if new. A tool that starts the
  // measured process anew for each repetition counts those in `restart`.
  absl::StatusOr<Test*> Find(const TestId& id, uint32_t restart = 0);
  bool Has(const TestId& id) const;

  // Appends to a metric, as MakeMetric takes it. Latencies are all warm.
  absl::Status Add(Test* test, absl::string_view metric,
                   std::vector<double> values, absl::string_view unit,
                   Better better = Better::kLower);

  // A label holds if all that give it agree. Two builds or types of device are
  // an error, since nothing else would keep their results apart.
  absl::Status Label(const std::string& name, absl::string_view value);

  // Keeps the first few.
  void Warn(absl::string_view warning);

  // Tests that share a name get the settings in which they differ added to it.
  absl::StatusOr<Trace> Finish(std::string format) &&;

 private:
  // A launch, and a restart in it.
  using Process = std::pair<uint32_t, uint32_t>;

  // Counts memory and work, so that a small file cannot expand without bound.
  absl::Status Spend(size_t bytes);

  uint32_t launch_ = 0;
  std::map<TestId, std::map<Process, Test>> tests_;
  std::vector<uint32_t> failed_launches_;
  std::map<std::string, std::string> labels_;  // Empty where they disagree.
  std::vector<std::string> warnings_;
  size_t spent_bytes_ = 0;
};

}  // namespace fleetprof::results

#endif  // FLEETPROF_SCHEMA_RESULTS_TEST_SET_H_
