#ifndef FLEETPROF_ANALYSIS_VERIFY_TALLY_H_
#define FLEETPROF_ANALYSIS_VERIFY_TALLY_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"
#include "fleetprof/v1/verify.pb.h"
#include "schema/tensor/difference.h"

namespace fleetprof {

// The request's tolerances or the defaults. INVALID_ARGUMENT if one is negative
// or not a number.
absl::StatusOr<Tolerance> ToleranceOf(const v1::VerifyRequest& request);

// Adds the comparison of one of its outputs to `block`.
void CheckOutput(size_t index, const TensorOrScalar& expected,
                 const TensorOrScalar& actual, const Tolerance& tolerance,
                 v1::BlockCheck* block);

// Sets the result of `block` from its values and, if one differs, the reason.
void JudgeValues(v1::BlockCheck* block);

// Gathers the checks of one run into an answer of bounded size.
class CheckTally {
 public:
  // `noun` is what a block is: "inference" or "call". Half of
  // `max_listed_bytes` is for blocks of any result, and half for failed ones
  // alone.
  CheckTally(const Tolerance& tolerance, std::string noun,
             size_t max_listed_bytes = 16 * kMiB);

  void Add(v1::BlockCheck block);
  void Warn(const std::string& warning);

  size_t checked() const { return passed_ + failed_; }

  // `reference` is what was compared with: "mlp.bpte".
  v1::VerifyResponse Finish(absl::string_view reference) &&;

 private:
  std::string Where(const v1::BlockCheck& block) const;

  v1::VerifyResponse answer_;
  std::string noun_;
  size_t max_listed_bytes_;
  size_t passed_ = 0;
  size_t failed_ = 0;
  size_t unchecked_ = 0;
  size_t listed_bytes_ = 0;
  bool shortened_ = false;
  std::string first_failure_;
  std::string first_gap_;  // Why the first block that was not checked was not.
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VERIFY_TALLY_H_
