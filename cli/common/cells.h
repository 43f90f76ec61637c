#ifndef FLEETPROF_CLI_COMMON_CELLS_H_
#define FLEETPROF_CLI_COMMON_CELLS_H_

#include <string>

#include "base/table.h"
#include "google/protobuf/timestamp.pb.h"

namespace fleetprof {

// How every command's tables show the same kinds of value.

// In the shortest form that reads back exactly.
Cell ExactCell(double value);
// Empty unless it is `known`.
Cell ExactIf(bool known, double value);

// A fraction with its sign: "+11.0%".
Cell ChangeCell(double change);

std::string TimeText(const google::protobuf::Timestamp& time);

// The first digits of a hash, which serve in its place. Other ids stay whole,
// since they may differ late.
std::string ShortId(const std::string& id);

Table OneValue(const std::string& heading, const Cell& value);

}  // namespace fleetprof

#endif  // FLEETPROF_CLI_COMMON_CELLS_H_
