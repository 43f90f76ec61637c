#include "tests/fuzz/support/run.h"

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "analysis/export/export.h"
#include "analysis/load_run.h"
#include "analysis/report/events.h"
#include "analysis/report/report.h"
#include "analysis/verify/verify.h"
#include "storage/columns.h"
#include "storage/encoded_run.h"
#include "storage/layout_codec.h"
#include "tests/fuzz/support/input.h"

namespace fleetprof::fuzz {
namespace {

// Text that is not UTF-8 is sent without complaint, and then cannot be read.
template <typename Message>
void RequireReadable(const Message& message) {
  Require(Message().ParseFromString(message.SerializeAsString()),
          "a client can read the answer");
}

void StoreAndRestore(const LoadedRun& loaded, const EncodedRun& encoded) {
  RequireReadable(encoded.run);
  const auto layout = DecodeLayout(encoded.layout.data.view());
  Require(layout.ok() && **layout == *loaded.trace.layout,
          "the layout comes back");
  std::vector<uint64_t> durations;
  Require(UnpackDurations(**layout, encoded.durations, &durations).ok() &&
              durations == loaded.trace.durations,
          "the durations come back");
  const absl::StatusOr<std::string> payload = RebuildPayload(
      **layout, encoded.durations, std::string(encoded.skeleton.data.view()),
      encoded.original, encoded.run.payload_sha256());
  Require(payload.ok() && *payload == loaded.payload.view(),
          "the payload comes back");
}

void Report(const LoadedRun& loaded) { RequireReadable(BuildReport(loaded)); }

void List(const LoadedRun& loaded) {
  ListEvents(loaded, [](const v1::StreamEventsResponse& events) {
    RequireReadable(events);
    return absl::OkStatus();
  }).IgnoreError();
}

void Export(const LoadedRun& loaded) {
  for (const ExportFormat& format : ExportFormats()) {
    ExportJob job = {
        .write = [](absl::string_view) { return absl::OkStatus(); }};
    ExportFile(format, loaded, &job).IgnoreError();
  }
}

void Verify(const LoadedRun& loaded) {
  if (const auto answer = VerifyAgainstRun(loaded, loaded, {}); answer.ok()) {
    RequireReadable(*answer);
  }
}

}  // namespace

void Ingest(Submission submission) {
  const absl::StatusOr<LoadedRun> loaded = LoadRun(std::move(submission));
  if (!loaded.ok()) return;
  const EncodedRun encoded = EncodeRun(*loaded);
  StoreAndRestore(*loaded, encoded);
  // Asking every question of every input would leave few inputs a second.
  constexpr std::array kQuestions = {Report, Report, List, Export, Verify};
  kQuestions[encoded.content_sha256[0] % kQuestions.size()](*loaded);
}

}  // namespace fleetprof::fuzz
