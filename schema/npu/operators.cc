#include "schema/npu/operators.h"

#include <algorithm>
#include <vector>

#include "base/text.h"

namespace fleetprof::npu {
namespace {

// The firmware writes nothing while QREAD stands still, so many gaps are
// multiples of its period. The last is shorter, as it ends with the job.
uint64_t UsualGap(const std::vector<Sample>& samples) {
  std::vector<uint64_t> gaps = {samples.front().cycles};
  for (size_t i = 1; i + 1 < samples.size(); ++i) {
    gaps.push_back(samples[i].cycles - samples[i - 1].cycles);
  }
  // The first is the time since the job began, of use only if it is alone.
  const auto from = gaps.begin() + (gaps.size() > 1 ? 1 : 0);
  const auto quartile = from + ((gaps.end() - from) / 4);
  std::nth_element(from, quartile, gaps.end());
  return std::max<uint64_t>(*quartile, 1);
}

}  // namespace

JobResult JobOperators::Add(const Job& job, uint64_t start) {
  // A job's first sample comes within one period, since QREAD has just moved.
  constexpr uint64_t kMaxPeriodsToFirstSample = 4;
  if (!database_ || !job.samples.back().finished() || job.faulted()) return {};
  const uint64_t gap = UsualGap(job.samples);
  if (job.samples.size() < 2 ||
      job.samples.front().cycles / kMaxPeriodsToFirstSample > gap) {
    ++sparse_jobs_;
    return {};
  }
  if (!attribution_) {
    attribution_.emplace(*database_, gap, builder_);
  }
  std::vector<StreamPosition> positions;
  positions.reserve(job.samples.size());
  for (const Sample& sample : job.samples) {
    positions.push_back({sample.cycles, sample.qread});
  }
  return attribution_->AddJob({.positions = positions, .ended = true}, start);
}

absl::Status JobOperators::Finish() {
  if (sparse_jobs_ > 0) {
    builder_->trace().warnings.push_back(
        Counted(sparse_jobs_, "NPU job") +
        " got no operators, for having one sample only or lacking the first "
        "ones; sample more often, or give the recorder a larger ring");
  }
  return attribution_ ? attribution_->Finish() : absl::OkStatus();
}

}  // namespace fleetprof::npu
