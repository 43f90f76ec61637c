#ifndef FLEETPROF_ANALYSIS_OPS_DIGEST_H_
#define FLEETPROF_ANALYSIS_OPS_DIGEST_H_

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/ops/reader.h"

namespace fleetprof {

// All that `ops` needs of some runs with like labels, whatever its rows stand
// for. It is mergeable, and its size hardly depends on the number of runs.
struct OperatorDigest {
  struct Part {
    InferenceSum inferences;
    std::string histograms;  // Packed, one for each row of the outline.
  };

  // What is decoded must be what this release encoded, so keep it under a
  // checksum and a version.
  static OperatorDigest Decode(absl::string_view data);
  std::string Encode() const;

  void Merge(OperatorDigest other);
  // About how much memory it takes, with its share of the outlines.
  size_t Bytes() const;

  std::map<InferenceKind, Part> parts;
  OperatorTally tally;
};

// A digest while runs are added, which takes several times the memory.
class DigestBuilder {
 public:
  // Gives the number of bytes by which it grew.
  absl::StatusOr<size_t> Add(const RunView& view, OperatorReader& reader);

  OperatorDigest Finish() &&;

 private:
  struct OpenPart {
    InferenceSum inferences;
    std::vector<LogHistogram> rows;
    OperatorTarget target;  // Points to the two above.
  };

  std::map<InferenceKind, OpenPart> parts_;
  OperatorTally tally_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_OPS_DIGEST_H_
