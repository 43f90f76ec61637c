#ifndef FLEETPROF_SCHEMA_CHROME_RECORDING_H_
#define FLEETPROF_SCHEMA_CHROME_RECORDING_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"
#include "schema/format.h"
#include "schema/vela/attribution.h"

// What a Chrome trace says, whichever program wrote it. Times are thousandths
// of the file's unit, which makes them nanoseconds in all but an FVP's trace.
namespace fleetprof::chrome {

// What ONNX Runtime adds to a node's name.
inline constexpr absl::string_view kNodeSuffix = "_kernel_time";

struct Track {
  std::string pid;
  std::string tid;
  uint32_t process = 0;  // In Recording::process_names.
  std::string name;      // From the metadata, if any.
};

// What many slices have in common.
struct SliceKind {
  std::string name;
  std::string category;
  uint32_t track = 0;
  bool async = false;  // It may overlap others on its track.
  // From the arguments of an ONNX Runtime node.
  std::string op_type;
  std::string provider;
  int32_t node_index = -1;
  // The node that launched it, if it is ONNX Runtime's work on a GPU.
  std::string launcher;
};

struct Slice {
  int64_t end() const { return start + duration; }

  int64_t start = 0;
  int64_t duration = 0;
  uint32_t kind = 0;
  uint32_t correlation = 0;  // Ties work on a GPU to its launch; 0 if none.
};

struct CounterValue {
  int64_t time = 0;
  double value = 0;
};

struct CounterSeries {
  std::string name;
  std::vector<CounterValue> values;
};

struct Recording {
  std::vector<std::string> process_names;  // Empty ones where not given.
  std::vector<Track> tracks;
  std::vector<SliceKind> kinds;
  // In the order in which the file opens them.
  std::vector<Slice> slices;
  std::vector<CounterSeries> counters;
  // Those of ONNX Runtime's nodes that gave no tensor.
  std::vector<Slice> barren_nodes;
  bool whole_times = true;  // No slice's time has a fraction.

  // An FVP's qread events, and how many of `slices` came before each.
  std::vector<StreamPosition> positions;
  std::vector<uint32_t> slices_before;

  uint64_t events = 0;  // Entries of every phase.
  bool cut = false;
  std::vector<std::string> warnings;
};

absl::StatusOr<Recording> ReadRecording(ByteStream& stream,
                                        const ReadOptions& options);

}  // namespace fleetprof::chrome

#endif  // FLEETPROF_SCHEMA_CHROME_RECORDING_H_
