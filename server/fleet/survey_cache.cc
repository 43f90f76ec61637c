#include "server/fleet/survey_cache.h"

#include <utility>

#include "absl/time/clock.h"
#include "base/status.h"

namespace fleetprof {
namespace {

constexpr absl::Duration kWorthWaitingFor = absl::Milliseconds(100);
// Ages, in multiples of a survey's cost. Refreshing before it is too old spares
// those who poll any wait, and takes at most a fifth of a core.
constexpr int kRefreshAge = 5;
constexpr int kMaxAge = 10;
constexpr absl::Duration kAliveInterval = absl::Milliseconds(20);

}  // namespace

SurveyCache::SurveyCache(RevisionReader revision, Surveyor surveyor)
    : revision_now_(std::move(revision)), surveyor_(std::move(surveyor)) {}

SurveyCache::~SurveyCache() {
  const absl::MutexLock lock(&mu_);
  stopping_ = true;
}

absl::StatusOr<std::shared_ptr<const Survey>> SurveyCache::Get(
    const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const uint64_t wanted, revision_now_());
  while (true) {
    RETURN_IF_ERROR(alive());
    const absl::MutexLock lock(&mu_);
    if (survey_ != nullptr && revision_ >= wanted) return survey_;
    const absl::Duration age = absl::Now() - began_;
    if (cost_ > kWorthWaitingFor && age < kMaxAge * cost_) {
      if (age > kRefreshAge * cost_) Refresh(wanted);
      return survey_;
    }
    Refresh(wanted);
    if (mu_.AwaitWithTimeout(absl::Condition(&idle_), kAliveInterval)) {
      RETURN_IF_ERROR(outcome_);
    }
  }
}

std::shared_ptr<const Survey> SurveyCache::Last() {
  const absl::MutexLock lock(&mu_);
  return survey_;
}

void SurveyCache::Refresh(uint64_t revision) {
  if (!idle_) return;
  worker_ =
      std::async(std::launch::async, [this, revision] { Work(revision); });
  idle_ = false;
}

void SurveyCache::Work(uint64_t revision) {
  const absl::Time began = absl::Now();
  absl::StatusOr<Survey> survey = surveyor_([this] {
    const absl::MutexLock lock(&mu_);
    return stopping_ ? absl::CancelledError("the server is stopping")
                     : absl::OkStatus();
  });
  const absl::MutexLock lock(&mu_);
  idle_ = true;
  outcome_ = survey.status();
  if (!survey.ok()) return;
  survey_ = std::make_shared<const Survey>(*std::move(survey));
  revision_ = revision;
  began_ = began;
  cost_ = absl::Now() - began;
}

}  // namespace fleetprof
