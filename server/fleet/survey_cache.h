#ifndef FLEETPROF_SERVER_FLEET_SURVEY_CACHE_H_
#define FLEETPROF_SERVER_FLEET_SURVEY_CACHE_H_

#include <cstdint>
#include <functional>
#include <future>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "analysis/alive.h"
#include "analysis/fleet/overview.h"

namespace fleetprof {

// Keeps the survey of the whole store for the overview and for scrapes. One is
// made at a time, on a thread of its own, so a caller that gives up wastes no
// work. Safe to call from any thread.
class SurveyCache {
 public:
  using RevisionReader = std::function<absl::StatusOr<uint64_t>()>;
  using Surveyor = std::function<absl::StatusOr<Survey>(const AliveCheck&)>;

  // `revision` grows whenever `surveyor` could give another result.
  SurveyCache(RevisionReader revision, Surveyor surveyor);
  ~SurveyCache();

  // A survey of the present revision. If surveys take over a tenth of a second,
  // it may instead be one that began up to ten times that long ago.
  absl::StatusOr<std::shared_ptr<const Survey>> Get(const AliveCheck& alive)
      ABSL_LOCKS_EXCLUDED(mu_);

  // The last one that was made, however old, or null.
  std::shared_ptr<const Survey> Last() ABSL_LOCKS_EXCLUDED(mu_);

 private:
  void Refresh(uint64_t revision) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Work(uint64_t revision) ABSL_LOCKS_EXCLUDED(mu_);

  const RevisionReader revision_now_;
  const Surveyor surveyor_;
  absl::Mutex mu_;
  std::shared_ptr<const Survey> survey_ ABSL_GUARDED_BY(mu_);
  uint64_t revision_ ABSL_GUARDED_BY(mu_) = 0;
  absl::Time began_ ABSL_GUARDED_BY(mu_);
  absl::Duration cost_ ABSL_GUARDED_BY(mu_);
  absl::Status outcome_ ABSL_GUARDED_BY(mu_);  // Of the last attempt.
  bool idle_ ABSL_GUARDED_BY(mu_) = true;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  std::future<void> worker_;  // Last, so that it is joined first.
};

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_FLEET_SURVEY_CACHE_H_
