#ifndef FLEETPROF_BASE_LIMITS_H_
#define FLEETPROF_BASE_LIMITS_H_

#include <cstddef>
#include <cstdint>

// What fleetprof refuses. docs/reference/limits.md lists the same values.
namespace fleetprof {

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;
inline constexpr size_t kGiB = 1024 * kMiB;

// A run as sent, and a binary run after decompression.
inline constexpr size_t kMaxRunBytes = 256 * kMiB;
// A text run after decompression. It is parsed as it streams by.
inline constexpr size_t kMaxStreamedBytes = 4 * kGiB;
// Spans, allocations, logged values and counter samples in one run.
inline constexpr size_t kMaxEvents = 5'000'000;
inline constexpr size_t kMaxDistinctEvents = 500'000;
inline constexpr size_t kMaxBlocks = 1'000'000;
inline constexpr size_t kMaxNesting = 512;
inline constexpr size_t kMaxEventNameBytes = 64 * kKiB;

inline constexpr size_t kMaxLabels = 64;
inline constexpr size_t kMaxLabelNameBytes = 64;
inline constexpr size_t kMaxLabelValueBytes = 512;
inline constexpr size_t kMaxRunIdBytes = 128;
inline constexpr size_t kMaxContextBytes = 8 * kMiB;

inline constexpr size_t kMaxArtifactsPerRun = 256;
inline constexpr size_t kMaxArtifactBytes = 16 * kGiB;

// One gRPC message, and the pieces in which anything larger travels.
inline constexpr size_t kMaxMessageBytes = 32 * kMiB;
inline constexpr size_t kChunkBytes = kMiB;

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_LIMITS_H_
