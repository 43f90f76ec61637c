#ifndef FLEETPROF_SCHEMA_VELA_DATABASE_H_
#define FLEETPROF_SCHEMA_VELA_DATABASE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"
#include "schema/attachment.h"

// The debug database of Arm's Vela compiler, from either of its two compilers.
// It says which operator of the model each part of a command stream computes.
namespace fleetprof {

inline constexpr size_t kMaxVelaDatabaseBytes = 256 * kMiB;
inline constexpr size_t kMaxCommandStreams = 1024;

// An operator of the model as it was given to Vela.
struct SourceOperator {
  int32_t id = 0;
  std::string type;  // "Conv2D"
  // Its position in the TFLite subgraph or TOSA block; -1 if it has none.
  int32_t ext_key = -1;
};

// One compute operation of a command stream, with those chained to it.
struct CommandGroup {
  uint32_t boundary = 0;  // The byte offset at which it is taken to be done.
  int32_t source = -1;    // In VelaDatabase::operators; -1 if it has none.
};

// What one NPU job executes. Never empty; boundaries rise.
using CommandStream = std::vector<CommandGroup>;

struct VelaDatabase {
  std::string file_name;     // Of the attachment, for messages.
  std::string model;         // The file that was compiled.
  bool has_ext_keys = true;  // False before Vela 3.12.
  std::vector<SourceOperator> operators;
  std::vector<CommandStream> streams;  // At least one.
};

absl::StatusOr<VelaDatabase> ParseVelaDatabase(absl::string_view xml);

// The database among `attachments`, if there is one.
absl::StatusOr<std::optional<VelaDatabase>> FindVelaDatabase(
    const std::vector<Attachment>& attachments);

}  // namespace fleetprof

#endif  // FLEETPROF_SCHEMA_VELA_DATABASE_H_
