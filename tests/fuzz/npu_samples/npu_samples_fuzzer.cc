#include <cstdint>
#include <string>
#include <utility>

#include "tests/fuzz/support/run.h"

// Binary records, semihosting logs and JSON lines.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::Submission submission = {
      .payload = fleetprof::Bytes(std::string(data, data + size))};
  submission.run.mutable_context()->set_npu(size % 32 < 16 ? "u55" : "u85");
  fleetprof::fuzz::Ingest(std::move(submission));
  return 0;
}
