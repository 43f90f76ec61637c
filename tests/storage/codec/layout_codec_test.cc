#include "storage/layout_codec.h"

#include <gtest/gtest.h>

#include <utility>

#include "base/limits.h"

namespace fleetprof {
namespace {

absl::StatusCode Restore(Shape shape, size_t blocks = 1) {
  Layout layout = {.keys = {{.name = "add"}}, .shapes = {std::move(shape)}};
  layout.blocks.resize(blocks);
  return DecodeLayout(EncodeLayout(layout)).status().code();
}

// Indexing such a layout never ended.
TEST(LayoutCodecTest, SpansThatEncloseEachOtherAreDamage) {
  EXPECT_EQ(Restore({{0, 1}, {0, -1}}), absl::StatusCode::kOk);
  EXPECT_EQ(Restore({{0, 1}, {0, 0}}), absl::StatusCode::kDataLoss);
  EXPECT_EQ(Restore({{0, 0}}), absl::StatusCode::kDataLoss);
  EXPECT_EQ(Restore({{0, 1}}), absl::StatusCode::kDataLoss);
}

// Their count could wrap, so that a short column passed for a whole one.
TEST(LayoutCodecTest, MoreSpansThanARunCanHaveAreDamage) {
  EXPECT_EQ(Restore(Shape(kMaxEvents / 1000), 1000), absl::StatusCode::kOk);
  EXPECT_EQ(Restore(Shape(kMaxEvents / 1000), 1001),
            absl::StatusCode::kDataLoss);
}

}  // namespace
}  // namespace fleetprof
