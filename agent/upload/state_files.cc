#include "agent/upload/state_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "base/limits.h"
#include "proto/json.h"

namespace fleetprof {
namespace {

constexpr char kStateFile[] = "/uploader.json";
constexpr char kLockFile[] = "/uploader.lock";

}  // namespace

StateFiles::StateFiles(std::string spool_folder)
    : folder_(std::move(spool_folder)) {
  Lock();
}

void StateFiles::Lock() {
  auto file = OpenFile(folder_ + kLockFile, O_RDONLY | O_CREAT, 0666);
  if (!file.ok()) return;
  flock(file->get(), LOCK_SH);
  lock_ = *std::move(file);
}

void StateFiles::Write(const agent::v1::UploaderState& state) {
  Lock();
  const std::string path = folder_ + kStateFile;
  const std::string draft = path + ".tmp";
  if (WriteFile(draft, ToJson(state)).ok()) {
    std::rename(draft.c_str(), path.c_str());
  }
}

bool StateFiles::missing() const {
  return access((folder_ + kLockFile).c_str(), F_OK) != 0;
}

void ReadStateFiles(const std::string& spool_folder,
                    agent::v1::AgentStatus* status) {
  const auto lock = OpenFile(spool_folder + kLockFile, O_RDONLY);
  status->set_uploader_running(lock.ok() &&
                               flock(lock->get(), LOCK_EX | LOCK_NB) != 0);
  const auto state = ReadFile(spool_folder + kStateFile, kMiB);
  if (!state.ok() || !FromJson(*state, status->mutable_uploader()).ok()) {
    status->clear_uploader();
  }
}

}  // namespace fleetprof
