#include <cstdint>
#include <string>

#include "base/limits.h"
#include "schema/chrome/reader.h"

// An input of odd length is read with "run" as its inference span.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::v1::Context context;
  if (size % 2 == 1) context.set_inference_span("run");
  const auto stream = fleetprof::OpenStream(
      fleetprof::Bytes(std::string(data, data + size)), 16 * fleetprof::kMiB);
  fleetprof::kChromeFormat.read_stream(*stream, {.context = context})
      .IgnoreError();
  return 0;
}
