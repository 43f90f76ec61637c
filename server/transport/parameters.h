#ifndef FLEETPROF_SERVER_TRANSPORT_PARAMETERS_H_
#define FLEETPROF_SERVER_TRANSPORT_PARAMETERS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetprof/v1/ingest.pb.h"

// Requests that are written as the parameters of a URL.
namespace fleetprof {

using Parameters = std::vector<std::pair<std::string, std::string>>;

// Sets fields by name, with dots for nesting: "selection.selector". A time may
// also be a date, or an age such as "7d".
absl::Status SetFields(const Parameters& parameters,
                       google::protobuf::Message* request);

// Takes the names of `fleetprof push`'s flags, `id` and `source_name`. Any
// other name is a label.
absl::StatusOr<v1::PushRequest> DescribePush(const Parameters& parameters);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_TRANSPORT_PARAMETERS_H_
