#include "storage/sql/store.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "proto/values.h"
#include "storage/sql/accounts.h"
#include "storage/sql/artifacts.h"
#include "storage/sql/build_reader.h"
#include "storage/sql/builds.h"
#include "storage/sql/bulk.h"
#include "storage/sql/capacity.h"
#include "storage/sql/commits.h"
#include "storage/sql/engine.h"
#include "storage/sql/labels.h"
#include "storage/sql/policy.h"
#include "storage/sql/reader.h"
#include "storage/sql/regressions.h"
#include "storage/sql/summaries.h"
#include "storage/sql/summary_writer.h"
#include "storage/sql/tokens.h"
#include "storage/sql/upkeep.h"
#include "storage/sql/watch.h"

namespace fleetprof::sql {
namespace {

// Connections that a server holds to a shared database, besides the writer's.
// Scans have their own, so that slow queries never hold up a push.
constexpr size_t kSharedScans = 8;
constexpr size_t kSharedLookups = 4;
constexpr size_t kRowsPerCommit = 500;
// How soon a follower hears of a run that another server stored.
constexpr absl::Duration kPollInterval = absl::Milliseconds(100);
// Listing a bucket is slow, so it is done this many times in an orphan's life.
constexpr int kSweepsPerAge = 4;

class SqlStore : public Store {
 public:
  SqlStore(StoreOptions options, OwnFolder folder,
           std::unique_ptr<Engine> engine, Traits traits)
      : options_(std::move(options)),
        folder_(std::move(folder)),
        engine_(std::move(engine)),
        traits_(traits),
        committer_(Connect(Access::kWrite), engine_->disk(),
                   options_.on_commit),
        scans_(Connect(Access::kRead), traits.shared ? kSharedScans : SIZE_MAX),
        lookups_(Connect(Access::kRead),
                 traits.shared ? kSharedLookups : SIZE_MAX) {
    if (!traits.shared) return;
    watch_.emplace([this] {
      RETURN_IF_ERROR(ReadNewest());
      return engine_->blobs().Probe();
    });
  }

  void StartPut(EncodedRun run, PutCallback done) override {
    Arrival arrival = {.encoded = std::move(run), .done = std::move(done)};
    absl::Status ready = capacity_.AdmitRun(arrival.encoded);
    if (ready.ok()) ready = Prepare(&arrival);
    if (!ready.ok()) return arrival.done(ready);
    committer_.Submit(std::move(arrival));
  }

  absl::Status Reindex(std::vector<EncodedRun> runs) override {
    if (runs.empty()) return absl::OkStatus();
    std::vector<Arrival> arrivals(runs.size());
    for (size_t i = 0; i < runs.size(); ++i) {
      arrivals[i].encoded = std::move(runs[i]);
      RETURN_IF_ERROR(Prepare(&arrivals[i]));
    }
    return WriteOrRefuse([&](Transaction& transaction, absl::Status* refusal) {
      return sql::Reindex(transaction, arrivals, refusal);
    });
  }

  absl::Status Attach(const std::vector<v1::Artifact>& artifacts,
                      const std::vector<std::string>& run_ids) override {
    const Artifacts files(artifacts.begin(), artifacts.end());
    RETURN_IF_ERROR(capacity_.AdmitAttachments(files, run_ids));
    size_t first = 0;
    do {
      const auto some = absl::MakeSpan(run_ids).subspan(first, kRowsPerCommit);
      RETURN_IF_ERROR(
          WriteOrRefuse([&](Transaction& transaction, absl::Status* refusal) {
            return sql::Attach(transaction, files, some, refusal);
          }));
      first += kRowsPerCommit;
    } while (first < run_ids.size());
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Run> Find(const std::string& id) override {
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return Reader(*connection).Find(id);
  }

  absl::Status AddProgramArtifacts(v1::Run* run) override {
    if (run->program_sha256().empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return Reader(*connection).AddProgramArtifacts(run);
  }

  absl::StatusOr<std::vector<v1::Artifact>> ProgramArtifacts() override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return ReadProgramArtifacts(*connection);
  }

  absl::StatusOr<EncodedRun> ReadEncoded(const std::string& id) override {
    return bulk_.ReadRun(id);
  }

  absl::Status List(const RunFilter& filter, Order order,
                    const RunListener& listener) override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return Reader(*connection).List(filter, order, listener);
  }

  absl::Status Scan(const RunFilter& filter,
                    const RunVisitor& visitor) override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return Reader(*connection).Scan(filter, layouts_, visitor);
  }

  absl::StatusOr<std::vector<std::string>> LabelValues(
      const LabelQuery& query) override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return ReadLabelValues(*connection, query);
  }

  absl::StatusOr<int64_t> Count(const RunFilter& filter) override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return Reader(*connection).Count(filter);
  }

  Sequence WaitForRuns(Sequence after, absl::Duration timeout) override {
    const absl::Time deadline = absl::Now() + timeout;
    while (true) {
      const bool failed = !ReadNewest().ok();
      const Sequence newest = last_newest_;
      if (newest > after || absl::Now() >= deadline) return newest;
      const absl::Time next = std::min(deadline, absl::Now() + kPollInterval);
      if (failed) absl::SleepFor(next - absl::Now());
      committer_.WaitForRuns(after, next);
    }
  }

  absl::StatusOr<uint64_t> RunsRevision() override {
    ASSIGN_OR_RETURN(const State state, LookUp(State::Read));
    return state.newest + state.edits;
  }

  absl::StatusOr<std::vector<Strand>> Strands(
      const std::vector<std::string>& branches,
      const Selector& selector) override {
    return LookUp(ReadStrands, branches, selector);
  }

  absl::StatusOr<std::vector<CohortPart>> Parts(
      const std::vector<CohortKey>& cohorts) override {
    return LookUp(ReadParts, cohorts);
  }

  absl::Status ListParts(
      const RunFilter& filter,
      const std::function<bool(const CohortPart&)>& visit) override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return sql::ListParts(*connection, filter, visit);
  }

  absl::StatusOr<std::map<std::string, int64_t>> BuildTouches(
      const std::string& branch) override {
    return LookUp(ReadBuildTouches, branch);
  }

  absl::StatusOr<std::vector<DeviceRuns>> RunsByDevice() override {
    return LookUp(ReadDeviceRuns);
  }

  absl::StatusOr<std::vector<Summary>> ReadSummaries(
      SummaryKind kind, const std::vector<CohortKey>& keys) override {
    return LookUp(sql::ReadSummaries, kind, keys);
  }

  void KeepSummaries(SummaryKind kind,
                     std::vector<Summary> summaries) override {
    if (Health().ok()) summaries_.Keep(kind, std::move(summaries));
  }

  absl::StatusOr<int64_t> Recount() override {
    int64_t runs = 0;
    RETURN_IF_ERROR(
        committer_.Run([&runs](Transaction& transaction) -> absl::Status {
          RETURN_IF_ERROR(transaction.Settle());
          ASSIGN_OR_RETURN(runs, sql::Recount(transaction.connection(),
                                              transaction.state()));
          return absl::OkStatus();
        }));
    return runs;
  }

  absl::Status ListSamples(const RunFilter& filter,
                           const SampleListener& listener) override {
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    return Reader(*connection).ListSamples(filter, listener);
  }

  absl::StatusOr<Sequence> FirstRunNotMeasuredBy(uint32_t version) override {
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return Reader(*connection).FirstRunNotMeasuredBy(version);
  }

  absl::StatusOr<std::vector<Build>> Builds() override {
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return builds_.Builds(*connection);
  }

  absl::StatusOr<std::shared_ptr<const BuildOrder>> OrderOfBuilds() override {
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return builds_.OrderOfBuilds(*connection);
  }

  absl::Status RecordBuilds(const std::vector<Build>& builds) override {
    return InSteps(builds, [](Transaction& transaction, const auto& some) {
      BuildRows rows;
      for (const Build& build : some) rows.See(build);
      return rows.Write(transaction.connection());
    });
  }

  absl::StatusOr<std::shared_ptr<const CommitGraph>> Commits() override {
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return commits_.Read(*connection);
  }

  absl::Status RecordCommits(const std::vector<v1::Commit>& commits) override {
    return InSteps(commits, [](Transaction& transaction, const auto& some) {
      RETURN_IF_ERROR(WriteCommits(transaction.connection(), some));
      return RaiseBuildsRevision(transaction.connection());
    });
  }

  absl::StatusOr<uint64_t> BuildsRevision() override {
    return LookUp(ReadBuildsRevision);
  }

  absl::StatusOr<StoredRegressions> Regressions() override {
    return LookUp(ReadRegressions);
  }

  absl::Status PutRegressions(const std::vector<v1::Regression>& records,
                              uint64_t revision) override {
    return WriteOrRefuse([&](Transaction& transaction, absl::Status* refusal) {
      return WriteRegressions(transaction.connection(), records, revision,
                              refusal);
    });
  }

  absl::StatusOr<StoredPolicy> Policy() override { return LookUp(ReadPolicy); }

  absl::Status SetPolicy(const std::string& text) override {
    return committer_.Run([&](Transaction& transaction) {
      return WritePolicy(transaction.connection(), {text, absl::Now()});
    });
  }

  absl::Status AdoptPolicy(const StoredPolicy& policy) override {
    return committer_.Run([&](Transaction& transaction) -> absl::Status {
      ASSIGN_OR_RETURN(const auto own, ReadPolicy(transaction.connection()));
      if (own.set_time >= policy.set_time) return absl::OkStatus();
      return WritePolicy(transaction.connection(), policy);
    });
  }

  absl::StatusOr<UnusedArtifacts> DropUnusedArtifacts(
      absl::Time uploaded_before, uint64_t wanted_bytes) override {
    const absl::MutexLock lock(&upkeep_mu_);
    return upkeep_.DropWaiting(uploaded_before, wanted_bytes);
  }

  absl::StatusOr<std::unique_ptr<ArtifactWriter>> NewArtifact() override {
    RETURN_IF_ERROR(Health());
    return bulk_.NewArtifact(capacity_);
  }

  absl::StatusOr<Bytes> ReadArtifact(const std::string& sha256) override {
    return bulk_.ReadArtifact(sha256);
  }

  absl::StatusOr<uint64_t> ArtifactSize(const std::string& sha256) override {
    return bulk_.ArtifactSize(sha256);
  }

  void RecordHeartbeat(const v1::HeartbeatRequest& heartbeat, absl::Time now,
                       std::function<void(absl::Status)> done) override {
    v1::DeviceContact contact;
    contact.set_device(Label(heartbeat.labels(), "device"));
    contact.set_device_type(Label(heartbeat.labels(), "device_type"));
    *contact.mutable_last_seen() = ToTimestamp(now);
    *contact.mutable_heartbeat() = heartbeat;
    committer_.Post(
        [contact = std::move(contact)](Transaction& transaction) {
          transaction.devices().See(contact);
          return absl::OkStatus();
        },
        std::move(done));
  }

  absl::Status RecordContacts(
      const std::vector<v1::DeviceContact>& contacts) override {
    return InSteps(contacts, [](Transaction& transaction, const auto& some) {
      for (const v1::DeviceContact& contact : some) {
        transaction.devices().See(contact);
      }
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::vector<v1::DeviceContact>> Devices() override {
    return LookUp(ReadDevices);
  }

  absl::Status Retire(const std::vector<v1::DeviceContact>& devices) override {
    std::vector<v1::DeviceContact> marks;
    for (const v1::DeviceContact& device : devices) {
      v1::DeviceContact& mark = marks.emplace_back();
      mark.set_device(device.device());
      *mark.mutable_last_seen() = device.last_seen();
      mark.set_retired(true);
    }
    return RecordContacts(marks);
  }

  absl::Status ForgetDevices(const std::vector<std::string>& devices) override {
    if (devices.empty()) return absl::OkStatus();
    return committer_.Free([&](Transaction& transaction) {
      RETURN_IF_ERROR(transaction.Settle());
      return DeleteDevices(transaction.connection(), devices);
    });
  }

  absl::Status PutToken(const std::string& sha256,
                        const v1::Token& token) override {
    return WriteOrRefuse([&](Transaction& transaction, absl::Status* refusal) {
      return WriteToken(transaction, sha256, token, refusal);
    });
  }

  absl::StatusOr<TokenChanges> TokensSince(uint64_t mark) override {
    return LookUp(ReadTokens, mark);
  }

  absl::Status Delete(const std::vector<Sequence>& runs) override {
    return upkeep_.Delete(runs);
  }

  absl::Status Reclaim(absl::Time forget_before) override {
    const absl::MutexLock lock(&upkeep_mu_);
    RETURN_IF_ERROR(upkeep_.DropUnused(forget_before));
    if (const absl::Time now = absl::Now(); now >= next_sweep_) {
      RETURN_IF_ERROR(upkeep_.Sweep(now - options_.orphan_age));
      next_sweep_ = now + options_.orphan_age / kSweepsPerAge;
    }
    return engine_->Shrink(committer_);
  }

  absl::StatusOr<int64_t> BackUp(const std::string& folder) override {
    const absl::MutexLock lock(&upkeep_mu_);
    return engine_->BackUp(*this, folder);
  }

  absl::StatusOr<std::vector<std::string>> CheckIndex() override {
    engine_->blobs().DropCopies();  // The check goes on to read them.
    ASSIGN_OR_RETURN(const auto connection, scans_.Begin());
    ASSIGN_OR_RETURN(auto problems, engine_->Check(*connection));
    if (!problems.empty()) return problems;
    return CheckCounts(*connection);
  }

  StoreSize Size() override { return capacity_.Size(); }

  absl::StatusOr<uint64_t> SizeWithOnly(
      const std::vector<RunFilter>& kept) override {
    return capacity_.SizeWithOnly(kept);
  }

  absl::Status Health() override {
    RETURN_IF_ERROR(Reachable());
    return committer_.Health();
  }

 private:
  // What `read` gives on a connection for short reads.
  template <typename Read, typename... Arguments>
  std::invoke_result_t<Read, Connection&, const Arguments&...> LookUp(
      Read read, const Arguments&... arguments) {
    ASSIGN_OR_RETURN(const auto connection, lookups_.Begin());
    return read(*connection, arguments...);
  }

  Connector Connect(Access access) {
    return [this, access] { return engine_->Connect(access); };
  }

  absl::Status Reachable() {
    return watch_ ? watch_->Health() : absl::OkStatus();
  }

  absl::Status Prepare(Arrival* arrival) {
    RETURN_IF_ERROR(Reachable());
    return traits_.offloads ? AsUnavailable(bulk_.Offload(arrival))
                            : absl::OkStatus();
  }

  absl::Status ReadNewest() {
    ASSIGN_OR_RETURN(const State state, LookUp(State::Read));
    for (Sequence known = last_newest_;
         known < state.newest &&
         !last_newest_.compare_exchange_weak(known, state.newest);) {
    }
    return absl::OkStatus();
  }

  absl::Status WriteOrRefuse(
      const std::function<absl::Status(Transaction&, absl::Status*)>& write) {
    absl::Status refusal;
    RETURN_IF_ERROR(committer_.Run([&](Transaction& transaction) {
      return write(transaction, &refusal);
    }));
    return refusal;
  }

  // Gives `write` the items a few at a time, so that runs are stored between.
  template <typename Item, typename Write>
  absl::Status InSteps(const std::vector<Item>& items, const Write& write) {
    for (size_t first = 0; first < items.size(); first += kRowsPerCommit) {
      RETURN_IF_ERROR(committer_.Run([&](Transaction& transaction) {
        return write(transaction,
                     absl::MakeSpan(items).subspan(first, kRowsPerCommit));
      }));
    }
    return absl::OkStatus();
  }

  const StoreOptions options_;
  const OwnFolder folder_;
  const std::unique_ptr<Engine> engine_;
  const Traits traits_;
  // Closes after the readers, since only SQLite's last to close empties the
  // log.
  Committer committer_;
  Pool scans_;
  Pool lookups_;
  LayoutCache layouts_;
  CommitReader commits_;
  BuildReader builds_{commits_};
  Capacity capacity_{options_, *engine_, lookups_, scans_};
  SummaryWriter summaries_{committer_, capacity_};
  Bulk bulk_{engine_->blobs(), committer_, lookups_, folder_.scratch};
  Upkeep upkeep_{engine_->blobs(), committer_, lookups_};
  // Held throughout, so that no blob goes while a backup needs it.
  absl::Mutex upkeep_mu_;
  absl::Time next_sweep_ ABSL_GUARDED_BY(upkeep_mu_);
  std::atomic<Sequence> last_newest_ = 0;
  std::optional<Watch> watch_;
};

}  // namespace

std::unique_ptr<Store> Store::Make(StoreOptions options, OwnFolder folder,
                                   std::unique_ptr<Engine> engine,
                                   Traits traits) {
  return std::make_unique<SqlStore>(std::move(options), std::move(folder),
                                    std::move(engine), traits);
}

}  // namespace fleetprof::sql
