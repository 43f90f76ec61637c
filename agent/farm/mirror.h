#ifndef FLEETPROF_AGENT_FARM_MIRROR_H_
#define FLEETPROF_AGENT_FARM_MIRROR_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "agent/farm/lease.h"
#include "agent/farm/target.h"

// Finds out which files a launch wrote on a target, and brings them here.
namespace fleetprof {

struct ListedFile {
  std::string root;  // The file or folder that the pattern matched.
  uint64_t size = 0;
  std::string state;  // Changes when the file is written.
};
using Listing = std::map<std::string, ListedFile>;  // By path.

// Lists the files at or below a path, and those that it matches as a pattern
// with `*`, `?` and `[...]`.
std::string ListingScript(const Target& target, const std::string& pattern);
Listing ParseListing(absl::string_view output);
// The files of `after` that are not the same in `before`.
Listing WrittenSince(const Listing& before, Listing after);

// A target's files as paths on this machine: copies below a folder, or for a
// local target the files themselves.
class Mirror {
 public:
  // `target` and `lease` must outlive it.
  Mirror(const Target& target, const Lease& lease, std::string folder)
      : target_(target), lease_(lease), folder_(std::move(folder)) {}

  std::string Local(const std::string& remote) const;

  // Asks for a file, which need not exist, to come with the next Copy.
  void Want(const std::string& remote, uint64_t size = 0);
  // One round trip for a few hundred files or 256 MiB. ABORTED unless the lease
  // held until they were read.
  absl::Status Copy();
  // Whether there has been a round trip.
  bool copied() const { return copied_; }

 private:
  const Target& target_;
  const Lease& lease_;
  const std::string folder_;
  std::map<std::string, uint64_t> wanted_;
  bool copied_ = false;
};

}  // namespace fleetprof

#endif  // FLEETPROF_AGENT_FARM_MIRROR_H_
