#ifndef FLEETPROF_BASE_BYTES_H_
#define FLEETPROF_BASE_BYTES_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

// Immutable bytes, on the heap or mapped from a file. Copies share them.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::string data);

  // Maps a regular file; only the pages that are read are loaded. The file
  // must not shrink meanwhile, so use ReadFile for one that others may rewrite.
  static absl::StatusOr<Bytes> Map(const std::string& path);

  absl::string_view view() const { return view_; }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }

  // Lets the kernel take back the pages of a mapped file that hold
  // [begin, end). They are loaded again if read.
  void Release(size_t begin, size_t end) const;

 private:
  std::shared_ptr<const void> owner_;
  absl::string_view view_;
  bool mapped_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_BYTES_H_
