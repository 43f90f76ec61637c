#ifndef FLEETPROF_SCHEMA_CALLS_FRAME_H_
#define FLEETPROF_SCHEMA_CALLS_FRAME_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "schema/calls/element_type.h"
#include "schema/tensor/tensor.h"

// What a recording holds. docs/reference/calls.md describes the files. All text
// is valid UTF-8.
namespace fleetprof::calls {

// A place in one of the three lists that a hand-written trace can use.
struct SlotUse {
  std::string list;       // "input", "output" or "blackboard".
  std::string operation;  // "get", "take", "pop", "set" or "push".
  std::optional<uint32_t> index;

  bool writes() const { return operation == "set" || operation == "push"; }
};

// An argument or a result. Copies share its bytes.
struct Value {
  enum class Kind : uint8_t {
    kNull,
    kScalar,  // Held as a tensor of rank 0.
    kTensor,
    kBuffer,  // Storage of a tensor's size, with no contents.
    kList,
    kSlot,
  };

  // A scalar or a tensor. One of an opaque type is seen as its bytes.
  absl::StatusOr<Tensor> AsTensor() const;
  // "i32", "tensor<1x8xf32>", "list of 2", "null", "!input.take 0".
  std::string Describe() const;

  Kind kind = Kind::kNull;
  ElementType type;
  std::vector<int64_t> shape;
  Bytes data;  // Row-major. Empty if the frame was read without data.
  std::vector<Value> items;
  SlotUse slot;
};

// The elements that a shape has. INVALID_ARGUMENT past the limit on a tensor.
absl::StatusOr<uint64_t> CountElements(const Value& value);

enum class FrameType : uint8_t {
  kUnknown,
  kContextLoad,
  kModuleLoad,
  kCall,
  kAssign,
  kBlackboardClear,
  kNumpyLoad,
  kNumpySave,
  kRequirements,
};

struct Frame {
  FrameType type = FrameType::kUnknown;
  std::string type_name;

  // Of context_load, in fleetprof's own recordings.
  bool from_fleetprof = false;
  uint64_t sample_every = 1;

  std::string name;  // The module, or the function of a call.
  bool builtin = false;
  // The file that module_load or numpy_load reads. It is inside the folder,
  // or else kStandardInput.
  std::string path;
  std::string sha256;  // Of the module when it was recorded, if the frame says.

  // Absent differs from empty: a call that failed has no results. For assign
  // these are `from` and `to`.
  std::optional<std::vector<Value>> arguments;
  std::optional<std::vector<Value>> results;
  std::optional<uint64_t> duration_ns;
  std::string error;

  bool generated = false;  // It has a pseudorandom tensor of uncertain era.
};

// Whether `function` is empty or names what was called, with or without its
// module.
bool IsCallOf(const Frame& call, const std::string& function);

// The value that `place` names, as "arg0", "result1" or, within lists,
// "arg2.0".
absl::StatusOr<const Value*> FindValue(const Frame& call,
                                       absl::string_view place);

inline constexpr absl::string_view kStandardInput = "<stdin>";

// `path` in its shortest spelling. INVALID_ARGUMENT if it could lead out of a
// folder.
absl::StatusOr<std::string> PathInside(absl::string_view path);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_FRAME_H_
