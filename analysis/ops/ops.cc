#include "analysis/ops/ops.h"

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/ops/pools.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

using Sections = std::map<SectionKey, OperatorPool>;

// Counts the first inferences of a method with a steady state as warm-up.
Sections TakeSections(OperatorPools::Pools pools, OperatorTally* tally) {
  std::set<MethodKey> with_steady_state;
  for (const auto& [key, pool] : pools) {
    if (key.first.phase == v1::PHASE_STEADY)
      with_steady_state.insert(key.second);
  }
  Sections sections;
  for (auto& [key, pool] : pools) {
    const auto& [section, method] = key;
    if (section.phase == v1::PHASE_FIRST &&
        with_steady_state.contains(method)) {
      tally->warmups += pool.inferences.count;
    } else {
      sections[section].Merge(std::move(pool));
    }
  }
  return sections;
}

bool HasShare(const RowKey& row, const SectionKey& section) {
  return row.on_host && row.unit == section.unit;
}

std::vector<v1::OperatorSummary> RankRows(const SectionKey& section,
                                          const OperatorPool& pool,
                                          double whole) {
  std::vector<v1::OperatorSummary> rows;
  for (const auto& [key, found] : pool.rows) {
    v1::OperatorSummary& row = rows.emplace_back(found.names);
    row.set_name(key.name);
    row.set_instruction_id(key.instruction);
    row.set_unit(key.unit);
    row.set_count(static_cast<double>(found.times.count()));
    row.set_p50(found.times.Quantile(0.5));
    row.set_p90(found.times.Quantile(0.9));
    row.set_p99(found.times.Quantile(0.99));
    row.set_total(found.times.sum());
    if (HasShare(key, section))
      row.set_share(whole > 0 ? row.total() / whole : 0);
  }
  const auto rank = [](const v1::OperatorSummary& row) {
    return std::tuple(!row.has_share(), row.unit(), -row.total());
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    return rank(a) < rank(b);
  });
  return rows;
}

void AddSection(const v1::ListOperatorsRequest& request, const SectionKey& key,
                const OperatorPool& pool, v1::ListOperatorsResponse* answer) {
  double attributed = 0;
  for (const auto& [row_key, row] : pool.rows) {
    if (HasShare(row_key, key)) attributed += row.times.sum();
  }
  // Operators on several threads can take longer than their inference.
  const double whole = std::max(pool.inferences.total, attributed);

  const uint32_t position = answer->sections_size();
  v1::OperatorSection& section = *answer->add_sections();
  for (int i = 0; i < request.split_by_size(); ++i) {
    (*section.mutable_labels())[request.split_by(i)] = key.split[i];
  }
  section.set_model(key.model);
  section.set_method(key.method);
  section.set_signature(key.signature);
  section.set_program_sha256(key.program);
  section.set_phase(key.phase);
  section.set_unit(key.unit);
  section.set_inference_count(pool.inferences.count);
  section.set_total(whole);
  section.set_unattributed(whole - attributed);
  section.set_unattributed_share(whole > 0 ? (whole - attributed) / whole : 0);
  section.set_row_count(pool.rows.size());

  std::vector<v1::OperatorSummary> rows = RankRows(key, pool, whole);
  if (request.limit() > 0 && rows.size() > request.limit()) {
    rows.resize(request.limit());
  }
  for (v1::OperatorSummary& row : rows) {
    row.set_section(position);
    *row.mutable_labels() = section.labels();
    *answer->add_operators() = std::move(row);
  }
}

void WarnOfSplits(const v1::ListOperatorsRequest& request,
                  const Sections& sections,
                  std::vector<std::string>* warnings) {
  for (int i = 0; i < request.split_by_size() && !sections.empty(); ++i) {
    if (std::all_of(sections.begin(), sections.end(), [i](const auto& section) {
          return section.first.split[i].empty();
        })) {
      warnings->push_back("no selected run has the label \"" +
                          request.split_by(i) + "\"");
    }
  }
}

std::vector<std::string> DescribeScan(const v1::ListOperatorsRequest& request,
                                      const OperatorTally& scanned,
                                      const Sections& sections) {
  std::vector<std::string> warnings = DescribeTally(scanned.launches);
  if (scanned.warmups > 0) {
    warnings.push_back("left out " +
                       Counted(scanned.warmups, "warm-up inference"));
  }
  if (scanned.without_operators > 0) {
    warnings.push_back("left out " +
                       Counted(scanned.without_operators, "inference") +
                       " timed without operators");
  }
  bool cold = false;
  bool named = false;
  bool mixed = false;
  for (const auto& [key, pool] : sections) {
    mixed |= pool.unproven_builds.size() > 1;
    cold |= key.phase == v1::PHASE_FIRST;
    named |= pool.rows.size() > 1 || pool.rows.begin()->first.name != kNoModule;
  }
  if (cold) {
    warnings.emplace_back(
        "some launches have no steady state, so their sections are about the "
        "first inference");
  }
  if (mixed) {
    warnings.emplace_back(
        "pooled builds that have the same events and do not say which program "
        "they ran; split by build to keep them apart");
  }
  if (request.per() == v1::ListOperatorsRequest::PER_MODULE &&
      !sections.empty() && !named) {
    warnings.emplace_back("no module is known: attach the model's ETRecord");
  }
  WarnOfSplits(request, sections, &warnings);
  return warnings;
}

}  // namespace

absl::Status ValidateOperatorsRequest(const v1::ListOperatorsRequest& request) {
  if (!v1::ListOperatorsRequest::Per_IsValid(request.per())) {
    return Invalid("`per` must be instruction, type, module or backend");
  }
  if (request.split_by().size() > static_cast<int>(kMaxLabels)) {
    return Invalid("at most ", kMaxLabels, " labels can be split by");
  }
  return absl::OkStatus();
}

v1::ListOperatorsResponse RankOperators(OperatorPools pools) {
  const v1::ListOperatorsRequest& request = pools.request();
  OperatorTally scanned = pools.tally();
  const Sections sections = TakeSections(std::move(pools).Take(), &scanned);
  v1::ListOperatorsResponse answer;
  for (const auto& [key, pool] : sections)
    AddSection(request, key, pool, &answer);
  for (std::string& warning : DescribeScan(request, scanned, sections)) {
    answer.add_warnings(std::move(warning));
  }
  return answer;
}

absl::StatusOr<v1::ListOperatorsResponse> ListOperators(
    const v1::ListOperatorsRequest& request, const RunSource& runs,
    const ArtifactReader& artifacts) {
  RETURN_IF_ERROR(ValidateOperatorsRequest(request));
  ASSIGN_OR_RETURN(Selector selector,
                   Selector::Parse(request.selection().selector()));
  OperatorReader reader(std::move(selector), artifacts);
  OperatorPools pools(request);
  RETURN_IF_ERROR(
      runs([&](const RunView& view) { return pools.Add(view, reader); }));
  return RankOperators(std::move(pools));
}

}  // namespace fleetprof
