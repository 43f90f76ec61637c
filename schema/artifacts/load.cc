#include "schema/artifacts/load.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "base/compression.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/pieces.h"
#include "base/snapshot.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/artifacts/debug_buffer.h"
#include "schema/artifacts/kind.h"
#include "schema/etrecord/etrecord.h"
#include "schema/program/bundle.h"
#include "schema/program/program.h"

namespace fleetprof {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<Bytes> ReadUnwrapped(const std::string& path) {
  std::error_code ignored;
  Bytes bytes;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    ASSIGN_OR_RETURN(std::string content, ReadFile(path, kMaxStreamedBytes));
    bytes = Bytes(std::move(content));
  } else {
    ASSIGN_OR_RETURN(bytes, TakeSnapshot(path));
  }
  return About(path, Unwrap(bytes, kMaxStreamedBytes));
}

void NoteSizes(const Program& program, size_t bytes, v1::Artifact* artifact) {
  artifact->set_program_bytes(bytes);
  for (const ProgramMethod& method : program.methods) {
    artifact->set_planned_bytes(artifact->planned_bytes() +
                                method.planned_memory_bytes);
  }
}

// Checks the content, finds its program and reduces it to what is uploaded.
absl::Status PrepareForUpload(const Bytes& dump, Attachment* attachment) {
  const Bytes content = attachment->content;
  v1::Artifact& artifact = attachment->artifact;
  switch (artifact.kind()) {
    case v1::ARTIFACT_KIND_PROGRAM: {
      ASSIGN_OR_RETURN(const Program program, ReadProgram(content.view()));
      artifact.set_program_sha256(HashOf(content));
      NoteSizes(program, content.size(), &artifact);
      attachment->content = Bytes(WriteProgramExtract(program));
      return absl::OkStatus();
    }
    case v1::ARTIFACT_KIND_BUNDLE: {
      ASSIGN_OR_RETURN(const Bundle bundle, ReadBundle(content.view()));
      ASSIGN_OR_RETURN(const Program program, ReadProgram(bundle.program));
      NoteSizes(program, bundle.program.size(), &artifact);
      artifact.set_program_sha256(HashPart(content, bundle.program));
      ASSIGN_OR_RETURN(
          std::string extract,
          WriteBundleExtract(content.view(), WriteProgramExtract(program)));
      attachment->content = Bytes(std::move(extract));
      return absl::OkStatus();
    }
    case v1::ARTIFACT_KIND_ETRECORD: {
      ASSIGN_OR_RETURN(std::string extract, ExtractEtRecord(content.view()));
      attachment->content = Bytes(std::move(extract));
      return ReadEtRecord(attachment->content.view()).status();
    }
    case v1::ARTIFACT_KIND_UNSPECIFIED:
      artifact.set_kind(v1::ARTIFACT_KIND_DEBUG_BUFFER);
      return CheckDebugBuffer(artifact.name(), content.view(), dump);
    default:
      return absl::OkStatus();
  }
}

absl::StatusOr<Attachment> LoadAttachment(const std::string& path,
                                          const Bytes& dump) {
  Attachment attachment;
  ASSIGN_OR_RETURN(attachment.content, ReadUnwrapped(path));
  v1::Artifact& artifact = attachment.artifact;
  artifact.set_name(
      ToValidUtf8(std::filesystem::path(path).filename().string()));
  artifact.set_kind(RecogniseArtifact(attachment.content.view()));
  RETURN_IF_ERROR(About(path, PrepareForUpload(dump, &attachment)));
  if (attachment.content.size() > kMaxArtifactBytes) {
    return Invalid(path, ": larger than ", FormatBytes(kMaxArtifactBytes));
  }
  artifact.set_size_bytes(attachment.content.size());
  artifact.set_sha256(HashOf(attachment.content));
  return attachment;
}

// An ETRecord does not say which program it describes, so it is taken to be of
// the one that it comes with.
absl::Status TieToProgram(std::vector<Attachment>* attachments) {
  const v1::Artifact* program = nullptr;
  for (const Attachment& attachment : *attachments) {
    const v1::Artifact& artifact = attachment.artifact;
    if (artifact.program_sha256().empty()) continue;
    if (program != nullptr &&
        program->program_sha256() != artifact.program_sha256()) {
      return Invalid(program->name(), " and ", artifact.name(),
                     " are different programs; attach one at a time");
    }
    program = &artifact;
  }
  for (Attachment& attachment : *attachments) {
    if (program != nullptr &&
        attachment.artifact.kind() == v1::ARTIFACT_KIND_ETRECORD) {
      attachment.artifact.set_program_sha256(program->program_sha256());
    }
  }
  return absl::OkStatus();
}

bool IsWeightFile(const fs::path& path) {
  return absl::EqualsIgnoreCase(path.extension().string(), ".ptd");
}

// Weights count towards their program's size, and are never read or uploaded.
absl::Status AddWeights(const std::set<fs::path>& files,
                        std::vector<Attachment>* attachments) {
  for (const fs::path& file : files) {
    std::error_code error;
    const uintmax_t bytes = fs::file_size(file, error);
    if (error) return Invalid(file.string(), ": ", error.message());
    bool counted = false;
    for (auto& [artifact, content] : *attachments) {
      if (artifact.program_bytes() == 0) continue;
      artifact.set_program_bytes(artifact.program_bytes() + bytes);
      counted = true;
    }
    if (counted) continue;
    return Invalid(
        file.string(),
        ": weights only add to a program's size; attach its .pte too");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Attachment>> LoadAttachments(
    const std::vector<std::string>& paths, const Bytes& dump) {
  std::vector<Attachment> attachments;
  std::set<fs::path> weights;
  for (const std::string& path : paths) {
    std::error_code missing;
    if (IsWeightFile(path)) {
      weights.insert(fs::weakly_canonical(path, missing));
      continue;
    }
    ASSIGN_OR_RETURN(Attachment attachment, LoadAttachment(path, dump));
    if (const fs::path beside = fs::path(path).replace_extension(".ptd");
        attachment.artifact.program_bytes() > 0 &&
        fs::exists(beside, missing)) {
      weights.insert(fs::weakly_canonical(beside, missing));
    }
    // The same file may be named by a flag and by a sidecar. Programs that
    // differ only in their weights have equal extracts, and are not the same.
    std::erase_if(attachments, [&](const Attachment& earlier) {
      return earlier.artifact.sha256() == attachment.artifact.sha256() &&
             earlier.artifact.program_sha256() ==
                 attachment.artifact.program_sha256();
    });
    attachments.push_back(std::move(attachment));
  }
  RETURN_IF_ERROR(TieToProgram(&attachments));
  RETURN_IF_ERROR(AddWeights(weights, &attachments));
  return attachments;
}

}  // namespace fleetprof
