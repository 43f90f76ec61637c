#include "schema/tree.h"

#include <vector>

#include "base/limits.h"
#include "base/status.h"

namespace fleetprof {

absl::Status CheckTree(const Shape& shape) {
  std::vector<size_t> depths(shape.size());  // 0 until known.
  std::vector<size_t> path;
  for (size_t slot = 0; slot < shape.size(); ++slot) {
    auto at = static_cast<int64_t>(slot);
    while (at >= 0 && depths[at] == 0 && path.size() <= kMaxNesting) {
      path.push_back(at);
      at = shape[at].parent;
      if (at >= std::ssize(shape)) return Invalid("a span has no such parent");
    }
    size_t depth = at < 0 ? 0 : depths[at];
    if (depth + path.size() > kMaxNesting) {
      return Invalid("spans nest deeper than the limit of ", kMaxNesting);
    }
    for (; !path.empty(); path.pop_back()) depths[path.back()] = ++depth;
  }
  return absl::OkStatus();
}

}  // namespace fleetprof
