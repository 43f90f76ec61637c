#include <cstdint>
#include <string>
#include <utility>

#include "tests/fuzz/support/run.h"

// An input of odd length is read with "run" as its inference span.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::Submission submission = {
      .payload = fleetprof::Bytes(std::string(data, data + size))};
  if (size % 2 == 1)
    submission.run.mutable_context()->set_inference_span("run");
  fleetprof::fuzz::Ingest(std::move(submission));
  return 0;
}
