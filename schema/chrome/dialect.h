#ifndef FLEETPROF_SCHEMA_CHROME_DIALECT_H_
#define FLEETPROF_SCHEMA_CHROME_DIALECT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/chrome/recording.h"

// What a runtime means by its slices: which is an inference, and which an
// operator.
namespace fleetprof::chrome {

enum class Runtime : uint8_t { kOther, kOnnxRuntime, kPyTorch };

enum class Part : uint8_t {
  kInference,  // Unless it is inside another on its track.
  kLoad,
  kOperator,
  kDeviceOperator,  // Work on an accelerator, which belongs with its launch.
  kDetail,
  kAside,  // It overlaps or repeats others, so it is in no inference.
};

struct Dialect {
  Runtime runtime = Runtime::kOther;
  std::vector<Part> parts;  // One for each of the recording's kinds.
  std::string method;       // A name for what the inferences ran, if any.
  bool whole_file = false;  // The one inference is the trace itself.
  bool stepped = false;     // The inferences are PyTorch's profiler steps.
};

// The backend of a kind whose part is kDeviceOperator: "GPU", "MTIA".
std::string DeviceOf(const SliceKind& kind);

// Adds a slice to `recording` for each load or inference that has none of its
// own. `inference_span` is the name that the user gave for one, or empty.
absl::StatusOr<Dialect> FindDialect(absl::string_view inference_span,
                                    Recording* recording);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_DIALECT_H_
