#ifndef FLEETPROF_SCHEMA_ATTACHMENT_H_
#define FLEETPROF_SCHEMA_ATTACHMENT_H_

#include <vector>

#include "base/bytes.h"
#include "fleetprof/v1/run.pb.h"

namespace fleetprof {

// An artifact with its bytes.
struct Attachment {
  v1::Artifact artifact;
  Bytes content;
};

// The last attachment of that kind, or null.
const Attachment* FindAttachment(const std::vector<Attachment>& attachments,
                                 v1::ArtifactKind kind);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_ATTACHMENT_H_
