// What only SQLite's store has to do.
#include <sys/resource.h>

#include <array>
#include <filesystem>

#include "absl/time/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/status.h"
#include "storage/sqlite/sqlite_store.h"
#include "storage/sqlite/tables.h"
#include "tests/storage/lossy_disk.h"
#include "tests/storage/stores.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// What is wrong with a store that owes these payloads, by id.
absl::Status Audit(const std::string& folder, const LabelMap& owed,
                   const std::vector<std::string>& deleted) {
  ASSIGN_OR_RETURN(const auto store, OpenSqliteStore({.folder = folder}));
  ASSIGN_OR_RETURN(const auto problems, store->CheckIndex());
  if (!problems.empty()) return absl::DataLossError(problems[0]);
  for (const auto& [id, payload] : owed) {
    ASSIGN_OR_RETURN(const std::string stored, store->ReadPayload(id));
    if (stored != payload) return absl::DataLossError(id + " has changed");
  }
  for (const std::string& id : deleted) {
    if (store->Find(id).ok()) return absl::DataLossError(id + " is back");
  }
  // A run that was not acknowledged may be there, but then whole.
  for (const std::string& id : Ids(*store)) {
    RETURN_IF_ERROR(store->ReadPayload(id).status());
  }
  return store->Put(MakeRun("afterwards")).get().status();
}

// Takes a store through its life, and looks at what power loss would leave at
// each sync point and after each acknowledgement.
struct PowerLoss {
  void Cut() {
    using Loss = LossyDisk::Loss;
    for (const Loss loss :
         {Loss::kAll, Loss::kSomeWrites, Loss::kSomeSectors}) {
      const TempFolder remains = TempFolder::Create().value();
      disk.WriteRemains(loss, remains.path());
      ++cuts;
      if (const auto found = Audit(remains.path(), owed, deleted);
          !found.ok()) {
        failures.emplace_back(found.message());
      }
    }
  }

  void Run(LossyDisk::Syncs once_open) {
    const std::string folder = NewFolder();
    for (int life = 0; life < 2 && failures.empty(); ++life) {
      ASSERT_OK_AND_ASSIGN(const auto store, OpenSqliteStore({.folder = folder},
                                                             LossyDisk::kName));
      disk.set_syncs(once_open);
      for (int i = 0; i < 5 && failures.empty(); ++i) {
        const std::string id = absl::StrCat("run-", life, "-", i);
        const std::string payload =
            i % 2 == 0 ? Dump(i) : ChromeTrace(i, 20'000);
        ASSERT_OK(store->Put(MakeRun(id, {{"name", id}}, payload)).get());
        owed[id] = payload;
        Cut();
        if (i != 2) continue;
        // This moves pages, and empties the log into the database.
        const std::string old = absl::StrCat("run-", life, "-1");
        owed.erase(old);
        ASSERT_OK(store->Delete(Sequences(*store, {.id = old})));
        deleted.push_back(old);
        ASSERT_OK(store->Reclaim(absl::Now()));
      }
    }
    Cut();
  }

  LossyDisk disk{[this] { Cut(); }};
  LabelMap owed;
  std::vector<std::string> deleted;
  size_t cuts = 0;
  std::vector<std::string> failures;
};

TEST(SqliteTest, PowerLossAtAnySyncPointLosesNoAcknowledgedRun) {
  PowerLoss test;
  test.Run(LossyDisk::Syncs::kWork);
  EXPECT_THAT(test.failures, IsEmpty());
  EXPECT_GT(test.cuts, 100);
}

TEST(SqliteTest, ThePowerLossTestFailsWithSyncingOff) {
  PowerLoss test;
  test.Run(LossyDisk::Syncs::kDoNothing);
  EXPECT_THAT(test.failures,
              ::testing::Contains(::testing::HasSubstr("run-0-0")));
}

TEST(SqliteTest, AFailedSyncIsNotAcknowledgedAndTheStoreRecovers) {
  LossyDisk disk([] {});
  ASSERT_OK_AND_ASSIGN(
      const auto store,
      OpenSqliteStore({.folder = NewFolder()}, LossyDisk::kName));
  ASSERT_OK(store->Put(MakeRun("before")).get());
  EXPECT_THAT(Ids(*store), ElementsAre("before"));
  disk.set_syncs(LossyDisk::Syncs::kFail);
  EXPECT_FAILS(store->Put(MakeRun("during")).get(), kUnavailable,
               "cannot write");
  EXPECT_FAILS(store->Put(MakeRun("during")).get(), kUnavailable,
               "cannot write");
  EXPECT_FALSE(store->Health().ok());
  EXPECT_THAT(Ids(*store), ElementsAre("before"));
  disk.set_syncs(LossyDisk::Syncs::kWork);
  while (!store->Health().ok()) absl::SleepFor(absl::Milliseconds(20));
  EXPECT_FALSE(store->Put(MakeRun("during")).get().value().duplicate);
  const std::string remains = NewFolder();
  disk.WriteRemains(LossyDisk::Loss::kAll, remains);
  EXPECT_OK(Audit(remains, {{"before", ""}, {"during", ""}}, {}));
}

TEST(SqliteTest, AMigrationStepIsWholeOrNothingAndRunsOnce) {
  const Place place = Place::New(Engine::kSqlite);
  ASSERT_OK(place.Open().value()->Put(MakeRun("kept")).get());
  const std::string path = place.folder + "/" + kDatabaseFile;
  const auto migrate = [&](const char* step) -> absl::StatusOr<int64_t> {
    std::vector<sql::Step> steps(sql::MigrationSteps().begin(),
                                 sql::MigrationSteps().end());
    steps.push_back({step});
    ASSIGN_OR_RETURN(const auto connection,
                     sqlite::Connection::Open(path, sql::Access::kWrite));
    RETURN_IF_ERROR(sqlite::Migrate(*connection, path, steps));
    return connection->Integer("SELECT later FROM runs WHERE id = 'kept'");
  };
  EXPECT_FAILS(migrate("DELETE FROM runs; SELECT nonsense"), kUnavailable,
               "nonsense");
  EXPECT_THAT(Ids(*place.Open().value()), ElementsAre("kept"));
  for (int times = 0; times < 2; ++times) {
    EXPECT_EQ(migrate("ALTER TABLE runs ADD later DEFAULT 7").value(), 7);
  }
  const std::string before = Slurp(path);
  EXPECT_FAILS(place.Open(), kFailedPrecondition, "upgrade fleetprof");
  EXPECT_TRUE(Slurp(path) == before);
}

TEST(SqliteTest, OnlyItsOwnDatabaseIsOpenedAndOnlyOnce) {
  const Place place = Place::New(Engine::kSqlite);
  EXPECT_FAILS(place.Open({.must_exist = true}), kNotFound, "holds no store");
  EXPECT_TRUE(std::filesystem::is_empty(place.folder));
  ASSERT_OK_AND_ASSIGN(const auto first, place.Open());
  EXPECT_FAILS(place.Open(), kFailedPrecondition, "in use");

  const Place foreign = Place::New(Engine::kSqlite);
  ASSERT_OK(foreign.Tamper("CREATE TABLE recipes (name)"));
  EXPECT_FAILS(foreign.Open(), kFailedPrecondition, "not a database of");
  ASSERT_OK(WriteFile(foreign.folder + "/" + kDatabaseFile, Noise(8192)));
  EXPECT_FAILS(foreign.Open(), kDataLoss, kDatabaseFile);
}

// A run whose file seems lost is measured without it, and so without its check.
TEST(SqliteTest, ALackOfDescriptorsIsNoLossOfAFile) {
  ASSERT_OK_AND_ASSIGN(const auto store, Place::New(Engine::kSqlite).Open());
  ASSERT_OK(Upload(*store, "file"));
  const std::string sha256 = Sha256Hex("file");
  ASSERT_OK(store->ReadArtifact(sha256));
  rlimit usual = {};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none = {0, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &none), 0);
  const absl::StatusOr<Bytes> read = store->ReadArtifact(sha256);
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_FAILS(read, kUnavailable, sha256);
}

}  // namespace
}  // namespace fleetprof::testing
