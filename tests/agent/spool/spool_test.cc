#include "agent/spool/spool.h"

#include <zlib.h>

#include <cerrno>
#include <random>
#include <set>
#include <thread>

#include "agent/spool/encoding.h"
#include "agent/watch/ledger.h"
#include "tests/agent/disk/simulated_disk.h"
#include "tests/support/support.h"

namespace fleetprof::spool {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::SimulatedDisk;
using Loss = SimulatedDisk::Loss;

constexpr char kFolder[] = "/var/spool";
constexpr uint64_t kBlock = 4096;

#define ASSERT_DONE(call) ASSERT_EQ((call).message, "")

// A test run is a number, from which its bytes and its artifact follow.
std::string PayloadOf(int run) { return std::string(100 + run, 'p'); }
std::string HashOf(int run) { return std::string(64, "abc"[run / 2 % 3]); }
std::string ArtifactOf(int run) { return "content of " + HashOf(run); }

Error Add(Spool& spool, int run, bool with_artifact = false) {
  const std::string description = std::to_string(run);
  const std::string payload = PayloadOf(run);
  const std::string artifact = ArtifactOf(run);
  NewRun entry = {.description = description, .payload = payload};
  if (with_artifact) entry.shared = {{HashOf(run), artifact}};
  return spool.Append(entry);
}

std::vector<std::string> Names(Spool& spool) {
  std::vector<std::string> names;
  EXPECT_FALSE(spool.List("", 100'000, &names));
  return names;
}

// The number of a run that is whole, with its artifact, or else -1.
int NumberOf(Spool& spool, const std::string& name) {
  RunFile run;
  if (spool.Read(name, &run)) return -1;
  const int number = std::stoi(run.description);
  std::string bytes;
  if (run.file->Read(run.payload.offset, run.payload.size, &bytes) ||
      bytes != PayloadOf(number)) {
    return -1;
  }
  for (const std::string& hash : run.shared) {
    std::unique_ptr<File> file;
    if (spool.OpenArtifact(hash, &file) ||
        file->Read(0, ArtifactOf(number).size(), &bytes) ||
        bytes != ArtifactOf(number)) {
      return -1;
    }
  }
  return number;
}

std::vector<int> Waiting(Spool& spool) {
  std::vector<int> runs;
  for (const std::string& name : Names(spool)) {
    runs.push_back(NumberOf(spool, name));
  }
  return runs;
}

Usage UsageOf(Spool& spool) {
  Usage usage;
  EXPECT_FALSE(spool.GetUsage(&usage));
  return usage;
}

// Does all that a spool can, and returns the runs that it then owes.
std::set<int> Exercise(SimulatedDisk& disk) {
  std::set<int> owed;
  std::unique_ptr<Spool> spool;
  if (Spool::Open({.folder = kFolder, .fs = &disk}, &spool)) return owed;
  for (int run = 0; run < 7; ++run) {
    if (!Add(*spool, run, /*with_artifact=*/true)) owed.insert(run);
    const std::vector<std::string> names = Names(*spool);
    if (names.empty()) continue;
    if (run == 1 || run == 2 || run == 5) {
      owed.erase(NumberOf(*spool, names[0]));
      (void)spool->Forget({names[0]});
      (void)spool->RemoveUnusedArtifacts();
    }
    if (run == 3 || run == 6) (void)spool->SetAside(names[0], "refused");
    if (uint64_t count = 0; run == 4) (void)spool->Requeue(&count);
  }
  return owed;
}

// What is wrong with the spool after a restart, or nothing.
std::string Audit(SimulatedDisk& disk, const std::set<int>& owed) {
  std::unique_ptr<Spool> spool;
  uint64_t count = 0;
  Error error = Spool::Open({.folder = kFolder, .fs = &disk}, &spool);
  if (!error) error = spool->Requeue(&count);
  if (!error) error = Add(*spool, 50, /*with_artifact=*/true);
  if (error) return error.message;
  const std::vector<int> runs = Waiting(*spool);
  const std::set<int> found(runs.begin(), runs.end());
  if (found.contains(-1)) return "a run is damaged";
  if (found.size() != runs.size()) return "a run is there twice";
  if (runs.back() != 50) return "a new run is not the last";
  if (UsageOf(*spool).runs != runs.size()) return "the count is wrong";
  for (const int run : owed) {
    if (!found.contains(run)) return "a run is lost";
  }
  return "";
}

// Cuts the power before each step in turn, and after the last.
std::set<std::string> FaultsAfterPowerLoss(bool syncs_files,
                                           bool syncs_folders) {
  SimulatedDisk whole;
  EXPECT_THAT(Exercise(whole), ElementsAre(3, 4, 5, 6));
  std::set<std::string> faults;
  for (uint64_t step = 0; step <= whole.steps(); ++step) {
    uint32_t seed = 8 * step;
    for (const Loss loss : {Loss::kEverything, Loss::kContent, Loss::kNothing,
                            Loss::kRandom, Loss::kRandom, Loss::kRandom}) {
      SimulatedDisk disk;
      disk.syncs_files = syncs_files;
      disk.syncs_folders = syncs_folders;
      disk.dies_at_step = step;
      const std::set<int> owed = Exercise(disk);
      disk.Restart(loss, ++seed);
      faults.insert(Audit(disk, owed));
    }
  }
  faults.erase("");
  return faults;
}

TEST(PowerLossTest, AtAnyStepLosesAndDamagesNothing) {
  EXPECT_THAT(FaultsAfterPowerLoss(true, true), IsEmpty());
}

TEST(PowerLossTest, DamagesRunsWhenFilesAreNotSynced) {
  EXPECT_TRUE(FaultsAfterPowerLoss(false, true).contains("a run is damaged"));
}

TEST(PowerLossTest, LosesRunsWhenFoldersAreNotSynced) {
  EXPECT_TRUE(FaultsAfterPowerLoss(true, false).contains("a run is lost"));
}

TEST(PowerLossTest, AfterOneFailedStepLosesNothing) {
  SimulatedDisk whole;
  Exercise(whole);
  for (uint64_t step = 0; step < whole.steps(); ++step) {
    SimulatedDisk disk;
    disk.fails_at_step = step;
    const std::set<int> owed = Exercise(disk);
    disk.Restart(Loss::kEverything);
    EXPECT_EQ(Audit(disk, owed), "") << "step " << step;
  }
}

class SpoolTest : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_DONE(Reopen()); }

  Error Reopen(uint64_t max_bytes = kDefaultMaxBytes) {
    return Spool::Open(
        {.folder = kFolder, .max_bytes = max_bytes, .fs = &disk_}, &spool_);
  }

  std::string& FileOf(const std::string& name) {
    return disk_.Content(std::string(kFolder) + "/" + name);
  }

  SimulatedDisk disk_;
  std::unique_ptr<Spool> spool_;
};

TEST_F(SpoolTest, RandomUseAgreesWithAList) {
  constexpr size_t kRoom = 12;
  ASSERT_DONE(Reopen(kRoom * kBlock));
  std::mt19937 random(1);
  std::vector<int> model;
  for (int run = 0; run < 400; ++run) {
    if (random() % 10 == 0) {
      disk_.Restart(Loss::kNothing);
      ASSERT_DONE(Reopen(kRoom * kBlock));
    }
    if (random() % 5 < 3) {
      ASSERT_EQ(Add(*spool_, run).code, model.size() < kRoom ? 0 : ENOSPC);
      if (model.size() < kRoom) model.push_back(run);
    } else if (!model.empty()) {
      const auto at = static_cast<int>(random() % model.size());
      ASSERT_DONE(spool_->Forget({Names(*spool_)[at]}));
      model.erase(model.begin() + at);
    }
    ASSERT_EQ(Waiting(*spool_), model);
    ASSERT_EQ(UsageOf(*spool_).bytes, model.size() * kBlock);
  }
}

TEST_F(SpoolTest, ListsInPages) {
  for (int run = 0; run < 12; ++run) ASSERT_DONE(Add(*spool_, run));
  const std::vector<std::string> all = Names(*spool_);
  std::vector<std::string> page;
  ASSERT_DONE(spool_->List(all[8], 2, &page));
  EXPECT_THAT(page, ElementsAre(all[9], all[10]));
}

TEST_F(SpoolTest, EveryChangedBitAndEveryCutIsDamage) {
  ASSERT_DONE(Add(*spool_, 1, /*with_artifact=*/true));
  const std::string name = Names(*spool_)[0];
  std::string& file = FileOf("runs/" + name);
  const std::string whole = file;
  RunFile run;
  for (size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    file = whole;
    file[bit / 8] = static_cast<char>(file[bit / 8] ^ (1 << bit % 8));
    ASSERT_EQ(spool_->Read(name, &run).code, EBADMSG) << bit;
    file = whole.substr(0, bit / 8);
    ASSERT_EQ(spool_->Read(name, &run).code, EBADMSG) << bit;
  }
}

TEST_F(SpoolTest, LaterFormatsAreRefused) {
  ASSERT_DONE(Add(*spool_, 1));
  const std::string name = Names(*spool_)[0];
  std::string& file = FileOf("runs/" + name);
  file[4] = 2;
  file.resize(file.size() - 4);
  PutLittleEndian(Crc32(file), &file);
  RunFile run;
  EXPECT_THAT(spool_->Read(name, &run).message, HasSubstr("later release"));

  FileOf("FORMAT") = "fleetprof spool 2\n";
  EXPECT_THAT(Reopen().message, HasSubstr("later release"));
}

TEST_F(SpoolTest, DamagedBookkeepingIsRebuilt) {
  ASSERT_DONE(Add(*spool_, 1));
  FileOf("FORMAT") = FileOf("tally") = std::string(60, '?');
  ASSERT_DONE(Reopen());
  ASSERT_DONE(Add(*spool_, 2));
  EXPECT_THAT(Waiting(*spool_), ElementsAre(1, 2));
  EXPECT_EQ(FileOf("FORMAT"), "fleetprof spool 1\n");
}

TEST_F(SpoolTest, FullDiskRefusesRunsAndRecovers) {
  disk_.capacity_bytes = 500;
  ASSERT_DONE(Add(*spool_, 1));
  ASSERT_DONE(Add(*spool_, 2));
  ASSERT_DONE(Add(*spool_, 3));
  EXPECT_EQ(Add(*spool_, 4).code, ENOSPC);
  ASSERT_DONE(spool_->CountDropped(1));
  EXPECT_THAT(Waiting(*spool_), ElementsAre(1, 2, 3));

  ASSERT_DONE(spool_->Forget({Names(*spool_)[0]}));
  ASSERT_DONE(Add(*spool_, 5));
  EXPECT_THAT(Waiting(*spool_), ElementsAre(2, 3, 5));
  EXPECT_EQ(UsageOf(*spool_).dropped_runs, 1);
}

TEST_F(SpoolTest, RunThatCanNeverFitIsToldApart) {
  ASSERT_DONE(Reopen(kBlock));
  EXPECT_EQ(Add(*spool_, 5000).code, EFBIG);
}

TEST_F(SpoolTest, ArtifactIsKeptOnceAndGoesWithItsLastRun) {
  ASSERT_DONE(Add(*spool_, 0, /*with_artifact=*/true));
  ASSERT_DONE(Add(*spool_, 1, /*with_artifact=*/true));
  EXPECT_EQ(UsageOf(*spool_).bytes, 3 * kBlock);
  for (const uint64_t left : {2 * kBlock, uint64_t{0}}) {
    ASSERT_DONE(spool_->Forget({Names(*spool_)[0]}));
    ASSERT_DONE(spool_->RemoveUnusedArtifacts());
    EXPECT_EQ(UsageOf(*spool_).bytes, left);
  }
}

TEST_F(SpoolTest, RunsSetAsideKeepTheirReasonAndTheirShare) {
  ASSERT_DONE(Reopen(16 * kBlock));
  for (int run = 0; run < 10; ++run) {
    ASSERT_DONE(Add(*spool_, run));
    ASSERT_DONE(spool_->SetAside(Names(*spool_)[0], std::to_string(run)));
  }
  const Usage usage = UsageOf(*spool_);
  EXPECT_EQ(usage.runs, 0);
  EXPECT_LE(usage.set_aside_bytes, 4 * kBlock);
  EXPECT_EQ(usage.set_aside_runs + usage.dropped_runs, 10);
  std::vector<SetAsideRun> newest;
  ASSERT_DONE(spool_->ListSetAside(1, &newest));
  EXPECT_EQ(newest.at(0).reason, "9");
}

TEST(RealSpoolTest, ManyWritersShareAFolder) {
  const std::string folder = testing::NewFolder() + "/a/b";
  std::vector<std::jthread> writers;
  writers.reserve(4);
  for (int first = 0; first < 40; first += 10) {
    writers.emplace_back([&folder, first] {
      std::unique_ptr<Spool> spool;
      ASSERT_DONE(Spool::Open({.folder = folder}, &spool));
      for (int run = first; run < first + 10; ++run) {
        ASSERT_DONE(Add(*spool, run, /*with_artifact=*/true));
      }
    });
  }
  writers.clear();
  std::unique_ptr<Spool> spool;
  ASSERT_DONE(Spool::Open({.folder = folder}, &spool));
  const std::vector<int> runs = Waiting(*spool);
  EXPECT_EQ(runs.size(), 40);
  EXPECT_EQ(std::set(runs.begin(), runs.end()).size(), 40);
  EXPECT_EQ(*std::min_element(runs.begin(), runs.end()), 0);
}

TEST(EncodingTest, ChecksumIsZlibs) {
  std::mt19937 random(2);
  for (std::string data; data.size() < 100;
       data.push_back(static_cast<char>(random()))) {
    const size_t half = data.size() / 2;
    EXPECT_EQ(
        Crc32(data.substr(half), Crc32(data.substr(0, half))),
        crc32_z(0, reinterpret_cast<const uint8_t*>(data.data()), data.size()));
  }
}

TEST(LedgerTest, WhatWasSyncedSurvivesPowerLoss) {
  for (uint32_t step = 0; step < 20; ++step) {
    SimulatedDisk disk;
    disk.dies_at_step = step;
    uint64_t synced = 0;
    for (auto ledger = Ledger::Open(&disk, "/state"); ledger.ok(); ++synced) {
      ledger->Record(std::to_string(synced), {.stamp = synced});
      if (!ledger->Sync().ok()) break;
    }
    disk.Restart(step % 2 == 0 ? Loss::kEverything : Loss::kRandom, step);
    ASSERT_OK_AND_ASSIGN(Ledger ledger, Ledger::Open(&disk, "/state"));
    for (uint64_t file = 0; file < synced; ++file) {
      ASSERT_TRUE(ledger.Find(std::to_string(file)));
      EXPECT_EQ(ledger.Find(std::to_string(file))->stamp, file);
    }
  }
}

TEST(LedgerTest, DoesNotGrowWithAFileThatIsOverwritten) {
  SimulatedDisk disk;
  ASSERT_OK_AND_ASSIGN(Ledger ledger, Ledger::Open(&disk, "/state"));
  for (uint64_t stamp = 1; stamp <= 3000; ++stamp) {
    ledger.Record("dump", {.stamp = stamp});
    ASSERT_OK(ledger.EndScan());
  }
  EXPECT_LT(disk.Content("/state/taken").size(), 30'000);
  ASSERT_OK_AND_ASSIGN(ledger, Ledger::Open(&disk, "/state"));
  EXPECT_EQ(ledger.Find("dump")->stamp, 3000);
}

TEST(LedgerTest, ReadsFormat1) {
  SimulatedDisk disk;
  ASSERT_DONE(disk.MakeFolders("/state"));
  std::string& record = disk.Content("/state/taken");
  // The SHA-256 of "abc" starts with these digits.
  for (const uint64_t field : {0xba7816bf8f01cfeaULL, 1ULL, 2ULL}) {
    PutLittleEndian(field, &record);
  }
  PutLittleEndian(Crc32(record), &record);
  ASSERT_OK_AND_ASSIGN(Ledger ledger, Ledger::Open(&disk, "/state"));
  ASSERT_TRUE(ledger.Find("abc"));
  EXPECT_EQ(ledger.Find("abc")->stamp, 1);
  EXPECT_EQ(ledger.Find("abc")->content, 2);
}

}  // namespace
}  // namespace fleetprof::spool
