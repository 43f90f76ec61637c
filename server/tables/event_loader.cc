#include "server/tables/event_loader.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "analysis/load_run.h"
#include "base/status.h"
#include "storage/columns.h"
#include "storage/encoded_run.h"
#include "storage/layout_codec.h"
#include "storage/lookup.h"

namespace fleetprof {
namespace {

// All that the events depend on besides their times.
std::string KeyOf(const EncodedRun& encoded) {
  const v1::Run& run = encoded.run;
  std::string key = absl::StrCat(encoded.skeleton.sha256, encoded.layout.sha256,
                                 run.context().dropped_events());
  for (const v1::Artifact& artifact : run.artifacts()) {
    absl::StrAppend(&key, " ", artifact.sha256());
  }
  return key;
}

// False if a span's end is not its start plus its duration: only the reader
// knows what to say of that.
absl::StatusOr<bool> Retime(const EncodedRun& encoded, Trace* trace) {
  const Layout& layout = *trace->layout;
  RETURN_IF_ERROR(
      UnpackDurations(layout, encoded.durations, &trace->durations));
  Positions positions;
  RETURN_IF_ERROR(
      UnpackPositions(layout, trace->durations, encoded.original, &positions));
  trace->starts = std::move(positions.starts);
  for (size_t i = 0; i < trace->starts.size(); ++i) {
    if (positions.ends[i] != trace->starts[i] + trace->durations[i])
      return false;
  }
  return true;
}

// Null unless what is stored of its times reads as the run itself did, which a
// run that an earlier release stored may not.
std::shared_ptr<const LoadedRun> ModelOf(const LoadedRun& loaded,
                                         const EncodedRun& encoded) {
  if (encoded.skeleton.sha256.empty() ||
      EncodeLayout(*loaded.trace.layout) != encoded.layout.data.view()) {
    return nullptr;
  }
  LoadedRun model = {.trace = loaded.trace, .index = loaded.index};
  model.trace.reports.clear();
  model.trace.time_offsets = {};
  model.trace.debug_buffer = {};
  if (!Retime(encoded, &model.trace).value_or(false) ||
      model.trace.starts != loaded.trace.starts ||
      model.trace.durations != loaded.trace.durations) {
    return nullptr;
  }
  return std::make_shared<const LoadedRun>(std::move(model));
}

}  // namespace

absl::StatusOr<LoadedRun> EventLoader::Load(const std::string& id) {
  ASSIGN_OR_RETURN(EncodedRun encoded, store_.ReadEncoded(id));
  RETURN_IF_ERROR(store_.AddProgramArtifacts(&encoded.run));
  std::vector<Attachment> files;
  for (const v1::Artifact& artifact : encoded.run.artifacts()) {
    ASSIGN_OR_RETURN(files.emplace_back(), Read(artifact));
  }
  at_hand_ = std::move(files);

  std::string key = KeyOf(encoded);
  if (const auto model = models_.Find(key)) {
    LoadedRun loaded = *model;
    if (Retime(encoded, &loaded.trace).value_or(false)) {
      loaded.run = std::move(encoded.run);
      loaded.attachments = at_hand_;
      return loaded;
    }
  }
  ASSIGN_OR_RETURN(
      LoadedRun loaded,
      LoadEncodedRun(encoded, [this](const v1::Artifact& artifact) {
        return Read(artifact);
      }));
  if (auto model = ModelOf(loaded, encoded)) {
    // Decoded, a dump takes about twice its size.
    models_.Put(std::move(key), std::move(model), 2 * loaded.payload.size());
  }
  return loaded;
}

absl::StatusOr<Attachment> EventLoader::Read(const v1::Artifact& artifact) {
  const auto known = AmongAttachments(at_hand_, artifact);
  if (known.ok()) return Attachment{artifact, known->content};
  return StoredArtifacts(store_)(artifact);
}

}  // namespace fleetprof
