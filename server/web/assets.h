#ifndef FLEETPROF_SERVER_WEB_ASSETS_H_
#define FLEETPROF_SERVER_WEB_ASSETS_H_

#include <span>
#include <string_view>

namespace fleetprof {

// One file of the web page, compiled into the program.
struct WebAsset {
  std::string_view path;  // Such as "/index.html" or "/views/run.js".
  std::string_view content_type;
  std::string_view body;
};

// Every file under server/web/page, and the chart library under /uplot.
std::span<const WebAsset> WebAssets();

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_WEB_ASSETS_H_
