// Takes the input as stamps and a skeleton, and as a dump to be split.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "schema/etdump/reader.h"
#include "schema/skeleton/split.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string input(data, data + size);
  const size_t cut = data[0] % size;
  fleetprof::PutInStamps(input.substr(cut), input.substr(0, cut)).IgnoreError();

  if (!fleetprof::kEtDumpFormat.recognises(input)) return 0;
  const auto trace = fleetprof::kEtDumpFormat.read(input, {});
  if (!trace.ok()) return 0;
  const auto split = fleetprof::TakeOutStamps(input, trace->time_offsets);
  if (!split) return 0;
  const auto joined = fleetprof::PutInStamps(split->skeleton, split->stamps);
  if (!joined.ok() || *joined != input) std::abort();
  return 0;
}
