#ifndef FLEETPROF_SCHEMA_CALLS_ARCHIVE_H_
#define FLEETPROF_SCHEMA_CALLS_ARCHIVE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"

struct archive;

// A recording's folder as one payload: a tar archive of a manifest and then
// the streams. The manifest names the other files, which travel as artifacts,
// in the format of sha256sum.
namespace fleetprof::calls {

inline constexpr char kManifestName[] = "fleetprof-recording.sha256";

// SHA-256 by path.
using Manifest = std::map<std::string, std::string>;

std::string FormatManifest(const Manifest& manifest);

bool IsPackedRecording(absl::string_view head);

// Equal files give equal bytes, so a run's id does not depend on their dates.
class TarWriter {
 public:
  using Sink = std::function<absl::Status(absl::string_view)>;

  explicit TarWriter(Sink sink);
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter();

  // Takes the first `size` bytes of `content`.
  absl::Status Add(const std::string& name, uint64_t size, ByteStream& content);
  absl::Status Finish();

 private:
  absl::Status Begin(const std::string& name, uint64_t size);
  absl::Status Write(absl::string_view data);
  absl::Status Failure() const;

  Sink sink_;
  absl::Status sink_status_;
  ::archive* archive_;
};

// Goes through a packed recording. Read gives the current member's bytes.
class PackedReader : public ByteStream {
 public:
  struct Member {
    std::string name;  // A plain file name.
    uint64_t size = 0;
  };

  // `source` must outlive the reader.
  explicit PackedReader(ByteStream& source);
  PackedReader(const PackedReader&) = delete;
  PackedReader& operator=(const PackedReader&) = delete;
  ~PackedReader() override;

  // Call it first, and once.
  absl::StatusOr<Manifest> ReadManifest();
  // Nothing after the last.
  absl::StatusOr<std::optional<Member>> NextMember();
  absl::StatusOr<size_t> Read(char* buffer, size_t size) override;

 private:
  absl::Status Failure() const;

  ByteStream& source_;
  absl::Status source_status_;
  std::string buffer_;
  ::archive* archive_;
};

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_ARCHIVE_H_
