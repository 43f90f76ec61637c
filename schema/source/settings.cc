#include "schema/source/settings.h"

#include <array>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

using Name = const std::string&;
using Value = const std::string&;

bool IsTime(v1::Clock::Tick tick) {
  return tick != v1::Clock::TICK_UNSPECIFIED && tick != v1::Clock::TICK_CYCLE;
}

absl::Status SetLabel(Name name, Value value, v1::PushRequest* run) {
  // A value from `adb shell getprop` or a CRLF file ends in a carriage return.
  (*run->mutable_labels())[name] =
      std::string(absl::StripAsciiWhitespace(value));
  return absl::OkStatus();
}

absl::Status SetTimeUnit(Name /*name*/, Value value, v1::PushRequest* run) {
  const std::map<std::string, v1::Clock::Tick> ticks = {
      {"ns", v1::Clock::TICK_NANOSECOND},  {"us", v1::Clock::TICK_MICROSECOND},
      {"µs", v1::Clock::TICK_MICROSECOND}, {"ms", v1::Clock::TICK_MILLISECOND},
      {"s", v1::Clock::TICK_SECOND},       {"cycles", v1::Clock::TICK_CYCLE}};
  const auto tick = ticks.find(absl::AsciiStrToLower(value));
  if (tick == ticks.end()) {
    return Invalid("\"", value, "\" is not one of ns, us, ms, s and cycles");
  }
  run->mutable_context()->mutable_clock()->set_tick(tick->second);
  return absl::OkStatus();
}

absl::Status SetClockRate(Name /*name*/, Value value, v1::PushRequest* run) {
  const std::string lower = absl::AsciiStrToLower(value);
  absl::string_view number = absl::StripSuffix(lower, "hz");
  double factor = 1;
  if (absl::ConsumeSuffix(&number, "k")) factor = 1e3;
  if (absl::ConsumeSuffix(&number, "m")) factor = 1e6;
  if (absl::ConsumeSuffix(&number, "g")) factor = 1e9;
  double hz = 0;
  if (!absl::SimpleAtod(number, &hz) || !(hz > 0)) {
    return Invalid("\"", value, "\" is not a rate such as 500000000 or 500MHz");
  }
  run->mutable_context()->mutable_clock()->set_hz(hz * factor);
  return absl::OkStatus();
}

absl::Status SetNumber(Name name, Value value, v1::PushRequest* run) {
  int32_t number = 0;
  if (!absl::SimpleAtoi(value, &number) || number < 0) {
    return Invalid("\"", value, "\" is not a whole number from 0 up");
  }
  v1::Context& context = *run->mutable_context();
  if (name == "counter_bits") context.mutable_clock()->set_counter_bits(number);
  if (name == "warmup_count") context.set_warmup_count(number);
  if (name == "test_case") context.set_test_case(number);
  if (name == "first_inference_index")
    context.set_first_inference_index(number);
  return absl::OkStatus();
}

absl::Status SetText(Name name, Value value, v1::PushRequest* run) {
  v1::Context& context = *run->mutable_context();
  if (name == "launch_id") context.set_launch_id(value);
  if (name == "program_sha256") context.set_program_sha256(value);
  if (name == "inference_span") context.set_inference_span(value);
  if (name == "npu") context.set_npu(value);
  return absl::OkStatus();
}

absl::Status SetBuildTime(Name /*name*/, Value value, v1::PushRequest* run) {
  if (ParseDuration(value).ok()) return Invalid("give a date, not a duration");
  ASSIGN_OR_RETURN(const absl::Time time, ParseTime(value, absl::Now()));
  *run->mutable_context()->mutable_build_time() = ToTimestamp(time);
  return absl::OkStatus();
}

constexpr auto kSettings = std::to_array<Setting>({
    {"model", "NAME", "The model", false, SetLabel},
    {"method", "NAME", "The method that ran", false, SetLabel},
    {"build", "NAME", "The build, such as a number or a commit", false,
     SetLabel},
    {"branch", "NAME", "The branch of the build", false, SetLabel},
    {"device", "NAME", "The physical unit", false, SetLabel},
    {"device_type", "NAME", "The kind of device, such as pixel8", false,
     SetLabel},
    {"backend", "NAME", "The backend, such as xnnpack", false, SetLabel},
    {"time_unit", "UNIT", "What a tick is: ns, us, ms, s or cycles", true,
     SetTimeUnit},
    {"clock_hz", "N", "The clock rate that turns cycles into time", true,
     SetClockRate},
    {"counter_bits", "N", "The width at which the clock wraps", true,
     SetNumber},
    {"npu", "NAME", "The Arm Ethos-U: u55, u65 or u85", true, SetText},
    {"inference_span", "NAME",
     "The span of a Chrome trace that is one inference", true, SetText},
    {"launch_id", "ID", "Ties together the runs of one process start", false,
     SetText},
    {"first_inference_index", "N", "How many inferences the launch made before",
     false, SetNumber},
    {"warmup_count", "N", "How many first inferences are warm-up (default 1)",
     false, SetNumber},
    {"test_case", "N", "The bundled test case that was the input", false,
     SetNumber},
    {"program_sha256", "HASH", "The SHA-256 of the .pte that ran", false,
     SetText},
    {"build_time", "TIME", "When the build was made; orders builds", false,
     SetBuildTime},
});

}  // namespace

absl::Span<const Setting> Settings() { return kSettings; }

absl::Status ApplyLabel(const std::string& pair, v1::PushRequest* run) {
  const size_t equals = pair.find('=');
  if (equals == std::string::npos) {
    return Invalid("\"", pair, "\" is not a label; write KEY=VALUE");
  }
  return SetLabel(pair.substr(0, equals), pair.substr(equals + 1), run);
}

void OverruleContext(const v1::Context& flags, v1::Context* context) {
  const v1::Clock& clock = flags.clock();
  if (IsTime(clock.tick())) context->mutable_clock()->clear_hz();
  if (clock.hz() != 0 && IsTime(context->clock().tick())) {
    context->mutable_clock()->clear_tick();
  }
  context->MergeFrom(flags);
}

}  // namespace fleetprof
