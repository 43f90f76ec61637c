#ifndef FLEETPROF_ANALYSIS_NAMES_FILES_H_
#define FLEETPROF_ANALYSIS_NAMES_FILES_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "analysis/names/fit.h"
#include "schema/attachment.h"
#include "schema/etrecord/etrecord.h"
#include "schema/program/program.h"

namespace fleetprof {

// A program, a bundle's program or an ETRecord, once read.
struct NamingFile {
  Program program;
  std::vector<ObservedExecution>
      executions;  // One for each of the program's methods.
  EtRecord record;
};

// True for the kinds of artifact that ReadNamingFile takes.
bool IsNamingFile(const v1::Artifact& artifact);

// Every run of a build brings the same files, so they are cached by their hash.
// Safe to call from any thread.
absl::StatusOr<std::shared_ptr<const NamingFile>> ReadNamingFile(
    const Attachment& attachment);

// INVALID_ARGUMENT, naming the file, if one of `attachments` is a damaged
// program, bundle or ETRecord, or an ETRecord of another program among them.
absl::Status CheckNamingFiles(const std::vector<Attachment>& attachments);

}  // namespace fleetprof

#endif  // FLEETPROF_ANALYSIS_NAMES_FILES_H_
