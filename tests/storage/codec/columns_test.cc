#include "storage/columns.h"

#include <random>

#include "tests/support/support.h"

namespace fleetprof {
namespace {

TEST(ColumnsTest, AnyNumbersComeBackAndACutColumnIsRefused) {
  std::mt19937_64 random(3);
  for (size_t count = 1; count < 70; ++count) {
    std::vector<uint64_t> values(count);
    for (uint64_t& value : values) value = random() >> (random() % 64);
    std::string packed;
    PackNumbers(values, &packed);
    std::vector<uint64_t> unpacked;
    absl::string_view data = packed;
    ASSERT_OK(UnpackNumbers(&data, count, &unpacked));
    EXPECT_EQ(unpacked, values);
    EXPECT_TRUE(data.empty());
    data = absl::string_view(packed).substr(0, random() % packed.size());
    EXPECT_FAILS(UnpackNumbers(&data, count, &unpacked), kDataLoss, "damaged");
  }
}

}  // namespace
}  // namespace fleetprof
