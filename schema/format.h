#ifndef FLEETPROF_SCHEMA_FORMAT_H_
#define FLEETPROF_SCHEMA_FORMAT_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/compression.h"
#include "fleetprof/v1/run.pb.h"
#include "schema/attachment.h"
#include "schema/trace.h"

namespace fleetprof {

// What a reader may need besides the bytes.
struct ReadOptions {
  const v1::Context& context = v1::Context::default_instance();
  std::vector<Attachment> attachments;
  absl::string_view method;  // The run's label, if it has one.
  // A store holds the run, so it opens whatever the size of its names.
  bool stored = false;
};

// How much of a payload a format sees in order to recognise it.
inline constexpr size_t kFormatHeadBytes = 65536;

struct LogFormat;  // In schema/log/reader.h.

// A file format that decodes to a Trace. A format has one of the two read
// functions, or `log`. Gzip is taken off before any. Bad input is
// INVALID_ARGUMENT with the cause; the caller adds the file's name.
struct Format {
  // Given the payload's head. A log's lines are known wherever they are.
  bool (*recognises)(absl::string_view data) = nullptr;
  absl::StatusOr<Trace> (*read)(absl::string_view data,
                                const ReadOptions& options) = nullptr;
  absl::StatusOr<Trace> (*read_stream)(ByteStream& data,
                                       const ReadOptions& options) = nullptr;
  const LogFormat* log = nullptr;
};

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_FORMAT_H_
