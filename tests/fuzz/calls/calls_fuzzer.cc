#include <cstdint>
#include <cstdlib>
#include <string>

#include "schema/calls/archive.h"
#include "schema/calls/format.h"
#include "schema/calls/reader.h"
#include "schema/calls/unpack.h"

namespace fleetprof::calls {
namespace {

// A tensor that is only filled in may take more memory than a fuzzer has.
bool IsSmall(const std::vector<Value>& values) {  // NOLINT(misc-no-recursion)
  for (const Value& value : values) {
    if (CountElements(value).value_or(0) > 10'000 || !IsSmall(value.items)) {
      return false;
    }
  }
  return true;
}

// What passes the check at import must also be readable with its values.
void Read(const Bytes& payload) {
  RecordingReader checker(payload);
  RecordingReader keeper(payload);
  while (true) {
    const auto checked = checker.Next(Data::kCheck);
    if (!checked.ok()) return;
    const std::optional<Frame>& frame = *checked;
    if (!frame || (frame->arguments && !IsSmall(*frame->arguments)) ||
        (frame->results && !IsSmall(*frame->results)) ||
        frame->type == FrameType::kNumpyLoad ||
        frame->type == FrameType::kNumpySave || checker.cut()) {
      return;
    }
    if (!keeper.Next(Data::kKeep).ok()) std::abort();
  }
}

}  // namespace
}  // namespace fleetprof::calls

// The input is tried as a stream, and as the archive of a packed folder.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace calls = fleetprof::calls;
  const std::string text(data, data + size);
  if (fleetprof::IsGzip(text)) return 0;
  fleetprof::kCallsFormat.recognises(text);
  calls::Read(fleetprof::Bytes(text));
  const fleetprof::Bytes packed(
      std::string(calls::kManifestName, sizeof calls::kManifestName) + text);
  calls::Read(packed);
  calls::UnpackRecording(packed, {}).IgnoreError();
  return 0;
}
