#include "schema/calls/unpack.h"

#include <fcntl.h>

#include <filesystem>
#include <system_error>

#include "base/file.h"
#include "schema/calls/reader.h"

namespace fleetprof::calls {
namespace {

// Where the files of a recording go.
struct FileVisitor {
  std::function<absl::Status(const std::string&, const Bytes&)> whole;
  std::function<absl::Status(const std::string&, uint64_t, ByteStream&)>
      streamed;
};

// A stream that was pushed as it is, with whatever modules the sender named.
absl::Status VisitBare(const Bytes& payload,
                       const std::vector<Attachment>& files,
                       const FileVisitor& visitor) {
  for (const Attachment& file : files) {
    if (file.artifact.kind() != v1::ARTIFACT_KIND_MODULE) continue;
    ASSIGN_OR_RETURN(const std::string path, PathInside(file.artifact.name()));
    RETURN_IF_ERROR(visitor.whole(path, file.content));
  }
  return visitor.whole(
      absl::StrCat(kFirstStreamName, IsGzip(payload.view()) ? ".gz" : ""),
      payload);
}

absl::Status VisitFiles(const Bytes& payload,
                        const std::vector<Attachment>& files,
                        const FileVisitor& visitor) {
  std::string head(sizeof kManifestName, '\0');
  RETURN_IF_ERROR(OpenStream(payload, kMaxStreamedBytes)
                      ->Read(head.data(), head.size())
                      .status());
  if (!IsPackedRecording(head)) return VisitBare(payload, files, visitor);

  const auto source = OpenStream(payload, kMaxStreamedBytes);
  PackedReader packed(*source);
  ASSIGN_OR_RETURN(const Manifest manifest, packed.ReadManifest());
  for (const auto& [path, sha256] : manifest) {
    if (FindFile(files, sha256) != nullptr) continue;
    return absl::NotFoundError(absl::StrCat(
        "the run lacks ", Quoted(path), "; push the recording's folder again"));
  }
  for (const auto& [path, sha256] : manifest) {
    RETURN_IF_ERROR(visitor.whole(path, FindFile(files, sha256)->content));
  }
  while (true) {
    ASSIGN_OR_RETURN(const auto member, packed.NextMember());
    if (!member) return absl::OkStatus();
    RETURN_IF_ERROR(visitor.streamed(member->name, member->size, packed));
  }
}

absl::StatusOr<Descriptor> CreateWithFolders(
    const std::filesystem::path& path) {
  RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  return OpenFile(path, O_WRONLY | O_CREAT | O_EXCL);
}

}  // namespace

const Attachment* FindFile(const std::vector<Attachment>& files,
                           const std::string& sha256) {
  for (const Attachment& file : files) {
    if (file.artifact.sha256() == sha256) return &file;
  }
  return nullptr;
}

absl::Status UnpackToFolder(const Bytes& payload,
                            const std::vector<Attachment>& files,
                            const std::string& folder) {
  const std::filesystem::path root = folder;
  std::error_code ignored;
  if (std::filesystem::exists(root, ignored) &&
      !(std::filesystem::is_directory(root, ignored) &&
        std::filesystem::is_empty(root, ignored))) {
    return absl::AlreadyExistsError(
        folder + ": it exists; a recording goes to a new or empty folder");
  }
  const auto whole = [&](const std::string& name,
                         const Bytes& content) -> absl::Status {
    ASSIGN_OR_RETURN(const Descriptor file, CreateWithFolders(root / name));
    return WriteAll(file.get(), content.view(), (root / name).string());
  };
  const auto streamed = [&](const std::string& name, uint64_t size,
                            ByteStream& content) -> absl::Status {
    const std::string path = root / name;
    ASSIGN_OR_RETURN(const Descriptor file, CreateWithFolders(path));
    return Pump(content, size,
                [&](absl::string_view piece) {
                  return WriteAll(file.get(), piece, path);
                })
        .status();
  };
  return VisitFiles(payload, files, {whole, streamed});
}

absl::Status UnpackToTar(const Bytes& payload,
                         const std::vector<Attachment>& files,
                         const TarWriter::Sink& sink) {
  TarWriter tar(sink);
  const auto add = [&tar](const std::string& name, auto&&... content) {
    return tar.Add(name, content...);
  };
  RETURN_IF_ERROR(VisitFiles(payload, files, {add, add}));
  return tar.Finish();
}

}  // namespace fleetprof::calls
