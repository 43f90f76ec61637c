#ifndef FLEETPROF_SERVER_INGEST_INGESTER_H_
#define FLEETPROF_SERVER_INGEST_INGESTER_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "fleetprof/v1/ingest.pb.h"
#include "server/access/quotas.h"
#include "server/ingest/known_dumps.h"
#include "server/metrics/server_metrics.h"
#include "server/services.h"

namespace fleetprof {

// Takes pushed runs from their bytes to the store, whichever way they came.
// Safe to call from any thread.
class Ingester {
 public:
  using Done = std::function<void(absl::StatusOr<v1::PushResponse>)>;

  // What is kept of a run until the store has answered.
  struct Receipt {
    Pool::Lease memory;
    absl::Status failure;  // If it never got as far as the store.
    std::vector<std::function<void()>> if_new;
    std::vector<std::string> warnings;
    std::string device;
    std::string source_name;
  };

  // A run whose payload is arriving. After a failure the rest is discarded.
  class Upload {
   public:
    void Append(std::string piece);
    const absl::Status& failure() const { return receipt_.failure; }

   private:
    friend class Ingester;
    Upload(v1::PushRequest run, Pool::Lease memory);
    void Fail(absl::Status failure);

    v1::PushRequest run_;
    std::string payload_;
    Receipt receipt_;
  };

  Ingester(Services& services, IngestMetrics& metrics, RateLimit& rate,
           size_t max_bytes_in_flight, size_t threads);

  // `run` holds the first piece of its payload, or all of it.
  Upload Begin(v1::PushRequest run, const Caller& caller);
  // Counts one more run of a stream against its sender's rate.
  void Charge(Upload* upload, const Caller& caller);
  // Decodes the run and queues it for the store. `done` is called once it is
  // synced or refused, on this thread or one of workers().
  void Submit(Upload upload, Done done);

  // The same, and waits.
  absl::StatusOr<v1::PushResponse> Store(Upload upload);

  // The threads on which pushes should be taken.
  Workers& workers() { return workers_; }

 private:
  absl::StatusOr<EncodedRun> Encode(Upload& upload);
  absl::StatusOr<v1::PushResponse> Finish(Receipt& receipt,
                                          absl::StatusOr<PutResult> stored);

  Services& services_;
  IngestMetrics& metrics_;
  RateLimit& rate_;
  Pool memory_;
  KnownDumps known_dumps_;
  Workers workers_;
};

// Gives `labels` the device that the caller's token is tied to, if any.
// PERMISSION_DENIED if they name another.
absl::Status BindDevice(
    const Caller& caller,
    google::protobuf::Map<std::string, std::string>* labels);

}  // namespace fleetprof

#endif  // FLEETPROF_SERVER_INGEST_INGESTER_H_
