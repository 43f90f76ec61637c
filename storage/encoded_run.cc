#include "storage/encoded_run.h"

#include <utility>
#include <vector>

#include "base/compression.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "fleetprof/v1/ingest.pb.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "schema/skeleton/skeleton.h"
#include "storage/columns.h"
#include "storage/layout_codec.h"

namespace fleetprof {
namespace {

constexpr size_t kDerivedIdDigits = 32;

SharedPart Share(std::string data) {
  std::string sha256 = Sha256Hex(data);
  return {std::move(sha256), Bytes(std::move(data))};
}

std::string HashContent(const LoadedRun& loaded,
                        const std::string& payload_sha256) {
  v1::PushRequest content;
  *content.mutable_labels() = loaded.run.labels();
  *content.mutable_context() = loaded.run.context();
  content.set_payload(payload_sha256);
  if (loaded.payload.empty()) {
    content.mutable_inference_times_ns()->Add(loaded.trace.durations.begin(),
                                              loaded.trace.durations.end());
  }
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);  // Sorts the labels.
    content.SerializeToCodedStream(&coded);
  }
  return Sha256Hex(bytes);
}

// Nothing if its stamps cannot be taken out.
StampOffsets OffsetsOfStamps(const LoadedRun& loaded) {
  StampOffsets offsets = OffsetsOf(loaded.trace.time_offsets);
  if (offsets.size() != 2 * loaded.trace.starts.size() ||
      !AreInside(offsets, loaded.payload.size())) {
    offsets.clear();
  }
  return offsets;
}

// Each stamp is read from the payload itself, so writing them back restores it
// even if a crafted buffer makes them overlap.
void SplitPayload(const LoadedRun& loaded, const StampOffsets& offsets,
                  EncodedRun* encoded) {
  const Trace& trace = loaded.trace;
  const absl::string_view payload = loaded.payload.view();
  const std::vector<uint64_t> stamps = ReadStamps(payload, offsets);
  Positions positions = {trace.starts, trace.starts};
  for (size_t i = 0; i < trace.starts.size(); ++i) {
    const size_t start = 2 * i;
    if (offsets[start] != 0) positions.starts[i] = stamps[start];
    positions.ends[i] = offsets[start + 1] != 0
                            ? stamps[start + 1]
                            : positions.starts[i] + trace.durations[i];
  }
  encoded->skeleton = Share(MakeSkeleton(std::string(payload), offsets));
  encoded->original = PackPositions(*trace.layout, trace.durations, positions);
}

absl::StatusOr<std::string> JoinPayload(const Layout& layout,
                                        absl::string_view packed_durations,
                                        absl::string_view skeleton,
                                        absl::string_view packed_positions) {
  std::vector<uint64_t> durations;
  RETURN_IF_ERROR(UnpackDurations(layout, packed_durations, &durations));
  Positions positions;
  RETURN_IF_ERROR(
      UnpackPositions(layout, durations, packed_positions, &positions));
  const auto parts = SkeletonParts::Of(skeleton, 2 * durations.size());
  if (!parts) return absl::DataLossError("a stored skeleton is damaged");
  std::vector<uint64_t> stamps;
  stamps.reserve(2 * durations.size());
  for (size_t i = 0; i < durations.size(); ++i) {
    stamps.insert(stamps.end(), {positions.starts[i], positions.ends[i]});
  }
  return parts->With(stamps);
}

// The run with its hashes and id.
EncodedRun Identify(const LoadedRun& loaded) {
  EncodedRun encoded = {.run = loaded.run};
  if (!loaded.payload.empty()) {
    encoded.run.set_payload_sha256(Sha256Hex(loaded.payload.view()));
  }
  encoded.content_sha256 = HashContent(loaded, encoded.run.payload_sha256());
  if (encoded.run.id().empty()) {
    encoded.run.set_id(encoded.content_sha256.substr(0, kDerivedIdDigits));
  }
  return encoded;
}

}  // namespace

EncodedRun EncodeRun(const LoadedRun& loaded, SharedPart layout,
                     SharedPart skeleton) {
  const Trace& trace = loaded.trace;
  EncodedRun encoded = Identify(loaded);
  encoded.layout = std::move(layout);
  encoded.skeleton = std::move(skeleton);
  encoded.durations = PackDurations(*trace.layout, trace.durations);
  Positions positions = {trace.starts, trace.starts};
  for (size_t i = 0; i < trace.durations.size(); ++i) {
    positions.ends[i] += trace.durations[i];
  }
  encoded.original = PackPositions(*trace.layout, trace.durations, positions);
  return encoded;
}

EncodedRun EncodeRun(const LoadedRun& loaded) {
  EncodedRun encoded = Identify(loaded);
  const Layout& layout = *loaded.trace.layout;
  encoded.layout = Share(EncodeLayout(layout));
  encoded.durations = PackDurations(layout, loaded.trace.durations);
  if (const StampOffsets offsets = OffsetsOfStamps(loaded); !offsets.empty()) {
    SplitPayload(loaded, offsets, &encoded);
  } else if (!loaded.payload.empty()) {
    encoded.original = ZstdCompress(loaded.payload.view());
  }
  return encoded;
}

absl::StatusOr<std::string> RebuildPayload(const Layout& layout,
                                           absl::string_view durations,
                                           absl::string_view skeleton,
                                           absl::string_view original,
                                           absl::string_view payload_sha256) {
  if (payload_sha256.empty()) return std::string();
  ASSIGN_OR_RETURN(std::string payload,
                   skeleton.empty()
                       ? ZstdDecompress(original, kMaxRunBytes)
                       : JoinPayload(layout, durations, skeleton, original));
  if (Sha256Hex(payload) != payload_sha256) {
    return absl::DataLossError(
        "the stored payload does not match its checksum; restore a backup");
  }
  return payload;
}

absl::StatusOr<std::string> PayloadOf(const EncodedRun& encoded) {
  const std::string subject = "run " + encoded.run.id();
  ASSIGN_OR_RETURN(const auto layout,
                   About(subject, DecodeLayout(encoded.layout.data.view())));
  return About(
      subject,
      RebuildPayload(*layout, encoded.durations, encoded.skeleton.data.view(),
                     encoded.original, encoded.run.payload_sha256()));
}

}  // namespace fleetprof
