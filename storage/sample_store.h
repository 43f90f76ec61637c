#ifndef FLEETPROF_STORAGE_SAMPLE_STORE_H_
#define FLEETPROF_STORAGE_SAMPLE_STORE_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "storage/run_store.h"

namespace fleetprof {

// Returns false to stop. The run and the data are valid only during the call.
using SampleListener = std::function<bool(
    Sequence, const v1::Run&, uint32_t version, absl::string_view data)>;

// The StoredSamples that each run was put or reindexed with.
class SampleStore {
 public:
  virtual ~SampleStore() = default;

  // As RunStore::List, oldest first, with each run's samples.
  virtual absl::Status ListSamples(const RunFilter& filter,
                                   const SampleListener& listener) = 0;

  // The oldest run whose samples have any other version, or 0. It reads an
  // index entry for each version, however many runs there are.
  virtual absl::StatusOr<Sequence> FirstRunNotMeasuredBy(uint32_t version) = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_SAMPLE_STORE_H_
