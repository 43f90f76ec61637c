#ifndef FLEETPROF_SCHEMA_VALIDATE_H_
#define FLEETPROF_SCHEMA_VALIDATE_H_

#include "absl/status/status.h"
#include "fleetprof/v1/ingest.pb.h"
#include "proto/values.h"

// The rules for what a sender says about a run. Failures are INVALID_ARGUMENT.
namespace fleetprof {

absl::Status ValidateLabels(const Labels& labels);
absl::Status ValidateArtifact(const v1::Artifact& artifact);

// Checks all but the payload, and brings it to one spelling: empty labels and
// unknown fields are dropped and hashes are put in lower case.
absl::Status NormalizeRun(v1::PushRequest* run);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_VALIDATE_H_
