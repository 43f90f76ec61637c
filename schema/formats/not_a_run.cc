#include "schema/formats/not_a_run.h"

#include <array>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "schema/artifacts/kind.h"
#include "schema/console_log/reader.h"

namespace fleetprof {

absl::Status RefuseKnownMistakes(absl::string_view head) {
  if (head.empty()) {
    return Invalid(
        "it is empty; check that the runner finished and wrote its dump");
  }
  const v1::ArtifactKind kind = RecogniseArtifact(head);
  if (kind == v1::ARTIFACT_KIND_PROGRAM) {
    return Invalid(
        "it is an ExecuTorch program (.pte), not a profile; run it to get an "
        "ETDump, and give the program with --attach");
  }
  if (kind == v1::ARTIFACT_KIND_BUNDLE) {
    return Invalid(
        "it is a bundled program (.bpte), not a profile; run it to get an "
        "ETDump, and give the bundle with --attach");
  }
  if (kind == v1::ARTIFACT_KIND_ETRECORD) {
    return Invalid(
        "it is a zip archive, not a profile; give an ETRecord with --attach, "
        "and unpack anything else");
  }
  if (IsGitLfsPointer(head)) {
    return Invalid(
        "it is a Git LFS pointer, not the file itself; run 'git lfs pull'");
  }
  return absl::OkStatus();
}

absl::Status RefuseUnrecognised(absl::string_view head) {
  // Bytes 8 to 11 of a dump, "ED00", as base64 spells them.
  if (head.size() >= 16 && head.substr(11, 5) == "FRDAw") {
    return Invalid(
        "it is an ETDump in base64; decode it with 'base64 -d', or give the "
        "runner's whole console log");
  }
  if (RecogniseArtifact(head) == v1::ARTIFACT_KIND_VELA_DATABASE) {
    return Invalid(
        "it is Vela's debug database, not a profile; give it with --attach, "
        "beside an FVP's PMU trace or the monitor's samples");
  }
  if (kConsoleLogFormat.recognises(head)) {
    return Invalid(
        "it is a console log with no ETDump and no Ethos-U PMU report; build "
        "the runner with ETDump support, and capture the log to its end");
  }
  constexpr std::array kKnown = {
#define FLEETPROF_FORMAT(folder, format, description) description,
#include "schema/formats/table.inc"
#undef FLEETPROF_FORMAT
  };
  return Invalid("it is of no format that fleetprof knows; those are ",
                 absl::StrJoin(kKnown, ", "));
}

}  // namespace fleetprof
