#include "schema/npu/jobs.h"

#include <algorithm>
#include <iterator>

namespace fleetprof::npu {
namespace {

// More than any counter adds in one cycle; some sum over four memory ports.
constexpr uint32_t kMaxEventsInACycle = 8;
// Over four minutes at 1 kHz. A longer job keeps every other sample.
constexpr size_t kMaxSamplesInAJob = 1 << 18;
// How many samples from interrupts may overtake one that a thread is writing.
constexpr ptrdiff_t kMaxOvertakers = 16;
// The same for other samples, since JSON lines do not say who wrote one. A job
// that is wrongly joined to the rest of another still has the right totals.
constexpr ptrdiff_t kMaxUnmarkedOvertakers = 2;

// Whether `later` can come after `earlier` within one job.
bool Follows(const Sample& earlier, const Sample& later) {
  if (later.cycles < earlier.cycles) return false;
  const uint64_t elapsed = later.cycles - earlier.cycles;
  return std::equal(
      earlier.readings.begin(), earlier.readings.end(), later.readings.begin(),
      later.readings.end(), [elapsed](PmuReading before, PmuReading after) {
        const bool fell = after.count < before.count;
        const bool can_have_wrapped =
            (after.count - before.count) / kMaxEventsInACycle <= elapsed;
        return before.event == after.event && (!fell || can_have_wrapped);
      });
}

void Thin(std::vector<Sample>* samples) {
  const size_t kept = samples->size() / 2;
  for (size_t i = 0; i < kept; ++i) {
    (*samples)[i] = std::move((*samples)[(2 * i) + 1]);
  }
  samples->resize(kept);
}

}  // namespace

void JobSplitter::Add(Sample sample) {
  // The status of a stopped NPU changes again when its interrupt is cleared.
  if (last_end_ && !sample.running() && sample.status != last_end_->status &&
      sample.qread == last_end_->qread && Follows(*last_end_, sample)) {
    return;
  }
  last_end_.reset();
  if (!open_.samples.empty() && !Follows(open_.samples.back(), sample)) {
    if (InsertOvertaken(sample)) return;
    Cut();
  }
  if (open_.samples.size() >= kMaxSamplesInAJob) Thin(&open_.samples);
  open_.samples.push_back(std::move(sample));
  if (open_.ended()) {
    Sample end = open_.samples.back();
    Cut();
    last_end_ = std::move(end);
  }
}

void JobSplitter::Cut() {
  if (!open_.samples.empty()) on_job_(open_);
  open_.samples.clear();
  last_end_.reset();
}

// An interrupt can take and write newer samples while a thread holds an older
// one. That fall in cycles is no new job.
bool JobSplitter::InsertOvertaken(const Sample& sample) {
  if (sample.from_interrupt || !sample.running() || sample.faulted()) {
    return false;
  }
  std::vector<Sample>& samples = open_.samples;
  auto at = samples.end();
  while (at != samples.begin() && !Follows(*std::prev(at), sample)) {
    --at;
    if (samples.end() - at >
        (at->from_interrupt ? kMaxOvertakers : kMaxUnmarkedOvertakers)) {
      return false;
    }
  }
  if (!Follows(sample, *at)) return false;
  samples.insert(at, sample);
  return true;
}

}  // namespace fleetprof::npu
