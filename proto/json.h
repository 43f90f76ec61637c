#ifndef FLEETPROF_PROTO_JSON_H_
#define FLEETPROF_PROTO_JSON_H_

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/message.h"

namespace fleetprof {

// The JSON form that HTTP and --format json print: the proto's field names,
// zero values included, ending in a newline.
std::string ToJson(const google::protobuf::Message& message,
                   bool indented = true);

// Unknown fields are an error.
absl::Status FromJson(absl::string_view json,
                      google::protobuf::Message* message);

}  // namespace fleetprof

#endif  // FLEETPROF_PROTO_JSON_H_
