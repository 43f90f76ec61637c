#ifndef FLEETPROF_STORAGE_LAYOUT_CODEC_H_
#define FLEETPROF_STORAGE_LAYOUT_CODEC_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "schema/trace.h"

namespace fleetprof {

// Equal layouts give equal bytes.
std::string EncodeLayout(const Layout& layout);

// DATA_LOSS if the bytes are not a layout.
absl::StatusOr<std::shared_ptr<const Layout>> DecodeLayout(
    absl::string_view data);

}  // namespace fleetprof

#endif  // FLEETPROF_STORAGE_LAYOUT_CODEC_H_
