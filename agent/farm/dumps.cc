#include "agent/farm/dumps.h"

#include <filesystem>
#include <set>

#include "absl/strings/match.h"
#include "base/status.h"
#include "schema/source/settings.h"
#include "schema/source/sidecar.h"
#include "schema/source/submission.h"

namespace fleetprof {

namespace fs = std::filesystem;

WrittenDumps::WrittenDumps(const std::string& pattern, const Listing& before,
                           const Listing& after, Mirror& mirror)
    : mirror_(mirror), written_(WrittenSince(before, after)) {
  // A pattern passes over the same names as a folder does.
  const std::string named = fs::path(pattern).lexically_normal();
  std::erase_if(written_, [&](const auto& entry) {
    const std::string& root = entry.second.root;
    return root != named && IsCompanionName(fs::path(root).filename().string());
  });
  for (const auto& [path, file] : written_) {
    mirror.Want(path, file.size);
    // A sidecar may be older than its dump. A recording's is in its folder.
    for (const std::string& run :
         {path, fs::path(path).parent_path().string()}) {
      for (const std::string& sidecar : SidecarNames(run)) {
        if (after.contains(sidecar)) mirror.Want(sidecar);
      }
    }
    for (const std::string& sidecar : SidecarNames(file.root)) {
      mirror.Want(sidecar);
    }
  }
}

// A run may be a folder, such as a recording.
bool WrittenDumps::WasWritten(const std::string& path) const {
  const std::string folder = (fs::path(path) / "").lexically_normal();
  const auto below = written_.lower_bound(folder);
  return written_.contains(path) || folder == "." ||
         (below != written_.end() && absl::StartsWith(below->first, folder));
}

// Whatever is wrong with a sidecar is reported when the dump is read.
void WrittenDumps::WantAttachments(const std::string& root,
                                   const std::string& dump) const {
  const absl::StatusOr<RunDescription> said = ReadSidecar(FindSidecar(dump));
  if (!said.ok()) return;
  const fs::path folder =
      written_.contains(root) ? fs::path(root).parent_path() : fs::path(root);
  for (const std::string& file : said->attach) {
    const fs::path inside =
        fs::path(file).lexically_normal().lexically_relative(
            mirror_.Local(folder));
    std::error_code ignored;
    if (!fs::exists(file, ignored) && !inside.empty() &&
        *inside.begin() != "..") {
      mirror_.Want(folder / inside);
    }
  }
}

absl::StatusOr<std::vector<std::string>> WrittenDumps::Find() const {
  std::set<std::string> roots;
  for (const auto& [path, file] : written_) roots.insert(file.root);
  std::vector<std::string> dumps;
  for (const std::string& root : roots) {
    const std::string local = mirror_.Local(root);
    ASSIGN_OR_RETURN(const auto found, FindRuns(local));
    for (const std::string& dump : found) {
      if (local != root) {
        WantAttachments(root, dump);
      } else if (!WasWritten(fs::path(dump).lexically_normal())) {
        continue;
      }
      dumps.push_back(dump);
    }
  }
  return dumps;
}

}  // namespace fleetprof
