#include "agent/runner/flags.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/quantities.h"
#include "base/status.h"
#include "base/text.h"
#include "fleetprof/agent.h"
#include "schema/validate.h"

namespace fleetprof::runner {
namespace {

constexpr double kMaxInferences = 1e7;
constexpr size_t kMinTraceBytes = 16 * kKiB;

constexpr auto kGflagSwitches = std::to_array<absl::string_view>(
    {"output_verification", "print_output", "dump_outputs",
     "dump_intermediate_outputs"});
constexpr auto kGflagOptions = std::to_array<absl::string_view>(
    {"bundled_program_path", "model_path", "method_name", "testset_idx",
     "num_executions", "etdump_path", "debug_output_path",
     "debug_buffer_size"});

absl::StatusOr<size_t> SizeWithin(const std::string& text, size_t least,
                                  size_t most) {
  ASSIGN_OR_RETURN(const uint64_t size, ParseSize(text));
  if (size >= least && size <= most) return size;
  return Invalid("give a size from ", FormatBytes(static_cast<double>(least)),
                 " to ", FormatBytes(static_cast<double>(most)));
}

}  // namespace

void RunnerFlags::AddTo(Command& command) {
  command
      .Add("PROGRAM,--bundled_program_path,--model_path", &program_path_,
           "The .bpte or .pte to run")
      .Shown("FILE");
  command
      .Add("--method_name", &method_,
           "The method (default: all that have test cases, else the first)")
      .Shown("NAME");
  command.Add("--testset_idx", &test_case_, "The test case; -1 runs them all")
      .InRange(-1, INT32_MAX);
  command
      .Add("--warmup", &measurement_.warmup,
           "Inferences of each method before the measured ones")
      .InRange(0, kMaxInferences);
  command
      .Add("--repeat,--num_executions", &measurement_.repeat,
           "Measured inferences of each test case")
      .InRange(1, kMaxInferences);
  command.Add("--output_verification", &measurement_.verify,
              "Compare outputs with the bundle's; on unless given =false");
  command.Add("--rtol", &tolerance.relative, "The relative tolerance");
  command.Add("--atol", &tolerance.absolute, "The absolute tolerance");
  command.Add("--print_output", &print_output,
              "Print each test case's outputs to standard error");
  command.Add("--tracing", &tracing_, "What to time besides whole inferences")
      .OneOf({"operators", "method", "none"});
  command.Add("--trace-memory", &trace_memory_, "The tracer's memory")
      .Shown("SIZE");
  command
      .Add("--etdump_path", &etdump_path,
           "Where to save the dump; '' for nowhere")
      .Shown("FILE");
  command.Add("--dump_outputs", &dump_outputs_,
              "Log each test case's outputs, and upload them with the run");
  command.Add("--dump_intermediate_outputs", &dump_intermediate_outputs_,
              "Also every operator's; the times are then not valid");
  command
      .Add("--debug_output_path", &debug_output_path,
           "Where to save logged tensors")
      .Shown("FILE");
  command
      .Add("--debug_buffer_size", &debug_buffer_size_,
           "Memory for logged tensors")
      .Shown("SIZE");
  command
      .Add("--save-calls", &save_calls,
           "Record the program and its calls here (FLEETPROF_SAVE_CALLS)")
      .Shown("DIR");
  command
      .Add("--replay", &replay,
           "Instead of PROGRAM, run a recording's calls and check the results")
      .Shown("DIR");
  labels_.AddTo(command);
}

v1::TracingLevel RunnerFlags::Level() const {
  if (dump_intermediate_outputs_) return v1::TRACING_LEVEL_INTERMEDIATES;
  if (dump_outputs_) return v1::TRACING_LEVEL_OUTPUTS;
  if (tracing_ == "none") return v1::TRACING_LEVEL_NONE;
  return tracing_ == "method" ? v1::TRACING_LEVEL_METHOD
                              : v1::TRACING_LEVEL_OPERATORS;
}

absl::StatusOr<Request> RunnerFlags::Parse() const {
  const v1::TracingLevel level = Level();
  const bool logs_values = level >= v1::TRACING_LEVEL_OUTPUTS;
  if (logs_values && tracing_ != "operators") {
    return Invalid("outputs can be dumped only with --tracing operators");
  }
  if (!(tolerance.relative >= 0) || !(tolerance.absolute >= 0)) {
    return Invalid("--rtol and --atol must be numbers from 0 up");
  }
  ASSIGN_OR_RETURN(RunDescription description, labels_.Parse());
  // As `fleetprof-agent run` sets them. Flags come first.
  const agent::Labels inherited = agent::Options::FromEnvironment().labels;
  description.run.mutable_labels()->insert(inherited.begin(), inherited.end());
  RETURN_IF_ERROR(About("FLEETPROF_LABELS", NormalizeRun(&description.run)));
  Request request = {.program_path = program_path_,
                     .method = method_,
                     .measurement = measurement_,
                     .runs = {.base = std::move(description.run),
                              .traced = level != v1::TRACING_LEVEL_NONE},
                     .attach = std::move(description.attach)};
  request.measurement.level = level;
  request.measurement.tolerance = tolerance;
  ASSIGN_OR_RETURN(
      request.runs.trace_bytes,
      About("--trace-memory",
            SizeWithin(trace_memory_, kMinTraceBytes, kMaxRunBytes)));
  ASSIGN_OR_RETURN(const size_t debug_bytes,
                   About("--debug_buffer_size",
                         SizeWithin(debug_buffer_size_, 0, 2 * kGiB)));
  request.runs.debug_bytes = logs_values ? debug_bytes : 0;

  // Elsewhere these three flags only describe a run. Here they make it so.
  auto& labels = *request.runs.base.mutable_labels();
  v1::Context& context = *request.runs.base.mutable_context();
  if (request.method.empty()) request.method = labels["method"];
  labels.erase("method");
  if (context.has_test_case()) request.test_case = context.test_case();
  if (test_case_ >= 0) request.test_case = test_case_;
  context.clear_test_case();
  if (context.has_warmup_count()) {
    request.measurement.warmup = context.warmup_count();
  }

  // A first inference is cold, whether or not it is called warm-up.
  context.set_warmup_count(std::max<int64_t>(request.measurement.warmup, 1));
  context.set_tracing_level(level);
  return request;
}

std::string RespellGflag(const std::string& argument) {
  absl::string_view rest = argument;
  if (!absl::ConsumePrefix(&rest, "-")) return argument;
  absl::ConsumePrefix(&rest, "-");
  const absl::string_view value =
      rest.substr(std::min(rest.find('='), rest.size()));
  rest.remove_suffix(value.size());
  const std::string name = absl::StrReplaceAll(rest, {{"-", "_"}});
  for (const absl::string_view known : kGflagSwitches) {
    if (name == known) return absl::StrCat("--", known, value);
    if (value.empty() && name == absl::StrCat("no", known)) {
      return absl::StrCat("--", known, "=false");
    }
  }
  for (const absl::string_view known : kGflagOptions) {
    if (name == known) return absl::StrCat("--", known, value);
  }
  return argument;
}

}  // namespace fleetprof::runner
