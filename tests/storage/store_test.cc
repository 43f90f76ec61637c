// What every engine must do.
#include "tests/storage/store_test.h"

#include <algorithm>
#include <future>
#include <limits>
#include <random>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "proto/values.h"
#include "storage/lookup.h"
#include "storage/sql/copy.h"
#include "storage/sqlite/restore.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

INSTANTIATE_TEST_SUITE_P(Engines, StoreTest,
                         ::testing::Values(Engine::kSqlite, Engine::kPostgres,
                                           Engine::kPostgresAndS3),
                         EngineName);

TEST_P(StoreTest, RunsComeBackExactlyAfterARestart) {
  EXPECT_EQ(store_->WaitForRuns(0, absl::Milliseconds(1)), 0);
  const LabelMap payloads = {{"dump-0", Dump(0)},
                             {"dump-1", Dump(1)},
                             {"large", ChromeTrace(1, kMiB)},
                             {"times", ""},
                             {"trace", ChromeTrace()}};
  for (const auto& [id, payload] : payloads) {
    ASSERT_OK_AND_ASSIGN(const PutResult put, Put(MakeRun(id, {}, payload)));
    EXPECT_FALSE(put.duplicate);
    EXPECT_TRUE(put.run.has_receive_time());
  }
  Reopen();
  EXPECT_EQ(store_->WaitForRuns(0, absl::Hours(1)), 5);
  for (const auto& [id, payload] : payloads) {
    EXPECT_TRUE(store_->ReadPayload(id).value() == payload) << id;
  }
  std::map<std::string, std::vector<uint64_t>> scanned;
  ASSERT_OK(store_->Scan({}, [&](const RunView& view) {
    scanned[view.run.id()].assign(view.durations.begin(), view.durations.end());
    return absl::OkStatus();
  }));
  EXPECT_THAT(scanned["times"], ElementsAre(900, 700, 800));
  EXPECT_NE(scanned["dump-0"], scanned["dump-1"]);
  for (const auto& [id, payload] : payloads) {
    EXPECT_EQ(LoadStoredRun(*store_, id).value().trace.durations, scanned[id]);
  }
  EXPECT_THAT(store_->CheckIndex().value(), IsEmpty());
  // Skeletons and originals go to a bucket, and stay in any other store's
  // index.
  EXPECT_EQ(store_->Size().artifact_bytes > kMiB,
            GetParam() == Engine::kPostgresAndS3);

  EXPECT_EQ(store_->Find("ti").value().id(), "times");
  EXPECT_FAILS(store_->Find("dump-"), kInvalidArgument, "several runs");
  EXPECT_FAILS(store_->Find(std::string("\xff\0'", 3)), kNotFound, "no run");
  ASSERT_OK(Put(MakeRun("dump")));
  EXPECT_EQ(store_->Find("dump").value().id(), "dump");
}

TEST_P(StoreTest, AnIdIsStoredOnce) {
  std::vector<std::future<absl::StatusOr<PutResult>>> puts(20);
  const EncodedRun run = MakeRun("a", {{"model", "m"}}, Dump());
  for (auto& put : puts) put = store_->Put(run);
  auto other = store_->Put(MakeRun("a", {{"model", "other"}}, Dump()));
  int fresh = 0;
  for (auto& put : puts) fresh += put.get().value().duplicate ? 0 : 1;
  EXPECT_EQ(fresh, 1);
  EXPECT_FAILS(other.get(), kAlreadyExists, "another payload");
  EXPECT_THAT(Ids(*store_), ElementsAre("a"));
  EXPECT_THAT(store_->LabelValues({"model", {}}).value(), ElementsAre("m"));
  EXPECT_OK(store_->Health());
}

TEST_P(StoreTest, FiltersAgreeWithAList) {
  std::mt19937 random(7);
  const auto pick = [&](const std::vector<std::string>& values) {
    return values[random() % values.size()];
  };
  std::map<Sequence, v1::Run> model;
  std::vector<std::future<absl::StatusOr<PutResult>>> puts;
  for (int i = 1; i <= 900; ++i) {
    EncodedRun run = MakeRun(absl::StrCat("run-", i),
                             {{"model", pick({"a", "B", "é", "it's", ""})},
                              {"method", pick({"forward", "encode", ""})},
                              {"build", absl::StrCat(i / 100)}});
    *run.run.mutable_receive_time() =
        ToTimestamp(kDay0 + absl::Hours(i + random() % 50));
    // Too long for a page of rows.
    if (i % 97 == 0) run.run.set_source_name(std::string(20'000, 'x'));
    model[i] = run.run;
    puts.push_back(store_->Put(std::move(run)));
  }
  for (auto& put : puts) ASSERT_OK(put.get());
  std::vector<Sequence> gone = {5000, 3, 3};
  for (int i = 0; i < 200; ++i) gone.push_back(random() % 900);
  ASSERT_OK(store_->Delete(gone));
  for (const Sequence run : gone) model.erase(run);

  const std::vector<std::string> matchers = {
      "model=a",       "model!=B",     "model=\"\"",     "model=~\"a|é\"",
      "model!~\".+\"", "model=nobody", "method=encode",  "method!=forward",
      "build=3",       "build!=0",     "model=\"it's\"", "absent!=1"};
  for (int trial = 0; trial < 60; ++trial) {
    RunFilter filter =
        Where(trial == 0       ? ""
              : trial % 2 == 0 ? pick(matchers)
                               : pick(matchers) + "," + pick(matchers));
    if (trial % 3 == 1) filter.since = kDay0 + absl::Hours(random() % 600);
    if (trial % 4 == 1) filter.until = kDay0 + absl::Hours(random() % 1000);
    if (trial % 5 == 1) filter.after = random() % 500;
    if (trial % 7 == 1) filter.before = random() % 1000;
    SCOPED_TRACE(absl::StrCat(trial, ": ", filter.selector.ToString()));
    std::vector<std::string> expected;
    std::set<std::string> models;
    for (const auto& [sequence, run] : model) {
      if (!filter.selector.Matches(run)) continue;
      models.insert(Label(run.labels(), "model"));
      const absl::Time time = FromTimestamp(run.receive_time());
      if (time >= filter.since && time < filter.until &&
          sequence > filter.after && sequence < filter.before) {
        expected.push_back(run.id());
      }
    }
    models.erase("");
    EXPECT_EQ(store_->LabelValues({"model", filter.selector}).value(),
              std::vector(models.begin(), models.end()));
    EXPECT_EQ(Ids(*store_, filter), expected);
    std::vector<std::string> scanned;
    EXPECT_OK(store_->Scan(filter, [&](const RunView& view) {
      scanned.push_back(view.run.id());
      return absl::OkStatus();
    }));
    EXPECT_EQ(scanned, expected);
    std::reverse(expected.begin(), expected.end());
    EXPECT_EQ(Ids(*store_, filter, Order::kNewestFirst), expected);
  }
  std::vector<std::string> visited;
  EXPECT_OK(VisitBetweenReads(*store_, {}, [&](const v1::Run& run) {
    visited.push_back(run.id());
    return absl::OkStatus();
  }));
  EXPECT_EQ(visited, Ids(*store_));
  EXPECT_THAT(store_->LabelValues({"", {}}).value(),
              ElementsAre("build", "method", "model"));
  EXPECT_THAT(Ids(*store_, {.id = "run-3"}), IsEmpty());
  EXPECT_THAT(store_->CheckIndex().value(), IsEmpty());
}

TEST_P(StoreTest, AScanSeesOneSnapshotAndHoldsUpNoWrite) {
  std::future<absl::StatusOr<PutResult>> last;
  for (int i = 0; i < 400; ++i) last = store_->Put(MakeRun(absl::StrCat(i)));
  ASSERT_OK(last.get());
  int seen = 0;
  ASSERT_OK(store_->Scan({}, [&](const RunView&) {
    if (seen++ > 0) return absl::OkStatus();
    Remove("");
    return Put(MakeRun("later")).status();
  }));
  EXPECT_EQ(seen, 400);
  EXPECT_THAT(Sequences(*store_), ElementsAre(401));
  EXPECT_FAILS(
      store_->Scan(
          {}, [](const RunView&) { return absl::CancelledError("enough"); }),
      kCancelled, "enough");
}

TEST_P(StoreTest, ArtifactsAreCheckedAndKeptOnce) {
  const std::string large = Noise(16 * kMiB + 1);  // One past an object's size.
  for (const std::string& content : {std::string(), std::string("x"), large}) {
    ASSERT_OK_AND_ASSIGN(const v1::Artifact artifact, Upload(*store_, content));
    EXPECT_TRUE(store_->ReadArtifact(artifact.sha256()).value().view() ==
                content);
  }
  ASSERT_OK(Upload(*store_, "x"));
  ASSERT_OK(store_->Reclaim(absl::Now()));  // Their runs may be yet to come.
  EXPECT_EQ(store_->Size().artifact_bytes, large.size() + 1);

  ASSERT_OK_AND_ASSIGN(const auto writer, store_->NewArtifact());
  ASSERT_OK(writer->Append("one"));
  EXPECT_FAILS(writer->Commit(Sha256Hex("two")), kInvalidArgument, "SHA-256");
  for (const std::string& name : {Sha256Hex("one"), std::string("../lock")}) {
    EXPECT_FAILS(store_->ReadArtifact(name), kNotFound, "no artifact");
  }
  v1::Artifact missing;
  missing.set_sha256(Sha256Hex("two"));
  EXPECT_FAILS(PutWith("a", missing), kFailedPrecondition, "upload it");
  EXPECT_FAILS(store_->Attach({missing}, {}), kFailedPrecondition, "upload it");
  EXPECT_THAT(Ids(*store_), IsEmpty());
}

TEST_P(StoreTest, AProgramsArtifactServesItsRunsUntilTheLastGoes) {
  const std::string program = Sha256Hex("program");
  const auto upload = [&](const char* content) {
    return Upload(*store_, content, v1::ARTIFACT_KIND_ETRECORD, program)
        .value();
  };
  const auto record_of = [&](const char* id) {
    const v1::Run run = store_->Find(id).value();
    return run.artifacts().empty() ? "" : run.artifacts(0).sha256();
  };
  EncodedRun bare = MakeRun("bare", {{"name", "bare"}});
  bare.run.set_program_sha256(program);
  ASSERT_OK(Put(bare));
  ASSERT_OK(Put(MakeRun("unknown", {{"name", "unknown"}})));
  ASSERT_OK(PutWith("first", upload("old")));
  EXPECT_EQ(record_of("bare"), Sha256Hex("old"));
  EXPECT_EQ(record_of("unknown"), "");

  const uint64_t generation = store_->Parts({{}}).value()[0].extent.generation;
  ASSERT_OK(store_->Attach({upload("new")}, {"unknown", "deleted"}));
  EXPECT_EQ(record_of("bare"), Sha256Hex("new"));
  EXPECT_EQ(record_of("first"), Sha256Hex("old"));
  EXPECT_EQ(store_->Find("unknown").value().program_sha256(), program);
  ASSERT_OK(store_->AddProgramArtifacts(&bare.run));
  EXPECT_EQ(bare.run.artifacts_size(), 1);
  EXPECT_NE(store_->Parts({{}}).value()[0].extent.generation, generation);

  Remove("name=~\"first|unknown\"");
  EXPECT_FAILS(store_->ReadArtifact(Sha256Hex("old")), kNotFound, "");
  EXPECT_OK(store_->ReadArtifact(Sha256Hex("new")));
  Remove("name=bare");
  EXPECT_FAILS(store_->ReadArtifact(Sha256Hex("new")), kNotFound, "");
  EXPECT_EQ(store_->Size().artifact_bytes, 0);
}

TEST_P(StoreTest, ARunCanGainArtifactsAndBeReadAnew) {
  ASSERT_OK(Put(MakeRun("a", {{"name", "a"}})));
  ASSERT_OK_AND_ASSIGN(const PutResult again,
                       PutWith("a", Upload(*store_, "buffer").value()));
  EXPECT_TRUE(again.duplicate && again.gained_artifacts);
  EXPECT_EQ(store_->Find("a").value().artifacts_size(), 1);

  ASSERT_OK(Put(MakeRun("b", {}, ChromeTrace())));
  EncodedRun anew = MakeRun("b", {}, ChromeTrace());
  const EncodedRun times = MakeRun("b");
  anew.layout = times.layout;
  anew.durations = times.durations;
  anew.run.set_inference_count(3);
  const uint64_t revision = store_->RunsRevision().value();
  ASSERT_OK(store_->Reindex({MakeRun("deleted"), anew}));
  EXPECT_GT(store_->RunsRevision().value(), revision);
  ASSERT_OK(store_->Reclaim(absl::Now()));
  std::vector<uint64_t> durations;
  ASSERT_OK(store_->Scan({.id = "b"}, [&](const RunView& view) {
    durations.assign(view.durations.begin(), view.durations.end());
    return absl::OkStatus();
  }));
  EXPECT_THAT(durations, ElementsAre(900, 700, 800));
  EXPECT_EQ(store_->Find("b").value().inference_count(), 3);
  EXPECT_EQ(store_->ReadPayload("b").value(), ChromeTrace());
  EXPECT_THAT(store_->CheckIndex().value(), IsEmpty());
}

TEST_P(StoreTest, AReadingOfADeletedRunSparesTheNextWithItsId) {
  EncodedRun first = MakeRun("a");
  *first.run.mutable_receive_time() = ToTimestamp(kDay0);
  first.run.set_inference_count(99);
  ASSERT_OK(Put(first));
  Remove("");
  ASSERT_OK(Put(MakeRun("a")));
  ASSERT_OK(store_->Reindex({first}));
  EXPECT_EQ(store_->Find("a").value().inference_count(), 3);
}

TEST_P(StoreTest, DeletingFreesOnlyWhatNoOtherRunUses) {
  const uint64_t empty = store_->Size().live_bytes;
  for (int i = 0; i < 2; ++i) {
    const LabelMap labels = {{"build", absl::StrCat(i)}};
    ASSERT_OK(Put(MakeRun(absl::StrCat("dump", i), labels, Dump(i))));
    ASSERT_OK(
        Put(MakeRun(absl::StrCat("trace", i), labels, ChromeTrace(i, kMiB))));
  }
  EXPECT_GT(store_->Size().live_bytes, empty + 2 * kMiB);
  EXPECT_GT(store_->Size().database_bytes, 0);
  Remove("build=0");
  EXPECT_LT(store_->Size().live_bytes, empty + 2 * kMiB);
  EXPECT_THAT(store_->LabelValues({"build", {}}).value(), ElementsAre("1"));
  EXPECT_FAILS(store_->ReadPayload("dump0"), kNotFound, "no run");
  // The id of a deleted run is not taken for the start of another's.
  EXPECT_FAILS(LoadStoredRun(*store_, "dump"), kNotFound, "no run");
  EXPECT_TRUE(store_->ReadPayload("dump1").value() == Dump(1));
  Remove("build=1");
  EXPECT_EQ(store_->Size().live_bytes, empty);

  // The skeleton has just gone, and numbers are never used again.
  ASSERT_OK(Put(MakeRun("dump0", {}, Dump())));
  EXPECT_TRUE(store_->ReadPayload("dump0").value() == Dump());
  EXPECT_THAT(Sequences(*store_), ElementsAre(5));
}

TEST_P(StoreTest, DevicesAndTokensAreRemembered) {
  v1::HeartbeatRequest heartbeat;
  heartbeat.set_spool_runs(4);
  for (const char* device : {"b", "a"}) {
    (*heartbeat.mutable_labels())["device"] = device;
    store_->RecordHeartbeat(heartbeat, kDay0, [](const absl::Status& status) {
      EXPECT_OK(status);
    });
  }
  ASSERT_OK(Put(MakeRun("r", {{"device", "b"}, {"device_type", "pixel"}})));
  ASSERT_OK(Put(MakeRun("s", {{"device", "b"}})));
  ASSERT_OK_AND_ASSIGN(const auto devices, store_->Devices());
  ASSERT_EQ(devices.size(), 2);
  EXPECT_EQ(FromTimestamp(devices[0].last_seen()), kDay0);
  EXPECT_GT(FromTimestamp(devices[1].last_seen()), kDay0);
  EXPECT_EQ(devices[1].device_type(), "pixel");
  EXPECT_EQ(devices[1].heartbeat().spool_runs(), 4);
  ASSERT_OK(store_->Reclaim(absl::InfiniteFuture()));
  EXPECT_EQ(store_->Devices().value().size(), 2);  // Neither is retired.
  ASSERT_OK(store_->Retire(devices));
  EXPECT_TRUE(store_->Devices().value()[1].retired());
  ASSERT_OK(store_->Reclaim(absl::InfiniteFuture()));
  ASSERT_OK(Put(MakeRun("t", {{"device", "b"}})));
  ASSERT_OK(store_->Retire({devices[1]}));  // It has been heard from since.
  ASSERT_OK_AND_ASSIGN(const auto left, store_->Devices());
  ASSERT_EQ(left.size(), 1);
  EXPECT_FALSE(left[0].retired());
  EXPECT_EQ(left[0].heartbeat().spool_runs(), 4);

  v1::Token token;
  token.set_name("ci");
  v1::Token revoked = token;
  *revoked.mutable_revoke_time() = ToTimestamp(kDay0);
  ASSERT_OK(store_->PutToken("one", token));
  EXPECT_FAILS(store_->PutToken("two", token), kAlreadyExists, "named ci");
  const uint64_t mark = store_->TokensSince(0).value().mark;
  EXPECT_THAT(store_->TokensSince(mark).value().tokens, IsEmpty());
  ASSERT_OK(store_->PutToken("one", revoked));
  ASSERT_OK(store_->PutToken("one", token));
  ASSERT_OK(store_->PutToken("two", token));
  ASSERT_OK_AND_ASSIGN(TokenChanges changes, store_->TokensSince(mark));
  EXPECT_EQ(changes.tokens.size(), 2);
  EXPECT_TRUE(changes.tokens["one"].has_revoke_time());
}

TEST_P(StoreTest, DamageIsFoundAndNamed) {
  for (const char* id : {"a", "b", "c"}) {
    ASSERT_OK(Put(MakeRun(id, {{"name", id}}, Dump(*id - 'a'))));
  }
  ASSERT_OK(
      place_.Tamper("UPDATE originals SET data = (SELECT data FROM originals "
                    "WHERE sequence = 3) WHERE sequence = 1;"
                    "DELETE FROM durations WHERE sequence = 2;"
                    "DELETE FROM run_labels WHERE sequence = 3; UPDATE "
                    "part_uses SET runs = 9"));
  EXPECT_FAILS(store_->ReadPayload("a"), kDataLoss,
               "run a: the stored payload");
  EXPECT_FAILS(store_->ReadPayload("b"), kDataLoss, "run b");
  EXPECT_FAILS(
      store_->Scan({}, [](const RunView&) { return absl::OkStatus(); }),
      kDataLoss, "missing");
  EXPECT_THAT(
      store_->CheckIndex().value(),
      ElementsAre(HasSubstr("lacks 1 label"), HasSubstr("2 shared parts")));
}

TEST_P(StoreTest, OrphansAreSweptAndASweptUploadIsRefused) {
  const auto blob_of = [](const char* content) {
    return absl::StrCat("(SELECT blob FROM artifacts WHERE sha256 = '",
                        Sha256Hex(content), "')");
  };
  ASSERT_OK(Upload(*store_, "kept"));
  ASSERT_OK(Upload(*store_, "orphan"));
  // As if the server had died before the commit. The row shows what is left.
  ASSERT_OK(
      place_.Tamper("DELETE FROM blobs WHERE name = " + blob_of("orphan")));
  ASSERT_OK(store_->Reclaim(absl::Now()));
  Reopen();
  EXPECT_OK(store_->ReadArtifact(Sha256Hex("orphan")));
  store_.reset();
  ASSERT_OK_AND_ASSIGN(store_,
                       place_.Open({.orphan_age = absl::ZeroDuration()}));
  ASSERT_OK(store_->Reclaim(absl::Now()));
  EXPECT_FAILS(store_->ReadArtifact(Sha256Hex("orphan")), kNotFound, "");
  EXPECT_OK(store_->ReadArtifact(Sha256Hex("kept")));

  ASSERT_OK(Upload(*store_, "orphan"));  // This mends it.
  EXPECT_OK(store_->ReadArtifact(Sha256Hex("orphan")));
  ASSERT_OK(place_.Tamper("UPDATE state SET swept_us = 2 * swept_us"));
  EXPECT_FAILS(Upload(*store_, "late"), kUnavailable, "took too long");
}

TEST_P(StoreTest, ABackupOpensAsASqliteStore) {
  ASSERT_OK(Put(MakeRun("dump", {}, Dump())));
  ASSERT_OK(PutWith("with", Upload(*store_, "buffer").value()));
  const std::string backup = NewFolder();
  EXPECT_EQ(store_->BackUp(backup).value(), 2);
  EXPECT_FAILS(store_->BackUp(backup), kFailedPrecondition, "not empty");
  const Place restored = Place::New(Engine::kSqlite);
  ASSERT_OK(sqlite::Restore(backup, restored.folder));
  ASSERT_OK_AND_ASSIGN(const auto copy, restored.Open());
  EXPECT_TRUE(copy->ReadPayload("dump").value() == Dump());
  EXPECT_EQ(copy->ReadArtifact(Sha256Hex("buffer")).value().view(), "buffer");
  ASSERT_OK(copy->Delete({1, 2}));
  EXPECT_OK(copy->Reclaim(absl::Now()));
}

TEST_P(StoreTest, ACopyGoesOnWhereItStoppedAndIsVerified) {
  const Place source = Place::New(Engine::kSqlite);
  ASSERT_OK_AND_ASSIGN(const auto from, source.Open());
  std::future<absl::StatusOr<PutResult>> last;
  for (int i = 0; i < 300; ++i) last = from->Put(MakeRun(absl::StrCat(i)));
  ASSERT_OK(last.get());
  const auto go_on = [](const sql::CopyProgress&) { return absl::OkStatus(); };
  EXPECT_FAILS(
      sql::Copy(*from, *store_,
                [](const auto&) { return absl::CancelledError("stop"); }),
      kCancelled, "stop");
  const size_t before = Ids(*store_).size();
  EXPECT_LT(before, 300);
  ASSERT_OK(from->Attach({Upload(*from, "buffer").value()}, {"0"}));
  ASSERT_OK_AND_ASSIGN(const auto done, sql::Copy(*from, *store_, go_on));
  EXPECT_EQ(done.present, before - 1);
  EXPECT_EQ(done.copied, 300 - done.present);
  EXPECT_EQ(done.verified, 300);
  EXPECT_EQ(done.artifacts, 1);
  EXPECT_EQ(Ids(*store_), Ids(*from));
  EXPECT_EQ(store_->Find("0").value().DebugString(),
            from->Find("0").value().DebugString());

  ASSERT_OK(from->Put(MakeRun("clash", {{"side", "from"}})).get());
  ASSERT_OK(Put(MakeRun("clash", {{"side", "to"}})));
  EXPECT_FAILS(sql::Copy(*from, *store_, go_on), kDataLoss,
               "run clash differs");
}

}  // namespace
}  // namespace fleetprof::testing
