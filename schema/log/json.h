#ifndef FLEETPROF_SCHEMA_LOG_JSON_H_
#define FLEETPROF_SCHEMA_LOG_JSON_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "rapidjson/document.h"

namespace fleetprof {

// Takes the object that `text` starts with off its front.
absl::Status TakeJsonObject(absl::string_view* text,
                            rapidjson::Document* object);

// Null if `object` has no such member, or has it as null.
const rapidjson::Value* FindMember(const rapidjson::Value& object,
                                   const char* name);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_LOG_JSON_H_
