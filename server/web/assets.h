#ifndef FLEETPROF_SERVER_WEB_ASSETS_H_
#define FLEETPROF_SERVER_WEB_ASSETS_H_

#include <optional>
#include <string_view>

namespace fleetprof {

// One file of the web page, compiled into the program.
struct WebAsset {
  std::string_view content_type;
  std::string_view body;
  bool lasting = false;  // Its path will never name anything else.
};

// A file of server/web/page, such as "/index.html", or of the chart library,
// under /uplot. The page asks for them below /v/HASH, a hash of them all. Any
// hash is answered, since another version of the server may have given the
// page, but only this version's is lasting.
std::optional<WebAsset> FindWebAsset(std::string_view path);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_WEB_ASSETS_H_
