#include "server/attach/service.h"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "analysis/load_run.h"
#include "analysis/names/files.h"
#include "analysis/names/names.h"
#include "analysis/verify/logged.h"
#include "analysis/verify/verdict.h"
#include "base/limits.h"
#include "base/pieces.h"
#include "base/status.h"
#include "base/text.h"
#include "fleetprof/v1/attach.pb.h"
#include "schema/artifacts/kind.h"
#include "schema/program/bundle.h"
#include "schema/validate.h"
#include "server/verify/check_counter.h"
#include "storage/lookup.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

constexpr int kMaxListedRefusals = 100;
// Files are tried on this many of the runs that they serve by hash alone.
constexpr size_t kTriedRuns = 8;
constexpr size_t kMaxRememberedFits = 256;

// Fills in the program that the file's content shows. An extract's is on trust.
absl::Status FindProgram(Attachment* file) {
  v1::Artifact& artifact = file->artifact;
  if (!IsNamingFile(artifact)) artifact.clear_program_sha256();
  if (artifact.kind() == v1::ARTIFACT_KIND_BUNDLE) {
    ASSIGN_OR_RETURN(const Bundle bundle, ReadBundle(file->content.view()));
    if (artifact.program_sha256().empty()) {
      artifact.set_program_sha256(HashPart(file->content, bundle.program));
    }
  } else if (artifact.kind() == v1::ARTIFACT_KIND_PROGRAM &&
             artifact.program_sha256().empty()) {
    artifact.set_program_sha256(artifact.sha256());
  }
  return absl::OkStatus();
}

absl::StatusOr<Attachment> ReadUploaded(ArtifactStore& store,
                                        v1::Artifact artifact) {
  absl::AsciiStrToLower(artifact.mutable_sha256());
  absl::AsciiStrToLower(artifact.mutable_program_sha256());
  RETURN_IF_ERROR(ValidateArtifact(artifact));
  if (artifact.kind() == v1::ARTIFACT_KIND_MODULE) {
    return Invalid(
        "a module is pushed with its recording, and cannot be attached");
  }
  if (artifact.name().empty())
    artifact.set_name(artifact.sha256().substr(0, 12));
  absl::StatusOr<Attachment> file = StoredArtifacts(store)(artifact);
  if (absl::IsNotFound(file.status())) {
    return absl::FailedPreconditionError(artifact.name() +
                                         " has not been uploaded");
  }
  RETURN_IF_ERROR(file.status());
  file->artifact.set_size_bytes(file->content.size());
  RETURN_IF_ERROR(About(artifact.name(), FindProgram(&*file)));
  return file;
}

// One Ingest/Attach call.
class Attacher {
 public:
  Attacher(Store& store, CheckCounter& checks, Call& call)
      : store_(store), checks_(checks), call_(call) {}

  absl::StatusOr<v1::AttachResponse> Attach(
      const v1::AttachRequest& request) && {
    RETURN_IF_ERROR(ReadFiles(request));
    RETURN_IF_ERROR(Pick(request));
    RETURN_IF_ERROR(TryRunsOfProgram());
    RETURN_IF_ERROR(NoteChecks());
    RETURN_IF_ERROR(call_.Alive());
    RETURN_IF_ERROR(
        store_.Attach({answer_.artifacts().begin(), answer_.artifacts().end()},
                      {accepted_.begin(), accepted_.end()}));
    answer_.set_attached_count(accepted_.size());
    if (Has(v1::ARTIFACT_KIND_VELA_DATABASE)) RETURN_IF_ERROR(Reindex());
    CountNewChecks();
    if (answer_.refused_count() > 0) {
      answer_.add_warnings(
          absl::StrCat("the files are not for ",
                       Counted(answer_.refused_count(), "picked run")));
    } else if (accepted_.empty() && answer_.same_program_count() == 0) {
      answer_.add_warnings(
          "no stored run carries this program's hash; pick runs with --where "
          "or --run");
    }
    return std::move(answer_);
  }

 private:
  bool Has(v1::ArtifactKind kind) const {
    return FindAttachment(files_, kind) != nullptr;
  }

  absl::Status ReadFiles(const v1::AttachRequest& request) {
    if (request.artifacts().empty() ||
        std::cmp_greater(request.artifacts_size(), kMaxArtifactsPerRun)) {
      return Invalid("attach from 1 to ", kMaxArtifactsPerRun, " files");
    }
    for (const v1::Artifact& artifact : request.artifacts()) {
      ASSIGN_OR_RETURN(files_.emplace_back(), ReadUploaded(store_, artifact));
      const std::string& program = files_.back().artifact.program_sha256();
      if (program_.empty()) program_ = program;
      if (!program.empty() && program != program_) {
        return Invalid(
            "the files are of different programs; attach one at a time");
      }
    }
    const bool picks = request.has_selection() || !request.run_ids().empty();
    for (Attachment& file : files_) {
      v1::Artifact& artifact = file.artifact;
      if (IsNamingFile(artifact)) artifact.set_program_sha256(program_);
      if (artifact.program_sha256().empty() && !picks) {
        return Invalid(artifact.name(), ": this ",
                       ArtifactKindName(artifact.kind()),
                       " does not say which runs it is for; pick some");
      }
      *answer_.add_artifacts() = artifact;
    }
    return CheckNamingFiles(files_);
  }

  absl::Status Pick(const v1::AttachRequest& request) {
    std::vector<RunFilter> filters;
    if (request.has_selection()) {
      ASSIGN_OR_RETURN(filters.emplace_back(),
                       FilterOf(store_, request.selection()));
    }
    for (const std::string& id : request.run_ids()) {
      ASSIGN_OR_RETURN(const v1::Run run, store_.Find(id));
      filters.push_back({.id = run.id()});
    }
    for (const RunFilter& filter : filters) {
      RETURN_IF_ERROR(StoredRuns(store_, filter,
                                 AliveOf(call_))([this](const RunView& view) {
        if (picked_.insert(view.run.id()).second)
          Judge(view.run.id(), Fit(view));
        return absl::OkStatus();
      }));
      if (picked_.empty()) return Invalid(ExplainNoMatch(store_, filter));
    }
    if (Has(v1::ARTIFACT_KIND_VELA_DATABASE) ||
        Has(v1::ARTIFACT_KIND_DEBUG_BUFFER)) {
      for (const std::string& id : std::exchange(accepted_, {})) {
        RETURN_IF_ERROR(call_.Alive());
        Judge(id, TryInFull(id));
      }
    }
    if (picked_.empty() || !accepted_.empty()) return absl::OkStatus();
    return Invalid(
        picked_.size() == 1 ? ""
                            : "the files are for none of the picked runs; ",
        "run ", answer_.refused(0).id(), ": ", answer_.refused(0).reason());
  }

  void Judge(const std::string& id, const absl::Status& fit) {
    if (fit.ok()) {
      accepted_.insert(id);
      return;
    }
    answer_.set_refused_count(answer_.refused_count() + 1);
    if (answer_.refused_size() == kMaxListedRefusals) return;
    v1::RefusedRun& refused = *answer_.add_refused();
    refused.set_id(id);
    refused.set_reason(std::string(fit.message()));
  }

  absl::Status Fit(const RunView& view) {
    if (fits_.size() == kMaxRememberedFits) fits_.clear();
    const v1::Run& run = view.run;
    const auto [entry, added] = fits_.try_emplace(std::tuple(
        view.index, run.program_sha256(),
        run.failure_count() > 0 || run.context().dropped_events() > 0));
    if (added) entry->second = CheckFit(run, *view.index, files_);
    return entry->second;
  }

  // For files that can be judged only against the payload.
  absl::Status TryInFull(const std::string& id) {
    ASSIGN_OR_RETURN(LoadedRun loaded, LoadStoredRun(store_, id));
    if (Has(v1::ARTIFACT_KIND_VELA_DATABASE))
      RETURN_IF_ERROR(TryDatabase(loaded));
    const Attachment* buffer =
        FindAttachment(files_, v1::ARTIFACT_KIND_DEBUG_BUFFER);
    if (buffer == nullptr) return absl::OkStatus();
    if (loaded.trace.values.empty()) {
      return Invalid(
          buffer->artifact.name(),
          " is no program, bundle, ETRecord or Vela database, and the "
          "run logged no tensors, so it is not its debug buffer");
    }
    loaded.attachments.push_back(*buffer);
    return ReadLogged(loaded, Logged::kEverything, {}).status();
  }

  absl::Status TryDatabase(const LoadedRun& loaded) {
    const v1::Artifact& database =
        FindAttachment(files_, v1::ARTIFACT_KIND_VELA_DATABASE)->artifact;
    v1::Run run = loaded.run;
    *run.add_artifacts() = database;
    if (!loaded.payload.empty()) {
      ASSIGN_OR_RETURN(const LoadedRun again,
                       ReloadRun(std::move(run), loaded.payload, {},
                                 StoredArtifacts(store_)));
      if (*again.trace.layout != *loaded.trace.layout ||
          FindAttachment(loaded.attachments, database.kind()) != nullptr) {
        return absl::OkStatus();
      }
    }
    return Invalid("it has no Ethos-U trace or samples for ", database.name(),
                   " to explain");
  }

  // Counts the runs that the files serve without being picked.
  absl::Status TryRunsOfProgram() {
    if (program_.empty()) return absl::OkStatus();
    std::vector<std::string> newest;
    RETURN_IF_ERROR(
        store_.List({}, Order::kNewestFirst, [&](Sequence, const v1::Run& run) {
          if (run.program_sha256() == program_ &&
              !accepted_.contains(run.id())) {
            answer_.set_same_program_count(answer_.same_program_count() + 1);
            if (newest.size() < kTriedRuns) newest.push_back(run.id());
            if (Has(v1::ARTIFACT_KIND_BUNDLE) && MayHoldOutputs(run)) {
              earlier_checks_.try_emplace(run.id());
            }
          }
          return call_.Alive().ok();
        }));
    if (!accepted_.empty()) return absl::OkStatus();
    absl::Status fit;
    for (const std::string& id : newest) {
      RETURN_IF_ERROR(store_.Scan({.id = id}, [&](const RunView& view) {
        fit = About("run " + id + " has this program's hash", Fit(view));
        return absl::OkStatus();
      }));
      if (fit.ok()) break;
    }
    return fit;
  }

  // A run that was deleted meanwhile, or cannot be read, is not checked.
  v1::Outcome::Check CheckOf(const absl::StatusOr<v1::Run>& run) {
    if (!run.ok()) return v1::Outcome::CHECK_UNSPECIFIED;
    return JudgeOutputs(*run,
                        [this](const std::string& id) {
                          return LoadStoredRun(store_, id);
                        })
        .value_or(OutputVerdict())
        .check;
  }

  absl::Status NoteChecks() {
    if (Has(v1::ARTIFACT_KIND_BUNDLE) || Has(v1::ARTIFACT_KIND_DEBUG_BUFFER)) {
      for (const std::string& id : accepted_) earlier_checks_.try_emplace(id);
    }
    for (auto& [id, check] : earlier_checks_) {
      RETURN_IF_ERROR(call_.Alive());
      check = CheckOf(store_.Find(id));
    }
    return absl::OkStatus();
  }

  // Counts the runs to which the files give a verdict, or another one.
  void CountNewChecks() {
    size_t failed = 0;
    for (const auto& [id, earlier] : earlier_checks_) {
      const absl::StatusOr<v1::Run> run = store_.Find(id);
      const v1::Outcome::Check check = CheckOf(run);
      if (!run.ok() || check == earlier) continue;
      checks_.Count(run->labels(), check);
      failed += check == v1::Outcome::CHECK_FAILED ? 1 : 0;
    }
    if (failed == 0) return;
    answer_.add_warnings(absl::StrCat(
        Counted(failed, "run"),
        " gave other outputs than the bundle expects; see `fleetprof verify`"));
  }

  // It is not cut short, since the runs already have the file.
  absl::Status Reindex() {
    answer_.set_reindexed_count(accepted_.size());
    return Remeasure(store_, {accepted_.begin(), accepted_.end()});
  }

  Store& store_;
  CheckCounter& checks_;
  Call& call_;
  std::vector<Attachment> files_;
  std::string program_;  // Of the files, if they name one.
  std::set<std::string> picked_;
  std::set<std::string> accepted_;
  // By id, for the runs whose outputs the files bear on.
  std::map<std::string, v1::Outcome::Check> earlier_checks_;
  // By all that CheckFit looks at.
  absl::flat_hash_map<
      std::tuple<std::shared_ptr<const LayoutIndex>, std::string, bool>,
      absl::Status>
      fits_;
  v1::AttachResponse answer_;
};

}  // namespace

void AddAttachService(Services& services) {
  services.router.AddUnary<v1::AttachRequest>(
      "Ingest/Attach",
      [&store = services.store, checks = CheckCounter::Of(services)](
          const v1::AttachRequest& request, Call& call) {
        return Attacher(store, *checks, call).Attach(request);
      });
}

}  // namespace fleetprof
