#ifndef FLEETPROF_ANALYSIS_JUDGE_MATCHING_H_
#define FLEETPROF_ANALYSIS_JUDGE_MATCHING_H_

#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "analysis/measure/case.h"

// Which case of one build is which of another.
namespace fleetprof {

// Labels in which two sides differ on purpose, and that are so no part of a
// case.
using VariedLabels = std::set<std::string, std::less<>>;

struct Match {
  const Case* base = nullptr;  // One is null if only the other side has it.
  const Case* head = nullptr;
  // Neither a method nor equal events say that the two belong together.
  bool guessed = false;
};

// Every case is in one match. Those of a changed program go by their method or,
// without one, by which they resemble most.
std::vector<Match> MatchCases(absl::Span<const Case* const> base,
                              absl::Span<const Case* const> head,
                              const VariedLabels& varied = {});

// `key` with the varied labels left empty.
CaseKey WithoutLabels(CaseKey key, const VariedLabels& varied);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_MATCHING_H_
