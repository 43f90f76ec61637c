#ifndef FLEETPROF_ANALYSIS_VERIFY_FLEET_CHECK_H_
#define FLEETPROF_ANALYSIS_VERIFY_FLEET_CHECK_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "analysis/verify/verdict.h"
#include "fleetprof/v1/verify.pb.h"
#include "schema/tensor/difference.h"

namespace fleetprof {

// Says which devices and builds compute the right outputs. A run is checked as
// by JudgeOutputs or, with nothing to go by, against the others that ran the
// same model, method and test case. Each device and build has one vote.
class FleetCheck {
 public:
  static absl::StatusOr<FleetCheck> Create(const v1::VerifyRequest& request);

  // Calls `load` only if the run may hold outputs.
  absl::Status Add(const v1::Run& run, const RunLoader& load);
  absl::Status Add(const LoadedRun& loaded);

  v1::VerifyResponse Finish() &&;

 private:
  // Model, build, device type, device.
  using Unit = std::tuple<std::string, std::string, std::string, std::string>;
  // Model, method, test case.
  using Input = std::tuple<std::string, std::string, int32_t>;

  // Outputs that several runs computed, within the tolerance.
  struct Answer {
    Bytes buffer;  // Which `outputs` point into.
    std::vector<TensorOrScalar> outputs;
    std::string first_run;
    std::set<const v1::DeviceCheck*> voters;
  };

  // A run that only the others can judge.
  struct Ballot {
    v1::DeviceCheck* row = nullptr;
    std::string run;
    std::set<std::pair<const std::vector<Answer>*, size_t>> answers;
  };

  FleetCheck(v1::VerifyRequest request, const Tolerance& tolerance)
      : request_(std::move(request)), tolerance_(tolerance) {}

  absl::StatusOr<v1::DeviceCheck*> RowOf(const v1::Run& run);
  // Returns why the run has no say, or an empty string.
  std::string Vote(const LoadedRun& loaded, v1::DeviceCheck* row);
  // Empty if the two match.
  std::string Difference(const Answer& expected, const Answer& actual) const;
  void Count(const Ballot& ballot) const;

  v1::VerifyRequest request_;
  Tolerance tolerance_;
  std::map<Unit, v1::DeviceCheck> rows_;
  std::map<Input, std::vector<Answer>> answers_;
  size_t answer_count_ = 0;
  std::vector<Ballot> ballots_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_VERIFY_FLEET_CHECK_H_
