#include "base/workers.h"

#include <atomic>

#include "absl/synchronization/barrier.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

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
