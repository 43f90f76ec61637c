#ifndef FLEETPROF_ANALYSIS_BLAME_BLAME_H_
#define FLEETPROF_ANALYSIS_BLAME_BLAME_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "analysis/judge/evidence.h"
#include "analysis/judge/lineup.h"
#include "fleetprof/v1/compare.pb.h"

namespace fleetprof {

// Finds the operators that moved. Those of all cells are one family of tests,
// so that more cells bring no more false alarms.
class Blame {
 public:
  // `answer` must outlive this, as must the samples of each lineup.
  // With `all`, operators that did not move are listed too.
  Blame(bool all, v1::CompareResponse* answer) : all_(all), answer_(*answer) {}

  // Tests the operators of `answer.cells[cell]`, and lists those that only one
  // side has.
  void AddCell(int cell, const Lineup& lineup, v1::Phase phase, Margin margin);

  // Lists the operators that moved.
  void Finish();

 private:
  struct Suspect {
    bool slower() const { return own.difference.estimate() > 0; }

    const OperatorInfo* base = nullptr;
    const OperatorInfo* head = nullptr;
    int cell = 0;
    Margin margin;
    Difference measured;
    Evidence own;  // Without the shared shift.
    bool below_resolution = false;
    bool tested = false;
    bool stands_out = false;
    double p_value = 1;
    double odds = 0;  // That it moved, and not the others.
  };

  static void DismissThoseThatStoodStill(absl::Span<Suspect> suspects);
  void List(const Suspect& suspect, bool blamed);

  const bool all_;
  v1::CompareResponse& answer_;
  std::vector<Suspect> suspects_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_BLAME_BLAME_H_
