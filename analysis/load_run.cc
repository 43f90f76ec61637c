#include "analysis/load_run.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "analysis/block_groups.h"
#include "analysis/quantile.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"
#include "schema/formats/decode.h"
#include "schema/metrics/reported.h"
#include "schema/metrics/table.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

absl::Status CheckBlockContexts(const v1::Context& context,
                                const Layout& layout) {
  for (const v1::BlockContext& block : context.blocks()) {
    if (block.index() < layout.blocks.size()) continue;
    // What the sender knows of a block outlives a tracer that had to drop it.
    if (context.dropped_events() > 0) continue;
    return Invalid("the context describes block ", block.index(),
                   ", but the run has ", Counted(layout.blocks.size(), "block"),
                   ", counted from 0");
  }
  return absl::OkStatus();
}

// What the file says fills the labels that the sender left out.
void FillLabels(const Trace& trace, Labels* labels) {
  constexpr size_t kLongestValue = kMaxLabelValueBytes / 4;  // In characters.
  for (const auto& [name, value] : trace.labels) {
    if (!value.empty() && !labels->contains(name) &&
        labels->size() < kMaxLabels) {
      (*labels)[name] = Shorten(value, kLongestValue);
    }
  }
}

void CountReports(const Trace& trace, GroupedBlocks* counts) {
  for (const Report& report : trace.reports) {
    if (report.failed) ++counts->failures;
    for (const ReportedMetric& metric : report.metrics) {
      if (metric.name == kLatency && !metric.aggregate) {
        counts->inferences += metric.values.size();
      }
    }
  }
}

void Summarize(const LoadedRun& loaded, v1::Run* run) {
  GroupedBlocks grouped = GroupBlocks(loaded.view());
  CountReports(loaded.trace, &grouped);
  run->set_inference_count(grouped.inferences);
  run->set_failure_count(grouped.failures);
  for (BlockGroup& group : grouped.groups) {
    std::ranges::sort(group.times);
    v1::Latency& latency = *run->add_latencies();
    latency.set_method(std::string(group.method));
    if (group.method.empty() || group.ambiguous) {
      latency.set_signature(std::string(group.signature));
    }
    latency.set_phase(group.phase);
    latency.set_unit(group.unit);
    latency.set_count(group.times.size());
    latency.set_p50(Quantile(group.times, 0.5));
    latency.set_p90(Quantile(group.times, 0.9));
  }
}

absl::Status SetProgram(v1::Run* run) {
  run->set_program_sha256(run->context().program_sha256());
  for (const v1::Artifact& artifact : run->artifacts()) {
    if (run->program_sha256().empty()) {
      run->set_program_sha256(artifact.program_sha256());
    }
    RETURN_IF_ERROR(CheckSameProgram(*run, artifact));
  }
  return absl::OkStatus();
}

absl::StatusOr<LoadedRun> Load(Submission submission, bool stored) {
  RETURN_IF_ERROR(NormalizeRun(&submission.run));
  ASSIGN_OR_RETURN(Trace trace, DecodeRun(submission.run, submission.payload,
                                          submission.attachments, stored));
  auto index = std::make_shared<const LayoutIndex>(trace.layout);
  return LoadDecodedRun(std::move(submission), std::move(trace),
                        std::move(index));
}

}  // namespace

absl::StatusOr<LoadedRun> LoadRun(Submission submission) {
  return Load(std::move(submission), /*stored=*/false);
}

absl::StatusOr<LoadedRun> LoadDecodedRun(
    Submission submission, Trace trace,
    std::shared_ptr<const LayoutIndex> index) {
  v1::PushRequest& request = submission.run;
  LoadedRun loaded = {.payload = std::move(submission.payload),
                      .trace = std::move(trace),
                      .index = std::move(index),
                      .attachments = std::move(submission.attachments)};
  v1::Run& run = loaded.run;
  run.set_id(request.id());
  run.mutable_labels()->swap(*request.mutable_labels());
  run.mutable_context()->Swap(request.mutable_context());
  run.mutable_artifacts()->Swap(request.mutable_artifacts());
  if (run.context().dropped_events() == 0) {
    run.mutable_context()->set_dropped_events(loaded.trace.dropped_events);
  }
  if (const uint64_t dropped = run.context().dropped_events(); dropped > 0) {
    loaded.trace.warnings.push_back(
        "the device dropped " + Counted(dropped, "event") +
        ", so some time may be missing or unattributed");
  }
  const bool only_reports =
      loaded.trace.layout->blocks.empty() && !loaded.trace.reports.empty();
  RETURN_IF_ERROR(CompleteReports(run.context(), &loaded.trace));
  FillLabels(loaded.trace, run.mutable_labels());
  RETURN_IF_ERROR(CheckBlockContexts(run.context(), *loaded.trace.layout));
  RETURN_IF_ERROR(SetProgram(&run));
  run.set_format(loaded.trace.format);
  run.set_source_name(request.source_name());
  run.set_payload_bytes(loaded.payload.size());
  run.set_event_count(EventCount(loaded.trace));
  run.set_traced(!loaded.payload.empty() && !only_reports &&
                 run.context().tracing_level() != v1::TRACING_LEVEL_NONE);
  Summarize(loaded, &run);
  return loaded;
}

absl::StatusOr<LoadedRun> ReloadRun(v1::Run run, Bytes payload,
                                    absl::Span<const uint64_t> times,
                                    const ArtifactReader& read_artifact) {
  Submission submission = {.payload = std::move(payload)};
  *submission.run.mutable_labels() = run.labels();
  *submission.run.mutable_context() = run.context();
  submission.run.mutable_inference_times_ns()->Add(times.begin(), times.end());
  for (const v1::Artifact& artifact : run.artifacts()) {
    ASSIGN_OR_RETURN(submission.attachments.emplace_back(),
                     read_artifact(artifact));
  }
  ASSIGN_OR_RETURN(
      LoadedRun loaded,
      About("run " + run.id(), Load(std::move(submission), /*stored=*/true)));
  // What follows from the payload is taken from this reading of it.
  run.mutable_latencies()->Swap(loaded.run.mutable_latencies());
  run.set_event_count(loaded.run.event_count());
  run.set_inference_count(loaded.run.inference_count());
  run.set_failure_count(loaded.run.failure_count());
  loaded.run = std::move(run);
  return loaded;
}

absl::Status CheckSameProgram(const v1::Run& run,
                              const v1::Artifact& artifact) {
  constexpr size_t kShownDigits = 12;
  const std::string& ran = run.program_sha256();
  const std::string& described = artifact.program_sha256();
  if (ran.empty() || described.empty() || ran == described) {
    return absl::OkStatus();
  }
  return Invalid(artifact.name(), " belongs to the program ",
                 described.substr(0, kShownDigits), ", but the run's is ",
                 ran.substr(0, kShownDigits));
}

absl::StatusOr<Attachment> AmongAttachments(
    const std::vector<Attachment>& files, const v1::Artifact& artifact) {
  for (const Attachment& attachment : files) {
    if (attachment.artifact.sha256() == artifact.sha256()) return attachment;
  }
  return absl::NotFoundError(artifact.name() + " is not attached");
}

}  // namespace fleetprof
