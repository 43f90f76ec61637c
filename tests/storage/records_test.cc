// Samples, builds and the policy, on every engine.
#include <optional>
#include <utility>

#include "base/limits.h"
#include "proto/values.h"
#include "storage/sql/copy.h"
#include "storage/sqlite/restore.h"
#include "tests/storage/store_test.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::UnorderedElementsAre;

// One whose commit is unknown.
auto IsBuild(const char* branch, const char* name,
             std::optional<absl::Time> built, absl::Time received) {
  return FieldsAre(branch, name, built, received, false, "", "", std::nullopt);
}

using Samples = std::vector<std::pair<uint32_t, std::string>>;

EncodedRun Measured(EncodedRun run, uint32_t version, std::string data) {
  run.samples = {version, std::move(data)};
  return run;
}

// Also checks that the runs are those that List gives.
Samples SamplesOf(Store& store, const RunFilter& filter = {}) {
  std::vector<std::string> listed;
  EXPECT_OK(store.List(filter, Order::kOldestFirst,
                       [&](Sequence at, const v1::Run& run) {
                         listed.push_back(absl::StrCat(at, run.DebugString()));
                         return true;
                       }));
  Samples samples;
  std::vector<std::string> runs;
  EXPECT_OK(
      store.ListSamples(filter, [&](Sequence at, const v1::Run& run,
                                    uint32_t version, absl::string_view data) {
        runs.push_back(absl::StrCat(at, run.DebugString()));
        samples.emplace_back(version, data);
        return true;
      }));
  EXPECT_EQ(runs, listed);
  return samples;
}

absl::Time Day(int day) { return kDay0 + absl::Hours(24 * day); }

EncodedRun RunOfBuild(const std::string& branch, const std::string& build,
                      int received, std::optional<absl::Time> built = {}) {
  EncodedRun run = MakeRun(absl::StrCat(branch, build, "-", received),
                           {{"branch", branch}, {"build", build}});
  *run.run.mutable_receive_time() = ToTimestamp(Day(received));
  if (built)
    *run.run.mutable_context()->mutable_build_time() = ToTimestamp(*built);
  return run;
}

absl::Status CopyAll(sql::Store& from, sql::Store& to) {
  return sql::Copy(from, to, [](const auto&) { return absl::OkStatus(); })
      .status();
}

TEST_P(StoreTest, SamplesLiveAndGoWithTheirRuns) {
  const uint64_t empty = store_->Size().live_bytes;
  const std::string large = Noise(kMiB);  // Too long for a page of rows.
  const std::string small("a\0\xff", 3);
  EncodedRun served = Measured(MakeRun("a", {{"model", "m"}}), 7, small);
  served.run.set_program_sha256("program");
  ASSERT_OK(Put(served));
  ASSERT_OK(store_->Attach(
      {Upload(*store_, "record", v1::ARTIFACT_KIND_ETRECORD, "program")
           .value()},
      {}));
  ASSERT_OK(Put(Measured(MakeRun("b"), UINT32_MAX, large)));
  ASSERT_OK(Put(MakeRun("c", {{"model", "m"}})));
  ASSERT_OK(Put(Measured(served, 8, "a duplicate's")));
  Reopen();
  EXPECT_TRUE(SamplesOf(*store_) ==
              Samples({{7, small}, {UINT32_MAX, large}, {0, ""}}));
  EXPECT_THAT(SamplesOf(*store_, Where("model=m")),
              ElementsAre(Pair(7, small), Pair(0, "")));
  EXPECT_GT(store_->Size().live_bytes, empty + kMiB);

  ASSERT_OK(store_->Reindex(
      {Measured(MakeRun("b"), 8, "b"), Measured(MakeRun("c"), 8, "c")}));
  EXPECT_LT(store_->Size().live_bytes, empty + kMiB);
  ASSERT_OK(place_.Tamper("DELETE FROM durations"));
  EXPECT_THAT(SamplesOf(*store_, {.after = 1}),
              ElementsAre(Pair(8, "b"), Pair(8, "c")));
  int seen = 0;
  ASSERT_OK(store_->ListSamples({}, [&](auto&&...) { return ++seen < 2; }));
  EXPECT_EQ(seen, 2);
  Remove("");
  EXPECT_THAT(SamplesOf(*store_), IsEmpty());
  EXPECT_EQ(store_->Size().live_bytes, empty);
}

TEST_P(StoreTest, TheFirstRunOfAnyOtherVersionIsFound) {
  EXPECT_EQ(store_->FirstRunNotMeasuredBy(2).value(), 0);
  int number = 0;
  for (const uint32_t version : {2, 3, 0, 2, 1}) {
    ASSERT_OK(Put(Measured(MakeRun(absl::StrCat(++number)), version, "")));
  }
  EXPECT_EQ(store_->FirstRunNotMeasuredBy(0).value(), 1);
  for (const Sequence next : {2, 3, 5}) {
    EXPECT_EQ(store_->FirstRunNotMeasuredBy(2).value(), next);
    ASSERT_OK(store_->Reindex({Measured(MakeRun(absl::StrCat(next)), 2, "")}));
  }
  EXPECT_EQ(store_->FirstRunNotMeasuredBy(2).value(), 0);
}

// A second push with another file used to undo what the first file explained.
TEST_P(StoreTest, AReadingThatLacksAFileNeverReplacesOneWithIt) {
  const auto reading = [&](uint32_t inferences,
                           const std::vector<std::string>& files) {
    EncodedRun run = Measured(MakeRun("a"), 1, absl::StrCat(inferences));
    run.run.set_inference_count(inferences);
    for (const auto& file : files)
      *run.run.add_artifacts() = Upload(*store_, file).value();
    return run;
  };
  EXPECT_FALSE(Put(reading(10, {"first"})).value().gained_artifacts);
  ASSERT_OK_AND_ASSIGN(const PutResult again, Put(reading(20, {"second"})));
  EXPECT_TRUE(again.gained_artifacts);
  EXPECT_EQ(again.run.artifacts_size(), 2);
  EXPECT_FALSE(Put(reading(20, {"second"})).value().gained_artifacts);
  ASSERT_OK(store_->Reindex({reading(30, {"first"})}));
  EXPECT_EQ(store_->Find("a").value().inference_count(), 10);
  EXPECT_THAT(SamplesOf(*store_), ElementsAre(Pair(1, "10")));
  ASSERT_OK(store_->Reindex({reading(40, {"first", "second"})}));
  EXPECT_THAT(SamplesOf(*store_), ElementsAre(Pair(1, "40")));
}

TEST_P(StoreTest, BuildsKeepTheirEarliestTimesAndOutliveTheirRuns) {
  const absl::Time long_ago = absl::FromUnixSeconds(-60'000'000'000);
  ASSERT_OK(Put(RunOfBuild("main", "1", 5)));
  auto together = store_->Put(RunOfBuild("main", "1", 6, Day(3)));
  ASSERT_OK(Put(RunOfBuild("main", "1", 7, Day(2))));
  ASSERT_OK(together.get());
  ASSERT_OK(Put(RunOfBuild("main", "1", 8, Day(4))));
  ASSERT_OK(Put(RunOfBuild("", "1", 9)));
  ASSERT_OK(Put(RunOfBuild("main", "2", 9, long_ago)));
  ASSERT_OK(Put(RunOfBuild("main", "", 1)));
  Remove("");
  ASSERT_OK(store_->Reclaim(absl::InfiniteFuture()));
  ASSERT_OK(Put(RunOfBuild("main", "1", 10)));
  Reopen();
  EXPECT_THAT(store_->Builds().value(),
              UnorderedElementsAre(IsBuild("main", "1", Day(2), Day(5)),
                                   IsBuild("", "1", std::nullopt, Day(9)),
                                   IsBuild("main", "2", long_ago, Day(9))));
}

TEST_P(StoreTest, EachPolicyHasAHigherRevision) {
  EXPECT_THAT(store_->Policy().value(), FieldsAre("", absl::UnixEpoch(), 0));
  uint64_t revision = 0;
  for (const char* text : {"margin = 'é'", "margin = 'é'", ""}) {
    ASSERT_OK(store_->SetPolicy(text));
    Reopen();
    EXPECT_THAT(store_->Policy().value(),
                FieldsAre(text, ::testing::Gt(kDay0), ++revision));
  }
}

TEST_P(StoreTest, BackupsAndCopiesCarrySamplesBuildsAndThePolicy) {
  ASSERT_OK(Put(RunOfBuild("main", "gone", 1, Day(0))));
  ASSERT_OK(Put(RunOfBuild("main", "kept", 2)));
  Remove("");
  ASSERT_OK(Put(Measured(RunOfBuild("main", "kept", 3), 1, "old")));
  ASSERT_OK(store_->SetPolicy("old"));
  v1::Commit commit;
  commit.set_hash(std::string(40, 'a'));
  ASSERT_OK(store_->RecordCommits({commit, commit}));
  v1::Regression record;
  record.set_id(1);
  ASSERT_OK(store_->PutRegressions({record}, 0));
  ASSERT_OK_AND_ASSIGN(const auto copy, Place::New(GetParam()).Open());
  ASSERT_OK(CopyAll(*store_, *copy));
  // The source goes on, and the copy is brought up to date.
  ASSERT_OK(
      store_->Reindex({Measured(RunOfBuild("main", "kept", 3), 2, "new")}));
  ASSERT_OK(store_->SetPolicy("new"));
  record.set_reason("agreed");
  EXPECT_TRUE(absl::IsAborted(store_->PutRegressions({record}, 0)));
  ASSERT_OK(store_->PutRegressions({record}, 1));
  ASSERT_OK(CopyAll(*store_, *copy));

  const std::string backup = NewFolder();
  ASSERT_OK(store_->BackUp(backup));
  const Place place = Place::New(Engine::kSqlite);
  ASSERT_OK(sqlite::Restore(backup, place.folder));
  ASSERT_OK_AND_ASSIGN(const auto restored, place.Open());
  for (Store* other : {copy.get(), restored.get()}) {
    EXPECT_THAT(SamplesOf(*other), ElementsAre(Pair(2, "new")));
    EXPECT_EQ(other->Commits().value()->nodes().size(), 1);
    EXPECT_EQ(other->Regressions().value().records.at(0).reason(), "agreed");
    EXPECT_THAT(
        other->Builds().value(),
        UnorderedElementsAre(IsBuild("main", "gone", Day(0), Day(1)),
                             IsBuild("main", "kept", std::nullopt, Day(2))));
    EXPECT_THAT(other->Policy().value(),
                FieldsAre("new", store_->Policy().value().set_time, 2));
  }
  ASSERT_OK(copy->SetPolicy("its own"));
  ASSERT_OK(CopyAll(*store_, *copy));
  EXPECT_EQ(copy->Policy().value().text, "its own");
}

}  // namespace
}  // namespace fleetprof::testing
