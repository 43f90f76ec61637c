#ifndef FLEETPROF_BASE_REGULAR_FILE_H_
#define FLEETPROF_BASE_REGULAR_FILE_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/compression.h"
#include "base/file.h"

namespace fleetprof {

// A file that is open for reading. Unlike a mapping, it survives being cut
// short.
class RegularFile : public ByteStream {
 public:
  // Refuses a pipe or a device, without waiting for it.
  static absl::StatusOr<RegularFile> Open(const std::string& path);

  const std::string& path() const { return path_; }
  int descriptor() const { return file_.get(); }

  // Both as they were when it was opened. Reading ends at that size.
  size_t size() const { return size_; }
  absl::Time change_time() const { return change_time_; }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) override;
  void Rewind() { offset_ = 0; }

 private:
  RegularFile() = default;

  std::string path_;
  Descriptor file_;
  size_t size_ = 0;
  absl::Time change_time_;
  size_t offset_ = 0;
};

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_REGULAR_FILE_H_
