#ifndef FLEETPROF_SCHEMA_PAIRS_H_
#define FLEETPROF_SCHEMA_PAIRS_H_

// The labels by which launches are known to have been paired.
namespace fleetprof {

// One launch of each build, next to each other on one device, has each value.
inline constexpr char kPairLabel[] = "launch_pair";

// On paired launches: their number depended on what they showed.
inline constexpr char kExperimentLabel[] = "experiment";

// "40x4": the launch's last inferences were made in 40 turns of 4.
inline constexpr char kTurnsLabel[] = "launch_turns";

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_PAIRS_H_
