#ifndef FLEETPROF_SCHEMA_CALLS_UNPACK_H_
#define FLEETPROF_SCHEMA_CALLS_UNPACK_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "schema/attachment.h"

namespace fleetprof::calls {

// The files of a run's recording as they were, by their paths in its folder.
// NOT_FOUND if `files` lacks one that was pushed.
absl::StatusOr<std::map<std::string, Bytes>> UnpackRecording(
    const Bytes& payload, const std::vector<Attachment>& files);

// The file with that hash, or null.
const Attachment* FindFile(const std::vector<Attachment>& files,
                           const std::string& sha256);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_UNPACK_H_
