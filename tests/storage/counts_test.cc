// Counts of runs and the index of labels, on every engine.
#include <algorithm>
#include <future>
#include <random>
#include <set>
#include <utility>

#include "tests/storage/store_test.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST_P(StoreTest, CountsFollowTheRunsAndSummariesGoWithTheLast) {
  for (int i = 0; i < 12; ++i) {
    ASSERT_OK(
        Put(MakeRun(absl::StrCat(i), {{"model", "m"},
                                      {"branch", "main"},
                                      {"build", absl::StrCat(i / 4)},
                                      {"backend", i % 2 == 0 ? "cpu" : "npu"},
                                      {"device", absl::StrCat("d", i % 3)}})));
  }
  const CohortKey first = {.model = "m", .branch = "main", .build = "0"};
  const CohortKey never = {.model = "m", .branch = "main", .build = "9"};
  const CohortKey slot = {.branch = "main", .build = "0"};
  store_->KeepSummaries(SummaryKind::kLaunches,
                        {{first, "kept"}, {never, "lost"}});
  store_->KeepSummaries(SummaryKind::kCheckpoint, {{slot, "settled"}});
  const auto kept = [&] {
    return store_->ReadSummaries(SummaryKind::kLaunches, {first, never})
               ->size() +
           store_->ReadSummaries(SummaryKind::kCheckpoint, {slot})->size();
  };
  Remove("build=2,device=d0");
  EXPECT_EQ(kept(), 2);
  EXPECT_THAT(store_->BuildTouches("main").value(),
              ::testing::Each(::testing::Pair(::testing::_, 4)));
  EXPECT_EQ(store_->Count({}).value(), 11);

  Remove("build=0");
  EXPECT_EQ(kept(), 1);
  EXPECT_THAT(store_->Parts({first}).value(), IsEmpty());
  ASSERT_OK_AND_ASSIGN(const auto strands,
                       store_->Strands({"main", "other"}, {}));
  ASSERT_EQ(strands.size(), 2);
  EXPECT_EQ(strands[0].extent.runs + strands[1].extent.runs, 7);
  EXPECT_EQ(strands[0].part_count, 2);
  Remove("backend=npu");
  EXPECT_EQ(kept(), 0);
  EXPECT_THAT(store_->CheckIndex().value(), IsEmpty());

  for (const char* damage :
       {"UPDATE cohorts SET runs = 9", "DELETE FROM strands",
        "UPDATE device_runs SET failed = 1"}) {
    ASSERT_OK(place_.Tamper(damage));
    EXPECT_THAT(store_->CheckIndex().value(),
                ElementsAre(::testing::HasSubstr("admin rebuild")));
    EXPECT_EQ(store_->Recount().value(), 4);
    EXPECT_THAT(store_->CheckIndex().value(), IsEmpty());
  }
}

// With so many runs, most answers come from probes and not from a walk.
TEST_P(StoreTest, LabelValuesAreThoseOfTheMatchingRuns) {
  std::mt19937 random(1);
  std::vector<v1::Run> runs;
  std::future<absl::StatusOr<PutResult>> last;
  for (int i = 0; i < 1500; ++i) {
    LabelMap labels = {{"model", absl::StrCat("m", random() % 2)},
                       {"build", absl::StrCat(i / 100)}};
    if (labels["model"] == "m0")
      labels["device"] = absl::StrCat("é", random() % 12);
    if (i == 700) labels["rare"] = "yes";
    EncodedRun run = MakeRun(absl::StrCat(i), labels);
    runs.push_back(run.run);
    last = store_->Put(std::move(run));
  }
  ASSERT_OK(last.get());
  for (const std::string label : {"", "build", "device", "model"}) {
    for (const char* text :
         {"", "model=m0", "model=m1", "build!=7", "rare=yes"}) {
      for (const auto& [prefix, limit] :
           {std::pair<std::string, size_t>("", SIZE_MAX),
            {"", 3},
            {"1", 4},
            {"é1", 9},
            {"d", 1}}) {
        const Selector selector = Selector::Parse(text).value();
        std::set<std::string> all;
        for (const v1::Run& run : runs) {
          for (const auto& [name, value] : run.labels()) {
            const std::string& shown = label.empty() ? name : value;
            if ((label.empty() || name == label) && shown.starts_with(prefix) &&
                selector.Matches(run))
              all.insert(shown);
          }
        }
        EXPECT_EQ(
            store_->LabelValues({label, selector, prefix, limit}).value(),
            std::vector(all.begin(),
                        std::next(all.begin(), static_cast<ptrdiff_t>(std::min(
                                                   limit, all.size())))))
            << label << " " << text << " " << prefix;
      }
    }
  }
}

TEST_P(StoreTest, ARunIsFoundByTheMethodsOfItsLatestReading) {
  for (const char* id : {"a", "b"}) {
    EncodedRun run = MakeRun(id, {{"model", "m"}});
    run.run.mutable_latencies(0)->set_method(id);
    ASSERT_OK(Put(run));
  }
  EncodedRun anew = MakeRun("a", {{"model", "m"}});
  anew.run.mutable_latencies(0)->set_method("encode");
  ASSERT_OK(store_->Reindex({anew}));
  EXPECT_THAT(Ids(*store_, Where("method=encode")), ElementsAre("a"));
  EXPECT_THAT(Ids(*store_, Where("model=m")), ElementsAre("a", "b"));
  EXPECT_THAT(store_->LabelValues({"method", {}}).value(),
              ElementsAre("b", "encode"));
  EXPECT_THAT(store_->CheckIndex().value(), IsEmpty());
}

}  // namespace
}  // namespace fleetprof::testing
