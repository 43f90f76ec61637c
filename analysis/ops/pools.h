#ifndef FLEETPROF_ANALYSIS_OPS_POOLS_H_
#define FLEETPROF_ANALYSIS_OPS_POOLS_H_

#include <compare>
#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "analysis/ops/digest.h"
#include "analysis/ops/reader.h"
#include "fleetprof/v1/operators.pb.h"
#include "proto/values.h"

// What a scan for `ops` adds up, before it becomes an answer.
namespace fleetprof {

// The row of operators whose module is not known.
inline constexpr char kNoModule[] = "(no module)";

// What inferences must share to be in one section of the answer.
struct SectionKey {
  auto operator<=>(const SectionKey&) const = default;

  std::vector<std::string> split;  // A value for each label of `split_by`.
  std::string model;
  std::string method;
  std::string program;
  std::string signature;
  v1::Unit unit = v1::UNIT_NANOSECONDS;
  v1::Phase phase = v1::PHASE_STEADY;
};

// One method of one model, whose first inferences count only if it has no
// steady state.
struct MethodKey {
  auto operator<=>(const MethodKey&) const = default;

  std::vector<std::string> split;
  std::string model;
  std::string method;
  std::string signature;  // Empty if `method` is known.
  v1::Unit unit = v1::UNIT_NANOSECONDS;
};

struct OperatorRow {
  LogHistogram times;
  v1::OperatorSummary names;  // Its figures are not filled in.
};

// The inferences of one method in one section.
struct OperatorPool {
  void Merge(OperatorPool other);

  InferenceSum inferences;
  std::map<RowKey, OperatorRow> rows;
  // Some of the builds that were pooled only because their events are equal.
  std::set<std::string> unproven_builds;
};

// Memory grows with the rows and not with the runs. Each method gives
// RESOURCE_EXHAUSTED once there are too many rows.
class OperatorPools {
 public:
  using Pools = std::map<std::pair<SectionKey, MethodKey>, OperatorPool>;

  // `request` must outlive the pools.
  explicit OperatorPools(const v1::ListOperatorsRequest& request)
      : request_(&request) {}
  OperatorPools(OperatorPools&&) = default;
  OperatorPools& operator=(OperatorPools&&) = default;

  absl::Status Add(const RunView& view, OperatorReader& reader);
  // The digest's runs must agree with `labels` in model, build and each label
  // that the request splits by.
  absl::Status Add(const Labels& labels, const OperatorDigest& digest);
  absl::Status Merge(OperatorPools other);

  const v1::ListOperatorsRequest& request() const { return *request_; }
  const OperatorTally& tally() const { return tally_; }
  Pools Take() && { return std::move(pools_); }

 private:
  bool per_instruction() const {
    return request_->per() <= v1::ListOperatorsRequest::PER_INSTRUCTION;
  }
  absl::Status CheckSize() const;
  OperatorPool& PoolFor(const Labels& labels, const InferenceKind& kind);
  const OperatorTarget& TargetFor(const Labels& labels,
                                  const InferenceKind& kind);

  const v1::ListOperatorsRequest* request_;
  Pools pools_;
  OperatorTally tally_;
  std::map<std::pair<std::shared_ptr<const Outline>, const OperatorPool*>,
           OperatorTarget>
      targets_;
  size_t target_rows_ = 0;
  size_t rows_ = 0;
  size_t histogram_bytes_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_POOLS_H_
