// What an uploader keeps in a spool for `fleetprof-agent status`.

#ifndef FLEETPROF_AGENT_UPLOAD_STATE_FILES_H_
#define FLEETPROF_AGENT_UPLOAD_STATE_FILES_H_

#include <string>

#include "agent/upload/status.pb.h"
#include "base/file.h"

namespace fleetprof {

// The files are only ever shown, so nothing is synced and no failure matters.
// The uploader counts as running for as long as this lives.
class StateFiles {
 public:
  explicit StateFiles(std::string spool_folder);

  void Write(const agent::v1::UploaderState& state);
  // As after the spool was deleted and made again. Write brings them back.
  bool missing() const;

 private:
  void Lock();

  const std::string folder_;
  Descriptor lock_;
};

// Fills in `uploader` and `uploader_running`.
void ReadStateFiles(const std::string& spool_folder,
                    agent::v1::AgentStatus* status);

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_UPLOAD_STATE_FILES_H_
