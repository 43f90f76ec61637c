#ifndef FLEETPROF_SERVER_COMPARE_SERVICE_H_
#define FLEETPROF_SERVER_COMPARE_SERVICE_H_

#include <string>

#include "fleetprof/v1/compare.pb.h"
#include "server/services.h"

namespace fleetprof {

void AddCompareService(Services& services);

// The answer links to the page if there is a `public_url`.
absl::StatusOr<v1::CompareResponse> CompareStored(
    Store& store, const v1::CompareRequest& request, const AliveCheck& alive,
    const std::string& public_url = "");

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_COMPARE_SERVICE_H_
