#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "schema/etrecord/etrecord.h"
#include "schema/etrecord/zip.h"

// A zip's checksums stop most changes, so any other input gives the members of
// one, a line for each.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(data, data + size);
  if (!fleetprof::IsZip(bytes)) {
    std::vector<std::string> lines =
        absl::StrSplit(bytes, absl::MaxSplits('\n', 2));
    lines.resize(3);
    bytes = fleetprof::WriteZip({{"ETRECORD_V0", ""},
                                 {"debug_handle_map", lines[0]},
                                 {"delegate_map", lines[1]},
                                 {"edge_dialect_exported_program", lines[2]}})
                .value();
  }
  fleetprof::ReadEtRecord(bytes).IgnoreError();
  return 0;
}
