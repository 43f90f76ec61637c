#ifndef FLEETPROF_ANALYSIS_CALLS_VERIFY_CALLS_H_
#define FLEETPROF_ANALYSIS_CALLS_VERIFY_CALLS_H_

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "fleetprof/v1/verify.pb.h"
#include "schema/tensor/difference.h"

namespace fleetprof {

// Compares the results in two recordings' payloads call by call, holding one
// frame of each at a time. With `function`, only its calls are compared.
absl::StatusOr<v1::VerifyResponse> VerifyCalls(const Bytes& actual,
                                               const Bytes& expected,
                                               const std::string& function,
                                               const Tolerance& tolerance);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_CALLS_VERIFY_CALLS_H_
