#ifndef FLEETPROF_SCHEMA_SOURCE_SUBMISSION_H_
#define FLEETPROF_SCHEMA_SOURCE_SUBMISSION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/bytes.h"
#include "fleetprof/v1/ingest.pb.h"
#include "schema/attachment.h"

// Local files as runs: what `push`, `show` and `watch` share.
namespace fleetprof {

inline constexpr char kSidecarSuffix[] = ".fleetprof.json";

// What a user says about runs, by flags or in NAME.fleetprof.json.
struct RunDescription {
  v1::PushRequest run;              // Its id, labels and context only.
  std::vector<std::string> attach;  // Paths.
};

// A run that is ready to be pushed, spooled or decoded.
struct Submission {
  v1::PushRequest run;  // With `artifacts`, and without the payload.
  Bytes payload;
  std::vector<Attachment> attachments;
};

// The runs at or below `path`, sorted. A file is itself. In a folder, hidden
// and temporary files, sidecars and artifacts are passed over. The
// streams of a call recording are one run, whose path is their folder.
absl::StatusOr<std::vector<std::string>> FindRuns(const std::string& path);

// Whether FindRuns passes over a file or folder of this name.
bool IsCompanionName(absl::string_view name);
bool IsSidecarName(absl::string_view name);

// Reads runs from files. An attachment that many share is read once.
class SubmissionReader {
 public:
  enum class Access {
    kMap,   // Cheapest, for files that nobody rewrites meanwhile.
    kCopy,  // For files that a runner may truncate at any time.
  };

  // What `flags` say wins over a sidecar.
  explicit SubmissionReader(RunDescription flags, Access access = Access::kMap);

  // Reads one of FindRuns' results with its sidecar and attachments. The
  // payload is not decoded.
  absl::StatusOr<Submission> Read(const std::string& path);

  // The same in two steps, for a caller that chooses the sidecar. The first
  // gives only what is at `path`, and the second does not read that again.
  absl::StatusOr<Submission> ReadContent(const std::string& path) const;
  absl::StatusOr<Submission> Describe(const std::string& path,
                                      const Submission& content,
                                      RunDescription sidecar);

 private:
  RunDescription flags_;
  Access access_;
  std::vector<std::string> cache_key_;
  std::vector<Attachment> cached_;
};

// The sidecar of the run at `path`, or an empty string if it has none. For
// "a.etdp" it is "a.etdp.fleetprof.json" or else "a.fleetprof.json".
std::string FindSidecar(const std::string& path);
// The paths that it tries, in order.
std::vector<std::string> SidecarNames(const std::string& path);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_SOURCE_SUBMISSION_H_
