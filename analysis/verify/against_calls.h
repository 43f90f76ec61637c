#ifndef FLEETPROF_ANALYSIS_VERIFY_AGAINST_CALLS_H_
#define FLEETPROF_ANALYSIS_VERIFY_AGAINST_CALLS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/bytes.h"
#include "fleetprof/v1/verify.pb.h"
#include "schema/tensor/difference.h"

namespace fleetprof {

// Compares the results in two recordings' payloads call by call, holding one
// frame of each at a time. With `function`, only its calls are compared.
// `expected_name` is for the summary.
absl::StatusOr<v1::VerifyResponse> VerifyCalls(const Bytes& actual,
                                               const Bytes& expected,
                                               absl::string_view expected_name,
                                               const std::string& function,
                                               const Tolerance& tolerance);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VERIFY_AGAINST_CALLS_H_
