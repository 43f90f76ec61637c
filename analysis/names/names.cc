#include "analysis/names/names.h"

#include <utility>

#include "absl/strings/match.h"
#include "analysis/load_run.h"
#include "analysis/names/files.h"
#include "analysis/names/namer.h"
#include "base/status.h"

namespace fleetprof {
namespace {

template <typename T>
void KeepIfEqual(const T& other, T* value) {
  if (*value != other) *value = T();
}

// What holds whichever of `readings` is right.
Names::Reading CommonTo(const std::vector<Names::Reading>& readings) {
  Names::Reading common = readings.front();
  common.method.clear();
  for (const Names::Reading& reading : readings) {
    KeepIfEqual(reading.planned_memory_bytes, &common.planned_memory_bytes);
    for (auto& [key, names] : common.events) {
      const auto found = reading.events.find(key);
      if (found == reading.events.end()) {
        names = {};
        continue;
      }
      const EventNames& other = found->second;
      KeepIfEqual(other.op, &names.op);
      KeepIfEqual(other.shapes, &names.shapes);
      KeepIfEqual(other.backend, &names.backend);
      KeepIfEqual(other.module, &names.module);
      KeepIfEqual(other.source, &names.source);
      KeepIfEqual(other.op_types, &names.op_types);
    }
  }
  return common;
}

Losses LossesOf(const v1::Run& run) {
  return {
      .events = run.context().dropped_events() > 0 || run.failure_count() > 0,
      .ends_of_names = absl::StrContains(run.format(), "raw") ||
                       absl::StrContains(run.format(), "legacy")};
}

// The files that name a run: the last of each kind. A program is quicker to
// read than a bundle.
struct ChosenFiles {
  void Offer(const v1::Run& run, const v1::Artifact& artifact) {
    if (!IsNamingFile(artifact) || !CheckSameProgram(run, artifact).ok())
      return;
    if (artifact.kind() == v1::ARTIFACT_KIND_ETRECORD) {
      record = &artifact;
    } else if (program == nullptr ||
               program->kind() == v1::ARTIFACT_KIND_BUNDLE ||
               artifact.kind() == v1::ARTIFACT_KIND_PROGRAM) {
      program = &artifact;
    }
  }

  const v1::Artifact* program = nullptr;
  const v1::Artifact* record = nullptr;
};

absl::Status AddFile(const Attachment& attachment, Namer* namer,
                     std::vector<std::string>* warnings) {
  const v1::Artifact& artifact = attachment.artifact;
  ASSIGN_OR_RETURN(const auto file, ReadNamingFile(attachment));
  const bool is_record = artifact.kind() == v1::ARTIFACT_KIND_ETRECORD;
  if (is_record && file->record.methods.empty()) {
    warnings->push_back(artifact.name() +
                        " maps no instruction to its graph, so it names "
                        "nothing; generate it with the ExecuTorch program");
    return absl::OkStatus();
  }
  return About(
      absl::StrCat(
          artifact.name().empty() ? artifact.sha256() : artifact.name(),
          " does not fit the run"),
      is_record ? namer->AddRecord(file->record) : namer->AddProgram(*file));
}

// A program comes before an ETRecord.
std::shared_ptr<const Names> NameFrom(const v1::Run& run,
                                      const LayoutIndex& index,
                                      const std::vector<Attachment>& files) {
  Namer namer(index, LossesOf(run));
  std::vector<std::string> warnings;
  for (const Attachment& file : files) {
    const absl::Status added = AddFile(file, &namer, &warnings);
    if (!added.ok()) warnings.emplace_back(added.message());
  }
  return std::make_shared<const Names>(namer.TakeReadings(),
                                       std::move(warnings));
}

}  // namespace

Names::Names(std::vector<std::vector<Reading>> readings,
             std::vector<std::string> warnings)
    : readings_(std::move(readings)), warnings_(std::move(warnings)) {
  methods_.reserve(readings_.size());
  for (std::vector<Reading>& possible : readings_) {
    if (possible.size() > 1) possible.push_back(CommonTo(possible));
    methods_.push_back(possible.empty() ? "" : possible.back().method);
  }
}

const Names::Reading* Names::Choose(uint32_t shape,
                                    absl::string_view method) const {
  if (shape >= readings_.size() || readings_[shape].empty()) return nullptr;
  for (const Reading& reading : readings_[shape]) {
    if (reading.method == method) return &reading;
  }
  return &readings_[shape].back();
}

const EventNames& Names::Of(uint32_t shape, absl::string_view method,
                            uint32_t key) const {
  static const EventNames& unknown = *new EventNames;
  const Reading* reading = Choose(shape, method);
  if (reading == nullptr) return unknown;
  const auto found = reading->events.find(key);
  return found == reading->events.end() ? unknown : found->second;
}

std::optional<uint64_t> Names::PlannedMemory(uint32_t shape,
                                             absl::string_view method) const {
  const Reading* reading = Choose(shape, method);
  return reading == nullptr ? std::nullopt : reading->planned_memory_bytes;
}

const std::shared_ptr<const Names>& NoNames() {
  static const auto& none =
      *new std::shared_ptr<const Names>(std::make_shared<Names>());
  return none;
}

std::shared_ptr<const Names> NameRun(const LoadedRun& loaded) {
  ChosenFiles chosen;
  for (const Attachment& attachment : loaded.attachments) {
    chosen.Offer(loaded.run, attachment.artifact);
  }
  std::vector<Attachment> files;
  for (const v1::Artifact* artifact : {chosen.program, chosen.record}) {
    for (const Attachment& attachment : loaded.attachments) {
      if (&attachment.artifact == artifact) files.push_back(attachment);
    }
  }
  return files.empty() ? NoNames() : NameFrom(loaded.run, *loaded.index, files);
}

absl::Status CheckFit(const v1::Run& run, const LayoutIndex& index,
                      const std::vector<Attachment>& attachments) {
  for (const Attachment& attachment : attachments) {
    if (!IsNamingFile(attachment.artifact)) continue;
    RETURN_IF_ERROR(CheckSameProgram(run, attachment.artifact));
    Namer namer(index, LossesOf(run));
    std::vector<std::string> warnings;
    RETURN_IF_ERROR(AddFile(attachment, &namer, &warnings));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Names>> NameCache::For(
    const RunView& view) {
  ChosenFiles chosen;
  for (const v1::Artifact& artifact : view.run.artifacts()) {
    chosen.Offer(view.run, artifact);
  }
  if (chosen.program == nullptr && chosen.record == nullptr) {
    return NoNames();
  }
  std::shared_ptr<const Names>& names = names_[Key(
      view.index, chosen.program == nullptr ? "" : chosen.program->sha256(),
      chosen.record == nullptr ? "" : chosen.record->sha256(),
      LossesOf(view.run).events)];
  if (names == nullptr) {
    std::vector<Attachment> files;
    for (const v1::Artifact* artifact : {chosen.program, chosen.record}) {
      if (artifact == nullptr) continue;
      ASSIGN_OR_RETURN(files.emplace_back(), reader_(*artifact));
    }
    names = NameFrom(view.run, *view.index, files);
  }
  return names;
}

}  // namespace fleetprof
