#ifndef FLEETPROF_CLI_COMPARE_PRINT_H_
#define FLEETPROF_CLI_COMPARE_PRINT_H_

#include "absl/status/status.h"
#include "fleetprof/v1/compare.pb.h"
#include "proto/rpc/client_flags.h"

// Answers go to standard output and their warnings to standard error. Markdown
// holds the warnings too, since it is read somewhere else.
namespace fleetprof {

// Unless `all` is set, a person sees long lists cut short.
absl::Status PrintComparison(const v1::CompareResponse& answer, bool all,
                             const ClientFlags& client);

Exit ExitOf(v1::Verdict verdict);

// Refuses the flags that --noise does not go with.
absl::Status CheckNoiseFlags(bool deterministic, const ClientFlags& client);

absl::Status PrintNoise(const v1::MeasureNoiseResponse& answer,
                        const ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMPARE_PRINT_H_
