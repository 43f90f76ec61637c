#include "base/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>
#include <utility>

#include "absl/strings/match.h"
#include "base/limits.h"
#include "base/pump.h"
#include "base/status.h"
#include "base/text.h"

namespace fleetprof {
namespace {

// zlib's way to ask for the gzip wrapper with the largest window.
constexpr int kGzipWindowBits = 16 + MAX_WBITS;

// These pass a library's result on, unless it says that memory ran out, which
// is no fault of the data.
int CheckZlib(int result) {
  if (result == Z_MEM_ERROR) throw std::bad_alloc();
  return result;
}

size_t CheckZstd(size_t result) {
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
    throw std::bad_alloc();
  }
  return result;
}

class SourceStream : public ByteStream {
 public:
  SourceStream(Bytes bytes, size_t max_bytes)
      : bytes_(std::move(bytes)),
        max_bytes_(max_bytes),
        gzip_(IsGzip(bytes_.view())) {
    if (gzip_) CheckZlib(inflateInit2(&zlib_, kGzipWindowBits));
  }
  SourceStream(const SourceStream&) = delete;
  SourceStream& operator=(const SourceStream&) = delete;
  ~SourceStream() override {
    if (gzip_) inflateEnd(&zlib_);
  }

  absl::StatusOr<size_t> Read(char* buffer, size_t size) override {
    size = std::min(size, kGiB);
    const size_t got = gzip_ ? Inflate(buffer, size) : Copy(buffer, size);
    if (taken_ - released_ >= 4 * kMiB) {
      bytes_.Release(std::exchange(released_, taken_), taken_);
    }
    given_ += got;
    if (given_ > max_bytes_) {
      return Invalid("its content is larger than the limit of ",
                     FormatBytes(max_bytes_));
    }
    if (got == 0 && !damage_.ok()) return damage_;
    return got;
  }

 private:
  size_t Copy(char* buffer, size_t size) {
    const size_t got = bytes_.view().copy(buffer, size, taken_);
    taken_ += got;
    return got;
  }

  size_t Inflate(char* buffer, size_t size) {
    zlib_.next_out = reinterpret_cast<Bytef*>(buffer);
    zlib_.avail_out = size;
    while (zlib_.avail_out > 0 && !ended_) {
      const absl::string_view input = bytes_.view().substr(taken_, kMiB);
      zlib_.next_in = reinterpret_cast<const Bytef*>(input.data());
      zlib_.avail_in = input.size();
      const int result = CheckZlib(inflate(&zlib_, Z_NO_FLUSH));
      taken_ += input.size() - zlib_.avail_in;
      if (result == Z_STREAM_END) {
        ended_ = !IsGzip(bytes_.view().substr(taken_));
        inflateReset(&zlib_);
      } else if (result != Z_OK) {
        ended_ = true;
        damage_ = absl::DataLossError(result == Z_BUF_ERROR
                                          ? "the gzip data is cut short"
                                          : "the gzip data is damaged");
      }
    }
    return size - zlib_.avail_out;
  }

  const Bytes bytes_;
  const size_t max_bytes_;
  const bool gzip_;
  z_stream zlib_ = {};
  size_t taken_ = 0;
  size_t released_ = 0;
  size_t given_ = 0;
  bool ended_ = false;
  absl::Status damage_;
};

}  // namespace

bool IsGzip(absl::string_view data) {
  // The third byte, the method, keeps a size prefix from passing for gzip.
  return absl::StartsWith(data, "\x1f\x8b\x08");
}

std::unique_ptr<ByteStream> OpenStream(Bytes bytes, size_t max_bytes) {
  return std::make_unique<SourceStream>(std::move(bytes), max_bytes);
}

absl::StatusOr<Bytes> Unwrap(const Bytes& bytes, size_t max_bytes) {
  if (!IsGzip(bytes.view())) return bytes;
  SourceStream stream(bytes, max_bytes);
  absl::StatusOr<std::string> content = ReadUpTo(stream, kToTheEnd);
  if (!content.ok()) return Invalid(content.status().message());
  return Bytes(*std::move(content));
}

std::string Gzip(absl::string_view data) {
  z_stream zlib = {};
  CheckZlib(deflateInit2(&zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                         kGzipWindowBits, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY));
  std::string packed(deflateBound(&zlib, data.size()), '\0');
  zlib.next_in = reinterpret_cast<const Bytef*>(data.data());
  zlib.avail_in = data.size();
  zlib.next_out = reinterpret_cast<Bytef*>(packed.data());
  zlib.avail_out = packed.size();
  deflate(&zlib, Z_FINISH);
  packed.resize(zlib.total_out);
  deflateEnd(&zlib);
  return packed;
}

std::string ZstdCompress(absl::string_view data, int level) {
  // Most of the room is never written, and so takes no memory.
  const size_t room = ZSTD_compressBound(data.size());
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  return {packed.get(), CheckZstd(ZSTD_compress(packed.get(), room, data.data(),
                                                data.size(), level))};
}

absl::StatusOr<std::string> ZstdDecompress(absl::string_view data,
                                           size_t max_bytes) {
  const auto size = ZSTD_getFrameContentSize(data.data(), data.size());
  if (size <= max_bytes) {
    std::string content(size, '\0');
    if (CheckZstd(ZSTD_decompress(content.data(), size, data.data(),
                                  data.size())) == size) {
      return content;
    }
  }
  return absl::DataLossError("compressed data is damaged");
}

}  // namespace fleetprof
