#ifndef FLEETPROF_AGENT_SPOOL_RUN_FILE_H_
#define FLEETPROF_AGENT_SPOOL_RUN_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "agent/spool/file_system.h"

// One spooled run on disk. docs/reference/spool.md gives the layout.
namespace fleetprof::spool {

inline constexpr uint32_t kFormatVersion = 1;

// An artifact that is kept once for all the runs that name it.
struct SharedArtifact {
  std::string sha256;
  std::string_view content;
};

// A run to be written. It owns none of its bytes.
struct NewRun {
  // A serialized fleetprof.v1.PushRequest with an id and no payload.
  std::string_view description;
  std::string_view payload;
  // The content of the description's artifacts that have no hash, in order.
  // They are kept in the run's own file, and hashed when they are uploaded.
  std::vector<std::string_view> enclosed;
  std::vector<SharedArtifact> shared;
};

uint64_t RunFileSize(const NewRun& run);
Error WriteRunFile(const NewRun& run, File& file);

// The hashes of the shared artifacts that the bytes of a run file name. Nothing
// is verified.
std::vector<std::string> SharedHashes(std::string_view run_file);

// Bytes of an open file, to be read in pieces.
struct Extent {
  File* file = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct RunFile {
  std::unique_ptr<File> file;
  std::vector<std::string> shared;  // Hashes.
  std::string description;
  Extent payload;
  Extent enclosed;
};

enum class Check {
  kSizes,
  kEveryByte,  // In constant memory.
};

// EBADMSG if the file is damaged, ENOTSUP if a later release wrote it.
Error ReadRunFile(FileSystem& fs, const std::string& path, Check check,
                  RunFile* run);

}  // namespace fleetprof::spool

#endif  // FLEETPROF_AGENT_SPOOL_RUN_FILE_H_
