#ifndef FLEETPROF_ANALYSIS_COMPARE_STOPPING_H_
#define FLEETPROF_ANALYSIS_COMPARE_STOPPING_H_

#include <cstdint>

#include "fleetprof/v1/compare.pb.h"

// When an experiment has seen enough of a case.
namespace fleetprof {

enum class Want : uint8_t {
  kNothing,
  kVerdict,
  kOperator,  // It regressed, and an operator may yet be shown to be the cause.
};

// What more pairs could tell of `answer.cells[cell]`. The answer lists all
// operators, and `pairs` have been made on the case's device type.
Want WhatIsWanted(const v1::CompareResponse& answer, int cell, uint32_t pairs);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_COMPARE_STOPPING_H_
