#include "agent/upload/spooled_run.h"

#include <string>

#include "agent/upload/conversions.h"
#include "base/status.h"

namespace fleetprof {

absl::Status SpooledRun::Unpack() {
  if (!request.ParseFromString(stored.description)) {
    return Invalid("its description cannot be read");
  }
  spool::Extent rest = stored.enclosed;
  for (v1::Artifact& artifact : *request.mutable_artifacts()) {
    spool::Extent& extent = artifacts.emplace_back();
    if (!artifact.sha256().empty()) continue;
    if (artifact.size_bytes() > rest.size) {
      return Invalid("it lacks the content of an artifact");
    }
    extent = {rest.file, rest.offset, artifact.size_bytes()};
    rest.offset += extent.size;
    rest.size -= extent.size;
    ASSIGN_OR_RETURN(*artifact.mutable_sha256(), ContentOf(extent).Hash());
  }
  return absl::OkStatus();
}

Content ContentOf(const spool::Extent& extent) {
  return {extent.size,
          [extent](uint64_t offset, size_t count, std::string* piece) {
            return ToStatus(
                extent.file->Read(extent.offset + offset, count, piece));
          }};
}

}  // namespace fleetprof
