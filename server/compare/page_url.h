#ifndef FLEETPROF_SERVER_COMPARE_PAGE_URL_H_
#define FLEETPROF_SERVER_COMPARE_PAGE_URL_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace fleetprof {

// The address of a view of the web page. Empty parameters are left out.
std::string PageUrl(
    absl::string_view public_url, absl::string_view view,
    const std::vector<std::pair<absl::string_view, std::string>>& parameters);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_COMPARE_PAGE_URL_H_
