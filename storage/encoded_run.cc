#include "storage/encoded_run.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "base/compression.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/status.h"
#include "fleetprof/v1/ingest.pb.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "storage/columns.h"
#include "storage/layout_codec.h"

namespace fleetprof {
namespace {

constexpr size_t kDerivedIdDigits = 32;
constexpr size_t kStampBytes = sizeof(uint64_t);
static_assert(sizeof(TimeOffsets) == 8, "skeletons hold these as they are");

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

bool AreInside(const TimeOffsets& offsets, size_t size) {
  return std::max(offsets.start, offsets.end) + kStampBytes <= size;
}

bool HasSkeleton(const LoadedRun& loaded) {
  const std::vector<TimeOffsets>& offsets = loaded.trace.time_offsets;
  return !offsets.empty() && offsets.size() == loaded.trace.starts.size() &&
         std::all_of(offsets.begin(), offsets.end(), [&](const auto& at) {
           return AreInside(at, loaded.payload.size());
         });
}

// Each stamp is read from the payload itself, so writing them back restores it
// even if a crafted buffer makes them overlap.
void SplitPayload(const LoadedRun& loaded, EncodedRun* encoded) {
  const Trace& trace = loaded.trace;
  const absl::string_view payload = loaded.payload.view();
  const size_t spans = trace.time_offsets.size();
  std::string skeleton = absl::StrCat(
      payload, absl::string_view(
                   reinterpret_cast<const char*>(trace.time_offsets.data()),
                   spans * sizeof(TimeOffsets)));
  const auto take = [&](uint32_t offset, uint64_t* stamp) {
    if (offset == 0) return;
    std::memcpy(stamp, payload.data() + offset, kStampBytes);
    std::memset(skeleton.data() + offset, 0, kStampBytes);
  };
  Positions positions = {trace.starts, std::vector<uint64_t>(spans)};
  for (size_t i = 0; i < spans; ++i) {
    take(trace.time_offsets[i].start, &positions.starts[i]);
    positions.ends[i] = positions.starts[i] + trace.durations[i];
    take(trace.time_offsets[i].end, &positions.ends[i]);
  }
  encoded->skeleton = Share(std::move(skeleton));
  encoded->original = PackPositions(*trace.layout, trace.durations, positions);
}

absl::StatusOr<std::string> JoinPayload(const Layout& layout,
                                        absl::string_view packed_durations,
                                        std::string skeleton,
                                        absl::string_view packed_positions) {
  std::vector<uint64_t> durations;
  RETURN_IF_ERROR(UnpackDurations(layout, packed_durations, &durations));
  Positions positions;
  RETURN_IF_ERROR(
      UnpackPositions(layout, durations, packed_positions, &positions));
  const absl::Status damaged =
      absl::DataLossError("a stored skeleton is damaged");
  const size_t table_bytes = durations.size() * sizeof(TimeOffsets);
  if (table_bytes > skeleton.size()) return damaged;
  const size_t size = skeleton.size() - table_bytes;
  const auto put = [&](uint32_t offset, uint64_t stamp) {
    if (offset != 0) std::memcpy(skeleton.data() + offset, &stamp, kStampBytes);
  };
  for (size_t i = 0; i < durations.size(); ++i) {
    TimeOffsets offsets;
    std::memcpy(&offsets, skeleton.data() + size + i * sizeof(offsets),
                sizeof(offsets));
    if (!AreInside(offsets, size)) return damaged;
    put(offsets.start, positions.starts[i]);
    put(offsets.end, positions.ends[i]);
  }
  skeleton.resize(size);
  return skeleton;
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
  if (HasSkeleton(loaded)) {
    SplitPayload(loaded, &encoded);
  } else if (!loaded.payload.empty()) {
    encoded.original = ZstdCompress(loaded.payload.view());
  }
  return encoded;
}

absl::StatusOr<std::string> RebuildPayload(const Layout& layout,
                                           absl::string_view durations,
                                           std::string skeleton,
                                           absl::string_view original,
                                           absl::string_view payload_sha256) {
  if (payload_sha256.empty()) return std::string();
  ASSIGN_OR_RETURN(
      std::string payload,
      skeleton.empty()
          ? ZstdDecompress(original, kMaxRunBytes)
          : JoinPayload(layout, durations, std::move(skeleton), original));
  if (Sha256Hex(payload) != payload_sha256) {
    return absl::DataLossError(
        "the stored payload does not match its checksum; restore a backup");
  }
  return payload;
}

}  // namespace fleetprof
