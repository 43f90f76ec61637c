#ifndef FLEETPROF_ANALYSIS_MEASURE_OPEN_CASE_H_
#define FLEETPROF_ANALYSIS_MEASURE_OPEN_CASE_H_

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/measure/case.h"
#include "analysis/measure/operator_medians.h"
#include "analysis/selector.h"

// Cases while their runs still arrive. Only the collector uses this.
namespace fleetprof {

// All that runs say of what they ran. Some say less than others of one case.
struct CaseIdentity {
  auto operator<=>(const CaseIdentity&) const = default;

  CaseKey key;  // With no signature.
  std::string program_sha256;
  uint64_t trunk = 0;
  bool only_loads = false;
  // It adds to the cases of its launches that have its method, or to them all.
  enum Reach : uint8_t { kOwn, kMethod, kLaunch } reach = kOwn;
};

// Launches go by their positions in the collector's list.
struct OpenCase {
  struct Quantity {
    // Takes on the kind and tick of more readings.
    void Admit(const MetricKind& theirs, double their_tick);

    std::optional<MetricKind> kind;
    bool mixed = false;
    double tick = 0;
    std::vector<std::pair<uint32_t, double>> readings;  // With their launches.
  };
  struct Operators {
    std::shared_ptr<const OperatorList> list;
    OperatorMedians medians;
  };

  std::string signature;
  ProgramId program;
  std::map<uint32_t, bool> wrong;  // For each of its launches.
  // By name, and by whether they are aggregates.
  std::map<std::pair<std::string, bool>, Quantity> quantities;
  std::map<std::pair<v1::Phase, uint32_t>, Operators> operators;
};

// Joins those that can only be one case, and gives each launch its samples.
std::vector<Case> CloseCases(
    std::map<CaseIdentity, OpenCase> open,
    const std::vector<std::shared_ptr<Launch>>& launches,
    const Selector& selector);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_MEASURE_OPEN_CASE_H_
