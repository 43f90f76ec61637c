#ifndef FLEETPROF_ANALYSIS_NAMES_NAMES_H_
#define FLEETPROF_ANALYSIS_NAMES_NAMES_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "analysis/run_view.h"

// What a run's program and ETRecord say about its events.
//
//   const auto names = NameRun(loaded);
//   const auto facts = DescribeBlocks(loaded.run, index, names->methods());
//   const EventNames& event = names->Of(block.shape, facts[b].method, op.key);
//
// A file names a run only if it is of the run's program and fits its events.

namespace fleetprof {

// What is not known is empty.
struct EventNames {
  // From the program.
  std::string op;                   // "aten::addmm.out"; empty for a delegate.
  std::vector<std::string> shapes;  // "float[1,8]": inputs, then outputs.
  std::string backend;              // Of a delegate call and all inside it.
  // From the ETRecord. An event that stands for several graph nodes has the
  // innermost module and line that they share.
  std::string module;  // "block3.conv"; empty for the model itself.
  std::string source;  // "models/convnet.py:12"
  std::vector<std::string> op_types;  // "aten.convolution.default"

  bool operator==(const EventNames&) const = default;
};

// The names for one layout. Immutable.
class Names {
 public:
  // What the events of a shape are if `method` ran.
  struct Reading {
    std::string method;
    std::optional<uint64_t> planned_memory_bytes;
    absl::flat_hash_map<uint32_t, EventNames> events;  // By key.
  };

  // Names nothing.
  Names() = default;
  // For each shape, one reading for each method that could have run it.
  Names(std::vector<std::vector<Reading>> readings,
        std::vector<std::string> warnings);

  // The method of each shape, for DescribeBlocks. It is empty where several
  // could have run, and the list is empty if no file names the run.
  absl::Span<const std::string> methods() const { return methods_; }

  // The names of the event Layout::keys[key] in a block of that shape. `method`
  // is the block's, or empty; it decides among methods with equal events.
  const EventNames& Of(uint32_t shape, absl::string_view method,
                       uint32_t key) const;

  std::optional<uint64_t> PlannedMemory(uint32_t shape,
                                        absl::string_view method) const;

  // Why a file of the run names nothing.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  const Reading* Choose(uint32_t shape, absl::string_view method) const;

  std::vector<std::vector<Reading>> readings_;
  std::vector<std::string> methods_;
  std::vector<std::string> warnings_;
};

// For a run that no file names.
const std::shared_ptr<const Names>& NoNames();

// Names one run from its attachments. The result is never null. A file that is
// damaged or does not fit is passed over with a warning.
std::shared_ptr<const Names> NameRun(const LoadedRun& loaded);

// INVALID_ARGUMENT, naming the file and the first instruction that differs, if
// one of `attachments` is a program, bundle or ETRecord that is damaged, is of
// another program than the run declares, or does not fit the run's events.
absl::Status CheckFit(const v1::Run& run, const LayoutIndex& index,
                      const std::vector<Attachment>& attachments);

// Names the runs of a scan from their artifacts. Each file is read once, and
// runs with the same layout and files get the same object. For one thread.
class NameCache {
 public:
  explicit NameCache(ArtifactReader reader) : reader_(std::move(reader)) {}

  // As NameRun. It fails only if `reader` does.
  absl::StatusOr<std::shared_ptr<const Names>> For(const RunView& view);

 private:
  // The layout, the hashes of the two files, and whether events may be missing.
  using Key = std::tuple<std::shared_ptr<const LayoutIndex>, std::string,
                         std::string, bool>;

  ArtifactReader reader_;
  absl::flat_hash_map<Key, std::shared_ptr<const Names>> names_;
};

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_NAMES_NAMES_H_
