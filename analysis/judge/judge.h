#ifndef FLEETPROF_ANALYSIS_JUDGE_JUDGE_H_
#define FLEETPROF_ANALYSIS_JUDGE_JUDGE_H_

#include <optional>
#include <string>
#include <vector>

#include "analysis/judge/lineup.h"
#include "analysis/judge/matching.h"
#include "analysis/measure/case.h"
#include "analysis/policy/policy.h"
#include "analysis/selector.h"
#include "fleetprof/v1/compare.pb.h"

// The one Judge: from two builds' samples and a policy to verdicts.
// docs/reference/compare.md gives the rules.
//
//   const Judgement judgement = Judge({.build = "41", .parts = {&base}},
//                                     {.build = "42", .parts = {&head}},
//                                     policy);
//   if (!Passes(judgement.verdict)) Report(judgement.rulings.front().cell);
namespace fleetprof {

// Stands where a metric's name would, for a case that is broken.
inline constexpr char kFailures[] = "failures";

// The launches of one build.
struct Side {
  std::string build;
  std::string branch;
  Selector selector;                    // What chose them.
  std::vector<const LaunchSet*> parts;  // No case is in two of them.
};

// What was found of one case. It points into the sides' launches.
struct Ruling {
  Match match;
  Lineup lineup;  // The launches that were weighed.
  // All but its launches' points and its operators.
  v1::CellComparison cell;
  // With `only_for_blame`: the case that its operators are to explain.
  std::optional<CaseKey> untraced_twin;
};

struct Judgement {
  v1::Verdict verdict = v1::VERDICT_NO_DATA;
  std::vector<Ruling> rulings;  // Worst first.
};

Judgement Judge(const Side& base, const Side& head, const Policy& policy);

bool Passes(v1::Verdict verdict);
// Broken or regressed. A verdict that is neither this nor a pass is no answer.
bool IsWorse(v1::Verdict verdict);

// Whether a case keeps its build from passing.
bool Blocks(const v1::CellComparison& cell);

// Its change as a fraction that is positive if it is for the worse.
double Worsening(const v1::MetricComparison& metric);

// The figures of a metric that both sides measured.
v1::Change ChangeOf(const v1::MetricComparison& metric);

// Null if the case has none of that name.
const v1::MetricComparison* FindComparison(const v1::CellComparison& cell,
                                           absl::string_view metric);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_JUDGE_H_
