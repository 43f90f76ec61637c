#ifndef FLEETPROF_TESTS_SCHEMA_CHROME_SUPPORT_H_
#define FLEETPROF_TESTS_SCHEMA_CHROME_SUPPORT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/run_view.h"
#include "google/protobuf/struct.pb.h"

namespace fleetprof::testing {

struct Given {
  std::string database;  // A Vela database's XML, if any.
  std::string inference_span;
  std::string method;
};

// Reads `payload` as a push does.
absl::StatusOr<LoadedRun> Import(const std::string& payload,
                                 const Given& given = {});

// A block as lines of "name duration", indented by depth, with a * after each
// operator and a ~ after what is off the host's clock.
std::vector<std::string> Outline(const Trace& trace, size_t block);

// The self time of each operator in a block, by name.
std::map<std::string, uint64_t> SelfTimes(const LoadedRun& run, size_t block);

// The members of the JSON object in a file.
google::protobuf::Map<std::string, google::protobuf::Value> ReadJson(
    const std::string& path);

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_SCHEMA_CHROME_SUPPORT_H_
