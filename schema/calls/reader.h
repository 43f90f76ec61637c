#ifndef FLEETPROF_SCHEMA_CALLS_READER_H_
#define FLEETPROF_SCHEMA_CALLS_READER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "base/compression.h"
#include "schema/calls/archive.h"
#include "schema/calls/frame.h"
#include "schema/calls/frame_parser.h"
#include "schema/calls/splitter.h"

namespace fleetprof::calls {

// The name of a stream that came as a payload of its own.
inline constexpr char kFirstStreamName[] = "calls.yaml";

// Reads a run's payload, a packed folder or one bare stream, frame by frame.
// Memory grows with the largest frame alone. It opens no file.
//
//   RecordingReader reader(payload);
//   while (true) {
//     ASSIGN_OR_RETURN(std::optional<Frame> frame, reader.Next(Data::kKeep));
//     if (!frame) break;
//   }
class RecordingReader {
 public:
  // `payload` must outlive the reader.
  explicit RecordingReader(ByteStream& payload);
  explicit RecordingReader(const Bytes& payload);
  ~RecordingReader();

  // Nothing after the last. A stream's last frame is left out with a warning
  // if it is cut; any other bad frame is INVALID_ARGUMENT.
  absl::StatusOr<std::optional<Frame>> Next(Data data);
  // The same, passing over frames that are not calls.
  absl::StatusOr<std::optional<Frame>> NextCall(Data data);

  // The streams so far. The latest frame is from the last of them.
  const std::vector<std::string>& streams() const { return streams_; }
  // The files that came with the streams.
  const Manifest& manifest() const { return manifest_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  // Whether a frame was lost to a cut.
  bool cut() const { return cut_; }

 private:
  class Lookahead;

  absl::Status Start();
  absl::StatusOr<bool> OpenNextStream();
  absl::StatusOr<std::optional<Frame>> Interpret(const Document& document,
                                                 Data data);
  // Why the last document of a stream is not whole; empty if it is.
  std::string ExplainCut(const Document& document,
                         const absl::StatusOr<Frame>& frame) const;
  void Inspect(const Frame& frame);
  void Warn(const std::string& warning);

  std::unique_ptr<ByteStream> owned_payload_;
  std::unique_ptr<Lookahead> payload_;
  std::unique_ptr<PackedReader> packed_;
  std::unique_ptr<ByteStream> member_;
  std::optional<DocumentSplitter> splitter_;
  bool started_ = false;

  YamlTree tree_;
  ExpansionBudget budget_;
  uint64_t text_bytes_ = 0;
  uint64_t known_frames_ = 0;
  bool stream_from_fleetprof_ = false;

  std::vector<std::string> streams_;
  absl::flat_hash_set<std::string> stream_names_;
  Manifest manifest_;
  std::vector<std::string> warnings_;
  bool cut_ = false;
};

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_READER_H_
