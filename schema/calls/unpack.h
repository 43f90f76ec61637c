#ifndef FLEETPROF_SCHEMA_CALLS_UNPACK_H_
#define FLEETPROF_SCHEMA_CALLS_UNPACK_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/bytes.h"
#include "schema/attachment.h"
#include "schema/calls/archive.h"

// A run as the recording's folder again. Both functions give every file back
// as it was, and fail if `files` lacks one.
namespace fleetprof::calls {

// `folder` must be new or empty.
absl::Status UnpackToFolder(const Bytes& payload,
                            const std::vector<Attachment>& files,
                            const std::string& folder);

absl::Status UnpackToTar(const Bytes& payload,
                         const std::vector<Attachment>& files,
                         const TarWriter::Sink& sink);

// The file with that hash, or null.
const Attachment* FindFile(const std::vector<Attachment>& files,
                           const std::string& sha256);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_UNPACK_H_
