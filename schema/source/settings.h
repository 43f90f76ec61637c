#ifndef FLEETPROF_SCHEMA_SOURCE_SETTINGS_H_
#define FLEETPROF_SCHEMA_SOURCE_SETTINGS_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "schema/source/submission.h"

// The named values that describe a run. Each is both a flag and a key of a
// sidecar, so the two always mean the same.
namespace fleetprof {

struct Setting {
  const char* name;  // With '_'; the flag has '-' instead.
  const char* placeholder;
  const char* help;
  bool changes_reading;  // So `show` and the like take it too.
  absl::Status (*apply)(const std::string& name, const std::string& value,
                        v1::PushRequest* run);
};

absl::Span<const Setting> Settings();

// Applies "KEY=VALUE" as a label.
absl::Status ApplyLabel(const std::string& pair, v1::PushRequest* run);

// Puts what `flags` say on top of `context`. Of its clock, only what they
// contradict is dropped.
void OverruleContext(const v1::Context& flags, v1::Context* context);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_SOURCE_SETTINGS_H_
