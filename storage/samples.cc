#include "storage/samples.h"

#include <map>
#include <utility>

#include "analysis/measure/collector.h"
#include "analysis/measure/summary.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

constexpr uint32_t kRunsBetweenChecks = 256;
// So many runs, or bytes of payload, are stored again in one transaction.
constexpr size_t kBatchRuns = 256;
constexpr size_t kBatchBytes = 32 * kMiB;

// Reads runs again, and stores them in batches.
class Remeasurer {
 public:
  explicit Remeasurer(Store& store) : store_(store) {}

  absl::StatusOr<RunSamples> Add(const std::string& id) {
    ASSIGN_OR_RETURN(const LoadedRun loaded, LoadStoredRun(store_, id));
    RunSamples samples = Measure(loaded);
    batch_.push_back(EncodeRun(loaded));
    SetSamples(samples, &batch_.back());
    bytes_ += loaded.payload.size();
    if (bytes_ >= kBatchBytes || batch_.size() >= kBatchRuns) Flush();
    return samples;
  }

  // Gives the first failure to store any batch.
  const absl::Status& Flush() {
    if (!batch_.empty())
      stored_.Update(store_.Reindex(std::exchange(batch_, {})));
    bytes_ = 0;
    return stored_;
  }

 private:
  Store& store_;
  std::vector<EncodedRun> batch_;
  size_t bytes_ = 0;
  absl::Status stored_;
};

// One damaged original must not silence a fleet, and its times are still there.
absl::StatusOr<RunSamples> MeasureStoredTimes(Store& store,
                                              const std::string& id,
                                              const absl::Status& fault) {
  if (absl::IsUnavailable(fault)) return fault;
  RunSamples samples;
  RETURN_IF_ERROR(store.Scan({.id = id}, [&](const RunView& view) {
    LogWarning("run measured without its original",
               {{"id", id}, {"reason", fault.message()}});
    samples = MeasureTimes(view);
    return absl::OkStatus();
  }));
  return samples;
}

// What cannot be stored now, as on a full disk, is made again the next time.
absl::StatusOr<std::map<std::string, RunSamples>> Refresh(
    Store& store, const std::vector<std::string>& ids,
    const AliveCheck& alive) {
  Remeasurer remeasurer(store);
  std::map<std::string, RunSamples> fresh;
  absl::Status going;
  for (auto id = ids.begin(); id != ids.end() && going.ok(); ++id) {
    absl::StatusOr<RunSamples> samples = remeasurer.Add(*id);
    if (!samples.ok())
      samples = MeasureStoredTimes(store, *id, samples.status());
    ASSIGN_OR_RETURN(fresh[*id], std::move(samples));
    going = alive();
  }
  remeasurer.Flush().IgnoreError();
  RETURN_IF_ERROR(going);
  return fresh;
}

}  // namespace

void SetSamples(const RunSamples& samples, EncodedRun* encoded) {
  encoded->samples = {kMeasureVersion, samples.SerializeAsString()};
  SummarizeMetrics(samples, &encoded->run);
}

absl::Status ReadSamples(Store& store, const RunFilter& filter,
                         const AliveCheck& alive, const SampleVisitor& visit) {
  RunFilter rest = filter;
  rest.selector = WidenToLaunches(filter.selector);
  std::map<std::string, RunSamples> fresh;
  RunSamples samples;
  // No read may be inside another, so a listing pauses at outdated runs.
  while (true) {
    std::vector<std::string> outdated;
    absl::Status going;
    uint32_t count = 0;
    const RunFilter from = rest;
    RETURN_IF_ERROR(
        store.ListSamples(from, [&](Sequence sequence, const v1::Run& run,
                                    uint32_t version, absl::string_view data) {
          if (count++ % kRunsBetweenChecks == 0) going = alive();
          if (!SelectsLaunchOf(filter.selector, run)) return going.ok();
          if (const auto made = fresh.find(run.id()); made != fresh.end()) {
            samples = made->second;
          } else if (version != kMeasureVersion ||
                     !samples.ParseFromArray(data.data(), data.size()) ||
                     !WasMeasuredWithItsFiles(run, samples)) {
            outdated.push_back(run.id());
          }
          if (outdated.empty()) {
            visit(sequence, run, samples);
            rest.after = sequence;
          }
          return going.ok() && outdated.size() < kBatchRuns;
        }));
    if (!going.ok() || outdated.empty()) return going;
    ASSIGN_OR_RETURN(fresh, Refresh(store, outdated, alive));
  }
}

absl::Status Remeasure(Store& store, const std::vector<std::string>& ids) {
  Remeasurer remeasurer(store);
  for (const std::string& id : ids) {
    const absl::Status read = remeasurer.Add(id).status();
    if (!absl::IsNotFound(read)) RETURN_IF_ERROR(read);
  }
  return remeasurer.Flush();
}

absl::Status RemeasureOutdated(Store& store, const AliveCheck& alive) {
  ASSIGN_OR_RETURN(const Sequence first,
                   store.FirstRunNotMeasuredBy(kMeasureVersion));
  if (first == 0) return absl::OkStatus();
  LogInfo("measuring stored runs again");
  RETURN_IF_ERROR(
      ReadSamples(store, {.after = first - 1}, alive,
                  [](Sequence, const v1::Run&, const RunSamples&) {}));
  LogInfo("stored runs measured again");
  return absl::OkStatus();
}

}  // namespace fleetprof
