#include "server/fleet/checkpoints.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/layout_index.h"
#include "base/status.h"

namespace fleetprof {
namespace {

// Bounds the memory that catching up takes.
constexpr int64_t kRunsInAPass = 10'000;

// A build that has had runs.
struct Rung {
  const BuildOrder::Place* place = nullptr;
  int64_t touches = 0;
  uint64_t fingerprint = 0;  // Of all that bears on a checkpoint here.
};

// Checkpoints stand at whole steps, and each takes the place of the last whose
// number of steps has as many trailing zero bits. So these are the numbers of
// those that are kept, ascending.
std::vector<size_t> KeptUpTo(size_t steps) {
  std::vector<size_t> kept;
  for (size_t size = 1; size <= steps; size *= 2) {
    kept.push_back((((steps / size) - 1) | 1U) * size);
  }
  std::ranges::sort(kept);
  return kept;
}

class Climber {
 public:
  Climber(LaunchSummaries& summaries, const std::vector<Strand>& strands,
          const CheckpointBasis& basis, const AliveCheck& alive)
      : summaries_(summaries),
        basis_(basis),
        alive_(alive),
        branch_(strands.front().key.branch) {
    for (const Strand& strand : strands) places_.insert(strand.key);
  }

  absl::StatusOr<BranchState> Climb() && {
    RETURN_IF_ERROR(ReadRungs());
    const std::vector<size_t> kept =
        KeptUpTo(std::max<size_t>(rungs_.size() / basis_.step, 1) - 1);
    for (auto steps = kept.rbegin(); steps != kept.rend() && done_ == 0;
         ++steps) {
      RETURN_IF_ERROR(Resume(*steps));
    }
    for (const size_t steps : kept) {
      const size_t end = steps * basis_.step;
      if (end <= done_) continue;
      while (done_ < end) RETURN_IF_ERROR(Pass(end));
      const Seal seal = {rungs_[end - 1].fingerprint,
                         static_cast<int64_t>(end)};
      summaries_.store().KeepSummaries(
          SummaryKind::kCheckpoint,
          {{KeyOf(steps), Sealed(seal, checkpoint_.SerializeAsString())}});
    }
    return BranchState{std::move(checkpoint_), CohortsUpTo(rungs_.size())};
  }

 private:
  // Runs that come after this make the fingerprints outdated, never wrong.
  absl::Status ReadRungs() {
    Store& store = summaries_.store();
    ASSIGN_OR_RETURN(const auto touches, store.BuildTouches(branch_));
    ASSIGN_OR_RETURN(order_, store.OrderOfBuilds());
    uint64_t fingerprint = StableHash(basis_.policy_text);
    for (const BuildOrder::Place* place : order_->OfBranch(branch_)) {
      const Build& build = place->build;
      const auto own = touches.find(build.name);
      if (own == touches.end()) continue;
      fingerprint =
          StableHash(absl::StrCat(fingerprint, " ", own->second, " ",
                                  build.name, "\n", build.recorded_branch));
      rungs_.push_back({place, own->second, fingerprint});
    }
    return absl::OkStatus();
  }

  CohortKey KeyOf(size_t steps) const {
    return {.branch = branch_, .build = absl::StrCat(std::countr_zero(steps))};
  }

  // From what is stored in the place of that checkpoint, if it still holds.
  absl::Status Resume(size_t steps) {
    ASSIGN_OR_RETURN(const auto stored,
                     summaries_.store().ReadSummaries(SummaryKind::kCheckpoint,
                                                      {KeyOf(steps)}));
    const auto kept = stored.empty() ? std::nullopt : Unseal(stored[0].data);
    if (kept && std::cmp_less_equal(kept->seal.last, rungs_.size()) &&
        kept->seal.generation == rungs_[kept->seal.last - 1].fingerprint &&
        checkpoint_.ParseFromString(kept->content)) {
      done_ = kept->seal.last;
    }
    return absl::OkStatus();
  }

  std::vector<CohortKey> CohortsUpTo(size_t end) const {
    std::vector<CohortKey> cohorts;
    for (const CohortKey& place : places_) {
      for (size_t i = done_; i < end; ++i) {
        cohorts.emplace_back(place).build = rungs_[i].place->build.name;
      }
    }
    return cohorts;
  }

  // Settles some builds, and none from `limit` on.
  absl::Status Pass(size_t limit) {
    size_t end = done_;
    for (int64_t runs = 0; end < limit && runs < kRunsInAPass; ++end) {
      runs += std::max(rungs_[end].touches, std::ssize(places_));
    }
    ASSIGN_OR_RETURN(const History history,
                     summaries_.Read(CohortsUpTo(end), {}, alive_));
    Watched watched = {history, *order_, basis_.policy};
    watched.checkpoints[branch_] = std::move(checkpoint_);
    ASSIGN_OR_RETURN(checkpoint_, Settle(basis_.records, watched,
                                         *rungs_[end - 1].place, alive_));
    done_ = end;
    return absl::OkStatus();
  }

  LaunchSummaries& summaries_;
  const CheckpointBasis& basis_;
  const AliveCheck& alive_;
  const std::string branch_;
  std::set<CohortKey> places_;  // With no build.
  std::shared_ptr<const BuildOrder> order_;
  std::vector<Rung> rungs_;
  stored::Checkpoint checkpoint_;
  size_t done_ = 0;  // How many rungs it stands for.
};

}  // namespace

absl::StatusOr<BranchState> CatchUp(LaunchSummaries& summaries,
                                    const std::vector<Strand>& strands,
                                    const CheckpointBasis& basis,
                                    const AliveCheck& alive) {
  return Climber(summaries, strands, basis, alive).Climb();
}

}  // namespace fleetprof
