#include "server/ingest/ingester.h"

#include <algorithm>
#include <exception>
#include <future>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "analysis/names/names.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/status.h"
#include "base/text.h"
#include "schema/validate.h"
#include "storage/lookup.h"
#include "storage/samples.h"

namespace fleetprof {
namespace {

// Of methods, programs and phases in one run.
constexpr int kMaxLatencies = 10'000;

absl::Status RequireIdentity(const v1::PushRequest& run, bool has_payload) {
  if (has_payload || !run.inference_times_ns().empty() || !run.id().empty() ||
      !run.context().launch_id().empty() ||
      run.context().outcome().result() != v1::Outcome::RESULT_FAILED) {
    return absl::OkStatus();
  }
  return Invalid(
      "a run that is only a failure needs an id or a launch id, since nothing "
      "else tells it from the next one");
}

// Maps those that can bear on the run. None is read until that is needed.
absl::Status FindArtifact(ArtifactStore& store, v1::Artifact& artifact,
                          std::vector<Attachment>* files) {
  ASSIGN_OR_RETURN(const uint64_t bytes, store.ArtifactSize(artifact.sha256()));
  artifact.set_size_bytes(bytes);
  if (artifact.kind() == v1::ARTIFACT_KIND_MODULE) return absl::OkStatus();
  ASSIGN_OR_RETURN(files->emplace_back(), StoredArtifacts(store)(artifact));
  return absl::OkStatus();
}

absl::Status FindArtifacts(ArtifactStore& store, Submission* submission) {
  for (v1::Artifact& artifact : *submission->run.mutable_artifacts()) {
    const absl::Status found =
        FindArtifact(store, artifact, &submission->attachments);
    if (absl::IsNotFound(found) || absl::IsDataLoss(found)) {
      return absl::FailedPreconditionError(absl::StrCat(
          found.message(), "; upload it with UploadArtifact first"));
    }
    RETURN_IF_ERROR(found);
  }
  return absl::OkStatus();
}

// A program's files may have come long before its run. One that cannot be read
// now is left out, and the run is then measured again when it is asked about.
void AddProgramFiles(ArtifactStore& store, LoadedRun* loaded) {
  if (loaded->run.program_sha256().empty()) return;
  v1::Run served = loaded->run;
  if (!store.AddProgramArtifacts(&served).ok()) return;
  std::vector<Attachment> files;
  for (const v1::Artifact& artifact : served.artifacts()) {
    if (!BearsOnSamples(served, artifact) && loaded->trace.values.empty())
      continue;
    const auto own = std::ranges::find(
        loaded->attachments, artifact.sha256(),
        [](const Attachment& file) { return file.artifact.sha256(); });
    absl::StatusOr<Attachment> file = own == loaded->attachments.end()
                                          ? StoredArtifacts(store)(artifact)
                                          : *own;
    if (!file.ok()) return;
    files.push_back(*std::move(file));
  }
  loaded->run = std::move(served);
  loaded->attachments = std::move(files);
}

// A run that came again with other files is read with all of them.
absl::Status ReadWithAllFiles(Store& store, v1::Run* run) try {
  RETURN_IF_ERROR(Remeasure(store, {run->id()}));
  ASSIGN_OR_RETURN(*run, store.Find(run->id()));
  return absl::OkStatus();
} catch (const std::exception& error) {
  return absl::InternalError(error.what());
}

}  // namespace

absl::Status BindDevice(const Caller& caller, Labels* labels) {
  if (caller.device.empty()) return absl::OkStatus();
  std::string& device = (*labels)["device"];
  if (device.empty()) device = caller.device;
  if (device == caller.device) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("the token is for the device ", caller.device, ", not for ",
                   Shorten(device, kMaxLabelValueBytes)));
}

Ingester::Upload::Upload(v1::PushRequest run, Pool::Lease memory)
    : run_(std::move(run)), receipt_{.memory = std::move(memory)} {}

void Ingester::Upload::Fail(absl::Status failure) {
  if (failure.ok() || !receipt_.failure.ok()) return;
  receipt_.failure = std::move(failure);
  std::string().swap(payload_);
  receipt_.memory.Release();
}

void Ingester::Upload::Append(std::string piece) {
  if (payload_.size() + piece.size() > kMaxRunBytes) {
    Fail(Invalid("the run is larger than the limit of ",
                 FormatBytes(kMaxRunBytes)));
  }
  if (failure().ok()) Fail(receipt_.memory.Grow(piece.size()));
  if (!failure().ok()) return;
  if (payload_.empty()) {
    payload_ = std::move(piece);
  } else {
    payload_ += piece;
  }
}

Ingester::Ingester(Services& services, IngestMetrics& metrics, RateLimit& rate,
                   size_t max_bytes_in_flight, size_t threads)
    : services_(services),
      metrics_(metrics),
      rate_(rate),
      memory_(max_bytes_in_flight, "bytes in flight"),
      known_dumps_(std::max(2U, std::thread::hardware_concurrency()) + 1),
      workers_(threads, Workers::Manner::kPatient) {}

Ingester::Upload Ingester::Begin(v1::PushRequest run, const Caller& caller) {
  std::string first_piece = std::move(*run.mutable_payload());
  run.clear_payload();
  Upload upload(std::move(run), Pool::Lease(memory_, caller.client));
  upload.Fail(BindDevice(caller, upload.run_.mutable_labels()));
  upload.Fail(NormalizeRun(&upload.run_));
  if (upload.failure().ok()) {
    upload.receipt_.device = Label(upload.run_.labels(), "device");
    upload.receipt_.source_name = upload.run_.source_name();
    upload.Fail(upload.receipt_.memory.Grow(upload.run_.ByteSizeLong()));
  }
  upload.Append(std::move(first_piece));
  return upload;
}

void Ingester::Charge(Upload* upload, const Caller& caller) {
  upload->Fail(rate_.Take(caller.client, absl::Now()));
}

absl::StatusOr<EncodedRun> Ingester::Encode(Upload& upload) {
  RETURN_IF_ERROR(RequireIdentity(upload.run_, !upload.payload_.empty()));
  Submission submission = {.run = std::move(upload.run_),
                           .payload = Bytes(std::move(upload.payload_))};
  RETURN_IF_ERROR(FindArtifacts(services_.store, &submission));
  ASSIGN_OR_RETURN(auto read, known_dumps_.Read(std::move(submission)));
  auto& [loaded, encoded] = read;
  RETURN_IF_ERROR(CheckFit(loaded.run, *loaded.index, loaded.attachments));
  if (loaded.run.latencies_size() > kMaxLatencies) {
    return Invalid("the run has more than the limit of ",
                   FormatCount(kMaxLatencies),
                   " different methods, programs and phases");
  }
  AddProgramFiles(services_.store, &loaded);
  const RunSamples samples = Measure(loaded);
  SetSamples(samples, &encoded);
  Receipt& receipt = upload.receipt_;
  for (const RunObserver& observer : services_.observers) {
    if (auto action = observer(loaded, samples)) {
      receipt.if_new.push_back(std::move(action));
    }
  }
  receipt.warnings = std::move(loaded.trace.warnings);
  return std::move(encoded);
}

void Ingester::Submit(Upload upload, Done done) {
  absl::StatusOr<EncodedRun> encoded =
      upload.failure().ok() ? Encode(upload) : upload.failure();
  if (!encoded.ok()) return done(Finish(upload.receipt_, encoded.status()));
  services_.store.StartPut(
      *std::move(encoded),
      [this, receipt = std::make_shared<Receipt>(std::move(upload.receipt_)),
       done = std::move(done)](absl::StatusOr<PutResult> stored) mutable {
        workers_.Run([this, receipt = std::move(receipt),
                      done = std::move(done),
                      stored = std::move(stored)]() mutable {
          done(Finish(*receipt, std::move(stored)));
        });
      });
}

absl::StatusOr<v1::PushResponse> Ingester::Store(Upload upload) {
  auto promise =
      std::make_shared<std::promise<absl::StatusOr<v1::PushResponse>>>();
  auto stored = promise->get_future();
  Submit(std::move(upload), [promise = std::move(promise)](auto result) {
    promise->set_value(std::move(result));
  });
  return stored.get();
}

absl::StatusOr<v1::PushResponse> Ingester::Finish(
    Receipt& receipt, absl::StatusOr<PutResult> stored) {
  using Result = IngestMetrics::Result;
  receipt.memory.Release();
  if (stored.ok() && stored->gained_artifacts) {
    const absl::Status read = ReadWithAllFiles(services_.store, &stored->run);
    if (!read.ok()) stored = read;
  }
  if (!stored.ok()) {
    const absl::Status& status = stored.status();
    const bool refused =
        !absl::IsUnavailable(status) && !absl::IsResourceExhausted(status);
    metrics_.CountRun(refused ? Result::kRefused : Result::kError, 0);
    if (refused) {
      LogWarning("run refused", {{"device", receipt.device},
                                 {"file", receipt.source_name},
                                 {"reason", status.message()}});
    }
    return status;
  }
  metrics_.CountRun(stored->duplicate ? Result::kDuplicate : Result::kAccepted,
                    stored->run.payload_bytes());
  if (!stored->duplicate) {
    for (const auto& action : receipt.if_new) action();
  }
  v1::PushResponse response;
  response.set_duplicate(stored->duplicate);
  *response.mutable_run() = std::move(stored->run);
  for (const std::string& warning : receipt.warnings) {
    response.add_warnings(ToValidUtf8(warning));
  }
  return response;
}

}  // namespace fleetprof
