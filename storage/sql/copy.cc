#include "storage/sql/copy.h"

#include <algorithm>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "base/limits.h"
#include "base/pieces.h"
#include "base/status.h"
#include "proto/values.h"
#include "storage/encoded_run.h"
#include "storage/sql/artifacts.h"

namespace fleetprof::sql {
namespace {

// How much is on its way to the other store at once.
constexpr size_t kPageRuns = 256;
constexpr size_t kPageBytes = 64 * kMiB;

struct Listed {
  v1::Run run;
  uint32_t samples_version = 0;
};

class Copier {
 public:
  using Report = std::function<absl::Status(const CopyProgress&)>;

  Copier(Store& from, Store& to, const Report& report)
      : from_(from), to_(to), report_(report) {}

  absl::StatusOr<CopyProgress> Run() {
    RETURN_IF_ERROR(
        from_.List({}, Order::kOldestFirst, [&](Sequence run, const v1::Run&) {
          newest_ = run;
          ++progress_.runs;
          return true;
        }));
    // Tokens go first: a store without any lets everyone in.
    RETURN_IF_ERROR(CopyTokens());
    ASSIGN_OR_RETURN(const StoredPolicy policy, from_.Policy());
    RETURN_IF_ERROR(to_.AdoptPolicy(policy));
    ASSIGN_OR_RETURN(const auto builds, from_.Builds());
    RETURN_IF_ERROR(to_.RecordBuilds(builds));
    RETURN_IF_ERROR(CopyCommitsAndRegressions());
    ASSIGN_OR_RETURN(const auto served, from_.ProgramArtifacts());
    for (const v1::Artifact& artifact : served) {
      RETURN_IF_ERROR(CopyArtifact(artifact.sha256()));
      RETURN_IF_ERROR(to_.Attach({artifact}, {}));
    }
    RETURN_IF_ERROR(ForEachRun(&Copier::CopyRun));
    ASSIGN_OR_RETURN(const auto devices, from_.Devices());
    RETURN_IF_ERROR(to_.RecordContacts(devices));

    ASSIGN_OR_RETURN(const auto problems, to_.CheckIndex());
    if (!problems.empty())
      return absl::DataLossError("the copy: " + problems[0]);
    artifacts_.clear();
    for (const v1::Artifact& artifact : served) {
      RETURN_IF_ERROR(VerifyArtifact(artifact.sha256()));
    }
    RETURN_IF_ERROR(ForEachRun(&Copier::VerifyRun));
    return progress_;
  }

 private:
  absl::Status CopyCommitsAndRegressions() {
    ASSIGN_OR_RETURN(const auto graph, from_.Commits());
    std::vector<v1::Commit> commits;
    for (const CommitGraph::Node& node : graph->nodes()) {
      commits.push_back(node.commit);
    }
    RETURN_IF_ERROR(to_.RecordCommits(commits));
    // Ids would clash with records that the other store has made itself.
    ASSIGN_OR_RETURN(const StoredRegressions theirs, to_.Regressions());
    ASSIGN_OR_RETURN(const StoredRegressions ours, from_.Regressions());
    const auto opened = [](const v1::Regression& record) {
      return FromTimestamp(record.open_time());
    };
    const bool only_ours =
        std::ranges::mismatch(theirs.records, ours.records, {}, opened, opened)
            .in1 == theirs.records.end();
    if (ours.records.empty() || !only_ours) return absl::OkStatus();
    return to_.PutRegressions(ours.records, theirs.revision);
  }

  absl::Status CopyTokens() {
    ASSIGN_OR_RETURN(const TokenChanges all, from_.TokensSince(0));
    // A revoked token's name may have gone to a valid one.
    for (const bool revoked : {true, false}) {
      for (const auto& [sha256, token] : all.tokens) {
        if (token.has_revoke_time() != revoked) continue;
        RETURN_IF_ERROR(About("in the copy", to_.PutToken(sha256, token)));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ForEachRun(absl::Status (Copier::*step)(const Listed&)) {
    for (Sequence after = 0;;) {
      std::vector<Listed> page;
      size_t bytes = 0;
      RETURN_IF_ERROR(from_.ListSamples(
          {.after = after, .before = newest_ + 1},
          [&](Sequence sequence, const v1::Run& run, uint32_t version,
              absl::string_view samples) {
            after = sequence;
            page.push_back({run, version});
            bytes += run.payload_bytes() + run.ByteSizeLong() + samples.size();
            return page.size() < kPageRuns && bytes < kPageBytes;
          }));
      if (page.empty()) return absl::OkStatus();
      for (const Listed& listed : page) {
        const absl::Status status = (this->*step)(listed);
        // The source may be in use, and have deleted the run meanwhile.
        if (!status.ok() && !WasDeleted(listed.run)) return status;
      }
      for (auto& put : std::exchange(puts_, {})) {
        RETURN_IF_ERROR(About("in the copy", put.get().status()));
        ++progress_.copied;
      }
      RETURN_IF_ERROR(
          About("in the copy", to_.Reindex(std::exchange(outdated_, {}))));
      RETURN_IF_ERROR(report_(progress_));
    }
  }

  bool WasDeleted(const v1::Run& run) {
    const absl::StatusOr<v1::Run> found = from_.Find(run.id());
    return found.ok() ? found->id() != run.id()
                      : absl::IsNotFound(found.status());
  }

  absl::Status CopyArtifact(const std::string& sha256) {
    if (artifacts_.contains(sha256)) return absl::OkStatus();
    const absl::StatusOr<Bytes> there = to_.ReadArtifact(sha256);
    if (!there.ok() || HashOf(*there) != sha256) {
      ASSIGN_OR_RETURN(const Bytes content, from_.ReadArtifact(sha256));
      ASSIGN_OR_RETURN(const auto writer, to_.NewArtifact());
      RETURN_IF_ERROR(ForEachPiece(
          content, content.view(),
          [&](absl::string_view piece) { return writer->Append(piece); }));
      RETURN_IF_ERROR(About("an artifact", writer->Commit(sha256)));
    }
    artifacts_.insert(sha256);
    return absl::OkStatus();
  }

  absl::Status CopyRun(const Listed& listed) {
    const v1::Run& run = listed.run;
    for (const v1::Artifact& artifact : run.artifacts()) {
      RETURN_IF_ERROR(CopyArtifact(artifact.sha256()));
    }
    std::optional<Listed> there;
    RETURN_IF_ERROR(to_.ListSamples(
        {.id = run.id()}, [&](Sequence, const v1::Run& copy, uint32_t version,
                              absl::string_view) {
          there = {copy, version};
          return false;
        }));
    if (there && there->samples_version >= listed.samples_version &&
        MissingFrom(there->run, run.artifacts()).empty()) {
      ++progress_.present;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(EncodedRun encoded, from_.ReadEncoded(run.id()));
    if (there) {
      // It may have been pushed to both stores.
      *outdated_.emplace_back(encoded).run.mutable_receive_time() =
          there->run.receive_time();
    }
    puts_.push_back(to_.Put(std::move(encoded)));
    return absl::OkStatus();
  }

  absl::Status VerifyArtifact(const std::string& sha256) {
    if (artifacts_.contains(sha256)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Bytes content,
                     About("in the copy", to_.ReadArtifact(sha256)));
    if (HashOf(content) != sha256) {
      return absl::DataLossError("the copy of the artifact " + sha256 +
                                 " is damaged");
    }
    artifacts_.insert(sha256);
    ++progress_.artifacts;
    return absl::OkStatus();
  }

  absl::Status VerifyRun(const Listed& listed) {
    const v1::Run& run = listed.run;
    ASSIGN_OR_RETURN(const EncodedRun source, from_.ReadEncoded(run.id()));
    ASSIGN_OR_RETURN(EncodedRun copy,
                     About("in the copy", to_.ReadEncoded(run.id())));
    // Either store's servers may have measured the run again since.
    const bool read_alike = copy.samples.version == source.samples.version;
    if (copy.content_sha256 != source.content_sha256 ||
        copy.run.payload_sha256() != source.run.payload_sha256() ||
        (read_alike && (copy.layout.data.view() != source.layout.data.view() ||
                        copy.durations != source.durations ||
                        copy.samples.data != source.samples.data))) {
      return absl::DataLossError("run " + run.id() +
                                 " differs between the two stores");
    }
    RETURN_IF_ERROR(About("in the copy", PayloadOf(copy).status()));
    for (const v1::Artifact& artifact : run.artifacts()) {
      RETURN_IF_ERROR(VerifyArtifact(artifact.sha256()));
    }
    ++progress_.verified;
    return absl::OkStatus();
  }

  Store& from_;
  Store& to_;
  const Report& report_;
  CopyProgress progress_;
  Sequence newest_ = 0;
  absl::flat_hash_set<std::string> artifacts_;  // Done in this phase.
  std::vector<std::future<absl::StatusOr<PutResult>>> puts_;
  // Runs that `to_` has with fewer artifacts or older samples.
  std::vector<EncodedRun> outdated_;
};

}  // namespace

absl::StatusOr<CopyProgress> Copy(
    Store& from, Store& to,
    const std::function<absl::Status(const CopyProgress&)>& report) {
  return Copier(from, to, report).Run();
}

}  // namespace fleetprof::sql
