#ifndef FLEETPROF_CLI_EXPERIMENT_PROGRESS_H_
#define FLEETPROF_CLI_EXPERIMENT_PROGRESS_H_

#include <map>
#include <string>
#include <vector>

#include "analysis/compare/stopping.h"
#include "analysis/measure/case.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// Shows on standard error how each case stands. A terminal has its lines
// redrawn after each pair; anything else gets one when a case's pairs have
// doubled, and when it is settled.
class Progress {
 public:
  Progress();

  // `wants` has one for each of the answer's cells.
  void Show(const v1::CompareResponse& answer, const std::vector<Want>& wants);

 private:
  struct Logged {
    uint32_t pairs = 0;
    Want want = Want::kVerdict;
  };

  const bool terminal_;
  std::map<CaseKey, Logged> logged_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_EXPERIMENT_PROGRESS_H_
