#ifndef FLEETPROF_SCHEMA_ARTIFACTS_KIND_H_
#define FLEETPROF_SCHEMA_ARTIFACTS_KIND_H_

#include <string>

#include "absl/strings/string_view.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// Tells a program, a bundle, an ETRecord and a Vela database by their first few
// kilobytes, once gzip is off. Anything else is ARTIFACT_KIND_UNSPECIFIED: a
// debug buffer has no mark.
v1::ArtifactKind RecogniseArtifact(absl::string_view head);

// Whether it is what Git LFS leaves in place of a file that was not fetched.
bool IsGitLfsPointer(absl::string_view head);

// "program", "bundle", "ETRecord", "debug buffer", "Vela database", "module".
std::string ArtifactKindName(v1::ArtifactKind kind);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ARTIFACTS_KIND_H_
