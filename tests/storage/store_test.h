#ifndef FLEETPROF_TESTS_STORAGE_STORE_TEST_H_
#define FLEETPROF_TESTS_STORAGE_STORE_TEST_H_

#include <memory>
#include <string>
#include <utility>

#include "absl/time/time.h"
#include "tests/storage/stores.h"

namespace fleetprof::testing {

inline constexpr absl::Time kDay0 = absl::FromUnixSeconds(1'700'000'000);

// A new store on each engine in turn.
class StoreTest : public ::testing::TestWithParam<Engine> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT(GetParam());
    place_ = Place::New(GetParam());
    Reopen();
  }

  void Reopen() {
    store_.reset();
    ASSERT_OK_AND_ASSIGN(store_, place_.Open());
  }

  absl::StatusOr<PutResult> Put(EncodedRun run) {
    return store_->Put(std::move(run)).get();
  }

  absl::StatusOr<PutResult> PutWith(const std::string& id,
                                    const v1::Artifact& artifact) {
    EncodedRun run = MakeRun(id, {{"name", id}});
    *run.run.add_artifacts() = artifact;
    run.run.set_program_sha256(artifact.program_sha256());
    return Put(std::move(run));
  }

  void Remove(const std::string& selector) {
    ASSERT_OK(store_->Delete(Sequences(*store_, Where(selector))));
    ASSERT_OK(store_->Reclaim(absl::InfinitePast()));
  }

  Place place_;
  std::unique_ptr<sql::Store> store_;
};

}  // namespace fleetprof::testing

#endif  // FLEETPROF_TESTS_STORAGE_STORE_TEST_H_
