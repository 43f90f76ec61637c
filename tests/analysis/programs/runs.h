#ifndef FLEETPROF_TESTS_ANALYSIS_PROGRAMS_RUNS_H_
#define FLEETPROF_TESTS_ANALYSIS_PROGRAMS_RUNS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "analysis/load_run.h"
#include "analysis/run_view.h"
#include "base/status.h"
#include "schema/program/program.h"
#include "schema/source/submission.h"
#include "schema/trace_builder.h"

namespace fleetprof::testing {

inline absl::StatusOr<LoadedRun> LoadFile(const std::string& path,
                                          std::vector<std::string> attach) {
  ASSIGN_OR_RETURN(Submission submission,
                   SubmissionReader({.attach = std::move(attach)}).Read(path));
  return LoadRun(std::move(submission));
}

inline LoadedRun RunOf(TraceBuilder builder) {
  LoadedRun loaded = {.trace = *std::move(builder).Finish()};
  loaded.index = std::make_shared<const LayoutIndex>(loaded.trace.layout);
  loaded.run.set_format(loaded.trace.format);
  return loaded;
}

// One inference whose instructions are these kernels, as "add.out".
inline LoadedRun RunOfKernels(const std::vector<std::string>& kernels,
                              const std::string& format = "etdump") {
  TraceBuilder builder(format, RawUnit::kUnknown);
  builder.AddSpan(
      {builder.Intern({.name = "Method::execute", .role = Role::kTotal})}, 0,
      1);
  for (int32_t i = 0; std::cmp_less(i, kernels.size()); ++i) {
    EventKey key = {.name = "OPERATOR_CALL",
                    .chain = 0,
                    .instruction = i,
                    .role = Role::kOperator};
    builder.AddSpan({builder.Intern(key), 0}, 0, 0);
    key.name = "native_call_" + kernels[i];
    key.role = Role::kKernel;
    builder.AddSpan({builder.Intern(key), 1 + (2 * i)}, 0, 0);
  }
  builder.EndBlock({.name = "Execute", .kind = BlockKind::kInference})
      .IgnoreError();
  return RunOf(std::move(builder));
}

// A method of those kernels, each with one tensor of `size` floats.
inline ProgramMethod MethodOfKernels(const std::string& name,
                                     const std::vector<std::string>& kernels,
                                     int64_t size = 4) {
  ProgramMethod method = {.name = name, .chains = {{}}};
  for (const std::string& kernel : kernels) {
    method.chains[0].push_back({.kind = Instruction::Kind::kKernel,
                                .name = "aten::" + kernel,
                                .tensors = {{.sizes = {size}}}});
  }
  return method;
}

inline Attachment FileOf(v1::ArtifactKind kind, std::string content) {
  Attachment file = {.content = Bytes(std::move(content))};
  file.artifact.set_kind(kind);
  file.artifact.set_name("file");
  return file;
}

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_ANALYSIS_PROGRAMS_RUNS_H_
