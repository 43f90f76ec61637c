#include "analysis/names/files.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "base/cache.h"
#include "base/status.h"
#include "schema/program/bundle.h"

namespace fleetprof {
namespace {

// Roughly the memory that `file` takes.
size_t Weigh(const NamingFile& file) {
  constexpr size_t kItem = 96;
  size_t bytes = 0;
  for (const ProgramMethod& method : file.program.methods) {
    bytes += kItem + method.name.size() + (kItem * method.chains.size());
    for (const std::vector<Instruction>& chain : method.chains) {
      for (const Instruction& step : chain) {
        bytes += step.name.size() + (kItem * (1 + step.tensors.size()));
      }
    }
  }
  for (const auto& [name, method] : file.record.methods) {
    bytes += kItem * (1 + method.handles.size() + method.delegates.size());
    for (const auto& [handle, nodes] : method.nodes) {
      for (const GraphNode& node : nodes) {
        bytes += kItem + node.op_type.size();
        for (const std::string& text : node.modules)
          bytes += kItem + text.size();
        for (const std::string& text : node.frames)
          bytes += kItem + text.size();
      }
    }
  }
  return bytes;
}

absl::Status ParseNamingFile(const Attachment& attachment, NamingFile* file) {
  absl::string_view content = attachment.content.view();
  if (attachment.artifact.kind() == v1::ARTIFACT_KIND_ETRECORD) {
    ASSIGN_OR_RETURN(file->record, ReadEtRecord(content));
    return absl::OkStatus();
  }
  if (attachment.artifact.kind() == v1::ARTIFACT_KIND_BUNDLE) {
    ASSIGN_OR_RETURN(const Bundle bundle, ReadBundle(content));
    content = bundle.program;
  }
  ASSIGN_OR_RETURN(file->program, ReadProgram(content));
  for (const ProgramMethod& method : file->program.methods) {
    file->executions.push_back(ExecutionOf(method));
  }
  return absl::OkStatus();
}

absl::Status FitRecordToProgram(const EtRecord& record,
                                const NamingFile& program) {
  bool shared = record.methods.empty();
  for (size_t i = 0; i < program.executions.size(); ++i) {
    const auto method = record.methods.find(program.program.methods[i].name);
    if (method == record.methods.end()) continue;
    shared = true;
    std::vector<int32_t> swapped;
    if (!FitMethod(program.executions[i], method->second, &swapped).ok()) {
      return Invalid("their instructions differ in ", method->first);
    }
  }
  return shared ? absl::OkStatus() : Invalid("they have no method in common");
}

}  // namespace

bool IsNamingFile(const v1::Artifact& artifact) {
  return artifact.kind() == v1::ARTIFACT_KIND_PROGRAM ||
         artifact.kind() == v1::ARTIFACT_KIND_BUNDLE ||
         artifact.kind() == v1::ARTIFACT_KIND_ETRECORD;
}

absl::StatusOr<std::shared_ptr<const NamingFile>> ReadNamingFile(
    const Attachment& attachment) {
  static auto& recent = *new Cache<NamingFile>;
  const v1::Artifact& artifact = attachment.artifact;
  std::string key = absl::StrCat(artifact.kind(), " ", artifact.sha256());
  if (auto known = recent.Find(key)) return known;
  auto file = std::make_shared<NamingFile>();
  RETURN_IF_ERROR(
      About(artifact.name().empty() ? artifact.sha256() : artifact.name(),
            ParseNamingFile(attachment, file.get())));
  if (!artifact.sha256().empty())
    recent.Put(std::move(key), file, Weigh(*file));
  return file;
}

absl::Status CheckNamingFiles(const std::vector<Attachment>& attachments) {
  const Attachment* program = nullptr;
  for (const Attachment& attachment : attachments) {
    if (!IsNamingFile(attachment.artifact)) continue;
    RETURN_IF_ERROR(ReadNamingFile(attachment).status());
    if (attachment.artifact.kind() != v1::ARTIFACT_KIND_ETRECORD) {
      program = &attachment;
    }
  }
  const Attachment* record =
      FindAttachment(attachments, v1::ARTIFACT_KIND_ETRECORD);
  if (program == nullptr || record == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto program_file, ReadNamingFile(*program));
  ASSIGN_OR_RETURN(const auto record_file, ReadNamingFile(*record));
  return About(absl::StrCat(record->artifact.name(), " does not describe ",
                            program->artifact.name()),
               FitRecordToProgram(record_file->record, *program_file));
}

}  // namespace fleetprof
