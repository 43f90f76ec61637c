#include "agent/monitor/saved_file.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/hash.h"

namespace fleetprof::monitor {
namespace {

enum Word : uint8_t { kBytes, kHash, kFirstHash, kOldItems, kItems, kWords };

}  // namespace

SavedFile::SavedFile(absl::string_view content,
                     const std::vector<std::string>& earlier)
    : bytes_(content.size()), hash_(Sha256Hex(content)), first_hash_(hash_) {
  uint64_t bytes = 0;
  uint64_t old_items = 0;
  uint64_t items = 0;
  if (earlier.size() != kWords || !absl::SimpleAtoi(earlier[kBytes], &bytes) ||
      !absl::SimpleAtoi(earlier[kOldItems], &old_items) ||
      !absl::SimpleAtoi(earlier[kItems], &items)) {
    return;
  }
  const bool grown = bytes < bytes_;
  if (earlier[kHash] != (grown ? Sha256Hex(content.substr(0, bytes)) : hash_)) {
    return;
  }
  first_hash_ = earlier[kFirstHash];
  old_items_ = grown ? items : old_items;
  earlier_items_ = items;
}

std::vector<std::string> SavedFile::Words() const {
  return {absl::StrCat(bytes_), hash_, first_hash_, absl::StrCat(old_items_),
          absl::StrCat(std::max(items_, earlier_items_))};
}

}  // namespace fleetprof::monitor
