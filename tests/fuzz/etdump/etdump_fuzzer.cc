// ETDumps in every layout, and the raw profiler's buffers.

#include <cstdint>
#include <string>
#include <utility>

#include "tests/fuzz/support/run.h"

// The input is its own debug buffer, and its size chooses the clock.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::Submission submission = {
      .payload = fleetprof::Bytes(std::string(data, data + size))};
  fleetprof::Attachment& buffer = submission.attachments.emplace_back();
  buffer.artifact.set_kind(fleetprof::v1::ARTIFACT_KIND_DEBUG_BUFFER);
  buffer.content = submission.payload;
  if (size % 3 == 0) {
    auto& clock = *submission.run.mutable_context()->mutable_clock();
    clock.set_hz(32768);
    clock.set_counter_bits(8 + (size % 57));
  }
  fleetprof::fuzz::Ingest(std::move(submission));
  return 0;
}
