#include "schema/validate.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"
#include "google/protobuf/util/time_util.h"

namespace fleetprof {
namespace {

constexpr size_t kMaxReasonCharacters = 4000;

bool IsMadeOf(absl::string_view text, absl::string_view punctuation) {
  return std::all_of(text.begin(), text.end(), [punctuation](char character) {
    return absl::ascii_isalnum(character) ||
           absl::StrContains(punctuation, character);
  });
}

absl::Status CheckText(const std::string& text, absl::string_view what) {
  if (text.size() > kMaxLabelValueBytes) {
    return Invalid(what, " is longer than the limit of ", kMaxLabelValueBytes,
                   " bytes");
  }
  if (ToValidUtf8(text) != text) return Invalid(what, " is not UTF-8");
  return absl::OkStatus();
}

absl::Status CheckHash(const std::string& hash, absl::string_view what) {
  if (IsSha256Hex(hash)) return absl::OkStatus();
  return Invalid(what, " must be a SHA-256 of 64 hexadecimal digits, not \"",
                 Shorten(hash, 80), "\"");
}

absl::Status CheckClock(const v1::Clock& clock) {
  if (!v1::Clock::Tick_IsValid(clock.tick())) {
    return Invalid("the clock has an unknown kind of tick");
  }
  if (clock.hz() != 0 && !(clock.hz() >= 1e-3 && clock.hz() <= 1e15)) {
    return Invalid("the clock rate must be a positive number of hertz");
  }
  if (clock.hz() != 0 && clock.tick() != v1::Clock::TICK_UNSPECIFIED &&
      clock.tick() != v1::Clock::TICK_CYCLE) {
    return Invalid("a clock rate goes only with the time unit \"cycles\"");
  }
  const uint32_t bits = clock.counter_bits();
  if (bits != 0 && (bits < 8 || bits > 64)) {
    return Invalid("the clock's counter must have from 8 to 64 bits");
  }
  return absl::OkStatus();
}

// A time that JSON cannot spell would make the run unprintable.
bool IsSpellable(const google::protobuf::Timestamp& time) {
  using google::protobuf::util::TimeUtil;
  return time.seconds() >= TimeUtil::kTimestampMinSeconds &&
         time.seconds() <= TimeUtil::kTimestampMaxSeconds &&
         time.nanos() >= 0 && time.nanos() < 1'000'000'000;
}

void NormalizeOutcome(v1::Outcome* outcome) {
  outcome->set_reason(Shorten(outcome->reason(), kMaxReasonCharacters));
}

absl::Status NormalizeContext(v1::Context* context) {
  if (context->ByteSizeLong() > kMaxContextBytes) {
    return Invalid("the context is larger than the limit of ",
                   FormatBytes(kMaxContextBytes));
  }
  RETURN_IF_ERROR(CheckText(context->launch_id(), "the launch id"));
  RETURN_IF_ERROR(CheckText(context->inference_span(), "the inference span"));
  RETURN_IF_ERROR(CheckClock(context->clock()));
  absl::AsciiStrToLower(context->mutable_program_sha256());
  if (!context->program_sha256().empty()) {
    RETURN_IF_ERROR(CheckHash(context->program_sha256(), "the program hash"));
  }
  absl::AsciiStrToLower(context->mutable_npu());
  const std::string& npu = context->npu();
  if (!npu.empty() && npu != "u55" && npu != "u65" && npu != "u85") {
    return Invalid("the NPU must be u55, u65 or u85");
  }
  if (!IsSpellable(context->build_time())) {
    return Invalid("the build time must be within the years 1 to 9999");
  }
  // A device's broken clock is no reason to lose its run.
  if (!IsSpellable(context->device_time())) context->clear_device_time();
  if (context->has_outcome()) NormalizeOutcome(context->mutable_outcome());
  for (v1::BlockContext& block : *context->mutable_blocks()) {
    RETURN_IF_ERROR(CheckText(block.method(), "a block's method"));
    if (block.has_outcome()) NormalizeOutcome(block.mutable_outcome());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ValidateLabels(const Labels& labels) {
  if (labels.size() > kMaxLabels) {
    return Invalid("there are more than the limit of ", kMaxLabels, " labels");
  }
  for (const auto& [name, value] : labels) {
    if (name.empty() || name.size() > kMaxLabelNameBytes ||
        absl::ascii_isdigit(name[0]) || !IsMadeOf(name, "_")) {
      return Invalid("\"", Shorten(name, kMaxLabelNameBytes),
                     "\" is not a label name: use up to ", kMaxLabelNameBytes,
                     " letters, digits and '_', and no digit first");
    }
    RETURN_IF_ERROR(CheckText(value, "the label " + name));
  }
  return absl::OkStatus();
}

absl::Status ValidateArtifact(const v1::Artifact& artifact) {
  RETURN_IF_ERROR(CheckHash(artifact.sha256(), "an artifact's hash"));
  RETURN_IF_ERROR(CheckText(artifact.name(), "an artifact's name"));
  if (artifact.kind() == v1::ARTIFACT_KIND_UNSPECIFIED ||
      !v1::ArtifactKind_IsValid(artifact.kind())) {
    return Invalid("the artifact ", artifact.sha256(), " needs a kind");
  }
  if (artifact.program_sha256().empty()) return absl::OkStatus();
  return CheckHash(artifact.program_sha256(), "an artifact's program hash");
}

absl::Status NormalizeRun(v1::PushRequest* run) {
  run->DiscardUnknownFields();
  if (run->id().size() > kMaxRunIdBytes || !IsMadeOf(run->id(), "._-")) {
    return Invalid("a run id has up to ", kMaxRunIdBytes,
                   " letters, digits, '.', '_' and '-'");
  }
  Labels& labels = *run->mutable_labels();
  for (auto at = labels.begin(); at != labels.end();) {
    at = at->second.empty() ? labels.erase(at) : std::next(at);
  }
  RETURN_IF_ERROR(ValidateLabels(labels));
  RETURN_IF_ERROR(NormalizeContext(run->mutable_context()));
  if (static_cast<size_t>(run->artifacts_size()) > kMaxArtifactsPerRun) {
    return Invalid("there are more than the limit of ", kMaxArtifactsPerRun,
                   " artifacts");
  }
  for (v1::Artifact& artifact : *run->mutable_artifacts()) {
    absl::AsciiStrToLower(artifact.mutable_sha256());
    absl::AsciiStrToLower(artifact.mutable_program_sha256());
    RETURN_IF_ERROR(ValidateArtifact(artifact));
  }
  run->set_source_name(Shorten(run->source_name(), kMaxLabelValueBytes));
  return absl::OkStatus();
}

}  // namespace fleetprof
