// Several servers on one store.
#include <atomic>
#include <future>
#include <set>
#include <thread>
#include <utility>

#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "server/admin/retention.h"
#include "storage/postgres/tables.h"
#include "tests/storage/stores.h"

namespace fleetprof::testing {
namespace {

using ::testing::IsEmpty;

class SharedTest : public ::testing::TestWithParam<Engine> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT(GetParam());
    place_ = Place::New(GetParam());
    // They race to create the tables.
    const std::array<std::string, 3> folders = {NewFolder(), NewFolder(),
                                                NewFolder()};
    OnEach([&](size_t i) {
      ASSERT_OK_AND_ASSIGN(
          stores_[i],
          OpenStore(place_.address, {.folder = folders[i],
                                     .orphan_age = absl::ZeroDuration()}));
    });
  }

  void OnEach(const std::function<void(size_t)>& work) {
    std::array<std::jthread, 3> threads;
    for (size_t i = 0; i < stores_.size(); ++i)
      threads[i] = std::jthread(work, i);
  }

  Place place_;
  std::array<std::unique_ptr<sql::Store>, 3> stores_;
};

INSTANTIATE_TEST_SUITE_P(Engines, SharedTest,
                         ::testing::Values(Engine::kPostgres,
                                           Engine::kPostgresAndS3),
                         EngineName);

TEST_P(SharedTest, ARunPushedToAllIsNewOnceAndAFollowerMissesNone) {
  constexpr size_t kRounds = 40;
  std::vector<std::string> followed;
  std::jthread follower([&] {
    const absl::Time deadline = absl::Now() + absl::Minutes(2);
    for (Sequence after = 0;
         followed.size() < 4 * kRounds && absl::Now() < deadline;) {
      const Sequence newest = stores_[0]->WaitForRuns(after, absl::Seconds(1));
      for (const auto& id :
           Ids(*stores_[1], {.after = after, .before = newest + 1})) {
        followed.push_back(id);
      }
      after = newest;
    }
  });
  std::atomic<size_t> fresh = 0;
  OnEach([&](size_t i) {
    for (size_t round = 0; round < kRounds; ++round) {
      const LabelMap labels = {{"round", absl::StrCat(round)}};
      auto own = stores_[i]->Put(MakeRun(absl::StrCat(i, "-", round), labels));
      ASSERT_OK_AND_ASSIGN(
          const PutResult put,
          stores_[i]
              ->Put(MakeRun(absl::StrCat("all-", round), labels, Dump()))
              .get());
      fresh += put.duplicate ? 0 : 1;
      ASSERT_OK(own.get());
    }
  });
  follower.join();
  EXPECT_EQ(fresh, kRounds);
  EXPECT_EQ(followed.size(), 4 * kRounds);
  EXPECT_EQ(followed, Ids(*stores_[2]));
  EXPECT_THAT(stores_[2]->CheckIndex().value(), IsEmpty());
}

// The runs share a skeleton and an artifact, which are let go and taken again
// all the time, and no blob is too young to be swept.
TEST_P(SharedTest, ReclaimingNeverTakesWhatAnAcknowledgedRunUses) {
  std::atomic<bool> done = false;
  OnEach([&](size_t i) {
    Store& store = *stores_[i];
    while (i > 0 && !done) {
      EXPECT_OK(store.Reclaim(absl::Now()));
      absl::SleepFor(absl::Milliseconds(20 * i));
    }
    int stored = 0;
    for (int tries = 0; i == 0 && stored < 20 && tries < 2000; ++tries) {
      const std::string payload =
          stored % 2 == 0 ? Dump() : ChromeTrace(stored);
      EncodedRun run = MakeRun("run", {}, payload);
      const absl::StatusOr<v1::Artifact> artifact = Upload(store, "buffer");
      if (artifact.ok()) *run.run.add_artifacts() = *artifact;
      const absl::Status put =
          artifact.ok() ? store.Put(run).get().status() : artifact.status();
      if (!put.ok()) {
        EXPECT_TRUE(absl::IsUnavailable(put) ||
                    absl::IsFailedPrecondition(put));
        continue;
      }
      ++stored;
      EXPECT_OK(stores_[1]->Reclaim(absl::Now()));
      EXPECT_THAT(store.CheckIndex().value(), IsEmpty());
      EXPECT_TRUE(store.ReadPayload("run").value_or("") == payload);
      EXPECT_OK(store.ReadArtifact(artifact->sha256()));
      EXPECT_OK(store.Delete(Sequences(store)));
    }
    if (i > 0) return;
    EXPECT_EQ(stored, 20);
    done = true;
  });
}

TEST_P(SharedTest, RetentionByAllDeletesNoMoreThanByOne) {
  for (int i = 0; i < 30; ++i) {
    ASSERT_OK(stores_[0]
                  ->Put(MakeRun(absl::StrCat(i), {}, ChromeTrace(i, 30 * kKiB)))
                  .get());
  }
  const RetentionPolicy policy = {.max_bytes =
                                      stores_[0]->Size().live_bytes * 41 / 60};
  OnEach([&](size_t i) {
    Retention retention(*stores_[i], policy, [] { return false; });
    EXPECT_OK(retention.Apply(absl::Now()).status);
  });
  const std::vector<std::string> left = Ids(*stores_[0]);
  ASSERT_EQ(left.size(), 20);
  EXPECT_EQ(left.front(), "10");
}

TEST_P(SharedTest, CutConnectionsAreReplacedAndAStalledWriterLosesTheLock) {
  ASSERT_OK(stores_[0]->Put(MakeRun("before")).get());
  ASSERT_OK(place_.Tamper(
      "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE "
      "datname = current_database() AND pid != pg_backend_pid() AND "
      "usename = current_user AND state = 'idle' AND query = 'COMMIT'"));
  ASSERT_OK(stores_[0]->Put(MakeRun("after")).get());
  if (GetParam() != Engine::kPostgres) return;  // What follows takes 10 s.
  ASSERT_OK_AND_ASSIGN(const auto stalled,
                       postgres::Connection::Open(place_.address.database,
                                                  postgres::BeginWriting()));
  ASSERT_OK(stalled->Begin());
  auto waiting = stores_[0]->Put(MakeRun("waiting"));
  EXPECT_EQ(Ids(*stores_[0]).size(), 2);
  EXPECT_OK(waiting.get());
  EXPECT_FALSE(stalled->Commit().ok());
}

TEST_P(SharedTest, AMigrationIsWholeOrNothingAndStopsOlderWriters) {
  ASSERT_OK(stores_[0]->Put(MakeRun("kept")).get());
  const auto migrate = [&](const char* step) {
    std::vector<sql::Step> steps(sql::MigrationSteps().begin(),
                                 sql::MigrationSteps().end());
    steps.push_back({step});
    const auto connection =
        postgres::Connection::Open(place_.address.database, "BEGIN").value();
    absl::Status status = connection->Begin();
    status.Update(postgres::Migrate(*connection, true, steps));
    return status.ok() ? connection->Commit() : status;
  };
  EXPECT_FAILS(migrate("DELETE FROM runs; SELECT nonsense"), kUnavailable,
               "nonsense");
  ASSERT_OK(place_.Open());
  OnEach([&](size_t) { EXPECT_OK(migrate("CREATE TABLE later (a bigint)")); });
  EXPECT_FAILS(place_.Open(), kFailedPrecondition, "upgrade fleetprof");
  EXPECT_FAILS(stores_[0]->Put(MakeRun("refused")).get(), kUnavailable,
               "upgrade this server");
  EXPECT_THAT(Ids(*stores_[0]), ::testing::ElementsAre("kept"));
}

}  // namespace
}  // namespace fleetprof::testing
