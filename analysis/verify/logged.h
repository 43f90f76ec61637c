#ifndef FLEETPROF_ANALYSIS_VERIFY_LOGGED_H_
#define FLEETPROF_ANALYSIS_VERIFY_LOGGED_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/names/names.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/verify.pb.h"
#include "schema/tensor/tensor.h"

namespace fleetprof {

// A logged scalar or tensor. Each tensor of a list is one of its own.
struct Computed {
  const LoggedValue* source = nullptr;
  TensorOrScalar value;
};

struct LoggedInference {
  // A check of it, with nothing compared yet.
  v1::BlockCheck NewCheck() const;

  uint32_t block = 0;
  uint32_t shape = 0;
  std::string method;      // Empty if unknown.
  int32_t test_case = -1;  // -1 if unknown.
  bool failed = false;
  std::vector<Computed> intermediates;
  std::vector<Computed> outputs;
};

// What a run computed. It points into the run and into `buffer`.
struct LoggedRun {
  Bytes buffer;
  std::shared_ptr<const Names> names;
  std::vector<LoggedInference> inferences;
  std::vector<std::string> warnings;
};

enum class Logged : uint8_t { kOutputs, kEverything };

// The inferences of the request's method and test case; those of which these
// are unknown take the request's. INVALID_ARGUMENT if a tensor is not in the
// run's debug buffer, or if there is none.
absl::StatusOr<LoggedRun> ReadLogged(const LoadedRun& loaded, Logged what,
                                     const v1::VerifyRequest& request);

// Why an inference with no outputs has none.
std::string WhyNoOutputs(const LoggedInference& inference);

// Whether a run could hold logged outputs, judged without reading it.
bool MayHoldOutputs(const v1::Run& run);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VERIFY_LOGGED_H_
