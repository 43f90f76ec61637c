#ifndef FLEETPROF_SCHEMA_LOG_MARK_FINDER_H_
#define FLEETPROF_SCHEMA_LOG_MARK_FINDER_H_

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace fleetprof {

// Looks for many strings at once, at a speed that does not fall with their
// number: at every third byte it asks a table whether four bytes may be of one.
class MarkFinder {
 public:
  static constexpr size_t kShortestMark = 6;

  // `mark` must outlive the finder. `owners` is any set of bits.
  void Add(absl::string_view mark, uint64_t owners);

  // Where a mark of the first line that has one starts, or npos.
  size_t Find(absl::string_view text) const;
  // The owners of all the marks in `text`.
  uint64_t OwnersIn(absl::string_view text) const;

 private:
  struct Candidate {
    absl::string_view mark;
    size_t offset = 0;  // Of the four bytes in it.
    uint64_t owners = 0;
  };
  static constexpr int kFilterBits = 14;

  static size_t SlotOf(uint32_t gram);
  // Calls `stops(owners)` for each mark, and says where that was true.
  template <typename Stops>
  size_t Scan(absl::string_view text, Stops stops) const;

  std::array<bool, 1 << kFilterBits> filter_ = {};
  absl::flat_hash_map<uint32_t, std::vector<Candidate>> candidates_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_MARK_FINDER_H_
