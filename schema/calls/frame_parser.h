#ifndef FLEETPROF_SCHEMA_CALLS_FRAME_PARSER_H_
#define FLEETPROF_SCHEMA_CALLS_FRAME_PARSER_H_

#include "absl/status/statusor.h"
#include "schema/calls/frame.h"
#include "schema/calls/problems.h"
#include "schema/calls/yaml_tree.h"

namespace fleetprof::calls {

// Whether values keep their bytes. Either way they are checked alike.
enum class Data : bool { kCheck, kKeep };

FrameType FrameTypeNamed(absl::string_view name);

// Interprets one document. Fails in the ways of problems.h.
absl::StatusOr<Frame> ParseFrame(const YamlNode& root, Data data,
                                 ExpansionBudget* budget);

// Whether a valid frame ends where a writer would have gone on, as after a
// tensor's type and before its contents.
bool EndsAbruptly(const YamlNode& root);

}  // namespace fleetprof::calls

#endif  // FLEETPROF_SCHEMA_CALLS_FRAME_PARSER_H_
