#include "schema/attachment.h"

namespace fleetprof {

const Attachment* FindAttachment(const std::vector<Attachment>& attachments,
                                 v1::ArtifactKind kind) {
  for (auto at = attachments.rbegin(); at != attachments.rend(); ++at) {
    if (at->artifact.kind() == kind) return &*at;
  }
  return nullptr;
}

}  // namespace fleetprof
