#ifndef FLEETPROF_SCHEMA_CALLS_PROBLEMS_H_
#define FLEETPROF_SCHEMA_CALLS_PROBLEMS_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "base/status.h"
#include "base/text.h"

// The limits on a recording, and the ways in which a frame can be bad.
namespace fleetprof::calls {

inline constexpr size_t kMaxFrameBytes = 256 * kMiB;
inline constexpr size_t kMaxFrameNodes = 1'000'000;
inline constexpr size_t kMaxYamlDepth = 200;
inline constexpr size_t kMaxNameBytes = 1024;
inline constexpr size_t kMaxStreams = 10'000;
inline constexpr size_t kMaxNamedFiles = 10'000;
inline constexpr uint32_t kMaxSlots = 65'536;
inline constexpr size_t kMaxTensorBytes = 512 * kMiB;

// What is refused wherever it stands is INVALID_ARGUMENT. The two kinds below
// are forgiven in a stream's last frame if a cut explains them.

// What a cut at the end of a line can leave.
template <typename... Parts>
absl::Status Incomplete(const Parts&... parts) {
  return absl::DataLossError(absl::StrCat(parts...));
}

// What only a cut inside a line can leave.
template <typename... Parts>
absl::Status Malformed(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// A piece of the file, for a message.
inline std::string Quoted(absl::string_view text) {
  return absl::StrCat("\"", Shorten(text.substr(0, 400), 80), "\"");
}

// Bounds the bytes that a recording stands for without spelling them out:
// aliases, and tensors that are filled or generated.
class ExpansionBudget {
 public:
  void StartFrame() { frame_ = 0; }

  absl::Status Spend(uint64_t bytes) {
    frame_ += bytes;
    total_ += bytes;
    if (frame_ <= kPerFrame && total_ <= kInAll) return absl::OkStatus();
    return Invalid("aliases and tensors without data expand past the limit of ",
                   FormatBytes(kPerFrame), " a frame or ", FormatBytes(kInAll),
                   " in all");
  }

 private:
  static constexpr uint64_t kPerFrame = 512 * kMiB;
  static constexpr uint64_t kInAll = kMaxStreamedBytes;

  uint64_t frame_ = 0;
  uint64_t total_ = 0;
};

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_PROBLEMS_H_
