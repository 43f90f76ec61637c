// A SQLite store of the first format, cut off at each point of its migration.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "storage/sqlite/sqlite_store.h"
#include "storage/sqlite/tables.h"
#include "tests/storage/lossy_disk.h"
#include "tests/storage/stores.h"

namespace fleetprof::testing {
namespace {

using ::testing::_;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

std::string ReleasedStore() {
  std::string folder = NewFolder();
  const std::string unpack =
      "tar -xzf tests/storage/fixtures/v1/sqlite.tar.gz -C " + folder;
  // NOLINTNEXTLINE(bugprone-command-processor): the words are the test's own.
  EXPECT_EQ(std::system(unpack.c_str()), 0);
  return folder;
}

// Gives the format version that the store had before it was opened.
int64_t ExpectWhole(const std::string& folder) {
  const int64_t version =
      sqlite::Connection::Open(folder + "/" + kDatabaseFile, sql::Access::kRead)
          .value()
          ->Integer("PRAGMA user_version")
          .value();
  const auto store = OpenSqliteStore({.folder = folder}).value();
  EXPECT_THAT(store->CheckIndex().value(), ::testing::IsEmpty());
  EXPECT_EQ(Ids(*store).size(), 2);
  for (const std::string& id : Ids(*store)) EXPECT_OK(store->ReadPayload(id));
  EXPECT_THAT(store->Builds().value(),
              ElementsAre(FieldsAre("", "1", _, _, false, "", _, _)));
  EXPECT_EQ(store->FirstRunNotMeasuredBy(0).value(), 0);
  EXPECT_EQ(store->TokensSince(0).value().tokens.size(), 1);
  return version;
}

// Whether `work`, in a process of its own, ended by SIGKILL.
bool IsKilled(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    _exit(0);
  }
  int status = 0;
  EXPECT_EQ(waitpid(child, &status, 0), child);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

TEST(MigrationTest, PowerLossAtAnySyncPointLosesNothing) {
  using Loss = LossyDisk::Loss;
  std::vector<int64_t> versions;
  LossyDisk disk([&] {
    for (const Loss loss :
         {Loss::kAll, Loss::kSomeWrites, Loss::kSomeSectors}) {
      const std::string remains = NewFolder();
      disk.WriteRemains(loss, remains);
      versions.push_back(ExpectWhole(remains));
    }
  });
  ASSERT_OK(OpenSqliteStore({.folder = ReleasedStore()}, LossyDisk::kName));
  EXPECT_THAT(versions, ::testing::IsSupersetOf({1, 2}));
}

TEST(MigrationTest, AKillAtAnySyncPointLosesNothing) {
  int kills = 0;
  for (bool killed = true; killed; kills += killed ? 1 : 0) {
    const std::string folder = ReleasedStore();
    killed = IsKilled([&] {
      const LossyDisk disk([left = kills]() mutable {
        if (left-- == 0) raise(SIGKILL);
      });
      OpenSqliteStore({.folder = folder}, LossyDisk::kName).IgnoreError();
    });
    ExpectWhole(folder);
  }
  EXPECT_GT(kills, 2);
}

TEST(MigrationTest, AKillJustBeforeTheCommitLeavesTheOldFormat) {
  const std::string folder = ReleasedStore();
  ASSERT_TRUE(IsKilled([&] {
    const std::string path = folder + "/" + kDatabaseFile;
    const auto connection =
        sqlite::Connection::Open(path, sql::Access::kWrite).value();
    // With no cache to speak of, the changes are in the log by then.
    connection->Script("PRAGMA cache_size = 1").IgnoreError();
    std::vector<sql::Step> steps(sql::MigrationSteps().begin(),
                                 sql::MigrationSteps().end());
    steps.push_back({.fill = [](sql::Connection&) {
      raise(SIGKILL);
      return absl::OkStatus();
    }});
    sqlite::Migrate(*connection, path, steps).IgnoreError();
  }));
  EXPECT_FALSE(Slurp(folder + "/" + kDatabaseFile + "-wal").empty());
  EXPECT_EQ(ExpectWhole(folder), 1);
}

}  // namespace
}  // namespace fleetprof::testing
