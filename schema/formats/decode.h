#ifndef FLEETPROF_SCHEMA_FORMATS_DECODE_H_
#define FLEETPROF_SCHEMA_FORMATS_DECODE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "fleetprof/v1/ingest.pb.h"
#include "schema/format.h"
#include "schema/trace.h"

namespace fleetprof {

// Recognises a payload by its content, verifies it and decodes it. What is not
// a run gives INVALID_ARGUMENT, saying what it is and what to do.
absl::StatusOr<Trace> DecodePayload(const Bytes& payload,
                                    const ReadOptions& options = {});

// The same for a pushed run, which may also be a list of times or a bare
// failure. `payload` stands in for that of `request`. `stored` is as in
// ReadOptions.
absl::StatusOr<Trace> DecodeRun(const v1::PushRequest& request,
                                const Bytes& payload,
                                const std::vector<Attachment>& attachments,
                                bool stored = false);

// Whether `text` holds anything that the readers of logs know: a result, a
// failure, or a damaged line of theirs, for which decoding gives the error.
// False if it is of another format, which is then what it is read as.
bool HoldsLogResults(absl::string_view text);

// The formats of the table that are lines in a log.
std::vector<const LogFormat*> LogFormats();

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_FORMATS_DECODE_H_
