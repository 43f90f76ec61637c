#include "schema/chrome/text_window.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/limits.h"

namespace fleetprof::chrome {

bool TextWindow::Extend() {
  // Both copies of a piece stay in the processor's cache.
  constexpr size_t kPieceBytes = 64 * kKiB;
  if (ended_) return false;
  const size_t kept = text_.size() - at_;
  std::memmove(text_.data(), text_.data() + at_, kept);
  dropped_ += std::exchange(at_, 0);
  text_.resize(kept + std::max(kept, kPieceBytes));
  size_t size = kept;
  while (size < text_.size() && !ended_) {
    const absl::StatusOr<size_t> got =
        stream_.Read(text_.data() + size, text_.size() - size);
    fault_ = got.status();
    ended_ = got.value_or(0) == 0;
    size += got.value_or(0);
  }
  text_.resize(size);
  scratch_ = text_;
  return size > kept;
}

}  // namespace fleetprof::chrome
