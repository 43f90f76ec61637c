#ifndef FLEETPROF_AGENT_SPOOL_FILE_SYSTEM_H_
#define FLEETPROF_AGENT_SPOOL_FILE_SYSTEM_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "agent/spool/error.h"

// All that the spool asks of the operating system. Tests put a file system
// behind it that fills up or loses power.
namespace fleetprof::spool {

class File {
 public:
  virtual ~File() = default;

  virtual Error Size(uint64_t* size) = 0;
  // Replaces `data` with exactly `size` bytes. EBADMSG if the file is shorter.
  virtual Error Read(uint64_t offset, size_t size, std::string* data) = 0;
  virtual Error Write(uint64_t offset, std::string_view data) = 0;
  // Makes the content durable; the name needs SyncFolder.
  virtual Error Sync() = 0;
};

class FileSystem {
 public:
  enum class Mode {
    kRead,
    kWrite,  // Creates the file if it is missing, and keeps what it holds.
    kLock,   // The same, after waiting until no other File has it this way.
  };

  virtual ~FileSystem() = default;

  virtual Error Open(const std::string& path, Mode mode,
                     std::unique_ptr<File>* file) = 0;
  virtual Error Size(const std::string& path, uint64_t* size) = 0;
  virtual Error Rename(const std::string& from, const std::string& to) = 0;
  virtual Error Remove(const std::string& path) = 0;
  // EEXIST if it is there.
  virtual Error MakeFolder(const std::string& path) = 0;
  virtual Error SyncFolder(const std::string& path) = 0;
  // Visits the names in a folder, in any order.
  virtual Error List(const std::string& folder,
                     const std::function<void(std::string_view)>& visit) = 0;

  // Creates a folder and its parents durably.
  Error MakeFolders(const std::string& path);
  // Creates or replaces `folder`/`name` in one step, with what `write` puts in
  // the file. After success it survives power loss. One caller at a time may
  // use a folder this way.
  Error Publish(const std::string& folder, const std::string& name,
                const std::function<Error(File&)>& write);
  // Reads a file's first `max_bytes` at most.
  Error ReadStart(const std::string& path, size_t max_bytes, std::string* data);
};

// The real one. It lives as long as the process.
FileSystem* PosixFileSystem();

}  // namespace fleetprof::spool

#endif  // FLEETPROF_AGENT_SPOOL_FILE_SYSTEM_H_
