#include <cstdint>
#include <string>

#include "analysis/npu/summary.h"
#include "schema/npu/reader.h"

// Binary records, semihosting logs and JSON lines.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string file(data, data + size);
  fleetprof::kNpuSamplesFormat.recognises(file);
  fleetprof::v1::Context context;
  context.set_npu(size % 32 < 16 ? "u55" : "u85");
  const auto trace = fleetprof::kNpuSamplesFormat.read_stream(
      *fleetprof::OpenStream(fleetprof::Bytes(file), 1 << 22), {context});
  if (!trace.ok()) return 0;
  if (const auto summary = fleetprof::SummarizeNpu(*trace, context.npu())) {
    fleetprof::DescribeNpu(*summary);
  }
  return 0;
}
