#include "base/cache.h"

#include <atomic>
#include <list>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/barrier.h"
#include "base/workers.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

// Against a list. Values are so large that what is counted besides is nothing.
TEST(CacheTest, CachesShareOneBudgetAndDropWhatWasUsedLongestAgo) {
  const absl::Cleanup restore = [] { SetCacheBudget(kDefaultCacheBytes); };
  SetCacheBudget((10 * kMiB) + (kMiB / 2));
  std::array<Cache<int>, 2> caches;
  std::list<std::pair<int, size_t>> model;  // Keys and sizes, oldest first.
  std::mt19937 random(1);
  for (int step = 0; step < 5000; ++step) {
    const auto key = static_cast<int>(random() % 16);
    Cache<int>& cache = caches[key % 2];
    const std::string name = absl::StrCat(key / 2);
    const auto known =
        std::ranges::find(model, key, [](auto& one) { return one.first; });
    if (random() % 2 == 0) {
      const auto found = cache.Find(name);
      ASSERT_EQ(found == nullptr ? -1 : *found,
                known == model.end() ? -1 : key);
      if (known != model.end()) model.splice(model.end(), model, known);
      continue;
    }
    const size_t size = 1 + (random() % 11);
    cache.Put(name, std::make_shared<int>(key), size * kMiB);
    if (known != model.end()) model.erase(known);
    if (size <= 10) model.emplace_back(key, size);
    size_t total = 0;
    for (const auto& one : model) total += one.second;
    for (; total > 10; model.pop_front()) total -= model.front().second;
    ASSERT_EQ(CachedBytes() / kMiB, total);
  }
  for (Cache<int>& cache : caches) cache.Clear();
  EXPECT_EQ(CachedBytes(), 0);
}

TEST(WorkersTest, AsManyRunAtOnceAsMayAndAllAreFinished) {
  std::atomic<int> done = 0;
  std::atomic<int> running = 0;
  absl::Barrier together(3);
  {
    Workers workers(3, Workers::Manner::kPatient);
    for (int i = 0; i < 1000; ++i) {
      workers.Run([&, i] {
        EXPECT_LE(++running, 3);
        if (i < 3) together.Block();
        --running;
        ++done;
      });
    }
  }
  EXPECT_EQ(done, 1000);
}

}  // namespace
}  // namespace fleetprof
