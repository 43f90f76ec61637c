#ifndef FLEETPROF_CLI_VERIFY_PRINT_H_
#define FLEETPROF_CLI_VERIFY_PRINT_H_

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "base/flags/command.h"
#include "fleetprof/v1/verify.pb.h"
#include "proto/rpc/client_flags.h"

namespace fleetprof {

// Prints an answer and its warnings, and gives the exit status for it.
absl::StatusOr<Exit> PrintVerification(const v1::VerifyResponse& answer,
                                       const ClientFlags& client);

// Checks a run against its bundle and prints the answer, as `verify` does.
// `request` may give the method, test case and tolerances.
absl::StatusOr<Exit> VerifyAndPrint(const LoadedRun& loaded,
                                    const v1::VerifyRequest& request,
                                    const ClientFlags& client);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_VERIFY_PRINT_H_
