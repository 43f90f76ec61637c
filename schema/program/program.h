#ifndef FLEETPROF_SCHEMA_PROGRAM_PROGRAM_H_
#define FLEETPROF_SCHEMA_PROGRAM_PROGRAM_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/tensor/scalar_type.h"

// What an ExecuTorch program (.pte) says about its instructions. All names are
// valid UTF-8.

namespace fleetprof {

struct TensorShape {
  ScalarType type = ScalarType::kFloat;
  std::vector<int64_t> sizes;  // Upper bounds, if the shape is dynamic.

  bool operator==(const TensorShape&) const = default;
};

struct Instruction {
  enum class Kind : uint8_t {
    kUnknown,
    kKernel,
    kDelegate,
    kMove,
    kJump,
    kFree
  };

  Kind kind = Kind::kUnknown;
  // A kernel's operator, as "aten::add.out", or a delegate's backend.
  std::string name;
  // The tensors among its arguments: inputs, then outputs.
  std::vector<TensorShape> tensors;

  bool operator==(const Instruction&) const = default;
};

struct ProgramMethod {
  // Null if there is no such instruction.
  const Instruction* Find(int32_t chain, int32_t instruction) const;

  std::string name;
  std::vector<std::vector<Instruction>> chains;
  // Without weights, scratch memory and what delegates allocate.
  uint64_t planned_memory_bytes = 0;

  bool operator==(const ProgramMethod&) const = default;
};

struct Program {
  std::vector<ProgramMethod> methods;

  bool operator==(const Program&) const = default;
};

// Whether `data` starts as a program does, of any version.
bool IsProgram(absl::string_view data);

// Verifies and reads a program. Weights and delegate blobs are not touched.
absl::StatusOr<Program> ReadProgram(absl::string_view data);

// A .pte that ReadProgram turns into `program`. It cannot be run.
std::string WriteProgramExtract(const Program& program);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_PROGRAM_PROGRAM_H_
