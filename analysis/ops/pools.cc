#include "analysis/ops/pools.h"

#include <algorithm>
#include <tuple>

#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using Request = v1::ListOperatorsRequest;

constexpr size_t kMaxRows = 200'000;
constexpr size_t kMaxHistogramBytes = 512 * kMiB;
// Targets keep their outlines alive, so they are dropped past this many rows.
constexpr size_t kMaxTargetRows = 200'000;

std::string GroupName(Request::Per per, const Outline::Row& row) {
  const v1::OperatorSummary& names = row.names;
  if (per == Request::PER_TYPE) return names.type();
  if (per == Request::PER_MODULE) {
    return names.module().empty() ? kNoModule : names.module();
  }
  if (!names.backend().empty()) return names.backend();
  return row.delegated ? "(unknown delegate)" : "(not delegated)";
}

// Of runs with the same events, only some may have files that name them. The
// choice does not depend on their order.
void KeepFullerNames(const v1::OperatorSummary& offered,
                     v1::OperatorSummary* kept) {
  const auto rank = [](const v1::OperatorSummary& names) {
    return std::tuple(names.ByteSizeLong(), names.SerializeAsString());
  };
  if (rank(offered) > rank(*kept)) *kept = offered;
}

}  // namespace

void OperatorPool::Merge(OperatorPool other) {
  inferences.Add(other.inferences);
  // What stays behind are the rows that both have.
  rows.merge(other.rows);
  for (const auto& [key, theirs] : other.rows) {
    OperatorRow& row = rows.at(key);
    row.times.Merge(theirs.times);
    KeepFullerNames(theirs.names, &row.names);
  }
  unproven_builds.merge(other.unproven_builds);
}

absl::Status OperatorPools::Add(const RunView& view, OperatorReader& reader) {
  const auto find = [&](const InferenceKind& kind) -> const OperatorTarget& {
    return TargetFor(view.run.labels(), kind);
  };
  ASSIGN_OR_RETURN(const size_t grown, reader.Read(view, &tally_, find));
  histogram_bytes_ += grown;
  return CheckSize();
}

absl::Status OperatorPools::Add(const Labels& labels,
                                const OperatorDigest& digest) {
  tally_.Add(digest.tally);
  for (const auto& [kind, part] : digest.parts) {
    const OperatorTarget& target = TargetFor(labels, kind);
    target.inferences->Add(part.inferences);
    absl::string_view packed = part.histograms;
    for (LogHistogram* row : target.rows) {
      histogram_bytes_ += row->MergePacked(&packed);
    }
  }
  return CheckSize();
}

absl::Status OperatorPools::Merge(OperatorPools other) {
  tally_.Add(other.tally_);
  rows_ = 0;
  for (auto& [key, pool] : other.pools_) pools_[key].Merge(std::move(pool));
  for (const auto& [key, pool] : pools_) rows_ += pool.rows.size();
  return CheckSize();
}

absl::Status OperatorPools::CheckSize() const {
  if (rows_ <= kMaxRows && histogram_bytes_ <= kMaxHistogramBytes) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrCat("the answer would need more than ", FormatCount(kMaxRows),
                   " rows or ", FormatBytes(kMaxHistogramBytes),
                   ": narrow the selection, or split by fewer labels"));
}

OperatorPool& OperatorPools::PoolFor(const Labels& labels,
                                     const InferenceKind& kind) {
  const std::string& signature = kind.outline->signature;
  MethodKey method = {.model = Label(labels, "model"),
                      .method = kind.method,
                      .signature = kind.method.empty() ? signature : "",
                      .unit = kind.unit};
  for (const std::string& label : request_->split_by()) {
    method.split.push_back(label == "method" ? kind.method
                                             : Label(labels, label));
  }
  SectionKey section = {
      .split = method.split, .unit = kind.unit, .phase = kind.phase};
  if (per_instruction() || request_->per() == Request::PER_MODULE) {
    section.model = method.model;
  }
  if (per_instruction()) {
    section.method = kind.method;
    section.program = kind.program;
    if (kind.method.empty() || kind.program.empty())
      section.signature = signature;
  }
  return pools_[{std::move(section), std::move(method)}];
}

const OperatorTarget& OperatorPools::TargetFor(const Labels& labels,
                                               const InferenceKind& kind) {
  OperatorPool& pool = PoolFor(labels, kind);
  if (per_instruction() && kind.program.empty() &&
      pool.unproven_builds.size() < 2) {
    pool.unproven_builds.insert(Label(labels, "build"));
  }
  if (target_rows_ > kMaxTargetRows) {
    targets_.clear();
    target_rows_ = 0;
  }
  const auto [entry, added] = targets_.try_emplace({kind.outline, &pool});
  OperatorTarget& target = entry->second;
  if (!added) return target;
  target.inferences = &pool.inferences;
  const size_t rows_before = pool.rows.size();
  for (const Outline::Row& own : kind.outline->rows) {
    OperatorRow& row =
        pool.rows[per_instruction()
                      ? own.key
                      : RowKey{.name = GroupName(request_->per(), own),
                               .unit = own.key.unit,
                               .on_host = own.key.on_host}];
    if (per_instruction()) KeepFullerNames(own.names, &row.names);
    target.rows.push_back(&row.times);
  }
  rows_ += pool.rows.size() - rows_before;
  target_rows_ += target.rows.size();
  return target;
}

}  // namespace fleetprof
