#ifndef FLEETPROF_BENCH_SIMULATOR_MODEL_H_
#define FLEETPROF_BENCH_SIMULATOR_MODEL_H_

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/layout_index.h"
#include "schema/trace.h"

// A real dump, played again with times that the simulator chooses.
namespace fleetprof::simulator {

using Random = std::mt19937_64;

// Standard deviations are those of logarithms: 0.1 is about 10%.
struct Noise {
  double device = 0.05;           // Between devices of one type, for good.
  double launch = 0.10;           // Shared by everything in a launch.
  double operator_own = 0.03;     // Each operator's own, fixed for a launch.
  double inference = 0.03;        // Each span's own in each inference.
  double stall_chance = 0.02;     // Of an inference; a stall has a Pareto tail.
  double throttle_chance = 0.05;  // Of a launch, from some inference on.
  double throttle = 0.3;          // How much slower it then runs.
  double drift = 0.04;            // Of a device, over a whole simulation.
};

// What is true of one launch, before noise.
struct LaunchTruth {
  double factor = 1;  // On every time: the device's speed, heat and drift.
  // On each of Model::index()->operators. Empty means 1 for all.
  std::vector<double> operator_factors;
};

// Safe to use from many threads.
class Model {
 public:
  // Takes the typical times from the steady state of an ETDump.
  static absl::StatusOr<Model> FromFile(const std::string& path);

  // A model of that many operators and inferences, made by repeating this one's
  // operators. It has no Payload.
  absl::StatusOr<Model> Resized(int operators, int inferences) const;

  const std::shared_ptr<const LayoutIndex>& index() const { return index_; }

  // The position in index()->operators of the one with most self time.
  size_t HeaviestOperator() const;

  // Draws one launch, as Trace::durations.
  std::vector<uint64_t> Draw(const LaunchTruth& truth, const Noise& noise,
                             Random& random) const;

  // The dump with these durations written into it.
  std::string Payload(const std::vector<uint64_t>& durations) const;

 private:
  // One span of a shape.
  struct Span {
    uint32_t slot = 0;
    int32_t parent = -1;
    int32_t op = -1;  // The innermost operator that it is or lies in.
    uint32_t resolution = 0;
    double self = 0;  // Typical, in ticks.
  };

  Model(Trace trace, std::string payload);
  std::vector<Span> Plan(uint32_t shape, const Trace& trace) const;
  std::vector<double> OperatorTimes() const;

  std::string payload_;
  std::vector<TimeOffsets> offsets_;
  size_t span_count_;
  std::shared_ptr<const LayoutIndex> index_;
  // For each shape: outer spans first, and those of one depth by start.
  std::vector<std::vector<Span>> plans_;
};

}  // namespace fleetprof::simulator

#endif  // FLEETPROF_BENCH_SIMULATOR_MODEL_H_
