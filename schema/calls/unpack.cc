#include "schema/calls/unpack.h"

#include <algorithm>
#include <utility>

#include "base/pump.h"
#include "schema/calls/reader.h"

namespace fleetprof::calls {
namespace {

using Files = std::map<std::string, Bytes>;

// A stream that was pushed as it is, with whatever modules the sender named.
absl::StatusOr<Files> UnpackBare(const Bytes& payload,
                                 const std::vector<Attachment>& files) {
  Files folder = {
      {absl::StrCat(kFirstStreamName, IsGzip(payload.view()) ? ".gz" : ""),
       payload}};
  for (const Attachment& file : files) {
    if (file.artifact.kind() != v1::ARTIFACT_KIND_MODULE) continue;
    ASSIGN_OR_RETURN(const std::string path, PathInside(file.artifact.name()));
    folder.emplace(path, file.content);
  }
  return folder;
}

}  // namespace

const Attachment* FindFile(const std::vector<Attachment>& files,
                           const std::string& sha256) {
  for (const Attachment& file : files) {
    if (file.artifact.sha256() == sha256) return &file;
  }
  return nullptr;
}

absl::StatusOr<Files> UnpackRecording(const Bytes& payload,
                                      const std::vector<Attachment>& files) {
  const size_t max_bytes = std::max(payload.size(), kGiB);
  ASSIGN_OR_RETURN(
      const std::string head,
      ReadUpTo(*OpenStream(payload, max_bytes), sizeof kManifestName));
  if (!IsPackedRecording(head)) return UnpackBare(payload, files);

  const auto source = OpenStream(payload, max_bytes);
  PackedReader packed(*source);
  ASSIGN_OR_RETURN(const Manifest manifest, packed.ReadManifest());
  Files folder;
  for (const auto& [path, sha256] : manifest) {
    const Attachment* file = FindFile(files, sha256);
    if (file == nullptr) {
      return absl::NotFoundError(
          absl::StrCat("the run lacks ", Quoted(path),
                       "; push the recording's folder again"));
    }
    folder[path] = file->content;
  }
  while (true) {
    ASSIGN_OR_RETURN(const auto member, packed.NextMember());
    if (!member) return folder;
    std::string content;
    content.reserve(std::min<uint64_t>(member->size, payload.size()));
    RETURN_IF_ERROR(
        Pump(packed, member->size, [&content](absl::string_view piece) {
          content.append(piece.data(), piece.size());
          return absl::OkStatus();
        }).status());
    folder[member->name] = Bytes(std::move(content));
  }
}

}  // namespace fleetprof::calls
