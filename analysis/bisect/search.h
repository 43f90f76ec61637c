#ifndef FLEETPROF_ANALYSIS_BISECT_SEARCH_H_
#define FLEETPROF_ANALYSIS_BISECT_SEARCH_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

// Which experiments find the commits at which a case got worse. Commits go by
// their positions, from the good end at 0.
namespace fleetprof::bisect {

enum class Question : uint8_t {
  kDoTheyDiffer,  // By the policy's margin.
  kIsItPast,  // Whether the change is past a threshold; a few pairs will do.
  kConfirm,   // By the policy's margin, and in which operator.
};

struct Finding {
  enum Kind : uint8_t { kWorse, kNoWorse, kUnsure, kCannotRun };

  Kind kind = kUnsure;
  // Distances towards the worse, which add up along the history. A broken build
  // is infinitely far.
  double size = 0;
  double margin = 0;
};

class Lab {
 public:
  virtual ~Lab() = default;

  // False for a commit that is to be skipped.
  virtual absl::StatusOr<bool> Prepare(size_t commit) = 0;
  // Both are prepared. `threshold` serves kIsItPast.
  virtual absl::StatusOr<Finding> Ask(Question question, size_t base,
                                      size_t head, double threshold) = 0;
};

struct Outcome {
  struct Step {
    size_t good = 0;
    size_t bad = 0;  // Any commits between the two were skipped.
  };

  Finding ends;
  std::vector<Step> steps;  // Confirmed, and oldest first.
  std::vector<size_t> skipped;
};

// The commits at 0 and `last` are prepared.
absl::StatusOr<Outcome> Search(Lab& lab, size_t last);

}  // namespace fleetprof::bisect

#endif  // FLEETPROF_ANALYSIS_BISECT_SEARCH_H_
