#include "analysis/bisect/search.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "base/status.h"

namespace fleetprof::bisect {
namespace {

struct Range {
  size_t good = 0;
  size_t bad = 0;
};

class Searcher {
 public:
  explicit Searcher(Lab& lab) : lab_(lab) {}

  absl::StatusOr<Outcome> Run(size_t last) && {
    for (std::vector<Range> ranges = {{0, last}}; !ranges.empty();) {
      const Range range = ranges.back();
      ranges.pop_back();
      if (range.good == range.bad) continue;
      ASSIGN_OR_RETURN(const Finding ends, lab_.Ask(Question::kDoTheyDiffer,
                                                    range.good, range.bad, 0));
      if (range.bad - range.good == last) outcome_.ends = ends;
      if (ends.kind != Finding::kWorse) continue;
      ASSIGN_OR_RETURN(const Range step, Narrow(range, ends.size));
      ASSIGN_OR_RETURN(const Finding own,
                       lab_.Ask(Question::kConfirm, step.good, step.bad, 0));
      const bool confirmed = own.kind == Finding::kWorse;
      // More than the whole change, or a crash, may have been undone since.
      if (confirmed && !(own.size - ends.size < ends.margin)) {
        ASSIGN_OR_RETURN(const std::optional<size_t> mended,
                         FindGoodAfter(step.bad, range, ends.size));
        if (mended) {
          ranges.push_back({*mended, range.bad});
          continue;
        }
      }
      if (confirmed) outcome_.steps.push_back({step.good, step.bad});
      // What it leaves unexplained is another step, or a wrong turn.
      if (!confirmed || ends.size - own.size > ends.margin / 2) {
        ranges.push_back({step.bad, range.bad});
        ranges.push_back({range.good, step.good});
      }
    }
    std::ranges::sort(outcome_.steps, {}, &Outcome::Step::bad);
    outcome_.skipped.assign(skipped_.begin(), skipped_.end());
    return std::move(outcome_);
  }

 private:
  // Each commit is set against the good end. It is on the bad side if it is
  // past half of the change, which takes far fewer pairs to see than a margin
  // does.
  absl::StatusOr<Range> Narrow(const Range& whole, double size) {
    Range range = whole;
    while (const std::optional<size_t> middle = MiddleOf(range)) {
      ASSIGN_OR_RETURN(const std::optional<bool> bad,
                       IsBad(*middle, whole, size));
      if (bad) (*bad ? range.bad : range.good) = *middle;
    }
    return range;
  }

  // Looks 1, 2, 4 and so on commits from it, and from the bad end.
  absl::StatusOr<std::optional<size_t>> FindGoodAfter(size_t commit,
                                                      const Range& whole,
                                                      double size) {
    std::set<size_t, std::greater<>> later;
    for (size_t away = 1; commit + away < whole.bad; away *= 2) {
      later.insert({commit + away, whole.bad - away});
    }
    for (const size_t at : later) {
      ASSIGN_OR_RETURN(const std::optional<bool> bad, IsBad(at, whole, size));
      if (bad == false) return at;
    }
    return std::nullopt;
  }

  // Nothing for a commit that is skipped.
  absl::StatusOr<std::optional<bool>> IsBad(size_t commit, const Range& whole,
                                            double size) {
    ASSIGN_OR_RETURN(const bool prepared, lab_.Prepare(commit));
    Finding found = {Finding::kCannotRun};
    if (prepared) {
      ASSIGN_OR_RETURN(
          found, lab_.Ask(Question::kIsItPast, whole.good, commit, size / 2));
    }
    if (found.kind == Finding::kCannotRun) {
      skipped_.insert(commit);
      return std::nullopt;
    }
    return std::optional(
        found.kind == Finding::kWorse ||
        (found.kind == Finding::kUnsure && found.size > size / 2));
  }

  // The commit between the two that is nearest the middle and not skipped.
  std::optional<size_t> MiddleOf(const Range& range) const {
    const size_t middle = (range.good + range.bad) / 2;
    for (size_t away = 0; middle + away < range.bad; ++away) {
      for (const size_t at : {middle - away, middle + away}) {
        if (at > range.good && at < range.bad && !skipped_.contains(at)) {
          return at;
        }
      }
    }
    return std::nullopt;
  }

  Lab& lab_;
  std::set<size_t> skipped_;
  Outcome outcome_;
};

}  // namespace

absl::StatusOr<Outcome> Search(Lab& lab, size_t last) {
  return Searcher(lab).Run(last);
}

}  // namespace fleetprof::bisect
