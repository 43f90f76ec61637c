#include "schema/log/mark_finder.h"

#include <cstdlib>
#include <cstring>

#include "absl/strings/match.h"

namespace fleetprof {
namespace {

constexpr size_t kGramBytes = sizeof(uint32_t);
constexpr size_t kStride = MarkFinder::kShortestMark - kGramBytes + 1;

uint32_t GramAt(absl::string_view text, size_t at) {
  uint32_t gram = 0;
  std::memcpy(&gram, text.data() + at, kGramBytes);
  return gram;
}

}  // namespace

size_t MarkFinder::SlotOf(uint32_t gram) {
  return (gram * 0x9e3779b1U) >> (32 - kFilterBits);
}

void MarkFinder::Add(absl::string_view mark, uint64_t owners) {
  if (mark.size() < kShortestMark) std::abort();
  for (size_t offset = 0; offset < kStride; ++offset) {
    const uint32_t gram = GramAt(mark, offset);
    filter_[SlotOf(gram)] = true;
    candidates_[gram].push_back({mark, offset, owners});
  }
}

template <typename Stops>
size_t MarkFinder::Scan(absl::string_view text, Stops stops) const {
  for (size_t at = 0; at + kGramBytes <= text.size(); at += kStride) {
    const uint32_t gram = GramAt(text, at);
    if (!filter_[SlotOf(gram)]) [[likely]] {
      continue;
    }
    const auto found = candidates_.find(gram);
    if (found == candidates_.end()) continue;
    for (const auto& [mark, offset, owners] : found->second) {
      if (offset <= at && absl::StartsWith(text.substr(at - offset), mark) &&
          stops(owners)) {
        return at - offset;
      }
    }
  }
  return absl::string_view::npos;
}

size_t MarkFinder::Find(absl::string_view text) const {
  return Scan(text, [](uint64_t) { return true; });
}

uint64_t MarkFinder::OwnersIn(absl::string_view text) const {
  uint64_t all = 0;
  Scan(text, [&all](uint64_t owners) {
    all |= owners;
    return false;
  });
  return all;
}

}  // namespace fleetprof
