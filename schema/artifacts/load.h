#ifndef FLEETPROF_SCHEMA_ARTIFACTS_LOAD_H_
#define FLEETPROF_SCHEMA_ARTIFACTS_LOAD_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "schema/attachment.h"

namespace fleetprof {

// Reads the files given to --attach, in the form in which they are uploaded,
// and recognises each by its content. Files given together belong together.
// A file of unknown kind is refused. `dump` is the payload of their run, if it
// is at hand; it tells its debug buffer under any name.
absl::StatusOr<std::vector<Attachment>> LoadAttachments(
    const std::vector<std::string>& paths, const Bytes& dump = {});

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ARTIFACTS_LOAD_H_
