#include "analysis/measure/measure.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "absl/strings/str_format.h"
#include "analysis/blocks.h"
#include "analysis/names/files.h"
#include "analysis/names/names.h"
#include "analysis/verify/logged.h"
#include "analysis/verify/verdict.h"
#include "proto/values.h"
#include "schema/metrics/table.h"
#include "schema/npu/counters.h"

namespace fleetprof {
namespace {

using Group = RunSamples::Group;

// The last program that says how large it is, or null.
const v1::Artifact* SizedProgram(const v1::Run& run) {
  const v1::Artifact* found = nullptr;
  for (const v1::Artifact& artifact : run.artifacts()) {
    if (artifact.program_bytes() > 0) found = &artifact;
  }
  return found;
}

uint64_t InputsOf(const v1::Run& run) {
  // The last file of a kind is the one that counts.
  std::map<int, absl::string_view> files;
  for (const v1::Artifact& artifact : run.artifacts()) {
    if (BearsOnSamples(run, artifact))
      files[artifact.kind()] = artifact.sha256();
  }
  const v1::Artifact* const program = SizedProgram(run);
  uint64_t hash = program == nullptr ? 0 : program->program_bytes();
  for (const auto& [kind, sha256] : files) hash += StableHash(sha256);
  return hash;
}

// By block. A runner's report is the total of several inferences.
std::map<uint32_t, double> CountedNpuCycles(const Trace& trace) {
  std::map<uint32_t, double> cycles;
  std::map<uint32_t, double> inferences;
  for (const Counter& counter : trace.counters) {
    if (counter.name != npu::kNpuCycles && counter.name != npu::kInferences) {
      continue;
    }
    auto& sums = counter.name == npu::kNpuCycles ? cycles : inferences;
    for (const CounterSample& sample : counter.samples) {
      if (std::isfinite(sample.value)) sums[sample.block] += sample.value;
    }
  }
  for (auto& [block, total] : cycles) {
    total = std::max(total, 0.0) / std::max(inferences[block], 1.0);
  }
  return cycles;
}

RunSamples::Readings& AddReadings(absl::string_view quantity, v1::Unit unit,
                                  double tick, absl::Span<const double> values,
                                  Group* group) {
  RunSamples::Readings& readings = *group->add_readings();
  readings.set_quantity(std::string(quantity));
  readings.set_unit(unit);
  readings.set_tick(tick);
  readings.mutable_values()->Add(values.begin(), values.end());
  return readings;
}

bool AreAllZero(absl::Span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return value == 0; });
}

class RunMeasurer {
 public:
  RunMeasurer(const RunView& view, absl::Span<const std::string> methods,
              std::map<uint32_t, double> npu_cycles)
      : view_(view),
        layout_(*view.index->layout),
        grouped_(GroupBlocks(view, methods)),
        npu_cycles_(std::move(npu_cycles)),
        stopped_(std::ranges::all_of(grouped_.groups, AreAllZero,
                                     &BlockGroup::times)) {}

  RunSamples Measure(absl::Span<const Report> reports) && {
    for (const BlockGroup& blocks : grouped_.groups) {
      if (blocks.phase != v1::PHASE_LOAD) AddInferences(blocks);
    }
    for (const auto& [group, phases] : npu_phases_) {
      const std::vector<double>& warmest = phases.rbegin()->second;
      AddReadings(kNpuCycles, v1::UNIT_CYCLES, 1,
                  AreAllZero(warmest) ? std::vector<double>() : warmest, group);
    }
    const int programs = samples_.groups_size();
    for (const BlockGroup& blocks : grouped_.groups) {
      if (blocks.phase == v1::PHASE_LOAD) AddLoads(blocks, programs);
    }
    for (const auto& [launch, method] : grouped_.failed)
      AddFailure(launch, method);
    if (view_.run.context().outcome().result() != v1::Outcome::RESULT_FAILED) {
      for (const Report& report : reports) AddReport(report);
      AddProgramSizes();
    }
    samples_.set_check(DeviceVerdict(view_.run).check);
    samples_.set_clock_assumed(
        ClockIsAssumed(layout_, view_.run.context().clock()));
    samples_.set_with_intermediates(grouped_.with_intermediates);
    samples_.set_inputs(InputsOf(view_.run));
    return std::move(samples_);
  }

 private:
  Group* GroupOf(const BlockGroup& blocks) {
    Group*& group = groups_[{blocks.launch, blocks.method, blocks.trunk,
                             blocks.unit, blocks.phase == v1::PHASE_LOAD}];
    if (group != nullptr) return group;
    group = samples_.add_groups();
    *group = StartGroup(*view_.index, blocks);
    return group;
  }

  void AddTimes(absl::string_view quantity, const BlockGroup& blocks,
                Group* group) const {
    AddReadings(quantity, blocks.unit, blocks.tick,
                stopped_ ? absl::Span<const double>() : blocks.times, group);
  }

  void AddInferences(const BlockGroup& blocks) {
    Group* const group = GroupOf(blocks);
    if (blocks.mean) {
      means_[{blocks.launch, blocks.method}] = group;
      return;
    }
    bool only_npu = false;
    for (const uint32_t at : blocks.blocks) {
      const Block& block = layout_.blocks[at];
      const int32_t total = view_.index->shapes[block.shape].total_slot;
      only_npu = layout_.keys[layout_.shapes[block.shape][total].key].name ==
                 npu::kNpuJob;
      if (only_npu) {
        npu_phases_[group][blocks.phase].push_back(
            static_cast<double>(view_.durations[block.first_span + total]));
      } else if (const auto counted = npu_cycles_.find(at);
                 counted != npu_cycles_.end()) {
        npu_phases_[group][blocks.phase].push_back(counted->second);
      }
    }
    // The NPU's cycles are never set against a CPU's.
    if (only_npu && blocks.unit == v1::UNIT_CYCLES) return;
    if (blocks.phase == v1::PHASE_STEADY) AddTimes(kLatency, blocks, group);
    if (blocks.phase == v1::PHASE_FIRST) {
      AddTimes(kFirstInference, blocks, group);
    }
  }

  // A load's events do not show its program, unless only one can be meant.
  void AddLoads(const BlockGroup& blocks, int programs) {
    std::vector<Group*> owners;
    for (int i = 0; i < programs && owners.size() < 2; ++i) {
      Group* const group = samples_.mutable_groups(i);
      if (group->launch() == blocks.launch &&
          std::cmp_equal(group->clock_unit(), static_cast<int>(blocks.unit)) &&
          (blocks.method.empty() || blocks.method == group->method())) {
        owners.push_back(group);
      }
    }
    AddTimes(kLoad, blocks, owners.size() == 1 ? owners[0] : GroupOf(blocks));
  }

  void AddFailure(uint32_t launch, absl::string_view method) {
    RunSamples::Failure& failure = *samples_.add_failures();
    failure.set_launch(launch);
    failure.set_method(std::string(method));
  }

  Group* GroupOf(const Report& report) {
    const absl::string_view method = report.method.empty()
                                         ? Label(view_.run.labels(), "method")
                                         : report.method;
    if (const auto mean = means_.find({report.launch, method});
        mean != means_.end()) {
      return mean->second;
    }
    const auto timed =
        std::ranges::find_if(report.metrics, [](const auto& one) {
          return one.name == kLatency || one.name == kFirstInference;
        });
    const bool extra = timed == report.metrics.end() && report.variant.empty();
    Group* const group = samples_.add_groups();
    group->set_launch(report.launch);
    group->set_method(std::string(extra ? report.method : method));
    group->set_reported(true);
    group->set_extra(extra);
    group->set_clock_unit(timed == report.metrics.end() ? v1::UNIT_NANOSECONDS
                                                        : timed->kind.unit);
    if (!report.variant.empty()) {
      group->set_trunk(StableHash(report.variant));
      group->set_signature(absl::StrFormat("%08x", group->trunk() >> 32));
    }
    return group;
  }

  void AddReport(const Report& report) {
    if (report.failed) return AddFailure(report.launch, report.method);
    Group* const group = GroupOf(report);
    const v1::Context& context = view_.run.context();
    for (const ReportedMetric& metric : report.metrics) {
      const auto add = [&](absl::string_view quantity,
                           absl::Span<const double> values) {
        if (values.empty()) return;
        RunSamples::Readings& readings = AddReadings(
            quantity, metric.kind.unit, metric.resolution, values, group);
        readings.set_unit_name(metric.kind.unit_name);
        readings.set_better(static_cast<uint32_t>(metric.kind.better));
        readings.set_aggregate(metric.aggregate);
      };
      absl::Span<const double> values = metric.values;
      if (metric.name == kLatency && !metric.warm && !metric.aggregate) {
        uint64_t& next =
            next_inference_
                .try_emplace(
                    {report.launch, report.method},
                    report.launch == 0 ? context.first_inference_index() : 0)
                .first->second;
        for (; !values.empty() &&
               PhaseOfInference(next, context) != v1::PHASE_STEADY;
             ++next, values.remove_prefix(1)) {
          if (next == 0) add(kFirstInference, values.first(1));
        }
      }
      add(metric.name, values);
    }
  }

  void AddProgramSizes() {
    const v1::Artifact* const program = SizedProgram(view_.run);
    if (program == nullptr) return;
    std::set<uint32_t> launches;
    for (const Group& group : samples_.groups())
      launches.insert(group.launch());
    for (const uint32_t launch : launches) {
      Report report = {launch};
      for (const auto& [name, bytes] :
           {std::pair(kProgramSize, program->program_bytes()),
            {kPlannedMemory, program->planned_bytes()}}) {
        if (bytes == 0) continue;
        report.metrics.push_back(
            {std::string(name),
             {v1::UNIT_BYTES, "", FindMetric(name)->better},
             {static_cast<double>(bytes)}});
      }
      AddReport(report);
    }
  }

  const RunView& view_;
  const Layout& layout_;
  const GroupedBlocks grouped_;
  const std::map<uint32_t, double> npu_cycles_;
  const bool stopped_;  // The run's clock never advanced.
  RunSamples samples_;
  std::map<std::tuple<uint32_t, absl::string_view, uint64_t, v1::Unit, bool>,
           Group*>
      groups_;
  // By launch and method, as is the next.
  std::map<std::pair<uint32_t, absl::string_view>, Group*> means_;
  std::map<std::pair<uint32_t, absl::string_view>, uint64_t> next_inference_;
  std::map<Group*, std::map<v1::Phase, std::vector<double>>> npu_phases_;
};

bool HasNamelessBlocks(const v1::Run& run) {
  return std::ranges::any_of(run.latencies(), [](const v1::Latency& latency) {
    return latency.method().empty();
  });
}

}  // namespace

RunSamples Measure(const LoadedRun& loaded) {
  const std::shared_ptr<const Names> names =
      HasNamelessBlocks(loaded.run) ? NameRun(loaded) : NoNames();
  const RunView view = loaded.view();
  RunSamples samples =
      RunMeasurer(view, names->methods(), CountedNpuCycles(loaded.trace))
          .Measure(loaded.trace.reports);
  samples.set_check(JudgeOutputs(loaded).check);
  return samples;
}

RunSamples MeasureTimes(const RunView& view) {
  return RunMeasurer(view, {}, {}).Measure({});
}

RunSamples::Group StartGroup(const LayoutIndex& index,
                             const BlockGroup& blocks) {
  Group group;
  group.set_launch(blocks.launch);
  group.set_method(std::string(blocks.method));
  group.set_trunk(blocks.trunk);
  group.set_signature(std::string(blocks.signature));
  group.set_clock_unit(blocks.unit);
  const ShapeIndex& shape =
      index.shapes[index.layout->blocks[blocks.blocks.front()].shape];
  group.set_operator_types(shape.operator_types);
  group.set_operator_count(shape.occurrences.size());
  return group;
}

bool BearsOnSamples(const v1::Run& run, const v1::Artifact& artifact) {
  switch (artifact.kind()) {
    case v1::ARTIFACT_KIND_VELA_DATABASE:
    case v1::ARTIFACT_KIND_DEBUG_BUFFER:
      return true;
    case v1::ARTIFACT_KIND_BUNDLE:
      return MayHoldOutputs(run) || HasNamelessBlocks(run);
    default:
      return IsNamingFile(artifact) && HasNamelessBlocks(run);
  }
}

bool WasMeasuredWithItsFiles(const v1::Run& run, const RunSamples& samples) {
  return samples.inputs() == InputsOf(run);
}

}  // namespace fleetprof
