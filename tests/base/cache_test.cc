#include "base/cache.h"

#include <algorithm>
#include <array>
#include <list>
#include <memory>
#include <random>

#include "absl/cleanup/cleanup.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

// Against a list. Values are so large that what is counted besides is nothing.
TEST(CacheTest, CachesShareOneBudgetAndDropWhatWasUsedLongestAgo) {
  const absl::Cleanup restore = [] { SetCacheBudget(kDefaultCacheBytes); };
  SetCacheBudget((10 * kMiB) + (kMiB / 2));
  std::array<Cache<int>, 2> caches;
  std::list<std::pair<int, size_t>> model;    // Keys and sizes, oldest first.
  std::array<std::weak_ptr<int>, 16> values;  // The latest of each key.
  const auto count_held = [&values] {
    return std::ranges::count(values, false, &std::weak_ptr<int>::expired);
  };
  std::mt19937 random(1);
  for (int step = 0; step < 5000; ++step) {
    const auto key = static_cast<int>(random() % values.size());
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
    auto value = std::make_shared<int>(key);
    values[key] = value;
    cache.Put(name, std::move(value), size * kMiB);
    if (known != model.end()) model.erase(known);
    if (size <= 10) model.emplace_back(key, size);
    size_t total = 0;
    for (const auto& one : model) total += one.second;
    for (; total > 10; model.pop_front()) total -= model.front().second;
    ASSERT_EQ(count_held(), std::ssize(model));
  }
  for (Cache<int>& cache : caches) cache.Clear();
  EXPECT_EQ(count_held(), 0);
}

}  // namespace
}  // namespace fleetprof
