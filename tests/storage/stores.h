#ifndef FLEETPROF_TESTS_STORAGE_STORES_H_
#define FLEETPROF_TESTS_STORAGE_STORES_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/encoded_run.h"
#include "storage/engines/open.h"
#include "tests/support/support.h"

namespace fleetprof::testing {

enum class Engine { kSqlite, kPostgres, kPostgresAndS3 };

std::string EngineName(const ::testing::TestParamInfo<Engine>& info);

// Starts the engine's servers at first use; they end with this process. With
// CI=true, one that is not installed also fails the current test.
bool Have(Engine engine);

// Where a new, empty store can be opened.
struct Place {
  static Place New(Engine engine);

  // As one more server would, or for SQLite the only one.
  absl::StatusOr<std::unique_ptr<sql::Store>> Open(
      StoreOptions options = {}) const;
  // Changes the database behind the store's back.
  absl::Status Tamper(const std::string& sql) const;

  StoreAddress address;
  std::string folder;  // Of a SQLite store.
};

using LabelMap = std::map<std::string, std::string>;

// A real dump, which has a skeleton; each of `variant` 0 to 6 has other times.
std::string Dump(int variant = 0);
// A Chrome trace, which has none. `noise` bytes of it do not compress.
std::string ChromeTrace(int variant = 0, size_t noise = 0);
// Without a payload, the run is a list of times.
EncodedRun MakeRun(const std::string& id, const LabelMap& labels = {},
                   const std::string& payload = "");

absl::StatusOr<v1::Artifact> Upload(
    ArtifactStore& store, const std::string& content,
    v1::ArtifactKind kind = v1::ARTIFACT_KIND_DEBUG_BUFFER,
    const std::string& program = "");

// Of the matching runs. The test fails if they cannot be listed.
std::vector<std::string> Ids(RunStore& store, const RunFilter& filter = {},
                             Order order = Order::kOldestFirst);
std::vector<Sequence> Sequences(RunStore& store, const RunFilter& filter = {});
RunFilter Where(const std::string& selector);

std::string Noise(size_t bytes, uint64_t seed = 1);

}  // namespace fleetprof::testing

#define SKIP_WITHOUT(engine)               \
  if (!::fleetprof::testing::Have(engine)) \
  GTEST_SKIP() << "needs PostgreSQL and, for S3, SeaweedFS's weed on PATH"

#endif  // FLEETPROF_TESTS_STORAGE_STORES_H_
