#ifndef FLEETPROF_ANALYSIS_JUDGE_TRIAL_H_
#define FLEETPROF_ANALYSIS_JUDGE_TRIAL_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "analysis/judge/evidence.h"
#include "analysis/judge/judge.h"

namespace fleetprof {

// The metrics of one case, from their evidence to its verdict. Alarms are
// corrected over all cases, so the Judge gathers every trial's tests between
// the two steps.
class Trial {
 public:
  // A change against its margin, or a level against its budget.
  struct Test {
    v1::Verdict verdict() const { return evidence.VerdictAt(margin, level); }
    bool past() const { return evidence.Worsening(margin) > margin.limit; }

    Evidence evidence;
    Margin margin;
    double level = kAlpha;  // For an alarm.
  };

  // `ruling` has its match, its key and its counts of launches, and must
  // outlive this.
  Trial(const Policy& policy, const Side& head, const VariedLabels& varied,
        Ruling* ruling);

  // Those of the primary metrics, or of the guards, that can raise an alarm.
  std::vector<Test*> Tests(bool primary);

  // `failures` is as JudgeFailures gives it.
  void Conclude(v1::Verdict failures);

 private:
  struct Count {
    v1::MetricComparison* result = nullptr;
    Rule rule;
    std::optional<Test> change;
    std::optional<Test> budget;
    bool in_base = false;  // It has values there, and likewise the next.
    bool in_head = false;
    bool mixed = false;  // It comes in unlike units.
    bool budget_misfits = false;
  };

  // Whether a metric that `is_primary` picks can be judged.
  bool HasPrimary(absl::FunctionRef<bool(absl::string_view)> is_primary) const;
  void Weigh(absl::string_view metric, const MetricKind& kind, Rule rule);
  void WeighBudget(Count& count, const MetricKind& kind, const Axis& axis,
                   Difference level) const;
  // With `alone`, the case has only guards to pass on.
  static void Decide(Count& count, bool alone);
  const Count* Deciding() const;
  v1::Verdict VerdictOfMetrics() const;
  std::string FindingOf(const Count& count) const;
  void FillHeadline();

  Ruling& ruling_;
  v1::CellComparison& cell_;
  const Case* const base_;
  const Case* const head_;
  const Lineup all_;  // With the launches that were set aside.
  absl::string_view headline_;
  std::vector<Count> counts_;
};

// Lower is worse. The verdict of a whole is the lowest of its parts'.
int RankOf(v1::Verdict verdict);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_JUDGE_TRIAL_H_
