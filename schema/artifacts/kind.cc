#include "schema/artifacts/kind.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/limits.h"
#include "schema/byte_order_mark.h"
#include "schema/etrecord/etrecord.h"
#include "schema/program/bundle.h"
#include "schema/program/program.h"

namespace fleetprof {
namespace {

bool IsVelaXml(absl::string_view head) {
  head = WithoutUtf8Mark(head.substr(0, 4 * kKiB));
  return absl::StartsWith(absl::StripLeadingAsciiWhitespace(head), "<") &&
         absl::StrContains(head, "<debug");
}

}  // namespace

v1::ArtifactKind RecogniseArtifact(absl::string_view head) {
  // A log that starts with "RESNET50" has a program's mark too, but no
  // small offset before it.
  const bool binary = absl::StrContains(head.substr(0, 4), '\0');
  if (binary && IsProgram(head)) return v1::ARTIFACT_KIND_PROGRAM;
  if (binary && IsBundle(head)) return v1::ARTIFACT_KIND_BUNDLE;
  if (IsZip(head)) return v1::ARTIFACT_KIND_ETRECORD;
  if (IsVelaXml(head)) return v1::ARTIFACT_KIND_VELA_DATABASE;
  return v1::ARTIFACT_KIND_UNSPECIFIED;
}

bool IsGitLfsPointer(absl::string_view head) {
  return absl::StartsWith(head, "version https://git-lfs");
}

std::string ArtifactKindName(v1::ArtifactKind kind) {
  switch (kind) {
    case v1::ARTIFACT_KIND_PROGRAM:
      return "program";
    case v1::ARTIFACT_KIND_BUNDLE:
      return "bundle";
    case v1::ARTIFACT_KIND_ETRECORD:
      return "ETRecord";
    case v1::ARTIFACT_KIND_DEBUG_BUFFER:
      return "debug buffer";
    case v1::ARTIFACT_KIND_VELA_DATABASE:
      return "Vela database";
    case v1::ARTIFACT_KIND_MODULE:
      return "module";
    default:
      return "file";
  }
}

}  // namespace fleetprof
