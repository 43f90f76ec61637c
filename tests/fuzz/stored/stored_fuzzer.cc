// What a damaged database may hold: layouts, columns and skeletons.

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "analysis/layout_index.h"
#include "analysis/load_run.h"
#include "storage/columns.h"
#include "storage/encoded_run.h"
#include "storage/layout_codec.h"
#include "tests/fuzz/support/input.h"

namespace fleetprof::fuzz {
namespace {

// An input is a layout, durations, positions and a skeleton, with this between.
constexpr absl::string_view kSeparator = "<part>";

void PackAndUnpack(absl::string_view bytes) {
  std::vector<uint64_t> numbers(bytes.size() / sizeof(uint64_t));
  if (numbers.empty()) return;
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(uint64_t));
  std::string packed;
  PackNumbers(numbers, &packed);
  absl::string_view rest = packed;
  std::vector<uint64_t> unpacked;
  Require(UnpackNumbers(&rest, numbers.size(), &unpacked).ok() &&
              rest.empty() && unpacked == numbers,
          "numbers come back");
}

void ReadParts(absl::string_view input) {
  std::vector<std::string> parts = absl::StrSplit(input, kSeparator);
  parts.resize(4);
  PackAndUnpack(parts[1]);
  const auto decoded = DecodeLayout(parts[0]);
  if (!decoded.ok()) return;
  const Layout& layout = **decoded;
  const LayoutIndex index(*decoded);
  std::vector<uint64_t> durations;
  if (!UnpackDurations(layout, parts[1], &durations).ok()) return;
  std::vector<uint64_t> again;
  Require(
      UnpackDurations(layout, PackDurations(layout, durations), &again).ok() &&
          again == durations,
      "the durations come back");
  Require(!RebuildPayload(layout, parts[1], parts[3], parts[2], "wrong").ok(),
          "a payload is held to its checksum");
}

}  // namespace
}  // namespace fleetprof::fuzz

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// The seeds are dumps. The first change to one is to store it.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                          size_t max_size, unsigned /*seed*/) {
  using fleetprof::fuzz::kSeparator;
  const std::string input(data, data + size);
  if (absl::StrContains(input, kSeparator)) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  const auto loaded = fleetprof::LoadRun({.payload = fleetprof::Bytes(input)});
  if (!loaded.ok()) return LLVMFuzzerMutate(data, size, max_size);
  const fleetprof::EncodedRun run = fleetprof::EncodeRun(*loaded);
  return absl::StrJoin(
             std::array<absl::string_view, 4>{run.layout.data.view(),
                                              run.durations, run.original,
                                              run.skeleton.data.view()},
             kSeparator)
      .copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fleetprof::fuzz::ReadParts({reinterpret_cast<const char*>(data), size});
  return 0;
}
