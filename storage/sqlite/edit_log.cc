#include "storage/sqlite/edit_log.h"

#include <limits>
#include <utility>

namespace fleetprof::sqlite {
namespace {

constexpr size_t kKeptTransactions = 4096;

}  // namespace

void EditLog::Append(Edits edits) {
  if (edits.ranges.empty() && edits.programs.empty()) return;
  const absl::MutexLock lock(&mu_);
  kept_.push_back(std::move(edits));
  if (kept_.size() > kKeptTransactions) kept_.pop_front();
  ++count_;
}

Edits EditLog::Since(uint64_t mark) {
  const absl::MutexLock lock(&mu_);
  Edits all = {.mark = count_};
  if (count_ - mark > kept_.size()) {
    all.ranges.push_back({1, std::numeric_limits<Sequence>::max()});
    return all;
  }
  for (size_t i = kept_.size() - (count_ - mark); i < kept_.size(); ++i) {
    const Edits& one = kept_[i];
    all.ranges.insert(all.ranges.end(), one.ranges.begin(), one.ranges.end());
    all.programs.insert(all.programs.end(), one.programs.begin(),
                        one.programs.end());
  }
  return all;
}

}  // namespace fleetprof::sqlite
