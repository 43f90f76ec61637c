#include "storage/blobs/blob_store.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/hash.h"

namespace fleetprof {
namespace {

constexpr size_t kSaltDigits = 12;

}  // namespace

BlobName BlobName::New(const std::string& sha256, uint64_t bytes) {
  return {sha256, bytes, absl::ToUnixMicros(absl::Now()),
          RandomId().substr(0, kSaltDigits)};
}

std::optional<BlobName> BlobName::Parse(absl::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(text, '-');
  if (parts.size() != 4) return std::nullopt;
  BlobName name = {.sha256 = parts[0], .salt = parts[3]};
  if (IsSha256Hex(name.sha256) && absl::SimpleAtoi(parts[1], &name.bytes) &&
      absl::SimpleAtoi(parts[2], &name.begun_us) &&
      name.salt.size() == kSaltDigits &&
      std::all_of(name.salt.begin(), name.salt.end(), absl::ascii_isxdigit)) {
    return name;
  }
  return std::nullopt;
}

std::string BlobName::ToString() const {
  return absl::StrCat(sha256, "-", bytes, "-", begun_us, "-", salt);
}

absl::Status AsUnavailable(const absl::Status& status) {
  return status.ok() ? status : absl::UnavailableError(status.message());
}

}  // namespace fleetprof
