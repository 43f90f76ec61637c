#ifndef FLEETPROF_BASE_COMPRESSION_H_
#define FLEETPROF_BASE_COMPRESSION_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/bytes.h"

namespace fleetprof {

// Bytes read once, from first to last.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Fills up to `size` bytes and says how many; 0 is the end. Damaged or cut
  // gzip gives DATA_LOSS after all that came before the damage was read.
  virtual absl::StatusOr<size_t> Read(char* buffer, size_t size) = 0;
};

bool IsGzip(absl::string_view data);

// Streams `bytes`, inflating them if they are gzip, in constant memory.
// INVALID_ARGUMENT once more than `max_bytes` have come out.
std::unique_ptr<ByteStream> OpenStream(Bytes bytes, size_t max_bytes);

// `bytes` themselves or, if they are gzip, what they inflate to.
absl::StatusOr<Bytes> Unwrap(const Bytes& bytes, size_t max_bytes);

std::string Gzip(absl::string_view data);

std::string ZstdCompress(absl::string_view data, int level = 1);
absl::StatusOr<std::string> ZstdDecompress(absl::string_view data,
                                           size_t max_bytes);

}  // namespace fleetprof

#endif  // FLEETPROF_BASE_COMPRESSION_H_
