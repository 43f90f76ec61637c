#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "schema/console_log/scanner.h"
#include "tests/fuzz/support/run.h"

namespace {

std::vector<std::string> SectionsOf(absl::string_view log, size_t piece) {
  std::vector<std::string> sections;
  fleetprof::console_log::Scanner scanner(
      [&sections](const fleetprof::console_log::Section& section) {
        sections.push_back(section.text + section.etdump);
      });
  for (size_t at = 0; at < log.size(); at += piece) {
    scanner.Feed(log.substr(at, piece));
  }
  scanner.Finish();
  return sections;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string log(data, data + size);
  // A serial port cuts the text anywhere.
  if (SectionsOf(log, 1 + (size % 13)) != SectionsOf(log, size)) std::abort();
  fleetprof::fuzz::Ingest({.payload = fleetprof::Bytes(log)});
  return 0;
}
