#include "base/bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/regular_file.h"
#include "base/status.h"

namespace fleetprof {

Bytes::Bytes(std::string data) {
  auto owner = std::make_shared<const std::string>(std::move(data));
  view_ = *owner;
  owner_ = std::move(owner);
}

absl::StatusOr<Bytes> Bytes::Map(const std::string& path) {
  ASSIGN_OR_RETURN(const RegularFile file, RegularFile::Open(path));
  Bytes bytes;
  const size_t size = file.size();
  if (size == 0) return bytes;
  void* data =
      mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (data == MAP_FAILED) return ErrnoStatus(path);
  bytes.owner_ =
      std::shared_ptr<void>(data, [size](void* map) { munmap(map, size); });
  bytes.view_ = absl::string_view(static_cast<const char*>(data), size);
  bytes.mapped_ = true;
  return bytes;
}

void Bytes::Release(size_t begin, size_t end) const {
  if (!mapped_) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  begin -= begin % page;
  end = std::min(end, size());
  if (begin >= end) return;
  madvise(const_cast<char*>(view_.data()) + begin, end - begin, MADV_DONTNEED);
}

}  // namespace fleetprof
