#include "agent/upload/uploader.h"

#include <filesystem>
#include <memory>
#include <new>

#include "absl/time/clock.h"
#include "agent/upload/state_files.h"
#include "tests/support/support.h"

namespace fleetprof {
namespace {

// A call for which there is no memory.
class StarvedStream : public RpcStream {
 public:
  bool Write(const google::protobuf::Message& /*message*/) override {
    throw std::bad_alloc();
  }
  bool Read(google::protobuf::Message* /*message*/) override {
    throw std::bad_alloc();
  }
  void WritesDone() override {}
  absl::Status Finish() override { return absl::CancelledError(""); }
  void Cancel() override {}
};

class StarvedChannel : public Channel {
 public:
  std::unique_ptr<RpcStream> Open(const std::string& /*method*/,
                                  absl::Duration /*timeout*/) override {
    return std::make_unique<StarvedStream>();
  }
};

TEST(UploaderTest, LackOfMemoryKeepsTheRunAndTheProcess) {
  std::unique_ptr<spool::Spool> spool;
  ASSERT_FALSE(spool::Spool::Open({.folder = testing::NewFolder()}, &spool));
  ASSERT_FALSE(spool->Append({.payload = "dump"}));
  Uploader uploader(spool.get(), std::make_unique<StarvedChannel>(), {});
  while (uploader.progress().problem.ok())
    absl::SleepFor(absl::Milliseconds(1));
  EXPECT_FAILS(uploader.progress().problem, kResourceExhausted,
               "out of memory");
  spool::Usage usage;
  ASSERT_FALSE(spool->GetUsage(&usage));
  EXPECT_EQ(usage.runs, 1);
}

TEST(UploaderTest, ShowsAsRunningInASpoolThatWasMadeAgain) {
  const std::string folder = testing::NewFolder() + "/spool";
  std::unique_ptr<spool::Spool> spool;
  ASSERT_FALSE(spool::Spool::Open({.folder = folder}, &spool));
  Uploader uploader(spool.get(), std::make_unique<StarvedChannel>(), {});
  ASSERT_OK(uploader.Flush(absl::InfiniteFuture()));
  std::filesystem::rename(folder, folder + ".deleted");
  ASSERT_FALSE(spool->Remake());
  ASSERT_OK(uploader.Flush(absl::InfiniteFuture()));
  agent::v1::AgentStatus status;
  ReadStateFiles(folder, &status);
  EXPECT_TRUE(status.uploader_running());
}

TEST(BackOffTest, DoublesUpToTheLongestAndIsSpread) {
  EXPECT_EQ(BackOff(1, 0), absl::Milliseconds(100));
  EXPECT_EQ(BackOff(1, 1), absl::Milliseconds(200));
  EXPECT_EQ(BackOff(3, 1), absl::Milliseconds(800));
  EXPECT_EQ(BackOff(1000, 0), absl::Seconds(15));
  EXPECT_EQ(BackOff(1000, 1), absl::Seconds(30));
}

}  // namespace

}  // namespace fleetprof
