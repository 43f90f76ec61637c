#include "analysis/load_run.h"

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "analysis/blocks.h"
#include "analysis/quantile.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/clock.h"
#include "schema/formats/decode.h"
#include "schema/validate.h"

namespace fleetprof {
namespace {

// Keeps a run's entry small however many different blocks it has.
constexpr int kMaxLatencies = 64;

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

void Summarize(const LayoutIndex& index, const Trace& trace, v1::Run* run) {
  const Layout& layout = *index.layout;
  const std::vector<BlockFacts> facts = DescribeBlocks(*run, index);
  using Series =
      std::tuple<absl::string_view, absl::string_view, v1::Phase, v1::Unit>;
  std::map<Series, std::vector<double>> samples;
  uint32_t inferences = 0;
  uint32_t failures = 0;
  for (size_t i = 0; i < facts.size(); ++i) {
    const Block& block = layout.blocks[i];
    inferences += block.kind == BlockKind::kInference ? 1 : 0;
    failures += facts[i].failed && block.kind != BlockKind::kOther ? 1 : 0;
    if (!facts[i].usable() || block.kind == BlockKind::kOther) continue;
    const int32_t total = index.shapes[block.shape].total_slot;
    const EventKey& key = layout.keys[layout.shapes[block.shape][total].key];
    const Scale scale = ScaleOf(key.unit, layout, run->context().clock());
    samples[{facts[i].method, facts[i].signature, facts[i].phase, scale.unit}]
        .push_back(scale(trace.durations[block.first_span + total]));
  }
  if (run->context().outcome().result() == v1::Outcome::RESULT_FAILED) {
    failures = std::max(failures, 1U);
  }
  run->set_inference_count(inferences);
  run->set_failure_count(failures);
  for (auto& [series, values] : samples) {
    if (run->latencies_size() == kMaxLatencies) break;
    std::sort(values.begin(), values.end());
    const auto& [method, signature, phase, unit] = series;
    v1::Latency& latency = *run->add_latencies();
    latency.set_method(std::string(method));
    latency.set_signature(std::string(signature));
    latency.set_phase(phase);
    latency.set_unit(unit);
    latency.set_count(values.size());
    latency.set_p50(Quantile(values, 0.5));
    latency.set_p90(Quantile(values, 0.9));
  }
}

absl::Status SetProgram(v1::Run* run) {
  run->set_program_sha256(run->context().program_sha256());
  for (const v1::Artifact& artifact : run->artifacts()) {
    const std::string& program = artifact.program_sha256();
    if (run->program_sha256().empty()) run->set_program_sha256(program);
    if (program.empty() || program == run->program_sha256()) continue;
    return Invalid(artifact.name(), " belongs to the program ",
                   program.substr(0, 12), ", but the run's is ",
                   run->program_sha256().substr(0, 12));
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
  RETURN_IF_ERROR(CheckBlockContexts(run.context(), *loaded.trace.layout));
  RETURN_IF_ERROR(SetProgram(&run));
  run.set_format(loaded.trace.format);
  run.set_source_name(request.source_name());
  run.set_payload_bytes(loaded.payload.size());
  run.set_event_count(EventCount(loaded.trace));
  run.set_traced(!loaded.payload.empty() &&
                 run.context().tracing_level() != v1::TRACING_LEVEL_NONE);
  Summarize(*loaded.index, loaded.trace, &run);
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

}  // namespace fleetprof
