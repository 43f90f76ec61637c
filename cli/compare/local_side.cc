#include "cli/compare/local_side.h"

#include <set>
#include <utility>

#include "absl/hash/hash.h"
#include "analysis/verify/verdict.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/common/target.h"
#include "proto/values.h"

namespace fleetprof {
namespace {

// Of the times and not the bytes, so that a gzipped copy is a copy too.
size_t HashOfContent(const LoadedRun& loaded) {
  return absl::HashOf(loaded.trace.starts, loaded.trace.durations,
                      FormatLabels(loaded.run.labels()),
                      loaded.run.context().SerializeAsString());
}

absl::StatusOr<Attachment> AmongAttachments(const LoadedRun& loaded,
                                            const v1::Artifact& artifact) {
  for (const Attachment& attachment : loaded.attachments) {
    if (attachment.artifact.sha256() == artifact.sha256()) return attachment;
  }
  return absl::NotFoundError(artifact.name() + " is not attached");
}

}  // namespace

absl::StatusOr<LocalSide> ReadLocalSide(const std::string& path,
                                        const RunDescription& flags,
                                        LaunchOptions options) {
  LoadedRun current;
  options.artifacts = [&current](const v1::Artifact& artifact) {
    return AmongAttachments(current, artifact);
  };
  LaunchCollector collector(options);
  LocalSide side;
  std::set<size_t> seen;
  bool any_run = false;
  uint32_t copies = 0;
  uint32_t failed_checks = 0;
  const auto add = [&](LoadedRun loaded) {
    current = std::move(loaded);
    any_run = true;
    if (!options.selector.Matches(current.run)) return absl::OkStatus();
    if (!seen.insert(HashOfContent(current)).second) {
      ++copies;
      return absl::OkStatus();
    }
    collector.Add(current.view());
    if (JudgeOutputs(current).check == v1::Outcome::CHECK_FAILED) {
      ++failed_checks;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachLocalRun(path, flags, add, &side.unreadable));
  side.launches = std::move(collector).Finish();
  side.launches.tally.runs_with_failed_checks = failed_checks;

  if (side.unreadable > 0) {
    side.warnings.push_back(absl::StrCat(path, ": left out ",
                                         Counted(side.unreadable, "file"),
                                         " that could not be read"));
  }
  if (copies > 0) {
    side.warnings.push_back(absl::StrCat(
        path, ": left out ", Counted(copies, "copy", "copies"), " of a run"));
  }
  if (!any_run) {
    side.warnings.push_back(path + ": the folder holds no run");
  } else if (seen.empty()) {
    side.warnings.push_back(
        absl::StrCat(path, ": no run matches ", options.selector.ToString(),
                     "; a file's labels come from NAME", kSidecarSuffix));
  }
  return side;
}

}  // namespace fleetprof
