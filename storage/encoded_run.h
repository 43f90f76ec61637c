#ifndef FLEETPROF_STORAGE_ENCODED_RUN_H_
#define FLEETPROF_STORAGE_ENCODED_RUN_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "analysis/run_view.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// Bytes that many runs have in common. An engine keeps them once, by hash.
struct SharedPart {
  std::string sha256;  // Empty if the run has no such part.
  Bytes data;
};

// What was measured in a run. The store does not read it.
struct StoredSamples {
  uint32_t version = 0;  // Of the code that measured; 0 if none has.
  std::string data;
};

// A run in the form in which every engine stores it.
struct EncodedRun {
  v1::Run run;
  // Of all that the sender said but the id, the artifacts and the file's name.
  std::string content_sha256;
  SharedPart layout;
  std::string durations;
  // The payload with its times zeroed, and where they were.
  SharedPart skeleton;
  // With a skeleton, the packed positions. Without, the compressed payload.
  std::string original;
  StoredSamples samples;
};

// Sets the payload's hash and, if the run has no id, derives one.
EncodedRun EncodeRun(const LoadedRun& loaded);

// The same for a run whose shared parts are known, and in which no span ends
// before it starts.
EncodedRun EncodeRun(const LoadedRun& loaded, SharedPart layout,
                     SharedPart skeleton);

// The payload that was encoded. DATA_LOSS unless it has `payload_sha256`.
absl::StatusOr<std::string> RebuildPayload(const Layout& layout,
                                           absl::string_view durations,
                                           absl::string_view skeleton,
                                           absl::string_view original,
                                           absl::string_view payload_sha256);

// The payload of a run that was read, checked against its hash.
absl::StatusOr<std::string> PayloadOf(const EncodedRun& encoded);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_ENCODED_RUN_H_
