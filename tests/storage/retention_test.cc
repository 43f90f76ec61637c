// A limit on the store's size costs no run that it need not.
#include "server/admin/retention.h"

#include "absl/time/clock.h"
#include "base/hash.h"
#include "base/limits.h"
#include "tests/storage/store_test.h"

namespace fleetprof::testing {
namespace {

using ::testing::ElementsAre;

RetentionPass Pass(Store& store, const RetentionPolicy& policy,
                   absl::Duration later = absl::Hours(1)) {
  RetentionPass pass =
      Retention(store, policy, [] { return false; }).Apply(absl::Now() + later);
  EXPECT_OK(pass.status);
  return pass;
}

TEST_P(StoreTest, UnusedArtifactsGoBeforeAnyRunAndOldestFirst) {
  const v1::Artifact used = Upload(*store_, "used").value();
  ASSERT_OK(PutWith("a", used));
  const v1::Artifact record =
      Upload(*store_, Noise(kMiB, 1), v1::ARTIFACT_KIND_ETRECORD, "no run's")
          .value();
  ASSERT_OK(store_->Attach({record}, {}));
  ASSERT_OK(Upload(*store_, Noise(kMiB, 2)));
  ASSERT_OK(Upload(*store_, Noise(kMiB, 3)));
  const RetentionPolicy policy = {.max_bytes = 3 * kMiB / 2};
  // Their runs may be on their way.
  EXPECT_EQ(Pass(*store_, policy, absl::ZeroDuration()).unused_artifacts, 0);
  EXPECT_EQ(Pass(*store_, policy).unused_artifacts, 2);
  EXPECT_THAT(Ids(*store_), ElementsAre("a"));
  EXPECT_OK(store_->ReadArtifact(used.sha256()));
  EXPECT_OK(store_->ReadArtifact(Sha256Hex(Noise(kMiB, 3))));
  EXPECT_TRUE(store_->ProgramArtifacts().value().empty());
}

TEST_P(StoreTest, ARunThatCannotFitGoesWithoutTheOlderOnes) {
  ASSERT_OK(Put(MakeRun("old", {}, Dump())));
  ASSERT_OK(PutWith("fits", Upload(*store_, Noise(kMiB / 4)).value()));
  ASSERT_OK(PutWith("large-file", Upload(*store_, Noise(2 * kMiB)).value()));
  ASSERT_OK(Put(MakeRun("large-trace", {}, ChromeTrace(0, 2 * kMiB))));
  ASSERT_OK(Put(MakeRun("new")));
  EXPECT_EQ(Pass(*store_, {.max_bytes = kMiB}).runs_by_size, 2);
  EXPECT_THAT(Ids(*store_), ElementsAre("old", "fits", "new"));
}

TEST_P(StoreTest, NoRunGoesForSpaceThatPinnedRunsHold) {
  ASSERT_OK(Put(MakeRun("a")));
  ASSERT_OK(PutWith("file", Upload(*store_, Noise(kMiB)).value()));
  ASSERT_OK(Put(MakeRun("trace", {{"name", "trace"}}, ChromeTrace(0, kMiB))));
  ASSERT_OK(Put(MakeRun("b")));
  const RetentionPass pass = Pass(
      *store_,
      {.max_bytes = 3 * kMiB / 2,
       .pins = {Where("name=file").selector, Where("name=trace").selector}});
  EXPECT_GT(pass.excess_bytes, kMiB / 2);
  EXPECT_THAT(Ids(*store_), ElementsAre("a", "file", "trace", "b"));
}

TEST_P(StoreTest, WhatCannotFitIsRefused) {
  store_.reset();
  ASSERT_OK_AND_ASSIGN(store_, place_.Open({.max_bytes = 2 * kMiB,
                                            .pinned = {Where("name=pinned")}}));
  EXPECT_FAILS(Upload(*store_, Noise(2 * kMiB)), kInvalidArgument,
               "--max-size");
  EXPECT_FAILS(Put(MakeRun("trace", {}, ChromeTrace(0, 2 * kMiB))),
               kInvalidArgument, "--max-size");
  ASSERT_OK(
      Put(MakeRun("compresses", {}, Dump() + std::string(3 * kMiB, '\0'))));

  const v1::Artifact one =
      Upload(*store_, Noise(kMiB, 1), v1::ARTIFACT_KIND_ETRECORD, "p").value();
  const v1::Artifact other =
      Upload(*store_, Noise(kMiB, 2), v1::ARTIFACT_KIND_PROGRAM, "p").value();
  EncodedRun both = MakeRun("both");
  *both.run.add_artifacts() = one;
  *both.run.add_artifacts() = other;
  EXPECT_FAILS(Put(both), kInvalidArgument, "with its files");
  ASSERT_OK(PutWith("pinned", one));
  EXPECT_FAILS(store_->Attach({other}, {}), kInvalidArgument, "those it has");
  EXPECT_FAILS(Upload(*store_, Noise(kMiB, 3)), kInvalidArgument, "pinned");
  EXPECT_OK(PutWith("shares-it", one));
}

}  // namespace
}  // namespace fleetprof::testing
