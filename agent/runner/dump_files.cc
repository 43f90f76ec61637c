#include "agent/runner/dump_files.h"

#include <filesystem>

#include "base/file.h"
#include "base/log.h"
#include "base/status.h"
#include "google/protobuf/struct.pb.h"
#include "proto/json.h"

namespace fleetprof::runner {
namespace {

namespace fs = std::filesystem;

fs::path Numbered(fs::path path, int number) {
  if (number == 1) return path;
  return path.replace_extension(
      absl::StrCat(".", number, path.extension().string()));
}

// `attach` may be empty.
absl::StatusOr<std::string> SidecarText(const v1::PushRequest& run,
                                        const std::string& attach) {
  google::protobuf::Struct sidecar;
  auto& fields = *sidecar.mutable_fields();
  if (!run.id().empty()) fields["id"].set_string_value(run.id());
  if (!attach.empty()) fields["attach"].set_string_value(attach);
  auto& labels = *fields["labels"].mutable_struct_value()->mutable_fields();
  for (const auto& [name, value] : run.labels()) {
    labels[name].set_string_value(value);
  }
  RETURN_IF_ERROR(FromJson(ToJson(run.context()), &fields["context"]));
  return ToJson(sidecar, /*indented=*/false);
}

}  // namespace

absl::Status DumpFiles::Save(const Submission& run) {
  if (etdump_path_.empty() || run.payload.empty()) return absl::OkStatus();
  std::error_code error;
  if (fs::is_other(etdump_path_, error)) {  // Such as /dev/null.
    return WriteFile(etdump_path_, run.payload.view());
  }
  const fs::path path = Numbered(etdump_path_, ++count_);
  if (count_ == 2) {
    PrintNote("the trace goes on in " + path.string() +
              "; more --trace-memory gives fewer files");
  }
  std::string attach;
  const Attachment* debug =
      FindAttachment(run.attachments, v1::ARTIFACT_KIND_DEBUG_BUFFER);
  if (debug != nullptr && !debug_path_.empty()) {
    const fs::path debug_path = Numbered(debug_path_, count_);
    RETURN_IF_ERROR(WriteFile(debug_path, debug->content.view()));
    attach = fs::proximate(debug_path, fs::absolute(path, error).parent_path(),
                           error);
  }
  // The dump comes last, so that a watcher finds the others ready.
  ASSIGN_OR_RETURN(const std::string sidecar, SidecarText(run.run, attach));
  RETURN_IF_ERROR(WriteFile(path.string() + kSidecarSuffix, sidecar));
  return WriteFile(path, run.payload.view());
}

}  // namespace fleetprof::runner
